//! Trims a compiler's command line to what a triager needs. The reproducer script has the rest.

/// Options that say where files are, what to warn of, or what to define.
const DROPPED_PREFIXES: [&str; 12] = [
    "-I",
    "-D",
    "-U",
    "-W",
    "-L",
    "-M",
    "-isystem",
    "-fdiagnostics-",
    "-fcolor-",
    "-fmessage-length",
    "-fdebug-compilation-dir",
    "-fcoverage-compilation-dir",
];
/// Dropped together with the word that follows.
const DROPPED_WITH_VALUE: [&str; 20] = [
    "-I",
    "-D",
    "-U",
    "-L",
    "-o",
    "-MF",
    "-MT",
    "-MQ",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-isysroot",
    "-include",
    "-internal-isystem",
    "-internal-externc-isystem",
    "-resource-dir",
    "-dependency-file",
    "-main-file-name",
    "-ferror-limit",
    "-dumpdir",
];

pub(super) fn trim(command: &str) -> String {
    let mut kept: Vec<String> = Vec::new();
    let mut words = split(command).into_iter();
    while let Some(word) = words.next() {
        if DROPPED_WITH_VALUE.contains(&word.as_str()) {
            words.next();
        } else if !DROPPED_PREFIXES.iter().any(|prefix| word.starts_with(prefix))
            && !word.starts_with("/I")
            && !word.starts_with("/D")
        {
            kept.push(without_folders(&word));
        }
    }
    kept.join(" ")
}

/// At spaces outside double quotes, as LLVM prints its arguments.
fn split(command: &str) -> Vec<String> {
    let mut is_quoted = false;
    let words = command.split(|character: char| {
        is_quoted ^= character == '"';
        character.is_whitespace() && !is_quoted
    });
    words.filter(|word| !word.is_empty()).map(|word| word.trim_matches('"').to_owned()).collect()
}

/// `--sysroot=root` for `--sysroot=/opt/sdk/root`. clang-cl's `/O2` is no path.
fn without_folders(word: &str) -> String {
    let (option, value) = word
        .split_inclusive('=')
        .next()
        .filter(|option| option.ends_with('='))
        .map_or(("", word), |option| word.split_at(option.len()));
    match value.trim_end_matches(['/', '\\']).rsplit_once(['/', '\\']) {
        Some((folders, name)) if !folders.is_empty() => {
            format!("{option}{}{name}", if value.starts_with('@') { "@" } else { "" })
        }
        _ => word.to_owned(),
    }
}
