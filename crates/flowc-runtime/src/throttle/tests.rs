//! The [`Schedule`] against simulated servers. Time is virtual, so the results do not depend on the machine.

use std::time::Duration;

use super::schedule::{CallId, CallOptions, Decision, Schedule};
use super::simulation::{Batch, Limiter};

const MODEL: CallOptions = CallOptions { is_paced: true, has_fallback: false };
const HTTP: CallOptions = CallOptions { is_paced: false, has_fallback: false };
/// A server that refuses every call.
const CLOSED: Limiter = Limiter::Concurrent { calls: 0 };

fn decisions(schedule: &mut Schedule, now: Duration) -> Vec<(CallId, Decision)> {
    std::iter::from_fn(|| schedule.decide(now)).collect()
}

/// The least time in which any client could get a batch past its limiter.
fn ideal_seconds(batch: &Batch) -> f64 {
    let rows = batch.rows as f64;
    let limited = match batch.limiter {
        Limiter::None => 0.0,
        Limiter::TokenBucket { per_second, capacity } => (rows - capacity) / per_second,
        Limiter::FixedWindow { calls, seconds } => ((rows / f64::from(calls)).ceil() - 1.0) * seconds,
        Limiter::Concurrent { calls } => rows * batch.latency / calls as f64,
    };
    limited.max(rows * batch.latency / batch.concurrency as f64)
}

#[test]
fn no_row_fails_and_throughput_stays_near_the_limit() {
    let mut seed = 0;
    for (limiter, least_throughput) in [
        (Limiter::TokenBucket { per_second: 0.1, capacity: 6.0 }, 0.95),
        (Limiter::TokenBucket { per_second: 8.0, capacity: 8.0 }, 0.9),
        (Limiter::TokenBucket { per_second: 8.0, capacity: 500.0 }, 0.85),
        // This one allows no burst at all, so every delay in the network can cause a refusal.
        (Limiter::TokenBucket { per_second: 2.0, capacity: 1.0 }, 0.6),
        (Limiter::FixedWindow { calls: 5, seconds: 60.0 }, 0.9),
        (Limiter::FixedWindow { calls: 200, seconds: 60.0 }, 0.85),
        (Limiter::FixedWindow { calls: 10, seconds: 1.0 }, 0.75),
        (Limiter::Concurrent { calls: 1 }, 0.75),
        (Limiter::Concurrent { calls: 8 }, 0.75),
    ] {
        for (latency, sends_retry_after) in [0.1, 1.0, 10.0].into_iter().flat_map(|time| [(time, false), (time, true)])
        {
            seed += 1;
            let batch = Batch { seed, limiter, latency, sends_retry_after, ..Batch::default() };
            let history = batch.run();
            assert_eq!(history.answered.len(), batch.rows, "{batch:?}");
            let throughput = ideal_seconds(&batch) / history.seconds();
            assert!(throughput >= least_throughput, "{throughput} for {batch:?}");
            assert!(history.refusals < batch.rows / 3, "{} refusals for {batch:?}", history.refusals);
        }
    }
}

#[test]
fn ten_thousand_waiting_calls_are_refused_about_once_each() {
    let limiter = Limiter::TokenBucket { per_second: 50.0, capacity: 50.0 };
    let batch = Batch { rows: 10_000, concurrency: 10_000, limiter, ..Batch::default() };
    let history = batch.run();
    assert_eq!(history.answered.len(), batch.rows);
    assert!(history.refusals < 15_000 && ideal_seconds(&batch) / history.seconds() > 0.9, "{}", history.refusals);
}

#[test]
fn nothing_waits_until_a_call_is_refused() {
    let history = Batch { rows: 1000, concurrency: 1000, ..Batch::default() }.run();
    assert_eq!(history.sent, [0.0; 1000]);
}

#[test]
fn the_batch_speeds_up_again_when_the_limit_lifts() {
    let limiters = [Limiter::TokenBucket { per_second: 2.0, capacity: 2.0 }, Limiter::Concurrent { calls: 1 }, CLOSED];
    for (seed, limiter) in (0..).zip(limiters) {
        let history = Batch { seed, rows: 12_000, limiter, limit_ends: 120.0, ..Batch::default() }.run();
        let answers_from =
            |start: f64| history.answered.iter().filter(|&&at| (start..start + 10.0).contains(&at)).count();
        // Without a limit, 64 calls of a second each are answered every second.
        assert!(answers_from(110.0) < 30 && answers_from(190.0) > 600, "{limiter:?}: {}", answers_from(190.0));
        assert_eq!(history.answered.len(), 12_000);
    }
}

