//! The base cost of each instruction, in steps.
//!
//! The step limit bounds a run's time only if every step takes a bounded time. Most instructions cost one step, but an
//! instruction that is itself large costs more, for example one that follows a long path or compares long keys. The
//! cost is computed from the instruction's encoded size, so the same rule covers every instruction, even in a hand-made
//! file.
//!
//! Work that depends on run-time data is charged separately, through the [`Meter`](crate::limits::Meter).

use super::{Image, Key, Part, Sink, Source};
use crate::wire::{Encoder, Wire};

/// An instruction costs one more step for every this many bytes of its size.
const BYTES_PER_STEP: usize = 256;

/// Looking up a key costs as much as comparing this many bytes, in addition to the key's own length.
const LOOKUP_BYTES: usize = 32;

/// Returns the cost of the instruction at each address.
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
