//! Frames from glibc's `backtrace_symbols`, whose names are mangled.

use super::raw::{RawFrame, hex, without_symbol_offset};

/// `/lib/libLLVM.so(_ZN4llvm1fEi+0x1f)[0x7f00001234ab]` and `/bin/clang[0x4105b1]`
pub(super) fn read(line: &str) -> Option<RawFrame<'_>> {
    let (rest, address) = line.strip_suffix(']')?.rsplit_once("[0x")?;
    let mut frame = RawFrame { address: Some(hex(address)?), ..RawFrame::default() };
    let rest = rest.trim_end();
    let (module, inner) = rest.strip_suffix(')').and_then(|rest| rest.split_once('(')).unwrap_or((rest, ""));
    frame.module = module.rsplit(' ').next().unwrap_or(module);
    match without_symbol_offset(inner) {
        ("", offset) => frame.offset = offset,
        (symbol, offset) => (frame.symbol, frame.offset_in_symbol) = (symbol, offset),
    }
    (frame.module.contains(['/', '.']) || rest.ends_with(')') || !rest.contains(' ')).then_some(frame)
}
