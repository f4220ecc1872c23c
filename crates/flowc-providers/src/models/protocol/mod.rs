//! The four wire protocols. Each has a codec: a function that writes the request's body, and a [`Decoder`] for the answer.
//!
//! A codec does no I/O. It knows nothing of addresses, keys, errors or retries, which are the same for all protocols.

mod anthropic;
mod chat;
mod chat_calls;
mod gemini;
mod opaque;
mod responses;

use flowc_vm::{Object, Value};

use super::completion::{Completion, Progress};
use super::fault::Fault;
use super::prompt::Prompt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Protocol {
    /// OpenAI's Chat Completions.
    Chat,
    /// OpenAI's Responses API.
    Responses,
    /// Anthropic's Messages API.
    Anthropic,
    Gemini,
}

/// Reads one answer, event by event.
pub(super) trait Decoder: Send {
    /// Takes the next event of the stream, or the whole body if the server did not stream.
    fn read(&mut self, event: &Value, progress: &mut Progress<'_>);

    /// Takes the `[DONE]` with which OpenAI's protocols end a stream. The end of a body that was not streamed counts too.
    fn read_done(&mut self) {}

    /// Whether the protocol's last event has come, so that the connection need not be read any further.
    fn has_ended(&self) -> bool;

    /// The answer, or `None` if the stream ended before it was complete.
    fn finish(self: Box<Self>) -> Option<Completion>;
}

impl Protocol {
    /// The name that stored echoes carry.
    pub(super) fn name(self) -> &'static str {
        match self {
            Protocol::Chat => "chat",
            Protocol::Responses => "responses",
            Protocol::Anthropic => "anthropic",
            Protocol::Gemini => "gemini",
        }
    }

    pub(super) fn is_openai(self) -> bool {
        matches!(self, Protocol::Chat | Protocol::Responses)
    }
}

/// The body of the request, as JSON text.
pub(super) fn encode(prompt: &Prompt<'_>) -> Result<String, Fault> {
    let body: Object = match prompt.protocol {
        Protocol::Chat => chat::encode(prompt)?,
        Protocol::Responses => responses::encode(prompt)?,
        Protocol::Anthropic => anthropic::encode(prompt)?,
        Protocol::Gemini => gemini::encode(prompt)?,
    };
    Ok(Value::from(body).to_json()?)
}

pub(super) fn decoder<'a>(prompt: &'a Prompt<'_>) -> Box<dyn Decoder + 'a> {
    match prompt.protocol {
        Protocol::Chat => Box::new(chat::ChatDecoder::new(&prompt.names)),
        Protocol::Responses => Box::new(responses::ResponsesDecoder::default()),
        Protocol::Anthropic => Box::new(anthropic::AnthropicDecoder::new(&prompt.prefix)),
        Protocol::Gemini => Box::new(gemini::GeminiDecoder::default()),
    }
}
