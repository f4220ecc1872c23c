//! Tests of the checks against declared tools. A conformance case cannot declare any.

use flowc_vm::Value;
use proptest::prelude::*;
use serde_json::json;

use super::json_schema::convert;
use super::schema::{Kinds, Others, Schema};
use crate::{Sources, ToolSignature, check, compile};

fn value(json: &serde_json::Value) -> Value {
    Value::from_json(&json.to_string()).unwrap()
}

fn flow(node: &str) -> Sources {
    let mut sources = Sources::new();
    let start = "main: {type: start, label: Main, input: [{name: x, isRequired: true}], next: it}";
    sources.add_flow("T.flow.yaml", format!("nodes:\n  {start}\n  it: {{{node}}}"));
    sources
}

/// Returns the message and help of each finding, one to a line.
fn findings(sources: &Sources) -> String {
    let describe = |it: &crate::Diagnostic| format!("{}; {}", it.message(), it.help().unwrap_or_default());
    Vec::from_iter(check(sources).iter().map(describe)).join("\n")
}

/// Each case has the text that `check` turns into findings, and words of the one finding or "" for none.
#[track_caller]
fn assert_cases(cases: &[(&str, &str)], check: impl Fn(&str) -> String) {
    for (text, words) in cases {
        let found = check(text);
        let count = usize::from(!words.is_empty());
        assert!(found.contains(words) && found.lines().count() == count, "{text} gave: {found}");
    }
}

#[track_caller]
fn assert_calls(schema: serde_json::Value, cases: &[(&str, &str)]) {
    assert_cases(cases, |args| {
        let tool = ToolSignature::new("t").input_schema(value(&schema));
        findings(flow(&format!("type: tool, name: t, args: {args}")).declare_tool(tool))
    });
}

#[test]
fn a_name_is_looked_up_as_in_a_run() {
    let cases = [
        ("type: tool, name: find_customer", ""),
        ("type: tool, name: crm/find_customer", ""),
        ("type: tool, name: io.example/kb/search", ""),
        ("type: tool, name: ping", ""),
        ("type: tool, name: find_custmer", "did you mean `find_customer`?"),
        ("type: tool, name: find_custmer, allow: [unknown-tool]", ""),
        ("type: tool, name: crm/serch", "did you mean `crm/search`?"),
        ("type: tool, name: cmr/search", "did you mean `crm/search`?"),
        ("type: tool, name: crm.find_customer", "did you mean `find_customer`?"),
        ("type: tool, name: io.example/kb/find_customer", "did you mean `find_customer`?"),
        ("type: tool, name: search", "`crm` and `io.example/kb` both have"),
        ("type: tool, name: crm/*", "there is no tool"),
        ("type: tool, name: T-Main", "`runFlow`"),
        ("type: tool, name: weather", "the tools are `crm/search`, `find_customer`"),
        ("type: tool", "needs"),
        ("type: agent, tools: [{tool: crm/*}, {tool: shop/*}, {tool: io.example/kb/*}], toolChoice: crm/search", ""),
        ("type: agent, tools: [{tool: crm/*}], toolChoice: crm/serch", "did you mean `crm/search`?"),
        ("type: agent, tools: [{tool: cmr/*}], toolChoice: cmr/search", "did you mean `crm/*`?"),
        ("type: agent, tools: [{tool: pnig}], toolChoice: pnig", "did you mean `ping`?"),
        ("type: agent, tools: [{tool: empty/*}]", "matches no tool"),
        ("type: agent, tools: [{tool: T-Main}]", "is an entry"),
    ];
    assert_cases(&cases, |node| {
        let mut sources = flow(node);
        sources.declare_mcp_server("crm", ["find_customer", "search", "ping"].map(ToolSignature::new));
        sources.declare_mcp_server("io.example/kb", ["search", "ping"].map(ToolSignature::new));
        sources.declare_tool(ToolSignature::new("ping")).declare_tool(ToolSignature::new("shop/buy"));
        findings(sources.declare_mcp_server("empty", []).declare_no_other_tools())
    });
}

#[test]
fn an_unknown_name_is_a_warning_only_if_the_list_is_complete_and_changes_no_byte() {
    let mut sources = flow("type: tool, name: pnig");
    let bytes = compile(&sources).unwrap().program.to_bytes();
    assert_eq!(findings(sources.declare_tool(ToolSignature::new("ping"))), "");
    let compiled = compile(sources.declare_no_other_tools()).unwrap();
    assert_eq!((compiled.diagnostics[0].code(), compiled.program.to_bytes()), ("unknown-tool", bytes));
}

