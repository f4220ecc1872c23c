//! Declarations of typed variables.

use flowc_vm::Value;
use flowc_vm::bytecode::json_path::Selector;
use foldhash::HashMap;

use super::Reader;
use super::name::Naming;
use super::record::{Given, Record};
use crate::diagnostic::{Code, Finding, excerpt};
use crate::ir::{Choice, DataType, JsonPath, Variable};
use crate::shape;
use crate::span::Name;

const DATA_TYPES: &[(&str, DataType)] = &[
    ("string", DataType::String),
    ("number", DataType::Number),
    ("boolean", DataType::Boolean),
    ("array", DataType::Array),
    ("object", DataType::Object),
];

impl<'d> Reader<'_, 'd> {
    pub(super) fn variables(&mut self, given: Option<Given<'d>>, naming: Naming) -> Vec<Variable> {
        let variables = self.list(given, |reader, given| {
            let record = reader.record(given, &shape::VARIABLE)?;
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
        let data_type = record.get("dataType").and_then(|given| self.choice(given, DATA_TYPES));
        let choices = self.choices(record, data_type);
        let default = record.get("defaultValue").map(|Given { item, .. }| {
            if data_type != Some(DataType::Number) {
                self.check_number_spellings(item);
            }
            (item.to_value(), item.span())
        });
        let item = record.get("item").and_then(|given| self.record(given, &shape::ITEM)).map(|item| {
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
            json_path: record.get("jsonPath").and_then(|given| self.json_path(given)),
            properties: self.variables(record.get("properties"), Naming::Key),
            item,
        }
    }

    fn choices(&mut self, record: &Record<'d>, data_type: Option<DataType>) -> Vec<Choice> {
        let is_enabled = self.boolean(record, "isEnumEnabled") != Some(false);
        let binds = is_enabled && !matches!(data_type, Some(DataType::Array | DataType::Object));
        let choices =
            self.list(record.get("enumValues"), |reader, given| reader.enum_value(given, data_type.filter(|_| binds)));
        if is_enabled && !binds && !choices.is_empty() {
            let message = "an array or an object cannot be one of `enumValues`";
            let finding = Finding::new(Code::InvalidValue, record.key_span("enumValues"), message);
            self.report(finding.help("move `enumValues` into its `item`, or into one of its `properties`"));
        }
        if binds { choices } else { Vec::new() }
    }

    /// `{value, label}`, or the value alone. It takes the variable's type, since editors save every value as text.
    fn enum_value(&mut self, given: Given<'d>, data_type: Option<DataType>) -> Option<Choice> {
        let (given, label) = if given.item.as_scalar().is_some() {
            (given, None)
        } else {
            let record = self.record(given, &shape::ENUM_VALUE)?;
            let label = self.optional_text(&record, "label");
            (self.require(&record, "value")?, label)
        };
        let (scalar, written) = (self.scalar(given)?, given.item.to_value());
        let spelled = || written.as_str().and_then(|text| Value::from_json(text).ok()).unwrap_or(written.clone());
        let value = match data_type {
            Some(DataType::String) => Ok(scalar.text().into()),
            Some(DataType::Number) => Some(spelled()).filter(|value| value.as_f64().is_some()).ok_or("a number"),
            Some(DataType::Boolean) => spelled().as_bool().map(Value::from).ok_or("`true` or `false`"),
            _ => Ok(written.clone()),
        };
        let misfit = |wanted| {
            let message = format!("the enum value `{}` is not {wanted}", excerpt(scalar.text()));
            Finding::new(Code::InvalidValue, scalar.span(), message).help("change it, or the variable's `dataType`")
        };
        Some(Choice { value: value.map_err(|wanted| self.report(misfit(wanted))).ok()?, label })
    }

    /// The answer of an `agent` that extracts is always an object.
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

    fn json_path(&mut self, given: Given<'d>) -> Option<JsonPath> {
        let scalar = self.scalar(given).filter(|scalar| !scalar.text().is_empty())?;
        Some(JsonPath { query: self.parser.json_path(&scalar, self.findings)?, written: scalar.name() })
    }
}
