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
use super::effort;
use super::error::ModelError;
use super::files::Attachment;
use super::json::non_blank;
use super::options;
use super::prompt::Prompt;

/// The body of the request, as JSON text.
pub(super) fn encode(prompt: &Prompt<'_>) -> Result<String, ModelError> {
    let body: Object = match prompt.protocol {
        Protocol::Chat => chat::encode(prompt)?,
        Protocol::Responses => responses::encode(prompt)?,
        Protocol::Anthropic => anthropic::encode(prompt)?,
        Protocol::Gemini => gemini::encode(prompt)?,
    };
    let body = match prompt.request.options() {
        Some(given) => options::apply(body, given, prompt.protocol)?,
        None => body,
    };
    Ok(Value::from(body).to_json()?)
}

/// A sentence for each of the node's settings that the request does not carry.
pub(super) fn omitted_settings(prompt: &Prompt<'_>) -> impl Iterator<Item = &'static str> {
    let (request, protocol) = (prompt.request, prompt.protocol);
    let loses_thinking = protocol == Protocol::Anthropic
        && prompt.tool_choice.is_forced()
        && effort::for_claude(prompt, request.max_tokens().unwrap_or(u64::MAX)).is_ok_and(|claude| claude.has_budget());
    let loses_sampling = (request.temperature(), request.top_p()) != (prompt.temperature(), prompt.top_p());
    let loses_seed = |lacking| request.seed().is_some() && protocol == lacking;
    let settings = [
        (loses_seed(Protocol::Anthropic), "seed was left out, because Anthropic has no such setting"),
        (
            loses_seed(Protocol::Responses),
            "seed was left out, because the Responses API has none; OPENAI_API=chat sends it",
        ),
        (loses_thinking, "effort was left out, because this model cannot think when toolChoice forces a call"),
        (loses_sampling, "temperature and topP were left out, because this fallback model rejects them"),
        (request.effort() != prompt.effort(), "effort was left out, because this fallback model rejects it"),
    ];
    settings.into_iter().filter_map(|(is_omitted, sentence)| is_omitted.then_some(sentence))
}

/// The parts of a message: its text, unless that is blank, and then its files.
fn parts(
    text: &str,
    files: &[Attachment],
    text_part: fn(&str) -> Value,
    file_part: fn(&Attachment) -> Value,
) -> Vec<Value> {
    non_blank(text).map(text_part).into_iter().chain(files.iter().map(file_part)).collect()
}

/// As [`parts`], but plain text if there are no files, which is the form that every server takes.
fn content(
    text: &str,
    files: &[Attachment],
    text_part: fn(&str) -> Value,
    file_part: fn(&Attachment) -> Value,
) -> Value {
    if files.is_empty() { text.into() } else { parts(text, files, text_part, file_part).into() }
}

pub(super) fn decoder<'a>(prompt: &'a Prompt<'_>) -> Box<dyn Decoder + 'a> {
    match prompt.protocol {
        Protocol::Chat => Box::new(chat::ChatDecoder::new(&prompt.names)),
        Protocol::Responses => Box::new(responses::ResponsesDecoder::default()),
        Protocol::Anthropic => Box::new(anthropic::AnthropicDecoder::new(&prompt.prefix)),
        Protocol::Gemini => Box::new(gemini::GeminiDecoder::default()),
    }
}
