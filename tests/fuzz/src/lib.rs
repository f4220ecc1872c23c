//! Fuzz targets for flowc's parsers and loaders.
//!
//! A target is a function that takes arbitrary bytes and panics if flowc breaks one of its invariants on them. There is
//! one target for each kind of text (`text.rs`) and for each stored format (`stored.rs`). An input that is accepted is
//! also run (`run.rs`), so the targets test the VM too.
//!
//! Two drivers share the targets. `libfuzzer/` runs them under `cargo fuzz` for as long as you like. `tests/seeded.rs`
//! is an ordinary test: it replays the inputs in `regressions/`, and then tries a fixed series of mutated seeds.

mod run;
mod seeds;
mod stored;
mod text;

/// One parser or loader.
pub struct Target {
    /// The name in `cargo fuzz run NAME`, and of the target's folder in `regressions/`.
    pub name: &'static str,
    /// Checks the invariants on one input, and panics if one is broken. Returns whether the input was accepted and run.
    pub attempt: fn(&[u8]) -> bool,
    /// Returns well-formed inputs, which a fuzzer mutates.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

pub use stored::{flowb, snapshot};
pub use text::{condition, document, expression, json_path, template};

/// Every fuzz target.
pub const TARGETS: [Target; 7] = [
    Target { name: "document", attempt: document, seeds: seeds::documents },
    Target { name: "template", attempt: template, seeds: seeds::templates },
    Target { name: "condition", attempt: condition, seeds: seeds::conditions },
    Target { name: "expression", attempt: expression, seeds: seeds::expressions },
    Target { name: "json_path", attempt: json_path, seeds: seeds::json_paths },
    Target { name: "flowb", attempt: flowb, seeds: stored::program_seeds },
    Target { name: "snapshot", attempt: snapshot, seeds: stored::snapshot_seeds },
];
