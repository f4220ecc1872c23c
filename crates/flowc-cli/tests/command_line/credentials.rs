//! Credentials in the host's set-up, and servers that repeat all that they are sent.

use std::sync::{Arc, Mutex};

use flowc_host::{Activity, Host, Http, Project};
use flowc_vm::{Answer, Request, RequestKind, Start, Value};
use serde_json::json;

use crate::folder::{Folder, at, finish, flow};
use crate::server::{JSON, Server, response};

/// `someone:s3cr3t-word` in Base64.
const BASIC: &str = "c29tZW9uZTpzM2NyM3Qtd29yZA";

/// Fails with the whole request as its body or, under `/drop`, hangs up.
fn echoing_server() -> (Server, String) {
    let server = Server::start(|seen| match seen.target.contains("/drop") {
        true => Vec::new(),
        false => response(500, &[], format!("echo {seen:?}").replace('/', "&#x2F;")),
    });
    let address = server.url.replace("//", "//someone:s3cr3t-word@") + "/s3cr3t-path/PLACE?token=s3cr3t%2Fquery";
    (server, address)
}

/// Runs a node that fails with `words`, and reads everything that was written.
#[track_caller]
fn fails_without_a_leak(node: &str, servers: serde_json::Value, variables: &[(&str, &str)], words: &str) {
    let folder =
        Folder::with(&[("t.flow.yaml", &flow(node)), ("mcp.json", &json!({"mcpServers": servers}).to_string())]);
    let mut command =
        folder.command("run t.flow.yaml --mcp mcp.json --store store.db --record mocks.json --trace trace");
    let ended = finish(command.env_clear().envs(variables.iter().copied()), 1);
    let files =
        ["store.db", "mocks.json", "trace"].map(|name| String::from_utf8_lossy(&folder.read(name)).into_owned());
    assert!(ended.stdout.contains(words) && files.iter().all(|text| text.contains(words)), "{ended:#?}");
    for text in [ended.stdout, ended.stderr].into_iter().chain(files) {
        assert!(!text.contains("s3cr3t") && !text.contains(BASIC), "{text}");
    }
}

#[test]
fn those_of_an_mcp_server_are_in_no_error() {
    let (server, address) = echoing_server();
    for (place, words) in [("echo", "server `crm`: HTTP 500"), ("drop", "server `crm`: connection closed")] {
        let headers = json!({"x-written": "Token s3cr3t/written", "x-filled": "id=${TOKEN};v=1"});
        let servers = json!({"crm": {"url": address.replace("PLACE", place), "headers": headers}});
        fails_without_a_leak("a: {type: tool, name: find}", servers, &[("TOKEN", "s3cr3t")], words);
    }
    assert_eq!(server.seen()[0].header("x-filled"), Some("id=s3cr3t;v=1"));
}

#[test]
fn a_remote_mcp_server_gets_its_token_and_its_errors_do_not_give_it_back() {
    let server = Server::start(|seen| {
        let message: serde_json::Value = serde_json::from_str(&seen.body).unwrap_or_default();
        let echo = format!("bad {} at {}", seen.header("authorization").unwrap(), seen.target);
        let (part, value) = match (message["method"].as_str(), message["params"]["name"].as_str()) {
            (Some("initialize"), _) => {
                let (version, about) = (&message["params"]["protocolVersion"], json!({"name": "s", "version": "1"}));
                ("result", json!({"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": about}))
            }
            (Some("tools/list"), _) => {
                let tools =
                    ["find", "refuse", "break"].map(|name| json!({"name": name, "inputSchema": {"type": "object"}}));
                ("result", json!({"tools": tools}))
            }
            (_, Some("find")) => ("result", json!({"content": [{"type": "text", "text": "found"}]})),
            (_, Some("refuse")) => ("result", json!({"content": [{"type": "text", "text": echo}], "isError": true})),
            (_, Some("break")) => ("error", json!({"code": -32000, "message": echo})),
            _ => return response(202, &[], ""),
        };
        response(200, &[JSON], json!({"jsonrpc": "2.0", "id": message["id"], part: value}).to_string())
    });
    let url = format!("{}/mcp?key=s3cr3t", server.url);
    let servers = json!({"crm": {"url": url, "headers": {"Authorization": "Bearer ${TOKEN}"}}});
    for tool in ["refuse", "break"] {
        let nodes = format!("a: {{type: tool, name: find, next: b}}\n  b: {{type: tool, name: {tool}}}");
        let words = "bad [secret Authorization] at POST /mcp?[secret]";
        fails_without_a_leak(&nodes, servers.clone(), &[("TOKEN", "s3cr3t")], words);
    }
}

