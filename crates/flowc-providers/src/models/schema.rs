//! Decides how to ask a model for JSON that matches a node's schema.
//!
//! Providers can enforce only some JSON Schemas, and each has its own restrictions. This module adapts the compiler's
//! schema where it can. Where it cannot, the schema goes into the system prompt instead. That is still safe, because
//! the VM validates every answer against the node's variables. For the same reason, a constraint such as `minimum`
//! can move into a description if the provider would refuse or ignore it.

use flowc_vm::protocol::ModelRequest;
use flowc_vm::{Object, Value, View};

use super::choice::{ModelChoice, ModelProvider};
use super::error::ModelError;
use super::json::Fields;
use super::workaround::{Workaround, Workarounds};

const OPENAI_MAX_DEPTH: usize = 10;
const ANTHROPIC_MAX_OPTIONAL: usize = 24;
const ANTHROPIC_MAX_UNIONS: usize = 16;

/// How a model is asked for JSON.
#[derive(Default)]
pub(super) struct OutputFormat {
    /// The schema to send in the protocol's own field.
    pub(super) schema: Option<Value>,
    /// Whether the schema meets the rules of OpenAI's strict mode.
    pub(super) is_strict: bool,
    /// Whether to ask for JSON of any shape, because the server takes no schema.
    pub(super) is_json_mode: bool,
    /// Text for the system prompt that shows the schema.
    pub(super) instruction: Option<String>,
}

impl OutputFormat {
    pub(super) fn of(
        request: ModelRequest<'_>,
        model: &ModelChoice,
        is_custom_server: bool,
        forces_tool_call: bool,
        workarounds: Workarounds,
    ) -> Result<OutputFormat, ModelError> {
        let Some(schema) = request.schema().map(with_items) else { return Ok(OutputFormat::default()) };
        let mut stats = SchemaStats::default();
        stats.visit(&schema, 1);
        let is_openai = model.provider == ModelProvider::OpenAi;
        // Gemini and several compatible servers reject a format beside a forced call. The answer is a call in any case.
        let conflicts = forces_tool_call && (model.provider == ModelProvider::Gemini || is_openai && is_custom_server);
        let is_only_in_prompt = conflicts || workarounds.has(Workaround::SchemaOnlyInPrompt);
        let is_sent = match model.provider {
            _ if is_only_in_prompt => false,
            ModelProvider::OpenAi => !workarounds.has(Workaround::JsonMode),
            ModelProvider::Anthropic => {
                !stats.is_open && stats.optional <= ANTHROPIC_MAX_OPTIONAL && stats.unions <= ANTHROPIC_MAX_UNIONS
            }
            // These models refuse a request with both a schema and tools.
            ModelProvider::Gemini => !model.name.contains("gemini-2") || request.tools().len() == 0,
        };
        // llama.cpp, Ollama and vLLM enforce a schema, but do not tell the model its descriptions.
        let is_shown = !is_sent || is_openai && is_custom_server;
        let shown = is_shown.then(|| schema.to_json()).transpose()?;
        let is_strict = is_openai && !stats.is_open && stats.depth <= OPENAI_MAX_DEPTH;
        let schema =
            describe_unsupported(&schema, &|keyword, value| is_supported(keyword, value, model, is_custom_server));
        Ok(OutputFormat {
            schema: is_sent.then(|| if is_strict { require_all(&schema) } else { schema }),
            is_strict,
            is_json_mode: !is_sent && !is_only_in_prompt,
            instruction: shown.map(|schema| format!("Answer with only a JSON object that fits this schema: {schema}")),
        })
    }
}

/// The constraints that a declaration can have, each with the words that go before its value in a description.
const CONSTRAINTS: [(&str, &str); 7] = [
    ("minimum", "Minimum"),
    ("maximum", "Maximum"),
    ("minLength", "Minimum length in characters"),
    ("maxLength", "Maximum length in characters"),
    ("minItems", "Minimum number of items"),
    ("maxItems", "Maximum number of items"),
    ("pattern", "Must match the regular expression"),
];

/// Whether a provider accepts and enforces this constraint in the schema of an answer.
fn is_supported(keyword: &str, value: &Value, model: &ModelChoice, is_custom_server: bool) -> bool {
    match (keyword, model.provider) {
        // No provider lists these as supported.
        ("minLength" | "maxLength", _) => false,
        // A fine-tuned model takes no constraints at all.
        (_, ModelProvider::OpenAi) if model.name.starts_with("ft:") => false,
        // Each local server has its own subset of regular expressions, and the prompt shows it the schema anyway.
        ("pattern", ModelProvider::OpenAi) if is_custom_server => false,
        ("pattern", ModelProvider::Gemini) => false,
        ("pattern", _) => value.as_str().is_some_and(is_simple_pattern),
        (_, ModelProvider::Anthropic) => keyword == "minItems" && value.as_f64() <= Some(1.0),
        _ => true,
    }
}

/// Whether a pattern keeps to what providers can turn into a grammar: no word boundaries, Unicode escapes, special
/// groups, lazy quantifiers or large counts.
fn is_simple_pattern(pattern: &str) -> bool {
    let has_large_count =
        |rest: &str| rest.split(['}', ',']).take(2).any(|count| count.parse().is_ok_and(|count: u64| count > 64));
    !["\\b", "\\B", "\\p", "\\P", "\\u", "(?", "*?", "+?", "??", "}?"].iter().any(|syntax| pattern.contains(syntax))
        && !pattern.split('{').skip(1).any(has_large_count)
}

