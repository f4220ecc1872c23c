//! What is sent, and what comes of a good answer.

use flowc_host::{Host, Mocks};
use flowc_vm::Value;
use serde_json::{Value as Json, json};

use crate::flow::{KEY, agent, ask, keyless, models, run, run_on};
use crate::protocol::ALL;
use crate::protocol::Protocol::{Anthropic, Gemini, OpenAi};
use crate::server::{Response, Server};

#[test]
fn each_protocol_gets_its_own_request_and_streams_its_answer() {
    let node = "a: {type: agent, temperature: 0.5, topP: 0.25, maxTokens: 4000, effort: low, next: done,
      prompts: [{role: system, content: Be brief}, {role: user, content: hi}]}";
    for protocol in ALL {
        let server = Server::giving([protocol.says(&["Hel", "lo"])]);
        let ran = run(models(protocol, &server), node);
        assert_eq!((ran.result(), ran.streamed()), (&json!("Hello"), vec!["Hel", "lo"]));
        assert_eq!(ran.outcome["output"], json!(["Hello"]));
        assert_eq!(ran.tokens(), [11, 7]);

        let [request] = &server.received()[..] else { panic!("not one request") };
        let path = protocol.pick("/chat/completions", "/v1/messages", "/v1beta/models/m:streamGenerateContent?alt=sse");
        assert_eq!(request.path, path);
        let key = &request.headers[protocol.pick("authorization", "x-api-key", "x-goog-api-key")];
        assert_eq!(*key, protocol.pick("Bearer ", "", "").to_owned() + KEY);
        assert_eq!(request.headers.contains_key("anthropic-version"), protocol == Anthropic);
        let body = protocol.pick(
            json!({"model": "m", "stream": true, "stream_options": {"include_usage": true},
                "temperature": 0.5, "top_p": 0.25, "max_tokens": 4000, "reasoning_effort": "low",
                "messages": [{"role": "system", "content": "Be brief"}, {"role": "user", "content": "hi"}]}),
            json!({"model": "m", "stream": true, "temperature": 0.5, "top_p": 0.25, "max_tokens": 4000,
                "thinking": {"type": "enabled", "budget_tokens": 1024},
                "system": "Be brief", "messages": [{"role": "user", "content": "hi"}]}),
            json!({"systemInstruction": {"parts": [{"text": "Be brief"}]},
                "contents": [{"role": "user", "parts": [{"text": "hi"}]}],
                "generationConfig": {"temperature": 0.5, "topP": 0.25, "maxOutputTokens": 4000,
                    "thinkingConfig": {"thinkingBudget": 1000}}}),
        );
        assert_eq!(request.body, body);
    }
}

#[test]
fn a_stream_may_be_split_at_any_byte() {
    for protocol in ALL {
        let mut response = protocol.says(&["naïve ", "😀\n\n\"q\""]);
        response.chunks = response.chunks.concat().into_iter().map(|byte| vec![byte]).collect();
        assert_eq!(run(models(protocol, &Server::giving([response])), &agent("")).result(), "naïve 😀\n\n\"q\"");
    }
}

#[test]
fn a_model_name_is_sent_as_written_and_never_changes_the_protocol() {
    let names = ["gpt-5-codex", "claude-x", "qwen-max", "mistral-medium", "hf.co/a/b:Q4_0", "a::b"];
    for (protocol, name) in [OpenAi, Anthropic].into_iter().flat_map(|protocol| names.map(|name| (protocol, name))) {
        let server = Server::giving([protocol.says(&["ok"])]);
        let choice = format!("{}/{name}", protocol.name()).parse().unwrap();
        assert_eq!(run(keyless(&server).model(choice), &agent("provider: gemini, model: other")).result(), "ok");
        let request = &server.received()[0];
        assert_eq!(request.body["model"], name);
        assert!(request.body.get("reasoning_effort").or(request.body.get("thinking")).is_none());
        assert!(!request.headers.contains_key("authorization") && !request.headers.contains_key("x-api-key"));
    }
}

#[test]
fn the_node_and_the_base_url_decide_the_address() {
    for (protocol, fields, base, path) in [
        (OpenAi, "model: llama", "/v1", "/v1/chat/completions"),
        (OpenAi, "provider: OpenAI, model: claude-x", "/v1/?version=2", "/v1/chat/completions?version=2"),
        (Anthropic, "model: claude-x", "/proxy/", "/proxy/v1/messages"),
        (Anthropic, "provider: anthropic, model: m", "/v1/", "/v1/messages"),
        (Gemini, "model: gemini-x", "/v1beta", "/v1beta/models/gemini-x:streamGenerateContent?alt=sse"),
        (Gemini, "provider: google, model: models/m", "", "/v1beta/models/m:streamGenerateContent?alt=sse"),
        (Gemini, "provider: google, model: '../a?b'", "", "/v1beta/models/..%2Fa%3Fb:streamGenerateContent?alt=sse"),
    ] {
        let server = Server::giving([protocol.says(&["ok"])]);
        let models = keyless(&server).base_url(protocol.provider(), &format!("{}{base}", server.url));
        assert_eq!(run(models, &agent(fields)).result(), "ok");
        assert_eq!(server.received()[0].path, path);
    }
}

