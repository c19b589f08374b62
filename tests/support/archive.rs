//! A loopback stand-in for a pipermail archive.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use super::fixtures;
use super::http::{Reply, Server};

const BASE: &str = "/pipermail/llvm-bugs/";

pub struct Archive {
    server: Server,
    pub url: String,
    /// By path; the last reply for each is repeated.
    files: Arc<Mutex<BTreeMap<String, Vec<Reply>>>>,
}

impl Archive {
    pub fn start() -> Self {
        let files: Arc<Mutex<BTreeMap<String, Vec<Reply>>>> = Arc::default();
        let shared = files.clone();
        let server = Server::start(move |request| {
            let mut files = shared.lock().unwrap();
            let links = files.keys().filter(|path| path.ends_with(".txt.gz") || path.ends_with("date.html"));
            let index: String =
                links.map(|path| format!("<tr><td><A href=\"{path}\">[ Date ]</a></td></tr>\n")).collect();
            match request.subject.strip_prefix(BASE).filter(|_| request.header("user-agent").starts_with("kb/")) {
                Some("") => {
                    Reply::ok(format!("<html><a href=\"/mailman/2024-May.txt\">More</a><table>{index}</table></html>"))
                }
                path => match path.and_then(|path| files.get_mut(path)) {
                    Some(replies) if replies.len() > 1 => replies.remove(0),
                    Some(replies) => replies[0].clone(),
                    None => Reply::new(404, &[], "not found"),
                },
            }
        });
        Self { url: format!("{}{BASE}", server.url), server, files }
    }

    pub fn put(&self, path: &str, replies: impl IntoIterator<Item = Reply>) {
        self.files.lock().unwrap().insert(path.to_owned(), replies.into_iter().collect());
    }

    /// A month of 2024 with a stub and an attachment for each issue, whose bug is its number.
    pub fn put_month(&self, month: &str, numbers: impl IntoIterator<Item = u64>) {
        let mut mbox = String::new();
        for number in numbers {
            mbox += &stub(month, number, &attachment_path(number));
            self.put(&attachment_path(number), [attachment(number)]);
        }
        self.put(&format!("2024-{month}.txt.gz"), [Reply::ok(fixtures::gzip(mbox))]);
    }

    pub fn count(&self) -> usize {
        self.server.count()
    }

    /// The paths asked for since the last call, from the base where they are below it.
    pub fn take_paths(&self) -> Vec<String> {
        self.server.take_requests().iter().map(|request| request.subject.trim_start_matches(BASE).to_owned()).collect()
    }
}

pub fn attachment_path(number: u64) -> String {
    format!("attachments/20240305/{number:08x}/attachment.html")
}

pub fn attachment(number: u64) -> Reply {
    Reply::ok(fixtures::attachment(&fixtures::html_mail(
        number,
        "As mailed",
        &fixtures::crash(number, fixtures::TRUNK),
    )))
}

pub fn stub(month: &str, number: u64, path: &str) -> String {
    let body = format!("An HTML attachment was scrubbed...\nURL: <http://127.0.0.1:9/pipermail/llvm-bugs/{path}>\n");
    mail(&format!("05 {} 2024", &month[..3]), &format!("[Bug {number}] As mailed"), &body)
}

pub fn mail(day: &str, subject: &str, body: &str) -> String {
    format!(
        "From ann at example.org  Tue Mar  5 10:11:12 2024\nFrom: ann at example.org (Ann)\nDate: {day} 18:11:12 +0000\nSubject: [llvm-bugs] {subject}\n\n{body}\n"
    )
}

/// A bug's first mail, then one with a comment.
pub fn bugzilla_mails(number: u64, description: &str, comment: &str) -> String {
    let (url, footer) = (
        format!("https://bugs.llvm.org/show_bug.cgi?id={number}"),
        "-- \nYou are receiving this mail because:\nYou are on the CC list for the bug.\n",
    );
    let opening = format!(
        "{url}\n\n            Bug ID: {number}\n           Summary: Old gadget\n         Component: Scalar Optimizations\n\n{description}\n\n{footer}"
    );
    let update =
        format!("{url}\n\nBo changed:\n\n  What |Removed |Added\n\n--- Comment #1 from Bo ---\n{comment}\n\n{footer}");
    mail("05 Mar 2019", &format!("[Bug {number}] New: =?utf-8?q?Old_gadget?=\n breaks"), &opening)
        + &mail("06 Mar 2019", &format!("[Bug {number}] Old gadget breaks"), &update)
}
