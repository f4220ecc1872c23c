//! Transcripts that hold turns in any order, and tool calls of other nodes, models and providers.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use crate::flow::{ask, models};
use crate::protocol::Protocol::{Anthropic, Gemini, OpenAi};
use crate::protocol::{ALL, Protocol};
use crate::responses;
use crate::server::Server;

pub fn turn(role: &str, content: &str) -> Json {
    json!({"role": role, "content": content})
}

/// An assistant turn with these calls, and then a result for each.
pub fn round(calls: &Json, result: &str) -> Vec<Json> {
    let answer =
        |call: &Json| json!({"role": "tool", "toolCallId": call["id"], "name": call["name"], "content": result});
    let results = calls.as_array().unwrap().iter().map(answer);
    [json!({"role": "assistant", "content": "", "toolCalls": calls})].into_iter().chain(results).collect()
}

pub fn tools() -> Json {
    json!([{"name": "Main-Ping", "parameters": {"type": "object"}}])
}

/// The body of the request that this payload leads to.
fn sent(protocol: Protocol, payload: &Json) -> Json {
    let server = Server::giving([protocol.says(&["ok"])]);
    assert_eq!(ask(&models(protocol, &server), payload)["result"], "ok");
    server.body(0)
}

/// A call as this protocol's model `m` makes it after these messages, with its echo.
fn signed_call(protocol: Protocol, messages: &[Json]) -> Json {
    let server = Server::giving([protocol.calls(&[("Main-Ping", "{}")])]);
    let mut calls =
        ask(&models(protocol, &server), &json!({"tools": tools(), "messages": messages}))["toolCalls"].take();
    calls[0]["id"] = "c0".into();
    calls
}

