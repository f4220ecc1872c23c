//! Examples of edits to an agent that waits for an approval, for the host's tools or for a summary, or that can hand off.

use flowc_vm::{Answer, Start, Value};

use crate::Example;

const SUPPORT: &str = "
  main: {type: start, label: Main, next: set}
  set: {type: assignment, pairs: {plan: gold}, next: help}
  help:
    type: agent
    timeoutMs: 500
    history: {maxTurns: 1, summarize: true}
    prompts: [{role: system, content: Be kind.}]
    tools: [{tool: find}, {tool: refund, approve: boss}, {handoff: T-Billing}]
  billing: {type: start, label: Billing, next: clerk}
  clerk: {type: ask, prompt: Which, next: bye}
  bye: {type: say, text: Bye}";

fn json(text: &str) -> Value {
    Value::from_json(text).unwrap()
}

/// A run in which the model has called these tools.
fn after_calls(names: &[&str]) -> Example {
    let calls = Vec::from_iter(names.iter().map(|name| format!(r#"{{"name": "{name}"}}"#)));
    let answer = Answer::from_value(&json(&format!(r#"{{"toolCalls": [{}]}}"#, calls.join(",")))).unwrap();
    Example::with(SUPPORT, Start::new().message("Hello")).at("help").answer(answer)
}

#[test]
fn an_open_approval_stays_with_its_approver() {
    let example = after_calls(&["refund"]).at("help");
    example.stays(&[("approve: boss", "approve: owner")], "which someone else must now give");
    example.stays(&[("{tool: refund, approve: boss}, ", "")], "`refund`");
    example.answer(Answer::result("yes".into())).moves(&[("Be kind.", "Be brief.")], &["help", "help"], &["help"]);
}

#[test]
fn overlapping_calls_stay_open_and_lose_a_timeout_that_is_gone() {
    let example = after_calls(&["find", "find"]).at("help");
    assert_eq!(example.run.pending().count(), 4);
    let edit = [("timeoutMs: 500", "")];
    assert_eq!(example.migrate(&edit).unwrap().pending().count(), 2);
    example.moves(&edit, &["help", "help", "help"], &["help"]);
}

#[test]
fn a_chosen_handoff_must_still_exist_and_find_its_data() {
    let example = after_calls(&["T-Billing", "refund"]).at("help").answer(Answer::result("no".into()));
    example.moves(&[("text: Bye", "text: '{{ dictionary.plan }}'")], &["clerk"], &["gold"]);
    example.stays(&[(", {handoff: T-Billing}", "")], "`T-Billing`");
    example.stays(&[("text: Bye", "text: '{{ dictionary.tier }}'"), ("plan: gold", "tier: gold")], "dictionary.tier");
    example.at("clerk").moves(&[("text: Bye", "text: '{{ dictionary.plan }}'")], &["clerk"], &["gold"]);
}

#[test]
fn a_summary_that_is_under_way_is_not_taken_for_the_answer() {
    let conversation = json(r#"{"transcript": [{"role": "user", "content": "Earlier"}]}"#);
    let example = Example::with(SUPPORT, Start::new().conversation(conversation).message("Hello")).at("help");
    assert!(example.run.pending().next().unwrap().as_model().unwrap().is_summary());
    let mut moved = example.answer(Answer::result("Summary".into())).migrate(&[("Be kind.", "Be brief.")]).unwrap();
    moved.advance();
    let request = moved.pending().next().unwrap().as_model().unwrap();
    let texts = Vec::from_iter(request.messages().map(|message| message.text()));
    assert!(matches!(texts[..], ["Be brief.", summary, "Hello"] if summary.ends_with("Summary")), "{texts:?}");
}
