//! Tests of the whole compiler that the conformance suite cannot express: quick fixes, rendering, the schema, the
//! editor's queries, and generated projects that are too large to keep as files.

mod fixes;
mod rendering;
mod robustness;
mod schema;
mod tooling;

use proptest::test_runner::{Config, RngSeed};

use crate::{Diagnostic, Sources};

pub(crate) fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn project(text: &str) -> Sources {
    let mut sources = Sources::new();
    sources.add_flow("t.flow.yaml", text);
    sources
}

fn codes(diagnostics: &[Diagnostic]) -> Vec<&str> {
    diagnostics.iter().map(Diagnostic::code).collect()
}
