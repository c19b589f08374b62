//! The user's compilers: which program a command's first word is, and which other releases of it this machine has.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use kb_crash::Compiler;
use kb_matcher::Release;
use regex::Regex;

use crate::error::{Error, Result};
use crate::limits::Limits;
use crate::process;
use crate::rules::program_name;
use crate::scratch::Scratch;
use crate::toolchain::{MAJORS, files_named, search_path};

/// They stand before a compiler's name, or pose as it through a link.
pub(super) const LAUNCHERS: [&str; 5] = ["ccache", "sccache", "distcc", "icecc", "buildcache"];
/// Where distributions and Homebrew keep the releases that are not on `PATH`. `N` is the major.
const RELEASE_FOLDERS: [&str; 7] = [
    "/usr/lib/llvm-N/bin",
    "/usr/lib64/llvmN/bin",
    "/usr/lib/llvmN/bin",
    "/usr/lib/llvm/N/bin",
    "/opt/homebrew/opt/llvm@N/bin",
    "/usr/local/opt/llvm@N/bin",
    "/opt/rh/gcc-toolset-N/root/usr/bin",
];

/// `Debian clang version 19.1.7`, `LLVM version 20.0.0git`, `Debian LLD 19.1.7`, `rustc 1.95.0`, `gcc (Debian 12.2.0-14) 12.2.0`
static VERSION_LINE: LazyLock<Regex> = LazyLock::new(|| {
    let before = r"(?:.*?(?:clang version|LLVM version|LLD)|rustc|.*(?:cc|\+\+|Fortran)\S* \(.*\))";
    Regex::new(&format!(r"(?m)^{before} (\d+\.\d+\.\d+(?:git|-nightly|-beta)?).*")).expect("valid")
});

/// The kinds of programs whose commands kb can run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// Also clang++ and clang-cl.
    Clang,
    /// LLVM's optimiser.
    Opt,
    /// LLVM's back end.
    Llc,
    /// LLVM's linker.
    Lld,
    /// Also g++ and gfortran.
    Gcc,
    /// The Rust compiler.
    Rustc,
}

/// A compiler that has said which version it is.
#[derive(Clone, Debug)]
pub struct Installed {
    /// Links are kept, since its name tells clang whether it is clang++.
    pub path: PathBuf,
    /// What it is.
    pub family: Family,
    /// Such as `19.1.7`.
    pub version: String,
    /// With its vendor and build.
    pub version_line: String,
    /// It says that it checks assertions.
    pub has_assertions: bool,
    pub(crate) symbolizer: Option<PathBuf>,
}

impl Family {
    /// By the program's name alone. `cc` may yet turn out to be clang.
    pub fn named(program: &str) -> Option<Self> {
        let name = program_name(program);
        match name.rsplit_once('-').map_or(name, |(_, last)| last) {
            _ if ["clang", "clang++", "clang-cl"].iter().any(|end| name.ends_with(end)) => Some(Self::Clang),
            "gcc" | "g++" | "gfortran" | "cc" | "c++" => Some(Self::Gcc),
            _ => match name {
                "opt" => Some(Self::Opt),
                "llc" => Some(Self::Llc),
                "ld.lld" | "wasm-ld" => Some(Self::Lld),
                "rustc" => Some(Self::Rustc),
                _ => None,
            },
        }
    }

    /// As in a crash's `tool`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Clang => "clang",
            Self::Opt => "opt",
            Self::Llc => "llc",
            Self::Lld => "lld",
            Self::Gcc => "gcc",
            Self::Rustc => "rustc",
        }
    }

    /// Whose releases it has.
    pub fn compiler(self) -> Compiler {
        match self {
            Self::Gcc => Compiler::Gcc,
            Self::Rustc => Compiler::Rustc,
            Self::Clang | Self::Opt | Self::Llc | Self::Lld => Compiler::Llvm,
        }
    }
}

impl Installed {
    /// The file that `program` means in `folder`, or the compiler behind it if that is a cache's link. This runs nothing.
    pub fn locate(program: &str, folder: &Path) -> Option<PathBuf> {
        let named = program.contains('/').then(|| path_clean::clean(folder.join(program)));
        match named {
            Some(path) if !is_launcher(&path) => path.is_file().then_some(path),
            _ => on_path(program.rsplit('/').next()?, &search_path()).into_iter().next(),
        }
    }

