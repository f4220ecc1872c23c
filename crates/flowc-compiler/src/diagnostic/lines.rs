//! Converts byte offsets to lines and columns.
//!
//! Columns count characters, so converting an offset means scanning text. A table of line starts would not bound that
//! work, because a minified JSON file is one long line. This module instead remembers the position of every 256th byte,
//! and builds that table only as far as it is needed.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Position {
    pub line: u32,
    pub column: u32,
}

const STRIDE: usize = 256;

/// The line index of one file. It stores the position of every `STRIDE`th byte.
pub(crate) struct Lines<'a> {
    text: &'a [u8],
    checkpoints: Vec<Position>,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Lines<'a> {
        Lines { text: text.as_bytes(), checkpoints: vec![Position { line: 1, column: 1 }] }
    }

    pub fn position(&mut self, offset: u32) -> Position {
        let offset = (offset as usize).min(self.text.len());
        while self.checkpoints.len() <= offset / STRIDE {
            let next = self.advance(self.checkpoints.len() - 1, self.checkpoints.len() * STRIDE);
            self.checkpoints.push(next);
        }
        self.advance(offset / STRIDE, offset)
    }

    fn advance(&self, checkpoint: usize, offset: usize) -> Position {
        let mut position = self.checkpoints[checkpoint];
        for at in checkpoint * STRIDE..offset {
            match self.text[at] {
                b'\r' if self.text.get(at + 1) == Some(&b'\n') => {}
                b'\n' | b'\r' => position = Position { line: position.line + 1, column: 1 },
                // Neither the continuation bytes of a character nor a byte-order mark count as a column.
                0x80..=0xbf => {}
                0xef if at == 0 && self.text.starts_with("\u{feff}".as_bytes()) => {}
                _ => position.column += 1,
            }
        }
        position
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_characters_and_every_kind_of_line_end() {
        let text = format!("\u{feff}a\r\nb\rc\n{}d", "é".repeat(1000));
        let mut lines = Lines::new(&text);
        for (character, line, column) in [('d', 4, 1001), ('a', 1, 1), ('b', 2, 1), ('c', 3, 1)] {
            assert_eq!(lines.position(text.find(character).unwrap() as u32), Position { line, column });
        }
    }
}
