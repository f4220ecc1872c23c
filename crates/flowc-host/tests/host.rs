//! The host as an embedder uses it: tools as closures, the real clock, questions to people, and streams of input.

use std::io::{self, Cursor, Read};
use std::num::NonZeroUsize;
use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::task::{Context, Waker};
use std::time::Duration;

use flowc_compiler::{Sources, compile};
use flowc_host::batch::{EachError, EachOptions};
use flowc_host::{Activity, Host, Mocks, Progress, StartTime, ToolError};
use flowc_vm::{Answer, Program, RequestKind, Start, Value};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// A program whose entry `Main-Go` leads to the node `a`.
fn program(nodes: &str) -> Program {
    let mut sources = Sources::new();
    let text = format!(
        "nodes:\n  go: {{type: start, label: Go, next: a}}\n  done: {{type: end, return: '{{ result }}'}}\n  {nodes}"
    );
    sources.add_flow("Main.flow.yaml", text);
    compile(&sources).unwrap().program
}

fn json(text: &str) -> Value {
    Value::from_json(text).unwrap()
}

/// The result, or the error's type and message.
fn ending(progress: &Progress) -> String {
    let Progress::Finished(outcome) = progress else { return "waiting".to_owned() };
    match outcome.result() {
        Ok(result) => result.to_json().unwrap(),
        Err(failure) => format!("{}: {}", failure.kind().name(), failure.message()),
    }
}

fn run(host: &Host, nodes: &str) -> String {
    ending(&host.run(&program(nodes), "Main-Go", Start::new()).unwrap())
}

fn mocked(mocks: &str) -> Host {
    Host::new().mocks(Mocks::from_value(&json(mocks)).unwrap())
}

const CALL: &str = "a: {type: tool, name: echo, args: {n: 1}, next: done}";

fn echo(args: Value) -> Result<Value, ToolError> {
    Ok(args)
}

