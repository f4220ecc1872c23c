//! Rewrites the schema of a tool's arguments in a form that every provider accepts.
//!
//! An MCP server may describe a tool with any JSON Schema, and a provider rejects the whole request if it dislikes the
//! schema of one tool. Anthropic and OpenAI demand a plain object at the root, without `anyOf` and the like. So the root
//! gets the properties of all its alternatives, and its description states the original rule. The new schema may allow
//! more than the original, which is safe because the tool checks its own arguments.

use flowc_vm::{Object, Value};

use super::json::{Fields, object};
use super::schema::{map_children, with_items};

/// The keywords that providers reject at the root.
const REJECTED_AT_ROOT: [&str; 6] = ["anyOf", "oneOf", "allOf", "enum", "not", "$ref"];
/// The definition that holds those keywords, if a `$ref` points into one of them.
const ORIGINAL_ROOT: &str = "originalRoot";
/// How many references are followed for one tool. They may form a cycle.
const MAX_REFERENCES: u32 = 64;

pub(super) fn portable(schema: &Value) -> Value {
    with_items(&with_plain_root(schema))
}

fn with_plain_root(schema: &Value) -> Value {
    let mut root = schema.as_object().cloned().unwrap_or_default();
    let removed = Object::from_iter(REJECTED_AT_ROOT.into_iter().filter_map(|name| Some((name, root.remove(name)?))));
    if removed.is_empty() {
        return schema.clone();
    }
    let Members { properties, required } = Members::of(schema, schema, &mut { MAX_REFERENCES });
    root.insert("properties", properties.into());
    if !required.is_empty() {
        root.insert("required", required.into());
    }
    let earlier = root.at("description").as_str().map(|text| format!("{text}\n")).unwrap_or_default();
    let rule = Value::from(removed.clone()).to_json().unwrap_or_default();
    root.insert("description", format!("{earlier}The arguments must also fit this schema: {rule}").into());

    let root = Value::from(root);
    if redirect_references(&root) == root {
        return root;
    }
    let (mut root, mut definitions) = (root.into_object().unwrap_or_default(), schema.object_at("$defs"));
    definitions.insert(ORIGINAL_ROOT, removed.into());
    root.insert("$defs", definitions.into());
    redirect_references(&root.into())
}

/// Makes each `$ref` that points into a removed keyword point into [`ORIGINAL_ROOT`].
fn redirect_references(schema: &Value) -> Value {
    let mut changed = map_children(schema, redirect_references);
    if let Some(path) = schema.text_at("$ref").strip_prefix("#/")
        && path.split('/').next().is_some_and(|keyword| REJECTED_AT_ROOT.contains(&keyword))
    {
        changed.insert("$ref", format!("#/$defs/{ORIGINAL_ROOT}/{path}").into());
    }
    changed.into()
}

/// The properties that an object may have, and the names of those that it must have.
struct Members {
    properties: Object,
    required: Vec<Value>,
}

impl Members {
    fn of(schema: &Value, root: &Value, references_left: &mut u32) -> Members {
        let mut members =
            Members { properties: schema.object_at("properties"), required: schema.items_at("required").to_vec() };
        let target = resolve(schema.text_at("$ref"), root).filter(|_| *references_left > 0);
        *references_left -= u32::from(target.is_some());
        for part in target.into_iter().chain(schema.items_at("allOf")) {
            members = members.and(Members::of(part, root, references_left));
        }
        for keyword in ["anyOf", "oneOf"] {
            let alternatives = schema.items_at(keyword).iter().map(|each| Members::of(each, root, references_left));
            members = alternatives.reduce(Members::or).into_iter().fold(members, Members::and);
        }
        members
    }

    /// The members of an object that fits both schemas. A property that both describe keeps the keywords of the first.
    fn and(mut self, other: Members) -> Members {
        for (name, property) in other.properties.iter() {
            let merged = match (property.as_object(), self.properties.get(name)) {
                (Some(more), Some(first)) => {
                    let first = first.as_object().into_iter().flat_map(Object::iter);
                    Object::from_iter(more.iter().chain(first).map(|(name, value)| (name, value.clone()))).into()
                }
                (_, first) => first.unwrap_or(property).clone(),
            };
            self.properties.insert(name, merged);
        }
        let more = Vec::from_iter(other.required.into_iter().filter(|name| !self.required.contains(name)));
        self.required.extend(more);
        self
    }

