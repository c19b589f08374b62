//! A crash boiled down to hashes, small enough to keep in an index and compare by the hundred.

use kb_crash::{Compiler, Crash, FrameRole, FunctionName, Kind};
use serde::{Deserialize, Serialize};

use crate::clue::Clue;
use crate::same;
use crate::words::words;

const MAX_FRAMES: usize = 40;
/// The top of a stack, which belongs to the bug. Further out, a stack depends on the code around it.
pub(crate) const INNER_FRAMES: usize = 3;
/// LLVM prints 256 frames at most.
const MIN_ENDLESS_FRAMES: usize = 200;
pub(crate) const MAX_ADDRESSES: usize = 16;
const MAX_OPTIONS: usize = 24;
const MAX_MESSAGE_WORDS: usize = 32;
const MAX_ACTIVITIES: usize = 6;
const MAX_TEXT_LENGTH: usize = 160;
/// Load addresses are random, but always a multiple of the page size.
const WITHIN_PAGE: u64 = 0xfff;

/// All that is compared of a crash. Its serialised form may change with any release.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Profile {
    pub(crate) compiler: Compiler,
    pub(crate) message: Option<Clue>,
    /// The message's words, for one that was reworded.
    pub(crate) message_words: Vec<Clue>,
    pub(crate) detail: Option<Clue>,
    pub(crate) is_assertion: bool,
    /// It stopped at a check that a release build leaves out, and would have run past.
    pub(crate) is_check: bool,
    /// It comes from a run of an issue's reproducer, not from what somebody posted.
    pub(crate) is_run: bool,
    /// Who has said that it is the issue's.
    pub(crate) voucher: Option<Voucher>,
    pub(crate) major: Option<u16>,

    pub(crate) has_command: bool,
    pub(crate) language: Option<Clue>,
    pub(crate) is_generic: bool,
    pub(crate) is_catch_all: bool,
    pub(crate) from_verifier: bool,
    /// The message is what a verifier found, and not only its last word that it found something.
    pub(crate) has_complaint: bool,
    pub(crate) pass: Option<Clue>,
    /// Innermost first; a function that recurs is kept once.
    pub(crate) frames: Vec<Frame>,

    /// The stack is mostly one loop of calls.
    pub(crate) is_endless: bool,
    /// The low bits of the top return addresses, equal only in runs of one binary.
    pub(crate) addresses: Vec<u16>,
    pub(crate) activities: Vec<Clue>,
    pub(crate) options: Vec<Clue>,
    pub(crate) tool: Option<Clue>,
    pub(crate) architecture: Option<Clue>,
    pub(crate) is_in_backend: bool,
    pub(crate) opcode: Option<Clue>,
    // For people.
    pub(crate) message_text: Option<String>,
    pub(crate) pass_name: Option<String>,
    pub(crate) top_name: Option<String>,
}

