//! Which question an answer reaches, and what a resumed run keeps.

use std::time::{Duration, SystemTime};

use flowc_host::Store;

use crate::folder::{Folder, at, finish, flow};
use crate::server::{Server, response};

/// A folder whose flow has been run with `flags` until it waits, and the command that resumes it.
fn waiting(nodes: &str, flags: &str) -> (Folder, String) {
    let folder = Folder::with(&[("t.flow.yaml", &flow(nodes)), ("m.yaml", "pay: [{result: first}, {result: second}]")]);
    let run = at(&folder.flowc(format!("run t.flow.yaml {flags}").trim(), 3).stdout, "run").replace('"', "");
    (folder, format!("resume {run}"))
}

const DONE: &str = "\n  done: {type: end, return: '{ result }'}";

#[test]
fn a_question_for_someone_else_takes_only_a_fitting_answer_that_names_it() {
    let ask = "a: {type: ask, to: boss, prompt: Sure?, extract: [{name: ok, dataType: boolean}], next: done}";
    let (folder, resume) = waiting(&format!("{ask}{DONE}"), "--conversation c");
    folder.refuses(&format!("{resume} --answer yes"), "no open question is for the user");
    folder.refuses("run t.flow.yaml --conversation c --message yes", "does not wait on the user");
    folder.refuses(&format!("{resume} --to a --answer yse"), "stays open: ok must be true or false");
    assert_eq!(at(&folder.flowc(&format!("{resume} --to a --answer Yes."), 0).stdout, "result"), r#""Yes.""#);
}

#[test]
fn an_answer_that_names_nothing_goes_to_the_user_beside_the_supervisor() {
    let nodes = "a: {type: parallel, branches: [{flowName: t-Boss}, {flowName: t-User}]}
  b: {type: start, label: Boss, next: boss}
  boss: {type: ask, to: boss, prompt: Allow?}
  u: {type: start, label: User, next: user}
  user: {type: ask, prompt: Why?}";
    let (folder, resume) = waiting(nodes, "");
    assert_eq!(at(&folder.flowc(&format!("{resume} --answer broken"), 3).stdout, "pending.0.node"), r#""boss""#);
}

#[test]
fn the_id_of_an_answered_question_is_not_taken_for_a_node() {
    let (folder, resume) = waiting("a: {type: ask, prompt: One?, next: 1}\n  1: {type: ask, prompt: Two?}", "");
    folder.flowc(&format!("{resume} --to 1 --answer yes"), 3);
    folder.refuses(&format!("{resume} --to 1 --answer yes"), "or has been answered");
}

#[cfg(unix)]
#[test]
fn a_second_click_does_not_answer_the_next_question() {
    let (folder, resume) = waiting("a: {type: ask, prompt: One?, next: b}\n  b: {type: ask, prompt: Two?}", "");
    // The second click has begun, and then waits for its mock file, which is a pipe.
    finish(std::process::Command::new("mkfifo").arg(folder.path("pipe")), 0);
    let second = folder.command(&format!("{resume} --answer yes --mock pipe")).spawn().unwrap();
    let pipe = std::fs::File::options().write(true).open(folder.path("pipe")).unwrap();
    folder.flowc(&format!("{resume} --answer yes"), 3);
    drop(pipe);
    let second = second.wait_with_output().unwrap();
    assert!(String::from_utf8(second.stderr).unwrap().contains("since this answer was given"));
    assert_eq!(at(&folder.flowc(&resume, 3).stdout, "pending.0.node"), r#""b""#);

    let (store, run) = (Store::at(folder.path(".flowc/store.db")), resume.trim_start_matches("resume "));
    assert!(!store.has_changed_since(run, SystemTime::now() + Duration::from_millis(1)).unwrap());
}

#[test]
fn a_message_after_a_deadline_goes_to_what_comes_next() {
    let late = "run t.flow.yaml --conversation c --message late --now 2026-03-09T16:00:00Z";
    let first = "--conversation c --message first --now 2026-03-09T14:00:00Z";
    let ask = "a: {type: ask, prompt: When?, timeoutMs: 3600000, onError: b}";
    let (folder, _) = waiting(&format!("{ask}\n  b: {{type: ask, prompt: Else?, next: done}}{DONE}"), first);
    assert_eq!(at(&folder.flowc(late, 0).stdout, "result"), r#""late""#);

    let nodes = "a: {type: say, text: '{{ sys.query }}', next: b}\n  b: {type: ask, prompt: When?, timeoutMs: 3600000, onError: c}\n  c: {type: say, text: Released}";
    let (folder, _) = waiting(nodes, first);
    let next = folder.flowc(late, 3);
    assert!(at(&next.stdout, "output") == r#"["Released","late"]"# && next.stderr.contains("timed out"), "{next:?}");
}

#[test]
fn the_time_is_that_of_the_latest_answer_in_the_runs_own_zone() {
    let nodes =
        "a: {type: ask, prompt: Now?, next: b}\n  b: {type: end, return: '{{ current_date }} {{ current_time }}'}";
    let (folder, resume) = waiting(nodes, "--now 2020-01-06T09:00:00+09:00");
    let done = folder.flowc(&format!("{resume} --answer yes --now 2026-03-09T23:30:00Z"), 0).stdout;
    assert_eq!(at(&done, "result"), r#""2026-03-10 08:30""#);
}

#[test]
fn a_run_keeps_its_mocks_and_its_place_in_them_until_it_is_live() {
    let server = Server::start(|_| response(200, &[], "real"));
    let nodes = format!(
        "a: {{type: say, text: Hi, next: pay}}\n  pay: {{type: http, url: '{}', next: ask}}
  ask: {{type: ask, prompt: '{{{{ result }}}}', next: pay}}",
        server.url
    );
    let (folder, resume) = waiting(&nodes, "--mock m.yaml");
    std::fs::remove_file(folder.path("m.yaml")).unwrap();
    let prompt = |flags: &str| at(&folder.flowc(&format!("{resume} --answer on{flags}"), 3).stdout, "pending.0.prompt");
    assert_eq!([prompt(""), prompt("")], [r#""second""#; 2]);
    assert!(server.seen().is_empty());
    assert_eq!([prompt(" --live"), prompt("")], [r#""real""#; 2]);
}

#[test]
fn a_run_keeps_its_model_until_it_is_live() {
    let server = Server::start(|_| crate::agents::says("Hello"));
    let nodes = "a: {type: ask, prompt: Well?, next: b}\n  b: {type: agent, model: costly, prompts: [{role: system, content: Hi}], next: a}";
    let (folder, resume) = waiting(nodes, "--model openai/cheap");
    for flags in ["", " --model openai/other", "", " --live"] {
        finish(folder.command(&format!("{resume} --answer on{flags}")).env("OPENAI_BASE_URL", &server.url), 3);
    }
    let models = Vec::from_iter(server.seen().iter().map(|seen| at(&seen.body, "model").replace('"', "")));
    assert_eq!(models, ["cheap", "other", "other", "costly"]);
}

#[test]
fn a_run_whose_store_cannot_be_made_is_saved_elsewhere() {
    let ask = flow(&format!("a: {{type: ask, prompt: Well?, next: done}}{DONE}"));
    let folder = Folder::with(&[("t.flow.yaml", &ask), (".flowc", "not a folder"), ("spare/keep", "")]);
    let refused = finish(folder.command("run t.flow.yaml").env("TMPDIR", folder.path("spare")), 2);
    let resume = refused.stderr.split("`flowc ").nth(1).unwrap().split('`').next().unwrap();
    assert_eq!(at(&folder.flowc(&format!("{resume} --answer yes"), 0).stdout, "result"), r#""yes""#);
}

#[test]
fn a_message_that_answers_a_question_needs_no_entry() {
    let nodes = format!("a: {{type: ask, prompt: Well?, next: done}}\n  other: {{type: start, label: Other}}{DONE}");
    let (folder, _) = waiting(&nodes, "--conversation c --entry t-Main");
    assert_eq!(at(&folder.flowc("run t.flow.yaml --conversation c --message yes", 0).stdout, "result"), r#""yes""#);
    folder.refuses("run t.flow.yaml --conversation c --message again", "name one with --entry");
}

#[test]
fn a_run_keeps_the_time_zone_that_it_began_in_with_its_daylight_saving_time() {
    let times = r#"["2026-07-01T09:00", "2026-01-01T09:00", "2026-03-08T02:30", "2026-11-01T01:30"]"#;
    let nodes = format!(
        "a: {{type: ask, prompt: Now?, next: b}}
  b: {{type: script, code: 'export const exec = () => {times}.map((it) => new Date(it).getUTCHours())', next: c}}
  c: {{type: end, return: '{{ [result, current_time] }}'}}"
    );
    let folder = Folder::with(&[("t.flow.yaml", &flow(&nodes))]);
    for (month, time) in [("01", "07:00"), ("07", "08:00")] {
        let waiting = finish(folder.command("run t.flow.yaml").env("TZ", "EST5EDT,M3.2.0,M11.1.0"), 3).stdout;
        let resume =
            format!("resume {} --answer yes --now 2026-{month}-01T12:00:00Z", at(&waiting, "run").replace('"', ""));
        let done = finish(folder.command(&resume).env("TZ", "JST-9"), 0).stdout;
        assert_eq!(at(&done, "result"), format!(r#"[[13,14,7,5],"{time}"]"#));
    }
}
