//! Each way in which a call fails, and whether it is tried again.

use std::time::Duration;

use serde_json::json;

use crate::flow::{KEY, ONCE, Ran, agent, keyless, models, run};
use crate::protocol::Protocol::{Anthropic, Gemini, OpenAi};
use crate::protocol::{ALL, Protocol, delta};
use crate::server::{Ending, Response, Server};

/// Runs a node that may try twice against a server that always gives this response, and counts the tries.
fn twice(protocol: Protocol, response: Response) -> (Ran, usize) {
    let server = Server::giving([response]);
    (run(models(protocol, &server), &agent("retry: {attempts: 2, backoffMs: 1}")), server.received().len())
}

#[test]
fn what_cannot_be_sent_is_named_and_never_retried() {
    let server = Server::giving([OpenAi.says(&["ok"])]);
    let good = keyless(&server);
    for (models, fields, reason, words) in [
        (good.clone(), "provider: openai", "request", "--model PROVIDER/MODEL"),
        (good.clone(), "provider: ollama, model: m", "request", "unknown provider `ollama`"),
        (good.clone(), "model: claude-x, effort: huge", "request", "unknown effort `huge`"),
        (good.clone().key(OpenAi.provider(), "a\nb"), "model: m", "key", "OPENAI_API_KEY holds a line break"),
        (good.clone().base_url(OpenAi.provider(), "v1"), "model: m", "request", "OPENAI_BASE_URL must be"),
    ] {
        let ran = run(models, &agent(&format!("retry: {{attempts: 2}}, {fields}")));
        ran.caught(reason, words);
        assert_eq!((ran.events("answer").count(), server.received().len()), (1, 0));
    }
}

#[test]
fn a_status_decides_the_reason_and_whether_to_retry() {
    for protocol in ALL {
        let variable = protocol.pick("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY");
        for (status, reason, words, tries) in [
            (400, "request", "rejected (HTTP 400): why [key]", 1),
            (401, "key", variable, 1),
            (404, "request", "_BASE_URL is wrong", 1),
            (429, "rateLimit", "rate limit was reached (HTTP 429)", 2),
            (500, "server", "failed (HTTP 500)", 2),
            (529, "server", "overloaded", 2),
        ] {
            let body = protocol.error(status, "some_error", &format!("why {KEY}"));
            let (ran, count) = twice(protocol, Response::status(status, body));
            let details = ran.caught(reason, words);
            assert_eq!((&details["status"], count), (&json!(status), tries));
            assert_eq!(details["body"]["error"]["message"], "why [key]");
        }
    }
}

