//! `toolChoice`, `seed`, `stop` and `options` in each protocol.

use serde_json::{Value as Json, json};

use crate::flow::{agent, ask, models, run};
use crate::history::turn;
use crate::protocol::ALL;
use crate::protocol::Protocol::{Anthropic, Gemini, OpenAi};
use crate::responses;
use crate::server::{Response, Server};
use crate::tools::with_tools;

fn with_choice(choice: &Json) -> Json {
    let tools = ["kb/search", "kb_search"].map(|name| json!({"name": name, "parameters": {"type": "object"}}));
    json!({"tools": tools, "toolChoice": choice, "messages": [turn("user", "hi")]})
}

fn rejection(message: &str) -> Response {
    Response::status(400, json!({"error": {"message": message}}))
}

#[test]
fn each_protocol_gets_the_tool_choice_in_its_own_form() {
    let (name, gemini) = ("kb_search_2", |fields: Json| json!({"functionCallingConfig": fields}));
    for (choice, forms) in [
        (json!("none"), [json!("none"), json!({"type": "none"}), gemini(json!({"mode": "NONE"})), json!("none")]),
        (
            json!("required"),
            [json!("required"), json!({"type": "any"}), gemini(json!({"mode": "ANY"})), json!("required")],
        ),
        (
            json!({"name": "kb/search"}),
            [
                json!({"type": "function", "function": {"name": name}}),
                json!({"type": "tool", "name": name}),
                gemini(json!({"mode": "ANY", "allowedFunctionNames": [name]})),
                json!({"type": "function", "name": name}),
            ],
        ),
    ] {
        for (protocol, form) in ALL.into_iter().zip(&forms) {
            let may_call = choice != "none";
            let server =
                Server::giving([if may_call { protocol.calls(&[(name, "{}")]) } else { protocol.says(&["ok"]) }]);
            let answer = ask(&models(protocol, &server), &with_choice(&choice));
            assert_eq!(answer["toolCalls"][0]["name"] == "kb/search", may_call, "{answer}");
            assert_eq!(&server.body(0)[protocol.pick("tool_choice", "tool_choice", "toolConfig")], form);
        }
        let server = Server::giving([responses::says("ok")]);
        ask(&responses::models(&server), &with_choice(&choice));
        assert_eq!(server.body(0)["tool_choice"], forms[3]);
    }
}

#[test]
fn a_choice_of_a_tool_that_is_not_offered_is_an_error_before_any_request() {
    let server = Server::giving([OpenAi.says(&["ok"])]);
    let answer = ask(&models(OpenAi, &server), &with_choice(&json!({"name": "kb/find"})));
    assert_eq!(answer["error"], "openai/m: toolChoice names `kb/find`, which is not one of the node's tools");
    assert!(answer["permanent"] == true && server.received().is_empty());
}

#[test]
fn a_server_that_ignores_the_choice_is_not_passed_over_in_silence() {
    let server = Server::giving([OpenAi.says(&["ok"])]);
    let ran = run(models(OpenAi, &server), &with_tools("toolChoice: required"));
    assert_eq!(ran.warnings(), ["openai/m: the server ignored toolChoice: the model called no tool"]);
}

#[test]
fn a_server_that_takes_no_tools_name_is_offered_only_that_tool() {
    let llama = OpenAi.says(&["ignored"]).header("server", "llama.cpp");
    for first in [llama, rejection("Invalid tool_choice type: 'object'")] {
        let server = Server::giving([first, OpenAi.calls(&[("kb_search_2", "{}")])]);
        let answer = ask(&models(OpenAi, &server), &with_choice(&json!({"name": "kb/search"})));
        assert_eq!(answer["toolCalls"][0]["name"], "kb/search");
        let body = server.body(1);
        assert_eq!((&body["tool_choice"], body["tools"].as_array().unwrap().len()), (&json!("required"), 1));
    }
}

