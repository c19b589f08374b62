//! Every log in `forms/` must read as the JSON beside it says. A new form is a new pair of files.

use std::fs;
use std::path::Path;

use kb_crash::Crash;
use serde_json::{Map, Value, json};

fn holds(key: &str, wanted: &Value, crashes: &[Crash]) -> bool {
    let crash = crashes.first().cloned().unwrap_or_default();
    let names: Vec<&str> = crash.frames.iter().filter_map(|frame| frame.function.as_deref()).collect();
    let list = || wanted.as_array().unwrap().iter().map(|name| name.as_str().unwrap());
    match key {
        "form" => true,
        "crashes" => *wanted == crashes.len(),
        "kind" => *wanted == crash.kind.as_str(),
        "message" => *wanted == json!(crash.message),
        "message_contains" => {
            crash.message.unwrap_or_default().replace(' ', "").contains(&wanted.as_str().unwrap().replace(' ', ""))
        }
        "source_file" => *wanted == json!(crash.source_file),
        "pass" => *wanted == json!(crash.pass),
        "inferred_pass" => *wanted == json!(crash.inferred_pass),
        "tool" => *wanted == json!(crash.tool),
        "version" => *wanted == json!(crash.version),
        "target" => *wanted == json!(crash.target),
        "version_line" => *wanted == json!(crash.version_line),
        "reproducers" => *wanted == json!(crash.reproducers),
        "full_disk" => *wanted == crash.suggests_full_disk(),
        "frames" => {
            let frame = |frame: &kb_crash::Frame| json!({ "function": frame.function, "module": frame.module, "offset": frame.offset });
            *wanted == Value::from_iter(crash.frames.iter().map(frame))
        }
        "first_frame" => *wanted == json!(names.first()),
        "frames_include" => {
            let mut rest = names.iter();
            list().all(|name| rest.any(|found| *found == name))
        }
        "frames_exclude" => list().all(|name| !names.contains(&name)),
        other => panic!("unknown key {other}"),
    }
}

#[test]
fn every_form_reads_as_expected() {
    let (mut forms, mut faults) = (0, Vec::new());
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/forms")).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "log") {
            forms += 1;
            let crashes = kb_crash::read(&fs::read_to_string(&path).unwrap()).crashes;
            let expected: Map<String, Value> =
                serde_json::from_slice(&fs::read(path.with_extension("json")).unwrap()).unwrap();
            let wrong = expected.iter().filter(|(key, wanted)| !holds(key, wanted, &crashes));
            faults.extend(
                wrong.map(|(key, wanted)| format!("{}: {key} should be {wanted}", path.file_name().unwrap().display())),
            );
        }
    }
    assert!(forms > 60, "the fixtures are missing");
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn odd_spaces_lose_no_crash_that_lacks_the_usual_words() {
    for log in [
        include_str!("forms/gnat-bug-box.log"),
        include_str!("forms/gcc-bare-check-in-diagnostic.log"),
        include_str!("forms/gcc-spill-failure.log"),
    ] {
        let signatures = |log: &str| Vec::from_iter(kb_crash::read(log).crashes.iter().map(Crash::signature));
        for odd in [log.replace('\n', "  \n"), log.replace(' ', "\u{a0}")] {
            assert_eq!(signatures(&odd), signatures(log), "{odd}");
        }
    }
}
