//! Measures how far two stacks agree, without blaming either for frames it could not have named.
//!
//! Most logs come from release builds that name only exported functions, and most issues from
//! builds that name everything, inlined frames included.

use kb_crash::{Crash, FrameRole};

use super::rarity::Weighed;
use crate::index::{Profile, Slot};

/// A frame's weight falls with its depth to this power.
const DECAY: f32 = 1.0;
/// Fewer equal addresses in a row happen by chance, or only show the error-reporting path.
const FEWEST_EQUAL_ADDRESSES: usize = 3;

/// One stack seen from the other.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Side {
    /// The share of its weight that the other stack has too.
    pub(super) shared: f32,
    /// The same, if every frame weighed alike.
    shared_evenly: f32,
    /// The weight of frames above the first shared one that the other stack should have shown.
    pub(super) unexplained: f32,
    /// Frames above the first shared one, named or not.
    pub(super) above: usize,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Agreement {
    pub(super) ours: Side,
    pub(super) theirs: Side,
    /// The share of both stacks that they have in common, with no regard to depth or rarity.
    pub(super) whole: f32,
    /// The shared slots, ours and theirs, in our order.
    pub(super) pairs: Vec<(usize, usize)>,
}

impl Agreement {
    pub(super) fn of(ours: &Weighed<'_>, theirs: &Weighed<'_>) -> Self {
        let (our_slots, their_slots) = (&ours.profile.slots, &theirs.profile.slots);
        let mut pairs: Vec<(usize, usize)> = Vec::new();
        for (index, slot) in our_slots.iter().enumerate().filter(|(_, slot)| slot.is_named()) {
            pairs
                .extend(their_slots.iter().position(|other| slot.is_same_function(*other)).map(|other| (index, other)));
        }
        let first = pairs.iter().copied().min_by_key(|(our, their)| our + their);
        let (our_depths, their_depths) = (depths(our_slots), depths(their_slots));
        let our_side = side(ours, &our_depths, theirs.profile, |index| pairs.iter().any(|pair| pair.0 == index), first);
        let their_side = side(
            theirs,
            &their_depths,
            ours.profile,
            |index| pairs.iter().any(|pair| pair.1 == index),
            first.map(|(a, b)| (b, a)),
        );
        Self {
            whole: our_side.shared_evenly * their_side.shared_evenly * (1.0 - 0.7_f32.powi(pairs.len() as i32)),
            ours: our_side,
            theirs: their_side,
            pairs,
        }
    }
}

/// Unnamed and inlined frames push their callers down less than named ones do.
fn depths(slots: &[Slot]) -> Vec<f32> {
    let step = |slot: &Slot| if matches!(slot, Slot::Named { is_inlined: false, .. }) { 1.0 } else { 0.4 };
    slots.iter().scan(0.0, |depth, slot| Some(std::mem::replace(depth, *depth + step(slot)))).collect()
}

fn side(
    own: &Weighed<'_>,
    depths: &[f32],
    other: &Profile,
    is_shared: impl Fn(usize) -> bool,
    first: Option<(usize, usize)>,
) -> Side {
    let other_has_gaps = other.slots.iter().any(|slot| !slot.is_named());
    let (own_first, other_first) = first.unwrap_or((own.profile.slots.len().min(3), other.slots.len()));
    // Each unnamed frame at the top of the other stack can stand for one of ours.
    let mut gaps = other.slots[..other_first].iter().filter(|slot| !slot.is_named()).count();
    let (mut shared, mut total, mut unexplained, mut above) = (0.0, 0.0, 0.0, 0);
    let (mut shared_count, mut count) = (0.0, 0.0);
    for (index, slot) in own.profile.slots.iter().enumerate() {
        above += usize::from(index < own_first && !matches!(slot, Slot::Named { is_inlined: true, .. }));
        let Slot::Named { is_exported, is_inlined, .. } = *slot else { continue };
        let weight = own.slots[index] * (1.0 + depths[index]).powf(-DECAY);
        if is_shared(index) {
            (shared, total) = (shared + weight, total + weight);
            (shared_count, count) = (shared_count + 1.0, count + 1.0);
            continue;
        }
        let is_in_gap = index < own_first && gaps > 0 && !is_inlined;
        gaps -= usize::from(is_in_gap);
        let visibility = match (is_inlined, is_exported, is_in_gap || index > own_first && other_has_gaps) {
            (true, _, _) => 0.2,
            (_, false, true) => 0.1,
            (_, true, true) if is_in_gap => 0.5,
            _ => 1.0,
        };
        total += weight * visibility;
        count += visibility;
        if index < own_first && other.named_slots() > 0 {
            unexplained += visibility * own.slots[index];
        }
    }
    let share = |part: f32, whole: f32| if whole > 0.0 { part / whole } else { 0.0 };
    Side { shared: share(shared, total), shared_evenly: share(shared_count, count), unexplained, above }
}

/// Whether both ran the same machine code to the same place, which needs no symbols to tell.
pub(super) fn is_same_path(ours: &Profile, theirs: &Profile) -> bool {
    // With symbols, a few more frames of error reporting are recognised and cut off.
    let has_reporting = ours.message.is_some() && ours.message == theirs.message;
    let follows = |short: &[u16], long: &[u16]| {
        (0..=if has_reporting { 3 } else { 0 }).filter_map(|skip| long.get(skip..)).any(|long| {
            let length = short.len().min(long.len());
            length >= FEWEST_EQUAL_ADDRESSES
                && short[..length] == long[..length]
                && short[1..length].iter().any(|&low| low != short[0])
        })
    };
    follows(&ours.addresses, &theirs.addresses) || follows(&theirs.addresses, &ours.addresses)
}

/// Lines two stacks up: each row has an index into either's frames, or into both for a shared
/// frame. Rows end where only the compiler's drivers remain.
pub fn side_by_side(ours: &Crash, theirs: &Crash) -> Vec<(Option<usize>, Option<usize>)> {
    const MOST_FRAMES: usize = 64;
    let slots = |crash: &Crash| -> Vec<Slot> {
        let names = crash.frames.iter().map(|frame| frame.function.as_deref());
        let length = names
            .clone()
            .position(|name| FrameRole::of(name) == FrameRole::Driver)
            .map_or(usize::MAX, |driver| driver + 1);
        names
            .take(length.min(MOST_FRAMES))
            .map(|name| name.map_or(Slot::Unnamed, |name| Slot::named(name, false)))
            .collect()
    };
    let (left, right) = (slots(ours), slots(theirs));
    let mut common = vec![vec![0_u8; right.len() + 1]; left.len() + 1];
    for (a, b) in (0..left.len()).rev().flat_map(|a| (0..right.len()).rev().map(move |b| (a, b))) {
        common[a][b] = if left[a].is_same_function(right[b]) {
            common[a + 1][b + 1] + 1
        } else {
            common[a + 1][b].max(common[a][b + 1])
        };
    }
    let (mut a, mut b, mut rows) = (0, 0, Vec::new());
    while a < left.len() || b < right.len() {
        let is_shared = a < left.len() && b < right.len() && left[a].is_same_function(right[b]);
        let takes_left = is_shared || b == right.len() || (a < left.len() && common[a + 1][b] >= common[a][b + 1]);
        let takes_right = is_shared || !takes_left;
        rows.push((takes_left.then_some(a), takes_right.then_some(b)));
        (a, b) = (a + usize::from(takes_left), b + usize::from(takes_right));
    }
    rows
}
