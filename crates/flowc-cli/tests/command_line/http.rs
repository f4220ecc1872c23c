//! `http` nodes, and recordings of them.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use serde_json::json;

use crate::folder::{Folder, at, finish};
use crate::server::{JSON, Server, response};

const SECRET: &str = "s3cr3t/t0ken";

/// A flow of one `http` node, whose input has the server's address as `base`.
fn project(server: &Server, fields: &str, text: &str) -> Folder {
    let flow = format!(
        "nodes:
  start: {{type: start, label: Main, input: [{{name: base}}, {{name: text}}], next: call}}
  call: {{type: http, {fields}, next: done}}
  done: {{type: end, return: '{{{{ result }}}}'}}"
    );
    Folder::with(&[("t.flow.yaml", &flow), ("in.json", &json!({"base": server.url, "text": text}).to_string())])
}

#[track_caller]
fn run(folder: &Folder, flags: &str, status: i32) -> String {
    finish(folder.command(format!("run t.flow.yaml --input in.json {flags}").trim()).env("TOKEN", SECRET), status)
        .stdout
}

#[test]
fn text_stays_text_in_the_url_query_and_body() {
    let server = Server::start(|_| response(200, &[JSON], r#"{"id": 9007199254740993}"#));
    let text = "a \"b\"\n/../?x=1&y#é";
    let fields = "url: $<dictionary.base>/u/$<dictionary.text>, query: {q: $<dictionary.text>, n: [1, 2], gone: null}, \
                  json: {say: $<dictionary.text>}";
    assert_eq!(at(&run(&project(&server, fields, text), "", 0), "result"), r#"{"id":9007199254740993}"#);
    let seen = &server.seen()[0];
    let target =
        "POST /u/a%20%22b%22%0A%2F..%2F%3Fx%3D1%26y%23%C3%A9?q=a+%22b%22%0A%2F..%2F%3Fx%3D1%26y%23%C3%A9&n=1&n=2";
    assert_eq!((&*seen.target, seen.header("content-type")), (target, Some("application/json")));
    assert_eq!(seen.body, json!({"say": text}).to_string());
}

#[test]
fn what_cannot_stay_text_is_an_error_and_is_not_sent() {
    let server = Server::start(|_| response(200, &[], ""));
    for (fields, text, cause) in [
        ("url: $<dictionary.base>, headers: {x-note: $<dictionary.text>}", "a\r\nx-admin: 1", "line break"),
        ("url: $<dictionary.base>/users/$<dictionary.text>/name", "..", "would change its path"),
        ("url: $<dictionary.text>", "file:///in.json", "must start with http"),
        ("url: $<dictionary.base>, headers: {a: {secret: FLOWC_UNSET}}", "", "FLOWC_UNSET is not set"),
    ] {
        let printed = run(&project(&server, fields, text), "", 1);
        assert!(at(&printed, "error.type") == r#""HttpError""# && printed.contains(cause), "{printed}");
    }
    assert!(server.seen().is_empty());
}

#[test]
fn a_body_is_read_by_its_type_and_up_to_the_cap() {
    let server = Server::start(|seen| match &*seen.target {
        "GET /latin" => response(200, &["content-type: text/plain; charset=iso-8859-1"], b"caf\xe9"),
        "GET /empty" => response(204, &[JSON], ""),
        "GET /wrong" => response(200, &[JSON], "{\"a\":"),
        _ => response(200, &[], "x".repeat(1000)),
    });
    let get =
        |path, flags, status| run(&project(&server, "url: $<dictionary.base>/$<dictionary.text>", path), flags, status);
    assert_eq!(at(&get("latin", "", 0), "result"), r#""café""#);
    assert_eq!(at(&get("empty", "", 0), "result"), "null");
    assert!(get("wrong", "", 1).contains("is not the JSON that it claims to be"));
    assert_eq!(at(&get("large", "--max-response 1000", 0), "result").len(), 1002);
    assert!(get("large", "--max-response 999", 1).contains("passes the limit of 999 bytes"));
}

#[test]
fn only_statuses_that_may_pass_are_retried_with_one_key() {
    let count = AtomicU32::new(0);
    let server = Server::start(move |_| match count.fetch_add(1, Ordering::SeqCst) {
        0 => response(429, &["retry-after: 0"], ""),
        1 => response(503, &["retry-after: Wed, 21 Oct 2015 07:28:00 GMT"], ""),
        _ => response(404, &[JSON], r#"{"why": "gone"}"#),
    });
    let fields =
        "url: $<dictionary.base>, headers: {key: '{{ command.key }}'}, retry: {attempts: 9, backoffMs: 3600000}";
    let printed = run(&project(&server, fields, ""), "", 1);
    assert_eq!(at(&printed, "error.details"), r#"{"status":404,"body":{"why":"gone"}}"#);
    let seen = server.seen();
    assert!(seen.len() == 3 && seen.iter().all(|each| each.header("key") == seen[0].header("key")));
}

#[test]
fn a_secret_reaches_its_origin_and_nothing_else() {
    let other = Server::start(|_| response(200, &[], "moved"));
    let location = format!("location: {}/there", other.url);
    let server = Server::start(move |seen| match &*seen.target {
        "GET /hop" => response(302, &["location: /away"], ""),
        "GET /away" => response(307, &[&location], ""),
        _ => response(401, &[JSON], json!({"got": seen.header("x-key")}).to_string().replace('/', "\\/")),
    });
    let fields =
        "url: $<dictionary.base>/$<dictionary.text>, headers: {x-key: {secret: TOKEN, prefix: 'Key '}, x-plain: kept}";
    assert_eq!(at(&run(&project(&server, fields, "hop"), "", 0), "result"), r#""moved""#);
    assert_eq!(server.seen()[1].header("x-key"), Some(&*format!("Key {SECRET}")));
    assert_eq!([other.seen()[0].header("x-key"), other.seen()[0].header("x-plain")], [None, Some("kept")]);

    let echo = project(&server, fields, "echo");
    let printed = run(&echo, "--trace trace --record mocks.json --store store.db", 1);
    assert_eq!(at(&printed, "error.details.body.got"), r#""Key [secret TOKEN]""#);
    for file in ["trace", "mocks.json", "store.db"] {
        let written = String::from_utf8_lossy(&echo.read(file)).into_owned();
        assert!(written.contains("[secret TOKEN]") && !written.contains("s3cr3t"), "{file}");
    }
}

#[test]
fn mocks_keep_a_run_off_the_network() {
    let server = Server::start(|_| response(200, &[], ""));
    let folder = project(&server, "url: $<dictionary.base>", "");
    folder.write("mocks.yaml", "");
    assert!(run(&folder, "--mock mocks.yaml", 1).contains("there is no mock for `call`"));
    assert!(server.seen().is_empty());
}

#[test]
fn a_recording_replays_a_parallel_run_offline() {
    let server = Server::start(|seen| {
        let number: u64 = seen.target.rsplit('/').next().unwrap().parse().unwrap();
        // The clones reach their second call in reverse, and one never hears back.
        std::thread::sleep(if number == 40 {
            Duration::MAX
        } else {
            Duration::from_millis(100_u64.saturating_sub(30 * number))
        });
        response(200, &[JSON], format!("{{\"next\": {}, \"odd\": \"\u{7f}\u{85}\"}}", number * 10))
    });
    let flow = "nodes:
  main: {type: start, label: Main, input: [{name: rows}], next: all}
  all: {type: parallelContext, flowName: t-Row, contextCollection: dictionary.rows, onBranchError: collect}
  row: {type: start, label: Row, next: first}
  first: {type: http, url: 'BASE/${dictionary.value}', next: route}
  route: {type: condition, expression: '{{ result.next == 40 }}', onTrue: lost, onFalse: second}
  lost: {type: http, url: 'BASE/40', timeoutMs: 50}
  second: {type: http, url: 'BASE/{{ result.next }}', headers: {key: '{{ command.key }}'}, next: keep}
  keep: {type: assignment, pairs: {got: '{{ result }}'}}";
    let folder =
        Folder::with(&[("t.flow.yaml", &flow.replace("BASE", &server.url)), ("in.json", r#"{"rows": [1, 2, 3, 4]}"#)]);
    let real = run(&folder, "--record mocks.json", 0);
    assert_eq!(
        [at(&real, "dictionary.rows.1.got.next"), at(&real, "dictionary.rows.3.error.type")],
        ["200", r#""TimeoutError""#]
    );
    assert_eq!(run(&folder, "--mock mocks.json", 0), real);

    // Without the delays the order of the requests changes, and `match` alone pairs them with their answers.
    let mut mocks: serde_json::Value = serde_json::from_slice(&folder.read("mocks.json")).unwrap();
    mocks["t.first"].as_array_mut().unwrap().iter_mut().for_each(|mock| mock["delayMs"] = json!(0));
    folder.write("mocks.json", mocks.to_string().replace('\u{7f}', "\\u007f").replace('\u{85}', "\\u0085"));
    assert_eq!(run(&folder, "--mock mocks.json", 0), real);
    assert_eq!(server.seen().iter().filter(|seen| seen.target != "GET /40").count(), 7);
}
