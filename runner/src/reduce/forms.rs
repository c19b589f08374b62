//! The forms that a case can take: the user's file made to stand alone, and that as IR.

use std::io;

use kb_matcher::Outcome;

use super::Workshop;
use super::case::{Case, grouped};
use super::hold::Hold;
use crate::error::{Error, Result};
use crate::scratch::Scratch;
use crate::trial::{Change, Family, Stage};

impl Workshop<'_> {
    /// The first form of the user's `source` that shows the crash in a folder of its own.
    pub(super) fn standing_alone(&self, source: &str) -> Result<Option<(Case, Hold)>> {
        let command = &self.trial.command;
        let is_ir = [".ll", ".bc"].iter().any(|ending| source.ends_with(ending));
        let ways: &[Option<&str>] = match command.compiler.family {
            Family::Clang if is_ir => &[None],
            Family::Clang if command.has("-cc1") => &[Some("-E -P"), None],
            Family::Clang if command.is_cl() => &[Some("-Xclang -E -Xclang -P"), None],
            // The preprocessor itself may be what crashes.
            Family::Clang => &[Some("-E -P"), Some("-E -P -frewrite-includes"), None],
            Family::Gcc => &[Some("-E -P"), Some("-E -P -fdirectives-only"), None],
            _ => &[None],
        };
        for way in ways {
            let Some(text) = self.text_of(source, *way)? else { continue };
            let mut case = Case::of(command, source, text);
            // Macros are still to be expanded.
            if way.is_none_or(|options| options.contains("rewrite")) {
                let definitions = grouped(command, source)
                    .into_iter()
                    .filter(|option| ["-D", "-U"].iter().any(|start| option[0].starts_with(start)));
                case.options.extend(definitions);
            }
            let mut without_paths = case.clone();
            without_paths.options.retain(|option| !option.iter().any(|word| word[1.min(word.len())..].contains('/')));
            let forms = if without_paths == case { vec![case] } else { vec![without_paths, case] };
            for case in forms {
                if let Some(hold) = Hold::of(&case, self)? {
                    return Ok(Some((case, hold)));
                }
            }
        }
        Ok(None)
    }

    /// The source as the user's command gives it with these further options, or else as it is.
    fn text_of(&self, source: &str, options: Option<&str>) -> Result<Option<String>> {
        let (command, scratch) = (&self.trial.command, Scratch::new()?);
        let mut path = scratch.path().join("text");
        if let Some(options) = options {
            let action = ["-emit-obj", "-emit-llvm", "-fsyntax-only"].into_iter().find(|action| command.has(action));
            let change = Change {
                removed: Vec::from_iter(action.map(str::to_owned)),
                ..Change::adding(&format!("{options} -w"))
            };
            if self.trial.run(&change).attempt_keeping(Some(&path))?.outcome != Outcome::Clean {
                return Ok(None);
            }
        } else if source.ends_with(".bc") || source.ends_with(".o") {
            let missing = || {
                Error::Command(format!("{source} is bitcode, and llvm-dis is not installed\n  give kb the .ll file"))
            };
            let mut to_text = std::process::Command::new(command.compiler.companion("llvm-dis").ok_or_else(missing)?);
            to_text.arg(command.folder.join(source)).arg("-o").arg(&path);
            self.run(to_text, &scratch, self.trial.budget.time_limit)?;
        } else {
            path = command.folder.join(source);
        }
        Ok(std::fs::read(path).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    /// `case` as IR, with the smallest tool that shows the crash on that: llc, opt, or else clang.
    pub(super) fn as_ir(&self, case: &Case) -> io::Result<Option<(Case, Hold)>> {
        let own = &self.trial.command.compiler;
        if own.family != Family::Clang
            || case.is_ir()
            || case.is_cl()
            || !matches!(self.stage, Some(Stage::Optimiser | Stage::BackEnd))
        {
            return Ok(None);
        }
        let level = case.options.iter().rev().find_map(|option| option[0].strip_prefix("-O")).unwrap_or("0");
        let (for_opt, for_llc) = match level {
            "0" | "1" | "2" | "3" => (level, level),
            "s" | "z" => (level, "2"),
            "fast" | "4" => ("3", "3"),
            _ => ("1", "1"),
        };
        let passed_on = case.options.iter().filter(|option| option[0] == "-mllvm").map(|option| option[1..].to_vec());
        let on_tool = |tool: &str, own_options: &[String], text: &String| {
            let options = own_options.iter().map(|option| vec![option.clone()]).chain(passed_on.clone()).collect();
            let action = (tool == "opt").then(|| "-disable-output".to_owned());
            Some(Case {
                program: own.companion(tool)?,
                options,
                action,
                name: "case.ll".to_owned(),
                text: text.clone(),
            })
        };
        let mut forms = Vec::new();
        if let Some(optimised) = self.ir_of(case, &[])?.filter(|_| self.stage == Some(Stage::BackEnd)) {
            forms.extend(on_tool("llc", &[format!("-O{for_llc}")], &optimised));
            forms.extend(on_tool("llc", &[format!("-O{for_llc}"), "-relocation-model=pic".to_owned()], &optimised));
        }
        let unoptimised =
            if case.has("-cc1") { &["-disable-llvm-passes"][..] } else { &["-Xclang", "-disable-llvm-passes"] };
        if let Some(text) = self.ir_of(case, unoptimised)? {
            forms.extend(
                on_tool("opt", &[format!("-O{for_opt}")], &text).filter(|_| self.stage == Some(Stage::Optimiser)),
            );
            let mut options = case.options.clone();
            options.retain(|option| !option[0].starts_with("-x") && !option[0].starts_with("-std"));
            forms.push(Case { options, name: "case.ll".to_owned(), text, ..case.clone() });
        }
        for form in forms {
            if let Some(hold) = Hold::of(&form, self)? {
                return Ok(Some((form, hold)));
            }
        }
        Ok(None)
    }

    fn ir_of(&self, case: &Case, options: &[&str]) -> io::Result<Option<String>> {
        let (scratch, mut emitting) = (Scratch::new()?, case.clone());
        let path = scratch.path().join("made.ll");
        emitting.options.retain(|option| option[0] != "-emit-obj");
        emitting.action = (!case.has("-cc1")).then(|| "-S".to_owned());
        self.compile(&emitting, &[options, &["-emit-llvm", "-o", &path.to_string_lossy()]].concat(), false)?;
        Ok(std::fs::read_to_string(path).ok())
    }
}
