//! The languages of reproducers, and how to tell them. A block's tag is often wrong or missing, so its
//! text is asked first.

use std::sync::LazyLock;

use regex::Regex;

use crate::rules::{OptionSet, RULES, Tool};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Language {
    C,
    Cpp,
    ObjectiveC,
    ObjectiveCpp,
    OpenCl,
    Cuda,
    Hlsl,
    LlvmIr,
    MachineIr,
    Mlir,
    Fortran,
}

/// Lines that only one language has, most telling first.
static TELLING_LINES: LazyLock<Vec<(Regex, Language)>> = LazyLock::new(|| {
    [
        (r"^body: +\|", Language::MachineIr),
        (r#"^\s*(define [^\n]*@[^\n]*\(|target (triple|datalayout) = "|@[\w.$"]+ = [^\n]*(global|constant|alias|ifunc) )"#, Language::LlvmIr),
        (r#"^\s*(module( @\w+| attributes [^\n]*)? *\{|[a-z_]+\.(func|module|global)( [a-z_]+)* @|"[a-z_]+\.[a-z_.]+"\(|%\w+ = "?[a-z_]+\.[a-z_]+)"#, Language::Mlir),
        (r"(?i)^\s*(end( *(program|module|subroutine|function)( \w+)?)?|implicit none)\s*$", Language::Fortran),
    ]
    .map(|(pattern, language)| (Regex::new(&format!("(?m){pattern}")).expect("valid"), language))
    .into()
});
/// Words that tell the members of C's family apart.
static TELLING_WORDS: LazyLock<Vec<(Regex, Language)>> = LazyLock::new(|| {
    [
        (r"@(interface|implementation|protocol)\b", Language::ObjectiveC),
        (r"\b__(global|device)__\b", Language::Cuda),
        (r"\[numthreads|\bRW\w*Buffer<|\bcbuffer\b", Language::Hlsl),
        (r"\b(__)?kernel void\b", Language::OpenCl),
        (
            r"\b(template|namespace|class|typename|decltype|operator|using|virtual|new)\b|\w::\w|#include *<[a-z_]+>",
            Language::Cpp,
        ),
    ]
    .map(|(pattern, language)| (Regex::new(pattern).expect("valid"), language))
    .into()
});

impl Language {
    /// From a block's tag, a file's extension, or the value of `-x`.
    pub(super) fn named(name: &str) -> Option<Self> {
        Some(match name.to_ascii_lowercase().trim_end_matches("-header").trim_end_matches("-module") {
            "c" | "i" | "cpp-output" => Self::C,
            "c++" | "cpp" | "cc" | "cxx" | "ii" | "cppm" | "hpp" | "c++-cpp-output" => Self::Cpp,
            "m" | "objc" | "objective-c" | "objectivec" => Self::ObjectiveC,
            "mm" | "objc++" | "objcpp" | "objective-c++" => Self::ObjectiveCpp,
            "cl" | "opencl" | "openclc" => Self::OpenCl,
            "cu" | "cuda" => Self::Cuda,
            "hlsl" => Self::Hlsl,
            "ll" | "ir" | "llvm" | "llvmir" | "llvm-ir" | "bc" => Self::LlvmIr,
            "mir" | "llvm_mir" => Self::MachineIr,
            "mlir" => Self::Mlir,
            "fortran" | "f" | "f90" | "f95" | "f03" | "f08" => Self::Fortran,
            _ => return None,
        })
    }

    /// The language of `code`, if that is outside C's family.
    pub(super) fn shown_by(code: &str) -> Option<Self> {
        TELLING_LINES.iter().find(|(pattern, _)| pattern.is_match(code)).map(|(_, language)| *language)
    }

    /// The likeliest member of C's family.
    pub(super) fn guessed_from(code: &str) -> Self {
        TELLING_WORDS.iter().find(|(pattern, _)| pattern.is_match(code)).map_or(Self::C, |(_, language)| *language)
    }

    pub(super) fn is_c_family(self) -> bool {
        !matches!(self, Self::LlvmIr | Self::MachineIr | Self::Mlir | Self::Fortran)
    }

    /// Each tool tells the language by it.
    pub(super) fn extension(self) -> &'static str {
        match self {
            Self::C => "c",
            Self::Cpp => "cpp",
            Self::ObjectiveC => "m",
            Self::ObjectiveCpp => "mm",
            Self::OpenCl => "cl",
            Self::Cuda => "cu",
            Self::Hlsl => "hlsl",
            Self::LlvmIr => "ll",
            Self::MachineIr => "mir",
            Self::Mlir => "mlir",
            Self::Fortran => "F90",
        }
    }

    pub(super) fn is_read_by(self, tool: &Tool) -> bool {
        match tool.options {
            OptionSet::Driver | OptionSet::Frontend => self.is_c_family() || self == Self::LlvmIr,
            OptionSet::Fortran => self == Self::Fortran,
            OptionSet::Llvm => self == Self::LlvmIr || (self == Self::MachineIr && tool.name == "llc"),
            OptionSet::Mlir => self == Self::Mlir,
        }
    }

    /// The tool for an issue that names none.
    pub(super) fn usual_tool(self) -> &'static Tool {
        RULES.tool(match self {
            Self::LlvmIr | Self::MachineIr => "llc",
            Self::Mlir => "mlir-opt",
            Self::Fortran => "flang",
            _ => "clang",
        })
    }

    /// Commands that bring out most bugs, for when the issue's own do not.
    pub(super) fn guesses(self) -> &'static [&'static str] {
        match self {
            Self::C => &["clang -O2 -g -std=c2x", "clang++ -std=c++20"],
            Self::Cpp => &["clang -O2 -g -std=c++20", "clang -std=c++2c"],
            Self::ObjectiveC | Self::ObjectiveCpp => &["clang -fblocks --target=x86_64-apple-macos11"],
            Self::OpenCl | Self::Cuda | Self::Hlsl => &["clang"],
            Self::LlvmIr => &["llc -filetype=obj", "opt -O2", "llc -O0"],
            Self::MachineIr => &[],
            Self::Mlir => &["mlir-opt --canonicalize"],
            Self::Fortran => &["flang -O2"],
        }
    }
}
