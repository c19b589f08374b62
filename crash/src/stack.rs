//! Turns a printed backtrace into the frames that matter: real names only, starting below the
//! signal, abort and error-reporting machinery.

use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::frame::{self, RawFrame};
use crate::limits::{self, Limit};
use crate::table::Patterns;
use crate::{Frame, Kind, pass, symbol, toolchain};

pub(crate) const TABLE: &str = include_str!("../../data/frames.txt");

/// Inlined helpers can stand between two frames of machinery, but never many.
const LONGEST_GAP_IN_MACHINERY: usize = 6;
/// The C library also starts the program, in its last few frames.
const STARTUP_FRAMES: usize = 3;

static MACHINERY: LazyLock<Patterns> = LazyLock::new(|| Patterns::new(TABLE, "machinery"));
static SYSTEM_MODULES: LazyLock<Patterns> = LazyLock::new(|| Patterns::new(TABLE, "system-modules"));
static NAMESPACES: LazyLock<Patterns> = LazyLock::new(|| Patterns::new(TABLE, "compiler-namespaces"));
static KINDS: LazyLock<[(Kind, Patterns); 3]> = LazyLock::new(|| {
    [Kind::Assertion, Kind::Unreachable, Kind::FatalError].map(|kind| (kind, Patterns::new(TABLE, kind.as_str())))
});

/// One backtrace, as it is being read.
#[derive(Debug, Default)]
pub(crate) struct Stack {
    frames: Vec<Frame>,
    /// Frames printed as `name + 0`.
    at_function_start: Vec<usize>,
    /// Frames printed as `name (.cold)`.
    cold: Vec<usize>,
    /// Exports that are known to stand for other functions in this stack.
    false_names: FxHashSet<String>,
    last_number: Option<u32>,
    last_module: String,
    pub(crate) version: Option<String>,
    pub(crate) modelled_pass: Option<String>,
}

impl Stack {
    pub(crate) fn len(&self) -> usize {
        self.frames.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.frames.is_empty()
    }

    pub(crate) fn is_numbered(&self) -> bool {
        self.last_number.is_some()
    }

    pub(crate) fn named(&self) -> usize {
        self.frames.iter().filter(|frame| frame.function.is_some()).count()
    }

    /// Whether `frame` starts another backtrace.
    pub(crate) fn is_restarted_by(&self, frame: &RawFrame<'_>) -> bool {
        match (self.last_number, frame.number) {
            (Some(last), Some(number)) => number < last || (number == 0 && self.len() > 1),
            (None, Some(number)) => number == 0 && self.len() > 1,
            (_, None) => self.len() > 2 && (self.starts_at(frame.address) || frame.symbol.contains("PrintStackTrace")),
        }
    }

    /// Windows prints a trace again when its symbolizer fails.
    pub(crate) fn is_repeated_by(&self, frame: &RawFrame<'_>) -> bool {
        self.last_number.is_some() && frame.number.is_none() && self.starts_at(frame.address)
    }

    fn starts_at(&self, address: Option<u64>) -> bool {
        address.is_some()
            && self.last_number.is_some()
            && self.frames.first().is_some_and(|first| first.address == address)
    }

    /// Adds a frame, and returns the kind of crash if the frame tells it.
    pub(crate) fn push(&mut self, raw: &RawFrame<'_>, limits: &mut Vec<Limit>) -> Option<Kind> {
        // A debugger shows the top frame when it stops, and again in the backtrace.
        if raw.number == Some(0) && self.len() == 1 {
            *self = Self::default();
        }
        self.last_number = raw.number;
        if self.len() == limits::FRAMES_PER_CRASH {
            Limit::Frames.record(limits);
            return None;
        }
        let function = match raw.symbol {
            symbol if raw.has_false_name() => {
                self.false_names.extend(symbol::function_name(symbol).ok().flatten());
                None
            }
            "<signal handler called>" => Some(raw.symbol.to_owned()),
            symbol => symbol::function_name(symbol).unwrap_or_else(|limit| {
                limit.record(limits);
                None
            }),
        };
        if raw.offset_in_symbol == Some(0) {
            self.at_function_start.push(self.len());
        }
        if raw.symbol.ends_with(".cold)") || raw.symbol.ends_with(".cold") {
            self.cold.push(self.len());
        }
        if self.version.is_none() && raw.module != self.last_module {
            self.version = toolchain::version_in_path(raw.module);
            raw.module.clone_into(&mut self.last_module);
        }
        if self.modelled_pass.is_none() {
            self.modelled_pass = pass::from_model(raw.symbol);
        }
        let kind = function.as_deref().and_then(kind_told_by);
        let module = Some(toolchain::file_name(raw.module)).filter(|name| !name.is_empty() && *name != "???");
        let function = function.filter(|name| {
            !name.starts_with("___lldb_unnamed") && raw.symbol != "n/a" && Some(name.as_str()) != module
        });
        self.frames.push(Frame {
            function,
            module: module.map(str::to_owned),
            offset: raw.offset,
            address: raw.address,
        });
        kind
    }

