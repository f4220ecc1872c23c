//! Converts between the compiler's positions and the protocol's.
//!
//! The compiler uses file names and byte offsets. The protocol uses URIs, lines, and columns in UTF-16 code units. A
//! [`PositionConverter`] lives for one request, and builds the line index of each file when it first needs it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use flowc_compiler::Sources;
use flowc_compiler::tooling;
use gen_lsp_types::{Location, Position, Range, Uri};
use line_index::{LineIndex, TextSize, WideEncoding, WideLineCol};

use crate::uris::Uris;

/// The line index of one file. `skipped` is the length of a byte-order mark that the editor does not count.
struct Lines {
    index: LineIndex,
    skipped: usize,
}

/// Converts the positions of one project.
pub(crate) struct PositionConverter<'a> {
    root: &'a Path,
    sources: &'a Sources,
    /// The text of each open file.
    open: &'a BTreeMap<PathBuf, String>,
    uris: &'a Uris,
    lines: BTreeMap<String, Lines>,
}

impl<'a> PositionConverter<'a> {
    pub fn new(root: &'a Path, sources: &'a Sources, open: &'a BTreeMap<PathBuf, String>, uris: &'a Uris) -> Self {
        PositionConverter { root, sources, open, uris, lines: BTreeMap::new() }
    }

    fn lines(&mut self, file: &str) -> &Lines {
        self.lines.entry(file.to_owned()).or_insert_with(|| {
            let text = self.sources.text(file).unwrap_or_default();
            let is_open = self.open.contains_key(&self.root.join(file));
            let shown = text.strip_prefix('\u{feff}').filter(|_| !is_open).unwrap_or(text);
            // In the protocol, a carriage return alone also ends a line.
            let normalised = shown.split("\r\n").map(|part| part.replace('\r', "\n")).collect::<Vec<_>>().join("\r\n");
            Lines { index: LineIndex::new(&normalised), skipped: text.len() - shown.len() }
        })
    }

    /// Returns the byte offset of a position. A position beyond the end of its line means the end of that line.
    pub fn offset(&mut self, file: &str, position: Position) -> Option<usize> {
        let text = self.sources.text(file)?;
        let Lines { index, skipped } = self.lines(file);
        let line = std::ops::Range::<usize>::from(index.line(position.line)?);
        let length = text[*skipped..][line.clone()].trim_end_matches(['\r', '\n']).len();
        let wide = WideLineCol { line: position.line, col: position.character.min(length as u32) };
        let column = index.to_utf8(WideEncoding::Utf16, wide)?.col as usize;
        Some(text.floor_char_boundary(skipped + line.start + column.min(length)))
    }

    pub fn range(&mut self, file: &str, span: std::ops::Range<usize>) -> Range {
        let Lines { index, skipped } = self.lines(file);
        let [start, end] = [span.start, span.end].map(|offset| {
            let narrow = index.try_line_col(TextSize::new(offset.saturating_sub(*skipped) as u32));
            let wide = narrow.and_then(|narrow| index.to_wide(WideEncoding::Utf16, narrow));
            wide.map(|wide| Position::new(wide.line, wide.col)).unwrap_or_default()
        });
        Range { start, end }
    }

    pub fn uri(&self, file: &str) -> Option<Uri> {
        self.uris.of(&self.root.join(file))
    }

    pub fn location(&mut self, tooling::Location { file, span }: tooling::Location<'_>) -> Option<Location> {
        Some(Location { uri: self.uri(file)?, range: self.range(file, span) })
    }
}
