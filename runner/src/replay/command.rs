//! Reads a reporter's command line, and keeps of it only what the allow-list has.

use super::language::Language;
use crate::rules::{OptionSet, RULES, Tool, program_name};

const MAX_OPTIONS: usize = 400;
const MAX_OPTION_LENGTH: usize = 4096;
const MAX_LEFT_OUT: usize = 16;
const MAX_LEFT_OUT_LENGTH: usize = 80;

/// A command that is safe to run: no word of it names a file, a folder or a program.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct SafeCommand {
    pub(super) tool: &'static Tool,
    /// Each is one word, or several that belong together, such as `-mllvm -global-isel`.
    pub(super) options: Vec<Vec<String>>,
    /// The reporter's options that are not among them, and that may matter.
    pub(super) left_out: Vec<String>,
    /// What the command says that its input is.
    pub(super) language: Option<Language>,
    /// Where clang stops. It is always before the link.
    pub(super) stage: Stage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    Preprocess,
    Check,
    Analyze,
    Ir,
    Assembly,
    Object,
}

/// The options among `words` that the allow-list has for `tool`, each with the words that belong to it.
pub(crate) fn allowed_options(tool: &str, words: &[String]) -> Vec<Vec<String>> {
    SafeCommand::with_options(RULES.tool(tool), words, false).options
}

impl SafeCommand {
    /// `None` unless the first of `words` is an allowed tool.
    pub(super) fn read(words: &[String]) -> Option<Self> {
        let (program, arguments) = words.split_first()?;
        let name = program_name(program);
        let tool = RULES.tools.iter().find(|tool| tool.spelled.matches(name))?;
        let mut command = Self::with_options(tool, arguments, name.ends_with("cc1"));
        if name.ends_with("++") || name.ends_with("xx") {
            let has_explicit_language = arguments.iter().any(|word| word.starts_with("-x"));
            command.language = command.language.filter(|&named| has_explicit_language || named != Language::C);
            command.language.get_or_insert(Language::Cpp);
        }
        if name.ends_with("dxc") {
            command.language = Some(Language::Hlsl);
        }
        match name.rsplit_once("-clang") {
            Some((triple, _)) => command.default_target(triple),
            None if name == "clang-cl" => command.default_target("x86_64-pc-windows-msvc"),
            None => {}
        }
        Some(command)
    }

    /// `is_frontend` says that the words are for `clang -cc1`, although that is not among them.
    pub(super) fn with_options(tool: &'static Tool, words: &[String], mut is_frontend: bool) -> Self {
        let mut command =
            Self { tool, options: Vec::new(), left_out: Vec::new(), language: None, stage: Stage::Object };
        let mut words = words.iter().map(String::as_str).peekable();
        let mut input_language = None;
        while let Some(word) = words.next().filter(|_| command.options.len() < MAX_OPTIONS) {
            if word == "-x" {
                command.language = words.next().and_then(Language::named);
            } else if let Some(language) = word.strip_prefix("-x").and_then(Language::named) {
                command.language = Some(language);
            } else if word == "-o" {
                words.next();
            } else if word.starts_with('@') {
                command.leave_out(word);
            } else if !word.starts_with('-') {
                input_language =
                    word.rsplit_once('.').and_then(|(_, ending)| Language::named(ending)).or(input_language);
            } else if tool.options != OptionSet::Driver {
                let option = allowed(tool.options, word, &mut words);
                command.take(option, word);
            } else if word == "-cc1" {
                is_frontend = true;
            } else if let Some(stage) = Stage::chosen_by(word) {
                command.stage = if command.stage == Stage::Ir { Stage::Ir } else { stage };
            } else {
                let passed_on = words.peek().copied().filter(|_| word == "-mllvm" || word.starts_with("-X"));
                let option = clang_option(word, &mut words, is_frontend);
                // What is meant for another program is not for the driver either.
                if option.is_none() && !["-mllvm", "-Xclang"].contains(&word) && passed_on.is_some() {
                    words.next();
                }
                command.take(option, passed_on.unwrap_or(word));
            }
        }
        command.language = command.language.or(input_language);
        let implied = command.options.iter().find_map(|option| RULES.target_implied_by(&option[0]));
        if let Some(target) = implied.filter(|_| tool.options == OptionSet::Driver) {
            command.default_target(target);
        }
        command
    }

    fn take(&mut self, option: Option<Vec<String>>, word: &str) {
        match option {
            Some(option) => self.options.push(option),
            None => self.leave_out(word),
        }
    }

    fn leave_out(&mut self, word: &str) {
        let is_noise = RULES.options.values().filter_map(|list| list.ignored.as_ref()).any(|noise| noise.matches(word));
        // Any build may have `-include`, and yet it brings in code.
        let is_ordinary = kb_crash::is_ordinary_option(word) && !word.starts_with("-i");
        let matters = !is_noise && !is_ordinary && !RULES.immaterial.is_match(word);
        if matters && self.left_out.len() < MAX_LEFT_OUT {
            self.left_out.push(word[..word.floor_char_boundary(MAX_LEFT_OUT_LENGTH)].to_owned());
        }
    }

