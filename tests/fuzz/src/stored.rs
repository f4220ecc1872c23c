//! The targets for stored formats: compiled programs and snapshots.
//!
//! A stored file begins with a header that holds a checksum, which would reject almost every mutation. So a fuzz input
//! leaves the header out, and the target adds a valid one. Mutations then reach the decoder and the verifier.

use std::sync::LazyLock;

use flowc_vm::{Program, Run};
use xxhash_rust::xxh3::xxh3_64;

use crate::{run, seeds, text};

/// Where a header has its checksum, which follows the magic number and the version.
const CHECKSUM: std::ops::Range<usize> = 8..16;

/// A program that snapshots can be restored into.
struct SeedProgram {
    /// A hash of the source text. It lets a saved fuzz input name the same program after other flows are added.
    id: u16,
    program: Program,
    /// The bytes that each of its snapshots begins with: the header and the program's hash.
    prefix: Vec<u8>,
}

/// The seed flows that compile alone, in order of id.
static PROGRAMS: LazyLock<Vec<SeedProgram>> = LazyLock::new(|| {
    let compile = |flow: &String| {
        let program = flowc_compiler::compile(&text::sources(flow)).ok()?.program;
        let mut prefix = run::start(&program, program.entries().next()?)?.snapshot();
        // The program's hash is two LEB128 numbers.
        let last = (CHECKSUM.end..prefix.len()).filter(|&at| prefix[at] < 0x80).nth(1)?;
        prefix.truncate(last + 1);
        Some(SeedProgram { id: xxh3_64(flow.as_bytes()) as u16, program, prefix })
    };
    let mut programs: Vec<_> = seeds::FLOWS.iter().filter_map(compile).collect();
    programs.sort_by_key(|program| program.id);
    programs.dedup_by_key(|program| program.id);
    programs
});

/// The header of a `.flowb` file in the current format version.
static PROGRAM_HEADER: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let compiled = flowc_compiler::compile(&text::sources("nodes: {main: {type: start, label: Main}}"));
    compiled.expect("the flow is valid").program.to_bytes()[..CHECKSUM.end].to_vec()
});

/// Joins a prefix and a body, and corrects the checksum in the prefix.
fn with_checksum(prefix: &[u8], body: &[u8]) -> Vec<u8> {
    let mut bytes = [prefix, body].concat();
    let checksum = xxh3_64(&bytes[CHECKSUM.end..]);
    bytes[CHECKSUM].copy_from_slice(&checksum.to_le_bytes());
    bytes
}

/// The input is a `.flowb` file without its header.
pub fn flowb(body: &[u8]) -> bool {
    let Ok(program) = Program::from_bytes(&with_checksum(&PROGRAM_HEADER, body)) else { return false };
    program.disassemble();
    program.requesting_nodes().for_each(drop);
    for (entry, is_traced) in program.entries().zip([false, true, false]) {
        let Some(mut run) = run::start(&program, entry) else { continue };
        run.set_trace(is_traced);
        run::finish(&program, run, 2_000, |run| run::restored(&program, &run));
    }
    true
}

/// The input is two bytes that choose a program by its id, and then a snapshot without its header and program hash.
pub fn snapshot(bytes: &[u8]) -> bool {
    let Some((choice, body)) = bytes.split_first_chunk() else { return false };
    let nearest = PROGRAMS.partition_point(|program| program.id < u16::from_le_bytes(*choice));
    let SeedProgram { program, prefix, .. } = &PROGRAMS[nearest % PROGRAMS.len()];
    let Ok(mut run) = Run::restore(program, &with_checksum(prefix, body)) else { return false };
    run.set_limits(run::limits());
    run.pending().for_each(|request| drop(run.check_reply(request.id(), &"yes".into())));
    run::finish(program, run, 2_000, |run| {
        run.snapshot();
        run
    });
    let mut stopped = Run::restore(program, &with_checksum(prefix, body)).expect("it was restored above");
    assert!(stopped.stop("enough").result().is_err());
    true
}

pub(crate) fn program_seeds() -> Vec<Vec<u8>> {
    PROGRAMS.iter().map(|seed| seed.program.to_bytes().split_off(CHECKSUM.end)).collect()
}

/// Returns snapshots of each program at its first few stops.
pub(crate) fn snapshot_seeds() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for SeedProgram { id, program, prefix } in PROGRAMS.iter() {
        let mut stops = 0;
        let keep = |run: Run| {
            stops += 1;
            if stops <= 12 {
                seeds.push([&id.to_le_bytes(), &run.snapshot()[prefix.len()..]].concat());
            }
            run
        };
        let run = program.entries().next().and_then(|entry| run::start(program, entry));
        run.and_then(|run| run::finish(program, run, 6, keep));
    }
    seeds
}
