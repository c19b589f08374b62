//! Rust's names and messages, reduced to what is the same in every build.

use crate::brackets::after_group;
use crate::tables::RUST;

const MAX_STABLE_WORDS: usize = 12;
/// A shorter start, such as `lookup_item:`, only says where the message comes from.
const MIN_WORDS_BEFORE_COLON: usize = 3;

/// Whether a function is in one of the compiler's crates.
pub(crate) fn is_in_compiler(function: &str) -> bool {
    function.split_once("::").is_some_and(|(name, _)| name.starts_with("rustc_") && !RUST.other_crates.matches(name))
}

pub(crate) fn is_compiler_module(module: &str) -> bool {
    module.trim_start_matches("lib").starts_with("rustc_driver") || module.starts_with("librustc-")
}

/// `a::B::f` for `<a[1f]::B<T> as c::D>::f::<u8>::{closure#0}`, and for 2014's `a::B<'t>.D::f::h1f…::v0.11`.
pub(crate) fn function_name(symbol: &str) -> Option<String> {
    if symbol == "<unknown>" {
        return None;
    }
    let symbol = symbol.replace("$LT$", "<").replace("$GT$", ">");
    let mut parts: Vec<&str> = Vec::new();
    let mut rest = symbol.trim();
    while !rest.is_empty() {
        let mut length = 0;
        while let Some(next) = rest[length..].chars().next().filter(|_| !rest[length..].starts_with("::")) {
            length = match next {
                ' ' => break,
                '<' | '[' | '{' | '(' => rest.len() - after_group(&rest[length..]).len(),
                _ => length + next.len_utf8(),
            };
        }
        let part = &rest[..length];
        match part.strip_prefix('<').and_then(|inner| inner.strip_suffix('>')) {
            Some(inner) if parts.is_empty() || inner.starts_with("impl ") => parts = path_of_type(inner),
            Some(_) => {}
            None => parts.extend(part.split(['<', '[', '{', '(', '.', '$']).next()),
        }
        rest = rest[length..].strip_prefix("::").unwrap_or_default();
    }
    let name = without_hashes(&parts.join("::"));
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_').then_some(name)
}

/// The type in `T as Trait` or `impl Trait for T`, or the trait if the type has no path.
fn path_of_type(inner: &str) -> Vec<&str> {
    let mut paths: Vec<Vec<&str>> = vec![Vec::new()];
    let mut rest = inner;
    while let Some(first) = rest.chars().next() {
        let length = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(rest.len());
        match (&rest[..length], first) {
            ("as", _) => paths.push(Vec::new()),
            ("for", _) => paths.insert(0, Vec::new()),
            ("impl" | "dyn" | "mut" | "const", _) => {}
            ("", '<' | '[' | '{' | '(') => {
                rest = after_group(rest);
                continue;
            }
            ("", _) => {}
            (word, _) => {
                let is_after_for = paths.len() > 1 && inner.starts_with("impl ");
                let index = if is_after_for { 0 } else { paths.len() - 1 };
                paths[index].push(word);
            }
        }
        rest = &rest[length.max(first.len_utf8())..];
    }
    let index = paths.iter().position(|path| path.len() > 1).unwrap_or(0);
    paths.swap_remove(index)
}

/// Whether a demangled name ends as only Rust's do.
pub(crate) fn has_hash(name: &str) -> bool {
    // Every frame's name comes here, and splitting is slow.
    let may_have_one = name.contains("::h") || name.contains("::_") || is_hash(name);
    may_have_one && name.rsplit("::").take(2).any(is_hash)
}

/// `h0123456789abcdef`, with three more letters in 2014, and `_0123456789abcdef` before.
fn is_hash(part: &str) -> bool {
    let digits = part.strip_prefix(['h', '_']).unwrap_or_default();
    digits.len() >= 13 && digits.bytes().take(13).all(|byte| byte.is_ascii_hexdigit())
}

fn without_hashes(name: &str) -> String {
    let is_glue = |part: &str| {
        ["", "_", "closure", "anon", "__extensions__"].contains(&part)
            || part.starts_with("meth_")
            || part.starts_with("expr_fn")
    };
    let mut parts: Vec<&str> =
        name.split("::").take_while(|part| !is_hash(part)).filter(|part| !is_glue(part)).collect();
    // In 2015 an instance of a generic function had its name twice, and a decimal hash.
    if matches!(parts[..], [.., holder, last] if holder == last)
        && name.rsplit("::h").next().is_some_and(|hash| hash.parse::<u64>().is_ok())
    {
        parts.pop();
    }
    parts.join("::")
}

