//! Drafts a bug report or a comment on a known one, or says why neither is needed. Nothing here
//! posts anything.

mod destination;
mod explorer;
mod forms;
mod quotation;
mod reduced;

use kb_crash::{Crash, Disclaimer, LogSize, Names, Site};
use kb_index::{Answer, Match, Place};
use kb_matcher::{FixOutlook, Verdict};

use crate::output::{fix, markdown, prose};
use destination::Destination;
use forms::version;
use quotation::{Quotation, Size};
pub use reduced::Worth;

const MAX_TITLE_LENGTH: usize = 240;
/// The whole draft, and then what its link may hold: that gives up frames and long lines until it fits.
const SIZES: [Size; 6] = [
    Size { frames: 256, width: 8000 },
    Size { frames: 100, width: 500 },
    Size { frames: 24, width: 600 },
    Size { frames: 12, width: 300 },
    Size { frames: 5, width: 120 },
    Size { frames: 2, width: 40 },
];
/// GitHub and Bugzilla both refuse a text of more than 65,535 characters.
const MAX_BODY_LENGTH: usize = 64_000;
const MAX_RELATED: usize = 5;
const COMPARED_FRAMES: usize = 5;

/// What to do about a crash.
pub enum Plan<'a> {
    File(Draft),
    Comment(&'a Match),
    /// A report would help nobody.
    Advise {
        /// Why, in a few words.
        heading: &'static str,
        /// What to do instead.
        steps: Vec<String>,
    },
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
    /// Where the log says to report, if that is no web address.
    addressee: Option<String>,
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
        let advise = |heading, step: String| Self::Advise { heading, steps: vec![step] };
        let usual_advice = |heading| Self::Advise { heading, steps: prose::advice(crash, answer) };
        let mended = answer.known().and_then(|found| Some((found, found.outlook?, fix::outlook(crash, found)?)));
        match mended.map(|(found, outlook, text)| (outlook, format!("this is {}; fixed: {text}", found.issue.id))) {
            Some((FixOutlook::NowAnError(_), step)) => {
                return advise("Already an ordinary error in a later release", step);
            }
            Some((outlook, step)) if outlook.major_to_try().is_some() => return advise("Already fixed: upgrade", step),
            _ => {}
        }
        if let Some(step) = disclaimer(crash) {
            return advise("The compiler asks you not to report this", step.to_owned());
        }
        match answer.known() {
            _ if crash.ran_out_of_memory() => usual_advice("Out of memory, which is rarely a bug"),
            _ if crash.suggests_full_disk() => usual_advice("A linker's bus error, which is rarely a bug"),
            Some(found) if found.is_closed_duplicate() && *found.live_id() == found.issue.id => advise(
                "Already reported",
                format!(
                    "this is {}, which was closed as a duplicate: follow its page to the original, and comment there",
                    found.issue.id
                ),
            ),
            Some(found) => Self::Comment(found),
            None if answer.verdict == Verdict::Thin => usual_advice("Get a fuller log first"),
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
        Self::to(destination, title, largest(body), SIZES.into_iter().map(body))
    }

    /// `shorter` are the bodies for its link, longest first.
    fn to(destination: Destination, title: String, body: String, shorter: impl Iterator<Item = String>) -> Self {
        Self {
            url: destination.link(&title, shorter),
            is_prefilled: matches!(destination, Destination::Tracker(_)),
            body,
            title: Some(title),
            addressee: if let Destination::Described(words) = destination { Some(words) } else { None },
        }
    }

    /// Where to send it, if there is no page to link to.
    pub fn where_to_file(&self) -> Option<String> {
        self.addressee.as_ref().map(|words| format!("This build takes its own reports. The log says where: {words}"))
    }

    /// `theirs` is the crash that matched, wherever that was seen.
    pub fn comment(crash: &Crash, found: &Match, theirs: Option<&Crash>, user: Option<&str>) -> Self {
        let crash = &crash.shareable(Names::Kept { user });
        let is_plain = found.issue.id.compiler().is_some_and(|compiler| compiler.info().site == Site::Bugzilla);
        let code = |text: &str| if is_plain { forms::plain(text) } else { markdown::code(text) };
        let compiler =
            version(crash).or_else(|| crash.tool.clone()).map(|compiler| format!(" with {}", code(&compiler)));
        let target = crash.target.as_ref().map(|target| format!(" for {}", code(target)));
        let mut body = format!("I see this crash too{}{}.\n", compiler.unwrap_or_default(), target.unwrap_or_default());

        // A run of the reproducer, a comment or a duplicate is not what the report says.
        let is_reports =
            found.seen_in == *found.live_id() && found.sighting.as_ref().is_some_and(|seen| seen.place == Place::Body);
        let differences = theirs.filter(|_| is_reports).map(|report| differences(crash, report)).unwrap_or_default();
        if !differences.is_empty() {
            body += &format!("\nDifferent from the report above: {}.\n", differences.join(", "));
        }
        let body = largest(|size| match Quotation::of(crash, size) {
            log if is_plain => format!("{body}\n{}\n", forms::plain(&log.to_plain_text())),
            log => format!("{body}\n{}", log.to_markdown()),
        });
        let url = if found.is_closed_duplicate() { found.live_id().default_url() } else { found.issue.url.clone() };
        Self { title: None, body, url, is_prefilled: false, addressee: None }
    }
}

