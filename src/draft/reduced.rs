//! The report of a reduced case, and whether it is still worth sending.

use kb_crash::{Crash, Names, ReportForm};
use kb_matcher::{FixOutlook, Outcome};
use kb_runner::{Case, OtherRelease};

use super::destination::Destination;
use super::quotation::{Quotation, Size};
use super::{Draft, MAX_TITLE_LENGTH, SIZES, explorer, forms, largest, own_user_name, related};
use crate::output::trial::{self, Tried};
use crate::output::{fix, markdown, prose};

/// A longer case is attached, and not quoted.
const MAX_INLINE_BYTES: usize = 20_000;

/// What is still worth doing about a crash.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Worth {
    Filing,
    Comment,
    BackportRequest,
    Nothing,
}

impl Worth {
    /// With a sentence that says why. It names nothing of the user's.
    pub fn of(tried: &Tried) -> (Self, String) {
        let own = &tried.trial.command.compiler;
        let known = tried.assessment.as_ref().and_then(|assessment| assessment.answer.known());
        // Only the branch of the latest release takes backports.
        let is_maintained =
            fix::latest_major(own.family.compiler()).is_some_and(|latest| own.release().major() >= latest);
        let is_mended = |other: &&OtherRelease| other.attempt.outcome == Outcome::Clean || other.rejection().is_some();
        let by_run = tried.newer().next_back().filter(is_mended).map(|OtherRelease { compiler, .. }| {
            (
                format!("{} {} no longer crashes on it", compiler.family.name(), compiler.version),
                compiler.release().major(),
            )
        });
        let by_issue = known.and_then(|found| {
            let major = found.outlook.and_then(FixOutlook::major_to_try)?;
            Some((format!("it is {}, which is fixed in {major}", found.issue.id), major))
        });
        match (by_run.or(by_issue), known) {
            (Some((why, major)), _) if is_maintained && major > own.release().major() => (
                Self::BackportRequest,
                format!("{why}: do not file it as new, but ask for a backport to {}.x", own.release().major()),
            ),
            (Some((why, _)), _) => (Self::Nothing, format!("{why}: there is nothing to report, so upgrade")),
            (None, Some(found)) => (
                Self::Comment,
                format!(
                    "it is known as {}: add the case there, unless that has a smaller one",
                    prose::live_issue(found)
                ),
            ),
            (None, None) if tried.assessment.as_ref().is_some_and(|assessment| assessment.is_partial()) => {
                (Self::Filing, "kb has searched only part of the tracker: search the rest, and then file it".to_owned())
            }
            (None, None) => (Self::Filing, "it is not known: read any related issue, and then file it".to_owned()),
        }
    }

    /// The name used in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Filing => "file",
            Self::Comment => "comment",
            Self::BackportRequest => "backport",
            Self::Nothing => "nothing",
        }
    }
}

struct Form<'a> {
    case: &'a Case,
    /// What the case does on each release.
    tried: &'a Tried,
    /// The same for the user's own file.
    original: &'a Tried,
    crash: Crash,
    is_plain: bool,
    is_inline: bool,
}

impl Draft {
    /// `tried` is the case's own trial, and `original` that of the user's file. A case that `is_public` is quoted.
    pub fn of_case(case: &Case, tried: &Tried, original: &Tried, is_public: bool) -> Option<Self> {
        let (crash, assessment) = (tried.trial.first.crash.as_ref()?, tried.assessment.as_ref()?);
        let destination = Destination::of(crash, None);
        let crash = crash.shareable(Names::Kept { user: own_user_name().as_deref() });
        let (title, related) =
            (prose::shorten(&crash.headline(), MAX_TITLE_LENGTH), related(&assessment.answer, &destination));
        let is_plain = crash.compiler.info().form == ReportForm::PlainText;
        let form = Form {
            case,
            tried,
            original,
            crash,
            is_plain,
            is_inline: is_public && case.text.len() <= MAX_INLINE_BYTES,
        };
        let body = |size, has_link| match is_plain {
            true => forms::plain(&(form.text(size, has_link) + &forms::related_in_plain_text(&related, size))) + "\n",
            false => form.text(size, has_link) + &forms::related_list(&related, size),
        };
        // The link to Compiler Explorer holds the case a second time, so it is the first to go from the one that files it.
        let bodies = SIZES.into_iter().flat_map(|size| [true, false].map(|has_link| body(size, has_link)));
        Some(Self::to(destination, title, largest(|size| body(size, true)), bodies))
    }
}

impl Form<'_> {
    fn text(&self, size: Size, has_link: bool) -> String {
        let Self { case, crash, is_plain, .. } = self;
        let own = &self.tried.trial.command.compiler;
        let heading = |text: &str| if *is_plain { format!("\n{text}:\n") } else { format!("\n### {text}\n\n") };
        let block =
            |text: &str| if *is_plain { format!("{}\n", text.trim_end()) } else { markdown::block_keeping_tabs(text) };
        let command = [vec![own.plain_name()], case.arguments(), vec![case.name.clone()]].concat();
        let command = shlex::try_join(command.iter().map(String::as_str)).unwrap_or_default();
        let (code, versions, output) = match crash.compiler.info().form {
            ReportForm::IceTemplate => ("Code", "Meta", "Error output"),
            ReportForm::Markdown | ReportForm::PlainText => ("Test case", "Versions", "Crash"),
        };
        let mut text = heading(code).trim_start().to_owned();
        text += &if self.is_inline {
            block(&case.text)
        } else {
            format!("(please read {}, and then attach it)\n", case.name)
        };
        text += &format!("\n{}", block(&command));
        let link = explorer::link(case, own.family, own.release()).filter(|_| has_link && self.is_inline);
        text.extend(link.map(|link| {
            if *is_plain { format!("\n{link}\n") } else { format!("\n[Open it in Compiler Explorer]({link})\n") }
        }));
        text += &heading(versions);
        let target = crash.target.iter().map(|target| format!("Target: {target}"));
        text += &block(&Vec::from_iter(forms::version(crash).into_iter().chain(target)).join("\n"));
        text += &(self.releases() + &heading(output));
        let quotation = Quotation::of(crash, size);
        text + &if *is_plain { quotation.to_plain_text() + "\n" } else { quotation.to_markdown() }
    }

    fn releases(&self) -> String {
        let own = &self.tried.trial.command.compiler;
        let on_original = |other: &OtherRelease| {
            let mut all = self.original.findings.releases.iter();
            all.find(|theirs| theirs.compiler.version == other.compiler.version)
                .map_or("not tried", trial::result_in_short)
        };
        let row = |other: &OtherRelease| {
            (
                other.compiler.release(),
                other.compiler.version.clone(),
                trial::result_in_short(other),
                on_original(other),
            )
        };
        let mut rows = Vec::from_iter(self.tried.findings.releases.iter().map(row));
        rows.push((own.release(), own.version.clone(), "crashes", "crashes"));
        rows.sort();
        rows.dedup();
        let head = if self.is_plain {
            "\n"
        } else {
            "\n| Release | This case | The file that it came from |\n|---|---|---|\n"
        };
        let line = |(_, version, on_case, on_original)| match self.is_plain {
            true => format!("{version}: {on_case} (the file that it came from: {on_original})\n"),
            false => format!("| {version} | {on_case} | {on_original} |\n"),
        };
        head.to_owned() + &rows.into_iter().map(line).collect::<String>()
    }
}
