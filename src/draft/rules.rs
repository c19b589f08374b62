//! The tables in `data/draft.toml`, which also says what each is for.

use std::sync::LazyLock;

use serde::Deserialize;

pub(super) static RULES: LazyLock<Rules> =
    LazyLock::new(|| toml::from_str(include_str!("../../data/draft.toml")).expect("data/draft.toml fits these types"));

#[derive(Deserialize)]
pub(super) struct Rules {
    pub(super) driver: Driver,
    pub(super) passes: Passes,
    pub(super) files: Files,
    pub(super) vendor: Vec<Vendor>,
}

#[derive(Deserialize)]
pub(super) struct Driver {
    pub(super) switches: Patterns,
    pub(super) noise: Patterns,
    pub(super) with_value: Patterns,
    pub(super) hiding_next: Patterns,
    pub(super) forwarding: Patterns,
    pub(super) forwarding_to_passes: Patterns,
}

#[derive(Deserialize)]
pub(super) struct Passes {
    pub(super) tools: Patterns,
    pub(super) tool_endings: Vec<String>,
    pub(super) with_any_value: Patterns,
    pub(super) secret_words: Vec<String>,
}

#[derive(Deserialize)]
pub(super) struct Files {
    sources: Vec<String>,
}

#[derive(Deserialize)]
pub(super) struct Vendor {
    #[serde(default)]
    pub(super) marks: Vec<String>,
    #[serde(default)]
    pub(super) tools: Vec<String>,
    pub(super) url: String,
}

#[derive(Deserialize)]
pub(super) struct Patterns(Vec<String>);

impl Patterns {
    pub(super) fn has(&self, name: &str) -> bool {
        self.0.iter().any(|pattern| pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start)))
    }
}

impl Files {
    pub(super) fn is_source(&self, path: &str) -> bool {
        path.rsplit_once('.')
            .is_some_and(|(_, ending)| self.sources.iter().any(|source| source.eq_ignore_ascii_case(ending)))
    }
}
