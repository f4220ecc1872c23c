//! A file's text and, for a flow file, its YAML structure with the position of every part.
//!
//! Mutants are edits of the text, so that all else in the file stays as its author wrote it. A [`Span`] is a piece of
//! that text. An [`Item`] is one entry of a map or one element of a list, and leads to its parent and children.

use std::iter::successors;
use std::ops::Range;

use anyhow::{Context, Result};
use granit_parser::{Event, Parser, ScalarStyle, StructureStyle};

pub struct File {
    pub name: String,
    pub text: String,
    /// The first is the whole document. The list is empty unless this is a flow file.
    items: Vec<ItemData>,
}

/// How a scalar is written.
#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Plain,
    SingleQuoted,
    DoubleQuoted,
    Block,
}

#[derive(Default)]
struct ItemData {
    key: Option<Range<usize>>,
    /// The value as it is written, with any quotes.
    value: Range<usize>,
    style: Option<Style>,
    /// Whether the value is a `[…]` or a `{…}`.
    is_bracketed: bool,
    is_map: bool,
    parent: Option<usize>,
    children: Vec<usize>,
}

impl File {
    pub fn new(name: &str, text: &str) -> Result<File> {
        let items = if name.contains(".flow.") { parse(text)? } else { Vec::new() };
        Ok(File { name: name.to_owned(), text: text.to_owned(), items })
    }

    pub fn is_flow(&self) -> bool {
        !self.items.is_empty()
    }

    pub fn is_script(&self) -> bool {
        self.name.ends_with(".js") || self.name.ends_with(".mjs")
    }

    pub fn span(&self, range: Range<usize>) -> Span<'_> {
        Span { file: self, start: range.start, end: range.end }
    }

    pub fn items(&self) -> impl Iterator<Item = Item<'_>> {
        (1..self.items.len()).map(|index| Item { file: self, index })
    }
}

fn parse(text: &str) -> Result<Vec<ItemData>> {
    let mut items: Vec<ItemData> = Vec::new();
    let mut open: Option<usize> = None;
    let mut key = None;
    for event in Parser::new_from_str(text) {
        let (event, span) = event?;
        let range = span.byte_range().context("the parser gave no position")?;
        let mut item = ItemData { value: range.clone(), parent: open, ..ItemData::default() };
        match event {
            Event::Scalar { .. } if key.is_none() && open.is_some_and(|open| items[open].is_map) => {
                key = Some(range);
                continue;
            }
            Event::Scalar { style, .. } => {
                item.style = Some(match style {
                    ScalarStyle::Plain { .. } => Style::Plain,
                    ScalarStyle::SingleQuoted { .. } => Style::SingleQuoted,
                    ScalarStyle::DoubleQuoted { .. } => Style::DoubleQuoted,
                    _ => Style::Block,
                });
                item.value.end = range.start + text[range].trim_end().len();
            }
            Event::Alias { .. } => {}
            Event::MappingStart { style, .. } | Event::SequenceStart { style, .. } => {
                item.is_bracketed = matches!(style, StructureStyle::Flow);
                item.is_map = matches!(event, Event::MappingStart { .. });
                open = Some(items.len());
            }
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                let closed = open.context("a collection ends that never began")?;
                let last = items[closed].children.last().filter(|_| !items[closed].is_bracketed);
                items[closed].value.end = last.map_or(range.start + 1, |&last| items[last].value.end);
                open = items[closed].parent;
                continue;
            }
            _ => continue,
        }
        item.key = key.take();
        if let Some(parent) = item.parent {
            let index = items.len();
            items[parent].children.push(index);
        }
        items.push(item);
    }
    Ok(items)
}

/// A piece of a file's text.
#[derive(Clone, Copy)]
pub struct Span<'a> {
    pub file: &'a File,
    pub start: usize,
    pub end: usize,
}

impl<'a> Span<'a> {
    pub fn text(self) -> &'a str {
        &self.file.text[self.start..self.end]
    }

    /// A part of this span. The range counts from the span's start.
    pub fn part(self, range: Range<usize>) -> Span<'a> {
        self.file.span(self.start + range.start..self.start + range.end)
    }

    pub fn contains(self, other: Span<'_>) -> bool {
        self.file.name == other.file.name && self.start <= other.start && other.end <= self.end
    }

    /// The whole lines that the span touches.
    pub fn lines(self) -> Span<'a> {
        self.file.span(lines_around(&self.file.text, self.start..self.end))
    }
}

