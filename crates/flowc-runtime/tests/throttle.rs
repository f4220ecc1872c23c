//! Drives runs that share a throttle, with a clock and a timer that move only when the test says so.

use std::cell::{Cell, RefCell};
use std::sync::{Arc, Mutex};
use std::task::Waker;
use std::time::Duration;

use flowc_compiler::{Sources, compile};
use flowc_runtime::provider::{Provider, Reply, Work};
use flowc_runtime::{BlockedRun, Clock, Driver, Environment, Mocks, Step, Throttle, Zone};
use flowc_vm::{Answer, Outcome, Request, Start, Value};

thread_local! {
    static NOW: Cell<Duration> = const { Cell::new(Duration::ZERO) };
    static TIMERS: RefCell<Vec<(Duration, Waker)>> = const { RefCell::new(Vec::new()) };
}

struct ManualClock;

impl Clock for ManualClock {
    fn monotonic(&self) -> Duration {
        NOW.get()
    }

    fn local_zone_name(&self) -> &str {
        "UTC"
    }

    fn utc_offset(&self, _: &Zone, _: i64) -> Option<i16> {
        Some(0)
    }
}

fn set_timer(time: Duration, waker: Waker) -> Box<dyn Send> {
    TIMERS.with_borrow_mut(|timers| timers.push((NOW.get() + time, waker)));
    Box::new(())
}

/// Lets 10 ms pass, and fires the timers that are then due.
fn tick() {
    NOW.set(NOW.get() + Duration::from_millis(10));
    let due = TIMERS.with_borrow_mut(|timers| Vec::from_iter(timers.extract_if(.., |(due, _)| *due <= NOW.get())));
    due.into_iter().for_each(|(_, waker)| waker.wake());
}

/// Gives its answers in turn, and then the last one again. An answer of `null` is never given.
struct Server {
    answers: Vec<Value>,
    /// The time in milliseconds and the idempotency key of each request.
    received: Mutex<Vec<(u128, String)>>,
    unanswered: Mutex<Vec<Reply>>,
}

impl Provider for Server {
    fn serves(&self, _: &Request) -> bool {
        true
    }

    fn begin(&self, request: &Request, reply: Reply) -> Work {
        let mut received = self.received.lock().unwrap();
        let answer = &self.answers[received.len().min(self.answers.len() - 1)];
        received.push((NOW.get().as_millis(), request.key().to_owned()));
        match answer.is_null() {
            true => self.unanswered.lock().unwrap().push(reply),
            false => reply.send(Answer::from_value(answer).unwrap()),
        }
        Work::default()
    }
}

struct Test {
    server: Arc<Server>,
    environment: Environment,
}

const AGENT: &str = "type: agent, model: m, prompts: [{role: user, content: hi}], timeoutMs: 50";
const HTTP: &str = "type: http, url: 'https://shop.example/orders', timeoutMs: 50";
const FINE: &str = r#"{"result": "fine"}"#;
const REFUSED: &str = r#"{"error": "slow down", "details": {"status": 429}}"#;

impl Test {
    fn new(rate: Option<&str>, answers: &[&str]) -> Test {
        NOW.set(Duration::ZERO);
        let answers = answers.iter().map(|answer| Value::from_json(answer).unwrap()).collect();
        let server = Arc::new(Server { answers, received: Mutex::default(), unanswered: Mutex::default() });
        let mut environment = Environment::new(&ManualClock);
        environment.providers.push(server.clone());
        environment.throttle = Some(Throttle::new(rate.map(|rate| rate.parse().unwrap()), &ManualClock, set_timer));
        Test { server, environment }
    }

    /// Starts a run of one node with these fields.
    fn start(&self, fields: &str) -> Driver<BlockedRun> {
        let mut sources = Sources::new();
        let nodes = format!("a: {{{fields}, next: done}}, done: {{type: end, return: '{{ result }}'}}");
        sources.add_flow("App.flow.yaml", format!("nodes: {{main: {{type: start, label: Main, next: a}}, {nodes}}}"));
        let run = compile(&sources).unwrap().program.start("App-Main", Start::new()).unwrap();
        Driver::new(run, &self.environment, 0, None)
    }

    /// Takes steps until the driver sleeps or finishes.
    fn advance(&self, driver: &mut Driver<BlockedRun>) -> Option<Outcome> {
        loop {
            match driver.step(&self.environment, Waker::noop()).unwrap() {
                Step::Continue => {}
                Step::Finished(outcome) => return Some(outcome),
                _ => return None,
            }
        }
    }

    /// Lets time pass until all runs have finished, and returns their outcomes in that order.
    fn finish(&self, drivers: impl IntoIterator<Item = Driver<BlockedRun>>) -> Vec<Outcome> {
        let (mut drivers, mut outcomes) = (Vec::from_iter(drivers), Vec::new());
        while !drivers.is_empty() {
            drivers.retain_mut(|driver| self.advance(driver).map(|outcome| outcomes.push(outcome)).is_none());
            assert!(NOW.get() < Duration::from_secs(1000), "a run hangs");
            tick();
        }
        outcomes
    }

