//! Credentials in the host's set-up, and servers that repeat all that they are sent.

use serde_json::json;

use crate::folder::{Folder, finish, flow};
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
