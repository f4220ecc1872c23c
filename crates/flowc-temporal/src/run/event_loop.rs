//! The loop that turns a run's requests into activities and timers, and continues it as new when its history is long.
//!
//! An activity cannot outlive its execution. So a long history first stops sending, and is continued once the last
//! activity has ended. All of the run's timers share one of Temporal's, which is set for the earliest.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::Poll;
use std::time::Duration;

use flowc_runtime::ReleasedCall;
use flowc_vm::protocol::ErrorReason;
use flowc_vm::{Answer, Outcome, RequestId, RequestKind, Value};
use temporalio_sdk::{ActivityExecutionError, CancellableFuture, TimerResult, WorkflowResult};

use super::context::{Context, next_task, now_ms, with_state};
use super::state::{RunState, Task};
use crate::activities::{ActivityOutcome, RequestActivity};
use crate::blob::Blob;
use crate::programs;

/// A later time is reached by setting the timer several times.
const MAX_TIMER_MS: i64 = 365 * 24 * 60 * 60 * 1000;

/// Writing and compressing this many bytes takes as long as one costly step.
const BYTES_PER_STEP: usize = 4;

type Command<'a, T> = Pin<Box<dyn CancellableFuture<Output = T> + 'a>>;

struct EventLoop<'a> {
    context: &'a Context,
    /// The activities in flight, each with the bytes that are reserved for its answer.
    activities: BTreeMap<RequestId, (Command<'a, Result<Blob, ActivityExecutionError>>, usize)>,
    shared_timer: Option<SharedTimer<'a>>,
    /// The last task, by the length of its history, that is sure to have scheduled an activity.
    sent_in: Option<u32>,
}

struct SharedTimer<'a> {
    timer: Command<'a, TimerResult>,
    due: i64,
    set_in: u32,
}

/// Why sending stopped.
#[derive(PartialEq)]
enum Stop {
    NothingToSend,
    TaskIsFull,
    HistoryIsFull,
}

pub async fn drive(context: &Context) -> WorkflowResult<Outcome> {
    let mut event_loop = EventLoop { context, activities: BTreeMap::new(), shared_timer: None, sent_in: None };
    with_state(context, |state| state.budget.begin_task(context.history_length()));
    // An execution does something before it is continued, however early the server suggests that.
    let mut should_continue_as_new = false;
    loop {
        let task = Task {
            workflow: context.workflow_id(),
            execution: context.run_id(),
            now: now_ms(context),
            history_length: context.history_length(),
            is_replay: context.is_replaying(),
        };
        if let Some(outcome) = with_state(context, |state| state.compute(&task, |id| event_loop.cancel(id))) {
            return Ok(outcome);
        }
        let is_full = with_state(context, |state| !state.budget.has_room(0, 0));
        let stop = match (is_full, should_continue_as_new) {
            (true, _) => Stop::HistoryIsFull,
            (false, true) => Stop::NothingToSend,
            (false, false) => with_state(context, |state| event_loop.send(state)),
        };
        if event_loop.activities.is_empty() && (should_continue_as_new || stop == Stop::HistoryIsFull) {
            continue_as_new(context, stop == Stop::HistoryIsFull).await?;
            should_continue_as_new = false;
            continue;
        }
        let (due, is_out_of_steps) =
            with_state(context, |state| (state.next_due(), state.is_busy && state.budget.steps_left_in_task() == 0));
        let yields = !is_full && (is_out_of_steps || stop == Stop::TaskIsFull);
        event_loop.set_timer(due.filter(|_| !is_full), yields);
        if yields {
            next_task(context).await?;
        }
        event_loop.wait_for_events(stop == Stop::TaskIsFull, is_full).await?;
        should_continue_as_new =
            with_state(context, |state| state.budget.should_continue_as_new(context.continue_as_new_suggested()));
    }
}

/// Returns only if the state is too large and the history has room to go on without.
async fn continue_as_new(context: &Context, is_full: bool) -> WorkflowResult<()> {
    let too_large = loop {
        context.wait_condition(|_| context.all_handlers_finished()).await?;
        match with_state(context, |state| {
            state.continuation().map(|input| (state.budget.fits_in_task(input.data().len()), input))
        }) {
            Ok((true, input)) => match context.continue_as_new(input, Default::default())? {},
            Ok((false, _)) => next_task(context).await?,
            Err(too_large) => break too_large,
        }
    };
    with_state(context, |state| state.budget.postpone());
    if is_full {
        let cause = format!(
            "the run's history is full, and it cannot continue as new: {}; it is intact, and `flowc-temporal result RUN \
             --snapshot FILE` saves it to be finished elsewhere",
            too_large.describe("its state")
        );
        with_state(context, |state| state.held = Some(cause));
        context.wait_condition(|_| false).await?;
    }
    Ok(())
}

