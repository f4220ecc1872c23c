//! Runs that fail or are interrupted lose no answer, and go on with `--retry`.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Barrier};

use crate::folder::{Folder, at, flow};
use crate::server::{JSON, Server, response};
use crate::stored::run_id;

/// A server that answers `{"n": 1}`, apart from the first `failures` requests to a path that begins with `/flaky`.
pub fn shop(failures: usize) -> Server {
    let failed = AtomicUsize::new(0);
    Server::start(move |seen| {
        match seen.target.contains("/flaky") && failed.fetch_add(1, Ordering::SeqCst) < failures {
            true => response(503, &[], "busy"),
            false => response(200, &[JSON], r#"{"n": 1}"#),
        }
    })
}

/// Writes a flow in which `POST(path)` stands for the fields of a request to the server that sends its key.
pub fn write_flow(folder: &Folder, server: &Server, nodes: &str) {
    let request = format!("type: http, json: {{}}, headers: {{key: '{{{{ command.key }}}}'}}, url: '{}/", server.url);
    folder.write("t.flow.yaml", flow(&nodes.replace("POST(", &request).replace(")END", "'")));
}

pub fn project(server: &Server, nodes: &str) -> Folder {
    let folder = Folder::with(&[]);
    write_flow(&folder, server, nodes);
    folder
}

pub fn paths(server: &Server) -> Vec<String> {
    server.seen().iter().map(|seen| seen.target["POST /".len()..].to_owned()).collect()
}

pub fn keys(server: &Server) -> Vec<String> {
    server.seen().iter().map(|seen| seen.header("key").unwrap().to_owned()).collect()
}

const CHARGE_THEN_SHIP: &str = "a: {POST(charge)END, next: ship}
  ship: {POST(flaky)END, retry: {attempts: 2}, next: done}
  done: {type: end, return: shipped}";

#[test]
fn a_failed_run_is_stored_and_a_retry_repeats_only_the_failed_request() {
    let server = shop(5);
    let folder = project(&server, CHARGE_THEN_SHIP);
    let failed = folder.flowc("run t.flow.yaml", 1);
    let run = run_id(&failed.stdout);
    assert!(failed.stderr.contains(&format!("flowc resume {run} --retry")), "{failed:#?}");
    assert_eq!(folder.read(".flowc/.gitignore"), b"*\n");
    assert_eq!(folder.flowc(&format!("resume {run}"), 1).stdout, failed.stdout);

    // Each retry gives the node all of its attempts again.
    folder.flowc(&format!("resume {run} --retry"), 1);
    assert_eq!(at(&folder.flowc(&format!("resume {run} --retry"), 0).stdout, "result"), r#""shipped""#);
    assert_eq!(paths(&server).join(" "), "charge flaky flaky flaky flaky flaky flaky");
    assert!(keys(&server)[1..].iter().all(|key| *key == format!("{run}:2")));

    assert!(folder.flowc(&format!("resume {run} --retry"), 0).stderr.contains("nothing to retry"));
    assert_eq!(server.seen().len(), 7);
}

#[test]
fn a_run_with_nothing_to_lose_is_not_stored() {
    let server = shop(0);
    let fails = "b: {type: fail, message: no}";
    for (nodes, flags, status) in [
        (format!("a: {{POST(charge)END, next: b}}\n  {fails}"), " --mock mocks.yaml", 1),
        (format!("a: {{type: script, code: 'export function exec() {{}}', next: b}}\n  {fails}"), "", 1),
        ("a: {type: tool, name: absent}".to_owned(), "", 1),
        ("a: {POST(charge)END}".to_owned(), "", 0),
    ] {
        let folder = project(&server, &nodes);
        folder.write("mocks.yaml", "a: {result: 1}");
        let ended = folder.flowc(&format!("run t.flow.yaml{flags}"), status);
        assert!(!ended.stdout.contains(r#""run":"#) && !folder.path(".flowc").exists(), "{nodes}");
    }
}

#[test]
fn a_failed_run_goes_to_a_temporary_store_if_the_default_one_cannot_be_made() {
    let server = shop(2);
    let folder = project(&server, CHARGE_THEN_SHIP);
    folder.write(".flowc", "a file, not a folder");
    folder.write("my temp/.keep", "");
    let failed = crate::folder::finish(folder.command("run t.flow.yaml").env("TMPDIR", folder.path("my temp")), 1);
    let store = folder.path(&format!("my temp/flowc-{}.db", run_id(&failed.stdout)));
    assert!(failed.stderr.contains(&format!("--store '{}' --retry", store.display())), "{failed:#?}");
    crate::folder::finish(folder.command(&format!("resume {} --retry --store", run_id(&failed.stdout))).arg(store), 0);
    assert_eq!(paths(&server).join(" "), "charge flaky flaky flaky");
}

#[test]
fn a_typo_is_fixed_and_the_run_goes_on() {
    let server = shop(0);
    let nodes = "a: {POST(charge)END, next: count}
  count: {type: var, set: {dictionary.count: 1, total: '{ result.m }'}, next: done}
  done: {type: end, return: '{ total + dictionary.count }'}";
    let folder = project(&server, nodes);
    let run = run_id(&folder.flowc("run t.flow.yaml", 1).stdout);
    assert_eq!(at(&folder.flowc(&format!("resume {run} --retry"), 1).stdout, "error.type"), r#""KeyError""#);

    write_flow(
        &folder,
        &server,
        &nodes.replace("a: {POST(charge)END", "a: {type: say, text: Hi").replace("result.m", "1"),
    );
    let refused = folder.flowc(&format!("resume {run} --retry --with t.flow.yaml"), 1);
    assert!(refused.stdout.is_empty() && refused.stderr.contains("`a`"), "{refused:#?}");

    write_flow(&folder, &server, &nodes.replace("result.m", "result.n"));
    assert_eq!(at(&folder.flowc(&format!("resume {run} --retry --with t.flow.yaml"), 0).stdout, "result"), "2");
    assert_eq!(paths(&server), ["charge"]);
}

#[test]
fn a_typo_in_a_request_is_fixed_for_every_branch_at_once() {
    let server = shop(usize::MAX);
    let nodes = "a: {type: assignment, pairs: {rows: [1, 2, 3, 4]}, next: all}
  all: {type: parallelContext, flowName: t-Row, contextCollection: dictionary.rows}
  row: {type: start, label: Row, next: send}
  send: {POST(flaky)END}";
    let folder = project(&server, nodes);
    let run = run_id(&folder.flowc("run t.flow.yaml", 1).stdout);
    write_flow(&folder, &server, &nodes.replace("flaky", "fixed"));
    folder.flowc(&format!("resume {run} --retry --with t.flow.yaml"), 0);
    assert_eq!(paths(&server).iter().filter(|path| *path == "fixed").count(), 4);
}

#[test]
fn a_limit_is_raised_and_an_answer_that_came_during_the_failure_is_kept() {
    let server = shop(0);
    // The first branch is answered while the second still computes, so the run never gets to apply that answer.
    let nodes = "a: {type: parallel, branches: [{flowName: t-Pay}, {flowName: t-Count}]}
  pay: {type: start, label: Pay, next: charge}
  charge: {POST(charge)END}
  count: {type: start, label: Count, next: forever}
  forever: {type: condition, expression: '{{ not session.get(\"stop\") }}', onTrue: forever}";
    let folder = project(&server, nodes);
    let failed = folder.flowc("run t.flow.yaml --max-steps 1000000000000 --max-time 2s", 1);
    assert!(failed.stderr.contains("a higher limit"), "{failed:#?}");
    write_flow(&folder, &server, &nodes.replace("not session", "session"));
    folder.flowc(&format!("resume {} --retry --with t.flow.yaml", run_id(&failed.stdout)), 0);
    assert_eq!(paths(&server), ["charge"]);

    let nodes = "a: {POST(again)END, next: sum}
  sum: {type: end, return: '{ sum([n for n in range(10000)]) }'}";
    let folder = project(&server, nodes);
    let run = run_id(&folder.flowc("run t.flow.yaml --max-steps 5000", 1).stdout);
    folder.flowc(&format!("resume {run} --retry"), 1);
    assert_eq!(at(&folder.flowc(&format!("resume {run} --retry --max-steps 500000"), 0).stdout, "result"), "49995000");
    assert_eq!(paths(&server), ["charge", "again"]);
}

#[test]
fn only_an_answer_that_blocks_the_run_is_asked_for_again() {
    let retry = |nodes: &str, mocks: &str, edit: (&str, &str), status| {
        let folder = Folder::with(&[("t.flow.yaml", &flow(nodes)), ("mocks.yaml", mocks)]);
        let run = run_id(&folder.flowc("run t.flow.yaml --mock mocks.yaml --store s.db", 1).stdout);
        folder.write("t.flow.yaml", flow(&nodes.replace(edit.0, edit.1)));
        folder.flowc(&format!("resume {run} --store s.db --retry --with t.flow.yaml"), status).stdout
    };
    let extract =
        "extract: [{name: n, dataType: number, isRequired: true}], next: done}\n  done: {type: end, return: '{ n }'}";
    let usage = "usage: {inputTokens: 10, outputTokens: 1}";
    let (same, answers) = (("", ""), &format!("a: [{{result: {{n: many}}, {usage}}}, {{result: {{n: 2}}, {usage}}}]"));

    // A model is asked again, unless the edit makes its answer usable. A tool has done its work, and is never called again.
    let agent = format!("a: {{type: agent, prompts: [{{role: user, content: Count}}], {extract}");
    let asked_twice = retry(&agent, answers, same, 0);
    assert_eq!([at(&asked_twice, "result"), at(&asked_twice, "usage.inputTokens")], ["2", "20"]);
    assert_eq!(at(&retry(&agent, answers, ("number", "string"), 0), "result"), r#""many""#);
    let tool = format!("a: {{type: tool, name: count, {extract}");
    assert_eq!(at(&retry(&tool, answers, same, 1), "error.type"), r#""ValidationError""#);

    // A person is asked again too, and a script is run again.
    let ask =
        "a: {type: ask, prompt: How many?, retry: {attempts: 1}, extract: [{name: n, dataType: number}], next: done}
  done: {type: end, return: '{ n }'}";
    assert_eq!(at(&retry(ask, "a: [{result: many}, {result: '2'}]", same, 0), "result"), "2");
    let script = "a: {type: script, code: 'export const exec = () => ({totl: 3})', next: done}
  done: {type: end, return: '{ result.total }'}";
    assert_eq!(at(&retry(script, "{}", ("totl", "total"), 0), "result"), "3");

    // An error that a handler took is final, unless that handler only gives up.
    let handled = "a: {type: tool, name: count, onError: b, next: done}
  b: {type: fail, message: Sorry}\n  done: {type: end, return: '{ result }'}";
    let answers = "a: [{error: busy}, {result: 2}]";
    assert_eq!(at(&retry(handled, answers, same, 0), "result"), "2");
    assert_eq!(at(&retry(handled, answers, ("fail, message", "end, return"), 0), "result"), r#""Sorry""#);
    let unrelated = "a: {type: tool, name: count, onError: c, next: c}
  c: {type: condition, expression: '{{ sys.exists(\"local\", \"result\") }}', onFalse: b}
  b: {type: fail, message: Sorry}";
    assert_eq!(at(&retry(unrelated, answers, same, 1), "error.type"), r#""Failure""#);
}

#[test]
fn a_post_that_took_effect_is_stored_and_never_sent_again() {
    let server = Server::start(|_| response(200, &[JSON], "{oops"));
    let folder = project(&server, "a: {POST(charge)END}");
    let run = run_id(&folder.flowc("run t.flow.yaml", 1).stdout);
    assert!(folder.flowc(&format!("resume {run} --retry"), 1).stderr.contains("This retry sent no request"));
    write_flow(&folder, &server, "a: {POST(charge)END, onError: b}\n  b: {type: end}");
    folder.flowc(&format!("resume {run} --retry --with t.flow.yaml"), 0);
    assert_eq!(paths(&server), ["charge"]);
}

#[test]
fn a_post_that_timed_out_keeps_its_key() {
    let is_first = AtomicUsize::new(0);
    let server = Server::start(move |_| {
        // The first request is answered only long after its timeout.
        if is_first.fetch_add(1, Ordering::SeqCst) == 0 {
            std::thread::sleep(std::time::Duration::from_secs(5));
        }
        response(200, &[], "ok")
    });
    let folder = project(&server, "a: {POST(charge)END, timeoutMs: 300}");
    let run = run_id(&folder.flowc("run t.flow.yaml", 1).stdout);
    write_flow(&folder, &server, "a: {POST(charge)END}");
    folder.flowc(&format!("resume {run} --retry --with t.flow.yaml"), 0);
    assert!(keys(&server).iter().all(|key| *key == format!("{run}:1")));
}

#[test]
fn a_call_that_could_not_be_sent_is_made_anew_on_the_edited_flows() {
    let server = shop(0);
    let folder = project(&server, "a: {type: ask, prompt: Pay?, next: pay}\n  pay: {type: tool, name: chrage}");
    let run = run_id(&folder.flowc("run t.flow.yaml", 3).stdout);
    folder.refuses(&format!("resume {run} --answer yes"), "chrage");
    write_flow(&folder, &server, "a: {type: ask, prompt: Pay?, next: pay}\n  pay: {POST(charge)END}");
    folder.flowc(&format!("resume {run} --retry --with t.flow.yaml"), 0);
    assert_eq!(keys(&server), [format!("{run}:2")]);
}

#[test]
fn a_retried_agent_keeps_its_tool_calls() {
    let nodes = "a: {type: agent, prompts: [{role: user, content: Pay}], tools: [t-Pay], next: done}
  done: {type: end, return: '{ [result, session.paid] }'}
  pay: {type: start, label: Pay, description: Pays, next: count}
  count: {type: var, set: {session.paid: \"{ session.get('paid', 0) + 1 }\"}}";
    let mocks = "a: [{toolCalls: [{name: t-Pay}]}, {error: overloaded}, {match: '\"role\":\"tool\"', result: Paid.}]";
    let folder = Folder::with(&[("t.flow.yaml", &flow(nodes)), ("mocks.yaml", mocks)]);
    let run = run_id(&folder.flowc("run t.flow.yaml --mock mocks.yaml --store s.db", 1).stdout);
    assert_eq!(at(&folder.flowc(&format!("resume {run} --store s.db --retry"), 0).stdout, "result"), r#"["Paid.",1]"#);
}

#[test]
fn a_turn_is_retried_only_while_it_is_the_latest_of_its_conversation() {
    let server = shop(2);
    let nodes =
        "a: {type: var, set: {conv.turns: \"{ conv.turns + 1 if sys.exists('conv', 'turns') else 1 }\"}, next: b}
  b: {POST(flaky)END, next: done}
  done: {type: end, return: '{ conv.turns }'}";
    let folder = project(&server, nodes);
    let turn = |status| folder.flowc("run t.flow.yaml --conversation c --message Hi", status).stdout;
    let (first, second) = (run_id(&turn(1)), run_id(&turn(1)));
    folder.refuses(&format!("resume {first} --retry"), "has gone on");
    assert_eq!(at(&folder.flowc(&format!("resume {second} --retry"), 0).stdout, "result"), "2");
    assert_eq!(at(&turn(0), "result"), "3");
}

#[cfg(unix)]
#[test]
fn an_interrupted_run_is_stored_and_goes_on() {
    let (reached, is_first) = (Arc::new(Barrier::new(2)), AtomicUsize::new(0));
    let gate = Arc::clone(&reached);
    let server = Server::start(move |seen| {
        if seen.target.contains("flaky") && is_first.fetch_add(1, Ordering::SeqCst) == 0 {
            gate.wait();
            gate.wait();
        }
        response(200, &[], "ok")
    });
    let folder = project(&server, CHARGE_THEN_SHIP);
    let process = folder.command("run t.flow.yaml").spawn().unwrap();
    reached.wait();
    assert!(std::process::Command::new("kill").args(["-INT", &process.id().to_string()]).status().unwrap().success());
    let ended = process.wait_with_output().unwrap();
    reached.wait();

    let run = run_id(&String::from_utf8(ended.stdout).unwrap());
    assert!(String::from_utf8(ended.stderr).unwrap().contains(&format!("`flowc resume {run}`")));
    assert_eq!(at(&folder.flowc("runs --format json", 0).stdout, "0.status"), r#""interrupted""#);
    folder.flowc(&format!("resume {run}"), 0);
    assert_eq!(paths(&server).join(" "), "charge flaky flaky");
}

#[test]
fn a_retry_sends_only_the_tool_call_that_ended_an_agents_round() {
    let agent = flow("a: {type: agent, tools: [{tool: pay}, {tool: find}]}");
    let model = "a: [{toolCalls: [{name: pay}, {name: find}]}, {match: found, result: Done.}]\npay: {result: paid}";
    let fixed = "a: {match: paid, result: Done.}\nfind: {result: found}";
    let folder = Folder::with(&[("t.flow.yaml", &agent), ("first.yaml", model), ("fixed.yaml", fixed)]);
    let run = run_id(&folder.flowc("run t.flow.yaml --mock first.yaml --conversation c --message Hi", 1).stdout);
    let retried = folder.flowc(&format!("resume {run} --retry --mock fixed.yaml --trace trace"), 0);
    assert_eq!(at(&retried.stdout, "output"), r#"["Done."]"#);
    let trace = String::from_utf8(folder.read("trace")).unwrap();
    let calls = Vec::from_iter(
        trace.lines().filter(|line| line.contains(r#""event":"request""#) && line.contains(r#""kind":"tool""#)),
    );
    assert!(matches!(calls[..], [call] if call.contains(&format!(r#""key":"{run}:3""#))), "{calls:#?}");
}
