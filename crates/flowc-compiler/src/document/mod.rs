//! Parses YAML 1.2 and JSON into a tree in which every value has a source span.
//!
//! [`parse()`] drives a parser, [`build`] turns its events into a [`Document`], and [`errors`] explains its errors.
//! Readers walk the tree through [`Item`], and use [`Scalar`] to map a position inside a string back to the file.
//!
//! The tree is stored in flat vectors. A string borrows its text from the source unless an escape or line folding
//! changed it. An alias is one more reference to the anchored node, so nothing is copied. The limits on nesting and
//! size apply to the tree *after* aliases are expanded, so readers may recurse without counting their depth.

mod build;
mod core_schema;
mod errors;
mod json;
mod parse;
mod scalar;
#[cfg(test)]
mod tests;

use flowc_vm::{Object, Value};

pub(crate) use self::parse::parse;
pub(crate) use self::scalar::{Gap, OwnedScalar, Scalar, Style, quoted};
use crate::span::{Name, Span};

const MAX_NESTING: usize = 128;
/// A longer comment is ignored, because it would be read again at each alias of its value.
const MAX_COMMENT_BYTES: usize = 1000;
pub(crate) const MAX_BYTES: usize = 64 << 20;

pub(crate) struct Document<'s> {
    source: &'s str,
    /// The concatenated text of the strings that differ from their source.
    decoded: String,
    nodes: Vec<Node>,
    /// The elements of every list, and the alternating keys and values of every map, as indexes into `nodes`.
    children: Vec<u32>,
    /// The integers that do not fit in 64 bits.
    big_integers: Vec<Value>,
    root: u32,
}

#[derive(Clone, Copy)]
struct Node {
    span: Span,
    kind: Kind,
}

#[derive(Clone, Copy)]
enum Kind {
    Null,
    Bool(bool),
    Integer(i64),
    /// An index into `big_integers`.
    BigInteger(usize),
    Float(f64),
    Text {
        style: Style,
        decoded: bool,
        range: Span,
    },
    List {
        children: Span,
    },
    Map {
        children: Span,
        lossy: bool,
    },
    Invalid,
}

impl Document<'_> {
    pub fn root(&self) -> Item<'_> {
        self.item(self.root)
    }

    fn item(&self, index: u32) -> Item<'_> {
        Item { document: self, node: &self.nodes[index as usize] }
    }
}

/// One value in a document.
#[derive(Clone, Copy)]
pub(crate) struct Item<'d> {
    document: &'d Document<'d>,
    node: &'d Node,
}

impl<'d> Item<'d> {
    /// Returns the value's span. For a value that was left blank, it is the span of its key.
    pub fn span(self) -> Span {
        self.node.span
    }

    pub fn is_null(self) -> bool {
        matches!(self.node.kind, Kind::Null)
    }

    /// Whether the value could not be read. The error has been reported.
    pub fn is_invalid(self) -> bool {
        matches!(self.node.kind, Kind::Invalid)
    }

    /// Whether the value is a map from which an invalid entry was dropped. The error has been reported.
    pub fn is_lossy(self) -> bool {
        matches!(self.node.kind, Kind::Map { lossy: true, .. })
    }

    pub fn is_number(self) -> bool {
        matches!(self.node.kind, Kind::Integer(_) | Kind::BigInteger(_) | Kind::Float(_))
    }

    pub fn as_bool(self) -> Option<bool> {
        if let Kind::Bool(value) = self.node.kind { Some(value) } else { None }
    }

    pub fn as_number(self) -> Option<f64> {
        match self.node.kind {
            Kind::Integer(value) => Some(value as f64),
            Kind::BigInteger(index) => self.document.big_integers[index].as_f64(),
            Kind::Float(value) => Some(value),
            _ => None,
        }
    }

