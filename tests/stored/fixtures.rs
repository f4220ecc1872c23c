//! Checks that files written by earlier versions of flowc still load and give the same outcomes.
//!
//! Each folder `tests/fixtures/vN` holds what one version wrote for the flows in `tests/fixtures/flows`, and is never
//! changed. Two tests fail when an instruction, a function or a format version has no fixture yet.

use std::fs;
use std::future::ready;
use std::path::{Path, PathBuf};

use flowc_host::batch::{EachOptions, EachSummary};
use flowc_host::{Host, Mocks, Progress, Project, Store, Stored};
use flowc_runtime::journal::Replay;
use flowc_vm::bytecode::{Builtin, Op};
use flowc_vm::{Answer, Limits, Object, Outcome, Program, RequestKind, Run, Start, Value};
use tempfile::TempDir;

use crate::{answer, finish, json, start, step};

const ENTRIES: [&str; 3] = ["shop-Main", "sampler-Main", "team-Main"];

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures")
}

fn versions() -> Vec<PathBuf> {
    let folders = fs::read_dir(root()).unwrap().map(|entry| entry.unwrap().path());
    let versions: Vec<_> = folders.filter(|folder| folder.is_dir() && !folder.ends_with("flows")).collect();
    assert!(!versions.is_empty());
    versions
}

fn stored_program(folder: &Path) -> Program {
    Program::from_bytes(&fs::read(folder.join("program.flowb")).unwrap()).unwrap()
}

/// Those of the entries that the flows had when this folder was written.
fn entries_in(folder: &Path) -> Vec<&'static str> {
    ENTRIES.into_iter().filter(|entry| stored_program(folder).entries().any(|stored| stored == *entry)).collect()
}

fn current_program() -> Program {
    flowc_compiler::compile(Project::load(&[root().join("flows")]).unwrap().sources()).unwrap().program
}

fn expected(folder: &Path, entry: &str) -> Value {
    json(&fs::read_to_string(folder.join("outcomes.json")).unwrap()).get(entry).unwrap().clone()
}

/// Returns a host whose clock starts before every stored deadline.
fn host() -> Host {
    Host::new().start_time("2026-03-09T14:05:00Z".parse().unwrap())
}

fn described(outcome: &Outcome) -> Value {
    Object::from([("outcome", outcome.to_value()), ("conversation", outcome.conversation())]).into()
}

#[test]
fn stored_bytecode_runs_as_it_did() {
    for folder in versions() {
        for entry in entries_in(&folder) {
            assert_eq!(described(&finish(start(&stored_program(&folder), entry))), expected(&folder, entry));
        }
    }
}

#[test]
fn stored_snapshots_end_as_they_did() {
    for folder in versions() {
        let program = stored_program(&folder);
        for entry in entries_in(&folder) {
            let snapshots = (1..).map_while(|number| fs::read(folder.join(format!("{entry}.{number}.snapshot"))).ok());
            let ends: Vec<_> = snapshots.map(|bytes| finish(Run::restore(&program, &bytes).unwrap())).collect();
            assert!(ends.len() >= 2, "{}", folder.display());
            ends.iter().for_each(|outcome| assert_eq!(described(outcome), expected(&folder, entry)));
        }
    }
}

#[test]
fn a_hosts_snapshot_keeps_its_deadline() {
    for folder in versions() {
        let later = Host::new().start_time("2027-01-01T00:00:00Z".parse().unwrap());
        let waiting =
            later.restore(&stored_program(&folder), &fs::read(folder.join("waiting.snapshot")).unwrap()).unwrap();
        let deadline = waiting.to_value().get("pending").unwrap().as_array().unwrap()[0].get("deadline").cloned();
        assert_eq!(deadline, Some("2026-03-09T14:06:00Z".into()), "{}", folder.display());
    }
}

