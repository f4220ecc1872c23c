//! Anthropic's Messages API.
//!
//! A turn is a list of content blocks, which stream one after another. Thinking blocks are signed. They must go back
//! unchanged and in their places, and newer models accept them only after exactly the conversation that led to them.

use std::collections::HashMap;

use flowc_vm::protocol::ToolChoice;
use flowc_vm::{Object, Value};

use super::{content, parts};
use crate::models::completion::{Block, Completion, DecodedCall, Decoder, Progress, extract_calls};
use crate::models::echo::Echo;
use crate::models::effort::{self, ClaudeThinking, version};
use crate::models::error::ModelError;
use crate::models::files::{Attachment, FileKind};
use crate::models::json::{Fields, non_blank, non_empty_list, non_empty_object, object, other_fields, with_fields};
use crate::models::prompt::Prompt;
use crate::models::turns::{PastCall, Turn};
use crate::models::workaround::Workaround;

/// No model caches a prompt of fewer than 512 tokens, and a token is seldom shorter than two bytes.
const MIN_CACHED_BYTES: usize = 1024;

pub(super) fn encode(prompt: &Prompt<'_>) -> Result<Object, ModelError> {
    let max_tokens = prompt.request.max_tokens().unwrap_or_else(|| default_max_tokens(&prompt.model.name));
    let mut settings = effort::for_claude(prompt, max_tokens)?;
    let mut turns = prompt.arranged_turns()?;
    apply_thinking_rules(&mut turns, &mut settings, prompt.tool_choice.is_forced());
    // Writing to the cache costs extra, which pays only if a later request starts with this one.
    let will_continue = prompt.has_tools() || turns.iter().any(|turn| matches!(turn, Turn::Assistant(_)));

    let (mut system, mut messages) = (None, Vec::new());
    let mut turns = turns.into_iter().peekable();
    while let Some(turn) = turns.next() {
        match turn {
            Turn::System(text) => system = Some(text),
            Turn::User(text, files) => {
                messages.push(object! {"role" => "user", "content" => content(&text, &files, text_block, file_block)});
            }
            Turn::Assistant(text) => messages.push(object! {"role" => "assistant", "content" => text}),
            Turn::Round(round) => {
                let blocks = round.blocks(|block| block.text_at("type") == "text", text_block, tool_use)?;
                messages.push(object! {"role" => "assistant", "content" => blocks});
                // The results open the user's turn, and what the user said next is part of the same turn.
                let mut blocks: Vec<Value> = round.calls.into_iter().map(tool_result).collect();
                if let Some(Turn::User(text, files)) = turns.next_if(|next| matches!(next, Turn::User(..))) {
                    blocks.extend(parts(&text, &files, text_block, file_block));
                }
                messages.push(object! {"role" => "user", "content" => blocks});
            }
        }
    }
    let format = prompt.format.schema.clone().map(|schema| object! {"type" => "json_schema", "schema" => schema});
    // The API rejects a stop text that is only white space.
    let stop_texts: Vec<Value> = prompt.stop_texts().filter_map(non_blank).map(Value::from).collect();
    let mut body = object! {
        "model" => prompt.model.name.as_str(),
        "system" => system,
        "messages" => messages,
        "stream" => true,
        "tools" => non_empty_list(prompt.tools("input_schema")),
        "tool_choice" => tool_choice(prompt),
        "stop_sequences" => non_empty_list(stop_texts),
        "max_tokens" => max_tokens,
        "temperature" => prompt.temperature(),
        "top_p" => prompt.top_p(),
        "thinking" => settings.thinking,
        "output_config" => non_empty_object(object! {"effort" => settings.level, "format" => format}),
    };
    if will_continue
        && !prompt.workarounds.has(Workaround::NoOptionalFields)
        && Value::from(body.clone()).to_json()?.len() >= MIN_CACHED_BYTES
    {
        body.insert("cache_control", object! {"type" => "ephemeral"}.into());
    }
    Ok(body)
}

/// The API demands `max_tokens`, so a node that sets none gets what the model is known to allow.
fn default_max_tokens(model: &str) -> u64 {
    match version(model, "claude") {
        Some(version) if version >= (4, 8) => 128_000,
        Some((4, 0 | 1)) if model.contains("opus") => 32_000,
        Some((3, 5)) => 8192,
        Some((3, 0)) => 4096,
        _ => 64_000,
    }
}

/// Applies the rules on which thinking blocks may and must go back.
///
/// The rounds at the end are the model's unfinished turn, and keep theirs. An earlier round may be sent without them.
/// It is if the conversation before it has changed, as happens under another node's system prompt.
fn apply_thinking_rules(turns: &mut [Turn], settings: &mut ClaudeThinking, forces_tool_call: bool) {
    let unfinished = turns.iter().rposition(|turn| !matches!(turn, Turn::Round(_))).map_or(0, |last| last + 1);
    // With a budget, an unfinished turn must open with thinking. If another model began it, the budget is dropped.
    let lacks_thinking = turns
        .get_mut(unfinished)
        .and_then(Turn::round_mut)
        .is_some_and(|round| !round.calls.first().and_then(|call| call.echo.before.first()).is_some_and(is_thinking));
    // The API also rejects a budget beside a forced call.
    let is_switched_off = settings.has_budget() && (lacks_thinking || forces_tool_call);
    settings.thinking.take_if(|_| is_switched_off);
    for (position, turn) in turns.iter_mut().enumerate() {
        if let Turn::Round(round) = turn
            && (is_switched_off || position < unfinished && !round.has_same_prefix)
        {
            round.calls.iter_mut().for_each(|call| call.echo = Echo::default());
        }
    }
}

