//! Whose code failed.

/// A code base with a tracker of its own. A crash is only ever the same as another in the same one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum Compiler {
    /// LLVM, or any tool built on it. So is rustc when it dies inside LLVM.
    #[default]
    Llvm,
    /// GCC, for any language.
    Gcc,
    /// rustc's own code.
    Rustc,
}

impl Compiler {
    /// As people write it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Llvm => "LLVM",
            Self::Gcc => "GCC",
            Self::Rustc => "rustc",
        }
    }

    /// Its [`Crash::tool`](crate::Crash::tool), if it has only one.
    pub(crate) fn tool(self) -> Option<&'static str> {
        match self {
            Self::Llvm => None,
            Self::Gcc => Some("gcc"),
            Self::Rustc => Some("rustc"),
        }
    }
}
