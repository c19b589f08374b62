//! Cuts preprocessed C or C++ into declarations, and notes which names each declares and uses.
//!
//! It goes by brackets and names alone, since a crashing compiler cannot be asked. A mistake costs time and nothing else:
//! whatever is cut on its word is tested.

use std::ops::Range;

use super::names::IN_SOURCE;

/// Their brackets hold no parameters.
const BEFORE_OTHER_BRACKETS: [&str; 15] = [
    "__attribute__",
    "__attribute",
    "__declspec",
    "alignas",
    "_Alignas",
    "decltype",
    "__decltype",
    "typeof",
    "__typeof",
    "__typeof__",
    "_Atomic",
    "_BitInt",
    "explicit",
    "requires",
    "noexcept",
];
/// All directives declare and use this name, so that a `push` and its `pop` stay or go together.
const DIRECTIVE: &str = "#";

/// A declaration, a member, or a function's body.
pub(super) struct Piece<'a> {
    pub(super) bytes: Range<usize>,

    /// The place in the list of the piece that it lies in.
    pub(super) parent: Option<usize>,
    /// Code needs it without naming it, as with a constructor or a body.
    pub(super) comes_with_parent: bool,
    pub(super) kind: Kind,
    pub(super) declares: Vec<&'a str>,
    pub(super) uses: Vec<&'a str>,
    /// The names in its parameters, or in the arguments of the template that it specialises.
    pub(super) takes: Vec<&'a str>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// Also `extern "C"`. What lies in it can be named from outside.
    Namespace,
    Class,
    Function,
    Body,
    Other,
}

/// The pieces of `text`, in order, each before those that lie in it.
pub(super) fn pieces(text: &str) -> Vec<Piece<'_>> {
    let mut reader = Reader { tokens: tokens(text), partners: Vec::new(), pieces: Vec::new() };
    reader.partners = partners(&reader.tokens);
    reader.read_all(0..reader.tokens.len(), None, None);
    reader.pieces
}

/// Where `text` has attributes and other words that a declaration can usually do without.
pub(super) fn trimmings(text: &str) -> Vec<Range<usize>> {
    let tokens = tokens(text);
    let (partners, word) = (partners(&tokens), |place: usize| tokens.get(place).map_or("", |token| token.text));
    let (mut found, mut place) = (Vec::new(), 0);
    while place < tokens.len() {
        let last = match (word(place), word(place + 1)) {
            ("[", "[") => Some(partners[place]),
            ("__attribute__" | "__declspec" | "noexcept" | "throw" | "__asm__", "(") => Some(partners[place + 1]),
            ("private" | "protected", ":") => Some(place + 1),
            ("noexcept" | "__extension__" | "inline" | "constexpr" | "explicit" | "__restrict", _) => Some(place),
            _ => None,
        };
        found.extend(last.map(|last| tokens[place].start..tokens[last].start + tokens[last].text.len()));
        place = last.unwrap_or(place) + 1;
    }
    found
}

struct Token<'a> {
    text: &'a str,
    start: usize,
}

fn tokens(text: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut words, mut start) = (Vec::new(), IN_SOURCE.find_iter(text).peekable(), 0);
    while let Some(first) = text[start..].chars().next() {
        while words.next_if(|word| word.start() < start).is_some() {}
        let length = match words.peek() {
            _ if first == '#' => text[start..].find('\n').unwrap_or(text.len() - start),
            Some(word) if word.start() == start => word.len(),
            _ if ["::", "->", "==", "!=", "<=", "<<"].iter().any(|pair| text[start..].starts_with(pair)) => 2,
            _ => first.len_utf8(),
        };
        tokens.extend((!first.is_whitespace()).then(|| Token { text: &text[start..start + length], start }));
        start += length;
    }
    tokens
}

