//! Servers on HTTP, scripted on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Barrier, Mutex, mpsc};
use std::thread;

use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::folder::{Ended, Folder, at, flow};
use crate::scripted::{PONG, broken_answers, error, ordinary_answer, result, with_id};
use crate::server::{JSON, Seen, Server, response};
use crate::{assert_fails, project, run};

pub fn trials() -> Vec<Trial> {
    trials![
        a_broken_answer_fails_its_call_which_is_sent_once,
        a_response_without_an_answer_fails_the_call,
        a_broken_stream_is_resumed_without_sending_the_call_again,
        a_stream_that_cannot_be_resumed_fails_the_call,
        a_ping_on_the_sessions_own_stream_is_answered,
        an_expired_session_is_replaced,
        redirects_are_followed_only_within_the_origin,
        a_server_without_initialize_gets_its_headers,
        an_unfinished_call_is_continued_but_not_for_ever,
        a_tool_that_appears_later_is_found,
        pages_of_tools_are_read_but_not_for_ever,
        forty_calls_are_under_way_at_once,
        the_older_sse_transport_is_spoken_with_or_without_its_type
    ]
}

const EVENTS: &str = "content-type: text/event-stream";

/// A server with a session and the tool `ping`. `respond` may override its response to any request.
fn server(respond: impl Fn(&Seen, &Value) -> Option<Vec<u8>> + Send + Sync + 'static) -> Server {
    Server::start(move |seen| {
        let message: Value = serde_json::from_str(&seen.body).unwrap_or_default();
        respond(seen, &message).unwrap_or_else(|| match message["method"].as_str() {
            _ if !seen.target.starts_with("POST") => response(405, &[], ""),
            Some("tools/call") => response(200, &[JSON], with_id(PONG.as_bytes(), &message)),
            Some(_) if message.get("id").is_some() => {
                response(200, &[JSON, "mcp-session-id: s"], ordinary_answer(&message))
            }
            _ => response(202, &[], ""),
        })
    })
}

fn on_call(respond: impl Fn(&Value) -> Vec<u8> + Send + Sync + 'static) -> Server {
    server(move |_, message| (message["method"] == "tools/call").then(|| respond(message)))
}

fn project_of(server: &Server, fields: &str) -> Folder {
    project(&json!({"mcpServers": {"one": {"url": format!("{}/mcp", server.url)}}}).to_string(), fields)
}

#[track_caller]
fn ping(server: &Server, status: i32) -> Ended {
    run(&project_of(server, "name: ping"), status)
}

