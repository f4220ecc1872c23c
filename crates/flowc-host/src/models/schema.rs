//! Fits the compiler's JSON schemas to what each provider can enforce.
//!
//! The VM checks every answer against the node's variables, so a schema that is only shown to the model is still safe.

use serde_json::{Value as Json, json};

use super::dialog::items;
use super::{ModelChoice, ModelProvider};

const OPENAI_DEEPEST: usize = 10;
const ANTHROPIC_MOST_OPTIONAL: usize = 24;
const ANTHROPIC_MOST_UNIONS: usize = 16;

/// How a model is asked for JSON.
#[derive(Default)]
pub(super) struct Format {
    /// For the protocol's own field.
    pub(super) schema: Option<Json>,
    pub(super) is_strict: bool,
    /// For the system prompt.
    pub(super) instruction: Option<String>,
}

impl Format {
    pub(super) fn of(payload: &Json, model: &ModelChoice, is_custom_server: bool) -> Format {
        let Some(mut schema) = payload.get("schema").map(with_items) else { return Format::default() };
        let mut survey = Survey::default();
        survey.visit(&schema, 1);
        let (is_sent, is_shown) = match model.provider {
            // llama.cpp, Ollama and vLLM enforce a schema, but do not tell the model its descriptions.
            ModelProvider::OpenAi => (true, is_custom_server),
            ModelProvider::Anthropic => {
                let fits = survey.optional <= ANTHROPIC_MOST_OPTIONAL && survey.unions <= ANTHROPIC_MOST_UNIONS;
                (fits && !survey.is_open, !fits || survey.is_open)
            }
            ModelProvider::Gemini => {
                // These models refuse a request with both a schema and tools.
                let clashes = model.name.contains("gemini-2") && items(&payload["tools"]).next().is_some();
                (!clashes, clashes)
            }
        };
        let instruction = is_shown.then(|| format!("Answer with only a JSON object that fits this schema: {schema}"));
        let is_strict = model.provider == ModelProvider::OpenAi && !survey.is_open && survey.depth <= OPENAI_DEEPEST;
        if is_strict {
            require_all(&mut schema);
        }
        Format { schema: is_sent.then_some(schema), is_strict, instruction }
    }
}

/// Gives `items` to each array that has none, which OpenAI demands even of a schema that is not strict.
pub(super) fn with_items(schema: &Json) -> Json {
    fn add(schema: &mut Json) {
        if allows(schema, "array") && schema.get("items").is_none() {
            schema["items"] = json!({});
        }
        each_child(schema, add);
    }
    let mut schema = schema.clone();
    add(&mut schema);
    schema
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
    fn visit(&mut self, schema: &Json, depth: usize) {
        self.depth = self.depth.max(depth);
        self.is_open |= schema["type"].is_null() || allows(schema, "object") && schema["additionalProperties"] != false;
        self.unions += usize::from(schema["type"].is_array());
        let properties = schema["properties"].as_object();
        self.optional += properties.map_or(0, |all| all.len().saturating_sub(items(&schema["required"]).count()));
        for child in properties.into_iter().flat_map(|all| all.values()).chain(schema.get("items")) {
            self.visit(child, depth + 1);
        }
    }
}

/// Strict mode has no optional properties. Null stands in, which a variable takes as it takes a missing value.
fn require_all(schema: &mut Json) {
    each_child(schema, require_all);
    let required: Vec<Json> = items(&schema["required"]).cloned().collect();
    let Some(Json::Object(properties)) = schema.get_mut("properties") else { return };
    for (_, property) in properties.iter_mut().filter(|(name, _)| !required.iter().any(|given| given == *name)) {
        property["type"] = types(property).cloned().chain(["null".into()]).collect();
        if let Some(Json::Array(choices)) = property.get_mut("enum") {
            choices.push(Json::Null);
        }
    }
    schema["required"] = properties.keys().cloned().collect();
}

fn types(schema: &Json) -> impl Iterator<Item = &Json> {
    items(&schema["type"]).chain(schema.get("type").filter(|name| name.is_string()))
}

fn allows(schema: &Json, name: &str) -> bool {
    types(schema).any(|allowed| allowed == name)
}

fn each_child(schema: &mut Json, change: fn(&mut Json)) {
    if let Some(Json::Object(properties)) = schema.get_mut("properties") {
        properties.values_mut().for_each(change);
    }
    schema.get_mut("items").into_iter().for_each(change);
}
