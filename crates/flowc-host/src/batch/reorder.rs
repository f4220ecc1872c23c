//! Puts results back into the order of the input.
//!
//! While one row is slow, the results of later rows pile up. They are held in memory up to a limit, and then in a
//! temporary file. So a slow row neither stops the others nor makes memory grow with their results.
//!
//! The results of interrupted rows are written only to fill the gaps before a finished row.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use super::output::Output;
use super::results::{Part, decode};

const MEMORY_LIMIT: usize = 32 << 20;

pub(super) struct Reorder {
    /// The index of the next row to write.
    next_index: u64,
    /// The highest index at which a part of finished rows has begun.
    last_finished_index: Option<u64>,
    /// The parts that wait for their turn, by their first index, each with its number of rows.
    held: BTreeMap<u64, (u64, Held)>,
    /// How many more bytes may be held in memory.
    memory_left: usize,
    /// It has no name, so the system removes it when it is closed.
    file: Option<File>,
    parts_in_file: usize,
}

enum Held {
    InMemory(Vec<u8>),
    InFile { offset: u64, length: usize },
}

impl Default for Reorder {
    fn default() -> Self {
        Reorder::with_memory(MEMORY_LIMIT)
    }
}

impl Reorder {
    fn with_memory(memory_left: usize) -> Reorder {
        Reorder {
            next_index: 0,
            last_finished_index: None,
            held: BTreeMap::new(),
            memory_left,
            file: None,
            parts_in_file: 0,
        }
    }

    /// Takes a part, and writes all results whose turn has come.
    pub(super) fn add(&mut self, part: Part, output: &mut dyn Output) -> io::Result<()> {
        if !part.is_interrupted {
            self.last_finished_index = self.last_finished_index.max(Some(part.first_index));
        }
        if part.first_index == self.next_index && self.is_next_wanted() {
            self.write(part.count, &part.bytes, output)?;
        } else {
            let held = self.hold(part.bytes).map_err(in_temporary_file)?;
            self.held.insert(part.first_index, (part.count, held));
        }
        while self.is_next_wanted()
            && let Some((count, held)) = self.held.remove(&self.next_index)
        {
            let bytes = self.release(held).map_err(in_temporary_file)?;
            self.write(count, &bytes, output)?;
        }
        Ok(())
    }

    fn is_next_wanted(&self) -> bool {
        Some(self.next_index) <= self.last_finished_index
    }

    fn write(&mut self, count: u64, bytes: &[u8], output: &mut dyn Output) -> io::Result<()> {
        self.next_index += count;
        decode(bytes).try_for_each(|result| output.write(&result))
    }

    fn hold(&mut self, bytes: Vec<u8>) -> io::Result<Held> {
        if let Some(left) = self.memory_left.checked_sub(bytes.capacity()) {
            self.memory_left = left;
            return Ok(Held::InMemory(bytes));
        }
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile()?),
        };
        let offset = file.seek(SeekFrom::End(0))?;
        file.write_all(&bytes)?;
        self.parts_in_file += 1;
        Ok(Held::InFile { offset, length: bytes.len() })
    }

    fn release(&mut self, held: Held) -> io::Result<Vec<u8>> {
        match held {
            Held::InMemory(bytes) => {
                self.memory_left += bytes.capacity();
                Ok(bytes)
            }
            Held::InFile { offset, length } => {
                let (file, mut bytes) = (self.file.as_mut().expect("it holds this part"), vec![0; length]);
                file.seek(SeekFrom::Start(offset))?;
                file.read_exact(&mut bytes)?;
                self.parts_in_file -= 1;
                self.file.take_if(|_| self.parts_in_file == 0);
                Ok(bytes)
            }
        }
    }
}

fn in_temporary_file(error: io::Error) -> io::Error {
    io::Error::other(format!("a temporary file in {}: {error}", std::env::temp_dir().display()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::batch::queue::Place;
    use crate::batch::results::Results;
    use crate::batch::{RowResult, RowStatus};

    fn shuffled_rows() -> impl Strategy<Value = Vec<(usize, bool)>> {
        let rows = prop::collection::vec(prop::bool::weighted(0.7), 0..60);
        rows.prop_map(|rows| Vec::from_iter(rows.into_iter().enumerate())).prop_shuffle()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn rows_come_out_in_order_up_to_the_last_finished_one(rows in shuffled_rows(), memory in 0..600usize) {
            let mut results = Results::new(true);
            for &(index, is_finished) in &rows {
                let place = Place { index: index as u64, line: index as u64 + 1, input_bytes: 0, key: None };
                let row = format!(r#"{{"n":{index}}}"#);
                match is_finished {
                    true => results.add(place, row.as_bytes(), None, |_, _| RowStatus::Done),
                    false => results.add_interrupted(place, row.as_bytes()),
                }
            }
            let (mut reorder, mut written) = (Reorder::with_memory(memory), Vec::new());
            let mut output = |result: &RowResult<'_>| {
                let index = result.fields().get("n").unwrap().as_i64().unwrap() as usize;
                written.push((index, result.status() == RowStatus::Done));
                Ok(())
            };
            results.take().into_iter().for_each(|part| reorder.add(part, &mut output).unwrap());

            let mut expected = rows;
            expected.sort_unstable();
            expected.truncate(expected.iter().rposition(|&(_, is_finished)| is_finished).map_or(0, |last| last + 1));
            prop_assert_eq!(written, expected);
        }
    }
}