#[track_caller]
fn assert_pong(ended: &Ended) {
    assert_eq!(at(&ended.stdout, "result"), r#""pong""#);
}

fn count(server: &Server, words: &str) -> usize {
    server.seen().iter().filter(|seen| seen.body.contains(words)).count()
}

fn event(data: &[u8]) -> Vec<u8> {
    [b"data: ", data, b"\n\n"].concat()
}

fn a_broken_answer_fails_its_call_which_is_sent_once() {
    for (answer, words) in broken_answers() {
        for (header, body) in [(JSON, answer.clone()), (EVENTS, event(&answer))] {
            let server = on_call(move |call| response(200, &[header], with_id(&body, call)));
            assert_fails(&ping(&server, 1), words);
            assert_eq!(count(&server, "tools/call"), 1);
        }
    }
}

fn a_response_without_an_answer_fails_the_call() {
    let refusal = r#"{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"no valid session"}}"#;
    for (response, words) in [
        (response(202, &[], "Accepted"), "(HTTP 202), but sent no answer"),
        (response(200, &[JSON], ""), "(HTTP 200), but sent no answer"),
        (response(200, &[JSON], PONG.replace("ID", r#""other""#)), "sent no answer"),
        (response(200, &["content-type: text/html"], "<p>Sign in</p>"), "not a JSON-RPC message"),
        (response(200, &[EVENTS], ": still here\n\ndata: {\"jsonrpc\""), "ended or hung up"),
        (response(400, &[JSON], refusal), "HTTP 400: no valid session"),
        (response(503, &[], "busy"), "HTTP 503: busy"),
        (Vec::new(), "connection closed"),
    ] {
        let server = on_call(move |_| response.clone());
        assert_fails(&ping(&server, 1), words);
        assert_eq!(count(&server, "tools/call"), 1);
    }
}

/// A server whose stream ends before the answer. `resume` is given the id of the last event, and the call.
fn interrupted(resume: impl Fn(&str, &Value) -> Vec<u8> + Send + Sync + 'static) -> Server {
    let call = Mutex::new(Value::Null);
    server(move |seen, message| match seen.header("last-event-id") {
        Some(last) => Some(resume(last, &call.lock().unwrap())),
        None => (message["method"] == "tools/call").then(|| {
            *call.lock().unwrap() = message.clone();
            response(200, &[EVENTS], "id: 1\nretry: 10\ndata:\n\n")
        }),
    })
}

fn a_broken_stream_is_resumed_without_sending_the_call_again() {
    let server = interrupted(|last, call| match last.parse().unwrap() {
        last @ ..5 => response(200, &[EVENTS], format!("id: {}\ndata:\n\n", last + 1)),
        _ => response(200, &[EVENTS], event(&with_id(PONG.as_bytes(), call))),
    });
    assert_pong(&ping(&server, 0));
    assert_eq!(count(&server, "tools/call"), 1);
}

fn a_stream_that_cannot_be_resumed_fails_the_call() {
    for refusal in [response(502, &[], ""), response(404, &[], ""), response(200, &[EVENTS], "id: 1\n\n"), Vec::new()] {
        let server = interrupted(move |_, _| refusal.clone());
        assert_fails(&ping(&server, 1), "could not be resumed");
        assert_eq!(count(&server, "tools/call"), 1);
    }
}

fn a_ping_on_the_sessions_own_stream_is_answered() {
    let (answered, was_answered) = mpsc::channel();
    let was_answered = Mutex::new(was_answered);
    let server = server(move |seen, message| {
        if message["id"] == "p" && message["result"] == json!({}) {
            answered.send(()).unwrap();
        } else if message["method"] == "tools/call" {
            was_answered.lock().unwrap().recv().unwrap();
        }
        let ping = event(br#"{"jsonrpc":"2.0","id":"p","method":"ping"}"#);
        (seen.target == "GET /mcp").then(|| response(200, &[EVENTS], ping))
    });
    assert_pong(&ping(&server, 0));
}

fn an_expired_session_is_replaced() {
    let has_expired = AtomicBool::new(false);
    let once = server(move |_, message| {
        (message["method"] == "tools/call" && !has_expired.swap(true, Ordering::Relaxed))
            .then(|| response(404, &[], ""))
    });
    assert_pong(&ping(&once, 0));
    assert_eq!([count(&once, r#""initialize""#), count(&once, "tools/call")], [2, 2]);
    assert!(once.seen().iter().any(|seen| seen.target == "DELETE /mcp" && seen.header("mcp-session-id") == Some("s")));

    let always = on_call(|_| response(404, &[], ""));
    assert_fails(&ping(&always, 1), "HTTP 404");
    assert_eq!(count(&always, "tools/call"), 2);
}

fn redirects_are_followed_only_within_the_origin() {
    let redirecting = |status, location: String| {
        server(move |seen, _| {
            seen.target.ends_with("/mcp").then(|| response(status, &[&format!("location: {location}")], ""))
        })
    };
    assert_pong(&ping(&redirecting(307, "/mcp/".into()), 0));
    assert_pong(&ping(&redirecting(308, "/v2".into()), 0));
    assert_fails(&ping(&redirecting(307, "/mcp".into()), 1), "HTTP 307");
    let other = server(|_, _| None);
    assert_fails(&ping(&redirecting(307, format!("{}/x", other.url)), 1), "within the origin");
    assert!(other.seen().is_empty());
}

/// A server of protocol 2026-07-28, which gives this result for a call.
fn stateless(call: impl Fn(&Value) -> Value + Send + Sync + 'static) -> Server {
    let marked = |name| json!({"x-mcp-header": name});
    let schema = json!({"properties": {"city": marked("City"), "page": {"properties": {"size": marked("Size")}}}});
    server(move |seen, message| {
        let answer = match seen.header("mcp-method").filter(|method| message["method"] == *method) {
            None => return Some(response(400, &[JSON], error(message, -32022, "unsupported version"))),
            Some("server/discover") => json!({"supportedVersions": ["2026-07-28"]}),
            Some("tools/list") => json!({"tools": [{"name": "ping", "inputSchema": schema}]}),
            Some(_) => call(&message["params"]),
        };
        Some(response(200, &[JSON], result(message, answer)))
    })
}

fn a_server_without_initialize_gets_its_headers() {
    let server = stateless(|_| json!({"resultType": "complete", "structuredContent": "pong"}));
    assert_pong(&run(&project_of(&server, "name: ping, args: {city: Zürich, page: {size: 20}}"), 0));
    let call = server.seen().pop().unwrap();
    assert_eq!(
        ["mcp-protocol-version", "mcp-name", "mcp-param-city", "mcp-param-size"].map(|name| call.header(name)),
        ["2026-07-28", "ping", "=?base64?WsO8cmljaA==?=", "20"].map(Some)
    );
}

fn an_unfinished_call_is_continued_but_not_for_ever() {
    let unfinished = || json!({"resultType": "input_required", "requestState": "half"});
    let finishing = stateless(move |call| match call["requestState"] == "half" {
        true => json!({"structuredContent": "pong"}),
        false => unfinished(),
    });
    assert_pong(&ping(&finishing, 0));
    assert_fails(&ping(&stateless(move |_| unfinished()), 1), "no result after 10 continuations");
}

fn a_tool_that_appears_later_is_found() {
    let readings = AtomicUsize::new(0);
    let server = server(move |_, message| {
        (message["method"] == "tools/list" && readings.fetch_add(1, Ordering::Relaxed) == 0)
            .then(|| response(200, &[JSON], result(message, json!({"tools": [{"name": "unlock"}]}))))
    });
    let folder = project_of(&server, "name: ping");
    let nodes =
        "a: {type: tool, name: unlock, next: b}\n  b: {type: tool, name: ping, next: c}\n  c: {type: tool, name: ping}";
    folder.write("t.flow.yaml", flow(nodes));
    run(&folder, 0);
    assert_eq!([count(&server, "tools/list"), count(&server, "tools/call")], [2, 3]);
}

fn pages_of_tools_are_read_but_not_for_ever() {
    let paged = |next: fn(u32) -> Option<u32>| {
        server(move |_, message| {
            let page = message["params"]["cursor"].as_str().map_or(0, |cursor| cursor.parse().unwrap());
            let tools = [json!({"name": if page == 2 { "ping" } else { "other" }})];
            let list = json!({"tools": tools, "nextCursor": next(page).map(|page| page.to_string())});
            (message["method"] == "tools/list").then(|| response(200, &[JSON], result(message, list)))
        })
    };
    assert_pong(&ping(&paged(|page| (page < 3).then_some(page + 1)), 0));
    assert_pong(&ping(&paged(|page| Some((page + 1) % 3)), 0));
    assert_fails(&ping(&paged(|page| Some(page + 1)), 1), "exceeds the limit of 1000 pages");
}

fn forty_calls_are_under_way_at_once() {
    let all_here = Barrier::new(40);
    let server = on_call(move |call| {
        all_here.wait();
        response(200, &[JSON], with_id(PONG.as_bytes(), call))
    });
    let folder = project_of(&server, "name: ping");
    let branches = ["{flowName: T-One}"; 40].join(", ");
    let nodes = format!(
        "a: {{type: parallel, branches: [{branches}]}}\n  one: {{type: start, label: One, next: b}}\n  b: {{type: tool, name: ping}}"
    );
    folder.write("t.flow.yaml", format!("flow: T\n{}", flow(&nodes)));
    run(&folder, 0);
    assert_eq!([count(&server, r#""initialize""#), count(&server, "tools/call")], [1, 40]);
}

/// Starts a server of protocol 2024-11-05 for one connection, and gives its address.
fn sse_server(endpoint: &'static str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/sse", listener.local_addr().unwrap());
    thread::spawn(move || {
        let mut events = None;
        for mut stream in listener.incoming().flatten() {
            let mut reader = BufReader::new(stream.try_clone().unwrap());
            let head: Vec<_> =
                (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            let message: Value = serde_json::from_reader(reader.take(length.unwrap_or(0))).unwrap_or_default();
            if head[0].starts_with("GET /sse ") {
                write!(stream, "HTTP/1.1 200 OK\r\n{EVENTS}\r\n\r\nevent: endpoint\ndata: {endpoint}\n\n").unwrap();
                events = Some(stream);
                continue;
            }
            let is_known = head[0].starts_with("POST /messages?session=1 ");
            stream.write_all(&response(if is_known { 202 } else { 405 }, &[], "")).unwrap();
            if is_known && message.get("id").is_some() {
                let answer = if message["method"] == "tools/call" { PONG.into() } else { ordinary_answer(&message) };
                events.as_ref().unwrap().write_all(&event(&with_id(answer.as_bytes(), &message))).unwrap();
            }
        }
    });
    url
}

fn the_older_sse_transport_is_spoken_with_or_without_its_type() {
    let call =
        |entry: Value, status| run(&project(&json!({"servers": {"one": entry}}).to_string(), "name: ping"), status);
    assert_pong(&call(json!({"type": "sse", "url": sse_server("/messages?session=1")}), 0));
    assert_pong(&call(json!({"url": sse_server("messages?session=1")}), 0));
    assert_pong(&call(json!({"type": "sse", "url": server(|_, _| None).url}), 0));

    let other = server(|_, _| None);
    assert_fails(
        &call(json!({"type": "sse", "url": sse_server(other.url.clone().leak())}), 1),
        "not within the origin",
    );
    assert!(other.seen().is_empty());
}
