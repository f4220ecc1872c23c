//! Decides when each call of a batch is sent, and when a refused one is given up. It is a plain data structure, and the
//! caller passes in the time.
//!
//! A call belongs to a *service*, which is a model or the origin of an HTTP server. Each service has its own queue and its
//! own [`AdaptiveLimit`], so one that refuses calls does not slow another. A call is in one of these states:
//!
//! ```text
//! add ─▶ queued ─▶ open ─▶ ended ─▶ remove
//!          ▲        │ refused
//!          └─ backing off
//! ```
//!
//! A refused call keeps its place in the queue, so that the rows of a batch finish about in order. But a call that is refused
//! again and again may be at fault itself, for example by being too large. It goes to the back, and while other calls are
//! answered its refusals do not slow them down.
//!
//! An operation takes logarithmic time in the number of calls, and linear time in the number of services that have a queue
//! at that moment.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::mem::replace;
use std::sync::Arc;
use std::time::Duration;

use super::limit::{AdaptiveLimit, Attempt};
use super::rate::{Pacer, Rate};

/// How long a service may refuse every call before its calls are given up.
const PATIENCE: Duration = Duration::from_secs(10 * 60);
/// It must also have refused this many rounds in a row, since that time may have passed with hardly any calls.
const MIN_REFUSED_ROUNDS: u32 = 3;
/// As [`PATIENCE`], for a call whose node has a fallback model to try next.
const PATIENCE_BEFORE_FALLBACK: Duration = Duration::from_secs(10);
/// A call is given up at once if it is asked to wait for longer than this.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(60 * 60);

/// After this many refusals, a call goes to the back of the queue.
const REFUSALS_TO_LOSE_PLACE: u32 = 2;
/// After this many, it is taken to be at fault itself.
const REFUSALS_OF_FAULTY_CALL: u32 = 6;
/// After this many, whose waits add up to about ten minutes, such a call is given up although others are answered.
const MAX_REFUSALS: u32 = 28;
/// Each refusal doubles a call's own wait.
const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const MAX_BACKOFF: Duration = Duration::from_secs(30);

/// A pause of this length or more is announced, so that the batch does not seem to hang, but only about once an interval.
const LONG_PAUSE: Duration = Duration::from_secs(10);
const NOTICE_INTERVAL: Duration = Duration::from_secs(60);

/// Services that have no calls are forgotten once there are more than this, since each row may name another server.
const MIN_KEPT_SERVICES: usize = 1024;

pub(super) type CallId = u64;

/// What the schedule must know about a call.
#[derive(Clone, Copy)]
pub(super) struct CallOptions {
    /// Whether the batch's [`Rate`] applies to it.
    pub(super) is_paced: bool,
    pub(super) has_fallback: bool,
}

/// What a call that has waited must do now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Decision {
    Send,
    GiveUp,
}

/// What a refusal has led to, if a user should hear of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Notice {
    /// This was the service's first refusal.
    SlowedDown,
    /// All calls to the service wait for this long.
    Paused(Duration),
}

#[derive(Clone, Copy)]
enum State {
    Queued,
    Open(Attempt),
    BackingOff { until: Duration },
    Ended,
}

struct Call {
    service: Arc<str>,
    options: CallOptions,
    state: State,
    /// The lowest place goes first. It is the call's id, unless the call has gone to the back.
    place: u64,
    refusals: u32,
    /// How many answers the service had given when it last refused this call.
    answers_at_refusal: u64,
}

#[derive(Default)]
struct Service {
    limit: AdaptiveLimit,
    /// Each queued call, after its place.
    queue: BTreeSet<(u64, CallId)>,
    /// How many calls it has, in any state.
    calls: usize,
    /// When a user was last told of its refusals.
    last_notice: Option<Duration>,
    /// The time of the first refusal since the last answer.
    refusing_since: Option<Duration>,
    /// Whether it has used up the [`PATIENCE`]. Until it answers again, each call gets one attempt and does not wait.
    is_given_up: bool,
}

impl Service {
    /// What to tell a user of a refusal that has begun a pause of this length.
    fn notice(&mut self, pause: Duration, now: Duration) -> Option<Notice> {
        let notice = match self.last_notice {
            None => Notice::SlowedDown,
            Some(last) if pause >= LONG_PAUSE && now + pause > last + NOTICE_INTERVAL => Notice::Paused(pause),
            Some(_) => return None,
        };
        self.last_notice = Some(now);
        Some(notice)
    }

