//! How results are shown. Text from logs and issues is untrusted, and each medium has one
//! function that makes it harmless: `terminal::safe`, `json::line` and `markdown::code`.

pub mod answer;
pub mod build_systems;
pub mod coverage;
pub mod diagnostics;
pub mod findings;
pub mod fix;
pub mod groups;
pub mod json;
pub mod markdown;
pub mod pattern;
pub mod progress;
pub mod prose;
pub mod replay;
pub mod replay_summary;
pub mod terminal;
pub mod trial;
pub mod trial_json;
