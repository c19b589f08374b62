//! Which program crashed, which LLVM it was built from, and what it was compiling for.

use crate::tables::TOOLS;

pub(crate) fn file_name(path: &str) -> &str {
    memchr::memrchr2(b'/', b'\\', path.as_bytes()).map_or(path, |slash| &path[slash + 1..])
}

/// The family of a program known to be built on LLVM.
pub(crate) fn known_family(program: &str) -> Option<String> {
    let name = program_name(program).to_ascii_lowercase();
    let family = TOOLS.family.iter().find(|family| family.programs.matches(&name));
    family.map(|family| family.name.clone()).or_else(|| TOOLS.standalone.matches(&name).then_some(name))
}

/// `gcc`, `g++-12`, `aarch64-linux-gnu-gfortran`
pub(crate) fn is_gcc(program: &str) -> bool {
    program_name(program).rsplit('-').next().is_some_and(|name| ["gcc", "g++", "gfortran"].contains(&name))
}

/// The tool that has one of these libraries or functions to itself.
pub(crate) fn family_shown_by(names: &[&str]) -> Option<String> {
    let shown = TOOLS.shown_by.iter().find(|(_, own)| names.iter().any(|name| own.matches(name)));
    shown.map(|(family, _)| family.clone())
}

/// `clang` for `C:\bin\clang-17.exe`.
pub(crate) fn program_name(program: &str) -> &str {
    let name = file_name(program.trim_matches(['"', '\'']));
    let name =
        [".exe", ".EXE", ".real", ".bin"].iter().fold(name, |name, ending| name.strip_suffix(ending).unwrap_or(name));
    name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').strip_suffix('-').unwrap_or(name)
}

pub(crate) fn target_of(arguments: &[String]) -> Option<String> {
    let (mut triple, mut architecture) = (None, None);
    let mut words = arguments.iter().map(String::as_str);
    while let Some(word) = words.next() {
        let Some(option) = word.strip_prefix('-').map(|option| option.trim_start_matches('-')) else { continue };
        let (name, value) = option.split_once('=').map_or((option, None), |(name, value)| (name, Some(value)));
        match name {
            "triple" | "mtriple" | "target" => triple = value.or_else(|| words.next()),
            "march" if known_family(&arguments[0]).as_deref() == Some("llc") => architecture = value,
            _ => {}
        }
    }
    triple.or(architecture).filter(|target| is_triple(target)).map(str::to_owned)
}

/// The family that shares a backend: `riscv` for `riscv64-linux-gnu`.
pub(crate) fn architecture(target: &str) -> &str {
    let name = target.split('-').next().unwrap_or(target);
    let listed = TOOLS.architectures.iter().find(|(start, _)| name.starts_with(start));
    listed.map_or_else(|| name.trim_end_matches(|c: char| c.is_ascii_digit()), |(_, family)| family)
}

/// The family of targets whose backend has this name: `riscv` for `RISC-V`.
pub fn backend_named(name: &str) -> Option<&'static str> {
    let name = name.to_ascii_lowercase();
    TOOLS.backends.iter().find(|(_, names)| names.matches(&name)).map(|(family, _)| family.as_str())
}

/// The language that a value of `-x`, a driver or a file's ending chooses: `c++` for `cpp`.
pub fn language_named(name: &str) -> Option<&'static str> {
    let name = name.to_ascii_lowercase();
    TOOLS.languages.iter().find(|(_, names)| names.matches(&name)).map(|(language, _)| language.as_str())
}

pub(crate) fn is_triple(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_lowercase())
        && text.len() < 80
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

/// `Debian clang version 14.0.6-12`, split after the word "version". Apple and Swift number their own.
pub(crate) fn version_in_banner(before: &str, after: &str) -> Option<String> {
    if before.contains("Apple") || after.contains("(clang-") || after.contains("swiftlang") {
        return None;
    }
    leading_version(after.trim_start_matches([':', ' '])).filter(|version| version.contains('.'))
}

/// `libLLVM.so.19.1`, `libclang-cpp.so.14`, `clang-17`, `/usr/lib/llvm-16/bin/llc`
pub(crate) fn version_in_path(path: &str) -> Option<String> {
    if path.contains("Xcode") || path.contains("CommandLineTools") || path.contains("swift") {
        return None;
    }
    let name = file_name(path);
    let in_name = ["libLLVM", "libclang", "libMLIR"].iter().any(|library| name.starts_with(library))
        || known_family(name).is_some_and(|family| !TOOLS.own_numbering.matches(&family));
    let from_name =
        name.match_indices(['-', '.']).filter(|_| in_name).find_map(|(at, _)| leading_version(&name[at + 1..]));
    from_name.or_else(|| {
        let folders = ["/lib/llvm-", "/lib/llvm/", "/compiler-explorer/clang-assertions-", "/compiler-explorer/clang-"];
        // Few paths have one, and `contains` finds that out much sooner than `split_once`.
        folders
            .iter()
            .filter(|folder| path.contains(**folder))
            .find_map(|folder| leading_version(path.split_once(folder)?.1))
    })
}

/// What the folders of `/usr/libexec/gcc/x86_64-linux-gnu/16/cc1` say.
pub(crate) fn gccs_target_and_version(program: &str) -> Option<(&str, &str)> {
    let [_, version, target, "gcc" | "gcc-cross", ..] = program.rsplit('/').collect::<Vec<_>>()[..] else {
        return None;
    };
    (is_triple(target) && leading_version(version).is_some_and(|number| number == version)).then_some((target, version))
}

fn leading_version(text: &str) -> Option<String> {
    let length = text.bytes().take(16).take_while(|byte| byte.is_ascii_digit() || *byte == b'.').count();
    let version = text[..length].trim_end_matches('.');
    let major: u32 = version.split('.').next()?.parse().ok()?;
    let suffix = if text[length..].starts_with("git") { "git" } else { "" };
    (2..100).contains(&major).then(|| format!("{version}{suffix}"))
}
