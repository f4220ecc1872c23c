//! A server that answers exactly as a test says, for behaviour that no SDK would produce.

use std::env;
use std::fs::{self, File};
use std::io::{self, Write};
use std::process::{self, Command};

use serde_json::{Value, json};

/// A correct answer to a call. `ID` stands for the call's id.
pub const PONG: &str = r#"{"jsonrpc":"2.0","id":ID,"result":{"content":[{"type":"text","text":"pong"}]}}"#;

/// An entry that starts [`serve`]. It answers each call with the bytes of the file `answer`.
pub fn entry(mode: &str) -> Value {
    json!({"command": env::current_exe().unwrap(), "args": ["scripted", mode]})
}

pub fn result(request: &Value, result: Value) -> String {
    json!({"jsonrpc": "2.0", "id": request["id"], "result": result}).to_string()
}

pub fn error(request: &Value, code: i32, message: &str) -> String {
    json!({"jsonrpc": "2.0", "id": request["id"], "error": {"code": code, "message": message}}).to_string()
}

/// What a server with `initialize` and the tool `ping` answers to any request but a call.
pub fn ordinary_answer(request: &Value) -> String {
    match request["method"].as_str() {
        Some("initialize") => result(request, json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}})),
        Some("tools/list") => result(request, json!({"tools": [{"name": "ping"}]})),
        _ => error(request, -32601, "no such method"),
    }
}

/// Puts a request's id in place of the first `ID`.
pub fn with_id(answer: &[u8], request: &Value) -> Vec<u8> {
    match answer.windows(2).position(|pair| pair == b"ID") {
        Some(at) => [&answer[..at], request["id"].to_string().as_bytes(), &answer[at + 2..]].concat(),
        None => answer.to_vec(),
    }
}

/// Answers that must fail their call on every transport, each with words of its error.
pub fn broken_answers() -> Vec<(Vec<u8>, &'static str)> {
    let holding = |json: &str| format!(r#"{{"jsonrpc":"2.0","id":ID,"result":{json}}}"#).into_bytes();
    let deep = format!(r#"{{"structuredContent":{}{}}}"#, "[".repeat(200), "]".repeat(200));
    let asking = r#"{"resultType":"input_required","inputRequests":{"a":{"method":"elicitation/create"}}}"#;
    vec![
        (r#"{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"Parse error"}}"#.into(), "Parse error"),
        (r#"{"result":{"structuredContent":NaN},"jsonrpc":"2.0","id":ID}"#.into(), "not valid JSON"),
        (r#"{"jsonrpc":"2.0","id":ID}"#.into(), "neither a `result` nor an `error`"),
        (r#"{"jsonrpc":"2.0","id":ID,"error":"no disk"}"#.into(), "no disk"),
        (b"{\"jsonrpc\":\"2.0\",\"id\":ID,\"result\":\"caf\xe9\"}".into(), "not UTF-8"),
        (holding(&deep), "not valid JSON"),
        (holding(&format!("\"{}\"", "x".repeat(17 << 20))), "exceeds the limit of 16 MiB"),
        (holding("7"), "neither `content` nor `structuredContent`"),
        (holding(r#"{"content":"pong"}"#), "`content` is not a list"),
        (holding(r#"{"content":[{"type":"text"}]}"#), "has no `text`"),
        (holding(asking), "input that flowc cannot give: elicitation/create"),
    ]
}

/// Serves on stdio, and adds each line that it reads to the file `seen`. When a request of its own with the id `last`
/// is answered, it answers the latest call.
pub fn serve(mode: &str) {
    let mut seen = File::options().create(true).append(true).open("seen").unwrap();
    let say = |line: &[u8]| io::stdout().write_all(&[line, b"\n"].concat()).unwrap();
    if mode == "never-starts" {
        return io::stdin().lines().for_each(drop);
    }
    let (mut waiting_call, mut was_cancelled) = (Value::Null, false);
    for line in io::stdin().lines().map_while(Result::ok) {
        seen.write_all(format!("{line}\n").as_bytes()).unwrap();
        let request: Value = serde_json::from_str(&line).unwrap();
        was_cancelled |= request["method"] == "notifications/cancelled";
        if request["id"] == "last" {
            say(&with_id(PONG.as_bytes(), &waiting_call));
        }
        let Some(method) = request["method"].as_str().filter(|_| request.get("id").is_some()) else { continue };
        match (mode, method) {
            ("stateless", "initialize") => say(error(&request, -32022, "unsupported version").as_bytes()),
            ("stateless", "server/discover") => {
                say(result(&request, json!({"supportedVersions": ["2026-07-28"]})).as_bytes());
            }
            ("paged", "tools/list") if request["params"]["cursor"].is_null() => {
                let schema = json!({"type": "object", "properties": {"words": {"type": "string"}}});
                let tool = json!({"name": "search", "description": "Searches the articles.", "inputSchema": schema});
                say(result(&request, json!({"tools": [tool], "nextCursor": "2"})).as_bytes());
            }
            // Its own child keeps the output open.
            ("dies", "tools/call") => process::exit(Command::new("sleep").arg("600").spawn().map_or(2, |_| 1)),
            ("waits-for-a-cancellation", "tools/call") if !was_cancelled => {}
            (_, "tools/call") => {
                say(&with_id(&fs::read("answer").unwrap(), &request));
                waiting_call = request;
            }
            _ => say(ordinary_answer(&request).as_bytes()),
        }
    }
}
