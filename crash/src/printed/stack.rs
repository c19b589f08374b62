//! One backtrace as it is being read. Names are demangled, and nothing is dropped.

use super::Placed;
use crate::function;
use crate::layout::RawFrame;
use crate::limits::{self, Limit};
use crate::{Frame, Kind, pass, rust, symbol, toolchain};

/// Stripped binaries resolve every address to the nearest export, so a huge offset means a false name.
const MAX_PLAUSIBLE_OFFSET: u64 = 1 << 18;

#[derive(Debug, Default)]
pub(crate) struct Stack {
    pub(crate) frames: Vec<PrintedFrame>,
    /// Its frames are in no known layout.
    pub(crate) is_loose: bool,
    last_number: Option<u32>,
    last_module: String,
    /// From the path of a module.
    pub(crate) version: Option<String>,
    /// From the template arguments of a frame.
    pub(crate) modelled_pass: Option<String>,
}

#[derive(Debug)]
pub(crate) struct PrintedFrame {
    pub(crate) frame: Frame,
    /// The 66 in `name + 66`.
    pub(crate) offset_in_function: Option<u64>,
    /// Printed as `name (.cold)`.
    pub(crate) is_cold: bool,
    pub(crate) quoted: Option<Placed>,
}

impl PrintedFrame {
    /// Whether two addresses this far apart can lie in one function.
    pub(crate) fn is_plausible(distance: u64) -> bool {
        distance <= MAX_PLAUSIBLE_OFFSET
    }

    fn plausible_name(&self) -> Option<&str> {
        self.frame.function.as_deref().filter(|_| self.offset_in_function.is_none_or(Self::is_plausible))
    }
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
        self.names().count()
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
            && self.frames.first().is_some_and(|first| first.frame.address == address)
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
        let name = match raw.symbol {
            "<signal handler called>" => Some(raw.symbol.to_owned()),
            symbol if raw.is_rust && !symbol.starts_with("_Z") && !symbol.starts_with("_R") => {
                rust::function_name(symbol)
            }
            symbol => symbol::function_name(symbol).unwrap_or_else(|limit| {
                limit.record(limits);
                None
            }),
        };
        if self.version.is_none() && raw.module != self.last_module {
            self.version = toolchain::version_in_path(raw.module);
            raw.module.clone_into(&mut self.last_module);
        }
        if self.modelled_pass.is_none() {
            self.modelled_pass = pass::from_model(raw.symbol);
        }
        let module = Some(toolchain::file_name(raw.module)).filter(|name| !name.is_empty() && *name != "???");
        let is_placeholder =
            |name: &str| name.starts_with("___lldb_unnamed") || raw.symbol == "n/a" || Some(name) == module;
        let function = name.filter(|name| !is_placeholder(name));
        let printed = self.frames.push_mut(PrintedFrame {
            frame: Frame {
                function,
                module: module.map(str::to_owned),
                offset: raw.offset,
                address: raw.address.filter(|&address| address != 0),
            },
            offset_in_function: raw.offset_in_symbol,
            quoted: None,
            is_cold: raw.symbol.ends_with(".cold)") || raw.symbol.ends_with(".cold"),
        });
        printed.plausible_name().and_then(function::kind_told_by)
    }

    pub(crate) fn shows_crash_machinery(&self) -> bool {
        self.names().any(function::is_machinery)
    }

    pub(crate) fn is_waiting(&self) -> bool {
        let waits =
            |name: &str| ["wait", "futex", "read", "poll", "sleep", "join"].iter().any(|word| name.contains(word));
        self.frames
            .iter()
            .take(2)
            .filter_map(PrintedFrame::plausible_name)
            .any(|name| !name.contains("::") && waits(name))
    }

    pub(crate) fn belongs_to_compiler(&self) -> bool {
        let is_compiler = |module: &str| {
            module.starts_with("libLLVM")
                || module.starts_with("libclang-cpp")
                || toolchain::known_family(module).is_some()
        };
        self.names().any(function::is_in_compiler_namespace) || self.modules().any(is_compiler)
    }

    pub(crate) fn belongs_to_rustc(&self) -> bool {
        self.names().any(rust::is_in_compiler) || self.modules().any(rust::is_compiler_module)
    }

    pub(crate) fn program(&self) -> Option<String> {
        self.modules().rev().find_map(toolchain::known_family)
    }

    /// The tool whose own library or namespace is on the stack.
    pub(crate) fn program_by_code(&self) -> Option<String> {
        toolchain::family_shown_by(&self.modules().chain(self.names()).collect::<Vec<_>>())
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.frames.iter().filter_map(PrintedFrame::plausible_name)
    }

    fn modules(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.frames.iter().filter_map(|printed| printed.frame.module.as_deref())
    }
}
