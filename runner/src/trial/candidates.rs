//! The changes to a command that may avoid its crash, from the mildest on.

use kb_crash::{Crash, pass_key};

use super::Stage;
use super::command::{Change, UserCommand};
use super::installed::Family;
use super::tables::{Switch, WORKAROUNDS};
use crate::replay::allowed_options;

const CHANGES_MEANING: &str =
    "this changes the ABI or the language, so the file may no longer fit the rest of the program";
const NOT_VETTED: &str = "this comes from the issue's thread, and may change the ABI or the language";
const MAX_REMOVALS: usize = 12;

pub(super) struct Candidate {
    pub(super) change: Change,
    pub(super) kind: Kind,
    /// It cannot help a crash before this stage.
    pub(super) stage: Stage,
    pub(super) effect: Option<String>,
}

/// From the mildest on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    /// The switch of the pass that crashed.
    OwnPass,
    FromIssue,
    /// The switch of another pass, which may have done the damage.
    OtherPass,
    /// The first level below the user's, or above it if theirs is -O0.
    NextLevel,
    OtherLevel,
    WithEffect,
    NoOptimisation,
    ChangesMeaning,
}

struct List<'a> {
    command: &'a UserCommand,
    crash: &'a Crash,
    /// It is the linker that crashes.
    is_link: bool,
    all: Vec<Candidate>,
}

/// `suggested` is a sentence of the matched issue's thread.
pub(super) fn all(command: &UserCommand, crash: &Crash, is_link: bool, suggested: Option<&str>) -> Vec<Candidate> {
    let mut list = List { command, crash, is_link, all: Vec::new() };
    let (mild, with_effects) = match command.compiler.family {
        Family::Gcc => (&WORKAROUNDS.gcc, &WORKAROUNDS.gcc_with_effects[..]),
        Family::Rustc => (&WORKAROUNDS.rustc, &[][..]),
        _ => (&WORKAROUNDS.clang, &WORKAROUNDS.clang_with_effects[..]),
    };
    list.add_removals();
    mild.iter().for_each(|switch| list.add_switch(switch, Kind::OtherPass));
    list.add_by_name_of_pass();
    list.add_levels();
    with_effects.iter().for_each(|switch| list.add_switch(switch, Kind::WithEffect));
    suggested.into_iter().for_each(|sentence| list.add_suggested(sentence));
    list.all.sort_by_key(|candidate| candidate.kind);
    list.all
}

