//! Attached files: how they reach a flow and its model, and how stores and traces hold them.

use std::fs;

use flowc_host::{Host, Progress, Project, Store, file_from_bytes};
use flowc_vm::{Answer, Object, Program, Start, Value};
use rusqlite::Connection;

use crate::folder::{Folder, at, flow};
use crate::stored::run_id;

const LIST: &str = "a: {type: end, return: '{ [sys.query, [[f.name, f.mediaType] for f in sys.files]] }'}";

/// A PNG signature, and then bytes that do not compress.
pub fn image(size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    fastrand::Rng::with_seed(size as u64).fill(&mut bytes);
    bytes[..8].copy_from_slice(b"\x89PNG\r\n\x1a\n");
    bytes
}

/// A piece from near the start of the content's base64.
fn sample(content: &[u8]) -> String {
    at(&file_from_bytes("", None, &content[..60]).to_json().unwrap(), "data")[1..41].to_owned()
}

fn compile(text: &str) -> Program {
    flowc_compiler::compile(Project::from_texts([("t.flow.yaml", flow(text))]).sources()).unwrap().program
}

fn count_stored_files(folder: &Folder) -> u32 {
    let store = Connection::open(folder.path(Store::DEFAULT_PATH)).unwrap();
    store.query_one("SELECT count(*) FROM files", [], |row| row.get(0)).unwrap()
}

