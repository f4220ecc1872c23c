//! The tokens that providers report, and the limit on them.

use std::fs;
use std::process::Command;
use std::sync::Barrier;

use serde_json::{Value as Json, json};
use tempfile::TempDir;

use crate::flow::{agent, models, run, source};
use crate::protocol::ALL;
use crate::protocol::Protocol::OpenAi;
use crate::responses;
use crate::server::{Ending, Response, Server};

#[test]
fn cached_tokens_are_a_part_of_the_input_and_count_for_the_model_that_answered() {
    let check = |models, model: String| {
        let counts = json!({"inputTokens": 11, "outputTokens": 7, "cachedTokens": 5});
        let mut expected = counts.clone();
        expected["models"] = json!({model: counts});
        assert_eq!(run(models, &agent("model: replaced")).outcome["usage"], expected);
    };
    for protocol in ALL {
        check(models(protocol, &Server::giving([protocol.says(&["ok"])])), format!("{}/m", protocol.name()));
    }
    check(responses::models(&Server::giving([responses::says("ok")])), "openai/m".to_owned());
}

/// A project in which five branches each call a model once.
fn fan_out() -> TempDir {
    let nodes = "a: {type: parallel, next: done, branches: [{flowName: Main-One}, {flowName: Main-One},
    {flowName: Main-One}, {flowName: Main-One}, {flowName: Main-One}]}
  one: {type: start, label: One, next: call}
  call: {type: agent, model: m, say: false, prompts: [{role: user, content: hi}]}";
    project(nodes)
}

fn project(nodes: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("Main.flow.yaml"), source(nodes)).unwrap();
    folder
}

fn flowc(folder: &TempDir, server: &Server, arguments: &str) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_flowc"));
    command.args(arguments.split(' ')).current_dir(folder).env_clear().env("OPENAI_BASE_URL", &server.url);
    let output = command.output().unwrap();
    assert!(!output.stdout.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn branches_stop_at_the_limit_and_a_retry_with_a_higher_one_makes_only_the_missing_calls() {
    let (folder, server) = (fan_out(), Server::giving([OpenAi.says(&["ok"])]));
    let json = |arguments: &str| flowc(&folder, &server, arguments).parse::<Json>().unwrap();
    let failed = json("run . --store s.db --max-tokens 30");
    assert_eq!((&failed["error"]["type"], server.received().len()), (&json!("LimitError"), 2));

    let id = failed["run"].as_str().unwrap();
    let again = json(&format!("resume {id} --retry --store s.db"));
    assert_eq!((&again["error"]["type"], server.received().len()), (&json!("LimitError"), 2));

    let done = json(&format!("resume {id} --retry --store s.db --max-tokens 1000"));
    assert_eq!((&done["status"], server.received().len()), (&json!("done"), 5));
    assert_eq!(done["usage"]["models"]["openai/m"], json!({"inputTokens": 55, "outputTokens": 35, "cachedTokens": 25}));
    assert_eq!(json(&format!("show {id} --store s.db --format json"))["usage"], done["usage"]);
    let shown = flowc(&folder, &server, &format!("show {id} --store s.db"));
    assert!(shown.contains("\nmodel    openai/m: 55 tokens in (25 cached), 35 out\n"), "{shown}");
}

#[test]
fn far_from_the_limit_the_calls_of_branches_overlap() {
    let all_have_come = Barrier::new(5);
    let server = Server::new(move |_| {
        all_have_come.wait();
        OpenAi.says(&["ok"])
    });
    assert!(flowc(&fan_out(), &server, "run . --max-tokens 100000 --max-time 60").starts_with(r#"{"status":"done""#));
}

#[test]
fn a_call_without_an_answer_counts_unless_the_server_refused_it() {
    let begun = || Response::stream(&OpenAi.opening(&["o"]));
    let prompt = "word ".repeat(50);
    for (response, timeout_ms, error, calls) in [
        (begun().ending(Ending::Stalled), 500, "LimitError", 2),
        (begun().ending(Ending::Broken), 60_000, "LimitError", 2),
        (Response::status(429, "{}"), 60_000, "ModelError", 4),
    ] {
        let folder = project(&format!(
            "a: {{type: agent, model: m, prompts: [{{role: user, content: {prompt}}}], timeoutMs: {timeout_ms},
    retry: {{attempts: 4, backoffMs: 1}}, next: done}}"
        ));
        let server = Server::giving([response]);
        let json = |arguments: &str| flowc(&folder, &server, arguments).parse::<Json>().unwrap();
        let failed = json("run . --store s.db --max-tokens 100");
        assert_eq!((&failed["error"]["type"], server.received().len()), (&json!(error), calls), "{failed}");
        let replayed = json(&format!("show {} --store s.db --format json", failed["run"].as_str().unwrap()));
        assert_eq!(replayed["error"]["message"], failed["error"]["message"]);
    }
}

#[test]
fn a_cancelled_call_counts_unless_it_was_still_held_back() {
    let folder = project(&format!(
        "a: {{type: parallel, next: done, onError: again, branches: [{{flowName: Main-One}}, {{flowName: Main-One}},
    {{flowName: Main-One}}, {{flowName: Main-Fail}}]}}
  again: {{type: agent, model: m, prompts: [{{role: user, content: hi}}], next: done}}
  one: {{type: start, label: One, next: call}}
  call: {{type: agent, model: m, say: false, prompts: [{{role: user, content: {}}}]}}
  fail: {{type: start, label: Fail, next: divide}}
  divide: {{type: var, set: {{n: '{{ 1 / len(sys.files) }}'}}}}",
        "word ".repeat(50)
    ));
    let server = Server::giving([OpenAi.says(&["ok"])]);
    assert!(flowc(&folder, &server, "run . --max-tokens 50").contains("it has used 67"));
    assert!(flowc(&folder, &server, "run . --max-tokens 100").starts_with(r#"{"status":"done""#));
}
