//! Decides how to ask a model for JSON that matches a node's schema.
//!
//! Providers can enforce only some JSON Schemas, and each has its own restrictions. This module adapts the compiler's
//! schema where it can. Where it cannot, the schema goes into the system prompt instead. That is still safe, because
//! the VM validates every answer against the node's variables.

use flowc_vm::protocol::ModelRequest;
use flowc_vm::{Object, Value};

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
        workarounds: Workarounds,
    ) -> Result<OutputFormat, ModelError> {
        let Some(schema) = request.schema().map(with_items) else { return Ok(OutputFormat::default()) };
        let mut stats = SchemaStats::default();
        stats.visit(&schema, 1);
        let is_openai = model.provider == ModelProvider::OpenAi;
        let is_sent = match model.provider {
            _ if workarounds.has(Workaround::SchemaOnlyInPrompt) => false,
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
        Ok(OutputFormat {
            schema: is_sent.then(|| if is_strict { require_all(&schema) } else { schema }),
            is_strict,
            is_json_mode: !is_sent && !workarounds.has(Workaround::SchemaOnlyInPrompt),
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
