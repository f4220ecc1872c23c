//! Declarations of typed variables.

use foldhash::HashMap;

use super::Reader;
use super::name::Naming;
use super::record::{Given, Record};
use crate::diagnostic::{Code, Finding, excerpt};
use crate::ir::{Choice, DataType, JsonPath, Variable};
use crate::span::Name;

pub(super) const FIELDS: &[&str] = &[
    "name",
    "dataType",
    "description",
    "enumValues",
    "isEnumEnabled",
    "isRequired",
    "defaultValue",
    "extractionPrompt",
    "jsonPath",
    "properties",
    "item",
    // Editors keep these three; they mean nothing to the engine.
    "id",
    "sourceNodeId",
    "sourceNodeType",
];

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
            let record = reader.record(given, "a variable", &[FIELDS])?;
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
        let mut choices = self.list(record.get("enumValues"), Self::enum_value);
        if self.boolean(record, "isEnumEnabled") == Some(false) {
            choices.clear();
        }
        let data_type = record.get("dataType").and_then(|given| self.choice(given, DATA_TYPES));
        let default = record.get("defaultValue").map(|Given { item, .. }| {
            if data_type != Some(DataType::Number) {
                self.check_number_spellings(item);
            }
            (item.to_value(), item.span())
        });
        let item = record.get("item").and_then(|given| self.record(given, "a variable", &[FIELDS])).map(|item| {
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

    /// `{value, label}`, or the value alone.
    fn enum_value(&mut self, given: Given<'d>) -> Option<Choice> {
        if given.item.as_scalar().is_some() {
            return Some(Choice { value: given.item.to_value(), label: None });
        }
        let record = self.record(given, "an enum value", &[&["value", "label"]])?;
        let label = self.optional_text(&record, "label");
        let value = self.require(&record, "value")?;
        self.scalar(value)?;
        Some(Choice { value: value.item.to_value(), label })
    }

    fn json_path(&mut self, given: Given<'d>) -> Option<JsonPath> {
        let scalar = self.scalar(given).filter(|scalar| !scalar.text().is_empty())?;
        Some(JsonPath { query: self.parser.json_path(&scalar, self.findings)?, written: scalar.name() })
    }
}