/// For an opening bracket, where it closes. For any other token, its own place.
fn partners(tokens: &[Token<'_>]) -> Vec<usize> {
    let (mut partners, mut open) = (Vec::from_iter(0..tokens.len()), Vec::new());
    for (place, token) in tokens.iter().enumerate() {
        match token.text {
            "(" | "[" | "{" => open.push(place),
            ")" | "]" | "}" => open.pop().into_iter().for_each(|opening| partners[opening] = place),
            _ => {}
        }
    }
    partners
}

fn is_name(word: &str) -> bool {
    word.starts_with(|first: char| first.is_alphabetic() || first == '_') && !word.ends_with(['"', '\''])
}

/// What the tokens of one declaration have shown so far.
#[derive(Default)]
struct Shape<'a> {
    declares: Vec<&'a str>,
    takes: Vec<&'a str>,
    /// The name that is declared if no other follows.
    last_name: Option<&'a str>,
    /// The rest of this declarator names other things.
    is_past_name: bool,
    /// `namespace`, `struct`, `enum` and the like.
    key: Option<&'a str>,
    has_parameters: bool,
    has_value: bool,
    is_operator: bool,
    /// Its name has `::` before it, so it cannot stand without its body.
    is_qualified: bool,
    /// Where a constructor's initialisers start.
    colon: Option<usize>,
    members: Option<Range<usize>>,
    body: Option<usize>,
}

impl Shape<'_> {
    fn end_name(&mut self) {
        self.declares.extend(self.last_name.take());
        self.is_past_name = true;
    }
}

struct Reader<'a> {
    tokens: Vec<Token<'a>>,
    partners: Vec<usize>,
    pieces: Vec<Piece<'a>>,
}