#[test]
fn an_error_page_is_shortened_and_an_escaped_key_is_found() {
    let (ran, _) = twice(OpenAi, Response::status(502, format!("<html>{}", "é".repeat(50_000))));
    assert!(ran.caught("server", "(HTTP 502): <html>éé").to_string().len() < 17_000);
    assert!(ran.result()["message"].to_string().len() < 1100);
    let (ran, _) = twice(OpenAi, Response::status(403, format!(r#"{{"error": "\u0073{}"}}"#, &KEY[1..])));
    assert_eq!(ran.caught("request", ": [key]")["body"], json!({"error": "[key]"}));
}

#[test]
fn a_spent_quota_is_not_retried_though_it_comes_as_a_429() {
    for protocol in ALL {
        let error = protocol.pick(
            json!({"type": "insufficient_quota", "code": "insufficient_quota"}),
            json!({"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}}),
            json!({"code": 429, "details": [{"violations": [{"quotaId": "GenerateRequestsPerDayPerProject"}]}]}),
        );
        let (ran, tries) = twice(protocol, Response::status(429, json!({"error": error})));
        assert_eq!((&ran.caught("quota", "used up (HTTP 429)")["status"], tries), (&json!(429), 1));
    }
}

#[test]
fn each_way_of_asking_for_a_delay_is_read() {
    let refusal = || Response::status(429, "{}");
    let delay = |protocol, response| {
        let ran = run(models(protocol, &Server::giving([response])), &agent(ONCE));
        ran.events("answer").next().unwrap()["answer"]["retryAfterMs"].as_u64()
    };
    assert_eq!(delay(Anthropic, refusal().header("retry-after", "7")), Some(7000));
    assert_eq!(delay(OpenAi, refusal().header("retry-after", "7").header("retry-after-ms", "250")), Some(250));
    assert_eq!(delay(OpenAi, refusal().header("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT")), Some(0));
    assert!(delay(OpenAi, refusal().header("retry-after", "Sat, 01 Jan 2500 00:00:00 GMT")) > Some(1 << 40));
    assert_eq!(delay(OpenAi, refusal().header("retry-after", "soon")), None);
    let body = json!({"error": {"details": [{"violations": [{"quotaId": "PerMinute"}]}, {"retryDelay": "1.5s"}]}});
    assert_eq!(delay(Gemini, Response::status(429, body)), Some(1500));
}

#[test]
fn an_error_inside_a_stream_is_judged_as_its_status_would_be() {
    for protocol in ALL {
        for (status, kind, reason, tries) in
            [(529, "overloaded_error", "server", 2), (400, "invalid_request_error", "request", 1)]
        {
            let error = protocol.event(protocol.error(status, kind, &format!("why {KEY}")));
            let (ran, count) = twice(protocol, Response::stream(&[protocol.opening(&["Hel"]), vec![error]].concat()));
            ran.caught(reason, "(in the stream): why [key]");
            assert_eq!(count, tries);
        }
    }
}

#[test]
fn no_beginning_of_a_stream_is_a_success() {
    for protocol in ALL {
        let whole = protocol.whole(&["Hel", "lo"]);
        for length in 1..whole.len() {
            for (ending, words) in [(Ending::Whole, "ended before"), (Ending::Broken, "connection broke")] {
                let (ran, tries) = twice(protocol, Response::stream(&whole[..length]).ending(ending));
                ran.caught("broken", words);
                assert_eq!(tries, 2);
            }
        }
        twice(protocol, Response::status(200, "<html>")).0.caught("broken", "no stream of events");
    }
    twice(OpenAi, Response::stream(&["data: {\"cho".to_owned()])).0.caught("broken", "not JSON");
}

#[test]
fn silence_before_or_within_an_answer_is_a_stall() {
    for protocol in ALL {
        for events in [Vec::new(), protocol.opening(&["Hel"])] {
            let server = Server::giving([Response::stream(&events).ending(Ending::Stalled)]);
            let models = models(protocol, &server).idle_timeout(Duration::from_millis(100));
            run(models, &agent("")).caught("stalled", "nothing came for 0.1 s");
        }
    }
}

#[test]
fn a_cut_off_or_blocked_answer_fails_and_still_counts_its_tokens() {
    for (protocol, stop, reason) in [
        (OpenAi, "length", "cutOff"),
        (OpenAi, "content_filter", "refused"),
        (OpenAi, "tool_calls", "broken"),
        (OpenAi, "abort", "broken"),
        (Anthropic, "max_tokens", "cutOff"),
        (Anthropic, "model_context_window_exceeded", "context"),
        (Anthropic, "refusal", "refused"),
        (Anthropic, "pause_turn", "broken"),
        (Gemini, "MAX_TOKENS", "cutOff"),
        (Gemini, "SAFETY", "refused"),
        (Gemini, "MALFORMED_FUNCTION_CALL", "broken"),
    ] {
        let server = Server::giving([Response::stream(&[protocol.opening(&["{}"]), protocol.closing(stop)].concat())]);
        let ran = run(models(protocol, &server), &agent(""));
        ran.caught(reason, if stop == "tool_calls" { "no call came" } else { stop });
        assert_eq!(ran.tokens(), [11, 7]);
        assert_eq!(ran.outcome["output"], json!([]));
    }
}

#[test]
fn a_refusal_gives_the_providers_words() {
    let refusal = ["I can", "not."].map(|words| delta(json!({"refusal": words}))).to_vec();
    twice(OpenAi, Response::stream(&[refusal, OpenAi.closing("stop")].concat())).0.caught("refused", "I cannot.");
    let block = Gemini.event(json!({"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}));
    twice(Gemini, Response::stream(&[block])).0.caught("refused", "prompt was blocked (PROHIBITED_CONTENT)");
}

#[test]
fn tokens_are_counted_when_a_stream_breaks() {
    let server = Server::giving([Response::stream(&Anthropic.opening(&["Hel"])).ending(Ending::Broken)]);
    let ran = run(models(Anthropic, &server), &agent(""));
    assert_eq!(ran.tokens(), [11, 1]);
}

#[test]
fn an_endless_answer_ends_the_run_at_the_limit() {
    for event in [delta(json!({"content": "more"})), delta(json!({"refusal": "no"}))] {
        let server = Server::giving([Response::stream(&[event]).ending(Ending::Endless)]);
        let error = &run(models(OpenAi, &server).answer_limit(5000), &agent("")).outcome["error"];
        assert_eq!(error["type"], "LimitError");
        assert_eq!(error["message"], "openai/m: the answer exceeded its limit of 5000 bytes");
    }
}

#[test]
fn a_body_that_never_completes_an_event_is_not_read_for_ever() {
    for opening in ["data: {\"a\": \"", ": comment", "{\"a\": \"", " "] {
        let server = Server::giving([Response::stream(&[opening.into(), " ".repeat(999)]).ending(Ending::Endless)]);
        let error = &run(models(OpenAi, &server).answer_limit(5000), &agent("")).outcome["error"];
        assert_eq!(error["message"], "openai/m: the answer exceeded its limit of 5000 bytes");
    }
    let (ran, _) = twice(OpenAi, Response::status(400, "page ".repeat(999)).ending(Ending::Endless));
    ran.caught("request", "(HTTP 400): page page");
}

#[test]
fn bytes_that_are_not_utf8_are_never_replaced() {
    let with_latin1 = |response: Response| {
        let bytes = response.chunks.concat().into_iter().map(|byte| if byte == b'~' { 0xe9 } else { byte });
        Response { chunks: vec![bytes.collect()], ..response }
    };
    for protocol in ALL {
        twice(protocol, with_latin1(protocol.says(&["caf~"]))).0.caught("broken", "not UTF-8");
        twice(protocol, with_latin1(Response::status(200, r#"{"a": "caf~"}"#))).0.caught("broken", "not UTF-8");
        twice(protocol, with_latin1(Response::status(400, "caf~ é"))).0.caught("request", "caf\\xe9 é");
    }
}

#[test]
fn a_stream_with_only_its_terminator_is_no_answer() {
    twice(OpenAi, Response::stream(&["data: [DONE]\n\n".to_owned()])).0.caught("broken", "ended before");
}

#[test]
fn a_redirect_is_not_followed() {
    for protocol in ALL {
        let elsewhere = Server::giving([protocol.says(&["ok"])]);
        let (ran, _) = twice(protocol, Response::status(307, "moved").header("location", &elsewhere.url));
        ran.caught("request", "must name the final address");
        assert_eq!(elsewhere.received().len(), 0);
    }
}

#[test]
fn a_server_that_cannot_be_reached_is_named_without_the_rest_of_its_address() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    // The near end of a connection holds a port on which nothing listens.
    let holder = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let address = holder.local_addr().unwrap();
    let models =
        flowc_host::Models::new().base_url(OpenAi.provider(), &format!("http://me:{KEY}@{address}/?key={KEY}"));
    run(models, &agent(&format!("model: m, {ONCE}")))
        .caught("unreachable", &format!("could not reach http://{address}: "));
}