/// A message without the types, values and names that it prints. They follow a colon, or stand in brackets or quotes.
pub(crate) fn stable_message(message: &str) -> String {
    if let Some(condition) = asserted_condition(message) {
        return condition.to_owned();
    }
    let message = [
        "internal error: entered unreachable code: ",
        "not yet implemented: ",
        "not implemented: ",
        "assertion `left == right` failed: ",
    ]
    .iter()
    .fold(message, |rest, start| rest.strip_prefix(start).unwrap_or(rest));
    let (lead, message) = match message.split_once(" value").filter(|(lead, _)| lead.starts_with("called `")) {
        Some((lead, rest)) => (format!("{lead} value "), rest.trim_start_matches([':', ' '])),
        None => (String::new(), message),
    };
    let mut words: Vec<&str> = Vec::new();
    let mut rest = message.trim_start();
    while !rest.is_empty() && words.len() < MAX_STABLE_WORDS {
        let (word, is_plain, after) = next_word(rest);
        let bare = word.trim_end_matches([':', ',', '.', '!', ';']);
        let is_struct = after.starts_with(" {");
        let is_variable =
            !is_plain || is_struct || bare.contains(|c: char| c.is_ascii_digit() || ":/\\&=#".contains(c));
        if !is_variable {
            words.push(bare);
        } else if words.last() != Some(&"_") {
            words.push("_");
        }
        if word.ends_with(':') && words.len() >= MIN_WORDS_BEFORE_COLON {
            break;
        }
        rest = after.trim_start();
    }
    format!("{lead}{}", words.join(" ")).trim_end_matches(['_', ' ']).to_owned()
}

/// The compiler's own source text in a failed `assert!`, without the values that follow it.
pub(crate) fn asserted_condition(message: &str) -> Option<&str> {
    let condition = message
        .strip_prefix("assertion failed: ")
        .or_else(|| message.strip_prefix("Assertion ")?.strip_suffix(" failed"))?;
    Some(condition.split(" (left:").next().unwrap_or(condition).trim())
}

/// A word with any groups in it, whether it has none, and what follows. `f()` names a function of the compiler's.
fn next_word(text: &str) -> (&str, bool, &str) {
    let (mut rest, mut is_plain) = (text, true);
    while let Some(next) = rest.chars().next().filter(|next| !next.is_whitespace()) {
        let after = match next {
            '(' if rest.starts_with("()") => &rest[2..],
            '<' | '[' | '{' | '(' => after_group(rest),
            '`' | '"' => rest[1..].split_once(next).map_or("", |(_, after)| after),
            _ => &rest[next.len_utf8()..],
        };
        is_plain &= !"<[{(`\"".contains(next) || rest.starts_with("()");
        rest = after;
    }
    (&text[..text.len() - rest.len()], is_plain, rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_of_every_era_are_reduced() {
        for (symbol, name) in [
            ("<rustc_a[1f]::B<fn() -> u8> as core[2e]::fmt::Debug>::fmt::<&u8>::{closure#0}", "rustc_a::B::fmt"),
            ("<&mut F as core::ops::FnOnce<(A,)>>::call_once", "core::ops::FnOnce::call_once"),
            (
                "rustc_a::b::<impl rustc_c::Fold for rustc_d::Ty>::fold::{{closure}}::h0123456789abcdef",
                "rustc_d::Ty::fold",
            ),
            ("rustc_a::b::<impl rustc_a::Cx>::check", "rustc_a::Cx::check"),
            ("check::Wf<'a, 'tcx>.Visitor<'v>::visit::h0123456789abcdefiCk::v0.11.0.pre", "check::Wf::visit"),
            ("check::Cx$LT$$x27a$GT$::local::closure.23230", "check::Cx::local"),
            ("ty::enter::enter::h13379830180998392343", "ty::enter"),
            ("parse::__extensions__::meth_16344::parse_items::_3c23b438bf11f78f::_05", "parse::parse_items"),
        ] {
            assert_eq!(function_name(symbol).as_deref(), Some(name), "{symbol}");
        }
        assert_eq!(function_name("<unknown>"), None);
    }

    #[test]
    fn messages_lose_what_is_the_users() {
        for (message, stable) in [
            ("unexpected unsized tail: Pair<u8, T>", "unexpected unsized tail"),
            ("lookup_item: id not found: 52136", "lookup_item id not found"),
            ("Type parameter `T/#0` (T/0) out of range, substs=[a, b]", "Type parameter _ out of range"),
            ("called `Option::unwrap()` on a `None` value", "called `Option::unwrap()` on a `None` value"),
            ("assertion failed: `(left == right)` (left: `3`, right: `0`)", "`(left == right)`"),
            ("internal error: entered unreachable code: no width for a::B", "no width for"),
        ] {
            assert_eq!(stable_message(message), stable);
        }
    }
}
