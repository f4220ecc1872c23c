//! Runs that wait for people, and conversations.

use crate::folder::{Folder, GREET, at, flow};

const CHARGE: &str = "nodes:
  main: {type: start, label: Main, next: pay}
  pay: {type: runFlow, flowName: t-Pay, next: done}
  done: {type: end, return: 'paid, and {{ result }}'}
  sub: {type: start, label: Pay, next: charge}
  charge: {type: tool, name: charge, next: confirm}
  confirm: {type: ask, prompt: Receipt?, next: back}
  back: {type: end, return: '{{ result }}'}";

pub fn run_id(json: &str) -> String {
    at(json, "run").trim_matches('"').to_owned()
}

fn statuses(folder: &Folder) -> Vec<String> {
    let runs: serde_json::Value = serde_json::from_str(&folder.flowc("runs --format json", 0).stdout).unwrap();
    runs.as_array().unwrap().iter().map(|run| run["status"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_run_that_never_waits_makes_no_store() {
    let folder = Folder::with(&[("t.flow.yaml", GREET)]);
    folder.flowc("run t.flow.yaml", 0);
    assert!(statuses(&folder).is_empty());
    folder.refuses("resume nothing", "there is no run \"nothing\"");
    assert!(!folder.path(".flowc").exists());
}

#[test]
fn a_run_resumes_on_its_own_program_and_charges_once() {
    let folder = Folder::with(&[("t.flow.yaml", CHARGE), ("mocks.yaml", "charge: [{result: 1}]")]);
    let run = run_id(&folder.flowc("run t.flow.yaml --mock mocks.yaml", 3).stdout);
    assert_eq!(statuses(&folder), ["waiting"]);
    assert_eq!(at(&folder.flowc(&format!("resume {run}"), 3).stdout, "pending.0.prompt"), r#""Receipt?""#);

    // Nothing serves `charge` now, so a second charge would fail the run.
    folder.write("t.flow.yaml", "edited beyond repair");
    let done = folder.flowc(&format!("resume {run} --answer yes"), 0).stdout;
    assert_eq!(at(&done, "result"), r#""paid, and yes""#);
    assert_eq!(folder.flowc(&format!("resume {run}"), 0).stdout, done);
    folder.refuses(&format!("resume {run} --answer again"), "has already finished");
    assert!(folder.flowc("runs", 0).stdout.contains(&format!("{run}  done")));
}

#[test]
fn each_answer_reaches_its_own_branch_and_a_repeat_is_refused() {
    let flow = "nodes:
  main: {type: start, label: Main, next: rows}
  rows: {type: assignment, pairs: {rows: [a, b, c]}, next: all}
  all: {type: parallelContext, flowName: t-Row, contextCollection: dictionary.rows}
  row: {type: start, label: Row, next: ask}
  ask: {type: ask, prompt: $<dictionary.value>, to: supervisor, next: keep}
  keep: {type: assignment, pairs: {got: '{{ result }}'}}";
    let folder = Folder::with(&[("t.flow.yaml", flow)]);
    let run = run_id(&folder.flowc("run t.flow.yaml", 3).stdout);
    folder.refuses(&format!("resume {run} --answer x"), "name one with --to: 1 (at ask), 2 (at ask), 3 (at ask)");
    folder.refuses(&format!("resume {run} --answer x --to supervisor"), "several questions are open for supervisor");
    folder.flowc(&format!("resume {run} --answer C --to 3"), 3);
    folder.flowc(&format!("resume {run} --answer A --to 1"), 3);
    folder.refuses(&format!("resume {run} --answer again --to 1"), "or has been answered");
    let done = folder.flowc(&format!("resume {run} --answer B --to ask"), 0).stdout;
    assert_eq!(
        at(&done, "dictionary.rows"),
        r#"[{"value":"a","got":"A"},{"value":"b","got":"B"},{"value":"c","got":"C"}]"#
    );
}

#[test]
fn an_answer_may_name_the_addressee_unless_a_node_has_that_name() {
    let nodes = "a: {type: parallel, branches: [{flowName: t-One}, {flowName: t-Two}]}
  one: {type: start, label: One, next: first}
  first: {type: ask, prompt: First, to: boss}
  two: {type: start, label: Two, next: boss}
  boss: {type: ask, prompt: Second, to: clerk}";
    let folder = Folder::with(&[("t.flow.yaml", &flow(nodes))]);
    let run = run_id(&folder.flowc("run t.flow.yaml", 3).stdout);
    let answer = format!("resume {run} --answer yes --to boss");
    assert_eq!(at(&folder.flowc(&answer, 3).stdout, "pending.0.node"), r#""first""#);
    folder.flowc(&answer, 0);
}

#[test]
fn a_deadline_is_absolute_and_fires_before_a_late_answer() {
    let folder = Folder::with(&[("t.flow.yaml", &flow("a: {type: ask, prompt: Sure?, timeoutMs: 3600000}"))]);
    let run = run_id(&folder.flowc("run t.flow.yaml --now 2026-03-09T14:00:00Z", 3).stdout);
    let early = folder.flowc(&format!("resume {run} --now 2026-03-09T14:59:00Z"), 3).stdout;
    assert!(at(&early, "pending.0.deadline").starts_with("\"2026-03-09T15:00:"), "{early}");
    let late = folder.flowc(&format!("resume {run} --answer yes --now 2026-03-09T15:05:00Z"), 1);
    assert!(at(&late.stdout, "error.type") == r#""TimeoutError""# && late.stderr.contains("the answer is not used"));
}

const COUNTER: &str = r#"nodes:
  main: {type: start, label: Main, next: count}
  count:
    type: var
    set:
      conv.turns: "{ (conv.turns if sys.exists('conv', 'turns') else 0.0) + 1 }"
      agent.last: "{ sys.query }"
    next: route
  route: {type: condition, expression: "{{ sys.query == 'book' }}", onTrue: when, onFalse: reply}
  when: {type: ask, prompt: When?, next: reply}
  reply: {type: agent, prompts: [{role: system, content: Be brief.}], next: done}
  done: {type: end, return: "{ str(conv.turns) + ' ' + agent.last }"}"#;

#[test]
fn a_conversation_keeps_its_variables_and_transcript() {
    let folder = Folder::with(&[("t.flow.yaml", COUNTER), ("mocks.yaml", "reply: [{result: Noted.}]")]);
    let say = |id, message, status| {
        folder
            .flowc(
                &format!("run t.flow.yaml --mock mocks.yaml --trace trace --conversation {id} --message {message}"),
                status,
            )
            .stdout
    };
    assert_eq!(at(&say("ann", "hi", 0), "result"), r#""1.0 hi""#);
    say("ann", "book", 3);
    assert_eq!(at(&say("bob", "yo", 0), "result"), r#""1.0 yo""#);
    folder.refuses("delete --conversation ann", "has not finished");
    assert_eq!(at(&say("ann", "Monday", 0), "result"), r#""2.0 book""#);
    let trace = String::from_utf8(folder.read("trace")).unwrap();
    let request = trace.lines().find(|line| line.contains(r#""kind":"model""#)).unwrap();
    let turns: Vec<String> = (1..6).map(|turn| at(request, &format!("payload.messages.{turn}.content"))).collect();
    assert_eq!(turns.join(" "), r#""hi" "Noted." "book" "When?" "Monday""#);

    folder.flowc("delete --conversation ann", 0);
    assert_eq!(statuses(&folder), ["done"]);
    assert!(!String::from_utf8_lossy(&folder.read(".flowc/store.db")).contains("Monday"));
    folder.flowc("delete --finished", 0);
    assert!(statuses(&folder).is_empty());
    assert_eq!([at(&say("ann", "a", 0), "result"), at(&say("bob", "b", 0), "result")], [r#""1.0 a""#, r#""2.0 b""#]);
}

#[test]
fn an_unfinished_run_is_deleted_only_on_purpose() {
    let folder = Folder::with(&[("t.flow.yaml", &flow("a: {type: ask, prompt: Approve?, to: boss}"))]);
    let run = run_id(&folder.flowc("run t.flow.yaml --conversation c", 3).stdout);
    folder.refuses("run t.flow.yaml --conversation c --message yes", "does not wait on the user");
    folder.flowc("delete --finished", 0);
    folder.refuses(&format!("delete {run}"), "--abandon");
    folder.flowc(&format!("delete {run} --abandon"), 0);
    assert!(statuses(&folder).is_empty());
}

#[test]
fn another_file_is_never_taken_for_a_store() {
    let folder = Folder::with(&[("t.flow.yaml", GREET), ("notes.txt", &"notes ".repeat(100))]);
    rusqlite::Connection::open(folder.path("other.db")).unwrap().execute_batch("CREATE TABLE theirs (x)").unwrap();
    for file in ["notes.txt", "other.db"] {
        let before = folder.read(file);
        folder.refuses(&format!("run t.flow.yaml --store {file}"), "this is not a flowc store");
        assert_eq!(folder.read(file), before);
    }
}
