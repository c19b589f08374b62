//! A map from clues to numbers that is used as it lies in a file, with nothing to unpack.
//!
//! A clue is a hash already, so it names its own slot; if that is taken, the next free one.

use std::num::NonZeroU32;

use kb_matcher::Clue;

/// The clue and its number, both little-endian. A free slot's number is 0.
type Slot = [u8; 8];

#[derive(Clone, Copy)]
pub(crate) struct ClueTable<'a>(&'a [Slot]);

impl<'a> ClueTable<'a> {
    /// The bytes of a table that gives each [`Clue::value`] its number.
    pub(crate) fn pack(entries: &[(u64, NonZeroU32)]) -> Vec<u8> {
        let mut slots = vec![Slot::default(); entries.len() * 3 / 2 + 1];
        for &(clue, number) in entries {
            let mut at = home(clue, slots.len());
            while slots[at] != Slot::default() {
                at = (at + 1) % slots.len();
            }
            slots[at] = (u64::from(number.get()) << 32 | clue).to_le_bytes();
        }
        slots.into_flattened()
    }

    pub(crate) fn new(packed: &'a [u8]) -> Self {
        Self(packed.as_chunks().0)
    }

    pub(crate) fn get(self, clue: Clue) -> Option<u32> {
        let (before, from_home) = self.0.split_at(home(clue.value(), self.0.len()));
        let mut taken =
            from_home.iter().chain(before).map(|&slot| u64::from_le_bytes(slot)).take_while(|&slot| slot != 0);
        taken.find(|&slot| u64::from(slot as u32) == clue.value()).map(|slot| (slot >> 32) as u32)
    }
}

fn home(clue: u64, slots: usize) -> usize {
    ((clue * slots as u64) >> 32) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_of_any_size_has_its_own_clues_and_no_others() {
        let clue = |number: u32| Clue::of_kind(b'T', &number.to_string());
        for size in 0..200 {
            let entries: Vec<_> = (1..=size).map(|number| (clue(number).value(), number.try_into().unwrap())).collect();
            let packed = ClueTable::pack(&entries);
            for number in 1..250 {
                assert_eq!(ClueTable::new(&packed).get(clue(number)), (number <= size).then_some(number));
            }
        }
    }
}
