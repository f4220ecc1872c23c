//! Credentials in the host's set-up, and servers that repeat all that they are sent.

use serde_json::json;

use crate::folder::{Folder, finish, flow};
use crate::server::{Server, response};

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
