//! Long lists, a page at a time.

use maud::{Markup, html};

pub(super) const PER_PAGE: usize = 20;

pub(super) struct Paging {
    number: usize,
    last: usize,
}

impl Paging {
    /// The nearest page to the one asked for.
    pub(super) fn new(asked_for: &str, items: usize) -> Self {
        let last = items.div_ceil(PER_PAGE).max(1);
        Self { number: asked_for.trim().parse::<f64>().map_or(1, |number| number as usize).clamp(1, last), last }
    }

    pub(super) fn offset(&self) -> usize {
        (self.number - 1) * PER_PAGE
    }

    pub(super) fn is_last(&self) -> bool {
        self.number == self.last
    }

    pub(super) fn links(&self, path_of: impl Fn(usize) -> String) -> Markup {
        html! {
            @if self.last > 1 {
                nav.paging aria-label="Pages" {
                    @if self.number > 1 { a.button rel="prev" href=(path_of(self.number - 1)) { "Previous" } }
                    span { "Page " (self.number) " of " (self.last) }
                    @if !self.is_last() { a.button rel="next" href=(path_of(self.number + 1)) { "Next" } }
                }
            }
        }
    }
}
