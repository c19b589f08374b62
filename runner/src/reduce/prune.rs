//! Drops the declarations that a crash does not need, which are most of any header.
//!
//! A reducer knows nothing of names, so nearly every cut that it tries in a C++ header breaks the code, and each try takes a
//! second. Here a declaration goes together with all that only it needs.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io;
use std::ops::Range;

use super::case::TABLE;
use super::declarations::{self, Kind, Piece};
use super::sieve::Sieve;

/// By this factor more of the file's end is tried, until it shows the crash.
const GROWTH: usize = 4;
/// Functions that are further from the roots than one of these may do without their bodies.
const DEPTHS_OF_BODIES: [usize; 4] = [3, 6, 10, usize::MAX];

type Test<'a> = &'a (dyn Fn(String) -> io::Result<bool> + Sync);
/// For each piece, in how many steps the roots reach it. `None` if they do not.
type Depths = Vec<Option<usize>>;

/// The smallest part of `text` that it found for which `holds`. That must be so for `text` itself.
pub(super) fn pruned(text: &str, sieve: &Sieve<'_>, holds: Test<'_>) -> io::Result<String> {
    let text = trimmed(&Graph::of(text).guess(sieve, holds)?, sieve, holds)?;
    let graph = Graph::of(&text);
    let (roots, mut cut) = (graph.roots(sieve, holds)?, HashSet::new());
    let reach = |cut: &HashSet<usize>| graph.depths(&roots, &|place, _, _| !cut.contains(&place));
    // The pieces nearest to the roots hold the most, so they are tried first.
    let mut tried = HashSet::<usize>::from_iter(roots.iter().copied());
    loop {
        let depths = reach(&cut);
        let untried = (0..depths.len()).filter(|place| !tried.contains(place));
        let untried = untried.filter_map(|place| Some((depths[place]?, place)));
        let untried = Vec::from_iter(untried.filter(|(_, place)| !graph.is_surely_needed(*place, &depths)));
        let Some((least, _)) = untried.iter().min().filter(|_| !(sieve.is_over)()) else {
            return Ok(graph.text_of(&depths));
        };
        let nearest = Vec::from_iter(untried.iter().filter(|(depth, _)| depth == least).map(|(_, place)| *place));
        let cut_but = |kept: &[usize]| {
            HashSet::from_iter(nearest.iter().filter(|place| !kept.contains(place)).chain(&cut).copied())
        };
        cut = cut_but(&sieve.needed(nearest.clone(), &|kept| holds(graph.text_of(&reach(&cut_but(kept)))))?);
        tried.extend(nearest);
    }
}

/// `text` without the attributes and the like that it does not need. Those that start alike stay or go together.
fn trimmed(text: &str, sieve: &Sieve<'_>, holds: Test<'_>) -> io::Result<String> {
    let places = declarations::trimmings(text);
    let kind = |place: &Range<usize>| {
        let words = text[place.clone()].split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        words.into_iter().find(|word| !["", "__attribute__"].contains(word)).unwrap_or_default()
    };
    let keeping = |kept: &[&str]| {
        without(text, places.iter().filter(|place| !kept.contains(&kind(place))).map(|place| (place, " ")))
    };
    let kinds = Vec::from_iter(BTreeSet::from_iter(places.iter().map(kind)));
    Ok(keeping(&sieve.needed(kinds, &|kept| holds(keeping(kept)))?))
}

