//! The store's journal: how it grows, what it refuses to replay, and what deleting leaves of it.

use std::fs;

use rusqlite::Connection;

use crate::folder::{Folder, at, flow};
use crate::retrying::{paths, project, shop};
use crate::server::{JSON, Server, response};
use crate::stored::run_id;

fn query(folder: &Folder, query: &str) -> i64 {
    Connection::open(folder.path(".flowc/store.db")).unwrap().query_one(query, [], |row| row.get(0)).unwrap()
}

/// Whether any file of the store holds this text.
fn is_stored(folder: &Folder, text: &str) -> bool {
    let files = fs::read_dir(folder.path(".flowc")).unwrap().filter_map(|file| fs::read(file.unwrap().path()).ok());
    files.into_iter().any(|bytes| String::from_utf8_lossy(&bytes).contains(text))
}

#[test]
fn the_journal_is_linear_in_what_requests_and_scripts_add() {
    let add_by_tool = "add: {type: tool, name: page, next: keep}
  keep: {type: var, set: {dictionary.log: '{ dictionary.log + [result + str(n)] }'}, next: each.continue}";
    let add_by_script = "add: {type: script, next: each.continue,
    code: 'export function exec() { dictionary.log.push(\"x\".repeat(1000) + dictionary.log.length) }'}";
    for (add, flags) in [(add_by_tool, " --mock mocks.yaml"), (add_by_script, "")] {
        let nodes = format!(
            "a: {{type: assignment, pairs: {{log: []}}, next: each}}
  each: {{type: for, each: n, in: '{{ range(200) }}', body: add, next: wait}}\n  {add}
  wait: {{type: ask, prompt: Done?, next: done}}
  done: {{type: end, return: '{{ [len(dictionary.log), dictionary.log[199][1000:]] }}'}}"
        );
        let mocks = format!("add: {{result: {}}}", "x".repeat(1000));
        let folder = Folder::with(&[("t.flow.yaml", &flow(&nodes)), ("mocks.yaml", &mocks)]);
        let run = run_id(&folder.flowc(&format!("run t.flow.yaml --store .flowc/store.db{flags}"), 3).stdout);
        let snapshots = query(&folder, "SELECT count(*) FROM journal WHERE program IS NOT NULL");
        let bytes = query(&folder, "SELECT sum(length(data)) FROM journal");
        assert!(
            (3..10).contains(&snapshots) && (200_000..700_000).contains(&bytes),
            "{snapshots} snapshots, {bytes} bytes"
        );
        assert_eq!(at(&folder.flowc(&format!("resume {run} --answer yes"), 0).stdout, "result"), r#"[200,"199"]"#);
    }
}

#[test]
fn a_turn_stores_only_what_it_adds() {
    let nodes = "a: {type: ask, prompt: More?, next: b}\n  b: {type: say, text: Noted}";
    let folder = Folder::with(&[("t.flow.yaml", &flow(nodes))]);
    let turn =
        |message: &str, status| folder.flowc(&format!("run t.flow.yaml --conversation c --message {message}"), status);
    let size = || query(&folder, "SELECT (SELECT sum(length(data)) FROM journal) + sum(length(state)) FROM revisions");
    turn(&"long-".repeat(20_000), 3);
    turn("no", 0);
    let before = size();
    turn("short", 3);
    turn("no", 0);
    assert!(before > 100_000 && size() - before < 2000, "{before} bytes, and then {}", size());
}

const TWO_STEPS: &str = "a: {POST(quote)END, next: approve}
  approve: {type: ask, prompt: 'Pay {{ result.n }}?', next: charge}
  charge: {POST(charge)END}";

