//! Finds the user's tools, what each needs to see, and exactly which build it is.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use kb_crash::Crash;
use kb_index::Compiler;
use regex::Regex;
use xxhash_rust::xxh3::Xxh3;

use super::command::program_name;
use super::rules::{List, RULES, Tool};
use super::sandbox::{Ending, Finished, Job, Sandbox};

/// `Debian clang version 19.1.7 (3~deb12u1)`, `LLVM version 20.0.0git`
static VERSION_LINE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^.*(?:clang|flang|flang-new|LLVM) version (\d+\.\d+\.\d+(?:git)?).*").expect("valid")
});
/// `libLLVM.so.19.1 => /lib/x86_64-linux-gnu/libLLVM.so.19.1 (0x00007f…)`
static LOADED_LIBRARY: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)(?:=> |^\t)(/.*) \(0x").expect("valid"));
/// In `clang -v`: a folder that is searched for headers, or something by which the driver finds those.
static DRIVER_PATH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^(?: |Selected GCC installation: |Configuration file: )(/.*)$").expect("valid"));

/// One tool of the user's, known to run in the sandbox.
pub(super) struct Program {
    pub(super) path: PathBuf,
    pub(super) visible: Vec<PathBuf>,
    pub(super) symbolizer: Option<PathBuf>,
    pub(super) compiler: Compiler,
}

impl Program {
    /// The first of `tool`'s files in `folders` that works. An error tells of one that does not.
    pub(super) fn find(tool: &Tool, folders: &[PathBuf], sandbox: &Sandbox) -> Result<Option<Self>, String> {
        let mut failure = None;
        for path in files_named(&tool.programs, folders) {
            match Self::probe(tool, &path, sandbox) {
                Ok(program) => return Ok(Some(program)),
                Err(error) => _ = failure.get_or_insert(format!("{} cannot be used: {error}", path.display())),
            }
        }
        failure.map_or(Ok(None), Err)
    }

    fn probe(tool: &Tool, path: &Path, sandbox: &Sandbox) -> io::Result<Self> {
        let own_files = with_libraries(path);
        let beside = Vec::from_iter(path.parent().map(Path::to_owned));
        let symbolizer =
            files_named(&["llvm-symbolizer".to_owned()], &[beside, search_path()].concat()).into_iter().next();
        let mut visible = own_files.clone();
        visible.extend(symbolizer.iter().flat_map(|symbolizer| with_libraries(symbolizer)));
        match tool.options {
            List::Driver => {
                let said = output_of(Command::new(path).args(["-v", "-fsyntax-only", "-x", "c++", "/dev/null"]));
                visible.extend(DRIVER_PATH.captures_iter(&said).map(|found| normalised(Path::new(&found[1]))));
            }
            // Its intrinsic modules.
            List::Fortran => visible.push(normalised(&path.join("../../include/flang"))),
            _ => {}
        }
        // A folder is mounted before what is in it.
        visible.sort();
        let (arguments, time_limit) = (&["--version".to_owned()], Duration::from_secs(60));
        let Finished { ending, output } = sandbox.run(&Job {
            program: path,
            arguments,
            visible: &visible,
            symbolizer: None,
            input: None,
            time_limit,
        })?;
        let Some(version) = VERSION_LINE.captures(&output).filter(|_| ending == Ending::Exit(0)) else {
            let said = output.lines().next().unwrap_or_default();
            return Err(io::Error::other(format!(
                "in the sandbox, --version says \"{said}\"; it must be LLVM's own program, not a wrapper"
            )));
        };
        let mut compiler = Compiler::default();
        compiler.tool.clone_from(&tool.name);
        compiler.version = Some(version[1].to_owned());
        compiler.version_line = version[0].trim().to_owned();
        compiler.has_assertions = output.contains("with assertions") || output.contains("+assertions");
        compiler.build = digest(&own_files)?;
        Ok(Self { path: path.to_owned(), visible, symbolizer, compiler })
    }
}

/// The folder of a tool on this machine that looks like the one that printed `crash`. This runs nothing.
pub fn folder_of_compiler(crash: &Crash) -> Option<PathBuf> {
    let tool = RULES.tools.iter().find(|tool| Some(&tool.name) == crash.tool.as_ref())?;
    let major = crash.version.as_deref().and_then(|version| version.split('.').next());
    let is_that_release = |program: &PathBuf| {
        major.is_some_and(|major| {
            let has_headers = normalised(&program.join("../../lib/clang")).join(major).is_dir();
            has_headers
                || program.iter().filter_map(|part| part.to_str()).any(|part| part.ends_with(&format!("-{major}")))
        })
    };
    let printed = crash.command.as_deref().and_then(|command| kb_crash::command_words(command).into_iter().next());
    let is_tool = |program: &str| Path::new(program).is_file() && tool.spelled.matches(program_name(program));
    let printed = printed.filter(|program| program.starts_with('/') && is_tool(program));
    let printed = printed.and_then(|program| Path::new(&program).canonicalize().ok());
    let printed = printed.filter(|program| major.is_none() || is_that_release(program));
    let on_path = || {
        let endings = [String::new(), format!("-{}", major?)];
        files_ending(&tool.programs, endings, &search_path()).into_iter().find(is_that_release)
    };
    let program = printed.or_else(on_path)?;
    program.parent().map(Path::to_owned)
}

/// `PATH`, without the relative folders that would depend on where kb was started.
pub(super) fn search_path() -> Vec<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).filter(|folder| folder.is_absolute()).collect()
}

