//! The shape of `kb try --json`.

use std::collections::BTreeMap;

use kb_runner::{OtherRelease, Stage, Workaround};
use serde::Serialize;

use super::build_systems;
use super::json::CrashJson;
use super::trial::{Tried, described};

#[derive(Serialize)]
pub struct TrialJson<'a> {
    outcome: &'static str,
    answer: String,
    /// Where `command` runs.
    folder: String,
    error: Option<&'a str>,
    stage: Option<&'static str>,
    intermittent: bool,
    crashes: Vec<CrashJson<'a>>,
    compilers: Vec<CompilerJson<'a>>,
    workarounds: Vec<WorkaroundJson<'a>>,
    left_out: usize,
    advice: Vec<String>,
}

#[derive(Serialize)]
pub struct CompilerJson<'a> {
    path: String,
    version: &'a str,
    outcome: &'static str,
    same_crash: Option<bool>,
    error: Option<&'a str>,
}

#[derive(Serialize)]
struct WorkaroundJson<'a> {
    command: Vec<String>,
    change: String,
    effect: Option<&'a str>,
    /// By the build system's name.
    lines: BTreeMap<String, String>,
}

impl<'a> TrialJson<'a> {
    pub fn new(tried @ Tried { trial, findings, assessment }: &'a Tried) -> Self {
        let workaround = |Workaround { change, effect }: &'a Workaround| {
            let lines = build_systems::lines(&trial.command, change, tried.is_link()).into_iter();
            WorkaroundJson {
                command: trial.command.words_with(change),
                change: described(change),
                effect: effect.as_deref(),
                lines: lines.map(|(system, line)| (system.to_ascii_lowercase(), line)).collect(),
            }
        };
        let (word, sentence) = tried.answer();
        Self {
            outcome: trial.first.outcome.as_str(),
            answer: format!("{word}: {sentence}"),
            folder: trial.command.folder.display().to_string(),
            error: trial.first.stopped.as_deref().or(trial.first.error.as_deref()),
            stage: findings.stage.map(Stage::as_str),
            intermittent: findings.crashes < findings.runs,
            crashes: trial.first.crash.iter().map(|crash| CrashJson::new(crash, assessment.as_ref())).collect(),
            compilers: findings.releases.iter().map(CompilerJson::new).collect(),
            workarounds: findings.workarounds.iter().map(workaround).collect(),
            left_out: findings.left_out,
            advice: tried.advice(),
        }
    }
}

impl<'a> CompilerJson<'a> {
    pub fn new(OtherRelease { compiler, attempt, is_same_crash }: &'a OtherRelease) -> Self {
        Self {
            path: compiler.path.display().to_string(),
            version: &compiler.version,
            outcome: attempt.outcome.as_str(),
            same_crash: *is_same_crash,
            error: attempt.stopped.as_deref().or(attempt.error.as_deref()),
        }
    }
}
