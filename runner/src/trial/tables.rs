//! `data/outputs.toml` and `data/workarounds.toml`, which say what each key means.

use std::sync::LazyLock;

use serde::Deserialize;

use super::Stage;
use crate::rules::{Pattern, Whole};

pub(crate) static OUTPUTS: LazyLock<Outputs> =
    LazyLock::new(|| toml::from_str(include_str!("../../data/outputs.toml")).expect("data/outputs.toml is valid"));
pub(super) static WORKAROUNDS: LazyLock<Workarounds> = LazyLock::new(|| {
    toml::from_str(include_str!("../../data/workarounds.toml")).expect("data/workarounds.toml is valid")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Outputs {
    pub(crate) carriers: Vec<String>,
    pub(crate) separate: Whole,
    pub(super) separate_in_preprocessor: Whole,
    pub(crate) joined: Pattern,
    pub(crate) joined_for_cl: Pattern,
    pub(crate) dropped: Whole,
    pub(super) dropped_when_linking: Whole,
    pub(super) refused_for_gcc: Whole,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Workarounds {
    pub(super) clang: Vec<Switch>,
    pub(super) clang_with_effects: Vec<Switch>,
    pub(super) gcc: Vec<Switch>,
    pub(super) gcc_with_effects: Vec<Switch>,
    pub(super) rustc: Vec<Switch>,
    pub(super) removable: Removable,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Switch {
    pub(super) add: String,
    pub(super) llvm: Option<String>,
    #[serde(default)]
    pub(super) passes: Vec<String>,
    pub(super) stage: Stage,
    pub(super) needs: Option<Whole>,
    pub(super) effect: Option<String>,
    #[serde(default)]
    pub(super) changes_meaning: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Removable {
    pub(super) any: Whole,
    pub(super) harmless: Whole,
    pub(super) never: Whole,
}
