//! Trims a compiler's command line to the options that matter to a crash. The reproducer script has
//! the rest.
//!
//! A word is kept only if it is known to be harmless: there are too many ways to spell a secret to
//! list those.

use super::options::OPTIONS;
use super::paths::{FileNames, is_plain_name};
use super::pipeline::{self, is_safe_setting};
use crate::upstream::Vocabulary;
use crate::{Crash, command, toolchain};

/// Which part of the compiler reads an option.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reader {
    Driver,
    Passes,
}

/// One word of the command line.
struct Word {
    text: String,
    /// `-Xclang` and the like, if that came before it.
    forwarder: Option<String>,
    reader: Reader,
}

/// The file name of the program that crashed. It may be a private one, but then it is what the report is about.
///
/// Older releases print a path with spaces without quotes, so that it reads as several words.
pub(super) fn program(crash: &Crash) -> Option<String> {
    let arguments = crash.arguments();
    let is_operand =
        |word: &&String| !(word.starts_with(['-', '@']) && word.len() > 1 || command::is_source_file(word));
    let lead: Vec<&String> = arguments.iter().take(1).chain(arguments.iter().skip(1).take_while(is_operand)).collect();
    let known = lead.iter().find(|word| toolchain::known_family(word).is_some() || toolchain::is_gcc(word));
    let rest_of_path = lead.iter().skip(1).rfind(|word| word.contains('/') && !word.starts_with(['/', '.']));
    let name = toolchain::file_name(known.or(rest_of_path).or(lead.first())?);
    Some(if is_plain_name(name) { name } else { "_" }.to_owned())
}

/// The trimmed line, quoted for a shell.
pub(super) fn rebuild(program: &str, crash: &Crash, files: &FileNames) -> String {
    let mut kept = vec![program.to_owned()];
    let runs_passes = OPTIONS.passes.tools.matches(toolchain::program_name(program));
    let arguments = crash.arguments().into_iter().skip(1);
    let mut words = paired(arguments, if runs_passes { Reader::Passes } else { Reader::Driver }).peekable();
    let own_pass =
        crash.pass.as_deref().or(crash.inferred_pass.as_deref()).and_then(|pass| pass.split(['<', '{']).next());
    while let Some(word) = words.next() {
        let name = word.name();
        let may_have_next = !word.text.contains('=');
        if may_have_next && OPTIONS.driver.hiding_next.matches(&name) {
            words.next();
        } else if word.reader == Reader::Passes && OPTIONS.passes.pipelines.matches(&name) {
            let (option, given) = match word.text.split_once('=') {
                Some((option, passes)) => (option.to_owned(), Some(passes.to_owned())),
                None => (word.text.clone(), words.next().map(|next| next.text)),
            };
            let text = given.map(|passes| format!("{option}={}", pipeline::rebuild(&passes, own_pass)));
            kept.extend(
                text.into_iter().flat_map(|text| {
                    Word { text, forwarder: word.forwarder.clone(), reader: word.reader }.into_texts()
                }),
            );
        } else if may_have_next && word.takes_value() {
            // Without a value, `-flto` and `-fopenmp` are switches.
            let value =
                words.next_if(|next| !word.is_switch() && !next.text.starts_with(['/', '@']) && !next.is_source());
            let value =
                value.filter(|value| is_safe_setting(&value.text) || Some(&value.text) == crash.target.as_ref());
            if value.is_some() || word.is_switch() {
                kept.extend([Some(word), value].into_iter().flatten().flat_map(Word::into_texts));
            }
        } else if word.is_harmless_option(crash) {
            kept.extend(word.into_texts());
        } else if word.is_source() {
            kept.push(files.of(&word.text));
        }
    }
    let quoted =
        |word: String| if word.contains([' ', '<', '>', '(', ';', '{', '*']) { format!("\"{word}\"") } else { word };
    kept.into_iter().map(quoted).collect::<Vec<_>>().join(" ")
}

/// Joins `-Xclang X` into one word, so that neither half is left alone.
fn paired(mut arguments: impl Iterator<Item = String>, reader: Reader) -> impl Iterator<Item = Word> {
    std::iter::from_fn(move || {
        let text = arguments.next()?;
        let joined = text.split_once('=').filter(|(name, _)| OPTIONS.driver.forwarding_to_passes.matches(name));
        Some(if let Some((forwarder, option)) = joined {
            Word { text: option.to_owned(), forwarder: Some(forwarder.to_owned()), reader: Reader::Passes }
        } else if OPTIONS.driver.forwarding_to_passes.matches(&text) {
            Word { text: arguments.next()?, forwarder: Some(text), reader: Reader::Passes }
        } else if OPTIONS.driver.forwarding.matches(&text) {
            Word { text: arguments.next()?, forwarder: Some(text), reader }
        } else {
            Word { text, forwarder: None, reader }
        })
    })
}

impl Word {
    /// The option as the tables spell it: with one dash, and without its value.
    fn name(&self) -> String {
        let option = self.text.strip_prefix("/clang:").unwrap_or(&self.text);
        let name = option.split('=').next().unwrap_or(option);
        name.strip_prefix("--")
            .or_else(|| name.strip_prefix(['-', '/']))
            .map(|name| format!("-{name}"))
            .unwrap_or_default()
    }

