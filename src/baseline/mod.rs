//! The crashes that a team has accepted, as a TOML file that it commits.
//!
//! An entry holds logs, not hashes. They are read anew each time and compared like any two logs, so the file
//! outlives a compiler upgrade and a change to the reader.

mod sighting;

use std::collections::{BTreeSet, HashMap};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};
use atomic_write_file::AtomicWriteFile;
use kb_crash::Crash;

use kb_matcher::Clue;
use serde::Deserialize;
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, value};

use sighting::{AcceptedLog, INPUTS_KEY, Today, Written};

const FORMAT: i64 = 1;
const MAX_FILE_MIB: u64 = 64;
const HEADER: &str = "\
# The compiler crashes that `kb cluster --baseline` lets pass. `kb cluster --write-baseline` adds to them.
# Give a crash a `reason` or an `issue` link if you like, and delete it once it is gone.
";

pub struct Baseline {
    /// Kept so that rewriting leaves comments and keys as the team wrote them.
    document: DocumentMut,
    /// In the document's order.
    pub entries: Vec<AcceptedBug>,
    /// The entries that have a log in each of [`AcceptedLog::buckets`], so that a crash is not compared with them all.
    by_bucket: HashMap<Clue, BTreeSet<usize>>,
    /// The git checkout that the file lies in, or else its folder.
    checkout: PathBuf,
}

/// One accepted bug.
#[derive(Deserialize)]
pub struct AcceptedBug {
    #[serde(default)]
    pub title: String,
    pub reason: Option<String>,
    pub issue: Option<String>,
    /// One for each way in which it has shown.
    seen: Vec<Written>,
    #[serde(skip)]
    sightings: Vec<AcceptedLog>,
}