/// Damage to the journal stands in for a release that computes something else from the same answers.
#[test]
fn a_replay_that_diverges_is_refused() {
    let other_answer = flowc_vm::Value::from_json(r#"{"result": {"n": 900}}"#).unwrap().to_bytes().unwrap();
    for (damage, cause) in [
        ("UPDATE journal SET data = ?1 WHERE entry LIKE '{\"answer%'", "request 2 is not the one that `approve` made"),
        (
            "UPDATE journal SET entry = '{\"wait\":{\"requests\":3}}' WHERE entry LIKE '%requests\":2%' AND ?1 NOT NULL",
            "2 requests",
        ),
        (
            "UPDATE journal SET entry = '{\"answer\":{\"id\":7}}' WHERE entry LIKE '{\"answer%' AND ?1 NOT NULL",
            "request 7",
        ),
    ] {
        let server = shop(0);
        let folder = project(&server, TWO_STEPS);
        let run = run_id(&folder.flowc("run t.flow.yaml", 3).stdout);
        assert_eq!(Connection::open(folder.path(".flowc/store.db")).unwrap().execute(damage, [&other_answer]), Ok(1));
        let refused = folder.flowc(&format!("resume {run} --answer yes"), 2);
        assert!(refused.stderr.contains("diverges") && refused.stderr.contains(cause), "{refused:#?}");
        assert_eq!(paths(&server), ["quote"]);
        // The steps before the divergence can still be used.
        folder.flowc(&format!("fork {run} --at 2"), 3);
    }
}

/// A later release may charge more steps for the same work, and so need more than the limit to repeat it.
#[test]
fn a_replay_is_not_bound_by_the_step_limit() {
    use flowc_runtime::journal::{Entry, Record, Replay, SnapshotReason};
    use flowc_vm::{Limits, Start};

    let nodes =
        "a: {type: var, set: {n: '{ sum([n for n in range(1000)]) }'}, next: b}\n  b: {type: ask, prompt: '{{ n }}'}";
    let project = flowc_host::Project::from_texts([("t.flow.yaml", flow(nodes).as_str())]);
    let (program, limits) = (flowc_compiler::compile(project.sources()).unwrap().program, Limits::default().steps(100));
    let data = program.start("t-Main", Start::new().limits(limits)).unwrap().snapshot();
    let entry = Entry::Snapshot { reason: SnapshotReason::Start, has_unrecorded_text: false };
    let records =
        [Record { data, program: Some(program), ..Record::new(0, entry) }, Record::new(0, Entry::Wait { requests: 1 })];
    let run = Replay::restore(&records).unwrap().into_run();
    assert_eq!((run.pending().next().unwrap().as_ask().unwrap().prompt(), run.limits()), ("499500", limits));
}

/// A journal with another text stands in for one that a release with other wording wrote.
#[test]
fn a_replay_uses_the_recorded_wording_of_an_error() {
    let nodes = "a: {type: var, set: {n: '{ int(sys.query) }'}, onError: b}
  b: {type: ask, prompt: Go on?, next: c}
  c: {type: end, return: '{ exc.message }'}";
    let folder = Folder::with(&[("t.flow.yaml", &flow(nodes))]);
    let run = run_id(&folder.flowc("run t.flow.yaml --message many", 3).stdout);
    let texts = flowc_vm::Value::from_json(r#"["the old wording"]"#).unwrap().to_bytes().unwrap();
    let reword = "UPDATE journal SET data = ?1 WHERE entry LIKE '%errorTexts%'";
    assert_eq!(Connection::open(folder.path(".flowc/store.db")).unwrap().execute(reword, [texts]), Ok(1));
    assert_eq!(at(&folder.flowc(&format!("resume {run} --answer yes"), 0).stdout, "result"), r#""the old wording""#);
}

#[test]
fn very_many_errors_are_not_all_recorded_and_the_run_still_replays() {
    let nodes = "a: {type: var, set: {dictionary.rows: '{ [n for n in range(20000)] }'}, next: all}
  all: {type: parallelContext, flowName: t-Row, contextCollection: dictionary.rows, onBranchError: collect, next: b}
  b: {type: ask, prompt: '{{ dictionary.rows[-1].error.message }}', next: c}
  c: {type: end, return: '{ dictionary.rows[5000].error.message }'}
  row: {type: start, label: Row, next: refuse}
  refuse: {type: fail, message: 'row ${dictionary.value} is bad'}";
    let folder = Folder::with(&[("t.flow.yaml", &flow(nodes))]);
    let run = run_id(&folder.flowc("run t.flow.yaml", 3).stdout);
    let recorded = query(&folder, "SELECT sum(length(data)) FROM journal WHERE entry LIKE '%errorTexts%'");
    assert!((100_000..270_000).contains(&recorded), "{recorded}");
    assert_eq!(query(&folder, "SELECT entry LIKE '%content%' FROM journal WHERE entry LIKE '%fingerprint%'"), 0);
    assert_eq!(at(&folder.flowc(&format!("resume {run} --answer yes"), 0).stdout, "result"), r#""row 5000 is bad""#);
}

#[test]
fn many_processes_share_one_new_store() {
    let nodes =
        "a: {type: for, each: n, in: [1, 2, 3, 4, 5], body: b}\n  b: {type: tool, name: work, next: a.continue}";
    let folder = Folder::with(&[("t.flow.yaml", &flow(nodes)), ("mocks.yaml", "b: {result: 1}")]);
    let start = |_| folder.command("run t.flow.yaml --mock mocks.yaml --store .flowc/store.db").spawn().unwrap();
    for process in Vec::from_iter((0..100).map(start)) {
        let ended = process.wait_with_output().unwrap();
        assert!(ended.status.success(), "{}", String::from_utf8_lossy(&ended.stderr));
    }
    assert_eq!(query(&folder, "SELECT count(*) FROM runs WHERE status = 'done'"), 100);
    assert_eq!(query(&folder, "SELECT journal_mode = 'wal' FROM pragma_journal_mode"), 1);
}

#[test]
fn old_runs_are_deleted_with_their_journals() {
    let nodes = "a: {type: tool, name: look, next: b}
  b: {type: var, set: {conv.last: '{ result + dictionary.word }'}}";
    let mocks = format!("a: {{result: {}}}", "x-".repeat(100_000));
    let folder = Folder::with(&[("t.flow.yaml", &flow(nodes)), ("mocks.yaml", &mocks)]);
    for word in ["ancient", "recent", "latest"] {
        folder.write("in.json", format!(r#"{{"word": "{word}"}}"#));
        folder.flowc("run t.flow.yaml --mock mocks.yaml --input in.json --conversation c", 0);
    }
    // This connection stays open, as that of a server would, so the write-ahead log is not removed.
    let open = Connection::open(folder.path(".flowc/store.db")).unwrap();
    open.execute("UPDATE runs SET updated_ms = updated_ms - 31 * 86400000 WHERE number < 3", []).unwrap();
    let size = folder.read(".flowc/store.db").len();
    assert!(is_stored(&folder, "ancient"));

    assert!(folder.flowc("delete --finished --older-than 32d", 0).stderr.contains("deleted 0 finished runs"));
    assert!(folder.flowc("delete --finished --older-than 30d", 0).stderr.contains("deleted 2 finished runs"));
    assert!(!is_stored(&folder, "ancient") && folder.read(".flowc/store.db").len() < size * 2 / 3);
    // The last run started from the state that the second one left.
    assert!(is_stored(&folder, "recent"));
    folder.flowc("delete --finished", 0);
    assert!(!is_stored(&folder, "recent") && is_stored(&folder, "latest"));
    assert_eq!(query(&folder, "SELECT (SELECT count(*) FROM journal) + count(*) FROM programs"), 0);
    folder.refuses("delete --older-than 30d", "--finished");
    folder.refuses("delete --finished --older-than 30", "with a unit");
}

#[test]
fn a_secret_that_a_server_echoes_never_enters_the_journal() {
    let server =
        Server::start(|seen| response(200, &[JSON], format!(r#"["echo", "{}"]"#, seen.header("x-key").unwrap())));
    let nodes =
        "a: {type: http, url: 'BASE', headers: {x-key: {secret: SHOP_KEY}}, next: b}\n  b: {type: fail, message: no}";
    let folder = Folder::with(&[("t.flow.yaml", &flow(&nodes.replace("BASE", &server.url)))]);
    crate::folder::finish(folder.command("run t.flow.yaml").env("SHOP_KEY", "key-7f3a9c21e5"), 1);
    assert!(is_stored(&folder, "echo") && !is_stored(&folder, "key-7f3a9c21e5"));
}

#[test]
fn a_store_of_the_first_release_is_migrated_whole_or_not_at_all() {
    let folder = Folder::with(&[]);
    folder.write(".flowc/store.db", include_bytes!("../../../../tests/fixtures/v1/store.db"));
    let execute =
        |statement| Connection::open(folder.path(".flowc/store.db")).unwrap().execute_batch(statement).unwrap();
    // The migration fails at its very end, because another table refers to a row that it must drop.
    execute("CREATE TABLE theirs (id REFERENCES conversations); INSERT INTO theirs SELECT id FROM conversations");
    folder.flowc("runs", 2);
    assert_eq!(
        query(&folder, "SELECT user_version + (SELECT count(snapshot) FROM runs) * 10 FROM pragma_user_version"),
        11
    );

    execute("DROP TABLE theirs");
    for process in Vec::from_iter((0..10).map(|_| folder.command("runs --format json").spawn().unwrap())) {
        let listed = String::from_utf8(process.wait_with_output().unwrap().stdout).unwrap();
        assert_eq!(at(&listed, "2.pending.0.node"), r#""question""#);
    }
    assert_eq!(folder.read(".flowc/.gitignore"), b"*\n");
}
