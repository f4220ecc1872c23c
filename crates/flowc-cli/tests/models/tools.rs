//! Entries as a model's tools.

use serde_json::json;

use crate::flow::{agent, keyless, models, run};
use crate::protocol::ALL;
use crate::protocol::Protocol::{Anthropic, Gemini, OpenAi};
use crate::server::Server;

fn with_tools(fields: &str) -> String {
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
        assert_eq!(ran.outcome["usage"], json!({"inputTokens": 22, "outputTokens": 14}));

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
