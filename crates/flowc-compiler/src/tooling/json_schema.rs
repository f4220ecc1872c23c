//! Generates the JSON Schema of a flow file, which `flowc schema` prints.
//!
//! It is generated from the same tables that the reader uses, so the two cannot drift apart. The JSON Schema is
//! deliberately more permissive: it describes the structure of a file, but not the syntax inside its strings or the
//! names that they refer to.

use flowc_vm::ErrorKind;
use serde_json::{Map, Value, json};

use crate::diagnostic::{Code, Severity};
use crate::schema::{FILE, Field, Kind, NODES, RecordSchema};

/// Returns the JSON Schema of a flow file. It uses draft 7, which editors support best, and accepts every flow that
/// compiles.
pub fn schema() -> Value {
    let mut definitions = Map::new();
    let of_type = |schema: &'static RecordSchema| {
        let is_it = json!({"properties": {"type": {"const": schema.name}}, "required": ["type"]});
        json!({"if": is_it, "then": reference(schema, &mut definitions)})
    };
    let by_type: Vec<_> = NODES.iter().map(of_type).collect();
    let types: Vec<_> = NODES.iter().map(|schema| json!({"const": schema.name, "description": schema.doc})).collect();
    let node = json!({
        "type": "object",
        "required": ["type"],
        "properties": {"type": {"description": "Which node this is.", "oneOf": types}},
        "allOf": by_type,
    });
    definitions.insert("node".into(), node);
    let mut file = record(&FILE, &mut definitions);
    file["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    file["allOf"] = NODES.iter().flat_map(required_without_default).collect();
    file["title"] = "flowc flow".into();
    file["definitions"] = definitions.into();
    file
}

/// Returns a rule for each required field of a node type that can have a default: unless the file gives that default,
/// each node of the type needs the field.
fn required_without_default(schema: &'static RecordSchema) -> impl Iterator<Item = Value> {
    let has = |key: &str, value: Value| json!({"type": "object", "required": [key], "properties": {key: value}});
    schema.fields().filter(|field| field.is_required && field.can_have_default()).map(move |field| {
        let node = json!({"if": has("type", json!({"const": schema.name})), "then": {"required": [field.name]}});
        json!({
            "if": has("defaults", has(schema.name, has(field.name, json!({"not": {"type": "null"}})))),
            "else": {"properties": {"nodes": {"additionalProperties": node}}},
        })
    })
}

/// Returns the words that a field of this kind may hold, or none if it is not an enum.
pub(super) fn words(kind: Kind) -> Vec<&'static str> {
    match kind {
        Kind::Choice(words) => words.into(),
        Kind::Boolean => vec!["true", "false"],
        Kind::Warning => {
            Code::ALL.iter().filter(|code| code.severity() == Severity::Warning).map(|code| code.name()).collect()
        }
        Kind::ErrorType => {
            ErrorKind::ALL.iter().filter(|&&kind| kind != ErrorKind::Limit).map(|kind| kind.name()).collect()
        }
        _ => Vec::new(),
    }
}

fn reference(schema: &'static RecordSchema, definitions: &mut Map<String, Value>) -> Value {
    // The definition is registered before it is built, because the schema of a variable refers to itself.
    if !definitions.contains_key(schema.name) {
        definitions.insert(schema.name.into(), Value::Null);
        definitions[schema.name] = record(schema, definitions);
    }
    json!({"$ref": format!("#/definitions/{}", schema.name)})
}

fn record(schema: &'static RecordSchema, definitions: &mut Map<String, Value>) -> Value {
    let is_node = NODES.iter().any(|node| std::ptr::eq(node, schema));
    let required = schema.fields().filter(|field| field.is_required && !(is_node && field.can_have_default()));
    let properties = schema.fields().map(|field| property(field, field.is_required, definitions));
    let mut record = object(schema.doc, properties.collect());
    record["required"] = required.map(|field| field.name).collect();
    record
}

fn property(field: &Field, is_required: bool, definitions: &mut Map<String, Value>) -> (String, Value) {
    let value = of_kind(field.kind, definitions);
    let mut value = if is_required { value } else { or_null(value) };
    value["description"] = field.doc.into();
    (field.name.into(), value)
}

fn object(description: &str, properties: Map<String, Value>) -> Value {
    json!({"description": description, "type": "object", "properties": properties, "additionalProperties": false})
}

/// Also allows null, because a field that is left blank counts as absent.
fn or_null(mut schema: Value) -> Value {
    if schema.get("$ref").is_some() || schema["type"] == "object" {
        return json!({"anyOf": [schema, {"type": "null"}]});
    }
    if let Some(not_a_map) = schema.get_mut("else") {
        *not_a_map = or_null(not_a_map.take());
    }
    for (key, null) in [("type", "null".into()), ("enum", Value::Null)] {
        if let Some(Value::Array(allowed)) = schema.get_mut(key) {
            allowed.push(null);
        }
    }
    schema
}

fn of_kind(kind: Kind, definitions: &mut Map<String, Value>) -> Value {
    match kind {
        Kind::Text | Kind::Edge | Kind::Entry | Kind::Condition => json!({"type": ["string", "number", "boolean"]}),
        Kind::Reference => json!({"type": ["string"]}),
        Kind::Boolean => json!({"type": ["boolean"]}),
        Kind::Number(most) if most.is_finite() => json!({"type": ["number"], "minimum": 0, "maximum": most}),
        Kind::Number(_) => json!({"type": ["number"], "minimum": 0}),
        Kind::AnyNumber => json!({"type": ["number"]}),
        Kind::Whole(least, most) => json!({"type": ["integer"], "minimum": least, "maximum": most}),
        Kind::Choice(_) | Kind::Warning | Kind::ErrorType => {
            let booleans = words(kind).into_iter().filter_map(|word| word.parse::<bool>().ok()).map(Value::from);
            json!({"enum": booleans.chain(words(kind).into_iter().map(Value::from)).collect::<Vec<_>>()})
        }
        Kind::Template | Kind::Dynamic | Kind::Data => json!({}),
        Kind::Node => json!({"$ref": "#/definitions/node"}),
        Kind::Defaults => {
            let of_type = |schema| or_null(of_kind(Kind::DefaultsOf(schema), definitions));
            object(
                "Field values by node type.",
                NODES.iter().map(|it| it.name.into()).zip(NODES.iter().map(of_type)).collect(),
            )
        }
        Kind::DefaultsOf(schema) => {
            let fields = schema.fields().filter(|field| field.can_have_default());
            object(schema.doc, fields.map(|field| property(field, false, definitions)).collect())
        }
        Kind::Record(schema) => reference(schema, definitions),
        Kind::RecordOr(schema, other) => {
            json!({"if": {"type": "object"}, "then": reference(schema, definitions), "else": of_kind(*other, definitions)})
        }
        Kind::List(item) => json!({"type": ["array"], "items": of_kind(*item, definitions)}),
        Kind::Map(_, value) => json!({"type": ["object"], "additionalProperties": of_kind(*value, definitions)}),
    }
}
