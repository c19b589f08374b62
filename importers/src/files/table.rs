//! A tracker's CSV: GitHub's, GitLab's, Jira's, Bugzilla's or Redmine's. Columns are told by name.

use std::io::{self, BufRead, Read};

use csv::{ByteRecord, ReaderBuilder};
use kb_index::{Origin, Report, Resolution, State};

use crate::issue_json;
use crate::lines::MAX_RECORD_BYTES;

/// A spreadsheet may put a title or `sep=;` above the header.
const MAX_LINES_ABOVE_HEADER: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Column {
    /// GitHub's name for it.
    Number,
    /// Some other tracker's number or key.
    Key,
    Url,
    Title,
    Body,
    Comment,
    State,
    Resolution,
    Labels,
    Author,
    Created,
    Updated,
    Closed,
}

pub(super) struct Table {
    lines_above: usize,
    delimiter: u8,
    columns: Vec<Option<Column>>,
}

impl Column {
    fn named(heading: &str) -> Option<Self> {
        let name = heading.to_ascii_lowercase().replace("(utc)", "").replace([' ', '_', '.', '-'], "");
        Some(match name.as_str() {
            "number" | "issuenumber" => Self::Number,
            "#" | "id" | "iid" | "key" | "issue" | "issueid" | "issuekey" | "bugid" => Self::Key,
            "url" | "htmlurl" | "weburl" | "issueurl" | "link" => Self::Url,
            "title" | "summary" | "subject" | "shortdesc" => Self::Title,
            "body" | "description" => Self::Body,
            "comment" | "comments" => Self::Comment,
            "state" | "status" | "bugstatus" => Self::State,
            "resolution" | "statereason" => Self::Resolution,
            "labels" | "label" | "tags" => Self::Labels,
            "author" | "reporter" | "user" | "userlogin" | "authorlogin" => Self::Author,
            "createdat" | "created" | "opened" | "opendate" => Self::Created,
            "updatedat" | "updated" | "changed" | "changeddate" => Self::Updated,
            "closedat" | "closed" | "resolved" => Self::Closed,
            _ => return None,
        })
    }
}

impl Table {
    /// `None` unless one of the first lines is the header of a table of issues.
    pub(super) fn at_start_of(start: &[u8]) -> Option<Self> {
        let lines = start.split(|&byte| byte == b'\n').take(MAX_LINES_ABOVE_HEADER + 1);
        lines.enumerate().find_map(|(lines_above, line)| {
            [b',', b';', b'\t'].into_iter().find_map(|delimiter| {
                let header = reader(line, delimiter).into_byte_records().next()?.ok()?;
                let columns: Vec<_> =
                    header.iter().map(|name| Column::named(String::from_utf8_lossy(name).trim())).collect();
                let has = |wanted: &[Column]| columns.iter().flatten().any(|column| wanted.contains(column));
                let has_id = has(&[Column::Number, Column::Key, Column::Url]);
                let parts = [has_id, has(&[Column::Title]), has(&[Column::Body]), has_id && has(&[Column::State])];
                (parts.into_iter().filter(|&has_part| has_part).count() >= 2).then_some(Self {
                    lines_above,
                    delimiter,
                    columns,
                })
            })
        })
    }

