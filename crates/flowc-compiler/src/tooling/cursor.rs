//! Finds which field of a flow file the cursor is in, and what the schema expects there.
//!
//! [`target_at`] walks down the document and the schema together until it reaches the offset. While the user is typing,
//! the line at the cursor often does not parse, or has nothing at the cursor to find. So [`with_cursor`] inserts a
//! marker name, and tries several ways of closing the line until the file parses.

use super::recovery::{blanked, line_at, repair};
use crate::document::{self, Item, Key, Scalar};
use crate::schema::{FILE, Field, Kind, NODES, RecordSchema};

/// The marker that is inserted at the cursor, so that the parser finds a name there.
pub(super) const CURSOR: &str = "flowcCursor0";

/// The scalar at a position, with its context.
pub(super) struct CursorTarget<'d> {
    /// The schema of the value. For a key, it is the schema of the map.
    pub kind: Kind,
    pub scalar: Scalar<'d>,
    /// The map, if the scalar is one of its keys.
    pub map: Option<Item<'d>>,
    /// The innermost field that contains the scalar.
    pub field: Option<&'static Field>,
    /// The node that contains the scalar. In `defaults`, it is the first node that may inherit the field.
    pub node: Option<(Key<'d>, Item<'d>)>,
    /// The map of the node, or of the node type's defaults, that contains the scalar.
    pub owner: Option<Item<'d>>,
}

pub(super) fn schema_of_node(node: Item<'_>) -> Option<&'static RecordSchema> {
    schema_of_type(node.get("type")?.text())
}

pub(super) fn schema_of_type(name: &str) -> Option<&'static RecordSchema> {
    NODES.iter().find(|schema| schema.name == name)
}

pub(super) fn target_at(root: Item<'_>, offset: usize) -> Option<CursorTarget<'_>> {
    let holds = |item: &Item<'_>| item.span().range().contains(&offset);
    let (mut item, mut kind, mut field, mut node) = (root, Kind::Record(&FILE), None, None);
    let mut owner = None;
    loop {
        kind = match kind {
            Kind::Node => schema_of_node(item).map_or(kind, Kind::Record),
            Kind::RecordOr(schema, _) if item.as_map().is_some() => Kind::Record(schema),
            Kind::RecordOr(_, other) => *other,
            _ => kind,
        };
        if let Some(mut items) = item.as_list() {
            item = items.find(holds)?;
            kind = if let Kind::List(element) = kind { *element } else { kind };
            continue;
        }
        let Some(mut entries) = item.as_map() else {
            return Some(CursorTarget { kind, scalar: item.as_scalar()?, map: None, field, node, owner });
        };
        let (key, value) = entries.find(|(key, value)| key.span().range().contains(&offset) || holds(value))?;
        field = match kind {
            Kind::Record(schema) | Kind::DefaultsOf(schema) => schema.field(key.text()),
            Kind::Node => NODES[0].field("type").filter(|field| field.name == key.text()),
            _ => field,
        };
        if key.span().range().contains(&offset) {
            return Some(CursorTarget { kind, scalar: key.scalar(), map: Some(item), field, node, owner });
        }
        if let Kind::DefaultsOf(schema) = kind {
            let mut nodes = root.get("nodes").and_then(Item::as_map).into_iter().flatten();
            let is_of_type = |item| schema_of_node(item).is_some_and(|own| own.name == schema.name);
            node = nodes.find(|(_, item)| is_of_type(*item) && item.get(key.text()).is_none());
        }
        kind = match kind {
            Kind::Record(_) | Kind::Node | Kind::DefaultsOf(_) => field?.kind,
            Kind::Defaults => Kind::DefaultsOf(schema_of_type(key.text())?),
            Kind::Map(_, value) => *value,
            _ => kind,
        };
        node = if matches!(kind, Kind::Node) { Some((key, value)) } else { node };
        owner = if matches!(kind, Kind::Node | Kind::DefaultsOf(_)) { Some(value) } else { owner };
        item = value;
    }
}

/// Inserts [`CURSOR`] at `offset`, completes the line so that the file parses, and calls `found` with the resulting
/// text.
pub(super) fn with_cursor<T>(
    name: &str,
    text: &str,
    offset: usize,
    found: impl Fn(&str, CursorTarget<'_>) -> T,
) -> Option<T> {
    let line = line_at(text, offset);
    let (before, after) = (text.get(line.start..offset)?, text.get(offset..line.end)?);
    let (quote, brackets) = unclosed(before);
    let past_quote = after.strip_prefix(&quote).unwrap_or(after);
    // Try the line unchanged, then as a key, then with its quotes and brackets closed, and then with the comma that a
    // line of JSON may still lack.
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
            // The file is parsed as YAML even if it is JSON, because YAML also accepts a value that has no quotes yet.
            let document = document::parse("as.yaml", &text, &mut Vec::new())?;
            // Inside braces, a key with no colon would be joined to the key on the next line.
            let target = target_at(document.root(), offset)
                .filter(|it| it.map.is_none() || it.scalar.span().range().end <= line_at(&text, offset).end);
            Some(found(&text, target?))
        })
    };
    attempt(text).or_else(|| {
        let without = blanked(text, line.clone());
        attempt(&repair(name, &without).filter(|repaired| *repaired != without)?)
    })
}

/// Returns the text that closes the open quote at the end of `line`, and the text that closes its open brackets.
fn unclosed(line: &str) -> (String, String) {
    let (mut quote, mut brackets, mut previous) = (None, Vec::new(), ',');
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        let starts_value = ":-,[{".contains(previous);
        match (quote, character) {
            (Some('"'), '\\') => _ = characters.next(),
            (Some(open), _) => quote = (character != open).then_some(open),
            // Inside single quotes, a quote is escaped by doubling it.
            (None, '"' | '\'') if starts_value || previous == '\'' => quote = Some(character),
            (None, '[') if starts_value => brackets.push(']'),
            (None, '{') if starts_value => brackets.push('}'),
            (None, _) => _ = brackets.pop_if(|closer| *closer == character),
        }
        previous = if character.is_whitespace() { previous } else { character };
    }
    (quote.into_iter().collect(), brackets.into_iter().rev().collect())
}
