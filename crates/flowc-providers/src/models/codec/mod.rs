//! The codecs of the four wire protocols.
//!
//! A codec is a function that writes the request body from a [`Prompt`], and a [`Decoder`] for the response. It does no
//! I/O, and knows nothing of addresses, keys, error responses or retries, which are the same for all protocols. To add
//! a protocol, add a variant to [`Protocol`], a file here, and its path in `endpoint`.

mod anthropic;
mod chat;
mod chat_calls;
mod chat_extra_fields;
mod gemini;
mod responses;

use flowc_vm::{Object, Value};

use super::choice::Protocol;
use super::completion::Decoder;
use super::error::ModelError;
use super::prompt::Prompt;

/// The body of the request, as JSON text.
pub(super) fn encode(prompt: &Prompt<'_>) -> Result<String, ModelError> {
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
