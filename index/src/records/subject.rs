//! What an issue says that its bug is about, and so which runs of its reproducer speak for it.

use kb_crash::{Crash, Kind, backend_named, language_named};

use kb_matcher::{Clue, Subject};

use super::{Issue, Run};

impl Issue {
    pub(crate) fn subject(&self) -> Subject {
        let regressions = self.labels.iter().filter_map(|label| label.strip_prefix("regression:")?.parse().ok());
        let mut languages: Vec<Clue> =
            self.texts().flat_map(fence_tags).filter_map(language_named).map(Clue::language).collect();
        languages.sort_unstable();
        languages.dedup();
        Subject { backends: self.backends().map(Clue::target).collect(), languages, regressed_in: regressions.min() }
    }

    /// The families of targets that its labels name, as `backend:RISC-V` does, or the tags of its title, as in `[AArch64] …`
    /// and `MIPS: …`.
    pub fn backends(&self) -> impl Iterator<Item = &'static str> {
        let title = &self.summary.title;
        let bracketed = title.split('[').skip(1).filter_map(|rest| Some(rest.split_once(']')?.0));
        let tags = bracketed.chain(title.split_once(':').map(|(tag, _)| tag));
        self.labels.iter().filter_map(|label| label.strip_prefix("backend:")).chain(tags).filter_map(backend_named)
    }

    /// Its runs, but for those that crashed on some other bug.
    pub fn own_runs(&self) -> Vec<&Run> {
        let posted = if self.runs.is_empty() { Vec::new() } else { self.crashes() };
        let posted: Vec<&Crash> = posted.iter().collect();
        self.runs.iter().filter(|run| run.crash().is_none_or(|crash| self.may_own(&crash, &posted))).collect()
    }

    /// Whether the crash that a run met may be this issue's. `posted` are those in its text. A reproducer that is compiled
    /// for another target, or without some option, can hit a bug that the issue is not about.
    pub(super) fn may_own(&self, run: &Crash, posted: &[&Crash]) -> bool {
        let (ours, theirs) = (run.identity(), Vec::from_iter(posted.iter().map(|crash| crash.identity())));
        let mut targets: Vec<&str> = self.backends().collect();
        targets.extend(theirs.iter().filter(|posted| posted.is_in_backend).filter_map(|posted| posted.architecture));
        let is_for_other_target =
            ours.is_in_backend && ours.architecture.is_some_and(|own| !targets.is_empty() && !targets.contains(&own));
        // Any build stops at such an error, so the run would have met the issue's, and run no further.
        let stops_elsewhere = run.kind == Kind::FatalError
            && !theirs.is_empty()
            && theirs.iter().all(|posted| posted.opcode.is_some() && posted.opcode != ours.opcode);
        !is_for_other_target && !stops_elsewhere
    }
}

/// What each of Markdown's code blocks says that it holds, such as `cpp`.
fn fence_tags(text: &str) -> impl Iterator<Item = &str> {
    const FENCE: &str = "```";
    let tag = |at: usize| text[at + FENCE.len()..].trim_start_matches(' ').split(char::is_whitespace).next();
    memchr::memmem::find_iter(text.as_bytes(), FENCE).filter_map(tag)
}

#[cfg(test)]
mod tests {
    use kb_matcher::Outcome;

    use super::*;
    use crate::{Build, IssueId, Origin, Report};

    fn unselected(opcode: &str, backend: &str) -> String {
        format!(
            "LLVM ERROR: Cannot select: t9: f64 = {opcode} t2\nStack dump:\n0.\tProgram arguments: llc a.ll\n\
             1.\tRunning pass '{backend} Instruction Selection' on function '@f'\n"
        )
    }

    fn issue(title: &str, body: &str, labels: &[&str]) -> Issue {
        let id = IssueId::tracker("llvm/llvm-project", 1).unwrap();
        let mut report = Report::new(id.clone(), Origin::Json);
        (report.title, report.body) = (Some(title.to_owned()), Some(body.to_owned()));
        Issue { labels: labels.iter().map(ToString::to_string).collect(), ..Issue::merge(id, vec![report]).unwrap() }
    }

    #[test]
    fn a_run_counts_only_for_the_issues_own_target_and_opcode() {
        let on_x86 = unselected("fexp", "X86 DAG->DAG");
        for (mut issue, counts) in [
            (issue("It crashes", "", &[]), true),
            (issue("[X86] It crashes", &on_x86, &[]), true),
            (issue("[AArch64][SVE] It crashes", "", &[]), false),
            (issue("MIPS: it crashes", "", &[]), false),
            (issue("It crashes", "", &["backend:RISC-V"]), false),
            (issue("It crashes", &unselected("fexp", "AArch64"), &[]), false),
            (issue("It crashes", &unselected("ctlz", "X86 DAG->DAG"), &[]), false),
        ] {
            issue.runs.push(Run::new(Build::default(), Vec::new(), Outcome::Crash, on_x86.clone()));
            let of_runs = issue.sightings().len() - issue.crashes().len();
            assert_eq!([of_runs, issue.own_runs().len()], [usize::from(counts); 2], "{issue:?}");
        }
    }

    #[test]
    fn labels_and_code_blocks_say_what_an_issue_is_about() {
        let subject =
            issue("", "```cpp\nint a;\n```\n```console\n$ clang\n```", &["regression:20", "backend:X86"]).subject();
        let (backends, languages) = (vec![Clue::target("x86")], vec![Clue::language("c++")]);
        assert_eq!(subject, Subject { backends, languages, regressed_in: Some(20) });
    }
}
