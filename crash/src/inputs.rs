//! Which files a compiler was working on when it crashed.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::{Crash, command};

/// The path in `/src/a.c:3:1: parsing …` or in `Running pass '…' on module 'a.ll'.`
static PATH_IN_ENTRY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"^([^<].*?):\d+:\d+[: ]| on module ['"]([^<].*)['"]\.?$"#).expect("a fixed pattern"));

impl Crash {
    /// What was being compiled, as far as the log says: paths, with forward slashes, or a crate's name.
    pub fn inputs(&self) -> BTreeSet<String> {
        let in_entries = self.entries.iter().filter_map(|entry| {
            let found = PATH_IN_ENTRY.captures(entry)?;
            Some(found.get(1).or(found.get(2))?.as_str().to_owned())
        });
        let in_command = self.command.as_deref().map(command::inputs).unwrap_or_default();
        let all = in_command.into_iter().chain(self.other_inputs.iter().cloned()).chain(in_entries);
        all.map(|path| self.in_folder(&path.replace('\\', "/"))).collect()
    }

    fn in_folder(&self, path: &str) -> String {
        let is_rooted = path.starts_with('/') || path.get(1..3) == Some(":/");
        let path = path.trim_start_matches("./");
        match &self.folder {
            Some(folder) if !is_rooted => format!("{}/{path}", folder.replace('\\', "/")),
            _ => path.to_owned(),
        }
    }
}
