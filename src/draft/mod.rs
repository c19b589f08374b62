//! Drafts a bug report, or a comment on a known one. Nothing here posts anything.

mod command;
mod mask;

use kb_crash::{Crash, FrameRole, Kind};
use kb_index::{Answer, Match, Verdict};

use crate::output::{markdown, prose};
use mask::Mask;

pub const DEFAULT_REPOSITORY: &str = "llvm/llvm-project";

/// GitHub refuses URLs of about 8,192 bytes and more.
const LONGEST_URL: usize = 8000;
const LONGEST_TITLE: usize = 240;
const FRAMES_IN_ISSUE: usize = 40;
const FRAMES_IN_COMMENT: usize = 12;
const LEAST_RELATED_SCORE: f32 = 0.2;

pub struct Draft {
    /// `None` for a comment.
    pub title: Option<String>,
    /// Markdown.
    pub body: String,
    /// The prefilled new-issue page, or the issue to comment on.
    pub url: Option<String>,
}

impl Draft {
    /// `user` is masked along with the user names found in the log's paths.
    pub fn issue(crash: &Crash, answer: &Answer, repository: &str, user: Option<&str>) -> Self {
        let mask = Mask::new(crash, user);
        let title = prose::shorten(&mask.apply(&crash.headline()), LONGEST_TITLE);
        let body = |frames: usize, width: usize| issue_body(crash, answer, &mask, frames, width);
        let url = |body: &str| {
            let query = url::form_urlencoded::Serializer::new(String::new())
                .append_pair("title", &title)
                .append_pair("body", body)
                .finish();
            format!("https://github.com/{repository}/issues/new?{query}")
        };
        // The link gives up frames, then long lines, until it fits.
        let sizes = [(FRAMES_IN_ISSUE, 2000), (24, 600), (12, 300), (5, 120), (2, 40)];
        let fitting =
            sizes.into_iter().map(|(frames, width)| url(&body(frames, width))).find(|url| url.len() <= LONGEST_URL);
        Self { url: Some(fitting.unwrap_or_else(|| url(""))), body: body(sizes[0].0, sizes[0].1), title: Some(title) }
    }

    /// Says only what `theirs`, the issue's own crash, does not.
    pub fn comment(crash: &Crash, found: &Match, theirs: Option<&Crash>, user: Option<&str>) -> Self {
        let mask = Mask::new(crash, user);
        let compiler = Some(prose::compiler(crash))
            .filter(|compiler| !compiler.is_empty())
            .map(|compiler| format!(" with {}", markdown::code(&mask.apply(&compiler))));
        let target = crash.target.as_ref().map(|target| format!(" for {}", markdown::code(target)));
        let mut body = format!("I see this crash too{}{}.\n", compiler.unwrap_or_default(), target.unwrap_or_default());

        let names = |crash: &Crash| {
            crash.identity().frames.iter().filter_map(|frame| frame.function.clone()).take(5).collect::<Vec<_>>()
        };
        let is_new = |part: fn(&Crash) -> &Option<String>| {
            part(crash).is_some() && theirs.is_none_or(|theirs| part(theirs) != part(crash))
        };
        let has_new_stack = theirs.is_none_or(|theirs| names(theirs) != names(crash));
        let news = [
            (is_new(|crash| &crash.version), "version"),
            (is_new(|crash| &crash.target), "target"),
            (has_new_stack, "stack"),
        ];
        let news: Vec<&str> = news.into_iter().filter_map(|(is_new, name)| is_new.then_some(name)).collect();
        if !news.is_empty() {
            body += &format!("\nDifferent from the report above: {}.\n", news.join(", "));
        }
        body += &format!(
            "\n{}",
            markdown::block(&mask.apply(&trace(crash, if has_new_stack { FRAMES_IN_COMMENT } else { 3 }, 600)))
        );
        Self { title: None, body, url: found.issue.url.clone() }
    }
}