    /// The members of an object that fits either schema.
    fn or(mut self, other: Members) -> Members {
        for (name, property) in other.properties.iter() {
            let mut choices = match self.properties.get(name) {
                Some(first) if first.as_object().is_some_and(|it| it.len() == 1 && it.get("anyOf").is_some()) => {
                    first.items_at("anyOf").to_vec()
                }
                first => Vec::from_iter(first.cloned()),
            };
            if !choices.contains(property) {
                choices.push(property.clone());
            }
            let merged = if choices.len() == 1 { property.clone() } else { object! {"anyOf" => choices}.into() };
            self.properties.insert(name, merged);
        }
        self.required.retain(|name| other.required.contains(name));
        self
    }
}

/// The part of the root that a reference such as `#/$defs/Order` points to.
fn resolve<'a>(reference: &str, root: &'a Value) -> Option<&'a Value> {
    reference.strip_prefix("#/")?.split('/').try_fold(root, |part, step| match part.as_array() {
        Some(items) => items.get(step.parse::<usize>().ok()?),
        None => part.get(&step.replace("~1", "/").replace("~0", "~")),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;

    fn sent(schema: &Json) -> Json {
        portable(&Value::from_json(&schema.to_string()).unwrap()).to_json().unwrap().parse().unwrap()
    }

    #[test]
    fn the_alternatives_of_the_root_become_its_properties() {
        let shape = |kind, size: &str| json!({"properties": {"kind": {"const": kind}, size: {"type": "number"}}, "required": ["kind", size]});
        let sent = sent(&json!({
            "type": "object",
            "oneOf": [shape("circle", "radius"), {"$ref": "#/$defs/Square"}],
            "allOf": [{"properties": {"id": {"type": "string"}}, "required": ["id"]}],
            "not": {"required": ["color"]},
            "$defs": {"Square": shape("square", "side")},
        }));
        assert!(REJECTED_AT_ROOT.iter().all(|keyword| sent.get(keyword).is_none()), "{sent}");
        let (kind, number) = (json!({"anyOf": [{"const": "circle"}, {"const": "square"}]}), json!({"type": "number"}));
        assert_eq!(
            sent["properties"],
            json!({"id": {"type": "string"}, "kind": kind, "radius": number, "side": number})
        );
        assert_eq!(sent["required"], json!(["id", "kind"]));
        assert!(sent["description"].as_str().unwrap().contains(r#""not":{"required":["color"]}"#));
    }

    #[test]
    fn references_keep_their_targets_and_may_form_a_cycle() {
        let alternatives = json!([{"properties": {"a": {"type": "string"}}}, {"properties": {"b": {"$ref": "#/anyOf/0/properties/a"}}}]);
        let moved = sent(&json!({"anyOf": alternatives}));
        let reference = moved["properties"]["b"]["$ref"].as_str().unwrap();
        assert_eq!(moved.pointer(&reference[1..]), Some(&json!({"type": "string"})));

        let again = json!({"$ref": "#/$defs/A"});
        let cycle = json!({"$ref": "#/$defs/A", "$defs": {"A": {"properties": {"a": {}}, "allOf": [again, again]}}});
        assert_eq!(sent(&cycle)["properties"], json!({"a": {}}));
    }

    #[test]
    fn every_array_gets_an_object_as_its_items_and_keeps_its_meaning() {
        let (text, any) = (json!({"type": "string"}), json!({"type": "array", "items": {}}));
        let pair = json!({"type": "array", "prefixItems": [text, text], "items": {}, "maxItems": 2});
        for (given, expected) in [
            (json!({"anyOf": [{"type": "array"}, false]}), json!({"anyOf": [any, false]})),
            (json!({"additionalProperties": {"type": "array"}}), json!({"additionalProperties": any})),
            (json!({"type": "array", "items": [text, text], "additionalItems": false}), pair.clone()),
            (json!({"type": "array", "prefixItems": [text, text], "items": false}), pair.clone()),
            (json!({"default": {"type": "array"}}), json!({"default": {"type": "array"}})),
            (json!(false), json!(false)),
        ] {
            let within = |part: &Json| json!({"type": "object", "properties": {"a": part}, "$defs": {"A": part}});
            assert_eq!(sent(&within(&given)), within(&expected));
        }
    }
}
