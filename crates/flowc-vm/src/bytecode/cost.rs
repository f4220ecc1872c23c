//! What each instruction costs in steps, before the data that it handles.
//!
//! That is one step, unless the instruction is itself large: it follows a long path, or compares long keys. Working
//! this out from its stored size covers every instruction alike, whoever wrote the program.

use super::{Image, Key, Part, Sink, Source};
use crate::wire::{Encoder, Wire};

const BYTES_PER_STEP: usize = 256;

/// Following a key costs as much as comparing this many bytes of it.
const LOOKUP_BYTES: usize = 32;

pub(crate) fn costs(image: &Image) -> Vec<u32> {
    let of_key = |key: &Key| LOOKUP_BYTES + key.as_bytes().len();
    let of_paths: Vec<usize> =
        image.paths.iter().map(|path| path.steps.iter().map(|step| of_key(&step.key)).sum()).collect();
    let mut encoder = Encoder::default();
    encoder.without_sharing();
    let cost = |op: &super::Op| {
        encoder.bytes.clear();
        op.encode(&mut encoder);
        let mut bytes = encoder.bytes.len();
        op.parts(&mut |_, part| {
            bytes = bytes.saturating_add(match part {
                Part::Source(Source::Path(path)) | Part::Sink(Sink::Path(path)) => of_paths[path as usize],
                Part::Source(Source::Lookup { first, count }) => {
                    image.keys[first as usize..][..count.into()].iter().map(of_key).sum()
                }
                Part::Sink(Sink::Key(key)) => of_key(&image.keys[key as usize]),
                _ => 0,
            });
        });
        u32::try_from(1 + bytes / BYTES_PER_STEP).unwrap_or(u32::MAX)
    };
    image.code.iter().map(cost).collect()
}
