//! Checks a person's reply to an `ask` before the run takes it.
//!
//! A typing mistake must not end a run that has waited for days. So a host first tries the reply on a copy of the
//! waiting fiber. The copy runs the node's own instructions, the conditions of global nodes included, so the check
//! cannot disagree with the run. Values are shared between the two, which makes the copy cheap.

use super::{Exchange, Fiber, Frame, RequestId, RequestKind, Run, RunState, State};
use crate::bytecode::Op;
use crate::cold_field::ColdField;
use crate::interpret::{Exit, Interpreter};
use crate::limits::Meter;
use crate::value::MAX_NESTING;
use crate::{ErrorKind, Value};

/// A reply that does not fit what its question expects.
#[derive(Debug, thiserror::Error)]
#[error("the answer does not fit the question, which stays open: {0}")]
pub struct UnfitReply(String);

impl Run {
    /// Tells whether the open `ask` with this id can take `reply`. It changes nothing.
    ///
    /// A reply that does not fit the node's `extract` is refused, unless the node deals with that itself, by `retry` or
    /// `onError`. Call this before you [`answer`](Self::answer) with what a person typed.
    pub fn check_reply(&self, id: RequestId, reply: &Value) -> Result<(), UnfitReply> {
        if !reply.nests_within(MAX_NESTING) {
            return Err(UnfitReply(format!("it exceeds the nesting limit of {MAX_NESTING} levels")));
        }
        self.0.misfit_of(id, reply).map_or(Ok(()), |cause| Err(UnfitReply(cause)))
    }
}

impl RunState {
    fn misfit_of(&self, id: RequestId, reply: &Value) -> Option<String> {
        // The fibers of a restored run that has ended are not audited, so they must not run.
        let question =
            self.exchange.find(id).filter(|request| request.kind == RequestKind::Ask && self.result.is_none())?;
        let waiting = self.fibers.get(question.fiber).filter(|fiber| fiber.awaited().next() == Some(id))?;
        let (image, next) = (&self.program.0.image, waiting.frame.next);
        let node = image.node_at(next - 1);
        let retried = node.retry.as_ref().map(|retry| retry.on.as_ref());
        if node.on_error.is_some() || retried.is_some_and(|on| on.is_none_or(|on| on.contains(&ErrorKind::Validation)))
        {
            return None;
        }
        let extract = image.rest_of_node(next - 1).find(|&at| matches!(image.code[at as usize], Op::Extract { .. }))?;

        let mut copy = Fiber {
            dictionary: waiting.dictionary.clone(),
            stack: waiting.stack.iter().chain([reply]).cloned().collect::<Vec<_>>().into(),
            frame: Frame { node_state: None, ..waiting.frame },
            callers: ColdField::default(),
            state: State::Running,
            branch: waiting.branch,
        };
        let (mut stores, mut exchange) = (self.stores.clone(), Exchange::new(self.exchange.context.clone()));
        exchange.rules = self.exchange.rules;
        let mut meter = Meter::new(self.meter.limits, self.meter.steps_used());
        // A global node that takes over leaves these instructions, and the reply is then not extracted.
        while (next..=extract).contains(&copy.frame.next) && meter.steps_left() > 0 && !meter.needs_measurement() {
            let at = copy.frame.next;
            meter.refuel(1);
            match Interpreter::new(&self.program, question.fiber, &mut copy, &mut stores, &mut meter, &mut exchange)
                .execute(false)
            {
                Ok(Exit::Stopped) if matches!(copy.state, State::Running) => {}
                Err(fault) if at == extract && fault.0.kind == ErrorKind::Validation => return Some(fault.0.message),
                _ => break,
            }
        }
        None
    }
}