#[derive(Deserialize)]
struct Contents {
    #[serde(default, rename = "crash")]
    entries: Vec<AcceptedBug>,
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
        text.and_then(|text| Self::parse(&text, path)).with_context(|| format!("the baseline {}", path.display()))
    }

    /// An empty one if the file is missing or empty.
    pub fn read_or_start(path: &Path) -> Result<Self> {
        match path.metadata() {
            Ok(metadata) if metadata.len() > 0 => Self::read(path),
            _ => Self::parse(&format!("{HEADER}kb_baseline = {FORMAT}\n"), path),
        }
    }

    fn parse(text: &str, path: &Path) -> Result<Self> {
        let document: DocumentMut = text.parse()?;
        match document.get("kb_baseline").and_then(Item::as_integer) {
            Some(FORMAT) => {}
            Some(format @ FORMAT..) => bail!("it has format {format}, from a newer kb\n  upgrade kb"),
            _ => bail!("it is not a baseline: it lacks `kb_baseline = {FORMAT}`"),
        }
        let Contents { mut entries } = toml::from_str(text)?;
        for entry in &mut entries {
            let sightings: Option<Vec<AcceptedLog>> = entry.seen.drain(..).map(AcceptedLog::read).collect();
            let sightings = sightings.filter(|sightings| !sightings.is_empty());
            entry.sightings = sightings.with_context(|| format!("a log of {:?} shows no crash", entry.title))?;
        }
        let path = std::path::absolute(path)?;
        let folders = || path.ancestors().skip(1);
        let checkout = folders().find(|folder| folder.join(".git").exists()).or(folders().next());
        let mut by_bucket: HashMap<Clue, BTreeSet<usize>> = HashMap::new();
        for (index, entry) in entries.iter().enumerate() {
            for bucket in entry.sightings.iter().flat_map(AcceptedLog::buckets) {
                by_bucket.entry(bucket).or_default().insert(index);
            }
        }
        Ok(Self { document, entries, by_bucket, checkout: checkout.unwrap_or(&path).to_owned() })
    }

    /// The entries that are the bug of these logs, which are one group.
    pub fn entries_of(&self, group: &[&Crash]) -> Vec<usize> {
        let accepting = group.iter().flat_map(|crash| self.accepting(&Today::new(crash, &self.checkout)));
        Vec::from_iter(accepting.map(|(entry, _)| entry).collect::<BTreeSet<usize>>())
    }

    /// Each entry that accepts the crash, in order, with which of its logs does.
    fn accepting(&self, today: &Today) -> Vec<(usize, usize)> {
        let near: BTreeSet<usize> =
            today.buckets().filter_map(|bucket| self.by_bucket.get(&bucket)).flatten().copied().collect();
        near.into_iter().filter_map(|index| Some((index, self.entries[index].sighting_of(today)?))).collect()
    }

    /// Adds as few of a group's logs as let each of them pass by itself. The one that says most comes first.
    pub fn add(&mut self, group: &[&Crash]) -> Result<Added> {
        let mut index = self.entries_of(group).first().copied();
        let mut added = if index.is_some() { Added::ToEarlierEntry } else { Added::Nothing };
        for crash in group {
            let today = Today::new(crash, &self.checkout);
            if let Some(&(entry, seen)) = self.accepting(&today).first() {
                self.tie_to_inputs(entry, seen, &today)?;
                continue;
            }
            let Some(sighting) = today.sighting.clone().filter(|sighting| sighting.accepts(&today)) else { continue };
            let tables = array_in(&mut self.document, "crash")?;
            let index = *index.get_or_insert_with(|| {
                let title = sighting.crash.headline();
                tables.push(Table::from_iter([("title", value(&title))]));
                self.entries.push(AcceptedBug {
                    title,
                    reason: None,
                    issue: None,
                    seen: Vec::new(),
                    sightings: Vec::new(),
                });
                added = Added::NewEntry;
                self.entries.len() - 1
            });
            array_in(tables.get_mut(index).context("an entry is missing")?, "seen")?.push(sighting.written.to_table());
            for bucket in sighting.buckets() {
                self.by_bucket.entry(bucket).or_default().insert(index);
            }
            self.entries[index].sightings.push(sighting);
        }
        Ok(added)
    }

    /// A thin log with no digest of its inputs accepts a file of its name in any folder. This narrows it to today's.
    fn tie_to_inputs(&mut self, entry: usize, seen: usize, today: &Today) -> Result<()> {
        let written = &mut self.entries[entry].sightings[seen].written;
        if let (None, Some(inputs)) =
            (&written.inputs, today.sighting.as_ref().and_then(|sighting| sighting.written.inputs.as_ref()))
        {
            written.inputs = Some(inputs.clone());
            let entry = array_in(&mut self.document, "crash")?.get_mut(entry).context("an entry is missing")?;
            array_in(entry, "seen")?.get_mut(seen).context("a log is missing")?.insert(INPUTS_KEY, value(inputs));
        }
        Ok(())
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

impl AcceptedBug {
    /// Which of its logs accepts the crash.
    fn sighting_of(&self, today: &Today) -> Option<usize> {
        self.sightings.iter().position(|sighting| sighting.accepts(today))
    }

    /// The crash of each of its logs.
    pub fn crashes(&self) -> impl Iterator<Item = &Crash> {
        self.sightings.iter().map(|sighting| &sighting.crash)
    }

    pub fn signature(&self) -> Option<String> {
        Some(self.sightings.first()?.crash.signature())
    }
}

fn array_in<'a>(table: &'a mut Table, key: &str) -> Result<&'a mut ArrayOfTables> {
    let array = table.entry(key).or_insert_with(toml_edit::array).as_array_of_tables_mut();
    array.with_context(|| {
        format!("the baseline cannot be rewritten: each `{key}` must be a table in [[double brackets]]")
    })
}

fn text_of(path: &Path) -> io::Result<String> {
    let most = MAX_FILE_MIB << 20;
    let text = io::read_to_string(io::Read::take(kb_unpack::open_text(std::fs::File::open(path)?, 1)?, most + 1))?;
    if text.len() as u64 > most {
        return Err(io::Error::other(format!("it is over the limit of {MAX_FILE_MIB} MiB")));
    }
    Ok(text)
}
