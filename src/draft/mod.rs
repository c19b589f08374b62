//! Drafts a bug report or a comment on a known one, or says why neither is needed. Nothing here
//! posts anything.

mod destination;
mod forms;

use kb_crash::{Crash, Names, Site};
use kb_index::{Answer, Match};
use kb_matcher::{FixOutlook, Verdict};

use crate::output::{markdown, prose};
use destination::Destination;
use forms::{Size, version};

const MAX_TITLE_LENGTH: usize = 240;
/// The whole draft, and then what its link may hold: that gives up frames and long lines until it fits.
const SIZES: [Size; 5] = [
    Size { frames: 60, width: 8000 },
    Size { frames: 24, width: 600 },
    Size { frames: 12, width: 300 },
    Size { frames: 5, width: 120 },
    Size { frames: 2, width: 40 },
];
const MAX_RELATED: usize = 5;

/// What to do about a crash.
pub enum Plan<'a> {
    File(Draft),
    Comment(&'a Match),
    /// A report would help nobody; this is what to do instead.
    Advise(Vec<String>),
}

pub struct Draft {
    /// `None` for a comment.
    pub title: Option<String>,
    /// Markdown, or plain text for a Bugzilla.
    pub body: String,
    /// The page on which to file, or the issue to comment on.
    pub url: Option<String>,
    /// `url` opens a form that is already filled in.
    pub is_prefilled: bool,
}

/// What the user has said about a draft.
#[derive(Clone, Copy, Default)]
pub struct DraftOptions<'a> {
    /// Draft an issue whatever is known.
    pub is_new: bool,
    /// Where to file, in place of where the log says.
    pub repository: Option<&'a str>,
    /// Masked in file names, along with the owners of the log's home folders.
    pub user: Option<&'a str>,
}

impl<'a> Plan<'a> {
    pub fn of(crash: &Crash, answer: &'a Answer, chosen: DraftOptions<'_>) -> Self {
        if chosen.is_new {
            return Self::File(Draft::issue(crash, answer, chosen));
        }
        match answer.known() {
            Some(found) if found.outlook.and_then(FixOutlook::release_to_try).is_some() => {
                let outlook = prose::outlook(crash, found).unwrap_or_default();
                let link =
                    if matches!(found.outlook, Some(FixOutlook::GoneIn { .. })) { ", and" } else { ", which was" };
                Self::Advise(vec![format!("this is {}{link} {outlook}", found.issue.id)])
            }
            _ if crash.ran_out_of_memory() => Self::Advise(prose::advice(crash, answer)),
            Some(found) if found.is_closed_duplicate() && *found.live_id() == found.issue.id => {
                Self::Advise(vec![format!(
                    "this is {}, which was closed as a duplicate: follow its page to the original, and comment there",
                    found.issue.id
                )])
            }
            Some(found) => Self::Comment(found),
            None if answer.verdict == Verdict::Thin => Self::Advise(prose::advice(crash, answer)),
            None => Self::File(Draft::issue(crash, answer, chosen)),
        }
    }
}

impl Draft {
    fn issue(crash: &Crash, answer: &Answer, chosen: DraftOptions<'_>) -> Self {
        let destination = Destination::of(crash, chosen.repository);
        let crash = crash.shareable(Names::Kept { user: chosen.user });
        let title = prose::shorten(&crash.headline(), MAX_TITLE_LENGTH);
        let related = related(answer, &destination);
        let body = |size| forms::issue_body(&crash, &related, size);
        Self {
            url: Some(destination.link(&title, SIZES.into_iter().map(body))),
            is_prefilled: !matches!(destination, Destination::Elsewhere(_)),
            body: body(SIZES[0]),
            title: Some(title),
        }
    }

