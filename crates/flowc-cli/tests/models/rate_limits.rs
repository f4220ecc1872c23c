//! The built-in models under a batch's throttle.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use flowc_host::Host;
use flowc_host::low_level::with_throttle;

use crate::flow::{agent, keyless, models, run_on};
use crate::protocol::ALL;
use crate::protocol::Protocol::OpenAi;
use crate::server::{Response, Server};

fn refusal() -> Response {
    Response::status(429, OpenAi.error(429, "rate_limit_error", "slow down"))
}

#[test]
fn a_refusal_is_left_to_the_throttle_even_if_the_node_has_no_attempts_left() {
    for protocol in ALL {
        let refusal = Response::status(429, protocol.error(429, "rate_limit_error", "slow down"));
        let server = Server::giving([refusal, protocol.says(&["ok"])]);
        let host = with_throttle(Host::new().models(models(protocol, &server)), None);
        let fields = protocol.pick("", "retry: {attempts: 1}", "retry: {attempts: 1, backoffMs: 1}");
        let ran = run_on(host, &agent(fields));
        assert_eq!((ran.result().as_str(), server.received().len()), (Some("ok"), 2));
        let warning = format!("{}/m: the rate limit was reached, so the batch slows down", protocol.name());
        assert_eq!(ran.warnings(), [warning]);
    }
}

#[test]
fn a_used_up_quota_is_not_waited_for() {
    let server = Server::giving([Response::status(429, OpenAi.error(429, "insufficient_quota", "pay"))]);
    run_on(with_throttle(Host::new().models(models(OpenAi, &server)), None), &agent("")).caught("quota", "pay");
    assert_eq!(server.received().len(), 1);
}

#[test]
fn a_fallback_is_tried_at_once_if_the_wait_would_be_long() {
    let server = Server::giving([refusal().header("retry-after", "60"), OpenAi.says(&["ok"])]);
    let host = with_throttle(Host::new().models(keyless(&server)), None);
    assert_eq!(run_on(host, &agent("model: first, fallback: [{model: second}]")).result(), "ok");
    assert_eq!(server.body(1)["model"], "second");
}

#[test]
fn the_rate_covers_the_providers_own_retries_and_a_host_keeps_its_first_throttle() {
    let (start, arrivals) = (Instant::now(), Arc::new(Mutex::new(Vec::new())));
    let recorded = Arc::clone(&arrivals);
    let server = Server::new(move |request| {
        recorded.lock().unwrap().push(start.elapsed());
        if request.index < 2 { Response::status(503, "{}").header("retry-after-ms", "1") } else { OpenAi.says(&["ok"]) }
    });
    let host = with_throttle(Host::new().models(models(OpenAi, &server)), Some("4/s".parse().unwrap()));
    assert_eq!(run_on(with_throttle(host, None), &agent("")).result(), "ok");
    // A slow machine can only make them later.
    assert!(arrivals.lock().unwrap()[2] >= Duration::from_millis(490));
}
