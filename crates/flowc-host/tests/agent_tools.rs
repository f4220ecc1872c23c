//! Rust functions as the direct tools of an agent: how they are described, called, mocked and recorded.

use std::pin::pin;
use std::sync::{Arc, Barrier, Mutex};
use std::task::{Context, Waker};

use flowc_compiler::{Sources, compile};
use flowc_host::{Activity, Host, Mocks, Progress, Store, Stored, Tool, ToolError};
use flowc_runtime::Recording;
use flowc_vm::{Answer, Program, RequestKind, Start, Value};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn json(text: &str) -> Value {
    Value::from_json(text).unwrap()
}

fn agent(fields: &str) -> Program {
    let mut sources = Sources::new();
    let text = format!(
        "nodes:
  go: {{type: start, label: Go, next: help}}
  help: {{type: agent, prompts: [{{role: user, content: Hi}}], {fields}, next: done}}
  done: {{type: end, return: '{{ result }}'}}"
    );
    sources.add_flow("Main.flow.yaml", text);
    compile(&sources).unwrap().program
}

type Payloads = Arc<Mutex<Vec<Value>>>;

/// Adds a model that makes these calls, and then answers with their results.
fn with_model(host: Host, calls: &str) -> (Host, Payloads) {
    let (payloads, calls) = (Payloads::default(), json(&format!(r#"{{"toolCalls": {calls}}}"#)));
    let seen = Arc::clone(&payloads);
    let host = host.serve(RequestKind::Model, move |call| {
        seen.lock().unwrap().push(call.request().payload().clone());
        let messages = call.request().as_model().unwrap().messages();
        let results = Vec::from_iter(messages.filter_map(|message| Some(message.tool_result()?.content)));
        let answer = Answer::result(results.join(" | ").into());
        std::future::ready(if results.is_empty() { Answer::from_value(&calls).unwrap() } else { answer })
    });
    (host, payloads)
}

/// The result, or the error's message.
fn run(host: &Host, program: &Program) -> String {
    let outcome = host.run(program, "Main-Go", Start::new()).unwrap().finished().unwrap();
    outcome.result().map_or_else(|failure| failure.message(), |result| result.as_str().unwrap()).to_owned()
}

fn tool_names(payloads: &Payloads) -> Vec<String> {
    let tools = payloads.lock().unwrap()[0].get("tools").unwrap().clone();
    tools.as_array().unwrap().iter().map(|tool| tool.get("name").unwrap().as_str().unwrap().to_owned()).collect()
}

fn mocks(text: &str) -> Mocks {
    Mocks::from_value(&json(text)).unwrap()
}

fn echo(args: Value) -> Result<Value, ToolError> {
    Ok(args)
}

#[derive(serde::Deserialize)]
struct Order {
    id: u32,
}

#[test]
fn a_model_gets_the_description_and_is_told_of_wrong_arguments() {
    let find = Tool::new("find").description("Finds an order.").parameters(json(r#"{"required": ["id"]}"#));
    let host = Host::new().tool(find, |order: Order| Ok(order.id + 1)).tool("unlisted", echo);
    let (host, payloads) = with_model(host, r#"[{"name": "find", "args": {"id": 7}}, {"name": "find"}]"#);
    let result = run(&host, &agent("tools: [{tool: find}]"));
    assert!(result.starts_with("8 | ToolError: ") && result.contains("missing field `id`"), "{result}");
    let expected = r#"[{"name": "find", "description": "Finds an order.",
        "parameters": {"required": ["id"], "type": "object", "properties": {}}}]"#;
    for payload in payloads.lock().unwrap().iter() {
        assert_eq!((payload.get("tools"), payload.get("hostTools")), (Some(&json(expected)), None));
    }
}

#[test]
fn a_wildcard_offers_each_function_of_its_group_once() {
    let host = ["kb/a", "kb/b", "kb/b", "kbx/c"].into_iter().fold(Host::new(), |host, name| host.tool(name, echo));
    let (host, payloads) = with_model(host, r#"[{"name": "kb/b"}, {"name": "kb/made_up"}]"#);
    let result = run(&host, &agent("tools: [{tool: kb/a}, {tool: kb/*}]"));
    assert_eq!(result, r#"{} | ToolError: there is no tool named "kb/made_up""#);
    assert_eq!(tool_names(&payloads), ["kb/a", "kb/b"]);
}

#[test]
fn a_tool_that_nothing_serves_is_named_before_the_model_is_called() {
    let (host, payloads) = with_model(Host::new().tool("find", echo), "[]");
    for name in ["refund", "kb/*"] {
        let message = run(&host, &agent(&format!("tools: [{{tool: find}}, {{tool: {name}}}], fallback: [other]")));
        assert!(message.ends_with(&format!("the tool `{name}`: nothing serves it; add it to the host")), "{message}");
    }
    assert!(payloads.lock().unwrap().is_empty());
}

#[test]
fn no_summary_is_paid_for_if_a_tool_is_missing() {
    let (host, payloads) = with_model(Host::new(), "[]");
    let turn = r#"{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}"#;
    let start = Start::new().conversation(json(&format!(r#"{{"transcript": [{turn}, {turn}, {turn}]}}"#)));
    let program = agent("tools: [{tool: find}], history: {maxTurns: 2, summarize: true}");
    let outcome = host.run(&program, "Main-Go", start.message("Hi")).unwrap().finished().unwrap();
    assert!(outcome.result().unwrap_err().message().contains("`find`") && payloads.lock().unwrap().is_empty());
}

#[test]
fn the_calls_of_a_round_overlap_even_if_the_run_has_mocks() {
    for host in [Host::new(), Host::new().mocks(mocks("{}"))] {
        let barrier = Barrier::new(3);
        let host = host.tool("meet", move |order: Order| Ok((barrier.wait(), order.id).1));
        let calls = [1, 2, 3].map(|id| format!(r#"{{"name": "meet", "args": {{"id": {id}}}}}"#)).join(",");
        assert_eq!(run(&with_model(host, &format!("[{calls}]")).0, &agent("tools: [{tool: meet}]")), "1 | 2 | 3");
    }
}

#[test]
fn a_model_that_times_out_is_cancelled() {
    let alive = Arc::new(());
    let watched = Arc::downgrade(&alive);
    let host = Host::new().tool("find", echo).serve(RequestKind::Model, move |_| {
        let held = watched.upgrade();
        async move { (std::future::pending().await, held).0 }
    });
    assert!(run(&host, &agent("tools: [{tool: find}], timeoutMs: 5")).contains("5 ms"));
    assert_eq!(Arc::strong_count(&alive), 1);
}

#[test]
fn a_mocked_tool_is_offered_to_a_real_model() {
    let host = Host::new().mocks(mocks(r#"{"find": {"result": 1}, "help.kb/search": {"result": 2}}"#));
    let (host, payloads) = with_model(host, r#"[{"name": "find"}, {"name": "kb/search"}]"#);
    assert_eq!(run(&host, &agent("tools: [{tool: find}, {tool: kb/*}]")), "1 | 2");
    assert_eq!(tool_names(&payloads), ["find", "kb/search"]);
}

#[test]
fn a_key_must_fit_a_request_of_the_program() {
    let program = agent("tools: [{tool: find_order}, {tool: kb/*}, {tool: refund, approve: boss}]");
    let check = |key: &str| mocks(&format!(r#"{{"{key}": {{"result": 1}}}}"#)).check(&program);
    for key in ["find_order", "Main.help.find_order", "kb/any", "help.kb/any", "kb/*", "help.approve", "refund.approve"]
    {
        assert!(check(key).is_ok(), "{key}");
    }
    for (key, meant) in [("find_ordr", "find_order"), ("help.aprove", "help.approve"), ("hlp.refund", "help.refund")] {
        assert!(check(key).unwrap_err().to_string().ends_with(&format!("did you mean `{meant}`?")), "{key}");
    }
    assert!(check("help.summary").is_err() && check("find_order.approve").is_err() && check("crm/find").is_err());
}

/// Runs the program, and returns the ids of its requests in the order of their answers, and its recording.
fn record(host: Host, program: &Program) -> (Vec<u64>, String, Value) {
    let (order, recording) = (Arc::new(Mutex::new(Vec::new())), Recording::new());
    let (seen, recorder) = (Arc::clone(&order), recording.clone());
    let host = host.observer(move |observation| {
        recorder.record(observation);
        if let Activity::Answer { id, .. } = observation.activity() {
            seen.lock().unwrap().push(u64::from(id));
        }
    });
    let result = run(&host, program);
    (order.lock().unwrap().clone(), result, recording.to_value())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(16), failure_persistence: None, cases: 24, ..Default::default() })]

    /// Each call is answered as soon as the run has taken the answer before it, which is mostly in the same millisecond.
    #[test]
    fn a_recording_keeps_the_order_in_which_calls_finished(ranks in Just(vec![0usize, 1, 2, 3]).prop_shuffle()) {
        let calls = ranks.iter().map(|rank| format!(r#"{{"name": "wait", "args": {{"id": {rank}}}}}"#));
        let (answered, _) = tokio::sync::watch::channel(0);
        let counter = answered.clone();
        let host = Host::new()
            .observer(move |observation| {
                if matches!(observation.activity(), Activity::Answer { .. }) {
                    counter.send_modify(|count| *count += 1);
                }
            })
            .async_tool("wait", move |order: Order| {
                let mut answered = answered.subscribe();
                async move { Ok(answered.wait_for(|&count| count > order.id).await.map(|_| order.id)?) }
            });
        let program = agent("tools: [{tool: wait}], timeoutMs: 60000");
        let (order, result, recorded) = record(with_model(host, &format!("[{}]", Vec::from_iter(calls).join(","))).0, &program);
        let mocks = Mocks::from_value(&recorded).unwrap();
        mocks.check(&program).unwrap();
        prop_assert_eq!(record(Host::new().mocks(mocks), &program), (order, result, recorded));
    }
}

/// Stores a run that waits for the approval of `pay`, approves it, and lets `host` go on with it until it cannot.
fn approved_run(store: &Store, host: Host) -> String {
    let (first, _) = with_model(Host::new().tool("pay", echo), r#"[{"name": "pay"}]"#);
    let program = agent("tools: [{tool: pay, approve: user}]");
    let Progress::Waiting(waiting) = store.run(&first, &program, "Main-Go", Start::new(), None).unwrap() else {
        panic!()
    };
    let id = waiting.id().to_owned();
    drop(waiting);
    let Stored::Unfinished(mut waiting) = store.load(&host, &id).unwrap() else { panic!() };
    let question = waiting.question_for_user().unwrap().id();
    waiting.answer(question, Answer::result("yes".into())).unwrap();
    // Dropping the future stops the run as a crash would.
    let mut context = Context::from_waker(Waker::noop());
    let mut resumed = pin!(host.resume_async(waiting));
    (0..10).find(|_| resumed.as_mut().poll(&mut context).is_ready());
    id
}

fn finish(store: &Store, id: &str) -> String {
    let (host, _) = with_model(Host::new().tool("pay", |_: Value| Ok("paid")), "[]");
    let Stored::Unfinished(waiting) = store.load(&host, id).unwrap() else { panic!() };
    host.resume(waiting).unwrap().finished().unwrap().into_result().unwrap().as_str().unwrap().to_owned()
}

#[test]
fn an_approved_call_is_sent_once_despite_a_crash_or_a_missing_tool() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::at(folder.path().join("store.db"));
    let hanging = Host::new().async_tool("pay", |_: Value| std::future::pending::<Result<Value, ToolError>>());
    let result = finish(&store, &approved_run(&store, hanging));
    assert!(result.contains("may or may not have taken effect"), "{result}");

    assert_eq!(finish(&store, &approved_run(&store, Host::new())), "paid");
}
