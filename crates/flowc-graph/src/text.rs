//! Makes any text from a flow short and printable.
//!
//! Ids and field values may be long, and may hold any character. Whitespace is collapsed, control characters are shown
//! as escapes, and the rest is wrapped or cut between grapheme clusters. Widths are counted in the columns of a
//! monospaced font, so a wide character takes two.

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// Enough for any emoji sequence. A taller stack of accents would cover the lines around it.
const MAX_CHARS_PER_GRAPHEME: usize = 10;

pub fn columns(text: &str) -> usize {
    text.graphemes(true).map(UnicodeWidthStr::width).sum()
}

/// The text on one line, cut if it is too wide.
pub fn line(text: &str, width: usize) -> String {
    wrap(text, width, 1).pop().unwrap_or_default()
}

/// Wraps text into at most `max_lines` lines, broken at a space or dot where that wastes little. `…` stands for what is
/// left out.
pub fn wrap(text: &str, width: usize, max_lines: usize) -> Vec<String> {
    let text = printable(text);
    let (mut rest, mut lines) = (text.as_str(), Vec::new());
    while !rest.is_empty() && lines.len() < max_lines {
        let mut end = prefix_within(rest, width);
        if end < rest.len() && lines.len() + 1 == max_lines {
            lines.push(format!("{}…", rest[..prefix_within(rest, width - 1)].trim_end_matches([' ', '.'])));
            break;
        }
        if end < rest.len() && !rest[end..].starts_with(' ') {
            let last = |mark| rest[..end].rfind(mark).filter(|&at| at > end / 3);
            end = last(' ').or_else(|| last('.')).unwrap_or(end);
        }
        lines.push(rest[..end].trim_end().to_owned());
        rest = rest[end..].trim_start();
    }
    lines
}

/// The length in bytes of the longest start of `text` that fits.
fn prefix_within(text: &str, width: usize) -> usize {
    let mut used = 0;
    let first_over = text.grapheme_indices(true).find(|(_, grapheme)| {
        used += grapheme.width().max(1);
        used > width
    });
    first_over.map_or(text.len(), |(at, _)| at)
}

fn printable(text: &str) -> String {
    let mut shown = String::new();
    for word in text.split_whitespace() {
        if !shown.is_empty() {
            shown.push(' ');
        }
        for character in word.graphemes(true).flat_map(|grapheme| grapheme.chars().take(MAX_CHARS_PER_GRAPHEME)) {
            // XML forbids the last two, and the others would reverse the text around them.
            let needs_escape =
                matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}');
            match character.is_control() || needs_escape {
                true => shown += &format!("\\u{:04x}", u32::from(character)),
                false => shown.push(character),
            }
        }
    }
    shown
}

/// Escapes text as the content of an element, in SVG and in Graphviz's labels.
pub fn xml(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
