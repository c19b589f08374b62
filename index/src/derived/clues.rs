//! The clues that an issue has apart from its crashes', by which searches and matches are narrowed.

use kb_matcher::Clue;
use tantivy::Term;

use super::schema::FIELDS;
use crate::records::State;

pub(crate) fn label(name: &str) -> Clue {
    Clue::of_kind(b'L', name)
}

pub(crate) fn title(whole: &str) -> Clue {
    Clue::of_kind(b'T', whole)
}

pub(crate) fn author(name: &str) -> Clue {
    Clue::of_kind(b'A', name)
}

pub(crate) fn number(number: u64) -> Clue {
    Clue::of_kind(b'N', &number.to_string())
}

pub(crate) fn signature(digits: &str) -> Clue {
    Clue::of_kind(b'G', digits)
}

pub(crate) fn state(state: State) -> Clue {
    Clue::of_kind(b'S', state.as_str())
}

pub(crate) fn repository(name: &str) -> Clue {
    Clue::of_kind(b'R', name)
}

pub(crate) fn url(page: &str) -> Clue {
    Clue::of_kind(b'U', page)
}

pub(crate) fn term(clue: Clue) -> Term {
    Term::from_field_u64(FIELDS.clue, clue.value())
}
