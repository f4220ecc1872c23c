//! OpenAI's Responses API.

use flowc_host::{Models, OpenAiApi};
use serde_json::{Value as Json, json};

use crate::flow::{ONCE, agent, run};
use crate::protocol::Protocol::OpenAi;
use crate::server::{Response, Server};
use crate::tools::with_tools;

pub fn models(server: &Server) -> Models {
    crate::flow::models(OpenAi, server).openai_api(OpenAiApi::Responses)
}

fn message(text: &str) -> Json {
    json!({"type": "message", "id": "msg", "role": "assistant", "content": [{"type": "output_text", "text": text}]})
}

fn event(kind: &str, mut fields: Json) -> String {
    fields["type"] = kind.into();
    format!("event: {kind}\ndata: {fields}\n\n")
}

/// Streams these output items, and then a response with this status and these further fields.
fn events(items: &[Json], status: &str, mut response: Json) -> Vec<String> {
    let mut events = vec![event("response.created", json!({"response": {"error": null, "output": []}}))];
    for item in items {
        events.push(event("response.output_item.added", json!({"item": {"type": item["type"]}})));
        let text = item["content"][0]["text"].as_str();
        events.extend(text.map(|text| event("response.output_text.delta", json!({"delta": text}))));
        events.push(event("response.output_item.done", json!({"item": item})));
    }
    (response["status"], response["output"]) = (status.into(), json!(items));
    response["usage"] = json!({"input_tokens": 11, "output_tokens": 7, "input_tokens_details": {"cached_tokens": 5}});
    events.push(event(&format!("response.{status}"), json!({"response": response})));
    events
}

pub fn says(text: &str) -> Response {
    Response::stream(&events(&[message(text)], "completed", json!({})))
}

#[test]
fn the_nodes_settings_travel_in_the_apis_own_fields() {
    let server = Server::giving([says(r#"{"mood": "glad"}"#)]);
    let fields = "effort: low, maxTokens: 500, topP: 0.5, extract: [{name: mood, dataType: string, isRequired: true}]";
    assert_eq!(run(models(&server), &agent(fields)).result()["mood"], "glad");
    let mut body = server.body(0);
    assert_eq!(body["input"].take()[1], json!({"type": "message", "role": "user", "content": "hi"}));
    let schema = json!({"type": "object", "properties": {"mood": {"type": "string"}}, "required": ["mood"],
        "additionalProperties": false});
    let expected = json!({"model": "m", "input": null, "stream": true, "store": false, "top_p": 0.5,
        "max_output_tokens": 500, "reasoning": {"effort": "low"},
        "text": {"format": {"type": "json_schema", "name": "answer", "strict": true, "schema": schema}}});
    assert_eq!(body, expected);
}

#[test]
fn a_round_goes_back_with_its_reasoning_if_the_server_can_read_that() {
    let call = json!({"type": "function_call", "id": "fc", "call_id": "c", "name": "Main-Ping", "arguments": "{}"});
    let result = json!({"type": "function_call_output", "call_id": "c", "output": "pong"});
    for sealed in [Some("sealed"), None] {
        let items =
            [json!({"type": "reasoning", "id": "rs", "encrypted_content": sealed}), message("Wait"), call.clone()];
        let server = Server::giving([Response::stream(&events(&items, "completed", json!({}))), says("Done")]);
        let ran = run(models(&server), &with_tools(""));
        assert_eq!((ran.result(), ran.streamed()), (&json!("Done"), vec!["Wait", "Done"]));
        assert_eq!(ran.tokens(), [22, 14]);
        let tool = &server.body(0)["tools"][1];
        assert_eq!((&tool["name"], &tool["strict"]), (&json!("Main-Ping"), &json!(false)));
        let expected = match sealed {
            Some(_) => json!([items[0], items[1], call, result]),
            None => json!([{"type": "message", "role": "assistant", "content": "Wait"},
                {"type": "function_call", "call_id": "c", "name": "Main-Ping", "arguments": "{}"}, result]),
        };
        assert_eq!(json!(server.body(1)["input"].as_array().unwrap()[1..]), expected);
    }
}

#[test]
fn each_other_ending_has_its_reason() {
    let incomplete =
        |reason| events(&[message("Hel")], "incomplete", json!({"incomplete_details": {"reason": reason}}));
    let failed = |code| events(&[], "failed", json!({"error": {"code": code, "message": "why"}}));
    let refusal = json!({"type": "message", "content": [{"type": "refusal", "refusal": "No."}]});
    for (stream, reason, words) in [
        (incomplete("max_output_tokens"), "cutOff", "max_output_tokens"),
        (incomplete("content_filter"), "refused", "content_filter"),
        (incomplete("max_messages"), "broken", "max_messages"),
        (failed("server_error"), "server", "why"),
        (failed("rate_limit_exceeded"), "rateLimit", "why"),
        (failed("context_length_exceeded"), "context", "why"),
        (vec![event("error", json!({"code": "insufficient_quota", "message": "why"}))], "quota", "why"),
        (events(&[refusal], "completed", json!({})), "refused", "No."),
        (events(&[message("Hel")], "completed", json!({}))[..4].to_vec(), "broken", "ended before"),
    ] {
        run(models(&Server::giving([Response::stream(&stream)])), &agent(ONCE)).caught(reason, words);
    }
}

#[test]
fn a_response_that_is_not_streamed_is_understood() {
    let body = json!({"object": "response", "status": "completed", "error": null, "output": [message("Hello")]});
    let ran = run(models(&Server::giving([Response::status(200, body)])), &agent(""));
    assert_eq!((ran.result(), ran.streamed()), (&json!("Hello"), vec!["Hello"]));
}
