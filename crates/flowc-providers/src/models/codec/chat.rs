//! OpenAI's Chat Completions, which most other servers speak too.
//!
//! The answer streams as `delta` objects that add to one message, and ends with `[DONE]`. Compatible servers add fields
//! of their own to the message and to its tool calls. Later requests send those back in the same place.

use flowc_vm::protocol::ToolChoice;
use flowc_vm::{Object, Value};

use super::chat_calls::CallAssembler;
use super::{chat_extra_fields, content, gemini};
use crate::models::completion::{Completion, Decoder, Progress};
use crate::models::effort::version;
use crate::models::error::ModelError;
use crate::models::files::{Attachment, FileKind};
use crate::models::json::{Fields, non_empty_list, non_empty_object, object, other_fields, with_fields};
use crate::models::prompt::Prompt;
use crate::models::tool_names::ToolNames;
use crate::models::turns::{PastCall, Round, Turn};
use crate::models::workaround::Workaround;

/// The most `stop` texts that OpenAI takes.
const MAX_STOP_TEXTS: usize = 4;

pub(super) fn encode(prompt: &Prompt<'_>) -> Result<Object, ModelError> {
    let has = |workaround| prompt.workarounds.has(workaround);
    let assistant = |text: &str| {
        let reasoning = has(Workaround::BlankReasoning).then_some("");
        object! {"role" => "assistant", "content" => text, "reasoning_content" => reasoning}
    };
    let mut messages = Vec::new();
    for turn in prompt.arranged_turns()? {
        match turn {
            Turn::System(text) => messages.push(object! {"role" => "system", "content" => text}),
            Turn::User(text, files) => {
                messages.push(object! {"role" => "user", "content" => content(&text, &files, text_part, file_part)});
            }
            Turn::Assistant(text) => messages.push(assistant(&text)),
            Turn::Round(round) => {
                let message = with_fields(assistant(&round.text), &calls_of(&round, prompt)?);
                messages.push(round.calls.iter().fold(message, |all, call| with_fields(all, &call.echo.message)));
                let result =
                    |call: PastCall| object! {"role" => "tool", "tool_call_id" => call.id, "content" => call.result};
                messages.extend(round.calls.into_iter().map(result));
            }
        }
    }
    let tools = prompt.tools("parameters").into_iter().map(|tool| object! {"type" => "function", "function" => tool});
    let takes_new_field = is_openai_reasoning_model(&prompt.model.name) != has(Workaround::OtherTokenField);
    Ok(object! {
        "model" => prompt.model.name.as_str(),
        "messages" => messages,
        "stream" => true,
        "stream_options" => (!has(Workaround::NoOptionalFields)).then(|| object! {"include_usage" => true}),
        "tools" => non_empty_list(tools.collect::<Vec<_>>()),
        "tool_choice" => tool_choice(prompt),
        "seed" => prompt.request.seed(),
        "stop" => non_empty_list(prompt.stop_texts().take(MAX_STOP_TEXTS).map(Value::from).collect::<Vec<_>>()),
        "temperature" => prompt.temperature(),
        "top_p" => prompt.top_p(),
        if takes_new_field { "max_completion_tokens" } else { "max_tokens" } => prompt.request.max_tokens(),
        "reasoning_effort" => prompt.effort().map(|effort| effort.to_string()),
        "response_format" => response_format(prompt),
    })
}

fn text_part(text: &str) -> Value {
    object! {"type" => "text", "text" => text}.into()
}

fn file_part(file: &Attachment) -> Value {
    let (kind, fields) = match file.kind {
        FileKind::Image => ("image_url", object! {"url" => file.data_url()}),
        FileKind::Audio => {
            let format = if file.media_type == "audio/wav" { "wav" } else { "mp3" };
            ("input_audio", object! {"data" => &*file.data, "format" => format})
        }
        _ => ("file", object! {"filename" => file.name.as_str(), "file_data" => file.data_url()}),
    };
    object! {"type" => kind, kind => fields}.into()
}

fn tool_choice(prompt: &Prompt<'_>) -> Option<Value> {
    match prompt.tool_choice.sent {
        ToolChoice::Auto => None,
        ToolChoice::None => Some("none".into()),
        ToolChoice::Required => Some("required".into()),
        ToolChoice::Tool(name) => {
            Some(object! {"type" => "function", "function" => object! {"name" => prompt.names.tool(name)}}.into())
        }
    }
}

