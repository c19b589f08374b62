//! Reduces a printed symbol to a plain qualified name: `llvm::SROA::run`.

use std::fmt::{self, Write};

use crate::brackets::after_group;
use crate::limits::{self, Limit};
use crate::rust;

const ANONYMOUS: [&str; 4] =
    ["(anonymous namespace)::", "`anonymous namespace'::", "`anonymous-namespace'::", "{anonymous}::"];
/// Longest first, so that `<<` is not read as `<`.
const OPERATORS: [&str; 41] = [
    " delete[]",
    " delete",
    " new[]",
    " new",
    "<=>",
    "->*",
    "<<=",
    ">>=",
    "()",
    "[]",
    "->",
    "<<",
    ">>",
    "<=",
    ">=",
    "==",
    "!=",
    "&&",
    "||",
    "++",
    "--",
    "+=",
    "-=",
    "*=",
    "/=",
    "%=",
    "&=",
    "|=",
    "^=",
    "<",
    ">",
    "+",
    "-",
    "*",
    "/",
    "%",
    "&",
    "|",
    "^",
    "!",
    "=",
];

/// Substitutions let a short name expand exponentially.
struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > 4 * limits::MANGLED_BYTES { Err(fmt::Error) } else { Ok(()) }
    }
}

/// The name in `symbol`, which may be mangled. `Ok(None)` when it holds none.
pub(crate) fn function_name(symbol: &str) -> Result<Option<String>, Limit> {
    let symbol = symbol.trim();
    let word = if symbol.starts_with(['_', '?']) { symbol.split(' ').next().unwrap_or_default() } else { "" };
    let reduced = |name: &str| {
        if rust::has_hash(name.trim_end_matches(" ()")) { rust::function_name(name) } else { plain_name(name) }
    };
    let is_itanium = word.starts_with("_Z") || word.starts_with("__Z");
    let is_rust = word.starts_with("_RN") || word.starts_with("_RI") || (is_itanium && word.contains("17h"));
    if is_rust
        && word.len() <= limits::MANGLED_BYTES
        && let Ok(name) = rustc_demangle::try_demangle(word)
    {
        let mut text = Bounded(String::new());
        return Ok(write!(text, "{name:#}").ok().and_then(|()| rust::function_name(&text.0)));
    }
    if is_itanium {
        return Ok(demangle_itanium(word)?.and_then(|name| reduced(&name)));
    }
    if word.starts_with('?') && word.contains('@') {
        return Ok(demangle_msvc(word)?.and_then(|name| plain_name(&name)));
    }
    Ok(reduced(symbol))
}

fn demangle_itanium(word: &str) -> Result<Option<String>, Limit> {
    if word.len() > limits::MANGLED_BYTES {
        return Err(Limit::MangledName);
    }
    let word = word.split(['.', '@', '(']).next().unwrap_or(word);
    let parsing = cpp_demangle::ParseOptions::default().recursion_limit(limits::MANGLED_DEPTH);
    let symbol = match cpp_demangle::Symbol::new_with_options(word.as_bytes(), &parsing) {
        Ok(symbol) => symbol,
        Err(cpp_demangle::error::Error::TooMuchRecursion) => return Err(Limit::MangledName),
        Err(_) => return Ok(None),
    };
    let printing =
        cpp_demangle::DemangleOptions::new().no_params().no_return_type().recursion_limit(limits::MANGLED_DEPTH);
    let mut name = Bounded(String::new());
    Ok(symbol.structured_demangle(&mut name, &printing).ok().map(|()| name.0))
}

fn demangle_msvc(word: &str) -> Result<Option<String>, Limit> {
    // The demangler recurses without a bound of its own, once per nested name or pointer,
    // so it is given the qualified name's share of the length limit only.
    let nesting = word.bytes().filter(|byte| b"?$".contains(byte)).count();
    if word.len() > limits::MANGLED_BYTES / 16 || nesting > limits::MANGLED_DEPTH as usize {
        return Err(Limit::MangledName);
    }
    if !word.contains("?$") && !word.starts_with("??") {
        // `?run@SROA@llvm@@…` needs no types, and back references only occur in templates.
        let scopes = word[1..].split("@@").next().unwrap_or_default().rsplit('@');
        return Ok(Some(scopes.filter(|scope| !scope.starts_with("?A")).collect::<Vec<_>>().join("::")));
    }
    Ok(msvc_demangler::demangle(word, msvc_demangler::DemangleFlags::NAME_ONLY).ok())
}

