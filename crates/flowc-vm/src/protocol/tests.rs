//! Checks that the typed protocol and its JSON form say the same thing.
//!
//! The properties use a fixed seed, and spell the JSON keys independently of the code under test.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;
use serde_json::{Value as Json, json};

use super::*;
use crate::wire::{Format, Wire};
use crate::{Object, Program, Run, Start, Value};

const FLOW: &str = "nodes:
  main: {type: start, label: Main, next: call}
  call: {type: tool, name: ping, timeoutMs: 50, retry: {attempts: 2, backoffMs: 70}, next: done}
  done: {type: end}";

fn program() -> Program {
    let mut sources = flowc_compiler::Sources::new();
    sources.add_flow("Test.flow.yaml", FLOW);
    // The compiler links another build of this crate, so the program crosses over as bytes.
    Program::from_bytes(&flowc_compiler::compile(&sources).unwrap().program.to_bytes()).unwrap()
}

fn value(json: &Json) -> Value {
    Value::from_json(&json.to_string()).unwrap()
}

/// JSON text, in which the order of keys counts.
fn text(value: &Value) -> String {
    value.to_json().unwrap()
}

/// An object with its keys in the given order.
fn object<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    Object::from_iter(fields).into()
}

fn word() -> impl Strategy<Value = String> {
    "[a-zé\" ]{0,12}"
}

fn data() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::NULL),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        word().prop_map(Value::from),
    ];
    leaf.prop_recursive(2, 8, 3, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..3).prop_map(Value::from),
            vec((word(), inner), 0..3).prop_map(|fields| Object::from_iter(fields).into()),
        ]
    })
}

fn record() -> impl Strategy<Value = Value> {
    vec((word(), data()), 0..3).prop_map(|fields| Object::from_iter(fields).into())
}

fn list(item: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
    vec(item, 0..3).prop_map(Value::from)
}

fn tool_call() -> impl Strategy<Value = Value> {
    (option::of(word()), word(), data(), option::of(record())).prop_map(|(id, name, args, echo)| {
        let fields = [("id", id.map(Value::from)), ("name", Some(name.into())), ("args", Some(args)), ("echo", echo)];
        object(fields.into_iter().filter_map(|(key, value)| Some((key, value?))))
    })
}

fn text_message() -> impl Strategy<Value = Value> {
    (select(&["system", "user", "assistant"][..]), word())
        .prop_map(|(role, content)| object([("role", role.into()), ("content", content.into())]))
}

fn message() -> impl Strategy<Value = Value> {
    prop_oneof![
        text_message(),
        (word(), vec(tool_call(), 1..3)).prop_map(|(content, calls)| {
            object([("role", "assistant".into()), ("content", content.into()), ("toolCalls", calls.into())])
        }),
        (word(), word(), word()).prop_map(|(id, name, content)| {
            let fields = [("toolCallId", id), ("name", name), ("content", content)];
            object([("role", "tool".into())].into_iter().chain(fields.map(|(key, text)| (key, text.into()))))
        }),
    ]
}

/// Any valid answer, with its fields in any order, including fields that have no effect on its kind.
fn answer() -> impl Strategy<Value = Value> {
    fn field(key: &'static str, value: impl Strategy<Value = Value> + 'static) -> BoxedStrategy<(&'static str, Value)> {
        value.prop_map(move |value| (key, value)).boxed()
    }
    let flag = || any::<bool>().prop_map(Value::from);
    let count = || (0..i64::MAX).prop_map(Value::from);
    let keys = || list(word().prop_map(Value::from));
    let usage = (count(), count(), any::<bool>()).prop_flat_map(|(input, output, has_more)| {
        let more = has_more.then(|| ("cachedTokens", 1.into()));
        Just([("inputTokens", input), ("outputTokens", output)].into_iter().chain(more).collect::<Vec<_>>())
            .prop_shuffle()
            .prop_map(object)
    });
    let body = prop_oneof![
        vec![field("result", data())],
        vec![field("error", word().prop_map(Value::from))],
        vec![field("toolCalls", list(tool_call()))],
        vec![field("result", data()), field("toolCalls", list(tool_call()))],
    ];
    let optional = vec![
        field("details", record()),
        field("limit", flag()),
        field("permanent", flag()),
        field("missingSetup", flag()),
        field("retryAfterMs", count()),
        field("writes", record()),
        field("deletes", keys()),
        field("sessionWrites", record()),
        field("sessionDeletes", keys()),
        field("sessionReads", prop_oneof![keys(), Just(Value::from(true))]),
        field("turns", list(text_message())),
        field("usage", usage),
        field("nowMs", any::<i64>().prop_map(Value::from)),
        field("utcOffsetMinutes", (-40_000_i64..40_000).prop_map(Value::from)),
    ];
    (body, optional.prop_flat_map(|all| subsequence(all, 0..=14)))
        .prop_flat_map(|(body, optional)| Just([body, optional].concat()).prop_shuffle())
        .prop_map(object)
}

