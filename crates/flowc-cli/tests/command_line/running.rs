//! `run`, once.

use std::fs::File;

use crate::folder::{BROKEN, Folder, GREET, at, finish, flow};

#[test]
fn sources_and_bytecode_give_the_same_line() {
    let folder = Folder::with(&[("a.flow.yaml", GREET), ("in.json", "\u{feff}{\"name\": \"Zoë\"}\r\n")]);
    let line = r#"{"status":"done","result":"Hello Zoë","dictionary":{"name":"Zoë","greeting":"Hello Zoë"},"session":{},"output":[]}"#;
    let ended = folder.flowc("run . --input in.json", 0);
    assert_eq!((ended.stdout, ended.stderr), (format!("{line}\n"), String::new()));
    folder.flowc("compile . -o a.flowb", 0);
    let piped = finish(folder.command("run a.flowb --input -").stdin(File::open(folder.path("in.json")).unwrap()), 0);
    assert_eq!(piped.stdout.trim_end(), line);
}

#[test]
fn flows_that_do_not_compile_do_not_run() {
    let ended = Folder::with(&[("a.flow.yaml", BROKEN)]).flowc("run .", 1);
    assert!(ended.stdout.is_empty() && ended.stderr.contains("nowhere"), "{ended:#?}");
}

#[test]
fn check_compile_and_run_give_one_verdict() {
    let warned = flow("a: {type: say, text: '${HOME}'}");
    for (source, code, status) in [(BROKEN, "unknown-node", 1), (&*warned, "empty-placeholder", 0)] {
        let folder = Folder::with(&[("a.flow.yaml", source)]);
        // Only the summary after the finding may differ.
        let finding = |command| folder.flowc(command, status).stderr.split("\n\n").next().unwrap().to_owned();
        let checked = finding("check .");
        assert!(checked.contains(code), "{checked}");
        assert_eq!([finding("compile . -o a.flowb"), finding("run .")], [checked.clone(), checked]);
    }
}

/// The process is looked at while it is held up writing a result that no pipe has room for.
#[cfg(target_os = "linux")]
#[test]
fn a_plain_run_starts_no_thread_and_opens_no_store() {
    use std::io::Read;

    let threads_and_store = |node: &str, flags: &str| {
        let nodes = format!("a: {{{node}, next: b}}\n  b: {{type: end, return: \"{{ 'x' * 4000000 }}\"}}");
        let folder = Folder::with(&[("t.flow.yaml", &flow(&nodes))]);
        let mut process = folder.command(&format!("run t.flow.yaml{flags}")).spawn().unwrap();
        process.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        let threads = std::fs::read_dir(format!("/proc/{}/task", process.id())).unwrap().count();
        assert!(process.wait_with_output().unwrap().status.success());
        (threads > 1, folder.path(".flowc").exists())
    };
    let server = crate::server::Server::start(|_| crate::server::response(200, &[], ""));
    assert_eq!(threads_and_store("type: say, text: hi", ""), (false, false));
    // A stored run has a thread that waits for Ctrl-C.
    assert_eq!(threads_and_store("type: say, text: hi", " --conversation c"), (true, true));
    assert_eq!(threads_and_store(&format!("type: http, url: '{}'", server.url), ""), (true, false));
}

