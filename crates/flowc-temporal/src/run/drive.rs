//! The loop that turns a run's requests into activities and timers, and continues it as new when its history is long.
//!
//! An activity cannot outlive its execution. So a long history first stops sending, and is continued once the last
//! activity has ended. All of the run's timers share one of Temporal's, which is set for the earliest.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::Poll;
use std::time::Duration;

use flowc_vm::{Answer, Object, Outcome, RequestId, RequestKind, Value};
use temporalio_sdk::{ActivityExecutionError, CancellableFuture, TimerResult, WorkflowResult};

use super::live::{Live, Task};
use super::{Context, next_task, now_ms, with_live};
use crate::blob::Blob;
use crate::programs;
use crate::requests::{Ending, Serve};

/// A later time is reached in several waits.
const LONGEST_TIMER_MS: i64 = 365 * 24 * 60 * 60 * 1000;

/// Writing and compressing this many bytes takes as long as one costly step.
const BYTES_PER_STEP: usize = 4;

type Command<'a, T> = Pin<Box<dyn CancellableFuture<Output = T> + 'a>>;

struct Driver<'a> {
    context: &'a Context,
    /// Each with the room that its answer was given.
    activities: BTreeMap<RequestId, (Command<'a, Result<Blob, ActivityExecutionError>>, usize)>,
    alarm: Option<Alarm<'a>>,
    /// The last task, by the length of its history, that is sure to have scheduled an activity.
    sent_in: Option<u32>,
}

struct Alarm<'a> {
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
    let mut driver = Driver { context, activities: BTreeMap::new(), alarm: None, sent_in: None };
    with_live(context, |live| live.budget.note_task(context.history_length()));
    // An execution does something before it is continued, however early the server suggests that.
    let mut is_long = false;
    loop {
        let task = Task {
            workflow: context.workflow_id(),
            execution: context.run_id(),
            now: now_ms(context),
            history_length: context.history_length(),
            is_replay: context.is_replaying(),
        };
        if let Some(outcome) = with_live(context, |live| live.compute(&task, |id| driver.cancel(id))) {
            return Ok(outcome);
        }
        let is_full = with_live(context, |live| !live.budget.has_room(0, 0));
        let stop = match (is_full, is_long) {
            (true, _) => Stop::HistoryIsFull,
            (false, true) => Stop::NothingToSend,
            (false, false) => with_live(context, |live| driver.send(live)),
        };
        if driver.activities.is_empty() && (is_long || stop == Stop::HistoryIsFull) {
            continue_as_new(context, stop == Stop::HistoryIsFull).await?;
            is_long = false;
            continue;
        }
        let (due, is_out_of_steps) =
            with_live(context, |live| (live.ledger.next_due(), live.is_busy && live.budget.steps_left_in_task() == 0));
        let yields = !is_full && (is_out_of_steps || stop == Stop::TaskIsFull);
        driver.set_alarm(due.filter(|_| !is_full), yields);
        if yields {
            next_task(context).await?;
        }
        driver.listen(stop == Stop::TaskIsFull, is_full).await?;
        is_long = with_live(context, |live| live.budget.is_long(context.continue_as_new_suggested()));
    }
}

/// Returns only if the state is too large and the history has room to go on without.
async fn continue_as_new(context: &Context, is_full: bool) -> WorkflowResult<()> {
    let too_large = loop {
        context.wait_condition(|_| context.all_handlers_finished()).await?;
        match with_live(context, |live| {
            live.continuation().map(|input| (live.budget.fits_in_task(input.data().len()), input))
        }) {
            Ok((true, input)) => match context.continue_as_new(input, Default::default())? {},
            Ok((false, _)) => next_task(context).await?,
            Err(too_large) => break too_large,
        }
    };
    with_live(context, |live| live.budget.postpone());
    if is_full {
        let cause = format!(
            "the run's history is full, and it cannot continue as new: {}; it is intact, and `flowc-temporal result RUN \
             --snapshot FILE` saves it to be finished elsewhere",
            too_large.describe("its state")
        );
        with_live(context, |live| live.held = Some(cause));
        context.wait_condition(|_| false).await?;
    }
    Ok(())
}