fn issue_body(crash: &Crash, answer: &Answer, mask: &Mask, frames: usize, width: usize) -> String {
    let or_ask = |value: Option<String>| {
        value.map_or_else(
            || "(not in the log; please fill in)".to_owned(),
            |value| markdown::code(&prose::shorten(&mask.apply(&value), width)),
        )
    };
    let mut body = format!(
        "**Version:** {}\n**Target:** {}\n",
        or_ask(crash.version.as_ref().map(|_| prose::compiler(crash))),
        or_ask(crash.target.clone())
    );
    if let Some(line) = &crash.command {
        body += &format!(
            "\n**Command** (trimmed):\n{}",
            markdown::block(&prose::shorten(&mask.apply(&command::trim(line)), width))
        );
    }
    body += &format!("\n**Crash:**\n{}", markdown::block(&mask.apply(&trace(crash, frames, width))));

    body += "\n**Reproducer:** ";
    let files: Vec<String> = crash
        .reproducers
        .iter()
        .take(frames)
        .map(|path| format!("- {}\n", markdown::code(&prose::shorten(&mask.apply(path), width))))
        .collect();
    body += &if files.is_empty() {
        "(please attach the input file, reduced if you can)\n".to_owned()
    } else {
        format!("(please zip and attach)\n{}", files.concat())
    };

    let is_worth_naming = |found: &&Match| {
        found.score >= LEAST_RELATED_SCORE
            && matches!(answer.verdict, Verdict::Known | Verdict::Related)
            && !found.issue.id.is_local()
    };
    let related = answer.matches.iter().filter(is_worth_naming).take(3);
    let related: String = related
        .map(|found| {
            format!(
                "- {} ({}) {}\n",
                markdown::link(&found.issue),
                prose::state(&found.issue.status),
                markdown::code(&prose::shorten(&found.issue.title, width.min(120)))
            )
        })
        .collect();
    if !related.is_empty() {
        body += &format!("\n**Possibly related:**\n{related}");
    }
    body
}

/// The crash in LLVM's own layout, so that searches and kb itself find the filed issue.
fn trace(crash: &Crash, frames: usize, width: usize) -> String {
    let message = prose::shorten(crash.message.as_deref().unwrap_or_default(), width);
    let place = crash.source_file.as_ref().map(|file| format!("{file}:{}", crash.source_line.unwrap_or(0)));
    let mut lines = match crash.kind {
        Kind::Unreachable => vec![
            message,
            format!("UNREACHABLE executed{}!", place.map(|place| format!(" at {place}")).unwrap_or_default()),
        ],
        _ if message.is_empty() => Vec::new(),
        Kind::Assertion => {
            let header: String = place.iter().chain(&crash.source_function).map(|part| format!("{part}: ")).collect();
            vec![format!("{header}Assertion `{message}' failed.")]
        }
        Kind::FatalError if !crash.from_verifier => vec![format!("LLVM ERROR: {message}")],
        Kind::FatalError | Kind::Sanitizer | Kind::Signal => vec![message],
    };
    lines.push("Stack dump:".to_owned());
    let innermost = crash.entries.iter().zip(1..).skip(crash.entries.len().saturating_sub(frames.min(8)));
    lines.extend(innermost.map(|(entry, number)| format!("{number}. {}", prose::shorten(entry, width.min(200)))));

    // Below the first driver, every stack is the same.
    let end = crash
        .frames
        .iter()
        .position(|frame| FrameRole::of(frame.function.as_deref()) == FrameRole::Driver)
        .map_or(usize::MAX, |driver| driver + 1)
        .min(frames);
    for (depth, frame) in crash.frames.iter().enumerate().take(end) {
        let name = prose::shorten(&prose::frame(frame), width);
        lines.push(
            frame
                .address
                .map_or_else(|| format!("#{depth} {name}"), |address| format!("#{depth} {address:#014x} {name}")),
        );
    }
    lines.extend(
        (end < crash.frames.len())
            .then(|| format!("... and {}", prose::count((crash.frames.len() - end) as u64, "outer frame"))),
    );
    lines.retain(|line| !line.is_empty());
    lines.join("\n")
}
