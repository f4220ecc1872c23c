//! The `flowc` binary, with keys and addresses from its environment.

use std::fs;
use std::process::Command;

use serde_json::{Value as Json, json};

use crate::flow::{KEY, agent, source};
use crate::protocol::ALL;
use crate::protocol::Protocol::{Gemini, OpenAi};
use crate::responses;
use crate::server::{Ending, Response, Server};

/// Gives stdout as JSON, and stderr.
#[track_caller]
fn flowc(fields: &str, flags: &[&str], variables: &[(&str, &str)], status: i32) -> (Json, String) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("Main.flow.yaml"), source(&agent(fields))).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_flowc"));
    command.args(["run", ".", "--trace", "trace"]).args(flags).current_dir(&folder);
    let output = command.env_clear().envs(variables.iter().copied()).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(status), "{stdout}{stderr}");
    let trace = fs::read_to_string(folder.path().join("trace")).unwrap_or_default();
    assert!(![&stdout, &stderr, &trace].iter().any(|text| text.contains(KEY)));
    (stdout.parse().unwrap_or_default(), stderr)
}

#[test]
fn the_flag_and_the_usual_variables_reach_each_provider() {
    for protocol in ALL {
        let broken = Response::stream(&protocol.opening(&["Hul"])).ending(Ending::Broken);
        let server = Server::giving([broken, protocol.says(&["Hel", "lo"])]);
        let variables = [
            ("OPENAI_BASE_URL", &*server.url),
            ("ANTHROPIC_BASE_URL", &server.url),
            ("GOOGLE_GEMINI_BASE_URL", &server.url),
            (protocol.pick("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"), KEY),
        ];
        let choice = format!("{}/small:1b", protocol.name());
        let (printed, stderr) = flowc("model: other, retry: {attempts: 2}", &["--model", &choice], &variables, 0);
        assert_eq!(
            (&printed["result"], &printed["usage"]["outputTokens"]),
            (&json!("Hello"), &json!(protocol.pick(7, 8, 7)))
        );
        assert_eq!(stderr, "Hul\n[a, attempt 2] Hello\n");
        let request = &server.received()[1];
        assert!(request.body["model"] == "small:1b" || request.path.contains("/small:1b:"), "{request:?}");
        assert!(request.headers.values().any(|value| value.ends_with(KEY)));
    }
}

#[test]
fn googles_own_variable_wins_unless_it_is_blank() {
    for (google, gemini) in [(KEY, "another"), ("", KEY)] {
        let server = Server::giving([Gemini.says(&["ok"])]);
        let variables =
            [("GOOGLE_GEMINI_BASE_URL", &*server.url), ("GEMINI_API_KEY", gemini), ("GOOGLE_API_KEY", google)];
        flowc("provider: google, model: m", &[], &variables, 0);
        assert_eq!(server.received()[0].headers["x-goog-api-key"], KEY);
    }
}

#[test]
fn openai_api_chooses_the_protocol() {
    for (api, answer, path) in
        [("Responses", responses::says("ok"), "/responses"), ("chat", OpenAi.says(&["ok"]), "/chat/completions")]
    {
        let server = Server::giving([answer]);
        let (printed, _) = flowc("model: m", &[], &[("OPENAI_BASE_URL", &server.url), ("OPENAI_API", api)], 0);
        assert_eq!((&printed["result"], &*server.received()[0].path), (&json!("ok"), path));
    }
    let server = Server::giving([OpenAi.says(&["ok"])]);
    let (printed, _) = flowc("model: m", &[], &[("OPENAI_BASE_URL", &server.url), ("OPENAI_API", "new")], 0);
    assert_eq!(printed["result"]["message"], "openai/m: OPENAI_API must be `responses` or `chat`, not `new`");
}

#[test]
fn a_bad_model_flag_is_bad_usage() {
    for (choice, words) in
        [("gpt", "expected PROVIDER/MODEL"), ("openai/", "expected"), ("x/m", "unknown provider `x`")]
    {
        assert!(flowc("", &["--model", choice], &[], 2).1.contains(words));
    }
}

#[test]
fn the_idle_timeout_has_a_flag() {
    let server = Server::giving([Response::stream(&OpenAi.opening(&["Hel"])).ending(Ending::Stalled)]);
    let (printed, _) = flowc("model: m", &["--model-idle-timeout", "1"], &[("OPENAI_BASE_URL", &server.url)], 0);
    assert_eq!(printed["result"]["message"], "openai/m: the stream stalled: nothing came for 1 s");
}
