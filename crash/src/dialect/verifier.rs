//! Finds a verifier's complaint, which stands above the line that only says that verification failed.

use super::cue::Above;

const FURTHEST: usize = 400;
/// How a value, block, type or metadata node starts when it is printed at the margin.
const IR_STARTS: [&str; 14] =
    ["%", "@", "!", "#dbg", "ptr ", "label ", "define ", "declare ", "i1", "i32", "i64", "<", "in function ", "; "];
/// Instructions with no result. Some complaints start with these words too.
const OPCODES: [&str; 12] =
    ["call", "tail", "musttail", "invoke", "callbr", "store", "ret", "br", "switch", "resume", "fence", "to"];

pub(super) struct Complaint<'a> {
    pub(super) text: &'a str,
    pub(super) lines_above: usize,
}

/// The first complaint of the block that ends `above`.
pub(super) fn first_complaint(above: Above<'_>) -> Option<Complaint<'_>> {
    let lines = above.lines.iter().rev().take(FURTHEST).map(|line| line.text.as_str());
    let indent = |text: &str| text.len() - text.trim_start().len();
    let mut complaint = None;
    let mut precedes_ir = false;
    let mut margin = usize::MAX;
    for (distance, line) in (1..).zip(lines) {
        let text = line.trim();
        if text.is_empty() {
            continue;
        }
        if is_ir(text) || indent(line) > margin {
            precedes_ir = true;
            continue;
        }
        let is_sentence =
            text.starts_with(|c: char| c.is_ascii_alphabetic()) && text.contains(' ') && !text.ends_with(':');
        let is_build_output =
            [" -", "FAILED:", "error: ", "warning: ", " generated."].iter().any(|mark| text.contains(mark));
        let belongs_to_block = precedes_ir || text.ends_with('!') || complaint.is_none();
        if !is_sentence || is_build_output || !belongs_to_block || (above.is_crash_line)(text) {
            break;
        }
        complaint = Some(Complaint { text, lines_above: distance });
        margin = indent(line);
        precedes_ir = false;
    }
    complaint
}

/// MLIR's first `error: loc("a.f90":8:7): 'fir.store' op …` or `a.mlir:8:7: error: …` of the block that ends `above`.
pub(super) fn first_diagnostic(above: Above<'_>) -> Option<Complaint<'_>> {
    const MAX_DUMP_LINES: usize = 60;
    let mut complaint: Option<Complaint<'_>> = None;
    for (distance, line) in (1..).zip(above.nearest(FURTHEST)) {
        let is_too_far = distance > complaint.as_ref().map_or(MAX_DUMP_LINES, |nearest| nearest.lines_above + 4);
        if is_too_far || line.starts_with("```") || (above.is_crash_line)(line) {
            break;
        }
        let Some((before, text)) = line.split_once("error: ") else { continue };
        let is_mlirs =
            text.starts_with("loc(") || text.contains("' op ") || before.contains(".mlir") || before.contains("loc(");
        let text = text
            .strip_prefix("loc")
            .map_or(text, |place| crate::brackets::after_group(place).trim_start_matches([':', ' ']));
        if is_mlirs && !text.is_empty() {
            complaint = Some(Complaint { text, lines_above: distance });
        }
    }
    complaint
}

fn is_ir(text: &str) -> bool {
    let has_operands = || text.contains(['%', '@']) || text.split(' ').count() <= 3;
    IR_STARTS.iter().any(|start| text.starts_with(start))
        || (OPCODES.contains(&text.split(' ').next().unwrap_or_default()) && has_operands())
        || (!text.contains(' ') && text.len() < 24 && !text.starts_with('`'))
}
