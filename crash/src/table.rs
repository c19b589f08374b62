//! The rule tables in `data/`: `[section]` headers, `#` comments and one pattern a line.
//!
//! Patterns are globs with `*` at the ends only, so no regex is compiled to use them.

use rustc_hash::FxHashSet;

/// The patterns of one section.
pub(crate) struct Patterns {
    exact: FxHashSet<&'static str>,
    /// Indexed by first byte: every frame of every stack is looked up here.
    prefixes: Vec<Vec<&'static str>>,
    suffixes: Vec<&'static str>,
    infixes: Vec<&'static str>,
}

impl Patterns {
    pub(crate) fn new(table: &'static str, name: &str) -> Self {
        let mut patterns = Self {
            exact: FxHashSet::default(),
            prefixes: vec![Vec::new(); 256],
            suffixes: Vec::new(),
            infixes: Vec::new(),
        };
        for row in section(table, name) {
            let core = row.trim_matches('*');
            match (row.starts_with('*'), row.ends_with('*'), core.bytes().next()) {
                (_, _, None) => {}
                (true, true, _) => patterns.infixes.push(core),
                (true, false, _) => patterns.suffixes.push(core),
                (false, true, Some(first)) => patterns.prefixes[usize::from(first)].push(core),
                (false, false, _) => {
                    patterns.exact.insert(core);
                }
            }
        }
        patterns
    }

    pub(crate) fn matches(&self, text: &str) -> bool {
        let Some(first) = text.bytes().next() else { return false };
        self.exact.contains(text)
            || self.prefixes[usize::from(first)].iter().any(|prefix| text.starts_with(prefix))
            || self.suffixes.iter().any(|suffix| text.ends_with(suffix))
            || self.infixes.iter().any(|infix| text.contains(infix))
    }
}

pub(crate) fn section_names(table: &'static str) -> impl Iterator<Item = &'static str> {
    table.lines().filter_map(header)
}

pub(crate) fn section(table: &'static str, name: &str) -> impl Iterator<Item = &'static str> {
    table
        .lines()
        .skip_while(move |line| header(line) != Some(name))
        .skip(1)
        .take_while(|line| header(line).is_none())
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
}

fn header(line: &str) -> Option<&str> {
    line.strip_prefix('[')?.strip_suffix(']')
}
