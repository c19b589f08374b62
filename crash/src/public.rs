//! The words of a crash that are the compiler's own, and so may be sent to a tracker's search.
//!
//! A word is kept only if something shows whose it is. A stack may run through a plugin or a host
//! program, and a fatal error may quote the user's code.

use crate::tables::{FRAMES, MESSAGES, TOOLS};
use crate::{Compiler, Crash, Frame, FrameRole, FunctionName, Kind, function, rust, toolchain};

/// A shorter method, such as `run` or `create`, needs its class to mean anything.
const SHORTEST_TELLING_METHOD: usize = 10;
const MOST_MESSAGE_WORDS: usize = 8;
const FEWEST_MESSAGE_WORDS: usize = 2;

/// What may be searched for. It holds no path, no option and nothing of the compiled code.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PublicWords {
    /// The functions that matter, innermost first, without their namespaces.
    pub functions: Vec<String>,
    /// Stretches of the message, each as it was printed.
    pub message: Vec<String>,
    /// The running pass.
    pub pass: Option<String>,
}

/// Whose code a frame or a check is in.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Owner {
    Compiler,
    /// A plugin's or a host's.
    Other,
    Unknown,
}

/// What is known of the process that crashed.
struct Process {
    is_stock_tool: bool,
    has_compiler_module: bool,
    loads_plugin: bool,
}

impl Crash {
    /// The words of this crash that are the compiler's own.
    pub fn public_words(&self) -> PublicWords {
        let (process, identity) = (Process::of(self), self.identity());
        let owners: Vec<Owner> = identity.frames.iter().map(|frame| process.owner_of(frame)).collect();
        let top_owner = owners.first().copied().unwrap_or_else(|| process.owner_without_module());
        let check_owner = match self.source_function.as_deref().map(owner_by_namespace) {
            _ if top_owner == Owner::Other => Owner::Other,
            None | Some(Owner::Unknown) => top_owner,
            Some(owner) => owner,
        };
        let checking = self.source_function.as_deref().filter(|name| FrameRole::of(Some(name)) == FrameRole::Specific);
        let own_frames = identity.frames.iter().zip(&owners).filter(|(_, owner)| **owner == Owner::Compiler);
        let names = own_frames.filter_map(|(frame, _)| frame.function.as_deref());

        let mut functions = Vec::new();
        for name in checking.filter(|_| check_owner == Owner::Compiler).into_iter().chain(names).map(short_name) {
            if !functions.contains(&name) {
                functions.push(name);
            }
        }
        let message = match (self.kind, identity.message.as_deref(), self.message.as_deref()) {
            // A panic's message is formatted, and only an `assert!`'s is source text.
            (Kind::Assertion, Some(condition), Some(printed))
                if check_owner == Owner::Compiler
                    && (self.compiler != Compiler::Rustc
                        || (!owners.is_empty() && rust::asserted_condition(printed).is_some())) =>
            {
                vec![condition.split_whitespace().take(MOST_MESSAGE_WORDS).collect::<Vec<_>>().join(" ")]
            }
            (_, Some(stable), Some(printed)) => {
                longest_common_stretch(printed).into_iter().chain(opcode(printed, stable)).collect()
            }
            _ => Vec::new(),
        };
        let is_own_pass = !owners.contains(&Owner::Other) && top_owner == Owner::Compiler && !process.loads_plugin;
        let pass = self.pass.as_deref().filter(|_| is_own_pass).and_then(|pass| pass.split(['<', '(']).next());
        PublicWords { functions, message, pass: pass.map(str::to_owned) }
    }
}

impl Process {
    fn of(crash: &Crash) -> Self {
        Self {
            // A procedural macro runs inside rustc, so there a frame must show its crate.
            is_stock_tool: match crash.compiler {
                Compiler::Llvm => crash.tool.as_deref().and_then(toolchain::known_family).is_some(),
                compiler => compiler == Compiler::Gcc,
            },
            has_compiler_module: crash
                .frames
                .iter()
                .filter_map(|frame| frame.module.as_deref())
                .any(is_compiler_module),
            loads_plugin: crash.arguments().iter().any(|word| TOOLS.plugin_options.matches(word)),
        }
    }

    fn owner_of(&self, frame: &Frame) -> Owner {
        let by_place = match frame.module.as_deref() {
            Some(module) if is_compiler_module(module) => Owner::Compiler,
            // A plugin may put its classes into the compiler's namespaces.
            Some(_) if self.has_compiler_module => Owner::Other,
            // A host has the compiler linked in, beside its own code.
            Some(_) => Owner::Unknown,
            None => self.owner_without_module(),
        };
        match (by_place, frame.function.as_deref().map_or(Owner::Unknown, owner_by_namespace)) {
            (Owner::Other, _) | (_, Owner::Other) => Owner::Other,
            (Owner::Unknown, Owner::Unknown) => Owner::Unknown,
            _ => Owner::Compiler,
        }
    }

    fn owner_without_module(&self) -> Owner {
        match (self.loads_plugin, self.is_stock_tool) {
            (true, _) => Owner::Other,
            (false, true) => Owner::Compiler,
            (false, false) => Owner::Unknown,
        }
    }
}

fn is_compiler_module(module: &str) -> bool {
    FRAMES.compiler_modules.matches(&module.to_ascii_lowercase())
        || toolchain::known_family(module).is_some()
        || rust::is_compiler_module(module)
}

