//! Reads an `agent` node: its model settings, prompts, history and tools.

use flowc_vm::Value;
use flowc_vm::protocol::key;

use super::Reader;
use super::field::Syntax;
use super::record::{FieldValue, Record};
use crate::diagnostic::{Code, Finding};
use crate::ir::{Agent, EntryName, History, NodeKind, Prompt};
use crate::schema;
use crate::span::Span;
use crate::syntax::Field;

const DEFAULT_TOOL_ROUNDS: u32 = 10;

impl<'d> Reader<'_, 'd> {
    pub(super) fn agent(&mut self, record: &Record<'d>) -> NodeKind {
        const HISTORY: &[(&str, History)] =
            &[("true", History::ReadAndWrite), ("read", History::Read), ("false", History::Off)];
        let history = record.get("history").and_then(|field_value| match field_value.item.as_bool() {
            Some(true) => Some(History::ReadAndWrite),
            Some(false) => Some(History::Off),
            None => self.choice(field_value, HISTORY),
        });
        let (is_history_explicit, history) = (history.is_some(), history.unwrap_or(History::ReadAndWrite));
        let say = self.boolean(record, "say");
        let tools = self.list(record.get("tools"), |reader, field_value| {
            Some(EntryName { name: reader.name(field_value)?, entry: None })
        });
        self.check_distinct(tools.iter().map(|tool| &tool.name));
        let mut history_prompt = None;
        let [session_id, request_id] = ["sessionId", "requestId"]
            .map(|field| record.get_non_blank(field).map(|field_value| self.field(field_value.item, Syntax::Template)));
        NodeKind::Agent(Box::new(Agent {
            settings: self.model_settings(record),
            history,
            say: say.unwrap_or(history == History::ReadAndWrite),
            is_history_explicit,
            is_say_explicit: say.is_some(),
            tools,
            max_tool_rounds: self.count(record, "maxToolRounds", 1).unwrap_or(DEFAULT_TOOL_ROUNDS),
            prompts: self
                .list(record.get("prompts"), |reader, field_value| reader.prompt(field_value, &mut history_prompt)),
            session_id,
            request_id,
            assign_to: self.reference(record.get_non_blank("assignTo")),
        }))
    }

    fn model_settings(&mut self, record: &Record<'d>) -> Vec<(&'static str, Value)> {
        let setting = |field| {
            let field_value = record.get_non_blank(field)?;
            let value = match field {
                key::TEMPERATURE => {
                    self.number(field_value, "a number of 0 or more", |n| n >= 0.0).map(|_| field_value.item.to_value())
                }
                key::TOP_P => self
                    .number(field_value, "a number from 0 to 1", |n| (0.0..=1.0).contains(&n))
                    .map(|_| field_value.item.to_value()),
                key::MAX_TOKENS => self.count(record, field, 1).map(Value::from),
                _ => self.scalar(field_value).map(|scalar| scalar.text().into()),
            };
            Some((field, value?))
        };
        // These fields have the same names in a flow file and in a request.
        [key::PROVIDER, key::MODEL, key::TEMPERATURE, key::TOP_P, key::MAX_TOKENS, key::EFFORT]
            .into_iter()
            .filter_map(setting)
            .collect()
    }

    /// Reads one prompt. `history` holds the span of the node's `{role: history}`, once one has been read.
    fn prompt(&mut self, field_value: FieldValue<'d>, history: &mut Option<Span>) -> Option<Prompt> {
        type WithContent = Option<fn(Field) -> Prompt>;
        const ROLES: &[(&str, WithContent)] = &[
            ("system", Some(Prompt::System)),
            ("user", Some(Prompt::User)),
            ("assistant", Some(Prompt::Assistant)),
            ("history", None),
        ];
        let record = self.record(field_value, &schema::PROMPT)?;
        let role = self.require(&record, "role");
        match role.and_then(|role| self.choice(role, ROLES)) {
            Some(Some(with_content)) => Some(with_content(self.required_field(&record, "content", Syntax::Template))),
            Some(None) => {
                if record.get_non_blank("content").is_some() {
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
}
