//! Reads the declarations of variables, and checks their names.
//!
//! `input`, `params`, `extract`, `static` and a file's `variables` all use the same form of declaration. They differ in
//! which names they allow, which [`Naming`] selects. Whether a default is valid for its own declaration is checked
//! later, by the type checker.

use flowc_vm::Value;
use flowc_vm::bytecode::json_path::Selector;
use foldhash::HashMap;

use super::Reader;
use super::literal_fields::Evidence;
use super::record::{FieldValue, Record};
use crate::diagnostic::{Code, Finding, excerpt};
use crate::document::Item;
use crate::ir::{Choice, DataType, JsonPath, Variable};
use crate::schema;
use crate::span::Name;
use crate::syntax::{SYSTEM_VARIABLES, is_identifier, is_reserved};

const DATA_TYPES: &[(&str, DataType)] = &[
    ("string", DataType::String),
    ("number", DataType::Number),
    ("integer", DataType::Integer),
    ("boolean", DataType::Boolean),
    ("array", DataType::Array),
    ("object", DataType::Object),
];

impl<'d> Reader<'_, 'd> {
    pub(super) fn variables(&mut self, field_value: Option<FieldValue<'d>>, naming: Naming) -> Vec<Variable> {
        let variables = self.list(field_value, |reader, field_value| {
            let record = reader.record(field_value, &schema::VARIABLE)?;
            reader.named_variable(&record, naming)
        });
        self.check_distinct(variables.iter().map(|variable| &variable.name));
        variables
    }

    pub(super) fn named_variable(&mut self, record: &Record<'d>, naming: Naming) -> Option<Variable> {
        let name = self.required_name(record, "name");
        self.check_name(&name, naming);
        Some(self.variable(record, name)).filter(|variable| !variable.name.text.is_empty())
    }

    pub(super) fn check_distinct<'n>(&mut self, names: impl Iterator<Item = &'n Name>) {
        let mut seen = HashMap::default();
        for name in names {
            if let Some(earlier) = seen.insert(&name.text, name.span) {
                let message = format!("`{}` is declared twice", excerpt(&name.text));
                let finding =
                    Finding::new(Code::DuplicateName, name.span, message).label(earlier, "also declared here");
                self.report(finding.help("remove or rename one of the two"));
            }
        }
    }

    fn variable(&mut self, record: &Record<'d>, name: Name) -> Variable {
        let data_type = record.get("dataType").and_then(|field_value| self.choice(field_value, DATA_TYPES));
        let data_type = data_type.or_else(|| super::constraints::implied_type(record));
        let constraints = data_type.and_then(|data_type| self.constraints(record, data_type));
        let choices = self.choices(record, data_type);
        let default = record.get("defaultValue").map(|FieldValue { item, .. }| {
            if !matches!(data_type, Some(DataType::Number | DataType::Integer)) {
                self.check_number_spellings(item);
            }
            (item.to_value(), item.span())
        });
        let item = record.get("item").and_then(|field_value| self.record(field_value, &schema::ITEM)).map(|item| {
            let text = self.optional_text(&item, "name").unwrap_or_default();
            Box::new(self.variable(&item, Name { text, span: item.owner }))
        });
        Variable {
            name,
            data_type,
            description: self.optional_text(record, "description"),
            choices,
            required: self.boolean(record, "isRequired").unwrap_or(false),
            default,
            extraction_prompt: self.optional_text(record, "extractionPrompt"),
            json_path: record.get("jsonPath").and_then(|field_value| self.json_path(field_value)),
            properties: self.variables(record.get("properties"), Naming::Key),
            item,
            constraints,
        }
    }

    fn choices(&mut self, record: &Record<'d>, data_type: Option<DataType>) -> Vec<Choice> {
        let is_enabled = self.boolean(record, "isEnumEnabled") != Some(false);
        let applies = is_enabled && !matches!(data_type, Some(DataType::Array | DataType::Object));
        let choices = self.list(record.get("enumValues"), |reader, field_value| {
            reader.enum_value(field_value, data_type.filter(|_| applies))
        });
        if is_enabled && !applies && !choices.is_empty() {
            let message = "an array or an object cannot be one of `enumValues`";
            let finding = Finding::new(Code::InvalidValue, record.key_span("enumValues"), message);
            self.report(finding.help("move `enumValues` into its `item`, or into one of its `properties`"));
        }
        if applies { choices } else { Vec::new() }
    }

    /// Reads `{value, label}` or a bare value. The value is converted to the variable's type, because visual editors
    /// save every value as text.
    fn enum_value(&mut self, field_value: FieldValue<'d>, data_type: Option<DataType>) -> Option<Choice> {
        let (field_value, label) = if field_value.item.as_scalar().is_some() {
            (field_value, None)
        } else {
            let record = self.record(field_value, &schema::ENUM_VALUE)?;
            let label = self.optional_text(&record, "label");
            (self.require(&record, "value")?, label)
        };
        let (scalar, written) = (self.scalar(field_value)?, field_value.item.to_value());
        let spelled = || written.as_str().and_then(|text| Value::from_json(text).ok()).unwrap_or(written.clone());
        let value = match data_type {
            Some(DataType::String) => Ok(scalar.text().into()),
            Some(DataType::Number) => Some(spelled()).filter(|value| value.as_f64().is_some()).ok_or("a number"),
            Some(DataType::Integer) => DataType::Integer.convert(&spelled()).ok_or("an integer"),
            Some(DataType::Boolean) => spelled().as_bool().map(Value::from).ok_or("`true` or `false`"),
            _ => Ok(written.clone()),
        };
        let mismatch = |wanted| {
            let message = format!("the enum value `{}` is not {wanted}", excerpt(scalar.text()));
            Finding::new(Code::InvalidValue, scalar.span(), message).help("change it, or the variable's `dataType`")
        };
        Some(Choice { value: value.map_err(|wanted| self.report(mismatch(wanted))).ok()?, label, span: scalar.span() })
    }

    /// Reports a `jsonPath` that cannot match an agent's answer, which is always an object if the node has `extract`.
    pub(super) fn check_answer_paths(&mut self, variables: &[Variable]) {
        for Variable { json_path, data_type, name, .. } in variables {
            let Some(JsonPath { written, query }) = json_path else { continue };
            let wants_object = match query.segments.first() {
                None => data_type.is_none_or(|data_type| data_type == DataType::Object),
                Some(first) => !matches!(first.only_child(), Some(Selector::Index(_) | Selector::Slice { .. })),
            };
            if !wants_object {
                let message = format!("an agent's answer is an object, so this cannot give `{}`", excerpt(&name.text));
                let help = "remove `jsonPath`, and the model is asked for a key with the variable's name";
                self.report(Finding::new(Code::TypeMismatch, written.span, message).help(help));
            }
        }
    }

    fn json_path(&mut self, field_value: FieldValue<'d>) -> Option<JsonPath> {
        let scalar = self.scalar(field_value).filter(|scalar| !scalar.text().is_empty())?;
        let query = self.parser.json_path(&scalar, self.findings)?;
        self.check_literal_text(field_value.field, &scalar, Evidence::Variable);
        Some(JsonPath { query, written: scalar.name() })
    }
}

