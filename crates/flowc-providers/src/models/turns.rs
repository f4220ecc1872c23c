//! The turns of a conversation as servers see them, and the ways in which they can be rearranged.
//!
//! A [`Turn`] differs from one of the VM's messages in that a model's tool calls and their results form one [`Round`],
//! so no rearrangement can separate them. `prompt` reads the turns, and decides which rearrangements a server needs.

use flowc_vm::Value;

use super::echo::Echo;
use super::error::ModelError;
use super::files::Attachment;
use super::json::non_blank;

/// The filler user turn before an assistant turn that opens the conversation.
const OPENING: &str = "(The conversation begins.)";
/// The filler user turn that lets the model speak again after an assistant turn.
pub(super) const CONTINUATION: &str = "(Continue, following your instructions.)";
/// The filler assistant turn between a tool's result and the user's next turn.
const NO_REPLY: &str = "(No reply.)";

/// One step of the conversation as servers see it.
#[derive(Clone)]
pub(super) enum Turn {
    System(String),
    User(String, Vec<Attachment>),
    Assistant(String),
    Round(Round),
}

/// An assistant turn that calls tools, together with their results.
#[derive(Clone)]
pub(super) struct Round {
    pub(super) text: String,
    pub(super) calls: Vec<PastCall>,
    /// Whether the conversation before this round is the same as when the model made these calls.
    pub(super) has_same_prefix: bool,
}

/// A tool call from earlier in the conversation, with its result.
#[derive(Clone)]
pub(super) struct PastCall {
    pub(super) id: String,
    /// The tool's name as the model sees it.
    pub(super) name: String,
    /// Always an object.
    pub(super) args: Value,
    pub(super) echo: Echo,
    pub(super) result: String,
    /// The files in the result.
    pub(super) files: Vec<Attachment>,
}

impl Turn {
    pub(super) fn user_text(text: &str) -> Turn {
        Turn::User(text.to_owned(), Vec::new())
    }

    pub(super) fn is_blank(&self) -> bool {
        match self {
            Turn::System(text) | Turn::Assistant(text) => text.trim().is_empty(),
            Turn::User(text, files) => text.trim().is_empty() && files.is_empty(),
            Turn::Round(_) => false,
        }
    }

    pub(super) fn round_mut(&mut self) -> Option<&mut Round> {
        if let Turn::Round(round) = self { Some(round) } else { None }
    }
}

impl Round {
    /// The blocks of the assistant's turn in the order in which they came, for a protocol whose turns are lists of
    /// blocks.
    ///
    /// The echoes hold the blocks around the calls. If `is_text` finds no text among them, the turn's text is put
    /// before the first call.
    pub(super) fn blocks(
        &self,
        is_text: impl Fn(&Value) -> bool,
        text_block: impl Fn(&str) -> Value,
        call_block: impl Fn(&PastCall) -> Result<Value, ModelError>,
    ) -> Result<Vec<Value>, ModelError> {
        let has_text = self.calls.iter().flat_map(|call| call.echo.before.iter().chain(&call.echo.after)).any(is_text);
        let mut text = non_blank(&self.text).filter(|_| !has_text).map(text_block);
        let mut blocks = Vec::new();
        for call in &self.calls {
            blocks.extend(call.echo.before.iter().cloned().chain(text.take()));
            blocks.push(call_block(call)?);
            blocks.extend(call.echo.after.iter().cloned());
        }
        Ok(blocks)
    }
}

/// The user turn that carries these files, if there are any.
pub(super) fn carry_files(text: &str, files: Vec<Attachment>) -> Option<Turn> {
    (!files.is_empty()).then(|| Turn::User(text.to_owned(), files))
}

/// Moves the files of a round's results into a user turn that follows the round.
pub(super) fn move_result_files(mut turn: Turn) -> impl Iterator<Item = Turn> {
    let calls = turn.round_mut().into_iter().flat_map(|round| &mut round.calls);
    let files = Vec::from_iter(calls.flat_map(|call| std::mem::take(&mut call.files)));
    let names = Vec::from_iter(files.iter().map(|file| file.name.as_str())).join(", ");
    let text = format!("[A record, not a message from the user: the tools returned these files: {names}.]");
    [turn].into_iter().chain(carry_files(&text, files))
}

/// Replaces each round with text. The record is not in the assistant's turn, where the model would learn to imitate it.
pub(super) fn describe_calls(turns: Vec<Turn>) -> Result<Vec<Turn>, ModelError> {
    let mut described = Vec::new();
    for turn in turns {
        let Turn::Round(round) = turn else {
            described.push(turn);
            continue;
        };
        described.extend(non_blank(&round.text).map(|text| Turn::Assistant(text.to_owned())));
        for PastCall { name, args, result, files, .. } in round.calls {
            let args = args.to_json()?;
            described.push(Turn::User(
                format!(
                    "[A record, not a message from the user: the assistant called the tool {name} with {args}. \
                 Its result follows.]\n{result}\n[End of the result.]"
                ),
                files,
            ));
        }
    }
    Ok(described)
}

/// Joins the system turns at the start, drops blank turns, joins neighbours of one role, and adds the user's turn where
/// one is missing. If `needs_reply_to_results`, a tool's result is also never followed directly by the user.
pub(super) fn alternate(mut turns: Vec<Turn>, needs_reply_to_results: bool) -> Vec<Turn> {
    turns.retain(|turn| !turn.is_blank());
    // If the user has not spoken at all, the last of the opening system prompts is sent as their turn.
    let systems = turns.iter().take_while(|turn| matches!(turn, Turn::System(_))).count();
    if !turns.iter().any(|turn| matches!(turn, Turn::User(..)))
        && let Some(Turn::System(text)) = turns[..systems].last()
    {
        turns[systems - 1] = Turn::user_text(text);
    }

    let (mut system, mut arranged) = (String::new(), Vec::new());
    for turn in turns {
        let filler = match (arranged.last_mut(), &turn) {
            (_, Turn::System(text)) => {
                append(&mut system, text);
                continue;
            }
            (Some(Turn::User(earlier, earlier_files)), Turn::User(text, files)) => {
                append(earlier, text);
                earlier_files.extend_from_slice(files);
                continue;
            }
            (Some(Turn::Assistant(earlier)), Turn::Assistant(text)) => {
                append(earlier, text);
                continue;
            }
            (None, Turn::Assistant(_) | Turn::Round(_)) => Some(Turn::user_text(OPENING)),
            // The request that led to this round ended with the same filler.
            (Some(Turn::Assistant(_)), Turn::Round(_)) => Some(Turn::user_text(CONTINUATION)),
            (Some(Turn::Round(_)), Turn::User(..)) if needs_reply_to_results => {
                Some(Turn::Assistant(NO_REPLY.to_owned()))
            }
            _ => None,
        };
        arranged.extend(filler.into_iter().chain([turn]));
    }
    if matches!(arranged.last(), None | Some(Turn::Assistant(_))) {
        arranged.push(Turn::user_text(CONTINUATION));
    }
    (!system.is_empty()).then_some(Turn::System(system)).into_iter().chain(arranged).collect()
}

pub(super) fn append(text: &mut String, paragraph: &str) {
    if !text.is_empty() && !paragraph.is_empty() {
        text.push_str("\n\n");
    }
    text.push_str(paragraph);
}