    /// Whether a call should try its fallback model rather than wait until then.
    fn is_too_late_for_fallback(&self, time: Duration) -> bool {
        self.refusing_since.is_some_and(|since| time > since + PATIENCE_BEFORE_FALLBACK)
    }
}

#[derive(Default)]
pub(super) struct Schedule {
    pacer: Option<Pacer>,
    calls: HashMap<CallId, Call>,
    next_id: CallId,
    services: HashMap<Arc<str>, Service>,
    /// How many services were left after the unused ones were last forgotten.
    kept_services: usize,
    /// The first call in each queue that is not empty.
    heads: BTreeMap<Arc<str>, (u64, CallId)>,
    backing_off: BTreeSet<(Duration, CallId)>,
    /// The calls that have been given up, and have not been told yet.
    given_up: BTreeSet<CallId>,
}

impl Schedule {
    pub(super) fn new(rate: Option<Rate>) -> Schedule {
        Schedule { pacer: rate.map(Pacer::new), ..Schedule::default() }
    }

    /// Queues a new call to the service with this name.
    pub(super) fn add(&mut self, service: Arc<str>, options: CallOptions, now: Duration) -> CallId {
        if self.services.len() >= MIN_KEPT_SERVICES.max(2 * self.kept_services) {
            self.services.retain(|_, service| service.calls > 0);
            self.kept_services = self.services.len();
        }
        self.services.entry(Arc::clone(&service)).or_default().calls += 1;
        let id = self.next_id;
        self.next_id += 1;
        let call = Call { service, options, state: State::Ended, place: id, refusals: 0, answers_at_refusal: 0 };
        self.calls.insert(id, call);
        self.queue(id, now);
        id
    }

    /// Queues a call for another attempt. If it has an open one, that is cancelled.
    pub(super) fn queue(&mut self, id: CallId, now: Duration) {
        let Some((call, service)) = self.find(id) else { return };
        let pause_end = service.limit.paused_until();
        if call.options.has_fallback && pause_end > now && service.is_too_late_for_fallback(pause_end) {
            return self.give_up(id);
        }
        self.set_state(id, State::Queued);
    }

    /// Records that a call's open attempt got an answer other than a refusal.
    pub(super) fn answer(&mut self, id: CallId, now: Duration) {
        let Some((attempt, _, service)) = self.end_attempt(id) else { return };
        service.limit.answer(attempt, service.calls, now);
        (service.refusing_since, service.is_given_up) = (None, false);
    }

    /// Records that a call's open attempt was refused. `retry_after` is the wait that the service asked for, or zero.
    pub(super) fn refuse(&mut self, id: CallId, retry_after: Duration, now: Duration) -> Option<Notice> {
        let last_place = self.next_id;
        let (attempt, call, service) = self.end_attempt(id)?;
        let since = *service.refusing_since.get_or_insert(now);
        if service.is_given_up || retry_after > MAX_RETRY_AFTER {
            service.limit.cancel();
            self.give_up(id);
            return None;
        }
        let earlier_pause_end = service.limit.paused_until();
        let backoff = FIRST_BACKOFF.saturating_mul(2_u32.saturating_pow(call.refusals)).min(MAX_BACKOFF);
        call.refusals = call.refusals.saturating_add(1);
        let others_are_answered =
            replace(&mut call.answers_at_refusal, service.limit.answers()) < service.limit.answers();
        if call.refusals >= REFUSALS_TO_LOSE_PLACE {
            call.place = last_place;
        }
        match call.refusals >= REFUSALS_OF_FAULTY_CALL && others_are_answered {
            true => service.limit.cancel(),
            false => service.limit.refuse(attempt, retry_after, now),
        }
        if call.refusals >= MAX_REFUSALS && others_are_answered {
            self.give_up(id);
            return None;
        }
        if attempt.started >= since + PATIENCE && service.limit.refused_rounds() >= MIN_REFUSED_ROUNDS {
            service.is_given_up = true;
            service.limit.lift();
            self.give_up(id);
            return None;
        }
        let new_pause_end = Some(service.limit.paused_until()).filter(|&end| end > earlier_pause_end);
        let notice = service.notice(new_pause_end.map_or(Duration::ZERO, |end| end - now), now);
        let falls_back = new_pause_end.is_some_and(|end| service.is_too_late_for_fallback(end));
        let queued = if falls_back { Vec::from_iter(service.queue.iter().copied()) } else { Vec::new() };

        let until = now + backoff.max(retry_after);
        match call.options.has_fallback && service.is_too_late_for_fallback(until) {
            true => self.give_up(id),
            false => self.set_state(id, State::BackingOff { until }),
        }
        // Queuing them again gives up those that have a fallback.
        queued.into_iter().for_each(|(_, id)| self.queue(id, now));
        notice
    }

