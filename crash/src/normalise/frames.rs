//! Turns a printed backtrace into the frames that matter: real names only, starting below the
//! signal, abort and error-reporting machinery. `kb -v` says why each name or frame went.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::printed::PrintedFrame;
use crate::tables::FRAMES;
use crate::{Frame, FrameRole, Kind, function};

/// Inlined helpers can stand between two frames of machinery, but never many.
const MAX_GAP_IN_MACHINERY: usize = 6;
/// The C library also starts the program, in its last few frames.
const STARTUP_FRAMES: usize = 3;

/// The frames at the top of a stack that ran because the program crashed.
#[derive(Default)]
struct Machinery {
    length: usize,
    kind: Option<Kind>,
    has_aborted: bool,
}

/// The frames below the machinery, and the kind of crash that the machinery shows.
pub(super) fn normalise(mut frames: Vec<PrintedFrame>, has_message: bool) -> (Vec<Frame>, Option<Kind>) {
    let exports = nearest_exports(&frames);
    for printed in
        frames.iter_mut().filter(|printed| printed.frame.function.as_ref().is_some_and(|name| exports.contains(name)))
    {
        forget_name(printed, "it is only the nearest exported symbol");
    }
    let machinery = Machinery::at_top_of(&frames, has_message);
    for name in frames[..machinery.length].iter().filter_map(|printed| printed.frame.function.as_ref()) {
        tracing::debug!("dropped the frame {name}: it only reports the crash");
    }
    frames.drain(..machinery.length);
    for (depth, printed) in frames.iter_mut().enumerate() {
        let has_faulted = depth == 0 && machinery.kind.is_none();
        if printed.offset_in_function == Some(0) && !has_faulted {
            forget_name(printed, "after a call that does not return, `+ 0` names the next function in the file");
        } else if printed.is_cold && has_faulted && machinery.has_aborted {
            forget_name(printed, "GCC moves a call to `abort` among other functions' cold code");
        }
    }
    (frames.into_iter().map(|printed| printed.frame).collect(), machinery.kind)
}

impl Machinery {
    fn at_top_of(frames: &[PrintedFrame], has_message: bool) -> Self {
        let (mut machinery, mut has_real_frame) = (Self::default(), false);
        // A whole stack ends in the program or the C library.
        let is_cut_short = frames.last().is_some_and(|last| {
            !is_in_system(&last.frame) && last.frame.module.as_ref().is_some_and(|module| module.contains(".so"))
        });
        for (depth, PrintedFrame { frame, .. }) in frames.iter().enumerate() {
            let (name, is_system) = (frame.function.as_deref(), is_in_system(frame));
            let gap = &frames[machinery.length..depth];
            let is_specific =
                |above: &PrintedFrame| FrameRole::of(above.frame.function.as_deref()) == FrameRole::Specific;
            if gap.len() > MAX_GAP_IN_MACHINERY
                || (name.is_some_and(function::is_printer) && gap.iter().any(is_specific))
            {
                break;
            }
            let callee = depth.checked_sub(1).map(|above| &frames[above].frame);
            let is_handler = name.is_none()
                && callee.is_some_and(|callee| {
                    callee.module == frame.module
                        && callee.function.as_ref().is_some_and(|name| name.ends_with("RunSignalHandlers"))
                });
            let is_startup = depth + STARTUP_FRAMES >= frames.len() && !gap.is_empty() && !is_cut_short;
            // A fault inside `strlen` is the crash itself; what leads to `abort` is not.
            let is_runtime = is_system && !has_real_frame && !is_startup && (name.is_none() || machinery.has_aborted);
            let is_after_check = machinery.length > 0 && (machinery.has_aborted || has_message);
            let made_the_check = !has_real_frame && is_after_check && name.is_some_and(function::is_check);
            if name.is_some_and(function::is_machinery) || is_handler || is_runtime || made_the_check {
                (machinery.length, has_real_frame) = (depth + 1, false);
                machinery.kind = name.and_then(function::kind_told_by).or(machinery.kind);
                machinery.has_aborted |= name.is_some_and(|name| name.contains("abort"));
            } else {
                has_real_frame |= name.is_some() && !is_system;
            }
        }
        machinery
    }
}

fn is_in_system(frame: &Frame) -> bool {
    frame.module.as_deref().is_some_and(|module| FRAMES.system_modules.matches(&module.to_ascii_lowercase()))
}

/// Without debug information, macOS and Windows give every address the name of the nearest export.
/// It shows in an offset, or in two addresses, that no one function could span.
fn nearest_exports(frames: &[PrintedFrame]) -> FxHashSet<String> {
    let mut false_names = FxHashSet::default();
    let mut spans: FxHashMap<&String, (u64, u64)> = FxHashMap::default();
    for PrintedFrame { frame, offset_in_function, .. } in frames {
        let Some(name) = &frame.function else { continue };
        let is_on_windows = frame
            .module
            .as_ref()
            .is_some_and(|module| [".dll", ".exe", ".pyd"].iter().any(|ending| module.ends_with(ending)));
        let mut distance = offset_in_function.unwrap_or(0);
        if let Some(offset) = frame.offset.filter(|_| is_on_windows && !name.contains("::")) {
            let (low, high) = spans.entry(name).or_insert((offset, offset));
            (*low, *high) = (offset.min(*low), offset.max(*high));
            distance = distance.max(*high - *low);
        }
        false_names.extend((!PrintedFrame::is_plausible(distance)).then(|| name.clone()));
    }
    false_names
}

fn forget_name(printed: &mut PrintedFrame, reason: &str) {
    if let Some(name) = printed.frame.function.take() {
        tracing::debug!("dropped the name {name}: {reason}");
    }
}
