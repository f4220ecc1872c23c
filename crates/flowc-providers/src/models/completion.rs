//! What a model answered, in the same form for every protocol, and the checks that it is a whole answer.

use std::collections::HashSet;

use flowc_vm::{Answer, Value};

use super::echo::Echo;
use super::fault::{Fault, Reason};
use super::json::{Fields, if_not_blank, object};
use super::prompt::Prompt;
use flowc_runtime::provider::Reporter;

/// What is known of an answer while it streams. It outlives a failure, after which the tokens still count.
pub(super) struct Progress<'a> {
    reporter: &'a Reporter,
    /// The text so far, all of which observers have been shown.
    text: String,
    /// The words with which the model declined, or the provider's cause for blocking the prompt.
    pub(super) refusal: String,
    /// Input and output tokens. Cached input and thinking count.
    usage: Option<(u64, u64)>,
}

impl<'a> Progress<'a> {
    pub(super) fn new(reporter: &'a Reporter) -> Self {
        Progress { reporter, text: String::new(), refusal: String::new(), usage: None }
    }

    pub(super) fn add_text(&mut self, piece: &str) {
        if !piece.is_empty() {
            self.text.push_str(piece);
            self.reporter.text(piece.to_owned());
        }
    }

    pub(super) fn has_text(&self) -> bool {
        !self.text.is_empty()
    }

    pub(super) fn usage(&self) -> Option<(u64, u64)> {
        self.usage
    }

    /// Records the sums of the named counts in `usage`. Servers report running totals, so the highest is kept.
    pub(super) fn count(&mut self, usage: &Value, inputs: &[&str], outputs: &[&str]) {
        let count = |name: &&str| u64::try_from(usage.at(name).as_i64()?).ok();
        let [input, output] = [inputs, outputs].map(|names| names.iter().filter_map(count).reduce(u64::saturating_add));
        if input.or(output).is_some() {
            let before = self.usage.unwrap_or_default();
            self.usage = Some((before.0.max(input.unwrap_or(0)), before.1.max(output.unwrap_or(0))));
        }
    }

    /// Fails if the model or a filter refused.
    pub(super) fn check_refusal(&self) -> Result<(), Fault> {
        match self.refusal.as_str() {
            "" => Ok(()),
            words => Err(Fault::new(Reason::Refused, format!("the model refused: {words}"))),
        }
    }
}

/// The rest of an answer whose stream has ended properly.
pub(super) struct Completion {
    /// The server's own word for why the model stopped. It may be empty.
    pub(super) stop: String,
    pub(super) calls: Vec<ToolCall>,
}

pub(super) struct ToolCall {
    /// Empty if the server gave none.
    pub(super) id: String,
    pub(super) name: String,
    /// The arguments as a value, or as JSON text.
    pub(super) arguments: Value,
    pub(super) echo: Echo,
}

/// A part of a model's turn, in a protocol whose turns are lists of blocks.
pub(super) enum Block {
    Call(ToolCall),
    Other(Value),
}

/// The calls among the blocks. If `keeps_others`, the other blocks go into the echoes, from which
/// [`Round::blocks`](super::turns::Round::blocks) restores their order.
pub(super) fn calls_among(blocks: Vec<Block>, keeps_others: bool) -> Vec<ToolCall> {
    let (mut calls, mut others) = (Vec::new(), Vec::new());
    let mut seen = HashSet::new();
    for block in blocks {
        match block {
            Block::Other(block) => others.extend(keeps_others.then_some(block)),
            Block::Call(call) if !call.id.is_empty() && !seen.insert((call.id.clone(), call.meaning())) => {}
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

impl ToolCall {
    /// The arguments as a value. Text that is not JSON stays text, and the VM tells the model that it is no object.
    fn args(&self) -> Value {
        match self.arguments.as_str() {
            Some(text) if text.trim().is_empty() => Value::NULL,
            Some(text) => Value::from_json(text).unwrap_or_else(|_| text.into()),
            None => self.arguments.clone(),
        }
    }

    /// The name and the arguments, in a form that is equal for a call and a repetition of it.
    pub(super) fn meaning(&self) -> (String, String) {
        let args = Some(self.args()).filter(|args| !args.is_null());
        (self.name.clone(), args.and_then(|args| args.to_json().ok()).unwrap_or_else(|| "{}".to_owned()))
    }
}

impl Completion {
    /// The answer for the VM, provided that the model stopped of its own accord.
    pub(super) fn into_answer(self, progress: &Progress<'_>, prompt: &Prompt<'_>) -> Result<Answer, Fault> {
        self.check_stop()?;
        let text = Value::from(progress.text.as_str());
        if self.calls.is_empty() {
            return Ok(Answer::result(text));
        }
        let calls = self.calls.into_iter().map(|call| {
            object! {
                "id" => if_not_blank(&call.id),
                "name" => prompt.names.entry(&call.name),
                "args" => call.args(),
                "echo" => call.echo.store(prompt.protocol, &prompt.model.name),
            }
        });
        Answer::from_value(&object! {"result" => text, "toolCalls" => calls.collect::<Vec<_>>()}.into())
            .map_err(|error| Fault::new(Reason::Broken, format!("the tool calls could not be read: {error}")))
    }

    /// One list serves all protocols, because gateways pass on the words of the provider behind them.
    fn check_stop(&self) -> Result<(), Fault> {
        let stop = &self.stop;
        let (reason, message) = match stop.to_ascii_lowercase().as_str() {
            "tool_calls" | "tool_use" | "function_call" if self.calls.is_empty() => {
                (Reason::Broken, "the model stopped to call a tool, but no call came".to_owned())
            }
            "tool_calls" | "tool_use" | "function_call" => return Ok(()),
            "" | "stop" | "end_turn" | "stop_sequence" | "complete" | "completed" | "eos" | "eos_token" => {
                return Ok(());
            }
            // The VM then makes room and calls again.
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
        Err(Fault::new(reason, message))
    }
}
