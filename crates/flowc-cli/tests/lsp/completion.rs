//! What is offered, on files as they are while being typed.

use serde_json::Value;

use crate::editor::Editor;
use crate::{SHOP, shop};

fn offered(editor: &mut Editor, name: &str, marked: &str) -> Vec<Value> {
    let params = editor.type_in(name, marked);
    editor.request("textDocument/completion", params).unwrap().as_array().unwrap().clone()
}

fn labels(items: &[Value]) -> Vec<&str> {
    items.iter().map(|item| item["label"].as_str().unwrap()).collect()
}

/// The variables that the flow itself brings, with `?` after one that may be unset.
fn variables(marked: &str) -> Vec<String> {
    let items = offered(&mut shop(), "shop.flow.yaml", marked);
    let own = items.iter().filter(|item| item["kind"] == 6 && !item["label"].as_str().unwrap().starts_with("current_"));
    let doubt =
        |item: &Value| if item["detail"].as_str().unwrap().contains("not set on every path") { "?" } else { "" };
    own.map(|item| format!("{}{}", item["label"].as_str().unwrap(), doubt(item))).collect()
}

#[test]
fn fields_are_those_that_the_map_still_lacks() {
    let mut editor = shop();
    for (typed, first, absent, result) in [
        ("  new:\n    type: http\n    ‸\n", "url", "type", "  new:\n    type: http\n    url: \n"),
        ("  new:\n    type: ask\n    pr‸", "prompt", "text", "  new:\n    type: ask\n    prompt: "),
        ("  new: {type: say, te‸xt: hi}", "text", "type", "  new: {type: say, text: hi}"),
        ("  new:\n    ‸", "type", "next", "  new:\n    type: "),
        ("  new: {type: tool, na‸}", "name", "type", "  new: {type: tool, name: }"),
        ("  new: {type: tool, retry: {‸", "attempts", "name", "  new: {type: tool, retry: {attempts: "),
        (
            "  new:\n    type: agent\n    prompts:\n      - ‸",
            "role",
            "model",
            "  new:\n    type: agent\n    prompts:\n      - role: ",
        ),
        (
            "  new: {type: runFlow, flowName: Stock-Price, args: {rush: true, ‸}}",
            "amount",
            "rush",
            "args: {rush: true, amount: }}",
        ),
    ] {
        let items = offered(&mut editor, "shop.flow.yaml", &format!("{SHOP}{typed}"));
        assert!(labels(&items)[0] == first && !labels(&items).contains(&absent), "{typed}: {:?}", labels(&items));
        assert!(editor.edited("shop.flow.yaml", &[items[0]["textEdit"].clone()]).ends_with(result), "{typed}");
    }
}

#[test]
fn values_are_words_nodes_and_entries() {
    let mut editor = shop();
    let nodes = ["main", "count", "each", "add", "price", "tell", "new", "each.continue"];
    for (typed, expected) in [
        ("  new:\n    type: say\n    next: ‸", &nodes[..]),
        ("  new: {type: switch, cases: [{when: 'true', next: each.co‸", &nodes),
        ("  new:\n    type: runFlow\n    flowName: Stock-‸", &["Stock-Price", "Stock-Other", "Shop-Main"]),
        ("  new: {type: agent, tools: [‸]}", &["Stock-Price", "Stock-Other", "Shop-Main"]),
        ("  new: {type: agent, tools: [{handoff: ‸}]}", &["Stock-Price", "Stock-Other", "Shop-Main"]),
        ("  new: {type: agent, tools: [{‸}]}", &["entry", "tool", "handoff", "approve"]),
        ("  new: {type: agent, history: {‸}}", &["maxTurns", "maxTokens", "summarize", "readOnly"]),
        ("  new: {type: agent, history: ‸}", &["true", "read", "false"]),
        ("  new: {type: say, text: plain ‸}", &[]),
        ("  # next: ‸", &[]),
    ] {
        assert_eq!(labels(&offered(&mut editor, "shop.flow.yaml", &format!("{SHOP}{typed}"))), expected, "{typed}");
    }
    assert_eq!(offered(&mut editor, "shop.flow.yaml", &format!("{SHOP}  new:\n    type: pa‸")).len(), 19);
}

