//! Builds a [`Document`] from the events of a parser.
//!
//! The YAML parser and the JSON reader both call this builder, so the two formats follow the same rules. It resolves
//! the types of unquoted scalars, aliases and `<<` merges, reports duplicate keys, and enforces the limits on nesting
//! and size. It keeps the open collections on a stack of its own, so deep input cannot overflow the native stack.
//!
//! It also rejects some valid YAML that the author cannot have meant, such as an unquoted `{{ x }}`, which YAML reads
//! as a map.

// A `Finding` is a large error type, but at most one is returned per file.
#![allow(clippy::result_large_err)]

use std::collections::hash_map::Entry;

use foldhash::{HashMap, HashSet};

use super::errors::{self, Reason};
use super::{Document, Key, Kind, MAX_BYTES, MAX_NESTING, Node, Style, core_schema, quoted};
use crate::diagnostic::{Code, Finding, excerpt};
use crate::span::Span;

pub(super) struct Builder<'s, 'b> {
    document: Document<'s>,
    /// The sorted offsets of the values that were already reported and then overwritten.
    blanked: &'b [u32],
    /// The children read so far of every collection in `open`, outermost first. At the end, it holds the root.
    pending: Vec<u32>,
    open: Vec<Open>,
    anchors: HashMap<usize, Anchored>,
    /// How many bytes the aliases so far would add if they were expanded.
    expansion: usize,
    /// The keys in a `{…}` map that have no `:` after them.
    lone_keys: HashSet<u32>,
    findings: Vec<Finding>,
}

struct Open {
    is_map: bool,
    is_flow: bool,
    span: Span,
    anchor: usize,
    first_child: usize,
    first_finding: usize,
    expansion_before: usize,
    /// The nesting depth of the deepest child.
    height: usize,
}

#[derive(Clone, Copy)]
struct Anchored {
    node: u32,
    bytes: usize,
    height: usize,
}

impl<'s, 'b> Builder<'s, 'b> {
    pub fn new(source: &'s str, blanked: &'b [u32]) -> Self {
        // A flow file has about one key or value for every ten bytes.
        let expected = (source.len() / 10).min(1 << 16);
        Builder {
            document: Document {
                source,
                decoded: String::new(),
                nodes: Vec::with_capacity(expected),
                big_integers: Vec::new(),
                children: Vec::with_capacity(expected),
                root: 0,
            },
            blanked,
            pending: Vec::new(),
            open: Vec::new(),
            anchors: HashMap::default(),
            expansion: 0,
            lone_keys: HashSet::default(),
            findings: Vec::new(),
        }
    }

    pub fn is_open(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn has_root(&self) -> bool {
        self.open.is_empty() && !self.pending.is_empty()
    }

    pub fn finish(mut self, findings: &mut Vec<Finding>) -> Document<'s> {
        if self.pending.is_empty() {
            self.add(Kind::Null, Span::default(), 0);
        }
        findings.append(&mut self.findings);
        Document { root: self.pending[0], ..self.document }
    }

    /// Returns the findings so far, when parsing cannot continue.
    pub fn abandon(self) -> Vec<Finding> {
        self.findings
    }

    fn add(&mut self, kind: Kind, span: Span, anchor: usize) {
        let node = self.document.nodes.len() as u32;
        self.document.nodes.push(Node { span, kind });
        self.pending.push(node);
        if anchor != 0 {
            self.anchors.insert(anchor, Anchored { node, bytes: span.range().len(), height: 0 });
        }
    }

    /// Adds a value that was left out, as in `next:`.
    pub fn blank(&mut self, span: Span, anchor: usize, tag: Option<&str>) {
        let mut span = Span { start: span.start, end: span.start };
        let parent = self.open.last().filter(|open| open.is_map && (self.pending.len() - open.first_child) % 2 == 1);
        if let (Some(parent), Some(&key)) = (parent, self.pending.last()) {
            span = self.document.nodes[key as usize].span;
            if parent.is_flow && !self.document.source[span.end as usize..].trim_start().starts_with(':') {
                self.lone_keys.insert(key);
            }
        }
        let empty_text = Kind::Text { style: Style::Plain, decoded: true, range: Span::default() };
        self.add(if tag == Some("str") { empty_text } else { Kind::Null }, span, anchor);
    }

