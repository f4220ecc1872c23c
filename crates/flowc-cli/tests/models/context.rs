//! A full context gets the reason `context`, on every route. `flowc-host` has unit tests of each server's wording.

use flowc_host::Host;
use flowc_vm::{Answer, Object, RequestKind};
use serde_json::{Value as Json, json};

use crate::flow::{agent, ask, models, run_on};
use crate::protocol::Protocol::{Anthropic, OpenAi};
use crate::protocol::{ALL, Protocol};
use crate::server::{Response, Server};

/// The answer to one short message, after checking that it took one request.
fn answer(protocol: Protocol, response: Response) -> Json {
    let server = Server::giving([response]);
    let answer = ask(&models(protocol, &server), &json!({"messages": [{"role": "user", "content": "hi"}]}));
    assert_eq!(server.received().len(), 1, "{answer}");
    answer
}

#[track_caller]
fn assert_full(answer: &Json) {
    assert_eq!((&answer["details"]["reason"], &answer["permanent"]), (&json!("context"), &json!(true)), "{answer}");
}

#[test]
fn it_is_recognised_under_any_status_and_inside_a_stream() {
    for protocol in ALL {
        let error = |status| protocol.error(status, "some_error", "prompt is too long: 9 tokens > 8 maximum");
        for status in [400, 422, 500] {
            assert_full(&answer(protocol, Response::status(status, error(status)).header("x-should-retry", "true")));
        }
        assert_full(&answer(protocol, Response::status(200, error(400))));
        assert_full(&answer(protocol, Response::stream(&[protocol.event(error(500))])));
        assert_full(&answer(protocol, Response::status(413, "<html>")));
    }
    let wrapped = json!({"error": {"message": "Provider returned error", "metadata": {"raw": "Input is too long"}}});
    assert_full(&answer(OpenAi, Response::status(400, wrapped)));
    let old_llama = "error: {\"message\": \"the request exceeds the available context size\"}\n\ndata: [DONE]\n\n";
    assert_full(&answer(OpenAi, Response::stream(&[old_llama.to_owned()])));
    let full = [Anthropic.opening(&[]), Anthropic.closing("model_context_window_exceeded")].concat();
    assert_full(&answer(Anthropic, Response::stream(&full)));
}

#[test]
fn a_limit_on_tokens_per_minute_or_on_output_is_something_else() {
    for (status, message, reason) in [
        (413, "Rate limit reached on tokens per min (TPM): Limit 6000, Used 5000, Requested 2000", "rateLimit"),
        (400, "The response was filtered: content_filter", "refused"),
        (400, "max_tokens is too large: 90000. This model supports at most 16384 completion tokens.", "request"),
    ] {
        let answer = answer(OpenAi, Response::status(status, OpenAi.error(status, "some_error", message)));
        assert_eq!(answer["details"]["reason"], reason);
    }
}

#[test]
fn an_embedders_own_model_gets_the_reason_unless_it_gave_one() {
    let full = || Answer::error("BadRequestError: This model's maximum context length is 8192 tokens.");
    for (error, reason) in [
        (full(), json!("context")),
        (Answer::error("failed").details(Object::from([("status", 413.into())])), json!("context")),
        (full().details(Object::from([("reason", "mine".into())])), json!("mine")),
        (Answer::error("the GPU is busy"), Json::Null),
    ] {
        for settles_early in [false, true] {
            let error = error.clone();
            let host = Host::new().serve(RequestKind::Model, move |call| {
                if settles_early {
                    call.finish(error.clone());
                }
                std::future::ready(error.clone())
            });
            assert_eq!(run_on(host, &agent("")).result()["details"]["reason"], reason);
        }
    }
}