/// A request with this payload, after checking that its envelope survives a trip through JSON.
fn request(kind: &str, payload: &Value) -> Request {
    static PROGRAM: std::sync::LazyLock<Program> = std::sync::LazyLock::new(program);
    let json = object([
        ("id", "7".into()),
        ("kind", kind.into()),
        ("flow", "Test-Main".into()),
        ("node", "call".into()),
        ("branch", 2.into()),
        ("attempt", 3.into()),
        ("key", "run:1".into()),
        ("payload", payload.clone()),
    ]);
    let request = Request::from_value(&PROGRAM, &json).unwrap();
    assert_eq!(text(&request.to_value()), text(&json));
    assert_eq!(serde_json::to_string(&request).unwrap(), serde_json::to_string(&json).unwrap());
    request
}

const FORMAT: Format = Format { magic: *b"answer", version: 1, what: "answer" };

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(14), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_message_is_rebuilt_from_its_role_and_parts(json in message()) {
        let message = Message::new(&json);
        let rebuilt = MessageBuf::new(message.role(), message.parts());
        prop_assert_eq!(serde_json::to_string(&rebuilt).unwrap(), serde_json::to_string(&message).unwrap());
        prop_assert_eq!(text(&rebuilt.into()), text(&json));
    }

    #[test]
    fn an_answer_is_written_exactly_as_it_was_read(json in answer()) {
        let answer = Answer::from_value(&json).unwrap();
        prop_assert_eq!(text(&answer.to_value()), text(&json));
        prop_assert_eq!(serde_json::to_string(&answer).unwrap(), serde_json::to_string(&json).unwrap());
        prop_assert_eq!(text(&answer.clone().map_data(|data| Some(data.clone())).unwrap().to_value()), text(&json));

        // The second value is shared, so it is written as a number that must count the answer.
        let shared = Value::from("a text that is long enough to be shared");
        let stored = (answer, (shared.clone(), shared.clone()));
        let bytes = FORMAT.encode(0, |encoder| stored.encode(encoder));
        let (restored, others): (Answer, (Value, Value)) = FORMAT.decode(&bytes, |decoder| decoder.read()).unwrap();
        prop_assert_eq!(text(&restored.to_value()), text(&json));
        prop_assert_eq!(others, stored.1);
    }

    #[test]
    fn the_typed_fields_of_an_answer_match_its_json(json in answer()) {
        let answer = Answer::from_value(&json).unwrap();
        let at = |key| json.get(key).unwrap_or(&Value::NULL);
        let is_true = |key| at(key).as_bool() == Some(true);
        let keys = |keys: &[String]| keys.iter().map(|key| Value::from(key.as_str())).collect::<Vec<_>>();
        let items = |key| at(key).as_array().unwrap_or_default().to_vec();
        let entries = |key| at(key).as_object().cloned().unwrap_or_default();
        prop_assert_eq!(answer.unix_ms(), at("nowMs").as_i64());
        prop_assert_eq!(answer.utc_offset_minutes(), at("utcOffsetMinutes").as_i64().and_then(|minutes| minutes.try_into().ok()));
        prop_assert_eq!(answer.token_usage().map(|usage| usage.output_tokens as i64), at("usage").get("outputTokens").and_then(Value::as_i64));
        prop_assert_eq!(answer.as_result(), json.get("error").is_none().then(|| at("result")));
        match answer.body() {
            AnswerBody::Result(_) => prop_assert!(["toolCalls", "writes", "turns"].iter().all(|key| json.get(key).is_none())),
            AnswerBody::ToolCalls(calls) => {
                prop_assert_eq!(calls.calls().map(|call| call.to_value()).collect::<Vec<_>>(), items("toolCalls"));
            }
            AnswerBody::Error(error) => {
                prop_assert_eq!(Some(error.message()), at("error").as_str());
                prop_assert_eq!(error.details(), &entries("details"));
                let flags = [error.is_limit(), error.is_permanent(), error.is_missing_setup()];
                prop_assert_eq!(flags, ["limit", "permanent", "missingSetup"].map(is_true));
                prop_assert_eq!(error.retry_after_ms().map(|delay| delay as i64), at("retryAfterMs").as_i64());
            }
            AnswerBody::Script(script) => {
                let ScriptChanges { dictionary, session, session_reads, messages } = &script.changes;
                prop_assert_eq!((&dictionary.writes, keys(&dictionary.deletes)), (&entries("writes"), items("deletes")));
                prop_assert_eq!((&session.writes, keys(&session.deletes)), (&entries("sessionWrites"), items("sessionDeletes")));
                match session_reads {
                    SessionReads::All => prop_assert!(is_true("sessionReads")),
                    SessionReads::Keys(read) => prop_assert_eq!(keys(read), items("sessionReads")),
                }
                prop_assert_eq!(messages.iter().cloned().map(Value::from).collect::<Vec<_>>(), items("turns"));

                let rebuilt = Answer::script(script.result.clone(), script.changes.clone()).unwrap().to_value();
                match Answer::from_value(&rebuilt).unwrap().body() {
                    AnswerBody::Script(again) => prop_assert_eq!(again, script),
                    _ => prop_assert_eq!(&script.changes, &ScriptChanges::default()),
                }
            }
        }
    }

    #[test]
    fn builders_change_an_answer_as_inserting_their_keys_would(json in answer(), now: i64, offset: i16, tokens: u32) {
        let built = Answer::from_value(&json).unwrap().usage(tokens.into(), 1).at(now).missing_setup().utc_offset(offset);
        let mut expected = json.into_object().unwrap();
        expected.insert("usage", object([("inputTokens", tokens.into()), ("outputTokens", 1.into())]));
        expected.insert("nowMs", now.into());
        expected.insert("permanent", true.into());
        expected.insert("missingSetup", true.into());
        expected.insert("utcOffsetMinutes", i64::from(offset).into());
        prop_assert_eq!(text(&built.to_value()), text(&expected.into()));
    }

    #[test]
    fn a_model_request_is_rebuilt_from_its_view(
        (provider, model, session, request_id) in (word(), word(), word(), word()),
        (temperature, top_p, max_tokens, say) in (0..200, 0..100, 1..i64::MAX, any::<bool>()),
        effort in "none|minimal|low|medium|high|xhigh|max|[1-9][0-9]{0,4}|[a-z]{1,6}",
        tools in vec((word(), word(), record()), 0..3),
        schema in record(),
        messages in vec(message(), 0..4),
    ) {
        let number = |number: f64| Value::from_f64(number).unwrap();
        let tools = tools.into_iter().map(|(name, description, parameters)| {
            object([("name", name.into()), ("description", description.into()), ("parameters", parameters)])
        });
        let keys = ["provider", "model", "temperature", "topP", "maxTokens", "effort", "tools", "schema", "sessionId",
            "requestId", "messages", "say"];
        let payload = object(keys.into_iter().zip([
            provider.into(), model.into(), number(f64::from(temperature) / 100.0), number(f64::from(top_p) / 100.0),
            max_tokens.into(), effort.into(), tools.collect(), schema, session.into(), request_id.into(),
            messages.into(), say.into(),
        ]));
        let request = request("model", &payload);
        let RequestBody::Model(view) = request.body() else { panic!("{request:?}") };
        let rebuilt = object(keys.into_iter().zip([
            view.provider().unwrap().into(), view.model().unwrap().into(), number(view.temperature().unwrap()),
            number(view.top_p().unwrap()), Value::count(view.max_tokens().unwrap()),
            view.effort().unwrap().to_string().into(), view.tools().map(|tool| tool.to_value()).collect(),
            view.schema().unwrap().clone(), view.session_id().into(), view.request_id().into(),
            view.messages().map(|message| MessageBuf::new(message.role(), message.parts()).into()).collect(),
            view.say().into(),
        ]));
        prop_assert_eq!(text(&rebuilt), text(&payload));
    }

    #[test]
    fn an_http_request_is_rebuilt_from_its_view(
        (method, url, query, body) in (word(), word(), record(), option::of(data())),
        headers in vec((word(), word(), option::of((word(), option::of(vec(data(), 0..3))))), 0..3),
    ) {
        let secret = |name: &str, prefix: &str, origins: Option<Vec<Value>>| {
            let origins = origins.map(|origins| ("origins", origins.into()));
            object([("secret", name.into()), ("prefix", prefix.into())].into_iter().chain(origins))
        };
        let build = |fields: [Value; 4], body: Option<Value>| {
            object(["method", "url", "query", "headers"].into_iter().zip(fields).chain(body.map(|body| ("json", body))))
        };
        let headers = headers.iter().map(|(name, text, hidden)| match hidden {
            Some((prefix, origins)) => (name.as_str(), secret(text, prefix, origins.clone())),
            None => (name.as_str(), text.as_str().into()),
        });
        let payload = build([method.into(), url.into(), query, object(headers)], body);
        let request = request("http", &payload);
        let RequestBody::Http(view) = request.body() else { panic!("{request:?}") };
        let headers = view.headers().map(|(name, header)| match header {
            HeaderValue::Text(text) => (name, text.into()),
            HeaderValue::Secret(header) => (name, secret(header.name, header.prefix, header.origins.map(<[_]>::to_vec))),
        });
        let query = object(view.query().map(|(name, value)| (name, value.clone())));
        let rebuilt = build([view.method().into(), view.url().into(), query, object(headers)], view.json().cloned());
        prop_assert_eq!(text(&rebuilt), text(&payload));
    }

    #[test]
    fn tool_ask_and_script_requests_are_rebuilt_from_their_views(
        (name, to, now, offset) in (word(), option::of(word()), any::<i64>(), any::<i16>()),
        stores in [record(), record(), record(), record()],
        (shown, expects, transcript) in (data(), list(record()), list(text_message())),
    ) {
        let payload = object([("name", name.as_str().into()), ("args", shown.clone())]);
        let tool = request("tool", &payload);
        let RequestBody::Tool(view) = tool.body() else { panic!("{tool:?}") };
        prop_assert_eq!(object([("name", view.name().into()), ("args", view.args().clone())]), payload);

        let keys = ["prompt", "to", "data", "expects"];
        let to_value = to.clone().map(Value::from).unwrap_or_default();
        let payload = object(keys.into_iter().zip([name.as_str().into(), to_value, shown, expects]));
        let ask = request("ask", &payload);
        let RequestBody::Ask(view) = ask.body() else { panic!("{ask:?}") };
        let to_value = view.to().map(Value::from).unwrap_or_default();
        let fields = [view.prompt().into(), to_value, view.data().clone(), view.expects().to_vec().into()];
        prop_assert_eq!(object(keys.into_iter().zip(fields)), payload);
        prop_assert_eq!(ask.is_for_user(), to.is_none());

        let keys = ["props", "dictionary", "session", "flowContext", "transcript", "module", "now"];
        let time = |now: i64, offset: i16| object([("unixMs", now.into()), ("utcOffsetMinutes", i64::from(offset).into())]);
        let payload = object(keys.into_iter().zip(stores.into_iter().chain([transcript, name.into(), time(now, offset)])));
        let script = request("script", &payload);
        let RequestBody::Script(view) = script.body() else { panic!("{script:?}") };
        let stores = [view.props(), view.dictionary(), view.session(), view.flow_context(), view.transcript()];
        let others = [view.module().into(), time(view.unix_ms().unwrap(), view.utc_offset_minutes().unwrap())];
        prop_assert_eq!(object(keys.into_iter().zip(stores.into_iter().cloned().chain(others))), payload);
    }
}

