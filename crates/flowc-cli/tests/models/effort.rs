//! `effort` becomes the nearest setting that a model has.

use serde_json::{Value as Json, json};

use crate::flow::{ask, keyless};
use crate::protocol::Protocol;
use crate::protocol::Protocol::{Anthropic, Gemini};
use crate::server::Server;

fn request(protocol: Protocol, model: &str, effort: &str, max_tokens: Option<u32>) -> Json {
    let server = Server::giving([protocol.says(&["ok"])]);
    let payload = json!({"provider": protocol.name(), "model": model, "effort": effort, "maxTokens": max_tokens,
        "messages": [{"role": "user", "content": "hi"}]});
    assert_eq!(ask(&keyless(&server), &payload)["result"], "ok");
    server.body(0)
}

#[test]
fn a_newer_claude_gets_a_type_of_thinking_and_a_level() {
    for (model, effort, kind, level) in [
        ("claude-opus-5-5", "none", Some("adaptive"), Some("low")),
        ("claude-fable-5", "none", Some("adaptive"), Some("low")),
        ("claude-sonnet-5-5", "none", Some("between_tools"), Some("low")),
        ("claude-sonnet-5", "0", Some("disabled"), None),
        ("claude-haiku-5-5", "none", Some("disabled"), None),
        ("claude-opus-4-7", "none", None, None),
        ("claude-opus-5-5", "4000", Some("adaptive"), Some("low")),
        ("claude-opus-5-5", "30000", Some("adaptive"), Some("high")),
        ("claude-sonnet-5-5", "xhigh", Some("adaptive"), Some("xhigh")),
        ("us.anthropic.claude-opus-4-6-v1", "xhigh", Some("adaptive"), Some("high")),
    ] {
        let body = request(Anthropic, model, effort, None);
        assert_eq!(body["thinking"], json!(kind.map(|kind| json!({"type": kind}))), "{model} {effort}");
        assert_eq!(body["output_config"]["effort"].as_str(), level, "{model} {effort}");
    }
}

#[test]
fn an_older_claude_gets_a_budget_from_1024_to_below_max_tokens() {
    for (effort, max_tokens, budget) in [
        ("high", None, Some(24_000)),
        ("high", Some(4000), Some(3000)),
        ("high", Some(1025), Some(1024)),
        ("high", Some(1024), None),
        ("100", None, Some(1024)),
        ("100000", None, Some(48_000)),
        ("none", None, None),
    ] {
        for model in ["claude-haiku-4-5", "claude-sonnet-4-20250514"] {
            let thinking = budget.map(|budget| json!({"type": "enabled", "budget_tokens": budget}));
            assert_eq!(request(Anthropic, model, effort, max_tokens)["thinking"], json!(thinking), "{effort}");
        }
    }
}

#[test]
fn gemini_gets_a_level_or_a_budget_that_it_has() {
    let (level, budget) = (|level| json!({"thinkingLevel": level}), |tokens| json!({"thinkingBudget": tokens}));
    for (model, effort, configuration) in [
        ("gemini-3.8-flash", "none", level("LOW")),
        ("gemini-3.7-flash", "minimal", level("LOW")),
        ("gemini-3.5-flash", "none", level("MINIMAL")),
        ("gemini-3.1-pro-preview", "minimal", level("LOW")),
        ("gemini-3.8-flash", "8000", level("MEDIUM")),
        ("gemini-flash-latest", "max", level("HIGH")),
        ("gemini-2.5-flash", "none", budget(0)),
        ("gemini-2.5-flash", "90000", budget(24_576)),
        ("gemini-2.5-pro", "none", budget(128)),
        ("gemini-2.0-flash", "high", Json::Null),
    ] {
        let body = request(Gemini, model, effort, None);
        assert_eq!(body["generationConfig"]["thinkingConfig"], configuration, "{model} {effort}");
    }
}
