//! Cuts the input stream into batches of lines. The workers tell it how many lines a batch should have.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};

use flowc_system::files::SIZE_LIMIT;

use super::results::Results;

/// The size of one read, which is also about the most that a batch of several lines holds.
const READ_SIZE: usize = 256 << 10;

/// How many parts of a batch's results may wait for their turn before its worker has to.
const WAITING_PARTS: usize = 4;

pub(super) struct Batch {
    pub(super) first_line: u64,
    text: Vec<u8>,
    lines: Vec<Line>,
    pub(super) results: SyncSender<Results>,
}

/// The length of a line in the input. Its bytes are kept only if that is within the limit.
struct Line(u64);

impl Batch {
    /// Each line's length in the input, and its bytes unless there were too many.
    pub(super) fn lines(&self) -> impl ExactSizeIterator<Item = (u64, Option<&[u8]>)> {
        let mut rest = self.text.as_slice();
        self.lines.iter().map(move |&Line(length)| match length {
            0..=SIZE_LIMIT => (length, rest.split_off(..length as usize)),
            _ => (length, None),
        })
    }
}

/// Reads until the input ends or nobody wants more.
pub(super) fn read_batches(
    input: impl Read,
    batch_lines: &AtomicUsize,
    batches: &Sender<Batch>,
    in_order: &SyncSender<Receiver<Results>>,
) -> io::Result<()> {
    let mut input = BufReader::with_capacity(READ_SIZE, input);
    let mut first_line = 1;
    loop {
        let (mut text, mut lines) = (Vec::new(), Vec::new());
        let wanted = batch_lines.load(Ordering::Relaxed);
        // Only a batch's first line may wait for input, so that a slow pipe holds back no line that has arrived.
        while lines.is_empty() || (lines.len() < wanted && input.buffer().contains(&b'\n')) {
            match read_line(&mut input, &mut text)? {
                0 => return Ok(()),
                length => lines.push(Line(length)),
            }
        }
        let (results, receiver) = mpsc::sync_channel(WAITING_PARTS);
        let next_line = first_line + lines.len() as u64;
        if in_order.send(receiver).is_err() || batches.send(Batch { first_line, text, lines, results }).is_err() {
            return Ok(());
        }
        first_line = next_line;
    }
}

/// Appends a line to `text`, or skips it if it is too long. Returns its length either way.
fn read_line(input: &mut impl BufRead, text: &mut Vec<u8>) -> io::Result<u64> {
    let before = text.len();
    let mut length = input.take(SIZE_LIMIT + 1).read_until(b'\n', text)? as u64;
    if length > SIZE_LIMIT {
        if text.last() != Some(&b'\n') {
            length += input.skip_until(b'\n')? as u64;
        }
        text.truncate(before);
        text.shrink_to_fit();
    }
    Ok(length)
}
