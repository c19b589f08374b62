//! The line that gives one file a workaround's options, in each build system.

use std::path::{Path, PathBuf};

use kb_runner::{Change, Family, UserCommand};

/// Each system's name with its line. There are none for a change that takes an option away: only the user knows where that is set.
pub fn lines(command: &UserCommand, change: &Change, is_for_link: bool) -> Vec<(&'static str, String)> {
    let is_drivers = matches!(command.compiler.family, Family::Clang | Family::Gcc)
        && !command.arguments.iter().any(|word| word == "-cc1");
    match &command.sources()[..] {
        _ if command.compiler.family == Family::Rustc => {
            Vec::from_iter(cargo(command, change).map(|line| ("Cargo", line)))
        }
        _ if !is_drivers || !change.removed.is_empty() => Vec::new(),
        _ if is_for_link => for_link(command, &change.added),
        [source] => for_source(command, command.original_source.as_deref().unwrap_or(source), &change.added),
        _ => Vec::new(),
    }
}

fn for_source(command: &UserCommand, source: &str, options: &[String]) -> Vec<(&'static str, String)> {
    let path = command.folder.join(source);
    let (in_cmake, name) =
        match cmake_source_folder(&command.folder).and_then(|top| Some(path.strip_prefix(top).ok()?.to_owned())) {
            Some(within) => (format!("${{CMAKE_SOURCE_DIR}}/{}", within.display()), within.display().to_string()),
            None => (source.to_owned(), source.to_owned()),
        };
    let is_c = source.ends_with(".c") && !command.compiler.path.to_string_lossy().contains("++");
    let (variable, keyword) = if is_c { ("CFLAGS", "c_args") } else { ("CXXFLAGS", "cpp_args") };
    let stem = Path::new(source).file_stem().unwrap_or_default().to_string_lossy();
    let own_object = value_of(command, "-o")
        .filter(|object| !command.links() && !object.contains(".dir/") && !object.contains(".p/"));
    let object = own_object.map_or_else(|| Path::new(&name).with_extension("o").display().to_string(), str::to_owned);
    vec![
        (
            "CMake",
            format!(
                "set_property(SOURCE \"{in_cmake}\" APPEND_STRING PROPERTY COMPILE_FLAGS \" {}\")",
                options.join(" ")
            ),
        ),
        ("Make", format!("{}: override {variable} += {}", object.replace(' ', "\\ "), options.join(" "))),
        // It has no options for one file, but for a library of one.
        ("Meson", format!("link_whole: static_library('{stem}', '{name}', {keyword}: {})", meson_list(options))),
    ]
}

fn for_link(command: &UserCommand, options: &[String]) -> Vec<(&'static str, String)> {
    let program = value_of(command, "-o").unwrap_or("a.out");
    let target = Path::new(program).file_stem().unwrap_or_default().to_string_lossy();
    vec![
        ("CMake", format!("target_link_options({target} PRIVATE {})", options.join(" "))),
        ("Make", format!("{program}: override LDFLAGS += {}", options.join(" "))),
        ("Meson", format!("link_args: {}", meson_list(options))),
    ]
}

fn cargo(command: &UserCommand, change: &Change) -> Option<String> {
    if change.removed.iter().any(|word| word.contains("incremental=")) {
        return Some("CARGO_INCREMENTAL=0 cargo build".to_owned());
    }
    let package = value_of(command, "--crate-name");
    let level = change.added.first().and_then(|option| option.strip_prefix("-Copt-level="));
    match (package, level) {
        (Some(package), Some("s")) => Some(format!("profile.release.package.{package}.opt-level = \"s\"")),
        (Some(package), Some(level)) => Some(format!("profile.release.package.{package}.opt-level = {level}")),
        _ => (!change.added.is_empty()).then(|| format!("cargo rustc -- {}", change.added.join(" "))),
    }
}

fn meson_list(options: &[String]) -> String {
    format!("['{}']", options.join("', '"))
}

fn value_of<'a>(command: &'a UserCommand, option: &str) -> Option<&'a str> {
    command.arguments.iter().skip_while(|word| *word != option).nth(1).map(String::as_str)
}

/// The top of the sources, if `folder` lies in a build of CMake's.
fn cmake_source_folder(folder: &Path) -> Option<PathBuf> {
    let cache = folder.ancestors().find_map(|folder| std::fs::read_to_string(folder.join("CMakeCache.txt")).ok())?;
    cache.lines().find_map(|line| line.strip_prefix("CMAKE_HOME_DIRECTORY:INTERNAL=")).map(PathBuf::from)
}
