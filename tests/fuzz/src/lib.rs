//! What must hold of any input to flowc's parsers and loaders. libFuzzer and the seeded test try the same targets.

mod run;
mod seeds;
mod stored;
mod text;

/// One parser or loader.
pub struct Target {
    /// As in `cargo fuzz run NAME`.
    pub name: &'static str,
    /// Panics if something does not hold. Says whether the input was accepted, and so ran.
    pub attempt: fn(&[u8]) -> bool,
    /// Well-formed inputs, drawn from the conformance suite.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

pub use stored::{flowb, snapshot};
pub use text::{condition, document, expression, json_path, template};

/// All of them.
pub const TARGETS: [Target; 7] = [
    Target { name: "document", attempt: document, seeds: seeds::documents },
    Target { name: "template", attempt: template, seeds: seeds::templates },
    Target { name: "condition", attempt: condition, seeds: seeds::conditions },
    Target { name: "expression", attempt: expression, seeds: seeds::expressions },
    Target { name: "json_path", attempt: json_path, seeds: seeds::json_paths },
    Target { name: "flowb", attempt: flowb, seeds: stored::program_seeds },
    Target { name: "snapshot", attempt: snapshot, seeds: stored::snapshot_seeds },
];
