//! Invented crashes and issues for this crate's tests.

use std::collections::BTreeSet;
use std::convert::Infallible;

use kb_crash::{Crash, Frame, Kind};

use crate::{
    Candidate, Closing, Clue, Counts, Judgement, Overlap, Profile, Progress, Query, Standing, Subject, Term, Wanted,
    judge,
};

pub(crate) const STACK: [&str; 4] =
    ["llvm::Gadget::fold", "llvm::Gadget::visit", "llvm::Gadget::combine", "llvm::Gadget::sweep"];

#[derive(Clone, Debug)]
pub(crate) struct Log(Crash);

impl Log {
    /// An empty name is an unnamed frame.
    pub(crate) fn of(names: &[&str]) -> Self {
        let mut crash = Crash::default();
        for name in names {
            crash.frames.push_mut(Frame::default()).function = Some((*name).to_owned()).filter(|name| !name.is_empty());
        }
        Self(crash).built(1)
    }

    /// Gives each frame an address that depends on its name, its depth and `build`.
    pub(crate) fn built(mut self, build: u64) -> Self {
        for (depth, frame) in self.0.frames.iter_mut().enumerate() {
            frame.address = Some(Clue::other(&format!("{:?}{depth} {build}", frame.function)).value());
        }
        self
    }

    pub(crate) fn stripped(mut self) -> Self {
        self.0.frames.iter_mut().for_each(|frame| frame.function = None);
        self
    }

    pub(crate) fn asserting(mut self, condition: &str) -> Self {
        (self.0.kind, self.0.message) = (Kind::Assertion, Some(condition.to_owned()));
        self
    }

    pub(crate) fn with(mut self, change: impl FnOnce(&mut Crash)) -> Self {
        change(&mut self.0);
        self
    }

    /// Whether an issue that quotes this log has `word`.
    fn has_word(&self, word: &str) -> bool {
        let texts = self.0.frames.iter().filter_map(|frame| frame.function.as_deref()).chain(self.0.message.as_deref());
        texts.flat_map(crate::words).any(|other| other == word)
    }

    pub(crate) fn crash(&self) -> Crash {
        self.0.clone()
    }

    pub(crate) fn profile(&self) -> Profile {
        Profile::of(&self.0)
    }
}

/// Issues that each show one log, with the day of their fix if they have one.
pub(crate) struct Issues(pub(crate) Vec<(Log, Option<&'static str>)>);

impl Issues {
    fn patterns_where(&self, holds: impl Fn(&Log) -> bool) -> u32 {
        let logs = self.0.iter().map(|(log, _)| log).filter(|log| holds(log));
        logs.map(|log| log.profile().pattern_clue()).collect::<BTreeSet<_>>().len() as u32
    }

    pub(crate) fn judge(&self, log: &Log) -> Judgement {
        let Ok(query) = Query::new(&log.0, self);
        let candidate = |(number, (log, fixed_on)): (usize, &(Log, Option<&str>))| {
            let standing = Standing {
                landing: None,
                closing: fixed_on.map(|day| Closing {
                    closed_on: day.parse().unwrap(),
                    dates_a_fix: true,
                    backport: None,
                }),
                id: number,
                family: number,
                tracker: Some(kb_crash::Compiler::Llvm),
                differs_from: Vec::new(),
                progress: if fixed_on.is_some() { Progress::Closed } else { Progress::Open },
            };
            let mut overlap = Overlap::default();
            let is_in_text = |wanted: &&Wanted| matches!(&wanted.term, Term::Word(word) if log.has_word(word));
            query.wanted().iter().filter(is_in_text).for_each(|wanted| overlap.add(wanted));
            let Ok(candidate) =
                Candidate::new(&query, standing, vec![log.profile()], &Subject::default(), &[], overlap, self);
            candidate
        };
        judge(&query, &self.0.iter().enumerate().map(candidate).collect::<Vec<_>>(), Judgement::DECIDING, usize::MAX)
    }
}

impl Counts for Issues {
    type Error = Infallible;

    fn patterns(&self) -> Result<u32, Infallible> {
        Ok(self.patterns_where(|_| true))
    }

    fn patterns_with_clue(&self, clue: Clue) -> Result<u32, Infallible> {
        Ok(self.patterns_where(|log| {
            let mut clues = vec![Clue::crash()];
            log.profile().add_clues(&log.0, &mut clues);
            clues.contains(&clue)
        }))
    }

    fn patterns_with_word(&self, word: &str) -> Result<u32, Infallible> {
        Ok(self.patterns_where(|log| log.has_word(word)))
    }
}
