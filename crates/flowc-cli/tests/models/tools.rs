//! Entries as a model's tools.

use serde_json::json;

use crate::flow::{agent, keyless, models, run};
use crate::protocol::Protocol::{Anthropic, Gemini, OpenAi};
use crate::protocol::{ALL, block, deltas, part};
use crate::server::{Response, Server};

pub fn with_tools(fields: &str) -> String {
    agent(&format!("tools: [Main-Café crème, Main-Ping], {fields}"))
        + "
  order: {type: start, label: Café crème, description: Orders one, next: ordered,
    params: [{name: id, dataType: number, isRequired: true}]}
  ordered: {type: end, return: '{ id + 1 }'}
  ping: {type: start, label: Ping, next: pong}
  pong: {type: end, return: pong}"
}

#[test]
fn calls_run_their_entries_and_go_back_with_the_models_signed_thoughts() {
    let (name, arguments) = ("Main-Caf__cr_me", r#"{"id":9007199254740993}"#);
    let (input, output) = (json!({"id": 9_007_199_254_740_993_i64}), "9007199254740994");
    for protocol in ALL {
        let server =
            Server::giving([protocol.calls(&[(name, arguments), ("Main-Ping", "")]), protocol.says(&["Done"])]);
        let ran = run(models(protocol, &server), &with_tools(""));
        assert_eq!((ran.result(), ran.streamed()), (&json!("Done"), vec!["Done"]));
        assert_eq!(ran.tokens(), [22, 14]);

        let body = server.body(0);
        let tool =
            body.pointer(protocol.pick("/tools/0/function", "/tools/0", "/tools/0/functionDeclarations/0")).unwrap();
        assert_eq!((&tool["name"], &tool["description"]), (&json!(name), &json!("Orders one")));
        let parameters = &tool[protocol.pick("parameters", "input_schema", "parametersJsonSchema")];
        assert_eq!(parameters["properties"], json!({"id": {"type": "number"}}));

        let turns = protocol.pick(
            json!([
                {"role": "user", "content": "hi"},
                {"role": "assistant", "content": "", "reasoning_content": "hm", "tool_calls": [
                    {"type": "function", "id": "c0", "function": {"name": name, "arguments": arguments}},
                    {"type": "function", "id": "c1", "function": {"name": "Main-Ping", "arguments": "{}"}}]},
                {"role": "tool", "tool_call_id": "c0", "content": output},
                {"role": "tool", "tool_call_id": "c1", "content": "pong"},
            ]),
            json!([
                {"role": "user", "content": "hi"},
                {"role": "assistant", "content": [
                    {"type": "thinking", "thinking": "hm", "signature": "sig"},
                    {"type": "redacted_thinking", "data": "sealed"},
                    {"type": "tool_use", "id": "c0", "name": name, "input": input},
                    {"type": "tool_use", "id": "c1", "name": "Main-Ping", "input": {}}]},
                {"role": "user", "content": [
                    {"type": "tool_result", "tool_use_id": "c0", "content": output},
                    {"type": "tool_result", "tool_use_id": "c1", "content": "pong"}]},
            ]),
            json!([
                {"role": "user", "parts": [{"text": "hi"}]},
                {"role": "model", "parts": [
                    {"functionCall": {"name": name, "args": input}, "thoughtSignature": "sig"},
                    {"functionCall": {"name": "Main-Ping", "args": {}}}]},
                {"role": "user", "parts": [
                    {"functionResponse": {"name": name, "response": {"name": name, "content": output}}},
                    {"functionResponse": {"name": "Main-Ping", "response": {"name": "Main-Ping", "content": "pong"}}}]},
            ]),
        );
        assert_eq!(server.body(1)[protocol.pick("messages", "messages", "contents")], turns);
    }
}

#[test]
fn a_model_is_told_of_a_made_up_tool_and_of_broken_arguments() {
    for protocol in [OpenAi, Anthropic] {
        let calls = protocol.calls(&[("no such", "{}"), ("Main-Ping", "{\"id\": ")]);
        let server = Server::giving([calls, protocol.says(&["Sorry"])]);
        assert_eq!(run(models(protocol, &server), &with_tools("")).result(), "Sorry");
        let turns = server.body(1)["messages"].to_string();
        for words in ["\"no_such\"", "there is no tool named", "the arguments must be a JSON object"] {
            assert!(turns.contains(words), "{turns}");
        }
    }
}

#[test]
fn a_model_that_asks_for_tools_for_ever_ends_at_the_handler() {
    for protocol in ALL {
        let server = Server::giving([protocol.calls(&[("Main-Ping", "{}")])]);
        let ran = run(models(protocol, &server), &with_tools("maxToolRounds: 3"));
        assert_eq!((&ran.result()["type"], server.received().len()), (&json!("ModelError"), 4));
        assert!(ran.result()["message"].to_string().contains("maxToolRounds"));
    }
}

#[test]
fn only_a_gemini_that_takes_both_gets_a_schema_beside_tools() {
    for (model, takes_both) in [("gemini-2.5-flash", false), ("gemini-3-flash", true)] {
        let server = Server::giving([Gemini.says(&["{}"])]);
        run(keyless(&server), &with_tools(&format!("model: {model}, extract: [{{name: verdict, dataType: string}}]")));
        assert_eq!(server.body(0)["generationConfig"].to_string().contains("verdict"), takes_both);
        assert_eq!(server.body(0)["systemInstruction"].to_string().contains("verdict"), !takes_both);
    }
}

#[test]
fn a_streamed_call_runs_once_whatever_its_index() {
    let call = |id: &str, index: Option<i64>| {
        let function = json!({"name": "Main-Caf__cr_me", "arguments": format!("{{\"id\": {id}}}")});
        json!({"tool_calls": [{"index": index, "id": format!("c{id}"), "function": function}]})
    };
    for (calls, stop, results) in [
        (vec![call("1", None)], "stop", vec!["2"]),
        (vec![call("1", Some(1))], "tool_calls", vec!["2"]),
        (vec![call("1", Some(0)), call("1", Some(0))], "tool_calls", vec!["2"]),
        (vec![call("1", Some(0)), call("5", Some(0))], "tool_calls", vec!["2", "6"]),
        (vec![call("1", Some(-1)), call("5", Some(i64::MAX))], "tool_calls", vec!["2", "6"]),
    ] {
        let server = Server::giving([deltas(calls, stop), OpenAi.says(&["Done"])]);
        assert_eq!(run(models(OpenAi, &server), &with_tools("")).result(), "Done");
        let body = server.body(1);
        let sent: Vec<_> = body["messages"].as_array().unwrap()[2..].iter().map(|turn| &turn["content"]).collect();
        assert_eq!(sent, results);
    }
}

#[test]
fn an_integer_beyond_64_bits_keeps_its_digits_both_ways() {
    let digits = "123456789012345678901234567890";
    for protocol in ALL {
        // One digit stands for them all here, since `serde_json` would round the number.
        let mut calls = protocol.calls(&[("Main-Ping", r#"{"n":[9]}"#)]);
        calls.chunks = vec![String::from_utf8(calls.chunks.concat()).unwrap().replace('9', digits).into_bytes()];
        let server = Server::giving([calls, protocol.says(&["Done"])]);
        run(models(protocol, &server), &with_tools(""));
        assert!(server.received()[1].text.contains(&format!(":[{digits}]")), "{}", server.received()[1].text);
    }
}

#[test]
fn opaque_fields_go_back_on_the_call_and_on_its_message() {
    let detail = |text, signature| json!({"type": "reasoning.text", "index": 0, "text": text, "signature": signature});
    let sealed = json!({"type": "reasoning.encrypted", "index": 0, "data": "sealed"});
    let call = json!({"id": "functions.ping:0", "type": "function", "extra_content": {"google": {"signature": "s"}},
        "function": {"name": "Main-Ping", "arguments": "{}", "note": "n"}});
    let stream = [
        json!({"channel": "analysis", "reasoning": "ha", "reasoning_details": [detail("ha", "")]}),
        json!({"channel": "analysis", "reasoning": "ha", "reasoning_details": [detail("ha", "")]}),
        json!({"reasoning": null, "reasoning_details": [detail("", "sig"), sealed]}),
        json!({"tool_calls": [call]}),
    ];
    let server = Server::giving([deltas(stream, "tool_calls"), OpenAi.says(&["Done"])]);
    run(models(OpenAi, &server), &with_tools(""));
    let message = json!({"role": "assistant", "content": "", "channel": "analysis", "reasoning": "haha",
        "reasoning_details": [detail("haha", "sig"), sealed], "tool_calls": [call]});
    assert_eq!(server.body(1)["messages"][1], message);
}

#[test]
fn claudes_blocks_go_back_in_their_order() {
    let thought = |signature| json!({"type": "thinking", "thinking": "", "signature": signature});
    let text = |text| json!({"type": "text", "text": text});
    let call = |id| json!({"type": "tool_use", "id": id, "name": "Main-Ping", "input": {}});
    let blocks = [thought("1"), text("First"), call("a"), thought("2"), text("Next"), call("b"), text("Wait")];
    let events = blocks.iter().enumerate().flat_map(|(index, start)| block(index, start.clone(), []));
    let stream = Response::stream(&events.chain(Anthropic.closing("tool_use")).collect::<Vec<_>>());
    let server = Server::giving([stream, Anthropic.says(&["Done"])]);
    run(models(Anthropic, &server), &with_tools(""));
    assert_eq!(server.body(1)["messages"][1]["content"], json!(blocks));
}

#[test]
fn geminis_signatures_and_ids_go_back_on_their_parts() {
    let parts = [
        json!({"text": "Wait", "thoughtSignature": "1"}),
        json!({"functionCall": {"id": "a", "name": "Main-Ping", "args": {}}, "thoughtSignature": "2"}),
    ];
    let stream = Response::stream(&[parts.clone().map(part).to_vec(), Gemini.closing("STOP")].concat());
    let server = Server::giving([stream, Gemini.says(&["Done"])]);
    run(models(Gemini, &server), &with_tools(""));
    assert_eq!(server.body(1)["contents"][1]["parts"], json!(parts));
    assert_eq!(server.body(1)["contents"][2]["parts"][0]["functionResponse"]["id"], "a");
}
