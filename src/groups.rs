//! Groups many logs by bug, and looks each bug up. The command line and the server both go through here.

use std::collections::{BTreeMap, BTreeSet};

use kb_crash::{Compiler, Crash, UsersCode, Version};
use kb_index::{Error, Filter, IssueId, KnowledgeBase, Match};
use kb_matcher::{Doubt, Finding, FixOutlook, Group, Profile, Verdict};
use rayon::prelude::*;

use crate::logs::Log;
use crate::lookup::Assessment;
use crate::output::prose;

/// One bug, and the logs that show it.
pub struct Bug<'a> {
    /// The crash that says most, with the version of which the assessment speaks, or else the newest.
    pub crash: Crash,
    /// Each of its crashes, the one that says most first.
    pub crashes: Vec<&'a Crash>,
    /// How often it struck, with the repeats within a log.
    pub times: usize,
    pub signature: String,
    pub logs: BTreeSet<&'a str>,
    pub smallest: &'a str,
    pub versions: Vec<&'a str>,

    pub is_thin: bool,
    /// `None` if there was no store to ask.
    pub assessment: Option<Assessment>,
}

/// The log that shows a crash, and how often.
struct Owner<'a> {
    log: &'a Log,
    times: usize,
}

/// The bug with most logs first. Each gets up to `limit` matches.
pub fn of<'a>(logs: &'a [Log], knowledge: Option<&KnowledgeBase>, limit: usize) -> Result<Vec<Bug<'a>>, Error> {
    let (owners, crashes): (Vec<Owner<'_>>, Vec<&Crash>) = logs
        .iter()
        .flat_map(|log| without_repeats(log).map(move |(crash, times)| (Owner { log, times }, crash)))
        .unzip();
    let groups = kb_matcher::cluster(&crashes);
    let mut bugs: Vec<Bug<'a>> = match knowledge {
        None => groups.iter().map(|group| Bug::new(group, &owners, &crashes)).collect(),
        Some(knowledge) => {
            let assess = |crash: &Crash| Assessment::offline(knowledge, crash, &Filter::default(), limit);
            let firsts = kb_matcher::first_occurrences(&crashes);
            let distinct = BTreeSet::from_iter(firsts.iter().copied()).into_par_iter();
            let assessed: BTreeMap<usize, Assessment> =
                distinct.map(|first| Ok((first, assess(crashes[first])?))).collect::<Result<_, Error>>()?;
            let assessments: Vec<&Assessment> = firsts.iter().map(|first| &assessed[first]).collect();
            let look_up = |group: &Group| {
                let of_members = group.members.iter().map(|&member| (crashes[member], assessments[member]));
                Bug::new(group, &owners, &crashes).assessed(of_members, assess)
            };
            by_known_issue(groups, &assessments).par_iter().map(look_up).collect::<Result<_, Error>>()?
        }
    };
    let order = |bug: &Bug<'_>| (std::cmp::Reverse(bug.logs.len()), bug.verdict() == Some(Verdict::Thin));
    bugs.sort_by(|a, b| (order(a), &a.signature, &a.logs).cmp(&(order(b), &b.signature, &b.logs)));
    Ok(bugs)
}

/// Makes one group of the crashes that are known as one issue, however unlike their logs are, and parts those that are known
/// as different ones. The other crashes of a group stay with most of its known ones.
fn by_known_issue(groups: Vec<Group>, assessments: &[&Assessment]) -> Vec<Group> {
    let issue_of = |member: usize| assessments[member].answer.known().map(|found| &found.issue.id);
    let (mut unknown, mut known): (Vec<Group>, BTreeMap<&IssueId, Group>) = Default::default();
    for group in groups {
        let mut votes: BTreeMap<&IssueId, usize> = BTreeMap::new();
        for issue in group.members.iter().filter_map(|&member| issue_of(member)) {
            *votes.entry(issue).or_default() += 1;
        }
        let Some((usual, _)) = votes.into_iter().max_by_key(|&(_, votes)| votes) else {
            unknown.push(group);
            continue;
        };
        for member in group.members {
            let empty = || Group { members: Vec::new(), is_thin: true };
            let joined = known.entry(issue_of(member).unwrap_or(usual)).or_insert_with(empty);
            joined.members.push(member);
            joined.is_thin &= group.is_thin;
        }
    }
    known.into_values().chain(unknown).collect()
}

/// Two crashes that say too little to be compared may look alike, and are repeats only if the compilation is too.
fn without_repeats(log: &Log) -> impl Iterator<Item = (&Crash, usize)> {
    let has_several = log.crashes().len() > 1;
    let (mut different, mut places): (Vec<(&Crash, usize)>, _) = (Vec::new(), BTreeMap::new());
    for (crash, first) in log.crashes().iter().zip(log.first_occurrences()) {
        let is_comparable = || {
            let profile = Profile::of(crash);
            profile.is_same_crash(&profile)
        };
        let compilation = (has_several && !is_comparable()).then(|| (crash.inputs(), &crash.command, &crash.entries));
        let place = *places.entry((first, compilation)).or_insert(different.len());
        different.extend((place == different.len()).then_some((crash, 0)));
        different[place].1 += 1;
    }
    different.into_iter()
}

