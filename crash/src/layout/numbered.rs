//! Frames that start with `#N`: llvm-symbolizer's, the sanitizers', gdb's, lldb's and Android's.

use super::raw::{RawFrame, hex, is_location, leading_address, leading_number, without_symbol_offset};

/// `#12 0x5500001234ab`, anywhere in the line: its position, number and what follows the number.
pub(super) fn hash_marker(line: &str) -> Option<(usize, u32, &str)> {
    memchr::memchr_iter(b'#', line.as_bytes()).take(8).find_map(|at| {
        let (number, rest) = leading_number(&line[at + 1..])?;
        let rest = rest.strip_prefix(':').unwrap_or(rest);
        let body = rest.trim_start();
        (body.len() < rest.len() && leading_address(body).is_some()).then_some((at, number, body))
    })
}

/// ` #3 0x5500001234ab llvm::f(int) /src/F.cpp:12:3`, `#0  f (x=1) at F.cpp:12`,
/// ``frame #4: 0x10c138007 clang`f() + 64``, `#01 pc 00012ab /lib/libLLVM.so (f()+12)`.
pub(super) fn read(line: &str) -> Option<RawFrame<'_>> {
    if let Some((_, number, body)) = hash_marker(line) {
        let (address, rest) = leading_address(body)?;
        let rest = rest.trim_start();
        let frame = describe(rest.strip_prefix("in ").unwrap_or(rest));
        return Some(RawFrame { number: Some(number), address: Some(address), ..frame });
    }
    let line = line.trim_start_matches(['*', ' ']);
    let (number, rest) = leading_number(line.strip_prefix("frame ").unwrap_or(line).strip_prefix('#')?)?;
    let rest = rest.strip_prefix(':').unwrap_or(rest).strip_prefix([' ', '\t'])?.trim_start();
    let number = Some(number);
    if let Some((offset, rest)) = rest.strip_prefix("pc ").and_then(|rest| rest.split_once(' ')) {
        let (module, name) = rest.trim_start().split_once(" (").unwrap_or((rest.trim_start(), ""));
        let name =
            name.strip_prefix("offset 0x").map_or(name, |rest| rest.split_once(" (").map_or("", |(_, name)| name));
        let name = name.split("BuildId: ").next().unwrap_or_default().trim_end_matches(" (");
        let (symbol, offset_in_symbol) = without_symbol_offset(name.strip_suffix(')').unwrap_or(name));
        return Some(RawFrame { number, module, symbol, offset: hex(offset), offset_in_symbol, ..RawFrame::default() });
    }
    if rest == "<signal handler called>" {
        return Some(RawFrame { number, symbol: rest, ..RawFrame::default() });
    }
    // Without an address it could be prose or the analyzer's `#0 Calling f()`.
    let rest = rest.split_once("  ").filter(|(place, _)| is_location(place)).map_or(rest, |(_, rest)| rest);
    let frame = describe(rest);
    let head = frame.symbol.split(['(', '<']).next().unwrap_or_default().trim_end();
    let is_code = if head.contains(' ') {
        head.contains("::") && head.split(' ').count() <= 3
    } else {
        frame.symbol.contains(['(', ':']) || head == "main" || !frame.location.is_empty()
    };
    (is_code && !rest.starts_with("Calling ") && !frame.symbol.contains("://")).then_some(RawFrame { number, ..frame })
}

/// Reads what follows a frame's address.
fn describe(text: &str) -> RawFrame<'_> {
    let mut frame = RawFrame::default();
    let mut rest = text;
    if rest.ends_with(')') {
        if let Some(at) = memchr::memrchr(b'(', rest.as_bytes()).filter(|&at| rest[at..].starts_with("(BuildId: ")) {
            rest = rest[..at].trim_end();
        }
        if let Some((before, module, offset)) = module_and_offset(rest) {
            (rest, frame.module, frame.offset) = (before, module, Some(offset));
        }
    }
    let head = rest.bytes().take_while(|byte| !b" (<`".contains(byte)).count();
    if head > 0 && rest[head..].starts_with('`') && !rest[..head].ends_with(':') {
        (frame.module, rest) = (&rest[..head], &rest[head + 1..]);
    }
    if frame.offset.is_none() {
        if let Some((before, last)) = rest.rsplit_once(' ') {
            if let Some(before) = before.strip_suffix(" from") {
                (rest, frame.module) = (before, last);
            } else if is_location(last) {
                // The path may hold spaces; the name then ends where the path's root starts.
                let starts_path =
                    |&at: &usize| at >= 2 && before.as_bytes()[at - 2] == b' ' && !before[at..].contains(['>', '\'']);
                let root = memchr::memrchr_iter(b':', before.as_bytes())
                    .find(|&at| before[at..].starts_with(":\\"))
                    .filter(starts_path)
                    .filter(|_| !last.contains(":\\"))
                    .map(|at| at - 2);
                (rest, frame.location) = (before[..root.unwrap_or(before.len())].trim_end_matches(" at"), last);
            }
        } else if is_location(rest) {
            (rest, frame.location) = ("", rest);
        }
    }
    (frame.symbol, frame.offset_in_symbol) = without_symbol_offset(rest);
    // A confused symbolizer echoes paths where names should be.
    let bytes = frame.symbol.as_bytes();
    if bytes.first() == Some(&b'/') || bytes.get(1..3) == Some(b":\\") {
        frame.symbol = "";
    }
    frame
}

/// `name (/bin/clang+++0x12ab)`
fn module_and_offset(text: &str) -> Option<(&str, &str, u64)> {
    let inner = text.strip_suffix(')')?;
    let plus = memchr::memrchr(b'+', inner.as_bytes())?;
    let offset = hex(inner[plus + 1..].trim_start().strip_prefix("0x")?)?;
    let mut depth = 0;
    for at in memchr::memrchr2_iter(b'(', b')', &inner.as_bytes()[..plus]) {
        depth += if inner.as_bytes()[at] == b')' { 1 } else { -1 };
        if depth < 0 {
            return Some((inner[..at].trim_end(), inner[at + 1..plus].trim_end(), offset));
        }
    }
    None
}
