//! A scratch folder with a store, and ways to run `kb` in it.

pub mod archive;
#[cfg(target_os = "linux")]
pub mod compilers;
pub mod fixtures;
pub mod http;
pub mod served;
pub mod tracker;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub const TOKEN: &str = "test-token-5ecre7";

pub struct Sandbox(TempDir);

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Sandbox {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// A sandbox whose store holds these issues.
    pub fn with(issues: &[Value]) -> Self {
        let sandbox = Self::new();
        sandbox.import(issues);
        sandbox
    }

    /// A sandbox that has imported a whole tracker with these issues, so that a crash can be `new`.
    pub fn with_tracker(issues: Vec<Value>) -> Self {
        let sandbox = Self::new();
        sandbox.json(&tracker::Tracker::start(issues).import(&[]));
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn import(&self, issues: &[Value]) -> Value {
        self.write("issues.jsonl", fixtures::json_lines(issues)).json(&[
            "import",
            "files",
            "issues.jsonl",
            "--repo",
            "llvm/llvm-project",
        ])
    }

    /// `program` with nothing from the environment that runs the tests: no token, proxy or `gh`.
    pub fn program(&self, program: impl AsRef<Path>, arguments: &[&str]) -> Command {
        let mut command = Command::new(program.as_ref());
        command
            .args(arguments)
            .current_dir(self.0.path())
            .env_clear()
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
            .env("PATH", self.path("bin"))
            .env("KB_DB", self.path("db"))
            .env("GH_ENTERPRISE_TOKEN", TOKEN)
            .env("KB_RETRY_DELAY", "0.002");
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        self.program(env!("CARGO_BIN_EXE_kb"), arguments)
    }

    pub fn spawn(&self, arguments: &[&str]) -> Child {
        self.command(arguments).spawn().unwrap()
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        Run::of(&mut self.command(arguments))
    }

    /// Runs as somebody who may read what the umask allows, and write nothing.
    #[cfg(unix)]
    pub fn as_colleague(&self, arguments: &[&str]) -> Run {
        use std::os::unix::fs::{MetadataExt, PermissionsExt};
        use std::os::unix::process::CommandExt;
        const NOBODY: u32 = 65534;
        let tool =
            |name: &str, arguments: [&Path; 3]| assert!(Command::new(name).args(arguments).status().unwrap().success());
        // Another user may not be able to reach the build folder.
        tool("cp", ["-f".as_ref(), env!("CARGO_BIN_EXE_kb").as_ref(), &self.path("kb")]);
        fs::set_permissions(self.path(""), fs::Permissions::from_mode(0o755)).unwrap();
        let mut command = self.program(self.path("kb"), arguments);
        // Root ignores permissions.
        if fs::metadata(self.path("kb")).unwrap().uid() == 0 {
            return Run::of(command.uid(NOBODY).gid(NOBODY));
        }
        tool("chmod", ["-R".as_ref(), "a-w".as_ref(), &self.path("db")]);
        let run = Run::of(&mut command);
        tool("chmod", ["-R".as_ref(), "u+w".as_ref(), &self.path("db")]);
        run
    }

    /// Runs `arguments`, which a shell splits, after the shell command `setup`.
    #[cfg(unix)]
    pub fn after(&self, setup: &str, arguments: &str) -> Run {
        Run::of(
            &mut self
                .program("/bin/sh", &["-c", &format!("{setup}; exec \"$0\" {arguments}"), env!("CARGO_BIN_EXE_kb")]),
        )
    }

    /// Runs with the named file as standard input.
    pub fn pipe(&self, name: &str, arguments: &[&str]) -> Run {
        Run::of(self.command(arguments).stdin(fs::File::open(self.path(name)).unwrap()))
    }

    /// Every line of `--json`, from a run that must not fail.
    pub fn rows(&self, arguments: &[&str]) -> Vec<Value> {
        let run = self.run(&[&["--json"], arguments].concat());
        assert!(run.code < 2, "{run:?}");
        run.rows()
    }

    pub fn json(&self, arguments: &[&str]) -> Value {
        self.rows(arguments).pop().unwrap_or_default()
    }

    /// What `match` says of the log's first crash.
    pub fn answer(&self, log: &str) -> Value {
        self.write("query.log", log).json(&["match", "query.log"])["crashes"][0].take()
    }

    /// The text of an export with these options.
    pub fn exported(&self, options: &[&str]) -> String {
        self.json(&[&["export", "contents.zst"], options].concat());
        String::from_utf8(zstd::decode_all(fs::File::open(self.path("contents.zst")).unwrap()).unwrap()).unwrap()
    }

    /// Every report and note in the store, as its export gives them, without when they were learned.
    pub fn contents(&self) -> Vec<String> {
        self.exported(&[])
            .lines()
            .filter(|line| !line.starts_with("{\"source\"") && !line.starts_with("{\"maker\""))
            .map(without_learning_time)
            .collect()
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    pub fn rows(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Asserts the exit code, and that either stream holds each of `texts`.
    #[track_caller]
    pub fn expect(self, code: i32, texts: &[&str]) -> Self {
        assert_eq!(self.code, code, "{self:#?}");
        for text in texts {
            assert!(self.out.contains(text) || self.err.contains(text), "no {text:?} in\n{}\n{}", self.out, self.err);
        }
        self
    }
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        Self {
            code: output.status.code().unwrap_or(-1),
            out: String::from_utf8_lossy(&output.stdout).into(),
            err: String::from_utf8_lossy(&output.stderr).into(),
        }
    }
}

fn without_learning_time(line: &str) -> String {
    match line.rsplit_once(",\"learned_at\":").filter(|_| line.starts_with("{\"report\"")) {
        Some((rest, _)) => format!("{rest}}}}}"),
        None => line.to_owned(),
    }
}

/// The value at `key` of each element.
pub fn column<'a>(rows: impl IntoIterator<Item = &'a Value>, key: &str) -> Vec<String> {
    rows.into_iter().map(|row| row[key].as_str().map_or_else(|| row[key].to_string(), str::to_owned)).collect()
}

/// The deadline only turns a hang into a failure.
#[track_caller]
pub fn wait_until(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(120), "waited in vain");
        std::thread::sleep(Duration::from_millis(10));
    }
}
