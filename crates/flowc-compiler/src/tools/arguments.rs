//! Compares the `args` of a `tool` node with the tool's schema.
//!
//! The check walks the field and the schema together, so it reaches the lists and maps inside an argument. It compares a
//! computed value by its inferred type, and reports it if it is wrong in every run or has a reason to be null.
//!
//! A run passes null on as it is, and does not leave the argument out. So null must fit the schema like any other value,
//! even where the argument is optional.

use std::collections::HashSet;

use flowc_vm::Value;

use super::schema::{Kinds, Others, Schema};
use crate::analysis::{Keys, Type, TypedIr};
use crate::diagnostic::{Code, Finding, Suggester, excerpt, listing};
use crate::ir::Site;
use crate::span::{Name, Span};
use crate::syntax::{Field, FieldKind};

pub(super) fn check(
    ir: &TypedIr<'_>,
    site: Site,
    tool: &Name,
    args: Option<&Field>,
    schema: &Schema,
    suggester: &mut Suggester,
) -> Vec<Finding> {
    let mut check = ArgumentCheck { ir, site, tool, suggester, findings: Vec::new() };
    match args {
        Some(args) => check.value(args, schema, ""),
        // A field that could not be read may be a misspelt `args`.
        None if ir.cfg.node(site).has_invalid_fields => {}
        None => check.object(&[], tool.span, schema, ""),
    }
    check.findings
}

/// In each method, `path` leads from `args` to the value, as in `order.lines[0]`. It is empty for `args` itself.
struct ArgumentCheck<'a> {
    ir: &'a TypedIr<'a>,
    site: Site,
    tool: &'a Name,
    suggester: &'a mut Suggester,
    findings: Vec<Finding>,
}

impl ArgumentCheck<'_> {
    fn value(&mut self, field: &Field, schema: &Schema, path: &str) {
        let value = self.ir.type_of_field(self.site, field);
        if value.kinds != Kinds::NONE && !value.may_be(schema.kinds) {
            return self.wrong_kind(field, value.kinds, schema, path);
        }
        match (&field.kind, &schema.items) {
            (FieldKind::Object(entries), _) => {
                self.object(entries, if path.is_empty() { self.tool.span } else { field.span }, schema, path);
            }
            (FieldKind::Array(elements), Some(items)) => {
                for (index, element) in elements.iter().enumerate() {
                    self.value(element, items, &format!("{path}[{index}]"));
                }
            }
            _ if constant_of(field).is_none() => self.computed(field, &value, schema, path),
            _ => {
                self.findings.extend(constant_of(field).and_then(|value| {
                    wrong_constant(value, field, schema, || subject(self.tool, path), self.suggester)
                }))
            }
        }
    }

    /// Checks a computed value whose kind the schema may allow.
    fn computed(&mut self, field: &Field, value: &Type, schema: &Schema, path: &str) {
        let subject = subject(self.tool, path);
        let is_missing = |name: &str| value.is(Kinds::OBJECT) && value.keys() == Keys::All && !value.has_property(name);
        let missing = schema.properties.iter().filter(|(name, property)| property.is_required && is_missing(name));
        let missing = Vec::from_iter(missing.map(|(name, _)| name.as_str()));
        let possible = Vec::from_iter(value.choices().into_iter().flat_map(|choices| choices.possible()));
        let finding = |message| Finding::new(Code::ToolArguments, field.span, message);
        self.findings.push(match value.gap().filter(|_| !schema.kinds.intersects(Kinds::NULL)) {
            _ if !missing.is_empty() => finding(format!("{subject} needs {}", listing(missing, "and"))),
            _ if !possible.is_empty()
                && value.is(Kinds::TEXT)
                && possible.iter().all(|choice| !schema.lists(choice)) =>
            {
                finding(format!("{subject} cannot be `{}`", excerpt(&printed(possible[0])))).help(choices(schema))
            }
            Some(gap) => Finding::new(
                Code::MaybeNull,
                field.span,
                format!("{subject} may be null, which the tool does not take"),
            )
            .label_in(gap.origin.file, gap.origin.span, "the null can come from here")
            .help("null is passed to the tool as it is; give the value a default"),
            None => return,
        });
    }

    fn wrong_kind(&mut self, field: &Field, kinds: Kinds, schema: &Schema, path: &str) {
        let wanted =
            schema.kinds.to_string().replace("a number", if schema.is_integer { "an integer" } else { "a number" });
        let message = format!("{} must be {wanted}, not {kinds}", subject(self.tool, path));
        let finding = Finding::new(Code::ToolArguments, field.span, message);
        let quoted_kind =
            constant_of(field).and_then(|value| Some(Kinds::of(&Value::from_json(value.as_str()?).ok()?)));
        self.findings.push(if path.is_empty() {
            finding.help("write a map from the names of the arguments to their values")
        } else if kinds == Kinds::NULL {
            finding.help("null is passed to the tool as it is; give a value, or leave out an optional argument")
        } else if !schema.values.is_empty() {
            finding.help(choices(schema))
        } else if quoted_kind.is_some_and(|kind| kind.intersects(schema.kinds)) {
            finding.help("write the value without quotes")
        } else {
            finding
        });
    }

    /// Checks the keys of a map and their values. Missing keys are reported at `span`.
    fn object(&mut self, entries: &[(Name, Field)], span: Span, schema: &Schema, path: &str) {
        let mut passed: HashSet<&str> = entries.iter().map(|(key, _)| key.text.as_str()).collect();
        let names = || schema.properties.keys().map(|name| name.as_str());
        let mut unexplained = Vec::new();
        for (key, field) in entries {
            let inner_path =
                if path.is_empty() { excerpt(&key.text).into() } else { format!("{path}.{}", excerpt(&key.text)) };
            if let Some(property) = schema.properties.get(&key.text) {
                self.value(field, &property.schema, &inner_path);
                continue;
            }
            // Where other keys are expressly allowed, a similar key is a mistake only if the call cannot work without it.
            let is_open = matches!(schema.others, Others::Allowed(_));
            let absent = names().filter(|name| !passed.contains(name));
            let meant = self.suggester.suggest(&key.text, absent);
            match (meant.filter(|meant| !is_open || schema.properties[*meant].is_required), &schema.others) {
                (Some(meant), _) => {
                    passed.insert(meant);
                    self.findings.push(self.unknown_key(key, path).did_you_mean(meant));
                }
                (None, Others::Allowed(others)) => self.value(field, others, &inner_path),
                (None, Others::Forbidden | Others::Unstated) => unexplained.push(key),
            }
        }

        let required = schema.properties.iter().filter(|(_, property)| property.is_required);
        let missing = Vec::from_iter(required.map(|(name, _)| name.as_str()).filter(|name| !passed.contains(name)));
        // One wrong name for one required argument is one mistake, however unlike the two names are.
        if let ([key], [needed]) = (&unexplained[..], &missing[..]) {
            let help = format!("it needs `{}`, which is not passed", excerpt(needed));
            return self.findings.push(self.unknown_key(key, path).help(help));
        }
        for key in unexplained.into_iter().filter(|_| schema.others == Others::Forbidden) {
            let taken = if schema.properties.is_empty() { "none".to_owned() } else { listing(names(), "and") };
            self.findings.push(self.unknown_key(key, path).help(format!("it takes {taken}")));
        }
        if !missing.is_empty() {
            let owner =
                if path.is_empty() { format!("`{}`", excerpt(&self.tool.text)) } else { subject(self.tool, path) };
            let message = format!("{owner} needs {}", listing(missing, "and"));
            self.findings.push(Finding::new(Code::ToolArguments, span, message));
        }
    }

    fn unknown_key(&self, key: &Name, path: &str) -> Finding {
        let message = match path {
            "" => format!("`{}` has no argument `{}`", excerpt(&self.tool.text), excerpt(&key.text)),
            _ => format!("{} has no property `{}`", subject(self.tool, path), excerpt(&key.text)),
        };
        Finding::new(Code::ToolArguments, key.span, message)
    }
}

