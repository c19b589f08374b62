//! A crash boiled down to hashes, small enough to keep in the index and compare by the hundred.

use kb_crash::{Crash, FrameRole, Kind};
use serde::{Deserialize, Serialize};

use super::{Clue, words};

const MOST_SLOTS: usize = 40;
const MOST_ADDRESSES: usize = 12;
const MOST_OPTIONS: usize = 24;
const LONGEST_TEXT: usize = 160;
/// Load addresses are random, but always a multiple of the page size.
const WITHIN_PAGE: u64 = 0xfff;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Profile {
    pub(crate) message: Option<Clue>,
    /// The message's words, for one that was reworded.
    pub(crate) message_words: Vec<Clue>,
    pub(crate) detail: Option<Clue>,
    pub(crate) is_assertion: bool,
    pub(crate) is_generic: bool,
    pub(crate) is_catch_all: bool,
    pub(crate) from_verifier: bool,
    pub(crate) pass: Option<Clue>,
    /// Innermost first; a function that recurs is kept once.
    pub(crate) slots: Vec<Slot>,
    /// The low bits of the top return addresses, equal only in runs of one binary.
    pub(crate) addresses: Vec<u16>,
    pub(crate) activities: Vec<Clue>,
    pub(crate) options: Vec<Clue>,
    pub(crate) tool: Option<Clue>,
    pub(crate) architecture: Option<Clue>,
    /// For people.
    pub(crate) message_text: Option<String>,
    pub(crate) pass_name: Option<String>,
    pub(crate) top_name: Option<String>,
}

/// One frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Slot {
    Unnamed,
    Named {
        function: Clue,
        /// The last component, for builds that print no qualifiers.
        method: Clue,
        is_qualified: bool,
        /// In a public namespace, so even a build without symbols can name it.
        is_exported: bool,
        /// It has no address of its own, so other builds may not show it.
        is_inlined: bool,
    },
}

impl Slot {
    pub(crate) fn named(name: &str, is_inlined: bool) -> Self {
        let (function, method) = short_name(name);
        Self::Named {
            function: Clue::function(&function),
            method: Clue::name(method),
            is_qualified: function.len() > method.len(),
            is_exported: name.split(':').next().is_some_and(|first| {
                first.len() < name.len() && (first.starts_with(|c: char| c.is_ascii_lowercase()) || first == "Fortran")
            }),
            is_inlined,
        }
    }

    pub(crate) fn is_named(self) -> bool {
        self != Self::Unnamed
    }

    pub(crate) fn is_same_function(self, other: Self) -> bool {
        match (self, other) {
            (
                Self::Named { function: a, is_qualified: true, .. },
                Self::Named { function: b, is_qualified: true, .. },
            ) => a == b,
            (Self::Named { method: a, .. }, Self::Named { method: b, .. }) => a == b,
            _ => false,
        }
    }

    pub(crate) fn is_exported(self) -> bool {
        matches!(self, Self::Named { is_exported: true, .. })
    }

    pub(crate) fn method(self) -> Option<Clue> {
        match self {
            Self::Named { method, .. } => Some(method),
            Self::Unnamed => None,
        }
    }

    /// The clue whose frequency says how telling this frame is.
    pub(crate) fn clue(self) -> Option<Clue> {
        match self {
            Self::Named { function, is_qualified: true, .. } => Some(function),
            Self::Named { method, .. } => Some(method),
            Self::Unnamed => None,
        }
    }
}