#[test]
fn the_rate_is_reached_and_never_exceeded_even_by_retries() {
    for (seed, (rate, calls, seconds)) in (0..).zip([("500/min", 500, 60.0), ("7/s", 7, 1.0), ("800/s", 800, 1.0)]) {
        let batch = Batch { seed, rows: 4000, concurrency: 2000, rate: Some(rate), ..Batch::default() };
        let per_second = calls as f64 / seconds;
        let strict = Limiter::FixedWindow { calls: calls as u32 / 2, seconds };
        let [free, limited] = [Limiter::None, strict].map(|limiter| Batch { limiter, ..batch }.run());
        assert!(free.sent[batch.rows - 1] < batch.rows as f64 / per_second * 1.02, "{rate}");
        assert!(limited.refusals > 0 && limited.answered.len() == batch.rows);
        for history in [free, limited] {
            assert!(history.sent.windows(calls + 1).all(|sent| sent[calls] - sent[0] >= seconds), "{rate}");
        }
    }
}

#[test]
fn calls_are_given_up_after_ten_minutes_without_an_answer() {
    let history = Batch { rows: 200, limiter: CLOSED, ..Batch::default() }.run();
    assert_eq!(history.given_up.len(), 200);
    assert!(history.given_up.iter().all(|at| (600.0..650.0).contains(at)), "{:?}", history.given_up);
    // Apart from the first burst, the server is asked about once in ten seconds.
    assert!(history.sent.iter().filter(|&&at| at < 600.0).count() < 64 + 80);

    let history = Batch { rows: 200, limiter: CLOSED, limit_ends: 580.0, ..Batch::default() }.run();
    assert_eq!(history.answered.len(), 200);
}

#[test]
fn a_long_retry_after_is_waited_for_up_to_an_hour() {
    let batch = |seconds| {
        let limiter = Limiter::FixedWindow { calls: 100, seconds };
        Batch { rows: 300, limiter, sends_retry_after: true, ..Batch::default() }.run()
    };
    assert_eq!(batch(3000.0).answered.len(), 300);
    let history = batch(86_400.0);
    assert!(history.given_up.len() == 200 && history.given_up.iter().all(|&at| at < 10.0));
}

#[test]
fn a_call_with_a_fallback_waits_only_while_its_model_answers() {
    let history = Batch { limiter: CLOSED, has_fallback: true, ..Batch::default() }.run();
    assert!(history.given_up.len() == 2000 && history.given_up.iter().all(|&at| at < 11.0));

    let limiter = Limiter::TokenBucket { per_second: 8.0, capacity: 8.0 };
    assert_eq!(Batch { limiter, has_fallback: true, ..Batch::default() }.run().answered.len(), 2000);
}

#[test]
fn one_services_limit_does_not_hold_up_another() {
    let (mut schedule, now) = (Schedule::new(None), Duration::ZERO);
    let refused = schedule.add("limited".into(), MODEL, now);
    assert_eq!(decisions(&mut schedule, now), [(refused, Decision::Send)]);
    schedule.refuse(refused, Duration::ZERO, now);
    let [_, other] = ["limited", "other"].map(|service| schedule.add(service.into(), MODEL, now));
    assert_eq!(decisions(&mut schedule, now), [(other, Decision::Send)]);
    // The refused call is still the first in its queue.
    let later = Duration::from_secs(2);
    assert_eq!(decisions(&mut schedule, later), [(refused, Decision::Send)]);
}

#[test]
fn all_models_share_the_rate_and_http_calls_do_not_count() {
    let (mut schedule, now) = (Schedule::new(Some("1/s".parse().unwrap())), Duration::ZERO);
    let [first, second, cancelled, third] = ["a", "b", "b", "a"].map(|model| schedule.add(model.into(), MODEL, now));
    let http = schedule.add("server".into(), HTTP, now);
    assert_eq!(decisions(&mut schedule, now), [(first, Decision::Send), (http, Decision::Send)]);
    schedule.remove(cancelled);
    for call in [second, third] {
        let due = schedule.next_due().unwrap();
        assert_eq!(decisions(&mut schedule, due), [(call, Decision::Send)]);
    }
    assert_eq!(schedule.next_due(), None);
}

#[test]
fn a_call_that_hangs_or_is_always_refused_does_not_stop_the_others() {
    let (mut schedule, mut now) = (Schedule::new(None), Duration::ZERO);
    let [hanging, refused, _] = [(); 3].map(|()| schedule.add("model".into(), MODEL, now));
    let mut answers = 0;
    while answers < 1000 {
        match schedule.decide(now) {
            Some((id, Decision::Send)) if id == hanging => {}
            Some((id, Decision::Send)) if id == refused => _ = schedule.refuse(id, Duration::ZERO, now),
            Some((id, Decision::Send)) => {
                now += Duration::from_millis(100);
                schedule.answer(id, now);
                schedule.remove(id);
                schedule.add("model".into(), MODEL, now);
                answers += 1;
            }
            Some((_, Decision::GiveUp)) => panic!("the service still answers"),
            None => now = schedule.next_due().unwrap(),
        }
    }
    // Alone, those calls take 100 s.
    assert!(now < Duration::from_secs(400), "{now:?}");
}
