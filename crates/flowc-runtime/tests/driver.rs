//! Drives runs with a clock that moves only when the test says so, as a host without `flowc-host` would.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::task::Waker;
use std::time::Duration;

use flowc_compiler::{Sources, compile};
use flowc_runtime::journal::{Record, Replay};
use flowc_runtime::provider::{Provider, Reply, Work};
use flowc_runtime::{
    Activity, BlockedRun, Checkpoint, Checkpointer, Clock, Driver, Environment, Limit, LimitOverrides, MessageRoute,
    StartOptions, Step, VariableValue, Zone,
};
use flowc_vm::{Answer, Object, Outcome, Program, Request, RequestKind, Run, Start, Value};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const START_MS: i64 = 1_800_000_000_000;

#[derive(Default)]
struct ManualClock(AtomicU64);

impl ManualClock {
    fn new() -> &'static ManualClock {
        Box::leak(Box::default())
    }

    fn pass(&self, milliseconds: u64) {
        self.0.fetch_add(milliseconds, Ordering::SeqCst);
    }
}

impl Clock for ManualClock {
    fn monotonic(&self) -> Duration {
        Duration::from_millis(self.0.load(Ordering::SeqCst))
    }

    fn local_zone_name(&self) -> &str {
        "Test/Here"
    }

    /// Daylight saving time begins one second after the start.
    fn utc_offset(&self, zone: &Zone, unix_ms: i64) -> Option<i16> {
        (*zone == Zone::Local).then_some(if unix_ms < START_MS + 1000 { 60 } else { 120 })
    }
}

/// A provider of tools that hands each call to the test.
#[derive(Default)]
struct Tools(Mutex<Vec<Reply>>);

impl Tools {
    fn answer_next(&self, result: &str) {
        self.0.lock().unwrap().remove(0).send(Answer::result(result.into()));
    }
}

impl Provider for Tools {
    fn serves(&self, request: &Request) -> bool {
        request.kind() == RequestKind::Tool
    }

    fn begin(&self, _: &Request, reply: Reply) -> Work {
        self.0.lock().unwrap().push(reply);
        Work::default()
    }
}

/// A checkpointer that keeps the records in memory.
#[derive(Clone, Default)]
struct Journal(Arc<Mutex<Vec<Record>>>);

impl Journal {
    fn records(&self) -> Vec<Record> {
        self.0.lock().unwrap().clone()
    }
}

impl Checkpointer<BlockedRun> for Journal {
    fn save(&mut self, _: &mut Run, checkpoint: Checkpoint<'_>) -> Result<(), BlockedRun> {
        self.0.lock().unwrap().extend_from_slice(checkpoint.records);
        Ok(())
    }

    fn finish(&mut self, run: &mut Run, outcome: Outcome, checkpoint: Checkpoint<'_>) -> Result<Outcome, BlockedRun> {
        let end = Record::end(checkpoint.now_ms, run.steps_used(), outcome.result().err());
        self.save(run, checkpoint)?;
        self.0.lock().unwrap().push(end);
        Ok(outcome)
    }
}

/// Compiles a flow that begins at the node `a`, and returns the result of the node before `done`.
fn program(nodes: &str) -> Program {
    let mut sources = Sources::new();
    let text = format!(
        "nodes: {{main: {{type: start, label: Main, next: a}}, done: {{type: end, return: '{{ result }}'}}, {nodes}}}"
    );
    sources.add_flow("App.flow.yaml", text);
    compile(&sources).unwrap().program
}

struct Test {
    clock: &'static ManualClock,
    tools: Arc<Tools>,
    environment: Environment,
    journal: Journal,
    driver: Driver<BlockedRun>,
}

impl Test {
    fn new(nodes: &str) -> Test {
        let (clock, tools) = (ManualClock::new(), Arc::<Tools>::default());
        let mut environment = Environment::new(clock);
        environment.providers.push(tools.clone());
        let run = program(nodes).start("App-Main", Start::new().now(START_MS, 60)).unwrap();
        let driver = Driver::new(run, &environment, START_MS, Some(Zone::Local));
        Test { clock, tools, environment, journal: Journal::default(), driver }
    }

    /// Takes steps until the driver sleeps or stops.
    fn run(&mut self) -> Result<Step, BlockedRun> {
        loop {
            match self.driver.step(&self.environment, Waker::noop())? {
                Step::Continue => {}
                step => return Ok(step),
            }
        }
    }

    fn sleep(&mut self) -> Duration {
        match self.run() {
            Ok(Step::Sleep(time)) => time,
            other => panic!("expected the driver to sleep: {other:?}"),
        }
    }

    fn outcome(&mut self) -> Outcome {
        match self.run() {
            Ok(Step::Finished(outcome)) => outcome,
            other => panic!("expected the run to finish: {other:?}"),
        }
    }

    /// Continues from the journal, as a store does.
    fn load(&mut self, now_ms: i64) {
        let restored = Replay::restore(&self.journal.records()).unwrap();
        self.driver = Driver::restore_stored(restored, Box::new(self.journal.clone()), &self.environment, now_ms);
    }

