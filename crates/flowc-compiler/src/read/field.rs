//! Reads the fields whose strings have a syntax of their own: templates, dynamic fields, conditions, references and the
//! targets of a `var` node.
//!
//! This module connects the document to the parsers in `syntax`. A field may be a YAML list or map, in which case each
//! string inside it is parsed. The warnings that need the original spelling of a value are also reported here, because
//! the IR does not keep it.

use super::Reader;
use super::record::{FieldValue, Record};
use crate::check::placeholder;
use crate::diagnostic::{Code, Finding, excerpt};
use crate::document::{Item, Key, Scalar, quoted};
use crate::span::{Name, Span};
use crate::syntax::{Condition, ConditionKind, Field, FieldKind, Reference, Scope, Slot, Target};

/// How the strings of a field are parsed.
#[derive(Clone, Copy)]
pub(super) enum Syntax {
    Template,
    Dynamic,
}

impl<'d> Reader<'_, 'd> {
    pub(super) fn field(&mut self, item: Item<'d>, syntax: Syntax) -> Field {
        self.check_comment(item);
        let kind = if let Some(scalar) = item.as_text() {
            return self.text_field(&scalar, syntax);
        } else if let Some(items) = item.as_list() {
            FieldKind::Array(items.map(|item| self.field(item, syntax)).collect())
        } else if let Some(entries) = item.as_map() {
            let entry = |(key, item): (Key<'d>, _)| {
                self.check_literal_key(key);
                (key.name(), self.under_key(key.text(), |reader| reader.field(item, syntax)))
            };
            FieldKind::Object(entries.map(entry).collect())
        } else if item.is_invalid() {
            FieldKind::Invalid
        } else {
            self.check_number_spellings(item);
            FieldKind::Constant(item.to_value())
        };
        Field { span: item.span(), kind }
    }

    pub(super) fn text_field(&mut self, scalar: &Scalar<'_>, syntax: Syntax) -> Field {
        let mut field = match syntax {
            Syntax::Template => self.parser.template(scalar, self.findings),
            Syntax::Dynamic => self.parser.dynamic(scalar, self.findings),
        };
        placeholder::check_field(&field, scalar, self.findings);
        self.check_notation(&mut field, scalar);
        field
    }

    pub(super) fn optional_field(&mut self, record: &Record<'d>, field: &str, syntax: Syntax) -> Option<Field> {
        record.get(field).map(|field_value| self.field(field_value.item, syntax))
    }

    pub(super) fn required_field(&mut self, record: &Record<'d>, field: &'static str, syntax: Syntax) -> Field {
        match self.require(record, field) {
            Some(field_value) => self.field(field_value.item, syntax),
            None => invalid(record.owner),
        }
    }

    pub(super) fn named_fields(&mut self, field_value: Option<FieldValue<'d>>, syntax: Syntax) -> Vec<(Name, Field)> {
        self.entries(field_value, |reader, key, item| {
            Some((key.name(), reader.under_key(key.text(), |reader| reader.field(item, syntax))))
        })
    }

    pub(super) fn pairs(&mut self, field_value: Option<FieldValue<'d>>) -> Vec<(Name, Field)> {
        let pairs = self.named_fields(field_value, Syntax::Template);
        self.findings.extend(pairs.iter().filter_map(|(key, _)| flat_key(key)));
        pairs
    }

    pub(super) fn condition(&mut self, record: &Record<'d>, field: &'static str) -> Condition {
        let field_value = self.require(record, field);
        if let Some(scalar) = field_value.and_then(|field_value| field_value.item.as_scalar()) {
            let condition = self.parser.condition(&scalar, self.findings);
            placeholder::check_condition(&condition, &scalar, self.findings);
            self.check_condition_notation(&condition, &scalar);
            return condition;
        }
        if let Some(field_value) = field_value {
            self.expected(field_value, "a condition");
        }
        invalid_condition(record.owner)
    }

    pub(super) fn reference(&mut self, field_value: Option<FieldValue<'d>>) -> Option<Reference> {
        let reference = self.scalar(field_value?).and_then(|scalar| self.parser.reference(&scalar, self.findings));
        self.has_invalid_fields |= reference.is_none();
        reference
    }

    pub(super) fn dictionary_reference(&mut self, field_value: Option<FieldValue<'d>>) -> Option<Reference> {
        let (reference, field) = (self.reference(field_value)?, field_value?.field);
        if let Slot::Session(_) = reference.slot {
            let message = format!("expected dictionary.<path> in `{field}`");
            let help = "this is an array, and the session holds only text, numbers, booleans and null";
            self.report(Finding::new(Code::InvalidReference, reference.span, message).help(help));
            return None;
        }
        Some(reference)
    }

    pub(super) fn target(&mut self, key: Key<'d>) -> Option<Target> {
        let target = self.parser.target(&key.scalar(), self.findings);
        self.has_invalid_fields |= target.is_none();
        let target = target?;
        if target.scope == Scope::Local {
            let Name { text, span } = &target.name;
            if let Some(&declared) = self.custom_variables.get(text) {
                let message = format!("`{text}` is a custom variable, which only the host sets");
                let finding = Finding::new(Code::ReadOnly, *span, message).label(declared, "declared here");
                self.report(finding.help("keep the new value under another name"));
            } else if self.host_variables.contains(text.as_str()) {
                self.report(super::variable::reserved(&target.name, "a system variable"));
            }
        }
        Some(target)
    }

    /// Warns about each number in `item` that would not print as it was typed, such as `1.10`.
    pub(super) fn check_number_spellings(&mut self, item: Item<'d>) {
        if let Some(items) = item.as_list() {
            items.for_each(|item| self.check_number_spellings(item));
        } else if let Some(entries) = item.as_map() {
            entries.for_each(|(_, item)| self.check_number_spellings(item));
        } else if item.is_number()
            && let Ok(printed) = item.to_value().to_json()
            && printed != item.text()
        {
            let (typed, span) = (excerpt(item.text()), item.span());
            let message = format!("`{typed}` is read as a number, and prints as `{printed}`");
            let help = format!("quote it to keep it as typed, or write `{printed}`");
            self.report(Finding::new(Code::NumberSpelling, span, message).help(help).fix(
                "quote it",
                span,
                quoted(item.text()),
            ));
        }
    }
}

fn invalid(span: Span) -> Field {
    Field { span, kind: FieldKind::Invalid }
}

pub(super) fn invalid_condition(span: Span) -> Condition {
    Condition { span, kind: ConditionKind::Operand(invalid(span)) }
}

fn flat_key(key: &Name) -> Option<Finding> {
    let text = key.text.as_str();
    let (cause, help) = if text.contains(['$', '{']) && ["${", "$<", "{{"].iter().any(|opener| text.contains(opener)) {
        (
            "keys are never filled in",
            "to set a computed key, use a `var` node with a target such as `dictionary.a[key]`",
        )
    } else if text.starts_with("dictionary.") {
        ("a key is not a path", "leave out `dictionary.`")
    } else if text.starts_with("session.") {
        ("a key is not a path", "to write to the session, use a `var` node")
    } else if text.contains('.') {
        ("a key is not a path", "`${…}` cannot read such a key; to nest, write a map as the value, or use a `var` node")
    } else {
        return None;
    };
    let message = format!("{cause}, so this makes one property named `{}`", excerpt(text));
    Some(Finding::new(Code::FlatKey, key.span, message).help(help))
}
