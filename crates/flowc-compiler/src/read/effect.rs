//! The nodes that wait for the host.

use flowc_vm::{ErrorKind, Value};

use super::Reader;
use super::field::Syntax;
use super::record::{Given, Record};
use crate::diagnostic::{Code, Finding};
use crate::document::KeptScalar;
use crate::ir::{Agent, EntryName, History, NodeKind, Prompt, Retry, Script, ScriptSource};
use crate::shape;
use crate::span::Span;
use crate::syntax::Field;

const DEFAULT_ATTEMPTS: u32 = 3;
const DEFAULT_TOOL_ROUNDS: u32 = 10;

impl<'d> Reader<'_, 'd> {
    pub(super) fn retry(&mut self, given: Given<'d>) -> Option<Box<Retry>> {
        let record = self.record(given, &shape::RETRY)?;
        Some(Box::new(Retry {
            attempts: self.count(&record, "attempts", 1).unwrap_or(DEFAULT_ATTEMPTS),
            backoff_ms: self.milliseconds(&record, "backoffMs", 0).unwrap_or(0),
            on: record.get("on").map(|given| {
                let listed = self.list(Some(given), Self::retried_error);
                ErrorKind::ALL.iter().copied().filter(|kind| listed.contains(kind)).collect()
            }),
        }))
    }

    fn retried_error(&mut self, given: Given<'d>) -> Option<ErrorKind> {
        let kinds: Vec<_> = ErrorKind::ALL.iter().map(|&kind| (kind.name(), kind)).collect();
        let kind = self.choice(given, &kinds)?;
        if kind == ErrorKind::Limit {
            let message = "a `LimitError` ends the run, so it cannot be retried";
            self.report(Finding::new(Code::InvalidValue, given.item.span(), message));
        }
        Some(kind)
    }

    pub(super) fn agent(&mut self, record: &Record<'d>) -> NodeKind {
        const HISTORY: &[(&str, History)] =
            &[("true", History::ReadAndWrite), ("read", History::Read), ("false", History::Off)];
        let history = record.get("history").and_then(|given| match given.item.as_bool() {
            Some(true) => Some(History::ReadAndWrite),
            Some(false) => Some(History::Off),
            None => self.choice(given, HISTORY),
        });
        let (is_history_explicit, history) = (history.is_some(), history.unwrap_or(History::ReadAndWrite));
        let say = self.boolean(record, "say");
        let tools =
            self.list(record.get("tools"), |reader, given| Some(EntryName { name: reader.name(given)?, entry: None }));
        self.check_distinct(tools.iter().map(|tool| &tool.name));
        let mut history_prompt = None;
        let [session_id, request_id] = ["sessionId", "requestId"]
            .map(|field| record.get_filled(field).map(|given| self.field(given.item, Syntax::Template)));
        NodeKind::Agent(Box::new(Agent {
            settings: self.model_settings(record),
            history,
            say: say.unwrap_or(history == History::ReadAndWrite),
            is_history_explicit,
            is_say_explicit: say.is_some(),
            tools,
            max_tool_rounds: self.count(record, "maxToolRounds", 1).unwrap_or(DEFAULT_TOOL_ROUNDS),
            prompts: self.list(record.get("prompts"), |reader, given| reader.prompt(given, &mut history_prompt)),
            session_id,
            request_id,
            assign_to: self.reference(record.get_filled("assignTo")),
        }))
    }

    fn model_settings(&mut self, record: &Record<'d>) -> Vec<(&'static str, Value)> {
        let setting = |field| {
            let given = record.get_filled(field)?;
            let value = match field {
                "temperature" => {
                    self.number(given, "a number of 0 or more", |n| n >= 0.0).map(|_| given.item.to_value())
                }
                "topP" => self
                    .number(given, "a number from 0 to 1", |n| (0.0..=1.0).contains(&n))
                    .map(|_| given.item.to_value()),
                "maxTokens" => self.count(record, field, 1).map(Value::from),
                _ => self.scalar(given).map(|scalar| scalar.text().into()),
            };
            Some((field, value?))
        };
        ["provider", "model", "temperature", "topP", "maxTokens", "effort"].into_iter().filter_map(setting).collect()
    }

    /// `history` is where the node's `{role: history}` stands, once one has been read.
    fn prompt(&mut self, given: Given<'d>, history: &mut Option<Span>) -> Option<Prompt> {
        type WithContent = Option<fn(Field) -> Prompt>;
        const ROLES: &[(&str, WithContent)] = &[
            ("system", Some(Prompt::System)),
            ("user", Some(Prompt::User)),
            ("assistant", Some(Prompt::Assistant)),
            ("history", None),
        ];
        let record = self.record(given, &shape::PROMPT)?;
        let role = self.require(&record, "role");
        match role.and_then(|role| self.choice(role, ROLES)) {
            Some(Some(with_content)) => Some(with_content(self.required_field(&record, "content", Syntax::Template))),
            Some(None) => {
                if record.get_filled("content").is_some() {
                    let message = "a `history` prompt has no field `content`";
                    let finding = Finding::new(Code::UnknownField, record.key_span("content"), message);
                    self.report(finding.help("it only marks the place of the transcript"));
                }
                let span = role?.item.span();
                if let Some(earlier) = history.replace(span) {
                    let finding = Finding::new(Code::InvalidValue, span, "an agent has at most one `history` prompt");
                    self.report(finding.label(earlier, "the transcript already goes here"));
                    return None;
                }
                Some(Prompt::History)
            }
            None => self.optional_field(&record, "content", Syntax::Template).map(Prompt::User),
        }
    }

    pub(super) fn script(&mut self, record: &Record<'d>) -> NodeKind {
        let source = match (record.get("file"), record.get("code")) {
            (Some(file), None) => self.name(file).map(ScriptSource::File),
            (None, Some(code)) => {
                self.name(code).and(code.item.as_scalar()).map(|code| ScriptSource::Code(KeptScalar::new(&code)))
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
            source: source.unwrap_or(ScriptSource::Invalid),
            pairs: self.pairs(record.get("pairs")),
            writes: record.get("writes").map(|given| self.list(Some(given), Self::name)),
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
            to: record.get_filled("to").and_then(|given| self.name(given)),
            data: self.optional_field(record, "data", Syntax::Dynamic).map(Box::new),
        }
    }
}