#[test]
fn a_timer_says_what_it_is_for_before_and_after_a_restore() {
    let program = program();
    let timers = |run: &Run| {
        let of = |run: &Run| Vec::from_iter(run.pending().filter_map(Request::as_timer));
        assert_eq!(of(&Run::restore(&program, &run.snapshot()).unwrap()), of(run));
        of(run)
    };
    let mut run = program.start("Test-Main", Start::new()).unwrap();
    run.advance();
    let call = run.pending().next().unwrap().id();
    let timeout = TimerRequest { delay_ms: 50, purpose: TimerPurpose::Timeout(call) };
    assert_eq!(timers(&run), [timeout]);

    // The answer has been given but not applied, so only the timer is still open.
    run.answer(call, Answer::error("busy")).unwrap();
    assert_eq!(timers(&run), [timeout]);

    run.advance();
    assert_eq!(timers(&run), [TimerRequest { delay_ms: 70, purpose: TimerPurpose::RetryBackoff }]);
    let json = run.pending().next().unwrap().to_value();
    assert_eq!(Request::from_value(&program, &json).unwrap_err(), InvalidRequest::Timer);
}

#[test]
fn changed_copies_touch_only_requests_of_their_kind() {
    let payload = value(&json!({"model": "a", "dictionary": {}, "session": {}, "transcript": [], "now": {}}));
    let changed = |kind| {
        let request = request(kind, &payload).with_model("p", "b").with_time_zone("UTC").without_stores();
        serde_json::to_value(request.without_clock().payload()).unwrap()
    };
    assert_eq!(value(&changed("tool")), payload);
    assert_eq!(changed("script"), json!({"model": "a", "timeZone": "UTC"}));
    assert_eq!(
        changed("model"),
        json!({"model": "b", "provider": "p", "dictionary": {}, "session": {}, "transcript": [], "now": {}})
    );
}