#[test]
fn a_failure_is_printed_and_drawn() {
    let ended = Folder::with(&[("p/a.flow.yaml", &flow("a: {type: fail, message: no stock}"))]).flowc("run p", 1);
    assert_eq!(at(&ended.stdout, "error"), r#"{"type":"Failure","message":"no stock","flow":"a-Main","node":"a"}"#);
    assert!(ended.stderr.contains("no stock") && ended.stderr.contains("p/a.flow.yaml:3:"), "{ended:#?}");
}

#[test]
fn an_endless_flow_meets_a_limit() {
    let folder = Folder::with(&[
        ("loop.flow.yaml", &flow("a: {type: assignment, pairs: {x: 1}, next: a}")),
        ("calls.flow.yaml", &flow("a: {type: runFlow, flowName: calls-Main, next: b}\n  b: {type: end}")),
        ("grows.flow.yaml", &flow("a: {type: assignment, pairs: {x: 'x${dictionary.x}${dictionary.x}'}, next: a}")),
    ]);
    for arguments in
        ["loop.flow.yaml --max-steps 999", "calls.flow.yaml --max-depth 9", "grows.flow.yaml --max-memory 1MiB"]
    {
        assert_eq!(at(&folder.flowc(&format!("run {arguments}"), 1).stdout, "error.type"), r#""LimitError""#);
    }
}

#[test]
fn a_result_past_the_output_limit_is_a_failure() {
    let input = format!("{{\"unused\": \"{}\"}}", "x".repeat(2000));
    let folder = Folder::with(&[("a.flow.yaml", GREET), ("in.json", &input)]);
    for flag in ["--input", "--each"] {
        let ended = folder.flowc(&format!("run . {flag} in.json --max-output 1KiB"), 1);
        assert_eq!(at(&ended.stdout, "error.type"), r#""LimitError""#);
    }
}

#[test]
fn the_entry_is_named_when_there_are_several() {
    let folder = Folder::with(&[("a.flow.yaml", GREET), ("b.flow.yaml", &flow("a: {type: end, return: 2}"))]);
    folder.refuses("run .", "a-Main, b-Main; name one with --entry");
    folder.refuses("run . --entry Main", "there is no entry named `Main`; the entries are: a-Main, b-Main");
    assert_eq!(at(&folder.flowc("run . --entry b-Main", 0).stdout, "result"), "2");
}

#[test]
fn variables_message_and_time_reach_the_flow() {
    let text = flow("a: {type: end, return: '{ [size, sys.query, current_date, current_time] }'}")
        + "variables: [{name: size, dataType: number}]";
    let folder = Folder::with(&[("a.flow.yaml", &text)]);
    let ended = folder.flowc("run . --var size=3 --message -hi --now 2026-03-09T00:30:00+02:00", 0);
    assert_eq!(at(&ended.stdout, "result"), r#"[3,"-hi","2026-03-09","00:30"]"#);
    assert_eq!(at(&folder.flowc("run . --var size=large", 1).stdout, "error.type"), r#""ValidationError""#);
    folder.refuses("run . --var colour=red", "colour");
    folder.refuses("run . --var szie=3", "did you mean `size`?");
    folder.refuses("run . --var size", "expected NAME=VALUE");
    folder.refuses("run . --now 2026-03-09", "expected a date, time and offset");
}

#[test]
fn the_default_time_is_local() {
    let folder = Folder::with(&[("a.flow.yaml", &flow("a: {type: end, return: '{{ current_datetime }}'}"))]);
    let ended = finish(folder.command("run .").env("TZ", "IST-5:30"), 0);
    assert!(at(&ended.stdout, "result").ends_with("+05:30\""), "{ended:#?}");
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let deep = format!("{{\"a\": {}", "[".repeat(100_000));
    let folder =
        Folder::with(&[("a.flow.yaml", GREET), ("list.json", "[1]"), ("cut.json", "{\n\"a\":"), ("deep.json", &deep)]);
    folder.refuses("run . --input list.json", "list.json: expected a JSON object, found an array");
    folder.refuses("run . --input cut.json", "line 2");
    folder.refuses("run . --input deep.json", "deep.json: ");
    folder.refuses("run . --input absent.json", "absent.json: ");
    folder.refuses("run . --input -", "stdin: expected a JSON object, but this is empty");
    folder.refuses("run . --max-memory lots", "such as 64MiB");
}

const RETRY: &str = "a: {type: tool, name: price, retry: {attempts: 3, backoffMs: 3600000}, next: b}
  b: {type: end, return: '{ result }'}";

#[test]
fn mocks_answer_on_a_virtual_clock_and_the_trace_shows_it() {
    let folder =
        Folder::with(&[("a.flow.yaml", &flow(RETRY)), ("m.yaml", "a: [{error: busy}, {result: 5, delayMs: 7}]")]);
    assert_eq!(at(&folder.flowc("run . --mock m.yaml --trace t.jsonl", 0).stdout, "result"), "5");
    let trace = String::from_utf8(folder.read("t.jsonl")).unwrap();
    let of = |event: &str, path| -> Vec<String> {
        trace.lines().filter(|line| at(line, "event").contains(event)).map(|line| at(line, path)).collect()
    };
    assert_eq!(of("node", "node"), [r#""start""#, r#""a""#, r#""b""#]);
    assert_eq!(of("request", "kind"), [r#""tool""#, r#""timer""#, r#""tool""#]);
    assert_eq!(of("answer", "atMs"), ["0", "3600000", "3600007"]);
    folder.refuses("run . --mock m.yaml --trace ./m.yaml", "would overwrite");
}

#[test]
fn bad_mocks_are_refused_with_their_cause() {
    let folder = Folder::with(&[("a.flow.yaml", &flow(RETRY))]);
    for (mocks, cause) in [
        ("price: [{result: 1}]", "the mock for `price` names no node"),
        ("a-Main.a: {result: 1}", "did you mean `a.a`?"),
        ("a: {price: 1}", "answers look like {result: "),
        ("a: []", "has no answers"),
        ("a: [5]", "answer 1 of the mock for `a`: expected an object"),
        ("a: [{reslt: 1}]", "reslt"),
        ("a: [{result: 1, delayMs: -1}]", "`delayMs` must be"),
        ("[a]", "expected an object that maps nodes"),
        ("a: [", "m.yaml: line "),
    ] {
        folder.write("m.yaml", mocks);
        folder.refuses("run . --mock m.yaml", cause);
    }
}

#[test]
fn an_unmocked_question_leaves_the_run_waiting() {
    let nodes = "a: {type: say, text: Hello, next: b}\n  b: {type: ask, prompt: Name}";
    let waiting = Folder::with(&[("a.flow.yaml", &flow(nodes))]).flowc("run .", 3).stdout;
    let fields = ["status", "pending.0.node", "pending.0.prompt", "pending.0.deadline"].map(|path| at(&waiting, path));
    assert_eq!(fields, [r#""waiting""#, r#""b""#, r#""Name""#, "null"]);
    assert_eq!(at(&waiting, "output.0"), r#""Hello""#);
}

#[test]
fn an_output_never_replaces_a_flow_that_was_found_in_a_folder() {
    let folder = Folder::with(&[("p/t.flow.yaml", GREET)]);
    folder.refuses("run p --trace p/t.flow.yaml", "would overwrite this input");
    folder.refuses("run p --record p/t.flow.yaml", "would overwrite this input");
    assert_eq!(folder.read("p/t.flow.yaml"), GREET.as_bytes());
}

#[test]
fn a_request_that_nothing_serves_is_not_tried_again() {
    let folder = Folder::with(&[("t.flow.yaml", &flow("a: {type: tool, name: x, retry: {attempts: 3}}"))]);
    folder.flowc("run t.flow.yaml --trace trace", 1);
    assert_eq!(String::from_utf8_lossy(&folder.read("trace")).matches(r#""event":"request""#).count(), 1);
}

#[test]
fn recursion_is_drawn_once_with_its_count() {
    let folder = Folder::with(&[("t.flow.yaml", &flow("a: {type: runFlow, flowName: t-Main}"))]);
    let drawn = folder.flowc("run t.flow.yaml", 1).stderr;
    assert!(drawn.matches("called by").count() == 1 && drawn.contains("(1000 times)"), "{drawn}");
}

#[test]
fn a_compiled_script_runs_without_its_file_and_within_the_limits_given() {
    let script = "export function exec() { console.log('begun'); new ArrayBuffer(2 << 20); while (dictionary.spin); }";
    let folder = Folder::with(&[("a.flow.yaml", &flow("a: {type: script, file: a.js}")), ("a.js", script)]);
    folder.write("spin.json", r#"{"spin": true}"#);
    folder.flowc("compile . -o a.flowb", 0);
    folder.write("a.js", "");
    for (flags, status, said) in [
        ("", 0, "[a] info: begun"),
        (" --max-script-memory 1MiB", 1, "the memory limit of 1 MiB"),
        (" --input spin.json --max-script-time 50ms", 1, "the time limit of 0.05 s"),
        (" --max-script-time soon", 2, "expected a time"),
    ] {
        let ended = folder.flowc(&format!("run a.flowb{flags}"), status);
        assert!(ended.stderr.contains(said), "{ended:?}");
    }
}
