//! `new`, `vars`, `explain`, `schema` and `completions`, and the examples in the manual.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::folder::{BROKEN, Folder, finish, flow};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

#[test]
fn a_new_project_passes_its_test_and_replaces_nothing() {
    let folder = Folder::with(&[("old/.gitignore", "mine")]);
    for name in ["fresh/deep", "old"] {
        folder.flowc(&format!("new {name}"), 0);
        folder.flowc(&format!("check {name} --deny-warnings"), 0);
        assert_eq!(folder.flowc(&format!("test {name}"), 0).stdout, "2 passed, 0 failed\n");
    }
    folder.write("old/main.flow.yaml", "edited");
    folder.refuses("new old", "already has a main.flow.yaml");
    assert_eq!([folder.read("old/main.flow.yaml"), folder.read("old/.gitignore")], [&b"edited"[..], b"mine"]);
}

#[test]
fn each_template_is_a_whole_example_that_passes_its_tests() {
    let folder = Folder::with(&[]);
    for name in ["support", "research", "receipt"] {
        folder.flowc(&format!("new {name} --template {name}"), 0);
        let example = Path::new(ROOT).join("spec/examples").join(name);
        let files = WalkDir::new(&example).into_iter().filter_entry(|entry| entry.file_name() != ".flowc").flatten();
        for file in files.filter(|file| file.file_type().is_file()) {
            let copy = Path::new(name).join(file.path().strip_prefix(&example).unwrap());
            assert_eq!(folder.read(copy.to_str().unwrap()), fs::read(file.path()).unwrap(), "{copy:?}");
        }
        folder.flowc(&format!("check {name} --deny-warnings"), 0);
        folder.flowc(&format!("test {name}"), 0);
    }
    folder.flowc("run support --mock support/mocks.yaml --message Hello", 3);
    // The suggested chat goes on past the point at which a summary is due.
    folder.write("lines.txt", format!("Hello\nyes\n{}", "More\n".repeat(25)));
    let lines = fs::File::open(folder.path("lines.txt")).unwrap();
    let chat = finish(folder.command("chat support --mock support/mocks.yaml").stdin(lines), 0);
    assert!(!chat.stderr.contains("no mock"), "{chat:#?}");
    assert!(folder.flowc("run research --mock research/mocks.yaml --message Tea", 0).stdout.contains("oxidises fully"));
    let receipt = folder.flowc("run receipt --mock receipt/mocks.yaml --attach receipt/receipt.png", 0);
    assert!(receipt.stdout.contains(r#""addsUp":true"#));
    // A support agent with three tools and an approval must stay this short.
    assert!(String::from_utf8(folder.read("support/support.flow.yaml")).unwrap().lines().count() <= 25);
}

const COUNT: &str = "a: {type: condition, expression: '{{ sys.query }}', onTrue: b, onFalse: c}
  b: {type: var, set: {n: 1, dictionary.names: [x]}, next: c}
  c: {type: var, set: {session.done: true}, next: d}
  d: {type: say, text: '{{ n }}'}";

#[test]
fn vars_lists_each_variable_with_its_writers_and_readers() {
    let folder = Folder::with(&[("p/t.flow.yaml", &flow(COUNT))]);
    let table = "\
VARIABLE          KIND        TYPE           SET BY  READ BY
n                 local       number         b       d
dictionary.names  dictionary  array<string>  b       -
session.done      session     boolean        c       -
";
    assert_eq!(folder.flowc("vars p", 0).stdout, table);
    let site = |node, line, column| json!([{"flow": "t", "node": node, "file": "p/t.flow.yaml", "line": line, "column": column}]);
    let listed: Value = serde_json::from_str(&folder.flowc("vars p --format json", 0).stdout).unwrap();
    assert_eq!(
        listed[0],
        json!({"name": "n", "kind": "local", "type": "number", "writers": site("b", 4, 24), "readers": site("d", 6, 28)})
    );
}

#[test]
fn vars_at_a_node_lists_what_may_be_set_there() {
    let folder = Folder::with(&[("t.flow.yaml", &flow(COUNT)), ("u.flow.yaml", &flow("a: {type: end}"))]);
    let at = |node: &str| -> Vec<String> {
        let listed: Vec<Value> =
            serde_json::from_str(&folder.flowc(&format!("vars . --node {node} --format json"), 0).stdout).unwrap();
        listed
            .iter()
            .filter(|each| each["kind"] != "system")
            .map(|each| format!("{} {}", each["name"], each["alwaysSet"]))
            .collect()
    };
    assert_eq!(at("t.a"), [""; 0]);
    assert_eq!(at("d"), [r#""n" false"#, r#""dictionary.names" false"#, r#""session.done" true"#]);
    folder.refuses("vars . --node a", "write `t.a` or `u.a`");
    folder.refuses("vars . --node strat", "did you mean `start`?");

    folder.write("u.flow.yaml", "flow: t\nnodes: {a: {type: start, label: Other}}");
    folder.refuses("vars . --node t.a", "write `t.flow.yaml:a` or `u.flow.yaml:a`");
    assert_eq!(at("u.flow.yaml:a"), [""; 0]);

    folder.write("u.flow.yaml", BROKEN);
    let ended = folder.flowc("vars .", 1);
    assert!(ended.stdout.contains("t.b") && ended.stderr.contains("1 error"), "{ended:#?}");
}

#[test]
fn every_finding_is_explained_in_the_words_of_the_manual() {
    let folder = Folder::with(&[]);
    let codes = fs::read_to_string(format!("{ROOT}/crates/flowc-compiler/src/diagnostic/code.rs")).unwrap();
    let rows = codes
        .split_once("\ncodes! {")
        .unwrap()
        .1
        .lines()
        .filter_map(|row| row.split('"').nth(1).zip(row.split(' ').nth(6)));
    let listed = folder.flowc("explain", 0).stdout;
    assert_eq!(rows.clone().count() + 1, listed.lines().count());
    for (code, rank) in rows {
        let page = folder.flowc(&format!("explain {code}"), 0).stdout;
        assert!(page.starts_with(&format!("{code}\n\n{rank}. ")) && page.contains("    # Right"), "{page}");
        assert!(!page.contains("```") && !page.contains(".md#"), "{page}");
    }
    assert!(folder.flowc("explain error[unknown-node]", 0).stdout.contains("An edge names no node"));
    folder.refuses("explain maybe-unest", "did you mean `maybe-unset`?");
}

#[test]
fn the_schema_accepts_every_example_and_every_conformance_flow_that_compiles() {
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler
        .add_resource("urn:flow", serde_json::from_str(&Folder::with(&[]).flowc("schema", 0).stdout).unwrap())
        .unwrap();
    let schema = compiler.compile("urn:flow", &mut schemas).unwrap();
    let read = |text: &str| {
        serde_json::from_str::<Value>(&flowc_compiler::data::read_data("t.yaml", text).ok()?.to_json().ok()?).ok()
    };
    let compiles =
        |text: &&str| flowc_compiler::compile(flowc_compiler::Sources::new().add_flow("App.flow.yaml", *text)).is_ok();

    let mut flows = Vec::new();
    for file in ["spec/examples", "tests/conformance"]
        .iter()
        .flat_map(|folder| WalkDir::new(Path::new(ROOT).join(folder)))
        .flatten()
    {
        let (name, text) = (file.file_name().to_string_lossy(), fs::read_to_string(file.path()).unwrap_or_default());
        if name.contains(".flow.") {
            flows.push(read(&text).unwrap());
        } else if name.ends_with(".test.yaml") {
            let cases = read(&text).unwrap()["cases"].as_array().unwrap().clone();
            let texts = cases.iter().filter_map(|case| case["files"].as_object()).flat_map(|files| files.values());
            flows.extend(texts.filter_map(Value::as_str).filter(compiles).filter_map(read));
        }
    }
    assert!(flows.len() > 400);
    flows.iter().for_each(|flow| schemas.validate(flow, schema).unwrap_or_else(|error| panic!("{flow}\n{error:#}")));
    assert!(schemas.validate(&json!({"nodes": {"a": {"type": "say", "txet": "hi"}}}), schema).is_err());
}

#[cfg(unix)]
#[test]
fn bash_completes_commands_and_flags() {
    let folder = Folder::with(&[]);
    folder.write("flowc.bash", folder.flowc("completions bash", 0).stdout);
    let script =
        "source flowc.bash; COMP_WORDS=(flowc run --max-st); COMP_CWORD=2; _flowc flowc --max-st run; echo $COMPREPLY";
    let mut bash = std::process::Command::new("bash");
    assert_eq!(finish(bash.args(["-c", script]).current_dir(folder.path("")), 0).stdout, "--max-steps\n");
}

/// Follows a page of the guide in an empty folder, and returns the number of commands that it checked.
///
/// A `yaml` block whose first line is a comment with a file's name is written to that file. In a `console` block, each `$`
/// line is run, and must print the lines below it. `RUN` stands for the latest run id that a command printed.
/// `cd` into an example copies it. Latencies, which end the lines of an evaluation, are not compared.
#[cfg(unix)]
fn follow_guide(name: &str) -> usize {
    let (folder, page) = (Folder::with(&[]), fs::read_to_string(format!("{ROOT}/spec/guide/{name}.md")).unwrap());
    let binaries = Path::new(env!("CARGO_BIN_EXE_flowc")).parent().unwrap().display();
    let (mut current, mut run_id, mut commands) = (".".to_owned(), "RUN".to_owned(), 0);
    for block in page.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("yaml", text) if text.starts_with("# ") => {
                folder.write(&format!("{current}/{}", &text.lines().next().unwrap()[2..]), text);
            }
            ("console", session) => {
                for (command, expected) in session.split("$ ").skip(1).map(|step| step.split_once('\n').unwrap()) {
                    if let Some(subfolder) = command.strip_prefix("cd ") {
                        subfolder.clone_into(&mut current);
                        if subfolder.starts_with("spec/examples/") {
                            for file in fs::read_dir(format!("{ROOT}/{subfolder}")).unwrap().flatten() {
                                folder.write(
                                    &format!("{subfolder}/{}", file.file_name().display()),
                                    fs::read(file.path()).unwrap(),
                                );
                            }
                        }
                        continue;
                    }
                    let script = format!("PATH='{binaries}':$PATH; {} 2>&1", command.replace("RUN", &run_id));
                    let mut shell = std::process::Command::new("sh");
                    shell.args(["-c", &script]).current_dir(folder.path(&current)).env_remove("CLICOLOR_FORCE");
                    let printed = String::from_utf8(shell.output().unwrap().stdout).unwrap();
                    if let Some((id, _)) = printed.split_once("\"run\":\"").and_then(|(_, rest)| rest.split_once('"')) {
                        id.clone_into(&mut run_id);
                    }
                    assert_eq!(
                        without_latencies(&printed.replace(&run_id, "RUN")),
                        without_latencies(expected),
                        "{name}.md: {command}"
                    );
                    commands += 1;
                }
            }
            _ => {}
        }
    }
    commands
}

/// Removes the last word of each line, if it is a pair of times such as `3ms/1.2s`.
#[cfg(unix)]
fn without_latencies(text: &str) -> String {
    let is_time =
        |time: &str| time.strip_suffix('s').is_some_and(|time| time.trim_end_matches('m').parse::<f64>().is_ok());
    let is_latency = |word: &str| word.split_once('/').is_some_and(|(median, high)| is_time(median) && is_time(high));
    let lines = text
        .split('\n')
        .map(|line| line.rsplit_once(' ').filter(|(_, last)| is_latency(last)).map_or(line, |(rest, _)| rest));
    Vec::from_iter(lines).join("\n")
}

#[cfg(unix)]
#[test]
fn the_tutorial_does_what_it_says() {
    assert!(follow_guide("tutorial") >= 6);
}

#[cfg(unix)]
#[test]
fn the_other_guide_pages_do_what_they_say() {
    for name in
        ["agents", "conversations", "errors", "evaluation", "loops", "repair-runs", "scripts", "stored-runs", "testing"]
    {
        assert!(follow_guide(name) > 0, "{name}.md has no commands");
    }
}

/// Runs a flow from the reference. Its comments, such as `# Input: {…}` and `# Result: 4`, say what to give and expect.
fn run_reference_example(example: &str) {
    let folder = Folder::with(&[("app.flow.yaml", example)]);
    let (mut command, mut expected) = (folder.command("run app.flow.yaml"), Vec::new());
    for (name, text) in example.lines().filter_map(|line| line.strip_prefix("# ")?.split_once(": ")) {
        match name {
            "Flags" => {
                for (flag, value) in text.split("--").filter_map(|flag| flag.trim().split_once(' ')) {
                    command.arg(format!("--{flag}={}", value.trim_matches('"')));
                }
            }
            "Input" | "Mock file" => {
                folder.write(name, text);
                command.args([if name == "Input" { "--input" } else { "--mock" }, name]);
            }
            _ => expected.push((name.to_lowercase(), serde_json::from_str::<Value>(text).unwrap())),
        }
    }
    assert!(!expected.is_empty(), "this example shows no outcome:\n{example}");
    let ended = finish(&mut command, expected.iter().any(|(name, _)| name == "error").into());
    assert!(!ended.stderr.contains("warning"), "{example}{}", ended.stderr);
    let mut outcome: Value = serde_json::from_str(&ended.stdout).unwrap();
    for (name, value) in expected {
        // An error shows only the fields that matter.
        if let ("error", Some(error)) = (name.as_str(), outcome["error"].as_object_mut()) {
            error.retain(|field, _| value.get(field).is_some());
        }
        assert_eq!(outcome[&name], value, "{example}");
    }
}

#[test]
fn the_examples_in_the_reference_give_what_they_show() {
    let mut count = 0;
    for name in ["language", "nodes", "variables", "expressions", "limits"] {
        let page = fs::read_to_string(format!("{ROOT}/spec/reference/{name}.md")).unwrap();
        for example in page.split("```").filter_map(|block| block.strip_prefix("yaml\n")) {
            run_reference_example(example);
            count += 1;
        }
    }
    assert!(count >= 30, "{count}");
}
