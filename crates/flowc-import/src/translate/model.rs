//! Translates the model settings of agent and summarizer nodes.
//!
//! The builder has a different parameter for each provider's reasoning, and all of them become `effort`. Its canvas
//! saves the chosen level as an index into the model's list of levels, while a hand-written file names the level.
//!
//! A parameter without a field of its own goes into `options` only if its place in the provider's request is known,
//! because a provider refuses a request that has an unknown field.

use serde_json::Value as Json;

use super::NodeTranslator;
use crate::builder::Node;
use crate::remark::Rank;
use crate::yaml::Yaml;

const LEVELS: [&str; 7] = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];

/// Returns the levels that the builder's canvas offers for a parameter of a model, in its order.
fn offered_levels(parameter: &str, model: &str) -> &'static [&'static str] {
    match parameter {
        "reasoningEffort" if model.starts_with("gpt-5") => &["none", "low", "medium", "high", "xhigh"],
        "thinkingLevel" if model.contains("flash-lite") => &["minimal", "low", "medium", "high"],
        "thinkingLevel" if model.contains("flash") => &["minimal", "low", "high"],
        "effort" => &["low", "medium", "high", "max"],
        _ => &["low", "medium", "high"],
    }
}

impl NodeTranslator<'_> {
    /// Returns the flowc fields for the `llm` setting of `node`.
    pub(super) fn model(&mut self, node: &Node) -> Vec<(String, Yaml)> {
        let llm = &node.settings()["llm"];
        let [company, model] = ["company", "model"].map(|key| llm[key].as_str().filter(|name| !name.is_empty()));
        let names = [("provider", company), ("model", model)].into_iter();
        let mut fields: Vec<_> = names.filter_map(|(key, name)| Some((key.to_owned(), name?.into()))).collect();
        let (mut level, mut budget) = (None, None);
        let mut options = Vec::new();
        let parameters = llm["parameters"].as_object().into_iter().flatten();
        for (name, value) in parameters.filter(|(_, value)| !value.is_null() && *value != "") {
            // The builder's form may have saved a number as text.
            let number = value.as_str().map_or(value.as_number().cloned(), |text| text.trim().parse().ok());
            let is_understood = match (name.as_str(), number) {
                (name @ ("temperature" | "maxTokens" | "top_p"), Some(number)) => {
                    fields.push((name.replace("top_p", "topP"), Yaml::Data(number.into())));
                    true
                }
                ("effort" | "reasoningEffort" | "thinkingLevel", number) => {
                    let index = number.and_then(|number| usize::try_from(number.as_u64()?).ok());
                    let found = match index {
                        Some(index) => offered_levels(name, model.unwrap_or_default()).get(index).copied(),
                        None => named_level(value),
                    };
                    level = found.or(level);
                    found.is_some()
                }
                // A negative budget leaves the choice to the model, as a missing `effort` does.
                ("thinkingBudget", Some(number)) => {
                    budget = number.as_u64().map(|tokens| if tokens == 0 { "none".into() } else { tokens.to_string() });
                    number.is_i64()
                }
                ("seed", Some(number)) if number.as_u64().is_some_and(|seed| u32::try_from(seed).is_ok()) => {
                    fields.push(("seed".to_owned(), Yaml::Data(number.into())));
                    true
                }
                ("stop" | "stop_sequences" | "stopSequences", _) => {
                    let texts = stop_texts(value).filter(|_| fields.iter().all(|(field, _)| field != "stop"));
                    let is_valid = texts.is_some();
                    let texts = texts.filter(|texts| !texts.is_empty());
                    fields.extend(texts.map(|texts| ("stop".to_owned(), Yaml::List(texts))));
                    is_valid
                }
                (name, Some(number)) => {
                    let key = option_key(company, name).filter(|key| options.iter().all(|(known, _)| known != key));
                    options.extend(key.map(|key| (key.to_owned(), Yaml::Data(number.into()))));
                    key.is_some()
                }
                _ => false,
            };
            if !is_understood {
                let message = format!(
                    "the model parameter `{name}`, {value}, is left out; if the model needs it, set it in `options`"
                );
                self.remark(Rank::Lost, message);
            }
        }
        fields.extend(level.map(str::to_owned).or(budget).map(|effort| ("effort".to_owned(), effort.into())));
        if !options.is_empty() {
            if company == Some("google") {
                options = Yaml::fields([("generationConfig", Yaml::Map(options))]);
            }
            fields.push(("options".to_owned(), Yaml::Map(options)));
        }
        fields
    }
}

/// Returns the provider's own name for a sampling parameter.
fn option_key(company: Option<&str>, parameter: &str) -> Option<&'static str> {
    match (company?, parameter) {
        ("anthropic", "top_k" | "topK") => Some("top_k"),
        ("google", "top_k" | "topK") => Some("topK"),
        ("google", "frequency_penalty" | "frequencyPenalty") => Some("frequencyPenalty"),
        ("google", "presence_penalty" | "presencePenalty") => Some("presencePenalty"),
        _ => None,
    }
}

/// Reads one text, or a list of texts.
fn stop_texts(value: &Json) -> Option<Vec<Yaml>> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().filter(|item| *item != "").map(|item| item.as_str().map(Yaml::from)).collect()
}

fn named_level(value: &Json) -> Option<&'static str> {
    let name = value.as_str()?.trim();
    LEVELS.into_iter().find(|level| level.eq_ignore_ascii_case(name))
}
