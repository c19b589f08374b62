//! Commands that were written down: in `compile_commands.json`, and in the script that clang leaves after a crash.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::command::{UserCommand, read_text};
use super::installed::{Family, Installed};
use crate::error::{Error, Result};

const DATABASE: &str = "compile_commands.json";

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

impl UserCommand {
    /// Each command with which `build`, a compilation database or its folder, compiles `source`.
    pub fn in_database(build: &Path, source: &Path) -> Result<Vec<Self>> {
        let path = if build.is_file() { build.to_owned() } else { build.join(DATABASE) };
        if !path.is_file() {
            return Err(Error::Command(format!(
                "{} has no {DATABASE}\n  CMake writes one with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, and Meson always; for Make, run `bear -- make`",
                build.display()
            )));
        }
        let refuse = |reason: String| Error::Command(format!("{}: {reason}", path.display()));
        let mut entries: Vec<Entry> =
            serde_json::from_str(&read_text(&path)?).map_err(|error| refuse(error.to_string()))?;
        let base = std::path::absolute(&path).map_err(|error| refuse(error.to_string()))?.with_file_name("");
        entries.iter_mut().for_each(|entry| entry.directory = base.join(&entry.directory));
        let file = |entry: &Entry| path_clean::clean(entry.directory.join(&entry.file));
        // Run from elsewhere, the user may give only the end of its path.
        let is_wanted = |entry: &Entry| match source.canonicalize() {
            Ok(source) => {
                entry.file.file_name() == source.file_name()
                    && file(entry).canonicalize().is_ok_and(|own| own == source)
            }
            Err(_) => file(entry).ends_with(source),
        };
        entries.retain(is_wanted);
        let Some(first) = entries.first().map(file) else {
            return Err(refuse(format!("it has no command for {}", source.display())));
        };
        if let Some(other) =
            entries.iter().map(file).find(|other| other.canonicalize().ok() != first.canonicalize().ok())
        {
            return Err(refuse(format!(
                "it has both {} and {}\n  give more of the path",
                first.display(),
                other.display()
            )));
        }
        let command = |entry: Entry| {
            let words = entry.arguments.or_else(|| shlex::split(&entry.command?));
            Self::new(
                words.ok_or_else(|| refuse(format!("the command for {} cannot be read", source.display())))?,
                entry.directory,
            )
        };
        entries.into_iter().map(command).collect()
    }

    /// The commands in a script of clang's, which is only read. The first is the driver's, whose options the user knows, and
    /// the second the very one that crashed.
    pub fn in_script(path: &Path) -> Result<Vec<Self>> {
        let text = read_text(path)?;
        let last_line = text.lines().rfind(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#'));
        let is_clangs = |words: &Vec<String>| {
            words.get(1).is_some_and(|word| word == "-cc1") && Family::named(&words[0]) == Some(Family::Clang)
        };
        let Some(mut front_end) = last_line.and_then(shlex::split).filter(is_clangs) else {
            return Err(Error::Command(format!(
                "{} is not a script that clang left after a crash\n  put a command after `--`, or name a source file with `-p BUILD FILE`",
                path.display()
            )));
        };
        let folder = std::path::absolute(path).map_err(|error| Error::Command(error.to_string()))?.with_file_name("");
        // It may come from another machine.
        if Installed::locate(&front_end[0], &folder).is_none() {
            let major =
                text.split_once(" version ").and_then(|(_, version)| version.split('.').next()).unwrap_or_default();
            let stand_in = [format!("clang-{major}"), "clang".to_owned()];
            if let Some(name) = stand_in.into_iter().find(|name| Installed::locate(name, &folder).is_some()) {
                front_end[0] = name;
            }
        }
        let driver = text.lines().find_map(|line| shlex::split(line.strip_prefix("# Driver args:")?));
        let driver = driver.and_then(|arguments| {
            let command = Self::new(driver_command(&front_end, &arguments)?, folder.clone()).ok()?;
            let original_source =
                arguments.into_iter().rfind(|word| !word.starts_with('-') && kb_crash::is_source_file(word));
            Some(Self { original_source, ..command })
        });
        Ok(driver.into_iter().chain([Self::new(front_end, folder)?]).collect())
    }
}

/// The driver's command for the source that clang saved, which has its headers in it already.
fn driver_command(front_end: &[String], arguments: &[String]) -> Option<Vec<String>> {
    let (saved, mut words) = (front_end.last()?, vec![front_end.first()?.clone()]);
    let mut arguments = arguments.iter();
    while let Some(word) = arguments.next() {
        if ["-include", "-include-pch", "-imacros", "-o", "-MF", "-MT", "-MQ"].contains(&word.as_str()) {
            arguments.next();
        } else if !["-c", "--", "-MD", "-MMD", "-MP"].contains(&word.as_str())
            && (word.starts_with('-') || !kb_crash::is_source_file(word))
        {
            words.push(word.clone());
        }
    }
    Some([words, vec!["-c".to_owned(), saved.clone()]].concat())
}