/// The real files behind `clang` in each folder, and then behind `clang-19` and its like, newest first.
pub(super) fn files_named(names: &[String], folders: &[PathBuf]) -> Vec<PathBuf> {
    const NEWEST_MAJOR: u32 = 40;
    let endings = std::iter::once(String::new()).chain((10..=NEWEST_MAJOR).rev().map(|major| format!("-{major}")));
    files_ending(names, endings, folders)
}

fn files_ending(names: &[String], endings: impl IntoIterator<Item = String>, folders: &[PathBuf]) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for ending in endings {
        for (folder, name) in folders.iter().flat_map(|folder| names.iter().map(move |name| (folder, name))) {
            let file = Some(folder.join(format!("{name}{ending}"))).filter(|file| file.is_file());
            files.extend(file.and_then(|file| file.canonicalize().ok()).filter(|file| !files.contains(file)));
        }
    }
    files
}

/// `program`, and the libraries that glibc's loader would load for it.
pub(super) fn with_libraries(program: &Path) -> Vec<PathBuf> {
    let listed = output_of(Command::new(program).arg("--version").env("LD_TRACE_LOADED_OBJECTS", "1"));
    let libraries = LOADED_LIBRARY.captures_iter(&listed).map(|found| normalised(Path::new(&found[1])));
    std::iter::once(program.to_owned()).chain(libraries).collect()
}

/// Asks the user's own program about itself. No issue has a part in this, so it needs no sandbox.
fn output_of(command: &mut Command) -> String {
    let set: Vec<_> =
        command.get_envs().filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned()))).collect();
    match command.env_clear().envs(set).stdin(Stdio::null()).output() {
        Ok(output) => String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned(),
        Err(error) => {
            tracing::debug!("cannot run {command:?}: {error}");
            String::new()
        }
    }
}

/// Of the program and LLVM's libraries. An update of libc makes no other compiler.
fn digest(files: &[PathBuf]) -> io::Result<String> {
    let is_llvms = |file: &&PathBuf| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        ["libLLVM", "libclang", "libMLIR"].iter().any(|start| name.starts_with(start))
    };
    let (mut hasher, mut buffer) = (Xxh3::new(), vec![0; 1 << 18]);
    for file in files.iter().take(1).chain(files.iter().skip(1).filter(is_llvms)) {
        let mut file = File::open(file)?;
        while let length @ 1.. = file.read(&mut buffer)? {
            hasher.update(&buffer[..length]);
        }
    }
    Ok(format!("{:032x}", hasher.digest128()))
}

/// Without `..`, which the sandbox could not follow through folders that it does not have.
fn normalised(path: &Path) -> PathBuf {
    let mut kept = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = kept.pop(),
            other => kept.push(other),
        }
    }
    kept
}
