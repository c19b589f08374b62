//! What the index keeps of an issue.

use jiff::Timestamp;
use kb_crash::Crash;
use kb_matcher::{Clue, Fix, Profile, Voucher};
use rustc_hash::{FxBuildHasher, FxHashSet};
use serde::{Deserialize, Serialize};
use tantivy::TantivyDocument;

use super::{clues, schema};
use crate::records::{format_1, links, page_of};
use crate::{Issue, IssueId, Note, Place, Replayed, Sighting, Summary};

/// A tracking issue may paste hundreds of different crashes.
pub(crate) const MOST_PROFILES: usize = 32;
const SHORTEST_REPEAT: usize = 16;
/// About what a record and its clues take, and again for each crash.
const BYTES_BESIDE_TEXT: usize = 1536;

/// All that ranking needs, so that no body is loaded to rank.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) summary: Summary,
    pub(crate) profiles: Vec<Profile>,
    /// Where each of `profiles` was seen.
    pub(crate) sightings: Vec<Sighting>,
    pub(crate) runs: Vec<Replayed>,
    pub(crate) fix: Option<Fix>,
    /// In seconds since 1970.
    pub(crate) created_at: Option<i64>,
    pub(crate) alias: Option<IssueId>,
    pub(crate) absorbed: Vec<IssueId>,
}

/// The crashes of one issue.
pub(crate) struct Crashes {
    /// In the order of the record's profiles.
    pub(crate) distinct: Vec<Distinct>,
    /// In its text and its runs, repeats included.
    occurrences: usize,
    /// There are more distinct ones than are matched against.
    pub(crate) is_past_limit: bool,
}

pub(crate) struct Distinct {
    pub(crate) crash: Crash,
    profile: Profile,
    pub(crate) sighting: Sighting,
}

impl Record {
    pub(crate) fn new(issue: Issue, crashes: Vec<Distinct>) -> Self {
        let (profiles, sightings) = crashes.into_iter().map(|distinct| (distinct.profile, distinct.sighting)).unzip();
        Self {
            alias: links::migrated_from(&issue.summary.id, &issue.body),
            absorbed: links::stated_duplicates(&issue.summary.id, &issue.comments),
            profiles,
            sightings,
            runs: issue.runs.iter().map(Replayed::of).collect(),
            fix: issue.fix(),
            created_at: issue.created_at.map(Timestamp::as_second),
            summary: issue.summary,
        }
    }

    /// Its length comes last, so that it can be found from the end of the stored document.
    fn to_bytes(&self) -> postcard::Result<Vec<u8>> {
        let mut bytes = postcard::to_stdvec(self)?;
        bytes.extend((bytes.len() as u32).to_le_bytes());
        Ok(bytes)
    }

    /// The record is a document's only stored field. tantivy's own decoding would copy it byte by byte.
    pub(super) fn ending(document: &[u8]) -> Option<Self> {
        let (bytes, length) = document.split_last_chunk()?;
        postcard::from_bytes(&bytes[bytes.len().checked_sub(u32::from_le_bytes(*length) as usize)?..]).ok()
    }

    pub(crate) fn crashes(issue: &Issue) -> Crashes {
        let all = issue.sightings();
        let occurrences = all.iter().filter(|(_, sighting)| sighting.place != Place::Title).count();
        let mut crashes = Crashes { distinct: Vec::new(), occurrences, is_past_limit: false };
        for (crash, sighting) in all {
            let profile = match sighting.place {
                Place::Replay => Profile::of_run(&crash),
                Place::AddedLog if sighting.loaded_from.is_some() => Profile::vouched_for(&crash, Voucher::Other),
                Place::AddedLog => Profile::vouched_for(&crash, Voucher::User),
                _ => Profile::of(&crash),
            };
            // Runs and added logs have room of their own, so that a long thread cannot crowd them out.
            let room = |sighting: &Sighting| {
                Some(sighting.place).filter(|place| [Place::Replay, Place::AddedLog].contains(place))
            };
            let alike = || crashes.distinct.iter().filter(|earlier| room(&earlier.sighting) == room(&sighting));
            if alike().any(|earlier| earlier.profile == profile) {
                continue;
            }
            if alike().count() == MOST_PROFILES {
                crashes.is_past_limit = true;
                continue;
            }
            crashes.distinct.push(Distinct { crash, profile, sighting });
        }
        crashes
    }
}

