//! Measures how far two stacks agree, without blaming either for frames it could not have named.
//!
//! Most logs come from release builds that name only exported functions, and most issues from
//! builds that name everything, inlined frames included.

use kb_crash::{Crash, FrameRole};

use crate::profile::{Frame, Placement, Profile};
use crate::rarity::{Rarities, Weighed};

/// Fewer equal addresses in a row happen by chance, or only show the error-reporting path.
const MIN_EQUAL_ADDRESSES: usize = 3;
/// Unnamed and inlined frames push their callers down less than named ones do.
const DEPTH_OF_MINOR_FRAME: f32 = 0.4;

/// Each frame counts this much of the one above it, so that outer frames count for little either way.
const DECAY: f32 = 0.7;

/// One stack seen from the other.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Side {
    /// The share of its weight that the other stack has too.
    pub(crate) shared: f32,
    /// The summed rarity of its frames below the first shared one that the other build would have named, and does not have.
    pub(crate) lost: f32,

    /// The share, if every frame weighed alike.
    shared_evenly: f32,
    /// The weight of frames above the first shared one that the other stack should have shown.
    pub(crate) unexplained: f32,
    /// Frames above the first shared one, named or not.
    pub(crate) above: usize,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Agreement {
    pub(crate) ours: Side,
    pub(crate) theirs: Side,
    /// The share of both stacks that they have in common, with no regard to depth or rarity. Less for short ones.
    pub(crate) whole: f32,
    /// The same, however short they are.
    pub(crate) alike: f32,
    /// The shared frames, in our order.
    pub(crate) pairs: Vec<SharedFrame>,
}

/// Where one function stands in either stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SharedFrame {
    pub(crate) ours: usize,
    pub(crate) theirs: usize,
}

impl Agreement {
    pub(crate) fn of(ours: Weighed<'_>, theirs: Weighed<'_>) -> Self {
        let pair = |(ours, frame): (usize, &Frame)| {
            Some(SharedFrame {
                ours,
                theirs: theirs.profile.frames.iter().position(|other| frame.is_same_function(*other))?,
            })
        };
        let pairs: Vec<SharedFrame> =
            ours.profile.frames.iter().enumerate().filter(|(_, frame)| frame.is_named()).filter_map(pair).collect();
        let reversed: Vec<SharedFrame> =
            pairs.iter().map(|pair| SharedFrame { ours: pair.theirs, theirs: pair.ours }).collect();
        let (our_side, their_side) =
            (Side::of(ours, theirs.profile, &pairs), Side::of(theirs, ours.profile, &reversed));
        // Two stacks of one frame agree wholly, and show little.
        let length_factor = 1.0 - 0.7_f32.powi(pairs.len() as i32);
        let alike = our_side.shared_evenly * their_side.shared_evenly;
        Self { whole: alike * length_factor, alike, ours: our_side, theirs: their_side, pairs }
    }

    /// With every frame as telling as any other.
    pub(crate) fn evenly(ours: &Profile, theirs: &Profile) -> Self {
        Self::of(Rarities::even(ours).of(ours), Rarities::even(theirs).of(theirs))
    }

    /// Whether the first shared frame is the top of at least one stack, but for frames that the other build could not name.
    pub(crate) fn share_top_frame(&self) -> bool {
        !self.pairs.is_empty() && self.ours.unexplained.min(self.theirs.unexplained) < 1.0
    }

    /// Above the first shared frame, the frames that only one stack has weigh less than one whole frame together.
    pub(crate) fn have_no_unexplained_callers(&self) -> bool {
        self.ours.unexplained + self.theirs.unexplained < 1.0
    }
}

