//! `http` nodes, and recordings of them.

use std::io::Read;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Condvar, Mutex};

use flate2::Compression;
use flate2::read::{GzEncoder, ZlibEncoder};
use serde_json::json;

use crate::folder::{Folder, at, finish};
use crate::server::{JSON, Server, response};

pub const SECRET: &str = "s3cr3t/t0ken";

/// A flow of one `http` node. Its input has the server's address as `base`, which also replaces `BASE` in `fields`.
pub fn project(server: &Server, fields: &str, text: &str) -> Folder {
    let fields = fields.replace("BASE", &server.url);
    let flow = format!(
        "nodes:
  start: {{type: start, label: Main, input: [{{name: base}}, {{name: text}}], next: call}}
  call: {{type: http, {fields}, next: done}}
  done: {{type: end, return: '{{{{ result }}}}'}}"
    );
    Folder::with(&[("t.flow.yaml", &flow), ("in.json", &json!({"base": server.url, "text": text}).to_string())])
}

#[track_caller]
pub fn run(folder: &Folder, flags: &str, status: i32) -> String {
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
fn long_integers_keep_their_digits_in_every_part_of_a_request_and_its_response() {
    const ID: &str = "-123456789012345678901234567890";
    let server = Server::start(|seen| response(200, &[JSON], &seen.body));
    let fields = "url: BASE/$<dictionary.text>, query: {id: $<dictionary.text>}, headers: {id: $<dictionary.text>}, \
                  json: [$<dictionary.text>]";
    let folder = project(&server, fields, "");
    folder.write("in.json", format!(r#"{{"text": {ID}}}"#));
    assert_eq!(at(&run(&folder, "", 0), "result"), format!("[{ID}]"));
    let seen = &server.seen()[0];
    assert_eq!((&*seen.target, seen.header("id")), (&*format!("POST /{ID}?id={ID}"), Some(ID)));
}

#[test]
fn what_cannot_stay_text_is_an_error_and_is_not_sent() {
    let server = Server::start(|_| response(200, &[], ""));
    for (fields, text, cause) in [
        ("url: $<dictionary.base>, headers: {x-note: $<dictionary.text>}", "a\r\nx-admin: 1", "line break"),
        ("url: $<dictionary.base>/users/$<dictionary.text>/name", "..", "would change its path"),
        ("url: $<dictionary.text>", "file:///in.json", "must start with http"),
        ("url: BASE, headers: {a: {secret: FLOWC_UNSET}}", "", "FLOWC_UNSET is not set"),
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
    assert!(get("large", "--max-response 999", 1).contains("exceeds the limit of 999 bytes"));
}

/// What a node makes of each response: its result as JSON, or the message of its `HttpError`. No error is retried.
#[track_caller]
fn assert_answers(cases: Vec<(Vec<u8>, Result<&str, &str>)>) {
    for (bytes, expected) in cases {
        let server = Server::start(move |_| bytes.clone());
        let folder = project(&server, "url: BASE, json: 1, retry: {attempts: 3}", "");
        let printed = run(&folder, "--max-response 1000", expected.is_err().into());
        match expected {
            Ok(result) => assert_eq!(at(&printed, "result"), result),
            Err(cause) => {
                assert_eq!(at(&printed, "error.type"), r#""HttpError""#);
                assert!(at(&printed, "error.message").contains(cause), "no {cause:?} in {printed}");
            }
        }
        assert_eq!(server.seen().len(), 1, "{printed}");
    }
}

#[test]
fn a_body_is_decoded_by_its_charset_and_no_byte_is_replaced() {
    let typed = |kind: &str, body: &[u8]| response(200, &[&format!("content-type: {kind}")], body);
    assert_answers(vec![
        (typed("application/json; Charset=\"ISO-8859-1\"", b"[\"caf\xe9\"]"), Ok(r#"["café"]"#)),
        (typed("text/plain;charset=shift_jis", b"\x93\xfa\x96\x7b"), Ok(r#""日本""#)),
        (typed("application/json", b"\xff\xfe\"\0\xe9\0\"\0"), Ok(r#""é""#)),
        (typed("text/plain; charset=iso-8859-1", b"\xef\xbb\xbfcaf\xc3\xa9"), Ok(r#""café""#)),
        (typed("application/octet-stream", "a,\u{fffd}".as_bytes()), Ok("\"a,\u{fffd}\"")),
        (typed("image/svg+xml", b"<svg/>"), Ok(r#""<svg/>""#)),
        (typed("application/json", br#"{"a": 1, "a": 2}"#), Ok(r#"{"a":2}"#)),
        (typed("text/plain", b"caf\xe9"), Err("not valid UTF-8")),
        (typed("application/json", b"\"caf\xe9\""), Err("not valid UTF-8")),
        (typed("application/json", br#""\ud800""#), Err("not the JSON")),
        (typed("text/plain; charset=shift_jis", b"\x93"), Err("not valid text in the charset Shift_JIS")),
        (typed("text/plain; charset=us-ascii", "é".as_bytes()), Err("not valid text in the charset us-ascii")),
        (typed("text/plain; charset=klingon", b"caf\xe9"), Err("unknown charset")),
        (
            typed("image/png; charset=iso-8859-1", b"\x89PNG"),
            Ok(r#"{"name":"download","mediaType":"image/png","data":"iVBORw=="}"#),
        ),
        (typed("text/plain", b"\x01\0\x02"), Err("is binary")),
    ]);
}

#[test]
fn every_content_encoding_is_decoded_or_refused() {
    let all = |reader: &mut dyn Read| {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).unwrap();
        bytes
    };
    let gzip = |bytes: &[u8]| all(&mut GzEncoder::new(bytes, Compression::fast()));
    let deflate = |bytes: &[u8]| all(&mut ZlibEncoder::new(bytes, Compression::fast()));
    let encoded = |coding: &str, body: &[u8]| response(200, &[&format!("content-encoding: {coding}")], body);
    let words = b"plain words";
    assert_answers(vec![
        (encoded("gzip", &[gzip(b"plain "), gzip(b"words")].concat()), Ok(r#""plain words""#)),
        (encoded("X-GZIP", &gzip(words)), Ok(r#""plain words""#)),
        (encoded("deflate", &deflate(words)), Ok(r#""plain words""#)),
        (encoded("deflate, identity, gzip", &gzip(&deflate(words))), Ok(r#""plain words""#)),
        (encoded("br", b""), Ok("null")),
        (encoded("br", words), Err("only gzip and deflate")),
        (encoded("gzip", words), Err("not valid gzip")),
        (encoded("gzip", &gzip(words)[..15]), Err("not valid gzip")),
        (encoded("deflate", &deflate(words)[..8]), Err("not valid deflate")),
        (encoded("gzip", &gzip(&[b'x'; 1001])), Err("exceeds the limit of 1000 bytes")),
        (encoded("gzip,gzip,gzip,gzip,gzip", words), Err("compressed more than 4 times")),
    ]);
}

#[test]
fn a_request_that_took_effect_is_not_repeated() {
    let cut_off = || response(200, &[], "whole").strip_suffix(b"le").unwrap().to_vec();
    assert_answers(vec![
        (response(200, &[JSON], "OK"), Err("answered 200 OK, but the body is not the JSON")),
        (response(201, &[], [b'x'; 1001]), Err("exceeds the limit")),
        (cut_off(), Err("broke off")),
        (response(303, &["location: mailto:ann"], ""), Err("not an HTTP address")),
    ]);

    let server = Server::start(move |seen| match &*seen.target {
        "POST /pay" => response(303, &["location: /receipt"], ""),
        "GET /receipt" => response(503, &[], ""),
        _ => cut_off(),
    });
    run(&project(&server, "url: BASE/pay, json: 1, retry: {attempts: 2}", ""), "", 1);
    // A request that changes nothing is still worth another try when its connection breaks.
    run(&project(&server, "url: BASE/rows, retry: {attempts: 2}", ""), "", 1);
    let targets: Vec<_> = server.seen().into_iter().map(|seen| seen.target).collect();
    assert_eq!(targets, ["POST /pay", "GET /receipt", "GET /rows", "GET /rows"]);
}

#[test]
fn an_error_status_outlives_a_body_that_cannot_be_read() {
    let server = Server::start(|seen| match &*seen.target {
        "GET /bytes" => response(502, &[], b"caf\xe9"),
        _ => response(429, &[JSON, "retry-after: 86400"], "not now"),
    });
    let printed = run(&project(&server, "url: BASE/bytes", ""), "", 1);
    assert_eq!([at(&printed, "error.details.status"), at(&printed, "error.details.body")], ["502", "null"]);
    assert!(at(&printed, "error.details.bodyError").contains("not valid UTF-8"), "{printed}");

    let folder = project(&server, "url: BASE/busy", "");
    assert_eq!(at(&run(&folder, "--record mocks.json", 1), "error.details"), r#"{"status":429,"body":"not now"}"#);
    assert!(String::from_utf8(folder.read("mocks.json")).unwrap().contains(r#""retryAfterMs": 86400000"#));
}

#[test]
fn a_method_that_takes_a_body_says_when_there_is_none() {
    let server = Server::start(|seen| match &*seen.target {
        "POST /moved" => response(307, &["location: /done"], ""),
        "POST /done" => response(303, &["location: /"], ""),
        _ => response(204, &[], ""),
    });
    for (method, path) in [("put", ""), ("PATCH", ""), ("DELETE", ""), ("POST", "moved")] {
        run(&project(&server, &format!("method: {method}, url: BASE/{path}"), ""), "", 0);
    }
    let seen = server.seen();
    let lengths: Vec<_> = seen.iter().map(|seen| seen.header("content-length")).collect();
    assert_eq!(lengths, [Some("0"), Some("0"), None, Some("0"), Some("0"), None]);
}

#[test]
fn credentials_in_the_url_are_sent_to_their_origin_and_are_in_no_error() {
    const BASIC: &str = "Basic YW5uOnBAc3Mgd29yZA==";
    let other = Server::start(|_| response(200, &[], ""));
    let location = format!("location: {}", other.url);
    let server = Server::start(move |seen| match &*seen.target {
        "GET /hop" => response(302, &["location: /away"], ""),
        "GET /away" => response(302, &[&location], ""),
        _ => response(401, &[], format!("{} has the password p@ss word", seen.header("authorization").unwrap())),
    });
    let url = server.url.replace("//", "//ann:$<dictionary.text>@");
    let get = |fields: String, status| run(&project(&server, &fields, "p@ss word"), "", status);
    get(format!("url: '{url}/hop'"), 0);
    assert!(server.seen().iter().all(|seen| seen.header("authorization") == Some(BASIC)) && server.seen().len() == 2);
    assert_eq!(other.seen()[0].header("authorization"), None);

    let error = at(&get(format!("url: '{url}/echo'"), 1), "error");
    assert!(error.contains("Basic [secret] has the password [secret]") && !error.contains("ann"), "{error}");
    get(format!("url: '{url}/echo', headers: {{Authorization: own}}"), 1);
    assert_eq!(server.seen()[3].header("authorization"), Some("own"));

    for url in [format!("{url}0000000"), url.replace("http", "ftp"), url.replace("http://", "")] {
        let message = at(&get(format!("url: '{url}'"), 1), "error.message");
        assert!(message.contains("[secret]@127.0.0.1") && !message.contains("word"), "{message}");
    }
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
    let fields = "url: BASE/$<dictionary.text>, headers: {x-key: {secret: TOKEN, prefix: 'Key '}, x-plain: kept}";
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
    let (arrived, changed) = (Mutex::new(Vec::new()), Condvar::new());
    let server = Server::start(move |seen| {
        let number: u64 = seen.target.rsplit('/').next().unwrap().parse().unwrap();
        let mut arrived = arrived.lock().unwrap();
        arrived.push(number);
        changed.notify_all();
        // Clones 1 and 2 are answered only once the next clone has made its second call, so the second calls come in
        // reverse order. The second call of clone 4 is never answered.
        let must_wait = |arrived: &mut Vec<u64>| match number {
            1 | 2 => !arrived.contains(&(10 * (number + 1))),
            _ => number == 40,
        };
        drop(changed.wait_while(arrived, must_wait).unwrap());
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
