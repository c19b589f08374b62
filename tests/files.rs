//! kb removes or replaces only what it can tell is its own.

use std::fs;

use crate::support::Sandbox;
use crate::support::fixtures::{id, issues};

fn names(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let mut names: Vec<_> = fs::read_dir(sandbox.path(folder))
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

#[test]
fn a_users_files_survive_in_the_stores_folder() {
    for theirs in [&["db/index/chapter.md", "db/index/meta.json", "db/kb.lock", "db/kb.sqlite.new"][..], &["db/index"]]
    {
        let sandbox = Sandbox::new();
        theirs.iter().for_each(|name| _ = sandbox.write(name, "mine"));
        for command in ["rebuild", "sync"] {
            sandbox.run(&[command]).expect(2, &[]);
        }
        assert!(!sandbox.path("db/kb.sqlite").exists());
        sandbox.import(&issues(2));
        sandbox.write("db/kb.index/mine.txt", "mine").run(&["rebuild"]).expect(0, &["2 issues"]);
        assert!(!sandbox.run(&["search", "gadget2"]).expect(0, &[&id(2)]).err.contains("rebuilt"));
        for name in theirs.iter().chain(&["db/kb.index/mine.txt"]) {
            assert_eq!(fs::read_to_string(sandbox.path(name)).unwrap(), "mine", "{name}");
        }
    }
}

#[test]
fn an_export_replaces_only_an_export() {
    let sandbox = Sandbox::with(&issues(1));
    for own in ["db/kb.sqlite", "db/../db/kb.lock", "db/kb.sqlite-journal", "db/index/meta.json"] {
        sandbox.run(&["export", own]).expect(2, &["belongs to the store"]);
    }
    fs::copy(sandbox.path("db/kb.sqlite"), sandbox.path("another.sqlite")).unwrap();
    sandbox.write("notes.zst", zstd::encode_all(&b"mine"[..], 1).unwrap());
    for other in ["issues.jsonl", "another.sqlite", "notes.zst"] {
        sandbox.run(&["export", other]).expect(2, &["is not an export"]);
    }
    for _ in ["new", "again"] {
        sandbox.run(&["export", "db/backup"]).expect(0, &["wrote"]);
    }
}

#[cfg(unix)]
#[test]
fn an_export_keeps_its_targets_mode_and_link_and_a_killed_one_leaves_nothing() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let sandbox = Sandbox::with(&issues(200));
    let mode = || fs::metadata(sandbox.path("shared/real")).unwrap().permissions().mode() & 0o777;
    fs::create_dir(sandbox.path("shared")).unwrap();
    symlink("shared/real", sandbox.path("link")).unwrap();
    sandbox.after("umask 027", "export link").expect(0, &[]);
    assert_eq!(mode(), 0o640);
    fs::set_permissions(sandbox.path("shared/real"), fs::Permissions::from_mode(0o600)).unwrap();
    sandbox.run(&["export", "link"]).expect(0, &[]);
    assert_eq!((mode(), sandbox.path("link").is_symlink()), (0o600, true));

    // Past the limit on a file's size, the kernel kills the writer.
    let before = fs::read(sandbox.path("shared/real")).unwrap();
    sandbox.after("ulimit -c 0; ulimit -f 1", "export link").expect(-1, &[]);
    assert_eq!(
        (names(&sandbox, "shared"), fs::read(sandbox.path("shared/real")).unwrap()),
        (vec!["real".to_owned()], before)
    );

    symlink("db/kb.sqlite", sandbox.path("trap")).unwrap();
    sandbox.run(&["export", "trap"]).expect(2, &["belongs to the store"]);
}