    /// Says only what `theirs`, the issue's own crash, does not.
    pub fn comment(crash: &Crash, found: &Match, theirs: Option<&Crash>, user: Option<&str>) -> Self {
        let crash = &crash.shareable(Names::Kept { user });
        let is_plain = found.issue.id.compiler().is_some_and(|compiler| compiler.info().site == Site::Bugzilla);
        let code = |text: &str| if is_plain { forms::plain(text) } else { markdown::code(text) };
        let compiler =
            version(crash).or_else(|| crash.tool.clone()).map(|compiler| format!(" with {}", code(&compiler)));
        let target = crash.target.as_ref().map(|target| format!(" for {}", code(target)));
        let mut body = format!("I see this crash too{}{}.\n", compiler.unwrap_or_default(), target.unwrap_or_default());

        let top_names = |crash: &Crash| {
            crash.identity().frames.iter().filter_map(|frame| frame.function.clone()).take(5).collect::<Vec<_>>()
        };
        let differs = |part: fn(&Crash) -> &Option<String>| {
            part(crash).is_some() && theirs.is_none_or(|theirs| part(theirs) != part(crash))
        };
        let has_new_stack = theirs.is_none_or(|theirs| top_names(theirs) != top_names(crash));
        let parts = [
            (differs(|crash| &crash.version), "version"),
            (differs(|crash| &crash.target), "target"),
            (has_new_stack, "stack"),
        ];
        let news: Vec<&str> = parts.into_iter().filter_map(|(is_new, name)| is_new.then_some(name)).collect();
        // Of an original that is not at hand, kb does not know what it says.
        if !news.is_empty() && !found.is_closed_duplicate() {
            body += &format!("\nDifferent from the report above: {}.\n", news.join(", "));
        }
        let size = Size { frames: if has_new_stack { 12 } else { 3 }, ..SIZES[0] };
        let log = crash.to_log(size.into());
        body += &format!("\n{}", if is_plain { forms::plain(&log) + "\n" } else { markdown::block(&log) });
        let url = if found.is_closed_duplicate() { found.live_id().default_url() } else { found.issue.url.clone() };
        Self { title: None, body, url, is_prefilled: false }
    }
}

/// The crash in its compiler's own layout, without its user's folders and options, for a file that others will read.
pub fn public_log(crash: &Crash) -> String {
    crash.shareable(Names::Kept { user: own_user_name().as_deref() }).to_log(SIZES[0].into())
}

/// The name of whoever runs kb, which a file's name may hold.
pub fn own_user_name() -> Option<String> {
    ["USER", "USERNAME"].iter().find_map(|variable| std::env::var(variable).ok())
}

/// The matches that kb told the user to read, and the others that show the same crash.
fn related<'a>(answer: &'a Answer, destination: &Destination) -> Vec<&'a Match> {
    let is_close = matches!(answer.verdict, Verdict::Known | Verdict::Related);
    let close = answer.close_matches().filter(|_| is_close);
    close.filter(|found| destination.may_name(&found.issue.id)).take(MAX_RELATED).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_log_reads_back_from_its_draft_as_the_same_crash() {
        let forms = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/crash/tests/forms")).unwrap();
        let (mut count, mut faults) = (0, Vec::new());
        for path in forms
            .map(|entry| entry.unwrap().path())
            .filter(|path| path.extension().is_some_and(|ending| ending == "log"))
        {
            for crash in kb_crash::read(&std::fs::read_to_string(&path).unwrap()).crashes {
                let body = forms::issue_body(&crash.shareable(Names::Kept { user: None }), &[], SIZES[0]);
                let facts = |crash: &Crash| {
                    (crash.signature(), crash.identity().detail, crash.from_verifier, crash.tool.clone())
                };
                let read_back: Vec<_> = kb_crash::read(&body).crashes.iter().map(facts).collect();
                faults.extend(
                    (read_back != [facts(&crash)])
                        .then(|| format!("{}: {read_back:?} {:?}\n{body}", path.display(), facts(&crash))),
                );
                count += 1;
            }
        }
        assert!(count > 60 && faults.is_empty(), "{}", faults.join("\n"));
    }
}
