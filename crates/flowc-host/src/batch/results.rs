//! Results on their way from a worker to the output.
//!
//! A [`Part`] holds the results of consecutive rows in one buffer, so it is cheap to send and can be put in a file as it
//! is. Each result in it is a header of five numbers, the row, and a line of JSON.

use std::mem;
use std::time::Duration;

use super::output::{RowResult, RowStatus};
use super::queue::Place;
use super::summary::EachSummary;

/// The header has the line, the status, the time in microseconds, and the lengths of the row and of the JSON.
const HEADER_NUMBERS: usize = 5;
const HEADER_SIZE: usize = HEADER_NUMBERS * size_of::<u64>();
const MAX_FIRST_CAPACITY: usize = 1 << 20;
const NO_TIME: u64 = u64::MAX;
const STATUSES: [RowStatus; 4] = [RowStatus::Done, RowStatus::Failed, RowStatus::Waiting, RowStatus::Interrupted];

/// The results of consecutive rows. Either all of them are interrupted, or none is.
pub(super) struct Part {
    pub(super) first_index: u64,
    pub(super) count: u64,
    pub(super) is_interrupted: bool,
    pub(super) bytes: Vec<u8>,
    pub(super) summary: EachSummary,
}

/// Reads the results in the bytes of a part.
pub(super) fn decode(mut bytes: &[u8]) -> impl Iterator<Item = RowResult<'_>> {
    std::iter::from_fn(move || {
        let (numbers, _) = bytes.split_off(..HEADER_SIZE)?.as_chunks();
        let [line, status, time, row_length, json_length] = std::array::from_fn(|at| u64::from_le_bytes(numbers[at]));
        Some(RowResult {
            line,
            status: STATUSES[status as usize],
            time: (time != NO_TIME).then(|| Duration::from_micros(time)),
            row: bytes.split_off(..row_length as usize)?,
            json_line: bytes.split_off(..json_length as usize)?,
        })
    })
}

/// Collects results, in any order, into parts.
pub(super) struct Results {
    parts: Vec<Part>,
    keeps_rows: bool,
    /// The bytes in all parts.
    size: usize,
    /// The capacity of the next part. Quick rows give one large part after another, and growing each would copy it.
    next_capacity: usize,
}

impl Results {
    pub(super) fn new(keeps_rows: bool) -> Results {
        Results { parts: Vec::new(), keeps_rows, size: 0, next_capacity: 0 }
    }

    pub(super) fn size(&self) -> usize {
        self.size
    }

    pub(super) fn take(&mut self) -> Vec<Part> {
        self.next_capacity = if self.parts.len() == 1 { MAX_FIRST_CAPACITY.min(self.size + self.size / 4) } else { 0 };
        self.size = 0;
        mem::take(&mut self.parts)
    }

    /// Adds the result of a finished row. `write` appends its JSON and returns its status, and may add to the totals.
    #[inline]
    pub(super) fn add(
        &mut self,
        place: Place,
        row: &[u8],
        time: Option<Duration>,
        write: impl FnOnce(&mut Vec<u8>, &mut EachSummary) -> RowStatus,
    ) {
        self.append(place, row, time, false, write);
    }

    /// Adds the result that stands in for a row which has not finished.
    pub(super) fn add_interrupted(&mut self, place: Place, row: &[u8]) {
        self.append(place, row, None, true, |json, _| {
            json.extend(format!(r#"{{"status":"interrupted","line":{}}}"#, place.line).bytes());
            RowStatus::Interrupted
        });
    }

    #[inline]
    fn append(
        &mut self,
        place: Place,
        row: &[u8],
        time: Option<Duration>,
        is_interrupted: bool,
        write: impl FnOnce(&mut Vec<u8>, &mut EachSummary) -> RowStatus,
    ) {
        let continues =
            |part: &Part| part.first_index + part.count == place.index && part.is_interrupted == is_interrupted;
        if !self.parts.last().is_some_and(continues) {
            let (bytes, summary) = (Vec::with_capacity(mem::take(&mut self.next_capacity)), EachSummary::default());
            self.parts.push(Part { first_index: place.index, count: 0, is_interrupted, bytes, summary });
        }
        let Part { count, bytes, summary, .. } = self.parts.last_mut().expect("there is a part for this row");
        let (start, row) = (bytes.len(), if self.keeps_rows { row } else { &[] });
        bytes.extend([0; HEADER_SIZE]);
        bytes.extend(row);
        let status = write(bytes, summary);
        bytes.push(b'\n');

        let time = time.map_or(NO_TIME, |time| time.as_micros() as u64);
        let json_length = bytes.len() - start - HEADER_SIZE - row.len();
        let header = [place.line, status as u64, time, row.len() as u64, json_length as u64];
        bytes[start..][..HEADER_SIZE].copy_from_slice(header.map(u64::to_le_bytes).as_flattened());
        self.size += bytes.len() - start;
        *count += 1;
        match status {
            RowStatus::Done => summary.done += 1,
            RowStatus::Failed => summary.failed += 1,
            RowStatus::Waiting => summary.waiting += 1,
            RowStatus::Interrupted => return,
        }
        summary.input_bytes += place.input_bytes;
    }
}
