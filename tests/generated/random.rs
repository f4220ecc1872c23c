//! A seeded random number generator, which makes the same choices in every run.

use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};

/// How many flows a test generates. `FLOWC_SEARCH=20` asks for twenty times as many.
pub fn flow_count(usual: usize) -> usize {
    usual * std::env::var("FLOWC_SEARCH").map_or(1, |times| times.parse().expect("a number"))
}

#[derive(Clone)]
pub struct Random(TestRng);

impl Random {
    pub fn new() -> Self {
        Random(TestRng::deterministic_rng(RngAlgorithm::ChaCha))
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.0.next_u32() as usize % count
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}