    pub fn scalar(&mut self, text: &str, style: Style, mut span: Span, anchor: usize, tag: Option<&str>) {
        let written = &self.document.source[span.range()];
        if style == Style::Block && !text.trim().is_empty() {
            // The parser's span includes the indentation of the next line.
            span.end = span.start + written.trim_end_matches(' ').len() as u32;
        }
        let typed = if tag.map_or(style == Style::Plain, |tag| tag != "str") {
            core_schema::resolve(text, &mut self.document.big_integers)
        } else {
            None
        };
        let kind = match typed {
            _ if self.blanked.binary_search(&span.start).is_ok() => Kind::Invalid,
            _ if style == Style::Plain
                && let Some(finding) = errors::cut_by_comment(self.document.source, span) =>
            {
                self.findings.push(finding);
                Kind::Invalid
            }
            Some(Kind::Float(float)) if !float.is_finite() && !self.expects_key() => {
                let message = format!("`{}` is not a finite number", excerpt(text));
                let finding = Finding::new(Code::InvalidValue, span, message).help("in quotes, it is text");
                self.findings.push(finding.fix("quote it", span, quoted(text)));
                Kind::Invalid
            }
            Some(kind) => kind,
            None => self.text(text, style, span),
        };
        if let Some(tag) = tag
            && !matches!(
                (tag, kind),
                ("str", _)
                    | ("null", Kind::Null)
                    | ("bool", Kind::Bool(_))
                    | ("int" | "float", Kind::Integer(_) | Kind::BigInteger(_))
                    | ("float", Kind::Float(_) | Kind::Invalid)
            )
        {
            self.findings.push(Finding::new(
                Code::InvalidValue,
                span,
                format!("this value does not match its tag, `!!{tag}`"),
            ));
            return self.add(Kind::Invalid, span, anchor);
        }
        self.add(kind, span, anchor);
    }

    pub fn expects_key(&self) -> bool {
        self.open.last().is_some_and(|open| open.is_map && (self.pending.len() - open.first_child).is_multiple_of(2))
    }

    fn text(&mut self, text: &str, style: Style, span: Span) -> Kind {
        let quote = usize::from(matches!(style, Style::SingleQuoted | Style::DoubleQuoted));
        let body = span.start as usize + quote..(span.end as usize).saturating_sub(quote);
        if self.document.source.get(body.clone()) == Some(text) {
            return Kind::Text { style, decoded: false, range: Span::of(body) };
        }
        let start = self.document.decoded.len();
        self.document.decoded.push_str(text);
        Kind::Text { style, decoded: true, range: Span::of(start..start + text.len()) }
    }

    pub fn alias(&mut self, anchor: usize, span: Span) -> Result<(), Finding> {
        let Some(&Anchored { node, bytes, height }) = self.anchors.get(&anchor) else {
            self.findings.push(Finding::new(Code::Syntax, span, "this alias is inside the value that it refers to"));
            self.add(Kind::Invalid, span, 0);
            return Ok(());
        };
        self.expansion += bytes;
        if self.document.source.len() + self.expansion > MAX_BYTES {
            return Err(errors::too_large(span).help("each alias counts as a copy of the value that it refers to"));
        }
        if self.open.len() + height > MAX_NESTING {
            return Err(errors::too_deep(span));
        }
        self.raise(height);
        self.pending.push(node);
        Ok(())
    }

    fn raise(&mut self, height: usize) {
        if let Some(parent) = self.open.last_mut() {
            parent.height = parent.height.max(height);
        }
    }

    pub fn open(&mut self, is_map: bool, is_flow: bool, span: Span, anchor: usize) -> Result<(), Finding> {
        if self.open.len() == MAX_NESTING {
            return Err(errors::too_deep(span));
        }
        self.open.push(Open {
            is_map,
            is_flow,
            span,
            anchor,
            first_child: self.pending.len(),
            first_finding: self.findings.len(),
            expansion_before: self.expansion,
            height: 0,
        });
        Ok(())
    }

    pub fn close(&mut self, end: Span) {
        let Some(open) = self.open.pop() else { return };
        let start = open.span.start;
        // The parser ends a block where the next value begins, but the comments and blank lines before that are not
        // part of it.
        let last = self.pending.last().map(|&node| self.document.nodes[node as usize].span.end);
        let span =
            Span { start, end: last.filter(|&last| !open.is_flow && last > start).unwrap_or(end.end).max(start) };
        let bytes = (end.end.max(start) - start) as usize + self.expansion - open.expansion_before;

        let kind = if open.is_map {
            self.map(&open, span)
        } else {
            let first = self.document.children.len();
            self.document.children.extend_from_slice(&self.pending[open.first_child..]);
            Kind::List { children: Span::of(first..self.document.children.len()) }
        };
        self.pending.truncate(open.first_child);
        let (node, height) = (self.document.nodes.len() as u32, open.height + 1);
        self.add(kind, span, 0);
        self.raise(height);
        if open.anchor != 0 {
            self.anchors.insert(open.anchor, Anchored { node, bytes, height });
        }
    }

