//! Skips over the brackets and quotes in C++ and Rust names.

/// What follows the bracketed or quoted group at the start of `text`.
pub(crate) fn after_group(text: &str) -> &str {
    let bytes = text.as_bytes();
    let (open, close) = match bytes.first() {
        Some(b'<') => (b'<', b'>'),
        Some(b'(') => (b'(', b')'),
        Some(b'[') => (b'[', b']'),
        Some(b'{') => (b'{', b'}'),
        Some(b'\'' | b'`') => return text[1..].split_once('\'').map_or("", |(_, rest)| rest),
        _ => return text,
    };
    let mut depth = 0_usize;
    for at in memchr::memchr2_iter(open, close, bytes) {
        if bytes[at] == open {
            depth += 1;
        } else if !(close == b'>' && bytes[at - 1] == b'-') {
            depth -= 1;
            if depth == 0 {
                return &text[at + 1..];
            }
        }
    }
    ""
}
