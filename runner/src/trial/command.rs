//! The user's own command, as they wrote it and as its compiler reads it.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::installed::{Family, Installed, LAUNCHERS};
use super::tables::OUTPUTS;
use crate::error::{Error, Result};
use crate::rules::program_name;

/// A response file may name others, but not itself.
const MAX_RESPONSE_DEPTH: usize = 16;
const MAX_EXPANDED_GIB: u64 = 1;
/// With one of these a driver stops before the link.
const WITHOUT_LINK: [&str; 9] = ["-c", "/c", "-S", "-E", "-fsyntax-only", "/Zs", "--analyze", "--precompile", "-cc1"];
/// The next word is their value, although it may look like a source.
const BEFORE_NO_SOURCE: [&str; 10] =
    ["-o", "-include", "-imacros", "-MF", "-MT", "-MQ", "-main-file-name", "-Xclang", "-dumpbase", "/FI"];

/// One compilation of the user's.
#[derive(Clone, Debug)]
pub struct UserCommand {
    /// Where it runs.
    pub folder: PathBuf,
    /// As the user gave them, with any launcher and response file.
    pub words: Vec<String>,
    /// The program that it runs.
    pub compiler: Installed,
    /// The words after the compiler's name, with the response files read in.
    pub arguments: Vec<String>,
    /// The source as the user's build names it, if this compiles the copy that clang saved.
    pub original_source: Option<String>,
    /// How many of `words` come before those. The last may be rustup's `+nightly`.
    pub(super) lead: usize,

    /// What the words before the compiler set.
    pub(crate) environment: Vec<(String, String)>,
}

/// A way to alter a command.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Change {
    /// Words that follow each other in it.
    pub removed: Vec<String>,
    /// They go after its other options.
    pub added: Vec<String>,
}

impl UserCommand {
    /// Refuses anything but a compiler's command, without running it.
    pub fn new(words: Vec<String>, folder: PathBuf) -> Result<Self> {
        let assignment = |word: &str| {
            let is_name =
                |name: &str| !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
            word.split_once('=')
                .filter(|(name, _)| is_name(name))
                .map(|(name, value)| (name.to_owned(), value.to_owned()))
        };
        let is_launcher = |word: &String| program_name(word) == "env" || LAUNCHERS.contains(&program_name(word));
        let position = words.iter().position(|word| !is_launcher(word) && assignment(word).is_none());
        let position = position.ok_or_else(|| Error::Command("the command names no compiler".to_owned()))?;
        let program = &words[position];
        if Family::named(program).is_none() {
            return Err(Error::Command(format!(
                "{program} is not a compiler that kb can run: clang, GCC, rustc, opt, llc or ld.lld\n  give the one command that crashes, which `ninja -v`, `make V=1` and `cargo build -v` print, or use `-p BUILD FILE`"
            )));
        }
        let path = Installed::locate(program, &folder);
        let path = path.ok_or_else(|| Error::NotStarted(program.clone(), "there is no such program".to_owned()))?;
        let lead = position + 1 + usize::from(words.get(position + 1).is_some_and(|word| word.starts_with('+')));
        let compiler = Installed::ask(path, &words[position + 1..lead], &folder)?;
        let mut arguments = Vec::new();
        expand(&words[lead..], &folder, compiler.family, 0, &mut arguments)?;
        let environment = words[..position].iter().filter_map(|word| assignment(word)).collect();
        let command = Self { folder, words, compiler, arguments, original_source: None, lead, environment };
        command.check().map(|()| command)
    }

    /// Another command, with the variables that this one sets.
    pub fn with_its_environment(&self, words: Vec<String>, folder: PathBuf) -> Result<Self> {
        Ok(Self { environment: self.environment.clone(), ..Self::new(words, folder)? })
    }

    /// The files that it compiles.
    pub fn sources(&self) -> Vec<&str> {
        let before = std::iter::once("").chain(self.arguments.iter().map(String::as_str));
        let is_source = |(word, before): &(&String, &str)| {
            let has_its_ending =
                kb_crash::is_source_file(word) || word.ends_with(".rs") || (word.ends_with(".bc") && !self.links());
            has_its_ending
                && !word.starts_with('-')
                && !BEFORE_NO_SOURCE.contains(before)
                && self.folder.join(word).is_file()
        };
        self.arguments.iter().zip(before).filter(is_source).map(|(word, _)| word.as_str()).collect()
    }

    /// Whether it runs a linker, apart from rustc's own.
    pub fn links(&self) -> bool {
        match self.compiler.family {
            Family::Clang | Family::Gcc => !WITHOUT_LINK.iter().any(|option| self.has(option)),
            family => family == Family::Lld,
        }
    }

    /// Whether it takes Visual C++'s options.
    pub fn is_cl(&self) -> bool {
        self.compiler.plain_name().ends_with("clang-cl") || self.has("--driver-mode=cl")
    }

    /// The user's own words with `change` made. A response file is spelt out only if the change lies in it.
    pub fn words_with(&self, change: &Change) -> Vec<String> {
        let (lead, own) = self.words.split_at(self.lead);
        let is_in_own = change.removed.is_empty() || own.windows(change.removed.len()).any(|run| run == change.removed);
        let hides_inputs = self.has("--") && !own.iter().any(|word| word == "--");
        [lead, &change.applied_to(if is_in_own && !hides_inputs { own } else { &self.arguments })].concat()
    }

    /// Several sources with -c cannot share one output, so each gets a command of its own.
    pub(super) fn one_for_each_source(self) -> Vec<Self> {
        let sources = self.sources();
        if sources.len() < 2 || self.links() {
            return vec![self];
        }
        let with_only = |source: &&str| {
            let is_kept = |word: &&String| word == source || !sources.contains(&word.as_str());
            let arguments: Vec<String> = self.arguments.iter().filter(is_kept).cloned().collect();
            Self { words: [&self.words[..self.lead], &arguments].concat(), arguments, ..self.clone() }
        };
        sources.iter().map(with_only).collect()
    }

