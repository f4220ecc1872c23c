//! Hover, definitions, references and renaming.

use std::collections::BTreeMap;

use serde_json::json;

use crate::editor::Editor;
use crate::{SHOP, STOCK, at, shop};

fn places(method: &str, marked: &str) -> Vec<String> {
    let mut editor = shop();
    let mut params = editor.type_in("shop.flow.yaml", marked);
    params["context"] = json!({"includeDeclaration": false});
    let found = editor.request(method, params).unwrap();
    found.as_array().unwrap().iter().map(|place| editor.shown(&place["uri"], &place["range"])).collect()
}

fn renamed(mut editor: Editor, name: &str, marked: &str, new: &str) -> Result<BTreeMap<String, String>, String> {
    let mut params = editor.type_in(name, marked);
    editor.request("textDocument/prepareRename", params.clone())?;
    params["newName"] = new.into();
    editor.request("textDocument/rename", params).map(|edit| editor.applied(&edit))
}

#[test]
fn hover_gives_the_type_and_where_it_is_set() {
    let mut editor = shop();
    for (marked, heading, words) in [
        ("owes {{ to‸tal", "(local) total: number", "Set by count (shop.flow.yaml:10), add (shop.flow.yaml:12)."),
        (
            "dictionary.u‸ser",
            "(dictionary) dictionary.user: {name: string} | null",
            "Set by main (shop.flow.yaml:8).\n\nIt is optional, and may be missing here.",
        ),
        ("n * rate‸", "(custom) rate: number", "Declared at shop.flow.yaml:2."),
        ("Stock-Pr‸ice", "Stock-Price(amount: number, rush: boolean | null)", r"Costs \*an\* amount."),
        ("bo‸dy: add", "body", r"The node for each element. An edge to \<id\>.continue takes the next."),
        ("type: f‸or", "for", "Iterates over an array, with each element in a local."),
    ] {
        let params = editor.type_in("shop.flow.yaml", &at(SHOP, marked));
        let hover = editor.request("textDocument/hover", params).unwrap();
        assert_eq!(hover["contents"]["value"], format!("```text\n{heading}\n```\n\n{words}"));
    }
}

#[test]
fn a_definition_is_a_node_a_label_a_declaration_or_each_write() {
    let definitions = |marked| places("textDocument/definition", &at(SHOP, marked));
    assert_eq!(definitions("next: ea‸ch.continue"), ["shop.flow.yaml:11:each"]);
    assert_eq!(definitions("St‸ock-Price"), ["parts/stock.flow.yaml:5:Price"]);
    assert_eq!(definitions("{am‸ount:"), ["parts/stock.flow.yaml:7:amount"]);
    assert_eq!(definitions("const.un‸it"), ["shop.flow.yaml:3:unit"]);
    assert_eq!(definitions("owes {{ ‸total"), ["shop.flow.yaml:10:total", "shop.flow.yaml:12:total"]);

    let half_typed = at(SHOP, "next: te‸ll").replace("    args: {amount: '{ total }'}", "    args: {amount: '{ to");
    assert_eq!(places("textDocument/definition", &half_typed), ["shop.flow.yaml:18:tell"]);

    let mut editor = Editor::with(&[("lib/a.js", "export function exec() {}")]);
    let params = editor.type_in("t.flow.yaml", "nodes: {a: {type: script, file: lib/‸a.js}}");
    assert_eq!(editor.request("textDocument/definition", params).unwrap()[0]["uri"], editor.uri("lib/a.js"));
}

#[test]
fn references_reach_across_files() {
    let references = |marked| places("textDocument/references", &at(SHOP, marked));
    assert_eq!(references("name: us‸er"), ["parts/stock.flow.yaml:15:user", "shop.flow.yaml:20:user"]);
    assert_eq!(references("  ea‸ch: {"), ["shop.flow.yaml:10:each", "shop.flow.yaml:12:each"]);
}

#[test]
fn the_outline_lists_the_nodes() {
    let mut editor = shop();
    let params = json!({"textDocument": {"uri": editor.uri("shop.flow.yaml")}});
    let symbols = editor.request("textDocument/documentSymbol", params).unwrap();
    assert_eq!(
        (&symbols[2]["name"], &symbols[2]["detail"], symbols.as_array().unwrap().len()),
        (&json!("each"), &json!("for"), 6)
    );
}

