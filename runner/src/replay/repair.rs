//! Most reproducers were written for a newer compiler, on another machine. The crash seldom needs what
//! this one refuses, so that is taken out.

use std::sync::LazyLock;

use kb_index::Run;
use kb_matcher::Outcome;
use regex::Regex;

use super::language::Language;
use super::reproducer::Reproducer;
use crate::rules::{OptionSet, RULES};

/// A tool's complaint about its command line.
static REJECTED_OPTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?im)^(?:\S+(?: \(LLVM option parsing\))?: )?(?:error: )?(?:unknown (?:command line )?argument|unsupported (?:option|argument)|invalid (?:value|argument)|unknown target CPU|for the --?\S+ option).*").expect("valid")
});

/// Changes what `run`, which printed `output`, failed on. Says whether there was something to change.
pub(super) fn repair(reproducer: &mut Reproducer, run: &Run, output: &str) -> bool {
    let before = reproducer.clone();
    let is_clang = reproducer.command.tool.options == OptionSet::Driver;
    match run.outcome {
        Outcome::Error => {
            drop_rejected_options(&mut reproducer.command.options, output);
            for remedy in RULES.remedies.iter().filter(|remedy| is_clang && remedy.pattern.is_match(output)) {
                add(reproducer, &remedy.add);
            }
            if *reproducer == before && reproducer.language == Language::LlvmIr {
                drop_newer_ir(&mut reproducer.code, output);
            }
        }
        // After a stack overflow, clang prints a stack only if its driver is another process.
        Outcome::Crash if is_clang && run.log.is_empty() => add(reproducer, &["-fno-integrated-cc1".to_owned()]),
        _ => {}
    }
    *reproducer != before
}

fn add(reproducer: &mut Reproducer, option: &[String]) {
    if reproducer.command.options.iter().all(|other| other != option) {
        reproducer.command.options.insert(0, option.to_vec());
    }
}

fn drop_rejected_options(options: &mut Vec<Vec<String>>, output: &str) {
    // A suggestion may follow the complaint, and name an option that is fine.
    let complaints = REJECTED_OPTION.find_iter(output).filter_map(|found| found.as_str().split([';', '?']).next());
    let complaints: Vec<&str> = complaints.collect();
    let is_rejected = |option: &Vec<String>| {
        let word = option.last().map_or("", String::as_str);
        let (name, value) = word.split_once('=').unwrap_or((word, word));
        let mentions = [
            format!("'{word}'"),
            format!("'{value}'"),
            format!("'{name}='"),
            format!("-{} option", name.trim_start_matches('-')),
        ];
        !word.starts_with("--target")
            && complaints.iter().any(|complaint| mentions.iter().any(|mention| complaint.contains(mention)))
    };
    let older = |option: &Vec<String>| RULES.older.get(&option[0].replace("--", "-")).map(|older| vec![older.clone()]);
    *options = options
        .iter()
        .filter_map(|option| if is_rejected(option) { older(option) } else { Some(option.clone()) })
        .collect();
}

/// The parser quotes the line that it stopped at.
fn drop_newer_ir(code: &mut String, output: &str) {
    for rewrite in RULES.newer_ir.iter().filter(|rewrite| rewrite.from.is_match(output)) {
        *code = rewrite.from.replace_all(code, &rewrite.to).into_owned();
    }
}
