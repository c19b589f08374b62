//! What the index keeps of an issue.

use base64::prelude::{BASE64_STANDARD, Engine};
use kb_matcher::Clue;
use rustc_hash::{FxBuildHasher, FxHashSet};
use tantivy::TantivyDocument;

use super::clues;
use super::schema::FIELDS;
use crate::match_record::{Crashes, DistinctCrash, Record};
use crate::records::{Issue, Note, Summary, page_of};

/// A shorter line may be the middle of a phrase, and is kept however often it comes.
const MIN_REPEAT_LENGTH: usize = 16;
/// About what a record and its clues take, and again for each crash.
const BYTES_BESIDE_TEXT: usize = 1536;

/// The document, and about how much memory it takes.
pub(super) fn document(issue: &Issue, notes: &[Note], crashes: Crashes) -> (TantivyDocument, usize) {
    let Summary { title, status, .. } = &issue.summary;
    let texts = searched_texts(issue, notes, &crashes);
    let bytes = texts.iter().map(String::len).sum::<usize>() + BYTES_BESIDE_TEXT * (1 + crashes.distinct.len());
    let mut document = TantivyDocument::with_capacity(bytes);
    document.add_u64(FIELDS.crashes, crashes.occurrences as u64);
    document.add_text(FIELDS.title, title);
    for (field, time) in [(FIELDS.created, issue.created_at), (FIELDS.closed, status.closed_at)] {
        if let Some(time) = time {
            document.add_i64(field, time.as_second());
        }
    }
    for text in &texts {
        document.add_text(FIELDS.text, text);
    }
    for text in crashes.distinct.iter().flat_map(|one| [&one.crash.message, &one.crash.source_file]).flatten() {
        document.add_text(FIELDS.message, text);
    }
    for clue in searched_clues(issue, &crashes) {
        document.add_u64(FIELDS.clue, clue.value());
    }
    let record = Record::new(issue, crashes.distinct);
    document.add_u64(FIELDS.pattern, record.pattern_key().0.into());
    for (link, id) in record.links() {
        document.add_u64(FIELDS.of_link(link), id.key());
    }
    document.add_text(FIELDS.record, BASE64_STANDARD.encode(record.encode()));
    (document, bytes)
}

/// The texts whose words find the issue.
pub(crate) fn searched_texts(issue: &Issue, notes: &[Note], crashes: &Crashes) -> Vec<String> {
    let mut seen = FxHashSet::with_capacity_and_hasher(256, FxBuildHasher);
    let texts = std::iter::once(issue.summary.title.as_str())
        .chain(issue.texts())
        .chain(notes.iter().map(|note| note.text.as_str()));
    let mut texts: Vec<String> = texts.map(|text| without_repeats(text, &mut seen)).collect();
    let has_mangled_name =
        |text: &str| memchr::memmem::find_iter(text.as_bytes(), "_Z").any(|at| text[..at].ends_with(['(', '\n', ' ']));
    if !crashes.distinct.is_empty() && issue.texts().any(has_mangled_name) {
        texts.extend(
            crashes.distinct.iter().flat_map(|one| &one.crash.frames).filter_map(|frame| frame.function.clone()),
        );
    }
    texts
}

/// The clues that find the issue, each once.
pub(crate) fn searched_clues(issue: &Issue, crashes: &Crashes) -> Vec<Clue> {
    let Summary { id, url, status, .. } = &issue.summary;
    let mut clues =
        vec![clues::state(status.state), clues::repository(id.repository()), clues::title(&issue.summary.title)];
    clues.extend((crashes.occurrences > 0).then(Clue::crash));
    clues.extend(id.number().map(clues::number).into_iter().chain(issue.author.as_deref().map(clues::author)));
    clues.extend(issue.labels.iter().map(|label| clues::label(label)));
    clues.extend(url.as_deref().filter(|_| id.is_local()).map(|url| clues::url(&page_of(url))));
    for DistinctCrash { crash, profile, .. } in &crashes.distinct {
        profile.add_clues(crash, &mut clues);
        clues.push(clues::signature(&crash.signature()));
    }
    clues.sort_unstable();
    clues.dedup();
    clues
}

/// Leaves out repeated lines, and of each frame the parameters and a module already seen. They are
/// over a third of a corpus's words, and would make BM25 favour deep stacks.
fn without_repeats<'a>(text: &'a str, seen: &mut FxHashSet<&'a str>) -> String {
    let mut kept = String::with_capacity(text.len());
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]) {
        let line = text[std::mem::replace(&mut start, end + 1)..end].trim_ascii();
        for part in frame_parts(line).unwrap_or([line, ""]) {
            if part.len() < MIN_REPEAT_LENGTH || seen.insert(part) {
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