    fn map(&mut self, open: &Open, span: Span) -> Kind {
        if let Some(reason) = self.meant_as_text(open, span) {
            self.findings.truncate(open.first_finding);
            self.findings.push(errors::needs_quotes(self.document.source, span, reason));
            return Kind::Invalid;
        }
        let mut children = std::mem::take(&mut self.document.children);
        let first = children.len();
        let mut merges = Vec::new();
        let mut lossy = false;
        let mut seen = Keys::for_map_of((self.pending.len() - open.first_child) / 2);
        for pair in self.pending[open.first_child..].chunks_exact(2) {
            let key = Key(self.document.item(pair[0]));
            let error = match key.0.node.kind {
                Kind::Invalid => None,
                Kind::List { .. } | Kind::Map { .. } => {
                    Some(Finding::new(Code::Syntax, key.0.span(), format!("a key cannot be {}", key.0.describe())))
                }
                _ if self.lone_keys.contains(&pair[0]) => Some(errors::lone_key(key.text(), key.span())),
                Kind::Text { style: Style::Plain, .. } if key.text() == "<<" => {
                    merges.push((children.len(), pair[1]));
                    continue;
                }
                _ => match seen.insert(key) {
                    Some(earlier) => Some(duplicate(key, earlier)),
                    None => {
                        children.extend_from_slice(pair);
                        continue;
                    }
                },
            };
            self.findings.extend(error);
            lossy = true;
        }
        drop(seen);
        self.document.children = children;
        if !merges.is_empty() {
            lossy |= !self.merge(first, &merges);
        }
        Kind::Map { children: Span::of(first..self.document.children.len()), lossy }
    }

    /// Recognises `{{ x }}` and `{ a + 1 }`, which are maps in YAML but were meant as expressions.
    fn meant_as_text(&self, open: &Open, span: Span) -> Option<Reason> {
        let first_key = self.pending.get(open.first_child).filter(|_| open.is_flow)?;
        if self.document.source[span.range()].starts_with("{{") {
            return Some(Reason::Expression);
        }
        let lacks_space = || errors::lacks_space_after_colon(self.document.item(*first_key).text());
        (self.lone_keys.contains(first_key) && !lacks_space()).then_some(Reason::Computed)
    }

    /// Applies the `<<` merges of the last map, whose children start at `first`. Returns false if something could not
    /// be merged.
    ///
    /// The merged entries go where the `<<` is. The map's own keys take precedence, and then those that were merged
    /// earlier.
    fn merge(&mut self, first: usize, merges: &[(usize, u32)]) -> bool {
        let document = &self.document;
        let text = |key: u32| document.item(key).text();
        let mut seen: HashSet<&str> = document.children[first..].iter().step_by(2).map(|&key| text(key)).collect();
        let mut entries = Vec::new();
        let mut copied = first;
        let mut is_complete = true;
        for (position, value) in merges {
            entries.extend_from_slice(&document.children[copied..*position]);
            copied = *position;
            let sources = match document.nodes[*value as usize].kind {
                Kind::List { children } => &document.children[children.range()],
                _ => std::slice::from_ref(value),
            };
            for source in sources.iter().map(|&source| document.item(source)) {
                let Kind::Map { children, lossy } = source.node.kind else {
                    if !source.is_invalid() {
                        let message = format!("`<<` merges maps, but this is {}", source.describe());
                        self.findings.push(Finding::new(Code::InvalidValue, source.span(), message));
                    }
                    is_complete = false;
                    continue;
                };
                is_complete &= !lossy;
                let pairs = document.children[children.range()].chunks_exact(2);
                entries.extend(pairs.filter(|pair| seen.insert(text(pair[0]))).flatten());
            }
        }
        self.document.children.splice(first..copied, entries);
        is_complete
    }
}

/// A set of the keys of one map. Most maps are so small that a linear search is faster than hashing.
#[expect(clippy::large_enum_variant, reason = "the point of `Few` is to stay on the stack")]
enum Keys<'d> {
    Few(smallvec::SmallVec<[(&'d str, Key<'d>); 8]>),
    Many(HashMap<&'d str, Key<'d>>),
}

impl<'d> Keys<'d> {
    fn for_map_of(length: usize) -> Self {
        if length <= 8 {
            Keys::Few(smallvec::SmallVec::new())
        } else {
            Keys::Many(HashMap::with_capacity_and_hasher(length, Default::default()))
        }
    }

    /// Adds `key`, or returns the earlier key that has the same text.
    fn insert(&mut self, key: Key<'d>) -> Option<Key<'d>> {
        let text = key.text();
        match self {
            Keys::Few(keys) => match keys.iter().find(|(other, _)| *other == text) {
                Some(&(_, earlier)) => return Some(earlier),
                None => keys.push((text, key)),
            },
            Keys::Many(keys) => match keys.entry(text) {
                Entry::Occupied(earlier) => return Some(*earlier.get()),
                Entry::Vacant(entry) => _ = entry.insert(key),
            },
        }
        None
    }
}

fn duplicate(key: Key, earlier: Key) -> Finding {
    Finding::new(Code::DuplicateKey, key.span(), format!("the key `{}` is written twice", excerpt(key.text())))
        .label(earlier.span(), "first written here")
        .help("remove or rename one of the two")
}
