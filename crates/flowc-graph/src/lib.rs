//! Draws a flowc project, and the path that its runs took.
//!
//! ```text
//! Outline ─ wiring ─ trace ─▶ picture ─▶ mermaid, dot or svg
//! ```
//!
//! - The three formats show the same picture. Only `svg` knows where anything stands.
//! - The same input gives the same bytes.
//! - Text from a flow is never markup: `text` makes it printable, and each format escapes it.
//! - Nothing is told by colour alone.

mod dot;
mod groups;
mod mermaid;
mod picture;
mod style;
mod svg;
mod text;
mod trace;
mod wiring;

use std::io::{self, BufRead};

use flowc_compiler::outline::Outline;

use self::picture::Picture;
use self::wiring::Wiring;

/// Draws the whole project, or what `entry` reaches, marked with the runs in `trace`.
pub fn draw(
    outline: &Outline,
    entry: Option<&str>,
    trace: Option<&mut dyn BufRead>,
    format: Format,
) -> Result<String, Error> {
    let wiring = Wiring::of(outline);
    let start = |name: &str| {
        let found = outline.entries.iter().find(|entry| entry.name == name);
        found.map(|entry| entry.start).ok_or_else(|| Error::UnknownEntry(name.to_owned()))
    };
    let start = entry.map(start).transpose()?;
    let tally = trace.map(|lines| trace::tally(&wiring, lines)).transpose()?;
    let picture = Picture::of(&wiring, start, tally.as_ref());
    match format {
        Format::Mermaid => Ok(mermaid::write(&picture)),
        Format::Dot => Ok(dot::write(&picture)),
        Format::Svg => svg::write(&picture),
    }
}

/// A language for pictures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A Mermaid flowchart.
    Mermaid,
    /// Graphviz's language.
    Dot,
    /// A finished picture, with no scripts and no links to other files.
    Svg,
}

/// Why there is no picture.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The project has no entry of this name.
    #[error("there is no entry named {0:?}")]
    UnknownEntry(String),
    /// Reading the trace failed.
    #[error("cannot be read: {0}")]
    Unreadable(#[from] io::Error),
    /// The trace is damaged, or is of other flows.
    #[error("{0}")]
    Trace(String),
    /// Laying it out would take too long.
    #[error("the picture is too large for SVG: {0}")]
    TooLarge(String),
}
