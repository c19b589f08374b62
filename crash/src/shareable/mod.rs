//! Rebuilds a crash for other people's eyes: a bug report, a baseline in a repository, a published export.
//!
//! Nothing here looks for what is private, since a folder or a secret can be spelt in any way. Each part is put
//! together anew from what is known to be safe: upstream's words, small numbers, a file's own name and, if asked
//! for, the names of functions. Whatever else stood there becomes `_`.

mod command;
mod entry;
mod lines;
mod options;
mod paths;
mod pipeline;
mod text;
mod version;

use crate::upstream::Vocabulary;
use crate::{Compiler, Crash, Frame, Kind, rust, toolchain};
use paths::FileNames;

/// The standard library's own words, whose quotes hold nothing of the user's.
const UNWRAPS: [&str; 2] =
    ["called `Option::unwrap()` on a `None` value", "called `Result::unwrap()` on an `Err` value"];

/// What becomes of the names of the compiled code's files and functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Names<'a> {
    /// They stay, as a triager needs them. A file may be named after its owner, so this account's name goes from it,
    /// and so does that of any home folder in the log.
    Kept {
        /// Whoever runs kb.
        user: Option<&'a str>,
    },
    /// They go.
    Dropped,
}

impl Crash {
    /// The crash without its user's folders, source text, definitions and secrets.
    pub fn shareable(&self, names: Names<'_>) -> Self {
        let files = &FileNames::new(self, names);
        let pass = |pass: &Option<String>| pass.as_deref().map(pipeline::running_pass);
        let program = command::program(self);
        let masked = Self {
            line: self.line,
            compiler: self.compiler,
            kind: self.kind,
            message: self.message.as_deref().map(|message| self.shareable_message(message, files)),
            from_verifier: self.from_verifier,
            verifier_line: self.verifier_line.as_deref().map(|line| text::message(line, self, files)),
            source_file: self.source_file.clone().filter(|file| paths::is_plain_name(file)),
            source_line: self.source_line,
            source_function: self.source_function.clone(),
            source_signature: self.shareable_signature(),
            source_types: self.shareable_types(),
            pass: pass(&self.pass),
            inferred_pass: pass(&self.inferred_pass),
            entries: self.entries.iter().map(|entry| entry::rebuild(entry, self, files)).collect(),
            frames: self.frames.iter().map(shareable_frame).collect(),
            command: program.as_deref().map(|program| command::rebuild(program, self, files)),
            other_inputs: self.other_inputs.iter().map(|input| files.of(input)).collect(),
            folder: None,
            is_silent: self.is_silent,
            has_plugin: self.has_plugin,
            is_bus_error: self.is_bus_error,
            tool: self.shareable_tool(program.as_deref()),
            version: self.version.clone(),
            version_line: self.version_line.as_deref().map(version::rebuild),
            target: self.target.clone(),
            report_to: None,
            reproducers: self.reproducers.iter().map(|path| files.of(path)).collect(),
            crash_file: None,
            disclaimer: self.disclaimer,
            diagnosed_at: None,
            diagnosed_in: None,
            quoted: Vec::new(),
        };
        Self { quoted: lines::rebuild(self, &masked, files), ..masked }
    }

    /// A failed check prints the compiler's own source text. Any other message is formatted, and may quote anything.
    fn shareable_message(&self, message: &str, files: &FileNames) -> String {
        let source_text_starts = match (self.kind, self.compiler) {
            (Kind::Assertion, Compiler::Llvm) => Some(0),
            // GCC's complaint about an instruction stands in front.
            (Kind::Assertion, Compiler::Gcc) if self.source_function.is_some() => message.rfind(", at "),
            // GNAT names an exception, and then its own file.
            (Kind::Assertion, Compiler::Gcc) => self.source_file.as_ref().and_then(|file| message.find(file)),
            (Kind::Assertion, Compiler::Rustc) => {
                if let Some(start) = UNWRAPS.into_iter().find(|start| message.starts_with(start)) {
                    return start.to_owned() + &text::message(&message[start.len()..], self, files);
                }
                if let Some(condition) = rust::asserted_condition(message) {
                    return format!("assertion failed: {}", paths::without_rooted(condition, files));
                }
                None
            }
            _ => None,
        };
        let (formatted, source_text) = message.split_at(source_text_starts.unwrap_or(message.len()));
        text::message(formatted, self, files) + &paths::without_rooted(source_text, files)
    }

    /// A lambda's type is spelt with its file's path.
    fn shareable_signature(&self) -> Option<String> {
        let signature = self.source_signature.as_ref()?;
        if !signature.contains(['/', '\\']) {
            return Some(signature.clone());
        }
        let types = self.shareable_types();
        let types = types.iter().flat_map(|types| types.split(','));
        let arguments: Vec<String> =
            ["T", "U"].iter().zip(types).map(|(parameter, name)| format!("{parameter} = {name}")).collect();
        let arguments = if arguments.is_empty() { String::new() } else { format!(" [{}]", arguments.join("; ")) };
        Some(format!("{}(){arguments}", self.source_function.as_ref()?))
    }

    /// In a signature with a path, what reads as a type may be a folder.
    fn shareable_types(&self) -> Option<String> {
        let has_path = self.source_signature.as_ref().is_some_and(|signature| signature.contains(paths::SLASHES));
        self.source_types.clone().filter(|types| !has_path || Vocabulary::Options.has_all(types))
    }

    /// Where a path has spaces and no quotes, the reader may have taken a folder for the program.
    fn shareable_tool(&self, program: Option<&str>) -> Option<String> {
        let tool = self.tool.as_deref()?;
        match program.filter(|_| self.compiler == Compiler::Llvm && toolchain::known_family(tool).is_none()) {
            Some(program) => toolchain::known_family(program).or(Some(toolchain::program_name(program).to_owned())),
            None => Some(tool.to_owned()),
        }
    }
}

/// A frame's line ends in a path, and one with brackets in it can be misread.
fn shareable_frame(frame: &Frame) -> Frame {
    let is_name = |name: &&String| name.contains("operator") || !name.contains(['/', '\\', '"', '\'', ',']);
    Frame {
        function: frame.function.as_ref().filter(is_name).cloned(),
        module: frame.module.clone().filter(|module| paths::is_plain_name(module)),
        ..*frame
    }
}