    /// Compiles for `target`, unless the command names one.
    pub(super) fn default_target(&mut self, target: &str) {
        let option = match self.tool.options {
            OptionSet::Driver if !self.has("--target=") => format!("--target={target}"),
            OptionSet::Llvm if !["-mtriple", "--mtriple", "-march", "--march"].iter().any(|name| self.has(name)) => {
                format!("-mtriple={target}")
            }
            _ => return,
        };
        self.options.extend(allowed(self.tool.options, &option, &mut std::iter::empty()));
    }

    /// Optimised if it was not, and the other way round. What one build stops at, the other may pass.
    pub(super) fn at_other_level(&self) -> Option<Self> {
        let (levels, mut options): (Vec<_>, Vec<_>) =
            self.options.iter().cloned().partition(|option| option[0].starts_with("-O"));
        let is_optimised = levels.last().map_or(self.tool.name == "llc", |level| level[0] != "-O0");
        options.push(vec![if is_optimised { "-O0" } else { "-O2" }.to_owned()]);
        let stage = if self.stage == Stage::Assembly { Stage::Object } else { self.stage };
        ["clang", "llc"].contains(&self.tool.name.as_str()).then(|| Self { options, stage, ..self.clone() })
    }

    pub(super) fn has(&self, start: &str) -> bool {
        self.options.iter().flatten().any(|word| word.starts_with(start))
    }

    /// Everything after the program's name. kb's own words come first, so that no option can take one
    /// of them as its value.
    pub(super) fn arguments(&self, file: &str, language: Language) -> Vec<String> {
        let mut own = vec![file];
        own.extend(self.tool.always.iter().map(String::as_str));
        if self.tool.options == OptionSet::Driver {
            // An object file for a GPU takes the vendor's assembler.
            let needs_assembler = language == Language::Cuda || self.has("--target=nvptx") || self.has("--target=spir");
            own.extend(
                if needs_assembler && self.stage == Stage::Object { Stage::Assembly } else { self.stage }.options(),
            );
            match language {
                Language::Cuda => own.extend(["--cuda-device-only", "-nocudainc", "-nocudalib"]),
                Language::Hlsl if !self.has("--target=") => own.push("--target=dxil-pc-shadermodel6.6-library"),
                _ => {}
            }
            if language == Language::Hlsl {
                own.extend(["-Xclang", "-finclude-default-header"]);
            }
        }
        own.into_iter().map(str::to_owned).chain(self.options.iter().flatten().cloned()).collect()
    }
}

impl Stage {
    fn chosen_by(option: &str) -> Option<Self> {
        Some(match option {
            "-E" => Self::Preprocess,
            "-fsyntax-only" => Self::Check,
            "--analyze" | "-analyze" => Self::Analyze,
            "-emit-llvm" | "-emit-llvm-bc" | "-emit-llvm-only" => Self::Ir,
            "-S" => Self::Assembly,
            "-c" | "-emit-obj" => Self::Object,
            _ => return None,
        })
    }

    fn options(self) -> &'static [&'static str] {
        match self {
            Self::Preprocess => &["-E"],
            Self::Check => &["-fsyntax-only"],
            Self::Analyze => &["--analyze", "--analyzer-output", "text"],
            Self::Ir => &["-S", "-emit-llvm"],
            Self::Assembly => &["-S"],
            Self::Object => &["-c"],
        }
    }
}

/// The driver's words for one option. `-cc1`'s go through the driver too, which knows where the headers are.
fn clang_option<'a>(
    word: &'a str,
    rest: &mut std::iter::Peekable<impl Iterator<Item = &'a str>>,
    is_frontend: bool,
) -> Option<Vec<String>> {
    let behind =
        |prefix: &str, words: Vec<String>| words.into_iter().flat_map(|word| [prefix.to_owned(), word]).collect();
    let is_drivers_too = ["-O", "-std", "-D", "-U", "-triple"].iter().any(|start| word.starts_with(start));
    match word {
        "-mllvm" => {
            allowed(OptionSet::Llvm, rest.next()?, &mut std::iter::empty()).map(|words| behind("-mllvm", words))
        }
        "-Xclang" => {
            let word = rest.next()?;
            let mut value = std::iter::from_fn(|| rest.next_if_eq(&"-Xclang").and_then(|_| rest.next()));
            allowed(OptionSet::Frontend, word, &mut value).map(|words| behind("-Xclang", words))
        }
        _ if is_frontend && !is_drivers_too => {
            allowed(OptionSet::Frontend, word, rest).map(|words| behind("-Xclang", words))
        }
        _ => allowed(OptionSet::Driver, &word.replace("-triple=", "--target="), rest),
    }
}

