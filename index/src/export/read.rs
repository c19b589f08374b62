//! Reads an export twice: once to check it, and then to load it.
//!
//! A flipped bit in compressed data often gives text that still parses, and only the checksum at
//! the very end tells. So nothing reaches a store until the whole file has been seen.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};

use jiff::Timestamp;
use rayon::prelude::*;
use serde::Deserialize;

use super::{ExportLine, FORMAT};
use crate::records::format_1;
use crate::records::format_2::OldSource;
use crate::store::Maker;
use crate::{Fact, IssueId, Note, Report, Source};

/// Whatever a store took in must load again from its export, after JSON's escapes have grown it.
const MAX_LINE_MIB: u64 = 256;
const BYTES_PER_BATCH: usize = 24 << 20;

/// An export that has been read to its end and checked, ready for [`Writer::load`](crate::Writer::load).
pub struct Export {
    /// The good lines, compressed, in a file with no name.
    lines: File,
    /// One for each header: several exports may have been concatenated.
    sections: Vec<Section>,
    damage: Option<String>,
}

/// Some of an export, in today's format.
#[derive(Default)]
pub(crate) struct Batch {
    pub(crate) reports: Vec<Report>,
    pub(crate) notes: Vec<Note>,
    pub(crate) facts: Vec<Fact>,
    pub(crate) sources: Vec<Source>,
}

struct Section {
    format: u32,
    maker: Option<Maker>,
    reports: u64,
    is_whole: bool,
    /// Format 1 has no date for what came from files but this.
    files_imported_at: Timestamp,
}

impl Export {
    /// Whether `start`, the first bytes of some decompressed text, opens an export.
    pub fn is_at_start_of(start: &[u8]) -> bool {
        start
            .trim_ascii_start()
            .strip_prefix(b"{")
            .is_some_and(|rest| rest.trim_ascii_start().starts_with(b"\"kb_export\""))
    }

    /// Reads decompressed text. Fails if none of it can be trusted: it comes from a newer kb, or the
    /// decompressor found an error other than an early end.
    pub fn read(mut text: impl BufRead) -> io::Result<Self> {
        let mut kept = zstd::Encoder::new(tempfile::tempfile()?, -1)?;
        let (mut sections, mut damage, mut line_number) = (Vec::new(), None, 0);
        loop {
            let (lines, error) = next_lines(&mut text);
            for (line, parsed) in lines.iter().zip(parse_all(&lines)) {
                line_number += 1;
                match parsed {
                    Ok(parsed) => survey(&parsed, &mut sections).and_then(|()| kept.write_all(line))?,
                    Err(_) => _ = damage.get_or_insert(format!("line {line_number} cannot be read")),
                }
            }
            match error {
                Some(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                    damage = Some("it is cut short".to_owned())
                }
                Some(error) => return Err(io::Error::other(format!("{error}; nothing was loaded from this export"))),
                None if lines.is_empty() => {}
                None => continue,
            }
            break;
        }
        if sections.is_empty() || !sections.iter().all(|section| section.is_whole) {
            damage.get_or_insert("lines are missing".to_owned());
        }
        Ok(Self { lines: kept.finish()?, sections, damage })
    }

    /// Why the export is not whole. Loading it then only adds issues that the store lacks.
    pub fn damage(&self) -> Option<&str> {
        self.damage.as_deref()
    }

    /// `None` before format 3, and for several exports in one file.
    pub(super) fn maker(&self) -> Option<&Maker> {
        self.sections.first().filter(|_| self.sections.len() == 1)?.maker.as_ref()
    }

    /// Every report in it, all in memory at once.
    pub fn into_reports(self) -> io::Result<Vec<Report>> {
        self.into_batches()?.try_fold(Vec::new(), |mut reports, batch| {
            reports.extend(batch?.reports);
            Ok(reports)
        })
    }

    /// Sources come last, so that no cursor is stored ahead of its issues.
    pub(crate) fn into_batches(mut self) -> io::Result<impl Iterator<Item = io::Result<Batch>>> {
        self.lines.rewind()?;
        let mut text = BufReader::new(zstd::Decoder::new(self.lines)?);
        let mut loader = LineReader { sections: self.sections.into_iter(), format_1: None };
        Ok(std::iter::from_fn(move || match next_lines(&mut text) {
            (_, Some(error)) => Some(Err(error)),
            (lines, None) if lines.is_empty() => loader.format_1.take().map(|mut upgrade| {
                let mut batch = Batch::default();
                upgrade.finish_issue(&mut batch);
                Ok(batch)
            }),
            (lines, None) => Some(Ok(loader.batch(parse_all(&lines).into_iter().flatten()))),
        }))
    }
}

