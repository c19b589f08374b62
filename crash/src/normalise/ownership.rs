//! Tells a compiler's crash from that of a program that it compiled.

use crate::event::Message;
use crate::printed::Printed;
use crate::tables::TOOLS;
use crate::{Compiler, Kind, function, toolchain, wording};

/// With more named frames than this and none of the compiler's, a stack is another program's.
const MIN_FRAMES_TO_DISOWN: usize = 5;

pub(super) fn is_compiler_crash(printed: &Printed) -> bool {
    if printed.is_silent {
        return true;
    }
    if printed.compiler != Compiler::Llvm {
        return printed.is_certain() || printed.stack.belongs_to_rustc();
    }
    if printed.last_entry.is_some() || printed.has_banner || (printed.has_ended() && !printed.is_unknown_linker) {
        return true;
    }
    let is_known = |program: &Option<String>| program.as_deref().and_then(toolchain::known_family).is_some();
    let is_compiler = (printed.has_dump && !printed.stack.is_empty())
        || printed.stack.belongs_to_compiler()
        || printed.stack.belongs_to_rustc()
        || is_known(&printed.program)
        || is_known(&printed.announced_program);
    match &printed.message {
        Some(message) if message.is_compilers_wording => {
            printed.has_trace() || !message.text.as_deref().is_some_and(wording::blames_environment)
        }
        Some(message) => {
            let is_failed_check = message.kind == Kind::Assertion || message.path.is_some();
            let is_others = printed.is_unknown_linker || printed.stack.named() > MIN_FRAMES_TO_DISOWN;
            is_compiler || (is_failed_check && is_compiler_assertion(message, is_others))
        }
        None => is_compiler && (printed.has_signal || printed.stack.len() > 1),
    }
}

/// Tells LLVM's assertions from those of a program that it compiled. If the rest `suggests_other`, a file's name is
/// not enough.
fn is_compiler_assertion(message: &Message, suggests_other: bool) -> bool {
    let Some(path) = message.path.as_deref() else { return !suggests_other };
    let file = toolchain::file_name(path);
    let is_named_like_llvm = file.starts_with(|c: char| c.is_ascii_uppercase())
        && [".cpp", ".h", ".inc", ".def"].iter().any(|ending| file.ends_with(ending));
    let path = path.replace('\\', "/");
    let is_in_llvm_tree = ["llvm", "clang", "mlir", "flang", "lld", "polly"].iter().any(|project| {
        [format!("{project}/lib/"), format!("include/{project}/"), format!("{project}/tools/")]
            .iter()
            .any(|folder| path.contains(folder))
    });
    let has_no_folder = path.trim_start_matches(['.', '/']) == file;
    let is_in_likely_folder = match message.program {
        Some(_) => path.contains("llvm"),
        None => has_no_folder || TOOLS.source_folders.matches(&path),
    };
    is_in_llvm_tree
        || message.program.as_deref().and_then(toolchain::known_family).is_some()
        || message
            .function
            .as_deref()
            .is_some_and(|function| function.split([' ', '(', '<', '*', '&']).any(function::is_in_compiler_namespace))
        || (is_named_like_llvm && !suggests_other && is_in_likely_folder)
}
