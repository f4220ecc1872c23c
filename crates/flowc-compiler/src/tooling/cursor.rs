//! Finds which field of a file a place is in.

use super::mend::{blanked, line_at, mend};
use crate::document::{self, Item, Key, Scalar};
use crate::shape::{FILE, Field, Kind, NODES, Shape};

/// A name that is put at the cursor, so that the parser has something to find there.
pub(super) const CURSOR: &str = "flowcCursor0";

/// What stands at a place.
pub(super) struct Spot<'d> {
    /// That of the value, or of the map whose key it is.
    pub kind: Kind,
    pub scalar: Scalar<'d>,
    /// The map, if it is one of its keys.
    pub map: Option<Item<'d>>,
    /// The innermost field around it.
    pub field: Option<&'static Field>,
    pub node: Option<(Key<'d>, Item<'d>)>,
}

pub(super) fn shape_of_node(node: Item<'_>) -> Option<&'static Shape> {
    let name = node.get("type")?.text();
    NODES.iter().find(|shape| shape.name == name)
}

pub(super) fn spot_at(root: Item<'_>, offset: usize) -> Option<Spot<'_>> {
    let holds = |item: &Item<'_>| item.span().range().contains(&offset);
    let (mut item, mut kind, mut field, mut node) = (root, Kind::Record(&FILE), None, None);
    loop {
        kind = match kind {
            Kind::Node => shape_of_node(item).map_or(kind, Kind::Record),
            Kind::RecordOr(shape, _) if item.as_map().is_some() => Kind::Record(shape),
            Kind::RecordOr(_, other) => *other,
            _ => kind,
        };
        if let Some(mut items) = item.as_list() {
            item = items.find(holds)?;
            kind = if let Kind::List(element) = kind { *element } else { kind };
            continue;
        }
        let Some(mut entries) = item.as_map() else {
            return Some(Spot { kind, scalar: item.as_scalar()?, map: None, field, node });
        };
        let (key, value) = entries.find(|(key, value)| key.span().range().contains(&offset) || holds(value))?;
        field = match kind {
            Kind::Record(shape) => shape.field(key.text()),
            Kind::Node => NODES[0].field("type").filter(|field| field.name == key.text()),
            _ => field,
        };
        if key.span().range().contains(&offset) {
            return Some(Spot { kind, scalar: key.scalar(), map: Some(item), field, node });
        }
        kind = match kind {
            Kind::Record(_) | Kind::Node => field?.kind,
            Kind::Map(_, value) => *value,
            _ => kind,
        };
        node = if matches!(kind, Kind::Node) { Some((key, value)) } else { node };
        item = value;
    }
}

/// Puts [`CURSOR`] at `offset`, completes the line in some way that parses, and calls `found` with that text.
pub(super) fn with_cursor<T>(name: &str, text: &str, offset: usize, found: impl Fn(&str, Spot<'_>) -> T) -> Option<T> {
    let line = line_at(text, offset);
    let (before, after) = (text.get(line.start..offset)?, text.get(offset..line.end)?);
    let (quote, brackets) = unclosed(before);
    let past_quote = after.strip_prefix(&quote).unwrap_or(after);
    // As it is; as a key; with all that is open closed; and each with the comma that a line of JSON may yet lack.
    let endings = [
        after.to_owned(),
        format!("{quote}: {past_quote}"),
        format!("{quote}{past_quote}"),
        format!("{quote}{brackets}"),
        format!("{quote}: {brackets}"),
        format!("{quote}{past_quote},"),
        format!("{quote}: ,{past_quote}"),
    ];
    let attempt = |text: &str| {
        let distinct = endings.iter().enumerate().filter(|(at, ending)| !endings[..*at].contains(ending));
        distinct.into_iter().find_map(|(_, ending)| {
            let text = [&text[..line.start], before, CURSOR, ending, &text[line.end..]].concat();
            // YAML takes all JSON, and a value that has no quotes yet.
            let document = document::parse("as.yaml", &text, &mut Vec::new())?;
            // Within braces, a key with no colon would run on into the next line's.
            let spot = spot_at(document.root(), offset)
                .filter(|it| it.map.is_none() || it.scalar.span().range().end <= line_at(&text, offset).end);
            Some(found(&text, spot?))
        })
    };
    attempt(text).or_else(|| {
        let without = blanked(text, line.clone());
        attempt(&mend(name, &without).filter(|mended| *mended != without)?)
    })
}

/// What would close the quote, and the brackets, that are open at the end of `line`.
fn unclosed(line: &str) -> (String, String) {
    let (mut quote, mut brackets, mut previous) = (None, Vec::new(), ',');
    let mut letters = line.chars();
    while let Some(letter) = letters.next() {
        let starts_value = ":-,[{".contains(previous);
        match (quote, letter) {
            (Some('"'), '\\') => _ = letters.next(),
            (Some(open), _) => quote = (letter != open).then_some(open),
            // In single quotes, a quote is written twice.
            (None, '"' | '\'') if starts_value || previous == '\'' => quote = Some(letter),
            (None, '[') if starts_value => brackets.push(']'),
            (None, '{') if starts_value => brackets.push('}'),
            (None, _) => _ = brackets.pop_if(|closer| *closer == letter),
        }
        previous = if letter.is_whitespace() { previous } else { letter };
    }
    (quote.into_iter().collect(), brackets.into_iter().rev().collect())
}
