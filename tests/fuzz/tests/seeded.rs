//! Each fuzz target on its seeds, on its past faults, and on changes to the seeds that are the same in every run.

use std::fs;
use std::panic::catch_unwind;
use std::path::Path;

use flowc_fuzz::TARGETS;
use xxhash_rust::xxh3::xxh3_64_with_seed;

macro_rules! targets {
    ($($name:ident: $changed:literal,)*) => {$(
        #[test]
        fn $name() {
            search(stringify!($name), $changed);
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

fn search(name: &str, changed: u64) {
    let target = TARGETS.iter().find(|target| target.name == name).unwrap();
    let attempt = |input: &[u8]| {
        catch_unwind(|| (target.attempt)(input)).unwrap_or_else(|_| panic!("on b\"{}\"", input.escape_ascii()))
    };
    let past = Path::new(env!("CARGO_MANIFEST_DIR")).join("regressions").join(name);
    for file in fs::read_dir(past).into_iter().flatten() {
        attempt(&fs::read(file.unwrap().path()).unwrap());
    }
    let seeds = (target.seeds)();
    let accepted = (0..changed).filter(|&number| attempt(&change(&seeds, number))).count() as u64;
    assert!(accepted > changed / 50, "only {accepted} of {changed} got past the parser");
}

/// A seed with up to three changes.
fn change(seeds: &[Vec<u8>], number: u64) -> Vec<u8> {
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
