//! Property tests of the importer: any text survives an import unchanged, and no project makes it panic or write a file
//! that does not parse.

use flowc_compiler::data::read_data;
use flowc_compiler::{Severity, Sources};
use flowc_import::{Files, import};
use flowc_vm::{Start, Status};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value as Json, json};

/// Pieces of text that have a special meaning in YAML, templates or conditions.
#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "{", "}", "{{", "}}", "$", "${", "$<", ">", "<", "$<dictionary.a>", "${HOME}", "${Array(1)}", "{{#if x}}", "'", "\"",
    "\\", "\n", "\n\n", "\r\n", "\r", "\t", " ", "  ", "#", " #", ": ", ":", "- ", "? ", "|", "---", "...", "<<", "&a", "*a",
    "!", "%", "@", "`", "[", "]", ",", "~", "null", "true", "No", "0", "012", "0x1F", "0o7", "1e3", "1.10", ".inf", "word",
    "\0", "\u{1b}", "\u{7f}", "\u{85}", "\u{a0}", "\u{2028}", "\u{feff}", "\u{ffff}", "é", "😀", "../", ".",
    "a sentence that is long enough to be folded when it comes twice ",
];

fn text() -> impl Strategy<Value = String> {
    let part = prop_oneof![9 => select(FRAGMENTS).prop_map(str::to_owned), 1 => any::<char>().prop_map(String::from)];
    prop::collection::vec(part, 0..8).prop_map(|parts| parts.concat())
}

fn node(id: &str, type_name: &str, settings: Json) -> Json {
    json!({"id": id, "type": format!("{type_name}Node"), "data": {"settings": settings}})
}

fn edge(source: &str, output: &str, target: &str) -> Json {
    json!({"source": source, "sourceHandle": output, "target": target, "targetHandle": "in"})
}

fn project(name: &str, nodes: &[Json], edges: &[Json]) -> Files {
    Files::from([(format!("flows/{name}.flow"), json!({"nodes": nodes, "edges": edges}).to_string().into_bytes())])
}

fn sources(files: &Files) -> Sources {
    let mut sources = Sources::new();
    for (name, bytes) in files {
        let text = str::from_utf8(bytes).unwrap();
        match name.starts_with("scripts/") {
            true => sources.add_script(name, text),
            false => sources.add_flow(name, text),
        };
    }
    sources
}

fn any_node() -> impl Strategy<Value = (&'static str, Json)> {
    #[rustfmt::skip]
    let types = select(&[
        "start", "end", "assignment", "condition", "loop", "script", "agent", "summarizer", "runFlow", "jumpFlow", "join",
        "parallelIn", "parallelFlow", "parallelContext", "note", "other",
    ]);
    let value =
        || prop_oneof![text().prop_map(Json::from), select(vec![json!("A-B"), json!("B"), json!(1), json!(null)])];
    let settings = [value(), value(), value()].prop_map(|[one, two, three]| {
        json!({
            "label": one, "value": two, "setto": three, "pipe": two, "contextCollection": three, "agentId": one,
            "agentResponse": true, "agentResponseProperty": three, "llm": {"model": two, "parameters": {"top_p": one}},
            "keyValuePairs": [{"key": two, "value": three}], "prompts": [{"role": "user", "content": two}],
        })
    });
    (types, settings)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 600, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_text_survives(before in text(), after in text(), key in text(), name in text()) {
        prop_assume!(!key.is_empty() && !name.contains('/'));
        let literal = Json::from(before.as_str());
        let pairs = json!([{"key": "slot", "value": "·"}, {"key": key, "value": before},
            {"key": "around", "value": format!("{before}${{dictionary.slot}}{after}")}]);
        let nodes = [
            node("note", "note", json!({"text": after})),
            node("start", "start", json!({"label": name})),
            node("test", "condition", json!({"value": format!("{literal}.length")})),
            node("same", "condition", json!({"value": format!("{literal} === ${{dictionary.given}}")})),
            node("set", "assignment", json!({"label": before, "keyValuePairs": pairs})),
        ];
        let edges = [edge("start", "next", "same"), edge("same", "true", "set")];
        let imported = import(&project(&name, &nodes, &edges), None, None).unwrap();
        let program = flowc_compiler::compile(&sources(&imported.files)).unwrap().program;
        let input = flowc_vm::Object::from_iter([("given", before.as_str().into())]);
        let mut run = program.start(&imported.entry.unwrap(), Start::new().dictionary(input)).unwrap();
        let Status::Finished(outcome) = run.advance() else { panic!("the run waits") };
        let found = |key: &str| outcome.dictionary().get(key).and_then(|value| value.as_str());
        prop_assert_eq!(found(&key), Some(&*before));
        let around = format!("{before}·{after}");
        prop_assert_eq!(found("around"), Some(&*around));
    }

    #[test]
    fn any_tool_name_and_prompt_give_an_agent_with_that_tool(name in text(), id in text(), prompt in text()) {
        prop_assume!(!name.trim().is_empty() && !id.trim().is_empty());
        let content = format!("{prompt}\n<SYSTEM CALL>\n!*tool\n{name}\n</SYSTEM CALL>");
        let settings = json!({"agentId": id, "llm": {"model": "m"}, "prompts": [{"role": "system", "content": content}]});
        let start = |id, label| node(id, "start", json!({"label": label}));
        let nodes = [start("start", "Start"), node("agent", "agent", settings), start("tool", "Tool")];
        let mut files = project("A", &nodes, &[edge("start", "next", "agent")]);
        let tools = json!({"tools": [{"name": name, "type": "flow", "entry": "A-Tool"}]});
        files.insert("keen-tools.json".to_owned(), tools.to_string().into_bytes());
        let imported = import(&files, None, None).unwrap();
        let text = String::from_utf8_lossy(&imported.files["Tools.flow.yaml"]);
        let findings = flowc_compiler::check(&sources(&imported.files));
        prop_assert!(findings.iter().all(|found| found.severity() != Severity::Error), "{:?}\n{}", findings, text);
    }

    #[test]
    fn any_graph_gives_yaml_whose_edges_lead_somewhere(
        nodes in prop::collection::vec(any_node(), 0..8),
        edges in prop::collection::vec(
            (0..8_u8, select(&["next", "next_1", "true", "out", "error"]), 0..8_u8, select(&["in", "in", "next_2", "wait"])),
            0..24,
        ),
    ) {
        let nodes: Vec<_> = (0..).zip(nodes).map(|(id, (kind, settings))| node(&format!("{id}"), kind, settings)).collect();
        let edges = edges.iter().map(|(source, output, target, input)| {
            json!({"source": source.to_string(), "sourceHandle": output, "target": target.to_string(), "targetHandle": input})
        });
        let imported = import(&project("A", &nodes, &edges.collect::<Vec<_>>()), None, None).unwrap();
        let text = str::from_utf8(&imported.files["A.flow.yaml"]).unwrap();
        prop_assert!(read_data("A.flow.yaml", text).is_ok(), "{}", text);
        for finding in flowc_compiler::check(&sources(&imported.files)) {
            let is_ours = ["syntax", "unknown-node", "unknown-flow", "unknown-field", "missing-field", "invalid-name"];
            prop_assert!(!is_ours.contains(&finding.code()), "{}\n{}", finding, text);
        }
    }
}
