//! The limit on the size of a whole project, which bounds the compiler's time and memory.
//!
//! A limit in bytes would not do that. A byte of an expression costs a hundred times as much as a byte of a prompt, and
//! some fields are compiled once for each place that uses them. So size is measured in *parts*, which approximate
//! tokens, and such fields are counted once for each copy.

use std::sync::LazyLock;

use flowc_vm::bytecode::MAX_NAME;

use super::Reader;
use crate::diagnostic::{Code, Finding, Report};
use crate::document::Item;
use crate::ir::{EntryName, File, FileId, Node, NodeKind, Project};
use crate::span::{Name, Span};

const MAX_PARTS: usize = 10_000_000;

/// Counts the parts of a value: one for each key and value, one for each space and each 32 bytes of a text, and three
/// for each punctuation character.
pub(super) fn parts(item: Item<'_>) -> usize {
    match (item.as_list(), item.as_map()) {
        (Some(items), _) => 1 + items.map(parts).sum::<usize>(),
        (_, Some(entries)) => 1 + entries.map(|(key, value)| parts_of_text(key.text()) + parts(value)).sum::<usize>(),
        _ => parts_of_text(item.text()),
    }
}

pub(super) fn parts_of_text(text: &str) -> usize {
    static OF_BYTE: LazyLock<[u8; 256]> = LazyLock::new(|| {
        let of_byte = |byte: u8| u8::from(byte.is_ascii_whitespace()) + 3 * u8::from(byte.is_ascii_punctuation());
        std::array::from_fn(|byte| of_byte(byte as u8))
    });
    let of_byte = &*OF_BYTE;
    1 + text.len() / 32 + text.bytes().map(|byte| usize::from(of_byte[usize::from(byte)])).sum::<usize>()
}

/// The number of parts that have been counted so far.
#[derive(Default)]
pub(super) struct Size(usize);

impl Size {
    pub fn exceeds_limit(&self) -> bool {
        self.0 > MAX_PARTS
    }

    /// Adds parts, and returns a finding if they are the first to exceed the limit.
    pub fn add(&mut self, parts: usize, span: Span) -> Option<Finding> {
        let had_exceeded = self.exceeds_limit();
        self.0 = self.0.saturating_add(parts);
        (self.exceeds_limit() && !had_exceeded).then(|| {
            let message = format!("the project is larger than the limit of {} million parts", MAX_PARTS / 1_000_000);
            Finding::new(Code::Limit, span, message).help(
                "a key, value or word is one part, and a punctuation character three; `input` and `params` count again at each call, `static` at each output, \
                 `global` at each `ask`, and a default or a prompt file at each use",
            )
        })
    }

    /// Adds the extra copies of the fields that are compiled more than once.
    pub fn add_copies(&mut self, project: &Project, report: &mut Report) {
        for (id, file) in (0..).map(FileId).zip(&project.files) {
            let globals = global_parts(file);
            for node in &file.nodes {
                report.add(id, self.add(parts_of_copies(node, globals, project), node.id.span));
            }
        }
    }
}

fn global_parts(file: &File) -> usize {
    file.nodes.iter().filter_map(|node| node.global.as_ref()).map(|global| global.parts).sum()
}

/// Counts the extra parts that a node causes to be compiled: the declarations of each entry that it calls, its `static`
/// again for each output after the first, and the `globals` parts of its file if it asks the user.
fn parts_of_copies(node: &Node, globals: usize, project: &Project) -> usize {
    let of_entry =
        |name: &EntryName| match name.entry.map(|entry| &project.start(&project.entries[entry.0 as usize]).kind) {
            Some(NodeKind::Start { tool_size, .. }) if matches!(node.kind, NodeKind::Agent(_)) => *tool_size,
            Some(NodeKind::Start { input, params, .. }) => input.len() + params.len(),
            _ => 0,
        };
    let static_variables = if node.static_size > 0 { node.static_size * node.outputs().skip(1).count() } else { 0 };
    let interruptions = if node.asks_user() { globals } else { 0 };
    node.entry_names().into_iter().map(of_entry).sum::<usize>() + static_variables + interruptions
}

impl Reader<'_, '_> {
    /// Reports and truncates a name that is too long, because the name is copied wherever its node or entry is referred
    /// to.
    pub(super) fn limit_length(&mut self, name: &mut Name, what: &str) {
        if name.text.len() > MAX_NAME {
            self.report(Finding::new(
                Code::Limit,
                name.span,
                format!("{what} is longer than the limit of {MAX_NAME} bytes"),
            ));
            name.text = name.text[..name.text.floor_char_boundary(MAX_NAME)].into();
        }
    }
}