    fn run(&self, fields: &str) -> Outcome {
        self.finish([self.start(fields)]).remove(0)
    }

    fn times(&self) -> Vec<u128> {
        self.server.received.lock().unwrap().iter().map(|(time, _)| *time).collect()
    }
}

#[test]
fn a_refused_call_is_sent_again_with_its_key_after_retry_after_and_does_not_time_out() {
    for fields in [AGENT, HTTP] {
        let asks_to_wait = r#"{"error": "slow down", "details": {"status": 429}, "retryAfterMs": 7000}"#;
        let test = Test::new(None, &[asks_to_wait, REFUSED, FINE]);
        assert_eq!(test.run(fields).into_result().unwrap(), Value::from("fine"));
        let received = test.server.received.lock().unwrap();
        assert!(received.len() == 3 && received.iter().all(|(_, key)| *key == received[0].1), "{received:?}");
        assert_eq!(received[1].0, 7000);
    }
}

#[test]
fn the_timeout_starts_again_when_the_call_does() {
    let test = Test::new(None, &[REFUSED, "null"]);
    assert_eq!(test.run(AGENT).result().unwrap_err().message(), "no answer came within 50 ms");
    assert!((50..=70).contains(&(NOW.get().as_millis() - test.times()[1])));
}

#[test]
fn other_errors_reach_the_run_at_once() {
    for error in [
        r#"{"error": "no", "details": {"status": 429, "reason": "quota"}}"#,
        r#"{"error": "no", "details": {"status": 413, "reason": "rateLimit"}}"#,
        r#"{"error": "no", "details": {"status": 429}, "permanent": true}"#,
        r#"{"error": "no", "details": {"status": 503}}"#,
    ] {
        let test = Test::new(None, &[error, FINE]);
        assert_eq!((test.run(AGENT).result().unwrap_err().message(), test.times()), ("no", vec![0]));
    }
}

#[test]
fn a_call_that_has_streamed_text_is_not_sent_again() {
    let test = Test::new(None, &["null", FINE]);
    let mut driver = test.start(AGENT);
    test.advance(&mut driver);
    let reply = test.server.unanswered.lock().unwrap().remove(0);
    reply.reporter().text("Hel".to_owned());
    reply.send(Answer::from_value(&Value::from_json(REFUSED).unwrap()).unwrap());
    assert_eq!(test.finish([driver])[0].result().unwrap_err().message(), "slow down");
}

#[test]
fn a_call_that_is_given_up_fails_with_the_servers_error() {
    let test = Test::new(None, &[REFUSED]);
    assert_eq!(test.run(AGENT).result().unwrap_err().message(), "slow down");
    assert!((600..700).contains(&NOW.get().as_secs()));
}

#[test]
fn the_tokens_of_a_refused_attempt_are_counted() {
    let refused =
        r#"{"error": "no", "details": {"reason": "rateLimit"}, "usage": {"inputTokens": 5, "outputTokens": 1}}"#;
    let fine = r#"{"result": "fine", "usage": {"inputTokens": 5, "outputTokens": 20, "model": "openai/real"}}"#;
    let outcome = Test::new(None, &[refused, refused, fine]).run(AGENT).to_value();
    let counted = outcome.get("usage").and_then(|usage| usage.get("models")?.get("openai/real")).unwrap();
    assert_eq!(counted.to_json().unwrap(), r#"{"inputTokens":15,"outputTokens":22,"cachedTokens":0}"#);
}

#[test]
fn runs_share_the_rate_and_a_cancelled_call_gives_up_its_place() {
    let test = Test::new(Some("1/s"), &[FINE]);
    let mut drivers = Vec::from([AGENT, AGENT, AGENT, HTTP].map(|fields| test.start(fields)));
    drivers.retain_mut(|driver| test.advance(driver).is_none());
    drivers.remove(0);
    assert!(test.finish(drivers)[0].result().is_ok());
    assert_eq!(test.times(), [0, 0, 1020]);
}

#[test]
fn runs_that_were_held_up_do_not_send_their_calls_together() {
    let test = Test::new(Some("1/s"), &[FINE]);
    let mut drivers = Vec::from([AGENT; 4].map(|fields| test.start(fields)));
    drivers.retain_mut(|driver| test.advance(driver).is_none());
    (0..1000).for_each(|_| tick());
    assert_eq!(test.finish(drivers).len(), 3);
    assert!(test.times().windows(2).all(|pair| pair[1] - pair[0] >= 1000), "{:?}", test.times());
}

#[test]
fn mocks_are_neither_paced_nor_retried() {
    let mut test = Test::new(Some("1/h"), &[FINE]);
    let mocks = Mocks::from_value(&Value::from_json(&format!(r#"{{"a": [{REFUSED}, {FINE}]}}"#)).unwrap());
    test.environment.mocks = Some(Arc::new(mocks.unwrap()));
    for _ in 0..3 {
        let outcome = test.advance(&mut test.start(AGENT)).unwrap();
        assert_eq!(outcome.result().unwrap_err().message(), "slow down");
    }
}