impl Side {
    fn of(own: Weighed<'_>, other: &Profile, pairs: &[SharedFrame]) -> Self {
        let with_nothing_shared = SharedFrame { ours: own.profile.frames.len().min(3), theirs: other.frames.len() };
        let first = pairs.iter().copied().min_by_key(|pair| pair.ours + pair.theirs).unwrap_or(with_nothing_shared);
        let (other_has_gaps, other_has_names) =
            (other.frames.iter().any(|frame| !frame.is_named()), other.named_frames() > 0);
        // Each unnamed frame at the top of the other stack can stand for one of ours.
        let mut gaps = other.frames[..first.theirs].iter().filter(|frame| !frame.is_named()).count();
        let (mut side, mut weighed, mut counted) = (Self::default(), Share::default(), Share::default());
        let mut next_depth = 0.0;
        for (index, &frame) in own.profile.frames.iter().enumerate() {
            let is_above = index < first.ours;
            side.above += usize::from(is_above && !frame.is_inlined());
            let depth: f32 = next_depth;
            next_depth += if frame.is_named() && !frame.is_inlined() { 1.0 } else { DEPTH_OF_MINOR_FRAME };
            if !frame.is_named() {
                continue;
            }
            let weight = own.rarity.frames[index] / (1.0 + depth);

            if pairs.iter().any(|pair| pair.ours == index) {
                weighed.add_shared(weight);
                counted.add_shared(1.0);
                continue;
            }
            let fills_gap = is_above && gaps > 0 && !frame.is_inlined();
            gaps -= usize::from(fills_gap);
            let may_be_unnamed_there = fills_gap || (index > first.ours && other_has_gaps);
            // How surely the other build would have named this frame, had it been there.
            let visibility = match frame {
                _ if frame.is_inlined() => 0.2,
                _ if !frame.is_exported() && may_be_unnamed_there => 0.1,
                _ if fills_gap => 0.5,
                _ => 1.0,
            };
            weighed.all += weight * visibility;

            counted.all += visibility;
            if !is_above && other_has_names && visibility >= 1.0 {
                side.lost += own.rarity.frames[index] * DECAY.powf(depth / 3.0);
            }
            if is_above && other_has_names {
                side.unexplained += visibility * own.rarity.frames[index];
            }
        }
        Self { shared: weighed.value(), shared_evenly: counted.value(), ..side }
    }
}

#[derive(Default)]
struct Share {
    shared: f32,
    all: f32,
}

impl Share {
    fn add_shared(&mut self, weight: f32) {
        (self.shared, self.all) = (self.shared + weight, self.all + weight);
    }

    fn value(&self) -> f32 {
        if self.all > 0.0 { self.shared / self.all } else { 0.0 }
    }
}

/// The summed rarity of a stack's frames, each counting less the deeper it is.
pub(crate) fn summed_rarity(stack: Weighed<'_>) -> f32 {
    stack.rarity.frames.iter().zip(0..).map(|(rarity, depth)| rarity * rarity * DECAY.powi(depth)).sum()
}

/// Whether both ran the same machine code to the same place, which needs no symbols to tell.
pub(crate) fn is_same_path(ours: &Profile, theirs: &Profile) -> bool {
    const ENOUGH: usize = 12;
    let has_reporting = ours.message.is_some() && ours.message == theirs.message;
    let comparable = ours.addresses.len().min(theirs.addresses.len()).min(ENOUGH);
    let may_be_cut_off = if has_reporting && comparable < ENOUGH { 3 } else { 0 };
    equal_addresses(ours, theirs) >= comparable.saturating_sub(may_be_cut_off).max(MIN_EQUAL_ADDRESSES)
}

/// How many return addresses are equal, from the top. Those of two releases are never compared.
pub(crate) fn equal_addresses(ours: &Profile, theirs: &Profile) -> usize {
    if ours.major.zip(theirs.major).is_some_and(|(ours, theirs)| ours != theirs) {
        return 0;
    }
    // With symbols, a few more frames of error reporting are recognised and cut off.
    let has_reporting = ours.message.is_some() && ours.message == theirs.message;
    let following = |short: &[u16], long: &[u16]| {
        let equal = |long: &[u16]| {
            let length = short.iter().zip(long).take_while(|(a, b)| a == b).count();
            let is_only_recursion = short[..length].iter().all(|&address| address == short[0]);
            if is_only_recursion { length.min(1) } else { length }
        };
        (0..=if has_reporting { 3 } else { 0 }).filter_map(|skip| long.get(skip..)).map(equal).max().unwrap_or(0)
    };
    following(&ours.addresses, &theirs.addresses).max(following(&theirs.addresses, &ours.addresses))
}

