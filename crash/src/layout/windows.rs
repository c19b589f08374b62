//! Frames from Windows: LLVM's own through DbgHelp, and a debugger's.

use super::raw::{RawFrame, leading_address, without_symbol_offset};
use crate::brackets;

/// `0x7FF600001234 (0x0 0x0 0x0 0x0), f() + 0x1A bytes(s), C:\F.cpp, line 12` and
/// `0x7FF600001234, C:\clang.exe(0x7FF600000000) + 0x1234 byte(s), f() + 0x1A byte(s)`
pub(super) fn dbghelp(line: &str) -> Option<RawFrame<'_>> {
    let start = if line.starts_with("0x") {
        0
    } else if line.ends_with(')') {
        memchr::memmem::find(line.as_bytes(), b"0x0000")?
    } else {
        return None;
    };
    let (address, mut rest) = leading_address(&line[start..])?;
    let mut frame = RawFrame { address: Some(address), ..RawFrame::default() };
    if rest.starts_with(" (0x") {
        rest = brackets::after_group(&rest[1..]);
    } else if !rest.starts_with(", ") || !rest.contains(" byte") {
        return None;
    }
    for part in rest.split("(s)") {
        let (name, offset) = without_symbol_offset(part.trim_start_matches([',', ' ']));
        match name.rsplit_once("(0x") {
            Some((module, _)) => (frame.module, frame.offset) = (module, offset),
            None if name.ends_with("()") && frame.symbol.is_empty() => {
                (frame.symbol, frame.offset_in_symbol) = (name, offset)
            }
            None => {}
        }
    }
    Some(frame)
}

/// Visual Studio and WinDbg: `clang.exe!f(int x) Line 143`, `07 opt!llvm::f+0x40`
pub(super) fn debugger(line: &str) -> Option<RawFrame<'_>> {
    if !line.ends_with(|c: char| c.is_ascii_hexdigit() || ")]+".contains(c)) {
        return None;
    }
    let (before, rest) = line.split_once('!')?;
    let module = before.rsplit([' ', '\t']).next().unwrap_or(before);
    let is_module =
        !module.is_empty() && module.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-+".contains(&byte));
    let (symbol, offset_in_symbol) = without_symbol_offset(rest);
    let is_placed =
        module.ends_with(".exe") || module.ends_with(".dll") || (offset_in_symbol.is_some() && rest.contains("+0x"));
    let symbol = symbol.split(" Line ").next().unwrap_or(symbol);
    (is_module && is_placed && !rest.starts_with(' ')).then_some(RawFrame {
        module,
        symbol,
        offset_in_symbol,
        ..RawFrame::default()
    })
}
