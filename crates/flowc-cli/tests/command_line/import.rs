//! `flowc import`, on the projects in `tests/builder` and on broken ones.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};

use crate::folder::{Ended, Folder, at, finish};

const FLOW: &str = "p/src/flows/Project.flow";

fn builder_project(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/builder").join(name)
}

/// Imports a project into `out`, checks it, and runs the cases of its `cases.yaml` there.
fn passes_its_cases(name: &str) -> (Folder, Ended) {
    let folder = Folder::with(&[]);
    let imported = finish(folder.command("import -o out").arg(builder_project(name)), 0);
    folder.flowc("check out", 0);
    folder.write("out/flows.test.yaml", fs::read(builder_project(name).join("cases.yaml")).unwrap());
    folder.flowc("test out", 0);
    (folder, imported)
}

fn golden(project: &str, name: &str) -> String {
    fs::read_to_string(builder_project(project).join(name)).unwrap()
}

fn text(folder: &Folder, name: &str) -> String {
    String::from_utf8(folder.read(name)).unwrap()
}

/// A flow whose start leads to the node `a`.
fn flow(type_name: &str, settings: Json) -> String {
    let start = json!({"id": "s", "type": "startNode", "data": {"settings": {"label": "Start"}}});
    let nodes = [start, json!({"id": "a", "type": type_name, "data": {"settings": settings}})];
    let edge = json!({"source": "s", "sourceHandle": "next", "target": "a", "targetHandle": "in"});
    format!("{:#}", json!({"nodes": nodes, "edges": [edge]}))
}

fn plain() -> String {
    flow("endNode", Json::Null)
}

