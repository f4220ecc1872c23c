//! The tokens that models use: those of one answer, and their totals over a run.
//!
//! An answer's `usage` is `{inputTokens, outputTokens, cachedTokens?, model?}`. A provider sets `model`, because only
//! it knows which model really answered. Other answers, such as mocks, count for the model that their request names.
//!
//! Some servers report no usage. The limit on tokens must still bind, so this file also estimates the tokens of a call
//! from its text. An estimate counts towards the limit, and never appears in the totals. An agent's
//! `history.maxTokens` uses the same estimate.

use super::answer::{Answer, AnswerBody, ErrorReason};
use super::answer_json::Field;
use super::key::{count_at, value_at};
use super::message::{Message, Part};
use super::model::ModelRequest;
use crate::json::deduct_minimum_size;
use crate::wire::wire_struct;
use crate::{Object, Value};

const INPUT_TOKENS: &str = "inputTokens";
const OUTPUT_TOKENS: &str = "outputTokens";
const CACHED_TOKENS: &str = "cachedTokens";
const MODEL: &str = "model";

/// The usual length of a token in English text and in JSON. Other scripts have more tokens for each character, but also
/// more bytes.
const BYTES_PER_TOKEN: u64 = 4;
/// The tokens that mark the role and the end of a message.
const TOKENS_PER_MESSAGE: u64 = 4;
/// Roughly what providers charge for a large image, or for one page of a PDF.
const TOKENS_PER_BINARY_FILE: u64 = 1600;
/// The output tokens that are reserved for a call whose node sets no `maxTokens`.
const DEFAULT_OUTPUT_TOKENS: u64 = 4096;

/// The tokens that a model call used, or the sum of several calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// The tokens of the request, including the cached ones.
    pub input_tokens: u64,
    /// The tokens of the answer, including the model's thinking.
    pub output_tokens: u64,
    /// The input tokens that the provider read from its prompt cache.
    pub cached_tokens: u64,
}
wire_struct!(Usage { input_tokens, output_tokens } since 2 { cached_tokens });

impl Usage {
    /// Reads the `usage` of an answer. `None` if it is malformed.
    pub(super) fn from_value(usage: &Value) -> Option<Usage> {
        let input_tokens = count_at(usage, INPUT_TOKENS)?;
        let cached_tokens = usage.get(CACHED_TOKENS).map_or(Some(0), |_| count_at(usage, CACHED_TOKENS))?;
        let output_tokens = count_at(usage, OUTPUT_TOKENS)?;
        let counts = Usage { input_tokens, output_tokens, cached_tokens: cached_tokens.min(input_tokens) };
        usage.get(MODEL).is_none_or(Value::is_text).then_some(counts)
    }

    /// Whether [`to_short_value`](Self::to_short_value) would write this object with the same keys in the same order.
    pub(super) fn has_standard_keys(usage: &Value) -> bool {
        usage.as_object().is_some_and(|counts| counts.iter().map(|(key, _)| key).eq([INPUT_TOKENS, OUTPUT_TOKENS]))
    }

    /// The input tokens plus the output tokens.
    pub fn total(self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    /// The sum of two usages. A count that would overflow stays at its maximum.
    #[must_use]
    pub fn saturating_add(self, other: Usage) -> Usage {
        Usage {
            input_tokens: self.input_tokens.saturating_add(other.input_tokens),
            output_tokens: self.output_tokens.saturating_add(other.output_tokens),
            cached_tokens: self.cached_tokens.saturating_add(other.cached_tokens),
        }
    }

    /// The JSON form: `{inputTokens, outputTokens, cachedTokens}`.
    pub fn to_value(self) -> Value {
        let mut counts = self.to_short_value();
        counts.object_mut().insert(CACHED_TOKENS, Value::count(self.cached_tokens));
        counts
    }

    /// The two counts that the `usage` of every answer has.
    pub(super) fn to_short_value(self) -> Value {
        Value::record([
            (INPUT_TOKENS, Value::count(self.input_tokens)),
            (OUTPUT_TOKENS, Value::count(self.output_tokens)),
        ])
    }
}

/// The tokens of many answers, in total and for each model.
///
/// ```
/// use flowc_vm::protocol::{Usage, UsageTotals};
///
/// let mut totals = UsageTotals::default();
/// totals.add(Some("openai/gpt-5-mini"), Usage { input_tokens: 90, output_tokens: 10, cached_tokens: 64 });
/// totals.add(None, Usage { input_tokens: 5, ..Usage::default() });
/// assert_eq!(totals.total().input_tokens, 95);
/// assert_eq!(totals.models().map(|(model, usage)| (model, usage.total())).next(), Some(("openai/gpt-5-mini", 100)));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct UsageTotals {
    total: Usage,
    /// Sorted by name, so that the order does not depend on which branch was answered first.
    models: Vec<(String, Usage)>,
}
wire_struct!(UsageTotals { total } since 2 { models });

impl UsageTotals {
    /// Adds the tokens of one answer. If its model is not known, they count only in the total.
    pub fn add(&mut self, model: Option<&str>, usage: Usage) {
        self.total = self.total.saturating_add(usage);
        let Some(model) = model else { return };
        match self.models.binary_search_by(|(name, _)| name.as_str().cmp(model)) {
            Ok(position) => self.models[position].1 = self.models[position].1.saturating_add(usage),
            Err(position) => self.models.insert(position, (model.to_owned(), usage)),
        }
    }

    /// The sum over all answers.
    pub fn total(&self) -> Usage {
        self.total
    }

