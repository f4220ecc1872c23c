//! Editors that do not escape their URIs. [`Editor`] fails on any URI that does not start with its own spelling of the folder.

use serde_json::json;

use crate::editor::Editor;
use crate::{SHOP, STOCK, at};

const OPEN: &str = "[id] né.flow.yaml";

#[test]
fn unescaped_uris_are_accepted_and_sent_back_as_they_came() {
    let files = [(OPEN, SHOP), ("parts/stock.flow.yaml", STOCK)];
    let mut editor = Editor::without_escapes(
        &files,
        |root| json!({"rootUri": root, "workspaceFolders": [{"uri": format!("{root}/"), "name": "flows"}]}),
    );
    editor.type_in(OPEN, &SHOP.replace("next: tell", "next: tel"));
    editor.findings(OPEN, &["unknown-node"]);

    let mut params = editor.type_in(OPEN, &at(SHOP, "Stock-Pr‸ice"));
    let definitions = editor.request("textDocument/definition", params.clone()).unwrap();
    assert_eq!(definitions[0]["uri"], editor.uri("parts/stock.flow.yaml"));

    params["newName"] = json!("Quote");
    let edit = editor.request("textDocument/rename", params).unwrap();
    let renamed = editor.applied(&edit);
    assert_eq!(renamed[OPEN], SHOP.replace("Stock-Price", "Stock-Quote"));
    assert_eq!(renamed["parts/stock.flow.yaml"], STOCK.replace("label: Price", "label: Quote"));
    editor.close();
}

#[test]
fn a_folder_that_is_added_later_may_be_unescaped() {
    let mut editor = Editor::without_escapes(&[("a b/t.flow.yaml", "nodes: 1")], |_| json!({}));
    let added = json!([{"uri": editor.uri("a b"), "name": "a b"}]);
    editor.notify("workspace/didChangeWorkspaceFolders", json!({"event": {"added": added, "removed": []}}));
    editor.findings("a b/t.flow.yaml", &["invalid-value"]);
}

#[test]
fn the_neighbours_of_a_loose_file_share_its_spelling() {
    let mut editor = Editor::without_escapes(&[("t.flow.yaml", "nodes: 1")], |_| json!({}));
    editor.type_in(OPEN, STOCK);
    editor.findings("t.flow.yaml", &["invalid-value"]);
}
