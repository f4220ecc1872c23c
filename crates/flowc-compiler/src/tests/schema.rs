//! Tests that the JSON Schema and the reader agree, by trying valid and invalid values in every field of the schema
//! tables.

use boon::{Compiler, SchemaIndex, Schemas};
use serde_json::{Value, json};

use crate::schema::{FILE, Kind, NODES, RecordSchema};
use crate::tooling::schema;
use crate::{Diagnostic, Sources, check};

struct Validator(Schemas, SchemaIndex);

impl Validator {
    fn new() -> Validator {
        let (mut schemas, mut compiler) = (Schemas::new(), Compiler::new());
        compiler.add_resource("urn:flow", schema()).unwrap();
        let index = compiler.compile("urn:flow", &mut schemas).unwrap();
        Validator(schemas, index)
    }

    fn accepts(&self, flow: &Value) -> bool {
        self.0.validate(flow, self.1).is_ok()
    }
}

fn diagnostics_of(flow: &Value) -> Vec<Diagnostic> {
    let mut sources = Sources::new();
    sources.add_flow("t.flow.json", flow.to_string());
    let of_form = ["unknown-field", "missing-field", "invalid-value", "invalid-reference"];
    check(&sources).into_iter().filter(|finding| of_form.contains(&finding.code())).collect()
}

/// Returns the smallest valid value of a kind.
fn example(kind: Kind, field: &str) -> Value {
    match kind {
        Kind::Text if field == "jsonPath" => json!("$.a"),
        Kind::Template if field == "origins" => json!("https://shop.example"),
        Kind::Text if field == "toolChoice" => json!("auto"),
        Kind::Text if field == "baseUrl" => json!("https://models.example"),
        Kind::Text if field == "file" => Value::Null,
        Kind::Text | Kind::Edge | Kind::Entry | Kind::Template | Kind::Dynamic | Kind::Data => json!("a"),
        Kind::Boolean | Kind::Condition => json!(true),
        Kind::Number(_) | Kind::AnyNumber | Kind::Whole(..) => json!(1),
        Kind::Choice(words) => json!(words[0]),
        Kind::Warning => json!("never-set"),
        Kind::ErrorType => json!("KeyError"),
        Kind::Reference => json!(format!("dictionary.{field}")),
        Kind::Node => json!({"type": "end"}),
        Kind::Defaults | Kind::DefaultsOf(_) => json!({}),
        Kind::Record(schema) | Kind::RecordOr(schema, _) => least(schema),
        Kind::List(item) => json!([example(*item, field)]),
        Kind::Map(_, value) => json!({"a": example(*value, field)}),
    }
}

/// Whether these fields are required depends on other fields, or on where their map stands.
const SOMETIMES_REQUIRED: [&str; 5] = ["content", "code", "entry", "maxTurns", "model"];

fn least(schema: &RecordSchema) -> Value {
    let needed = schema.fields().filter(|field| field.is_required || SOMETIMES_REQUIRED.contains(&field.name));
    let value = |name, kind| if name == "type" { json!(schema.name) } else { example(kind, name) };
    needed.map(|field| (field.name.to_owned(), value(field.name, field.kind))).collect()
}

/// Calls `visit` for each field of each map, with a JSON pointer into a flow that has that field.
fn each_field(flow: &Value, pointer: &str, kind: Kind, visit: &mut dyn FnMut(&Value, &str, Kind)) {
    match kind {
        Kind::Record(schema) | Kind::RecordOr(schema, _)
            if pointer.matches("/item").count() + pointer.matches("/properties").count() < 2 =>
        {
            for field in schema.fields().filter(|field| !["type", "file", "tool", "handoff"].contains(&field.name)) {
                let (mut flow, inner) = (flow.clone(), format!("{pointer}/{}", field.name));
                flow.pointer_mut(pointer).unwrap()[field.name] = example(field.kind, field.name);
                visit(&flow, &inner, field.kind);
                each_field(&flow, &inner, field.kind, visit);
            }
        }
        Kind::List(item) => {
            visit(flow, &format!("{pointer}/0"), *item);
            each_field(flow, &format!("{pointer}/0"), *item, visit);
        }
        Kind::Map(_, value) => each_field(flow, &format!("{pointer}/a"), *value, visit),
        Kind::Node => NODES.iter().for_each(|schema| {
            let mut flow = flow.clone();
            *flow.pointer_mut(pointer).unwrap() = least(schema);
            each_field(&flow, pointer, Kind::Record(schema), visit);
        }),
        _ => {}
    }
}

#[test]
fn both_accept_and_reject_the_same_forms_of_every_field() {
    let (validator, mut tried) = (Validator::new(), 0);
    each_field(&least(&FILE), "", Kind::Record(&FILE), &mut |flow, pointer, kind| {
        assert!(validator.accepts(flow) && diagnostics_of(flow).is_empty(), "{flow}: {:?}", diagnostics_of(flow));
        let (parent, name) = pointer.rsplit_once('/').unwrap();
        // For these fields, the reader is stricter than the JSON Schema.
        let is_stricter = ["method", "jsonPath", "toolChoice", "baseUrl", "approve"].contains(&name)
            || SOMETIMES_REQUIRED.contains(&name)
            || pointer.contains("/origins");
        let mut values = vec![
            json!(null),
            json!([[]]),
            json!({"b": {"c": []}}),
            json!(-1),
            json!(0),
            json!(1.5),
            json!(1e13),
            json!(true),
        ];
        if let Kind::Choice(words) = kind {
            values.extend(words.iter().chain(&["other"]).map(|word| json!(word)));
        }
        let with = |value| {
            let mut flow = flow.clone();
            *flow.pointer_mut(pointer).unwrap() = value;
            flow
        };
        let mut without = flow.clone();
        without.pointer_mut(parent).unwrap().as_object_mut().map(|map| map.remove(name));
        for flow in values.into_iter().filter(|value| value != "history").map(with).chain([without]) {
            let (by_schema, found) = (validator.accepts(&flow), diagnostics_of(&flow));
            assert!(by_schema == found.is_empty() || by_schema && is_stricter, "{pointer} in {flow}: {found:?}");
            tried += 1;
        }
    });
    assert!(tried > 5000, "{tried}");
}

#[test]
fn every_word_that_the_reader_takes_is_in_the_schema() {
    each_field(&least(&FILE), "", Kind::Record(&FILE), &mut |flow, pointer, kind| {
        let Kind::Choice(words) = kind else { return };
        let mut flow = flow.clone();
        *flow.pointer_mut(pointer).unwrap() = json!("?");
        let help = diagnostics_of(&flow)[0].help().unwrap().to_owned();
        assert_eq!(help.split('`').skip(1).step_by(2).collect::<Vec<_>>(), words);
    });
}

#[test]
fn both_accept_the_same_defaults() {
    let validator = Validator::new();
    for schema in NODES {
        for field in schema.fields().filter(|field| field.name != "file") {
            let defaults = json!({schema.name: {field.name: example(field.kind, field.name)}});
            let unused = json!({"defaults": defaults, "nodes": {}});
            let verdicts = (validator.accepts(&unused), diagnostics_of(&unused).is_empty());
            assert_eq!(verdicts, (field.can_have_default(), field.can_have_default()), "{unused}");
            if field.is_required && field.can_have_default() {
                let mut node = least(schema);
                node.as_object_mut().unwrap().remove(field.name);
                let flow = json!({"defaults": defaults, "nodes": {"a": node}});
                assert!(validator.accepts(&flow) && diagnostics_of(&flow).is_empty(), "{flow}");
            }
        }
    }
}
