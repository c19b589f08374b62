//! What a function's name says: its part in a crash, and how it is known in another build.

use crate::Kind;
use crate::tables::FRAMES;

/// How much a frame says about the bug.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameRole {
    /// The compiler's own logic.
    Specific,
    /// Its name is missing or false.
    Unnamed,
    /// A container, a cast or glue, which crashes on behalf of its caller.
    Helper,
    /// Detects or announces damage done elsewhere.
    Reporter,
    /// Starts a pass or a compilation; it and its callers are the same for every bug.
    Driver,
}

/// The parts of a qualified name that stay the same from build to build.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionName<'a> {
    /// The component before `method`, unless that is one of the compiler's main namespaces.
    pub scope: Option<&'a str>,
    /// The last component. A lambda counts as the function that holds it.
    pub method: &'a str,
    /// It is in a public namespace, so even a build without symbols can name it.
    pub is_exported: bool,
}

impl FrameRole {
    /// The role of a frame with this function name.
    pub fn of(function: Option<&str>) -> Self {
        let Some(function) = function else { return Self::Unnamed };
        let name = without_namespace(function);
        // The tables spell C's `memcpy` and `strlen` as prefixes, which namespaces may share.
        if (name.starts_with("mem") || name.starts_with("str")) && function.contains("::") {
            return Self::Specific;
        }
        let roles =
            [(Self::Driver, &FRAMES.drivers), (Self::Reporter, &FRAMES.reporters), (Self::Helper, &FRAMES.helpers)];
        roles.into_iter().find(|(_, patterns)| patterns.matches(name)).map_or(Self::Specific, |(role, _)| role)
    }
}

impl<'a> FunctionName<'a> {
    /// Takes apart a name such as [`Frame::function`](crate::Frame::function) holds.
    pub fn of(name: &'a str) -> Self {
        let is_lambda = |part: &str| part == "lambda" || part.starts_with("$_") || part == "operator()";
        let mut parts = name.rsplit(':').filter(|part| !part.is_empty() && !is_lambda(part));
        let method = parts.next().unwrap_or(name);
        let scope = parts.next().filter(|scope| FRAMES.main_namespaces.iter().all(|main| main != scope));
        let is_public = |namespace: &str| {
            namespace.starts_with(|c: char| c.is_ascii_lowercase()) || FRAMES.other_public_namespaces.matches(namespace)
        };
        let is_exported = name.split_once(':').is_some_and(|(namespace, _)| is_public(namespace))
            && scope.is_none_or(|class| !FRAMES.unexported_classes.matches(class));
        let scope = scope.map(|class| FRAMES.renamed_classes.get(class).map_or(class, String::as_str));
        Self { scope, method, is_exported }
    }
}

/// The name as the tables spell it.
pub(crate) fn without_namespace(function: &str) -> &str {
    FRAMES
        .main_namespaces
        .iter()
        .find_map(|main| function.strip_prefix(main.as_str())?.strip_prefix("::"))
        .unwrap_or(function)
}

pub(crate) fn is_in_compiler_namespace(function: &str) -> bool {
    FRAMES.compiler_namespaces.matches(function)
}

pub(crate) fn is_machinery(function: &str) -> bool {
    FRAMES.machinery.matches(without_namespace(function)) || kind_told_by(function).is_some()
}

pub(crate) fn is_printer(function: &str) -> bool {
    FRAMES.printers.matches(function)
}

pub(crate) fn is_check(function: &str) -> bool {
    FRAMES.checks.matches(without_namespace(function))
}

pub(crate) fn kind_told_by(function: &str) -> Option<Kind> {
    let name = without_namespace(function);
    let kinds = [
        (Kind::Assertion, &FRAMES.assertion),
        (Kind::Unreachable, &FRAMES.unreachable),
        (Kind::FatalError, &FRAMES.fatal_error),
    ];
    kinds.into_iter().find(|(_, patterns)| patterns.matches(name)).map(|(kind, _)| kind)
}
