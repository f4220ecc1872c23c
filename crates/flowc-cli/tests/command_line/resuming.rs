//! Stored runs that are taken up late, or by a host that lacks something.

use std::sync::{Mutex, mpsc};

use serde_json::json;

use crate::folder::{Folder, at, finish, flow};
use crate::server::{JSON, Server, response};
use crate::stored::run_id;

/// A stored run that goes on to the node `b` once it is answered, and the command that resumes it.
fn waiting_before(nodes: &str) -> (Folder, String) {
    let nodes =
        format!("a: {{type: ask, prompt: Go?, next: b}}\n  done: {{type: end, return: '{{ result }}'}}\n  {nodes}");
    let folder = Folder::with(&[("t.flow.yaml", &flow(&nodes))]);
    let run = run_id(&folder.flowc("run t.flow.yaml", 3).stdout);
    (folder, format!("resume {run}"))
}

#[track_caller]
fn lacks(folder: &Folder, arguments: &str, variables: &[(&str, &str)], cause: &str) {
    let ended = finish(folder.command(arguments).env_clear().envs(variables.iter().copied()), 2);
    assert!(ended.stdout.is_empty() && ended.stderr.contains(cause) && ended.stderr.contains("is saved"), "{ended:#?}");
    assert_eq!(at(&folder.flowc("runs --format json", 0).stdout, "0.status"), r#""interrupted""#);
}

#[test]
fn a_missing_tool_leaves_the_run_resumable_and_its_timeout_unspent() {
    let (folder, resume) = waiting_before("b: {type: tool, name: book, timeoutMs: 1, next: done}");
    lacks(&folder, &format!("{resume} --answer yes"), &[], "`b` cannot run: nothing serves the tool `book`");
    lacks(&folder, &resume, &[], "--mcp");
    folder.write("mocks.yaml", "b: [{result: 7}]");
    assert_eq!(at(&folder.flowc(&format!("{resume} --mock mocks.yaml"), 0).stdout, "result"), "7");
}

#[test]
fn a_missing_model_or_key_leaves_the_run_resumable() {
    let server = Server::start(|seen| match seen.header("authorization") {
        _ if seen.target != "POST /chat/completions" => response(404, &[], ""),
        Some("Bearer right") => {
            let event = json!({"choices": [{"delta": {"content": "Hi"}, "finish_reason": "stop"}]});
            response(200, &["content-type: text/event-stream"], format!("data: {event}\n\ndata: [DONE]\n\n"))
        }
        _ => response(401, &[JSON], "{}"),
    });
    let (folder, resume) = waiting_before("b: {type: agent, prompts: [{role: user, content: hi}], next: done}");
    let (address, with_model) = (("OPENAI_BASE_URL", &*server.url), format!("{resume} --model openai/m"));
    lacks(&folder, &format!("{resume} --answer yes"), &[address], "no model is named");
    lacks(&folder, &with_model, &[address], "needs a key in OPENAI_API_KEY");
    lacks(&folder, &with_model, &[address, ("OPENAI_API_KEY", "wrong")], "was not accepted");
    lacks(&folder, &with_model, &[("OPENAI_BASE_URL", "v1")], "must be an address");
    lacks(&folder, &with_model, &[("OPENAI_BASE_URL", &format!("{}/v9", server.url))], "OPENAI_BASE_URL is wrong");
    let done = finish(folder.command(&with_model).env_clear().envs([address, ("OPENAI_API_KEY", "right")]), 0);
    assert_eq!(at(&done.stdout, "result"), r#""Hi""#);
}

#[test]
fn a_missing_secret_holds_up_only_its_own_branch() {
    let server = Server::start(|_| response(200, &[], "ok"));
    let nodes = "b: {type: parallel, branches: [{flowName: t-Locked}, {flowName: t-Open}], next: done}
  locked: {type: start, label: Locked, next: pay}
  pay: {type: http, url: BASE/pay, headers: {key: {secret: TOKEN}}, timeoutMs: 3600000}
  open: {type: start, label: Open, next: one}
  one: {type: http, url: BASE/one, next: two}
  two: {type: http, url: BASE/two}";
    let (folder, resume) = waiting_before(&nodes.replace("BASE", &server.url));
    lacks(&folder, &format!("{resume} --answer yes"), &[], "`pay` cannot run: the secret TOKEN is not set");
    lacks(&folder, &resume, &[("TOKEN", "a\nb")], "the secret TOKEN holds a line break");
    finish(folder.command(&resume).env("TOKEN", "t0ken"), 0);
    let targets: Vec<_> = server.seen().into_iter().map(|seen| seen.target).collect();
    assert_eq!(targets, ["GET /one", "GET /two", "GET /pay"]);
}

#[test]
fn a_request_cut_off_by_a_crash_is_sent_again_however_late_but_a_question_times_out() {
    let (sender, reached) = mpsc::channel();
    let first = Mutex::new(Some(sender));
    let server = Server::start(move |_| {
        let first = first.lock().unwrap().take();
        if first.is_some_and(|sender| sender.send(()).is_ok()) {
            loop {
                std::thread::park();
            }
        }
        response(200, &[], "ok")
    });
    let nodes =
        "a: {type: parallel, branches: [{flowName: t-Ask}, {flowName: t-Call}], onBranchError: collect, next: done}
  done: {type: end, return: '{ result }'}
  asking: {type: start, label: Ask, next: ask}
  ask: {type: ask, prompt: Sure?, timeoutMs: 3600000}
  calling: {type: start, label: Call, next: call}
  call: {type: http, url: 'BASE', headers: {key: '{{ command.key }}'}, timeoutMs: 3600000, next: back}
  back: {type: assignment, pairs: {got: '{{ result }}'}}";
    let folder = Folder::with(&[("t.flow.yaml", &flow(&nodes.replace("BASE", &server.url)))]);
    let mut process = folder.command("run t.flow.yaml --conversation c --now 2026-03-09T14:00:00Z").spawn().unwrap();
    reached.recv().unwrap();
    process.kill().and_then(|()| process.wait()).unwrap();

    let run = run_id(&at(&folder.flowc("runs --format json", 0).stdout, "0"));
    let done = folder.flowc(&format!("resume {run} --now 2026-03-10T14:00:00Z"), 0).stdout;
    assert_eq!([at(&done, "result.0.error.type"), at(&done, "result.1.got")], [r#""TimeoutError""#, r#""ok""#]);
    let seen = server.seen();
    assert!(seen.len() == 2 && seen[0].header("key") == seen[1].header("key"), "{seen:?}");
}
