//! A new issue's text, in the form that its compiler's tracker asks for.

use kb_crash::{Crash, ReportForm};
use kb_index::Match;

use super::quotation::{Quotation, Size};
use crate::output::{markdown, prose, terminal};

pub(super) fn issue_body(crash: &Crash, related: &[&Match], size: Size) -> String {
    match crash.compiler.info().form {
        ReportForm::Markdown => in_markdown(crash, related, size),
        ReportForm::PlainText => in_plain_text(crash, related, size),
        ReportForm::IceTemplate => in_ice_template(crash, related, size),
    }
}

/// For a Bugzilla, which shows text as it is.
pub(super) fn plain(text: &str) -> String {
    text.lines()
        .map(|line| line.split('\t').map(terminal::safe).collect::<Vec<_>>().join("\t"))
        .collect::<Vec<_>>()
        .join("\n")
}

/// The whole line where the log has it: a vendor's build number is what its triagers go by.
pub(super) fn version(crash: &Crash) -> Option<String> {
    crash.version_line.clone().or_else(|| crash.version.as_ref().map(|_| prose::compiler(crash)))
}

fn in_markdown(crash: &Crash, related: &[&Match], size: Size) -> String {
    let code = |text: &str| markdown::code(&prose::shorten(text, size.width.max(200)));
    let or_ask = |value: Option<String>| {
        value.map_or_else(|| "(please fill in, from the compiler's `--version`)".to_owned(), |value| code(&value))
    };
    let mut body = format!("**Version:** {}\n**Target:** {}\n", or_ask(version(crash)), or_ask(crash.target.clone()));
    body += &format!(
        "\n**Crash** (most options are left out; `...` and `_` stand for folders and for text from the source):\n{}",
        Quotation::of(crash, size).to_markdown()
    );

    body += "\n**Reproducer:** ";
    body += if crash.reproducers.is_empty() {
        "(please attach the input file, reduced if you can)\n"
    } else {
        "(please zip and attach)\n"
    };
    body.extend(crash.reproducers.iter().take(size.frames).map(|name| format!("- {}\n", code(name))));

    body + &related_list(related, size)
}

/// The sections of rust-lang/rust's template for an ICE.
fn in_ice_template(crash: &Crash, related: &[&Match], size: Size) -> String {
    let meta = version(crash).unwrap_or_else(|| "(please fill in)".to_owned());
    let mut body = format!(
        "### Code\n\n(please add the code, reduced if you can)\n\n### Meta\n\n`rustc --version --verbose`:\n{}\n### Error output\n\n{}",
        markdown::block(&prose::shorten(&meta, size.width.max(200))),
        Quotation::of(crash, size).to_markdown()
    );
    body.extend(
        crash
            .reproducers
            .iter()
            .take(1)
            .map(|name| format!("\n(please attach {}, as rustc asks)\n", markdown::code(name))),
    );
    body + &related_list(related, size)
}

fn in_plain_text(crash: &Crash, related: &[&Match], size: Size) -> String {
    let or_ask = |value: Option<String>| {
        value.map_or_else(|| "(please fill in, from gcc -v)".to_owned(), |value| prose::shorten(&value, 200))
    };
    let mut body = format!(
        "Version: {}\nTarget: {}\nCommand: {}\n\n{}\n\n",
        or_ask(version(crash)),
        or_ask(crash.target.clone()),
        crash.command.as_ref().map_or_else(
            || "(please add the one that fails)".to_owned(),
            |command| format!("{} (most options are left out)", prose::shorten(command, 400))
        ),
        Quotation::of(crash, size).to_plain_text()
    );
    body += match crash.reproducers.is_empty() {
        true => "(please attach the preprocessed source, which -freport-bug saves)\n",
        false => "(please attach the preprocessed source that the log names)\n",
    };
    plain(&(body + &related_in_plain_text(related, size))) + "\n"
}

pub(super) fn related_in_plain_text(related: &[&Match], size: Size) -> String {
    let mut body = if related.is_empty() { "" } else { "\nPossibly related:\n" }.to_owned();
    for Match { issue, .. } in related {
        let (url, title) =
            (issue.url.as_deref().unwrap_or(issue.id.as_str()), prose::shorten(&issue.title, size.width.min(120)));
        body += &format!("{url} ({}) {}\n", prose::state(&issue.status), title.replace('\n', " "));
    }
    body
}

pub(super) fn related_list(related: &[&Match], size: Size) -> String {
    let mut body = String::new();
    if !related.is_empty() {
        body += "\n**Possibly related:**\n";
    }
    for Match { issue, .. } in related {
        let title = markdown::code(&prose::shorten(&issue.title, size.width.min(120)));
        body += &format!("- {} ({}) {title}\n", markdown::link(issue), prose::state(&issue.status));
    }
    body
}
