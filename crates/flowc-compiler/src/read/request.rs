//! Reads the nodes that send a request to the host and wait: `script`, `tool` and `ask`, and the `retry` rule.
//! The `agent` and `http` nodes have modules of their own.
//!
//! Each method fills in the node's defaults, and checks the rules that involve several of its fields, such as that a
//! `script` has either `file` or `code`. The fields that all nodes share are read in [`node`](super::node).

use flowc_vm::ErrorKind;

use super::Reader;
use super::field::Syntax;
use super::record::{FieldValue, Record};
use crate::diagnostic::{Code, Finding};
use crate::document::OwnedScalar;
use crate::ir::{NodeKind, Retry, Script, ScriptSource};
use crate::schema;

const DEFAULT_ATTEMPTS: u32 = 3;

impl<'d> Reader<'_, 'd> {
    pub(super) fn retry(&mut self, field_value: FieldValue<'d>) -> Option<Box<Retry>> {
        let record = self.record(field_value, &schema::RETRY)?;
        Some(Box::new(Retry {
            attempts: self.count(&record, "attempts", 1).unwrap_or(DEFAULT_ATTEMPTS),
            backoff_ms: self.milliseconds(&record, "backoffMs", 0).unwrap_or(0),
            on: record.get("on").map(|field_value| {
                let listed = self.list(Some(field_value), Self::retried_error);
                ErrorKind::ALL.iter().copied().filter(|kind| listed.contains(kind)).collect()
            }),
        }))
    }

    fn retried_error(&mut self, field_value: FieldValue<'d>) -> Option<ErrorKind> {
        let kinds: Vec<_> = ErrorKind::ALL.iter().map(|&kind| (kind.name(), kind)).collect();
        let kind = self.choice(field_value, &kinds)?;
        if kind == ErrorKind::Limit {
            let message = "a `LimitError` ends the run, so it cannot be retried";
            self.report(Finding::new(Code::InvalidValue, field_value.item.span(), message));
        }
        Some(kind)
    }

    pub(super) fn script(&mut self, record: &Record<'d>) -> NodeKind {
        let source = match (record.get("file"), record.get("code")) {
            (Some(file), None) => self.name(file).map(ScriptSource::File),
            (None, Some(code)) => {
                self.name(code).and(code.item.as_scalar()).map(|code| ScriptSource::Code(OwnedScalar::new(&code)))
            }
            (Some(_), Some(_)) => {
                let message = "a `script` node takes `file` or `code`, not both";
                let finding = Finding::new(Code::InvalidValue, record.key_span("code"), message);
                self.report(finding.label(record.key_span("file"), "the script is already given here"));
                None
            }
            (None, None) => {
                self.report(Finding::new(Code::MissingField, record.owner, "a `script` node needs `file` or `code`"));
                None
            }
        };
        NodeKind::Script(Box::new(Script {
            effects: None,
            source: source.unwrap_or(ScriptSource::Invalid),
            pairs: self.pairs(record.get("pairs")),
            writes: record.get("writes").map(|field_value| self.list(Some(field_value), Self::name)),
        }))
    }

    pub(super) fn tool(&mut self, record: &Record<'d>) -> NodeKind {
        NodeKind::Tool {
            name: self.required_name(record, "name"),
            args: self.optional_field(record, "args", Syntax::Dynamic),
        }
    }

    pub(super) fn ask(&mut self, record: &Record<'d>) -> NodeKind {
        NodeKind::Ask {
            prompt: self.required_field(record, "prompt", Syntax::Template),
            to: record.get_non_blank("to").and_then(|field_value| self.name(field_value)),
            data: self.optional_field(record, "data", Syntax::Dynamic).map(Box::new),
        }
    }
}
