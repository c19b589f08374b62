//! The allow-list in `data/replay.toml`.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::{LazyLock, OnceLock};

use regex::Regex;
use serde::{Deserialize, Deserializer};

pub(super) static RULES: LazyLock<Rules> =
    LazyLock::new(|| toml::from_str(include_str!("../../data/replay.toml")).expect("data/replay.toml is valid"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rules {
    pub(super) never: Pattern,
    pub(super) never_in_value: Pattern,
    pub(super) tools: Vec<Tool>,
    pub(super) options: BTreeMap<List, OptionList>,
    pub(super) older: BTreeMap<String, String>,
    pub(super) remedies: Vec<Remedy>,
    pub(super) needs: Vec<Remedy>,
    pub(super) newer_ir: Vec<Rewrite>,
    #[serde(deserialize_with = "by_pattern")]
    targets: Vec<(Whole, String)>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Tool {
    pub(super) name: String,
    pub(super) spelled: Whole,
    pub(super) programs: Vec<String>,
    pub(super) always: Vec<String>,
    pub(super) options: List,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum List {
    Driver,
    Frontend,
    Fortran,
    Llvm,
    Mlir,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct OptionList {
    pub(super) allowed: Vec<Whole>,
    pub(super) ignored: Option<Whole>,
    #[serde(default)]
    pub(super) joined: BTreeMap<String, String>,
    #[serde(default)]
    pub(super) paired: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Remedy {
    pub(super) pattern: Pattern,
    pub(super) add: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rewrite {
    pub(super) from: Pattern,
    #[serde(default)]
    pub(super) to: String,
}

/// A regex that is compiled when it is first used: `kb match` needs a few of them, and has no time for all.
#[derive(Debug, Deserialize)]
#[serde(from = "String")]
pub(super) struct Pattern(String, OnceLock<Regex>);

/// The same for a whole word, in which `\w` and `\d` are ASCII.
#[derive(Debug, Deserialize)]
#[serde(from = "String")]
pub(super) struct Whole(String, OnceLock<regex::bytes::Regex>);

impl Rules {
    pub(super) fn tool(&self, name: &str) -> &Tool {
        self.tools.iter().find(|tool| tool.name == name).expect("data/replay.toml lists the tool")
    }

    pub(super) fn target_implied_by(&self, word: &str) -> Option<&str> {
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
    pub(super) fn matches(&self, word: &str) -> bool {
        let compile = || regex::bytes::Regex::new(&self.0).expect("data/replay.toml is valid");
        self.1.get_or_init(compile).is_match(word.as_bytes())
    }
}

fn by_pattern<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<(Whole, String)>, D::Error> {
    let rows = BTreeMap::<String, String>::deserialize(deserializer)?;
    Ok(rows.into_iter().map(|(pattern, value)| (pattern.into(), value)).collect())
}
