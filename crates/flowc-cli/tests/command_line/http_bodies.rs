//! The bodies of `http` nodes, the secrets in them, full responses, and responses that are files.

use serde_json::json;

use crate::folder::{Folder, at, finish};
use crate::http::{SECRET, project, run};
use crate::server::{JSON, Server, response};

fn accepting() -> Server {
    Server::start(|_| response(204, &[], ""))
}

/// A project of one `http` node, whose `dictionary.text` is any value.
fn project_with(server: &Server, fields: &str, value: serde_json::Value) -> Folder {
    let folder = project(server, fields, "");
    folder.write("in.json", json!({"base": server.url, "text": value}).to_string());
    folder
}

#[test]
fn each_body_has_its_encoding_and_content_type() {
    const TEXT: &str = "a&b=é\n";
    for (fields, content_type, body) in [
        (
            "form: {q: $<dictionary.text>, n: [1, true], gone: null}",
            "application/x-www-form-urlencoded",
            "q=a%26b%3D%C3%A9%0A&n=1&n=true",
        ),
        ("text: $<dictionary.text>", "text/plain; charset=utf-8", TEXT),
        ("text: '{a}', allow: [stored-as-text], headers: {Content-Type: text/csv}", "text/csv", "{a}"),
        ("text: ''", "text/plain; charset=utf-8", ""),
        ("file: {name: a.txt, mediaType: text/x-note, data: SGk=}", "text/x-note", "Hi"),
    ] {
        let server = accepting();
        run(&project(&server, &format!("url: BASE, {fields}"), TEXT), "", 0);
        let seen = &server.seen()[0];
        assert_eq!((&*seen.target, seen.header("content-type"), &*seen.body), ("POST /", Some(content_type), body));
        assert_eq!(seen.header("content-length"), Some(&*body.len().to_string()));
    }
}

