//! The rule tables in `data/`, where each is explained.
//!
//! Patterns are globs with `*` at the ends only, so no regex is compiled to use them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde::de::DeserializeOwned;

pub(crate) static FRAMES: LazyLock<Frames> = LazyLock::new(|| parse(include_str!("../data/frames.toml")));
pub(crate) static MESSAGES: LazyLock<Messages> = LazyLock::new(|| parse(include_str!("../data/messages.toml")));
pub(crate) static PASSES: LazyLock<Passes> = LazyLock::new(|| parse(include_str!("../data/passes.toml")));
pub(crate) static RUST: LazyLock<Rust> = LazyLock::new(|| parse(include_str!("../data/rust.toml")));
pub(crate) static SIGNALS: LazyLock<Signals> = LazyLock::new(|| parse(include_str!("../data/signals.toml")));
pub(crate) static TOOLS: LazyLock<Tools> = LazyLock::new(|| parse(include_str!("../data/tools.toml")));

#[derive(Deserialize)]
pub(crate) struct Frames {
    pub(crate) machinery: Patterns,
    pub(crate) checks: Patterns,
    pub(crate) printers: Patterns,
    pub(crate) assertion: Patterns,
    pub(crate) unreachable: Patterns,
    pub(crate) fatal_error: Patterns,
    pub(crate) system_modules: Patterns,
    pub(crate) drivers: Patterns,
    pub(crate) helpers: Patterns,
    pub(crate) reporters: Patterns,
    pub(crate) compiler_namespaces: Patterns,

    pub(crate) main_namespaces: Vec<String>,
    pub(crate) other_public_namespaces: Patterns,
    pub(crate) unexported_classes: Patterns,
    pub(crate) renamed_classes: std::collections::BTreeMap<String, String>,
}

#[derive(Deserialize)]
pub(crate) struct Messages {
    pub(crate) generic: Patterns,
    pub(crate) catch_all: Patterns,
    pub(crate) after_diagnostic: Patterns,
    pub(crate) stack_headings: Patterns,
    pub(crate) generic_files: Patterns,
    pub(crate) out_of_memory: Patterns,
    pub(crate) environment: Patterns,
    pub(crate) vocabulary: Patterns,
    pub(crate) crash_words: Patterns,
    pub(crate) crash_phrases: Patterns,
}

#[derive(Deserialize)]
pub(crate) struct Passes {
    pub(crate) managers: Patterns,
    pub(crate) verifiers: Patterns,
    pub(crate) aliases: BTreeMap<String, Vec<String>>,
}

#[derive(Deserialize)]
pub(crate) struct Tools {
    pub(crate) standalone: Patterns,
    pub(crate) source_folders: Patterns,
    pub(crate) source_endings: Patterns,
    pub(crate) compiled_endings: Patterns,
    pub(crate) other_endings: Patterns,
    pub(crate) system_folders: Patterns,
    pub(crate) own_numbering: Patterns,
    pub(crate) private_options: Patterns,

    pub(crate) pasted_options: Patterns,
    pub(crate) ordinary_options: Patterns,
    pub(crate) languages: std::collections::BTreeMap<String, Patterns>,
    pub(crate) vendors_of_main: Patterns,
    pub(crate) without_stack_dump: Patterns,
    pub(crate) architectures: Vec<(String, String)>,
    pub(crate) backends: std::collections::BTreeMap<String, Patterns>,
    pub(crate) shown_by: Vec<(String, Patterns)>,
    pub(crate) family: Vec<Family>,
}

#[derive(Deserialize)]
pub(crate) struct Family {
    pub(crate) name: String,
    pub(crate) programs: Patterns,
}

#[derive(Deserialize)]
pub(crate) struct Signals {
    pub(crate) kills: Patterns,
    pub(crate) faults: Patterns,
}

#[derive(Deserialize)]
pub(crate) struct Rust {
    pub(crate) sources: Patterns,
    pub(crate) reporting_files: Patterns,
    pub(crate) echoes: Patterns,
    pub(crate) other_crates: Patterns,
}

#[derive(Default, Deserialize)]
#[serde(from = "Vec<String>")]
pub(crate) struct Patterns {
    exact: FxHashSet<String>,
    /// By first byte: every frame of every stack is looked up here.
    prefixes: FxHashMap<u8, Vec<String>>,
    suffixes: Vec<String>,
    infixes: Vec<String>,
}

impl From<Vec<String>> for Patterns {
    fn from(globs: Vec<String>) -> Self {
        let mut patterns = Self::default();
        for glob in globs {
            let core = glob.trim_matches('*').to_owned();
            let Some(first_byte) = core.bytes().next() else { continue };
            match (glob.starts_with('*'), glob.ends_with('*')) {
                (true, true) => patterns.infixes.push(core),
                (true, false) => patterns.suffixes.push(core),
                (false, true) => patterns.prefixes.entry(first_byte).or_default().push(core),
                (false, false) => _ = patterns.exact.insert(core),
            }
        }
        patterns
    }
}

impl Patterns {
    pub(crate) fn matches(&self, text: &str) -> bool {
        let Some(first) = text.bytes().next() else { return false };
        self.exact.contains(text)
            || self.prefixes.get(&first).into_iter().flatten().any(|prefix| text.starts_with(prefix.as_str()))
            || self.suffixes.iter().any(|suffix| text.ends_with(suffix.as_str()))
            || self.infixes.iter().any(|infix| text.contains(infix.as_str()))
    }
}

pub(crate) fn parse<T: DeserializeOwned>(table: &str) -> T {
    toml::from_str(table).expect("a table in data/ fits its type")
}
