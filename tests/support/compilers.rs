//! Running kb with this machine's real compilers.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use super::{Run, Sandbox};

/// Crashes clang 19 at -O3, in the back end, after the SLP vectoriser has damaged it. clang 14 compiles it.
pub const SERIES: &str = include_str!("../fixtures/programs/series.c");
/// Crashes any clang, unless it is at -O0.
pub const IF_OPTIMISED: &str = "int before;\n#ifdef __OPTIMIZE__\n#pragma clang __debug crash\n#endif\n";

/// A sandbox whose folder `project` is to be built in, and whose `tmp` is the temporary folder.
pub struct Project(pub Sandbox);

impl Project {
    /// `None`, with a line that says so, if one of `programs` is not installed.
    pub fn needing(programs: &[&str]) -> Option<Self> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let is_installed = |name: &&str| std::env::split_paths(&path).any(|folder| folder.join(name).is_file());
        if let Some(missing) = programs.iter().find(|name| !is_installed(name)) {
            assert!(std::env::var_os("KB_TEST_EVERYTHING").is_none(), "{missing} is missing");
            // Not `eprintln!`, which the harness hides.
            _ = writeln!(
                std::io::stderr(),
                "skipped {}: it needs {missing}",
                std::thread::current().name().unwrap_or_default()
            );
            return None;
        }
        let sandbox = Sandbox::new();
        ["project", "tmp"].iter().for_each(|name| std::fs::create_dir(sandbox.path(name)).unwrap());
        Some(Self(sandbox))
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        self.0.write(&format!("project/{name}"), content);
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path("project").join(name)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The words of `line`, split as by a shell, with `kb` for the binary under test.
    pub fn command(&self, line: &str) -> Command {
        let words = shlex::split(line).unwrap();
        let program = if words[0] == "kb" { env!("CARGO_BIN_EXE_kb") } else { &words[0] };
        let mut command = self.0.program(program, &Vec::from_iter(words[1..].iter().map(String::as_str)));
        let kept =
            ["PATH", "HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"].map(|name| Some((name, std::env::var_os(name)?)));
        command.envs(kept.into_iter().flatten()).env("TMPDIR", self.0.path("tmp")).current_dir(self.path(""));
        command
    }

    pub fn run(&self, line: &str) -> Run {
        Run::of(&mut self.command(line))
    }

    /// Runs `kb --json` with `line`, and asserts that it changes no file and leaves none.
    #[track_caller]
    pub fn harmless(&self, line: &str, code: i32) -> Value {
        let before = self.files();
        let run = self.run(&format!("kb --json {line}")).expect(code, &[]);
        assert_eq!(self.files(), before, "{line}");
        run.rows().pop().unwrap_or_default()
    }

    /// Each file and folder of the project and of the temporary folder, with a digest of its bytes.
    pub fn files(&self) -> BTreeMap<PathBuf, Option<u64>> {
        fn walk(folder: &Path, files: &mut BTreeMap<PathBuf, Option<u64>>) {
            for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
                files.insert(path.clone(), std::fs::read(&path).ok().map(|bytes| xxhash_rust::xxh3::xxh3_64(&bytes)));
                if path.is_dir() {
                    walk(&path, files);
                }
            }
        }
        let mut files = BTreeMap::new();
        ["project", "tmp"].iter().for_each(|name| walk(&self.0.path(name), &mut files));
        files
    }

    /// Puts a shell script there that can be run.
    pub fn install(&self, name: &str, script: &str) {
        // A file that this process had open for writing may be busy when another thread forks.
        self.0.write("script", format!("#!/bin/sh\n{script}\n"));
        assert!(
            Command::new("install")
                .arg("-D")
                .args([self.0.path("script"), self.0.path(name)])
                .status()
                .unwrap()
                .success()
        );
    }
}

/// A command from `--json`, as a line.
pub fn line(words: &Value) -> String {
    shlex::try_join(words.as_array().unwrap().iter().map(|word| word.as_str().unwrap())).unwrap()
}