pub fn lines_around(text: &str, range: Range<usize>) -> Range<usize> {
    let start = text[..range.start].rfind('\n').map_or(0, |at| at + 1);
    start..text[range.end..].find('\n').map_or(text.len(), |at| range.end + at)
}

/// One entry of a map, or one element of a list.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub file: &'a File,
    index: usize,
}

impl<'a> Item<'a> {
    fn data(self) -> &'a ItemData {
        &self.file.items[self.index]
    }

    /// The key. For an element of a list it is empty, and lies at the element's start.
    pub fn key_span(self) -> Span<'a> {
        let start = self.data().value.start;
        self.file.span(self.data().key.clone().unwrap_or(start..start))
    }

    pub fn key(self) -> &'a str {
        self.key_span().text()
    }

    /// The value as it is written, with any quotes.
    pub fn value(self) -> Span<'a> {
        self.file.span(self.data().value.clone())
    }

    /// The value without its quotes. Escapes are not resolved.
    pub fn content(self) -> Span<'a> {
        let value = self.value();
        let is_quoted = matches!(self.style(), Some(Style::SingleQuoted | Style::DoubleQuoted));
        if is_quoted { value.part(1..value.text().len() - 1) } else { value }
    }

    pub fn text(self) -> &'a str {
        self.content().text()
    }

    /// A list or a map has no style.
    pub fn style(self) -> Option<Style> {
        self.data().style
    }

    pub fn is_inside_brackets(self) -> bool {
        self.parent().is_some_and(|parent| parent.data().is_bracketed)
    }

    pub fn parent(self) -> Option<Item<'a>> {
        self.data().parent.map(|index| Item { index, ..self })
    }

    pub fn children(self) -> impl Iterator<Item = Item<'a>> {
        self.data().children.iter().map(move |&index| Item { index, ..self })
    }

    pub fn get(self, key: &str) -> Option<Item<'a>> {
        self.children().find(|child| child.key() == key)
    }

    /// The items from the top of the file down to this one.
    fn lineage(self) -> Vec<Item<'a>> {
        let mut items: Vec<_> = successors(Some(self), |item| item.parent()).collect();
        items.pop();
        items.reverse();
        items
    }

    /// The keys from the top of the file down to this item, with `""` for an element of a list.
    pub fn path(self) -> Vec<&'a str> {
        self.lineage().into_iter().map(Item::key).collect()
    }

    /// The path from a node's field down to this item. It is empty outside the fields of nodes.
    pub fn field_path(self) -> Vec<&'a str> {
        match self.path().as_slice() {
            ["nodes", _, rest @ ..] => rest.to_vec(),
            _ => Vec::new(),
        }
    }

    pub fn is_node(self) -> bool {
        matches!(self.path()[..], ["nodes", _])
    }

    /// The node that this item is, or is a part of.
    pub fn node(self) -> Option<Item<'a>> {
        self.lineage().get(1).copied().filter(|item| item.is_node())
    }

    pub fn node_type(self) -> &'a str {
        self.node().and_then(|node| node.get("type")).map_or("", Item::text)
    }

    pub fn is_edge(self) -> bool {
        matches!(self.field_path()[..], ["next" | "onTrue" | "onFalse" | "body" | "onError"] | ["cases", "", "next"])
    }

    /// The node of the same file that this edge leads to. An edge to `.continue` gives none.
    pub fn target(self) -> Option<Item<'a>> {
        self.node()?.parent()?.get(self.text())
    }

    pub fn is_only_child(self) -> bool {
        self.parent().is_some_and(|parent| parent.children().count() == 1)
    }

    /// The text to delete in order to remove this item. If that would leave its parent empty, the parent goes too.
    pub fn removal(self) -> Option<Span<'a>> {
        let parent = self.parent()?;
        let next = parent.children().find(|child| child.index > self.index);
        let previous = parent.children().filter(|child| child.index < self.index).last();
        match (previous, next) {
            (_, Some(next)) => Some(self.file.span(self.key_span().start..next.key_span().start)),
            (Some(previous), None) => Some(self.file.span(previous.value().end..self.value().end)),
            (None, None) => parent.removal(),
        }
    }
}