/// Drops the return type, parameters, template arguments, anonymous namespaces and clone suffixes.
pub(crate) fn plain_name(symbol: &str) -> Option<String> {
    let mut name = String::new();
    let mut rest = symbol.strip_prefix("non-").unwrap_or(symbol);
    while let Some(first) = rest.bytes().next() {
        let word = rest.bytes().take_while(|&byte| byte.is_ascii_alphanumeric() || b"_:~$".contains(&byte)).count();
        if word > 0 {
            name.push_str(&rest[..word]);
            rest = &rest[word..];
            if name == "operator" || name.ends_with("::operator") {
                let Some(operator) = operator_at(rest) else { break };
                name.push_str(operator);
                break;
            }
            continue;
        }
        if let Some(anonymous) = ANONYMOUS.iter().find(|anonymous| rest.starts_with(**anonymous)) {
            rest = &rest[anonymous.len()..];
            continue;
        }
        let starts_component = name.is_empty() || name.ends_with("::");
        match first {
            b'<' | b'{' | b'\'' | b'`' | b'('
                if starts_component && rest.get(1..12).is_some_and(|start| start.contains("lambda")) =>
            {
                name.push_str("lambda");
                rest = after_group(rest);
            }
            b'<' | b'[' => rest = after_group(rest),
            b'(' if name == "decltype" => rest = after_group(rest),
            b'(' => {
                // Only a local class or a lambda goes on after the parameters.
                rest = after_group(rest).trim_start_matches(" const");
                if !rest.starts_with("::") {
                    break;
                }
            }
            b' ' | b'*' | b'&' => {
                rest = rest.trim_start_matches([' ', '*', '&']);
                let starts_name = rest.starts_with(|c: char| c.is_ascii_alphabetic() || "_~".contains(c));
                if starts_name || ANONYMOUS.iter().any(|anonymous| rest.starts_with(anonymous)) {
                    name.clear();
                } else if !rest.starts_with("::") {
                    break;
                }
            }
            _ => break,
        }
    }
    let name = name.trim_matches(':');
    name.starts_with(|c: char| c.is_ascii_alphabetic() || "_~$".contains(c)).then(|| name.to_owned())
}

fn operator_at(rest: &str) -> Option<&str> {
    OPERATORS.iter().copied().find(|operator| rest.starts_with(operator)).or_else(|| {
        // A conversion: `operator unsigned long() const`.
        rest.starts_with(' ').then(|| rest.split(['(', '<']).next().unwrap_or(rest).trim_end())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_reduced() {
        for (symbol, name) in [
            ("llvm::f(int) const", "llvm::f"),
            ("virtual const char* llvm::A<T>::f(int) [with T = int]", "llvm::A::f"),
            ("static llvm::Constant *llvm::C::get(llvm::Type *)", "llvm::C::get"),
            ("decltype(auto) llvm::cast<A, B>(B*)", "llvm::cast"),
            ("void {anonymous}::Cost::isLoser()", "Cost::isLoser"),
            ("bool (anonymous namespace)::A::f<1>((anonymous namespace)::B&) (.part.0)", "A::f"),
            ("llvm::A::f(int) const::$_4::operator()(int) const", "llvm::A::f::$_4::operator()"),
            ("llvm::A::f()::'lambda'(int)::operator()(int) const", "llvm::A::f::lambda::operator()"),
            ("llvm::operator<<(llvm::raw_ostream&, int)", "llvm::operator<<"),
            ("llvm::TypeSize::operator unsigned long() const", "llvm::TypeSize::operator unsigned long"),
            ("llvm::getName[abi:cxx11](int)", "llvm::getName"),
            ("_nl_load_domain.cold", "_nl_load_domain"),
            ("_ZN12_GLOBAL__N_19SSAIfConv3runEv.constprop.2", "SSAIfConv::run"),
            ("_RNvNtCs1234_12rustc_middle2ty4fold", "rustc_middle::ty::fold"),
            ("_ZN12rustc_middle2ty4fold17h0123456789abcdefE.llvm.12", "rustc_middle::ty::fold"),
            ("?run@SROA@llvm@@QEAAXXZ", "llvm::SROA::run"),
            ("?grow@?$Vec@H@llvm@@QEAAXXZ", "llvm::Vec::grow"),
        ] {
            assert_eq!(function_name(symbol).unwrap().as_deref(), Some(name), "{symbol}");
        }
    }

    #[test]
    fn deep_nesting_is_refused() {
        assert_eq!(function_name(&format!("_Z1f{}i", "P".repeat(9000))), Err(Limit::MangledName));
        assert_eq!(function_name(&format!("?f@{}", "?$a@".repeat(200))), Err(Limit::MangledName));
    }
}