#[test]
fn an_answer_is_stored_as_the_bytes_of_its_json_object() {
    let json = r#"{"error": "a message that needs an allocation", "details": {"status": 503}, "nowMs": 5}"#;
    let answer = Answer::from_value(&Value::from_json(json).unwrap()).unwrap();
    let object = Value::from_json(json).unwrap().into_object().unwrap();
    assert_eq!(FORMAT.encode(0, |encoder| answer.encode(encoder)), FORMAT.encode(0, |encoder| object.encode(encoder)));
}

#[test]
fn each_kind_of_invalid_answer_has_its_own_error() {
    let error = |json| Answer::from_value(&value(&json)).unwrap_err();
    assert!(matches!(error(json!([])), InvalidAnswer::NotAnObject { .. }));
    assert_eq!(error(json!({"result": 1, "reslut": 1})), InvalidAnswer::UnknownField("reslut".to_owned()));
    assert_eq!(error(json!({"error": 1})), InvalidAnswer::WrongType { field: "error", expected: "text" });
    assert_eq!(error(json!({"nowMs": 1})), InvalidAnswer::MissingBody);
    assert_eq!(error(json!({"error": "", "toolCalls": []})), InvalidAnswer::ErrorWithResult);
}

#[test]
fn map_data_leaves_the_structure_alone() {
    let mask = |json| {
        let answer = Answer::from_value(&value(&json)).unwrap().map_data(|_| Some("*".into()));
        answer.map(|answer| serde_json::to_value(answer).unwrap())
    };
    assert_eq!(
        mask(json!({"error": "x", "details": {"status": 503, "body": "x"}, "retryAfterMs": 5})),
        Ok(json!({"error": "*", "details": {"status": 503, "body": "*"}, "retryAfterMs": 5}))
    );
    assert_eq!(
        mask(json!({"result": 1, "deletes": ["x"], "turns": [{"role": "user", "content": "x"}]})),
        Ok(json!({"result": "*", "deletes": ["x"], "turns": [{"role": "user", "content": "*"}]}))
    );
    assert!(matches!(mask(json!({"result": 1, "writes": {}})), Err(InvalidAnswer::WrongType { field: "writes", .. })));
}