#[test]
fn the_media_type_comes_from_the_content_and_the_name_has_no_folder() {
    let folder =
        Folder::with(&[("t.flow.yaml", &flow(LIST)), ("bill", "%PDF-1.7\n"), ("notes.png", "\u{feff}Zoë\r\n")]);
    folder.write("photos/cat.JPG", image(100));
    let ended = folder.flowc("run t.flow.yaml --attach photos/cat.JPG --attach bill --attach notes.png", 0);
    let files = r#"[["cat.JPG","image/png"],["bill","application/pdf"],["notes.png","text/plain"]]"#;
    assert_eq!(at(&ended.stdout, "result"), format!(r#"["",{files}]"#));
    assert_eq!(at(&folder.flowc("run t.flow.yaml", 0).stdout, "result"), "[null,[]]");
}

#[test]
fn a_file_that_cannot_be_attached_is_refused_before_the_run() {
    let folder = Folder::with(&[("t.flow.yaml", &flow(LIST)), ("empty.png", ""), ("photos/a.txt", "a")]);
    fs::File::create(folder.path("huge.png")).unwrap().set_len(1 << 30).unwrap();
    folder.refuses("run t.flow.yaml --attach missing.png", "missing.png: ");
    folder.refuses("run t.flow.yaml --attach empty.png", "empty.png: the file is empty");
    folder.refuses("run t.flow.yaml --attach photos", "photos: this is a folder");
    folder.refuses(
        "run t.flow.yaml --attach huge.png",
        "huge.png: the attachments of one message exceed the limit of 32 MiB",
    );
    folder.refuses("run t.flow.yaml --attach photos/a.txt --trace photos/a.txt", "would overwrite this input");
}

#[test]
fn the_checker_knows_the_type_of_the_files() {
    let folder = Folder::with(&[("t.flow.yaml", &flow("a: {type: end, return: '{ sys.files[0].mimeType }'}"))]);
    assert!(folder.flowc("check t.flow.yaml --deny-warnings", 1).stderr.contains("mediaType"));
}

#[test]
fn a_reply_of_the_user_may_have_files_and_no_other_answer_may() {
    let nodes = "a: {type: ask, prompt: Receipt?, next: b}
  b: {type: ask, prompt: Fine?, to: boss, data: '{ sys.files }', next: c}
  c: {type: end, return: '{ [f.name for f in sys.files] }'}";
    let folder = Folder::with(&[("t.flow.yaml", &flow(nodes)), ("first.txt", "1")]);
    folder.write("receipt.png", image(3000));
    for reply in ["resume RUN", "run t.flow.yaml --conversation c"] {
        let run = run_id(&folder.flowc("run t.flow.yaml --conversation c --attach first.txt", 3).stdout);
        let waiting = folder.flowc(&format!("{} --attach receipt.png", reply.replace("RUN", &run)), 3).stdout;
        assert_eq!(at(&folder.flowc(&format!("resume {run}"), 3).stdout, "pending"), at(&waiting, "pending"));
        assert!(folder.flowc("runs --format json", 0).stdout.contains(&at(&waiting, "pending.0.data")));
        folder.refuses(
            &format!("resume {run} --to b --attach first.txt"),
            "only to the answer to a question for the user",
        );
        let done = folder.flowc(&format!("resume {run} --to b --answer yes"), 0).stdout;
        assert_eq!(at(&done, "result"), r#"["receipt.png"]"#);
    }
}

#[test]
fn a_trace_holds_a_file_once_and_no_text_for_people_holds_it_at_all() {
    let nodes = "a: {type: agent, next: b}
  b: {type: tool, name: scan, args: {file: '{ sys.files[0] }'}, next: c}
  c: {type: var, set: {dictionary.copy: '{ result }'}, next: d}
  d: {type: agent, next: e}
  e: {type: end, return: '{ sys.files }'}";
    for size in [100, 30_000] {
        let (folder, content) = (Folder::with(&[("t.flow.yaml", &flow(nodes))]), image(size));
        let (file, sample) = (file_from_bytes("cat.png", None, &content).to_json().unwrap(), sample(&content));
        // The first mock of `a` would match if the content were searched.
        let mocks = format!(
            "a: [{{match: '{sample}', error: No}}, {{result: A cat}}]\nb: {{result: {file}}}\nd: {{result: Yes}}"
        );
        folder.write("mocks.yaml", mocks);
        folder.write("cat.png", content);
        let ended =
            folder.flowc("run t.flow.yaml --attach cat.png --mock mocks.yaml --conversation c --trace t.jsonl", 0);
        assert_eq!(at(&ended.stdout, "result.0"), file);

        let trace = String::from_utf8(folder.read("t.jsonl")).unwrap();
        assert_eq!(trace.matches(&sample).count(), 1);
        let event = |part: &str| trace.lines().rfind(|line| line.contains(part)).unwrap();
        assert_eq!(at(event(r#""event":"file""#), "data"), at(&file, "data"));
        assert_eq!(at(event(r#""kind":"model""#), "payload.messages.0.files.0.digest"), at(event(&sample), "digest"));
        folder.flowc("graph t.flow.yaml --trace t.jsonl", 0);

        let run = at(&folder.flowc("runs --format json", 0).stdout, "0.run").replace('"', "");
        assert_eq!(folder.flowc(&format!("resume {run}"), 0).stdout, ended.stdout);
        for flags in ["--format text", "--format json", "--at 5"] {
            let shown = folder.flowc(&format!("show {run} {flags}"), 0).stdout;
            assert!(shown.contains("cat.png") && !shown.contains(&sample[..8]), "{shown}");
        }
        assert!(
            folder
                .flowc(&format!("show {run}"), 0)
                .stdout
                .contains(&format!("file: cat.png (image/png, {size} bytes)"))
        );
        folder.write("t.test.yaml", folder.flowc(&format!("show {run} --as-test"), 0).stdout);
        folder.flowc("test t.test.yaml", 0);
    }
}

#[test]
fn twenty_turns_with_pauses_and_a_fork_store_a_file_once_until_nothing_uses_it() {
    const SIZE: u64 = 2_000_000;
    let nodes = "a: {type: var, set: {conv.photo: '{ sys.files[0] if sys.files else conv.photo }'}, next: b}
  b: {type: ask, prompt: Fine?, data: '{ conv.photo }', next: c}
  c: {type: end, return: '{ conv.photo }'}";
    let folder = Folder::with(&[("t.flow.yaml", &flow(nodes))]);
    folder.write("cat.png", image(SIZE as usize));
    let size = || fs::metadata(folder.path(Store::DEFAULT_PATH)).unwrap().len();
    let mut run = String::new();
    for turn in 0..10 {
        let attach = if turn % 5 == 0 { " --attach cat.png" } else { "" };
        run = run_id(&folder.flowc(&format!("run t.flow.yaml --conversation c --message Hi{attach}"), 3).stdout);
        folder.flowc("run t.flow.yaml --conversation c --message Yes", 0);
    }
    let fork = run_id(&folder.flowc(&format!("fork {run} --at 3"), 3).stdout);
    assert!((SIZE..SIZE * 11 / 10).contains(&size()), "{}", size());

    folder.flowc("delete --conversation c", 0);
    let done = folder.flowc(&format!("resume {fork} --answer Yes"), 0).stdout;
    assert!(at(&done, "result") == file_from_bytes("cat.png", None, &folder.read("cat.png")).to_json().unwrap());
    folder.flowc("delete --finished", 0);
    assert!(size() < SIZE / 10, "{}", size());
}

#[test]
fn a_conversation_keeps_its_files_after_its_runs_are_deleted_but_not_those_that_it_has_overwritten() {
    let nodes = "a: {type: var, set: {conv.note: \"{ dictionary.get('note', conv.note if sys.exists('conv', 'note') else '') }\"}, next: b}
  b: {type: end, return: '{ conv.note }'}";
    let folder = Folder::with(&[("t.flow.yaml", &flow(nodes))]);
    // The last is text that looks like the store's own reference to a file.
    for note in ["A".repeat(2000), "B".repeat(2001) + " and more", "\0flowc-file:1;".to_owned()] {
        folder.write("in.json", Value::from(Object::from([("note", note.as_str().into())])).to_json().unwrap());
        folder.flowc("run t.flow.yaml --conversation c --input in.json", 0);
        folder.flowc("delete --finished", 0);
        assert_eq!(count_stored_files(&folder), 1);
        let result = at(&folder.flowc("run t.flow.yaml --conversation c", 0).stdout, "result");
        assert_eq!(Value::from_json(&result).unwrap().as_str(), Some(&*note));
    }
}

#[test]
fn a_run_that_rust_starts_checks_its_attachments() {
    let program = compile("a: {type: say, text: Nice}");
    let large = "A".repeat(44 << 20);
    for (data, expected) in [("", "is empty"), ("?", "is not base64"), (&large, "exceed the limit of 32 MiB")] {
        let file = Object::from([("name", "a".into()), ("mediaType", "image/png".into()), ("data", data.into())]);
        let error = Host::new().run(&program, "t-Main", Start::new().attach(file.into())).err().unwrap();
        assert!(error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn a_snapshot_holds_equal_files_once() {
    let program = compile("a: {type: ask, prompt: Again?, next: a}");
    let (host, file) = (Host::new(), || file_from_bytes("cat.png", None, &image(30_000)));
    let mut progress = host.run(&program, "t-Main", Start::new().attach(file()).attach(file())).unwrap();
    for _ in 0..3 {
        let Progress::Waiting(waiting) = progress else { panic!("the run has finished") };
        let snapshot = waiting.snapshot();
        assert!((40_000..42_000).contains(&snapshot.len()), "{}", snapshot.len());
        let mut waiting = host.restore(&program, &snapshot).unwrap();
        let question = waiting.question_for_user().unwrap().id();
        waiting.answer(question, Answer::result("Yes".into()).with_attachments(&[file()]).unwrap()).unwrap();
        progress = host.resume(waiting).unwrap();
    }
}

#[test]
fn a_conversation_that_is_too_large_loses_its_oldest_files_and_none_of_its_turns() {
    let (program, mut state) = (compile("a: {type: say, text: Nice}"), Value::NULL);
    for name in ["one.png", "two.png", "three.png"] {
        let start = Start::new().message("Look").attach(file_from_bytes(name, None, &image(3000))).conversation(state);
        let outcome = Host::new().run(&program, "t-Main", start).unwrap().finished().unwrap();
        let fits = |state: &Value| (state.to_json().unwrap().len() < 10_000).then(|| state.clone());
        state = outcome.conversation_that_fits(fits).unwrap();
    }
    let state = state.to_json().unwrap();
    let first = r#"{"role":"user","content":"Look\n[The file one.png is no longer in the conversation.]"}"#;
    assert_eq!(at(&state, "transcript.0"), first);
    assert_eq!(
        [2, 4].map(|index| at(&state, &format!("transcript.{index}.files.0.name"))),
        [r#""two.png""#, r#""three.png""#]
    );
}

#[test]
fn a_test_case_attaches_files_from_its_own_folder() {
    let nodes = format!("a: {{type: ask, prompt: More?, data: '{{ len(sys.files) }}', next: b}}\n  b{}", &LIST[1..]);
    let cases = "flows: ../t.flow.yaml
cases:
  - name: a message and a reply
    attachments: [bill.txt, {name: x, mediaType: image/png, data: SGk=}]
    turns:
      - expect: {pending: [{data: 2}]}
      - {attachments: bill.txt, expect: {result: ['', [[bill.txt, text/plain]]]}}
      - {message: Hi, expect: {pending: [{data: 0}]}}";
    let folder =
        Folder::with(&[("t.flow.yaml", &flow(&nodes)), ("tests/t.test.yaml", cases), ("tests/bill.txt", "Tea")]);
    folder.flowc("test tests", 0);
    folder.write("tests/t.test.yaml", cases.replace("SGk=", "'data:,Hi'"));
    let ended = folder.flowc("test tests", 1);
    assert!((ended.stdout + &ended.stderr).contains("is not base64"));
}

#[test]
fn a_file_that_the_model_rejects_does_not_fail_the_next_turn() {
    let mocks = "a: [{match: bad.png, error: Unreadable, details: {status: 400}}, {result: Fine}]";
    let folder = Folder::with(&[
        ("t.flow.yaml", &flow("a: {type: agent}")),
        ("mocks.yaml", mocks),
        ("bad.png", "x"),
        ("a.txt", "a"),
    ]);
    let run = "run t.flow.yaml --mock mocks.yaml --conversation c --message Hi";
    folder.flowc(&format!("{run} --attach a.txt"), 0);
    folder.flowc(&format!("{run} --attach bad.png"), 1);
    folder.flowc(&format!("{run} --trace t.jsonl"), 0);
    assert!(String::from_utf8(folder.read("t.jsonl")).unwrap().contains(r#""files":[{"name":"a.txt""#));
}
