//! The shapes, lines and colours that the formats share.

use crate::wiring::Kind;

/// What a node is for, which decides its shape and colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Terminal,
    Failure,
    Branch,
    Loop,
    Subflow,
    /// It waits for the host, or speaks to the user.
    Effect,
    Data,
    Hub,
}

pub const PAPER: &str = "#ffffff";
pub const FRAME_FILL: &str = "#f6f8fa";
pub const FRAME_LINE: &str = "#c3ccd6";
pub const INK: &str = "#1f2328";
pub const SOFT_INK: &str = "#59636e";
/// Of what a trace did not reach. Like the colours of wires, it shows on both light and dark pages.
pub const UNUSED: &str = "#9aa4af";
pub const TAKEN: &str = "#1a7f37";
pub const TAKEN_STEP: &str = "#26994a";
pub const FAILED: &str = "#cf222e";

impl Role {
    pub fn of(node_type: &str) -> Role {
        match node_type {
            "start" | "end" => Role::Terminal,
            "fail" => Role::Failure,
            "condition" | "switch" => Role::Branch,
            "loop" | "for" => Role::Loop,
            "runFlow" | "jumpFlow" | "parallel" | "parallelContext" => Role::Subflow,
            "assignment" | "var" => Role::Data,
            _ => Role::Effect,
        }
    }

    /// Its fill and its outline.
    pub fn colours(self) -> (&'static str, &'static str) {
        match self {
            Role::Terminal => ("#dcf7e3", "#2b8a47"),
            Role::Failure => ("#ffe7e5", FAILED),
            Role::Branch => ("#fff4cc", "#a87400"),
            Role::Loop => ("#d9f5f3", "#12857e"),
            Role::Subflow => ("#f1e9ff", "#8250df"),
            Role::Effect => ("#e0efff", "#2272d4"),
            Role::Data => (PAPER, "#6e7781"),
            Role::Hub => ("#ffe9f4", "#bf3989"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Line {
    Solid,
    Dashed,
    Dotted,
}

/// The line and colour of a wire.
pub fn stroke(kind: Kind, continues: bool) -> (Line, &'static str) {
    match kind {
        Kind::Step if continues => (Line::Solid, "#16948c"),
        Kind::Step => (Line::Solid, "#6e7781"),
        Kind::Error => (Line::Dashed, "#e0404a"),
        Kind::Call | Kind::Jump | Kind::Fork => (Line::Dotted, "#9062e8"),
        Kind::Global => (Line::Dashed, "#cc4d98"),
    }
}
