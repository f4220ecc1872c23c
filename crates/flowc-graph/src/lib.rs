//! Draws a flowc project, and the path that its runs took.
//!
//! ```text
//! Outline ─▶ graph ─▶ diagram ─▶ mermaid, dot or svg
//!   trace ─▶ counts ──┘
//! ```
//!
//! The compiler's [`Outline`] lists the nodes of a project. `graph` turns it into a control-flow graph, and `trace`
//! counts how often the runs in a trace used each node and edge. `diagram` decides what is shown: the text, colours and
//! clusters. One of three writers then prints the diagram.
//!
//! - The three formats show the same diagram. Only `svg` computes a layout; Mermaid and Graphviz do their own.
//! - The same input gives the same bytes.
//! - Text from a flow is never read as markup: `text` makes it printable, and each format escapes it.
//! - No information is conveyed by colour alone.

mod clusters;
mod diagram;
mod dot;
mod graph;
mod mermaid;
mod style;
mod svg;
mod text;
mod trace;

use std::io::{self, BufRead};

use flowc_compiler::outline::Outline;

use self::diagram::Diagram;
use self::graph::FlowGraph;
pub use self::svg::SizeError;
pub use self::trace::{MalformedEvent, Mismatch, TraceError};

/// Draws the whole project, or what `entry` reaches, marked with the runs in `trace`.
pub fn draw(
    outline: &Outline,
    entry: Option<&str>,
    trace: Option<&mut dyn BufRead>,
    format: Format,
) -> Result<String, Error> {
    let graph = FlowGraph::of(outline);
    let start = |name: &str| {
        let found = outline.entries.iter().find(|entry| entry.name == name);
        found.map(|entry| entry.start).ok_or_else(|| Error::UnknownEntry(name.to_owned()))
    };
    let start = entry.map(start).transpose()?;
    let counts = trace.map(|lines| trace::count(&graph, lines)).transpose()?;
    let diagram = Diagram::of(&graph, start, counts.as_ref());
    match format {
        Format::Mermaid => Ok(mermaid::write(&diagram)),
        Format::Dot => Ok(dot::write(&diagram)),
        Format::Svg => Ok(svg::write(&diagram)?),
    }
}

/// The output format.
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
    /// The trace is damaged, too old, or of other flows.
    #[error(transparent)]
    Trace(#[from] TraceError),
    /// Computing the layout would take too long.
    #[error("the picture is too large for SVG: {0}")]
    TooLarge(#[from] SizeError),
}
