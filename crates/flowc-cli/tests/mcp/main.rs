//! The flag `--mcp`. This same program is also the server process: with the argument `serve` it is a server built on
//! the official Rust SDK, which the tests in this file use, and with `scripted` it is one that misbehaves.

macro_rules! trials {
    ($($test:ident),*) => {
        vec![$(Trial::test(concat!(module_path!(), "::", stringify!($test)), || { $test(); Ok(()) })),*]
    };
}

mod agents;
mod checking;
mod config;
#[allow(dead_code)]
#[path = "../command_line/folder.rs"]
mod folder;
mod http;
mod scripted;
#[allow(dead_code)]
#[path = "../command_line/server.rs"]
mod server;
mod stdio;

use std::env;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use rmcp::model::{CallToolRequestParams, CallToolResponse, CallToolResult, ListToolsResult, PaginatedRequestParams};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, from_value, json};

use crate::folder::{Ended, Folder, at, finish, flow};

struct Tools;

impl ServerHandler for Tools {
    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = ["echo", "greet", "leak", "refuse", "crash_once", "stall", "release"]
            .map(|name| json!({"name": name, "inputSchema": {"type": "object"}}));
        Ok(ListToolsResult::with_all_items(from_value(json!(tools)).unwrap()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let text = |text: &str| json!([{"type": "text", "text": text}]);
        let result = match &*call.name {
            "echo" => json!({"content": [], "structuredContent": {
                "args": call.arguments, "meta": context.meta, "given": env::var("GIVEN").ok(), "private": env::var("PRIVATE").ok(),
                "words": env::args().skip(1).collect::<Vec<_>>(), "folder": env::current_dir().unwrap(),
            }}),
            "leak" => json!({"content": text(&format!("{} is wrong", env::var("GIVEN").unwrap())), "isError": true}),
            "refuse" => json!({"content": text("out of stock"), "isError": true}),
            "crash_once" if fs::create_dir("crashed").is_ok() => std::process::exit(1),
            "stall" => std::future::pending().await,
            "release" => {
                fs::write("released", "").unwrap();
                json!({"content": []})
            }
            _ => json!({"content": text("hello")}),
        };
        Ok(from_value::<CallToolResult>(result).unwrap().into())
    }
}

fn server() -> Value {
    json!({"command": env::current_exe().unwrap(), "args": ["serve"], "env": {"GIVEN": "${PRIVATE}!"}})
}

/// A server that adds a line to the file `starts`, and then reads nothing until the file `released` exists.
fn held_server() -> Value {
    json!({"command": env::current_exe().unwrap(), "args": ["serve"], "env": {"HELD": "1"}})
}

/// A folder with this `mcp.json`, and a flow that returns the result of one tool node.
fn project(file: &str, fields: &str) -> Folder {
    let flow = flow(&format!("a: {{type: tool, {fields}, next: b}}\n  b: {{type: end, return: '{{{{ result }}}}'}}"));
    Folder::with(&[("t.flow.yaml", &flow), ("mcp.json", file)])
}

#[track_caller]
fn run(project: &Folder, status: i32) -> Ended {
    finish(project.command("run t.flow.yaml --mcp mcp.json").env("PRIVATE", "key"), status)
}

#[track_caller]
fn assert_fails(ended: &Ended, words: &str) {
    assert_eq!(at(&ended.stdout, "error.type"), r#""ToolError""#);
    assert!(at(&ended.stdout, "error.message").contains(words), "expected `{words}` in {ended:#?}");
}

/// Runs one tool node, and gives stdout.
#[track_caller]
fn call(servers: Value, fields: &str, status: i32) -> String {
    run(&project(&json!({"mcpServers": servers}).to_string(), fields), status).stdout
}

fn passes_exact_arguments_and_only_the_named_environment() {
    let printed = call(json!({"one": server()}), "name: echo, args: {id: 9007199254740993, text: '\"é\"'}", 0);
    assert_eq!(at(&printed, "result.args"), r#"{"id":9007199254740993,"text":"\"é\""}"#);
    assert_eq!((at(&printed, "result.given"), at(&printed, "result.private")), (r#""key!""#.into(), "null".into()));
    assert!(at(&printed, "result.meta.flowc/idempotencyKey").ends_with(":1\""));
}

fn gives_text_and_errors() {
    assert_eq!(at(&call(json!({"one": server()}), "name: greet", 0), "result"), r#""hello""#);
    let refused = call(json!({"one": server()}), "name: refuse", 1);
    assert_eq!([at(&refused, "error.type"), at(&refused, "error.message")], [r#""ToolError""#, r#""out of stock""#]);
    assert!(call(json!({"one": server()}), "name: nope", 1).contains("they have: crash_once, echo, greet"));
    assert!(
        call(json!({"one": {"command": "./missing"}}), "name: greet", 1).contains("`one` did not start: ./missing")
    );
}

fn tells_servers_apart() {
    let both = json!({"one": server(), "two": server(), "broken": {"command": "./missing"}});
    assert!(call(both.clone(), "name: greet", 1).contains("name it as `one/greet`"));
    assert_eq!(at(&call(both, "name: two/greet", 0), "result"), r#""hello""#);
}

fn survives_a_server_that_dies_or_stalls() {
    let retried = call(json!({"one": server()}), "name: crash_once, retry: {attempts: 2, backoffMs: 0}", 0);
    assert_eq!(at(&retried, "result"), r#""hello""#);
    assert_eq!(
        at(&call(json!({"one": server()}), "name: stall, timeoutMs: 500", 1), "error.type"),
        r#""TimeoutError""#
    );
}

fn lets_a_slow_start_outlast_the_call_that_began_it() {
    let nodes = "a: {type: tool, name: slow/greet, timeoutMs: 200, onError: b}
  b: {type: tool, name: other/release, next: c}
  c: {type: tool, name: slow/greet, next: d}
  d: {type: end, return: '{{ result }}'}";
    let servers = json!({"mcpServers": {"slow": held_server(), "other": server()}}).to_string();
    let folder = Folder::with(&[("t.flow.yaml", &flow(nodes)), ("mcp.json", &servers)]);
    assert_eq!(at(&run(&folder, 0).stdout, "result"), r#""hello""#);
    assert_eq!(folder.read("starts"), b"started\n");
}

fn names_a_server_that_keeps_a_call_waiting() {
    let servers = json!({"mcpServers": {"late": held_server()}}).to_string();
    let folder = Folder::with(&[("t.flow.yaml", &flow("a: {type: tool, name: greet}")), ("m.json", &servers)]);
    let mut flowc = folder.command("run t.flow.yaml --mcp m.json").spawn().unwrap();
    let mut stderr = BufReader::new(flowc.stderr.take().unwrap()).lines();
    let notice = stderr.next().unwrap().unwrap();
    folder.write("released", "");
    assert!(flowc.wait().unwrap().success());
    assert_eq!(notice, "[a] info: waiting for the MCP server `late` to start");
}

fn hides_its_environment_in_errors() {
    let mut server = server();
    server["env"]["GIVEN"] = json!("written-in-the-file");
    assert_eq!(at(&call(json!({"one": server}), "name: leak", 1), "error.message"), r#""[secret GIVEN] is wrong""#);
}

fn stops_a_server_that_outstays_its_input() {
    let folder = Folder::with(&[("t.flow.yaml", &flow("a: {type: tool, name: greet}"))]);
    let mut server = server();
    server["env"] = json!({"LINGER": "lock"});
    folder.write("mcp.json", json!({"mcpServers": {"one": server}}).to_string());
    assert!(folder.command("run t.flow.yaml --mcp mcp.json").status().unwrap().success());
    File::open(folder.path("lock")).unwrap().try_lock().unwrap();
}

fn leaves_a_stored_run_resumable_until_the_file_is_right() {
    let folder =
        Folder::with(&[("t.flow.yaml", &flow("a: {type: ask, prompt: Go?, next: b}\n  b: {type: tool, name: greet}"))]);
    let command = "run t.flow.yaml --conversation c --mcp mcp.json";
    let name = |servers: Value| folder.write("mcp.json", json!({"mcpServers": servers}).to_string());
    name(json!({}));
    folder.flowc(command, 3);
    folder.refuses(&format!("{command} --message yes"), "no MCP server has the tool `greet`");
    name(json!({"one": {"command": "./missing"}}));
    folder.refuses(command, "`one` did not start");
    name(json!({"one": {"command": "./missing", "cwd": "nowhere"}}));
    folder.refuses(command, "its `cwd` \"nowhere\"");
    name(json!({"one": server()}));
    finish(folder.command(command).env("PRIVATE", "key"), 0);
}

fn spells_out_the_escapes_in_a_log() {
    let script = r#"printf 'a\033[2J\n' >&2; exec "$0" "$@""#;
    let mut noisy = server();
    let original = [noisy["command"].clone()].into_iter().chain(noisy["args"].as_array().cloned().unwrap_or_default());
    noisy["args"] = [json!("-c"), json!(script)].into_iter().chain(original).collect();
    (noisy["command"], noisy["env"]) = (json!("sh"), json!({}));
    let files = [
        ("t.flow.yaml", flow("a: {type: tool, name: absent}")),
        ("m.json", json!({"mcpServers": {"s": noisy}}).to_string()),
    ];
    let stderr = Folder::with(&files.each_ref().map(|(name, text)| (*name, text.as_str())))
        .flowc("run . --mcp m.json", 1)
        .stderr;
    assert!(stderr.contains(r"a\u001b[2J"), "{stderr}");
}

fn main() -> ExitCode {
    if env::args().nth(1).as_deref() == Some("scripted") {
        scripted::serve(&env::args().nth(2).unwrap());
        return ExitCode::SUCCESS;
    }
    if env::args().nth(1).as_deref() == Some("serve") {
        // The lock shows that this process lives.
        let lingering = env::var("LINGER").ok().map(|name| File::create(name).unwrap());
        lingering.iter().for_each(|file| file.lock().unwrap());
        if env::var_os("HELD").is_some() {
            File::options().create(true).append(true).open("starts").unwrap().write_all(b"started\n").unwrap();
            while !Path::new("released").exists() {
                std::thread::sleep(std::time::Duration::from_millis(5));
            }
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async { Tools.serve(rmcp::transport::stdio()).await.unwrap().waiting().await.unwrap() });
        if lingering.is_some() {
            std::thread::sleep(std::time::Duration::from_secs(120));
        }
        return ExitCode::SUCCESS;
    }
    let trials = trials![
        passes_exact_arguments_and_only_the_named_environment,
        gives_text_and_errors,
        tells_servers_apart,
        survives_a_server_that_dies_or_stalls,
        lets_a_slow_start_outlast_the_call_that_began_it,
        names_a_server_that_keeps_a_call_waiting,
        hides_its_environment_in_errors,
        stops_a_server_that_outstays_its_input,
        leaves_a_stored_run_resumable_until_the_file_is_right,
        spells_out_the_escapes_in_a_log
    ];
    let trials = [trials, agents::trials(), checking::trials(), config::trials(), http::trials(), stdio::trials()]
        .into_iter()
        .flatten()
        .collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