/// `text` with a stand-in for each of these places, which are in order, and with no blank line.
fn without<'a>(text: &str, places: impl Iterator<Item = (&'a Range<usize>, &'a str)>) -> String {
    let (mut rest, mut from) = (String::new(), 0);
    for (place, stand_in) in places {
        if place.start >= from {
            rest.extend([&text[from..place.start], stand_in]);
            from = place.end;
        }
    }
    rest += &text[from..];
    rest.lines().filter(|line| !line.trim().is_empty()).flat_map(|line| [line, "\n"]).collect()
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

    /// The few pieces that show the crash, given all that they need.
    fn roots(&self, sieve: &Sieve<'_>, holds: Test<'_>) -> io::Result<Vec<usize>> {
        let (count, works) =
            (self.pieces.len(), |roots: &[usize]| holds(self.text_of(&self.depths(roots, &|_, _, _| true))));
        // The user's own code comes after their headers.
        let mut roots = Vec::from_iter(count.checked_sub(1));
        while roots.len() < count && ((sieve.is_over)() || !works(&roots)?) {
            roots = Vec::from_iter(count.saturating_sub(roots.len() * GROWTH)..count);
        }
        sieve.needed(roots, &works)
    }

    /// By names alone, `swap` or `hash` leads to every class that has one, and so to half of the standard library. This leaves out
    /// what takes a class that nothing else names, and far functions' bodies, if the crash stays.
    fn guess(&self, sieve: &Sieve<'_>, holds: Test<'_>) -> io::Result<String> {
        let roots = self.roots(sieve, holds)?;
        let is_class = |name: &str| self.outermost(name).any(|place| self.pieces[place].kind == Kind::Class);
        for furthest in DEPTHS_OF_BODIES.into_iter().take_while(|_| !(sieve.is_over)()) {
            let text = self.text_of(&self.depths(&roots, &|place, depth, used| {
                let Piece { kind, takes, .. } = &self.pieces[place];
                let is_likely = takes.iter().all(|name| used.contains(name) || !is_class(name));
                depth <= 1 || (is_likely && (*kind != Kind::Body || depth <= furthest))
            }));
            if holds(text.clone())? {
                return Ok(text);
            }
        }
        Ok(self.text_of(&self.depths(&roots, &|_, _, _| true)))
    }

    /// Whether it is a namespace, or the first word of a type that others name. Cutting those only breaks the code.
    fn is_surely_needed(&self, place: usize, depths: &Depths) -> bool {
        let piece = &self.pieces[place];
        let is_first = |name: &&str| self.outermost(name).find(|other| depths[*other].is_some()) == Some(place);
        piece.kind == Kind::Namespace || (piece.kind != Kind::Function && piece.declares.iter().any(is_first))
    }

    /// The pieces outside any class that declare `name`.
    fn outermost(&self, name: &str) -> impl Iterator<Item = usize> {
        self.declaring.get(name).into_iter().flatten().copied().filter(|place| self.class_of(*place).is_none())
    }

    fn class_of(&self, place: usize) -> Option<usize> {
        self.pieces[place].parent.filter(|parent| self.pieces[*parent].kind != Kind::Namespace)
    }

    /// Follows names from `roots`. A piece is taken only once it `may_enter`, given its depth and the names used so far.
    fn depths(&self, roots: &[usize], may_enter: &dyn Fn(usize, usize, &HashSet<&str>) -> bool) -> Depths {
        let (mut depths, mut used) = (vec![None; self.pieces.len()], HashSet::new());
        let (mut reached, mut depth, mut has_grown) = (BTreeSet::from_iter(roots.iter().copied()), 0, true);
        while std::mem::take(&mut has_grown) {
            let mut next = BTreeSet::new();
            for place in reached {
                let mut around = std::iter::successors(Some(place), |inner| self.pieces[*inner].parent);
                if depths[place].is_some() {
                    continue;
                } else if !around.all(|outer| depths[outer].is_some() || may_enter(outer, depth, &used)) {
                    next.insert(place);
                    continue;
                }
                (depths[place], has_grown) = (Some(depth), true);
                let piece = &self.pieces[place];
                next.extend(piece.parent);
                let implied =
                    piece.uses.iter().filter_map(|word| TABLE.implied.get(*word)).flatten().map(String::as_str);
                for name in piece.uses.iter().copied().chain(implied).filter(|name| used.insert(*name)) {
                    // A member counts only once its class does.
                    let is_visible =
                        |other: &&usize| self.class_of(**other).is_none_or(|class| depths[class].is_some());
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

    fn text_of(&self, depths: &Depths) -> String {
        let unneeded = self.pieces.iter().zip(depths).filter(|(_, depth)| depth.is_none());
        without(self.text, unneeded.map(|(piece, _)| (&piece.bytes, if piece.kind == Kind::Body { ";" } else { "" })))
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
