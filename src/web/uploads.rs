//! The logs in a request, within the server's limits.

use std::io::ErrorKind;

use axum::body::Bytes;
use axum::extract::{FromRequest, Multipart, Request};
use axum::http::{StatusCode, header};
use serde::Deserialize;

use super::Refusal;
use super::refusal::rejection;
use kb_crash::Scanner;

use crate::logs::Log;

pub(super) const PASTED: &str = "the pasted text";
const MAX_TEXT_MIB: u64 = 64;
const MAX_CRASHES: usize = 200;
pub(super) const MAX_LOGS: usize = 1000;

/// What the form sent.
#[derive(Default)]
pub(super) struct Submission {
    pasted: String,
    /// Text that was in the box when files were chosen. It is not matched, only given back.
    overtaken: String,
    files: Vec<(String, Bytes)>,
}

#[derive(Deserialize)]
struct Pasted {
    log: String,
}

impl Submission {
    pub(super) fn of_file(name: &str, bytes: &'static [u8]) -> Self {
        Self { files: vec![(name.to_owned(), bytes.into())], ..Self::default() }
    }

    /// What was in the form's box.
    pub(super) fn text(&self) -> &str {
        if self.pasted.is_empty() { &self.overtaken } else { &self.pasted }
    }

    pub(super) async fn receive(request: Request) -> Result<Self, Refusal> {
        if !request.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"multipart/")) {
            let form = axum::Form::<Pasted>::from_request(request, &()).await;
            return Ok(Self { pasted: form.map_err(|error| rejection(error.status()))?.0.log, ..Self::default() });
        }
        let mut form = Multipart::from_request(request, &()).await.map_err(|error| rejection(error.status()))?;
        let mut submission = Self::default();
        while let Some(field) = form.next_field().await.map_err(|error| rejection(error.status()))? {
            let (name, is_overtaken) = (field.file_name().map(str::to_owned), field.name() == Some("overtaken"));
            let bytes = field.bytes().await.map_err(|error| rejection(error.status()))?;
            match name {
                None if is_overtaken => submission.overtaken += &String::from_utf8_lossy(&bytes),
                None => submission.pasted += &String::from_utf8_lossy(&bytes),
                // A browser sends this when no file was chosen.
                Some(name) if name.is_empty() && bytes.is_empty() => {}
                Some(name) => submission.files.push((name, bytes)),
            }
        }
        Ok(submission)
    }

    /// The pasted text comes first. A log that cannot be read is among them, with its error.
    pub(super) fn logs(&self) -> Result<Vec<Log>, Refusal> {
        let pasted = (!self.pasted.trim().is_empty()).then_some((PASTED, self.pasted.as_bytes()));
        let mut logs: Vec<Log> = Vec::new();
        for (name, bytes) in pasted.into_iter().chain(self.files.iter().map(|(name, bytes)| (&**name, &**bytes))) {
            let room = (MAX_TEXT_MIB << 20).saturating_sub(logs.iter().map(|log| log.bytes).sum());
            // Files from two folders may have one name, and must still count as two.
            let copies = logs.iter().filter(|log| log.name.split(" (copy ").next() == Some(name)).count();
            let name = if copies == 0 { name.to_owned() } else { format!("{name} (copy {})", copies + 1) };
            logs.extend(Log::read_each(Scanner::quoting, name, bytes, room));
            check_limits(&logs)?;
        }
        Ok(logs)
    }
}

/// The body of an API request.
pub(super) fn one_log(bytes: &[u8]) -> Result<Log, Refusal> {
    let log = Log::read(Scanner::quoting(), "-".to_owned(), bytes, MAX_TEXT_MIB << 20);
    check_limits(std::slice::from_ref(&log))?;
    match &log.error {
        Some(error) => Err(Refusal::new(StatusCode::BAD_REQUEST, format!("the log cannot be read: {error}"))),
        None => Ok(log),
    }
}

fn check_limits(logs: &[Log]) -> Result<(), Refusal> {
    let excess =
        if logs.iter().filter_map(|log| log.error.as_ref()).any(|error| error.kind() == ErrorKind::FileTooLarge) {
            format!("expands past the limit of {MAX_TEXT_MIB} MiB")
        } else if logs.iter().map(|log| log.crashes().len()).sum::<usize>() > MAX_CRASHES {
            format!("is over the limit of {MAX_CRASHES} crashes")
        } else if logs.len() > MAX_LOGS {
            format!("is over the limit of {MAX_LOGS} logs")
        } else {
            return Ok(());
        };
    let reason = format!("what you sent {excess}; send a part of it, or run `kb match` or `kb cluster` on it");
    Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, reason))
}