#[test]
fn variables_are_exactly_those_readable_there() {
    let always = ["dictionary.user", "session.seen", "rate", "const.unit"];
    let with = |locals: &[&'static str]| [locals, &always].concat();
    assert_eq!(variables(&SHOP.replace("total: 0", "total: '{ ‸ }'")), ["dictionary.user", "rate", "const.unit"]);
    assert_eq!(variables(&SHOP.replace("seen: true}", "seen: true, b: '{{ ‸'}")), with(&["total"]));
    assert_eq!(variables(&SHOP.replace("n * rate }'", "‸")), with(&["n", "total"]));
    assert_eq!(variables(&SHOP.replace("{{ const.unit }}", "{{ ‸")), with(&["n", "result", "total"]));
    assert_eq!(variables(&SHOP.replace("{{ const.unit }}", "${‸")), ["dictionary.user", "session.seen"]);
    let maybe_empty = SHOP.replace("[1, 2]", "$<dictionary.user.rows>");
    assert_eq!(variables(&maybe_empty.replace("{{ const.unit }}", "{{ ‸")), with(&["n?", "result", "total"]));

    let in_a_block = SHOP.replace("text: 🛒", "text: |\n      Hello,\n      {{ to‸\n    description: 🛒");
    assert_eq!(variables(&in_a_block), with(&["n", "result", "total"]));
    let handler = SHOP.replace("next: tell", "onError: tell").replace("{{ const.unit }}", "{{ ‸");
    assert_eq!(variables(&handler), with(&["exc", "n", "total"]));
}

#[test]
fn the_keys_of_an_object_follow_a_dot() {
    let mut editor = shop();
    let items = offered(&mut editor, "shop.flow.yaml", &SHOP.replace("user.name}", "user.‸}"));
    let name = items.iter().find(|item| item["label"] == "dictionary.user.name").unwrap();
    assert_eq!(name["detail"], "string");
    assert_eq!(editor.edited("shop.flow.yaml", &[name["textEdit"].clone()]), SHOP);
}

#[test]
fn a_broken_line_elsewhere_hides_nothing_else() {
    let broken =
        SHOP.replace("const: {unit: kg}", "const: {unit: \"kg").replace("label: Main", "label: Main\n    descr");
    assert_eq!(
        variables(&broken.replace("{{ const.unit }}", "{{ ‸")),
        ["n", "result", "total", "dictionary.user", "session.seen", "rate"]
    );
}

#[test]
fn json_is_completed_too() {
    let mut editor = shop();
    let flow = |line: &str| format!("{{\"nodes\": {{\"a\": {{\n  {line}\n  \"type\": \"start\"\n}}}}}}");
    for (typed, result) in [
        ("\"la‸\"", "\"label\""),
        ("‸", "\"label\": "),
        ("\"next\": ‸", "\"next\": \"a\""),
        ("\"next\": \"‸\"", "\"next\": \"a\""),
    ] {
        let items = offered(&mut editor, "t.flow.json", &flow(typed));
        assert_eq!(editor.edited("t.flow.json", &[items[0]["textEdit"].clone()]), flow(result));
    }
}

#[test]
fn quotes_hold_only_keys_and_a_key_may_hold_a_hyphen() {
    let ending = |typed: &str| SHOP.replace("{{ const.unit }}", typed);
    assert_eq!(variables(&ending("{{ 'hello ‸' }}")), [""; 0]);
    assert_eq!(variables(&ending("{{ dictionary['‸'] }}")), ["user"]);
    assert_eq!(variables(&ending("{{ f'{‸}' }}"))[0], "n");

    let (mut editor, flow) = (shop(), "nodes: {a: {type: assignment, pairs: {my-key: 1, b: '${dictionary.my-‸}'}}}");
    let items = offered(&mut editor, "t.flow.yaml", flow);
    let key = items.iter().find(|item| item["label"] == "dictionary.my-key").unwrap();
    assert_eq!(editor.edited("t.flow.yaml", &[key["textEdit"].clone()]), flow.replace('‸', "key"));
}