#[test]
fn arguments_are_compared_with_a_closed_schema() {
    let properties =
        json!({"isbn": {"type": "string"}, "weeks": {"type": "integer"}, "desk": {"enum": ["main", "annex", 3]}});
    assert_calls(
        json!({"properties": properties, "required": ["isbn"], "additionalProperties": false}),
        &[
            ("{isbn: 'no. $<dictionary.x>', weeks: $<dictionary.x>, desk: annex}", ""),
            ("{isbn: a, weeks: '{{ 2.0 }}', desk: 3}", ""),
            ("$<dictionary.x>", ""),
            ("{isbn: a, week: 2}", "no argument `week`; did you mean `weeks`?"),
            ("{isbn: a, weeks: 1, week: 2}", "it takes `desk`, `isbn` and `weeks`"),
            ("{isnb: a}", "did you mean `isbn`?"),
            ("{book: a}", "no argument `book`; it needs `isbn`"),
            ("{weeks: 2}", "`t` needs `isbn`"),
            ("null", "`t` needs `isbn`"),
            ("{isbn: 7}", "must be text, not a number"),
            ("{isbn: a, weeks: '2'}", "must be an integer, not text; write the value without quotes"),
            ("{isbn: a, weeks: '$<dictionary.x> weeks'}", "must be an integer, not text"),
            ("{isbn: a, weeks: 2.5}", "must be an integer, not 2.5"),
            ("{isbn: a, weeks: null}", "leave out an optional argument"),
            ("{isbn: a, desk: anex}", "did you mean `annex`?"),
            ("{isbn: a, desk: 4}", "the choices are `main`, `annex` and `3`"),
            ("[a]", "the `args` of `t` must be an object, not an array"),
            ("{}, allow: [tool-arguments]", ""),
        ],
    );
}

#[test]
fn other_keys_are_reported_according_to_what_the_schema_says_of_them() {
    let mut schema = json!({"properties": {"query": {}, "limit": {}}, "required": ["query"]});
    assert_calls(schema.clone(), &[("{query: a, colour: b}", ""), ("{query: a, limt: 1}", "did you mean `limit`?")]);
    schema["additionalProperties"] = json!({"type": "number"});
    let cases = [("{query: a, limits: 1}", ""), ("{qeury: a}", "did you mean"), ("{query: a, b: c}", "a number")];
    assert_calls(schema, &cases);
    assert_calls(json!({"patternProperties": {"^x": {}}, "additionalProperties": false}), &[("{x1: 1}", "")]);
}

#[test]
fn references_and_alternatives_are_followed() {
    let line = json!({"type": "object", "required": ["sku"], "properties": {
        "sku": {"type": "string"}, "parts": {"type": "array", "items": {"$ref": "#/$defs/Line"}},
    }});
    let pet =
        |kind: &str, key: &str| json!({"properties": {"kind": {"const": kind}, key: {}}, "required": ["kind", key]});
    let properties = json!({
        "lines": {"anyOf": [{"type": "array", "items": {"$ref": "#/$defs/Line"}}, {"type": "null"}]},
        "size": {"anyOf": [{"allOf": [{"$ref": "#/$defs/Size"}]}, {"type": ["integer", "null"]}]},
        "pet": {"type": "object", "oneOf": [pet("cat", "lives"), pet("dog", "breed")]},
        "note": {"type": "string", "default": null},
        "pair": {"prefixItems": [{"type": "string"}], "items": {"type": "number"}},
        "remote": {"$ref": "other.json#/$defs/Size"},
    });
    assert_calls(
        json!({"properties": properties, "$defs": {"Line": line, "Size": {"type": "string", "enum": ["S", "L"]}}}),
        &[
            ("{lines: null, size: null, note: null, pair: [a, 1], remote: 1}", ""),
            ("{lines: [{sku: a, parts: [{sku: b}]}], size: 40, pet: {kind: dog, breed: pug}}", ""),
            ("{lines: [{sku: a}, {sku: 1}]}", "`lines[1].sku` of `t` must be text"),
            ("{lines: [{}]}", "`lines[0]` of `t` needs `sku`"),
            ("{lines: [{sku: a, prats: []}]}", "no property `prats`; did you mean `parts`?"),
            ("{size: M}", "cannot be `M`"),
            ("{size: true}", "must be text, an integer or null, not a boolean"),
            ("{pet: {kind: cow}}", "cannot be `cow`"),
        ],
    );
}

