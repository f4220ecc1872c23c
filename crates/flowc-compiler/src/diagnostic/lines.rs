//! From byte offsets to lines and columns.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Position {
    pub line: u32,
    pub column: u32,
}

const STRIDE: usize = 256;

/// Knows the position of every `STRIDE`th byte, so that a look-up costs the same on a line of any length.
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
                // The later bytes of a character, and the first of a byte-order mark.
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
        for (letter, line, column) in [('d', 4, 1001), ('a', 1, 1), ('b', 2, 1), ('c', 3, 1)] {
            assert_eq!(lines.position(text.find(letter).unwrap() as u32), Position { line, column });
        }
    }
}