/// Returns the value of a field, if it is the same in every run.
fn constant_of(field: &Field) -> Option<&Value> {
    match &field.kind {
        FieldKind::Constant(value) => Some(value),
        FieldKind::Expression(expression) => expression.as_constant(),
        _ => None,
    }
}

/// Checks a constant whose kind the schema allows.
fn wrong_constant(
    value: &Value,
    field: &Field,
    schema: &Schema,
    subject: impl Fn() -> String,
    suggester: &mut Suggester,
) -> Option<Finding> {
    if !schema.lists(value) {
        let message = format!("{} cannot be `{}`", subject(), excerpt(&printed(value)));
        let finding = Finding::new(Code::ToolArguments, field.span, message);
        let words = schema.values.iter().filter_map(Value::as_str);
        return Some(match value.as_str().and_then(|text| suggester.suggest(text, words)) {
            Some(meant) => finding.help(format!("did you mean `{meant}`?")),
            None => finding.help(choices(schema)),
        });
    }
    let is_fraction = value.as_f64().is_some_and(|number| number.fract() != 0.0);
    (schema.is_integer && is_fraction).then(|| {
        Finding::new(
            Code::ToolArguments,
            field.span,
            format!("{} must be an integer, not {}", subject(), printed(value)),
        )
    })
}

/// Names a value for a message.
fn subject(tool: &Name, path: &str) -> String {
    match path {
        "" => format!("the `args` of `{}`", excerpt(&tool.text)),
        _ => format!("the argument `{path}` of `{}`", excerpt(&tool.text)),
    }
}

fn choices(schema: &Schema) -> String {
    let values = Vec::from_iter(schema.values.iter().map(printed));
    format!("the choices are {}", listing(values.iter().map(String::as_str), "and"))
}

/// Returns text as it is, and any other value as JSON.
fn printed(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_json().unwrap_or_default(), str::to_owned)
}
