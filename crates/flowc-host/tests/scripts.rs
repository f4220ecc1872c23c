//! Scripts as an embedder meets them: projects on disk, large dictionaries, logs and cancelling.
#![cfg(feature = "scripts")]

use std::fs;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use flowc_compiler::{Sources, check, compile};
use flowc_host::{Activity, Host, Progress, Project};
use flowc_vm::{Object, Outcome, Program, Start, Value};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;

fn flow(fields: &str) -> String {
    format!(
        "nodes:\n  go: {{type: start, label: Go, next: run}}\n  run: {{type: script, next: done, {fields}}}\n  \
         done: {{type: end, return: '{{{{ result }}}}'}}"
    )
}

/// The script is supplied with no parser, as by an embedder of the compiler alone.
fn program(fields: &str, body: &str) -> Program {
    let mut sources = Sources::new();
    sources.add_flow("Main.flow.yaml", flow(&format!("file: run.js, {fields}")));
    sources.add_script("run.js", format!("export async function exec(props) {{ {body} }}"));
    compile(&sources).unwrap().program
}

fn run(host: &Host, program: &Program, dictionary: &Object) -> Outcome {
    // How long a script takes depends on the machine.
    let host = host.clone().max_script_time(Duration::MAX);
    match host.run(program, "Main-Go", Start::new().dictionary(dictionary.clone())).unwrap() {
        Progress::Finished(outcome) => outcome,
        _ => panic!("the run waits"),
    }
}

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

fn compiled(folder: &TempDir) -> Program {
    compile(Project::load(&[folder.path()]).unwrap().sources()).unwrap().program
}

#[test]
fn a_program_holds_the_scripts_that_it_reaches_wherever_it_was_built() {
    let files = [
        ("Main.flow.yaml", &*flow("file: run.js")),
        ("run.js", "\u{feff}import { n } from './n.js';\r\nexport const exec = () => n;\r\n"),
        ("n.js", "export const n = 7;"),
        ("unused.js", "not JavaScript"),
    ];
    let bytes = compiled(&folder(&files)).to_bytes();
    assert_eq!(bytes, compiled(&folder(&files)).to_bytes());
    let program = Program::from_bytes(&bytes).unwrap();
    assert_eq!(program.script("unused.js"), None);
    assert_eq!(run(&Host::new(), &program, &Object::new()).result().unwrap(), &Value::from(7));
}

#[test]
fn moving_inline_code_moves_the_line_of_its_error_but_keeps_the_hash() {
    let text = flow("code: 'export function exec() { throw Error(1) }'");
    let [before, after] =
        ["", "# A note.\n\n"].map(|top| compiled(&folder(&[("Main.flow.yaml", &format!("{top}{text}"))])));
    assert_eq!(before.hash(), after.hash());
    let outcome = run(&Host::new(), &after, &Object::new());
    assert_eq!(outcome.result().unwrap_err().message(), "Main.flow.yaml:5: Error: 1");
}

#[cfg(unix)]
#[test]
fn a_file_that_cannot_be_bundled_is_a_finding_at_its_import() {
    let elsewhere = folder(&[("other.js", "export const a = 1;")]);
    let script = "import './out.js';\nimport './in.js';\nimport './latin.js';\nimport './';\nexport function exec() {}";
    let project = folder(&[("Main.flow.yaml", &flow("file: run.js")), ("run.js", script), ("real.js", "")]);
    std::os::unix::fs::symlink(elsewhere.path().join("other.js"), project.path().join("out.js")).unwrap();
    std::os::unix::fs::symlink("real.js", project.path().join("in.js")).unwrap();
    fs::write(project.path().join("latin.js"), b"// caf\xe9").unwrap();
    let findings = check(Project::load(&[project.path()]).unwrap().sources());
    assert_eq!(
        findings.iter().map(|finding| (finding.line(), finding.message())).collect::<Vec<_>>(),
        [
            (1, "the script `out.js` cannot be read: it is a link that leads outside the project"),
            (3, "the script `latin.js` cannot be read: line 1 is not UTF-8 text; save the file as UTF-8"),
            (4, "the script `` cannot be read: it is not a file"),
        ]
    );
}

#[test]
fn a_script_that_nests_without_end_is_a_finding() {
    let project = folder(&[("Main.flow.yaml", &flow("file: run.js")), ("run.js", &"!".repeat(1_000_000))]);
    let findings = check(Project::load(&[project.path()]).unwrap().sources());
    assert_eq!(findings[0].message(), "the script does not parse: it nests too deeply");
}

