//! A test case: one file, and the command that compiles it in any folder.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::rules::Whole;
use crate::trial::tables::OUTPUTS;
use crate::trial::{Family, Installed, UserCommand};

pub(super) static TABLE: LazyLock<Table> =
    LazyLock::new(|| toml::from_str(include_str!("../../data/reduce.toml")).expect("data/reduce.toml is valid"));

/// `data/reduce.toml` says what each key means.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Table {
    spent: Whole,
    spent_for_cl: Whole,
    with_value: Vec<String>,
    pub(super) strict: Vec<String>,
    pub(super) keywords: Vec<String>,
    pub(super) implied: HashMap<String, Vec<String>>,
}

/// One file and its command. The serde names are those of the file by which a reduction resumes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Case {
    /// The compiler.
    #[serde(skip)]
    pub program: PathBuf,
    /// Each with the words that belong to it.
    pub options: Vec<Vec<String>>,
    /// The option that says what to make, such as `-c`.
    pub action: Option<String>,
    /// Such as `case.c`.
    pub name: String,
    /// What the file holds.
    #[serde(skip)]
    pub text: String,
}

impl Case {
    /// The case of `command` for `text`, which is its `source` in some form that stands alone.
    pub(super) fn of(command: &UserCommand, source: &str, text: String) -> Self {
        let ending = match Path::new(source).extension().and_then(|ending| ending.to_str()) {
            Some("i") => "c",
            Some("ii" | "cc" | "cxx" | "C" | "c++") => "cpp",
            Some("bc") | None => "ll",
            Some(other) => other,
        };
        let own_action = ["-fsyntax-only", "-E", "-S"].into_iter().find(|action| command.has(action));
        let action = match command.compiler.family {
            Family::Opt => Some("-disable-output"),
            Family::Clang | Family::Gcc if command.has("-cc1") => own_action,
            Family::Clang | Family::Gcc => own_action.or(Some(if command.is_cl() { "/c" } else { "-c" })),
            Family::Llc | Family::Lld | Family::Rustc => None,
        };
        let toolchain = command.toolchain_word().map(|word| vec![word.clone()]);
        let mut options = Vec::from_iter(toolchain.into_iter().chain(grouped(command, source)));
        options.retain(|option| !is_spent(option, command));
        Self {
            program: command.compiler.path.clone(),
            options,
            action: action.map(str::to_owned),
            name: format!("case.{ending}"),
            text,
        }
    }

    /// What kind of compiler it is for.
    pub fn family(&self) -> Option<Family> {
        Family::named(&self.program.to_string_lossy())
    }

    /// Whether its file is LLVM IR.
    pub fn is_ir(&self) -> bool {
        self.name.ends_with(".ll")
    }

    /// The words between the compiler and the file.
    pub fn arguments(&self) -> Vec<String> {
        self.options.iter().flatten().chain(&self.action).cloned().collect()
    }

    /// The words that show the crash, in the file's folder.
    pub fn command(&self) -> Vec<String> {
        let name = self.program.file_name().unwrap_or_default().to_string_lossy();
        let is_on_path = Installed::locate(&name, Path::new("")).is_some_and(|found| found == self.program);
        let program = if is_on_path { name } else { self.program.to_string_lossy() };
        [vec![program.into_owned()], self.arguments(), vec![self.name.clone()]].concat()
    }

    /// The compiler's name for other people, without any folder that may be its owner's.
    pub fn public_program(&self) -> String {
        let first = self.command().swap_remove(0);
        if first.starts_with("/usr/") { first } else { first.rsplit('/').next().unwrap_or_default().to_owned() }
    }

    /// How many lines it has that are not blank.
    pub fn lines(&self) -> usize {
        count_lines(&self.text)
    }

    pub(super) fn has(&self, word: &str) -> bool {
        self.options.iter().flatten().any(|own| own == word)
    }

    /// Whether it is source, for a driver that takes GCC's options.
    pub(super) fn is_source_for_driver(&self) -> bool {
        matches!(self.family(), Some(Family::Clang | Family::Gcc))
            && !self.is_ir()
            && !self.has("-cc1")
            && !self.is_cl()
    }

    pub(super) fn is_cl(&self) -> bool {
        self.action.as_deref() == Some("/c")
    }
}

pub(super) fn count_lines(text: &str) -> usize {
    text.lines().filter(|line| !line.trim().is_empty()).count()
}

/// `command`'s options, each with its value.
pub(super) fn grouped(command: &UserCommand, source: &str) -> Vec<Vec<String>> {
    let (mut options, mut words): (Vec<Vec<String>>, _) = (Vec::new(), command.arguments.iter());
    while let Some(word) = words.next() {
        let value = TABLE.with_value.contains(word).then(|| words.next()).flatten();
        let is_option = |word: &String| {
            word.starts_with('-') || (command.is_cl() && word.starts_with('/') && !Path::new(word).exists())
        };
        let is_passed_value = word == "-Xclang" && value.is_some_and(|value| !is_option(value));
        let is_value = |last: &[String]| word != source || last == ["-main-file-name"];
        match options.last_mut() {
            Some(last) if is_passed_value || (!is_option(word) && is_value(last)) => {
                last.extend([word].into_iter().chain(value).cloned())
            }
            _ if is_option(word) => options.push([word].into_iter().chain(value).cloned().collect()),
            _ => {}
        }
    }
    options
}

fn is_spent(option: &[String], command: &UserCommand) -> bool {
    let name = &option[usize::from(option[0] == "-Xclang" && option.len() > 1)];
    let writes = |word: &String| {
        OUTPUTS.separate.matches(word)
            || OUTPUTS.joined.is_match(word)
            || OUTPUTS.dropped.matches(word)
            || (command.is_cl() && OUTPUTS.joined_for_cl.is_match(word))
    };
    let is_output = name.starts_with("-o") && name.contains('.') && !name.contains('=');
    let is_for_preprocessor = match command.compiler.family {
        _ if command.is_cl() => TABLE.spent_for_cl.matches(name) || name == "--",
        Family::Rustc => name.starts_with("--emit"),
        _ => TABLE.spent.matches(name),
    };
    is_for_preprocessor || is_output || option.iter().any(writes)
}
