//! `flowc check --mcp`, which lists the servers' tools and calls none.

use std::fs::File;

use libtest_mimic::Trial;
use serde_json::{Value, from_str, json};

use crate::folder::{Ended, Folder, finish};
use crate::server::{JSON, Server, response};
use crate::{project, scripted};

pub fn trials() -> Vec<Trial> {
    trials![
        checks_names_and_arguments_without_a_call,
        fails_if_a_server_cannot_be_asked_unless_it_is_disabled,
        shows_no_secret,
        ends_the_processes_that_it_started
    ]
}

fn folder(servers: Value, fields: &str) -> Folder {
    project(&json!({"mcpServers": servers}).to_string(), fields)
}

#[track_caller]
fn check(folder: &Folder, status: i32) -> Ended {
    finish(folder.command("check t.flow.yaml --mcp mcp.json --deny-warnings").env("PRIVATE", "key"), status)
}

/// A server whose tool `renew` takes the argument `desk`, with these choices.
fn library(desks: [&'static str; 2]) -> Server {
    Server::start(move |seen| {
        let request: Value = from_str(&seen.body).unwrap_or_default();
        let tool = json!({"name": "renew", "inputSchema": {"properties": {"desk": {"enum": desks}}}});
        match request["method"].as_str() {
            _ if request["id"].is_null() => response(202, &[], ""),
            Some("tools/list") => response(200, &[JSON], scripted::result(&request, json!({"tools": [tool]}))),
            _ => response(200, &[JSON], scripted::ordinary_answer(&request)),
        }
    })
}

fn checks_names_and_arguments_without_a_call() {
    let library = library(["main", "annex"]);
    let servers = json!({"library": {"url": library.url}, "kb": scripted::entry("paged")});
    for right in ["name: renew, args: {desk: annex}", "name: ping", "name: kb/search, args: {words: a}"] {
        check(&folder(servers.clone(), right), 0);
    }
    for (wrong, words) in [
        ("name: library/renwe", "did you mean `library/renew`?"),
        ("name: renew, args: {desk: anex}", "did you mean `annex`?"),
        ("name: search, args: {words: 1}", "must be text"),
    ] {
        let folder = folder(servers.clone(), wrong);
        let stderr = check(&folder, 1).stderr;
        assert!(stderr.contains(words) && stderr.contains("1 warning"), "{stderr}");
        folder.flowc("check t.flow.yaml --deny-warnings", 0);
    }
    assert!(library.seen().iter().all(|seen| !seen.body.contains("tools/call")));
}

fn fails_if_a_server_cannot_be_asked_unless_it_is_disabled() {
    let down = Server::start(|_| response(503, &[], ""));
    let mut servers = json!({"kb": scripted::entry("plain"), "a": {"command": "./missing"}, "b": {"url": down.url}});
    let stderr = check(&folder(servers.clone(), "name: ping"), 2).stderr;
    assert!(stderr.contains("`a` did not start") && stderr.contains("connect to the MCP server `b`"), "{stderr}");
    (servers["a"]["disabled"], servers["b"]["disabled"]) = (json!(true), json!(true));
    check(&folder(servers, "name: ping"), 0);
}

fn shows_no_secret() {
    const TOKEN: &str = "tok-0123456789abcdef";
    let entry = |server: &Server| json!({"s": {"url": server.url, "headers": {"X-Api-Key": TOKEN}}});
    let refusing = Server::start(|_| response(500, &[], format!("{TOKEN} has expired")));
    let stderr = check(&folder(entry(&refusing), "name: renew"), 2).stderr;
    assert!(stderr.contains("has expired") && !stderr.contains(TOKEN), "{stderr}");
    let library = library(["main", TOKEN]);
    assert!(!check(&folder(entry(&library), "name: renew, args: {desk: other}"), 0).stderr.contains(TOKEN));
}

fn ends_the_processes_that_it_started() {
    let mut lingering = crate::server();
    lingering["env"] = json!({"LINGER": "lock"});
    let folder = folder(json!({"one": lingering, "two": {"command": "./missing"}}), "name: greet");
    check(&folder, 2);
    File::open(folder.path("lock")).unwrap().try_lock().unwrap();
}