/// The heap is too small for even one of these parts, so the call succeeds only if none is converted.
#[test]
fn a_call_converts_only_what_it_touches_and_the_rest_stays_shared() {
    let rows: Value = (0..100_000).map(|n| Value::from(Object::from_iter([("n", Value::from(n))]))).collect();
    let mut dictionary: Object = (0..100_000).map(|n| (format!("key{n}"), Value::from(n))).collect();
    let nested =
        [("rows", rows.clone()), ("text", "x".repeat(1 << 20).into()), ("ratio", Value::from_f64(2.0).unwrap())];
    dictionary.insert("nested", Object::from_iter(nested).into());
    let host = Host::new().max_script_memory(512 << 10);

    let body = "const { nested } = dictionary; nested.sum = nested.rows[99999].n + dictionary.key5 + nested.ratio; \
                dictionary.copy = nested.rows; return nested.rows.length";
    let outcome = run(&host, &program("", body), &dictionary);
    assert_eq!(outcome.result().unwrap(), &Value::from(100_000));
    let nested = outcome.dictionary().get("nested").unwrap();
    assert_eq!(nested.get("sum"), Some(&Value::from(100_006)));
    assert_eq!(nested.get("ratio").unwrap().as_i64(), None);
    for kept in [nested.get("rows"), outcome.dictionary().get("copy")] {
        assert!(std::ptr::eq(kept.unwrap().as_array().unwrap(), rows.as_array().unwrap()));
    }

    for body in ["dictionary.nested.text.length", "({ ...dictionary })", "[...dictionary.nested.rows]"] {
        let outcome = run(&host, &program("", body), &dictionary);
        assert_eq!(outcome.result().unwrap_err().message(), "the script exceeded the memory limit of 524288 bytes");
    }
}

#[test]
fn a_dictionary_that_is_huge_through_sharing_ends_in_a_limit() {
    let huge = (0..60).fold(Value::NULL, |half, _| vec![half.clone(), half].into());
    let dictionary = Object::from_iter([("huge", huge)]);
    let outcome = run(&Host::new().max_script_memory(1 << 20), &program("", "JSON.stringify(dictionary)"), &dictionary);
    assert_eq!(outcome.result().unwrap_err().message(), "the script exceeded the memory limit of 1 MiB");
}

#[test]
fn logs_reach_the_observer_in_order() {
    let lines = Arc::new(Mutex::new(Vec::new()));
    let seen = Arc::clone(&lines);
    let host = Host::new().observer(move |observation| {
        if let Activity::Log { level, line, .. } = observation.activity() {
            seen.lock().unwrap().push(format!("{level}: {line}"));
        }
    });
    let body = "console.log('a', 1, dictionary, undefined); console.warn(new Error('b')); \
                (await import('system/log')).default.debug([2n ** 60n])";
    run(&host, &program("", body), &Object::from_iter([("k", Value::NULL)])).result().unwrap();
    let expected = [r#"info: a 1 {"k":null} undefined"#, "warning: Error: b", "debug: [1152921504606846976]"];
    assert_eq!(*lines.lock().unwrap(), expected);
}

/// If a cancelled script ran on, these would fill every place and the last call would never start.
#[test]
fn a_script_that_times_out_gives_up_its_place() {
    let host = Host::new();
    let places = std::thread::available_parallelism().unwrap().get().max(4);
    for body in ["for (;;);", "for (;;) try { new Promise(() => { for (;;); }); } catch {}"] {
        let spinning = program("timeoutMs: 40", body);
        for _ in 0..places {
            assert_eq!(run(&host, &spinning, &Object::new()).result().unwrap_err().kind().name(), "TimeoutError");
        }
    }
    assert_eq!(run(&host, &program("", "return 1"), &Object::new()).result().unwrap(), &Value::from(1));
}

const OPERATIONS: &[&str] = &[
    "d.list.push({ n: 1 })",
    "d.list.pop()",
    "d.list.shift()",
    "d.list.unshift(5, 6)",
    "d.list.splice(1, 2, 'x')",
    "d.list.reverse().length",
    "d.list.sort((a, b) => (b?.n ?? 0) - (a?.n ?? 0)).length",
    "d.list.length = 2",
    "d.list.length += 3",
    "delete d.list[1]",
    "d.list[1]?.n && d.list[1].n++",
    "d.list.indexOf(d.list[2])",
    "[Array.isArray(d.list), 1 in d.list, '01' in d.list, d.list instanceof Array, [].concat(d.list).length]",
    "Object.keys(d.list)",
    "Object.keys(d.map)",
    "d.map.k2",
    "delete d.map.k1",
    "d.map.k1 = d.list[0] ?? 0",
    "d.map.__proto__ = 4",
    "['k1' in d.map, 'toString' in d.map, Object.hasOwn(d.map, 'k0')]",
    "d.map = { ...d.map }",
    "Object.assign(d.map, { k0: 'new', fresh: [] }).k0",
    "Object.isFrozen(Object.freeze(d.map))",
    "Object.create(d.map).k0 = 9",
    "d.other = d.map",
    "delete d.other",
    "{ for (const key in d.map) return key }",
    "JSON.stringify(d)",
    "{ let sum = 0; for (let n = 0; n < 70; n++) sum += (d.list[n]?.n ?? 0) + (d.map[`k${69 - n}`] ? 1 : 0); return sum }",
    "Object.defineProperty(d.map, 'fixed', { value: 1, enumerable: true }).k3",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Default::default() })]

    /// Sizes on both sides of the one at which a copy gives way to a proxy, and a proxy to a complete copy.
    #[test]
    fn the_dictionary_behaves_and_is_written_back_as_plain_objects_are(
        size in prop::sample::select(vec![0, 4, 20, 40, 150]),
        operations in prop::collection::vec(prop::sample::select(OPERATIONS), 1..8),
    ) {
        let dictionary = Object::from_iter([
            ("list", (0..size).map(|n| Value::from(Object::from_iter([("n", Value::from(n))]))).collect()),
            ("map", (0..size).map(|n| (format!("k{n}"), Value::from(n))).collect::<Object>().into()),
        ]);
        let steps: Vec<_> = operations.iter().map(|operation| format!("(d) => {operation}")).collect();
        let body = format!(
            "const play = (d) => [{}].map((step) => {{ try {{ return JSON.stringify(step(d)) }} catch {{ return 'threw' }} }});
             const plain = {};
             return [play(dictionary), play(plain), JSON.stringify(plain)]",
            steps.join(", "),
            Value::from(dictionary.clone()).to_json().unwrap(),
        );
        let outcome = run(&Host::new(), &program("", &body), &dictionary);
        let [lazy, plain, end] = outcome.result().unwrap().as_array().unwrap() else { panic!() };
        prop_assert_eq!(lazy, plain);
        prop_assert_eq!(Value::from(outcome.dictionary().clone()).to_json().unwrap(), end.as_str().unwrap());
    }
}

