//! What the command shows and writes of an agent's work.

use serde_json::json;

use crate::folder::{Folder, at, finish, flow};
use crate::server::{Server, response};

fn stream(deltas: &[serde_json::Value]) -> Vec<u8> {
    let chunk = |delta, finish| {
        format!("data: {}\n\n", json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}))
    };
    let chunks: String = deltas.iter().map(|delta| chunk(delta.clone(), None)).collect();
    response(200, &["content-type: text/event-stream"], chunks + &chunk(json!({}), Some("stop")) + "data: [DONE]\n\n")
}

pub fn says(text: &str) -> Vec<u8> {
    stream(&[json!({"content": text})])
}

fn events(folder: &Folder, kind: &str) -> Vec<serde_json::Value> {
    let trace = String::from_utf8(folder.read("trace.jsonl")).unwrap();
    trace
        .lines()
        .map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap())
        .filter(|line| line["event"] == kind)
        .collect()
}

const SUPPORT: &str = "a: {type: agent, model: m, prompts: [{role: user, content: Hi}], tools: [t-Act]}
  act: {type: start, label: Act, next: work}
  work: ";

#[test]
fn streamed_text_says_whom_it_is_for_and_holds_no_thinking() {
    let server =
        Server::start(|_| stream(&["<thi", "nk>secret</th", "ink>\nHel", "lo"].map(|text| json!({"content": text}))));
    let nodes = "a: {type: agent, model: m, history: false, prompts: [{role: user, content: Sort}], next: b}
  b: {type: agent, model: m, prompts: [{role: user, content: Reply}]}";
    let folder = Folder::with(&[("t.flow.yaml", &flow(nodes))]);
    let ended = finish(folder.command("run t.flow.yaml --trace trace.jsonl").env("OPENAI_BASE_URL", &server.url), 0);
    let texts = Vec::from_iter(events(&folder, "text").iter().map(|text| json!([text["say"], text["text"]])));
    assert_eq!(json!(texts), json!([[false, "Hel"], [false, "lo"], [true, "Hel"], [true, "lo"]]));
    assert_eq!(ended.stderr, "[a] Hello\nHello\n");
}

#[test]
fn an_error_that_a_model_is_told_of_is_shown_and_traced() {
    let folder = Folder::with(&[
        ("t.flow.yaml", &flow(&format!("{SUPPORT}{{type: fail, message: the ledger is offline}}"))),
        ("m.yaml", "a: [{toolCalls: [{name: t-Act}, {name: t-Other}]}, {result: Sorry}]"),
        ("rows.jsonl", "{}"),
    ]);
    for flags in ["--each rows.jsonl", "--trace trace.jsonl"] {
        let stderr = folder.flowc(&format!("run t.flow.yaml --mock m.yaml {flags}"), 0).stderr;
        assert!(stderr.contains("Failure: the ledger is offline (in t-Act, at work)") && stderr.contains("t-Other"));
    }
    let errors = Vec::from_iter(
        events(&folder, "toolError").iter().map(|it| json!([it["node"], it["tool"], it["error"]["type"]])),
    );
    assert_eq!(json!(errors), json!([["a", "t-Act", "Failure"], ["a", "t-Other", "NameError"]]));
    folder.flowc("graph t.flow.yaml --trace trace.jsonl", 0);
}

#[test]
fn missing_set_up_is_never_told_to_the_model() {
    let call = json!({"tool_calls": [{"index": 0, "id": "1", "function": {"name": "t-Act", "arguments": "{}"}}]});
    let secret = "{type: http, url: 'http://127.0.0.1:9/', headers: {key: {secret: FLOWC_TEST_UNSET}}}";
    for (work, cause) in [("{type: tool, name: find}", "--mcp"), (secret, "FLOWC_TEST_UNSET")] {
        let call = call.clone();
        let server = Server::start(move |_| stream(std::slice::from_ref(&call)));
        let folder = Folder::with(&[("t.flow.yaml", &flow(&format!("{SUPPORT}{work}")))]);
        let ended = finish(folder.command("run t.flow.yaml").env("OPENAI_BASE_URL", &server.url), 1);
        assert!(at(&ended.stdout, "error.message").contains(cause) && server.seen().len() == 1, "{ended:?}");
    }
}

#[cfg(unix)]
#[test]
fn a_trace_and_a_recording_are_private_and_a_trace_leaves_out_the_stores() {
    use std::os::unix::fs::PermissionsExt;
    let folder = Folder::with(&[
        ("t.flow.yaml", &flow("a: {type: script, code: 'export function exec() {}'}")),
        ("in.json", r#"{"page": "bulky"}"#),
    ]);
    // The second time, the files are already there, and anyone may read them.
    for _ in 0..2 {
        folder.flowc("run t.flow.yaml --input in.json --trace trace.jsonl --record r.json", 0);
        for file in ["trace.jsonl", "r.json"].map(|name| folder.path(name)) {
            assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
            std::fs::set_permissions(file, PermissionsExt::from_mode(0o644)).unwrap();
        }
    }
    assert!(matches!(&events(&folder, "request")[..], [request] if !request.to_string().contains("bulky")));
}

#[test]
fn the_tool_calls_of_an_abandoned_run_stay_in_its_conversation() {
    let nodes = format!(
        "{}{{type: ask, to: boss, prompt: Allow?}}\n  pay: {{type: start, label: Pay, next: paid}}\n  paid: {{type: end, return: R-771}}",
        SUPPORT.replace("[t-Act]", "[t-Act, t-Pay]")
    );
    let folder = Folder::with(&[
        ("t.flow.yaml", &flow(&nodes)),
        ("first.yaml", "a: {toolCalls: [{name: t-Pay}, {name: t-Act}]}"),
        ("next.yaml", "a: {result: It is paid.}"),
    ]);
    let run = at(&folder.flowc("run t.flow.yaml --conversation c --mock first.yaml", 3).stdout, "run").replace('"', "");
    folder.flowc(&format!("delete --abandon {run}"), 0);
    folder.flowc("run t.flow.yaml --conversation c --mock next.yaml --trace trace.jsonl", 0);
    let messages = events(&folder, "request")[0]["payload"]["messages"].take();
    assert!(
        messages[2]["content"] == "R-771" && messages[3]["content"].to_string().contains("Cancelled"),
        "{messages}"
    );
}