    fn restore(&mut self, now_ms: i64) {
        let saved = Run::restore_with(self.driver.active().run().program(), &self.driver.snapshot()).unwrap();
        self.driver = Driver::restore(saved, &self.environment, now_ms);
    }
}

const CALL: &str = "a: {type: tool, name: look, timeoutMs: 100, next: done}";

#[test]
fn an_answer_that_came_in_time_beats_its_timeout_however_late_the_next_step_is() {
    let mut test = Test::new(CALL);
    assert_eq!(test.sleep(), Duration::from_millis(100));
    test.clock.pass(100);
    test.tools.answer_next("found");
    test.clock.pass(5000);
    assert_eq!(test.outcome().into_result().unwrap(), Value::from("found"));
}

#[test]
fn an_answer_that_came_late_loses_to_its_timeout() {
    let mut test = Test::new(CALL);
    test.sleep();
    test.clock.pass(101);
    test.tools.answer_next("found");
    assert_eq!(test.outcome().result().unwrap_err().message(), "no answer came within 100 ms");
}

#[test]
fn the_timeout_of_a_queued_call_starts_with_the_call() {
    let mut test = Test::new(CALL);
    test.sleep();
    let reporter = test.tools.0.lock().unwrap()[0].reporter();
    reporter.queued();
    assert_eq!(test.sleep(), Duration::MAX);
    test.clock.pass(5000);
    reporter.started();
    test.clock.pass(30);
    assert_eq!(test.sleep(), Duration::from_millis(70));
}

#[test]
fn the_time_limit_shortens_a_sleep_and_then_ends_the_run() {
    let mut test = Test::new(CALL);
    test.environment.max_time = Some(Duration::from_millis(40));
    assert_eq!(test.sleep(), Duration::from_millis(40));
    test.clock.pass(40);
    assert_eq!(test.outcome().result().unwrap_err().message(), "the run exceeded its time limit of 0.04 s");
}

#[test]
fn an_answer_carries_the_time_and_offset_at_which_it_came() {
    let mut test = Test::new("a: {type: tool, name: look, next: b}, b: {type: end, return: '{{ current_datetime }}'}");
    test.sleep();
    test.clock.pass(2000);
    test.tools.answer_next("found");
    assert_eq!(test.outcome().into_result().unwrap(), Value::from("2027-01-15T10:00:02+02:00"));
}

#[test]
fn a_message_answers_the_question_for_the_user_until_its_deadline() {
    let mut test = Test::new("a: {type: ask, prompt: Who, timeoutMs: 100, next: done}");
    assert!(matches!(test.run(), Ok(Step::Waiting)));
    let active = test.driver.active();
    let question = active.question_for_user().unwrap().id();
    assert_eq!(active.route_message(START_MS + 99), MessageRoute::Answer(question));
    assert_eq!(active.route_message(START_MS + 100), MessageRoute::AfterTimeouts);

    let mut test = Test::new("a: {type: ask, prompt: Agreed, to: manager, next: done}");
    assert!(matches!(test.run(), Ok(Step::Waiting)));
    assert_eq!(test.driver.active().route_message(START_MS), MessageRoute::NotWaitingOnUser);
}

#[test]
fn a_restored_question_keeps_its_deadline() {
    let mut test = Test::new("a: {type: ask, prompt: Who, timeoutMs: 100, next: done}");
    assert!(matches!(test.run(), Ok(Step::Waiting)));
    test.restore(START_MS + 60);
    assert_eq!(test.driver.active().next_due(), Some(START_MS + 100));
    test.restore(START_MS + 100);
    assert_eq!(test.outcome().result().unwrap_err().kind().name(), "TimeoutError");
}

#[test]
fn a_blocked_call_does_not_time_out_and_is_sent_once_the_host_can_serve_it() {
    let mut test = Test::new(CALL);
    test.driver.save_from_start(Box::new(test.journal.clone()));
    test.sleep();
    let providers = std::mem::take(&mut test.environment.providers);
    test.load(START_MS + 5000);
    test.clock.pass(5000);
    assert_eq!(
        test.run().unwrap_err().to_string(),
        "`a` cannot run: nothing serves the tool `look`; add it to the host, or give `a` a mock"
    );

    test.environment.providers = providers;
    test.tools.0.lock().unwrap().clear();
    test.load(START_MS + 10_000);
    assert_eq!(test.sleep(), Duration::from_millis(100));
    test.tools.answer_next("found");
    assert_eq!(test.outcome().into_result().unwrap(), Value::from("found"));
}