    fn value(&self) -> Option<&str> {
        self.text.split_once('=').map(|(_, value)| value)
    }

    fn takes_value(&self) -> bool {
        match self.reader {
            Reader::Driver => OPTIONS.driver.with_value.matches(&self.name()),
            Reader::Passes => OPTIONS.passes.with_value.matches(&self.name()),
        }
    }

    fn is_switch(&self) -> bool {
        self.reader == Reader::Driver
            && ["-flto", "-fopenmp", "-fcf-protection", "-fembed-bitcode"].contains(&self.name().as_str())
    }

    fn is_harmless_option(&self, crash: &Crash) -> bool {
        let name = self.name();
        // `/opt` and `/mnt` are folders, although `/O2` is an option.
        let is_folder =
            self.text.starts_with('/') && !self.text.contains(':') && !self.text.contains(char::is_uppercase);
        if name.len() < 2 || is_folder || !is_safe_setting(&name) {
            return false;
        }
        if self.takes_value() {
            return self.value().is_some_and(|value| is_safe_setting(value) || Some(value) == crash.target.as_deref());
        }
        match self.reader {
            Reader::Driver => {
                OPTIONS.driver.switches.matches(&name)
                    && !OPTIONS.driver.noise.matches(&name)
                    && self.value().is_none_or(is_small_number)
            }
            Reader::Passes => {
                let is_named_like_llvm =
                    name[1..].starts_with(|c: char| c.is_ascii_lowercase() || c == 'O') || name == "-S";
                // `--tile="size=4 separate=true"`
                let are_all_safe =
                    |value: &str| is_safe_setting(&format!("{name}=")) && value.split(' ').all(is_safe_setting);
                is_named_like_llvm && self.value().is_none_or(are_all_safe)
            }
        }
    }

    fn is_source(&self) -> bool {
        // `/DNAME=a.c` and `/FIsecret.h` are clang-cl's options.
        let is_slash_option =
            self.text.starts_with('/') && self.text[1..].starts_with(['D', 'F', 'I']) && !self.text[1..].contains('/');
        !self.text.starts_with(['-', '@'])
            && !is_slash_option
            && !self.text.contains(['=', '"'])
            && !self.text.contains("://")
            && self.forwarder.is_none()
            && command::is_source_file(&self.text)
    }

    fn into_texts(self) -> impl Iterator<Item = String> {
        self.forwarder.into_iter().chain([self.text])
    }
}

fn is_small_number(value: &str) -> bool {
    value.parse::<f64>().is_ok() && Vocabulary::Options.has_all(value)
}

#[cfg(test)]
mod tests {

    fn trimmed(command: &str) -> String {
        let crash = &crate::read(&format!("Stack dump:\n0.\tProgram arguments: {command}\n")).crashes[0];
        crash.shareable(crate::Names::Kept { user: None }).command.unwrap()
    }

    #[test]
    fn what_matters_to_a_crash_is_kept_with_its_value() {
        for command in [
            "clang -O2 -g -std=c++20 -march=x86-64-v3 -fsanitize=address,undefined -flto -c a.cpp",
            "clang -cc1 -triple x86_64-pc-linux-gnu -target-feature -sse4.1 -ftemplate-depth=900 -x c++ a.ii",
            "clang -Xclang -target-cpu -Xclang znver4 -mllvm -force-vector-width=4 -Xclang -disable-O0-optnone a.c",
            "clang-cl /O2 /EHsc /std:c++17 /clang:-fno-inline a.cpp",
            r#"opt "-passes=function(sroa<modify-cfg>,gvn)" -S -enable-pre=false -p=gvn a.ll"#,
            r#"mlir-opt --canonicalize "--affine-loop-tile=tile-size=4 separate=true" a.mlir"#,
        ] {
            assert_eq!(trimmed(command), command);
        }
    }

    #[test]
    fn nothing_else_is_kept_however_it_is_spelt() {
        for words in [
            "-DKEY=hunter2",
            "-D KEY=hunter2",
            "/D hunter2.c",
            "/Dhunter2.c",
            "--define-macro=KEY=hunter2",
            "/clang:-DKEY=hunter2",
            "'-DKEY=hunter2'",
            "-Wp,-DKEY=hunter2",
            "-Xclang -D -Xclang hunter2",
            "-Xpreprocessor -fhunter2",
            "-include hunter2.h",
            "-fdebug-prefix-map=x=https://me:hunter2@example.com",
            r#"-dwarf-debug-flags "clang -D KEY=hunter2 -c""#,
            "-frandom-seed=123",
            "-fplugin-arg-x-hunter2",
            "-fmodule-name=hunter2",
            "-mllvm -api-key=hunter",
            "-mllvm -x=hunter2",
            "-mllvm -x=swordfish",
            "-fswordfish",
            "-march=swordfish",
            "--api-token hunter2",
            "@hunter2.rsp",
            "KEY=hunter2.c",
            "-march=/hunter2/x",
            "-o hunter2.s",
            "-Xclang -load -Xclang hunter2.so",
            "-isystem /hunter2",
            "-fprofile-use=/hunter2/a.profdata",
            "/fhunter2",
        ] {
            assert_eq!(trimmed(&format!("/home/ann/bin/clang {words} -O2 /src/a.c")), "clang -O2 a.c", "{words}");
        }
    }
}
