//! Calls from parallel branches.

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use flowc_host::{Host, Mocks};
use flowc_runtime::Recording;
use serde_json::{Value as Json, json};

use crate::flow::{models, run, run_on};
use crate::protocol::{ALL, Protocol};
use crate::server::{Ending, Received, Response, Server};

/// Clones that each say their number to a model, and whose answers are returned.
fn clones(count: usize, at_once: usize, fields: &str) -> String {
    let numbers: Vec<_> = (0..count).collect();
    format!(
        "a: {{type: var, set: {{dictionary.items: {numbers:?}}}, next: all}}
  all: {{type: parallelContext, flowName: Main-One, contextCollection: dictionary.items, maxConcurrency: {at_once},
    next: gather}}
  gather: {{type: end, return: '{{ [item.result for item in result] }}'}}
  one: {{type: start, label: One, next: talk}}
  talk: {{type: agent, prompts: [{{role: user, content: '${{dictionary.value}}'}}], next: done, {fields}}}"
    )
}

fn prompt(protocol: Protocol, request: &Received) -> &str {
    let place = protocol.pick("/messages/0/content", "/messages/0/content", "/contents/0/parts/0/text");
    request.body.pointer(place).and_then(Json::as_str).unwrap()
}

fn numbers(count: usize) -> Json {
    (0..count).map(|number| number.to_string()).collect()
}

#[test]
fn calls_overlap_up_to_max_concurrency() {
    for protocol in ALL {
        let (arrivals, changed) = (Mutex::new(0), Condvar::new());
        // No request is answered until its group of four is complete. The timeout only keeps a failure from hanging.
        let server = Server::new(move |request| {
            let mut arrived = arrivals.lock().unwrap();
            *arrived += 1;
            changed.notify_all();
            let is_short = |arrived: &mut usize| *arrived < (request.index / 4 + 1) * 4;
            let (_arrived, wait) = changed.wait_timeout_while(arrived, Duration::from_secs(60), is_short).unwrap();
            if wait.timed_out() { Response::status(400, "alone") } else { protocol.says(&[prompt(protocol, request)]) }
        });
        let ran = run(models(protocol, &server), &clones(12, 4, ""));
        assert_eq!(*ran.result(), numbers(12));
        let open = ran.trace.iter().scan(0, |open, line| {
            *open += i32::from(line["event"] == "request") - i32::from(line["event"] == "answer");
            Some(*open)
        });
        assert_eq!(open.max(), Some(4));
    }
}

#[test]
fn of_ten_clones_only_those_refused_are_retried_and_after_the_delay() {
    for protocol in ALL {
        let refused = Mutex::new(Vec::new());
        let server = Server::new(move |request| {
            let (prompt, mut refused) = (prompt(protocol, request), refused.lock().unwrap());
            if request.index < 3 || refused.contains(&prompt.to_owned()) {
                return protocol.says(&[prompt]);
            }
            refused.push(prompt.to_owned());
            Response::status(429, protocol.error(429, "rate_limit_error", "slow down")).header("retry-after", "1")
        });
        let ran = run(models(protocol, &server), &clones(10, 10, "retry: {attempts: 2, backoffMs: 5}"));
        assert_eq!(*ran.result(), numbers(10));
        let received = server.received();
        assert_eq!(received.len(), 17);
        for taken in &received[..3] {
            assert_eq!(received.iter().filter(|other| other.body == taken.body).count(), 1);
        }
        let timers: Vec<_> = ran.events("request").filter(|request| request["kind"] == "timer").collect();
        assert_eq!(timers.len(), 7);
        for timer in timers {
            assert_eq!(timer["payload"], json!({"delayMs": 1000}));
            let mut retries = ran.events("request").filter(|line| line["kind"] == "model" && line["attempt"] == 2);
            let retry = retries.find(|retry| retry["branch"] == timer["branch"]).unwrap();
            assert!(retry["atMs"].as_u64().unwrap() >= timer["atMs"].as_u64().unwrap() + 1000);
        }
    }
}

#[test]
fn an_agent_with_a_handler_streams_each_attempt_under_its_branch() {
    for protocol in ALL {
        let tries = Mutex::new(BTreeMap::new());
        let server = Server::new(move |request| {
            let prompt = prompt(protocol, request);
            match tries.lock().unwrap().insert(prompt.to_owned(), ()) {
                None => Response::stream(&protocol.opening(&["lost ", prompt])).ending(Ending::Broken),
                Some(()) => protocol.says(&["kept ", prompt]),
            }
        });
        let ran = run(models(protocol, &server), &clones(2, 2, "retry: {attempts: 2}, onError: caught"));
        assert_eq!(*ran.result(), json!(["kept 0", "kept 1"]));
        let mut texts = BTreeMap::<_, String>::new();
        for line in ran.events("text") {
            let tag = (line["branch"].as_u64().unwrap(), line["attempt"].as_u64().unwrap());
            texts.entry(tag).or_default().push_str(line["text"].as_str().unwrap());
        }
        assert_eq!(texts.into_values().collect::<Vec<_>>(), ["lost 0", "kept 0", "lost 1", "kept 1"]);
    }
}

#[test]
fn a_recording_replays_parallel_calls_offline_with_their_retries_and_usage() {
    for protocol in ALL {
        let tries = Mutex::new(BTreeMap::new());
        let server = Server::new(move |request| {
            let prompt = prompt(protocol, request);
            if tries.lock().unwrap().insert(prompt.to_owned(), ()).is_none() && prompt == "1" {
                return Response::status(429, "{}").header("retry-after-ms", "20");
            }
            protocol.says(&[prompt])
        });
        let (recording, file) = (Recording::new(), tempfile::NamedTempFile::new().unwrap());
        let host = Host::new().models(models(protocol, &server));
        let recorder = recording.clone();
        let recorded_host = host.clone().observer(move |observation| recorder.record(observation));
        let real = run_on(recorded_host, &clones(12, 4, "retry: {attempts: 2}"));
        assert_eq!((real.result(), &real.outcome["usage"]["outputTokens"]), (&numbers(12), &json!(12 * 7)));
        std::fs::write(file.path(), recording.to_mock_file().unwrap()).unwrap();
        // With another `maxConcurrency` the requests come in another order.
        for at_once in [4, 1, 12] {
            let offline = host.clone().mocks(Mocks::load(file.path()).unwrap());
            assert_eq!(run_on(offline, &clones(12, at_once, "retry: {attempts: 2}")).outcome, real.outcome);
        }
        assert_eq!(server.received().len(), 13);
    }
}