/// The next whole lines that are not blank, and the error that ended them, if one did.
fn next_lines(text: &mut impl BufRead) -> (Vec<Vec<u8>>, Option<io::Error>) {
    let (mut lines, mut bytes) = (Vec::new(), 0);
    while bytes < BYTES_PER_BATCH {
        let mut line = Vec::new();
        match text.take(MAX_LINE_MIB << 20).read_until(b'\n', &mut line) {
            Ok(0) => break,
            Ok(length) if length as u64 == MAX_LINE_MIB << 20 => {
                return (lines, Some(io::Error::other(format!("a line is over the limit of {MAX_LINE_MIB} MiB"))));
            }
            Ok(length) => bytes += length + size_of::<Report>(),
            Err(error) => return (lines, Some(error)),
        }
        lines.extend(Some(line).filter(|line| !line.trim_ascii().is_empty()));
    }
    (lines, None)
}

fn parse_all(lines: &[Vec<u8>]) -> Vec<serde_json::Result<ExportLine>> {
    lines.par_iter().map(|line| serde_json::from_slice(line)).collect()
}

fn survey(line: &ExportLine, sections: &mut Vec<Section>) -> io::Result<()> {
    match (line, sections.last_mut()) {
        (&ExportLine::KbExport(format), _) if format > FORMAT => {
            return Err(io::Error::other(format!(
                "it is an export of format {format}, from a newer kb; upgrade kb to load it"
            )));
        }
        (&ExportLine::KbExport(format), _) => sections.push(Section {
            format,
            maker: None,
            reports: 0,
            is_whole: false,
            files_imported_at: Timestamp::UNIX_EPOCH,
        }),
        (_, None) => return Err(io::Error::other("the export's first line is damaged; nothing was loaded from it")),
        (ExportLine::Report(_), Some(section)) => (section.reports, section.is_whole) = (section.reports + 1, false),
        (ExportLine::Maker(maker), Some(section)) => section.maker = Some(maker.clone()),
        (ExportLine::Source(source), Some(section)) if source["name"] == "files" => {
            section.files_imported_at =
                source["synced_at"].as_str().and_then(|time| time.parse().ok()).unwrap_or_default()
        }
        (&ExportLine::End { reports }, Some(section)) => section.is_whole = reports == section.reports,
        _ => {}
    }
    Ok(())
}

struct LineReader {
    sections: std::vec::IntoIter<Section>,
    /// Set within a section of format 1.
    format_1: Option<Upgrade>,
}

impl LineReader {
    fn batch(&mut self, lines: impl Iterator<Item = ExportLine>) -> Batch {
        let mut batch = Batch::default();
        for mut line in lines {
            if let Some(upgrade) = &mut self.format_1 {
                let Some(other) = upgrade.take(line, &mut batch) else { continue };
                line = other;
            }
            match line {
                ExportLine::KbExport(_) => {
                    self.format_1 = self.sections.next().filter(|section| section.format == 1).map(|section| Upgrade {
                        learned_at: section.files_imported_at,
                        issue: Vec::new(),
                        moved: BTreeMap::new(),
                    })
                }
                ExportLine::Report(report) => batch.reports.push(*report),
                ExportLine::Note(note) => batch.notes.push(note),
                ExportLine::Fact(fact) => batch.facts.push(fact),
                ExportLine::Source(source) if source.get("kind").is_some() => {
                    batch.sources.extend(Source::deserialize(source))
                }
                ExportLine::Source(source) => {
                    batch.sources.extend(OldSource::deserialize(source).map(OldSource::upgrade))
                }
                ExportLine::Maker(_) | ExportLine::End { .. } => {}
            }
        }
        batch
    }
}

/// Upgrades format 1 an issue at a time; an export has each issue's reports together.
struct Upgrade {
    learned_at: Timestamp,
    issue: Vec<Report>,
    /// Today's id for each old one that changed.
    moved: BTreeMap<IssueId, IssueId>,
}

impl Upgrade {
    /// Keeps a report until its issue is complete, and returns any other line.
    fn take(&mut self, line: ExportLine, batch: &mut Batch) -> Option<ExportLine> {
        let first_id = self.issue.first().map(|first| &first.id);
        if !matches!(&line, ExportLine::Report(report) if Some(&report.id) == first_id) {
            self.finish_issue(batch);
        }
        match line {
            ExportLine::Report(report) => {
                self.issue.push(*report);
                None
            }
            ExportLine::Note(note) => {
                let issue = self.moved.get(&note.issue).cloned().unwrap_or(note.issue);
                Some(ExportLine::Note(Note { issue, ..note }))
            }
            other => Some(other),
        }
    }

    fn finish_issue(&mut self, batch: &mut Batch) {
        let Some(old_id) = self.issue.first().map(|first| first.id.clone()) else { return };
        let upgraded = format_1::upgrade(&old_id, std::mem::take(&mut self.issue), self.learned_at);
        batch.reports.extend(upgraded.reports);
        batch.facts.extend(upgraded.gaps.iter().map(|gap| gap.to_fact(self.learned_at)));
        if upgraded.home != old_id {
            self.moved.insert(old_id, upgraded.home);
        }
    }
}