impl EventLoop<'_> {
    fn send(&mut self, state: &mut RunState) -> Stop {
        let hash = programs::hash(state.active.run().program());
        loop {
            while let Some(released) = state.active.release_held_call() {
                match released {
                    ReleasedCall::Allowed(request) => state.active.add_call(request),
                    ReleasedCall::Refused(id, answer) => state.deliver(id, answer, now_ms(self.context)),
                }
            }
            if !state.budget.may_open_another() {
                break;
            }
            let (next, waiting) = (state.active.unsent_calls().next().cloned(), state.active.unsent_calls().len());
            let Some(request) = next else { break };
            let turn = state.calls.turn(request.id());
            let Some(room) = state.budget.room_for_answer(waiting, 0) else { return Stop::HistoryIsFull };
            if state.budget.steps_left_in_task() == 0 {
                return Stop::TaskIsFull;
            }
            let input = Blob::exact(&RequestActivity::input(&request, &hash, room, turn), state.budget.payload());
            let work = input.as_ref().map_or_else(|error| error.size, |&(_, size)| size);
            state.budget.computed((work / BYTES_PER_STEP) as u64);
            let (size, input) = match input {
                Ok((input, _)) => (input.data().len(), input),
                Err(error) => {
                    let mut refusal = Answer::error(&error.describe("the request")).permanent();
                    // As when the model's context is full, the run can ask again without its oldest turns.
                    if request.kind() == RequestKind::Model && !state.is_from_first_release {
                        refusal = refusal.reason(ErrorReason::ContextFull);
                    }
                    state.deliver(request.id(), refusal, now_ms(self.context));
                    continue;
                }
            };
            if state.budget.room_for_answer(waiting, size).is_none() {
                return Stop::HistoryIsFull;
            } else if !state.budget.fits_in_task(size) {
                return Stop::TaskIsFull;
            }
            let options =
                RequestActivity::options(&request, state.active.timeout(request.id()).map(|(_, length)| length));
            let activity = self.context.execute_activity(RequestActivity::of(request.kind()), input, options);
            self.sent_in = Some(self.context.history_length());
            self.activities.insert(request.id(), (Box::pin(activity), room));
            state.budget.opened(size, room);
            state.active.mark_sent(request.id());
        }
        Stop::NothingToSend
    }

    fn cancel(&mut self, id: RequestId) {
        if let Some((activity, _)) = self.activities.get(&id) {
            activity.cancel();
            // If this task scheduled it, the SDK sends neither command.
            self.sent_in = None;
        }
    }

    /// Sets the shared timer. One that would fire too early is left alone, and set again after it has fired.
    ///
    /// A task that would have no command sets the timer anew, even with nothing due. In a replay the SDK would take it
    /// for a heartbeat and merge it with the next, so that an update or an answer could overtake what it took in.
    fn set_timer(&mut self, due: Option<i64>, yields: bool) {
        let (task, now) = (self.context.history_length(), now_ms(self.context));
        let needs_command = !yields && self.sent_in != Some(task);
        let due = due.or(needs_command.then_some(now + MAX_TIMER_MS));
        let is_stale = |shared_timer: &mut SharedTimer| {
            due.is_none_or(|due| due < shared_timer.due) || needs_command && shared_timer.set_in != task
        };
        if let Some(shared_timer) = self.shared_timer.take_if(is_stale) {
            shared_timer.timer.cancel();
        }
        if let (None, Some(due)) = (&self.shared_timer, due) {
            let wait = (due - now).clamp(1, MAX_TIMER_MS);
            let timer = Box::pin(self.context.timer(Duration::from_millis(wait as u64)));
            self.shared_timer = Some(SharedTimer { timer, due: now + wait, set_in: task });
        }
    }

    /// Delivers every answer and timer that has come. Unless the loop `has_work`, it first waits for one. If the history
    /// `is_full`, it waits only for an activity.
    async fn wait_for_events(&mut self, has_work: bool, is_full: bool) -> WorkflowResult<()> {
        let context = self.context;
        let mut busy =
            pin!(context.wait_condition(|this| !is_full && this.state.as_ref().is_some_and(|state| state.is_busy)));
        let (mut ended, mut fired_at) = (Vec::new(), None);
        poll_fn(|task| {
            self.activities.retain(|&id, (activity, room)| match activity.as_mut().poll(task) {
                Poll::Ready(result) => (ended.push((id, *room, result)), false).1,
                Poll::Pending => true,
            });
            fired_at = self
                .shared_timer
                .take_if(|shared_timer| shared_timer.timer.as_mut().poll(task).is_ready())
                .map(|shared_timer| shared_timer.due);
            let has_news = has_work || !ended.is_empty() || fired_at.is_some() || busy.as_mut().poll(task).is_ready();
            if has_news { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
        if context.cancellation_token().is_cancelled() {
            return Err(temporalio_sdk::WorkflowTermination::cancelled());
        }
        let now = now_ms(context).max(fired_at.unwrap_or(i64::MIN));
        with_state(context, |state| {
            state.budget.begin_task(context.history_length());
            for (id, room, result) in ended {
                state.budget.closed(room, result.as_ref().map_or(0, |answer| answer.data().len()));
                match (RequestActivity::outcome(result), state.active.timeout(id)) {
                    (ActivityOutcome::Answered(answer), _) => state.deliver(id, answer, now),
                    (ActivityOutcome::TimedOut, Some((timer, _))) => {
                        state.deliver(timer, Answer::result(Value::NULL), now)
                    }
                    (ActivityOutcome::TimedOut | ActivityOutcome::Interrupted(_), _)
                        if state.active.run().is_approved_call(id) =>
                    {
                        state.deliver(id, Answer::interrupted(), now)
                    }
                    (ActivityOutcome::TimedOut, None) => state.resend_later(id, "it took too long".to_owned(), now),
                    (ActivityOutcome::Unserved(cause) | ActivityOutcome::Interrupted(cause), _) => {
                        state.resend_later(id, cause, now)
                    }
                }
            }
            state.pass_time(now);
        });
        Ok(())
    }
}