#[test]
fn a_model_that_cannot_be_forced_is_asked_and_must_comply() {
    let refusal = || rejection(r#"tool_choice: type "tool" and "any" are not supported for this model."#);
    let server = Server::giving([refusal(), Anthropic.calls(&[("Main-Ping", "{}")]), Anthropic.says(&["Done"])]);
    assert_eq!(run(models(Anthropic, &server), &with_tools("toolChoice: required")).result(), "Done");
    let (asked, next) = (server.body(1), server.body(2));
    assert!(asked["tool_choice"].is_null() && asked["system"].to_string().contains("must call one of the tools"));
    assert!(next["system"].is_null() && !next.to_string().contains("signature"), "{next}");

    let server = Server::giving([refusal(), Anthropic.says(&["No"])]);
    run(models(Anthropic, &server), &with_tools("toolChoice: required")).caught("broken", "the model called no tool");
}

#[test]
fn a_forced_call_is_sent_without_what_the_provider_refuses_beside_it() {
    let server = Server::giving([Anthropic.calls(&[("Main-Ping", "{}")]), Anthropic.says(&["Done"])]);
    let ran = run(models(Anthropic, &server), &with_tools("toolChoice: required, effort: high"));
    assert!(server.body(0)["thinking"].is_null() && ran.warnings()[0].contains("effort was left out"));

    for protocol in [OpenAi, Gemini] {
        let server = Server::giving([protocol.calls(&[("Main-Ping", "{}")]), protocol.says(&["{}"])]);
        run(models(protocol, &server), &with_tools("toolChoice: required, extract: [{name: mood, dataType: string}]"));
        let format = protocol.pick("/response_format", "", "/generationConfig/responseMimeType");
        assert_eq!([0, 1].map(|index| server.body(index).pointer(format).is_some()), [false, true]);
    }
}

#[test]
fn the_seed_is_sent_or_else_its_absence_is_reported() {
    for protocol in ALL {
        let server = Server::giving([protocol.says(&["ok"])]);
        let ran = run(models(protocol, &server), &agent("seed: 7"));
        let seed = server.body(0).pointer(protocol.pick("/seed", "/seed", "/generationConfig/seed")).cloned();
        assert_eq!((seed, ran.warnings().len()), if protocol == Anthropic { (None, 1) } else { (Some(json!(7)), 0) });
    }
    let server = Server::giving([responses::says("ok")]);
    assert!(run(responses::models(&server), &agent("seed: 7")).warnings()[0].contains("OPENAI_API=chat"));
}

#[test]
fn the_largest_seed_fits_in_geminis_field() {
    let server = Server::giving([Gemini.says(&["ok"])]);
    run(models(Gemini, &server), &agent("seed: 4294967295"));
    assert_eq!(server.body(0)["generationConfig"]["seed"], i32::MAX);
}

#[test]
fn every_stop_text_ends_the_answer_whichever_the_server_takes() {
    let node = agent(r#"stop: ["\n", "1", "2", "3", "4", "END"]"#);
    for protocol in ALL {
        let cut_off = protocol.closing(protocol.pick("length", "max_tokens", "MAX_TOKENS"));
        let server =
            Server::giving([Response::stream(&[protocol.opening(&["Tea E", "Even E", "ND more"]), cut_off].concat())]);
        let ran = run(models(protocol, &server), &node);
        assert_eq!(
            (ran.result(), &*ran.streamed().concat(), ran.tokens()),
            (&json!("Tea EEven "), "Tea EEven ", [11, 7])
        );
        let sent = protocol.pick(
            json!(["\n", "1", "2", "3"]),
            json!(["1", "2", "3", "4", "END"]),
            json!(["\n", "1", "2", "3", "4"]),
        );
        let field = protocol.pick("/stop", "/stop_sequences", "/generationConfig/stopSequences");
        assert_eq!(server.body(0).pointer(field), Some(&sent));
    }
    for (said, answer) in [("One\nTwo", "One"), ("THE EN", "THE EN")] {
        let server = Server::giving([responses::says(said)]);
        let ran = run(responses::models(&server), &node);
        assert_eq!((ran.result(), &*ran.streamed().concat()), (&json!(answer), answer));
        assert!(server.body(0)["stop"].is_null());
    }
    let refusal = rejection("Unsupported parameter: 'stop' is not supported with this model.");
    let server = Server::giving([refusal, OpenAi.says(&["One\nTwo"])]);
    assert_eq!(run(models(OpenAi, &server), &node).result(), "One");
    assert!(server.body(1)["stop"].is_null());
}

#[test]
fn options_merge_deeply_extend_the_tools_and_can_remove_a_field() {
    let server = Server::giving([Gemini.says(&["ok"])]);
    let options = "options: {generation_config: {top_k: 3}, tools: [{googleSearch: {}}], labels: {my_key: x}}";
    run(models(Gemini, &server), &with_tools(&format!("maxTokens: 9, {options}")));
    let body = server.body(0);
    assert_eq!(body["generationConfig"], json!({"maxOutputTokens": 9, "topK": 3}));
    assert!(body["tools"][0]["functionDeclarations"].is_array() && body["tools"][1] == json!({"googleSearch": {}}));
    assert_eq!(body["labels"], json!({"my_key": "x"}));

    let server = Server::giving([OpenAi.says(&["ok"])]);
    run(models(OpenAi, &server), &agent("options: {stream_options: null, min_p: 0.5}"));
    assert_eq!(server.body(0), json!({"model": "m", "messages": [turn("user", "hi")], "stream": true, "min_p": 0.5}));
}

#[test]
fn options_cannot_break_the_protocol() {
    for (protocol, options, words) in [
        (OpenAi, json!({"stream": false}), "cannot set `stream`"),
        (OpenAi, json!({"n": 2}), "several answers"),
        (OpenAi, json!({"tools": null}), "must be a list"),
        (Anthropic, json!({"messages": []}), "cannot set `messages`"),
        (Gemini, json!({"system_instruction": {}}), "cannot set `systemInstruction`"),
    ] {
        let server = Server::giving([protocol.says(&["ok"])]);
        let answer = ask(&models(protocol, &server), &json!({"options": options, "messages": [turn("user", "hi")]}));
        assert!(answer["error"].to_string().contains(words) && server.received().is_empty(), "{answer}");
    }
}
