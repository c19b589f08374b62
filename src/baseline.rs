//! The crashes that a team has accepted, as a TOML file that it commits.
//!
//! An entry holds logs, not hashes. They are read anew each time and compared like any two logs, so the file
//! outlives a compiler upgrade and a change to the reader.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context as _, Result, bail};
use atomic_write_file::AtomicWriteFile;
use kb_crash::Crash;
use kb_matcher::Profile;
use serde::Deserialize;
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, value};

use crate::draft;
use crate::output::terminal::is_hazard;

const FORMAT: i64 = 1;
const LARGEST_FILE_MIB: u64 = 64;
const HEADER: &str = "\
# The compiler crashes that `kb cluster --baseline` lets pass. `kb cluster --write-baseline` adds to them.
# Give a crash a `reason` or an `issue` link if you like, and delete it once it is gone.
";

pub struct Baseline {
    /// Kept so that rewriting leaves comments and keys as the team wrote them.
    document: DocumentMut,
    /// In the document's order.
    pub entries: Vec<Entry>,
}

/// One accepted bug.
#[derive(Deserialize)]
pub struct Entry {
    #[serde(default)]
    pub title: String,
    pub reason: Option<String>,
    pub issue: Option<String>,
    /// One for each way in which it has shown.
    #[serde(rename = "seen")]
    sightings: Vec<Sighting>,
    #[serde(skip)]
    marks: Vec<Mark>,
}

/// What a later log is recognised by.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Mark {
    Crash(Box<Profile>),
    /// For a crash that says too little to be compared: this very compilation, failing this way.
    Compilation {
        version: Option<String>,
        signature: String,
        entries: Vec<String>,
        arguments: Vec<String>,
    },
}

#[derive(Deserialize)]
struct Sighting {
    version: Option<String>,
    target: Option<String>,
    log: String,
}

#[derive(Deserialize)]
struct Contents {
    #[serde(default, rename = "crash")]
    entries: Vec<Entry>,
}

/// What [`Baseline::add`] did.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Added {
    NewEntry,
    ToEarlierEntry,
    /// No later log could be told to be this crash.
    Nothing,
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Self> {
        let text = text_of(path).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => anyhow::anyhow!("no such file\n  `kb cluster --write-baseline` makes it"),
            _ => error.into(),
        });
        text.and_then(|text| Self::parse(&text)).with_context(|| format!("the baseline {}", path.display()))
    }

    /// An empty one if the file is missing or empty.
    pub fn read_or_start(path: &Path) -> Result<Self> {
        match path.metadata() {
            Ok(metadata) if metadata.len() > 0 => Self::read(path),
            _ => Self::parse(&format!("{HEADER}kb_baseline = {FORMAT}\n")),
        }
    }

    fn parse(text: &str) -> Result<Self> {
        let document: DocumentMut = text.parse()?;
        match document.get("kb_baseline").and_then(Item::as_integer) {
            Some(FORMAT) => {}
            Some(format @ FORMAT..) => bail!("it has format {format}, from a newer kb\n  upgrade kb"),
            _ => bail!("it is not a baseline: it lacks `kb_baseline = {FORMAT}`"),
        }
        let Contents { mut entries } = toml::from_str(text)?;
        for entry in &mut entries {
            let crashes: Option<Vec<Crash>> = entry.sightings.iter().map(Sighting::crash).collect();
            let crashes = crashes.filter(|crashes| !crashes.is_empty());
            let crashes = crashes.with_context(|| format!("a log of {:?} shows no crash", entry.title))?;
            entry.marks = crashes.iter().flat_map(Mark::all_of).collect();
        }
        Ok(Self { document, entries })
    }

    /// The entries that are the bug of these logs, which are one group.
    pub fn entries_of(&self, group: &[&Crash]) -> Vec<usize> {
        let marks: BTreeSet<Mark> = group.iter().flat_map(|crash| Mark::to_look_for(crash)).collect();
        (0..self.entries.len()).filter(|&index| marks.iter().any(|mark| self.entries[index].has(mark))).collect()
    }

    /// Adds as few of a group's logs as let each of them pass by itself. The one that says most comes first.
    pub fn add(&mut self, group: &[&Crash]) -> Result<Added> {
        let mut index = self.entries_of(group).first().copied();
        let mut added = if index.is_some() { Added::ToEarlierEntry } else { Added::Nothing };
        for crash in group {
            let marks = Mark::to_look_for(crash);
            if self.entries.iter().any(|entry| marks.iter().any(|mark| entry.has(mark))) {
                continue;
            }
            let sighting = Sighting::of(crash);
            let is_recognised =
                |written: &Crash| Mark::all_of(written).any(|own| marks.iter().any(|mark| own.is(mark)));
            let Some(written) = sighting.crash().filter(is_recognised) else { continue };
            let tables = array_in(&mut self.document, "crash")?;
            let index = *index.get_or_insert_with(|| {
                let title = written.headline();
                tables.push(Table::from_iter([("title", value(&title))]));
                self.entries.push(Entry { title, reason: None, issue: None, sightings: Vec::new(), marks: Vec::new() });
                added = Added::NewEntry;
                self.entries.len() - 1
            });
            array_in(tables.get_mut(index).context("an entry is missing")?, "seen")?.push(sighting.to_table());
            self.entries[index].marks.extend(Mark::all_of(&written));
        }
        Ok(added)
    }

    /// In the order of the titles, so that two branches seldom add at the same place.
    pub fn write(mut self, path: &Path) -> Result<()> {
        let tables = array_in(&mut self.document, "crash")?;
        let mut sorted: Vec<Table> = std::mem::take(tables).into_iter().collect();
        sorted.sort_by_cached_key(|table| table.get("title").and_then(Item::as_str).map(str::to_owned));
        for mut table in sorted {
            table.set_position(None);
            array_in(&mut table, "seen")?.iter_mut().for_each(|seen| seen.set_position(None));
            tables.push(table);
        }
        let write = || {
            let mut file = AtomicWriteFile::open(path.canonicalize().unwrap_or(path.to_owned()))?;
            file.write_all(self.document.to_string().as_bytes()).and_then(|()| file.commit())
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }
}

