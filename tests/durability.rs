//! Nothing is lost to a kill, a full disk, a damaged file or a second process.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::time::Instant;

use serde_json::{Value, json};

use crate::support::fixtures::{RELEASE, closed, crash, id, issue, issues, json_lines, with};
use crate::support::http::Reply;
use crate::support::tracker::Tracker;
use crate::support::{Run, Sandbox, wait_until};

fn index_files(sandbox: &Sandbox) -> Vec<PathBuf> {
    fs::read_dir(sandbox.path("db/index")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn answers(sandbox: &Sandbox) -> Vec<Value> {
    [1, 20, 140].map(|bug| sandbox.answer(&crash(bug, RELEASE))).to_vec()
}

/// SQLite keeps its journal only while a transaction is being written.
fn is_writing_store(sandbox: &Sandbox) -> bool {
    sandbox.path("db/kb.sqlite-journal").exists()
}

/// The index has a segment file that its last commit does not name.
fn is_writing_index(sandbox: &Sandbox) -> bool {
    let files = index_files(sandbox);
    let committed = fs::read_to_string(sandbox.path("db/index/meta.json")).unwrap_or_default().replace('-', "");
    let segments = files.iter().filter(|file| file.extension().is_some_and(|extension| extension == "store"));
    segments.filter_map(|file| file.file_stem()?.to_str()).any(|segment| !committed.contains(segment))
}

/// Kills `arguments` as soon as it is seen writing. Says whether the write was left unfinished.
fn kill_mid_write(sandbox: &Sandbox, arguments: &[&str], is_writing: fn(&Sandbox) -> bool) -> bool {
    assert!(!is_writing(sandbox));
    let mut child = sandbox.spawn(arguments);
    while !is_writing(sandbox) && child.try_wait().unwrap().is_none() {}
    child.kill().unwrap();
    child.wait().unwrap();
    is_writing(sandbox)
}

/// Kills `arguments` inside a write, and at moments spread over the time that it takes on `clean`.
/// Then lets it finish.
fn check_kills(sandbox: &Sandbox, clean: &Sandbox, arguments: &[&str], is_writing: fn(&Sandbox) -> bool) {
    assert!((0..50).any(|_| kill_mid_write(sandbox, arguments, is_writing)), "{arguments:?} was never caught writing");
    let start = Instant::now();
    clean.run(arguments).expect(0, &[]);
    let duration = start.elapsed();
    let mut issues = 0;
    for percent in [7, 41, 23, 88, 16, 64, 33, 52] {
        let mut child = sandbox.spawn(arguments);
        std::thread::sleep(duration * percent / 100);
        child.kill().unwrap();
        child.wait().unwrap();
        let stats = sandbox.json(&["stats"]);
        assert!(stats["issues"].as_u64().unwrap() >= issues && stats["notes"] == 1, "{arguments:?}: {stats}");
        issues = stats["issues"].as_u64().unwrap();
    }
    sandbox.run(arguments).expect(0, &[]);
    let reports = |sandbox: &Sandbox| {
        sandbox.contents().into_iter().filter(|line| line.starts_with("{\"report\"")).collect::<Vec<_>>()
    };
    assert_eq!(reports(sandbox), reports(clean), "{arguments:?}");
    assert_eq!(answers(sandbox), answers(clean), "{arguments:?}");
}

#[test]
fn a_kill_at_any_moment_of_import_sync_or_rebuild_loses_nothing() {
    let tracker = Tracker::start(issues(2));
    let [sandbox, clean] = [(); 2].map(|()| {
        let sandbox = Sandbox::new();
        sandbox.write("many.jsonl", json_lines(&issues(600))).json(&tracker.import(&[]));
        sandbox.json(&["note", "1", "Use -O1"]);
        sandbox
    });
    check_kills(&sandbox, &clean, &["import", "files", "many.jsonl"], is_writing_store);
    for number in 1..150 {
        tracker.put(with(closed(issue(number, number), "2024-06-01"), json!({ "updatedAt": "2024-06-01T12:00:00Z" })));
    }
    check_kills(&sandbox, &clean, &["sync"], is_writing_store);
    check_kills(&sandbox, &clean, &["rebuild"], is_writing_index);
}

/// A limit on file size makes writes fail as a full disk does, and needs no privilege.
#[cfg(unix)]
#[test]
fn a_full_disk_is_a_clear_error_and_harms_neither_the_store_nor_an_earlier_export() {
    let sandbox = Sandbox::with(&issues(200));
    let cramped = |blocks: u64, arguments: &str| sandbox.after(&format!("trap '' XFSZ; ulimit -f {blocks}"), arguments);
    let (contents, before) = (sandbox.contents(), answers(&sandbox));
    let exported = fs::read(sandbox.path("contents.zst")).unwrap();

    cramped(1, "export contents.zst").expect(2, &["cannot write to contents.zst", "free some space"]);
    assert_eq!(fs::read(sandbox.path("contents.zst")).unwrap(), exported);
    assert!(
        fs::read_dir(sandbox.path("")).unwrap().all(|entry| !entry
            .unwrap()
            .file_name()
            .to_string_lossy()
            .starts_with(".kb"))
    );

    sandbox.write("many.jsonl", json_lines(&issues(3000)));
    cramped(fs::metadata(sandbox.path("db/kb.sqlite")).unwrap().len() / 512, "import files many.jsonl")
        .expect(2, &["cannot write", "free some space"]);
    assert_eq!((sandbox.contents(), answers(&sandbox)), (contents, before.clone()));

    fs::remove_dir_all(sandbox.path("db/index")).unwrap();
    assert_eq!(cramped(1, "match --json query.log").expect(0, &[]).rows()[0]["crashes"][0], before[2]);
}

#[test]
fn a_deleted_truncated_or_outdated_index_is_rebuilt() {
    let sandbox = Sandbox::with(&issues(30));
    let earlier: Vec<_> = index_files(&sandbox).into_iter().map(|path| (fs::read(&path).unwrap(), path)).collect();
    sandbox.import(&issues(150));
    let expected = answers(&sandbox);
    let edit_meta = |from: &str, to: &str| {
        let meta = fs::read_to_string(sandbox.path("db/index/meta.json")).unwrap();
        assert!(meta.contains(from));
        sandbox.write("db/index/meta.json", meta.replace(from, to));
    };
    let truncate = |extension: &str| {
        for path in index_files(&sandbox).iter().filter(|path| path.extension().is_some_and(|found| found == extension))
        {
            fs::File::options().write(true).open(path).unwrap().set_len(20).unwrap();
        }
    };
    let damages: [&dyn Fn(); 4] = [
        &|| earlier.iter().for_each(|(bytes, path)| fs::write(path, bytes).unwrap()),
        &|| fs::remove_dir_all(sandbox.path("db/index")).unwrap(),
        &|| edit_meta("\\\"reader\\\":", "\\\"reader\\\":9"),
        &|| edit_meta("\\\"store\\\":\\\"", "\\\"store\\\":\\\"another"),
    ];
    for damage in damages {
        damage();
        assert_eq!(answers(&sandbox), expected);
    }
    for extension in ["json", "idx", "term", "pos", "store", "fast", "fieldnorm"] {
        truncate(extension);
        sandbox.run(&["search", "\"it crashes\""]).expect(0, &["being rebuilt", "150 issues"]);
    }
}

#[test]
fn a_damaged_or_newer_store_is_refused_and_left_untouched() {
    let sandbox = Sandbox::with(&issues(100));
    let good = fs::read(sandbox.path("db/kb.sqlite")).unwrap();
    let overwritten = |range: std::ops::Range<usize>, byte| {
        let mut bytes = good.clone();
        bytes[range].fill(byte);
        bytes
    };
    sandbox.write("a.log", crash(1, RELEASE));
    let cases = [
        (overwritten(0..100, b'x'), "is damaged"),
        (good[..good.len() / 2].to_vec(), "is damaged"),
        (Vec::new(), "is damaged"),
        (overwritten(63..64, 99), "newer kb"),
    ];
    for (bytes, text) in cases {
        sandbox.write("db/kb.sqlite", &bytes);
        for arguments in [&["match", "a.log"][..], &["import", "files", "issues.jsonl"], &["rebuild"], &["export"]] {
            sandbox.run(arguments).expect(2, &[text]);
        }
        assert_eq!(fs::read(sandbox.path("db/kb.sqlite")).unwrap(), bytes);
    }
    let deep = overwritten(good.len() - 16384..good.len(), 0xff);
    sandbox
        .write("db/kb.sqlite", &deep)
        .run(&["import", "files", "issues.jsonl"])
        .expect(2, &["is damaged", "left untouched"]);
    assert_eq!(fs::read(sandbox.path("db/kb.sqlite")).unwrap(), deep);
}

#[test]
fn a_second_writer_says_whom_it_waits_for_while_readers_go_on() {
    let (tracker, sandbox) = (Tracker::start(issues(60)), Sandbox::new());
    tracker.script([None, Some(Reply::Silence)]);
    let mut first = sandbox.spawn(&tracker.import(&[]));
    wait_until(|| tracker.server.count() == 2);
    let mut second = sandbox.spawn(&["note", "1", "Use -O1"]);
    let told = BufReader::new(second.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
    assert!(told.contains(&format!("waiting for kb import github (process {})", first.id())), "{told}");
    sandbox.run(&["search", "gadget7"]).expect(0, &[&id(7)]);
    first.kill().unwrap();
    first.wait().unwrap();
    Run::from(second.wait_with_output().unwrap()).expect(0, &["Use -O1"]);
}

#[test]
fn fifty_readers_at_once_all_succeed_during_an_import_and_during_a_rebuild() {
    let sandbox = Sandbox::with(&issues(20));
    sandbox.write("a.log", crash(7, RELEASE)).write("many.jsonl", json_lines(&issues(4000)));
    let read_fifty = || {
        let readers: Vec<_> = (0..50)
            .map(|index| sandbox.spawn(if index % 2 == 0 { &["match", "a.log"] } else { &["search", "gadget7"] }))
            .collect();
        readers.into_iter().for_each(|reader| _ = Run::from(reader.wait_with_output().unwrap()).expect(0, &[&id(7)]));
    };
    fs::remove_dir_all(sandbox.path("db/index")).unwrap();
    read_fifty();
    let import = sandbox.spawn(&["import", "files", "many.jsonl"]);
    read_fifty();
    Run::from(import.wait_with_output().unwrap()).expect(0, &["3980 new"]);
}

#[cfg(unix)]
#[test]
fn a_colleague_reads_the_owners_index_and_gets_by_without_one() {
    let sandbox = Sandbox::new();
    sandbox.write("issues.jsonl", json_lines(&issues(5))).write("a.log", crash(1, RELEASE));
    sandbox.after("umask 022", "import files issues.jsonl").expect(0, &["5 new"]);
    assert!(!sandbox.as_colleague(&["match", "a.log"]).expect(0, &[&id(1)]).err.contains("rebuilt"));
    sandbox.as_colleague(&["note", "1", "text"]).expect(2, &["read-only"]);
    fs::remove_dir_all(sandbox.path("db/index")).unwrap();
    sandbox.as_colleague(&["search", "gadget2"]).expect(0, &[&id(2), "rebuilt"]);
}

/// Their index is too large to be checked on every opening.
fn wordy_issues() -> Vec<Value> {
    let words = |issue: u64| {
        (0..2500)
            .map(|word| format!("w{:x} ", (issue * 2500 + word).wrapping_mul(0x9e37_79b9_7f4a_7c15)))
            .collect::<String>()
    };
    issues(150).into_iter().zip(0..).map(|(issue, index)| with(issue, json!({ "comments": [words(index)] }))).collect()
}

#[test]
fn a_sync_mends_damage_that_no_search_would_meet() {
    let (tracker, sandbox) = (Tracker::start(issues(1)), Sandbox::new());
    sandbox.json(&tracker.import(&[]));
    sandbox.import(&wordy_issues());
    let is_positions = |path: &&PathBuf| path.extension().is_some_and(|ending| ending == "pos");
    let path = index_files(&sandbox)
        .iter()
        .filter(is_positions)
        .max_by_key(|path| fs::metadata(path).unwrap().len())
        .unwrap()
        .clone();
    let (mut bytes, modified) = (fs::read(&path).unwrap(), fs::metadata(&path).unwrap().modified().unwrap());
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    fs::write(&path, &bytes).unwrap();
    fs::File::options().write(true).open(&path).unwrap().set_modified(modified).unwrap();
    assert!(!sandbox.run(&["stats"]).err.contains("rebuilt"));
    sandbox.run(&["sync"]).expect(0, &["rebuilt"]);
    assert!(index_files(&sandbox).iter().all(|path| fs::read(path).ok().as_ref() != Some(&bytes)));
}

#[test]
fn damage_within_an_index_file_is_mended_even_if_no_date_shows_it() {
    // In the larger index, reading has to fail first.
    for (sandbox, extensions) in [
        (Sandbox::with(&issues(150)), &["idx", "term", "pos", "store", "fast"][..]),
        (Sandbox::with(&wordy_issues()), &["store"]),
    ] {
        let expected = answers(&sandbox);
        for extension in extensions {
            for path in
                index_files(&sandbox).iter().filter(|path| path.extension().is_some_and(|found| found == *extension))
            {
                let (mut bytes, modified) = (fs::read(path).unwrap(), fs::metadata(path).unwrap().modified().unwrap());
                let half = bytes.len() / 2;
                bytes[..half].fill(0xff);
                fs::write(path, bytes).unwrap();
                fs::File::options().write(true).open(path).unwrap().set_modified(modified).unwrap();
            }
            let told = if extensions.len() == 1 { "index is damaged" } else { "being rebuilt" };
            assert!(
                !sandbox
                    .run(&["search", "\"it crashes\""])
                    .expect(0, &[told, "150 issues"])
                    .err
                    .contains("panicked at")
            );
            assert_eq!(answers(&sandbox), expected, "{extension}");
        }
    }
}

#[test]
fn a_rebuild_goes_on_past_a_segment_file_that_cannot_be_deleted() {
    let sandbox = Sandbox::with(&issues(1));
    // No system deletes a folder as a file, as Windows does not delete a mapped one.
    sandbox.write(&format!("db/index/{}.idx/inside", "0".repeat(32)), "");
    assert_eq!(sandbox.json(&["rebuild"])["issues"], 1);
}