/// What kind of variable a name is for, which decides the rules that it must follow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Naming {
    /// One of the file's custom `variables`.
    Custom,
    /// An extracted or static variable.
    Typed,
    /// A parameter, or the loop variable of a `for` node.
    Local,
    /// A key of the dictionary or of an object, which may be any text.
    Key,
}

const MAX_TYPED_NAME_LENGTH: usize = 50;

impl Reader<'_, '_> {
    /// Whether an expression can read a variable of this name anywhere in the file.
    pub(super) fn is_variable(&self, name: &str) -> bool {
        matches!(name, "result" | "exc")
            || SYSTEM_VARIABLES.contains(&name)
            || self.host_variables.contains(name)
            || self.declared_names.get_or_init(|| declared_names(self.root).collect()).contains(name)
    }

    pub(super) fn check_name(&mut self, name: &Name, naming: Naming) {
        let text = name.text.as_str();
        if naming == Naming::Key || text.is_empty() {
            return;
        }
        let invalid = || Finding::new(Code::InvalidName, name.span, format!("`{}` is not a valid name", excerpt(text)));
        let finding = if is_reserved(text) {
            reserved(name, "reserved by the language")
        } else if self.host_variables.contains(text) {
            reserved(name, "a system variable")
        } else if naming == Naming::Local && !is_identifier(text) {
            invalid().help("a name is letters, digits and `_`, and does not start with a digit")
        } else if naming != Naming::Local && !is_typed_name(text) {
            let rule = format!(
                "a variable's name is up to {MAX_TYPED_NAME_LENGTH} lower-case letters, digits and `_`, and starts with a letter"
            );
            match snake_case(text) {
                meant if is_typed_name(&meant) && !is_reserved(&meant) => {
                    invalid().help(format!("{rule}: `{meant}`")).fix(format!("change to `{meant}`"), name.span, meant)
                }
                _ => invalid().help(rule),
            }
        } else if let Some(&declared) = self.custom_variables.get(text) {
            Finding::new(Code::DuplicateName, name.span, format!("`{text}` is already a custom variable of this file"))
                .label(declared, "declared here")
                .help("rename one of the two")
        } else {
            return;
        };
        self.report(finding);
    }
}

/// Returns the names of a file's custom variables and locals. Expressions are parsed as their nodes are read, so this
/// looks ahead in the document.
pub(super) fn declared_names(root: Item<'_>) -> impl Iterator<Item = &str> {
    fn listed(list: Option<Item<'_>>) -> impl Iterator<Item = &str> {
        list.and_then(Item::as_list).into_iter().flatten().filter_map(|variable| variable.get("name")).map(Item::text)
    }
    let mut names = Vec::from_iter(listed(root.get("variables")));
    let nodes = ["nodes", "defaults"].into_iter().filter_map(|field| root.get(field)?.as_map()).flatten();
    for (field, value) in nodes.filter_map(|(_, node)| node.as_map()).flatten() {
        match field.text() {
            "each" => names.push(value.text()),
            "set" => names.extend(value.as_map().into_iter().flatten().map(|(key, _)| key.text())),
            "params" | "extract" | "static" => names.extend(listed(Some(value))),
            _ => {}
        }
    }
    names.into_iter()
}

pub(super) fn reserved(name: &Name, what: &str) -> Finding {
    Finding::new(Code::ReservedName, name.span, format!("`{}` is {what}", name.text)).help("choose another name")
}

fn is_typed_name(text: &str) -> bool {
    text.len() <= MAX_TYPED_NAME_LENGTH
        && text.starts_with(|c: char| c.is_ascii_lowercase())
        && text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_')
}

fn snake_case(text: &str) -> String {
    let mut name = String::new();
    let mut after_lower_case = false;
    for character in text.trim().chars() {
        if character.is_ascii_uppercase() && after_lower_case {
            name.push('_');
        }
        after_lower_case = character.is_ascii_lowercase() || character.is_ascii_digit();
        name.push(if matches!(character, '-' | ' ' | '.') { '_' } else { character.to_ascii_lowercase() });
    }
    name
}
