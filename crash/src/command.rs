//! Splits a command line as LLVM prints it: quoted like a shell's, and perhaps with Windows paths.

use crate::tables::TOOLS;
use crate::toolchain::file_name;

/// The words of `command`, without their quotes. A Windows path comes out with forward slashes.
pub fn words(command: &str) -> Vec<String> {
    // To a shell every backslash is an escape. LLVM doubles those of a path, and a paste may not.
    let with_slashes = || {
        let unescaped: Vec<String> =
            command.replace(r"\\", "/").split(r#"\""#).map(|part| part.replace('\\', "/")).collect();
        unescaped.join(r#"\""#)
    };
    let mut command = if command.contains('\\') { with_slashes() } else { command.to_owned() };
    // Older releases do not quote `C:\Program Files\…\clang.exe`.
    let starts_with_drive = command.as_bytes().get(1) == Some(&b':');
    if let Some(end) =
        starts_with_drive.then(|| command.find(".exe")).flatten().filter(|&end| !command[..end].contains(" -"))
    {
        command = format!("\"{}\"{}", &command[..end], &command[end..]);
    }
    // A lone quote is an apostrophe in a name, or the end of a line that was cut.
    let split = shlex::split(&command).or_else(|| shlex::split(&command.replace('\'', "\\'")));
    split.or_else(|| shlex::split(&command.replace(['\'', '"', '\\'], ""))).unwrap_or_default()
}

/// Whether `word`, which starts with a dash, is plainly a compiler's option.
pub fn is_option(word: &str) -> bool {
    word.len() == 2 || word.contains('=') || TOOLS.pasted_options.matches(word)
}

/// The first word of `command`.
pub(crate) fn program(command: &str) -> String {
    words(command).into_iter().next().unwrap_or_default()
}

/// The source files that `command` names. If it has none, as when linking, any files that compilers make.
pub(crate) fn inputs(command: &str) -> Vec<String> {
    let mut files = words(command);
    files.retain(|word| !word.starts_with('-') && !word.contains('='));
    let is_input = if files.iter().any(|file| is_source_file(file)) { is_source_file } else { is_compiled_file };
    files.retain(|file| is_input(file));
    files
}

/// Whether `command` seems to make the file `target`.
pub(crate) fn makes(command: &str, target: &str) -> bool {
    let words = || command.split_whitespace().map(|word| word.trim_matches(['"', '\'']));
    let is_target = |word: &str| {
        word.strip_suffix(target).is_some_and(|rest| {
            rest.is_empty() || rest.ends_with(['/', '\\', ':']) || rest.ends_with("-o") || rest.ends_with("Fo")
        })
    };
    // Without `-o`, the object file is named after the source.
    let has_its_source = || words().any(|word| is_source_file(word) && stem(word) == stem(target));
    words().any(is_target) || (is_compiled_file(target) && !words().any(is_compiled_file) && has_its_source())
}

/// Whether `path` ends as a compiler's input does.
pub fn is_source_file(path: &str) -> bool {
    ending(path).is_some_and(|ending| TOOLS.source_endings.matches(&ending))
}

pub(crate) fn is_compiled_file(path: &str) -> bool {
    ending(path).is_some_and(|ending| TOOLS.compiled_endings.matches(&ending))
}

fn ending(path: &str) -> Option<String> {
    file_name(path).rsplit_once('.').map(|(_, ending)| ending.to_ascii_lowercase())
}

fn stem(path: &str) -> Option<&str> {
    file_name(path).split('.').next()
}

/// Whether it is an option that any build has, or one that the driver gives every `-cc1`.
pub fn is_ordinary_option(word: &str) -> bool {
    crate::tables::TOOLS.ordinary_options.matches(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_paths_of_either_system_are_read() {
        for (command, expected) in [
            (r#"clang "-DA=\"b c\"" 'x y.c'"#, &["clang", r#"-DA="b c""#, "x y.c"][..]),
            (r#""C:\\Program Files\\clang.exe" C:\src\a.c"#, &["C:/Program Files/clang.exe", "C:/src/a.c"]),
            (r#"clang /home/o'neil/a.c "-DA=b c""#, &["clang", "/home/o'neil/a.c", "-DA=b c"]),
            (r"C:\Program Files\clang.exe -c", &["C:/Program Files/clang.exe", "-c"]),
            (r#"clang -O2 "-DCU"#, &["clang", "-O2", "-DCU"]),
        ] {
            assert_eq!(words(command), expected, "{command}");
        }
    }
}