#[test]
fn no_name_in_a_multipart_body_can_add_a_header() {
    let server = accepting();
    let file = json!({"name": "a\"\r\nX-Evil: 1\\", "mediaType": "image/png", "data": "/wA="});
    let fields = "url: BASE, headers: {Content-Type: multipart/form-data}, \
                  multipart: {\"n\\\"\\n\": [é, 2], meta: {a: 1}, doc: '{ dictionary.text }', gone: null}";
    run(&project_with(&server, fields, file), "", 0);
    let seen = &server.seen()[0];
    let boundary = seen.header("content-type").unwrap().strip_prefix("multipart/form-data; boundary=").unwrap();
    let part = |header: &str, content: &[u8]| {
        [format!("--{boundary}\r\nContent-Disposition: form-data; {header}\r\n\r\n").as_bytes(), content, b"\r\n"]
            .concat()
    };
    let expected = [
        part("name=\"n%22%0A\"", "é".as_bytes()),
        part("name=\"n%22%0A\"", b"2"),
        part("name=\"meta\"\r\nContent-Type: application/json", br#"{"a":1}"#),
        part("name=\"doc\"; filename=\"a%22%0D%0AX-Evil: 1%5C\"\r\nContent-Type: image/png", b"\xff\0"),
        format!("--{boundary}--\r\n").into(),
    ];
    assert_eq!(seen.bytes, expected.concat(), "{}", seen.body);
}

#[test]
fn a_file_that_cannot_be_sent_is_an_error() {
    let server = accepting();
    for (fields, value, cause) in [
        ("file: $<dictionary.text>", json!("a.png"), "not a file"),
        ("file: $<dictionary.text>", json!({"name": "a", "mediaType": "a/b", "data": "?"}), "not base64"),
        (
            "multipart: {a: $<dictionary.text>}",
            json!({"name": "a", "mediaType": "a/b\r\nX: 1", "data": ""}),
            "line break",
        ),
    ] {
        let printed = run(&project_with(&server, &format!("url: BASE, {fields}"), value), "", 1);
        assert!(at(&printed, "error.message").contains(cause), "{printed}");
    }
    assert!(server.seen().is_empty());
}

#[test]
fn a_secret_is_filled_in_at_any_depth_and_data_cannot_pose_as_one() {
    let server = accepting();
    let fields = "url: BASE, query: {k: [{secret: TOKEN}], q: $<dictionary.text>}, \
                  json: {a/b: [1, {c~: {secret: TOKEN, prefix: 'Key '}}], data: $<dictionary.text>}";
    let pose = json!({"secret": "TOKEN", "prefix": ""});
    run(&project_with(&server, fields, pose.clone()), "", 0);
    let seen = &server.seen()[0];
    assert!(seen.target.starts_with("POST /?k=s3cr3t%2Ft0ken&q=%7B") && seen.target.matches("s3cr3t").count() == 1);
    let body: serde_json::Value = serde_json::from_str(&seen.body).unwrap();
    assert_eq!(body, json!({"a/b": [1, {"c~": format!("Key {SECRET}")}], "data": pose}));
}

#[test]
fn nothing_that_is_written_holds_a_secret_that_the_server_repeats() {
    // A key of several lines is escaped in JSON.
    const KEY: &str = "first line\nsecond/s3cr3t+é";
    for status in [200, 400] {
        let server = Server::start(move |seen| {
            response(status, &[&format!("link: <{}>", &seen.target[5..])], format!("{} {}", seen.target, seen.body))
        });
        for body in ["json", "form", "multipart"] {
            let fields = format!(
                "url: BASE, fullResponse: true, query: {{k: {{secret: TOKEN}}}}, {body}: {{k: {{secret: TOKEN}}}}"
            );
            let folder = project(&server, &fields, "");
            let mut command =
                folder.command("run t.flow.yaml --input in.json --store store --record mocks --trace trace");
            let ended = finish(command.env("TOKEN", KEY), (status == 400).into());
            assert!(server.seen().last().unwrap().body.contains("s3cr3t"));
            let headers = at(&ended.stdout, if status == 200 { "result.headers" } else { "error.details.headers" });
            assert!(headers.contains("</?k=[secret TOKEN]>"), "{headers}");
            let files =
                ["store", "mocks", "trace"].map(|name| String::from_utf8_lossy(&folder.read(name)).into_owned());
            for text in [ended.stdout, ended.stderr].into_iter().chain(files) {
                assert!(!text.contains("s3cr3t"), "{text}");
            }
        }
    }
}

#[test]
fn a_secret_in_a_query_or_body_goes_only_to_its_origin() {
    let other = accepting();
    let address = other.url.clone();
    let server = Server::start(move |seen| match seen.target.split_once(" /").unwrap().1.split_at(3) {
        ("own", _) => response(307, &["location: /end"], ""),
        ("end", _) => response(204, &[], ""),
        (status, query) => response(status.parse().unwrap(), &[&format!("location: {address}/{query}")], ""),
    });
    for (fields, cause) in [
        ("url: BASE/307, form: {k: {secret: TOKEN}}", "its body holds a secret"),
        ("url: BASE/302, method: PUT, json: [{secret: TOKEN}]", "its body holds a secret"),
        ("url: BASE/302, query: {k: {secret: TOKEN}}", "a secret in the address"),
        ("url: $<dictionary.text>, query: {k: {secret: TOKEN, origins: [BASE]}}", "not among its origins"),
        ("url: BASE/end, json: {k: {secret: FLOWC_UNSET}}", "FLOWC_UNSET is not set"),
    ] {
        let printed = run(&project(&server, fields, &other.url), "", 1);
        assert!(printed.contains(cause) && !printed.contains("s3cr3t"), "{printed}");
    }
    assert!(other.seen().is_empty());

    run(&project(&server, "url: BASE/303, form: {k: {secret: TOKEN}}", ""), "", 0);
    assert_eq!((&*other.seen()[0].target, &*other.seen()[0].body), ("GET /", ""));
    run(&project(&server, "url: BASE/own, form: {k: {secret: TOKEN}}", ""), "", 0);
    assert_eq!(server.seen().last().unwrap().body, "k=s3cr3t%2Ft0ken");
}

#[test]
fn a_full_response_joins_repeated_headers_and_replays_from_its_recording() {
    let server =
        Server::start(|_| response(201, &[JSON, "Vary: a", "vary: b", "set-cookie: a=1", "set-cookie: b=2"], "[1]"));
    let folder = project(&server, "url: BASE, fullResponse: true", "");
    let printed = run(&folder, "--record mocks.yaml", 0);
    let parts =
        ["status", "headers.vary", "headers.set-cookie", "body"].map(|path| at(&printed, &format!("result.{path}")));
    assert_eq!(parts, ["201", r#""a, b""#, r#""a=1\nb=2""#, "[1]"]);
    assert_eq!(at(&run(&folder, "--mock mocks.yaml", 0), "result"), at(&printed, "result"));
    assert_eq!(server.seen().len(), 1);
}

#[test]
fn a_binary_response_is_a_file_with_the_name_that_the_server_gives() {
    for (disposition, name) in [
        ("inline", "my scan.pdf"),
        (r#"attachment; filename="a;\"b\".pdf""#, "a;\"b\".pdf"),
        ("attachment; FILENAME=plain.pdf; filename*=UTF-8''caf%C3%A9.pdf", "café.pdf"),
        (r#"attachment; filename="../../up.pdf""#, "up.pdf"),
        ("attachment; filename=..", "my scan.pdf"),
        ("attachment; filename=s3cr3t/t0ken.pdf", "[secret TOKEN].pdf"),
    ] {
        let header = format!("content-disposition: {disposition}");
        let server =
            Server::start(move |_| response(200, &["content-type: application/octet-stream", &header], b"%PDF-\xff"));
        let printed = run(&project(&server, "url: BASE/a/my%20scan.pdf, query: {k: {secret: TOKEN}}", ""), "", 0);
        let file: serde_json::Value = serde_json::from_str(&at(&printed, "result")).unwrap();
        assert_eq!(file, json!({"name": name, "mediaType": "application/pdf", "data": "JVBERi3/"}));
    }
}

#[test]
fn a_default_content_type_does_not_mislabel_a_node_s_own_body() {
    let server = accepting();
    let flow = format!(
        "defaults: {{http: {{url: '{}', headers: {{Content-Type: application/vnd.api+json}}, json: 1}}}}
nodes:
  main: {{type: start, label: Main, next: a}}
  a: {{type: http, json: 2, next: b}}
  b: {{type: http, form: {{n: 3}}}}",
        server.url
    );
    Folder::with(&[("t.flow.yaml", &flow)]).flowc("run t.flow.yaml", 0);
    let seen = server.seen();
    let sent = Vec::from_iter(seen.iter().map(|seen| (seen.header("content-type").unwrap(), &*seen.body)));
    assert_eq!(sent, [("application/vnd.api+json", "2"), ("application/x-www-form-urlencoded", "n=3")]);
}
