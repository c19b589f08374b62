//! Keeps home folders and user names out of a draft.

use std::sync::LazyLock;

use kb_crash::Crash;
use regex::Regex;

/// `/home/ann`, `/usr/local/home/ann`, `/Users/ann`, `C:\\Users\\Ann Lee\\`, `/root`
static HOME: LazyLock<Regex> = LazyLock::new(|| {
    let source = r#"(?:[A-Za-z]:)?(?:[/\\]+(?:usr|var|export|local|mnt|c))*[/\\]+(?:home|[Uu]sers)[/\\]+(?:([^/\\\s'":]+(?: [A-Z][^/\\\s'":]*)+)([/\\])|([^/\\\s'":]+))|/root(/)"#;
    Regex::new(source).expect("a fixed pattern")
});

/// Account names that name nobody, and that masking would cut out of the crash itself.
const IMPERSONAL: [&str; 12] =
    ["root", "user", "llvm", "clang", "mlir", "build", "builder", "runner", "opt", "test", "main", "linux"];

pub(super) struct Mask {
    names: Vec<String>,
}

impl Mask {
    pub(super) fn new(crash: &Crash, user: Option<&str>) -> Self {
        let texts = crash
            .command
            .iter()
            .chain(&crash.message)
            .chain(&crash.entries)
            .chain(&crash.reproducers)
            .chain(&crash.crash_file);
        let found = texts
            .flat_map(|text| HOME.captures_iter(text))
            .filter_map(|home| Some(home.get(1).or(home.get(3))?.as_str()));
        let mut names: Vec<String> = found
            .chain(user)
            .filter(|name| name.len() > 1 && !IMPERSONAL.contains(name))
            .take(256)
            .map(str::to_owned)
            .collect();
        names.sort();
        names.dedup();
        Self { names }
    }

    pub(super) fn apply(&self, text: &str) -> String {
        self.names.iter().fold(HOME.replace_all(text, "~$2$4").into_owned(), |text, name| without_name(&text, name))
    }
}

/// Replaces `name` where it stands as a word, as in `/scratch/ann/` or `ann@host`.
fn without_name(text: &str, name: &str) -> String {
    let (mut masked, mut copied) = (String::new(), 0);
    for (at, _) in text.match_indices(name) {
        let (before, after) = (&text[..at], &text[at + name.len()..]);
        if !before.ends_with(char::is_alphanumeric)
            && !after.starts_with(char::is_alphanumeric)
            && !before.ends_with("::")
            && !after.starts_with("::")
        {
            masked.extend([&text[copied..at], "USER"]);
            copied = at + name.len();
        }
    }
    masked + &text[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn homes_and_their_owners_are_masked() {
        let mut crash = Crash::default();
        crash.command =
            Some(r"cc /home/ann/a.c C:\\Users\\Bo Lee\\b.c /root/c.c /scratch/ann/plann.c cy@host".to_owned());
        assert_eq!(
            Mask::new(&crash, Some("cy")).apply(crash.command.as_ref().unwrap()),
            r"cc ~/a.c ~\\b.c ~/c.c /scratch/USER/plann.c USER@host"
        );
    }
}
