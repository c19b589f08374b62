//! One tool of the user's: what it needs to see, and exactly which build it is.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use kb_index::Build;
use regex::Regex;
use xxhash_rust::xxh3::Xxh3;

use crate::limits::Ending;
use crate::needs::{header_folders, with_libraries};
use crate::process::Finished;
use crate::rules::{OptionSet, Tool};
use crate::sandbox::Sandbox;
use crate::toolchain::{files_named, search_path};

/// `Debian clang version 19.1.7 (3~deb12u1)`, `LLVM version 20.0.0git`
static VERSION_LINE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^.*(?:clang|flang|flang-new|LLVM) version (\d+\.\d+\.\d+(?:git)?).*").expect("valid")
});

/// One tool of the user's, known to run in the sandbox.
pub(crate) struct Program {
    pub(crate) path: PathBuf,
    pub(crate) visible: Vec<PathBuf>,
    pub(crate) symbolizer: Option<PathBuf>,
    pub(crate) build: Build,
}

impl Program {
    /// The first of `tool`'s files in `folders` that works. An error tells of one that does not.
    pub(crate) fn find(tool: &Tool, folders: &[PathBuf], sandbox: &Sandbox) -> Result<Option<Self>, String> {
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
            OptionSet::Driver => visible.extend(header_folders(path)),
            // Its intrinsic modules.
            OptionSet::Fortran => visible.push(path_clean::clean(path.join("../../include/flang"))),
            _ => {}
        }
        // A folder is mounted before what is in it.
        visible.sort();
        let Finished { ending, output, .. } = sandbox.ask_version(path, &visible)?;
        let Some(version) = VERSION_LINE.captures(&output).filter(|_| ending == Ending::Exit(0)) else {
            let said = output.lines().next().unwrap_or_default();
            return Err(io::Error::other(format!(
                "in the sandbox, --version says \"{said}\"; it must be LLVM's own program, not a wrapper"
            )));
        };
        let build = Build {
            tool: tool.name.clone(),
            version: Some(version[1].to_owned()),
            version_line: version[0].trim().to_owned(),
            has_assertions: output.contains("with assertions") || output.contains("+assertions"),
            digest: digest(&own_files)?,
        };
        Ok(Self { path: path.to_owned(), visible, symbolizer, build })
    }
}

/// A hash of the program and of LLVM's libraries, but not of the system's: updating libc does not change the compiler.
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
