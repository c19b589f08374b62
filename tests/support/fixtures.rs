//! Invented crashes and issues. Each `bug` number has a message and a stack of its own.

use serde_json::{Value, json};

pub fn id(number: u64) -> String {
    format!("llvm/llvm-project#{number}")
}

pub fn url(number: u64) -> String {
    format!("https://github.com/llvm/llvm-project/issues/{number}")
}

/// One build of one compiler.
#[derive(Clone, Copy)]
pub struct Build {
    pub version: &'static str,
    pub has_assertions: bool,
    pub has_symbols: bool,
}

pub const TRUNK: Build = Build { version: "19.0.0git", has_assertions: true, has_symbols: true };
pub const RELEASE: Build = Build { version: "17.0.6", has_assertions: false, has_symbols: true };

pub fn frames(bug: u64) -> Vec<String> {
    ["foldWidget", "visitWidget", "combineAll", "runImpl"]
        .map(|method| format!("llvm::Gadget{bug}::{method}{bug}"))
        .to_vec()
}

pub fn crash(bug: u64, build: Build) -> String {
    log(&format!("Width > 0 && \"gadget{bug} has no width{bug}\""), "Gadget.cpp", &frames(bug), build)
}

pub fn log(condition: &str, file: &str, frames: &[String], build: Build) -> String {
    let mut text = String::new();
    if build.has_assertions {
        text += &format!("clang: /src/llvm/lib/{file}:41: void {}(): Assertion `{condition}' failed.\n", frames[0]);
    }
    text += "PLEASE submit a bug report to https://github.com/llvm/llvm-project/issues/ and include the crash backtrace.\nStack dump:\n";
    text += "0.\tProgram arguments: /home/ann/bin/clang -O2 -I/home/ann/include -Wall -c /scratch/ann/widget.c -o widget.o\n1.\t<eof> parser at end of file\n";
    text += "2.\tRunning pass 'Combine redundant instructions' on function '@f'\n";
    let all = ["llvm::sys::PrintStackTrace", "__restore_rt"]
        .into_iter()
        .chain(frames.iter().map(String::as_str))
        .chain(["llvm::FPPassManager::runOnFunction", "main"]);
    for (depth, name) in all.enumerate() {
        let offset = format!("{name}{}", build.version)
            .bytes()
            .fold(7_u32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()))
            >> 8;
        let name = if build.has_symbols || depth < 2 { format!("{name}(int) ") } else { String::new() };
        text += &format!(" #{depth} 0x00005500{offset:08x} {name}(/home/ann/bin/clang+{offset:#x})\n");
    }
    text + &format!(
        "clang: error: clang frontend command failed with exit code 139 (use -v to see invocation)\nclang version {}\nTarget: x86_64-pc-linux-gnu\nclang: note: diagnostic msg: /home/ann/tmp/widget-1a2b.c\n",
        build.version
    )
}

/// An open issue that shows `bug`, in the shape of `gh issue list --json`.
pub fn issue(number: u64, bug: u64) -> Value {
    json!({
        "number": number, "url": url(number), "title": format!("Gadget{bug} breaks"), "state": "OPEN",
        "body": format!("It crashes:\n```\n{}```\n", crash(bug, TRUNK)), "labels": [{ "name": "crash" }], "comments": [],
    })
}

/// Issues 1 to `count`, each with the bug of its own number.
pub fn issues(count: u64) -> Vec<Value> {
    (1..=count).map(|number| issue(number, number)).collect()
}

/// `issue` with the keys of `changes` replaced.
pub fn with(mut issue: Value, changes: Value) -> Value {
    issue.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    issue
}

pub fn closed(issue: Value, day: &str) -> Value {
    with(issue, json!({ "state": "CLOSED", "closedAt": format!("{day}T12:00:00Z") }))
}

/// Closed, with a comment that says why.
pub fn fixed(issue: Value, day: &str) -> Value {
    commented(closed(issue, day), "Fixed on main.")
}

pub fn commented(issue: Value, comment: &str) -> Value {
    with(issue, json!({ "comments": [{ "body": comment }] }))
}

pub fn json_lines(issues: &[Value]) -> String {
    issues.iter().map(|issue| format!("{issue}\n")).collect()
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub fn zip(members: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, content) in members {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        std::io::Write::write_all(&mut archive, content).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

pub fn tar(members: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, content) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        archive.append_data(&mut header, name, &content[..]).unwrap();
    }
    archive.into_inner().unwrap()
}

pub fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// The mail that llvm-bugs gets when an issue opens.
pub fn html_mail(number: u64, title: &str, body: &str) -> String {
    let rows = [
        ("Issue", format!("<a href={}>{number}</a>", url(number))),
        ("Summary", title.to_owned()),
        ("Labels", "backend:X86,\n            new\n            issue".to_owned()),
        ("Reporter", "ann".to_owned()),
    ];
    let rows: String = rows
        .iter()
        .map(|(name, value)| format!("  <tr>\n    <th>{name}</th>\n    <td>\n      {value}\n    </td>\n  </tr>\n"))
        .collect();
    format!(
        "<table border=\"1\">\n{rows}</table>\n\n<pre>\n  {body}\n</pre>\n<img width=\"1px\" src=\"http://127.0.0.1:9/track\">"
    )
}

/// The same, as Mailman escapes it for `attachment.html`.
pub fn attachment(html: &str) -> String {
    let escaped = html
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
        .replace('\t', "    ")
        .replace(' ', "&nbsp;");
    format!("<tt>\n{}\n</tt>\n", escaped.replace('\n', "<br>\n"))
}