#[test]
fn the_result_of_an_mcp_tool_stays_wrapped_and_may_have_files() {
    let wrapped = json!({"type": "object", "properties": {"result": {"type": "integer"}}, "required": ["result"]});
    let count = ToolSignature::new("count").output_schema(value(&wrapped));
    let mut sources = Sources::new();
    sources.declare_tool(count.clone()).declare_mcp_server("s", [count, ToolSignature::new("plain")]);
    let keys = |name| Vec::from_iter(sources.tool(name).unwrap().result.properties.keys().map(|key| key.as_str()));
    assert_eq!((keys("count"), keys("s/count")), (vec!["result"], vec!["files", "result"]));
    assert_eq!(sources.tool("plain").unwrap().result, Schema::any());
}

#[test]
fn references_that_multiply_are_cut_off() {
    fn size(schema: &Schema) -> usize {
        1 + schema.properties.values().map(|property| size(&property.schema)).sum::<usize>()
    }
    let level = |index: usize| {
        let next = json!({"$ref": format!("#/$defs/{}", index + 1)});
        json!({"properties": {"a": next, "b": next, "c": next, "d": next}})
    };
    let schema = convert(&value(&json!({"$ref": "#/$defs/0", "$defs": Vec::from_iter((0..1000).map(level))})));
    assert!((100..=5_000).contains(&size(&schema)), "{}", size(&schema));
}

fn allows(schema: &Schema, value: &Value) -> bool {
    let allows_entry = |(key, value): (&str, &Value)| match (schema.properties.get(key), &schema.others) {
        (Some(property), _) => allows(&property.schema, value),
        (None, Others::Allowed(others)) => allows(others, value),
        (None, others) => *others == Others::Unstated,
    };
    let has_required = || schema.properties.iter().all(|(key, it)| !it.is_required || value.get(key).is_some());
    let allows_element = |element| schema.items.as_ref().is_none_or(|items| allows(items, element));
    schema.kinds.intersects(Kinds::of(value))
        && schema.lists(value)
        && !(schema.is_integer && value.as_f64().is_some_and(|number| number.fract() != 0.0))
        && value.as_array().is_none_or(|elements| elements.iter().all(allows_element))
        && value.as_object().is_none_or(|object| has_required() && object.iter().all(allows_entry))
}

fn samples() -> Vec<serde_json::Value> {
    let scalars = [json!(null), json!(true), json!(1), json!(1.5), json!("a"), json!("b")];
    let around = |it: &serde_json::Value| [it.clone(), json!([it]), json!({"a": it}), json!({"a": 1, "b": it})];
    scalars.iter().flat_map(around).chain([json!({})]).collect()
}

fn json_schemas() -> impl Strategy<Value = serde_json::Value> {
    let types = vec!["null", "boolean", "integer", "number", "string", "array", "object"];
    let leaf = prop_oneof![
        prop::sample::subsequence(types, 1..4).prop_map(|names| json!({"type": names})),
        prop::sample::subsequence(samples(), 1..8).prop_map(|values| json!({"enum": values})),
        prop::sample::subsequence(vec!["a", "b"], 0..3).prop_map(|names| json!({"required": names})),
    ];
    leaf.prop_recursive(4, 24, 2, |inner| {
        (inner.clone(), inner, 0..7usize).prop_map(|(one, other, form)| match form {
            0 => json!({"anyOf": [one, other]}),
            1 => json!({"oneOf": [one, other]}),
            2 => json!({"allOf": [one, other]}),
            3 => json!({"items": one, "anyOf": [other]}),
            4 => json!({"properties": {"a": one}, "additionalProperties": other}),
            5 => json!({"properties": {"a": one}, "additionalProperties": false}),
            _ => json!({"properties": {"b": one}, "allOf": [other]}),
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, ..crate::tests::seeded() })]

    #[test]
    fn a_converted_schema_allows_all_that_a_validator_does(json in json_schemas()) {
        let (mut compiler, mut compiled) = (boon::Compiler::new(), boon::Schemas::new());
        compiler.add_resource("urn:tool", json.clone()).unwrap();
        let index = compiler.compile("urn:tool", &mut compiled).unwrap();
        let schema = convert(&value(&json));
        for sample in samples().iter().filter(|sample| compiled.validate(sample, index).is_ok()) {
            prop_assert!(allows(&schema, &value(sample)), "{} refuses {}", json, sample);
        }
    }
}