#[test]
fn a_lone_system_prompt_is_the_users_turn_where_one_is_needed() {
    for protocol in ALL {
        let server = Server::giving([protocol.says(&["ok"])]);
        run(models(protocol, &server), "a: {type: agent, prompts: [{role: system, content: Greet}], next: done}");
        let turns = protocol.pick(
            json!([{"role": "system", "content": "Greet"}]),
            json!([{"role": "user", "content": "Greet"}]),
            json!([{"role": "user", "parts": [{"text": "Greet"}]}]),
        );
        assert_eq!(server.body(0)[protocol.pick("messages", "messages", "contents")], turns);
    }
}

#[test]
fn a_closed_schema_is_enforced_in_each_providers_way() {
    let node = agent(
        "extract: [{name: id, dataType: number, isRequired: true, extractionPrompt: The order},
          {name: mood, dataType: string, enumValues: [{value: calm}]}]",
    );
    let id = json!({"type": "number", "description": "The order"});
    let schema = |mood: Json, required: Json| {
        let properties = json!({"id": id, "mood": mood});
        json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
    };
    let plain = schema(json!({"type": "string", "enum": ["calm"]}), json!(["id"]));
    let strict = schema(json!({"type": ["string", "null"], "enum": ["calm", null]}), json!(["id", "mood"]));
    for protocol in ALL {
        let server = Server::giving([protocol.says(&["{\"id\": 90071992547", "40993, \"mood\": null}"])]);
        assert_eq!(run(models(protocol, &server), &node).result()["id"], 9_007_199_254_740_993_i64);
        let (field, format) = protocol.pick(
            (
                "response_format",
                json!({"type": "json_schema", "json_schema": {"name": "answer", "strict": true, "schema": strict}}),
            ),
            ("output_config", json!({"format": {"type": "json_schema", "schema": plain}})),
            ("generationConfig", json!({"responseMimeType": "application/json", "responseJsonSchema": plain})),
        );
        assert_eq!(server.body(0)[field], format);
        let prompts = server.body(0)[protocol.pick("messages", "system", "systemInstruction")].to_string();
        assert_eq!(prompts.contains("The order"), protocol == OpenAi, "{prompts}");
    }
}

