//! Pairs an issue's sources with its commands, likeliest first.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use kb_index::{Issue, Pane};

use super::command::SafeCommand;
use super::language::Language;
use super::passage::{Code, Passage};
use crate::rules::{OptionSet, RULES};

const MAX_SOURCES: usize = 8;
const MAX_COMMANDS_FOR_A_SOURCE: usize = 4;
const ENOUGH_PAIRINGS: usize = 40;
const MAX_TEXTS: usize = 200;
const SCRIPT: &str = "run.sh";

/// A source, and a safe command to compile it with.
#[derive(Clone, Debug, PartialEq)]
pub struct Reproducer {
    pub(super) code: String,
    pub(super) language: Language,
    pub(super) command: SafeCommand,
    /// The issue does not give this command.
    pub(super) is_guessed: bool,
}

/// A source, and the text that it stands in.
struct Candidate<'a> {
    source: &'a Code,
    home: &'a Passage,
}

impl Reproducer {
    /// Every pairing that is worth a try. The first is the likeliest. A bug of GCC's or rustc's has none: what
    /// LLVM's tools make of its code says nothing about it.
    pub fn all_in(issue: &Issue) -> Vec<Self> {
        if issue.summary.id.compiler().is_some_and(|compiler| compiler != kb_crash::Compiler::Llvm) {
            return Vec::new();
        }
        let texts = std::iter::once(&issue.body).chain(&issue.comments).filter(|text| !is_bots_copy(text));
        let mut passages: Vec<Passage> = texts.take(MAX_TEXTS).map(|text| Passage::read(text)).collect();
        passages.extend(issue.short_links.iter().flat_map(|link| &link.panes).map(passage_of));
        passages.push(Passage { sources: Vec::new(), ..Passage::read(&issue.summary.title) });
        let of_backend = issue.backends().find_map(|backend| RULES.backends.get(backend));
        passages.push(Passage { target: of_backend.cloned(), ..Passage::default() });
        Self::pair(&passages)
    }

    /// The same for one text, such as a report that is not stored.
    pub fn all_in_text(text: &str) -> Vec<Self> {
        Self::pair(&[Passage::read(text)])
    }

    /// The source.
    pub fn code(&self) -> &str {
        &self.code
    }

    /// The tool's name and its arguments.
    pub fn command(&self) -> Vec<String> {
        self.command_for(&self.file_name())
    }

    /// Saves the sources of `reproducers` in `folder`, with a script that compiles them. Replaces no file.
    pub fn write_all(reproducers: &[Self], folder: &Path) -> io::Result<Vec<PathBuf>> {
        let mut files: Vec<(String, &str)> = Vec::new();
        let mut script = "#!/bin/sh\n# Compiles a stranger's code with no sandbox: read it first. The likeliest command is first.\ncd \"$(dirname \"$0\")\" || exit\n".to_owned();
        for reproducer in
            reproducers.iter().filter(|reproducer| !reproducer.is_guessed || Some(*reproducer) == reproducers.first())
        {
            let extension = format!(".{}", reproducer.language.extension());
            let is_written = |(name, code): &(String, &str)| *code == reproducer.code && name.ends_with(&extension);
            let index = files.iter().position(is_written).unwrap_or(files.len());
            if index == files.len() {
                let name = if index == 0 { reproducer.file_name() } else { format!("repro-{}{extension}", index + 1) };
                files.push((name, &reproducer.code));
            }
            let command = reproducer.command_for(&files[index].0);
            script.extend([
                &shlex::try_join(command.iter().map(String::as_str)).map_err(io::Error::other)?,
                " || exit\n",
            ]);
        }
        files.push((SCRIPT.to_owned(), &script));
        let is_other = |(name, content): &&(String, &str)| {
            let path = folder.join(name);
            path.symlink_metadata().is_ok() && std::fs::read(&path).ok().as_deref() != Some(content.as_bytes())
        };
        if let Some((name, _)) = files.iter().find(is_other) {
            return Err(io::Error::new(io::ErrorKind::AlreadyExists, format!("it already has another {name}")));
        }
        std::fs::create_dir_all(folder)?;
        for (name, content) in files.iter().filter(|(name, _)| !folder.join(name).exists()) {
            let mut options = std::fs::File::options();
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, if name == SCRIPT { 0o777 } else { 0o666 });
            options.write(true).create_new(true).open(folder.join(name))?.write_all(content.as_bytes())?;
        }
        Ok(files.iter().map(|(name, _)| folder.join(name)).collect())
    }

    pub(super) fn file_name(&self) -> String {
        format!("repro.{}", self.language.extension())
    }

    fn command_for(&self, file: &str) -> Vec<String> {
        std::iter::once(self.command.tool.name.clone()).chain(self.command.arguments(file, self.language)).collect()
    }

    fn pair(passages: &[Passage]) -> Vec<Self> {
        let mut candidates: Vec<Candidate<'_>> = passages
            .iter()
            .flat_map(|home| home.sources.iter().map(move |source| Candidate { source, home }))
            .collect();
        let has_command = |source: &Code| {
            let mut commands = passages.iter().flat_map(|passage| &passage.commands).chain(&source.commands);
            commands.any(|command| source.language.is_read_by(command.tool))
        };
        candidates.truncate(MAX_TEXTS);
        candidates.sort_by_cached_key(|Candidate { source, .. }| (!has_command(source), !source.is_reduced));
        let mut all: Vec<Self> = Vec::new();
        let mut codes: Vec<&str> = Vec::new();
        for candidate in candidates {
            let code = candidate.source.code.trim();
            if !codes.contains(&code) {
                codes.push(code);
            }
            if codes.len() > MAX_SOURCES || all.len() > ENOUGH_PAIRINGS {
                break;
            }
            for reproducer in candidate.reproducers(passages) {
                if all.iter().all(|earlier| earlier.code.trim() != code || earlier.command() != reproducer.command()) {
                    all.push(reproducer);
                }
            }
        }
        all.sort_by_key(|reproducer| reproducer.is_guessed);
        all
    }
}