    /// Asks the compiler at `path` what it is. `first_words` choose rustup's toolchain, as `folder` may.
    pub(super) fn ask(path: PathBuf, first_words: &[String], folder: &Path) -> Result<Self> {
        let failed = |reason: String| Error::NotStarted(path.display().to_string(), reason);
        let real = path.canonicalize().map_err(|error| failed(error.to_string()))?;
        let named = [&path, &real].into_iter().find_map(|path| Family::named(&path.to_string_lossy()));
        let named = named.ok_or_else(|| failed("it is none of the compilers that kb knows".to_owned()))?;
        let mut command = Command::new(&path);
        command.args(first_words).arg("--version").current_dir(folder).env("RUSTUP_AUTO_INSTALL", "0");
        let limits = Limits::for_user(Duration::from_secs(60), u64::MAX);
        let finished = Scratch::new().and_then(|scratch| process::run(command, &scratch, limits, || Ok(())));
        let output = finished.map_err(|error| failed(error.to_string()))?.output;
        let first_line = output.lines().next().unwrap_or_default();
        let version =
            VERSION_LINE.captures(&output).ok_or_else(|| failed(format!("--version says \"{first_line}\"")))?;
        let major = version[1].split('.').next().unwrap_or_default();
        let beside = real.parent().map(|folder| folder.join("llvm-symbolizer")).filter(|file| file.is_file());
        let names = [format!("llvm-symbolizer-{major}"), "llvm-symbolizer".to_owned()];
        Ok(Self {
            family: if named == Family::Gcc && version[0].contains("clang") { Family::Clang } else { named },
            version: version[1].to_owned(),
            version_line: version[0].trim().to_owned(),
            has_assertions: output.contains("with assertions") || output.contains("+assertions"),
            symbolizer: beside.or_else(|| files_named(&names, &search_path()).into_iter().next()),
            path,
        })
    }

    /// Its numbers, by which releases are put in order.
    pub fn release(&self) -> Release {
        Release::parse(&self.version).unwrap_or(Release([0; 3]))
    }

    /// Its name without a folder or a version: `clang++`, `aarch64-linux-gnu-gcc`. For `cc`, that of what it is.
    pub fn plain_name(&self) -> String {
        let path = self.path.to_string_lossy();
        match (program_name(&path), self.family) {
            ("cc" | "gcc", Family::Clang) => "clang",
            ("c++" | "g++", Family::Clang) => "clang++",
            ("cc", _) => "gcc",
            ("c++", _) => "g++",
            (name, _) => name,
        }
        .to_owned()
    }

    /// Another program of the same release, such as `llc`.
    pub(crate) fn companion(&self, name: &str) -> Option<PathBuf> {
        let beside = self.path.canonicalize().ok()?.with_file_name(name).canonicalize().ok();
        let mut named = on_path(&format!("{name}-{}", self.release().major()), &search_path()).into_iter();
        // The name on `PATH` is the one to show, if it is the same file.
        named.find(|path| beside.is_none() || path.canonicalize().ok() == beside).or(beside)
    }

    /// The programs that may be its other releases, each file once, and the newest first where names tell.
    pub(super) fn siblings(&self) -> Vec<PathBuf> {
        let (name, mut paths) = (self.plain_name(), Vec::new());
        if self.family == Family::Rustc {
            let home = std::env::var_os("RUSTUP_HOME")
                .map(PathBuf::from)
                .or_else(|| Some(std::env::home_dir()?.join(".rustup")));
            let toolchains = home.into_iter().flat_map(|home| home.join("toolchains").read_dir()).flatten().flatten();
            paths.extend(toolchains.map(|toolchain| toolchain.path().join("bin/rustc")));
            paths.sort();
        } else {
            for major in MAJORS.rev() {
                paths.extend(on_path(&format!("{name}-{major}"), &search_path()));
                paths.extend(
                    RELEASE_FOLDERS.map(|folder| Path::new(&folder.replace('N', &major.to_string())).join(&name)),
                );
            }
            paths.extend(on_path(&name, &search_path()));
        }
        let mut seen = Vec::from_iter(self.path.canonicalize());
        paths.retain(|path| {
            path.canonicalize().is_ok_and(|real| !seen.contains(&real) && seen.push_mut(real).is_file())
        });
        paths
    }

    /// The program that the user means by `name`: a file, a name on `PATH`, or a folder that has this one's like.
    pub(super) fn named_by_user(&self, name: &str) -> Result<PathBuf> {
        let within = |folder: &str| Path::new(name).join(folder).join(self.plain_name());
        let in_folder = ["", "bin"].map(within).into_iter().find(|path| path.is_file());
        let path =
            in_folder.or_else(|| Self::locate(name, Path::new(""))).and_then(|path| std::path::absolute(path).ok());
        path.ok_or_else(|| {
            Error::Command(format!("--with {name}: there is no such compiler, nor a folder with {}", self.plain_name()))
        })
    }
}

fn on_path(name: &str, folders: &[PathBuf]) -> Vec<PathBuf> {
    let found = which::which_in_global(name, std::env::join_paths(folders).ok());
    found.into_iter().flatten().filter(|path| !is_launcher(path)).collect()
}

fn is_launcher(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|real| LAUNCHERS.iter().any(|name| real.ends_with(name)))
}