impl<'a> Reader<'a> {
    fn word(&self, place: usize) -> &'a str {
        self.tokens.get(place).map_or("", |token| token.text)
    }

    /// `class` is the name of the class whose members these are.
    fn read_all(&mut self, mut rest: Range<usize>, parent: Option<usize>, class: Option<&'a str>) {
        while !rest.is_empty() {
            if ["public", "protected", "private"].contains(&self.word(rest.start)) {
                rest.start += 2;
                continue;
            }
            let (end, shape) = self.shape_at(rest.clone());
            self.add(rest.start..end, shape, parent, class);
            rest.start = end;
        }
    }

    /// Reads the first declaration in `rest`, and says where it ends.
    fn shape_at(&self, rest: Range<usize>) -> (usize, Shape<'a>) {
        let (mut shape, mut angles, mut place) = (Shape::default(), 0, rest.start);
        if self.word(place).starts_with('#') {
            return (place + 1, Shape { declares: vec![DIRECTIVE], ..shape });
        }
        while place < rest.end {
            let (word, before) = (self.word(place), self.word(place.wrapping_sub(1)));
            let mut next = self.partners[place] + 1;
            match word {
                ";" => break,
                "<" if is_name(before) => angles += 1,
                ">" if angles > 0 => angles -= 1,
                "{" if self.ends_at_braces(place, angles, &mut shape) => return (next.min(rest.end), shape),
                _ if angles > 0 => {
                    shape.takes.extend(Some(word).filter(|_| shape.key.is_some() && !shape.is_past_name))
                }
                "operator" if !shape.is_past_name => {
                    (shape.is_operator, shape.is_qualified, shape.last_name) = (true, before == "::", None);
                    next =
                        (place + 2..rest.end).find(|later| ["(", ";"].contains(&self.word(*later))).unwrap_or(rest.end);
                }
                "(" if !BEFORE_OTHER_BRACKETS.contains(&before) && !shape.is_past_name => {
                    self.read_brackets(place, &mut shape)
                }
                "[" if self.word(place + 1) != "[" => shape.end_name(),
                "=" | ":" => {
                    shape.has_value |= word == "=";
                    shape.colon = shape.colon.or((word == ":" && shape.has_parameters).then_some(place));
                    shape.end_name();
                }
                "," if shape.colon.is_none() && (shape.key.is_none() || shape.members.is_some()) => {
                    shape.end_name();
                    shape.is_past_name = false;
                }
                "namespace" | "struct" | "class" | "union" | "enum" if !shape.is_past_name => {
                    _ = shape.key.get_or_insert(word)
                }
                _ if is_name(word)
                    && !shape.is_past_name
                    && word != "final"
                    && !BEFORE_OTHER_BRACKETS.contains(&word) =>
                {
                    (shape.last_name, shape.is_qualified) = (Some(word), ["::", "~"].contains(&before));
                }
                _ => {}
            }
            place = next;
        }
        shape.end_name();
        ((place + 1).min(rest.end), shape)
    }

    /// The first round brackets of a declarator hold its parameters, or else its name, as in `(*name)(int)`.
    fn read_brackets(&self, place: usize, shape: &mut Shape<'a>) {
        let mut inside = (place + 1..self.partners[place]).rev();
        if shape.is_operator {
            // It is looked up by the class that it takes.
            shape.last_name = inside.rev().find(|at| self.word(at + 1) == "<").map(|at| self.word(at));
        } else if ["(", "["].contains(&self.word(self.partners[place] + 1))
            && self.word(self.partners[place] + 2) != "["
        {
            shape.last_name = inside.find_map(|at| Some(self.word(at)).filter(|word| is_name(word)));
        }
        shape.takes = self.names_in(place..self.partners[place]);
        shape.has_parameters = true;
        shape.end_name();
    }

    /// Notes what the braces at `place` hold, and says whether the declaration ends with them.
    fn ends_at_braces(&self, place: usize, angles: usize, shape: &mut Shape<'a>) -> bool {
        let (inside, before) = (place + 1..self.partners[place], self.word(place.wrapping_sub(1)));
        let after = self.word(inside.end + 1);
        if shape.key == Some("namespace") || before.starts_with('"') {
            shape.end_name();
            (shape.key, shape.members) = (Some("namespace"), Some(inside));
            return true;
        }
        if shape.has_value || before == "requires" || (angles > 0 && [",", ">", ".", "("].contains(&after)) {
            return false;
        }
        if shape.has_parameters || angles > 0 {
            shape.body = shape.body.or(shape.colon).or(Some(place));
            return ![",", "{", ".", "&", "|", "catch"].contains(&after);
        }
        shape.end_name();
        if shape.key == Some("enum") {
            shape.declares.extend(inside.filter(|at| ["{", ","].contains(&self.word(at - 1))).map(|at| self.word(at)));
            shape.members = Some(place..place);
        } else if shape.key.is_some() && shape.members.is_none() {
            shape.members = Some(inside);
        }
        shape.is_past_name = false;
        false
    }

    fn add(&mut self, tokens: Range<usize>, mut shape: Shape<'a>, parent: Option<usize>, class: Option<&'a str>) {
        let (place, first) = (self.pieces.len(), self.word(tokens.start));
        let body = shape.body.filter(|_| class.is_some() || !shape.is_qualified).map(|start| start..tokens.end);
        let inner = shape.members.clone().or(body.clone()).unwrap_or(0..0);
        let uses = self.names_in(tokens.clone().filter(|at| !inner.contains(at)));
        let kind = match shape.key {
            _ if shape.has_parameters => Kind::Function,
            Some("namespace") if shape.members.is_some() => Kind::Namespace,
            Some("struct" | "class" | "union") => Kind::Class,
            _ => Kind::Other,
        };
        let is_assertion = uses.iter().any(|word| ["static_assert", "_Static_assert"].contains(word));
        let is_field = !shape.has_parameters
            && shape.key.is_none()
            && !uses.iter().any(|word| ["typedef", "using", "static"].contains(word));
        let is_special = shape.is_operator || shape.declares.first() == class.as_ref() || uses.contains(&"virtual");
        let comes_with_parent =
            class.is_some() && !is_assertion && (is_field || is_special || shape.declares.is_empty());
        let name = shape.declares.first().copied().unwrap_or_default();
        // One block of a namespace is enough for its name, and `extern template` only saves the compiler work.
        let is_same_namespace = |earlier: &Piece<'_>| earlier.kind == kind && earlier.declares == shape.declares;
        let is_reopened = kind == Kind::Namespace && self.pieces.iter().any(is_same_namespace);
        if is_assertion || is_reopened || (first, self.word(tokens.start + 1)) == ("extern", "template") {
            shape.declares.clear();
        }
        let (bytes, declares, takes) = (self.bytes(&tokens), shape.declares, shape.takes);
        self.pieces.push(Piece { bytes, parent, comes_with_parent, kind, declares, uses, takes });
        if let Some(members) = shape.members {
            self.read_all(members, Some(place), (kind != Kind::Namespace).then_some(name));
        } else if let Some(body) = body {
            let (bytes, uses, declares, takes) = (self.bytes(&body), self.names_in(body), Vec::new(), Vec::new());
            self.pieces.push(Piece {
                bytes,
                parent: Some(place),
                comes_with_parent: true,
                kind: Kind::Body,
                declares,
                uses,
                takes,
            });
        }
    }

    fn bytes(&self, tokens: &Range<usize>) -> Range<usize> {
        let last = &self.tokens[tokens.end - 1];
        self.tokens[tokens.start].start..last.start + last.text.len()
    }

    fn names_in(&self, places: impl Iterator<Item = usize>) -> Vec<&'a str> {
        let words = places.map(|place| self.word(place));
        let mut names =
            Vec::from_iter(words.filter_map(|word| {
                if word.starts_with('#') { Some(DIRECTIVE) } else { is_name(word).then_some(word) }
            }));
        names.sort_unstable();
        names.dedup();
        names
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn each_kind_of_declaration_gives_its_names() {
        for (text, expected) in [
            ("extern int puts(const char *text) __attribute__((pure));", &["puts"][..]),
            ("typedef struct tag { int x; } one, *two;", &["tag", "one", "two"]),
            ("typedef void (*handler)(int signal);", &["handler"]),
            ("typedef float four __attribute__((ext_vector_type(4)));", &["four"]),
            ("enum class colour : int { red = 1, green };", &["colour", "red", "green"]),
            ("int table[] = {1, 2}, more = a < b;", &["table", "more"]),
            ("template <class T, class U = pair<T, int>> struct list<T *> final : base<U> {};", &["list"]),
            ("template <class T, class U> using alias = typename other<T, U>::type;", &["alias"]),
            ("template <class T> bool operator<(const list<T> &a, const list<T> &b) { return a.x < b.x; }", &["list"]),
            ("template <class T> [[nodiscard]] map<T, T> make(T t) noexcept(true) { return {}; }", &["make"]),
            ("static_assert(sizeof(int) == 4);", &[]),
        ] {
            let pieces = pieces(text);
            assert_eq!((&pieces[0].declares[..], pieces[0].bytes.clone()), (expected, 0..text.len()), "{text}");
        }
    }

    #[test]
    fn members_and_bodies_are_pieces_of_their_own() {
        let text = "namespace n { class a { public: a() : x{1}, y(2) { f(); } int x; void f(); }; void a::f() {} }";
        let found =
            Vec::from_iter(pieces(text).into_iter().skip(2).map(|piece| (&text[piece.bytes], piece.comes_with_parent)));
        let expected = [
            ("a() : x{1}, y(2) { f(); }", true),
            (": x{1}, y(2) { f(); }", true),
            ("int x;", true),
            ("void f();", false),
            ("void a::f() {}", false),
        ];
        assert_eq!(found, expected);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]
        #[test]
        fn any_text_gives_pieces_that_lie_in_their_parents(text in "([\\]\\[(){};:,=<>#\"é\n ]|a |struct |enum |namespace |operator|public){0,40}") {
            let pieces = pieces(&text);
            for piece in &pieces {
                let around = piece.parent.map_or(0..text.len(), |parent| pieces[parent].bytes.clone());
                prop_assert!(around.start <= piece.bytes.start && piece.bytes.end <= around.end);
            }
        }
    }
}
