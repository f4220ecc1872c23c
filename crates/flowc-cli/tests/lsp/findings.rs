//! Findings, their quick fixes, and what counts as a project.

use std::fs;

use serde_json::json;

use crate::editor::Editor;
use crate::{SHOP, STOCK, shop};

#[test]
fn an_edit_in_one_file_shows_and_clears_findings_in_another() {
    let mut editor = shop();
    editor.type_in("parts/stock.flow.yaml", &STOCK.replace("name: amount,", "name: quantity,"));
    let found = &editor.findings("shop.flow.yaml", &["argument-mismatch", "argument-mismatch"])[0];
    assert_eq!(editor.shown(&json!(editor.uri("shop.flow.yaml")), &found["range"]), "shop.flow.yaml:15:Stock-Price");
    let related = &found["relatedInformation"][0]["location"];
    assert_eq!(editor.shown(&related["uri"], &related["range"]), "parts/stock.flow.yaml:7:quantity");
    assert_eq!(found["severity"], 1);

    // Closing it without saving brings back what is on disk.
    editor.notify("textDocument/didClose", json!({"textDocument": {"uri": editor.uri("parts/stock.flow.yaml")}}));
    editor.findings("shop.flow.yaml", &[]);
    editor.close();
}

#[test]
fn a_quick_fix_mends_its_finding() {
    let mut editor = shop();
    let shop = SHOP.replace('\n', "\r\n");
    let mut params = editor.type_in("shop.flow.yaml", &shop.replace("owes {{ total", "owes {{ ‸totl"));
    assert!(
        editor.findings("shop.flow.yaml", &["unset-variable"])[0]["message"].as_str().unwrap().contains("did you mean")
    );
    params["range"] = json!({"start": params["position"], "end": params["position"]});
    params["context"] = json!({"diagnostics": []});
    let actions = editor.request("textDocument/codeAction", params).unwrap();
    assert_eq!((&actions[0]["kind"], actions.as_array().unwrap().len()), (&json!("quickfix"), 1));
    assert_eq!(editor.applied(&actions[0]["edit"])["shop.flow.yaml"], shop);
}

#[test]
fn scripts_and_files_that_change_on_disk_are_followed() {
    let flow = "nodes: {main: {type: start, label: Main, next: a}, a: {type: script, file: a.js}}";
    let mut editor = Editor::with(&[("t.flow.yaml", flow)]);
    editor.findings("t.flow.yaml", &["invalid-value"]);
    fs::write(editor.folder.path().join("a.js"), "export function exec( {").unwrap();
    fs::write(editor.folder.path().join("latin.flow.yaml"), b"caf\xe9").unwrap();
    editor.notify("workspace/didChangeWatchedFiles", json!({"changes": []}));
    editor.findings("a.js", &["syntax"]);
    editor.type_in("a.js", "export function exec() {}");
    editor.findings("a.js", &[]);
    assert!(matches!(&editor.warnings[..], [only] if only.contains("latin.flow.yaml: line 1 is not UTF-8")));
}

#[test]
fn folders_can_be_named_as_projects_of_their_own() {
    let flow = "nodes: {main: {type: start, label: Main}}";
    let files = [("a/t.flow.yaml", flow), ("b/t.flow.yaml", flow), ("z.flow.yaml", "nodes: 1")];
    Editor::with(&files).findings("b/t.flow.yaml", &["duplicate-entry"]);
    let mut editor =
        Editor::configured(&files, |root| json!({"rootUri": root, "initializationOptions": {"projects": ["a"]}}));
    editor.findings("z.flow.yaml", &["invalid-value"]);
    assert!(!editor.has_findings("b/t.flow.yaml"));
}

#[test]
fn a_file_outside_any_workspace_is_checked_with_its_neighbours() {
    let mut editor = Editor::configured(&[("stock.flow.yaml", STOCK), ("deep/t.flow.yaml", "nodes: 1")], |_| json!({}));
    editor.type_in("shop.flow.yaml", &SHOP.replace("next: tell", "next: tel"));
    editor.findings("shop.flow.yaml", &["unknown-node"]);
    assert!(!editor.has_findings("deep/t.flow.yaml"));
}

#[test]
fn what_it_does_not_know_is_refused_or_left_alone() {
    let mut editor = shop();
    assert!(editor.request("textDocument/formatting", json!({})).unwrap_err().contains("does not serve"));
    assert!(editor.request("textDocument/hover", json!({"position": 1})).is_err());
    editor.notify("textDocument/didOpen", json!([]));
    for (uri, line) in
        [("untitled:1".to_owned(), 0), (editor.uri("notes.yaml"), 0), (editor.uri("shop.flow.yaml"), 999)]
    {
        let params = json!({"textDocument": {"uri": uri}, "position": {"line": line, "character": u32::MAX}});
        assert_eq!(editor.request("textDocument/completion", params), Ok(json!(null)));
    }
    editor.close();
}

#[test]
fn a_copy_in_a_folder_that_is_not_searched_stays_apart() {
    let mut editor = shop();
    editor.type_in("target/copy/stock.flow.yaml", &STOCK.replace("next: look", "next: lok").replace('\n', "\r"));
    let found = editor.findings("target/copy/stock.flow.yaml", &["unknown-node", "never-set"]);
    assert_eq!(found[0]["range"]["start"], json!({"line": 7, "character": 10}));
}
