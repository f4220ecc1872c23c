//! Warns of a template in a place that is literal, such as `model: "${dictionary.model}"` or a key of a map.
//!
//! The check follows the schema, so it covers every field that holds text or data. A name never contains braces, but
//! prose and data may, for example as a pattern that the flow fills in itself. [`Evidence`] says how much a text must
//! show before it is reported.

use super::Reader;
use crate::diagnostic::{Code, Finding, excerpt};
use crate::document::{Item, Key, Scalar};
use crate::schema::{self, Kind, RecordSchema};
use crate::syntax::lookalike::is_word_character;
use crate::syntax::{SYSTEM_VARIABLES, is_identifier, is_root};

/// What a template must contain to be taken for a mistake.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Evidence {
    /// Nothing, because the field holds a name.
    None,
    /// A variable of the file, or a store.
    Variable,
    /// A store, as in `dictionary.name`, or a system variable.
    Store,
}

impl<'d> Reader<'_, 'd> {
    /// Checks one field of a map for templates that are not filled in, and for text that a comment cuts off.
    pub(super) fn check_literal_field(&mut self, owner: &RecordSchema, field: &schema::Field, item: Item<'d>) {
        match field.kind {
            Kind::Template | Kind::Dynamic if item.is_null() => return self.check_comment(item),
            Kind::Text | Kind::Data | Kind::List(Kind::Text) | Kind::Map(_, Kind::Data) => {}
            Kind::List(Kind::RecordOr(_, Kind::Text)) => {}
            _ => return,
        }
        let evidence = match field.name {
            // `jsonPath` is checked once it has parsed. The others are not used, or have a syntax of their own.
            "type" | "code" | "jsonPath" | "position" | "id" | "sourceNodeId" | "sourceNodeType" | "$schema" => return,
            "description" if owner.field("dataType").is_none() => return self.check_comment(item),
            "const" | "description" | "pattern" => Evidence::Store,
            // A default with text around its braces may be a pattern.
            "defaultValue" if !item.text().starts_with(['{', '$']) => Evidence::Store,
            "defaultValue" | "extractionPrompt" | "prompt" | "options" | "stop" | "enumValues" | "value" | "label" => {
                Evidence::Variable
            }
            _ => Evidence::None,
        };
        let has_records = matches!(field.kind, Kind::List(Kind::RecordOr(..)));
        self.check_literal_value(field.name, item, evidence, has_records);
    }

    fn check_literal_value(&mut self, field: &str, item: Item<'d>, evidence: Evidence, has_records: bool) {
        if let Some(items) = item.as_list() {
            items.for_each(|item| self.check_literal_value(field, item, evidence, has_records));
        } else if let Some(entries) = item.as_map() {
            for (key, item) in entries.filter(|_| !has_records) {
                self.check_literal_key(key);
                self.check_literal_value(field, item, evidence, false);
            }
        } else {
            if evidence != Evidence::None {
                self.check_comment(item);
            }
            item.as_text().inspect(|scalar| self.check_literal_text(field, scalar, evidence));
        }
    }

    pub(super) fn check_literal_text(&mut self, field: &str, scalar: &Scalar<'_>, evidence: Evidence) {
        let text = scalar.text();
        let path = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).or(text.strip_prefix('$'));
        // A tool may well be called `dictionary.lookup`, but a model or a person is not.
        let path = path.or(matches!(field, "model" | "provider" | "effort" | "to").then_some(text)).map(str::trim);
        let is_store_path = path.is_some_and(|path| {
            path.split_once('.').is_some_and(|(root, keys)| is_root(root) && keys.split('.').all(is_identifier))
        });
        let Some(template) = (if is_store_path { Some(text) } else { self.template_in(text, evidence) }) else {
            return;
        };
        let help = match field {
            "model" | "provider" | "effort" | "baseUrl" | "fallback" | "name" | "to" | "approve" => {
                "to choose while running, use a `switch` node that leads to one node for each choice"
            }
            "const" | "defaultValue" => "compute the value in a `var` node",
            "extractionPrompt" | "description" => "put the values of a run in the agent's `prompts`",
            _ => "write the value itself",
        };
        let message = format!("`{field}` is literal, so `{}` is not filled in", excerpt(template));
        self.report(Finding::new(Code::StoredAsText, scalar.text_span(), message).help(help));
    }

    /// Checks a key of a map that is data.
    pub(super) fn check_literal_key(&mut self, key: Key<'d>) {
        let text = key.text();
        if !text.bytes().any(|byte| matches!(byte, b'{' | b'<')) {
            return;
        }
        // Mail services take substitutions under keys such as `{{name}}`.
        let evidence = if text.contains("{{ ") { Evidence::Variable } else { Evidence::Store };
        if let Some(template) = self.template_in(text, evidence) {
            let message = format!("a key is literal, so `{}` is not filled in", excerpt(template));
            let help = "to compute a key, write the whole map as an expression, as in `{{ {name: 1} }}`";
            self.report(Finding::new(Code::StoredAsText, key.span(), message).help(help));
        }
    }

    /// Returns the first placeholder or `{{ … }}` in the text that has the required evidence.
    fn template_in<'t>(&self, text: &'t str, evidence: Evidence) -> Option<&'t str> {
        let mut rest = text;
        loop {
            rest = &rest[rest.bytes().position(|byte| matches!(byte, b'$' | b'{'))?..];
            let closer = match rest.as_bytes() {
                [b'{', b'{', ..] => "}}",
                [b'$', b'{', next, ..] if *next != b'{' => "}",
                [b'$', b'<', ..] => ">",
                _ => {
                    rest = &rest[1..];
                    continue;
                }
            };
            let length = rest[2..].find(closer)?;
            let (template, inside) = (&rest[..2 + length + closer.len()], &rest[2..2 + length]);
            let mut paths = inside.split(|character| !is_word_character(character) && character != '.');
            let is_known = paths.any(|path| match path.split_once('.').unwrap_or((path, "")) {
                (root, keys) if is_root(root) => !keys.is_empty(),
                (root, _) => SYSTEM_VARIABLES.contains(&root) || evidence != Evidence::Store && self.is_variable(root),
            });
            if is_known || evidence == Evidence::None {
                return Some(template);
            }
            rest = &rest[template.len()..];
        }
    }
}
