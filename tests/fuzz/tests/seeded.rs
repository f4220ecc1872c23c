//! Runs each fuzz target as an ordinary test, with no fuzzer installed.
//!
//! Each target first replays its saved inputs from `regressions/TARGET/`. It then tries a series of mutated seeds,
//! which is the same in every run.

use std::fs;
use std::panic::catch_unwind;
use std::path::Path;

use flowc_fuzz::{TARGETS, Target};
use xxhash_rust::xxh3::xxh3_64_with_seed;

macro_rules! targets {
    ($($name:ident: $mutations:literal,)*) => {$(
        mod $name {
            #[test]
            fn regressions() {
                super::replay_regressions(super::target(stringify!($name)));
            }

            #[test]
            fn mutations() {
                super::try_mutations(super::target(stringify!($name)), $mutations);
            }
        }
    )*};
}

targets! {
    document: 1500,
    template: 500,
    condition: 1000,
    expression: 1000,
    json_path: 1000,
    flowb: 10_000,
    snapshot: 10_000,
}

fn target(name: &str) -> &'static Target {
    TARGETS.iter().find(|target| target.name == name).unwrap()
}

/// A file's name begins with `accepted-` or `rejected-`. Checking that keeps an input from going stale unnoticed.
fn replay_regressions(target: &Target) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("regressions").join(target.name);
    let files: Vec<_> = fs::read_dir(&folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display())).collect();
    assert!(!files.is_empty(), "{} is empty", folder.display());
    for file in files.into_iter().map(Result::unwrap) {
        let name = file.file_name().into_string().unwrap();
        let input = fs::read(file.path()).unwrap();
        let is_accepted = catch_unwind(|| (target.attempt)(&input)).unwrap_or_else(|_| panic!("on {name}"));
        let verdict = if is_accepted { "accepted" } else { "rejected" };
        assert_eq!(name.split('-').next(), Some(verdict), "{name} was {verdict}");
    }
}

fn try_mutations(target: &Target, count: u64) {
    let attempt = |input: &[u8]| {
        catch_unwind(|| (target.attempt)(input)).unwrap_or_else(|_| panic!("on b\"{}\"", input.escape_ascii()))
    };
    let seeds = (target.seeds)();
    let accepted = (0..count).filter(|&number| attempt(&mutate(&seeds, number))).count() as u64;
    assert!(accepted > count / 50, "only {accepted} of {count} got past the parser");
}

/// Returns a seed with up to three mutations. `number` decides which seed and which mutations.
fn mutate(seeds: &[Vec<u8>], number: u64) -> Vec<u8> {
    let mut draws = 0_u8;
    let mut below = |count: usize| {
        draws += 1;
        xxh3_64_with_seed(&[draws], number) as usize % count.max(1)
    };
    let mut bytes = seeds[below(seeds.len())].clone();
    for _ in 0..=number % 3 {
        let at = below(bytes.len());
        let Some(&old) = bytes.get(at) else { break };
        // Most stored bytes are small numbers, and a near miss is what gets past a verifier.
        match below(7) {
            0 => bytes[at] = old.wrapping_add(1),
            1 => bytes[at] = old.wrapping_sub(1),
            2 => bytes[at] = below(8) as u8,
            3 => bytes[at] ^= 1 << below(8),
            4 => bytes[at] = below(256) as u8,
            _ => {
                let other = &seeds[below(seeds.len())];
                let piece = other.iter().skip(below(other.len())).take(below(12));
                bytes.splice(at..bytes.len().min(at + below(4)), piece.copied());
            }
        }
    }
    bytes
}