/// What to do where the log itself says that its crash is not for the tracker.
fn disclaimer(crash: &Crash) -> Option<&'static str> {
    match crash.disclaimer {
        _ if crash.has_plugin => {
            Some("a plugin was loaded: compile without it, and if the crash goes away, tell the plugin's authors")
        }
        Some(Disclaimer::Unrepeatable) => {
            Some("it did not crash when it ran again, which points to the machine: test its memory")
        }
        Some(Disclaimer::InternalFeatures) => Some(
            "the code uses rustc's internal features, which are not supported: see whether it crashes without them",
        ),
        None => None,
    }
}

/// The first of the sizes at which a tracker takes the text.
fn largest(text: impl Fn(Size) -> String) -> String {
    SIZES.into_iter().map(text).find(|text| text.len() <= MAX_BODY_LENGTH).unwrap_or_default()
}

/// The parts that the report and the log both give, and that differ.
fn differences(ours: &Crash, report: &Crash) -> Vec<&'static str> {
    fn differ<T: PartialEq>(ours: Vec<T>, theirs: Vec<T>) -> bool {
        ours.iter().zip(&theirs).any(|(ours, theirs)| ours != theirs)
    }
    let numbers = |crash: &Crash| {
        let numbers = crash.version.iter().flat_map(|version| version.split(|c: char| !c.is_ascii_digit()).take(3));
        numbers.map(str::to_owned).collect()
    };
    let architecture =
        |crash: &Crash| crash.target.iter().flat_map(|_| crash.identity().architecture.map(str::to_owned)).collect();
    let top_names = |crash: &Crash| {
        crash.identity().frames.iter().map_while(|frame| frame.function.clone()).take(COMPARED_FRAMES).collect()
    };
    let parts = [
        (differ(numbers(ours), numbers(report)), "version"),
        (differ(architecture(ours), architecture(report)), "target"),
        (differ(top_names(ours), top_names(report)), "stack"),
    ];
    parts.into_iter().filter_map(|(differs, name)| differs.then_some(name)).collect()
}

/// The crash in its compiler's own layout, without its user's folders and options, for a file that others will read.
pub fn public_log(crash: &Crash) -> String {
    crash.shareable(Names::Kept { user: own_user_name().as_deref() }).to_log(LogSize::Short { frames: 60, width: 8000 })
}

/// The crash's own lines, masked, for a file that others will read.
pub fn quoted_log(crash: &Crash) -> String {
    let masked = crash.shareable(Names::Kept { user: own_user_name().as_deref() });
    forms::plain(&Quotation::of(&masked, SIZES[0]).to_plain_text()) + "\n"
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
            let mut scanner = kb_crash::Scanner::quoting();
            scanner.push(&std::fs::read(&path).unwrap());
            let says_something = |crash: &Crash| crash.message.is_some() || !crash.frames.is_empty();
            for crash in scanner.finish().crashes.into_iter().filter(says_something) {
                let body = forms::issue_body(&crash.shareable(Names::Kept { user: None }), &[], SIZES[0]);
                let facts = |crash: &Crash| (crash.signature(), crash.identity().detail, crash.from_verifier);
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
