//! A model request in the form that every codec starts from.
//!
//! The transcript may hold tool calls of other nodes, models and providers. Reading it pairs each call with its result,
//! gives each a name and an id that the protocol accepts, and keeps only the echoes that this model made.

use std::collections::{HashSet, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};

use flowc_vm::{Object, Value};

use super::ModelChoice;
use super::adjustment::{Adjustment, Adjustments};
use super::echo::Echo;
use super::endpoint::Endpoint;
use super::fault::{Fault, Reason};
use super::json::{Fields, if_not_blank, object};
use super::protocol::Protocol;
use super::schema::{Format, with_items};
use super::tool_names::ToolNames;
use super::turns::{PastCall, Round, Turn};
use flowc_runtime::context_overflow;

/// Chat Completions at OpenAI takes no longer id, and the other protocols take at least this much.
const LONGEST_ID: usize = 40;

pub(super) struct Prompt<'a> {
    payload: &'a Value,
    pub(super) model: &'a ModelChoice,
    pub(super) protocol: Protocol,
    pub(super) adjustments: Adjustments,
    pub(super) names: ToolNames,
    pub(super) format: Format,
    pub(super) turns: Vec<Turn>,
    /// A hash of the system prompts, the tools and the turns. See [`Echo::prefix`].
    pub(super) prefix: String,
}

impl<'a> Prompt<'a> {
    pub(super) fn read(
        payload: &'a Value,
        model: &'a ModelChoice,
        endpoint: &Endpoint,
        adjustments: Adjustments,
    ) -> Result<Self, Fault> {
        let mut prompt = Prompt {
            payload,
            model,
            protocol: endpoint.protocol()?,
            adjustments,
            names: ToolNames::new(payload.items_at("tools").iter().map(|tool| tool.text_at("name"))),
            format: Format::of(payload, model, endpoint.is_custom(), adjustments)?,
            turns: Vec::new(),
            prefix: String::new(),
        };
        prompt.read_turns()?;
        prompt.fit_ids();
        let is_blank = |turn: &Turn| turn.text().is_some_and(|text| text.trim().is_empty());
        if prompt.turns.is_empty() || !prompt.protocol.is_openai() && prompt.turns.iter().all(is_blank) {
            let message = "there is nothing to send: the prompts and the transcript are empty";
            return Err(Fault::new(Reason::Request, message));
        }
        Ok(prompt)
    }

    /// One of the node's settings, such as `temperature`.
    pub(super) fn setting(&self, name: &str) -> Option<Value> {
        self.payload.get(name).filter(|value| !value.is_null()).cloned()
    }

    pub(super) fn max_tokens(&self) -> Option<u64> {
        context_overflow::max_tokens(self.payload)
    }

    pub(super) fn has_tools(&self) -> bool {
        !self.payload.items_at("tools").is_empty()
    }

    /// Each tool's name, description and schema. The protocols differ in the name of the last field.
    pub(super) fn tools(&self, schema_field: &str) -> Vec<Object> {
        let declare = |tool: &Value| {
            let entry = tool.text_at("name");
            object! {
                "name" => self.names.tool(entry),
                // With no description, the entry's own name is all that the model can go by, and `name` may lack letters.
                "description" => if_not_blank(tool.text_at("description")).unwrap_or(entry),
                schema_field => with_items(tool.at("parameters")),
            }
        };
        self.payload.items_at("tools").iter().map(declare).collect()
    }

    fn read_turns(&mut self) -> Result<(), Fault> {
        let messages = self.payload.items_at("messages");
        let mut hasher = DefaultHasher::new();
        (self.payload.at("tools").to_json()?, self.payload.at("schema").to_json()?).hash(&mut hasher);
        for message in messages.iter().filter(|message| message.text_at("role") == "system") {
            message.text_at("content").hash(&mut hasher);
        }
        let hash = |hasher: &DefaultHasher| format!("{:016x}", hasher.finish());

        // The calls that still lack a result: each one's turn, and its position there.
        let mut unanswered = VecDeque::new();
        for message in messages {
            let (role, text) = (message.text_at("role"), message.text_at("content").to_owned());
            let calls = message.items_at("toolCalls");
            match role {
                "system" => self.turns.push(Turn::System(text)),
                "assistant" if calls.is_empty() => self.turns.push(Turn::Assistant(text)),
                "assistant" => {
                    unanswered = (0..calls.len()).map(|position| (self.turns.len(), position)).collect();
                    let calls: Vec<_> = calls.iter().map(|call| self.read_call(call)).collect();
                    let prefix = Some(hash(&hasher));
                    let has_same_prefix = calls.iter().any(|call| call.echo.prefix == prefix);
                    self.turns.push(Turn::Round(Round { text, calls, has_same_prefix }));
                }
                "tool" => self.read_result(message.text_at("toolCallId"), text, &mut unanswered),
                _ => self.turns.push(Turn::User(text)),
            }
            (role, message.text_at("content"), message.text_at("toolCallId")).hash(&mut hasher);
        }
        self.prefix = hash(&hasher);
        Ok(())
    }

    fn read_call(&self, call: &Value) -> PastCall {
        let echo = match self.adjustments.has(Adjustment::NoEchoes) {
            true => Echo::default(),
            false => Echo::load(call, self.protocol, &self.model.name),
        };
        PastCall {
            id: call.text_at("id").to_owned(),
            name: self.names.tool(call.text_at("name")),
            // The model is told if its arguments were no object, but a server would refuse to be shown them.
            args: call.object_at("args").into(),
            echo,
            result: "The call has no result.".to_owned(),
        }
    }

    fn read_result(&mut self, id: &str, result: String, unanswered: &mut VecDeque<(usize, usize)>) {
        for (place, &(turn, position)) in unanswered.iter().enumerate() {
            if let Turn::Round(round) = &mut self.turns[turn]
                && round.calls[position].id == id
            {
                round.calls[position].result = result;
                unanswered.remove(place);
                return;
            }
        }
        // Every provider rejects a result without its call.
        self.turns.push(Turn::User(format!("[The result of an earlier tool call]\n{result}")));
    }

    /// Replaces each id that is used twice or that the server might reject. An id that this model chose is kept.
    fn fit_ids(&mut self) {
        let must_be_short = self.adjustments.has(Adjustment::ShortCallIds);
        let (mut used, mut number) = (HashSet::new(), 0);
        for call in self.turns.iter_mut().filter_map(Turn::round_mut).flat_map(|round| &mut round.calls) {
            let is_accepted = match must_be_short {
                true => call.id.len() == 9 && call.id.bytes().all(|byte| byte.is_ascii_alphanumeric()),
                false => is_portable_id(&call.id) || !call.id.is_empty() && call.echo != Echo::default(),
            };
            if !is_accepted {
                call.id.clear();
            }
            while call.id.is_empty() || !used.insert(call.id.clone()) {
                number += 1;
                call.id = format!("call{number:05}");
            }
        }
    }
}

/// Whether every protocol accepts this as the id of a tool call.
pub(super) fn is_portable_id(id: &str) -> bool {
    (1..=LONGEST_ID).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}