fn config() -> ProptestConfig {
    ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(14), failure_persistence: None, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(config())]

    /// Each branch's call is answered or times out at the right virtual time, whatever the other branches do.
    #[test]
    fn mocked_answers_and_timeouts_come_at_their_own_times(calls in prop::collection::vec((0..6u64, 1..6u64), 1..6)) {
        let (mut nodes, mut branches, mut mocks) = (String::new(), Vec::new(), Object::new());
        for (index, (delay, timeout)) in calls.iter().enumerate() {
            nodes += &format!("s{index}: {{type: start, label: B{index}, next: c{index}}}, ");
            nodes += &format!("c{index}: {{type: tool, name: look, timeoutMs: {timeout}, onError: e{index}}}, ");
            nodes += &format!("e{index}: {{type: end}}, ");
            branches.push(format!("{{flowName: App-B{index}}}"));
            mocks.insert(&format!("c{index}"), Object::from([("result", 1.into()), ("delayMs", (*delay).into())]).into());
        }
        let mut test = Test::new(&format!("{nodes} a: {{type: parallel, branches: [{}]}}", branches.join(", ")));
        test.environment.mocks = Some(Arc::new(flowc_runtime::Mocks::from_value(&mocks.into()).unwrap()));
        let (requests, ends) = (Mutex::new(Vec::new()), Arc::new(Mutex::new(Vec::new())));
        let seen = Arc::clone(&ends);
        test.environment.observers.push(Arc::new(move |observation| match observation.activity() {
            Activity::Request(request) => requests.lock().unwrap().push(request.clone()),
            Activity::Answer { id, .. } => {
                let request = requests.lock().unwrap().iter().find(|request| request.id() == id).unwrap().clone();
                seen.lock().unwrap().push((request.node().to_owned(), request.kind(), observation.at_ms()));
            }
            _ => {}
        }));
        prop_assert!(test.outcome().result().is_ok());

        let mut ends = ends.lock().unwrap().clone();
        prop_assert!(ends.is_sorted_by_key(|(.., at_ms)| *at_ms));
        ends.sort_by(|one, other| one.0.cmp(&other.0));
        let expected = calls.iter().enumerate().map(|(index, &(delay, timeout))| {
            (format!("c{index}"), if delay <= timeout { RequestKind::Tool } else { RequestKind::Timer }, delay.min(timeout))
        });
        prop_assert_eq!(ends, Vec::from_iter(expected));
    }

    #[test]
    fn start_options_survive_their_json(
        texts in prop::array::uniform5(prop::option::of("\\PC{0,6}")),
        now in prop::option::of((any::<i64>(), any::<i16>())),
        amounts in prop::array::uniform7(prop::option::of(any::<u64>())),
        trace: bool,
    ) {
        let [entry, message, run_id, session_id, typed] = texts;
        let limits: LimitOverrides = Limit::OF_VM.into_iter().zip(amounts).filter_map(|(limit, amount)| Some((limit, amount?))).collect();
        let options = StartOptions {
            variables: typed.into_iter().map(|text| ("name".to_owned(), VariableValue::Text(text))).collect(),
            now_ms: now.map(|(unix_ms, _)| unix_ms),
            utc_offset_minutes: now.map_or(0, |(_, offset)| offset),
            entry, message, run_id, session_id, trace, limits,
            ..StartOptions::default()
        };
        let mut read = StartOptions::default();
        options.to_object().iter().for_each(|(name, value)| read.set(name, value).unwrap());
        prop_assert_eq!(format!("{read:?}"), format!("{options:?}"));
    }
}

#[test]
fn a_wrong_option_is_named_with_its_cause() {
    for (name, json, message) in [
        ("inputs", "{}", "`inputs` is not an option of a run"),
        ("input", "[]", "`input` must be an object, not an array"),
        ("textVars", r#"{"a": 1}"#, "`textVars` must be text for each variable, not a number"),
        ("utcOffsetMinutes", "40000", "`utcOffsetMinutes` must be a whole number within its range"),
        ("limits", r#"{"steps": -1}"#, "`limits` needs a whole number from 0 up for `steps`"),
        (
            "limits",
            r#"{"timeMs": 1}"#,
            "`limits` has no `timeMs`; the limits are steps, depth, memory, branches, output, modelCalls, tokens",
        ),
    ] {
        let error = StartOptions::default().set(name, &Value::from_json(json).unwrap()).unwrap_err();
        assert_eq!(error.to_string(), message);
    }
}

#[test]
fn a_retry_discards_a_refusal_that_is_queued_behind_another_failure() {
    let nodes = "a: {type: parallel, branches: [{flowName: App-One}, {flowName: App-Two}], next: done},
        one: {type: start, label: One, next: first}, first: {type: tool, name: first, next: stop},
        stop: {type: fail, message: stop}, two: {type: start, label: Two, next: second}, second: {type: tool, name: second}";
    let mut run = program(nodes).start("App-Main", Start::new()).unwrap();
    run.advance();
    let [first, second] = Vec::from_iter(run.pending().map(Request::id))[..] else { panic!("each branch has a call") };
    run.answer(first, Answer::result("ok".into())).unwrap();
    run.answer(second, Answer::limit("the limit is used up")).unwrap();
    assert_eq!(run.pending().count(), 0);

    run.restart_unusable_answers(1_000_000);
    assert_eq!(Vec::from_iter(run.pending().map(Request::node)), ["second"]);
}