/// What the sandbox answers about the session, which at first holds `a: 1` and `b: 2`.
fn session_parts(body: &str) -> String {
    let answers = Arc::new(Mutex::new(Vec::new()));
    let seen = Arc::clone(&answers);
    let host = Host::new().observer(move |observation| {
        if let Activity::Answer { answer, .. } = observation.activity() {
            seen.lock().unwrap().push(answer.to_value());
        }
    });
    let mut sources = Sources::new();
    let nodes = flow("file: run.js").replace("next: run}", "next: fill}");
    sources.add_flow("Main.flow.yaml", nodes + "\n  fill: {type: var, set: {session.a: 1, session.b: 2}, next: run}");
    sources.add_script("run.js", format!("import session from 'system/session'; export function exec() {{ {body} }}"));
    run(&host, &compile(&sources).unwrap().program, &Object::new()).result().unwrap();
    let mut answer = answers.lock().unwrap().pop().unwrap().into_object().unwrap();
    answer.remove("result");
    Value::from(answer).to_json().unwrap()
}

#[test]
fn an_answer_lists_every_session_key_that_was_read_set_or_deleted() {
    for (body, expected) in [
        ("", "{}"),
        ("session.a; session.getSessionValue('c'); 'd' in session", r#"{"sessionReads":["a","c","d"]}"#),
        ("session.hasSessionKey('__proto__')", r#"{"sessionReads":["__proto__"]}"#),
        ("session.getSessionSize()", r#"{"sessionReads":true}"#),
        ("session.a = 1", r#"{"sessionWrites":{"a":1}}"#),
        ("session.a = 5; session.a = 1; session.c = 3", r#"{"sessionWrites":{"c":3,"a":1}}"#),
        ("session.deleteSessionValue('c')", r#"{"sessionDeletes":["c"],"sessionReads":["c"]}"#),
        ("session.c = 3; delete session.c", r#"{"sessionDeletes":["c"],"sessionReads":["c"]}"#),
        ("delete session.b; session.b = 2", r#"{"sessionWrites":{"b":2},"sessionReads":["b"]}"#),
        ("session.clearSessionStorage()", r#"{"sessionDeletes":["a","b"],"sessionReads":true}"#),
    ] {
        assert_eq!(session_parts(body), expected, "{body}");
    }
}

/// A tenth of an ordinary 10 MB input of each shape fits a tenth of the default memory limit.
#[test]
fn a_large_input_of_any_shape_can_be_read_reordered_and_written_back() {
    let order = |n: i32| {
        let json =
            format!(r#"{{"id":{n},"to":{{"zip":"0150"}},"lines":[{{"price":7,"count":2}},{{"price":5,"count":1}}]}}"#);
        Value::from_json(&json).unwrap()
    };
    let shapes: [(Value, &str); 4] = [
        ((0..9_700).map(order).collect(), "data.map((order) => ({ ...order })).reverse().sort((a, b) => a.id - b.id)"),
        ((0..150_000).map(Value::from).collect(), "data.sort((a, b) => a - b).filter((n) => n >= 0)"),
        ("word ".repeat(200_000).into(), "data.split(' ').join(' ')"),
        (
            (0..60_000).map(|n| (format!("key{n}"), Value::from(n))).collect::<Object>().into(),
            "Object.fromEntries(Object.entries(data))",
        ),
    ];
    let host = Host::new().max_script_memory((512 << 20) / 10);
    for (data, rebuild) in shapes {
        let body =
            format!("const {{ data }} = props; dictionary.copy = {rebuild}; return JSON.stringify(dictionary.data)");
        let program = program("pairs: {data: '${dictionary.data}'}", &body);
        let outcome = run(&host, &program, &Object::from([("data", data.clone())]));
        assert!(outcome.result().unwrap().as_str() == Some(&data.to_json().unwrap()), "{rebuild}");
        assert!(outcome.dictionary().get("copy") == Some(&data), "{rebuild}");
    }
}
