//! Pass names: which one was running, and which names mean the same pass.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::tables::PASSES;
use crate::{Frame, symbol, toolchain};

static ALIASES: LazyLock<FxHashMap<String, String>> = LazyLock::new(|| {
    PASSES.aliases.iter().flat_map(|(key, names)| names.iter().map(|name| (fold(name), fold(key)))).collect()
});

/// The same key for every name of a pass: `instcombine` for "Combine redundant instructions".
pub fn pass_key(name: &str) -> String {
    let folded = fold(name);
    if let Some(target) = folded.strip_suffix("instructionselection") {
        return format!("{}isel", target.trim_end_matches("pattern").trim_end_matches("dagdag"));
    }
    ALIASES.get(&folded).cloned().unwrap_or(folded)
}

fn fold(name: &str) -> String {
    let name = name.split('<').next().unwrap_or(name);
    let name = name.rsplit("::").next().unwrap_or(name);
    let folded: String = name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect();
    let short = folded.trim_end_matches("pass").trim_end_matches("legacy");
    if short.is_empty() { folded } else { short.to_owned() }
}

/// The pass in the last entry that names one. A wrapper around a single pass counts as that pass.
pub(crate) fn innermost(entries: &[String]) -> Option<String> {
    let mut name = entries.iter().rev().find_map(|entry| printed_name(entry))?;
    while PASSES.managers.matches(name.split(['(', '<']).next().unwrap_or(name)) {
        name = name.split_once('(')?.1.strip_suffix(')').filter(|inner| !inner.contains(','))?;
    }
    Some(name.to_owned())
}

fn printed_name(entry: &str) -> Option<&str> {
    // Swift: `While running pass #12 SILFunctionTransform "CopyPropagation" on SILFunction …`
    if let Some(rest) = entry.strip_prefix("While running pass #").or_else(|| entry.strip_prefix("While running SIL")) {
        return rest.split('"').nth(1);
    }
    let rest = entry.strip_prefix("Running pass ").or_else(|| entry.strip_prefix("Releasing pass "))?.trim_start();
    let quote = rest.chars().next().filter(|quote| "'\"".contains(*quote))?;
    let rest = &rest[1..];
    Some(rest.find(&format!("{quote} on")).map_or_else(|| rest.trim_end_matches(['.', quote]), |end| &rest[..end]))
}

/// The pass whose entry point is on the stack: `llvm::SROAPass::run`.
pub(crate) fn from_frames(frames: &[Frame]) -> Option<&str> {
    frames.iter().filter_map(|frame| frame.function.as_deref()).find_map(|function| {
        let mut parts = function.rsplit(':').filter(|part| !part.is_empty());
        let (method, class) = (parts.next()?, parts.next()?);
        let is_entry = method == "runOnOperation"
            || (method.starts_with("run") && class.ends_with("Pass") && class != "MachineFunctionPass");
        (is_entry && !PASSES.managers.matches(class)).then_some(class)
    })
}

/// `PassModel<llvm::Function, llvm::SROAPass, …>::run` names a pass even when it was inlined.
pub(crate) fn from_model(symbol: &str) -> Option<String> {
    let arguments = symbol.strip_prefix("llvm::detail::PassModel<")?;
    let class = symbol::plain_name(arguments.split(", ").nth(1)?)?;
    let class = class.rsplit("::").next()?;
    (!PASSES.managers.matches(class)).then(|| class.to_owned())
}

/// The pass of `opt -passes=sroa`, when it is the only one.
pub(crate) fn from_command(arguments: &[String]) -> Option<String> {
    // To clang-tidy, `-p` is a folder.
    let is_opt = toolchain::program_name(arguments.first()?).ends_with("opt");
    let after_short_form =
        || arguments.iter().skip_while(|word| *word != "-p").nth(1).filter(|_| is_opt).map(String::as_str);
    let pipeline = arguments.iter().find_map(|word| Some(word.split_once("-passes=")?.1)).or_else(after_short_form)?;
    (!pipeline.contains([',', '(', '/']) && !pipeline.contains("<O")).then(|| pipeline.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_of_a_pass_has_one_key() {
        for names in [
            ["instcombine<max-iterations=1>", "Combine redundant instructions", "llvm::InstCombinePass"],
            ["slp-vectorizer", "SLP Vectorizer", "SLPVectorizerPass"],
            [
                "RISCV DAG->DAG Pattern Instruction Selection",
                "RISC-V DAG->DAG Pattern Instruction Selection",
                "riscv-isel",
            ],
        ] {
            assert!(names.iter().all(|name| pass_key(name) == pass_key(names[0])), "{names:?}");
        }
    }

    #[test]
    fn a_manager_is_no_pass() {
        let running = |name: &str| innermost(&[format!("Running pass \"{name}\" on function \"f\"")]);
        assert_eq!(running("loop-mssa(licm,loop-rotate)"), None);
        assert_eq!(running("function<eager-inv>(loop(indvars))").as_deref(), Some("indvars"));
    }
}
