//! Chooses the turns of the transcript that an agent's request includes. The transcript itself keeps them all.
//!
//! A request has the newest whole turns that the node's `history` limits allow, and always the current one. If the node
//! has `summarize`, no turn is simply left out: `summary.rs` first folds it into the summary, which the request includes.
//!
//! If a request still does not fit in the model's context, the node drops the oldest turns from it. If there is nothing
//! left to drop, or the model refuses, the latest turn may be to blame. The node then marks that turn as rejected, so
//! that it does not make every later request of the conversation fail too.

use super::{Interpreter, summary};
use crate::bytecode::Agent;
use crate::error::Fallible;
use crate::protocol::{Message, ModelRequest, Role};
use crate::run::TurnStatus;
use crate::{Value, transcript};

impl Interpreter<'_> {
    /// Puts the transcript into a request that has only its prompts so far, and calls the model. If turns must be
    /// summarized first, asks for that instead, and is called again afterwards. Without `may_summarize`, such turns are
    /// left out of this one request.
    pub(super) fn add_history(&mut self, agent: &Agent, may_summarize: bool) -> Fallible<()> {
        let (limit, key) = (&agent.features.history_limit, self.agent_transcript_key());
        let summary = limit.summarizer.as_ref().and_then(|_| self.summary(&key));
        let Some(state) = self.data.fiber.frame.agent_state_mut() else { return Ok(()) };
        let summarized = summary.as_ref().map_or(0, |summary| summary.messages);
        let mut history = &self.io.transcript(&key)[summarized..];
        if limit.max_turns.or(limit.max_tokens).is_some() {
            let starts = turn_starts(history, state.trailing_prompts(), !self.io.context.message.is_null());
            self.meter.charge(history.len())?;
            let first_kept = first_within(history, &starts, limit.max_turns, limit.max_tokens);
            if first_kept > 0 && limit.summarizer.is_some() && may_summarize {
                // Folding half of the turns at once saves a model call in each of the next ones.
                let half = |limit: Option<u32>| limit.map(|limit| limit.div_ceil(2));
                let folded = first_within(history, &starts, half(limit.max_turns), half(limit.max_tokens));
                state.summarizing = Some((summarized as u32, (summarized + folded) as u32));
                return self.call_model(agent);
            }
            history = &history[first_kept..];
        }
        let summary = summary.map(|summary| summary::as_message(&summary));
        let (mut messages, history_at) =
            (state.messages().to_vec(), (agent.history_at as usize).min(state.messages().len()));
        self.meter
            .record_allocation(size_of_val(history) + summary.as_ref().map_or(0, |it| Message::new(it).text().len()));
        messages.splice(history_at..history_at, summary.into_iter().chain(history.iter().cloned()));
        ModelRequest::set_messages(&mut state.request, messages);
        self.call_model(agent)
    }

    /// Called when a request is too large and has no old turns left. Rejects the latest turn if that is the cause.
    pub(super) fn reject_turn_if_too_large(&mut self) {
        if self.agent_state().recorded_messages > 0 {
            // The model accepted the request until the results of this visit's tools were added.
            let key = self.agent_transcript_key();
            return self.io.set_turn_status(&key, TurnStatus::Rejected);
        }
        // If the prompts are much longer than the user's message, shortening the conversation would not help.
        self.reject_user_message(25);
    }

    /// Called when a model finds a request invalid. If it had files of the user's latest message, they are the likely cause,
    /// since a model cannot read a damaged file or one of the wrong type.
    pub(super) fn reject_user_files(&mut self) {
        let key = self.agent_transcript_key();
        let history = self.io.transcript(&key);
        let latest = history.get(transcript::last_turn_start(history)).map(Message::new);
        if let Some((latest, state)) = latest.zip(self.data.fiber.frame.agent_state())
            && state.request().messages().any(|sent| shares_file(sent, latest))
        {
            self.reject_user_message(0);
        }
    }

    /// Blames the user's latest message for a failed request, by marking its turn as rejected.
    ///
    /// The message is blamed only if all of these hold:
    /// - The request contained it, in the transcript or quoted in a prompt.
    /// - No model has accepted or rejected it yet, and this model has not called a tool in response to it.
    /// - It makes up at least `min_percent` of the request's text and files.
    pub(super) fn reject_user_message(&mut self, min_percent: u64) {
        let key = self.agent_transcript_key();
        let Some(state) = self.data.fiber.frame.agent_state() else { return };
        let history = self.io.transcript(&key);
        let latest = history.get(transcript::last_turn_start(history)).map(Message::new);
        let Some(message) = latest.filter(|latest| latest.role() == Role::User) else { return };
        let size = |message: Message<'_>| {
            (message.text().len() + message.files().map(|file| file.size()).sum::<usize>()) as u64
        };
        let sent = || state.request().messages();
        let is_rejected = self.io.turn_status(&key).is_none()
            && state.tool_messages.is_empty()
            && 100 * size(message) >= min_percent * sent().map(size).sum::<u64>()
            && sent().any(|sent| quotes(sent, message));
        if is_rejected {
            self.io.set_turn_status(&key, TurnStatus::Rejected);
        }
    }

    /// Removes the older half of the earlier turns from the request. Returns false if there are none.
    pub(super) fn drop_oldest_turns(&mut self, agent: &Agent) -> Fallible<bool> {
        let run_has_message = !self.io.context.message.is_null();
        let state = self.agent_state();
        let history = state.history(agent);
        let starts = turn_starts(history, state.trailing_prompts(), run_has_message);
        let earlier_turns = starts.len().saturating_sub(1);
        if earlier_turns == 0 {
            return Ok(false);
        }
        let (mut messages, history_at) = (state.messages().to_vec(), agent.history_at as usize);
        messages.drain(history_at..history_at + starts[earlier_turns.div_ceil(2)]);
        let size = size_of_val(&messages[..]);
        ModelRequest::set_messages(&mut state.request, messages);
        self.meter.reserve(size).map(|()| true)
    }
}

