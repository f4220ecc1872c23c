//! The editor's features in `defaults` and in prompt files.

use serde_json::json;

use crate::at;
use crate::editor::Editor;

const FLOW: &str = "\
defaults:
  agent: {model: m, prompts: [{role: system, file: prompts/p.md}]}
  say: {text: 'Bye, {{ who }}'}
  tool: {onError: bye}
nodes:
  one: {type: start, label: One, params: [{name: who}], next: a}
  a: {type: agent, next: bye}
  bye: {type: say}
  two: {type: start, label: Two, params: [{name: who}], next: b}
  b: {type: agent}
";

const PROMPT: &str = "# Task\r\nGreet {{ who }}.\r\n";

fn editor() -> Editor {
    Editor::with(&[("t.flow.yaml", FLOW), ("prompts/p.md", PROMPT)])
}

#[test]
fn an_unsaved_prompt_file_is_checked() {
    let mut editor = editor();
    editor.type_in("prompts/p.md", &PROMPT.replace("who", "woh"));
    let found = &editor.findings("prompts/p.md", &["unset-variable"])[0];
    assert_eq!(editor.shown(&json!(editor.uri("prompts/p.md")), &found["range"]), "prompts/p.md:2:woh");
    editor.type_in("prompts/p.md", PROMPT);
    editor.findings("prompts/p.md", &[]);
}

#[test]
fn a_path_leads_to_its_prompt_file() {
    let mut editor = editor();
    let params = editor.type_in("t.flow.yaml", &at(FLOW, "prompts/‸p.md"));
    assert_eq!(editor.request("textDocument/definition", params).unwrap()[0]["uri"], editor.uri("prompts/p.md"));
}

#[test]
fn a_rename_reaches_every_flow_that_shares_the_text() {
    let mut editor = editor();
    let mut rename = |name, marked: String| {
        let mut params = editor.type_in(name, &marked);
        params["newName"] = "fresh".into();
        let edit = editor.request("textDocument/rename", params).unwrap();
        editor.applied(&edit)
    };
    for (name, marked) in [("t.flow.yaml", at(FLOW, "name: w‸ho")), ("prompts/p.md", at(PROMPT, "w‸ho"))] {
        let texts = rename(name, marked);
        assert_eq!(texts["t.flow.yaml"], FLOW.replace("who", "fresh"));
        assert_eq!(texts["prompts/p.md"], PROMPT.replace("who", "fresh"));
    }
    assert_eq!(rename("t.flow.yaml", at(FLOW, "onError: b‸ye"))["t.flow.yaml"], FLOW.replace("bye", "fresh"));
}

#[test]
fn completion_and_hover_work_in_shared_text() {
    for (name, marked, offered, absent) in [
        ("t.flow.yaml", FLOW.replace("  tool: {onError: bye}", "  ‸"), "http", "agent"),
        ("t.flow.yaml", FLOW.replace("{onError: bye}", "{‸}"), "timeoutMs", "next"),
        ("t.flow.yaml", at(FLOW, "onError: ‸bye"), "bye", "who"),
        ("t.flow.yaml", at(FLOW, "{{ ‸who"), "who", "bye"),
        ("prompts/p.md", PROMPT.replace("who }}.", "‸"), "who", "bye"),
    ] {
        let mut editor = editor();
        let params = editor.type_in(name, &marked);
        let items = editor.request("textDocument/completion", params).unwrap();
        let has = |label| items.as_array().unwrap().iter().any(|item| item["label"] == label);
        assert!(has(offered) && !has(absent), "{marked}: {items}");
    }
    let mut editor = editor();
    for (name, marked, words) in [
        ("t.flow.yaml", at(FLOW, "mo‸del"), "name at that provider"),
        ("t.flow.yaml", at(FLOW, "ag‸ent: {"), "Calls a language model"),
        ("t.flow.yaml", at(FLOW, "next: ‸a"), "defaults: model, prompts"),
        ("prompts/p.md", at(PROMPT, "w‸ho"), "(local) who"),
    ] {
        let params = editor.type_in(name, &marked);
        let hover = editor.request("textDocument/hover", params).unwrap();
        assert!(hover["contents"]["value"].as_str().unwrap().contains(words), "{hover}");
    }
}