#[test]
fn a_stored_run_resumes_and_its_conversation_goes_on() {
    for folder in versions() {
        let copy = TempDir::new().unwrap();
        fs::copy(folder.join("store.db"), copy.path().join("store.db")).unwrap();
        let (store, host) = (Store::at(copy.path().join("store.db")), host());
        let load = |status: &str| {
            let runs = store.runs().unwrap();
            let run = runs.iter().find(|run| run.get("status").unwrap().as_str() == Some(status)).unwrap();
            store.load(&host, run.get("run").unwrap().as_str().unwrap()).unwrap()
        };
        let outcome = expected(&folder, "sampler-Main").get("outcome").unwrap().clone();
        assert!(matches!(load("done"), Stored::Finished(stored) if stored == outcome));
        assert!(matches!(load("failed"), Stored::Finished(stored) if stored.get("error").is_some()));

        let Stored::Unfinished(mut waiting) = load("waiting") else { panic!("it has finished") };
        let question = waiting.pending().next().unwrap().id();
        waiting.answer(question, Answer::result("yes".into())).unwrap();
        let Progress::Finished(resumed) = host.resume(waiting).unwrap() else { panic!("it waits") };
        assert_eq!(resumed.to_value(), outcome);

        // Each of its two runs has added a question and a reply.
        let next = store.run(&host, &stored_program(&folder), "stock-Fail", Start::new(), Some("guest")).unwrap();
        let Progress::Finished(next) = next else { panic!("it waits") };
        assert_eq!(next.conversation().get("transcript").unwrap().as_array().unwrap().len(), 4);
    }
}

/// This fails if a change would make a batch that an earlier version began look edited, or run its rows again.
#[test]
fn a_stored_batch_is_recognised() {
    // The first release stored no batches.
    for folder in versions().into_iter().filter(|folder| !folder.ends_with("v1")) {
        let copy = TempDir::new().unwrap();
        fs::copy(folder.join("store.db"), copy.path().join("store.db")).unwrap();
        let summary = run_batch(&Store::at(copy.path().join("store.db")), &stored_program(&folder));
        assert_eq!((summary.finished(), summary.reused), (3, 3), "{}", folder.display());
    }
}

fn run_batch(store: &Store, program: &Program) -> EachSummary {
    let (rows, options) = (&b"{\"n\": 1}\n{\"n\": 2}\n{\"n\": 1}\n"[..], EachOptions::new().store(store));
    host().run_each(program, "stock-Fail", Start::new().message("Hi"), rows, std::io::sink(), &options).unwrap()
}

/// This fails if a change to the VM or to a fingerprint would make the journals of an earlier version diverge.
#[test]
fn every_stored_journal_replays() {
    let mut replayed = 0;
    for folder in versions() {
        let copy = TempDir::new().unwrap();
        fs::copy(folder.join("store.db"), copy.path().join("store.db")).unwrap();
        let store = flowc_store::Store::at(&copy.path().join("store.db"));
        for run in store.runs().unwrap() {
            let records = store.history(run.get("run").unwrap().as_str().unwrap()).unwrap().records;
            // The first release kept nothing of a finished run but its outcome.
            if !(records.is_empty() && folder.ends_with("v1")) {
                Replay::from_start(&records).unwrap().finish(|_, _| {}).unwrap();
                replayed += 1;
            }
        }
    }
    assert!(replayed >= 7, "{replayed}");
}

#[test]
fn every_instruction_and_function_is_in_a_fixture() {
    let listing: String = versions().iter().map(|folder| stored_program(folder).disassemble()).collect();
    let instructions = Op::NAMES.iter().map(|name| format!("  {name}"));
    let functions = Builtin::ALL.iter().map(|builtin| format!("builtin={builtin:?} "));
    let missing: Vec<_> = instructions.chain(functions).filter(|name| !listing.contains(name)).collect();
    assert!(missing.is_empty(), "use {missing:?} in tests/fixtures/flows, and add a folder of fixtures");
}

#[test]
fn the_current_formats_have_a_fixture() {
    let copy = TempDir::new().unwrap();
    write_fixtures(copy.path());
    // The version of each is in its header.
    for (file, version) in [("program.flowb", 6..8), ("shop-Main.1.snapshot", 6..8), ("store.db", 60..64)] {
        let version_in = |folder: &Path| fs::read(folder.join(file)).unwrap()[version.clone()].to_vec();
        assert!(versions().iter().any(|folder| version_in(folder) == version_in(copy.path())), "{file}");
    }
}

