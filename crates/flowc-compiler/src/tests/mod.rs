//! What the conformance suite cannot say: fixes, drawings, and projects too large to keep as files.

mod drawing;
mod fixes;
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
