//! `--online`, and what `kb match` and `kb report` say around their answers.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::Result;

use kb_crash::Compiler;
use kb_importers::{Event, IssueSearch, Network};
use kb_index::{Coverage, KnowledgeBase};

use super::import::parse_seconds;
use crate::caveats::{self, Caveat};
use crate::lookup::Assessment;
use crate::online::Online;
use crate::output::{coverage, progress, terminal};

#[derive(clap::Args)]
pub struct OnlineOptions {
    /// Also search GitHub, for the compiler's own function names and message words; needs no token
    #[arg(long)]
    online: bool,
    /// The API that --online asks [default: github.com's, or GH_HOST's]
    #[arg(long, value_name = "URL", requires = "online")]
    api_url: Option<String>,
    /// How long one request of --online may take
    #[arg(long, env = "KB_TIMEOUT", value_name = "SECONDS", default_value = "15", value_parser = parse_seconds)]
    timeout: Duration,
}

/// What has been said of the answers' coverage so far.
#[derive(Default)]
pub(super) struct Warnings {
    said: Vec<String>,
    has_offline_answer: bool,
}

impl OnlineOptions {
    pub(super) fn start(&self) -> Result<Option<Online<'static>>> {
        let network = Network::new(self.timeout, Duration::ZERO);
        let search = self.online.then(|| IssueSearch::new(self.api_url.as_deref(), network, &tell)).transpose()?;
        Ok(search.map(Online::new))
    }
}

fn tell(event: Event<'_>) {
    match event {
        Event::Waiting { reason, duration } => terminal::note(&progress::waiting(reason, duration)),
        Event::Warning(text) => terminal::warning(text),
        _ => {}
    }
}

impl Warnings {
    /// Gives `say` what must be read ahead of these answers, unless it has been said.
    pub(super) fn say(
        &mut self,
        assessments: &[Assessment],
        mut say: impl FnMut(&str) -> io::Result<()>,
    ) -> io::Result<()> {
        for assessment in assessments {
            self.has_offline_answer |= !assessment.has_searched_tracker()
                && (assessment.compiler == Compiler::default() || assessment.answer.coverage != Coverage::Nothing);
            if let Some(warning) = coverage::warning(assessment).filter(|warning| !self.said.contains(warning)) {
                say(&warning)?;
                self.said.push(warning);
            }
        }
        Ok(())
    }

    /// Follows the answers with what else is lacking in the store. None of that matters once GitHub has answered.
    pub(super) fn close(&self, knowledge: &KnowledgeBase, out: &mut dyn Write) -> Result<()> {
        out.flush()?;
        let caveats = if self.has_offline_answer { caveats::of(knowledge)? } else { Vec::new() };
        for caveat in caveats {
            match caveat {
                // The answers have said the rest.
                Caveat::StarterAlone { .. } => {
                    terminal::note("`kb import github llvm/llvm-project` fetches the whole tracker, to match offline")
                }
                other => terminal::note(&other.to_string()),
            }
        }
        Ok(())
    }
}

/// For `--json`, whose standard output has no room for it.
pub(super) fn to_stderr(warning: &str) -> io::Result<()> {
    terminal::note(warning);
    Ok(())
}
