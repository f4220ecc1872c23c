//! Timeouts, kept settings and long conversations, as an embedder meets them.

use std::num::NonZeroUsize;
use std::sync::mpsc;
use std::sync::{Arc, Mutex};
use std::task::Waker;

use flowc_compiler::{Sources, compile};
use flowc_host::{Host, Mocks, Progress, RefusedAnswer, WaitingRun};
use flowc_runtime::Step;
use flowc_vm::{Answer, Object, Outcome, Program, RequestKind, Run, Start, Value};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// A program whose entry `Main-Go` leads to the node `a`.
fn program(nodes: &str) -> Program {
    let text = format!("nodes:\n  go: {{type: start, label: Go, next: a}}\n  {nodes}");
    compile(Sources::new().add_flow("Main.flow.yaml", text)).unwrap().program
}

fn waiting(progress: Progress) -> WaitingRun {
    let Progress::Waiting(waiting) = progress else { panic!("it has finished") };
    waiting
}

fn answer(host: &Host, mut run: WaitingRun) -> Outcome {
    let question = run.pending().next().unwrap().id();
    run.answer(question, Answer::result("yes".into())).unwrap();
    host.resume(run).unwrap().finished().unwrap()
}

#[test]
fn only_a_request_that_is_under_way_has_a_running_timeout() {
    let program = program(
        "a: {type: parallel, branches: [{flowName: Main-One}, {flowName: Main-One}, {flowName: Main-One}]}
  one: {type: start, label: One, next: call}
  call: {type: tool, name: slow, timeoutMs: 3600000}",
    );
    let (sender, calls) = mpsc::channel();
    let sender = Mutex::new(sender);
    let host = Host::new().max_open_requests(NonZeroUsize::new(2).unwrap()).serve(RequestKind::Tool, move |call| {
        call.queued();
        sender.lock().unwrap().send(Arc::new(call)).unwrap();
        std::future::pending()
    });
    let mut run = host.prepare(&program, "Main-Go", Start::new()).unwrap();
    let mut running_timers = || {
        while !matches!(flowc_host::low_level::step(&host, &mut run, Waker::noop()).unwrap(), Step::Sleep(_)) {}
        Run::restore_with(&program, &run.snapshot()).unwrap().1.timers.len()
    };
    // Two calls wait in the function's own queue, and the third behind the limit.
    assert_eq!(running_timers(), 0);
    calls.recv().unwrap().started();
    assert_eq!(running_timers(), 1);
}

#[test]
fn a_snapshot_keeps_its_mocks_and_a_live_host_lifts_them() {
    let program = program(
        "a: {type: ask, prompt: Sure?, next: pay}\n  pay: {type: tool, name: pay, next: b}\n  b: {type: say, text: '{{ result }}'}",
    );
    let mocks = Mocks::from_value(&Value::from_json(r#"{"pay": {"result": "mocked"}}"#).unwrap()).unwrap();
    let begin = || waiting(Host::new().mocks(mocks.clone()).run(&program, "Main-Go", Start::new()).unwrap());
    let real = Host::new().tool("pay", |_: Value| Ok("real"));
    for (host, said) in [(real.clone(), "mocked"), (real.live(), "real")] {
        assert_eq!(answer(&host, begin()).output(), [said.into()]);
        assert_eq!(answer(&host, host.restore(&program, &begin().snapshot()).unwrap()).output(), [said.into()]);
    }
}

#[test]
fn an_answer_that_does_not_fit_leaves_the_question_open() {
    let program = program("a: {type: ask, prompt: Sure?, extract: [{name: sure, dataType: boolean}]}");
    let mut run = waiting(Host::new().run(&program, "Main-Go", Start::new()).unwrap());
    let question = run.pending().next().unwrap().id();
    assert!(matches!(run.answer(question, Answer::result("yse".into())), Err(RefusedAnswer::Unfit(_))));
    assert!(answer(&Host::new(), run).result().is_ok());
}

fn message(role: &str, content: &str) -> Value {
    Object::from([("role", role.into()), ("content", content.into())]).into()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(13), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_conversation_over_its_limit_loses_only_its_oldest_whole_turns(
        sizes in prop::collection::vec(0..200_usize, 0..40),
        other_sessions in 0..20_usize,
        limit in 200..4000_usize,
    ) {
        let turn = |&size| [message("user", "?"), message("tool", &"x".repeat(size)), message("assistant", "!")];
        let mut transcript = Vec::from_iter(sizes.iter().flat_map(turn));
        let others = Object::from_iter((0..other_sessions).map(|id| (id.to_string(), turn(&50).to_vec().into())));
        let conversation = Object::from([("transcript", transcript.clone().into()), ("transcripts", others.into())]);
        let start = Start::new().conversation(conversation.into()).message("latest");
        let outcome = Host::new().run(&program("a: {type: end}"), "Main-Go", start).unwrap().finished().unwrap();
        transcript.push(message("user", "latest"));

        let fits = |state: &Value| state.to_json().unwrap().len() <= limit;
        let kept = outcome.conversation_that_fits(|state| fits(state).then(|| state.clone())).unwrap();
        let turns = kept.get("transcript").unwrap().as_array().unwrap();
        prop_assert!(transcript.ends_with(turns) && turns.len() % 3 == 1);
        prop_assert!(!fits(&outcome.conversation()) || kept == outcome.conversation());
    }
}