impl Profile {
    /// The profile, and the name of each of its slots.
    pub(crate) fn of(crash: &Crash) -> (Self, Vec<Option<&str>>) {
        let identity = crash.identity();
        let (mut slots, mut names): (Vec<Slot>, Vec<Option<&str>>) = (Vec::new(), Vec::new());
        for (index, frame) in identity.frames.iter().enumerate() {
            let is_inlined = frame.address.is_some()
                && identity.frames.get(index + 1).is_some_and(|caller| caller.address == frame.address);
            let slot = frame.function.as_deref().map_or(Slot::Unnamed, |name| Slot::named(name, is_inlined));
            if !slots.iter().any(|earlier| earlier.is_same_function(slot)) {
                slots.push(slot);
                names.push(frame.function.as_deref());
            }
            if slots.len() == MOST_SLOTS {
                break;
            }
        }
        // The function that an assertion names is where a release build would fault.
        if let Some(name) =
            crash.source_function.as_deref().filter(|name| FrameRole::of(Some(name)) == FrameRole::Specific)
        {
            let slot = Slot::named(name, true);
            if !slots.iter().take(3).any(|frame| frame.is_same_function(slot)) {
                slots.insert(0, slot);
                names.insert(0, Some(name));
            }
        }
        let mut addresses: Vec<u64> = crash.frames.iter().filter_map(|frame| frame.address).collect();
        addresses.dedup();
        let shorten = |text: &str| text[..text.floor_char_boundary(LONGEST_TEXT)].to_owned();
        let pass_name = [&crash.pass, &crash.inferred_pass]
            .into_iter()
            .flatten()
            .find(|name| Some(kb_crash::pass_key(name)) == identity.pass);
        let profile = Self {
            message: identity.message.as_deref().map(Clue::message),
            message_words: sorted(
                words(identity.message.as_deref().unwrap_or_default()).take(32).map(|word| Clue::other(&word)),
            ),
            detail: identity.detail.as_deref().map(Clue::other),
            is_assertion: crash.kind == Kind::Assertion,
            is_generic: identity.is_generic,
            is_catch_all: identity.is_catch_all,
            from_verifier: crash.from_verifier,
            pass: identity.pass.as_deref().map(Clue::pass),
            slots,
            addresses: addresses.iter().take(MOST_ADDRESSES).map(|address| (address & WITHIN_PAGE) as u16).collect(),
            activities: identity.activities.iter().take(6).map(|activity| Clue::other(activity)).collect(),
            options: sorted(options(crash).map(Clue::option)),
            tool: crash.tool.as_deref().map(Clue::other),
            architecture: crash.target.as_deref().map(|target| Clue::target(architecture(target))),
            message_text: identity.message.as_deref().map(shorten),
            pass_name: pass_name.map(|name| shorten(name.split('<').next().unwrap_or(name))),
            top_name: names.iter().flatten().next().map(|name| shorten(name)),
        };
        (profile, names)
    }

    /// Finds other runs of the same binary that took the same path.
    pub(crate) fn address_clue(&self) -> Option<Clue> {
        self.addresses.get(..3).map(Clue::addresses)
    }

    pub(crate) fn named_slots(&self) -> usize {
        self.slots.iter().filter(|slot| slot.is_named()).count()
    }
}

/// `Class::method` and `method`. A lambda counts as the function that holds it.
pub(super) fn short_name(name: &str) -> (String, &str) {
    let is_lambda = |part: &str| part == "lambda" || part.starts_with("$_") || part == "operator()";
    let mut parts = name.rsplit(':').filter(|part| !part.is_empty() && !is_lambda(part));
    let method = parts.next().unwrap_or(name);
    match parts.next().filter(|scope| !["llvm", "clang", "mlir"].contains(scope)) {
        Some(scope) => (format!("{scope}::{method}"), method),
        None => (method.to_owned(), method),
    }
}

/// The family that shares a backend: `riscv` for `riscv64-linux-gnu`.
pub(super) fn architecture(target: &str) -> &str {
    let name = target.split('-').next().unwrap_or(target);
    let families = [
        ("x86", "x86"),
        ("i386", "x86"),
        ("i586", "x86"),
        ("i686", "x86"),
        ("amd64", "x86"),
        ("aarch64", "aarch64"),
        ("arm64", "aarch64"),
        ("arm", "arm"),
        ("thumb", "arm"),
        ("ppc", "powerpc"),
        ("powerpc", "powerpc"),
        ("mips", "mips"),
        ("amdgcn", "amdgpu"),
        ("sparc", "sparc"),
        ("bpf", "bpf"),
    ];
    families
        .iter()
        .find(|(start, _)| name.starts_with(start))
        .map_or_else(|| name.trim_end_matches(|c: char| c.is_ascii_digit()), |(_, family)| family)
}

/// The options that choose what the compiler does, without those that name the user's files and macros.
fn options(crash: &Crash) -> impl Iterator<Item = &str> {
    let arguments = crash.command.as_deref().unwrap_or_default().split_whitespace().skip(1);
    let flags = arguments
        .map(|word| word.trim_matches(['"', '\'']))
        .filter(|word| word.starts_with('-') && !word.contains(['/', '\\']));
    flags
        .map(|flag| flag.trim_start_matches('-').trim_end_matches('='))
        .filter(|flag| flag.len() > 1 && !flag.starts_with(['D', 'I', 'W', 'L', 'U']))
        .take(MOST_OPTIONS)
}

fn sorted(clues: impl Iterator<Item = Clue>) -> Vec<Clue> {
    let mut clues: Vec<Clue> = clues.collect();
    clues.sort_unstable();
    clues.dedup();
    clues
}
