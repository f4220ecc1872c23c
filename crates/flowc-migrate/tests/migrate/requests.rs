//! Examples of edits to a node that has an open request, or that waits to try again.

use flowc_vm::protocol::ToolCall;
use flowc_vm::{Answer, Object, Request, Run, Start, Value};

use crate::{Example, finish};

const REQUESTS: &str = "
  main: {type: start, label: Main, next: charge}
  charge: {type: tool, name: pay, args: 1, timeoutMs: 500, retry: {backoffMs: 100}, next: post}
  post: {type: http, url: 'https://example.com/a', headers: {Key: {secret: KEY}}, next: boss}
  boss: {type: ask, to: manager, prompt: OK, extract: [{name: choice, dataType: string, enumValues: [boss, b]}]}
";

#[test]
fn an_open_request_must_go_to_the_same_party() {
    let example = Example::new(REQUESTS).at("charge");
    example.moves(&[("args: 1", "args: 2, extract: [{name: id}]")], &["charge", "post", "boss"], &[]);
    example.stays(&[("name: pay", "name: refund")], "`charge` of `T` waits for the tool `pay`, and now calls `refund`");
    example.stays(&[("tool, name: pay, args: 1", "ask, prompt: Pay")], "whose type has changed from `tool` to `ask`");

    let example = example.at("post");
    example.moves(&[("com/a", "com/b")], &["post", "boss"], &[]);
    example.stays(&[("secret: KEY", "secret: TOKEN")], "needs the secret `KEY`");
    example.at("boss").stays(&[("to: manager, ", "")], "`boss` of `T` has an open question, and its `to` has changed");
}

#[test]
fn an_open_question_must_expect_the_same() {
    let example = Example::new(REQUESTS).at("boss");
    example.moves(&[("[boss, b]", "[boss, b, c], description: Pick one")], &["boss"], &[]);
    example.stays(&[("[boss, b]", "[boss]")], "`choice` in its `extract` has changed");
    example.stays(&[("string, enumValues: [boss, b]", "number")], "`choice` in its `extract` has changed");
    example.stays(&[("name: choice", "name: pick")], "`pick` in its `extract` has changed");
}

const GUESTS: &str = "
  main: {type: start, label: Main, next: party}
  party: {type: ask, prompt: Guests, extract: [{name: guests, dataType: number, maximum: 8}], next: sure}
  sure: {type: ask, prompt: Sure, next: tell}
  tell: {type: say, text: '{{ guests }}'}";

#[test]
fn an_open_question_may_only_loosen_its_constraints() {
    let example = Example::new(GUESTS).at("party");
    for tightened in [("maximum: 8", "maximum: 7"), ("maximum: 8", "maximum: 8, minimum: 1"), ("number", "integer")] {
        example.stays(&[tightened], "`guests` in its `extract` has changed");
    }
    example.answer(Answer::result("6".into())).moves(&[("maximum: 8", "maximum: 9")], &["sure"], &["6"]);
}

#[test]
fn a_value_must_meet_constraints_that_were_tightened_behind_it() {
    let example = Example::new(GUESTS).at("party").answer(Answer::result("6.5".into())).at("sure");
    example.moves(&[("maximum: 8", "maximum: 7")], &["sure"], &["6.5"]);
    example.stays(&[("maximum: 8", "maximum: 6")], "now sets to at most 6, but the run has another value");
    example.stays(&[("number", "integer")], "now sets to an integer");
}

