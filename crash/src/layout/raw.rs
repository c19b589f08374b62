//! A frame as printed, and the small pieces that every layout is made of.

/// A frame as printed.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct RawFrame<'a> {
    pub(crate) number: Option<u32>,
    pub(crate) address: Option<u64>,
    pub(crate) symbol: &'a str,
    pub(crate) module: &'a str,
    pub(crate) offset: Option<u64>,
    pub(crate) offset_in_symbol: Option<u64>,
    /// The source location, where there is one.
    pub(crate) location: &'a str,
    /// The symbol is a Rust path, unless it is mangled.
    pub(crate) is_rust: bool,
}

/// `f(int) + 66`, `f+0x1f`, `f() + 871 (F.cpp:12)`
pub(super) fn without_symbol_offset(text: &str) -> (&str, Option<u64>) {
    let split = memchr::memrchr(b'+', text.as_bytes()).and_then(|plus| {
        let number = text[plus + 1..].split_whitespace().next()?;
        let offset = number.strip_prefix("0x").map_or_else(|| number.parse().ok(), hex)?;
        Some((text[..plus].trim_end(), Some(offset)))
    });
    split.unwrap_or((text, None))
}

/// `/src/F.cpp:12:3` or `F.cpp:12`
pub(super) fn is_location(word: &str) -> bool {
    let path = word.trim_end_matches(|c: char| c.is_ascii_digit() || c == ':');
    word[path.len()..].starts_with(':')
        && word.ends_with(|c: char| c.is_ascii_digit())
        && !path.is_empty()
        && !path.ends_with(')')
}

pub(crate) fn leading_number(text: &str) -> Option<(u32, &str)> {
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    Some((text[..digits].parse().ok()?, &text[digits..]))
}

pub(super) fn leading_address(text: &str) -> Option<(u64, &str)> {
    let rest = text.strip_prefix("0x")?;
    let digits = rest.bytes().map_while(|byte| char::from(byte).to_digit(16));
    let (address, length) =
        digits.fold((0, 0), |(address, length), digit| (address << 4 | u64::from(digit), length + 1));
    (4..=16).contains(&length).then(|| (address, &rest[length..]))
}

pub(super) fn hex(digits: &str) -> Option<u64> {
    u64::from_str_radix(digits, 16).ok()
}
