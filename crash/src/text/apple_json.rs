//! Rewrites a macOS `.ips` report, which is JSON, as the older text report.
//!
//! Keys are searched for instead of parsing the whole document, because pastes are cut short.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::line::Line;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AppleFrame {
    symbol: Option<String>,
    #[serde(default)]
    symbol_location: u64,
    #[serde(default)]
    image_offset: u64,
    image_index: Option<usize>,
}

#[derive(Deserialize)]
struct Image {
    name: Option<String>,
}

pub(crate) fn is_report_line(line: &str) -> bool {
    line.contains("\"faultingThread\"")
}

pub(crate) fn rewrite(lines: &mut Vec<Line>) {
    let Some(at) = lines.iter().position(|line| {
        line.text.trim_start().starts_with('"') && is_report_line(&line.text)
            || line.text.starts_with('{') && is_report_line(&line.text)
    }) else {
        return;
    };
    // Console shows the text form above the JSON; the same crash must not be read twice.
    if lines[..at]
        .iter()
        .any(|line| line.text.starts_with("Crashed Thread:") || line.text.starts_with("Triggered by Thread:"))
    {
        lines.truncate(at);
        return;
    }
    let json: String = lines.iter().map(|line| line.text.as_str()).collect();
    let thread: usize = value_of(&json, "\"faultingThread\"", 0).unwrap_or(0);
    let threads = json.find("\"threads\"").map_or("", |start| &json[start..]);
    let Some(frames) = value_of::<Vec<AppleFrame>>(threads, "\"frames\"", thread) else { return };
    let images: Vec<Image> = value_of(&json, "\"usedImages\"", 0).unwrap_or_default();
    let process: String = value_of(&json, "\"procName\"", 0).unwrap_or_default();

    let mut report = vec![format!("Process: {process} [0]"), "Exception Type: EXC_CRASH".to_owned()];
    for (index, frame) in frames.iter().enumerate() {
        let image = frame.image_index.and_then(|image| images.get(image)?.name.as_deref()).unwrap_or("???");
        let name = frame.symbol.as_ref().map(|symbol| format!("{symbol} + {}", frame.symbol_location));
        report.push(format!("{index} {image} {:#018x} {}", frame.image_offset, name.unwrap_or_default()));
    }
    let number = lines[at].number;
    lines.splice(at..=at, report.into_iter().map(|text| Line { number, text }));
}

fn value_of<T: DeserializeOwned>(json: &str, key: &str, occurrence: usize) -> Option<T> {
    let (at, _) = json.match_indices(key).nth(occurrence)?;
    let value = json[at + key.len()..].trim_start().strip_prefix(':')?;
    T::deserialize(&mut serde_json::Deserializer::from_str(value)).ok()
}
