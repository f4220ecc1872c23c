//! Draws a few lines of one file, with labels under the marked spans.
//!
//! ariadne does the drawing, but it receives only a short window of each marked line, with control characters replaced.
//! So a snippet costs the same in a file of any size, and source text cannot send escape sequences to the terminal.
//! ariadne numbers the rows of that excerpt, and this module replaces those numbers with the real line numbers.

use std::borrow::Cow;
use std::ops::Range;

use ariadne::{Color, Config, IndexType, Label, Report, ReportKind, Source};

/// How many bytes are shown on each side of a marked span, and of the span itself.
const CONTEXT_BYTES: usize = 100;

pub(super) struct Mark<'a> {
    pub span: Range<usize>,
    pub line: u32,
    pub text: &'a str,
    pub color: Color,
}

/// One row of a snippet: its line number if it shows source, and its text from the margin's bar onwards.
pub(super) struct Row {
    pub line: Option<u32>,
    pub body: String,
}

pub(super) fn draw(source: &str, mut marks: Vec<Mark>, color: bool) -> Vec<Row> {
    marks.sort_by_key(|mark| mark.span.start);
    let mut shown = String::new();
    let mut lines: Vec<u32> = Vec::new();
    let mut labels = Vec::new();
    let mut current: Option<(Range<usize>, usize)> = None;
    for mark in &marks {
        let start = source.floor_char_boundary(mark.span.start);
        let (range, origin) = match current.take().filter(|(range, _)| range.contains(&start)) {
            Some(current) => current,
            None => {
                if lines.last().is_some_and(|&last| mark.line > last + 1) {
                    // ariadne draws a row with no label as a gap.
                    shown.push('\n');
                    lines.push(0);
                }
                let Window { range, before, after } = window(source, start..mark.span.end);
                let origin = shown.len() + before.len();
                shown.extend([before, &visible(&source[range.clone()]), after, " \n"]);
                lines.push(mark.line);
                (range, origin)
            }
        };
        let shown_offset = |offset: usize| {
            let offset = source.floor_char_boundary(offset.clamp(range.start, range.end));
            origin + visible(&source[range.start..offset]).len()
        };
        // An empty span is drawn under the character that follows it.
        let span =
            shown_offset(start)..shown_offset(mark.span.end).max(shown.ceil_char_boundary(shown_offset(start) + 1));
        let label = Label::new(span).with_message(visible(mark.text));
        labels.push(if color { label.with_color(mark.color) } else { label });
        current = Some((range, origin));
    }

    let config = Config::new().with_index_type(IndexType::Byte).with_color(color);
    let report = Report::build(ReportKind::Error, 0..0).with_config(config).with_labels(labels).finish();
    let mut drawing = Vec::new();
    // Writing to memory cannot fail.
    let _ = report.write(Source::from(shown), &mut drawing);
    let row = |row: &str| {
        let bar = row.find(['│', '┆'])?;
        let number = without_escapes(&row[..bar]).trim().parse::<usize>().ok();
        let line = number.and_then(|number| lines.get(number.checked_sub(1)?).copied());
        Some(Row { line, body: row[bar..].trim_end().to_owned() })
    };
    String::from_utf8_lossy(&drawing).lines().filter_map(row).collect()
}

/// The part of a line to show, with an ellipsis for each side that is cut off.
pub(super) struct Window {
    pub range: Range<usize>,
    pub before: &'static str,
    pub after: &'static str,
}

/// Returns the window of the line on which `span` starts.
pub(super) fn window(source: &str, span: Range<usize>) -> Window {
    let first = if source.starts_with('\u{feff}') { 3 } else { 0 };
    let at = source.floor_char_boundary(span.start).max(first);
    let low = source.floor_char_boundary(at.saturating_sub(CONTEXT_BYTES)).max(first);
    let high = source.ceil_char_boundary(span.end.clamp(at, at + CONTEXT_BYTES) + CONTEXT_BYTES);
    let start = source[low..at].rfind(['\n', '\r']).map(|end| low + end + 1);
    let end = source[at..high].find(['\n', '\r']).map(|end| at + end);
    Window {
        range: start.unwrap_or(low)..end.unwrap_or(high),
        before: if start.is_none() && low > first { "…" } else { "" },
        after: if end.is_none() && high < source.len() { "…" } else { "" },
    }
}

/// Replaces each character that would move the cursor, start an escape sequence, reorder the line or be invisible with
/// a visible symbol.
pub(super) fn visible(text: &str) -> Cow<'_, str> {
    let symbol = |character: char| match character {
        '\t' => None,
        '\0'..='\x1f' => char::from_u32(0x2400 + character as u32),
        '\x7f' => Some('␡'),
        '\u{80}'..='\u{9f}'
        | '\u{200b}'
        | '\u{2060}'
        | '\u{2028}'..='\u{202e}'
        | '\u{2066}'..='\u{2069}'
        | '\u{feff}' => Some('\u{fffd}'),
        _ => None,
    };
    if text.chars().any(|character| symbol(character).is_some()) {
        text.chars().map(|character| symbol(character).unwrap_or(character)).collect()
    } else {
        text.into()
    }
}

fn without_escapes(text: &str) -> String {
    let mut parts = text.split('\x1b');
    let first = parts.next();
    first.into_iter().chain(parts.map(|part| part.split_once('m').map_or("", |(_, rest)| rest))).collect()
}