#[test]
#[ignore = "adds a folder of fixtures"]
fn add_a_folder() {
    let folder = root().join(format!("v{}", fs::read_dir(root()).unwrap().count()));
    fs::create_dir(&folder).unwrap();
    write_fixtures(&folder);
}

fn write_fixtures(folder: &Path) {
    let program = current_program();
    fs::write(folder.join("program.flowb"), program.to_bytes()).unwrap();
    let outcomes = Object::from(ENTRIES.map(|entry| (entry, described(&finish(start(&program, entry))))));
    fs::write(folder.join("outcomes.json"), Value::from(outcomes).to_json_pretty().unwrap() + "\n").unwrap();
    for entry in ENTRIES {
        let mut run = start(&program, entry);
        for number in 1.. {
            let is_finished = (0..2).any(|_| step(&mut run, 60).is_some());
            fs::write(folder.join(format!("{entry}.{number}.snapshot")), run.snapshot()).unwrap();
            if is_finished {
                break;
            }
        }
    }

    let Progress::Waiting(waiting) = host().run(&program, "sampler-Main", Start::new()).unwrap() else { panic!() };
    fs::write(folder.join("waiting.snapshot"), waiting.snapshot()).unwrap();

    let copy = TempDir::new().unwrap();
    let store = Store::at(copy.path().join("store.db"));
    let answering = host().mocks(Mocks::from_value(&json(r#"{"question": {"result": "yes"}}"#)).unwrap());
    store.run(&answering, &program, "sampler-Main", Start::new(), Some("guest")).unwrap();
    store.run(&answering, &program, "stock-Fail", Start::new(), None).unwrap();
    store.run(&host(), &program, "sampler-Main", Start::new(), Some("guest")).unwrap();
    store_repaired_runs(&store, &program);
    run_batch(&store, &program);
    // Closing the store moves its write-ahead log into the file.
    drop(store);
    fs::copy(copy.path().join("store.db"), folder.join("store.db")).unwrap();
}

/// Stores runs whose journals have every kind of request, a retry, a fork, a migration, and a script's deltas.
fn store_repaired_runs(store: &Store, program: &Program) {
    let kinds = [RequestKind::Model, RequestKind::Tool, RequestKind::Http, RequestKind::Ask];
    let serving = kinds.into_iter().fold(host(), |host, kind| host.serve(kind, |call| ready(answer(call.request()))));
    store.run(&serving, program, "shop-Main", Start::new().run_id("shop"), None).unwrap();
    serving.resume(store.fork(&serving, "shop", 40, None).unwrap()).unwrap();

    let compile = |result: &str| {
        let flow = format!(
            "nodes:
  main: {{type: start, label: Main, next: look}}
  look: {{type: tool, name: look, args: {{at: 1.0}}, timeoutMs: 5000, next: note}}
  note: {{type: script, code: 'export function exec() {{ dictionary.log.push(2) }}', next: get}}
  get: {{type: http, url: 'https://example.com/', query: {{log: '${{dictionary.log}}'}}, next: model}}
  model: {{type: agent, prompts: [{{role: system, content: Be brief.}}, {{role: user, content: Hi}}], next: sure}}
  sure: {{type: ask, prompt: Sure?, data: '${{dictionary.log}}', next: done}}
  done: {{type: end, return: {result}}}"
        );
        flowc_compiler::compile(Project::from_texts([("log.flow.yaml", flow.as_str())]).sources()).unwrap().program
    };
    let mocks = r#"{"look": [{"error": "busy"}, {"result": 1}], "get": {"result": 2}, "model": {"result": "Hello"}}"#;
    let mocked = host().mocks(Mocks::from_value(&json(mocks)).unwrap());
    let start = Start::new().run_id("log").dictionary(Object::from([("log", (0..40).map(Value::from).collect())]));
    store.run(&mocked, &compile("old"), "log-Main", start, None).unwrap();
    let Stored::Unfinished(mut waiting) = store.retry(&host(), "log", None).unwrap() else { panic!("it is done") };
    waiting.set_limits(Limits::default().steps(50_000));
    host().resume(waiting).unwrap();
    assert!(store.migrate(&compile("new"), Some(&["log".to_owned()]), false).unwrap()[0].result.is_ok());
}
