//! Drops the declarations that a crash does not need, which are most of any header.
//!
//! A reducer knows nothing of names, so nearly every cut that it tries in a C++ header breaks the code, and each try takes a
//! second. Here a declaration goes together with all that only it needs.

use std::collections::{HashMap, HashSet};
use std::io;

use super::case::TABLE;
use super::declarations::{self, Piece};
use super::sieve::Sieve;

/// By this factor more of the file's end is tried, until it shows the crash.
const GROWTH: usize = 4;

/// The smallest part of `text` that it found for which `holds`. That must be so for `text` itself.
pub(super) fn pruned(
    text: &str,
    sieve: &Sieve<'_>,
    holds: &(dyn Fn(String) -> io::Result<bool> + Sync),
) -> io::Result<String> {
    let graph = Graph::of(text);
    let count = graph.pieces.len();
    let works = |roots: &[usize], cut: &HashSet<usize>| holds(graph.text_of(&graph.depths(roots, cut)));
    // The user's own code comes after their headers.
    let (mut roots, mut cut) = (Vec::from_iter(count.checked_sub(1)), HashSet::new());
    while roots.len() < count && !(sieve.is_over)() && !works(&roots, &cut)? {
        roots = Vec::from_iter(count.saturating_sub(roots.len() * GROWTH)..count);
    }
    if (sieve.is_over)() {
        return Ok(text.to_owned());
    }
    let roots = sieve.needed(roots, &|kept| works(kept, &cut))?;
    // The pieces nearest to the roots hold the most, so they are tried first.
    let mut tried = HashSet::<usize>::from_iter(roots.iter().copied());
    loop {
        let depths = graph.depths(&roots, &cut);
        let untried =
            || (0..count).filter(|place| !tried.contains(place)).filter_map(|place| Some((depths[place]?, place)));
        let Some((least, _)) = untried().min().filter(|_| !(sieve.is_over)()) else {
            return Ok(graph.text_of(&depths));
        };
        let nearest = Vec::from_iter(untried().filter(|(depth, _)| *depth == least).map(|(_, place)| place));
        let cut_but = |kept: &[usize]| {
            HashSet::from_iter(nearest.iter().filter(|place| !kept.contains(place)).chain(&cut).copied())
        };
        cut = cut_but(&sieve.needed(nearest.clone(), &|kept| works(&roots, &cut_but(kept)))?);
        tried.extend(nearest);
    }
}

struct Graph<'a> {
    text: &'a str,
    pieces: Vec<Piece<'a>>,
    declaring: HashMap<&'a str, Vec<usize>>,
    children: Vec<Vec<usize>>,
}

impl<'a> Graph<'a> {
    fn of(text: &'a str) -> Self {
        let pieces = declarations::pieces(text);
        let (mut declaring, mut children) = (HashMap::<_, Vec<_>>::new(), vec![Vec::new(); pieces.len()]);
        for (place, piece) in pieces.iter().enumerate() {
            piece.declares.iter().for_each(|name| declaring.entry(*name).or_default().push(place));
            piece.parent.into_iter().for_each(|parent| children[parent].push(place));
        }
        Self { text, pieces, declaring, children }
    }

    /// For each piece that `roots` need, in how many steps. Nothing is reached through a piece that is `cut`.
    fn depths(&self, roots: &[usize], cut: &HashSet<usize>) -> Vec<Option<usize>> {
        let (mut depths, mut used) = (vec![None; self.pieces.len()], HashSet::new());
        let (mut reached, mut depth) = (roots.to_vec(), 0);
        while !reached.is_empty() {
            let mut next = Vec::new();
            for place in reached {
                let around = std::iter::successors(Some(place), |inner| self.pieces[*inner].parent);
                if depths[place].is_some() || around.clone().any(|outer| cut.contains(&outer)) {
                    continue;
                }
                depths[place] = Some(depth);
                let piece = &self.pieces[place];
                next.extend(piece.parent);
                let implied =
                    piece.uses.iter().filter_map(|word| TABLE.implied.get(*word)).flatten().map(String::as_str);
                for name in piece.uses.iter().copied().chain(implied).filter(|name| used.insert(*name)) {
                    // A member counts only once its class does.
                    let is_visible = |other: &&usize| {
                        self.pieces[**other]
                            .parent
                            .is_none_or(|parent| self.pieces[parent].is_open || depths[parent].is_some())
                    };
                    next.extend(self.declaring.get(name).into_iter().flatten().filter(is_visible));
                }
                let is_wanted = |child: &Piece<'_>| {
                    child.comes_with_parent || child.declares.iter().any(|name| used.contains(name))
                };
                next.extend(self.children[place].iter().filter(|child| is_wanted(&self.pieces[**child])));
            }
            (reached, depth) = (next, depth + 1);
        }
        depths
    }

    fn text_of(&self, depths: &[Option<usize>]) -> String {
        let (mut text, mut from) = (String::new(), 0);
        for (piece, _) in self.pieces.iter().zip(depths).filter(|(_, depth)| depth.is_none()) {
            if piece.bytes.start >= from {
                text.extend([&self.text[from..piece.bytes.start], piece.stand_in]);
                from = piece.bytes.end;
            }
        }
        text += &self.text[from..];
        text.lines().filter(|line| !line.trim().is_empty()).flat_map(|line| [line, "\n"]).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "typedef int size;\ntypedef int unused;\nnamespace lib {\nstruct list {\nsize count() { return walk(); }\n\
        size walk();\nunused other();\n};\n}\nint crashes(lib::list l) { return l.count(); }\nint later() { return 0; }\n";

    /// A stand-in for a compiler: a name that is used must be declared.
    fn crashes(text: String) -> io::Result<bool> {
        let needs = [
            ("l.count()", "size count()"),
            ("size ", "int size"),
            ("return walk", "size walk"),
            ("unused ", "int unused"),
        ];
        Ok(text.contains("l.count()")
            && needs.iter().all(|(used, declared)| !text.contains(used) || text.contains(declared)))
    }

    #[test]
    fn only_what_the_crash_needs_is_left() {
        let expected = "typedef int size;\nnamespace lib {\nstruct list {\nsize count() ;\n};\n}\nint crashes(lib::list l) { return l.count(); }\n";
        for jobs in [1, 4] {
            assert_eq!(pruned(TEXT, &Sieve { jobs, is_over: &|| false }, &crashes).unwrap(), expected);
        }
    }

    #[test]
    fn a_search_that_is_stopped_at_any_point_gives_a_case_that_crashes() {
        for allowed in 0..30 {
            let asked = std::sync::atomic::AtomicUsize::new(0);
            let is_over = || asked.fetch_add(1, std::sync::atomic::Ordering::SeqCst) >= allowed;
            assert!(
                crashes(pruned(TEXT, &Sieve { jobs: 2, is_over: &is_over }, &crashes).unwrap()).unwrap(),
                "{allowed}"
            );
        }
    }
}
