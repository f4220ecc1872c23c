//! The retries that a node without `retry` gets, and the delay that a node with one is told.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::mpsc;
use std::task::Poll;

use flowc_host::{Activity, Host};
use flowc_vm::Start;
use serde_json::json;

use crate::flow::{KEY, agent, models, program, run};
use crate::protocol::Protocol::{Anthropic, OpenAi};
use crate::protocol::{ALL, Protocol};
use crate::server::{Ending, Response, Server};

/// An error that asks for a wait too short to slow the test.
fn error(protocol: Protocol, status: u16) -> Response {
    Response::status(status, protocol.error(status, "some_error", "why")).header("retry-after-ms", "1")
}

#[test]
fn a_transient_fault_is_retried_twice_and_the_vm_sees_one_answer() {
    for protocol in ALL {
        let server = Server::giving([error(protocol, 429), error(protocol, 503), protocol.says(&["ok"])]);
        let ran = run(models(protocol, &server), &agent(""));
        assert_eq!((ran.result(), ran.events("answer").count()), (&json!("ok"), 1));
    }
}

#[test]
fn the_status_and_the_servers_advice_decide_the_number_of_tries() {
    let status = |status| error(OpenAi, status);
    for (response, tries) in [
        (status(408), 3),
        (status(409), 3),
        (status(500), 3),
        (status(400), 1),
        (status(401), 1),
        (status(400).header("x-should-retry", "true"), 3),
        (status(503).header("x-should-retry", "false"), 1),
        (Response::status(429, json!({"error": {"code": "insufficient_quota"}})), 1),
        (Response::status(429, "{}").header("retry-after", "121"), 1),
        (Response::stream(&[OpenAi.opening(&[""]), OpenAi.closing("length")].concat()), 1),
    ] {
        let server = Server::giving([response]);
        let ran = run(models(OpenAi, &server), &agent(""));
        assert_eq!((&ran.result()["type"], server.received().len()), (&json!("ModelError"), tries), "{}", ran.outcome);
    }
}

#[test]
fn a_stream_is_retried_only_until_it_has_shown_text_and_all_tries_count_their_tokens() {
    let overloaded = Anthropic.event(Anthropic.error(529, "overloaded_error", "busy"));
    let server = Server::giving([
        Response::stream(&[Anthropic.opening(&[]), vec![overloaded]].concat()),
        Response::stream(&Anthropic.opening(&[])).ending(Ending::Broken),
        Anthropic.says(&["ok"]),
    ]);
    let ran = run(models(Anthropic, &server), &agent(""));
    assert_eq!((ran.result(), ran.tokens()), (&json!("ok"), [33, 9]));

    let server = Server::giving([Response::stream(&Anthropic.opening(&["Hel"])).ending(Ending::Broken)]);
    run(models(Anthropic, &server), &agent("")).caught("broken", "connection broke");
    assert_eq!(server.received().len(), 1);
}

#[test]
fn a_long_wait_is_announced_without_the_key() {
    let refusal = Response::status(429, format!("slow down, {KEY}")).header("retry-after", "100");
    let (sender, logged) = mpsc::channel();
    let host = Host::new().models(models(OpenAi, &Server::giving([refusal]))).observer(move |observation| {
        if let Activity::Log { line, .. } = observation.activity() {
            sender.send(line.to_string()).unwrap();
        }
    });
    // The run is dropped as soon as it has logged something, so that the test does not sit through the wait.
    let program = program(&agent(""));
    let mut running = pin!(host.run_async(&program, "Main-Go", Start::new()));
    let first_lines = poll_fn(|context| {
        assert!(running.as_mut().poll(context).is_pending(), "the run ended without waiting");
        let lines: Vec<_> = logged.try_iter().collect();
        if lines.is_empty() { Poll::Pending } else { Poll::Ready(lines) }
    });
    let log = tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(first_lines);
    assert!(!log[0].contains(KEY), "{log:?}");
    assert!(log.len() == 1 && log[0].contains("trying again in 100 s") && log[0].contains("down, [key]"), "{log:?}");
}

#[test]
fn a_nodes_retry_replaces_the_default_and_gets_a_backoff_if_it_names_none() {
    for (backoff, delays) in [("", vec![375..=500, 750..=1000]), (", backoffMs: 2", vec![2..=2, 4..=4])] {
        let server = Server::giving([Response::status(503, "busy")]);
        let ran = run(models(OpenAi, &server), &agent(&format!("retry: {{attempts: 3{backoff}}}")));
        let timers = ran.events("request").filter_map(|request| request["payload"]["delayMs"].as_u64());
        let timers: Vec<_> = timers.collect();
        assert_eq!((server.received().len(), timers.len()), (3, 2));
        assert!(delays.iter().zip(&timers).all(|(range, delay)| range.contains(delay)), "{timers:?}");
    }
}
