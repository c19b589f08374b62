//! Finds the dialects' phrases in a line, by a hash of each four bytes.
//!
//! They are too many for a SIMD search, and an automaton would take longer to build than a log takes to read.

use super::cue::{Around, Cue};

const HASH_BITS: u32 = 13;

pub(super) struct Phrases {
    /// In the order of their hashes, and of the dialects within each.
    cues: Vec<(usize, &'static Cue)>,
    /// For each hash, the place of its first cue.
    firsts: Box<[Option<u8>; 1 << HASH_BITS]>,
}

impl Phrases {
    pub(super) fn new(cues: impl Iterator<Item = &'static Cue>) -> Self {
        let start = |cue: &Cue| *cue.phrase.as_bytes().first_chunk().expect("a phrase has at least four bytes");
        let mut cues: Vec<_> = cues.map(|cue| (hash(start(cue)), cue)).collect();
        cues.sort_by_key(|&(hash, _)| hash);
        let mut firsts = Box::new([None; 1 << HASH_BITS]);
        for (place, &(hash, _)) in cues.iter().enumerate() {
            firsts[hash].get_or_insert(u8::try_from(place).expect("there are at most 256 cues"));
        }
        Self { cues, firsts }
    }

    /// From left to right, and none within another. Of two that start together, the first dialect's counts.
    pub(super) fn all_in<'a>(&self, line: &'a str) -> impl Iterator<Item = (&'static Cue, Around<'a>)> {
        let mut from = 0;
        std::iter::from_fn(move || {
            let (start, cue) = self.first_in(line.as_bytes(), from)?;
            from = start + cue.phrase.len();
            Some((cue, Around { before: &line[..start], after: &line[from..] }))
        })
    }

    fn first_in(&self, line: &[u8], from: usize) -> Option<(usize, &'static Cue)> {
        (from..).zip(line[from..].array_windows()).find_map(|(start, &bytes)| {
            let hash = hash(bytes);
            let mut alike = self.cues[usize::from(self.firsts[hash]?)..].iter().take_while(|(other, _)| *other == hash);
            alike.find(|(_, cue)| line[start..].starts_with(cue.phrase.as_bytes())).map(|&(_, cue)| (start, cue))
        })
    }
}

fn hash(bytes: [u8; 4]) -> usize {
    const GOLDEN_RATIO: u32 = 0x9e37_79b9;
    (u32::from_le_bytes(bytes).wrapping_mul(GOLDEN_RATIO) >> (u32::BITS - HASH_BITS)) as usize
}