/// `11 logs: 8 with a crash, in 5 groups (1 known, 3 thin); 1 with no crash, 1 killed, 1 unreadable`
pub fn summary(logs: &[Log], bugs: &[Bug<'_>]) -> String {
    let without_crash =
        |holds: fn(&Log) -> bool| logs.iter().filter(|log| log.crashes().is_empty() && holds(log)).count();
    let with_verdict = |verdict| bugs.iter().filter(|bug| bug.verdict() == Some(verdict)).count();
    format!(
        "{}: {} with a crash, in {} ({} known, {} thin); {} with no crash, {} killed, {} unreadable",
        prose::count(logs.len() as u64, "log"),
        indicatif::HumanCount((logs.len() - without_crash(|_| true)) as u64),
        prose::count(bugs.len() as u64, "group"),
        with_verdict(Verdict::Known),
        with_verdict(Verdict::Thin),
        without_crash(|log| log.error.is_none() && !log.reading.killed),
        without_crash(|log| log.error.is_none() && log.reading.killed),
        without_crash(|log| log.error.is_some()),
    )
}

impl<'a> Bug<'a> {
    fn new(group: &Group, owners: &[Owner<'a>], crashes: &[&'a Crash]) -> Self {
        let logs = || group.members.iter().map(|&member| owners[member].log);
        let crashes: Vec<&Crash> = group.members.iter().map(|&member| crashes[member]).collect();
        let mut versions: Vec<&str> = crashes.iter().filter_map(|crash| crash.version.as_deref()).collect();
        versions.sort_by_key(|version| (Version::parse(Compiler::default(), version), *version));
        versions.dedup();

        let mut crash = crashes[0].clone();
        if let Some(newest) = crashes.iter().max_by_key(|crash| crash.compiler_version()) {
            (crash.version, crash.version_line) = (newest.version.clone(), newest.version_line.clone());
        }
        Self {
            times: group.members.iter().map(|&member| owners[member].times).sum(),
            signature: crash.signature(),
            crash,
            crashes,
            logs: logs().map(|log| log.name.as_str()).collect(),
            smallest: logs().min_by_key(|log| (log.bytes, &log.name)).map_or("", |log| &log.name),
            versions,
            is_thin: group.is_thin,
            assessment: None,
        }
    }

    /// Gives it the best answer that any of its crashes got. Of the known ones, that of the newest compiler is taken.
    fn assessed<'b>(
        mut self,
        members: impl DoubleEndedIterator<Item = (&'b Crash, &'b Assessment)>,
        assess: impl Fn(&Crash) -> Result<Assessment, Error>,
    ) -> Result<Self, Error> {
        let merit = |&(crash, Assessment { answer, .. }): &(&Crash, &Assessment)| match answer.verdict {
            Verdict::Known => (3, crash.compiler_version()),
            Verdict::Related => (2, None),
            Verdict::New | Verdict::Unsure => (1, None),
            Verdict::Thin => (0, None),
        };
        // Of equals, the first, which says most.
        let Some((crash, best)) = members.rev().max_by_key(merit) else { return Ok(self) };
        let (version, version_line) = (self.crash.version.clone(), self.crash.version_line.clone());
        if crash.version != version {
            // A fix that predates any of these compilers has not fixed the group.
            let newest = Crash { version, version_line, ..crash.clone() };
            let on_newest = assess(&newest)?;
            let is_fixed_earlier = |first: &Match| {
                first.outlook == Some(FixOutlook::FixedEarlier)
                    || first.evidence.findings.contains(&Finding::Doubt(Doubt::AlreadyFixed))
            };
            if on_newest.answer.matches.first().is_some_and(is_fixed_earlier) {
                return Ok(Self { assessment: Some(on_newest), ..self });
            }
        }
        (self.crash.version, self.crash.version_line) = (crash.version.clone(), crash.version_line.clone());
        Ok(Self { assessment: Some(best.clone()), ..self })
    }

    /// The different places in the user's code at which it struck.
    pub fn places(&self) -> BTreeSet<UsersCode> {
        self.crashes.iter().filter_map(|crash| crash.users_code()).collect()
    }

    pub fn verdict(&self) -> Option<Verdict> {
        self.assessment.as_ref().map(|assessment| assessment.answer.verdict)
    }

    /// The match worth naming.
    pub fn issue(&self) -> Option<&Match> {
        let first = self.assessment.as_ref()?.answer.matches.first();
        first.filter(|_| matches!(self.verdict(), Some(Verdict::Known | Verdict::Related)))
    }
}
