//! A model makes random rounds of tool calls, which are answered in a random order, with a restore before each answer.
//!
//! Whatever happens, and wherever the run is stopped, these must hold:
//!
//! - Each call in the transcript has exactly one result, and the results are in the order of the calls.
//! - No call is sent twice, no two share an idempotency key, and none that needs an approval is sent without a yes.

use std::collections::BTreeSet;

use flowc_compiler::{Sources, compile};
use flowc_vm::protocol::{Message, RequestBody, ToolCall, conversation_messages};
use flowc_vm::{Answer, Event, Object, Outcome, Program, Request, Run, Start, Status, Value};

use crate::random::{Random, flow_count};

const FLOW: &str = "nodes:
  main: {type: start, label: Main, next: help}
  help:
    type: agent
    timeoutMs: 100
    maxToolRounds: 3
    retry: {attempts: 2}
    fallback: [second]
    tools: [{tool: find}, {tool: 'kb/*'}, {tool: pay, approve: boss}, T-Note, {entry: T-Cancel, approve: boss}, {handoff: T-Other}]
  note: {type: start, label: Note, params: [{name: n}], next: call}
  cancel: {type: start, label: Cancel, params: [{name: n}], next: undo}
  call: {type: tool, name: note, args: {n: '{ n }'}}
  undo: {type: tool, name: cancel, args: {n: '{ n }'}}
  other: {type: start, label: Other, next: clerk}
  clerk: {type: agent, tools: [{tool: find}]}";
const NAMES: [&str; 9] = ["find", "find", "kb/read", "pay", "kb/pay", "T-Note", "T-Cancel", "T-Other", "unknown"];

/// What the host has seen of one run. Each call has a number of its own, as its argument `n`.
#[derive(Default)]
struct Host {
    calls_made: i64,
    approved: BTreeSet<i64>,
    sent: BTreeSet<i64>,
    keys: BTreeSet<String>,
    most_overlapping: usize,
}

fn number_in(args: &Value) -> i64 {
    args.get("n").unwrap().as_i64().unwrap()
}

impl Host {
    fn observe(&mut self, request: &Request) {
        let Some(tool) = request.as_tool() else { return };
        let number = number_in(tool.args());
        assert!(self.sent.insert(number) && self.keys.insert(request.key().to_owned()), "{request:?} is a repeat");
        let needs_approval = ["pay", "kb/pay", "cancel"].contains(&tool.name());
        assert!(!needs_approval || self.approved.contains(&number), "{request:?} was not approved");
    }

    fn answer(&mut self, request: &Request, random: &mut Random) -> Answer {
        match request.body() {
            RequestBody::Ask(ask) => {
                let reply = random.pick(&["yes", "yes", "no", "perhaps"]);
                self.approved.extend((reply == "yes").then(|| number_in(ask.data().get("args").unwrap())));
                Answer::result(reply.into())
            }
            RequestBody::Timer(_) => Answer::result(Value::NULL),
            _ if random.below(8) == 0 => Answer::error("down"),
            RequestBody::Tool(tool) => Answer::result(format!("result {}", number_in(tool.args())).into()),
            _ if random.below(4) == 0 => Answer::result("Done.".into()),
            _ => {
                let calls = (0..=random.below(5)).map(|_| {
                    self.calls_made += 1;
                    let args = Object::from([("n", self.calls_made.into())]).into();
                    ToolCall { id: None, name: random.pick(&NAMES), args: &args, echo: None }.to_value()
                });
                Answer::from_value(&Object::from([("toolCalls", calls.collect())]).into()).unwrap()
            }
        }
    }

    fn drive(&mut self, program: &Program, random: &mut Random) -> Outcome {
        let mut run = program.start("T-Main", Start::new().message("Hello").trace(random.below(2) == 0)).unwrap();
        loop {
            let status = run.advance();
            let requests =
                run.events().filter_map(|event| if let Event::Request(it) = event { Some(it) } else { None });
            requests.for_each(|request| self.observe(&request));
            match status {
                Status::Finished(outcome) => return outcome,
                _ if random.below(30) == 0 => return run.stop("stopped"),
                _ => run = Run::restore(program, &run.snapshot()).unwrap(),
            }
            self.most_overlapping = self.most_overlapping.max(run.pending().filter_map(Request::as_tool).count());
            let open = run.pending().filter(|request| request.as_timer().is_none() || random.below(6) == 0);
            let open = Vec::from_iter(open.cloned());
            let request = &open[random.below(open.len())];
            run.answer(request.id(), self.answer(request, random)).unwrap();
        }
    }
}

#[test]
fn every_call_has_one_result_in_order_and_runs_at_most_once() {
    let program = compile(Sources::new().add_flow("T.flow.yaml", FLOW)).unwrap().program;
    let (mut overlapped, mut cancelled, mut handed_off) = (0, 0, 0);
    let mut random = Random::new();
    for run in 0..flow_count(600) {
        let mut host = Host::default();
        let conversation = host.drive(&program, &mut random).conversation();
        let messages = Vec::from_iter(conversation_messages(&conversation));
        let calls = Vec::from_iter(messages.iter().copied().flat_map(Message::tool_calls));
        let results = Vec::from_iter(messages.iter().copied().filter_map(Message::tool_result));
        assert_eq!(calls.len(), results.len(), "run {run}: {conversation:?}");
        for (call, result) in calls.iter().zip(&results) {
            let number = number_in(call.args);
            assert_eq!(call.id, Some(result.call_id), "run {run}");
            assert!(!result.content.starts_with("result") || result.content == format!("result {number}"), "run {run}");
            let is_said_not_to_have_run =
                ["never started", "did not run"].iter().any(|text| result.content.contains(text));
            assert!(!(is_said_not_to_have_run && host.sent.contains(&number)), "run {run}: {result:?}");
        }
        assert!(host.sent.iter().all(|&number| calls.iter().any(|call| number_in(call.args) == number)), "run {run}");
        overlapped += usize::from(host.most_overlapping > 1);
        cancelled += usize::from(results.iter().any(|result| result.content.starts_with("Cancelled")));
        handed_off += usize::from(program.handoff_entry(&conversation).is_some());
    }
    assert!(overlapped > 50 && cancelled > 20 && handed_off > 50, "{overlapped}, {cancelled}, {handed_off}");
}