#[test]
fn a_result_that_has_arrived_may_be_extracted_as_another_type() {
    let flow = "
  main: {type: start, label: Main, next: age}
  age: {type: ask, prompt: Age, extract: [{name: years}], next: tell}
  tell: {type: say, text: '{{ years * 2 }}'}";
    let as_number = ("name: years", "name: years, dataType: number");
    let answered = |flow, answer: &str| {
        Example::with(flow, Start::new().message("Hi")).at("age").answer(Answer::result(answer.into()))
    };
    answered(flow, "21").moves(&[as_number], &[], &["42"]);
    answered(flow, "old").stays(&[as_number], "the answer that the node `age` of `T` has been given does not fit");
    answered(flow, "21").stays(&[("years", "days")], "`days` in its `extract` has changed");

    let agent = flow.replace("ask, prompt: Age", "agent, prompts: []").leak();
    let prompted = ("prompts: []", "prompts: [{role: system, content: Count}]");
    answered(agent, r#"{"years": "21"}"#).moves(&[as_number, prompted], &[], &["42"]);
}

#[test]
fn an_open_script_needs_its_module() {
    let flow = "
  main: {type: start, label: Main, next: run}
  run: {type: script, code: 'export function exec() { return 1; }'}";
    let example = Example::new(flow).at("run");
    example.moves(&[("return 1", "return 2")], &["run"], &[]);
    let mut sources = flowc_compiler::Sources::new();
    sources.add_flow(
        "T.flow.yaml",
        "nodes: {main: {type: start, label: Main, next: run}, run: {type: script, file: a.js}}",
    );
    sources.add_script("a.js", "export function exec() {}");
    let misfit = flowc_migrate::migrate(&example.run, &flowc_compiler::compile(&sources).unwrap().program).unwrap_err();
    assert!(misfit.to_string().contains("is running the script `T.flow.yaml#run`"), "{misfit}");
}

#[test]
fn a_running_timeout_stays_unless_the_node_has_none() {
    let requests = |run: &Run| Vec::from_iter(run.pending().map(Request::to_value));
    let example = Example::new(REQUESTS).at("charge");
    assert_eq!(requests(&example.migrate(&[("500", "900")]).unwrap()), requests(&example.run));
    assert_eq!(requests(&example.migrate(&[("timeoutMs: 500, ", "")]).unwrap()), requests(&example.run)[..1]);
    let example = example.at("boss");
    assert_eq!(
        requests(&example.migrate(&[("prompt: OK", "prompt: OK, timeoutMs: 5")]).unwrap()),
        requests(&example.run)
    );
}

/// Ends the wait before a retry, and returns the request of the next attempt.
fn next_attempt(run: &mut Run) -> Request {
    let timer = run.pending().next().unwrap().clone();
    assert!(timer.as_timer().is_some());
    run.answer(timer.id(), Answer::result(Value::NULL)).unwrap();
    run.advance();
    run.pending().next().unwrap().clone()
}

#[test]
fn a_node_that_waits_to_try_again_may_change_freely() {
    let example = Example::new(REQUESTS).at("charge");
    let key = example.run.pending().next().unwrap().key().to_owned();
    let example = example.answer(Answer::error("busy")).at("charge");
    let request =
        next_attempt(&mut example.migrate(&[("name: pay", "name: bill"), ("retry: {backoffMs: 100}, ", "")]).unwrap());
    assert_eq!((request.as_tool().unwrap().name(), request.key(), request.attempt()), ("bill", key.as_str(), 2));

    let said = ("tool, name: pay, args: 1, timeoutMs: 500, retry: {backoffMs: 100}", "say, text: Free");
    example.moves(&[said], &["charge", "post", "boss"], &["Free"]);
    let reads =
        [("next: charge}", "next: set}\n  set: {type: var, set: {x: 1}, next: charge}"), ("args: 1", "args: '{ x }'")];
    example.stays(&reads, "`charge` of `T` needs `x`");
}

const AGENT: &str = "
  main: {type: start, label: Main, next: reply}
  reply:
    type: agent
    prompts: [{role: system, content: Help}, {role: user, content: Go}]
    tools: [T-Stock]
    retry: {backoffMs: 100}
  stock: {type: start, label: Stock, params: [{name: item}], next: count}
  count: {type: tool, name: count}
  other: {type: start, label: Other}
";

fn call_of_stock() -> Answer {
    Answer::tool_calls("", [ToolCall { id: None, name: "T-Stock", args: &Object::new().into(), echo: None }])
}

fn in_tool_call() -> Example {
    Example::with(AGENT, Start::new().message("Hello")).at("reply").answer(call_of_stock()).at("count")
}

#[test]
fn an_agent_under_way_keeps_what_its_model_was_told() {
    let example = in_tool_call();
    let harmless =
        [("Help", "Assist"), ("[T-Stock]", "[T-Other, T-Stock]"), ("{name: item}", "{name: item}, {name: size}")];
    example.moves(&harmless, &["count", "reply"], &["reply"]);
    example.stays(&[("[T-Stock]", "[T-Other]")], "has offered its model the tool `T-Stock`, which it no longer has");
    example.stays(&[("name: item", "name: sku")], "the tool `T-Stock`, whose parameter `sku` has changed");
    example
        .stays(&[("    tools:", "    extract: [{name: total}]\n    tools:")], "`total` in its `extract` has changed");
}

#[test]
fn queued_tool_calls_need_their_tools() {
    let example = Example::new(AGENT).at("reply").answer(call_of_stock());
    example.stays(&[("[T-Stock]", "[T-Other]")], "has offered its model the tool `T-Stock`");
}

#[test]
fn an_agent_tries_again_with_its_new_prompts_and_its_old_tool_results() {
    let example = in_tool_call().at("reply").answer(Answer::error("busy")).at("reply");
    let edits = [("Help}", "Help}, {role: system, content: Briefly}"), ("Go}", "Go}, {role: user, content: Now}")];
    let mut run = example.migrate(&edits).unwrap();
    let request = next_attempt(&mut run);
    let texts = Vec::from_iter(request.as_model().unwrap().messages().map(|message| message.text()));
    assert_eq!(texts, ["Help", "Briefly", "Hello", "Go", "Now", "", "null"]);

    let (outcome, answered) = finish(&mut run);
    assert_eq!(answered, ["reply"]);
    let conversation = outcome.conversation();
    let transcript = conversation.get("transcript").and_then(Value::as_array).unwrap();
    let texts =
        Vec::from_iter(transcript.iter().map(|message| message.get("content").and_then(Value::as_str).unwrap()));
    assert_eq!(texts, ["Hello", "Go", "", "null", "reply"]);
}

/// Answers the oldest request, and returns the next one.
fn after(run: &mut Run, answer: Answer) -> Request {
    let id = run.pending().next().unwrap().id();
    run.answer(id, answer).unwrap();
    run.advance();
    run.pending().next().unwrap().clone()
}

fn texts(request: &Request) -> Vec<&str> {
    request.as_model().unwrap().messages().map(|message| message.text()).collect()
}

#[test]
fn an_agent_under_way_makes_its_next_request_as_edited() {
    let edits =
        [("Help}", "Assist}, {role: system, content: Briefly}"), ("    tools:", "    model: newer\n    tools:")];
    let asking = Example::with(AGENT, Start::new().message("Hello")).at("reply");
    let key = asking.run.pending().next().unwrap().key().to_owned();
    let mut from_open_request = asking.migrate(&edits).unwrap();
    after(&mut from_open_request, call_of_stock());
    for mut run in [in_tool_call().migrate(&edits).unwrap(), from_open_request] {
        let request = after(&mut run, Answer::result(3.into()));
        assert_eq!(texts(&request), ["Assist", "Briefly", "Hello", "Go", "", "null"]);
        assert_eq!(request.as_model().unwrap().model(), Some("newer"));
        assert_eq!((request.key(), request.attempt()), (key.as_str(), 1));
        let (outcome, answered) = finish(&mut run);
        assert_eq!(answered, ["reply"]);
        assert_eq!(outcome.conversation(), finish(&mut in_tool_call_with_result().run).0.conversation());
    }
    for edit in [("Help", "Assist"), ("{role: system, content: Help}, ", "")] {
        let request = after(&mut in_tool_call().migrate(&[edit]).unwrap(), Answer::error("down"));
        assert!(!texts(&request).contains(&"Help") && texts(&request).contains(&"Hello"));
    }
}

fn in_tool_call_with_result() -> Example {
    in_tool_call().answer(Answer::result(3.into()))
}

#[test]
fn the_new_prompts_of_an_agent_under_way_need_their_variables() {
    let flow = AGENT.replace("    retry: {backoffMs: 100}\n", "").leak();
    let example = Example::new(flow).at("reply").answer(call_of_stock()).at("count");
    let set = ("next: reply}", "next: set}\n  set: {type: var, set: {x: 1}, next: reply}");
    example.stays(&[set, ("Help", "'{{ x }}'")], "`reply` of `T` needs `x`");
}

#[test]
fn an_agent_that_was_not_edited_keeps_the_values_of_its_prompts() {
    let flow = AGENT.replace("Help", "'Help ${dictionary.x}'").replace("Main,", "Main, input: [{name: x}],");
    let flow =
        flow.replace("next: count}", "next: set}\n  set: {type: var, set: {dictionary.x: 1}, next: count}").leak();
    let example = Example::new(flow).at("reply").answer(call_of_stock()).at("count");
    let request = after(&mut example.migrate(&[("label: Other", "label: Else")]).unwrap(), Answer::result(3.into()));
    assert_eq!(texts(&request)[0], "Help ");
}
