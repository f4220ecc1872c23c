//! Turns a request's messages and tools into a chat, and the end of a chat into an answer.
//!
//! A provider may need its model's signed thoughts back in the next round. They travel on a tool call, as
//! `echo: {PROVIDER: [{signature} | {reasoning} | {block}]}`, so they are saved with the run and reach no other provider.

use flowc_vm::{Answer, Value};
use genai::chat::{
    ChatMessage, ChatRequest, ChatRole, ContentPart, MessageContent, StreamEnd, Tool, ToolCall, ToolResponse,
};
use serde_json::{Value as Json, json};

use super::ModelProvider;
use super::fault::Fault;
use super::schema::with_items;
use super::tool_names::ToolNames;

pub(super) fn items(list: &Json) -> impl Iterator<Item = &Json> {
    list.as_array().into_iter().flatten()
}

pub(super) fn text(value: &Json) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn request(
    payload: &Json,
    provider: ModelProvider,
    names: &ToolNames,
    instruction: Option<&str>,
) -> Result<ChatRequest, Fault> {
    let mut messages: Vec<ChatMessage> = Vec::new();
    for turn in items(&payload["messages"]) {
        let content = text(&turn["content"]);
        match text(&turn["role"]) {
            "tool" => {
                let name = names.tool(text(&turn["name"]));
                let response = ToolResponse::new(text(&turn["toolCallId"]), content).with_fn_name(name).into();
                // The results of one round belong in one turn.
                match messages.last_mut().filter(|last| last.role == ChatRole::Tool) {
                    Some(last) => last.content.push(response),
                    None => messages.push(ChatMessage::tool(MessageContent::from_parts(vec![response]))),
                }
            }
            "assistant" if turn["toolCalls"].is_array() => messages.push(calling_turn(turn, provider, names)),
            // The other two refuse a turn with no text.
            _ if provider != ModelProvider::OpenAi && content.trim().is_empty() => {}
            "assistant" => messages.push(ChatMessage::assistant(content)),
            "system" => messages.push(ChatMessage::system(content)),
            _ => messages.push(ChatMessage::user(content)),
        }
    }
    if messages.is_empty() {
        return Err(Fault::setup("there is nothing to send: the prompts and the transcript are empty".into()));
    }
    // They also need the user to speak first, so when nobody has, the last system prompt does.
    let systems = messages.iter().take_while(|message| message.role == ChatRole::System).count();
    if provider != ModelProvider::OpenAi && systems > 0 && messages.iter().all(|turn| turn.role != ChatRole::User) {
        messages[systems - 1].role = ChatRole::User;
    }
    if let Some(instruction) = instruction {
        // Many chat templates allow only one system message, at the start.
        match messages.first_mut().filter(|first| first.role == ChatRole::System) {
            Some(first) => first.content.push(ContentPart::from_text(instruction)),
            None => messages.insert(0, ChatMessage::system(instruction)),
        }
    }
    let tools: Vec<_> = items(&payload["tools"]).map(|tool| declaration(tool, names)).collect();
    let request = ChatRequest::new(messages);
    Ok(if tools.is_empty() { request } else { request.with_tools(tools) })
}

fn declaration(tool: &Json, names: &ToolNames) -> Tool {
    let name = text(&tool["name"]);
    // With no description the entry's own name, which may have lost letters, is all that the model can go by.
    let description = Some(text(&tool["description"])).filter(|given| !given.is_empty()).unwrap_or(name);
    Tool::new(names.tool(name)).with_description(description).with_schema(with_items(&tool["parameters"]))
}

fn calling_turn(turn: &Json, provider: ModelProvider, names: &ToolNames) -> ChatMessage {
    let content = Some(text(&turn["content"])).filter(|content| !content.trim().is_empty());
    let mut parts: Vec<_> = content.map(ContentPart::from_text).into_iter().collect();
    for call in items(&turn["toolCalls"]) {
        parts.extend(items(&call["echo"][provider.name()]).map(echoed_part));
        parts.push(ContentPart::ToolCall(ToolCall {
            call_id: text(&call["id"]).to_owned(),
            fn_name: names.tool(text(&call["name"])),
            // The model is told that its arguments were no object, but a server would refuse to be shown them.
            fn_arguments: if call["args"].is_object() { call["args"].clone() } else { json!({}) },
            thought_signatures: None,
        }));
    }
    ChatMessage::assistant(MessageContent::from_parts(parts))
}

fn echoed_part(echo: &Json) -> ContentPart {
    match (echo["signature"].as_str(), echo["reasoning"].as_str()) {
        (Some(signature), _) => ContentPart::ThoughtSignature(signature.to_owned()),
        (_, Some(reasoning)) => ContentPart::ReasoningContent(reasoning.to_owned()),
        _ => ContentPart::from_custom(echo["block"].clone(), None),
    }
}

pub(super) fn answer(end: StreamEnd, provider: ModelProvider, names: &ToolNames) -> Result<Answer, Fault> {
    let (mut content, mut calls, mut thoughts) = (String::new(), Vec::new(), Vec::new());
    if provider == ModelProvider::OpenAi {
        thoughts.extend(end.captured_reasoning_content.map(|reasoning| json!({"reasoning": reasoning})));
    }
    for part in end.captured_content.into_iter().flatten() {
        match part {
            ContentPart::Text(text) => content.push_str(&text),
            ContentPart::ThoughtSignature(signature) => thoughts.push(json!({"signature": signature})),
            ContentPart::ReasoningContent(reasoning) => thoughts.push(json!({"reasoning": reasoning})),
            ContentPart::Custom(custom) => thoughts.push(json!({"block": custom.data})),
            ContentPart::ToolCall(call) => {
                let mut echo = std::mem::take(&mut thoughts);
                // Gemini signs each call, where the others think once before them all.
                if provider == ModelProvider::Gemini {
                    echo =
                        call.thought_signatures.iter().flatten().map(|signed| json!({"signature": signed})).collect();
                }
                let args = if call.fn_arguments == "" { Json::Null } else { call.fn_arguments };
                let mut call = json!({"id": call.call_id, "name": names.entry(&call.fn_name), "args": args});
                if !echo.is_empty() {
                    call["echo"] = json!({provider.name(): echo});
                }
                calls.push(call);
            }
            _ => {}
        }
    }
    if calls.is_empty() {
        return Ok(Answer::result(content.into()));
    }
    let unreadable = |cause: String| Fault::new("broken", format!("the tool calls could not be read: {cause}"));
    let answer = serde_json::from_value::<Value>(json!({"result": content, "toolCalls": calls}));
    Answer::from_value(&answer.map_err(|error| unreadable(error.to_string()))?)
        .map_err(|error| unreadable(error.to_string()))
}
