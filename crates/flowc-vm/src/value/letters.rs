//! Finds letters in UTF-8 by their position, at a cost that does not grow with the length of the text.

use std::sync::OnceLock;

use super::{Repr, Value};

/// Text of this many bytes or more is always a [`LongText`].
pub(super) const LONG: usize = 4096;

const BLOCK: usize = 1024;

/// Text that can be appended to, and that knows where its letters are.
pub(crate) struct LongText {
    text: String,
    /// How many letters begin before the end of each whole block of bytes. Most text is never asked.
    marks: OnceLock<Vec<usize>>,
}

impl LongText {
    pub fn new(text: String) -> Self {
        LongText { text, marks: OnceLock::new() }
    }

    #[inline]
    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn push_str(&mut self, tail: &str) {
        self.text.push_str(tail);
        if let Some(marks) = self.marks.get_mut() {
            *marks = marked(&self.text, std::mem::take(marks));
        }
    }

    fn marks(&self) -> &[usize] {
        self.marks.get_or_init(|| marked(&self.text, Vec::new()))
    }
}

/// Completes the marks of a text's beginning.
fn marked(text: &str, mut marks: Vec<usize>) -> Vec<usize> {
    let mut letters = marks.last().copied().unwrap_or(0);
    marks.extend(text.as_bytes()[marks.len() * BLOCK..].chunks_exact(BLOCK).map(|block| {
        letters += count(block);
        letters
    }));
    marks
}

fn begins_letter(byte: u8) -> bool {
    byte as i8 >= -0x40
}

fn count(bytes: &[u8]) -> usize {
    if bytes.is_ascii() { bytes.len() } else { bytes.iter().filter(|&&byte| begins_letter(byte)).count() }
}

/// A text as a sequence of letters.
#[derive(Clone, Copy, Default)]
pub(crate) struct Letters<'a> {
    pub text: &'a str,
    marks: &'a [usize],
    /// How many there are.
    pub count: usize,
}

impl Value {
    /// Its letters, if it is text.
    pub(crate) fn letters(&self) -> Option<Letters<'_>> {
        let marks = if let Repr::Long(long) = &self.0 { long.marks() } else { &[] };
        let mut letters = Letters { text: self.as_str()?, marks, count: 0 };
        letters.count = letters.before(letters.text.len());
        Some(letters)
    }
}

impl<'a> Letters<'a> {
    /// The most bytes that one of these operations reads.
    pub fn cost(&self) -> usize {
        self.text.len().min(LONG)
    }

    /// The letters `from..to`, which are within the text.
    pub fn slice(&self, from: usize, to: usize) -> &'a str {
        &self.text[self.offset(from)..self.offset(to)]
    }

    /// How many letters begin before a byte.
    pub fn before(&self, offset: usize) -> usize {
        let blocks = self.marks.len().min(offset / BLOCK);
        self.before_block(blocks) + count(&self.text.as_bytes()[blocks * BLOCK..offset])
    }

    /// The byte at which a letter begins.
    pub fn offset(&self, letter: usize) -> usize {
        if self.count == self.text.len() {
            return letter;
        }
        let blocks = self.marks.partition_point(|&letters| letters <= letter);
        let mut beginnings = (blocks * BLOCK..self.text.len()).filter(|&at| begins_letter(self.text.as_bytes()[at]));
        beginnings.nth(letter - self.before_block(blocks)).unwrap_or(self.text.len())
    }

    fn before_block(&self, block: usize) -> usize {
        block.checked_sub(1).map_or(0, |last| self.marks[last])
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn positions_are_those_of_a_plain_walk(
            parts in prop::collection::vec((prop::sample::select(&["a", "é", "aé€😀", "😀"][..]), 0..900_usize), 0..8),
        ) {
            let mut value = Value::from("");
            for (part, times) in parts {
                value.append_text(&part.repeat(times));
                if times % 2 == 0 {
                    value.letters();
                }
            }
            let letters = value.letters().unwrap();
            let offsets: Vec<_> = letters.text.char_indices().map(|(at, _)| at).chain([letters.text.len()]).collect();
            prop_assert_eq!(letters.count, offsets.len() - 1);
            for (letter, &offset) in offsets.iter().enumerate().rev().step_by(7) {
                prop_assert_eq!((letters.offset(letter), letters.before(offset)), (offset, letter));
            }
        }
    }
}