/// Lines two stacks up: each row has an index into either's frames, or into both for a shared
/// frame. Rows end where only the compiler's drivers remain.
pub fn side_by_side(ours: &Crash, theirs: &Crash) -> Vec<(Option<usize>, Option<usize>)> {
    const MAX_FRAMES: usize = 64;
    let frames = |crash: &Crash| -> Vec<Frame> {
        let names = crash.frames.iter().map(|frame| frame.function.as_deref());
        let length = names
            .clone()
            .position(|name| FrameRole::of(name) == FrameRole::Driver)
            .map_or(usize::MAX, |driver| driver + 1);
        names.take(length.min(MAX_FRAMES)).map(|name| Frame::new(name, Placement::OwnAddress)).collect()
    };
    let (left, right) = (frames(ours), frames(theirs));
    let is_same = |a: usize, b: usize| {
        let (our_frame, their_frame) = (&ours.frames[a], &theirs.frames[b]);
        // A library is loaded at some whole page, so an address's last digits stay.
        let place = |frame: &kb_crash::Frame| frame.offset.or(frame.address).map(|place| place & 0xfff);
        let is_same_place = place(our_frame).is_some()
            && (place(our_frame), &our_frame.module) == (place(their_frame), &their_frame.module);
        left[a].is_same_function(right[b]) || (is_same_place && !(left[a].is_named() && right[b].is_named()))
    };
    let mut common = vec![vec![0_u8; right.len() + 1]; left.len() + 1];
    for (a, b) in (0..left.len()).rev().flat_map(|a| (0..right.len()).rev().map(move |b| (a, b))) {
        common[a][b] = if is_same(a, b) { common[a + 1][b + 1] + 1 } else { common[a + 1][b].max(common[a][b + 1]) };
    }
    let (mut a, mut b, mut rows) = (0, 0, Vec::new());
    while a < left.len() || b < right.len() {
        let is_shared = a < left.len() && b < right.len() && is_same(a, b);
        let takes_left = is_shared || b == right.len() || (a < left.len() && common[a + 1][b] >= common[a][b + 1]);
        let takes_right = is_shared || !takes_left;
        rows.push((takes_left.then_some(a), takes_right.then_some(b)));
        (a, b) = (a + usize::from(takes_left), b + usize::from(takes_right));
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Log, STACK};

    fn agreement(ours: &[&str], theirs: &[&str]) -> Agreement {
        Agreement::evenly(&Log::of(ours).profile(), &Log::of(theirs).profile())
    }

    #[test]
    fn equal_stacks_agree_wholly_and_foreign_ones_not_at_all() {
        let (equal, foreign) = (agreement(&STACK, &STACK), agreement(&STACK, &["llvm::A::x"]));
        assert_eq!((equal.ours.shared, equal.theirs.shared, equal.pairs.len()), (1.0, 1.0, 4));
        assert_eq!((foreign.ours.shared, foreign.whole, foreign.share_top_frame()), (0.0, 0.0, false));
    }

    #[test]
    fn a_difference_costs_more_at_the_top_than_at_the_bottom() {
        let with_other = |depth: usize| {
            let mut stack = STACK;
            stack[depth] = "llvm::A::x";
            agreement(&stack, &STACK)
        };
        assert!(with_other(0).ours.shared < with_other(3).ours.shared);
        assert_eq!([0, 3].map(|depth| with_other(depth).share_top_frame()), [false, true]);
    }

    #[test]
    fn an_unnamed_frame_excuses_a_static_function_more_than_an_exported_one() {
        let unexplained = |top| agreement(&["", STACK[1]], &[top, STACK[1]]).theirs.unexplained;
        assert_eq!([unexplained("foldHelper"), unexplained("llvm::A::x")], [0.1, 0.5]);
        assert_eq!(agreement(&[STACK[1]], &["foldHelper", STACK[1]]).theirs.unexplained, 1.0);
    }

    #[test]
    fn a_bare_method_is_that_method_of_any_class() {
        assert_eq!(agreement(&["fold"], &STACK).pairs, [SharedFrame { ours: 0, theirs: 0 }]);
        assert_eq!(agreement(&["llvm::Other::fold"], &STACK).pairs, []);
    }

    #[test]
    fn stacks_line_up_on_their_shared_frames() {
        let rows = side_by_side(&Log::of(&STACK[1..]).crash(), &Log::of(&STACK[..3]).crash());
        assert_eq!(rows, [(None, Some(0)), (Some(0), Some(1)), (Some(1), Some(2)), (Some(2), None)]);
    }
}