/// These models reject `max_tokens`. Many compatible servers ignore `max_completion_tokens`, so it is not the default.
fn is_openai_reasoning_model(name: &str) -> bool {
    name.starts_with("gpt-") && version(name, "gpt").is_some_and(|(major, _)| (5..35).contains(&major))
        || ["o1", "o3", "o4"].iter().any(|family| name.starts_with(family))
}

fn response_format(prompt: &Prompt<'_>) -> Option<Object> {
    let Some(schema) = prompt.format.schema.clone() else {
        return prompt.format.is_json_mode.then(|| object! {"type" => "json_object"});
    };
    let schema = object! {"name" => "answer", "strict" => prompt.format.is_strict, "schema" => schema};
    Some(object! {"type" => "json_schema", "json_schema" => schema})
}

/// The `tool_calls` field of a round's message.
fn calls_of(round: &Round, prompt: &Prompt<'_>) -> Result<Object, ModelError> {
    let mut calls = Vec::new();
    for call in &round.calls {
        let function = object! {"name" => call.name.as_str(), "arguments" => call.args.to_json()?};
        let needs_signature = calls.is_empty() && prompt.workarounds.has(Workaround::PlaceholderSignatures);
        let placeholder = || object! {"google" => object! {"thought_signature" => gemini::PLACEHOLDER_SIGNATURE}};
        let mut written = with_fields(object! {"extra_content" => needs_signature.then(placeholder)}, &call.echo.call);
        written.insert("id", call.id.as_str().into());
        written.insert("type", "function".into());
        written.insert("function", with_fields(function, &call.echo.call.object_at("function")).into());
        calls.push(written);
    }
    Ok(object! {"tool_calls" => calls})
}

pub(super) struct ChatDecoder<'a> {
    calls: CallAssembler<'a>,
    /// The fields of each delta that flowc does not know.
    extra_fields: Vec<Object>,
    stop: String,
    has_choice: bool,
    is_done: bool,
}

impl<'a> ChatDecoder<'a> {
    pub(super) fn new(names: &'a ToolNames) -> Self {
        let calls = CallAssembler::new(names);
        ChatDecoder { calls, extra_fields: Vec::new(), stop: String::new(), has_choice: false, is_done: false }
    }

    fn read_text(message: &Value, progress: &mut Progress<'_>) {
        progress.add_text(message.text_at("content"));
        // Mistral's reasoning models send a list of parts, of which the others are thinking.
        for part in message.items_at("content").iter().filter(|part| part.text_at("type") == "text") {
            progress.add_text(part.text_at("text"));
        }
    }
}

impl Decoder for ChatDecoder<'_> {
    fn read(&mut self, event: &Value, progress: &mut Progress<'_>) {
        let usage = event.at("usage");
        // DeepSeek has a field of its own for the cached tokens.
        let cached =
            usage.at("prompt_tokens_details").get("cached_tokens").unwrap_or(usage.at("prompt_cache_hit_tokens"));
        progress.count(usage, &["prompt_tokens"], &["completion_tokens"], cached);
        let choice = event.first_at("choices");
        self.has_choice |= !choice.is_null();
        if !choice.text_at("finish_reason").is_empty() {
            choice.text_at("finish_reason").clone_into(&mut self.stop);
        }
        // A server that does not stream sends one `message`. Some send it after the deltas, whose text it repeats.
        let is_delta = !choice.object_at("delta").is_empty();
        let message = choice.at(if is_delta { "delta" } else { "message" });
        if is_delta || !progress.has_text() {
            Self::read_text(message, progress);
        }
        progress.refusal.push_str(message.text_at("refusal"));
        if is_delta || self.extra_fields.is_empty() {
            let known = ["role", "content", "refusal", "tool_calls", "function_call", "annotations", "index"];
            self.extra_fields.extend(non_empty_object(other_fields(message, &known)));
        }
        if is_delta {
            message.items_at("tool_calls").iter().for_each(|fragment| self.calls.add_fragment(fragment));
        } else {
            self.calls.set_whole_calls(message.items_at("tool_calls"));
        }
    }

    fn read_done(&mut self) {
        self.is_done = true;
    }

    fn has_ended(&self) -> bool {
        self.is_done
    }

    fn finish(self: Box<Self>) -> Option<Completion> {
        let mut calls = self.calls.finish();
        if let Some(first) = calls.first_mut() {
            first.echo.message = chat_extra_fields::merge(&self.extra_fields);
        }
        (self.is_done && self.has_choice).then_some(Completion { stop: self.stop, calls })
    }
}
