//! Where in the user's own code the compiler was.

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

use crate::tables::TOOLS;
use crate::{Crash, command, symbol};

/// `/src/a.cpp:3:20 <Spelling=/src/a.h:1:9>: parsing function body 'f'`
static POSITION: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?<file>[^'`]+?):(?<line>\d+)(?::\d+)?(?:[: ]|$)"));
/// `parsing function body 'f'`, `Running pass 'SROA' on function '@f'`, ``[typeck] type-checking `f` ``
static FUNCTION: LazyLock<Regex> = LazyLock::new(|| {
    let front_end =
        r"(?:function body|function definition|[Gg]enerating code for declaration|IR generation of declaration) '";
    pattern(&format!(r#"(?:{front_end}|(?:on|in) function ['"]@?"?|^\[\w+\] [^`]*`)(?<name>.+?)["'`]+\.?$"#))
});
/// `Running pass 'Function Pass Manager' on module 'a.ll'.`
static MODULE: LazyLock<Regex> = LazyLock::new(|| pattern(r#" on module ['"](.+)['"]\.?$"#));

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a fixed pattern")
}

/// A place in the code that was being compiled. At least one part is known.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct UsersCode {
    /// As the log spells it.
    pub file: Option<String>,
    /// In that file.
    pub line: Option<u32>,
    /// Demangled.
    pub function: Option<String>,
}

impl Crash {
    /// The innermost place that is not in a system's or a toolchain's header.
    pub fn users_code(&self) -> Option<UsersCode> {
        let is_users = |file: &str| !TOOLS.system_folders.matches(&file.replace('\\', "/"));
        let position = |text: &str| {
            let found = POSITION.captures(text)?;
            Some((found["file"].to_owned(), found["line"].parse::<u32>().ok()))
        };
        let innermost_first = || self.entries.iter().rev();
        let own_entries = || innermost_first().filter(|entry| position(entry).is_none_or(|(file, _)| is_users(&file)));
        let function = own_entries().find_map(|entry| Some(FUNCTION.captures(entry)?["name"].to_owned()));
        // The parser's place comes first in a dump, and is more exact than that of the block which it is in.
        let is_parsing =
            own_entries().next().is_some_and(|entry| entry.contains(": parsing ") || entry.contains(": in compound"));
        let token = own_entries().filter(|entry| is_parsing && entry.contains("current parser token"));
        let mut placed = self.diagnosed_at.iter().chain(token).chain(own_entries()).filter_map(|text| position(text));
        let whole_file = || {
            let module = innermost_first().find_map(|entry| Some(MODULE.captures(entry)?[1].to_owned()));
            // A linker makes up a name for all its inputs together.
            let module = module.filter(|name| name != "ld-temp.o");
            let (mut sources, words) =
                (self.command.as_deref().map(command::inputs).unwrap_or_default(), self.arguments());
            sources.retain(|file| !words.array_windows().any(|[option, value]| option == "-o" && value == file));
            let only_source = <[String; 1]>::try_from(sources).ok().map(|[source]| source);
            only_source.filter(|file| command::is_source_file(file)).or(module).map(|file| (file, None))
        };
        let (file, line) = placed.find(|(file, _)| is_users(file)).or_else(whole_file).unzip();
        let is_diagnosed_in_users =
            self.diagnosed_at.as_deref().and_then(position).is_none_or(|(file, _)| is_users(&file));
        let function = self.diagnosed_in.clone().filter(|_| is_diagnosed_in_users).or(function).map(demangled);
        Some(UsersCode { file, line: line.flatten(), function }).filter(|place| *place != UsersCode::default())
    }
}

fn demangled(name: String) -> String {
    let is_mangled = name.starts_with("_Z") || name.starts_with("_R");
    is_mangled.then(|| symbol::function_name(&name).ok()?).flatten().unwrap_or(name)
}

/// `table.cpp:12, in Table::find`
impl fmt::Display for UsersCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        let parts = [
            self.file.as_ref().map(|file| format!("{file}{line}")),
            self.function.as_ref().map(|name| format!("in {name}")),
        ];
        f.write_str(&Vec::from_iter(parts.into_iter().flatten()).join(", "))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_place_is_the_innermost_one_in_the_users_own_code() {
        let clang = |entries: &str| format!("Stack dump:\n0.\tProgram arguments: clang -c src/a.cpp\n{entries}");
        for (log, expected) in [
            (
                clang("1.\tsrc/a.cpp:14:9: current parser token ';'\n2.\tsrc/a.cpp:12:1: parsing function body 'Table::find'\n3.\tsrc/a.cpp:12:1: in compound statement ('{}')\n"),
                "src/a.cpp:14, in Table::find",
            ),
            (
                clang("1.\t<eof> parser at end of file\n2.\tsrc/b.h:3:6: instantiating function definition 'sort<int>'\n3.\t/usr/bin/../lib/gcc/x86_64-linux-gnu/14/../../../../include/c++/14/bits/stl_algo.h:88:5: instantiating function definition 'std::__sort<int *>'\n"),
                "src/b.h:3, in sort<int>",
            ),
            (
                clang("1.\tRunning pass 'Function Pass Manager' on module 'src/a.cpp'.\n2.\tRunning pass 'X86 DAG->DAG Instruction Selection' on function '@_ZN5Table4findEi'\n"),
                "src/a.cpp, in Table::find",
            ),
            ("Stack dump:\n0.\tProgram arguments: clang -S -o /app/output.s a.c\n".to_owned(), "a.c"),
("a.c: In function 'mix':\na.c:3:6: internal compiler error: in f, at g.cc:12\n".to_owned(), "a.c:3, in mix"),
            (
                "error: internal compiler error: compiler/rustc_a/src/b.rs:1:2: no type\n --> src/main.rs:3:5\nquery stack during panic:\n#0 [typeck] type-checking `main`\n".to_owned(),
                "src/main.rs:3, in main",
            ),
        ] {
            assert_eq!(crate::read(&log).crashes[0].users_code().unwrap().to_string(), expected);
        }
        assert_eq!(crate::read("LLVM ERROR: out of memory\n").crashes[0].users_code(), None);
    }
}
