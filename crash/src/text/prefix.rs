//! Learns and removes whatever a CI system, build tool or mail client put before each line.
//!
//! Some lines of a crash are known to start at the margin, so what precedes them is the prefix.
//! Its shape (digits and spacing may vary) is then stripped from the neighbours. No list of
//! systems is kept.

use rustc_hash::FxHashMap;

use crate::dialect;
use crate::line::Line;

const MAX_SHAPES: usize = 16;
const MAX_PREFIX_LENGTH: usize = 240;

#[derive(Debug, PartialEq, Eq)]
enum Piece {
    Digits,
    Space,
    Byte(u8),
}

pub(crate) fn strip(lines: &mut [Line]) {
    let mut shapes: Vec<Vec<Piece>> = Vec::new();
    let mut marked = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let Some(margin) = dialect::margin(&line.text) else { continue };
        let prefix = line.text[..margin].trim();
        if prefix.is_empty() || prefix.len() > MAX_PREFIX_LENGTH || prefix.contains("diagnostic msg") {
            continue;
        }
        marked.push(index);
        if shapes.len() == MAX_SHAPES {
            continue;
        }
        let shape = shape_of(prefix);
        // Text that only this line has is output that lacked its newline, not a prefix.
        let mut neighbours = (index.saturating_sub(4)..lines.len().min(index + 5)).filter(|&other| other != index);
        if !shapes.contains(&shape) && neighbours.any(|other| length_of(&shape, &lines[other].text).is_some()) {
            shapes.push(shape);
        }
    }
    if shapes.is_empty() {
        return;
    }
    let prefixes: Vec<String> = lines
        .iter_mut()
        .map(|line| {
            let length = shapes.iter().filter_map(|shape| length_of(shape, &line.text)).max().unwrap_or(0);
            let rest = line.text.split_off(length);
            std::mem::replace(&mut line.text, rest)
        })
        .collect();
    separate_jobs(lines, &prefixes, &marked);
}

/// Parallel jobs tagged `1>` and `2>` interleave. A tag that comes back after another one names
/// a job, which a clock or a counter never does; each job's lines are then put together.
fn separate_jobs(lines: &mut [Line], prefixes: &[String], marked: &[usize]) {
    let mut first_seen: FxHashMap<&str, usize> = FxHashMap::default();
    let mut interleaved = false;
    let mut previous = "";
    for &index in marked {
        let tag = prefixes[index].trim();
        interleaved |= tag != previous && !tag.is_empty() && first_seen.contains_key(tag);
        first_seen.entry(tag).or_insert(index);
        previous = tag;
    }
    // A clock beside a varying word also comes back now and then, but gives many short-lived tags.
    if !interleaved || first_seen.len() * 3 > marked.len() {
        return;
    }
    let mut tagged: Vec<(usize, Line)> = lines
        .iter_mut()
        .zip(prefixes)
        .map(|(line, prefix)| {
            let job = first_seen.get(prefix.trim()).copied().unwrap_or(usize::MAX);
            (job, Line { number: line.number, text: std::mem::take(&mut line.text) })
        })
        .collect();
    tagged.sort_by_key(|(job, _)| *job);
    for (slot, (_, line)) in lines.iter_mut().zip(tagged) {
        *slot = line;
    }
}

fn shape_of(prefix: &str) -> Vec<Piece> {
    let mut shape = Vec::new();
    for byte in prefix.bytes() {
        let piece = match byte {
            b'0'..=b'9' => Piece::Digits,
            b' ' | b'\t' => Piece::Space,
            other => Piece::Byte(other),
        };
        if matches!(piece, Piece::Byte(_)) || shape.last() != Some(&piece) {
            shape.push(piece);
        }
    }
    shape
}

/// How many bytes at the start of `line` have this shape.
fn length_of(shape: &[Piece], line: &str) -> Option<usize> {
    let bytes = line.as_bytes();
    let run = |from: usize, class: fn(&u8) -> bool| from + bytes[from..].iter().take_while(|byte| class(byte)).count();
    let mut at = run(0, u8::is_ascii_whitespace);
    for piece in shape {
        at = match piece {
            Piece::Space => run(at, u8::is_ascii_whitespace),
            // Numbers are often padded to a width.
            Piece::Digits => {
                let start = run(at, u8::is_ascii_whitespace);
                Some(run(start, u8::is_ascii_digit)).filter(|&end| end > start)?
            }
            Piece::Byte(byte) => (bytes.get(at) == Some(byte)).then_some(at + 1)?,
        };
    }
    let splits_word = at > 0
        && bytes[at - 1].is_ascii_alphanumeric()
        && bytes.get(at).is_some_and(|next| !next.is_ascii_whitespace());
    (!splits_word && line.is_char_boundary(at)).then_some(at)
}