    /// Forgets a call, in whatever state it is.
    pub(super) fn remove(&mut self, id: CallId) {
        self.set_state(id, State::Ended);
        self.given_up.remove(&id);
        self.find(id).into_iter().for_each(|(_, service)| service.calls -= 1);
        self.calls.remove(&id);
    }

    /// Takes the next decision that is due. Call it until it returns `None`, after any change and at [`next_due`](Self::next_due).
    pub(super) fn decide(&mut self, now: Duration) -> Option<(CallId, Decision)> {
        while let Some(&(_, id)) = self.backing_off.first().filter(|(until, _)| *until <= now) {
            self.queue(id, now);
        }
        if let Some(id) = self.given_up.pop_first() {
            return Some((id, Decision::GiveUp));
        }
        let (_, id) = self.next_starts().filter(|&(start, _)| start <= now).map(|(_, head)| head).min()?;
        let (call, service) = self.find(id)?;
        let (is_paced, attempt) = (call.options.is_paced, service.limit.start(now));
        self.pacer.iter_mut().filter(|_| is_paced).for_each(|pacer| pacer.start(now));
        self.set_state(id, State::Open(attempt));
        Some((id, Decision::Send))
    }

    /// When the next decision may be due, if any call waits.
    pub(super) fn next_due(&self) -> Option<Duration> {
        self.next_starts().map(|(start, _)| start).chain(self.backing_off.first().map(|&(until, _)| until)).min()
    }

    /// The first call of each queue, with the time at which it may start.
    fn next_starts(&self) -> impl Iterator<Item = (Duration, (u64, CallId))> {
        self.heads.iter().map(|(service, &(place, id))| {
            let pacer = self.pacer.as_ref().filter(|_| self.calls[&id].options.is_paced);
            (
                self.services[service].limit.next_start().max(pacer.map_or(Duration::ZERO, Pacer::next_start)),
                (place, id),
            )
        })
    }

    fn find(&mut self, id: CallId) -> Option<(&mut Call, &mut Service)> {
        let call = self.calls.get_mut(&id)?;
        let service = self.services.get_mut(&call.service)?;
        Some((call, service))
    }

    /// Takes a call's open attempt. The caller must tell the service's limit how it ended.
    fn end_attempt(&mut self, id: CallId) -> Option<(Attempt, &mut Call, &mut Service)> {
        let (call, service) = self.find(id)?;
        let State::Open(attempt) = call.state else { return None };
        call.state = State::Ended;
        Some((attempt, call, service))
    }

    fn give_up(&mut self, id: CallId) {
        self.set_state(id, State::Ended);
        self.given_up.insert(id);
    }

    /// Changes a call's state, and keeps the queues and timers in step with it.
    fn set_state(&mut self, id: CallId, state: State) {
        let Some(call) = self.calls.get_mut(&id) else { return };
        let Some(service) = self.services.get_mut(&call.service) else { return };
        match replace(&mut call.state, state) {
            State::Queued => _ = service.queue.remove(&(call.place, id)),
            State::Open(_) => service.limit.cancel(),
            State::BackingOff { until } => _ = self.backing_off.remove(&(until, id)),
            State::Ended => {}
        }
        match state {
            State::Queued => _ = service.queue.insert((call.place, id)),
            State::BackingOff { until } => _ = self.backing_off.insert((until, id)),
            State::Open(_) | State::Ended => {}
        }
        match service.queue.first() {
            Some(&head) => self.heads.insert(Arc::clone(&call.service), head),
            None => self.heads.remove(&call.service),
        };
    }
}