#[test]
fn those_in_a_models_address_are_in_no_error() {
    let (server, address) = echoing_server();
    let node = "a: {type: agent, model: m, prompts: [{role: user, content: hi}]}";
    for (place, words) in [("echo", "echo Seen"), ("drop", "the connection broke")] {
        fails_without_a_leak(node, json!({}), &[("OPENAI_BASE_URL", &address.replace("PLACE", place))], words);
    }
    assert_eq!(server.seen()[0].header("authorization"), Some(&*format!("Basic {BASIC}==")));
}

#[test]
fn an_http_secret_is_found_in_an_escaped_page() {
    let (server, _) = echoing_server();
    let node = format!("a: {{type: http, url: '{}', headers: {{key: {{secret: TOKEN}}}}}}", server.url);
    fails_without_a_leak(&node, json!({}), &[("TOKEN", "s3cr3t/t0ken")], "key: [secret TOKEN]");
}

const SECRET: &str = "s3cr3t/t0ken";

/// Runs a request with a secret header, and with an input whose `text` is given. The custom variable `shop` and the
/// constant `shop` are the address of the server. Gives the error's message, if there is one.
fn send_secret(server: &Server, fields: &str, text: &str) -> Option<String> {
    let nodes = flow(&format!("a: {{type: http, retry: {{attempts: 3}}, {fields}}}"));
    let file = format!("variables: [{{name: shop}}, {{name: unset}}]\nconst: {{shop: BASE}}\n{nodes}");
    let [file, text] = [&file, text].map(|text| text.replace("BASE", &server.url));
    let folder = Folder::with(&[("t.flow.yaml", &file), ("in.json", &json!({"text": text}).to_string())]);
    let mut command = folder.command(&format!("run t.flow.yaml --input in.json --var shop={}", server.url));
    let output = command.env("TOKEN", SECRET).output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    (!output.status.success()).then(|| {
        assert_eq!(at(&printed, "error.type"), r#""HttpError""#);
        at(&printed, "error.message")
    })
}

#[test]
fn a_secret_goes_to_its_listed_origins() {
    let server = Server::start(|_| response(200, &[], ""));
    let entries = ["BASE", "BASE/", "'{{ const.shop }}'", "'{{ unset }}', '{{ shop }}'"];
    for origins in entries {
        let fields = format!("url: $<dictionary.text>, headers: {{key: {{secret: TOKEN, origins: [{origins}]}}}}");
        assert_eq!(send_secret(&server, &fields, "BASE/orders"), None);
    }
    let keys: Vec<_> = server.seen().iter().map(|seen| seen.header("key") == Some(SECRET)).collect();
    assert_eq!(keys, entries.map(|_| true));
}

#[test]
fn a_secret_goes_to_no_other_origin() {
    let (server, other) = (Server::start(|_| response(200, &[], "")), Server::start(|_| response(200, &[], "")));
    let (own_host, other_host) = (server.url.replace("http://", ""), other.url.replace("http://", ""));
    let listed = "url: $<dictionary.text>, headers: {key: {secret: TOKEN, origins: [BASE]}}";
    for (fields, text, cause) in [
        (listed, other.url.as_str(), "is not among its origins"),
        (listed, &format!("BASE@{other_host}/"), "is not among its origins"),
        (listed, &format!("{}\\@{own_host}/", other.url), "is not among its origins"),
        (listed, &format!("https://{own_host}"), "is not among its origins"),
        (
            "url: BASE, headers: {Host: $<dictionary.text>, key: {secret: TOKEN, origins: [BASE]}}",
            &other_host,
            "the Host header is not among its origins",
        ),
        ("url: BASE, headers: {key: {secret: TOKEN, origins: ['{{ shop }}/orders']}}", "", "entry 1 of its origins"),
        (
            r#"url: "{{ 'http://' + (unset or '').lower() + '/' + dictionary.text }}", headers: {key: {secret: TOKEN}}"#,
            &other_host,
            "does not start with a scheme",
        ),
    ] {
        let message = send_secret(&server, fields, text).unwrap();
        assert!(message.contains("the secret TOKEN is not sent") && message.contains(cause), "{message}");
    }
    assert!(server.seen().is_empty() && other.seen().is_empty());
}

/// The file was built by flowc 0.1.0, which did not check origins. Its entry `Fixed` sends a secret to `{{ shop }}/orders`,
/// and its entry `Chosen` to `${dictionary.base}/orders`.
#[test]
fn a_program_that_no_compiler_checked_sends_no_secret_to_an_origin_from_data() {
    let server = Server::start(|_| response(200, &[], ""));
    let folder = Folder::with(&[("in.json", &json!({"base": server.url}).to_string())]);
    folder.write("t.flowb", include_bytes!("unchecked-origin.flowb"));
    let run = |entry: &str, status| {
        let arguments = format!("run t.flowb --entry t-{entry} --input in.json --var shop={}", server.url);
        finish(folder.command(&arguments).env("TOKEN", SECRET), status).stdout
    };
    assert!(at(&run("Chosen", 1), "error.message").contains("data can choose the origin"));
    assert!(server.seen().is_empty());
    run("Fixed", 0);
    assert_eq!(server.seen()[0].header("x-key"), Some(SECRET));
}

#[test]
fn a_secret_is_masked_in_other_branches_and_after_a_resume() {
    const PIN: &str = "908172635445362718090817";
    let server = Server::start(|_| response(200, &[JSON], format!(r#"{{"last": "{SECRET}", "pin": {PIN}}}"#)));
    let nodes =
        "a: {type: http, url: BASE, headers: {key: {secret: TOKEN}, pin: {secret: PIN, origins: [BASE]}}, next: wait}
  wait: {type: ask, prompt: Go on?, next: both}
  both: {type: parallel, branches: [{flowName: t-Log}], next: done}
  done: {type: end, return: '{ result[0].log }'}
  log: {type: start, label: Log, next: read}
  read: {type: http, url: BASE/log, next: keep}
  keep: {type: assignment, pairs: {log: '{{ result }}'}}";
    let folder = Folder::with(&[("t.flow.yaml", &flow(&nodes.replace("BASE", &server.url)))]);
    let flowc =
        |arguments: &str, status| finish(folder.command(arguments).env("TOKEN", SECRET).env("PIN", PIN), status).stdout;
    let run = at(&flowc("run t.flow.yaml --store store.db", 3), "run");
    let done = flowc(&format!("resume {} --store store.db --answer yes", run.trim_matches('"')), 0);
    assert_eq!(at(&done, "result"), r#"{"last":"[secret TOKEN]","pin":"[secret PIN]"}"#);
    assert!(!String::from_utf8_lossy(&folder.read("store.db")).contains("s3cr3t"));
}

#[test]
fn a_secret_is_masked_in_what_a_tool_a_script_or_a_model_gives() {
    let nodes = "a: {type: tool, name: audit, next: b}
  b: {type: script, code: \"export const exec = () => console.log('s3cr3t' + '/t0ken')\", next: c}
  c: {type: agent, prompts: [{role: user, content: Hi}], next: done}
  done: {type: end, return: '{ result }'}
  unused: {type: start, label: Other, next: send}
  send: {type: http, url: 'https://shop.example', headers: {key: {secret: TOKEN}}}";
    let project = Project::from_texts([("t.flow.yaml", flow(nodes))]);
    let program = flowc_compiler::compile(project.sources()).unwrap().program;
    let observed = Arc::new(Mutex::new(Vec::new()));
    let sink = Arc::clone(&observed);
    let host = Host::new()
        .http(Http::new().secrets(|name| (name == "TOKEN").then(|| SECRET.to_owned())))
        .tool("audit", |_: Value| Ok(format!("used {SECRET}")))
        .serve(RequestKind::Model, |call| async move {
            ["It is s3c", "r3t/t0", "ken"].into_iter().for_each(|piece| call.stream(piece));
            Answer::result(format!("It is {SECRET}").into())
        })
        .observer(move |observation| {
            sink.lock().unwrap().extend(match observation.activity() {
                Activity::Text { text, .. } | Activity::Log { line: text, .. } => Some(text.to_string()),
                Activity::Answer { answer, .. } => {
                    answer.to_value().get("result").and_then(Value::as_str).map(Into::into)
                }
                _ => None,
            });
        });
    host.run(&program, "t-Main", Start::new()).unwrap();
    let expected = ["used [secret TOKEN]", "[secret TOKEN]", "It is ", "[secret TOKEN]", "It is [secret TOKEN]"];
    assert_eq!(*observed.lock().unwrap(), expected);
}

/// This is how a Temporal worker serves a request. It has the program, and has seen nothing else of the run.
#[test]
fn a_secret_is_masked_by_a_host_that_serves_a_single_request() {
    let nodes = "a: {type: http, url: 'https://shop.example', headers: {key: {secret: TOKEN}}, next: b}
  b: {type: tool, name: audit}";
    let program =
        flowc_compiler::compile(Project::from_texts([("t.flow.yaml", flow(nodes))]).sources()).unwrap().program;
    let request = json!({
        "id": "2", "kind": "tool", "flow": "t-Main", "node": "b", "branch": 0, "attempt": 1, "key": "k",
        "payload": {"name": "audit", "args": {}},
    });
    let request = Request::from_value(&program, &Value::from_json(&request.to_string()).unwrap()).unwrap();
    let host = Host::new().http(Http::new().secrets(|_| Some(SECRET.to_owned()))).tool("audit", |_: Value| Ok(SECRET));
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let answer = runtime.block_on(flowc_host::low_level::serve_request(&host, &request, 0, |_, _| {}));
    assert_eq!(answer.unwrap(), Answer::result("[secret TOKEN]".into()));
}
