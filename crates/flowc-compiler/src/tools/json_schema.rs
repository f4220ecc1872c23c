//! Converts a JSON Schema to a [`Schema`].
//!
//! The keywords of a schema all apply at once, so each group of them is converted alone and the results are intersected.
//! A keyword that is unknown or malformed is ignored, which can only allow more values.
//!
//! A schema comes from a server, and a few references can stand for a tree of any size. So the conversion has limits, and
//! whatever lies beyond them allows any value. The same holds for a definition where it refers to itself.

use flowc_vm::Value;

use super::schema::{Kinds, Others, Property, Schema, kinds_of_all};

/// The limit on nesting, in which a reference and an alternative each count as a level.
const MAX_DEPTH: usize = 24;
/// The limit on the subschemas, properties and values of one schema, after its references are expanded.
const MAX_SIZE: usize = 5_000;
/// The limit on the length of `enum`, `anyOf`, `oneOf` and `allOf`.
const MAX_ALTERNATIVES: usize = 512;

/// Keywords that may allow properties which `properties` does not list.
const OTHER_PROPERTY_KEYWORDS: [&str; 5] = ["patternProperties", "then", "else", "dependentSchemas", "dependencies"];

pub(super) fn convert(root: &Value) -> Schema {
    Converter { root, enclosing: Vec::new(), remaining: MAX_SIZE }.schema(root)
}

struct Converter<'a> {
    root: &'a Value,
    /// The schemas whose conversion is under way, from the root down.
    enclosing: Vec<&'a Value>,
    /// What is left of [`MAX_SIZE`].
    remaining: usize,
}

impl<'a> Converter<'a> {
    fn schema(&mut self, json: &'a Value) -> Schema {
        let count = |keyword| json.get(keyword).map_or(0, length);
        let size = 1 + count("properties") + count("required") + count("enum").min(MAX_ALTERNATIVES);
        let is_recursive = self.enclosing.iter().any(|outer| std::ptr::eq(*outer, json));
        if is_recursive || self.enclosing.len() == MAX_DEPTH || size > self.remaining {
            return unknown();
        }
        self.remaining -= size;
        self.enclosing.push(json);

        let mut parts = Vec::from_iter(choices(json));
        if let Some(reference) = json.get("$ref") {
            parts.push(self.resolve(reference).map_or_else(unknown, |target| self.schema(target)));
        }
        for keyword in ["anyOf", "oneOf"] {
            parts.extend(self.subschemas(json, keyword).into_iter().reduce(Schema::union));
        }
        parts.extend(self.subschemas(json, "allOf"));
        let mut schema = parts.into_iter().fold(self.structure(json), Schema::intersection);
        // These are the ways in which OpenAPI, and Python's `name: str = None`, allow null.
        if json.get("nullable").and_then(Value::as_bool) == Some(true)
            || json.get("default").is_some_and(Value::is_null)
        {
            schema.kinds = schema.kinds | Kinds::NULL;
        }
        self.enclosing.pop();
        schema
    }

    fn subschemas(&mut self, json: &'a Value, keyword: &str) -> Vec<Schema> {
        match list(json, keyword) {
            listed if listed.len() > MAX_ALTERNATIVES.min(self.remaining) => vec![unknown()],
            listed => listed.iter().map(|json| self.schema(json)).collect(),
        }
    }

    /// Converts `type`, and the keywords about properties and elements.
    fn structure(&mut self, json: &'a Value) -> Schema {
        let mut schema = types(json);
        for (name, property) in json.get("properties").and_then(Value::as_object).into_iter().flat_map(|it| it.iter()) {
            schema.properties.insert(name.into(), Property { schema: self.schema(property), is_required: false });
        }
        for name in list(json, "required").iter().filter_map(Value::as_str) {
            let undescribed = || Property { schema: Schema::any(), is_required: true };
            schema.properties.entry(name.into()).or_insert_with(undescribed).is_required = true;
        }
        schema.others = match json.get("additionalProperties") {
            _ if OTHER_PROPERTY_KEYWORDS.iter().any(|keyword| json.get(keyword).is_some()) => Others::any(),
            Some(others) if others.as_bool() == Some(false) => Others::Forbidden,
            Some(others) if !others.is_null() => Others::Allowed(Box::new(self.schema(others))),
            _ => Others::Unstated,
        };
        // Beside `prefixItems`, `items` is only about the later elements.
        let items = json.get("items").filter(|_| json.get("prefixItems").is_none());
        schema.items = items.map(|items| Box::new(self.schema(items)));
        schema
    }

    /// Follows a JSON Pointer into the same document, such as `#/$defs/Address`.
    fn resolve(&self, reference: &Value) -> Option<&'a Value> {
        let mut steps = reference.as_str()?.split('/');
        steps.next().filter(|first| *first == "#")?;
        steps.try_fold(self.root, |json, step| match json.as_array() {
            Some(elements) => elements.get(step.parse::<usize>().ok()?),
            None => json.get(&step.replace("~1", "/").replace("~0", "~")),
        })
    }
}

/// Stands for a schema that could not be converted. It may have declared any property.
fn unknown() -> Schema {
    Schema { others: Others::any(), ..Schema::any() }
}

/// Converts `type`, which is a name or a list of names.
fn types(json: &Value) -> Schema {
    let named = |name: &Value| match name.as_str() {
        Some("null") => Schema::of(Kinds::NULL),
        Some("boolean") => Schema::of(Kinds::BOOLEAN),
        Some("integer") => Schema { is_integer: true, ..Schema::of(Kinds::NUMBER) },
        Some("number") => Schema::of(Kinds::NUMBER),
        Some("string") => Schema::of(Kinds::TEXT),
        Some("array") => Schema::of(Kinds::ARRAY),
        Some("object") => Schema::of(Kinds::OBJECT),
        _ => Schema::any(),
    };
    let names = json.get("type").map(|names| names.as_array().unwrap_or(std::slice::from_ref(names)));
    let names = names.filter(|names| names.len() <= 7).unwrap_or_default();
    names.iter().map(named).reduce(Schema::union).unwrap_or_else(Schema::any)
}

/// Converts `const` or `enum`.
fn choices(json: &Value) -> Option<Schema> {
    let listed = json.get("const").map_or(list(json, "enum"), std::slice::from_ref);
    let is_scalar = |value: &&Value| Kinds::of(value).intersects(Kinds::TEXT | Kinds::NUMBER | Kinds::BOOLEAN);
    (1..=MAX_ALTERNATIVES).contains(&listed.len()).then(|| Schema {
        values: listed.iter().filter(is_scalar).cloned().collect(),
        ..Schema::of(kinds_of_all(listed))
    })
}

fn list<'a>(json: &'a Value, keyword: &str) -> &'a [Value] {
    json.get(keyword).and_then(Value::as_array).unwrap_or_default()
}

fn length(json: &Value) -> usize {
    json.as_array().map(<[Value]>::len).or(json.as_object().map(|object| object.len())).unwrap_or(0)
}
