//! Servers on stdio that stray from the protocol.

use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::folder::{Ended, at, flow};
use crate::scripted::{PONG, broken_answers, entry};
use crate::{assert_fails, project, run};

pub fn trials() -> Vec<Trial> {
    trials![
        a_broken_answer_fails_its_call_which_is_sent_once,
        an_answer_with_a_wrong_id_is_never_used,
        log_lines_on_stdout_do_no_harm,
        a_process_that_dies_or_closes_a_pipe_fails_the_call,
        requests_from_the_server_are_answered,
        a_server_without_initialize_is_served,
        a_call_that_times_out_is_cancelled,
        an_unused_server_that_never_starts_holds_nothing_up,
        large_integers_keep_their_digits
    ]
}

const PING: &str = "name: ping";

/// Runs one tool node against a server that gives this answer. Also gives the lines that the server read.
#[track_caller]
fn call(servers: Value, fields: &str, answer: impl AsRef<[u8]>, status: i32) -> (Ended, String) {
    let folder = project(&json!({"mcpServers": servers}).to_string(), fields);
    folder.write("answer", answer);
    folder.write("seen", "");
    (run(&folder, status), String::from_utf8(folder.read("seen")).unwrap())
}

fn a_broken_answer_fails_its_call_which_is_sent_once() {
    for (answer, words) in broken_answers() {
        let (ended, seen) = call(json!({"one": entry("plain")}), PING, answer, 1);
        assert_fails(&ended, words);
        assert_eq!(seen.matches("tools/call").count(), 1);
    }
}

fn an_answer_with_a_wrong_id_is_never_used() {
    for id in ["99", r#""other""#] {
        assert_fails(
            &call(json!({"one": entry("plain")}), PING, PONG.replace("ID", id), 1).0,
            "`id` is missing or wrong",
        );
    }
}

fn log_lines_on_stdout_do_no_harm() {
    let logs = b"ready\n\n{\"level\":\"error\",\"id\":3,\"error\":\"no cache\"}\ncaf\xe9\r\n[1, 2]\n";
    let (ended, _) = call(json!({"one": entry("plain")}), PING, [logs, PONG.as_bytes()].concat(), 0);
    assert_eq!(at(&ended.stdout, "result"), r#""pong""#);
}

fn a_process_that_dies_or_closes_a_pipe_fails_the_call() {
    let initialized = r#"{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":"2025-11-25"}}"#;
    let shell = |script: &str| json!({"command": "sh", "args": ["-c", script, initialized]});
    for server in [entry("dies"), shell("exec sleep 600 >&-"), shell(r#"read a; exec <&-; echo "$0"; sleep 600"#)] {
        assert_fails(&call(json!({"one": server}), PING, PONG, 1).0, "ended or hung up");
    }
}

fn requests_from_the_server_are_answered() {
    let methods = ["sampling/createMessage", "elicitation/create", "roots/list"];
    let request = |id, method| json!({"jsonrpc": "2.0", "id": id, "method": method}).to_string() + "\n";
    let requests = methods.map(|method| request(method, method)).concat() + &request("last", "ping");
    let (_, seen) = call(json!({"one": entry("plain")}), PING, requests, 0);
    assert!(seen.contains(r#""id":"last","result":{}"#), "{seen}");
    for method in methods {
        assert!(seen.contains(&format!(r#""id":"{method}","error":{{"code":-32601"#)), "{seen}");
    }
}

fn a_server_without_initialize_is_served() {
    let (ended, seen) = call(json!({"one": entry("stateless")}), PING, PONG, 0);
    assert_eq!(at(&ended.stdout, "result"), r#""pong""#);
    let call: Value = serde_json::from_str(seen.lines().last().unwrap()).unwrap();
    assert_eq!(call["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"], "2026-07-28");
    assert!(!seen.contains("notifications/initialized"));
}

fn a_call_that_times_out_is_cancelled() {
    let fields = "name: ping, timeoutMs: 300, retry: {attempts: 1000, backoffMs: 0}";
    let (_, seen) = call(json!({"one": entry("waits-for-a-cancellation")}), fields, PONG, 0);
    // An attempt can also time out before it is sent, so the id of the first call that arrives is not known.
    let messages: Vec<Value> = seen.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let with_method = |method| messages.iter().filter(move |message| message["method"] == method);
    let first_call = with_method("tools/call").next().unwrap();
    let mut cancelled = with_method("notifications/cancelled").map(|message| &message["params"]["requestId"]);
    assert!(cancelled.any(|id| *id == first_call["id"]), "{seen}");
}

fn an_unused_server_that_never_starts_holds_nothing_up() {
    let servers = json!({"slow": entry("never-starts"), "noisy": {"command": "yes"}, "one": entry("plain")});
    // A start is given up only after two minutes.
    let (ended, _) = call(servers, "name: ping, timeoutMs: 60000", PONG, 0);
    assert_eq!(at(&ended.stdout, "result"), r#""pong""#);
}

fn large_integers_keep_their_digits() {
    let large = "123456789012345678901234567890";
    let answer = format!(r#"{{"jsonrpc":"2.0","id":ID,"result":{{"structuredContent":{{"n":-{large}}}}}}}"#);
    let folder = project(&json!({"mcpServers": {"one": entry("plain")}}).to_string(), PING);
    let nodes = "a: {type: tool, name: ping, next: b}\n  b: {type: tool, name: ping, args: '{{ result }}', next: c}\n  \
                 c: {type: end, return: '{{ result }}'}";
    folder.write("t.flow.yaml", flow(nodes));
    folder.write("answer", answer);
    assert_eq!(at(&run(&folder, 0).stdout, "result"), format!(r#"{{"n":-{large}}}"#));
    assert!(String::from_utf8(folder.read("seen")).unwrap().contains(large));
}