/// Who says that a crash is an issue's. The later in this list outranks the earlier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Voucher {
    /// Somebody whose knowledge the user has loaded.
    Other,
    /// The user.
    User,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Frame {
    Unnamed,
    Named {
        /// The class and the method, or the method alone if it has no class.
        function: Clue,
        /// The last component, for builds that print no qualifiers.
        method: Clue,
        is_exported: bool,
        placement: Placement,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Placement {
    OwnAddress,
    /// Other builds may not show it.
    Inlined,
}

impl Frame {
    pub(crate) fn new(name: Option<&str>, placement: Placement) -> Self {
        name.map(FunctionName::of).map_or(Self::Unnamed, |name| Self::Named {
            function: Clue::function(&name),
            method: Clue::name(name.method),
            is_exported: name.is_exported,
            placement,
        })
    }

    pub(crate) fn is_named(self) -> bool {
        self != Self::Unnamed
    }

    pub(crate) fn is_exported(self) -> bool {
        matches!(self, Self::Named { is_exported: true, .. })
    }

    pub(crate) fn is_inlined(self) -> bool {
        matches!(self, Self::Named { placement: Placement::Inlined, .. })
    }

    /// A name with no class is the same as that method of any class.
    pub(crate) fn is_same_function(self, other: Self) -> bool {
        let (Self::Named { function: ours, method, .. }, Self::Named { function: theirs, method: their_method, .. }) =
            (self, other)
        else {
            return false;
        };
        method == their_method && (ours == theirs || ours == method || theirs == method)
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
            Self::Named { function, .. } => Some(function),
            Self::Unnamed => None,
        }
    }
}

impl Profile {
    /// Boils a crash down.
    pub fn of(crash: &Crash) -> Self {
        Self::with_names(crash).0
    }

    /// Boils down a crash that a run of an issue's reproducer met.
    pub fn of_run(crash: &Crash) -> Self {
        Self { is_run: true, ..Self::of(crash) }
    }

    /// Boils down a crash that `voucher` says is an issue's. The same crash is then `known` as that issue.
    pub fn vouched_for(crash: &Crash, voucher: Voucher) -> Self {
        Self { voucher: Some(voucher), ..Self::of(crash) }
    }

    /// The clues that a [`Query`](crate::Query) may look up or count.
    pub fn clues(&self) -> impl Iterator<Item = Clue> {
        let frames = self.frames.iter().flat_map(|frame| [frame.clue(), frame.method()]);
        let others = [self.message, self.pass, self.architecture, self.address_clue(), self.pattern_clue()];
        frames.chain(others).flatten().chain(self.options.iter().copied())
    }

    /// Appends every clue under which an index should keep `crash`, whose profile this is.
    pub fn add_clues(&self, crash: &Crash, clues: &mut Vec<Clue>) {
        clues.extend([self.message, self.architecture, self.address_clue(), self.pattern_clue()].into_iter().flatten());
        clues.extend(&self.options);
        Clue::add_searchable(crash, clues);
    }

    /// The pass at fault, and a name for it.
    pub fn pass(&self) -> Option<(Clue, &str)> {
        self.pass.zip(self.pass_name.as_deref())
    }

    /// The failed assertion, and its words.
    pub fn assertion(&self) -> Option<(Clue, &str)> {
        self.message.zip(self.message_text.as_deref()).filter(|_| self.is_assertion)
    }

    /// The profile, and the name of each of its frames.
    pub(crate) fn with_names(crash: &Crash) -> (Self, Vec<Option<&str>>) {
        let identity = crash.identity();
        let (frames, names) = distinct_frames(crash, &identity.frames);
        let mut addresses: Vec<u64> = crash.frames.iter().filter_map(|frame| frame.address).collect();
        addresses.dedup();
        let shorten = |text: &str| text[..text.floor_char_boundary(MAX_TEXT_LENGTH)].to_owned();
        let pass_name =
            crash.pass.iter().chain(&crash.inferred_pass).find(|name| Some(kb_crash::pass_key(name)) == identity.pass);
        let message_words = words(identity.message.as_deref().unwrap_or_default()).take(MAX_MESSAGE_WORDS);
        let options = crash.options();
        let options = options
            .iter()
            .map(|option| option.trim_start_matches('-').trim_end_matches('='))
            .filter(|name| name.len() > 1);
        let profile = Self {
            compiler: crash.compiler,
            is_check: crash.is_failed_check(),
            is_run: false,
            voucher: None,
            major: crash.major(),

            language: crash.language().map(Clue::language),
            has_command: crash.command.is_some(),
            message: identity.message.as_deref().map(Clue::message),
            message_words: sorted(message_words.map(|word| Clue::other(&word))),
            detail: identity.detail.as_deref().map(Clue::other),
            is_assertion: crash.kind == Kind::Assertion,
            is_generic: identity.is_generic,
            is_catch_all: identity.is_catch_all,
            from_verifier: crash.from_verifier,
            has_complaint: crash.verifier_line.is_some(),
            pass: identity.pass.as_deref().map(Clue::pass_key),
            frames,
            is_endless: is_endless(crash),
            is_in_backend: identity.is_in_backend,
            addresses: addresses.iter().take(MAX_ADDRESSES).map(|address| (address & WITHIN_PAGE) as u16).collect(),
            activities: identity.activities.iter().take(MAX_ACTIVITIES).map(|activity| Clue::other(activity)).collect(),
            options: sorted(options.take(MAX_OPTIONS).map(Clue::option)),
            tool: crash.tool.as_deref().map(Clue::other),
            architecture: identity.architecture.map(Clue::target),
            opcode: identity.opcode.as_deref().map(Clue::other),
            message_text: identity.message.as_deref().map(shorten),
            pass_name: pass_name.map(|name| shorten(name.split('<').next().unwrap_or(name))),
            top_name: names.iter().flatten().next().map(|name| shorten(name)),
        };
        (profile, names)
    }

    /// Equal for the reports of one crash from like builds, whatever their addresses, versions and outer frames. `None` if it
    /// says too little to have a pattern.
    pub fn pattern_clue(&self) -> Option<Clue> {
        if same::says_too_little(self) {
            return None;
        }
        let own_frames = if self.opcode.is_some() { &[][..] } else { &self.frames };
        let inner = own_frames.iter().filter_map(|frame| frame.clue()).take(INNER_FRAMES);
        let opcode_is_about = self.opcode.map(|_| [self.detail, self.architecture]).unwrap_or_default();
        Some(Clue::of_all([self.message, self.pass].into_iter().chain(opcode_is_about).flatten().chain(inner)))
    }

    /// Its pass, top frame and message, as far as it has them.
    pub fn pattern_name(&self) -> String {
        let top = self.top_name.as_deref().filter(|_| !self.ends_in_machinery());
        [self.pass_name.as_deref(), top, self.message_text.as_deref()]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(": ")
    }

    /// Whether its stack is that of a check, and so the same whatever went wrong.
    pub(crate) fn ends_in_machinery(&self) -> bool {
        self.opcode.is_some() || self.is_catch_all
    }

    /// Finds other runs of the same binary that took the same path.
    pub(crate) fn address_clue(&self) -> Option<Clue> {
        self.addresses.get(..3).map(Clue::addresses)
    }

    /// Whether the tracker of `compiler` may hold this crash's bug. A program's tracker also has those of the code inside it.
    pub(crate) fn may_be_filed_with(&self, compiler: Compiler) -> bool {
        self.compiler == compiler || compiler.tool().is_some_and(|tool| self.tool == Some(Clue::other(tool)))
    }

    /// Whether both stop at one message that means something, in a compiler where many reports share each.
    pub(crate) fn shares_checked_message(&self, other: &Self) -> bool {
        self.compiler.info().always_checks && self.has_specific_message() && self.message == other.message
    }

    pub(crate) fn has_other_opcode(&self, other: &Self) -> bool {
        self.opcode.zip(other.opcode).is_some_and(|(ours, theirs)| ours != theirs)
    }

    pub(crate) fn named_frames(&self) -> usize {
        self.frames.iter().filter(|frame| frame.is_named()).count()
    }

    /// Neither a specific message nor a specific frame.
    pub(crate) fn is_thin(&self) -> bool {
        self.named_frames() == 0 && !self.has_specific_message()
    }

    pub(crate) fn has_specific_message(&self) -> bool {
        self.message.is_some() && !self.is_generic
    }
}

/// The function that a failed check names, if it is the compiler's own logic.
pub(crate) fn checking_function(crash: &Crash) -> Option<&str> {
    crash.source_function.as_deref().filter(|name| FrameRole::of(Some(name)) == FrameRole::Specific)
}

fn distinct_frames<'a>(crash: &'a Crash, printed: &[&'a kb_crash::Frame]) -> (Vec<Frame>, Vec<Option<&'a str>>) {
    let (mut frames, mut names): (Vec<Frame>, Vec<_>) = Default::default();
    for (depth, callee) in printed.iter().enumerate() {
        let shares_address =
            callee.address.is_some() && printed.get(depth + 1).is_some_and(|caller| caller.address == callee.address);
        let frame = Frame::new(
            callee.function.as_deref(),
            if shares_address { Placement::Inlined } else { Placement::OwnAddress },
        );
        if !frames.iter().any(|earlier| earlier.is_same_function(frame)) {
            frames.push(frame);
            names.push(callee.function.as_deref());
        }
        if frames.len() == MAX_FRAMES {
            break;
        }
    }
    // The function that an assertion names is where a release build would fault.
    let checking = Frame::new(checking_function(crash), Placement::Inlined);
    if checking.is_named() && !frames.iter().take(3).any(|frame| frame.is_same_function(checking)) {
        frames.insert(0, checking);
        names.insert(0, checking_function(crash));
    }
    (frames, names)
}

fn is_endless(crash: &Crash) -> bool {
    let addresses: std::collections::BTreeSet<_> = crash.frames.iter().map(|frame| frame.address).collect();
    crash.frames.len() >= MIN_ENDLESS_FRAMES && addresses.len() < crash.frames.len() / 4
}

fn sorted(clues: impl Iterator<Item = Clue>) -> Vec<Clue> {
    let mut clues: Vec<Clue> = clues.collect();
    clues.sort_unstable();
    clues.dedup();
    clues
}
