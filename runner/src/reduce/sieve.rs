//! Finds the few things of many that a crash needs: options, names or declarations.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;

/// How such a search runs.
pub(super) struct Sieve<'a> {
    /// How many tests run at once.
    pub(super) jobs: usize,
    /// Once this is so, all that is untried counts as needed.
    pub(super) is_over: &'a dyn Fn() -> bool,
}

impl Sieve<'_> {
    /// Those of `items` without which `works` fails. It tries without all, then without each half, and so on.
    pub(super) fn needed<T: Copy + Sync>(
        &self,
        items: Vec<T>,
        works: &(dyn Fn(&[T]) -> io::Result<bool> + Sync),
    ) -> io::Result<Vec<T>> {
        let mut is_kept = vec![true; items.len()];
        let kept_but = |is_kept: &[bool], part: &Range<usize>| {
            Vec::from_iter(
                (0..items.len()).filter(|place| is_kept[*place] && !part.contains(place)).map(|place| items[place]),
            )
        };
        let mut untried = VecDeque::from_iter(std::iter::once(0..items.len()).filter(|all| !all.is_empty()));
        while !untried.is_empty() && !(self.is_over)() {
            let parts = Vec::from_iter(untried.drain(..self.jobs.min(untried.len())));
            let results = std::thread::scope(|scope| {
                let tests = Vec::from_iter(parts.iter().map(|part| scope.spawn(|| works(&kept_but(&is_kept, part)))));
                Vec::from_iter(
                    tests.into_iter().map(|test| test.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))),
                )
            });
            let mut has_changed = false;
            for (part, result) in parts.into_iter().zip(results) {
                let middle = part.start.midpoint(part.end);
                match result? {
                    // Either of two parts may go, but perhaps not both.
                    true if has_changed => untried.push_front(part),
                    true => {
                        is_kept[part].fill(false);
                        has_changed = true;
                    }
                    false => {
                        untried.extend([part.start..middle, middle..part.end].into_iter().filter(|_| part.len() > 1))
                    }
                }
            }
        }
        Ok(kept_but(&is_kept, &(0..0)))
    }
}
