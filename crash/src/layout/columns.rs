//! Frames in columns, as `dladdr` and macOS print them.

use super::raw::{RawFrame, leading_address, leading_number, without_symbol_offset};

/// Where `7  clang  0x00005500001234ab` starts, and where its address does.
pub(super) fn column_start(line: &str) -> Option<(usize, usize)> {
    let bytes = line.as_bytes();
    let address = memchr::memchr_iter(b'x', bytes).take(24).find(|&x| {
        x >= 5
            && bytes[x - 1] == b'0'
            && bytes[x - 2].is_ascii_whitespace()
            && bytes[x + 1..].iter().take_while(|byte| byte.is_ascii_hexdigit()).count() >= 8
    })? - 1;
    let (before, module) = line[..address].trim_end().rsplit_once([' ', '\t'])?;
    let before = before.trim_end();
    let start = before.trim_end_matches(|c: char| c.is_ascii_digit()).len();
    let is_apart = !before[..start].ends_with(|c: char| c.is_ascii_alphanumeric() || "%$.#-_".contains(c));
    let is_module = module.starts_with(|c: char| c.is_ascii_alphabetic() || "?_/".contains(c))
        && !module.ends_with([':', ',', '=']);
    let after = line[address + 2..].trim_start_matches(|c: char| c.is_ascii_hexdigit());
    let ends_like_frame = after.trim().is_empty()
        || after.starts_with(' ') && (after.contains(" + ") || after.contains("::") || after.starts_with(" _Z"));
    ((1..=5).contains(&(before.len() - start)) && is_apart && is_module && ends_like_frame).then_some((start, address))
}

/// `7  clang 0x00005500001234ab llvm::f(int) + 66`
pub(super) fn read(line: &str) -> Option<RawFrame<'_>> {
    let (start, at) = column_start(line)?;
    let (number, module) = leading_number(&line[start..at])?;
    let (address, rest) = leading_address(&line[at..])?;
    let (symbol, offset_in_symbol) = without_symbol_offset(rest.trim_start());
    let mut frame =
        RawFrame { number: Some(number), address: Some(address), module: module.trim(), ..RawFrame::default() };
    if symbol.starts_with("0x") {
        frame.offset = offset_in_symbol;
    } else {
        (frame.symbol, frame.offset_in_symbol) = (symbol, offset_in_symbol);
    }
    Some(frame)
}