impl Driver<'_> {
    fn send(&mut self, live: &mut Live) -> Stop {
        let hash = programs::hash(live.run.program());
        while let Some((request, turn, waiting)) = live.ledger.next_unsent().filter(|_| live.budget.may_open_another())
        {
            let Some(room) = live.budget.room_for_answer(waiting, 0) else { return Stop::HistoryIsFull };
            if live.budget.steps_left_in_task() == 0 {
                return Stop::TaskIsFull;
            }
            let input = Blob::exact(&Serve::input(&request, &hash, room, turn), live.budget.payload());
            let work = input.as_ref().map_or_else(|error| error.size, |&(_, size)| size);
            live.budget.computed((work / BYTES_PER_STEP) as u64);
            let (size, input) = match input {
                Ok((input, _)) => (input.data().len(), input),
                Err(error) => {
                    let mut refusal = Answer::error(&error.describe("the request")).permanent();
                    // As when the model's context is full, the run can ask again without its oldest turns.
                    if request.kind() == RequestKind::Model && !live.is_from_first_release {
                        refusal = refusal.details(Object::from([("reason", "context".into())]));
                    }
                    live.deliver(request.id(), refusal, now_ms(self.context));
                    continue;
                }
            };
            if live.budget.room_for_answer(waiting, size).is_none() {
                return Stop::HistoryIsFull;
            } else if !live.budget.fits_in_task(size) {
                return Stop::TaskIsFull;
            }
            let options = Serve::options(&request, live.ledger.timeout(request.id()).map(|(_, length)| length));
            let activity = self.context.execute_activity(Serve::of(request.kind()), input, options);
            self.sent_in = Some(self.context.history_length());
            self.activities.insert(request.id(), (Box::pin(activity), room));
            live.budget.opened(size, room);
            live.ledger.sent(request.id());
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

    /// An alarm that is too early is left to ring.
    ///
    /// A task that would have no command sets the alarm anew, even with nothing due. In a replay the SDK would take it
    /// for a heartbeat and merge it with the next, so that an update or an answer could overtake what it took in.
    fn set_alarm(&mut self, due: Option<i64>, yields: bool) {
        let (task, now) = (self.context.history_length(), now_ms(self.context));
        let needs_command = !yields && self.sent_in != Some(task);
        let due = due.or(needs_command.then_some(now + LONGEST_TIMER_MS));
        let is_stale =
            |alarm: &mut Alarm| due.is_none_or(|due| due < alarm.due) || needs_command && alarm.set_in != task;
        if let Some(alarm) = self.alarm.take_if(is_stale) {
            alarm.timer.cancel();
        }
        if let (None, Some(due)) = (&self.alarm, due) {
            let wait = (due - now).clamp(1, LONGEST_TIMER_MS);
            let timer = Box::pin(self.context.timer(Duration::from_millis(wait as u64)));
            self.alarm = Some(Alarm { timer, due: now + wait, set_in: task });
        }
    }

    /// Takes in all that has happened. Unless it `has_work`, it first waits for something; if the history `is_full`,
    /// for an activity.
    async fn listen(&mut self, has_work: bool, is_full: bool) -> WorkflowResult<()> {
        let context = self.context;
        let mut busy =
            pin!(context.wait_condition(|own| !is_full && own.live.as_ref().is_some_and(|live| live.is_busy)));
        let (mut ended, mut rang) = (Vec::new(), None);
        poll_fn(|task| {
            self.activities.retain(|&id, (activity, room)| match activity.as_mut().poll(task) {
                Poll::Ready(result) => (ended.push((id, *room, result)), false).1,
                Poll::Pending => true,
            });
            rang = self.alarm.take_if(|alarm| alarm.timer.as_mut().poll(task).is_ready()).map(|alarm| alarm.due);
            let is_woken = has_work || !ended.is_empty() || rang.is_some() || busy.as_mut().poll(task).is_ready();
            if is_woken { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
        if context.cancellation_token().is_cancelled() {
            return Err(temporalio_sdk::WorkflowTermination::cancelled());
        }
        let now = now_ms(context).max(rang.unwrap_or(i64::MIN));
        with_live(context, |live| {
            live.budget.note_task(context.history_length());
            for (id, room, result) in ended {
                live.budget.closed(room, result.as_ref().map_or(0, |answer| answer.data().len()));
                match (Serve::ending(result), live.ledger.timeout(id)) {
                    (Ending::Answered(answer), _) => live.deliver(id, answer, now),
                    (Ending::TimedOut, Some((timer, _))) => live.deliver(timer, Answer::result(Value::NULL), now),
                    (Ending::TimedOut, None) => live.ledger.returned(id, "it took too long".to_owned(), now),
                    (Ending::Unserved(cause), _) => live.ledger.returned(id, cause, now),
                }
            }
            while let Some(timer) = live.ledger.next_fired(now) {
                live.deliver(timer, Answer::result(Value::NULL), now);
            }
        });
        Ok(())
    }
}