impl List<'_> {
    fn add(&mut self, change: Change, kind: Kind, stage: Stage, effect: Option<&str>) {
        if self.all.iter().all(|earlier| earlier.change != change) {
            self.all.push(Candidate { change, kind, stage, effect: effect.map(str::to_owned) });
        }
    }

    fn add_switch(&mut self, switch: &Switch, kind: Kind) {
        let is_needed =
            switch.needs.as_ref().is_none_or(|needs| self.command.arguments.iter().any(|word| needs.matches(word)));
        let Some(change) = self.spelt(&switch.add, switch.llvm.as_deref()).filter(|_| is_needed) else { return };
        let mut crashed =
            [&self.crash.pass, &self.crash.inferred_pass].into_iter().flatten().map(|pass| pass_key(pass));
        match crashed.any(|crashed| switch.passes.iter().any(|pass| pass_key(pass) == crashed)) {
            _ if switch.changes_meaning => self.add(change, Kind::ChangesMeaning, switch.stage, Some(CHANGES_MEANING)),
            true if kind == Kind::OtherPass => {
                self.add(change, Kind::OwnPass, Stage::FrontEnd, switch.effect.as_deref())
            }
            _ => self.add(change, kind, switch.stage, switch.effect.as_deref()),
        }
    }

    /// A driver's options as this command takes them. `llvm` stands in where no driver compiles.
    fn spelt(&self, options: &str, llvm: Option<&str>) -> Option<Change> {
        let own = options.starts_with("-mllvm ").then(|| options.replace("-mllvm ", ""));
        let for_llvm = |carrier: &str| {
            let words = llvm.or(own.as_deref())?.split(' ');
            Some(Change::adding(&Vec::from_iter(words.map(|word| format!("{carrier}{word}"))).join(" ")))
        };
        match self.command.compiler.family {
            Family::Opt | Family::Llc => for_llvm(""),
            Family::Lld => for_llvm("-mllvm="),
            Family::Clang if self.is_link && options != "-fno-lto" => for_llvm("-Wl,-plugin-opt="),
            Family::Clang if self.command.is_cl() && own.is_none() => {
                Some(Change::adding(&format!("/clang:{options}")))
            }
            _ => Some(Change::adding(options)),
        }
    }

    /// Switches that are named after any pass. The compiler refuses one that does not exist.
    fn add_by_name_of_pass(&mut self) {
        let is_plain = |name: &&str| {
            name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-_".contains(&byte))
        };
        let Some(pass) = self.crash.pass.as_deref().and_then(|pass| pass.split('<').next()).filter(is_plain) else {
            return;
        };
        let options = match self.command.compiler.family {
            Family::Gcc => ["tree-", "ipa-", ""].map(|kind| format!("-fno-{kind}{}", pass.replace('_', "-"))).to_vec(),
            Family::Rustc => Vec::new(),
            _ => vec![format!("-mllvm -opt-disable={pass}")],
        };
        for change in Vec::from_iter(options.iter().filter_map(|option| self.spelt(option, None))) {
            self.add(change, Kind::OwnPass, Stage::FrontEnd, None);
        }
        let pipelines = self.command.arguments.iter().filter_map(|word| Some((word, word.split_once("passes=")?)));
        for (word, (lead, pipeline)) in pipelines {
            let others =
                Vec::from_iter(pipeline.split(',').filter(|one| one.split('<').next() != Some(pass))).join(",");
            if !others.is_empty() && others != pipeline {
                let change = Change { removed: vec![word.clone()], added: vec![format!("{lead}passes={others}")] };
                self.add(change, Kind::OwnPass, Stage::FrontEnd, None);
            }
        }
    }

    /// Each of the user's own unusual options.
    fn add_removals(&mut self) {
        let (rules, family) = (&WORKAROUNDS.removable, self.command.compiler.family);
        let (mut rest, mut count) = (&self.command.arguments[..], 0);
        while let (Some(first), true) = (rest.first(), count < MAX_REMOVALS) {
            let (removed, after) = rest.split_at(if ["-mllvm", "-C", "-Xclang"].contains(&first.as_str()) {
                rest.len().min(2)
            } else {
                1
            });
            let (change, option) =
                (Change { removed: removed.to_vec(), added: Vec::new() }, &removed[removed.len() - 1]);
            let is_drivers = matches!(family, Family::Clang | Family::Gcc) && first != "-mllvm";
            let is_removable = is_drivers && rules.any.matches(option) && !rules.never.matches(option);
            rest = after;
            match () {
                () if option.contains("incremental=") => self.add(
                    change,
                    Kind::OwnPass,
                    Stage::FrontEnd,
                    Some("that crate is rebuilt whole each time; `cargo clean` may be enough"),
                ),
                () if first == "-mllvm" => self.add(change, Kind::OtherPass, Stage::Optimiser, None),
                () if is_removable && rules.harmless.matches(option) => {
                    self.add(change, Kind::OtherPass, Stage::FrontEnd, None)
                }
                () if is_removable => self.add(change, Kind::ChangesMeaning, Stage::FrontEnd, Some(CHANGES_MEANING)),
                () => continue,
            }
            count += 1;
        }
    }

    fn add_levels(&mut self) {
        let command = self.command;
        let (option, levels, usual): (&str, &[&str], &str) = match command.compiler.family {
            Family::Rustc => ("-Copt-level=", &["2", "s", "1", "0"], "0"),
            Family::Lld => ("--lto-O", &["1", "0"], "2"),
            Family::Clang if self.is_link => ("-Wl,-plugin-opt=O", &["1", "0"], "2"),
            Family::Clang if command.is_cl() => ("/O", &["2", "1", "d"], "d"),
            Family::Llc => ("-O", &["2", "1", "0"], "2"),
            Family::Opt => ("-O", &["2", "s", "1"], ""),
            Family::Clang | Family::Gcc => ("-O", &["2", "s", "1", "g", "0"], "0"),
        };
        let level_in = |word: &str| match word {
            "-O" if command.compiler.family == Family::Rustc => Some("3".to_owned()),
            "-O" => Some("1".to_owned()),
            _ => {
                let starts = [option, "opt-level=", "-O", "-passes=default<O", "--passes=default<O"];
                starts
                    .iter()
                    .find_map(|start| word.strip_prefix(start))
                    .map(|level| level.trim_matches(['=', '>']).to_owned())
            }
        };
        let is_lto = option.contains("lto") || option.contains("plugin");
        let own = command.arguments.iter().rev().find_map(|word| Some((word, level_in(word)?))).filter(|_| !is_lto);
        let level = own.as_ref().map_or(usual, |(_, level)| level);
        if level.is_empty() {
            return;
        }
        // Those below the user's first, and then those above, from the nearest on.
        let place = levels.iter().position(|other| *other == level);
        let (above, below) = place.map_or((&[][..], levels), |place| (&levels[..place], &levels[place + 1..]));
        let is_usual = |level: &&&str| !["s", "g"].contains(*level);
        let next =
            below.iter().filter(is_usual).find(|level| !["0", "d"].contains(*level)).or(above.iter().rfind(is_usual));
        for other in below.iter().chain(above.iter().rev()) {
            let mut change = Change::adding(&format!("{option}{other}"));
            // These take only one level.
            if let Some((word, _)) = own.as_ref().filter(|(word, _)| {
                matches!(command.compiler.family, Family::Opt | Family::Llc) || (*word == "-O" && option != "-O")
            }) {
                change.removed.push((*word).clone());
            }
            match *other {
                "0" | "d" => {
                    self.add(change, Kind::NoOptimisation, Stage::FrontEnd, Some("that code is not optimised at all"))
                }
                _ if Some(other) == next => self.add(change, Kind::NextLevel, Stage::FrontEnd, None),
                _ => self.add(change, Kind::OtherLevel, Stage::FrontEnd, None),
            }
        }
    }

    /// The sentence is a stranger's, so only options that replay would take are read from it.
    fn add_suggested(&mut self, sentence: &str) {
        let family = self.command.compiler.family;
        let tool = match family {
            Family::Opt | Family::Llc => family.name(),
            Family::Clang | Family::Gcc => "clang",
            Family::Lld | Family::Rustc => return,
        };
        let words = sentence
            .split([' ', '`', '"', '\'', '(', ')'])
            .map(|word| word.trim_end_matches(['.', ',', ';', ':', '!']));
        let words: Vec<String> = words.filter(|word| !word.is_empty()).map(str::to_owned).collect();
        for option in allowed_options(tool, &words) {
            let is_target = option
                .iter()
                .any(|word| word.contains("target") || WORKAROUNDS.removable.never.matches(word) && word != "-mllvm");
            let Some(change) =
                self.spelt(&option.join(" "), (tool != "clang").then(|| option[0].as_str())).filter(|_| !is_target)
            else {
                continue;
            };
            let is_tuning = option[0] == "-mllvm" || WORKAROUNDS.removable.harmless.matches(&option[0]);
            match self.all.iter_mut().find(|listed| listed.change == change) {
                Some(listed) if listed.kind == Kind::OtherPass => {
                    (listed.kind, listed.stage) = (Kind::FromIssue, Stage::FrontEnd)
                }
                Some(_) => {}
                None if option[0].starts_with("-O") => {}
                None if is_tuning => self.add(change, Kind::FromIssue, Stage::FrontEnd, None),
                None => self.add(change, Kind::WithEffect, Stage::FrontEnd, Some(NOT_VETTED)),
            }
        }
    }
}
