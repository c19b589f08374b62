//! Frames from programs that host LLVM or watch it, each told by a mark of its own.

use super::raw::{RawFrame, is_location, leading_address, leading_number, without_symbol_offset};

/// Abseil and glog: `@     0x7f9326f7592b  f()`. Valgrind: `==1==  by 0x6EF12B0: f() (in /bin/clang)`.
pub(super) fn marked_address(line: &str) -> Option<RawFrame<'_>> {
    let unmarked =
        line.strip_prefix("==").and_then(|rest| rest.split_once("==")).map_or(line, |(_, rest)| rest.trim_start());
    let (address, rest) =
        ["@ ", "at ", "by "].iter().find_map(|mark| leading_address(unmarked.strip_prefix(mark)?.trim_start()))?;
    let rest = rest.trim_start_matches([':', ' ']).trim_start_matches(|c: char| c.is_ascii_digit()).trim_start();
    let (symbol, module) =
        rest.rsplit_once(" (in ").map_or((rest, ""), |(symbol, module)| (symbol, module.trim_end_matches(')')));
    Some(RawFrame { address: Some(address), symbol, module, ..RawFrame::default() })
}

/// `12:     0x7f00001234ab - llvm::f(int)`, `3: rustc_middle::ty::f at ./a.rs:1:2`
pub(super) fn rust(line: &str) -> Option<RawFrame<'_>> {
    let (number, rest) = leading_number(line)?;
    let rest = rest.strip_prefix(": ")?.trim_start();
    let (address, symbol) = match leading_address(rest) {
        Some((address, rest)) => (Some(address), rest.strip_prefix(" -")?.trim_start()),
        None => (None, rest),
    };
    let symbol = symbol.split(" at ").next().unwrap_or(symbol);
    let head = symbol.split(['<', '[']).next().unwrap_or(symbol);
    let is_path = (symbol.contains("::") || ["rust_begin_unwind", "<unknown>"].contains(&symbol))
        && head.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_:{}#".contains(&byte))
        && !symbol.ends_with([';', ',', '{']);
    let is_rust = !(head.contains(['(', ' ', '?']) || symbol.ends_with(')') || symbol.ends_with(" const"));
    (address.is_some() || is_path).then_some(RawFrame {
        number: Some(number),
        address,
        symbol,
        is_rust,
        ..RawFrame::default()
    })
}

/// `0x1afa000 f(gimple*) ../../gcc/a.cc:40`, once its two lines are joined
pub(super) fn gcc(line: &str) -> Option<RawFrame<'_>> {
    let (address, rest) = leading_address(line)?;
    let (symbol, location) = rest.strip_prefix(' ')?.rsplit_once([' ', '\t'])?;
    // The C library's return from a signal handler has no name.
    let symbol = if location.contains("sigaction.c:") { "__restore_rt" } else { symbol };
    let is_name =
        symbol.starts_with(|c: char| c.is_ascii_alphabetic() || "_~(?".contains(c)) && !symbol.starts_with("in ");
    (is_name && is_location(location) && location.contains(['.', '?'])).then_some(RawFrame {
        address: Some(address),
        symbol: symbol.trim_end(),
        location,
        ..RawFrame::default()
    })
}

/// `{{{bt:0:0x5500001234ab}}}`
pub(super) fn markup(line: &str) -> Option<RawFrame<'_>> {
    let (number, rest) = leading_number(line.strip_prefix("{{{bt:")?)?;
    let address = leading_address(rest.strip_prefix(':')?).map(|(address, _)| address);
    Some(RawFrame { number: Some(number), address, ..RawFrame::default() })
}

/// `C  [libLLVM.so+0x4559f8d]  f()+0x3d`
pub(super) fn jvm(line: &str) -> Option<RawFrame<'_>> {
    let (place, rest) = line.strip_prefix("C  [")?.split_once(']')?;
    let (module, offset) = without_symbol_offset(place);
    let (symbol, offset_in_symbol) = without_symbol_offset(rest.trim());
    Some(RawFrame { module, offset, symbol, offset_in_symbol, ..RawFrame::default() })
}

/// `f at /lib/libLLVM.so (unknown line)`, `f at /src/F.cpp:260 [inlined]`
pub(super) fn julia(line: &str) -> Option<RawFrame<'_>> {
    if line.starts_with("unknown function (ip: ") {
        return Some(RawFrame::default());
    }
    let (symbol, rest) = line.split_once(' ')?;
    let place = rest.strip_prefix("at ")?.trim_end_matches(" [inlined]");
    if let Some(module) = place.strip_suffix(" (unknown line)") {
        return Some(RawFrame { symbol, module, ..RawFrame::default() });
    }
    let is_source = place.starts_with(['/', '.']) && is_location(place) && !place.contains(' ');
    is_source.then_some(RawFrame { symbol, location: place, ..RawFrame::default() })
}
