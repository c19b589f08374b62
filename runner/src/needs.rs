//! Asks one of the user's programs which files it needs, so that the sandbox can show it those.
//!
//! No issue has a part in this, so it needs no sandbox itself.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use regex::Regex;

/// `libLLVM.so.19.1 => /lib/x86_64-linux-gnu/libLLVM.so.19.1 (0x00007f…)`
static LOADED_LIBRARY: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)(?:=> |^\t)(/.*) \(0x").expect("valid"));
/// In `clang -v`: a folder that is searched for headers, or something by which the driver finds those.
static DRIVER_PATH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^(?: |Selected GCC installation: |Configuration file: )(/.*)$").expect("valid"));

/// `program`, and the libraries that glibc's loader would load for it.
pub(crate) fn with_libraries(program: &Path) -> Vec<PathBuf> {
    let mut command = Command::new(program);
    command.env_clear().env("LD_TRACE_LOADED_OBJECTS", "1").arg("--version");
    [vec![program.to_owned()], paths_in_output(&mut command, &LOADED_LIBRARY)].concat()
}

/// What clang's driver reads to find the headers, and their folders.
pub(crate) fn header_folders(clang: &Path) -> Vec<PathBuf> {
    let mut paths = paths_in_output(
        Command::new(clang).env_clear().args(["-v", "-fsyntax-only", "-x", "c++", "/dev/null"]),
        &DRIVER_PATH,
    );
    // `-v` names only the top configuration file.
    let mut next = 0;
    while let Some(path) = paths.get(next) {
        let included: Vec<PathBuf> = included_by(path).into_iter().filter(|file| !paths.contains(file)).collect();
        paths.extend(included);
        next += 1;
    }
    paths
}

/// The files that a configuration file names as `@name`. A folder names none.
fn included_by(configuration: &Path) -> Vec<PathBuf> {
    let (text, folder) = (std::fs::read_to_string(configuration).unwrap_or_default(), configuration.with_file_name(""));
    let words = text.lines().filter(|line| !line.trim_start().starts_with('#')).flat_map(str::split_whitespace);
    let names = words.filter_map(|word| word.strip_prefix('@')).map(|name| name.replace("<CFGDIR>", "."));
    names.map(|name| path_clean::clean(folder.join(name))).collect()
}

/// They have no `..`, which the sandbox could not follow through folders that it does not have.
fn paths_in_output(command: &mut Command, path: &Regex) -> Vec<PathBuf> {
    let output =
        command.stdin(Stdio::null()).output().inspect_err(|error| tracing::debug!("cannot run {command:?}: {error}"));
    let output = output.map(|output| [output.stdout, output.stderr].concat()).unwrap_or_default();
    path.captures_iter(&String::from_utf8_lossy(&output)).map(|found| path_clean::clean(&found[1])).collect()
}
