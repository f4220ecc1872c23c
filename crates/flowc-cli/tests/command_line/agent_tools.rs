//! An agent's direct tool calls, approvals, summaries and fallbacks in recordings, timelines and exported tests.

use crate::folder::{Folder, at, flow};

const AGENT: &str = "a:
    type: agent
    prompts: [{role: system, content: Help.}]
    history: {maxTurns: 2, summarize: true}
    fallback: [openai/spare]
    timeoutMs: 1000
    tools: [{tool: find}, {tool: refund, approve: boss}]
    next: done
  done: {type: end, return: '{ result }'}";

/// The equal calls of `find` finish in reverse, and the last call times out.
const MOCKS: &str = "
a:
  - {error: down}
  - toolCalls: [{name: find}, {name: find}, {name: find, args: {id: 3}}, {name: refund, args: {id: 1}}]
  - {result: Done.}
a.summary: {result: They said hello.}
find: [{result: first, delayMs: 30}, {result: second, delayMs: 10}, {result: late, delayMs: 5000}]
refund: {result: refunded}
";

fn project() -> Folder {
    Folder::with(&[("t.flow.yaml", &flow(AGENT)), ("m.yaml", MOCKS), ("hello.yaml", "a: {result: Hello.}")])
}

/// Has a conversation whose third turn needs a summary and an approval. Returns the id of that run.
fn approved_run(folder: &Folder) -> String {
    let turn = "run t.flow.yaml --conversation c --message Hi --mock";
    (0..2).for_each(|_| drop(folder.flowc(&format!("{turn} hello.yaml"), 0)));
    let waiting = folder.flowc(&format!("{turn} m.yaml"), 3).stdout;
    assert_eq!(at(&waiting, "pending.0.data"), r#"{"tool":"refund","args":{"id":1}}"#);
    let run = at(&waiting, "run").replace('"', "");
    assert_eq!(at(&folder.flowc(&format!("resume {run} --to a --answer yes"), 0).stdout, "result"), r#""Done.""#);
    run
}

#[test]
fn a_timeline_shows_what_each_request_is_for() {
    let folder = project();
    let run = approved_run(&folder);
    let text = folder.flowc(&format!("show {run}"), 0).stdout;
    let lines =
        ["summary: asks the default model", "fallback: asks openai/spare", r#"approval: (to boss) refund {"id":1}"#];
    for line in lines.into_iter().chain([r#"tool: find {"id":3}"#, "no answer: timed out"]) {
        assert!(text.contains(line), "expected `{line}` in\n{text}");
    }
    let json = folder.flowc(&format!("show {run} --format json"), 0).stdout;
    let purposes = [0, 2, 3, 6].map(|index| at(&json, &format!("steps.1.requests.{index}.purpose")));
    assert_eq!(purposes.join(" "), r#""summary" "fallback" "toolCall" "approval""#);
}

#[test]
fn an_exported_test_gives_each_call_its_own_answer() {
    let folder = project();
    let test = folder.flowc(&format!("show {} --as-test", approved_run(&folder)), 0).stdout;
    let position = |text: &str| test.find(text).unwrap_or_else(|| panic!("expected `{text}` in\n{test}"));
    assert!(position("t.a.find:") < position("first") && position("first") < position("second"));
    assert!(position("t.a.refund.approve:") < position("t.a.summary:"));
    folder.write("run.test.yaml", &test);
    assert!(folder.flowc("test run.test.yaml", 0).stdout.contains("1 passed"));
}

#[test]
fn a_recording_replays_as_itself() {
    let folder = project();
    folder.write("m.yaml", format!("{MOCKS}a.approve: {{result: yes}}"));
    let first = folder.flowc("run t.flow.yaml --message Hi --mock m.yaml --record one.json", 0);
    let second = folder.flowc("run t.flow.yaml --message Hi --mock one.json --record two.json", 0);
    assert_eq!((first.stdout, folder.read("one.json")), (second.stdout, folder.read("two.json")));
    let recorded = String::from_utf8(folder.read("one.json")).unwrap();
    assert!(recorded.contains("\"t.a.find\"") && recorded.contains("\"t.a.refund.approve\""), "{recorded}");
}
