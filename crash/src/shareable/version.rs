//! Rebuilds a compiler's line about its version. A vendor's triagers go by its name and build number, so those stay.
//! The place of its source may be a folder or a private server, and its commit is enough.

use super::paths::SLASHES;
use crate::upstream;

const MIN_COMMIT_DIGITS: usize = 7;

/// `Acme clang version 17.0.6 (4c603efb)` for `Acme clang version 17.0.6 (/home/ann/llvm 4c603efb)`
pub(super) fn rebuild(line: &str) -> String {
    let is_place = |word: &&str| {
        let word = word.trim_matches(['(', ')']);
        word.contains(['/', '\\', '@']) && !word.starts_with("tags/") && !upstream::is_public_repository(word)
    };
    let Some(place) = line.split(' ').find(is_place).and_then(|word| line.find(word)) else { return plain_words(line) };
    let Some(number) = number_ends(line) else { return String::new() };
    if number <= place {
        let start = line[number..].find('(').map_or(place, |bracket| place.min(number + bracket));
        let is_commit =
            |word: &&str| word.len() >= MIN_COMMIT_DIGITS && word.bytes().all(|byte| byte.is_ascii_hexdigit());
        let commit =
            line.trim_end_matches(')').rsplit(' ').next().filter(is_commit).map(|commit| format!(" ({commit})"));
        return plain_words(&line[..start]) + &commit.unwrap_or_default();
    }
    // The program's own path stands in front.
    let program = line[..number].rfind(SLASHES).map_or(number, |slash| slash + 1);
    rebuild(&line[program..])
}

/// The end of the first word that is a version, such as `17.0.6`.
fn number_ends(line: &str) -> Option<usize> {
    let is_version =
        |word: &&str| word.starts_with(|c: char| c.is_ascii_digit()) && word.contains('.') && !word.contains(SLASHES);
    let word = line.split(' ').find(is_version)?;
    Some(line.find(word)? + word.len())
}

fn plain_words(text: &str) -> String {
    let is_plain = |word: &&str| word.chars().all(|c| c.is_alphanumeric() || "()[].,+-_~:/".contains(c));
    text.split_whitespace().filter(is_plain).collect::<Vec<_>>().join(" ")
}
