//! The table in `data/options.toml`, which also says what each list is for.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::tables::{self, Patterns};

pub(super) static OPTIONS: LazyLock<Options> = LazyLock::new(|| tables::parse(include_str!("../../data/options.toml")));

#[derive(Deserialize)]
pub(super) struct Options {
    pub(super) driver: Driver,
    pub(super) passes: Passes,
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
    pub(super) pipelines: Patterns,
    pub(super) with_value: Patterns,
    pub(super) secret_words: Patterns,
}
