//! Finds the IR verifier's complaint, which stands above the line that only says "Broken module".

use crate::clean::Line;
use crate::event;

const FURTHEST: usize = 400;
/// How a value, block, type or metadata node starts when it is printed at the margin.
const IR_STARTS: [&str; 14] =
    ["%", "@", "!", "#dbg", "ptr ", "label ", "define ", "declare ", "i1", "i32", "i64", "<", "in function ", "; "];
/// Instructions with no result. Some complaints start with these words too.
const OPCODES: [&str; 12] =
    ["call", "tail", "musttail", "invoke", "callbr", "store", "ret", "br", "switch", "resume", "fence", "to"];

/// The first complaint of the block that ends `above`, and how many lines up it is.
pub(crate) fn first_complaint(above: &[Line]) -> Option<(usize, &str)> {
    let lines = above.iter().rev().take(FURTHEST).map(|line| line.text.as_str());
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
        if !is_sentence
            || is_build_output
            || event::may_be_crash_line(text)
            || !(precedes_ir || text.ends_with('!') || complaint.is_none())
        {
            break;
        }
        complaint = Some((distance, text));
        margin = indent(line);
        precedes_ir = false;
    }
    complaint
}

fn is_ir(text: &str) -> bool {
    let has_operands = || text.contains(['%', '@']) || text.split(' ').count() <= 3;
    IR_STARTS.iter().any(|start| text.starts_with(start))
        || (OPCODES.contains(&text.split(' ').next().unwrap_or_default()) && has_operands())
        || (!text.contains(' ') && text.len() < 24 && !text.starts_with('`'))
}
