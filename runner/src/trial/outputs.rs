//! Rewrites a command so that all it writes goes to a scratch folder.

use std::io;
use std::path::{Path, PathBuf};

use super::command::{Change, UserCommand};
use super::installed::Family;
use super::tables::OUTPUTS;

/// A command's arguments, made harmless.
pub(super) struct Redirected {
    pub(super) arguments: Vec<String>,
    /// Where its main output will be. rustc chooses its own names.
    pub(super) output: Option<PathBuf>,
    /// The user's incremental cache, and where the command now looks for it.
    cache: Option<(PathBuf, PathBuf)>,
    crate_name: Option<String>,
}

struct Rewriter<'a> {
    command: &'a UserCommand,
    scratch: &'a Path,
    /// The last option takes a path as its next word.
    awaits_path: Option<String>,
    output: Option<PathBuf>,
    cache: Option<(PathBuf, PathBuf)>,
}

impl Redirected {
    /// `arguments` are `command`'s, perhaps changed.
    pub(super) fn of(command: &UserCommand, arguments: &[String], scratch: &Path) -> Self {
        let mut rewriter = Rewriter { command, scratch, awaits_path: None, output: None, cache: None };
        let options = arguments.iter().position(|word| word == "--").unwrap_or(arguments.len());
        let mut rewritten: Vec<String> = Vec::new();
        for word in &arguments[..options] {
            match rewriter.rewrite(word) {
                Some(word) => rewritten.push(word),
                None => _ = rewritten.pop_if(|last| OUTPUTS.carriers.contains(last)),
            }
        }
        rewritten.extend_from_slice(&arguments[options..]);
        let added = rewriter.missing_options(arguments);
        let crate_name = arguments.iter().skip_while(|word| *word != "--crate-name").nth(1).cloned();
        let Rewriter { output, cache, .. } = rewriter;
        Self { arguments: Change { added, removed: Vec::new() }.applied_to(&rewritten), output, cache, crate_name }
    }

    /// An incremental crash depends on what rustc has cached, and rustc changes that, so it gets a copy.
    pub(super) fn copy_cache(&self) -> io::Result<()> {
        let Some((theirs, copy)) = self.cache.as_ref().filter(|(theirs, _)| theirs.is_dir()) else { return Ok(()) };
        for entry in theirs.read_dir()? {
            let name = entry?.file_name();
            let is_this_crates = |own: &String| name.to_string_lossy().starts_with(&format!("{own}-"));
            if self.crate_name.as_ref().is_none_or(is_this_crates) {
                copy_all(&theirs.join(&name), &copy.join(&name))?;
            }
        }
        Ok(())
    }
}

