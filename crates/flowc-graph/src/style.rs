//! The categories of nodes, the line styles and the colours that all formats share.
//!
//! Each writer maps a [`Category`] to the nearest shape that its format has. Colour only repeats what a shape, a line
//! style or a label already says.

use crate::graph::EdgeKind;

/// What a node is for, which decides its shape and colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Category {
    Terminal,
    Failure,
    Branch,
    Loop,
    Subflow,
    /// The node waits for the host, or speaks to the user.
    Effect,
    Data,
    AnyReply,
}

pub const BACKGROUND: &str = "#ffffff";
pub const CLUSTER_FILL: &str = "#f6f8fa";
pub const CLUSTER_OUTLINE: &str = "#c3ccd6";
pub const TEXT: &str = "#1f2328";
pub const MUTED_TEXT: &str = "#59636e";
/// The colour of what a trace did not reach. Like the colours of edges, it is visible on light and dark pages.
pub const UNUSED: &str = "#9aa4af";
pub const TAKEN: &str = "#1a7f37";
pub const TAKEN_OUTPUT: &str = "#26994a";
pub const FAILED: &str = "#cf222e";

impl Category {
    pub fn of(node_type: &str) -> Category {
        match node_type {
            "start" | "end" => Category::Terminal,
            "fail" => Category::Failure,
            "condition" | "switch" => Category::Branch,
            "loop" | "for" => Category::Loop,
            "runFlow" | "jumpFlow" | "parallel" | "parallelContext" => Category::Subflow,
            "assignment" | "var" => Category::Data,
            _ => Category::Effect,
        }
    }

    /// The colours of the fill and the outline.
    pub fn colours(self) -> (&'static str, &'static str) {
        match self {
            Category::Terminal => ("#dcf7e3", "#2b8a47"),
            Category::Failure => ("#ffe7e5", FAILED),
            Category::Branch => ("#fff4cc", "#a87400"),
            Category::Loop => ("#d9f5f3", "#12857e"),
            Category::Subflow => ("#f1e9ff", "#8250df"),
            Category::Effect => ("#e0efff", "#2272d4"),
            Category::Data => (BACKGROUND, "#6e7781"),
            Category::AnyReply => ("#ffe9f4", "#bf3989"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineStyle {
    Solid,
    Dashed,
    Dotted,
}

/// The line style and colour of an edge.
pub fn stroke(kind: EdgeKind, continues: bool) -> (LineStyle, &'static str) {
    match kind {
        EdgeKind::Output if continues => (LineStyle::Solid, "#16948c"),
        EdgeKind::Output => (LineStyle::Solid, "#6e7781"),
        EdgeKind::Error => (LineStyle::Dashed, "#e0404a"),
        EdgeKind::Call | EdgeKind::Jump | EdgeKind::Fork => (LineStyle::Dotted, "#9062e8"),
        EdgeKind::Global => (LineStyle::Dashed, "#cc4d98"),
    }
}
