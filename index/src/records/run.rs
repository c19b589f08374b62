//! What happened when an issue's reproducer was compiled, and code that was fetched to that end.

use std::sync::LazyLock;

use jiff::Timestamp;
use kb_crash::{Compiler, Crash, Version};
use kb_matcher::{Outcome, RunSummary};
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::{Fact, IssueId};

/// `repro.c:3:1: error: expected ';'`, `LLVM ERROR: Unsupported calling convention`
static ORDINARY_ERROR: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"^(?:repro\.(?:c|cpp|mm?|cl|cu|hlsl):\d+:\d+: |fatal )?((?:error|LLVM ERROR): .+)";
    Regex::new(pattern).expect("a fixed pattern")
});

/// flang's last words, which say nothing by themselves.
const SUMMARIES: [&str; 2] = ["Semantic errors in", "failed to create"];

/// One compiler's try at an issue's reproducer. An issue keeps the latest run of each build.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    /// What was run.
    #[serde(rename = "compiler")]
    pub build: Build,
    /// How it ended.
    pub outcome: Outcome,
    /// The tool's name and its arguments.
    pub command: Vec<String>,
    /// The issue gives no command for this source, so kb chose one.
    pub is_guessed: bool,
    /// What of the issue's own command or input was not used, and may matter.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<String>,
    /// A digest of the one source and command that this is the outcome of. An issue may have several.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reproducer: String,
    /// The crash, or else a line that says what went wrong.
    pub log: String,
    /// A digest of all that was to be tried, and with which builds. While it holds, so does the outcome.
    pub inputs: String,
    /// The time that each try was allowed.
    pub time_limit_ms: u64,
    /// When it ended.
    pub ran_at: Timestamp,
    /// The export that it came with. `None` if it was made here.
    #[serde(skip)]
    pub loaded_from: Option<String>,
}

/// One build of one tool.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Build {
    /// Such as `clang` or `llc`.
    pub tool: String,
    /// Such as `19.1.7`.
    pub version: Option<String>,
    /// The line of `--version` that has the number, with the vendor and the commit if it names them.
    pub version_line: String,
    /// A digest of the program and its LLVM libraries.
    #[serde(rename = "build")]
    pub digest: String,
    /// It says that it checks assertions.
    pub has_assertions: bool,
}

/// What a Compiler Explorer short link holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShortLink {
    /// What follows `/z/`.
    pub id: String,
    /// Each source, once for each of its compilers. Empty if the link is dead.
    pub panes: Vec<Pane>,
}

/// A source and a compiler in Compiler Explorer, under that site's names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pane {
    /// Such as `c++`.
    pub language: String,
    /// The code.
    pub source: String,
    /// Such as `clang_trunk`.
    pub compiler: String,
    /// As typed.
    pub options: String,
}

impl Pane {
    /// No longer code is kept, or taken from an issue's text.
    pub const MAX_SOURCE_BYTES: usize = 1 << 20;
}

impl Run {
    pub(crate) const KIND: &str = Fact::RUN;

    /// A run that has just ended.
    pub fn new(build: Build, command: Vec<String>, outcome: Outcome, log: String) -> Self {
        let (inputs, ran_at) = (String::new(), Timestamp::now());
        Self {
            build,
            outcome,
            command,
            is_guessed: false,
            left_out: Vec::new(),
            reproducer: String::new(),
            log,
            inputs,
            time_limit_ms: 0,
            ran_at,
            loaded_from: None,
        }
    }

    /// Its crash, if it printed one.
    pub fn crash(&self) -> Option<Crash> {
        let log = Some(&self.log).filter(|_| self.outcome == Outcome::Crash)?;
        let mut crash = kb_crash::read(log).crashes.into_iter().next()?;
        crash.tool.get_or_insert_with(|| self.build.tool.clone());
        crash.version.clone_from(&self.build.version);
        Some(crash)
    }

    /// As much of it as matching needs.
    pub fn summary(&self) -> RunSummary {
        RunSummary {
            tool: self.build.tool.clone(),
            version: self.build.version.clone(),
            has_assertions: self.build.has_assertions,
            reproducer: u64::from_str_radix(&self.reproducer, 16).ok(),
            outcome: self.outcome,
            error: self.ordinary_error().map(str::to_owned),
        }
    }

    /// The compiler's complaint about the code. A limit of kb's, a missing header or IR of another release is none.
    pub fn ordinary_error(&self) -> Option<&str> {
        let found = ORDINARY_ERROR.captures(&self.log).filter(|_| self.outcome == Outcome::Error)?;
        Some(found.get(1)?.as_str())
            .filter(|error| kb_crash::is_about_the_code(error) && !SUMMARIES.iter().any(|words| error.contains(words)))
    }

    pub(crate) fn to_fact(&self, issue: IssueId) -> Fact {
        let key = format!("{} {}", self.build.tool, self.build.digest);
        Fact::new(issue, Self::KIND, key, self.ran_at, self)
    }
}

impl Build {
    /// Its version, by which builds are put in order.
    pub fn version(&self) -> Option<Version> {
        Version::parse(Compiler::default(), self.version.as_deref()?)
    }
}

impl ShortLink {
    pub(crate) const KIND: &str = "short-link";

    pub(crate) fn to_fact(&self, issue: IssueId) -> Fact {
        Fact::new(issue, Self::KIND, self.id.clone(), Timestamp::now(), self)
    }
}
