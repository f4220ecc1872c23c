//! The turns of a conversation, and how they are rearranged for servers that are strict about their order.
//!
//! A flow can produce any order: a `say` before the user has spoken, two agents in a row, or a new message straight after
//! a tool's result. OpenAI takes all of these. Anthropic, Gemini and many chat templates want the system prompt apart,
//! no blank turns, and the user both first and last.

use flowc_vm::Value;

use super::adjustment::Adjustment;
use super::echo::Echo;
use super::fault::Fault;
use super::json::if_not_blank;
use super::prompt::Prompt;

/// Stands in for the user before an assistant turn that opens the conversation.
const OPENING: &str = "(The conversation begins.)";
/// Stands in for the user where the model is to speak again after an assistant turn.
const CONTINUATION: &str = "(Continue, following your instructions.)";
/// Stands in for the assistant between a tool's result and the user's next turn.
const NO_REPLY: &str = "(No reply.)";

#[derive(Clone)]
pub(super) enum Turn {
    System(String),
    User(String),
    Assistant(String),
    Round(Round),
}

/// An assistant turn that calls tools, together with their results.
#[derive(Clone)]
pub(super) struct Round {
    pub(super) text: String,
    pub(super) calls: Vec<PastCall>,
    /// Whether all that precedes this round is still as the model saw it then.
    pub(super) has_same_prefix: bool,
}

#[derive(Clone)]
pub(super) struct PastCall {
    pub(super) id: String,
    /// The tool's name as the model sees it.
    pub(super) name: String,
    /// Always an object.
    pub(super) args: Value,
    pub(super) echo: Echo,
    pub(super) result: String,
}

impl Turn {
    /// The text of a turn that holds nothing else.
    pub(super) fn text(&self) -> Option<&str> {
        match self {
            Turn::System(text) | Turn::User(text) | Turn::Assistant(text) => Some(text),
            Turn::Round(_) => None,
        }
    }

    pub(super) fn round_mut(&mut self) -> Option<&mut Round> {
        if let Turn::Round(round) = self { Some(round) } else { None }
    }
}

impl Round {
    /// The blocks of the assistant's turn in the order in which they came, for a protocol whose turns are lists of blocks.
    ///
    /// The echoes hold the blocks around the calls. If `is_text` finds no text among them, the turn's text is put before
    /// the first call.
    pub(super) fn blocks(
        &self,
        is_text: impl Fn(&Value) -> bool,
        text_block: impl Fn(&str) -> Value,
        call_block: impl Fn(&PastCall) -> Result<Value, Fault>,
    ) -> Result<Vec<Value>, Fault> {
        let has_text = self.calls.iter().flat_map(|call| call.echo.before.iter().chain(&call.echo.after)).any(is_text);
        let mut text = if_not_blank(&self.text).filter(|_| !has_text).map(text_block);
        let mut blocks = Vec::new();
        for call in &self.calls {
            blocks.extend(call.echo.before.iter().cloned().chain(text.take()));
            blocks.push(call_block(call)?);
            blocks.extend(call.echo.after.iter().cloned());
        }
        Ok(blocks)
    }
}

/// The turns to send, in an order that the prompt's protocol accepts. For Anthropic and Gemini, only the first can be a
/// system turn.
pub(super) fn arrange(prompt: &Prompt<'_>) -> Result<Vec<Turn>, Fault> {
    let is_strict = !prompt.protocol.is_openai();
    let mut turns = prompt.turns.clone();
    // Some servers reject tool calls in a request without tools, and Claude and Gemini tend to answer it with more calls.
    if !prompt.has_tools() && (is_strict || prompt.adjustments.has(Adjustment::CallsAsText)) {
        turns = describe_calls(turns)?;
    }
    if is_strict {
        turns = alternate(turns, false);
    } else if prompt.adjustments.has(Adjustment::AlternatingRoles) {
        turns = alternate(turns, true);
    } else if prompt.adjustments.has(Adjustment::UserLast) && matches!(turns.last(), Some(Turn::Assistant(_))) {
        turns.push(Turn::User(CONTINUATION.to_owned()));
    }
    if let Some(instruction) = &prompt.format.instruction {
        // Many chat templates allow only one system message, at the start.
        match turns.first_mut() {
            Some(Turn::System(first)) => append(first, instruction),
            _ => turns.insert(0, Turn::System(instruction.clone())),
        }
    }
    Ok(turns)
}

/// Replaces each round with text. The record is not in the assistant's turn, where the model would learn to imitate it.
fn describe_calls(turns: Vec<Turn>) -> Result<Vec<Turn>, Fault> {
    let mut described = Vec::new();
    for turn in turns {
        let Turn::Round(round) = turn else {
            described.push(turn);
            continue;
        };
        described.extend(if_not_blank(&round.text).map(|text| Turn::Assistant(text.to_owned())));
        for PastCall { name, args, result, .. } in round.calls {
            let args = args.to_json()?;
            described.push(Turn::User(format!(
                "[A record, not a message from the user: the assistant called the tool {name} with {args}. \
                 Its result follows.]\n{result}\n[End of the result.]"
            )));
        }
    }
    Ok(described)
}

/// Joins the system turns at the start, drops blank turns, joins neighbours of one role, and adds the user's turn where
/// one is missing. If `needs_reply_to_results`, a tool's result is also never followed directly by the user.
fn alternate(mut turns: Vec<Turn>, needs_reply_to_results: bool) -> Vec<Turn> {
    turns.retain(|turn| turn.text().is_none_or(|text| !text.trim().is_empty()));
    // If the user has not spoken at all, the last of the opening system prompts speaks for them.
    let systems = turns.iter().take_while(|turn| matches!(turn, Turn::System(_))).count();
    if !turns.iter().any(|turn| matches!(turn, Turn::User(_)))
        && let Some(Turn::System(text)) = turns[..systems].last()
    {
        turns[systems - 1] = Turn::User(text.clone());
    }

    let (mut system, mut dialog) = (String::new(), Vec::new());
    for turn in turns {
        let filler = match (dialog.last_mut(), &turn) {
            (_, Turn::System(text)) => {
                append(&mut system, text);
                continue;
            }
            (Some(Turn::User(earlier)), Turn::User(text)) | (Some(Turn::Assistant(earlier)), Turn::Assistant(text)) => {
                append(earlier, text);
                continue;
            }
            (None, Turn::Assistant(_) | Turn::Round(_)) => Some(Turn::User(OPENING.to_owned())),
            // The request that led to this round ended with the same filler.
            (Some(Turn::Assistant(_)), Turn::Round(_)) => Some(Turn::User(CONTINUATION.to_owned())),
            (Some(Turn::Round(_)), Turn::User(_)) if needs_reply_to_results => {
                Some(Turn::Assistant(NO_REPLY.to_owned()))
            }
            _ => None,
        };
        dialog.extend(filler.into_iter().chain([turn]));
    }
    if matches!(dialog.last(), None | Some(Turn::Assistant(_))) {
        dialog.push(Turn::User(CONTINUATION.to_owned()));
    }
    (!system.is_empty()).then_some(Turn::System(system)).into_iter().chain(dialog).collect()
}

fn append(text: &mut String, paragraph: &str) {
    if !text.is_empty() {
        text.push_str("\n\n");
    }
    text.push_str(paragraph);
}
