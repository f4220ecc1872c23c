//! Holds model calls back, so that parallel branches together stay within the run's limit on tokens.
//!
//! The VM checks the limit before each call, but a thousand branches can all make their requests before the first
//! answer reports its tokens. So in a run with that limit, each model call first waits here. A call is released once
//! the remaining tokens cover its estimated size and that of the calls already under way, or once no other call is
//! under way. Far from the limit, calls therefore overlap as usual. Near it, they go one at a time, and the first that
//! finds the limit used up is refused.
//!
//! An estimate decides only when a call starts. It never makes a call fail.

use std::collections::BTreeMap;

use flowc_vm::{Answer, Request, RequestId, Run};

/// What becomes of a model call that has waited for the limit on tokens.
#[derive(Debug)]
pub enum ReleasedCall {
    /// The call may be sent.
    Allowed(Request),
    /// The limit is used up. The call must get this answer, which ends the run.
    Refused(RequestId, Answer),
}

#[derive(Default)]
pub(crate) struct TokenGate {
    /// The calls that wait, each with its estimated tokens.
    held: BTreeMap<RequestId, (Request, u64)>,
    /// The estimated tokens of each released call that is still open.
    reserved: BTreeMap<RequestId, u64>,
    /// The sum of `reserved`.
    reserved_total: u128,
}

impl TokenGate {
    /// Holds the request if it is a model call and the run has a limit on tokens. Otherwise gives it back.
    pub(crate) fn hold(&mut self, run: &Run, request: Request) -> Option<Request> {
        let Some(model) = request.as_model().filter(|_| run.limits().has_token_limit()) else { return Some(request) };
        let tokens = model.reserved_tokens();
        self.close(request.id());
        self.held.insert(request.id(), (request, tokens));
        None
    }

    /// Takes out the oldest held call, unless it must wait for the answers of other calls.
    pub(crate) fn release(&mut self, run: &Run) -> Option<ReleasedCall> {
        let oldest = self.held.first_entry()?;
        let budget = run.token_budget();
        let needed = self.reserved_total + u128::from(oldest.get().1);
        if !self.reserved.is_empty() && budget.is_some_and(|budget| needed > budget.remaining().into()) {
            return None;
        }
        let (id, (request, tokens)) = oldest.remove_entry();
        // A refused call is reserved too, so that the others stay held until its answer has ended the run.
        self.reserved.insert(id, tokens);
        self.reserved_total = needed;
        Some(match budget.filter(|budget| budget.remaining() == 0) {
            Some(budget) => ReleasedCall::Refused(id, budget.refusal()),
            None => ReleasedCall::Allowed(request),
        })
    }

    /// Forgets a call that has been answered, cancelled or blocked.
    pub(crate) fn close(&mut self, id: RequestId) {
        self.held.remove(&id);
        self.reserved_total -= self.reserved.remove(&id).map_or(0, u128::from);
    }

    pub(crate) fn is_held(&self, id: RequestId) -> bool {
        self.held.contains_key(&id)
    }

    pub(crate) fn held_calls(&self) -> impl ExactSizeIterator<Item = &Request> {
        self.held.values().map(|(request, _)| request)
    }
}
