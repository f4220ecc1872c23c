//! The targets that take stored bytes. The header is put on here, so no change is stopped by the checksum.

use std::sync::LazyLock;

use flowc_vm::{Program, Run};
use xxhash_rust::xxh3::xxh3_64;

use crate::{run, seeds, text};

/// The magic number and the version, and then the checksum.
const CHECKSUM: std::ops::Range<usize> = 8..16;

/// The flows of the conformance suite that compile alone, each with what its snapshots begin with.
static PROGRAMS: LazyLock<Vec<(Program, Vec<u8>)>> = LazyLock::new(|| {
    let with_prefix = |program: Program| {
        let mut prefix = run::start(&program, program.entries().next()?)?.snapshot();
        // The program's hash is two LEB128 numbers.
        let last = (CHECKSUM.end..prefix.len()).filter(|&at| prefix[at] < 0x80).nth(1)?;
        prefix.truncate(last + 1);
        Some((program, prefix))
    };
    let compiled = |flow: &String| flowc_compiler::compile(&text::sources(flow)).ok();
    seeds::FLOWS.iter().filter_map(compiled).filter_map(|compiled| with_prefix(compiled.program)).collect()
});

fn sealed(prefix: &[u8], body: &[u8]) -> Vec<u8> {
    let mut bytes = [prefix, body].concat();
    let checksum = xxh3_64(&bytes[CHECKSUM.end..]);
    bytes[CHECKSUM].copy_from_slice(&checksum.to_le_bytes());
    bytes
}

/// A `.flowb` file without its header.
pub fn flowb(body: &[u8]) -> bool {
    let Ok(program) = Program::from_bytes(&sealed(b"\x89FLOWB\x01\0checksum", body)) else { return false };
    program.disassemble();
    program.requesting_nodes().for_each(drop);
    for (entry, is_traced) in program.entries().zip([false, true, false]) {
        let Some(mut run) = run::start(&program, entry) else { continue };
        run.set_trace(is_traced);
        run::finish(&program, run, 2_000, |run| run::restored(&program, &run));
    }
    true
}

/// Two bytes that choose a program, and a snapshot from after its program's hash.
pub fn snapshot(bytes: &[u8]) -> bool {
    let Some((choice, body)) = bytes.split_first_chunk() else { return false };
    let (program, prefix) = &PROGRAMS[usize::from(u16::from_le_bytes(*choice)) % PROGRAMS.len()];
    let Ok(mut run) = Run::restore(program, &sealed(prefix, body)) else { return false };
    run.set_limits(run::limits());
    run.pending().for_each(|request| drop(run.check_reply(request.id(), &"yes".into())));
    run::finish(program, run, 2_000, |run| {
        run.snapshot();
        run
    });
    let mut stopped = Run::restore(program, &sealed(prefix, body)).expect("it was restored above");
    assert!(stopped.stop("enough").result().is_err());
    true
}

pub(crate) fn program_seeds() -> Vec<Vec<u8>> {
    PROGRAMS.iter().map(|(program, _)| program.to_bytes().split_off(CHECKSUM.end)).collect()
}

/// Each program's first few stops.
pub(crate) fn snapshot_seeds() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for (choice, (program, prefix)) in (0_u16..).zip(PROGRAMS.iter()) {
        let mut stops = 0;
        let keep = |run: Run| {
            stops += 1;
            if stops <= 12 {
                seeds.push([&choice.to_le_bytes(), &run.snapshot()[prefix.len()..]].concat());
            }
            run
        };
        let run = program.entries().next().and_then(|entry| run::start(program, entry));
        run.and_then(|run| run::finish(program, run, 6, keep));
    }
    seeds
}