/// Whether a message of a request has the text or a file of the user's message.
fn quotes(sent: Message<'_>, from_user: Message<'_>) -> bool {
    !from_user.text().is_empty() && sent.text().contains(from_user.text()) || shares_file(sent, from_user)
}

fn shares_file(first: Message<'_>, second: Message<'_>) -> bool {
    first.files().any(|file| second.files().any(|other| other == file))
}

/// The position in `history` at which each turn starts. The last is the current turn, which must stay in a request.
///
/// That is the latest turn of `history`, unless it is over and the prompts after it begin another.
fn turn_starts(history: &[Value], trailing_prompts: &[Value], run_has_message: bool) -> Vec<usize> {
    let mut starts = transcript::turn_starts(history);
    let prompts_begin_turn = trailing_prompts.iter().any(transcript::is_from_user);
    let is_unanswered = history.last().is_some_and(transcript::is_from_user);
    if prompts_begin_turn && !run_has_message && !is_unanswered {
        starts.push(history.len());
    }
    starts
}

/// The position of the oldest turn from which on `history` is within both limits, or else that of the current turn.
fn first_within(history: &[Value], starts: &[usize], max_turns: Option<u32>, max_tokens: Option<u32>) -> usize {
    let (mut first, mut tokens) = (history.len(), 0);
    for (newer_turns, &start) in starts.iter().rev().enumerate() {
        if max_tokens.is_some() {
            tokens += history[start..first].iter().map(|message| Message::new(message).estimated_tokens()).sum::<u64>();
        }
        let exceeds_limit = max_turns.is_some_and(|most| newer_turns >= most as usize)
            || max_tokens.is_some_and(|most| tokens > most.into());
        if exceeds_limit && newer_turns > 0 {
            break;
        }
        first = start;
    }
    first
}