fn is_thinking(block: &Value) -> bool {
    matches!(block.text_at("type"), "thinking" | "redacted_thinking")
}

fn text_block(text: &str) -> Value {
    object! {"type" => "text", "text" => text}.into()
}

fn file_block(file: &Attachment) -> Value {
    let source = object! {"type" => "base64", "media_type" => file.media_type.as_str(), "data" => &*file.data};
    match file.kind {
        FileKind::Image => object! {"type" => "image", "source" => source},
        _ => object! {"type" => "document", "source" => source, "title" => non_blank(&file.name)},
    }
    .into()
}

fn tool_choice(prompt: &Prompt<'_>) -> Option<Object> {
    match prompt.tool_choice.sent {
        ToolChoice::Auto => None,
        ToolChoice::None => Some(object! {"type" => "none"}),
        ToolChoice::Required => Some(object! {"type" => "any"}),
        ToolChoice::Tool(name) => Some(object! {"type" => "tool", "name" => prompt.names.tool(name)}),
    }
}

fn tool_use(call: &PastCall) -> Result<Value, ModelError> {
    let block = object! {
        "type" => "tool_use",
        "id" => call.id.as_str(),
        "name" => call.name.as_str(),
        "input" => call.args.clone(),
    };
    Ok(with_fields(block, &call.echo.call).into())
}

fn tool_result(call: PastCall) -> Value {
    let has_content = non_blank(&call.result).is_some() || !call.files.is_empty();
    let content = has_content.then(|| content(&call.result, &call.files, text_block, file_block));
    object! {"type" => "tool_result", "tool_use_id" => call.id, "content" => content}.into()
}

pub(super) struct AnthropicDecoder<'a> {
    prefix: &'a str,
    blocks: Vec<PartialBlock>,
    /// The position in `blocks` of the latest block with each `index`.
    by_index: HashMap<Option<i64>, usize>,
    stop: String,
    has_ended: bool,
}

/// A block as it started, and what the deltas have added to it.
struct PartialBlock {
    start: Value,
    /// The text, the thinking or the JSON of the arguments, depending on the block's type.
    content: String,
    signature: String,
}

impl<'a> AnthropicDecoder<'a> {
    pub(super) fn new(prefix: &'a str) -> Self {
        AnthropicDecoder { prefix, blocks: Vec::new(), by_index: HashMap::new(), stop: String::new(), has_ended: false }
    }

    fn start_block(&mut self, start: &Value, progress: &mut Progress<'_>) {
        progress.add_text(start.text_at("text"));
        let content = [start.text_at("text"), start.text_at("thinking")].concat();
        self.blocks.push(PartialBlock { start: start.clone(), content, signature: start.text_at("signature").into() });
    }
}

impl Decoder for AnthropicDecoder<'_> {
    fn read(&mut self, event: &Value, progress: &mut Progress<'_>) {
        let inputs = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
        let usage = event.get("message").unwrap_or(event).at("usage");
        progress.count(usage, &inputs, &["output_tokens"], usage.at("cache_read_input_tokens"));
        let (index, delta) = (event.at("index").as_i64(), event.at("delta"));
        match event.text_at("type") {
            "content_block_start" => {
                self.by_index.insert(index, self.blocks.len());
                self.start_block(event.at("content_block"), progress);
            }
            "content_block_delta" => {
                progress.add_text(delta.text_at("text"));
                if let Some(&position) = self.by_index.get(&index) {
                    let block = &mut self.blocks[position];
                    block.content.extend(["text", "thinking", "partial_json"].map(|field| delta.text_at(field)));
                    block.signature.push_str(delta.text_at("signature"));
                }
            }
            "message_delta" if !delta.at("stop_reason").is_null() => self.stop = delta.text_at("stop_reason").into(),
            "message_stop" => self.has_ended = true,
            // The server did not stream.
            "message" => {
                event.items_at("content").iter().for_each(|block| self.start_block(block, progress));
                (self.stop, self.has_ended) = (event.text_at("stop_reason").into(), true);
            }
            _ => {}
        }
    }

    fn has_ended(&self) -> bool {
        self.has_ended
    }

    fn finish(self: Box<Self>) -> Option<Completion> {
        let has_thinking = self.blocks.iter().any(|block| is_thinking(&block.start));
        let mut calls = extract_calls(self.blocks.into_iter().filter_map(PartialBlock::finish).collect(), has_thinking);
        if let Some(first) = calls.first_mut().filter(|_| has_thinking) {
            first.echo.prefix = Some(self.prefix.to_owned());
        }
        self.has_ended.then_some(Completion { stop: self.stop, calls })
    }
}

impl PartialBlock {
    fn finish(self) -> Option<Block> {
        let PartialBlock { start, content, signature } = self;
        Some(match start.text_at("type") {
            "tool_use" => Block::Call(DecodedCall {
                id: start.text_at("id").to_owned(),
                name: start.text_at("name").to_owned(),
                arguments: non_blank(&content).map_or_else(|| start.at("input").clone(), Value::from),
                echo: Echo { call: other_fields(&start, &["type", "id", "name", "input"]), ..Echo::default() },
            }),
            // The API sends blank text blocks, but rejects them in a request.
            "text" => Block::Other(text_block(non_blank(&content)?)),
            "thinking" => {
                let streamed = object! {"thinking" => content, "signature" => signature};
                Block::Other(with_fields(other_fields(&start, &[]), &streamed).into())
            }
            _ => Block::Other(start),
        })
    }
}
