//! Trims a compiler's command line to the options that matter to a crash. The reproducer script has
//! the rest.
//!
//! A word is kept only if it is known to be harmless: there are too many ways to spell a secret to
//! list those.

use kb_crash::Crash;

use super::mask::Mask;
use super::rules::RULES;

/// A longer number may be a seed, a key or an account.
const LONGEST_NUMBER: usize = 6;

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

/// The trimmed line, quoted for a shell. `None` if the log has no command line.
pub(super) fn trim(crash: &Crash, mask: &Mask) -> Option<String> {
    let mut arguments = crash.arguments().into_iter();
    let first = arguments.next()?;
    // A program's own name may be a private one too, but then it is what crashed.
    let mut kept = vec![mask.file_name(&first)];
    let tool = crash.tool.as_deref().unwrap_or_default();
    let runs_passes =
        RULES.passes.tools.has(tool) || RULES.passes.tool_endings.iter().any(|ending| tool.ends_with(ending));
    let mut words = paired(arguments, if runs_passes { Reader::Passes } else { Reader::Driver }).peekable();
    while let Some(word) = words.next() {
        let name = word.name();
        let may_have_next = !word.text.contains('=');
        if may_have_next && RULES.driver.hiding_next.has(&name) {
            words.next();
        } else if may_have_next && word.takes_value() {
            // Without a value, `-flto` and `-fopenmp` are switches.
            let value =
                words.next_if(|next| !word.is_switch() && !next.text.starts_with(['/', '@']) && !next.is_source());
            let value = value.filter(|value| is_plain_value(&value.text, word.reader));
            if value.is_some() || word.is_switch() {
                kept.extend([Some(word), value].into_iter().flatten().flat_map(Word::into_texts));
            }
        } else if word.is_harmless_option() {
            kept.extend(word.into_texts());
        } else if word.is_source() {
            kept.push(mask.file_name(&word.text));
        }
    }
    let quoted =
        |word: String| if word.contains([' ', '<', '>', '(', ';', '{', '*']) { format!("\"{word}\"") } else { word };
    Some(kept.into_iter().map(quoted).collect::<Vec<_>>().join(" "))
}

/// Joins `-Xclang X` into one word, so that neither half is left alone.
fn paired(mut arguments: impl Iterator<Item = String>, reader: Reader) -> impl Iterator<Item = Word> {
    std::iter::from_fn(move || {
        let text = arguments.next()?;
        let joined = text.split_once('=').filter(|(name, _)| RULES.driver.forwarding_to_passes.has(name));
        Some(if let Some((forwarder, option)) = joined {
            Word { text: option.to_owned(), forwarder: Some(forwarder.to_owned()), reader: Reader::Passes }
        } else if RULES.driver.forwarding_to_passes.has(&text) {
            Word { text: arguments.next()?, forwarder: Some(text), reader: Reader::Passes }
        } else if RULES.driver.forwarding.has(&text) {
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
            Reader::Driver => RULES.driver.with_value.has(&self.name()),
            Reader::Passes => RULES.passes.with_any_value.has(&self.name()),
        }
    }

    fn is_switch(&self) -> bool {
        self.reader == Reader::Driver
            && ["-flto", "-fopenmp", "-fcf-protection", "-fembed-bitcode"].contains(&self.name().as_str())
    }

    fn is_harmless_option(&self) -> bool {
        let name = self.name();
        // `/opt` and `/mnt` are folders, although `/O2` is an option.
        let is_folder =
            self.text.starts_with('/') && !self.text.contains(':') && !self.text.contains(char::is_uppercase);
        if name.len() < 2
            || is_folder
            || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_+:".contains(&byte))
        {
            return false;
        }
        if self.takes_value() {
            return self.value().is_some_and(|value| is_plain_value(value, self.reader));
        }
        match self.reader {
            Reader::Driver => {
                RULES.driver.switches.has(&name)
                    && !RULES.driver.noise.has(&name)
                    && self.value().is_none_or(is_small_number)
            }
            Reader::Passes => {
                let is_named_like_llvm =
                    name[1..].starts_with(|c: char| c.is_ascii_lowercase() || c == 'O') || name == "-S";
                let is_secret =
                    self.value().is_some() && RULES.passes.secret_words.iter().any(|word| name.contains(word));
                is_named_like_llvm && !is_secret && self.value().is_none_or(is_setting)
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
            && RULES.files.is_source(&self.text)
    }

    fn into_texts(self) -> impl Iterator<Item = String> {
        self.forwarder.into_iter().chain([self.text])
    }
}

/// A triple, a CPU, a list of features or a pipeline of passes: no path and no address.
fn is_plain_value(value: &str, reader: Reader) -> bool {
    let marks: &[u8] = if reader == Reader::Passes { b"-_+.,=<>();{} " } else { b"-_+.,*" };
    value.bytes().all(|byte| byte.is_ascii_alphanumeric() || marks.contains(&byte))
}

fn is_small_number(value: &str) -> bool {
    value.len() <= LONGEST_NUMBER && value.parse::<f64>().is_ok()
}

/// `4`, `true`, `predicate-else-scalar`, `bitwidth=32 type=f16`
fn is_setting(value: &str) -> bool {
    value.split([' ', ',', '=']).all(|word| {
        let is_type = word.strip_prefix(['i', 'f']).or_else(|| word.strip_prefix("bf")).is_some_and(is_small_number);
        is_type || is_small_number(word) || word.bytes().all(|byte| byte.is_ascii_lowercase() || b"-_".contains(&byte))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn trimmed(command: &str) -> String {
        let crash = &kb_crash::read(&format!("Stack dump:\n0.\tProgram arguments: {command}\n")).crashes[0];
        trim(crash, &Mask::new(crash, None)).unwrap()
    }

    #[test]
    fn what_matters_to_a_crash_is_kept_with_its_value() {
        for command in [
            "clang -O2 -g -std=c++20 -march=x86-64-v3 -fsanitize=address,undefined -flto -c a.cpp",
            "clang -cc1 -triple x86_64-pc-linux-gnu -target-feature -sse4.1 -ftemplate-depth=900 -x c++ a.ii",
            "clang -Xclang -target-cpu -Xclang znver4 -mllvm -force-vector-width=4 -Xclang -disable-O0-optnone a.c",
            "clang-cl /O2 /EHsc /std:c++17 /clang:-fno-inline a.cpp",
            r#"opt "-passes=function(sroa<modify-cfg>,gvn)" -S -enable-pre=false -p gvn a.ll"#,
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