/// The option, if `list` has it. Takes its value from `rest` if that is a separate word.
fn allowed<'a>(list: OptionSet, word: &str, rest: &mut impl Iterator<Item = &'a str>) -> Option<Vec<String>> {
    let list = &RULES.options[&list];
    if list.paired.iter().any(|name| name == word) {
        let is_plain = |value: &&str| value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-._".contains(&byte));
        return rest
            .next()
            .filter(is_plain)
            .filter(|value| is_harmless(value))
            .map(|value| vec![word.to_owned(), value.to_owned()]);
    }
    let option = match list.joined.get(word) {
        Some(start) => format!("{start}{}", rest.next()?),
        None => word.to_owned(),
    };
    let (name, value) = option.trim_start_matches('-').split_once('=').unwrap_or((option.trim_start_matches('-'), ""));
    let is_listed = list.allowed.iter().any(|pattern| pattern.matches(&option));
    let climbs = name.contains("..");
    let is_noise = list.ignored.as_ref().is_some_and(|pattern| pattern.matches(&option));
    (is_listed && !is_noise && !climbs && !RULES.never.is_match(name) && is_harmless(value)).then(|| vec![option])
}

fn is_harmless(value: &str) -> bool {
    value.len() <= MAX_OPTION_LENGTH
        && !value.contains(['/', '\\', '@', '$', '~'])
        && !value.contains("..")
        && !RULES.never_in_value.is_match(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(line: &str) -> Option<String> {
        SafeCommand::read(&kb_crash::command_words(line)).map(|command| command.options.concat().join(" "))
    }

    #[test]
    fn what_shapes_the_compilation_is_kept() {
        for (line, expected) in [
            ("/usr/bin/clang++-19 -O2 -std=c++20 -D X=1 -Wall -Werror a.cpp -o a", "-O2 -std=c++20 -DX=1 -Wall"),
            (
                "clang -march=rv64gcv -mllvm -slp-threshold=-9 a.c",
                "-march=rv64gcv -mllvm -slp-threshold=-9 --target=riscv64-linux-gnu",
            ),
            ("riscv32-unknown-elf-clang -Os", "-Os --target=riscv32-unknown-elf"),
            (
                "clang -cc1 -triple s390x -target-feature -vector -O3 -vectorize-slp -main-file-name a.c",
                "--target=s390x -Xclang -target-feature -Xclang -vector -O3 -Xclang -vectorize-slp",
            ),
            ("clang -Xclang -target-cpu -Xclang z15 -g", "-Xclang -target-cpu -Xclang z15 -g"),
            (
                "opt -S -passes 'function(load-store-vectorizer,gvn<no-pre>)' a.ll",
                "-passes=function(load-store-vectorizer,gvn<no-pre>)",
            ),
            ("llc -O0 -mtriple aarch64 -mattr=+sve2 -global-isel", "-O0 -mtriple=aarch64 -mattr=+sve2 -global-isel"),
            ("mlir-opt --affine-loop-tile='tile-size=4' -sccp a.mlir", "--affine-loop-tile=tile-size=4 -sccp"),
        ] {
            assert_eq!(kept(line).as_deref(), Some(expected), "{line}");
        }
    }

    #[test]
    fn nothing_that_loads_reads_writes_or_starts_something_is_kept() {
        for line in [
            "clang -fplugin=x.so -fpass-plugin=x -Xclang -load -Xclang x.so -Xclang -add-plugin -Xclang x -mllvm -load=x",
            "clang @rsp --config x.cfg --config=x -B/tmp -B. --sysroot=/ --gcc-toolchain=/x -fuse-ld=x -fno-integrated-as",
            "clang -I/home -I . -include /etc/passwd -isystem x -o /tmp/x -MF x -MD -Wl,-x -Wp,-MD,x -Wa,x -save-temps",
            "clang -fprofile-use=x -fsanitize-ignorelist=x -fmodule-file=x -fcrash-diagnostics-dir=x -ftime-trace -DX=/etc",
            "clang -cc1 -load x.so -fmodule-map-file=x -target-cpu @rsp -target-abi ../x -dependency-file x",
            "opt -load x.so --load=x -load-pass-plugin=x -info-output-file=x -passes=dot-cfg -passes=@rsp -view-cfg",
            "mlir-opt --load-dialect-plugin=x --irdl-file=x --gpu-module-to-binary '--pass-pipeline=a(b{library-paths=x})'",
            "clang -ma..b",
            "flang -fplugin=x -J/tmp -module-dir x -I x",
        ] {
            assert_eq!(kept(line).as_deref(), Some(""), "{line}");
        }
        for line in ["rm -rf x", "sh -c clang", "lli a.ll", "clang-repl", "gcc a.c", "ld.lld a.o", "./a.out"] {
            assert_eq!(kept(line), None, "{line}");
        }
    }
}
