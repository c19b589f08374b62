//! The folder that `kb reduce` writes. It is meant to be public, so even the file by which a run resumes has no path in it.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};
use kb_runner::{Case, Family, UserCommand};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

pub const REPORT: &str = "report.md";
pub const LOG: &str = "crash.log";
pub const CRASH_SCRIPT: &str = "crash.sh";
pub const TEST_SCRIPT: &str = "interesting.sh";
const STATE: &str = ".kb-reduce.json";

pub struct CaseFolder {
    pub path: PathBuf,
    /// A digest of the user's command.
    command: String,
}

#[derive(Serialize, Deserialize)]
struct State {
    command: String,
    tool: String,
    case: Case,
}

impl CaseFolder {
    /// Refuses a folder that holds anything but an earlier run for these `commands`. Creates nothing.
    pub fn open(path: &Path, commands: &[UserCommand]) -> Result<Self> {
        let words = Vec::from_iter(commands.iter().map(|command| (&command.folder, &command.words)));
        let folder =
            Self { path: path.to_owned(), command: format!("{:016x}", xxh3_64(format!("{words:?}").as_bytes())) };
        if path.exists()
            && path
                .read_dir()
                .with_context(|| format!("{} cannot be used as a folder", path.display()))?
                .next()
                .is_some()
        {
            match folder.state() {
                None => bail!("{} is not empty\n  give --output a new folder", path.display()),
                Some(state) if state.command != folder.command => {
                    bail!("{} holds the reduction of another command\n  give --output a new folder", path.display())
                }
                Some(_) => {}
            }
        }
        Ok(folder)
    }

    /// The case that an earlier run left, with any edits since.
    pub fn earlier(&self) -> Option<Case> {
        let State { tool, case, .. } = self.state()?;
        Some(Case { program: tool.into(), text: std::fs::read_to_string(self.path.join(&case.name)).ok()?, ..case })
    }

    /// Replaces the case, also one of another name.
    pub fn save(&self, case: &Case) -> Result<()> {
        let replaced = self.state().map(|state| state.case.name).filter(|name| *name != case.name);
        let tool = case.family().map_or("", Family::name).to_owned();
        self.write(STATE, &serde_json::to_string(&State { command: self.command.clone(), tool, case: case.clone() })?)?;
        self.write(&case.name, &case.text)?;
        replaced.map_or(Ok(()), |name| Ok(std::fs::remove_file(self.path.join(name))?))
    }

    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        let path = self.path.join(name);
        let write =
            |()| if name.ends_with(".sh") { kb_runner::write_script(&path, text) } else { std::fs::write(&path, text) };
        std::fs::create_dir_all(&self.path).and_then(write).with_context(|| format!("cannot write {}", path.display()))
    }

    fn state(&self) -> Option<State> {
        let state: State = serde_json::from_slice(&std::fs::read(self.path.join(STATE)).ok()?).ok()?;
        let is_kbs_name = state.case.name.starts_with("case.") && !state.case.name.contains(['/', '\\']);
        is_kbs_name.then_some(state)
    }
}