fn owner_by_namespace(name: &str) -> Owner {
    let outermost = name.split_once("::").map_or("", |(outermost, _)| outermost);
    // A static function that holds a lambda stands where a namespace would, and is in camel case.
    let is_namespace = !outermost.is_empty() && !outermost.contains(char::is_uppercase);
    if function::is_in_compiler_namespace(name) || rust::is_in_compiler(name) {
        Owner::Compiler
    } else if is_namespace && outermost != "std" {
        Owner::Other
    } else {
        Owner::Unknown
    }
}

fn short_name(name: &str) -> String {
    match FunctionName::of(name) {
        // A class that was renamed is not in the log under this name.
        FunctionName { scope: Some(class), method, .. }
            if method.len() < SHORTEST_TELLING_METHOD && name.contains(class) =>
        {
            format!("{class}::{method}")
        }
        FunctionName { method, .. } => method.to_owned(),
    }
}

/// The longest run of words that any compiler's message might have.
fn longest_common_stretch(message: &str) -> Option<String> {
    let words: Vec<&str> = message.split_whitespace().map(|word| word.trim_end_matches([':', ',', '.', '!'])).collect();
    let stretches = words.split(|word| !MESSAGES.vocabulary.matches(&word.to_ascii_lowercase()));
    let longest = stretches.rev().max_by_key(|stretch| stretch.len().min(MOST_MESSAGE_WORDS))?;
    (longest.len() >= FEWEST_MESSAGE_WORDS).then(|| longest[..longest.len().min(MOST_MESSAGE_WORDS)].join(" "))
}

/// The operation that could not be selected, which ends the message's stable form.
fn opcode(printed: &str, stable: &str) -> Option<String> {
    let (verb, opcode) = stable.split_once(": ").filter(|(_, opcode)| !opcode.contains(' '))?;
    let is_node = verb.eq_ignore_ascii_case("cannot select") && printed.contains(&format!(" = {opcode}"));
    (is_node || opcode.starts_with("G_") || opcode.starts_with("%llvm."))
        .then(|| opcode.trim_start_matches('%').to_owned())
}

#[cfg(test)]
mod tests {
    fn words(head: &str, command: &str, frames: &[&str]) -> String {
        let frames: String =
            (0..).zip(frames).map(|(n, frame)| format!("#{n} 0x00007f000000{n}010 {frame}\n")).collect();
        let entry = "1.\tRunning pass \"gadget<O2>\" on function \"hunter\"";
        let log = format!("{head}\nStack dump:\n0.\tProgram arguments: {command}\n{entry}\n{frames}");
        let words = crate::read(&log).crashes[0].public_words();
        [words.functions, words.message, Vec::from_iter(words.pass)].map(|part| part.join(", ")).join(" / ")
    }

    #[test]
    fn a_message_loses_whatever_may_be_the_users() {
        for (head, expected) in [
            ("LLVM ERROR: Undefined temporary symbol hunterTwo", "Undefined temporary symbol"),
            ("LLVM ERROR: hunter is already defined in /home/ann/a.c", "is already defined in"),
            ("LLVM ERROR: Cannot select: t5: i32 = ctlz GlobalAddress<@hunter>", "Cannot select, ctlz"),
            ("LLVM ERROR: Cannot select: hunter", "Cannot select"),
            ("LLVM ERROR: unable to open: hunter", "unable to open"),
            ("LLVM ERROR: Hunter", ""),
            (
                "opt: a/G.cpp:1: void f(): Assertion `W > 0 && \"a gadget needs a width\"' failed.",
                "a gadget needs a width",
            ),
        ] {
            assert_eq!(words(head, "opt a.ll", &[]).split(" / ").nth(1), Some(expected), "{head}");
        }
    }

    #[test]
    fn a_panic_gives_only_rustcs_crates_and_common_words() {
        let log = "thread 'rustc' panicked at compiler/rustc_a/src/b.rs:1:2:\nunexpected type for hunter: Hunter\n\
                   0: rustc_middle::ty::fold_widgets\n1: hunter_derive::expand\n";
        let words = crate::read(log).crashes[0].public_words();
        assert_eq!([words.functions, words.message], [["fold_widgets"], ["unexpected type for"]]);
    }

    #[test]
    fn a_plugins_or_a_hosts_names_are_left_out() {
        let own = "llvm::Folder::foldWidgets() (/usr/lib/libLLVM.so.19+0x10)";
        let asserts = "opt: Hunter.cpp:1: void llvm::Hunter::hunt(): Assertion `Hunter > 2' failed.";
        for (head, command, frames, expected) in [
            ("", "opt", &["Gadget::run() (/usr/bin/opt+0x10)", own][..], "Gadget::run, foldWidgets /  / gadget"),
            (asserts, "opt", &["llvm::Hunter::hunt() (/x/libHunter.so+0x10)", own], "foldWidgets /  / "),
            (asserts, "opt -load-pass-plugin=h.so", &["llvm::Hunter::hunt() /x/Hunter.cpp:1:1"], " /  / "),
            ("", "opt", &[own, "hunter::Two::run() (/usr/bin/opt+0x10)"], "foldWidgets /  / "),
            ("", "jit", &["huntEverything() (/x/jit+0x10)", "llvm::A::run() (/x/jit+0x20)"], "A::run /  / "),
        ] {
            assert_eq!(words(head, command, frames), expected, "{frames:?}");
        }
    }
}