    /// Gives `take` each row's number, and its report or why it has none.
    pub(super) fn read(
        &self,
        input: &mut dyn BufRead,
        repository: Option<&str>,
        mut take: impl FnMut(u64, Result<Report, String>) -> io::Result<()>,
    ) -> io::Result<()> {
        (0..self.lines_above).try_for_each(|_| input.skip_until(b'\n').map(drop))?;
        let (mut rows, mut header, mut row) =
            (reader(input.take(u64::MAX), self.delimiter), ByteRecord::new(), ByteRecord::new());
        rows.read_byte_record(&mut header)?;
        loop {
            // A quote that is never closed would take in the whole file.
            rows.get_mut().set_limit(MAX_RECORD_BYTES as u64);
            if !rows.read_byte_record(&mut row)? {
                return Ok(());
            }
            // As a spreadsheet numbers it: a cell may hold many lines.
            let line = self.lines_above as u64 + row.position().map_or(0, csv::Position::record) + 1;
            if rows.get_ref().limit() == 0 {
                let limit = MAX_RECORD_BYTES >> 20;
                return Err(io::Error::other(format!(
                    "CSV row {line} is over the limit of {limit} MiB for one record"
                )));
            }
            if row.len() == 1 && row[0].starts_with(b"```") {
                continue;
            }
            let filled = row.iter().rposition(|cell| !cell.trim_ascii().is_empty()).map_or(0, |last| last + 1);
            if filled > header.len()
                || (filled > 0 && row.len() < self.columns.iter().rposition(Option::is_some).unwrap_or(0))
            {
                take(line, Err(format!("the CSV row has {} cells, and the header {}", row.len(), header.len())))?;
            } else if filled > 0 && row != header {
                take(line, self.report(&row, repository))?;
            }
        }
    }

    fn report(&self, row: &ByteRecord, repository: Option<&str>) -> Result<Report, String> {
        let cells = |wanted: Column| {
            let cells = row.iter().zip(&self.columns).filter(move |(_, column)| **column == Some(wanted));
            cells
                .map(|(cell, _)| String::from_utf8_lossy(cell).trim().replace("\r\n", "\n"))
                .filter(|cell| !cell.is_empty())
        };
        let cell = |wanted| cells(wanted).next();
        let has = |column| self.columns.contains(&Some(column));
        let number = |text: &str| text.trim_start_matches('#').trim_end_matches(".0").parse::<u64>().ok();
        // GitHub's own tables give the API's address beside the page's.
        let url = cells(Column::Url).filter(|url| url.contains("://")).min_by_key(|url| url.contains("/repos/"));
        let (title, body) = (cell(Column::Title), cell(Column::Body));

        let in_repository = match cell(Column::Number) {
            Some(text) => Some(number(&text).ok_or_else(|| format!("{text:?} is not an issue's number"))?),
            // Bug 7 of some other tracker must not replace LLVM's issue 7.
            None => {
                cells(Column::Key).find_map(|key| number(&key)).filter(|_| issue_json::takes_any_number(repository))
            }
        };
        let words = [cell(Column::Key), title.clone(), body.clone().filter(|_| !has(Column::Key))];
        let words: String = words.into_iter().flatten().collect();
        let mut report =
            Report::new(issue_json::id_of(url.as_deref(), in_repository, repository, &words)?, Origin::Json);
        let url = url.or_else(|| issue_json::own_trackers_url(&report.id));
        (report.url, report.title, report.body, report.author) = (url, title, body, cell(Column::Author));

        // A column of comments may only count them.
        let comments: Vec<String> = cells(Column::Comment).filter(|comment| number(comment).is_none()).collect();
        report.comments = Some(comments).filter(|comments| !comments.is_empty());
        let labels = cells(Column::Labels).collect::<Vec<_>>().join(",");
        let labels = labels.split([',', ';']).map(|label| label.trim().to_owned()).filter(|label| !label.is_empty());
        report.labels = has(Column::Labels).then(|| labels.collect());
        (report.created_at, report.updated_at) =
            (issue_json::time(cell(Column::Created))?, issue_json::time(cell(Column::Updated))?);
        report.status.state = cell(Column::State).map_or(State::Unknown, |state| issue_json::state(&state));
        report.status.resolution =
            cell(Column::Resolution).and_then(|reason| issue_json::resolution(&reason, report.status.state));
        if report.status.state == State::Closed {
            report.status.closed_at = issue_json::time(cell(Column::Closed))?;
            let is_rejected = cell(Column::State).is_some_and(|state| state.eq_ignore_ascii_case("rejected"));
            report.status.resolution = report.status.resolution.or(is_rejected.then_some(Resolution::NotPlanned));
        }
        Ok(report)
    }
}

fn reader<R: Read>(input: R, delimiter: u8) -> csv::Reader<R> {
    ReaderBuilder::new().has_headers(false).flexible(true).delimiter(delimiter).from_reader(input)
}