    /// Returns the value if it is a string.
    pub fn as_text(self) -> Option<Scalar<'d>> {
        if let Kind::Text { .. } = self.node.kind { self.as_scalar() } else { None }
    }

    /// Returns the value if it is a string, a number or a boolean. The last two keep their spelling.
    pub fn as_scalar(self) -> Option<Scalar<'d>> {
        let style = match self.node.kind {
            Kind::Text { style, .. } => style,
            Kind::Bool(_) | Kind::Integer(_) | Kind::BigInteger(_) | Kind::Float(_) => Style::Plain,
            _ => return None,
        };
        Some(Scalar::new(self.text(), self.written(), self.node.span.start, style))
    }

    /// Returns the text of a string, or the source text of any other value.
    pub fn text(self) -> &'d str {
        match self.node.kind {
            Kind::Text { decoded: true, range, .. } => &self.document.decoded[range.range()],
            Kind::Text { decoded: false, range, .. } => &self.document.source[range.range()],
            _ => self.written(),
        }
    }

    fn written(self) -> &'d str {
        &self.document.source[self.node.span.range()]
    }

    /// Returns the offset and the text of the comment that follows unquoted text after one space, or that stands in the
    /// place of a blank value. The text starts with its `#`.
    pub fn comment(self) -> Option<(usize, &'d str)> {
        let source = self.document.source;
        let after = source.get(self.node.span.end as usize..)?;
        let comment = match self.node.kind {
            Kind::Text { style: Style::Plain, .. } => after.strip_prefix(' ')?,
            Kind::Null if self.written().is_empty() => {
                // The parser places a blank element of a list at the end of its line, after the comment.
                let end = self.node.span.end as usize;
                let length = source[..end].bytes().rev().take(MAX_COMMENT_BYTES).position(|byte| byte == b'\n')?;
                source[end - length..].trim_start_matches(' ').strip_prefix("- ")?
            }
            Kind::Null => after.strip_prefix(": ")?,
            _ => return None,
        };
        let rest = comment.strip_prefix('#')?.bytes().chain([b'\n']);
        let length = rest.take(MAX_COMMENT_BYTES).position(|byte| matches!(byte, b'\n' | b'\r'))?;
        Some((source.len() - comment.len(), &comment[..=length]))
    }

    pub fn as_list(self) -> Option<impl ExactSizeIterator<Item = Item<'d>> + Clone> {
        let Kind::List { children } = self.node.kind else { return None };
        Some(self.document.children[children.range()].iter().map(move |&index| self.document.item(index)))
    }

    /// Returns the entries in order, with `<<` merges applied. All keys are scalars, and no two have the same text.
    pub fn as_map(self) -> Option<impl ExactSizeIterator<Item = (Key<'d>, Item<'d>)> + Clone> {
        let Kind::Map { children, .. } = self.node.kind else { return None };
        let pairs = self.document.children[children.range()].chunks_exact(2);
        Some(pairs.map(move |pair| (Key(self.document.item(pair[0])), self.document.item(pair[1]))))
    }

    pub fn get(self, key: &str) -> Option<Item<'d>> {
        self.as_map()?.find(|(candidate, _)| candidate.text() == key).map(|(_, value)| value)
    }

    /// Returns the kind of value as a phrase, for a message that ends in "found …".
    pub fn describe(self) -> &'static str {
        match self.node.kind {
            Kind::Null | Kind::Invalid => "nothing",
            Kind::Bool(_) => "a boolean",
            Kind::Integer(_) | Kind::BigInteger(_) | Kind::Float(_) => "a number",
            Kind::Text { .. } => "text",
            Kind::List { .. } => "a list",
            Kind::Map { .. } => "a map",
        }
    }

    pub fn to_value(self) -> Value {
        match self.node.kind {
            Kind::Null | Kind::Invalid => Value::NULL,
            Kind::Bool(value) => value.into(),
            Kind::Integer(value) => value.into(),
            Kind::BigInteger(index) => self.document.big_integers[index].clone(),
            Kind::Float(value) => Value::from_f64(value).unwrap_or(Value::NULL),
            Kind::Text { .. } => self.text().into(),
            Kind::List { .. } => self.as_list().into_iter().flatten().map(Item::to_value).collect(),
            Kind::Map { .. } => {
                let entries = self.as_map().into_iter().flatten();
                entries.map(|(key, value)| (key.text(), value.to_value())).collect::<Object>().into()
            }
        }
    }
}

/// A key of a map. A key is always text, so `1`, `true` and `null` keep their spelling.
#[derive(Clone, Copy)]
pub(crate) struct Key<'d>(Item<'d>);

impl<'d> Key<'d> {
    pub fn text(self) -> &'d str {
        self.0.text()
    }

    pub fn scalar(self) -> Scalar<'d> {
        self.0.as_scalar().unwrap_or_else(|| Scalar::new(self.text(), self.text(), self.0.span().start, Style::Plain))
    }

    /// Returns the span of the key's text, without quotes.
    pub fn span(self) -> Span {
        self.scalar().text_span()
    }

    pub fn name(self) -> Name {
        self.scalar().name()
    }
}
