//! Google's Gemini API.
//!
//! A turn is a list of parts, and each event of the stream brings some whole ones. A part may carry a thought
//! signature, which goes back on the same part. The stream has no last event: it is complete if a `finishReason` has
//! come.

use flowc_vm::protocol::ToolChoice;
use flowc_vm::{Object, Value};

use super::parts;
use crate::models::completion::{Block, Completion, DecodedCall, Decoder, Progress, extract_calls};
use crate::models::echo::Echo;
use crate::models::effort::{self, version};
use crate::models::error::ModelError;
use crate::models::files::Attachment;
use crate::models::json::{Fields, non_blank, non_empty_list, non_empty_object, object, other_fields, with_fields};
use crate::models::prompt::Prompt;
use crate::models::turns::{PastCall, Turn};

/// From Gemini 3 on, the first call of a round must be signed. Google documents this value for calls of other models.
pub(super) const PLACEHOLDER_SIGNATURE: &str = "skip_thought_signature_validator";
const SIGNATURE: &str = "thoughtSignature";
/// The most `stop` texts that the API takes.
const MAX_STOP_TEXTS: usize = 5;

pub(super) fn encode(prompt: &Prompt<'_>) -> Result<Object, ModelError> {
    let content = |role: &str, parts: Vec<Value>| object! {"role" => role, "parts" => parts};
    let needs_signatures = version(&prompt.model.name, "gemini").is_none_or(|(major, _)| major >= 3);
    let (mut system, mut contents) = (None, Vec::new());
    for turn in prompt.arranged_turns()? {
        match turn {
            Turn::System(text) => system = Some(object! {"parts" => vec![text_part(&text)]}),
            Turn::User(text, files) => contents.push(content("user", parts(&text, &files, text_part, file_part))),
            Turn::Assistant(text) => contents.push(content("model", vec![text_part(&text)])),
            Turn::Round(mut round) => {
                if let Some(first) = round.calls.first_mut()
                    && needs_signatures
                    && first.echo.call.get(SIGNATURE).is_none()
                {
                    first.echo.call.insert(SIGNATURE, PLACEHOLDER_SIGNATURE.into());
                }
                contents.push(content("model", round.blocks(is_text, text_part, function_call)?));
                contents.push(content("user", round.calls.iter().map(function_response).collect()));
            }
        }
    }
    let schema = prompt.format.schema.clone();
    let configuration = object! {
        "temperature" => prompt.temperature(),
        "topP" => prompt.top_p(),
        // Gemini's seed is a signed 32-bit integer, and a node's is unsigned.
        "seed" => prompt.request.seed().map(|seed| seed % (1 << 31)),
        "stopSequences" => non_empty_list(prompt.stop_texts().take(MAX_STOP_TEXTS).map(Value::from).collect::<Vec<_>>()),
        "maxOutputTokens" => prompt.request.max_tokens(),
        "thinkingConfig" => effort::for_gemini(prompt)?,
        "responseMimeType" => schema.is_some().then_some("application/json"),
        "responseJsonSchema" => schema,
    };
    let tools = non_empty_list(prompt.tools("parametersJsonSchema"));
    Ok(object! {
        "systemInstruction" => system,
        "contents" => contents,
        "tools" => tools.map(|tools| vec![object! {"functionDeclarations" => tools}]),
        "toolConfig" => tool_choice(prompt).map(|choice| object! {"functionCallingConfig" => choice}),
        "generationConfig" => non_empty_object(configuration),
    })
}

fn text_part(text: &str) -> Value {
    object! {"text" => text}.into()
}

fn file_part(file: &Attachment) -> Value {
    object! {"inlineData" => object! {"mimeType" => file.media_type.as_str(), "data" => &*file.data}}.into()
}

fn tool_choice(prompt: &Prompt<'_>) -> Option<Object> {
    match prompt.tool_choice.sent {
        ToolChoice::Auto => None,
        ToolChoice::None => Some(object! {"mode" => "NONE"}),
        ToolChoice::Required => Some(object! {"mode" => "ANY"}),
        ToolChoice::Tool(name) => {
            Some(object! {"mode" => "ANY", "allowedFunctionNames" => vec![Value::from(prompt.names.tool(name))]})
        }
    }
}

fn is_thought(part: &Value) -> bool {
    part.at("thought").as_bool() == Some(true)
}

fn is_text(part: &Value) -> bool {
    !part.text_at("text").is_empty() && !is_thought(part)
}

/// A call has an id only if this model gave it one. Otherwise results are matched with calls by their order.
fn own_id(call: &PastCall) -> Option<&str> {
    call.echo.call.at("functionCall").get("id").map(|_| call.id.as_str())
}

fn function_call(call: &PastCall) -> Result<Value, ModelError> {
    let function = object! {"id" => own_id(call), "name" => call.name.as_str(), "args" => call.args.clone()};
    let function = with_fields(call.echo.call.object_at("functionCall"), &function);
    Ok(with_fields(call.echo.call.clone(), &object! {"functionCall" => function}).into())
}

fn function_response(call: &PastCall) -> Value {
    let response = object! {"name" => call.name.as_str(), "content" => call.result.as_str()};
    let function = object! {"id" => own_id(call), "name" => call.name.as_str(), "response" => response};
    object! {"functionResponse" => function}.into()
}

#[derive(Default)]
pub(super) struct GeminiDecoder {
    parts: Vec<Value>,
    stop: Option<String>,
}

impl Decoder for GeminiDecoder {
    fn read(&mut self, event: &Value, progress: &mut Progress<'_>) {
        let (inputs, outputs) =
            (["promptTokenCount", "toolUsePromptTokenCount"], ["candidatesTokenCount", "thoughtsTokenCount"]);
        let usage = event.at("usageMetadata");
        progress.count(usage, &inputs, &outputs, usage.at("cachedContentTokenCount"));
        if let Some(cause) = event.at("promptFeedback").at("blockReason").as_str() {
            progress.refusal = format!("the prompt was blocked ({cause})");
        }
        let candidate = event.first_at("candidates");
        for part in candidate.at("content").items_at("parts") {
            if is_text(part) {
                progress.add_text(part.text_at("text"));
            }
            if is_text(part) || part.get(SIGNATURE).or(part.get("functionCall")).is_some() {
                self.parts.push(part.clone());
            }
        }
        if let Some(stop) = non_blank(candidate.text_at("finishReason")) {
            self.stop = Some(stop.to_owned());
        }
    }

    /// The usage may follow the `finishReason`.
    fn has_ended(&self) -> bool {
        false
    }

    fn finish(self: Box<Self>) -> Option<Completion> {
        let has_signed_text =
            self.parts.iter().any(|part| part.get(SIGNATURE).is_some() && part.get("functionCall").is_none());
        let block = |part: Value| {
            let Some(function) = part.get("functionCall") else { return Block::Other(part) };
            let inner = object! {"functionCall" => non_empty_object(other_fields(function, &["name", "args"]))};
            Block::Call(DecodedCall {
                id: function.text_at("id").to_owned(),
                name: function.text_at("name").to_owned(),
                arguments: function.at("args").clone(),
                echo: Echo { call: with_fields(other_fields(&part, &["functionCall"]), &inner), ..Echo::default() },
            })
        };
        let calls = extract_calls(self.parts.into_iter().map(block).collect(), has_signed_text);
        Some(Completion { stop: self.stop?, calls })
    }
}
