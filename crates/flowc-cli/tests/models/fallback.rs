//! A node's `fallback` models, when a provider is down or over its quota.

use flowc_host::{Host, Models};
use serde_json::json;

use crate::flow::{agent, keyless, run, run_on};
use crate::protocol::Protocol::{Anthropic, OpenAi};
use crate::protocol::{ALL, Protocol};
use crate::server::{Ending, Response, Server};
use crate::tools::with_tools;

/// `--model FIRST/m` at one server, and every other provider at another.
fn two_servers(first: Protocol, first_server: &Server, others: &Server) -> Models {
    keyless(others).base_url(first.provider(), &first_server.url).model(format!("{}/m", first.name()).parse().unwrap())
}

#[test]
fn a_model_that_is_down_or_over_its_quota_soon_gives_way() {
    let credit = json!({"error": {"type": "invalid_request_error", "message": "Your credit balance is too low"}});
    for (failure, tries) in [
        (Response::status(529, "{}").header("retry-after-ms", "1"), 2),
        (Response::status(429, "{}").header("retry-after", "60"), 1),
        (Response::status(400, credit), 1),
        (Response::status(402, "{}"), 1),
        (Response::stream(&Anthropic.opening(&["Hel"])).ending(Ending::Broken), 1),
    ] {
        let (first, second) = (Server::giving([failure]), Server::giving([OpenAi.says(&["ok"])]));
        let ran = run(two_servers(Anthropic, &first, &second), &agent("fallback: [openai/spare]"));
        assert_eq!((ran.result(), first.received().len()), (&json!("ok"), tries));
        assert_eq!(ran.outcome["usage"]["models"]["openai/spare"]["outputTokens"], 7);
    }
}

#[test]
fn the_last_model_gets_the_usual_retries_and_a_rejected_request_goes_to_no_other() {
    let server = Server::giving([Response::status(503, "{}").header("retry-after-ms", "1")]);
    run(keyless(&server), &agent("model: a, fallback: [openai/b, c]")).caught("server", "openai/c");
    let models = Vec::from_iter(server.received().into_iter().map(|request| request.body["model"].clone()));
    assert_eq!(models, ["a", "a", "b", "b", "c", "c", "c"]);

    let server = Server::giving([Response::status(400, "{}")]);
    run(keyless(&server), &agent("model: a, fallback: [b]")).caught("request", "openai/a");
}

#[test]
fn a_round_with_signed_reasoning_goes_on_at_another_provider() {
    for (from, to) in ALL.into_iter().flat_map(|from| ALL.map(|to| (from, to))).filter(|(from, to)| from != to) {
        let first = Server::giving([from.calls(&[("Main-Ping", "{}")]), Response::status(402, "{}")]);
        let second = Server::giving([to.says(&["Done"])]);
        let ran =
            run(two_servers(from, &first, &second), &with_tools(&format!("effort: high, fallback: [{}/m]", to.name())));
        assert_eq!((ran.result(), ran.outcome["usage"]["models"].as_object().unwrap().len()), (&json!("Done"), 2));
        let (body, text) = (second.body(0), &second.received()[0].text);
        assert!(text.contains("pong") && !text.contains(r#""sig""#) && !text.contains(r#""hm""#), "{text}");
        assert_eq!(text.contains("skip_thought_signature_validator"), to.pick(false, false, true));
        assert!(body["thinking"].is_null(), "Claude needs thinking at the start of a turn that has a budget");
    }
}

#[test]
fn a_fallback_does_without_the_settings_that_it_rejects() {
    let second = Server::new(|request| {
        match ["temperature", "reasoning_effort"].iter().find(|name| !request.body[name].is_null()) {
            Some(name) => {
                Response::status(400, json!({"error": {"message": format!("Unsupported parameter: '{name}'")}}))
            }
            None => OpenAi.says(&["ok"]),
        }
    });
    let first = Server::giving([Response::status(402, "{}")]);
    let host = Host::new().models(keyless(&second).base_url(Anthropic.provider(), &first.url));
    let settings = "temperature: 0.2, effort: low";
    let ran = run_on(host.clone(), &agent(&format!("model: claude-m, {settings}, fallback: [openai/m]")));
    assert_eq!((ran.result(), ran.warnings().len()), (&json!("ok"), 2));
    // A node that names the model itself is told of its mistake.
    run_on(host, &agent(&format!("model: m, {settings}"))).caught("request", "'temperature'");
}