#[test]
fn renaming_changes_every_mention_and_nothing_else() {
    let same = STOCK.to_owned();
    for (marked, new, new_shop, new_stock) in [
        (
            "next: ‸each}",
            "rows",
            SHOP.replace("  each: {", "  rows: {").replace("next: each", "next: rows"),
            same.clone(),
        ),
        ("Stock-‸Price", "Quote", SHOP.replace("-Price", "-Quote"), STOCK.replace("label: Price", "label: Quote")),
        ("‸total: 0", "sum_é", SHOP.replace("total", "sum_é"), same.clone()),
        ("session.‸seen", "met", SHOP.replace("seen", "met"), same),
        ("dictionary.‸user", "guest", SHOP.replace("user", "guest"), STOCK.replace("user", "guest")),
        // The other entry's local of that name is another variable.
        ("{‸amount", "n", SHOP.replace("amount", "n"), STOCK.replace("amount,", "n,")),
    ] {
        let mut changed = renamed(shop(), "shop.flow.yaml", &at(SHOP, marked), new).unwrap();
        assert_eq!(changed.remove("shop.flow.yaml").unwrap(), new_shop);
        assert_eq!(changed.remove("parts/stock.flow.yaml").unwrap_or(STOCK.into()), new_stock);
    }
}

#[test]
fn an_extracted_variable_keeps_looking_where_it_did() {
    let name = "parts/stock.flow.yaml";
    for (before, after) in [
        ("- name: cost", "- name: fee\n        jsonPath: $.cost"),
        ("- {name: cost}", "- {name: fee, jsonPath: $.cost}"),
        (r#"- {"name": "cost"}"#, r#"- {"name": "fee", "jsonPath": "$.cost"}"#),
    ] {
        let changed = renamed(shop(), name, &at(&STOCK.replace("- name: cost", before), "[‸cost"), "fee").unwrap();
        assert_eq!(changed[name], STOCK.replace("- name: cost", after).replace("[cost", "[fee"));
    }
}

#[test]
fn a_node_with_an_inline_script_can_be_renamed() {
    let flow =
        "nodes: {m: {type: start, label: M, next: ‸old}, old: {type: script, code: 'export function exec() {}'}}";
    let changed = renamed(Editor::with(&[]), "t.flow.yaml", flow, "fresh").unwrap();
    assert_eq!(changed["t.flow.yaml"], flow.replace('‸', "").replace("old", "fresh"));
}

#[test]
fn a_rename_that_would_change_the_flow_is_refused() {
    let with_script =
        format!("{SHOP}    next: js\n  js: {{type: script, code: 'export const exec = () => dictionary.user'}}");
    let with_clones = format!(
        "{SHOP}    next: all\n  all: {{type: parallel, branches: [{{flowName: Stock-Other}}], extract: [{{name: a, jsonPath: '$[0].user'}}]}}"
    );
    let comprehension = SHOP.replace("owes {{ total }}", "owes {{ [total for x in [1]] }}");
    for (text, marked, new, cause) in [
        (SHOP, "  ‸add:", "tell", "written twice"),
        (SHOP, "  ‸add:", "a: b", "letters, digits"),
        (SHOP, "‸total: 0", "n", "already means"),
        (SHOP, "‸total: 0", "conv", "would be an error"),
        (SHOP, "‸type: start", "x", "no node, entry or variable"),
        (
            &with_script.replace("=> dictionary.user", "=> dictionary.guest"),
            "name: ‸user",
            "guest",
            "scripts are not renamed",
        ),
        (&with_clones, "name: ‸user", "guest", "shop.flow.yaml:22 may be this key"),
        (
            &SHOP.replace("const.unit", "[dictionary][0].user"),
            "name: ‸user",
            "guest",
            "shop.flow.yaml:20 may be this key",
        ),
        (&comprehension, "‸total: 0", "x", "already means"),
        (&with_script, "name: ‸user", "guest", "scripts are not renamed"),
        (&SHOP.replace("const.unit", "result"), "{{ ‸result", "x", "the engine itself"),
        (&SHOP.replace("{{ total }}", "{{ total + }}"), "‸total: 0", "x", "fix that first"),
    ] {
        let refusal = renamed(shop(), "shop.flow.yaml", &at(text, marked), new).unwrap_err();
        assert!(refusal.contains(cause), "{marked} to {new}: {refusal}");
    }
}

#[test]
fn a_custom_variable_that_two_files_declare_is_not_split() {
    let editor = Editor::with(&[("other.flow.yaml", "variables: [{name: rate}]\nnodes: {}")]);
    let refusal = renamed(editor, "shop.flow.yaml", &at(SHOP, "name: ‸rate"), "factor").unwrap_err();
    assert!(refusal.contains("other.flow.yaml also declares `rate`"), "{refusal}");
}
