//! The allow-list in `data/replay.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Deserializer};

pub(super) static RULES: LazyLock<Rules> =
    LazyLock::new(|| toml::from_str(include_str!("../../data/replay.toml")).expect("data/replay.toml is valid"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rules {
    #[serde(deserialize_with = "anywhere")]
    pub(super) never: Regex,
    #[serde(deserialize_with = "anywhere")]
    pub(super) never_in_value: Regex,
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
    #[serde(deserialize_with = "anywhere")]
    pub(super) pattern: Regex,
    pub(super) add: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rewrite {
    #[serde(deserialize_with = "anywhere")]
    pub(super) from: Regex,
    #[serde(default)]
    pub(super) to: String,
}

/// A pattern for a whole word, in which `\w` and `\d` are ASCII.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Whole(regex::bytes::Regex);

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

impl Whole {
    pub(super) fn matches(&self, word: &str) -> bool {
        self.0.is_match(word.as_bytes())
    }
}

impl TryFrom<String> for Whole {
    type Error = regex::Error;

    fn try_from(pattern: String) -> Result<Self, regex::Error> {
        regex::bytes::Regex::new(&format!("(?-u)^(?:{pattern})$")).map(Self)
    }
}

fn anywhere<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Regex, D::Error> {
    Regex::new(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

fn by_pattern<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<(Whole, String)>, D::Error> {
    let rows = BTreeMap::<String, String>::deserialize(deserializer)?.into_iter();
    rows.map(|(pattern, value)| Ok((pattern.try_into().map_err(serde::de::Error::custom)?, value))).collect()
}
