//! A link that opens a case in Compiler Explorer. The link holds the case itself, so making it sends nothing.

use base64::Engine as _;
use kb_matcher::Release;
use kb_runner::{Case, Family};
use serde_json::json;

/// Longer addresses do not get through every proxy.
const MAX_LENGTH: usize = 8000;

/// With the site's nearest to `release`, and its build of the main branch. `None` if the site has no such compiler.
pub(super) fn link(case: &Case, family: Family, Release([major, minor, _]): Release) -> Option<String> {
    let is_cpp = case.name.ends_with(".cpp") || (!case.is_ir() && case.public_program().contains("++"));
    let (language, prefix, main) = match (family, is_cpp) {
        _ if !case.is_ir() && !is_cpp && !case.name.ends_with(".c") => return None,
        _ if case.action.as_deref() == Some("/c") || case.arguments().contains(&"-cc1".to_owned()) => return None,
        (Family::Llc, _) => ("llvm", "llc", "llc-assertions-trunk"),
        (Family::Opt, _) => ("llvm", "opt", "opt-assertions-trunk"),
        (Family::Clang, _) if case.is_ir() => ("llvm", "irclang", "irclang-assertions-trunk"),
        (Family::Clang, true) => ("c++", "clang", "clang_assertions_trunk"),
        (Family::Clang, false) => ("c", "cclang", "cclang_assertions_trunk"),
        (Family::Gcc, true) => ("c++", "g", "gsnapshot"),
        (Family::Gcc, false) => ("c", "cg", "cgsnapshot"),
        (Family::Lld | Family::Rustc, _) => return None,
    };
    // The site has the first release of each of LLVM's branches.
    let released = match major {
        _ if family == Family::Gcc => Some(format!("{prefix}{major}{minor}")),
        ..=16 => Some(format!("{prefix}{major}00")),
        17 => Some(format!("{prefix}1701")),
        _ => (minor > 0).then(|| format!("{prefix}{major}10")),
    };
    let options = shlex::try_join(case.options.iter().flatten().map(String::as_str)).ok()?;
    let compilers =
        Vec::from_iter(released.into_iter().chain([main.to_owned()]).map(|id| json!({ "id": id, "options": options })));
    let state = json!({ "sessions": [{ "id": 1, "language": language, "source": case.text, "compilers": compilers }] });
    let escaped = |unit: u16| {
        u8::try_from(unit)
            .ok()
            .filter(u8::is_ascii)
            .map_or_else(|| format!("\\u{unit:04x}"), |byte| char::from(byte).to_string())
    };
    let in_ascii: String = state.to_string().encode_utf16().map(escaped).collect();
    let link =
        format!("https://godbolt.org/clientstate/{}", base64::engine::general_purpose::URL_SAFE.encode(in_ascii));
    (link.len() <= MAX_LENGTH).then_some(link)
}