/// Moves each constraint that is not supported into the description beside it.
fn describe_unsupported(schema: &Value, is_supported: &dyn Fn(&str, &Value) -> bool) -> Value {
    let mut changed = map_children(schema, |child| describe_unsupported(child, is_supported));
    for (keyword, words) in CONSTRAINTS {
        let Some(value) = schema.get(keyword).filter(|value| !is_supported(keyword, value)) else { continue };
        let earlier = changed.at("description").as_str().map(|text| format!("{text}\n")).unwrap_or_default();
        let value = value.as_str().map_or_else(|| value.to_json().unwrap_or_default(), String::from);
        changed.insert("description", format!("{earlier}{words}: {value}").into());
        changed.remove(keyword);
    }
    changed.into()
}

/// Gives each array an object as its `items`, which OpenAI demands even of a schema that is not strict.
pub(super) fn with_items(schema: &Value) -> Value {
    let mut changed = map_children(schema, with_items);
    // Older drafts of JSON Schema write a tuple in this way, which providers reject.
    if let Some(tuple) = changed.get("items").filter(|items| items.as_array().is_some()).cloned() {
        let rest = changed.remove("additionalItems").unwrap_or_default();
        changed.insert("prefixItems", tuple);
        changed.insert("items", rest);
    }
    if changed.at("items").as_bool() == Some(false) && changed.get("maxItems").is_none() {
        changed.insert("maxItems", (changed.items_at("prefixItems").len() as u64).into());
    }
    if changed.get("items").map_or(allows(schema, "array"), |items| items.as_object().is_none()) {
        changed.insert("items", Object::new().into());
    }
    changed.into()
}

/// The properties of a schema that providers restrict.
#[derive(Default)]
struct SchemaStats {
    /// Whether some value may be of any type, or some object may have any keys.
    is_open: bool,
    optional: usize,
    unions: usize,
    depth: usize,
}

impl SchemaStats {
    fn visit(&mut self, schema: &Value, depth: usize) {
        self.depth = self.depth.max(depth);
        self.is_open |= schema.at("type").is_null()
            || allows(schema, "object") && schema.at("additionalProperties").as_bool() != Some(false);
        self.unions += usize::from(schema.at("type").as_array().is_some());
        let properties = schema.object_at("properties");
        self.optional += properties.len().saturating_sub(schema.items_at("required").len());
        for child in properties.iter().map(|(_, property)| property).chain(schema.get("items")) {
            self.visit(child, depth + 1);
        }
    }
}

/// Strict mode has no optional properties, so they become required and nullable. A variable treats null as missing.
fn require_all(schema: &Value) -> Value {
    let mut changed = map_children(schema, require_all);
    if let Some(properties) = changed.at("properties").as_object().cloned() {
        let is_required = |name: &str| schema.items_at("required").iter().any(|given| given.as_str() == Some(name));
        let required = properties
            .iter()
            .map(|(name, property)| (name, if is_required(name) { property.clone() } else { or_null(property) }));
        changed.insert("properties", required.collect::<Object>().into());
        changed.insert("required", properties.iter().map(|(name, _)| Value::from(name)).collect());
    }
    changed.into()
}

fn or_null(schema: &Value) -> Value {
    let mut changed = schema.as_object().cloned().unwrap_or_default();
    changed.insert("type", types(schema).chain(["null"]).map(Value::from).collect());
    if let Some(choices) = schema.at("enum").as_array() {
        changed.insert("enum", choices.iter().cloned().chain([Value::NULL]).collect());
    }
    changed.into()
}

fn types(schema: &Value) -> impl Iterator<Item = &str> {
    schema.items_at("type").iter().chain([schema.at("type")]).filter_map(Value::as_str)
}

fn allows(schema: &Value, name: &str) -> bool {
    types(schema).any(|allowed| allowed == name)
}

/// The schema with `change` applied to each schema directly inside it, apart from `true` and `false`.
pub(super) fn map_children(schema: &Value, change: impl Fn(&Value) -> Value) -> Object {
    let one = |child: &Value| if child.as_object().is_some() { change(child) } else { child.clone() };
    let map_keyword = |keyword: &str, value: &Value| match (keyword, value.view()) {
        (
            "properties" | "patternProperties" | "$defs" | "definitions" | "dependentSchemas" | "dependencies",
            View::Object(children),
        ) => Object::from_iter(children.iter().map(|(name, child)| (name, one(child)))).into(),
        ("anyOf" | "oneOf" | "allOf" | "prefixItems" | "items", View::Array(children)) => {
            children.iter().map(one).collect()
        }
        ("items" | "additionalItems" | "unevaluatedItems" | "contains" | "contentSchema", _)
        | ("additionalProperties" | "unevaluatedProperties" | "propertyNames", _)
        | ("not" | "if" | "then" | "else", _) => one(value),
        _ => value.clone(),
    };
    let keywords = schema.as_object().into_iter().flat_map(Object::iter);
    keywords.map(|(keyword, value)| (keyword, map_keyword(keyword, value))).collect()
}
