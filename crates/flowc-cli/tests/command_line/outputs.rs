//! The files that a run writes, and what it says while it waits or is stopped.

use std::io::{BufRead, BufReader};

use crate::folder::{Folder, GREET, at, finish, flow};
use crate::server::{JSON, Server, response};

#[test]
fn a_trace_or_recording_replaces_neither_the_store_nor_the_other() {
    let folder = Folder::with(&[("ask.flow.yaml", &flow("a: {type: ask, prompt: Well}")), ("t.flow.yaml", GREET)]);
    folder.flowc("run ask.flow.yaml", 3);
    for flag in ["--trace", "--record"] {
        folder.refuses(&format!("run t.flow.yaml {flag} .flowc/store.db"), "would overwrite");
        folder.refuses(&format!("run t.flow.yaml --store other.db {flag} ./.flowc/store.db"), "would overwrite");
        folder.refuses(&format!("run t.flow.yaml --store new.db {flag} new.db"), "would overwrite");
    }
    assert!(folder.flowc("runs", 0).stdout.contains("waiting"));
    folder.refuses("run t.flow.yaml --trace same --record ./same", "the same file");
}

#[cfg(unix)]
#[test]
fn a_long_wait_is_announced_and_ctrl_c_keeps_the_recording_and_the_run() {
    use std::os::unix::process::ExitStatusExt;
    let server = Server::start(|seen| match &*seen.target {
        "GET /first" => response(200, &[JSON], "7"),
        _ => response(429, &["retry-after: 110"], "slow down"),
    });
    let url = &server.url;
    let nodes = format!(
        "a: {{type: http, url: '{url}/first', timeoutMs: 60000, next: b}}\n  b: {{type: http, url: '{url}/second', retry: {{}}}}"
    );
    let folder = Folder::with(&[("t.flow.yaml", &flow(&nodes))]);
    let mut child = folder.command("run t.flow.yaml --record r.json --store s.db").spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    let waiting = lines.next().unwrap();
    assert!(waiting.starts_with("[b] ") && waiting.contains("429") && waiting.ends_with("again in 110 s"), "{waiting}");

    finish(std::process::Command::new("kill").args(["-INT", &child.id().to_string()]), 0);
    assert_eq!(child.wait().unwrap().signal(), Some(2));
    let run = at(&folder.flowc("runs --store s.db --format json", 0).stdout, "0.run").replace('"', "");
    let hint = lines.next().unwrap();
    assert!(hint.contains(&format!("flowc resume {run}")) && hint.contains("s.db"), "{hint}");
    let recording: serde_json::Value = serde_json::from_slice(&folder.read("r.json")).unwrap();
    assert_eq!(recording["t.a"][0]["result"], 7, "{recording}");
}

#[test]
fn hiding_a_short_secret_in_a_result_is_pointed_out() {
    let server = Server::start(|_| response(200, &[JSON], r#""latest""#));
    let nodes = format!("a: {{type: http, url: '{}', headers: {{x-key: {{secret: KEY}}}}}}", server.url);
    let folder = Folder::with(&[("t.flow.yaml", &flow(&nodes))]);
    let stderr = |key| finish(folder.command("run t.flow.yaml").env("KEY", key), 0).stderr;
    assert!(stderr("test").contains("[secret KEY]"));
    assert_eq!(stderr("other"), "");
}

#[test]
fn mistakes_with_secrets_and_imports_name_the_way_out() {
    let http = |fields: &str| flow(&format!("a: {{type: http, url: 'https://shop.example', {fields}}}"));
    for (text, status, advice) in [
        (http("text: {secret: KEY}"), 1, "can be a value in `headers`"),
        (http("json: {auth: [{secret: API_KEY, prefx: a}]}"), 0, "spell the key `prefix`"),
        (http("form: {auth: {secret: API_KEY, prefx: a}}"), 1, "did you mean `prefix`?"),
        (http("json: {secret: ABC, guess: {secret: blue}}"), 0, "add `prefix: \"\"`"),
        (http("headers: {Authorization: 'Bearer ${env.TOKEN}'}"), 0, "{secret: TOKEN}"),
        (flow("a: {type: script, code: \"import d from './d.json'; export const exec = () => d\"}"), 1, "is JSON"),
    ] {
        let ended =
            Folder::with(&[("t.flow.yaml", &text), ("d.json", r#"{"a": 1}"#)]).flowc("check t.flow.yaml", status);
        assert!((ended.stdout.clone() + &ended.stderr).contains(advice), "{ended:#?}");
    }
}

#[test]
fn extracting_a_key_from_text_says_that_it_is_text() {
    let nodes = "a: {type: tool, name: count, extract: [{name: n, isRequired: true}]}";
    let folder = Folder::with(&[("t.flow.yaml", &flow(nodes)), ("m.yaml", r#"a: {result: '{"n": 3}'}"#)]);
    let message = at(&folder.flowc("run t.flow.yaml --mock m.yaml", 1).stdout, "error.message");
    assert!(message.contains("the result is text") && message.contains("json.loads(result)"), "{message}");
}
