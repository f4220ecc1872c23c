//! Servers that reject the usual request get an equivalent one.

use serde_json::{Value as Json, json};

use crate::flow::{ask, models};
use crate::history::{round, tools, turn};
use crate::protocol::Protocol;
use crate::protocol::Protocol::{Anthropic, OpenAi};
use crate::server::{Response, Server};

/// Asks twice at a server that rejects, in these words, each body that `accepts` does not. Gives the number of requests.
#[track_caller]
fn requests_for_two_calls(
    protocol: Protocol,
    payload: &Json,
    words: &'static str,
    accepts: fn(&Json) -> bool,
) -> usize {
    let server = Server::new(move |request| match accepts(&request.body) {
        true => protocol.says(&["{}"]),
        false => Response::status(400, protocol.error(400, "invalid_request_error", words)),
    });
    let models = models(protocol, &server);
    for _ in 0..2 {
        let answer = ask(&models, payload);
        assert_eq!(answer["result"], "{}", "{answer}");
    }
    server.received().len()
}

fn roles(body: &Json) -> String {
    body["messages"].as_array().unwrap().iter().map(|turn| &turn["role"].as_str().unwrap()[..1]).collect()
}

#[test]
fn a_rejected_setting_is_replaced_and_that_is_remembered() {
    let payload = json!({"maxTokens": 500, "effort": "low", "messages": [turn("user", "hi")],
        "schema": {"type": "object", "properties": {"mood": {"type": "string"}}}});
    let requests = |words, accepts| requests_for_two_calls(OpenAi, &payload, words, accepts);
    let words = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.";
    assert_eq!(requests(words, |body| body["max_completion_tokens"] == 500 && body["max_tokens"].is_null()), 3);
    let words = "This response_format type is unavailable now";
    assert_eq!(requests(words, |body| body["response_format"] == json!({"type": "json_object"})), 3);
    assert_eq!(requests(words, |body| body["response_format"].is_null() && body.to_string().contains("mood")), 4);
    assert_eq!(requests("Unrecognized argument: stream_options", |body| body["stream_options"].is_null()), 3);

    let payload = json!({"effort": "low", "messages": [turn("user", "hi")]});
    let words = "\"thinking.type.enabled\" is not supported for this model. Use \"thinking.type.adaptive\".";
    assert_eq!(requests_for_two_calls(Anthropic, &payload, words, |body| body["thinking"]["type"] == "adaptive"), 3);
}

#[test]
fn a_rejected_conversation_is_rearranged() {
    let calls = round(&json!([{"id": "toolu_01", "name": "Main-Ping", "args": {}}]), "pong");
    let ending = vec![turn("user", "And?"), turn("system", "Be brief"), turn("assistant", "Wait")];
    let payload = json!({"messages": ([vec![turn("assistant", "Hello")], calls, ending].concat())});
    let requests = |words, accepts| requests_for_two_calls(OpenAi, &payload, words, accepts);
    assert_eq!(requests("Expected last role User or Tool but got assistant", |body| roles(body) == "aatusau"), 3);
    assert_eq!(requests("Unexpected role 'user' after role 'tool'", |body| roles(body) == "suauatauau"), 3);
    let words = "Tool call id was toolu_01 but must be a-z, A-Z, 0-9, with a length of 9.";
    assert_eq!(requests(words, |body| body["messages"][2]["tool_call_id"] == "call00001"), 3);
    let words = "The `reasoning_content` in the thinking mode must be passed back to the API.";
    assert_eq!(requests(words, |body| body["messages"][1]["reasoning_content"] == ""), 3);
    let words = "Function call is missing a thought_signature in functionCall parts.";
    assert_eq!(requests(words, |body| body["messages"][1]["tool_calls"][0]["extra_content"].is_object()), 3);
    let words = "The toolConfig field must be defined when using toolUse and toolResult content blocks.";
    assert_eq!(requests(words, |body| !roles(body).contains('t') && body.to_string().contains("pong")), 3);
}

#[test]
fn a_rejected_signature_is_left_out_of_that_call_only() {
    let echo = json!({"protocol": "anthropic", "model": "m", "before": [{"type": "thinking", "signature": "old"}]});
    let calls = round(&json!([{"id": "a", "name": "Main-Ping", "args": {}, "echo": echo}]), "pong");
    let payload = json!({"effort": "low", "tools": tools(), "messages": ([vec![turn("user", "hi")], calls].concat())});
    let words = "messages.1.content.0: Invalid `signature` in `thinking` block.";
    assert_eq!(requests_for_two_calls(Anthropic, &payload, words, |body| !body.to_string().contains("thinking")), 4);
}

#[test]
fn a_server_that_would_continue_the_last_assistant_turn_is_asked_for_a_new_one() {
    for continuation in [OpenAi.says(&[" and so on"]).header("server", "llama.cpp"), OpenAi.says(&[])] {
        let server = Server::giving([continuation, OpenAi.says(&["New"])]);
        let answer =
            ask(&models(OpenAi, &server), &json!({"messages": [turn("user", "hi"), turn("assistant", "Wait")]}));
        assert_eq!((&answer["result"], &*roles(&server.body(1))), (&json!("New"), "uau"));
    }
}

#[test]
fn a_rejection_that_nothing_cures_is_reported_and_not_remembered() {
    let server = Server::giving([Response::status(400, "response_format and max_tokens are unsupported")]);
    let payload = json!({"maxTokens": 5, "schema": {"type": "object"}, "messages": [turn("user", "hi")]});
    let models = models(OpenAi, &server);
    for _ in 0..2 {
        assert_eq!(ask(&models, &payload)["details"]["reason"], "request");
    }
    assert_eq!((server.received().len(), server.body(4)), (8, server.body(0)));
}
