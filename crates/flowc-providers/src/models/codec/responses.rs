//! OpenAI's Responses API.
//!
//! Input and output are lists of items: messages, reasoning, function calls and their outputs. flowc asks the server to
//! store nothing, so each request carries the whole conversation, including the encrypted reasoning before each call.

use flowc_vm::protocol::ToolChoice;
use flowc_vm::{Object, Value};

use super::content;
use crate::models::completion::{Block, Completion, DecodedCall, Decoder, Progress, extract_calls};
use crate::models::echo::Echo;
use crate::models::error::ModelError;
use crate::models::files::{Attachment, FileKind};
use crate::models::json::{Fields, non_blank, non_empty_list, object, other_fields, with_fields};
use crate::models::prompt::Prompt;
use crate::models::turns::{PastCall, Turn};
use crate::models::workaround::Workaround;

pub(super) fn encode(prompt: &Prompt<'_>) -> Result<Object, ModelError> {
    let message =
        |role: &str, text: &str| Value::from(object! {"type" => "message", "role" => role, "content" => text});
    let mut input = Vec::new();
    for turn in prompt.arranged_turns()? {
        match turn {
            Turn::System(text) => input.push(message("system", &text)),
            Turn::User(text, files) => {
                let content = content(&text, &files, text_part, file_part);
                input.push(object! {"type" => "message", "role" => "user", "content" => content}.into());
            }
            Turn::Assistant(text) => input.push(message("assistant", &text)),
            Turn::Round(round) => {
                input.extend(round.blocks(is_message, |text| message("assistant", text), function_call)?);
                for PastCall { id, result, files, .. } in round.calls {
                    let output = content(&result, &files, text_part, file_part);
                    input.push(object! {"type" => "function_call_output", "call_id" => id, "output" => output}.into());
                }
            }
        }
    }
    // Unlike Chat Completions, this API makes a function strict by default, which would require every parameter.
    let function = object! {"type" => "function", "strict" => false};
    let tools = prompt.tools("parameters").into_iter().map(|tool| with_fields(tool, &function));
    let asks_for_reasoning = !prompt.workarounds.has(Workaround::NoOptionalFields) && prompt.has_tools();
    Ok(object! {
        "model" => prompt.model.name.as_str(),
        "input" => input,
        "stream" => true,
        "store" => false,
        "include" => asks_for_reasoning.then(|| vec![Value::from("reasoning.encrypted_content")]),
        "tools" => non_empty_list(tools.collect::<Vec<_>>()),
        "tool_choice" => tool_choice(prompt),
        "temperature" => prompt.temperature(),
        "top_p" => prompt.top_p(),
        "max_output_tokens" => prompt.request.max_tokens(),
        "reasoning" => prompt.effort().map(|effort| object! {"effort" => effort.to_string()}),
        "text" => text_format(prompt).map(|format| object! {"format" => format}),
    })
}

fn text_part(text: &str) -> Value {
    object! {"type" => "input_text", "text" => text}.into()
}

fn file_part(file: &Attachment) -> Value {
    match file.kind {
        FileKind::Image => object! {"type" => "input_image", "image_url" => file.data_url(), "detail" => "auto"},
        _ => object! {"type" => "input_file", "filename" => file.name.as_str(), "file_data" => file.data_url()},
    }
    .into()
}

fn tool_choice(prompt: &Prompt<'_>) -> Option<Value> {
    match prompt.tool_choice.sent {
        ToolChoice::Auto => None,
        ToolChoice::None => Some("none".into()),
        ToolChoice::Required => Some("required".into()),
        ToolChoice::Tool(name) => Some(object! {"type" => "function", "name" => prompt.names.tool(name)}.into()),
    }
}

fn text_format(prompt: &Prompt<'_>) -> Option<Object> {
    let Some(schema) = prompt.format.schema.clone() else {
        return prompt.format.is_json_mode.then(|| object! {"type" => "json_object"});
    };
    Some(object! {"type" => "json_schema", "name" => "answer", "strict" => prompt.format.is_strict, "schema" => schema})
}