impl Mark {
    /// Of a log as the file holds it.
    fn all_of(written: &Crash) -> impl Iterator<Item = Self> + use<> {
        std::iter::once(Self::Crash(Box::new(Profile::of(written)))).chain(Self::compilation(written))
    }

    /// Of one of today's logs.
    fn to_look_for(crash: &Crash) -> Vec<Self> {
        let own = Self::Crash(Box::new(Profile::of(crash)));
        let written = Sighting::of(crash).crash();
        let would_be_missed = written.filter(|written| !Self::Crash(Box::new(Profile::of(written))).is(&own));
        std::iter::once(own).chain(would_be_missed.as_ref().and_then(Self::compilation)).collect()
    }

    fn compilation(written: &Crash) -> Option<Self> {
        let arguments = written.arguments();
        let says_anything = written.message.is_some() || arguments.len() > 1 || !written.entries.is_empty();
        says_anything.then(|| Self::Compilation {
            version: written.version.clone(),
            signature: written.signature(),
            entries: written.entries.clone(),
            arguments,
        })
    }

    fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Crash(own), Self::Crash(other)) => own.is_same_crash(other),
            _ => self == other,
        }
    }
}

impl Entry {
    fn has(&self, mark: &Mark) -> bool {
        self.marks.iter().any(|own| own.is(mark))
    }

    pub fn signature(&self) -> Option<String> {
        Some(self.sightings.first()?.crash()?.signature())
    }
}

impl Sighting {
    fn of(crash: &Crash) -> Self {
        // The team reviews this text, so nothing in it may hide or reorder the rest.
        let log = draft::public_log(crash).replace(|c| is_hazard(c) && c != '\n', " ") + "\n";
        Self { version: crash.version.clone(), target: crash.target.clone(), log }
    }

    fn crash(&self) -> Option<Crash> {
        let mut crash = kb_crash::read(&self.log).crashes.into_iter().next()?;
        (crash.version, crash.target) = (self.version.clone(), self.target.clone());
        Some(crash)
    }

    fn to_table(&self) -> Table {
        let keys = [("version", self.version.as_ref()), ("target", self.target.as_ref()), ("log", Some(&self.log))];
        keys.into_iter().filter_map(|(key, text)| Some((key, value(text?)))).collect()
    }
}

fn array_in<'a>(table: &'a mut Table, key: &str) -> Result<&'a mut ArrayOfTables> {
    let array = table.entry(key).or_insert_with(toml_edit::array).as_array_of_tables_mut();
    array.with_context(|| {
        format!("the baseline cannot be rewritten: each `{key}` must be a table in [[double brackets]]")
    })
}

fn text_of(path: &Path) -> io::Result<String> {
    let most = LARGEST_FILE_MIB << 20;
    let text = io::read_to_string(io::Read::take(kb_importers::open_text(std::fs::File::open(path)?, 1)?, most + 1))?;
    if text.len() as u64 > most {
        return Err(io::Error::other(format!("it is over the limit of {LARGEST_FILE_MIB} MiB")));
    }
    Ok(text)
}
