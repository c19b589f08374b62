//! Asks `git` about a clone. Only commands that read are run, and none may fetch what a partial clone lacks.

use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use kb_matcher::Release;

use crate::error::{Error, Result};

const TAG_PREFIX: &str = "refs/tags/llvmorg-";
/// A remote's comes first, since the user's own branch may be behind it, or have commits that never landed.
const MAIN_BRANCHES: [&str; 5] = [
    "refs/remotes/upstream/main",
    "refs/remotes/origin/main",
    "refs/heads/main",
    "refs/remotes/origin/master",
    "refs/heads/master",
];
/// They keep git from mapping all of a large pack at once.
const SETTINGS: [&str; 4] =
    ["protocol.allow=never", "core.packedGitLimit=64m", "core.packedGitWindowSize=16m", "core.deltaBaseCacheLimit=32m"];
/// A hook sets these, and they would name another repository.
const OTHER_REPOSITORY: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"];

pub(super) struct GitClone {
    pub(super) folder: PathBuf,
    pub(super) is_shallow: bool,
    /// The hash of the main branch's last commit.
    pub(super) main: String,
    /// Each release with its commit's hash, oldest first. Release candidates are left out.
    pub(super) tags: Vec<(Release, String)>,
}

impl GitClone {
    pub(super) fn open(folder: &Path) -> Result<Self> {
        let refuse = |reason: &str| Error::Argument(format!("{} {reason}", folder.display()));
        let folder = folder.canonicalize().map_err(|error| refuse(&format!("cannot be read: {error}")))?;
        let is_shallow = answer(&folder, &["rev-parse", "--is-shallow-repository"])?.map_err(|reason| {
            refuse(&format!(
                "is not a git clone that can be read: {reason}\n  make one with `git clone --bare --filter=tree:0 https://github.com/llvm/llvm-project`"
            ))
        })? == "true";
        let (format, tags) = ("--format=%(refname) %(objectname) %(*objectname)", format!("{TAG_PREFIX}*"));
        let refs = answer(&folder, &[&["for-each-ref", format, &tags], &MAIN_BRANCHES[..]].concat())?;
        let refs = refs.map_err(|reason| refuse(&format!("cannot be read: {reason}")))?;
        // An annotated tag's commit comes last.
        let refs: Vec<(&str, &str)> =
            refs.lines().filter_map(|line| line.split(' ').next().zip(line.split_whitespace().last())).collect();
        let release = |name: &str| {
            let number = name.strip_prefix(TAG_PREFIX)?;
            Release::parse(number).filter(|release| release.to_string() == number)
        };
        let mut tags: Vec<_> =
            refs.iter().filter_map(|(name, hash)| Some((release(name)?, (*hash).to_owned()))).collect();
        tags.sort();
        if tags.is_empty() {
            let (kind, flag) = if is_shallow { ("is a shallow clone, and ", "--unshallow ") } else { ("", "") };
            return Err(refuse(&format!(
                "{kind}has no release tags such as llvmorg-19.1.7, which say where a fix was released\n  run `git fetch {flag}--tags` there"
            )));
        }
        let main = MAIN_BRANCHES.iter().find_map(|branch| refs.iter().find(|(name, _)| name == branch));
        let main =
            main.ok_or_else(|| refuse("has no main branch\n  run `git fetch origin main:main` there"))?.1.to_owned();
        Ok(Self { folder, is_shallow, main, tags })
    }

    /// Lists every commit of the main branch and the releases. `take` gets what git prints up to each `separator`.
    pub(super) fn list_commits(&self, options: &[&str], separator: u8, mut take: impl FnMut(&str)) -> Result<()> {
        let failed =
            |reason: String| Error::Argument(format!("git could not read {}: {reason}", self.folder.display()));
        let tips = std::iter::once(&self.main).chain(self.tags.iter().map(|(_, hash)| hash));
        let mut list = || -> io::Result<Option<String>> {
            let complaints = tempfile::NamedTempFile::new()?;
            let mut command = git(&self.folder);
            command.arg("rev-list").args(options).args(tips.clone()).arg("--");
            let mut child = command.stdout(Stdio::piped()).stderr(complaints.reopen()?).spawn()?;
            for record in child.stdout.take().map(BufReader::new).into_iter().flat_map(|out| out.split(separator)) {
                take(&String::from_utf8_lossy(&record?));
            }
            let has_failed = !child.wait()?.success();
            Ok(has_failed.then_some(first_line(&std::fs::read(complaints.path())?)))
        };
        list().map_err(|error| failed(error.to_string()))?.map_or(Ok(()), |complaint| Err(failed(complaint)))
    }
}

fn git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.arg("-C").arg(folder).arg("--no-replace-objects").args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
    command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_OPTIONAL_LOCKS", "0").stdin(Stdio::null());
    for variable in OTHER_REPOSITORY {
        command.env_remove(variable);
    }
    command
}

/// What git prints, or its complaint.
fn answer(folder: &Path, arguments: &[&str]) -> Result<std::result::Result<String, String>> {
    let output = git(folder).args(arguments).output();
    let output = output.map_err(|error| Error::Argument(format!("git could not be run: {error}\n  install git")))?;
    let printed = String::from_utf8_lossy(&output.stdout).trim_end().to_owned();
    Ok(if output.status.success() { Ok(printed) } else { Err(first_line(&output.stderr)) })
}

fn first_line(complaints: &[u8]) -> String {
    String::from_utf8_lossy(complaints).lines().next().unwrap_or_default().trim_start_matches("fatal: ").to_owned()
}