#[test]
fn a_constraint_that_a_provider_does_not_support_moves_into_the_description() {
    let node = agent(
        r"extract: [{name: minimum, dataType: integer, isRequired: true, description: Stars, maximum: 5},
          {name: tags, isRequired: true, minItems: 1, maxItems: 3, item: {maxLength: 9, pattern: '^[a-z]+$'}},
          {name: word, isRequired: true, pattern: '\bx'}]",
    );
    let bounded = json!({
        "minimum": {"type": "integer", "description": "Stars", "maximum": 5},
        "tags": {"type": "array", "minItems": 1, "maxItems": 3, "items": {
            "type": "string",
            "description": "Maximum length in characters: 9\nMust match the regular expression: ^[a-z]+$",
        }},
        "word": {"type": "string", "description": r"Must match the regular expression: \bx"},
    });
    let described = json!({
        "minimum": {"type": "integer", "description": "Stars\nMaximum: 5"},
        "tags": {"type": "array", "minItems": 1, "description": "Maximum number of items: 3", "items": {
            "type": "string", "description": "Maximum length in characters: 9", "pattern": "^[a-z]+$",
        }},
        "word": bounded["word"],
    });
    for protocol in ALL {
        let server = Server::giving([protocol.says(&[r#"{"minimum": 5, "tags": ["a"], "word": "x"}"#])]);
        assert_eq!(run(models(protocol, &server), &node).result()["minimum"], 5);
        let (schema, properties) = protocol.pick(
            ("/response_format/json_schema/schema", &bounded),
            ("/output_config/format/schema", &described),
            ("/generationConfig/responseJsonSchema", &bounded),
        );
        assert_eq!(server.body(0).pointer(schema).unwrap()["properties"], *properties);
    }
}

#[test]
fn a_schema_that_cannot_be_enforced_is_still_told_to_the_model() {
    let optional =
        |count| (0..count).map(|n| format!("{{name: v{n}, dataType: string}}")).collect::<Vec<_>>().join(",");
    for (variables, is_strict, suits_anthropic) in [
        ("{name: v0}".to_owned(), false, false),
        ("{name: v0, dataType: object}".to_owned(), false, false),
        ("{name: v0, dataType: array}".to_owned(), false, false),
        (optional(24), true, true),
        (optional(25), true, false),
    ] {
        let [openai, anthropic] = [OpenAi, Anthropic].map(|protocol| {
            let server = Server::giving([protocol.says(&["```json\n{}\n```"])]);
            assert_eq!(*run(models(protocol, &server), &agent(&format!("extract: [{variables}]"))).result(), json!({}));
            server.body(0)
        });
        let format = &openai["response_format"]["json_schema"];
        assert_eq!(format["strict"], is_strict, "{variables}");
        assert_eq!(format["schema"]["properties"]["v0"]["items"].is_object(), variables.contains("array"));
        assert_eq!(anthropic.get("output_config").is_some(), suits_anthropic, "{variables}");
        assert_eq!(anthropic["system"].to_string().contains("v0"), !suits_anthropic, "{variables}");
    }
}

#[test]
fn a_gemini_event_with_only_usage_is_no_error() {
    let usage = Gemini.event(json!({"usageMetadata": {"promptTokenCount": 11}}));
    let server = Server::giving([Response::stream(&[vec![usage], Gemini.whole(&["ok"])].concat())]);
    assert_eq!(run(models(Gemini, &server), &agent("")).result(), "ok");
}

#[test]
fn a_server_that_does_not_stream_is_understood() {
    for protocol in ALL {
        let call = json!({"id": "c", "name": "f", "args": {"n": 1}});
        let body = protocol.pick(
            json!({"usage": {"prompt_tokens": 11, "completion_tokens": 7}, "choices": [{"finish_reason": "tool_calls",
                "message": {"content": "Hi", "tool_calls": [{"id": "c", "function": {"name": "f", "arguments": "{\"n\":1}"}}]}}]}),
            json!({"type": "message", "stop_reason": "tool_use", "usage": {"input_tokens": 11, "output_tokens": 7},
                "content": [{"type": "text", "text": "Hi"}, {"type": "tool_use", "id": "c", "name": "f", "input": {"n": 1}}]}),
            json!([{"usageMetadata": {"promptTokenCount": 11, "candidatesTokenCount": 7},
                "candidates": [{"finishReason": "STOP", "content": {"parts": [{"text": "Hi"}, {"functionCall": call}]}}]}]),
        );
        let server = Server::giving([Response::status(200, format!("\n {body:#}"))]);
        let mut answer = ask(&models(protocol, &server), &json!({"messages": [{"role": "user", "content": "hi"}]}));
        answer["toolCalls"][0].as_object_mut().unwrap().remove("echo");
        let model = format!("{}/m", protocol.name());
        let usage = json!({"inputTokens": 11, "outputTokens": 7, "cachedTokens": 0, "model": model});
        assert_eq!(answer, json!({"result": "Hi", "toolCalls": [call], "usage": usage}));
    }
}

#[test]
fn comments_unknown_fields_and_repeated_keys_do_no_harm() {
    let event = r#"data:{"choices": [{"delta": {"content": "no", "content": "ok"}, "finish_reason": "stop"}]}"#;
    let stream = format!("\u{feff}: wait\n\nx-trace: 1\nevent: chunk\n{event}\n\ndata: [DONE]");
    assert_eq!(run(models(OpenAi, &Server::giving([Response::stream(&[stream])])), &agent("")).result(), "ok");
}

#[test]
fn a_blank_answer_is_passed_on_as_empty_text() {
    for protocol in ALL {
        let server = Server::giving([protocol.says(&[])]);
        let answer = ask(&models(protocol, &server), &json!({"messages": [{"role": "user", "content": "hi"}]}));
        assert_eq!((&answer["result"], server.received().len()), (&json!(""), 1));
    }
}

#[test]
fn a_schemas_properties_keep_their_order() {
    for protocol in ALL {
        let server = Server::giving([protocol.says(&["{}"])]);
        run(
            models(protocol, &server),
            &agent("extract: [{name: why, dataType: string}, {name: answer, dataType: string}]"),
        );
        assert!(server.received()[0].text.contains(r#""properties":{"why":"#));
    }
}

#[test]
fn claude_is_asked_to_cache_a_long_prompt_that_will_be_sent_again() {
    let (long, tools) = ("Be kind. ".repeat(500), json!([{"name": "f", "parameters": {"type": "object"}}]));
    for (prompt, tools, is_cached) in [(&*long, &tools, true), ("Be kind.", &tools, false), (&long, &json!([]), false)]
    {
        let server = Server::giving([Anthropic.says(&["ok"])]);
        ask(&models(Anthropic, &server), &json!({"tools": tools, "messages": [{"role": "user", "content": prompt}]}));
        assert_eq!(server.body(0)["cache_control"] == json!({"type": "ephemeral"}), is_cached);
    }
}

#[test]
fn a_run_with_mocks_never_reaches_the_server() {
    let server = Server::giving([OpenAi.says(&["ok"])]);
    let mocks = Mocks::from_value(&Value::from_json("{}").unwrap()).unwrap();
    let ran = run_on(Host::new().models(models(OpenAi, &server)).mocks(mocks), &agent(""));
    assert_eq!((&ran.result()["type"], server.received().len()), (&json!("ModelError"), 0));
}
