//! The words of a crash that may be sent to a tracker's search.
//!
//! A stock compiler's functions and assertions are public. After any sign of other code in the process, a name is
//! sent only if it is known to be upstream's.

use crate::tables::MESSAGES;
use crate::{Compiler, Crash, ForeignSign, FrameRole, FunctionName, Kind, function, rust};

/// A shorter method, such as `run` or `create`, needs its class to mean anything.
const MIN_TELLING_METHOD: usize = 10;
const MAX_MESSAGE_WORDS: usize = 8;
const MIN_MESSAGE_WORDS: usize = 2;

/// What may be searched for. It holds no path, no option and nothing of the compiled code.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PublicWords {
    /// The functions that matter, innermost first, without their namespaces.
    pub functions: Vec<String>,
    /// Stretches of the message, each as it was printed.
    pub message: Vec<String>,
    /// The running pass.
    pub pass: Option<String>,
    /// Why some of the crash's words were kept back, if any were.
    pub withheld_for: Option<ForeignSign>,
}

/// A name that may or may not be upstream's.
#[derive(Clone, Copy, Debug)]
pub enum UpstreamName<'a> {
    /// As in [`Frame::function`](crate::Frame::function).
    Function(&'a str),
    /// As in [`Identity::message`](crate::Identity::message).
    Message(&'a str),
    /// As in [`Crash::pass`].
    Pass(&'a str),
}

impl Crash {
    /// The words of this crash that are upstream's. `is_known` is asked only if the compiler is not a stock one.
    pub fn public_words(&self, is_known: impl Fn(UpstreamName<'_>) -> bool) -> PublicWords {
        let all = self.words_that_pass(|_| true);
        let Some(sign) = self.foreign_sign() else { return all };
        let known = self.words_that_pass(is_known);
        PublicWords { withheld_for: (known != all).then_some(sign), ..known }
    }

    fn words_that_pass(&self, passes: impl Fn(UpstreamName<'_>) -> bool) -> PublicWords {
        let identity = self.identity();
        // A procedural macro runs inside a stock rustc, so there a frame must show whose it is.
        let is_rustc = self.tool.as_deref() == Some("rustc");
        let is_compilers =
            |name: &str| !is_rustc || rust::is_in_compiler(name) || function::is_in_compiler_namespace(name);
        let checking = self.source_function.as_deref().filter(|name| FrameRole::of(Some(name)) == FrameRole::Specific);
        let names = || checking.into_iter().chain(identity.frames.iter().filter_map(|frame| frame.function.as_deref()));
        let mut functions = Vec::new();
        for name in names().filter(|name| is_compilers(name) && passes(UpstreamName::Function(name))).map(short_name) {
            if !functions.contains(&name) {
                functions.push(name);
            }
        }
        // A panic's message is formatted, and only an `assert!`'s is source text.
        let is_source_text = |printed: &str| match self.compiler {
            Compiler::Rustc => names().next().is_some_and(is_compilers) && rust::asserted_condition(printed).is_some(),
            Compiler::Llvm | Compiler::Gcc => true,
        };
        let stable = identity.message.as_deref().filter(|stable| passes(UpstreamName::Message(stable)));
        let message = match stable.zip(self.message.as_deref()) {
            Some((condition, printed)) if self.kind == Kind::Assertion && is_source_text(printed) => {
                vec![condition.split_whitespace().take(MAX_MESSAGE_WORDS).collect::<Vec<_>>().join(" ")]
            }
            Some((stable, printed)) => {
                // The opcode does not stand next to the verb in a log.
                let opcode = opcode(printed, stable);
                let wording = stable.split_once(": ").filter(|_| opcode.is_some()).map_or(stable, |(verb, _)| verb);
                longest_common_stretch(wording).into_iter().chain(opcode).collect()
            }
            None => Vec::new(),
        };
        let pass = self.pass.as_deref().and_then(|pass| pass.split(['<', '(', '{']).next());
        let pass = pass.filter(|pass| passes(UpstreamName::Pass(pass))).map(str::to_owned);
        PublicWords { functions, message, pass, withheld_for: None }
    }
}

fn short_name(name: &str) -> String {
    match FunctionName::of(name) {
        // A class that was renamed is not in the log under this name.
        FunctionName { scope: Some(class), method, .. }
            if method.len() < MIN_TELLING_METHOD && name.contains(class) =>
        {
            format!("{class}::{method}")
        }
        FunctionName { method, .. } => method.to_owned(),
    }
}

/// The longest run of words that any compiler's message might have. A quotation is the user's, whatever its words.
fn longest_common_stretch(message: &str) -> Option<String> {
    let words: Vec<&str> = message.split_whitespace().map(|word| word.trim_end_matches([':', ',', '.', '!'])).collect();
    let stretches = words.split(|word| !MESSAGES.vocabulary.matches(&word.to_ascii_lowercase()));
    let longest = stretches.rev().max_by_key(|stretch| stretch.len().min(MAX_MESSAGE_WORDS))?;
    (longest.len() >= MIN_MESSAGE_WORDS).then(|| longest[..longest.len().min(MAX_MESSAGE_WORDS)].join(" "))
}

/// The operation that could not be selected, which ends the message's stable form.
fn opcode(printed: &str, stable: &str) -> Option<String> {
    let (verb, opcode) = stable.split_once(": ").filter(|(_, opcode)| !opcode.contains(' '))?;
    let is_node = verb.eq_ignore_ascii_case("cannot select") && printed.contains(&format!(" = {opcode}"));
    (is_node || opcode.starts_with("G_") || opcode.starts_with("%llvm."))
        .then(|| opcode.trim_start_matches('%').to_owned())
}