impl Candidate<'_> {
    fn reproducers(&self, passages: &[Passage]) -> Vec<Reproducer> {
        let Code { language, .. } = *self.source;
        let nearest_first = || std::iter::once(self.home).chain(passages);
        let mut given: Vec<SafeCommand> = Vec::new();
        for command in self.source.commands.iter().chain(nearest_first().flat_map(|passage| &passage.commands)) {
            if language.is_read_by(command.tool) && !given.contains(command) && given.len() < MAX_COMMANDS_FOR_A_SOURCE
            {
                given.push(command.clone());
            }
        }
        let loose: Vec<String> = nearest_first()
            .map(|passage| &passage.loose_options)
            .find(|options| !options.is_empty())
            .cloned()
            .unwrap_or_default();
        let has_passes = loose.iter().any(|option| option.contains("-passes="));
        let loose_tool =
            if has_passes && language == Language::LlvmIr { RULES.tool("opt") } else { language.usual_tool() };
        let from_prose =
            Some(SafeCommand::with_options(loose_tool, &loose, false)).filter(|command| !command.options.is_empty());
        // Prose also names the options with which the bug does not show, so these are guesses too.
        let mut guessed = Vec::from_iter(from_prose);
        if given.is_empty() {
            guessed.push(SafeCommand::with_options(language.usual_tool(), &[], false));
        }
        guessed.extend(given.first().and_then(SafeCommand::at_other_level));
        let target = nearest_first().find_map(|passage| passage.target.as_deref());
        // IR may name its own.
        let target = target.filter(|target| !is_this_machines(target) && !self.source.code.contains("target triple"));
        let for_target = |command: &SafeCommand| {
            let mut command = command.clone();
            if let Some(target) = target {
                command.default_target(target);
            }
            command
        };
        let mut reproducers: Vec<Reproducer> =
            given.iter().map(|command| self.with(for_target(command), false)).collect();
        // The target's headers may be missing, and most bugs of the front end show on any.
        guessed.extend(given.into_iter().take(1).filter(|_| target.is_some()));
        let language = reproducers.first().map_or(language, |first| first.language);
        guessed.extend(language.guesses().iter().filter_map(|line| SafeCommand::read(&kb_crash::command_words(line))));
        for mut command in guessed {
            command.language = command.language.or(Some(language));
            for need in
                RULES.needs.iter().filter(|need| language.is_c_family() && need.pattern.is_match(&self.source.code))
            {
                command.options.extend((!command.options.contains(&need.add)).then(|| need.add.clone()));
            }
            reproducers.extend([self.with(for_target(&command), true), self.with(command, true)]);
        }
        // Reporters on Compiler Explorer often leave C code in a C++ editor.
        if self.source.language == Language::C && language == Language::Cpp {
            reproducers.push(Reproducer { language: Language::C, is_guessed: true, ..reproducers[0].clone() });
        }
        reproducers
    }

    fn with(&self, mut command: SafeCommand, is_guessed: bool) -> Reproducer {
        // The code in the text may then be only the part that the reporter suspects.
        command.left_out.extend(self.home.has_attachment.then(|| "the attached files".to_owned()));
        let own = self.source.language;
        let by_standard = (command.has("-std=c++") || command.has("-std=gnu++")).then_some(Language::Cpp);
        let is_plain = |language: Language| matches!(language, Language::C | Language::Cpp);
        // C is often compiled as C++, so between those two the command knows best.
        let named = command
            .language
            .or(by_standard)
            .filter(|named| named.is_c_family() && command.tool.options == OptionSet::Driver);
        let language = named.filter(|&named| is_plain(own) || (own.is_c_family() && !is_plain(named))).unwrap_or(own);
        Reproducer { code: self.source.code.clone(), language, command, is_guessed }
    }
}

/// A compiler for this machine needs no option for it.
fn is_this_machines(target: &str) -> bool {
    target.starts_with(std::env::consts::ARCH) && target.contains("linux")
}

/// llvm-project's bot repeats the body in a comment, with its markup escaped.
fn is_bots_copy(text: &str) -> bool {
    text.trim_start().starts_with("@llvm/issue-subscribers")
}

fn passage_of(pane: &Pane) -> Passage {
    let Some(mut source) = Code::new(pane.source.clone(), &pane.language, false) else { return Passage::default() };
    let is_opt = pane.compiler.starts_with("opt") && source.language == Language::LlvmIr;
    let tool = match source.language {
        _ if is_opt => RULES.tool("opt"),
        Language::LlvmIr if pane.compiler.contains("clang") => RULES.tool("clang"),
        language => language.usual_tool(),
    };
    let mut command = SafeCommand::with_options(tool, &kb_crash::command_words(&pane.options), false);
    command.language = command.language.or(Some(source.language));
    if let Some(target) = RULES.target_implied_by(&pane.compiler).filter(|_| !source.code.contains("target triple")) {
        command.default_target(target);
    }
    source.commands.insert(0, command);
    Passage { sources: vec![source], ..Passage::default() }
}