fn function_call(call: &PastCall) -> Result<Value, ModelError> {
    let item = object! {
        "type" => "function_call",
        "call_id" => call.id.as_str(),
        "name" => call.name.as_str(),
        "arguments" => call.args.to_json()?,
    };
    Ok(with_fields(item, &call.echo.call).into())
}

fn is_message(item: &Value) -> bool {
    item.text_at("type") == "message"
}

fn is_reasoning(item: &Value) -> bool {
    item.text_at("type") == "reasoning"
}

#[derive(Default)]
pub(super) struct ResponsesDecoder {
    /// The finished output items.
    items: Vec<Value>,
    /// Set by the last event.
    stop: Option<String>,
}

impl ResponsesDecoder {
    fn read_end(&mut self, response: &Value, status: &str, progress: &mut Progress<'_>) {
        // Some servers list the items only here, and some only in their own events.
        if response.items_at("output").len() > self.items.len() {
            self.items = response.items_at("output").to_vec();
        }
        let (has_text, has_refusal) = (progress.has_text(), !progress.refusal.is_empty());
        for part in self.items.iter().filter(|item| is_message(item)).flat_map(|item| item.items_at("content")) {
            match part.text_at("type") {
                "output_text" if !has_text => progress.add_text(part.text_at("text")),
                "refusal" if !has_refusal => progress.refusal.push_str(part.text_at("refusal")),
                _ => {}
            }
        }
        let cause = non_blank(response.at("incomplete_details").text_at("reason"));
        self.stop = Some(cause.or(non_blank(response.text_at("status"))).unwrap_or(status).to_owned());
    }
}

impl Decoder for ResponsesDecoder {
    fn read(&mut self, event: &Value, progress: &mut Progress<'_>) {
        let response = event.get("response").unwrap_or(event);
        let usage = response.at("usage");
        progress.count(
            usage,
            &["input_tokens"],
            &["output_tokens"],
            usage.at("input_tokens_details").at("cached_tokens"),
        );
        match event.text_at("type").strip_prefix("response.") {
            Some("output_text.delta") => progress.add_text(event.text_at("delta")),
            Some("refusal.delta") => progress.refusal.push_str(event.text_at("delta")),
            Some("output_item.done") => self.items.push(event.at("item").clone()),
            Some(status @ ("completed" | "incomplete" | "failed")) => self.read_end(response, status, progress),
            // The server did not stream.
            None if event.get("output").is_some() => self.read_end(response, "completed", progress),
            _ => {}
        }
    }

    fn has_ended(&self) -> bool {
        self.stop.is_some()
    }

    fn finish(mut self: Box<Self>) -> Option<Completion> {
        // The server rejects reasoning that nothing follows.
        while self.items.pop_if(|item| is_reasoning(item)).is_some() {}
        // If reasoning has no content, the server looks it up by its id and finds nothing stored. The other items' ids
        // refer to that reasoning, so none of them can be sent back either.
        let is_empty =
            |item: &Value| item.text_at("encrypted_content").is_empty() && item.items_at("content").is_empty();
        let can_go_back = !self.items.iter().any(|item| is_reasoning(item) && is_empty(item));
        let block = |item: Value| {
            if item.text_at("type") != "function_call" {
                return Block::Other(item);
            }
            let fields = can_go_back.then(|| other_fields(&item, &["type", "call_id", "name", "arguments", "status"]));
            Block::Call(DecodedCall {
                id: item.text_at("call_id").to_owned(),
                name: item.text_at("name").to_owned(),
                arguments: item.at("arguments").clone(),
                echo: Echo { call: fields.unwrap_or_default(), ..Echo::default() },
            })
        };
        let calls = extract_calls(self.items.into_iter().map(block).collect(), can_go_back);
        Some(Completion { stop: self.stop?, calls })
    }
}