/// The document, and about how much memory it takes.
pub(super) fn document(issue: Issue, notes: &[Note], crashes: Crashes) -> postcard::Result<(TantivyDocument, usize)> {
    let Crashes { distinct: crashes, occurrences: count, .. } = crashes;
    let Summary { id, url, title, status } = &issue.summary;
    let mut seen = FxHashSet::with_capacity_and_hasher(256, FxBuildHasher);
    let texts = std::iter::once(title.as_str()).chain(issue.texts()).chain(notes.iter().map(|note| note.text.as_str()));
    let texts: Vec<String> = texts.map(|text| without_repeats(text, &mut seen)).collect();
    let bytes = texts.iter().map(String::len).sum::<usize>() + BYTES_BESIDE_TEXT * (1 + crashes.len());
    let mut document = TantivyDocument::with_capacity(bytes);
    document.add_u64(schema::KEY, id.key());
    document.add_u64(schema::CRASHES, count as u64);
    document.add_text(schema::TITLE, title);
    for (field, time) in [(schema::CREATED, issue.created_at), (schema::CLOSED, status.closed_at)] {
        time.into_iter().for_each(|time| document.add_i64(field, time.as_second()));
    }
    texts.iter().for_each(|text| document.add_text(schema::TEXT, text));

    let mut clues = vec![clues::state(status.state), clues::repository(id.repository())];
    clues.extend((count > 0).then(Clue::crash));
    clues.extend(id.number().map(clues::number).into_iter().chain(issue.author.as_deref().map(clues::author)));
    clues.extend(issue.labels.iter().map(|label| clues::label(label)));
    clues.extend(url.as_deref().filter(|_| id.is_local()).map(|url| clues::url(&page_of(url))));
    if let Some(former) = url.as_deref().filter(|_| id.has_host()).map(format_1::former_id) {
        clues.extend([clues::former_id(&former), clues::former_repository(former.repository())]);
    }
    let has_mangled_name =
        |text: &str| memchr::memmem::find_iter(text.as_bytes(), "_Z").any(|at| text[..at].ends_with(['(', '\n', ' ']));
    let has_mangled_frames = !crashes.is_empty() && issue.texts().any(has_mangled_name);
    for Distinct { crash, profile, .. } in &crashes {
        profile.add_clues(crash, &mut clues);
        clues.push(clues::signature(&crash.signature()));
        for text in [&crash.message, &crash.source_file].into_iter().flatten() {
            document.add_text(schema::MESSAGE, text);
        }
        for name in crash.frames.iter().filter(|_| has_mangled_frames).filter_map(|frame| frame.function.as_deref()) {
            document.add_text(schema::TEXT, name);
        }
    }
    clues.sort_unstable();
    clues.dedup();
    for clue in clues {
        document.add_u64(schema::CLUE, clue.value());
    }

    let record = Record::new(issue, crashes);
    let links = [
        (schema::ALIAS, record.alias.as_slice()),
        (schema::ORIGINAL, record.summary.status.duplicate_of.as_slice()),
        (schema::ABSORBED, &record.absorbed),
    ];
    for (field, ids) in links {
        ids.iter().for_each(|id| document.add_u64(field, id.key()));
    }
    document.add_bytes(schema::RECORD, &record.to_bytes()?);
    Ok((document, bytes))
}

/// Leaves out repeated lines, and of each frame the parameters and a module already seen. They are
/// over a third of a corpus's words, and would make BM25 favour deep stacks.
fn without_repeats<'a>(text: &'a str, seen: &mut FxHashSet<&'a str>) -> String {
    let mut kept = String::with_capacity(text.len());
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]) {
        let line = text[std::mem::replace(&mut start, end + 1)..end].trim_ascii();
        for part in frame_parts(line).unwrap_or([line, ""]) {
            // A short line may be the middle of a phrase.
            if part.len() < SHORTEST_REPEAT || seen.insert(part) {
                kept.extend([part, "\n"]);
            }
        }
    }
    kept
}

/// The name and the place in `#3 0x5500001234ab llvm::f(int) (/bin/clang+0x12ab)`.
fn frame_parts(line: &str) -> Option<[&str; 2]> {
    let address = line.strip_prefix('#')?.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix(" 0x")?;
    let frame = address.trim_start_matches(|c: char| c.is_ascii_hexdigit());
    let parameters = memchr::memchr_iter(b'(', frame.as_bytes()).find(|&at| !frame[at..].starts_with("(anonymous"))?;
    let place = &frame[memchr::memrchr(b' ', frame.as_bytes())?..];
    Some([&frame[..parameters], memchr::memrchr(b'+', place.as_bytes()).map_or(place, |plus| &place[..plus])])
}
