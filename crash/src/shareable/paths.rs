//! Of a path, only the file's own name is safe.

use std::sync::LazyLock;

use regex::Regex;

use super::Names;
use crate::tables::TOOLS;
use crate::{Crash, command, toolchain};

/// The owner in `/home/ann`, `/home2/ann`, `/Users/ann`, `_bazel_ann`.
static OWNER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:[/\\](?:home\d*|[Uu]sers)[/\\]+|_bazel_)([^/\\\s'":]+)"#).expect("a fixed pattern")
});
/// Where `/home/…`, `C:\…`, `~ann/…` or `\\server\…` starts. `a / b` and `/* why */` are no paths.
static ROOT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:^|[\s'"`(<\[=,;@])(?<path>[A-Za-z]:[/\\]|~\w*/|\\\\\w|/[\w.])"#).expect("a fixed pattern")
});

/// Account names that name nobody.
const IMPERSONAL: [&str; 12] =
    ["root", "user", "llvm", "clang", "mlir", "build", "builder", "runner", "opt", "test", "main", "linux"];
const MAX_OWNERS: usize = 256;
pub(super) const SLASHES: [char; 2] = ['/', '\\'];

pub(super) struct FileNames {
    pub(super) are_kept: bool,
    owners: Vec<String>,
}

impl FileNames {
    pub(super) fn new(crash: &Crash, names: Names<'_>) -> Self {
        let Names::Kept { user } = names else { return Self { are_kept: false, owners: Vec::new() } };
        let texts = crash.command.iter().chain(&crash.message).chain(&crash.entries).chain(&crash.reproducers);
        let in_paths = texts.flat_map(|text| OWNER.captures_iter(text)).filter_map(|home| Some(home.get(1)?.as_str()));
        let personal = user.into_iter().chain(in_paths).filter(|name| name.len() > 1 && !IMPERSONAL.contains(name));
        Self { are_kept: true, owners: personal.take(MAX_OWNERS).map(str::to_owned).collect() }
    }

    /// The name of the file at `path`, which may end in a line and a column. `_` if it may be a folder's.
    pub(super) fn of(&self, path: &str) -> String {
        let name =
            toolchain::file_name(path).trim_end_matches(|c: char| c.is_ascii_digit() && path.contains(':') || c == ':');
        let name = if has_file_ending(name) { name } else { toolchain::file_name(path) };
        // clang's own `<stdin>` and `<built-in>`, and Compiler Explorer's `<source>`.
        if ["<stdin>", "<source>", "<built-in>", "<eof>", "<invalid>", "<unknown>", "-"].contains(&name) {
            return name.to_owned();
        }
        let Some((_, ending)) = name.rsplit_once('.').filter(|_| has_file_ending(name)) else { return "_".to_owned() };
        if !self.are_kept || !is_plain_name(name) {
            return format!("_.{ending}");
        }
        let pieces = name.split_inclusive(|c: char| !c.is_alphanumeric()).map(|piece| {
            let word = piece.trim_end_matches(|c: char| !c.is_alphanumeric());
            let is_owners =
                self.owners.iter().any(|owner| owner.split(|c: char| !c.is_alphanumeric()).any(|part| part == word));
            if is_owners && !word.is_empty() { piece.replacen(word, "USER", 1) } else { piece.to_owned() }
        });
        pieces.collect()
    }
}

pub(super) fn is_plain_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "._+-".contains(c))
}

pub(super) fn has_file_ending(name: &str) -> bool {
    let is_other = name.rsplit_once('.').is_some_and(|(_, ending)| TOOLS.other_endings.matches(ending));
    is_other || command::is_source_file(name) || command::is_compiled_file(name)
}

/// For the compiler's own source text, in which `a/b` is a division and only a path from the root is one.
pub(super) fn without_rooted(text: &str, files: &FileNames) -> String {
    let Some(start) = ROOT.captures(text).and_then(|found| Some(found.name("path")?.start())) else {
        return text.to_owned();
    };
    // `/O2` has no folder.
    let Some(last_slash) = text.rfind(SLASHES).filter(|&slash| slash > start) else { return text.to_owned() };
    let end = text[last_slash..].find(['"', '\'', ':', ')']).map_or(text.len(), |length| last_slash + length);
    format!("{}.../{}{}", &text[..start], files.of(&text[start..end]), &text[end..])
}