impl Rewriter<'_> {
    /// `None` for a word that must go.
    fn rewrite(&mut self, word: &str) -> Option<String> {
        if OUTPUTS.carriers.iter().any(|carrier| carrier == word) {
            return Some(word.to_owned());
        }
        if let Some((carrier, passed)) =
            word.split_once(':').filter(|(carrier, _)| ["/clang", "-clang"].contains(carrier))
        {
            return Some(format!("{carrier}:{}", self.rewrite_one(passed, false)?));
        }
        if let Some((carrier, list)) =
            word.split_once(',').filter(|(carrier, _)| ["-Wl", "-Wp", "-Wa"].contains(carrier))
        {
            let passed: Vec<String> =
                list.split(',').filter_map(|one| self.rewrite_one(one, carrier == "-Wp")).collect();
            return (!passed.is_empty()).then(|| format!("{carrier},{}", passed.join(",")));
        }
        self.rewrite_one(word, false)
    }

    fn rewrite_one(&mut self, word: &str, is_for_preprocessor: bool) -> Option<String> {
        let (family, is_cl) = (self.command.compiler.family, self.command.is_cl());
        if let Some(option) = self.awaits_path.take() {
            return Some(self.moved(&option, word));
        }
        if OUTPUTS.dropped.matches(word) {
            return None;
        }
        if family == Family::Clang && self.command.links() {
            match word {
                "--coverage" | "-coverage" => return Some("-fprofile-arcs".to_owned()),
                _ if OUTPUTS.dropped_when_linking.matches(word) => return None,
                _ => {}
            }
        }
        let is_rustcs_list = family == Family::Rustc && word == "--emit";
        if OUTPUTS.separate.matches(word)
            || (is_for_preprocessor && OUTPUTS.separate_in_preprocessor.matches(word))
            || is_rustcs_list
        {
            self.awaits_path = Some(word.to_owned());
            return Some(word.to_owned());
        }
        // For opt and llc, `-opt-bisect-limit` and its like are no `-o`.
        let is_driver = matches!(family, Family::Clang | Family::Gcc | Family::Rustc);
        let is_joined_output = is_driver
            && word.starts_with("-o")
            && (word.contains(['.', '/']) || !word[1..].contains(['-', '=', '_']))
            && !word.starts_with("-openmp");
        let makes_header = is_cl && self.command.arguments.iter().any(|word| word.get(1..3) == Some("Yc"));
        let option = match OUTPUTS.joined.find(word).or_else(|| OUTPUTS.joined_for_cl.find(word).filter(|_| is_cl)) {
            Some(option) => option.as_str(),
            None if word.starts_with("--emit=") => "--emit=",
            None if makes_header && word.get(1..3) == Some("Fp") => &word[..3],
            None if is_joined_output && !word.contains('=') => "-o",
            // gfortran also looks there for the modules of other files.
            None if family == Family::Gcc && word.starts_with("-J") => return Some(word.replacen("-J", "-I", 1)),
            None => return Some(word.to_owned()),
        };
        if word == option && option.ends_with(':') {
            self.awaits_path = Some(option.to_owned());
            return Some(word.to_owned());
        }
        Some(format!("{option}{}", self.moved(option, &word[option.len()..])))
    }

    /// The value that takes the place of `path` after `option`.
    fn moved(&mut self, option: &str, path: &str) -> String {
        if option.starts_with("--emit") {
            return Vec::from_iter(path.split(',').map(|kind| kind.split('=').next().unwrap_or(kind))).join(",");
        }
        let name = path.rsplit(['/', '\\']).next().filter(|name| !["", "-", ".", "..", "null"].contains(name));
        let mut moved = self.scratch.join(name.unwrap_or("output"));
        let bare = option.trim_matches(['-', '/', '=', ':']);
        let is_cls_output = self.command.is_cl() && bare == if self.command.links() { "Fe" } else { "Fo" };
        if option.ends_with("incremental=") {
            self.cache = Some((self.command.folder.join(path), moved.clone()));
        } else if ["o", "output"].contains(&bare) || is_cls_output {
            // clang-cl adds an ending to a name that has none.
            if self.command.is_cl() && moved.extension().is_none() {
                moved.set_extension(if self.command.links() { "exe" } else { "obj" });
            }
            self.output = Some(moved.clone());
        } else if bare == "out-dir" {
            return self.scratch.display().to_string();
        }
        moved.display().to_string()
    }

    /// Those without which it would write to its usual places.
    fn missing_options(&mut self, arguments: &[String]) -> Vec<String> {
        let (command, folder) = (self.command, self.scratch.display());
        let (family, has) =
            (command.compiler.family, |start: &str| arguments.iter().any(|word| word.starts_with(start)));
        let mut added = Vec::new();
        if family == Family::Rustc {
            let has_place = self.output.take().is_some() || has("--out-dir");
            return Vec::from_iter((!has_place).then(|| format!("--out-dir={folder}")));
        }
        if self.output.is_none() {
            let output =
                self.output.insert(self.scratch.join(if command.is_cl() { "output.obj" } else { "output" })).display();
            added.extend(match command.is_cl() {
                true => vec![format!("/F{}{output}", if command.links() { 'e' } else { 'o' })],
                false => vec!["-o".to_owned(), output.to_string()],
            });
        }
        let mut for_driver =
            |option: String| added.push(if command.is_cl() { format!("/clang:{option}") } else { option });
        if family == Family::Clang && !command.has("-cc1") {
            for_driver("-fno-crash-diagnostics".to_owned());
        }
        if family == Family::Clang && command.has("-fmodules") && !has("-fmodules-cache-path=") {
            for_driver(format!("-fmodules-cache-path={folder}/modules"));
        }
        let is_fortran =
            |source: &&str| source.rsplit_once('.').is_some_and(|(_, ending)| ending.starts_with(['f', 'F']));
        if family == Family::Gcc && command.sources().iter().any(is_fortran) {
            for_driver(format!("-J{folder}"));
        }
        added
    }
}

fn copy_all(from: &Path, to: &Path) -> io::Result<()> {
    if !from.is_dir() {
        return std::fs::copy(from, to).map(drop);
    }
    std::fs::create_dir_all(to)?;
    from.read_dir()?.try_for_each(|entry| entry.and_then(|entry| copy_all(&entry.path(), &to.join(entry.file_name()))))
}
