//! Keeps folders, user names and passwords out of a draft.
//!
//! Home folders come in too many shapes to list, so every path loses all its folders. Nothing but
//! paths and URLs is touched: a user named `max` must not change `Depth < max`.

use std::sync::LazyLock;

use kb_crash::Crash;
use regex::{Captures, Regex};

use super::rules::RULES;

/// `'/home/Ann Lee/a.c'`, ` C:\src\a.c:3:1`, `(../a.c`, `~ann/a.c`. A folder's name may hold spaces.
static ROOTED_PATH: LazyLock<Regex> = LazyLock::new(|| {
    let name = r#"[^/\\\s'"`:,<>()]+"#;
    let folder = format!(r"{name}(?:'{name})?(?: \(x86\)|(?: {name}){{0,3}})[/\\]+");
    pattern(&format!(
        r#"(?<before>^|[\s'"`(<\[=,;@]|: ?)(?:[A-Za-z]:|~\w*|\.\.?)?[/\\]+(?<folders>(?:{folder})*)(?<last>{name})?"#
    ))
});
/// `out/ann/a.c`
static RELATIVE_PATH: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:[\w.+@~-]+[/\\]+)+(?<last>[\w.+-]+\.[\w+]+)"));
/// `https://ann:token@example.com/llvm?key=1`, and `git@example.com:ann/llvm.git`
static URL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?<scheme>\b[a-z][a-z0-9+]+:/{1,3})(?:[^\s/]*@)?(?<place>[^\s?'"()]*)(?:\?[^\s'"()]*)?|[\w.-]+@[\w-]+\.[\w.-]+:[^\s'"()]+"#,
    )
});
/// The owner in `/home/ann`, `/home2/ann`, `/Users/ann`, `_bazel_ann`.
static OWNER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?:[/\\](?:home\d*|[Uu]sers)[/\\]+|_bazel_)([^/\\\s'":]+)"#));

/// Account names that name nobody.
const IMPERSONAL: [&str; 12] =
    ["root", "user", "llvm", "clang", "mlir", "build", "builder", "runner", "opt", "test", "main", "linux"];

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a fixed pattern")
}

pub(super) struct Mask {
    /// A file may be named after its owner.
    names: Vec<String>,
}

impl Mask {
    pub(super) fn new(crash: &Crash, user: Option<&str>) -> Self {
        let texts = crash.command.iter().chain(&crash.message).chain(&crash.entries).chain(&crash.reproducers);
        let owners = texts.flat_map(|text| OWNER.captures_iter(text)).filter_map(|home| Some(home.get(1)?.as_str()));
        let personal = user.into_iter().chain(owners).filter(|name| name.len() > 1 && !IMPERSONAL.contains(name));
        let mut names: Vec<String> = personal.take(256).map(str::to_owned).collect();
        names.sort();
        names.dedup();
        Self { names }
    }

    /// For what the compiler wrote about the user's files. A path becomes `.../a.c`.
    pub(super) fn text(&self, text: &str) -> String {
        self.outside_urls(text, |text| {
            let shortened = |path: &Captures<'_>| match RULES.files.is_source(&path["last"])
                || path[0].matches(['/', '\\']).count() > 1
            {
                true => format!(".../{}", self.without_names(&path["last"])),
                false => path[0].to_owned(),
            };
            RELATIVE_PATH.replace_all(&self.without_rooted_paths(text), shortened).into_owned()
        })
    }

    /// For the compiler's own source text, in which `a/b.c` is a division.
    pub(super) fn code(&self, text: &str) -> String {
        self.outside_urls(text, |text| self.without_rooted_paths(text))
    }

    pub(super) fn file_name(&self, path: &str) -> String {
        self.without_names(path.rsplit(['/', '\\']).next().unwrap_or(path))
    }

    fn without_rooted_paths(&self, text: &str) -> String {
        let shortened = |path: &Captures<'_>| {
            let last = path.name("last").map_or("", |last| last.as_str());
            // `a / b`, `/O2` and `/* why */` have no folder.
            if path["folders"].is_empty() || path["folders"].starts_with('*') {
                return path[0].to_owned();
            }
            // A last part with no ending may be the home folder itself.
            format!(
                "{}.../{}",
                &path["before"],
                if last.contains('.') { self.without_names(last) } else { String::new() }
            )
        };
        ROOTED_PATH.replace_all(text, shortened).into_owned()
    }

    /// A URL keeps its host and path, which tell a vendor's build, and loses credentials and query.
    fn outside_urls(&self, text: &str, mask: impl Fn(&str) -> String) -> String {
        let (mut masked, mut copied) = (String::new(), 0);
        for url in URL.captures_iter(text) {
            let whole = url.get_match();
            masked += &mask(&text[copied..whole.start()]);
            masked += &match url.name("scheme").map(|scheme| scheme.as_str()) {
                Some(scheme) if scheme.starts_with("http") => format!("{scheme}{}", self.without_names(&url["place"])),
                _ => format!(".../{}", self.file_name(whole.as_str())),
            };
            copied = whole.end();
        }
        masked + &mask(&text[copied..])
    }

    /// Replaces each name where it stands as a word, as in `ann-test.c`.
    fn without_names(&self, text: &str) -> String {
        self.names.iter().fold(text.to_owned(), |text, name| {
            let is_word = |at: usize| {
                !text[..at].ends_with(char::is_alphanumeric)
                    && !text[at + name.len()..].starts_with(char::is_alphanumeric)
            };
            let (mut masked, mut copied) = (String::new(), 0);
            for (at, _) in text.match_indices(name).filter(|&(at, _)| is_word(at)) {
                masked.extend([&text[copied..at], "USER"]);
                copied = at + name.len();
            }
            masked + &text[copied..]
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mask() -> Mask {
        Mask::new(&Crash::default(), Some("max"))
    }

    #[test]
    fn a_path_of_any_shape_loses_its_folders() {
        for path in [
            "/home/CORP/jdoe/a.c",
            "/var/tmp/_bazel_jdoe/1f/a.c",
            "/Users/J Doe/My Work/a.c",
            r"C:\Users\J Doe\a.c",
            r"C:\\Users\\jdoe\\a.c",
            r"\\server\jdoe\a.c",
            "~jdoe/a.c",
            "../../jdoe/a.c",
            "out/jdoe/a.c",
            "jdoe/a.c",
            "/home/o'doe/a.c",
            "file:///home/jdoe/a.c",
        ] {
            assert_eq!(mask().text(&format!("{path}:3:1: parsing")), ".../a.c:3:1: parsing", "{path}");
            assert_eq!(mask().text(&format!("on module '{path}'.")), "on module '.../a.c'.", "{path}");
        }
        assert_eq!(mask().text("cannot open /nfs/jdoe: denied"), "cannot open .../: denied");
        assert_eq!(mask().text("/tmp/max-1.c and /tmp/maximal.c"), ".../USER-1.c and .../maximal.c");
    }

    #[test]
    fn a_url_loses_its_credentials() {
        assert_eq!(mask().text("(https://me:hunter2@example.com/llvm?key=1 abc)"), "(https://example.com/llvm abc)");
        assert_eq!(mask().text("(git@example.com:jdoe/llvm.git abc)"), "(.../llvm.git abc)");
    }

    #[test]
    fn nothing_else_changes() {
        for text in [
            "parsing struct/union/class body 'max'",
            "Prologue/Epilogue Insertion",
            "Depth < max && Size / 8 == N/2 && \"and/or\"",
        ] {
            assert_eq!((mask().text(text), mask().code(text)), (text.to_owned(), text.to_owned()));
        }
        assert_eq!(mask().code("f(/*Max=*/8) == Bits/Ty.c"), "f(/*Max=*/8) == Bits/Ty.c");
    }
}