    /// Each model as `PROVIDER/MODEL`, with the sum over its answers, in order of name.
    pub fn models(&self) -> impl ExactSizeIterator<Item = (&str, Usage)> {
        self.models.iter().map(|(name, usage)| (name.as_str(), *usage))
    }

    /// The JSON form: `{inputTokens, outputTokens, cachedTokens, models}`.
    pub fn to_value(&self) -> Value {
        let models = Object::from_iter(self.models().map(|(name, usage)| (name, usage.to_value())));
        let mut totals = self.total.to_value();
        totals.object_mut().insert("models", models.into());
        totals
    }
}

impl Answer {
    /// Sets how many of the input tokens the provider read from its cache. Call it after [`usage`](Self::usage).
    pub fn cached_tokens(self, count: u64) -> Answer {
        self.with_usage_field(CACHED_TOKENS, Value::count(count))
    }

    /// Names the model that used the tokens, as `PROVIDER/MODEL`. Call it after [`usage`](Self::usage). Without it,
    /// they count for the model that the request names.
    pub fn answered_by(self, model: &str) -> Answer {
        self.with_usage_field(MODEL, model.into())
    }

    /// The model that was set with [`answered_by`](Self::answered_by).
    pub fn usage_model(&self) -> Option<&str> {
        value_at(self.verbatim.get(Field::Usage.key())?, MODEL).as_str()
    }

    /// Sets the tokens that count towards the run's limit although no model reported them, such as those of a stream
    /// that broke off. Without it, the run makes its own estimate for a complete answer that has no `usage`.
    pub fn estimate(self, tokens: u64) -> Answer {
        self.with(Field::EstimatedTokens, Value::count(tokens))
    }

    fn with_usage_field(self, name: &str, value: Value) -> Answer {
        let mut usage = self.get(Field::Usage).into_owned();
        usage.object_mut().insert(name, value);
        self.with(Field::Usage, usage)
    }

    /// The tokens that count towards the run's limit although no model reported them.
    pub(crate) fn estimated_tokens(&self) -> u64 {
        let estimate = self.verbatim.get(Field::EstimatedTokens.key()).and_then(Value::as_i64);
        estimate.map_or(0, i64::unsigned_abs)
    }

    /// Adds what the run needs in order to count this answer, since the run does not keep an answered request: the
    /// model's name and, if the run `has_limit` on tokens and the answer reports none, an estimate.
    pub(crate) fn with_usage_of(mut self, request: ModelRequest<'_>, has_limit: bool) -> Answer {
        if self.usage.is_some()
            && self.usage_model().is_none()
            && let Some(model) = request.qualified_model()
        {
            self = self.answered_by(&model);
        }
        // A server that does not count tokens may report zeros.
        if !has_limit || self.usage.is_some_and(|usage| usage.total() > 0) || self.estimated_tokens() > 0 {
            return self;
        }
        let output_tokens = match self.body() {
            AnswerBody::Error(error) => match error.reason() {
                Some(ErrorReason::CutOff) => request.max_tokens().unwrap_or(0),
                Some(ErrorReason::Refused | ErrorReason::Blank) => 0,
                // Providers do not charge for a request that they could not serve.
                _ => return self,
            },
            AnswerBody::ToolCalls(answer) => {
                tokens_in_value(answer.text()) + answer.calls().map(|call| tokens_in_value(call.args)).sum::<u64>()
            }
            _ => self.as_result().map_or(0, tokens_in_value),
        };
        self.estimate(request.estimated_tokens().saturating_add(output_tokens))
    }
}

impl ModelRequest<'_> {
    /// Estimates the input tokens from the length of the messages, the tools and the schema. No tokenizer is used.
    pub fn estimated_tokens(self) -> u64 {
        let tools = self.tools().map(|tool| tokens_in_text(tool.description) + tokens_in_value(tool.parameters));
        let messages = self.messages().map(Message::estimated_tokens);
        messages.chain(tools).chain(self.schema().map(tokens_in_value)).fold(0, u64::saturating_add)
    }

    /// The tokens that a host sets aside for this call while it is under way: its estimated input, and its `maxTokens`.
    pub fn reserved_tokens(self) -> u64 {
        self.estimated_tokens().saturating_add(self.max_tokens().unwrap_or(DEFAULT_OUTPUT_TOKENS))
    }
}

impl Message<'_> {
    /// Estimates its tokens from its length. No tokenizer is used.
    pub fn estimated_tokens(self) -> u64 {
        let tokens = self.parts().map(|part| match part {
            Part::Text(text) => tokens_in_text(text),
            Part::File(file) if file.is_text() => (file.size() as u64).div_ceil(BYTES_PER_TOKEN),
            Part::File(_) => TOKENS_PER_BINARY_FILE,
            Part::ToolCall(call) => tokens_in_text(call.name) + tokens_in_value(call.args),
            Part::ToolResult(result) => tokens_in_text(result.content),
        });
        tokens.fold(TOKENS_PER_MESSAGE, u64::saturating_add)
    }
}

fn tokens_in_text(text: &str) -> u64 {
    (text.len() as u64).div_ceil(BYTES_PER_TOKEN)
}

fn tokens_in_value(value: &Value) -> u64 {
    // A value with shared parts can be enormous as JSON, so the measurement stops at a size that no context holds.
    const MAX_BYTES: u64 = 64 << 20;
    let mut room = MAX_BYTES;
    deduct_minimum_size(value, &mut room).map_or(MAX_BYTES, |()| MAX_BYTES - room).div_ceil(BYTES_PER_TOKEN)
}
