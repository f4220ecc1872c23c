//! A model's answer in a form that is the same for every protocol.
//!
//! While a response streams, a codec's [`Decoder`] writes its text and token counts to a [`Progress`], which passes the
//! text on to observers. When the stream ends, the decoder returns a [`Completion`] with the tool calls and the stop
//! reason. Only an answer that the model finished normally becomes a result. One that was cut off or filtered is an
//! error.

use std::collections::HashSet;

use flowc_vm::protocol::{ModelRequest, ToolCall, Usage};
use flowc_vm::{Answer, Value};

use super::choice::Protocol;
use super::echo::Echo;
use super::error::{ModelError, Reason};
use super::json::{Fields, non_blank};
use super::prompt::Prompt;
use super::stop::AnswerText;
use flowc_runtime::provider::Reporter;

/// Decodes the response of one protocol, event by event.
pub(super) trait Decoder: Send {
    /// Takes the next event of the stream, or the whole body if the server did not stream.
    fn read(&mut self, event: &Value, progress: &mut Progress<'_>);

    /// Takes the `[DONE]` with which OpenAI's protocols end a stream. The end of a body that was not streamed counts
    /// too.
    fn read_done(&mut self) {}

    /// Whether the protocol's last event has come, so that the connection need not be read any further.
    fn has_ended(&self) -> bool;

    /// The answer, or `None` if the stream ended before it was complete.
    fn finish(self: Box<Self>) -> Option<Completion>;
}

/// The part of an answer that has streamed in so far. It outlives a failed attempt, whose tokens are still counted.
pub(super) struct Progress<'a> {
    reporter: &'a Reporter,
    text: AnswerText<'a>,
    has_text: bool,
    /// The text of the model's refusal, or the provider's reason for blocking the prompt.
    pub(super) refusal: String,
    /// The counts include cached input and thinking.
    usage: Option<Usage>,
}

impl<'a> Progress<'a> {
    pub(super) fn new(reporter: &'a Reporter, request: ModelRequest<'a>) -> Self {
        Progress {
            reporter,
            text: AnswerText::new(request.stop()),
            has_text: false,
            refusal: String::new(),
            usage: None,
        }
    }

    pub(super) fn add_text(&mut self, piece: &str) {
        self.has_text |= !piece.is_empty();
        show(self.reporter, self.text.push(piece));
    }

    /// Shows the end of a complete answer, which was held back in case it began a stop text.
    pub(super) fn flush_text(&mut self) {
        show(self.reporter, self.text.flush());
    }

    pub(super) fn has_text(&self) -> bool {
        self.has_text
    }

    pub(super) fn usage(&self) -> Option<Usage> {
        self.usage
    }

    /// Records the sums of the named counts in `usage`. Servers report running totals, so the highest is kept.
    ///
    /// `cached` is the count of the input tokens that came from the cache, or null.
    pub(super) fn count(&mut self, usage: &Value, inputs: &[&str], outputs: &[&str], cached: &Value) {
        let count = |name: &&str| u64::try_from(usage.at(name).as_i64()?).ok();
        let [input, output] = [inputs, outputs].map(|names| names.iter().filter_map(count).reduce(u64::saturating_add));
        if input.or(output).is_some() {
            let before = self.usage.unwrap_or_default();
            self.usage = Some(Usage {
                input_tokens: before.input_tokens.max(input.unwrap_or(0)),
                output_tokens: before.output_tokens.max(output.unwrap_or(0)),
                cached_tokens: before.cached_tokens.max(cached.as_i64().map_or(0, |count| count.max(0).unsigned_abs())),
            });
        }
    }

    /// Fails if the model or a filter refused.
    pub(super) fn check_refusal(&self) -> Result<(), ModelError> {
        match self.refusal.as_str() {
            "" => Ok(()),
            refusal => Err(ModelError::new(Reason::Refused, format!("the model refused: {refusal}"))),
        }
    }
}

fn show(reporter: &Reporter, text: &str) {
    if !text.is_empty() {
        reporter.text(text.to_owned());
    }
}

/// The rest of an answer whose stream has ended properly.
pub(super) struct Completion {
    /// The stop reason as the server spelled it. It may be empty.
    pub(super) stop: String,
    pub(super) calls: Vec<DecodedCall>,
}

/// A tool call as the server sent it.
pub(super) struct DecodedCall {
    /// Empty if the server gave none.
    pub(super) id: String,
    pub(super) name: String,
    /// The arguments as a value, or as JSON text.
    pub(super) arguments: Value,
    pub(super) echo: Echo,
}

/// A part of a model's turn, in a protocol whose turns are lists of blocks.
pub(super) enum Block {
    Call(DecodedCall),
    Other(Value),
}

