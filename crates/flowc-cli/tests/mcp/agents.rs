//! The tools of MCP servers as the direct tools of an agent, whose model is a server on loopback.

use libtest_mimic::Trial;
use serde_json::{Value, from_str, json};

use crate::folder::{Ended, Folder, at, finish, flow};
use crate::server::{JSON, Server, response};
use crate::{held_server, scripted};

pub fn trials() -> Vec<Trial> {
    trials![
        offers_each_tool_once_from_a_list_that_is_read_once,
        reads_the_list_again_when_it_has_changed,
        names_a_missing_tool_before_calling_the_model,
        does_not_take_a_server_that_is_down_for_a_model_that_is
    ]
}

/// A model that calls this tool, and then answers with the result.
fn model(tool: &'static str) -> Server {
    Server::start(move |seen| {
        let request: Value = from_str(&seen.body).unwrap();
        let last = request["messages"].as_array().unwrap().last().unwrap();
        let call = json!({"id": "1", "type": "function", "function": {"name": tool, "arguments": "{}"}});
        let message =
            if last["role"] == "tool" { json!({"content": last["content"]}) } else { json!({"tool_calls": [call]}) };
        response(200, &[JSON], json!({"choices": [{"message": message, "finish_reason": "stop"}]}).to_string())
    })
}

fn project(servers: Value, fields: &str) -> Folder {
    let nodes = format!(
        "a: {{type: agent, provider: openai, model: m, prompts: [{{role: user, content: Hi}}], {fields}, next: b}}
  b: {{type: end, return: '{{{{ result }}}}'}}"
    );
    let servers = json!({"mcpServers": servers}).to_string();
    Folder::with(&[("t.flow.yaml", &flow(&nodes)), ("mcp.json", &servers), ("answer", scripted::PONG)])
}

#[track_caller]
fn run(project: &Folder, model: &Server, status: i32) -> Ended {
    let mut command = project.command("run t.flow.yaml --mcp mcp.json");
    finish(command.env("OPENAI_BASE_URL", &model.url).env("OPENAI_API_KEY", "a-test-key"), status)
}

fn listings(project: &Folder) -> usize {
    String::from_utf8(project.read("seen")).unwrap().matches("tools/list").count()
}

fn offers_each_tool_once_from_a_list_that_is_read_once() {
    let folder = project(json!({"kb": scripted::entry("paged")}), "tools: [{tool: kb/*}, {tool: ping}]");
    let model = model("kb_search");
    assert_eq!(at(&run(&folder, &model, 0).stdout, "result"), r#""pong""#);
    let tools = &from_str::<Value>(&model.seen()[1].body).unwrap()["tools"];
    let names = Vec::from_iter(tools.as_array().unwrap().iter().map(|tool| &tool["function"]["name"]));
    assert_eq!(names, ["kb_search", "ping"]);
    assert_eq!(tools[0]["function"]["description"], "Searches the articles.");
    assert_eq!(tools[0]["function"]["parameters"]["properties"], json!({"words": {"type": "string"}}));
    assert_eq!(listings(&folder), 2, "each of the two pages is read once");
}

fn reads_the_list_again_when_it_has_changed() {
    let folder = project(json!({"kb": scripted::entry("plain")}), "tools: [{tool: kb/*}]");
    let notification = json!({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"});
    folder.write("answer", format!("{notification}\n{}", scripted::PONG));
    run(&folder, &model("kb_ping"), 0);
    assert_eq!(listings(&folder), 2);
}

fn names_a_missing_tool_before_calling_the_model() {
    let model = model("ping");
    for (name, cause) in
        [("pong", "no MCP server has the tool `pong`; they have: ping"), ("crm/*", "nothing serves it")]
    {
        let folder = project(json!({"kb": scripted::entry("plain")}), &format!("tools: [{{tool: {name}}}]"));
        let message = at(&run(&folder, &model, 1).stdout, "error.message");
        assert!(message.contains(&format!("`{name}`: {cause}; name its server with --mcp")), "{message}");
    }
    assert!(model.seen().is_empty());
}

fn does_not_take_a_server_that_is_down_for_a_model_that_is() {
    let (model, broken) = (model("ping"), Server::start(|_| response(503, &[], "")));
    let cases = [
        (json!({"url": broken.url}), "", "could not connect to the MCP server `kb`"),
        (held_server(), ", timeoutMs: 200", "the MCP server `kb` did not list its tools within"),
    ];
    for (server, timeout, words) in cases {
        let folder = project(json!({"kb": server}), &format!("tools: [{{tool: kb/*}}], fallback: [openai/n]{timeout}"));
        let printed = run(&folder, &model, 1).stdout;
        assert!(at(&printed, "error.message").contains(words), "{printed}");
        assert_eq!(at(&printed, "error.details.reason"), r#""tools""#);
    }
    assert!(model.seen().is_empty());
}