    pub(crate) fn shows_crash_machinery(&self) -> bool {
        self.frames.iter().filter_map(|frame| frame.function.as_deref()).any(is_machinery)
    }

    pub(crate) fn is_waiting(&self) -> bool {
        let waits =
            |name: &str| ["wait", "futex", "read", "poll", "sleep", "join"].iter().any(|word| name.contains(word));
        self.frames
            .iter()
            .take(2)
            .filter_map(|frame| frame.function.as_deref())
            .any(|name| !name.contains("::") && waits(name))
    }

    pub(crate) fn belongs_to_compiler(&self) -> bool {
        let is_compiler = |module: &str| {
            module.starts_with("libLLVM")
                || module.starts_with("libclang-cpp")
                || toolchain::known_family(module).is_some()
        };
        self.frames.iter().any(|frame| frame.function.as_deref().is_some_and(is_in_compiler_namespace))
            || self.frames.iter().filter_map(|frame| frame.module.as_deref()).any(is_compiler)
    }

    pub(crate) fn program(&self) -> Option<String> {
        self.frames.iter().rev().find_map(|frame| toolchain::known_family(frame.module.as_deref()?))
    }

    /// The frames below the machinery, and the kind of crash that the machinery shows.
    pub(crate) fn into_frames(mut self) -> (Vec<Frame>, Option<Kind>) {
        self.forget_nearest_exports();
        let (start, kind, has_aborted) = self.end_of_machinery();
        // A caller is never at its first byte: after a call that does not return, `+ 0` names
        // the next function in the file. Only a faulting frame can really be there.
        for &index in &self.at_function_start {
            if index > start || kind.is_some() {
                self.frames[index].function = None;
            }
        }
        // GCC moves an error handler's call to `abort` among other functions' cold code.
        if has_aborted && kind.is_none() && self.cold.contains(&start) {
            self.frames[start].function = None;
        }
        self.frames.drain(..start);
        (self.frames, kind)
    }

    /// Also says what kind of crash the machinery shows, and whether `abort` is among it.
    fn end_of_machinery(&self) -> (usize, Option<Kind>, bool) {
        let (mut end, mut kind) = (0, None);
        let mut has_aborted = false;
        let mut has_real_frame = false;
        for (index, frame) in self.frames.iter().enumerate() {
            if index - end > LONGEST_GAP_IN_MACHINERY {
                break;
            }
            let function = frame.function.as_deref();
            let is_system =
                frame.module.as_deref().is_some_and(|module| SYSTEM_MODULES.matches(&module.to_ascii_lowercase()));
            let is_startup = index + STARTUP_FRAMES >= self.len() && index > end;
            // A fault inside `strlen` is the crash itself; what leads to `abort` is not.
            let is_runtime = is_system && !has_real_frame && !is_startup && (function.is_none() || has_aborted);
            if function.is_some_and(is_machinery) || is_runtime {
                (end, has_real_frame) = (index + 1, false);
                kind = function.and_then(kind_told_by).or(kind);
                has_aborted |= function.is_some_and(|name| name.contains("abort"));
            } else {
                has_real_frame |= function.is_some() && !is_system;
            }
        }
        (end, kind, has_aborted)
    }

    /// Without debug information, macOS and Windows give every address the name of the nearest export.
    fn forget_nearest_exports(&mut self) {
        let mut spans: FxHashMap<String, (u64, u64)> = FxHashMap::default();
        for frame in &self.frames {
            if let (Some(name), Some(offset), Some(module)) = (&frame.function, frame.offset, &frame.module)
                && !name.contains("::")
                && (module.ends_with(".dll") || module.ends_with(".exe") || module.ends_with(".pyd"))
            {
                let span = spans.entry(name.clone()).or_insert((offset, offset));
                *span = (span.0.min(offset), span.1.max(offset));
            }
        }
        spans.retain(|_, (low, high)| frame::are_too_far_apart(*low, *high));
        self.false_names.extend(spans.into_keys());
        if !self.false_names.is_empty() {
            for frame in &mut self.frames {
                frame.function.take_if(|name| self.false_names.contains(name));
            }
        }
    }
}

/// The name as the tables spell it.
pub(crate) fn without_namespace(function: &str) -> &str {
    ["llvm::", "clang::", "mlir::"].iter().find_map(|namespace| function.strip_prefix(namespace)).unwrap_or(function)
}

pub(crate) fn is_in_compiler_namespace(function: &str) -> bool {
    NAMESPACES.matches(function)
}

fn is_machinery(function: &str) -> bool {
    MACHINERY.matches(without_namespace(function)) || kind_told_by(function).is_some()
}

fn kind_told_by(function: &str) -> Option<Kind> {
    let name = without_namespace(function);
    KINDS.iter().find(|(_, patterns)| patterns.matches(name)).map(|(kind, _)| *kind)
}
