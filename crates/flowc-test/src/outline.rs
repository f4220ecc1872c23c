//! Finds the position of each value of a YAML document in its text, so that a value can be replaced in place.

use std::ops::Range;

use granit_parser::{Event, Parser, ScalarStyle, Span, StructureStyle};

use flowc_system::files::BYTE_ORDER_MARK;

pub(super) struct Outline {
    /// Without the comments and blank lines after the value. It is empty for a value that was left blank.
    pub(super) range: Range<usize>,
    pub(super) line: usize,
    pub(super) column: usize,
    pub(super) kind: Kind,
}

pub(super) enum Kind {
    /// A plain or quoted scalar, with its text.
    Scalar(String),
    /// An alias, or a scalar after `|` or `>`.
    Other,
    Sequence {
        items: Vec<Outline>,
        in_brackets: bool,
    },
    Mapping {
        entries: Vec<(Outline, Outline)>,
        in_brackets: bool,
    },
}

impl Outline {
    /// `text` must have been read as data before, which bounds its nesting.
    pub(super) fn read(text: &str) -> Option<Outline> {
        let body = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
        let locate = |span: Span| {
            let range = span.byte_range()?;
            Some(range.start + (text.len() - body.len())..range.end + (text.len() - body.len()))
        };
        let mut open: Vec<(Outline, Vec<Outline>)> = Vec::new();
        for event in Parser::new_from_str(body) {
            let (event, span) = event.ok()?;
            let outline =
                |kind| Some(Outline { range: locate(span)?, line: span.start.line(), column: span.start.col(), kind });
            let mut complete = match event {
                Event::Scalar { style: ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. }, .. }
                | Event::Alias { .. } => outline(Kind::Other)?,
                Event::Scalar { value, .. } => outline(Kind::Scalar(value.into_owned()))?,
                Event::SequenceStart { style, .. } => {
                    let in_brackets = style == StructureStyle::Flow;
                    open.push((outline(Kind::Sequence { items: Vec::new(), in_brackets })?, Vec::new()));
                    continue;
                }
                Event::MappingStart { style, .. } => {
                    let in_brackets = style == StructureStyle::Flow;
                    open.push((outline(Kind::Mapping { entries: Vec::new(), in_brackets })?, Vec::new()));
                    continue;
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                    let (collection, children) = open.pop()?;
                    collection.close(children, locate(span)?.start, text)
                }
                _ => continue,
            };
            complete.range.end = complete.range.start + text.get(complete.range.clone())?.trim_end().len();
            let Some((parent, siblings)) = open.last_mut() else { return Some(complete) };
            if let (Kind::Mapping { .. }, Some(key), 1) = (&parent.kind, siblings.last(), siblings.len() % 2)
                && complete.is_blank(text)
            {
                let place = key.after_colon(text).unwrap_or(key.range.end);
                complete.range = place..place;
            }
            siblings.push(complete);
        }
        None
    }

    fn close(mut self, children: Vec<Outline>, end_event: usize, text: &str) -> Outline {
        let last_end = children.last().map_or(self.range.end, |last| last.range.end);
        let (Kind::Sequence { in_brackets, .. } | Kind::Mapping { in_brackets, .. }) = self.kind else { return self };
        // The pair in `[a: 1]` is a mapping in flow style that has no brackets of its own.
        let has_brackets = in_brackets && text[self.range.start..].starts_with(['[', '{']);
        self.range.end = if has_brackets { end_event + 1 } else { last_end };
        let mut children = children.into_iter();
        match &mut self.kind {
            Kind::Sequence { items, .. } => items.extend(children),
            Kind::Mapping { entries, .. } => {
                entries.extend(std::iter::from_fn(|| children.next().zip(children.next())))
            }
            _ => {}
        }
        self
    }

    /// The parser places a value that was left out on some token nearby.
    fn is_blank(&self, text: &str) -> bool {
        matches!(self.kind, Kind::Scalar(_)) && matches!(&text[self.range.clone()], "" | ":" | "," | "}" | "]")
    }

    /// For a key, the place just after its colon.
    pub(super) fn after_colon(&self, text: &str) -> Option<usize> {
        let rest = text[self.range.end..].trim_start().strip_prefix(':')?;
        Some(text.len() - rest.len())
    }

    /// The key of this name in a mapping, and its value.
    pub(super) fn entry(&self, key: &str) -> Option<&(Outline, Outline)> {
        let Kind::Mapping { entries, .. } = &self.kind else { return None };
        entries.iter().find(|(name, _)| matches!(&name.kind, Kind::Scalar(name) if name == key))
    }

    /// The items of the list under `key`.
    pub(super) fn items_of(&self, key: &str) -> &[Outline] {
        match self.entry(key) {
            Some((_, Outline { kind: Kind::Sequence { items, .. }, .. })) => items,
            _ => &[],
        }
    }
}
