//! `kb import git`, with real clones, and the fix line.

#![cfg(unix)]

use std::process::Command;

use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::fixtures::{Build, RELEASE, closed, commented, crash, fixed, issue, with};

const IMPORT: [&str; 5] = ["import", "git", "clone", "--repo", "llvm/llvm-project"];

/// A sandbox that has git on its `PATH`, and a repository in `clone`.
struct Project {
    sandbox: Sandbox,
    hashes: Vec<String>,
}

impl Project {
    fn new(steps: &[&str]) -> Self {
        let sandbox = Sandbox::new();
        let folders = std::env::var_os("PATH").unwrap();
        let git = std::env::split_paths(&folders).find_map(|folder| folder.join("git").canonicalize().ok());
        std::fs::create_dir(sandbox.path("bin")).unwrap();
        std::os::unix::fs::symlink(git.expect("git is installed"), sandbox.path("bin/git")).unwrap();
        let mut project = Self { sandbox, hashes: Vec::new() };
        project.git(".", &["init", "-b", "main", "clone"]);
        project.go_on(steps);
        project
    }

    fn git(&self, folder: &str, arguments: &[&str]) -> String {
        let mut git = Command::new("git");
        git.current_dir(self.sandbox.path(folder)).env("GIT_CONFIG_GLOBAL", "/dev/null").env_remove("GIT_DIR");
        git.env("GIT_COMMITTER_DATE", "2024-10-01T12:00:00Z");
        let output =
            git.args(["-c", "user.name=a", "-c", "user.email=a@example.org"]).args(arguments).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    /// A step is `tag 19.1.0`, `branch 19`, `on main`, or a commit's message, in which `{2}` is the third commit's hash.
    fn go_on(&mut self, steps: &[&str]) {
        for step in steps {
            match step.split_once(' ') {
                Some(("tag", release)) => {
                    _ = self.git("clone", &["tag", "-am", "A release", &format!("llvmorg-{release}")])
                }
                Some(("branch", name)) => _ = self.git("clone", &["checkout", "-b", name]),
                Some(("on", name)) => _ = self.git("clone", &["checkout", name]),
                _ => {
                    let hashes = self.hashes.iter().enumerate();
                    let message =
                        hashes.fold(step.to_string(), |text, (n, hash)| text.replace(&format!("{{{n}}}"), hash));
                    self.git("clone", &["commit", "--allow-empty", "-m", &message]);
                    self.hashes.push(self.git("clone", &["rev-parse", "HEAD"]));
                }
            }
        }
    }

    fn fixed_in(&self, number: u64) -> Value {
        self.sandbox.json(&["show", &number.to_string()])["fixed_in"].take()
    }
}

fn on(version: &'static str, bug: u64) -> String {
    crash(bug, Build { version, ..RELEASE })
}

const BACKPORT: [&str; 13] = [
    "Start",
    "branch 19",
    "tag 19.1.0",
    "on main",
    "[Sema] Check packs (#90)\n\nFixes #7",
    "branch 20",
    "tag 20.1.0-rc1",
    "Bump",
    "tag 20.1.0",
    "on 19",
    "[Sema] Check packs (#90)\n\nFixes #7\n\n(cherry picked from commit {1})",
    "tag 19.1.2",
    "on main",
];

#[test]
fn a_backport_names_its_point_release_for_an_issue_that_arrives_later() {
    let Project { sandbox, hashes } = Project::new(&BACKPORT);
    sandbox.run(&IMPORT).expect(0, &["read 4 commits and 3 releases; found the fix of 1 issue"]);
    sandbox.import(&[closed(issue(7, 7), "2026-03-01")]);
    let found = &sandbox.answer(&on("19.1.0", 7))["matches"][0];
    assert_eq!(found["fixed_in"], json!(["19.1.2", "20.1.0"]));
    assert_eq!(found["fix"], format!("https://github.com/llvm/llvm-project/commit/{}", hashes[1]));
    assert_eq!(json!([found["outlook"]["try_release"], found["outlook"]["try_version"]]), json!(["19.1.2", 19]));
    let line = format!(
        "in 19.1.2 and 20.1.0, by commit {} (pull request 90); your clang 19.1.0 is older than the fix: try 19.1.2",
        &hashes[1][..9]
    );
    sandbox.run(&["match", "query.log"]).expect(0, &[&line]);
    for version in ["19.1.2", "21.1.0"] {
        assert_eq!(sandbox.answer(&on(version, 7))["matches"][0]["outlook"]["kind"], "fixed-earlier");
    }
    assert_eq!(sandbox.json(&["search", "Gadget7"])["fixed_in"], found["fixed_in"]);
}

#[test]
fn reverts_and_second_tries_are_followed() {
    let project = Project::new(&[
        "One (#91)\n\nFixes #1",
        "Two (#92)\n\nFixes #2",
        "Three (#93)\n\nFixes #3",
        "Four (#94)\n\nFixes #4",
        "Five, in part (#95)\n\nFixes #5",
        "Revert \"One (#91)\"\n\nThis reverts commit {0}.\nFixes #6",
        "Revert \"Two\" (#96)\n\nReverts llvm/llvm-project#92",
        "Revert \"Three\"",
        "branch 19",
        "tag 19.1.0",
        "Revert \"Four (#94)\"\n\nThis reverts commit {3}.",
        "tag 19.1.1",
        "on main",
        "Reapply \"Two\" (#96) (#97)\n\nThis reverts commit {6}.",
        "Reland \"Three (#93)\" (#98)",
        "The rest of five\n\nCloses #5",
        "branch 20",
        "tag 20.1.0",
        "on main",
        "Eight (#99)",
        "branch 21",
        "tag 21.1.0",
    ]);
    let mut issues = Vec::from_iter((1..=6).map(|number| fixed(issue(number, number), "2024-10-01")));
    issues.push(commented(closed(issue(8, 8), "2024-10-01"), "Fixed by #99."));
    project.sandbox.import(&issues);
    project.sandbox.json(&IMPORT);
    let expected = json!([[], ["20.1.0"], ["20.1.0"], ["20.1.0"], ["20.1.0"], ["19.1.0"], ["21.1.0"]]);
    assert_eq!(json!([1, 2, 3, 4, 5, 6, 8].map(|number| project.fixed_in(number))), expected);
    assert!(project.sandbox.json(&["show", "2"])["fix"].as_str().unwrap().ends_with(&project.hashes[9]));
    assert_eq!(project.sandbox.answer(&on("17.0.6", 1))["matches"][0]["outlook"], Value::Null);
    project.sandbox.run(&["match", "query.log"]).expect(0, &["was reverted"]);
}

#[test]
fn a_sync_reads_a_bare_treeless_clone_again_and_changes_nothing_there() {
    let mut project = Project::new(&BACKPORT[..5]);
    project.git("clone", &["config", "uploadpack.allowFilter", "true"]);
    let origin = format!("file://{}", project.sandbox.path("clone").display());
    project.git(".", &["clone", "--bare", "--filter=tree:0", &origin, "bare"]);
    project.sandbox.import(&[closed(issue(7, 7), "2024-10-01")]);
    let listing = |project: &Project| {
        Command::new("ls").args(["-lR", "--full-time"]).arg(project.sandbox.path("bare")).output().unwrap()
    };
    let before = listing(&project);
    project.sandbox.json(&["import", "git", "bare", "--repo", "llvm/llvm-project"]);
    assert_eq!(listing(&project), before);
    assert_eq!(project.fixed_in(7), json!([]));
    assert_eq!(project.sandbox.answer(&on("19.1.0", 7))["matches"][0]["outlook"]["try_version"], 20);

    project.go_on(&BACKPORT[5..]);
    project.git("bare", &["fetch", "--tags", "origin", "main:main"]);
    project.sandbox.run(&["sync"]).expect(0, &[]);
    assert_eq!(project.fixed_in(7), json!(["19.1.2", "20.1.0"]));
}

#[test]
fn fixes_travel_in_a_snapshot_and_the_clones_folder_does_not() {
    let Project { sandbox, .. } = Project::new(&BACKPORT);
    sandbox.import(&[closed(issue(7, 7), "2024-10-01"), commented(closed(issue(8, 8), "2024-10-01"), "Fixed by #90")]);
    sandbox.json(&IMPORT);
    for options in [&[][..], &["--crashes"]] {
        assert!(!sandbox.exported(options).contains("/clone"));
        let reader = Sandbox::new();
        reader.json(&["import", "files", sandbox.path("contents.zst").to_str().unwrap()]);
        assert_eq!(["7", "8"].map(|id| reader.json(&["show", id])["fixed_in"][0].take()), ["19.1.2", "19.1.2"]);
    }
}

#[test]
fn fixes_apply_to_the_starter_set() {
    let log = include_str!("../data/examples/crash.log");
    let id = Sandbox::new().answer(log)["matches"][0]["id"].as_str().unwrap().to_owned();
    let Project { sandbox, .. } = Project::new(&[&format!("A fix\n\nFixes {id}"), "tag 98.1.0"]);
    sandbox.json(&IMPORT);
    assert_eq!(sandbox.answer(log)["matches"][0]["fixed_in"], json!(["98.1.0"]));
    assert_eq!(sandbox.json(&["show", &id])["fixed_in"], json!(["98.1.0"]));
}

#[test]
fn what_is_no_clone_or_has_no_tags_is_refused_before_a_store_is_made() {
    let project = Project::new(&BACKPORT);
    let origin = format!("file://{}", project.sandbox.path("clone").display());
    project.git(".", &["clone", "--depth=1", "--no-tags", &origin, "shallow"]);
    project.sandbox.write("plain/a.txt", "");
    for (folder, words) in
        [("plain", "is not a git clone"), ("shallow", "git fetch --unshallow --tags"), ("nowhere", "cannot be read")]
    {
        project.sandbox.run(&["import", "git", folder, "--repo", "llvm/llvm-project"]).expect(2, &[folder, words]);
    }
    assert!(!project.sandbox.path("db").exists());
}

#[test]
fn a_likely_match_has_a_fix_line_and_the_threads_workaround_and_a_weak_one_has_neither() {
    let sandbox = Sandbox::with(&[
        commented(issue(1, 1), "Same here. It goes away with `-fno-vectorize`."),
        with(fixed(issue(2, 2), "2024-03-10"), json!({ "url": "https://github.com/acme/app/issues/2" })),
    ]);
    let run = |bug| sandbox.write("a.log", crash(bug, RELEASE)).run(&["match", "--limit", "2", "a.log"]);
    let open =
        run(1).expect(0, &["not known: the issue is open", "has not checked: \"It goes away with `-fno-vectorize`.\""]);
    assert_eq!(open.out.matches("  fixed  ").count(), 1, "{}", open.out);
    assert!(!run(2).expect(0, &["not known: the issue is closed"]).out.contains("-fno-vectorize"));
}
