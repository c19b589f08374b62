//! Finds the LLVM toolchains on this machine. This runs nothing.

use std::path::{Path, PathBuf};

use kb_crash::Crash;

use crate::rules::{RULES, program_name};

/// Distributions name a release's programs `clang-19` and the like. These are looked for.
pub(crate) const MAJORS: std::ops::RangeInclusive<u16> = 5..=40;

/// The programs of one installed LLVM, known by one of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Toolchain {
    /// With no links in it.
    program: PathBuf,
}

impl Toolchain {
    /// Every toolchain on `PATH` that has `tool`, such as `clang`: the default first, and then the newest.
    pub fn all_with(tool: &str) -> Vec<Self> {
        let names = RULES.tools.iter().find(|known| known.name == tool).map_or(&[][..], |tool| &tool.programs);
        files_named(names, &search_path()).into_iter().map(|program| Self { program }).collect()
    }

    /// The one that seems to have printed `crash`: at the path that the log names, or else of its release.
    pub fn of(crash: &Crash) -> Option<Self> {
        let tool = RULES.tools.iter().find(|tool| Some(&tool.name) == crash.tool.as_ref())?;
        let printed = crash.arguments().into_iter().next();
        let printed = printed.filter(|path| path.starts_with('/') && tool.spelled.matches(program_name(path)));
        let printed = printed.and_then(|path| Path::new(&path).canonicalize().ok()).filter(|path| path.is_file());
        let printed = printed.map(|program| Self { program });
        let Some(major) = crash.major() else { return printed };
        let is_that_release = |toolchain: &Self| toolchain.is_release(major);
        printed.filter(is_that_release).or_else(|| Self::all_with(&tool.name).into_iter().find(is_that_release))
    }

    /// Where its programs are.
    pub fn folder(&self) -> &Path {
        self.program.parent().unwrap_or(&self.program)
    }

    fn is_release(&self, major: u16) -> bool {
        let has_its_headers = self.folder().join(format!("../lib/clang/{major}")).is_dir();
        has_its_headers || self.program.iter().any(|part| part.to_string_lossy().ends_with(&format!("-{major}")))
    }
}

/// `PATH`, without the relative folders that would depend on where kb was started.
pub(crate) fn search_path() -> Vec<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).filter(|folder| folder.is_absolute()).collect()
}

/// The real files behind `clang` in each folder, and then behind `clang-19` and its like, newest first.
pub(crate) fn files_named(names: &[String], folders: &[PathBuf]) -> Vec<PathBuf> {
    let path = std::env::join_paths(folders.iter().filter_map(|folder| std::path::absolute(folder).ok())).ok();
    let endings = std::iter::once(String::new()).chain(MAJORS.rev().map(|major| format!("-{major}")));
    let mut files = Vec::new();
    for name in endings.flat_map(|ending| names.iter().map(move |name| format!("{name}{ending}"))) {
        for file in which::which_in_global(name, path.as_ref()).into_iter().flatten() {
            files.extend(file.canonicalize().ok().filter(|file| !files.contains(file)));
        }
    }
    files
}