/// Picks the calls out of the blocks, without repeats. If `keeps_others`, the other blocks go into the echoes, from
/// which [`Round::blocks`](super::turns::Round::blocks) restores their order.
pub(super) fn extract_calls(blocks: Vec<Block>, keeps_others: bool) -> Vec<DecodedCall> {
    let (mut calls, mut others) = (Vec::new(), Vec::new());
    let mut seen = HashSet::new();
    for block in blocks {
        match block {
            Block::Other(block) => others.extend(keeps_others.then_some(block)),
            Block::Call(call) if !call.id.is_empty() && !seen.insert((call.id.clone(), call.dedup_key())) => {}
            Block::Call(mut call) => {
                call.echo.before = std::mem::take(&mut others);
                calls.push(call);
            }
        }
    }
    if let Some(last) = calls.last_mut() {
        last.echo.after = others;
    }
    calls
}

impl DecodedCall {
    /// The arguments as a value. Text that is not JSON stays text, and the VM tells the model that it is not an object.
    fn args(&self) -> Value {
        match self.arguments.as_str() {
            Some(text) if text.trim().is_empty() => Value::NULL,
            Some(text) => Value::from_json(text).unwrap_or_else(|_| text.into()),
            None => self.arguments.clone(),
        }
    }

    /// The name and the arguments, in a form that is equal for a call and a repetition of it.
    pub(super) fn dedup_key(&self) -> (String, String) {
        let args = Some(self.args()).filter(|args| !args.is_null());
        (self.name.clone(), args.and_then(|args| args.to_json().ok()).unwrap_or_else(|| "{}".to_owned()))
    }
}

impl Completion {
    /// The answer for the VM, provided that the model finished normally.
    pub(super) fn into_answer(mut self, progress: &Progress<'_>, prompt: &Prompt<'_>) -> Result<Answer, ModelError> {
        if progress.text.is_stopped() {
            // The model went on after a stop text, so neither its later calls nor the way that it ended count.
            self.calls.clear();
        } else {
            self.check_stop()?;
        }
        if let Some(warning) = prompt.tool_choice.check(&self.calls, &prompt.names)? {
            progress.reporter.log("warning", format!("{}: {warning}", prompt.model));
        }
        if prompt.protocol == Protocol::Anthropic && prompt.tool_choice.instruction.is_some() {
            // Claude ties its thinking to the system prompt, which the next request sends without the instruction.
            self.calls.iter_mut().for_each(|call| call.echo = Echo::default());
        }
        if self.calls.is_empty() {
            return Ok(Answer::result(progress.text.as_str().into()));
        }
        let data = |call: &DecodedCall| {
            (call.args(), call.echo.clone().store(prompt.protocol, &prompt.model.name).map(Value::from))
        };
        let data: Vec<_> = self.calls.iter().map(data).collect();
        let calls = self.calls.iter().zip(&data).map(|(call, (args, echo))| ToolCall {
            id: non_blank(&call.id),
            name: prompt.names.original(&call.name),
            args,
            echo: echo.as_ref(),
        });
        Ok(Answer::tool_calls(progress.text.as_str(), calls))
    }

    /// One list serves all protocols, because gateways pass on the stop reasons of the provider behind them.
    fn check_stop(&self) -> Result<(), ModelError> {
        let stop = &self.stop;
        let (reason, message) = match stop.to_ascii_lowercase().as_str() {
            "tool_calls" | "tool_use" | "function_call" if self.calls.is_empty() => {
                (Reason::Broken, "the model stopped to call a tool, but no call came".to_owned())
            }
            "tool_calls" | "tool_use" | "function_call" => return Ok(()),
            "" | "stop" | "end_turn" | "stop_sequence" | "complete" | "completed" | "eos" | "eos_token" => {
                return Ok(());
            }
            // The VM then drops old turns and calls the model again.
            "model_context_window_exceeded" | "model_length" => {
                (Reason::Context, format!("the model's context is full ({stop})"))
            }
            "insufficient_system_resource" => (Reason::Server, format!("the server is overloaded ({stop})")),
            "length" | "max_tokens" | "max_output_tokens" | "incomplete" => {
                (Reason::CutOff, format!("the answer was cut off ({stop}); raise maxTokens, or shorten the prompts"))
            }
            "content_filter"
            | "refusal"
            | "safety"
            | "recitation"
            | "blocklist"
            | "prohibited_content"
            | "spii"
            | "language"
            | "image_safety"
            | "image_prohibited_content"
            | "image_recitation"
            | "error_toxic" => (Reason::Refused, format!("the model refused, or a filter blocked its answer ({stop})")),
            _ => (Reason::Broken, format!("the model stopped before its answer was complete ({stop})")),
        };
        Err(ModelError::new(reason, message))
    }
}
