//! Counts a run's tokens, and enforces its limit on them.
//!
//! The size of an answer is known only once it has been paid for. So the limit never rejects an answer. It is checked
//! before each model call, and the run fails if it needs another call when the limit is used up.
//!
//! Tokens are counted when the scheduler takes an answer from its queue, and not when the host gives it. Whether a call
//! may start then depends only on the order of the answers, so a replay decides as the original run did.
//!
//! Parallel branches all make their requests before any is answered, so that check cannot stop them. A host reads the
//! [`TokenBudget`] to decide which of those requests to send.
//!
//! A call that times out or is cancelled gets no answer, but the provider still charges for it. Its estimated input is
//! counted when the run gives it up, which happens at the same point in a replay.

use super::io::Counts;
use super::{RequestId, Run, RunIo};
use crate::error::{Fallible, Fault};
use crate::{Answer, ErrorKind, Limits};

/// A run's [limit on tokens](Limits::tokens), and how much of it the run has used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TokenBudget {
    limit: u64,
    reported: u64,
    estimated: u64,
}

impl TokenBudget {
    /// The tokens that are left. No model call may start if there are none.
    pub fn remaining(self) -> u64 {
        self.limit.saturating_sub(self.used())
    }

    /// The answer with which a host refuses a model request when no tokens [remain](Self::remaining). It ends the run.
    pub fn refusal(self) -> Answer {
        Answer::limit(&self.error_message())
    }

    fn used(self) -> u64 {
        self.reported.saturating_add(self.estimated)
    }

    fn error_message(self) -> String {
        let (limit, used) = (self.limit, self.used());
        let message = format!("another model call would exceed the run's limit of {limit} tokens; it has used {used}");
        match self.estimated {
            0 => message,
            estimated => format!("{message}, of which {estimated} are estimated because a model reported no usage"),
        }
    }

    fn after(self, answer: &Answer) -> TokenBudget {
        TokenBudget {
            reported: self.reported.saturating_add(answer.token_usage().unwrap_or_default().total()),
            estimated: self.estimated.saturating_add(answer.estimated_tokens()),
            ..self
        }
    }
}

impl Run {
    /// The run's budget of tokens, if it has a limit on them. Answers count even if they have not been applied yet.
    pub fn token_budget(&self) -> Option<TokenBudget> {
        let budget = self.0.io.counts.token_budget(self.limits())?;
        Some(self.0.answers.iter().fold(budget, |budget, (_, answer)| budget.after(answer)))
    }
}

impl RunIo {
    /// Counts the open model calls among `requests`, which are in order of id and are about to be cancelled.
    ///
    /// A host sends only as many parallel calls as the remaining tokens cover, so the later ones have cost nothing.
    #[inline]
    pub(super) fn count_unanswered(&mut self, requests: impl IntoIterator<Item = RequestId>, limits: Limits) {
        let Some(budget) = self.counts.token_budget(limits) else { return };
        let (mut reserved, mut used) = (0_u64, 0_u64);
        for (position, model) in requests.into_iter().filter_map(|id| self.find(id)?.as_model()).enumerate() {
            reserved = reserved.saturating_add(model.reserved_tokens());
            if position > 0 && reserved > budget.remaining() {
                break;
            }
            used = used.saturating_add(model.estimated_tokens());
        }
        self.counts.estimated_tokens = self.counts.estimated_tokens.saturating_add(used);
    }
}

impl Counts {
    /// Adds the tokens of an answer that leaves the run's queue, whether or not the run uses that answer.
    #[inline]
    pub(super) fn count_tokens(&mut self, answer: &Answer) {
        if let Some(usage) = answer.token_usage() {
            self.usage.get_or_insert_default().add(answer.usage_model(), usage);
        }
        self.estimated_tokens = self.estimated_tokens.saturating_add(answer.estimated_tokens());
    }

    /// Checks that the limit on tokens allows another model call.
    pub fn check_token_limit(&self, limits: Limits) -> Fallible<()> {
        match self.token_budget(limits) {
            Some(budget) if budget.remaining() == 0 => Err(Fault::new(ErrorKind::Limit, budget.error_message())),
            _ => Ok(()),
        }
    }

    fn token_budget(&self, limits: Limits) -> Option<TokenBudget> {
        let reported = self.usage.as_ref().map_or(0, |usage| usage.total().total());
        Some(TokenBudget { limit: limits.tokens?, reported, estimated: self.estimated_tokens })
    }
}