fn list(value: &Json) -> &[Json] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn is_identifier(text: &Json) -> bool {
    let text = text.as_str().unwrap();
    (1..=40).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

/// Checks that each turn's results answer the calls of the turn before it, and that no id is odd or used twice.
fn check_pairs(turns: impl Iterator<Item = (Vec<Json>, Vec<Json>)>) {
    let (mut open, mut used) = (Vec::new(), BTreeSet::new());
    for (calls, results) in turns {
        assert!(open.starts_with(&results) && (open.is_empty() || !results.is_empty()));
        assert!(calls.iter().all(|id| is_identifier(id) && used.insert(id.to_string())));
        open = [&open[results.len()..], &calls].concat();
    }
    assert!(open.is_empty());
}

fn check_rules(protocol: Protocol, body: &Json) {
    let field = |items: &Json, pointer| list(items).iter().filter_map(|item| item.pointer(pointer).cloned()).collect();
    let turns = list(&body[protocol.pick("messages", "messages", "contents")]);
    if protocol != OpenAi {
        assert!(turns[0]["role"] == "user" && turns[turns.len() - 1]["role"] == "user");
        assert!(!body.to_string().contains(r#""text":"""#) && !body.to_string().contains(r#""content":"""#));
        let has_calls = ["tool_use", "functionCall"].iter().any(|word| body.to_string().contains(word));
        assert!(!has_calls || body.get("tools").is_some());
    }
    match protocol {
        OpenAi => {
            check_pairs(turns.iter().map(|turn| {
                (field(&turn["tool_calls"], "/id"), turn.get("tool_call_id").cloned().into_iter().collect())
            }))
        }
        Anthropic => {
            assert!(turns.windows(2).all(|pair| pair[0]["role"] != pair[1]["role"]));
            check_pairs(
                turns.iter().map(|turn| (field(&turn["content"], "/id"), field(&turn["content"], "/tool_use_id"))),
            );
        }
        Gemini => {
            for (position, turn) in turns.iter().enumerate() {
                let names: Vec<Json> = field(&turn["parts"], "/functionCall/name");
                if !names.is_empty() {
                    assert!(names.iter().all(is_identifier) && turn["parts"][0]["thoughtSignature"].is_string());
                    assert_eq!(turns[position - 1]["role"], "user");
                    assert_eq!(field(&turns[position + 1]["parts"], "/functionResponse/name"), names);
                }
            }
        }
    }
}

#[test]
fn any_transcript_becomes_a_valid_request_that_loses_nothing() {
    let mut random = fastrand::Rng::with_seed(4);
    let long = "x".repeat(70);
    let ids = ["a", "a", "call#f#0", "functions.f:0", &long, ""];
    for _ in 0..40 {
        let (mut messages, mut texts) = (Vec::new(), Vec::new());
        for number in 0..random.usize(1..8) {
            let text = format!("text{number}.");
            match random.choice(["system", "user", "assistant", "round", "round"]).unwrap() {
                "round" => {
                    let count = random.usize(1..3);
                    let call = |_| json!({"id": random.choice(ids), "name": "Other-Café", "args": "not an object"});
                    messages.extend(round(&(0..count).map(call).collect(), &text));
                }
                role => messages.extend([turn(role, &text), turn(random.choice(["user", "assistant"]).unwrap(), "")]),
            }
            texts.push(text);
        }
        let payload = json!({"tools": if random.bool() { tools() } else { json!([]) }, "messages": messages});
        for protocol in ALL {
            let body = sent(protocol, &payload);
            println!("{payload}\n{body}");
            check_rules(protocol, &body);
            assert!(texts.iter().all(|text| body.to_string().contains(text)));
        }
        let server = Server::giving([responses::says("ok")]);
        ask(&responses::models(&server), &payload);
        let body = server.body(0);
        let ids = |kind: &str| -> Vec<_> {
            list(&body["input"])
                .iter()
                .filter(|item| item["type"] == kind)
                .map(|item| item["call_id"].clone())
                .collect()
        };
        check_pairs([(ids("function_call"), vec![]), (vec![], ids("function_call_output"))].into_iter());
    }
}

#[test]
fn an_echo_reaches_only_the_protocol_and_model_that_made_it() {
    let is_echoed = |body: &Json| ["\"hm\"", "\"sig\""].iter().any(|echo| body.to_string().contains(echo));
    for maker in ALL {
        let opening = vec![turn("user", "hi")];
        let calls = signed_call(maker, &opening);
        let payload = json!({"tools": tools(), "messages": ([opening, round(&calls, "pong")].concat())});
        for protocol in ALL {
            assert_eq!(is_echoed(&sent(protocol, &payload)), protocol == maker, "{maker:?} to {protocol:?}");
        }
        let server = Server::giving([maker.says(&["ok"])]);
        ask(&models(maker, &server).model(format!("{}/other", maker.name()).parse().unwrap()), &payload);
        assert!(!is_echoed(&server.body(0)));
    }
}

#[test]
fn claudes_earlier_thinking_goes_back_only_after_the_conversation_that_led_to_it() {
    let calls = signed_call(Anthropic, &[turn("system", "Sell"), turn("user", "hi")]);
    for (system, first, is_kept) in [("Sell", "hi", true), ("Help", "hi", false), ("Sell", "shortened", false)] {
        let earlier = [vec![turn("system", system), turn("user", first)], round(&calls, "pong")].concat();
        let messages = [earlier, vec![turn("assistant", "Done"), turn("user", "Thanks")]].concat();
        let body = sent(Anthropic, &json!({"tools": tools(), "messages": messages}));
        assert_eq!(body["messages"][1]["content"][0]["type"], if is_kept { "thinking" } else { "tool_use" });
    }
}

#[test]
fn claude_finishes_another_models_turn_without_a_thinking_budget() {
    for (maker, thinks) in [(Anthropic, true), (OpenAi, false)] {
        let opening = vec![turn("user", "hi")];
        let messages = [opening.clone(), round(&signed_call(maker, &opening), "pong")].concat();
        let body = sent(Anthropic, &json!({"effort": "low", "tools": tools(), "messages": messages}));
        assert_eq!(body.get("thinking").is_some(), thinks);
    }
}

#[test]
fn an_undeclared_entry_never_takes_a_declared_tools_name() {
    let messages = [vec![turn("user", "hi")], round(&json!([{"id": "a", "name": "T-è", "args": {}}]), "x")].concat();
    let body = sent(OpenAi, &json!({"tools": [{"name": "T-é", "parameters": {}}], "messages": messages}));
    assert_eq!(body["tools"][0]["function"]["name"], "T-_");
    assert_eq!(body["messages"][1]["tool_calls"][0]["function"]["name"], "T-__2");
}

#[test]
fn an_echo_that_the_first_release_stored_goes_back() {
    let (sealed, detail) = (json!({"type": "redacted_thinking", "data": "x"}), json!({"type": "reasoning.encrypted"}));
    for protocol in ALL {
        let echo = protocol.pick(
            json!({"openai": [{"reasoning": "hm"}, {"block": detail}]}),
            json!({"anthropic": [{"signature": "sig"}, {"reasoning": "hm"}, {"block": sealed}]}),
            json!({"gemini": [{"signature": "sig"}]}),
        );
        let id = protocol.pick("c", "c", "call#Main-Ping#0");
        let calls = json!([{"id": id, "name": "Main-Ping", "args": {}, "echo": echo}]);
        let messages = [vec![turn("user", "hi")], round(&calls, "pong")].concat();
        let body = sent(protocol, &json!({"tools": tools(), "messages": messages}));
        let expected = protocol.pick(
            json!({"role": "assistant", "content": "", "reasoning_content": "hm", "reasoning_details": [detail],
                "tool_calls": [{"id": "c", "type": "function", "function": {"name": "Main-Ping", "arguments": "{}"}}]}),
            json!({"role": "assistant", "content": [{"type": "thinking", "thinking": "hm", "signature": "sig"}, sealed,
                {"type": "tool_use", "id": "c", "name": "Main-Ping", "input": {}}]}),
            json!({"role": "model",
                "parts": [{"functionCall": {"name": "Main-Ping", "args": {}}, "thoughtSignature": "sig"}]}),
        );
        assert_eq!(body[protocol.pick("messages", "messages", "contents")][1], expected);
    }
}
