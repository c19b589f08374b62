//! Looks for any sign that the crashed compiler is not a stock one.

use super::words::{UPSTREAM, Vocabulary, is_upstream_namespace};
use crate::tables::FRAMES;
use crate::{Compiler, Crash, FrameRole, function, toolchain};

/// Why the code that crashed may be somebody's own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ForeignSign {
    /// The compiler loaded a plugin.
    Plugin,
    /// Nothing says which program crashed.
    NoProgram,
    /// The log asks for reports somewhere else than upstream.
    Tracker,
    /// The version line names an unknown vendor or repository.
    Vendor,
    /// A program, library, target, pass or function that upstream is not known to have.
    Name(String),
}

impl Crash {
    /// The first sign that this is not a stock compiler's crash.
    pub fn foreign_sign(&self) -> Option<ForeignSign> {
        let arguments = self.arguments();
        if self.has_plugin || arguments.iter().any(|word| UPSTREAM.plugin_options.matches(word)) {
            return Some(ForeignSign::Plugin);
        }
        if self
            .report_to
            .as_deref()
            .is_some_and(|address| !UPSTREAM.trackers.matches(&format!("{}/", without_scheme(address))))
        {
            return Some(ForeignSign::Tracker);
        }
        if self.version_line.as_deref().is_some_and(|line| !is_stock_version(line)) {
            return Some(ForeignSign::Vendor);
        }
        let Some(tool) = &self.tool else { return Some(ForeignSign::NoProgram) };
        let mut programs = arguments.first().into_iter().chain([tool]).map(|program| toolchain::file_name(program));
        let mut modules = self.frames.iter().filter_map(|frame| frame.module.as_deref());
        let functions =
            self.frames.iter().filter_map(|frame| frame.function.as_deref()).chain(self.source_function.as_deref());
        let passes =
            [&self.pass, &self.inferred_pass].into_iter().flatten().filter(|_| self.compiler == Compiler::Llvm);
        let name = programs
            .find(|program| !is_upstream_program(program))
            .or_else(|| modules.find(|module| !is_upstream_module(module)))
            .or_else(|| self.target.as_deref().filter(|target| !Vocabulary::Options.has_all(target)))
            .or_else(|| passes.map(String::as_str).find(|pass| !Vocabulary::Options.has_all(pass)))
            .or_else(|| functions.clone().find(|name| has_foreign_namespace(name, self)))
            .or_else(|| {
                functions.chain(self.source_file.as_deref()).chain(self.message.as_deref()).find_map(foreign_extension)
            });
        name.map(|name| ForeignSign::Name(name.to_owned()))
    }
}

/// Whether `url` is that of upstream's source, or of a public build of it.
pub(crate) fn is_public_repository(url: &str) -> bool {
    url == "git@github.com:llvm/llvm-project.git"
        || (!url.contains(['?', '@']) && UPSTREAM.repositories.matches(without_scheme(url)))
}

fn without_scheme(url: &str) -> &str {
    url.split_once("://").map_or(url, |(_, rest)| rest)
}

/// `Debian clang version 19.1.7 (3~deb12u1)`, `rustc 1.95.0 (59807616e 2026-04-14) running on TRIPLE`
fn is_stock_version(line: &str) -> bool {
    let is_stock_word = |word: &str| {
        // Numbers, commits and a distribution's own counting, such as `1ubuntu1` and `fc40`.
        let is_number =
            word.starts_with(|c: char| c.is_ascii_digit()) || word.bytes().all(|byte| byte.is_ascii_hexdigit());
        let letters = word.split(|c: char| c.is_ascii_digit()).next().unwrap_or(word);
        is_number || letters.len() <= 2 || UPSTREAM.version_words.matches(&letters.to_ascii_lowercase())
    };
    let (line, host) = line.split_once(" running on ").unwrap_or((line, ""));
    let mut parts = line.split([' ', '(', ')']).filter(|part| !is_public_repository(part));
    Vocabulary::Options.has_all(host) && parts.all(|part| part.split(|c: char| !c.is_alphanumeric()).all(is_stock_word))
}

/// A cross compiler has its target in front: `aarch64-linux-android21-clang++`.
fn is_upstream_program(program: &str) -> bool {
    let name = toolchain::program_name(program).to_ascii_lowercase();
    let name = name.trim_end_matches("-trunk");
    let is_cross_compiler = |(target, driver): (&str, &str)| {
        target.contains('-')
            && Vocabulary::Options.has_all(target)
            && ["clang", "clang++", "gcc", "g++"].contains(&driver)
    };
    UPSTREAM.programs.matches(name) || name.rsplit_once('-').is_some_and(is_cross_compiler)
}

fn is_upstream_module(module: &str) -> bool {
    let lower = module.to_ascii_lowercase();
    let component = UPSTREAM.library_stems.iter().find_map(|stem| module.strip_prefix(stem)?.split('.').next());
    // What follows a dash is a version, or rustc's mark on its own LLVM.
    let is_upstreams = |name: &str| {
        name.split('-').all(|part| {
            part == "rust" || part.starts_with(|c: char| c.is_ascii_digit()) || Vocabulary::Options.has_all(part)
        })
    };
    FRAMES.system_modules.matches(&lower)
        || UPSTREAM.libraries.matches(&lower)
        || is_upstream_program(module)
        || component.is_some_and(is_upstreams)
}

/// `falcon::run`, `mlir::falcon::tile`, `rustc_codegen_falcon::emit`
fn has_foreign_namespace(name: &str, crash: &Crash) -> bool {
    let is_lambda = |part: &&str| *part == "lambda" || part.starts_with("$_") || part.starts_with("operator");
    let mut scopes: Vec<&str> = name.split("::").take_while(|part| !is_lambda(part)).collect();
    scopes.pop();
    match scopes.first() {
        Some(outermost) if outermost.starts_with("rustc_") => {
            crate::rust::is_in_compiler(name) && !is_upstream_namespace(outermost)
        }
        // rustc runs much code from other crates, and none of those is ever searched for. GCC has few namespaces.
        _ if !function::is_in_compiler_namespace(name) && matches!(crash.tool.as_deref(), Some("rustc" | "gcc")) => {
            false
        }
        _ if FrameRole::of(Some(name)) == FrameRole::Helper => false,
        _ => scopes.iter().any(|scope| !scope.contains(char::is_uppercase) && !is_upstream_namespace(scope)),
    }
}

/// The name of a pass, of a target's class or of an intrinsic in `text` that is not made of upstream's words.
fn foreign_extension(text: &str) -> Option<&str> {
    let names = text
        .split(|c: char| !c.is_alphanumeric())
        .filter(|name| UPSTREAM.extension_endings.iter().any(|ending| name.ends_with(ending)));
    let intrinsics = text.split("%llvm.").skip(1).filter_map(|rest| rest.split('.').next());
    let is_upstreams = |name: &str| {
        let without_ending = UPSTREAM.extension_endings.iter().filter_map(|ending| name.strip_suffix(ending));
        without_ending.chain([name]).any(|stem| Vocabulary::Messages.has_all(stem))
    };
    names.chain(intrinsics).find(|name| !is_upstreams(name))
}
