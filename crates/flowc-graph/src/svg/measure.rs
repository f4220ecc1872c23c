//! The sizes of things, in pixels. The font is monospaced so that they are known without reading it.

use graphlay::Size;

use crate::groups::Group;
use crate::picture::{Arrow, Card};
use crate::style::Role;
use crate::text::columns;

pub const TITLE_FONT: f64 = 13.0;
pub const FONT: f64 = 11.0;
pub const LINE: f64 = 15.0;
/// Of a card, down to the end of its id.
pub const CARD_HEAD: f64 = 26.0;
pub const BADGE_GAP: f64 = 6.0;
pub const FRAME_PADDING: f64 = 18.0;
/// What a frame's heading needs beyond the padding.
pub const FRAME_HEAD: f64 = 28.0;
/// Between two arrows that run side by side.
pub const TRACK: f64 = 24.0;

/// Common monospaced fonts advance by 0.55 to 0.603 of their size.
pub fn width(text: &str, font: f64) -> f64 {
    (columns(text) as f64 * font * 0.61).ceil()
}

fn widest(lines: &[String]) -> f64 {
    lines.iter().map(|line| width(line, FONT)).fold(0.0, f64::max)
}

/// From a card's side to its text.
pub fn inset(card: &Card) -> f64 {
    if matches!(card.role, Role::Effect | Role::Data) { 12.0 } else { 18.0 }
}

pub fn card(card: &Card) -> Size {
    let badge = card.badge.as_deref().map_or(0.0, |text| badge(text).width + BADGE_GAP);
    let head = width(&card.id, TITLE_FONT) + 14.0 + width(&card.kind, FONT) + badge;
    let inner = head.max(widest(&card.lines)).max(84.0);
    let height = CARD_HEAD + LINE * card.lines.len() as f64 + 8.0;
    Size::new(inner + 2.0 * inset(card), height)
}

pub fn badge(text: &str) -> Size {
    Size::new(width(text, FONT) + 12.0, 16.0)
}

pub fn label(arrow: &Arrow) -> Option<Size> {
    (!arrow.label.is_empty()).then(|| Size::new(widest(&arrow.label) + 12.0, LINE * arrow.label.len() as f64 + 3.0))
}

pub fn heading(group: &Group) -> Size {
    Size::new(width(&group.title, TITLE_FONT).max(width(&group.file, FONT)), 2.0 * LINE)
}
