//! Fits the compiler's JSON schemas to what each provider can enforce.
//!
//! The VM checks every answer against the node's variables, so a schema that is only shown to the model is still safe.

use flowc_vm::{Object, Value};

use super::adjustment::{Adjustment, Adjustments};
use super::fault::Fault;
use super::json::Fields;
use super::{ModelChoice, ModelProvider};

const OPENAI_DEEPEST: usize = 10;
const ANTHROPIC_MOST_OPTIONAL: usize = 24;
const ANTHROPIC_MOST_UNIONS: usize = 16;

/// How a model is asked for JSON.
#[derive(Default)]
pub(super) struct Format {
    /// For the protocol's own field.
    pub(super) schema: Option<Value>,
    pub(super) is_strict: bool,
    /// Whether to ask for JSON of any shape, because the server takes no schema.
    pub(super) is_json_mode: bool,
    /// For the system prompt.
    pub(super) instruction: Option<String>,
}

impl Format {
    pub(super) fn of(
        payload: &Value,
        model: &ModelChoice,
        is_custom_server: bool,
        adjustments: Adjustments,
    ) -> Result<Format, Fault> {
        let Some(schema) = payload.get("schema").map(with_items) else { return Ok(Format::default()) };
        let mut survey = Survey::default();
        survey.visit(&schema, 1);
        let is_openai = model.provider == ModelProvider::OpenAi;
        let is_sent = match model.provider {
            _ if adjustments.has(Adjustment::SchemaOnlyInPrompt) => false,
            ModelProvider::OpenAi => !adjustments.has(Adjustment::JsonMode),
            ModelProvider::Anthropic => {
                !survey.is_open && survey.optional <= ANTHROPIC_MOST_OPTIONAL && survey.unions <= ANTHROPIC_MOST_UNIONS
            }
            // These models refuse a request with both a schema and tools.
            ModelProvider::Gemini => !model.name.contains("gemini-2") || payload.items_at("tools").is_empty(),
        };
        // llama.cpp, Ollama and vLLM enforce a schema, but do not tell the model its descriptions.
        let is_shown = !is_sent || is_openai && is_custom_server;
        let shown = is_shown.then(|| schema.to_json()).transpose()?;
        let is_strict = is_openai && !survey.is_open && survey.depth <= OPENAI_DEEPEST;
        Ok(Format {
            schema: is_sent.then(|| if is_strict { require_all(&schema) } else { schema }),
            is_strict,
            is_json_mode: !is_sent && !adjustments.has(Adjustment::SchemaOnlyInPrompt),
            instruction: shown.map(|schema| format!("Answer with only a JSON object that fits this schema: {schema}")),
        })
    }
}

/// Gives `items` to each array that has none, which OpenAI demands even of a schema that is not strict.
pub(super) fn with_items(schema: &Value) -> Value {
    let mut changed = map_children(schema, with_items);
    if allows(schema, "array") && schema.get("items").is_none() {
        changed.insert("items", Object::new().into());
    }
    changed.into()
}

#[derive(Default)]
struct Survey {
    /// Whether some value may be of any type, or some object may have any keys.
    is_open: bool,
    optional: usize,
    unions: usize,
    depth: usize,
}

impl Survey {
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

/// Strict mode has no optional properties. Null stands in, which a variable takes as it takes a missing value.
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

/// The schema with `change` applied to the schema of each property and of the items.
fn map_children(schema: &Value, change: fn(&Value) -> Value) -> Object {
    let mut changed = schema.as_object().cloned().unwrap_or_default();
    if let Some(properties) = schema.at("properties").as_object() {
        let properties: Object = properties.iter().map(|(name, property)| (name, change(property))).collect();
        changed.insert("properties", properties.into());
    }
    if let Some(items) = schema.get("items") {
        changed.insert("items", change(items));
    }
    changed
}
