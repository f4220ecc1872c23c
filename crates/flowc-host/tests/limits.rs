//! What keeps a flow from holding up the host that runs it, or filling it.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier, RwLock};
use std::time::Duration;

use flowc_compiler::{Sources, compile};
use flowc_host::{Host, Mocks, Progress};
use flowc_vm::{Outcome, Start, Value};

const CLONES: &str = "a: {type: var, set: {dictionary.all: '{ range(3000) }'}, next: fork}
  fork: {type: parallelContext, flowName: t-One, contextCollection: dictionary.all, maxConcurrency: 3000,
    onBranchError: collect}
  one: {type: start, label: One, next: b}";

fn run(host: &Host, nodes: &str) -> Outcome {
    let mut sources = Sources::new();
    sources.add_flow("t.flow.yaml", format!("nodes:\n  main: {{type: start, label: Main, next: a}}\n  {nodes}"));
    match host.run(&compile(&sources).unwrap().program, "t-Main", Start::new()).unwrap() {
        Progress::Finished(outcome) => outcome,
        _ => panic!("it waits"),
    }
}

#[test]
fn the_time_limit_ends_a_run_at_whatever_it_is_doing() {
    let gate = Arc::new(RwLock::new(()));
    let _shut = gate.write().unwrap();
    let blocked = Arc::clone(&gate);
    let host = Host::new()
        .tool("block", move |_: Value| Ok(blocked.read().is_ok()))
        .tool("fail", |_: Value| Err::<(), _>("busy".into()));
    let mocked = host.clone().mocks(Mocks::from_value(&Value::from_json("{}").unwrap()).unwrap());
    for (host, nodes, node) in [
        (&host, "a: {type: var, set: {n: 1}, next: b}\n  b: {type: fail, message: again, onError: b}", "b"),
        (&host, "a: {type: tool, name: block, timeoutMs: 3600000, onError: a}", "a"),
        (&host, "a: {type: tool, name: fail, retry: {backoffMs: 3600000}}", "a"),
        (&host, &format!("{CLONES}\n  b: {{type: tool, name: block}}").replace("3000", "3"), "b"),
        (&mocked, "a: {type: tool, name: block}", "a"),
    ] {
        // On a busy machine a short limit can end the run before it gets to the node, and then a longer one is tried.
        let ends_at_the_node = |seconds: f64| {
            let outcome = run(&host.clone().max_time(Duration::from_secs_f64(seconds)), nodes);
            let failure = outcome.result().unwrap_err();
            assert_eq!(failure.kind().name(), "LimitError");
            assert_eq!(failure.message(), format!("the run exceeded its time limit of {seconds} s"));
            failure.to_string().ends_with(&format!("at {node})"))
        };
        assert!([0.05, 1.0, 20.0].into_iter().any(ends_at_the_node), "{nodes}");
    }
}

#[test]
fn a_run_has_only_so_many_requests_under_way() {
    let (now, most, together) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)), Barrier::new(5));
    let seen = Arc::clone(&most);
    let host = Host::new().max_open_requests(NonZeroUsize::new(5).unwrap()).tool("count", move |_: Value| {
        most.fetch_max(now.fetch_add(1, SeqCst) + 1, SeqCst);
        together.wait();
        now.fetch_sub(1, SeqCst);
        Ok(())
    });
    assert!(run(&host, &format!("{CLONES}\n  b: {{type: tool, name: count}}")).result().is_ok());
    assert_eq!(seen.load(SeqCst), 5);
}

#[test]
fn calls_that_timed_out_do_not_pile_up_as_threads() {
    let (gate, begun) = (Arc::new(RwLock::new(())), Arc::new(AtomicUsize::new(0)));
    let _shut = gate.write().unwrap();
    let (blocked, counted) = (Arc::clone(&gate), Arc::clone(&begun));
    let host = Host::new().max_open_requests(NonZeroUsize::MAX).tool("block", move |_: Value| {
        counted.fetch_add(1, SeqCst);
        Ok(blocked.read().is_ok())
    });
    assert!(run(&host, &format!("{CLONES}\n  b: {{type: tool, name: block, timeoutMs: 50}}")).result().is_ok());
    assert!((1..=1024).contains(&begun.load(SeqCst)));
}

#[test]
fn a_result_that_is_huge_through_sharing_can_be_handed_to_any_writer() {
    let nodes = "a: {type: var, set: {x: \"{ 'x' * 1000000 }\"}, next: b}
  b: {type: for, each: n, in: '{ range(100) }', body: c, next: d}
  c: {type: var, set: {x: '{ [x, x] }'}, next: b.continue}
  d: {type: end, return: '{ x }'}";
    let outcome = run(&Host::new(), nodes);
    assert!(serde_json::to_string(outcome.result().unwrap()).unwrap_err().to_string().contains("output limit"));
    assert!(format!("{outcome:?}").contains("<too large to show>"));
}
