//! A node's settings, as the options of a call.

use genai::chat::{ChatOptions, JsonSpec, ReasoningEffort};
use serde_json::{Value as Json, json};

use super::fault::Fault;
use super::schema::Format;
use super::{ModelChoice, ModelProvider};

pub(super) fn of(payload: &Json, model: &ModelChoice, format: Format) -> Result<ChatOptions, Fault> {
    let mut options = ChatOptions {
        temperature: payload["temperature"].as_f64(),
        top_p: payload["topP"].as_f64(),
        max_tokens: payload["maxTokens"].as_u64().map(|count| u32::try_from(count).unwrap_or(u32::MAX)),
        capture_content: Some(true),
        capture_tool_calls: Some(true),
        // Gemini's signatures come without it, and it would ask a model that cannot think for its thoughts.
        capture_reasoning_content: Some(model.provider != ModelProvider::Gemini),
        ..ChatOptions::default()
    };
    let effort = payload["effort"].as_str();
    if model.provider == ModelProvider::OpenAi {
        // Given no effort, `genai` takes one off the end of a name such as `qwen-max`. It sends nothing for a budget.
        options.reasoning_effort = Some(ReasoningEffort::Budget(0));
        let mut body = json!({"stream_options": {"include_usage": true}});
        if let Some(effort) = effort {
            body["reasoning_effort"] = effort.into();
        }
        if let Some(schema) = format.schema {
            let format = json!({"name": "answer", "strict": format.is_strict, "schema": schema});
            body["response_format"] = json!({"type": "json_schema", "json_schema": format});
        }
        return Ok(options.with_extra_body(body));
    }
    options.response_format = format.schema.map(|schema| JsonSpec::new("answer", schema).into());
    options.reasoning_effort = match effort.map(|effort| (effort, effort.parse())) {
        // This keeps such a name whole, as above.
        None => ReasoningEffort::from_model_name(&model.name).0.map(|_| ReasoningEffort::Zero),
        Some((_, Ok(ReasoningEffort::Zero))) if model.provider == ModelProvider::Gemini => {
            Some(ReasoningEffort::Budget(0))
        }
        Some((_, Ok(effort))) => Some(effort),
        Some((effort, Err(_))) => {
            return Err(Fault::setup(format!(
                "unknown effort `{effort}`; use none, minimal, low, medium, high, xhigh, max or a number of tokens"
            )));
        }
    };
    Ok(options)
}