    pub(crate) fn has(&self, word: &str) -> bool {
        self.arguments.iter().any(|own| own == word)
    }

    pub(super) fn is_clangs_driver(&self) -> bool {
        self.compiler.family == Family::Clang && !self.has("-cc1")
    }

    /// Adds options of clang's driver, which clang-cl takes only behind a prefix.
    pub(crate) fn for_driver(&self, options: &str) -> Change {
        let prefix = if self.is_cl() { "/clang:" } else { "" };
        Change { removed: Vec::new(), added: options.split(' ').map(|option| format!("{prefix}{option}")).collect() }
    }

    /// What `other` needs, to do the same job.
    pub(crate) fn for_other_release(&self, other: &Installed) -> Change {
        // Only the release that made a precompiled header can read it. CMake names the header itself too.
        let mut runs = self.arguments.windows(4).filter(|_| self.has("-include"));
        let header = runs.find(|run| run[..3] == ["-Xclang", "-include-pch", "-Xclang"]);
        let mut change = Change { removed: header.unwrap_or_default().to_vec(), added: Vec::new() };
        let name = self.compiler.plain_name();
        if self.is_clangs_driver() && name != other.plain_name() {
            let mode = if self.is_cl() {
                "cl"
            } else if name.ends_with("++") {
                "g++"
            } else {
                "gcc"
            };
            change.added.push(format!("--driver-mode={mode}"));
            let has_target = self.arguments.iter().any(|word| word.trim_start_matches('-').starts_with("target"));
            let target = name.rsplit_once("-clang").filter(|_| !has_target);
            change.added.extend(target.map(|(target, _)| format!("--target={target}")));
        }
        change
    }

    /// Has clang stop once it has bitcode, before or after the optimiser.
    pub(crate) fn making_ir(&self, is_optimised: bool) -> Change {
        if self.has("-cc1") {
            let action = self.arguments.iter().find(|word| ["-emit-obj", "-S"].contains(&word.as_str())).cloned();
            let added = if is_optimised { "-emit-llvm-bc" } else { "-emit-llvm-bc -disable-llvm-passes" };
            return Change { removed: Vec::from_iter(action), ..Change::adding(added) };
        }
        let stop = if self.is_cl() { "/c /clang:-emit-llvm" } else { "-c -emit-llvm" };
        Change::adding(&format!(
            "{stop} -Qunused-arguments{}",
            if is_optimised { "" } else { " -Xclang -disable-llvm-passes" }
        ))
    }

    /// rustup's `+nightly`, if it has one.
    pub(crate) fn toolchain_word(&self) -> Option<&String> {
        self.words[..self.lead].last().filter(|word| word.starts_with('+'))
    }

    fn check(&self) -> Result<()> {
        let reads_input = |(before, word): (&String, &String)| word == "-" && !OUTPUTS.separate.matches(before);
        if std::iter::once(&String::new()).chain(&self.arguments).zip(&self.arguments).any(reads_input) {
            return Err(Error::Command(
                "the command reads standard input, which cannot be read twice\n  save that in a file".to_owned(),
            ));
        }
        match self
            .arguments
            .iter()
            .find(|word| self.compiler.family == Family::Gcc && OUTPUTS.refused_for_gcc.matches(word))
        {
            Some(option) => Err(Error::Command(format!(
                "with {option}, GCC writes modules into your folders, and kb cannot send them elsewhere\n  if the file imports none, leave that option out"
            ))),
            None => Ok(()),
        }
    }
}

impl Change {
    pub(crate) fn adding(words: &str) -> Self {
        Self { removed: Vec::new(), added: words.split(' ').map(str::to_owned).collect() }
    }

    pub(crate) fn applied_to(&self, arguments: &[String]) -> Vec<String> {
        let (mut changed, mut rest) = (Vec::new(), arguments);
        while let Some(word) = rest.first() {
            let removes = !self.removed.is_empty() && rest.starts_with(&self.removed);
            changed.extend((!removes).then(|| word.clone()));
            rest = &rest[if removes { self.removed.len() } else { 1 }..];
        }
        // Whatever follows these is an input, or the linker's.
        let end = changed.iter().position(|word| ["--", "/link"].contains(&word.as_str())).unwrap_or(changed.len());
        changed.splice(end..end, self.added.iter().cloned());
        changed
    }
}

fn expand(words: &[String], folder: &Path, family: Family, depth: usize, into: &mut Vec<String>) -> Result<()> {
    for word in words {
        let Some(path) = word.strip_prefix('@').map(|name| folder.join(name)).filter(|path| path.is_file()) else {
            into.push(word.clone());
            continue;
        };
        let text = read_text(&path)?;
        let inner = match family {
            _ if depth == MAX_RESPONSE_DEPTH => None,
            Family::Rustc => Some(text.lines().map(str::to_owned).collect()),
            // A shell would take `#` for the start of a comment.
            _ => shlex::split(&text.replace('\r', "").replace(" #", " \\#").replace("\n#", "\n\\#")),
        };
        let unreadable =
            || Error::Command(format!("{} names itself, or has a quote that is never closed", path.display()));
        expand(&inner.ok_or_else(unreadable)?, folder, family, depth + 1, into)?;
    }
    Ok(())
}

/// In any encoding that kb reads logs in.
pub(super) fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path)
        .and_then(|file| kb_unpack::open_text(file, MAX_EXPANDED_GIB)?.read_to_end(&mut bytes));
    read.map_err(|error| Error::Command(format!("{}: {error}", path.display())))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
