//! The built-in models under a batch's throttle, through a host and through the command.

use std::fs;
use std::process::Command;
use std::sync::{Arc, Barrier, Mutex};
use std::time::{Duration, Instant};

use flowc_host::Host;
use flowc_host::low_level::with_throttle;
use serde_json::{Value as Json, json};

use crate::flow::{agent, keyless, models, run_on, source};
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

const ASK_MODEL: &str = "a: {type: agent, model: m, prompts: [{role: user, content: '${dictionary.n}'}], next: done}";

/// Runs the node `a` for the rows `{"n": "0"}` and so on. Returns the exit status, the results and stderr.
fn each(server: &Server, node: &str, rows: usize, flags: &[&str]) -> (Option<i32>, Vec<Json>, String) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("Main.flow.yaml"), source(node).replace("label: Go", "label: Go, input: [{name: n}]"))
        .unwrap();
    let lines = (0..rows).map(|n| format!("{}\n", json!({"n": n.to_string()})));
    fs::write(folder.path().join("rows.jsonl"), String::from_iter(lines)).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_flowc"));
    command.args(["run", ".", "--each", "rows.jsonl"]).args(flags).current_dir(&folder);
    let output = command.env_clear().env("OPENAI_BASE_URL", &server.url).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code(), stdout.lines().map(|line| line.parse::<Json>().unwrap()["result"].take()).collect(), stderr)
}

fn numbers(count: usize) -> Vec<Json> {
    (0..count).map(|n| json!(n.to_string())).collect()
}

#[test]
fn no_row_of_a_batch_fails_because_of_429s() {
    for (is_http, flags) in [(false, &[][..]), (false, &["--store", "runs.db"]), (true, &[])] {
        // It refuses most of the first burst, and row 7 more often than a single run would retry.
        let (burst, refusals_of_7) = (Barrier::new(64), Mutex::new(0..4));
        let server = Server::new(move |request| {
            if request.index < 64 {
                burst.wait();
            }
            let n = request.body.pointer(if is_http { "/n" } else { "/messages/0/content" }).unwrap();
            if (10..64).contains(&request.index) || n == "7" && refusals_of_7.lock().unwrap().next().is_some() {
                return refusal();
            }
            let n = n.as_str().unwrap();
            if is_http { Response::status(200, n) } else { OpenAi.says(&[n]) }
        });
        let post = format!(
            "a: {{type: http, method: POST, url: '{}', json: {{n: '${{dictionary.n}}'}}, next: done}}",
            server.url
        );
        let (node, service) = if is_http { (&*post, &*server.url) } else { (ASK_MODEL, "openai/m") };
        let (status, results, stderr) = each(&server, node, 80, flags);
        assert_eq!((status, results), (Some(0), numbers(80)), "{stderr}");
        assert!(
            stderr.starts_with(&format!("warning: {service}: the rate limit was reached, so the batch slows down\n"))
        );
        assert!((80 + 54..=80 + 58).contains(&server.received().len()));
    }
}

#[test]
fn the_flag_paces_the_calls_of_all_rows_and_threads() {
    let server = Server::new(|request| OpenAi.says(&[request.body["messages"][0]["content"].as_str().unwrap()]));
    let start = Instant::now();
    let (status, results, stderr) =
        each(&server, ASK_MODEL, 11, &["--rate", "10/s", "--jobs", "2", "--concurrency", "8"]);
    assert_eq!((status, results, &*stderr), (Some(0), numbers(11), ""));
    assert!(start.elapsed() >= Duration::from_secs(1));
}

#[test]
fn a_rate_that_cannot_be_read_is_refused_before_any_call() {
    let server = Server::giving([refusal()]);
    for (rate, words) in [("500", "such as 500/min"), ("0/s", "give at least 1"), ("5/week", "`week` is not a period")]
    {
        let (status, _, stderr) = each(&server, ASK_MODEL, 1, &["--rate", rate]);
        assert!(status == Some(2) && stderr.contains(words), "{stderr}");
    }
    assert!(server.received().is_empty());
}

#[test]
fn a_batch_stops_if_the_limit_lasts_for_hours() {
    let server = Server::giving([refusal().header("retry-after", "86400")]);
    let (status, results, stderr) = each(&server, ASK_MODEL, 5000, &["--concurrency", "4"]);
    assert!(status == Some(1) && results.len() < 5000, "{stderr}");
    assert!(stderr.contains("would fail in the same way") && stderr.contains("slow down"), "{stderr}");
}