#[test]
fn routing() {
    let (folder, _) = passes_its_cases("routing");
    assert_eq!(text(&folder, "out/Project.flow.yaml"), golden("routing", "Project.expected.yaml"));
    folder.write("mocks.yaml", "sorter: {result: loans}\nloans_desk: {result: Renewed.}");
    assert_eq!(at(&folder.flowc("run out --message Hi --mock mocks.yaml", 0).stdout, "output"), r#"["Renewed."]"#);
}

#[test]
fn prompt_chaining() {
    passes_its_cases("prompt-chaining");
}

#[test]
fn evaluate_and_retry() {
    passes_its_cases("evaluate-and-retry");
}

#[test]
fn parallel_review() {
    passes_its_cases("parallel-review");
}

#[test]
fn channels_and_triggers() {
    let (folder, imported) = passes_its_cases("channels");
    let suggested = imported.stderr.split_once("name that entry: flowc ").unwrap().1.lines().next().unwrap();
    folder.write("mocks.yaml", "translator: {result: oui}\nclerk: {result: Done.}");
    folder.flowc(&format!("{suggested} --message Hi --mock mocks.yaml"), 0);
    assert!(imported.stderr.contains("with 0 remarks") && imported.stderr.contains("nothing calls `Probe-Start`"));
}

#[test]
fn no_response_is_lost_among_more_clones_than_run_at_once() {
    let folder = Folder::with(&[("mocks.yaml", "translator: {result: oui}\nclerk: {result: Done.}")]);
    finish(folder.command("import -o out").arg(builder_project("channels")), 0);
    let lines: Vec<_> = (0..70).map(|line| line.to_string()).collect();
    let run =
        folder.flowc(&format!("run out --entry Project-Start --mock mocks.yaml --message {}", lines.join("|")), 0);
    assert_eq!(at(&run.stdout, "dictionary.text"), format!("{:?}", ["oui"; 70].join(" ")));
}

#[test]
fn tools_and_summarizers() {
    let (folder, imported) = passes_its_cases("tools");
    assert!(imported.stderr.contains("with 0 remarks") && !imported.stderr.contains("Gardener-Start"));
    assert!(!text(&folder, "out/Tools.flow.yaml").contains("Empty Till"));
}

#[test]
fn what_does_not_carry_over_is_listed_and_written_at_its_node() {
    let (folder, imported) = passes_its_cases("oddities");
    assert_eq!(imported.stderr, golden("oddities", "stderr.expected.txt"));
    let written = text(&folder, "out/Project.flow.yaml") + &text(&folder, "out/guest_book_v2.flow.yaml");
    let remarks = imported.stderr.lines().filter(|line| line.starts_with("  ") && !line.contains("Json Settings"));
    assert_eq!(written.matches("# import (").count(), remarks.count());
    assert!(written.contains("Keep names and dates."), "{written}");
}

#[test]
fn the_roots_can_be_named() {
    let folder = Folder::with(&[]);
    let import = |flags: &str, status| finish(folder.command(flags).arg(builder_project("routing")), status).stderr;
    assert!(import("import -o out --root-agent nobody", 2).contains("the ids are: `library-desk`, `sorter`"));
    assert!(import("import -o out --entry Nowhere", 2).contains("the entries are: `Desks-Loans`, `Project-Start`"));
    import("import -o out --root-agent sorter --entry Project-Start", 0);
    folder.write("mocks.yaml", "sorter: {result: loans}\nloans_desk: {result: Renewed.}");
    assert_eq!(at(&folder.flowc("run out --message Hi --mock mocks.yaml", 0).stdout, "output"), r#"["loans"]"#);
}

#[test]
fn a_byte_order_mark_and_crlf_are_read() {
    let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let script = saved("import chat from 'system/chat'; // Hi\nexport function exec() {\n  dictionary.n = 1;\n}\n");
    let flow = saved(&flow("scriptNode", json!({"value": "a.js"})));
    let folder = Folder::with(&[(FLOW, &flow), ("p/src/scripts/a.js", &script)]);
    folder.flowc("import p -o out", 0);
    assert_eq!(at(&folder.flowc("run out", 0).stdout, "dictionary.n"), "1");
}

#[test]
fn a_file_that_is_no_graph_is_refused() {
    let folder = Folder::with(&[("p/src/flows/notes.txt", "")]);
    folder.refuses("import nowhere -o out", "nowhere: ");
    folder.refuses("import p/src -o out", "it has no folder src/flows");
    folder.refuses("import p -o out", "there is no src/flows/*.flow");
    let deep = format!(r#"{{"nodes": [{{"data": {}"#, "[".repeat(100_000));
    for (content, cause) in [
        (&b"nodes: []"[..], "Project.flow: it is not JSON: expected ident at line 1"),
        (b"", "it is not JSON"),
        (b"\xff\xfe{", "it is not UTF-8"),
        (b"{}", "it is not a flow: missing field `nodes`"),
        (br#"{"nodes": [3]}"#, "expected a node"),
        (deep.as_bytes(), "recursion limit"),
        (plain().replace("\"a\"", "\"s\"").as_bytes(), "two nodes have the id `s`"),
    ] {
        folder.write(FLOW, content);
        folder.refuses("import p -o out", cause);
    }
    assert!(!folder.path("out").exists());
}

#[test]
fn a_broken_node_is_listed_and_fails_when_it_is_reached() {
    for (type_name, settings, cause) in [
        ("teleportNode", json!({"to": "{{"}), "the type `teleportNode` is unknown"),
        ("conditionNode", Json::Null, "the setting `value` is missing"),
        ("conditionNode", json!({"value": "tier == 1"}), "the condition is not valid"),
        ("agentNode", json!(7), "the setting `agentId` is missing"),
        ("loopNode", json!({"value": "dictionary.rows"}), "the setting `setto` is not a path"),
        ("runFlowNode", json!({"value": "No-Such"}), "there is no entry `No-Such`"),
        ("scriptNode", json!({"value": "../x.js"}), "there is no script `../x.js` below src/scripts"),
        ("scriptNode", json!({"value": "/x.js"}), "there is no script `/x.js`"),
    ] {
        let folder = Folder::with(&[(FLOW, &flow(type_name, settings)), ("p/src/x.js", "export function exec() {}")]);
        let listed = folder.flowc("import p -o out", 1).stderr;
        assert!(listed.contains(&format!("(a)\n  broken: {cause}")), "{listed}");
        assert!(at(&folder.flowc("run out", 1).stdout, "error.message").contains(cause));
    }
}

#[test]
fn a_dangling_edge_is_listed() {
    for (end, cause) in [("target", "the edge to `gone` is left out"), ("source", "an edge starts at `gone`")] {
        let mut saved: Json = plain().parse().unwrap();
        saved["edges"][0][end] = "gone".into();
        let folder = Folder::with(&[(FLOW, &saved.to_string())]);
        assert!(folder.flowc("import p -o out", 1).stderr.contains(cause));
        assert!(text(&folder, "out/Project.flow.yaml").contains(cause));
        folder.flowc("check out", 0);
    }
}

#[test]
fn a_script_that_does_not_compile_is_drawn() {
    let flow = flow("scriptNode", json!({"value": "a.js"}));
    let folder = Folder::with(&[(FLOW, &flow), ("p/src/scripts/a.js", "import '../../x.js';")]);
    assert!(folder.flowc("import p -o out", 1).stderr.contains("`../../x.js` is outside the project"));
}

#[test]
fn odd_names_give_distinct_files_in_the_folder() {
    let odd = plain().replace("Start", "../${x}");
    let folder = Folder::with(&[("p/src/flows/a-b.flow", &odd), ("p/src/flows/A.b.flow", &odd)]);
    folder.flowc("import p -o out", 0);
    assert!(folder.path("out/A_b.flow.yaml").exists() && folder.path("out/a_b_2.flow.yaml").exists());
    folder.flowc("run out --entry a_b_2-__/__x_", 0);
}

#[test]
fn no_file_is_replaced() {
    let folder = Folder::with(&[(FLOW, &plain()), ("p/src/scripts/a.js", ""), ("out/scripts/a.js", "mine")]);
    folder.refuses("import p -o out", "a.js: it exists already");
    assert!(text(&folder, "out/scripts/a.js") == "mine" && !folder.path("out/Project.flow.yaml").exists());
    folder.refuses("import p -o out/scripts/a.js", "cannot be written");

    folder.write("shared/other.flow.yaml", "not a flow");
    folder.flowc("import p -o shared", 0);
    assert_eq!(text(&folder, "shared/other.flow.yaml"), "not a flow");
}

#[cfg(unix)]
#[test]
fn no_link_is_followed() {
    use std::os::unix::fs::symlink;
    let folder = Folder::with(&[(FLOW, &plain()), ("p/src/scripts/a.js", ""), ("apart/b.js", ""), ("out/keep", "")]);
    symlink(folder.path("apart"), folder.path("out/scripts")).unwrap();
    folder.refuses("import p -o out", "scripts: it exists already");
    symlink(folder.path("apart/new"), folder.path("out/Project.flow.yaml")).unwrap();
    folder.refuses("import p -o out", "Project.flow.yaml: it exists already");
    assert_eq!(fs::read_dir(folder.path("apart")).unwrap().count(), 1);

    symlink(folder.path("apart/b.js"), folder.path("p/src/scripts/b.js")).unwrap();
    folder.refuses("import p -o fresh", "b.js: this is a symbolic link");
}