#[test]
fn a_tool_is_served_by_its_mock_then_its_closure_and_else_fails() {
    assert_eq!(run(&mocked(r#"{"a": {"result": 7}}"#).tool("echo", echo), CALL), "7");
    assert_eq!(run(&mocked("{}").tool("echo", echo), CALL), r#"{"n":1}"#);
    assert_eq!(run(&Host::new().tool("echo", echo), CALL), r#"{"n":1}"#);
    assert_eq!(
        run(&Host::new().tool("other", echo), CALL),
        "ToolError: nothing serves the tool `echo`; add it to the host, or give `a` a mock"
    );
}

#[test]
fn a_run_starts_with_params_which_its_entry_checks() {
    let program = program(
        "a: {type: end}
  add: {type: start, label: Add, params: [{name: x, dataType: number}, {name: y, defaultValue: 10}], next: sum}
  sum: {type: end, return: '{ x - y }'}",
    );
    let run = |params: &str| {
        let start = Start::new().params(json(params).into_object().unwrap());
        Host::new().run(&program, "Main-Add", start).map_or_else(|error| error.to_string(), |end| ending(&end))
    };
    assert_eq!(Vec::from_iter(program.params("Main-Add")), ["x", "y"]);
    assert_eq!(run(r#"{"y": 1, "x": "5"}"#), "4");
    assert_eq!(run(r#"{"x": 5}"#), "-5");
    assert!(run(r#"{"x": "five"}"#).starts_with("ValidationError"));
    assert_eq!(run(r#"{"z": 1}"#), r#"the entry Main-Add has no param named "z""#);
}

#[test]
fn a_tool_that_panics_fails_its_node() {
    let host = Host::new().tool("echo", |_: Value| -> Result<(), _> { panic!("on purpose") });
    assert_eq!(run(&host, CALL), "ToolError: the function panicked: on purpose");
    let host =
        Host::new().async_tool("echo", |args: Value| async move { Ok(args.as_str().expect("on purpose").len()) });
    assert_eq!(run(&host, CALL), "ToolError: the function panicked: on purpose");
}

#[test]
fn a_typed_tool_is_not_called_with_args_that_do_not_fit_and_nor_are_they_tried_again() {
    #[derive(serde::Deserialize)]
    struct Args {
        n: String,
    }
    let (sender, attempts) = mpsc::channel();
    let host = Host::new().tool("echo", |args: Args| Ok(args.n.parse::<u8>()?)).observer(move |observation| {
        if let Activity::Answer { .. } = observation.activity() {
            sender.send(()).unwrap();
        }
    });
    assert_eq!(
        run(&host, "a: {type: tool, name: echo, args: {n: 1}, retry: {backoffMs: 1}}"),
        "ToolError: the `args` do not fit the tool: n: invalid type: integer `1`, expected a string"
    );
    assert_eq!(attempts.try_iter().count(), 1);
    assert_eq!(run(&host, &CALL.replace('1', "'7'")), "7");
    assert_eq!(run(&host, &CALL.replace('1', "x")), "ToolError: invalid digit found in string");
}

#[test]
fn a_single_tool_comes_before_a_service_whichever_was_added_first() {
    let any =
        |host: Host| host.serve(RequestKind::Tool, |call| async move { Answer::result(call.request().key().into()) });
    assert_eq!(run(&any(Host::new().tool("echo", echo)), CALL), r#"{"n":1}"#);
    assert_eq!(run(&any(Host::new()).tool("echo", echo), CALL), r#"{"n":1}"#);
    let progress = any(Host::new()).run(&program(CALL), "Main-Go", Start::new().run_id("mine")).unwrap();
    assert_eq!(ending(&progress), r#""mine:1""#);
}

#[test]
fn async_tools_overlap_on_one_thread_and_one_that_times_out_is_dropped() {
    let (meeting, alive) = (Arc::new(tokio::sync::Barrier::new(2)), Arc::new(()));
    let watched = Arc::downgrade(&alive);
    let alive = Mutex::new(Some(alive));
    let host = Host::new()
        .async_tool("meet", move |_: Value| {
            let meeting = Arc::clone(&meeting);
            async move { Ok(meeting.wait().await.is_leader()) }
        })
        .async_tool("hang", move |_: Value| {
            let alive = alive.lock().unwrap().take();
            async move {
                tokio::time::sleep(Duration::from_secs(3600)).await;
                Ok(alive.is_some())
            }
        })
        .tool("count", move |_: Value| Ok(watched.strong_count()));
    let program = program(
        "a: {type: parallel, branches: [{flowName: Main-Meet}, {flowName: Main-Meet}], next: b}
  b: {type: tool, name: hang, timeoutMs: 20, onError: c}
  c: {type: tool, name: meet, timeoutMs: 1, onError: d}
  d: {type: tool, name: count, next: done}
  meet: {type: start, label: Meet, next: call}
  call: {type: tool, name: meet, timeoutMs: 60000}",
    );
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let task = runtime.spawn(async move { ending(&host.run_async(&program, "Main-Go", Start::new()).await.unwrap()) });
    assert_eq!(runtime.block_on(task).unwrap(), "0");
}

#[test]
fn a_run_that_only_computes_yields_to_its_executor() {
    let program = program("a: {type: fail, message: again, onError: a}");
    let host = Host::new();
    let run = std::pin::pin!(host.run_async(&program, "Main-Go", Start::new()));
    assert!(run.poll(&mut Context::from_waker(Waker::noop())).is_pending());
}

#[test]
fn a_snapshot_keeps_the_deadline_of_a_question() {
    let at = |time: &str| Host::new().start_time(format!("2026-03-09T{time}Z").parse().unwrap());
    let program = program("a: {type: ask, prompt: Name, timeoutMs: 3600000, next: done}");
    let Progress::Waiting(waiting) = at("14:00:00").run(&program, "Main-Go", Start::new()).unwrap() else { panic!() };
    let resumed_at =
        |time, snapshot: &[u8]| ending(&at(time).resume(at(time).restore(&program, snapshot).unwrap()).unwrap());
    assert_eq!(resumed_at("14:59:00", &waiting.snapshot()), "waiting");
    assert_eq!(resumed_at("15:01:00", &waiting.snapshot()), "TimeoutError: no answer came within 3600000 ms");
    // The bare VM reads the same bytes, and what it writes has no deadlines, so their time starts again.
    let bare = flowc_vm::Run::restore(&program, &waiting.snapshot()).unwrap().snapshot();
    assert_eq!(resumed_at("15:01:00", &bare), "waiting");
}

#[cfg(feature = "store")]
#[test]
fn a_store_refuses_a_second_run_with_the_same_id() {
    let folder = tempfile::tempdir().unwrap();
    let (store, program) = (flowc_host::Store::at(folder.path().join("store.db")), program(CALL));
    let run = || store.run(&mocked(r#"{"a": {"result": 1}}"#), &program, "Main-Go", Start::new().run_id("one"), None);
    assert_eq!(ending(&run().unwrap()), "1");
    assert!(matches!(run(), Err(flowc_host::RunError::Store(error)) if error.is_conflict()));
}

#[test]
fn the_most_specific_mock_that_matches_answers() {
    let mocks =
        r#"{"a": {"result": 0}, "Main.a": [{"match": "\"n\":2", "result": 2}, {"match": "\"n\":1", "result": 1}]}"#;
    assert_eq!(run(&mocked(mocks), CALL), "1");
    assert!(run(&mocked(r#"{"a": {"match": "absent", "result": 0}}"#), CALL).starts_with("ToolError: no mock for `a`"));
}

#[test]
fn an_answer_beats_a_timeout_that_is_due_with_it() {
    let call = "a: {type: tool, name: echo, timeoutMs: 3600000, next: done}";
    assert_eq!(run(&mocked(r#"{"a": {"result": 1, "delayMs": 3600000}}"#), call), "1");
    assert_eq!(
        run(&mocked(r#"{"a": {"result": 1, "delayMs": 3600001}}"#), call),
        "TimeoutError: no answer came within 3600000 ms"
    );
}

#[test]
fn a_tool_that_hangs_times_out_in_real_time() {
    let (_release, released) = mpsc::channel::<()>();
    let released = Mutex::new(released);
    let host = Host::new().tool("echo", move |_: Value| Ok(released.lock().unwrap().recv().is_ok()));
    assert_eq!(
        run(&host, "a: {type: tool, name: echo, timeoutMs: 20, next: done}"),
        "TimeoutError: no answer came within 20 ms"
    );
}

#[test]
fn the_calls_of_parallel_branches_overlap() {
    let both = Barrier::new(2);
    let host = Host::new().tool("meet", move |_: Value| {
        both.wait();
        Ok(())
    });
    let nodes = "a: {type: parallel, branches: [{flowName: Main-Meet}, {flowName: Main-Meet}], next: done}
  meet: {type: start, label: Meet, next: call}
  call: {type: tool, name: meet, timeoutMs: 60000}";
    assert_eq!(run(&host, nodes), "[{},{}]");
}

#[test]
fn a_question_leaves_the_run_waiting_until_it_is_answered() {
    let host = mocked("{}").start_time("2026-03-09T14:05:00+01:00".parse::<StartTime>().unwrap());
    let program = program("a: {type: ask, prompt: Name, timeoutMs: 60000, next: done}");
    let Progress::Waiting(mut waiting) = host.run(&program, "Main-Go", Start::new()).unwrap() else { panic!() };
    let shown = waiting.to_value();
    assert_eq!(
        shown.get("pending").unwrap().as_array().unwrap()[0].get("deadline"),
        Some(&"2026-03-09T13:06:00Z".into())
    );
    let id = waiting.pending().next().unwrap().id();
    waiting.answer(id, Answer::result("Ann".into())).unwrap();
    assert!(waiting.answer(id, Answer::result("Bob".into())).is_err());
    assert_eq!(ending(&host.resume(waiting).unwrap()), r#""Ann""#);
}

#[test]
fn no_two_runs_share_an_idempotency_key() {
    let (sender, keys) = mpsc::channel();
    let host = Host::new().observer(move |observation| {
        if let Activity::Request(request) = observation.activity() {
            sender.send(request.key().to_owned()).unwrap();
        }
    });
    run(&host, CALL);
    run(&host, CALL);
    host.run_each(&program(CALL), "Main-Go", Start::new(), &b"{}\n{}"[..], io::sink(), &EachOptions::new()).unwrap();
    assert_eq!(keys.try_iter().collect::<std::collections::HashSet<_>>().len(), 4);
}

/// No other test of this program uses the network, so the runtime's threads could only be this run's.
#[cfg(all(target_os = "linux", feature = "models", feature = "http"))]
#[test]
fn a_run_that_makes_no_network_call_starts_no_runtime() {
    let host = Host::new().models(flowc_host::Models::new()).http(flowc_host::Http::new()).tool("echo", |_: Value| {
        let threads = std::fs::read_dir("/proc/self/task").unwrap().flatten();
        let names = threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("comm")).ok());
        Ok(names.collect::<String>())
    });
    let names = run(&host, CALL);
    assert!(names.contains("flowc-tool") && !names.contains("flowc-io"), "{names}");
}

const RETURN_N: &str = "a: {type: end, return: '${dictionary.n}'}";

#[test]
fn the_lines_before_a_broken_input_keep_their_results() {
    struct Broken;
    impl Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other("unplugged"))
        }
    }
    let (input, mut output) = (b"{\"n\":1}\n".chain(Broken), Vec::new());
    let ended =
        Host::new().run_each(&program(RETURN_N), "Main-Go", Start::new(), input, &mut output, &EachOptions::new());
    assert!(matches!(ended, Err(EachError::Read(_))));
    assert_eq!(json(str::from_utf8(&output).unwrap()).get("result"), Some(&1.into()));
}

#[test]
fn lines_run_side_by_side() {
    let both = Arc::new(Barrier::new(2));
    let host = Host::new().tool("meet", move |_: Value| {
        both.wait();
        Ok(())
    });
    let program = program("a: {type: tool, name: meet, timeoutMs: 60000, next: done}");
    let options = EachOptions::new().jobs(NonZeroUsize::new(2).unwrap());
    assert_eq!(
        host.run_each(&program, "Main-Go", Start::new(), &b"{}\n{}\n"[..], io::sink(), &options).unwrap().done,
        2
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn each_line_gets_its_own_result_in_order(kinds in prop::collection::vec(0..6, 0..600), jobs in 1..5usize) {
        let (mut input, mut expected) = (Vec::new(), Vec::new());
        for (number, kind) in (1i64..).zip(kinds) {
            let (line, key) = match kind {
                0 => (b" \t\r\n".to_vec(), None),
                1 => (b"{\"n\": \xff}\n".to_vec(), Some("line")),
                2 => (b"[1]\n".to_vec(), Some("line")),
                3 => (format!("\u{feff}{{\"n\": {number}}}\r\n").into_bytes(), Some("result")),
                _ => (format!("{{\"n\": {number}}}\n").into_bytes(), Some("result")),
            };
            input.extend(line);
            expected.extend(key.map(|key| (key, number)));
        }
        input.extend(b"{\"n\": 0}");
        expected.push(("result", 0));
        let (size, mut output) = (input.len() as u64, Vec::new());
        let options = EachOptions::new().jobs(NonZeroUsize::new(jobs).unwrap());
        let summary = Host::new()
            .run_each(&program(RETURN_N), "Main-Go", Start::new(), Cursor::new(input), &mut output, &options)
            .unwrap();
        let describe = |result: Value| match result.get("error") {
            Some(error) => ("line", error.get("line").unwrap().as_i64().unwrap()),
            None => ("result", result.get("result").unwrap().as_i64().unwrap()),
        };
        let results: Vec<_> = str::from_utf8(&output).unwrap().lines().map(json).map(describe).collect();
        prop_assert_eq!(&results, &expected);
        prop_assert_eq!(summary.input_bytes, size);
        let first_bad = expected.iter().find(|(key, _)| *key == "line").map(|&(_, number)| number as u64);
        prop_assert_eq!(summary.first_failure.map(|(line, _)| line), first_bad);
    }
}
