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
use crate::server::Server;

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
