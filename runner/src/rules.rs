//! The allow-list in `data/replay.toml`.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::{LazyLock, OnceLock};

use regex::Regex;
use serde::{Deserialize, Deserializer};

pub(crate) static RULES: LazyLock<Rules> =
    LazyLock::new(|| toml::from_str(include_str!("../data/replay.toml")).expect("data/replay.toml is valid"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rules {
    pub(crate) never: Pattern,
    pub(crate) never_in_value: Pattern,
    pub(crate) immaterial: Pattern,
    pub(crate) backends: BTreeMap<String, String>,
    pub(crate) tools: Vec<Tool>,
    pub(crate) options: BTreeMap<OptionSet, OptionList>,
    pub(crate) older: BTreeMap<String, String>,
    pub(crate) remedies: Vec<Remedy>,
    pub(crate) needs: Vec<Remedy>,
    pub(crate) newer_ir: Vec<Rewrite>,
    #[serde(deserialize_with = "by_pattern")]
    targets: Vec<(Whole, String)>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Tool {
    pub(crate) name: String,
    pub(crate) spelled: Whole,
    pub(crate) programs: Vec<String>,
    pub(crate) always: Vec<String>,
    pub(crate) options: OptionSet,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum OptionSet {
    Driver,
    Frontend,
    Fortran,
    Llvm,
    Mlir,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct OptionList {
    pub(crate) allowed: Vec<Whole>,
    pub(crate) ignored: Option<Whole>,
    #[serde(default)]
    pub(crate) joined: BTreeMap<String, String>,
    #[serde(default)]
    pub(crate) paired: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Remedy {
    pub(crate) pattern: Pattern,
    pub(crate) add: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rewrite {
    pub(crate) from: Pattern,
    #[serde(default)]
    pub(crate) to: String,
}

/// A regex that is compiled when it is first used: `kb match` needs a few of them, and has no time for all.
#[derive(Debug, Deserialize)]
#[serde(from = "String")]
pub(crate) struct Pattern(String, OnceLock<Regex>);

/// The same for a whole word, in which `\w` and `\d` are ASCII.
#[derive(Debug, Deserialize)]
#[serde(from = "String")]
pub(crate) struct Whole(String, OnceLock<regex::bytes::Regex>);

impl Rules {
    pub(crate) fn tool(&self, name: &str) -> &Tool {
        self.tools.iter().find(|tool| tool.name == name).expect("data/replay.toml lists the tool")
    }

    pub(crate) fn target_implied_by(&self, word: &str) -> Option<&str> {
        self.targets.iter().find(|(pattern, _)| pattern.matches(word)).map(|(_, target)| target.as_str())
    }
}

impl PartialEq for Tool {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl From<String> for Pattern {
    fn from(text: String) -> Self {
        debug_assert!(Regex::new(&text).is_ok(), "{text} is no regex");
        Self(text, OnceLock::new())
    }
}

impl Deref for Pattern {
    type Target = Regex;

    fn deref(&self) -> &Regex {
        self.1.get_or_init(|| Regex::new(&self.0).expect("data/replay.toml is valid"))
    }
}

impl From<String> for Whole {
    fn from(text: String) -> Self {
        let text = format!("(?-u)^(?:{text})$");
        debug_assert!(regex::bytes::Regex::new(&text).is_ok(), "{text} is no regex");
        Self(text, OnceLock::new())
    }
}

impl Whole {
    pub(crate) fn matches(&self, word: &str) -> bool {
        let compile = || regex::bytes::Regex::new(&self.0).expect("data/replay.toml is valid");
        self.1.get_or_init(compile).is_match(word.as_bytes())
    }
}

fn by_pattern<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<(Whole, String)>, D::Error> {
    let rows = BTreeMap::<String, String>::deserialize(deserializer)?;
    Ok(rows.into_iter().map(|(pattern, value)| (pattern.into(), value)).collect())
}

/// `clang++` for `/usr/bin/clang++-19` and for lit's `%clang++`.
pub(crate) fn program_name(program: &str) -> &str {
    let name = program.rsplit('/').next().unwrap_or(program).trim_start_matches('%').trim_end_matches(".exe");
    let is_version = |end: &str| end.starts_with(|c: char| c.is_ascii_digit()) || end == "trunk";
    name.rsplit_once('-').filter(|(_, end)| is_version(end)).map_or(name, |(start, _)| start)
}
