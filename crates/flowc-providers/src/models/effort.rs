//! Turns a node's `effort` into the nearest thinking setting that a Claude or Gemini model has.
//!
//! Older models take a budget of tokens and newer ones take a level, and they differ in whether thinking can be
//! switched off. The version in the model's name decides. A name with no version gets a budget, and if the server
//! rejects what it gets, [`Workaround::AlwaysThinks`] switches to the rules of the newest models.

use flowc_vm::Object;
use flowc_vm::protocol::Effort;

use super::error::{ModelError, Reason};
use super::json::{Fields, object};
use super::prompt::Prompt;
use super::workaround::Workaround;

const CLAUDE_MIN_BUDGET: u64 = 1024;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    None,
    Minimal,
    Low,
    Medium,
    High,
    ExtraHigh,
    Max,
}

/// An `effort` both as a level and as a number of tokens. The node gave one, and the other is the nearest to it.
struct ResolvedEffort {
    level: Level,
    tokens: u64,
}

impl ResolvedEffort {
    fn of(prompt: &Prompt<'_>) -> Result<Option<ResolvedEffort>, ModelError> {
        let Some(effort) = prompt.effort() else { return Ok(None) };
        let (level, tokens) = match effort {
            Effort::None | Effort::Tokens(0) => (Level::None, 0),
            Effort::Minimal => (Level::Minimal, 1000),
            Effort::Low => (Level::Low, 1000),
            Effort::Medium => (Level::Medium, 8000),
            Effort::High => (Level::High, 24_000),
            Effort::ExtraHigh => (Level::ExtraHigh, 24_000),
            Effort::Max => (Level::Max, 24_000),
            Effort::Tokens(tokens @ ..500) => (Level::Minimal, tokens),
            Effort::Tokens(tokens @ 500..4500) => (Level::Low, tokens),
            Effort::Tokens(tokens @ 4500..16_000) => (Level::Medium, tokens),
            Effort::Tokens(tokens) => (Level::High, tokens),
            Effort::Other(word) => {
                let choices = "none, minimal, low, medium, high, xhigh, max or a number of tokens";
                return Err(ModelError::new(Reason::Request, format!("unknown effort `{word}`; use {choices}")));
            }
        };
        Ok(Some(ResolvedEffort { level, tokens }))
    }
}

/// The version that follows `family` in a model's name: (4, 5) in `claude-haiku-4-5-20251001` or `gemini-4.5-flash`.
pub(super) fn version(name: &str, family: &str) -> Option<(u8, u8)> {
    let (_, rest) = name.split_once(family)?;
    let parts = rest.split(['-', '.', '@', ':']).map(|part| part.parse::<u8>().ok());
    let mut numbers = parts.skip_while(Option::is_none);
    Some((numbers.next()??, numbers.next().flatten().unwrap_or(0)))
}

/// The thinking settings of a request to Claude.
#[derive(Default)]
pub(super) struct ClaudeThinking {
    /// The `thinking` field.
    pub(super) thinking: Option<Object>,
    /// The `effort` in `output_config`.
    pub(super) level: Option<&'static str>,
}

impl ClaudeThinking {
    /// Whether the model thinks within a budget of tokens, and not adaptively.
    pub(super) fn has_budget(&self) -> bool {
        self.thinking.as_ref().is_some_and(|thinking| thinking.text_at("type") == "enabled")
    }
}

pub(super) fn for_claude(prompt: &Prompt<'_>, max_tokens: u64) -> Result<ClaudeThinking, ModelError> {
    let Some(effort) = ResolvedEffort::of(prompt)? else { return Ok(ClaudeThinking::default()) };
    let name = prompt.model.name.as_str();
    let version = version(name, "claude").unwrap_or_default();
    let always_thinks = prompt.workarounds.has(Workaround::AlwaysThinks)
        || name.contains("fable")
        || name.contains("mythos")
        || name.contains("opus") && version >= (5, 5);
    let of_type = |kind: &str| Some(object! {"type" => kind});

    if !always_thinks && version < (4, 6) {
        // The budget counts towards `max_tokens`, so one that would use it up leaves a quarter for the answer.
        let budget = if effort.tokens < max_tokens { effort.tokens } else { max_tokens / 4 * 3 };
        let budget = budget.max(CLAUDE_MIN_BUDGET);
        let thinks = effort.level != Level::None && budget < max_tokens;
        let thinking = thinks.then(|| object! {"type" => "enabled", "budget_tokens" => budget});
        return Ok(ClaudeThinking { thinking, level: None });
    }
    let (thinking, level) = match effort.level {
        Level::None if always_thinks => (of_type("adaptive"), Some("low")),
        Level::None if name.contains("sonnet") && version >= (5, 5) => (of_type("between_tools"), Some("low")),
        Level::None if version >= (5, 0) => (of_type("disabled"), None),
        Level::None => (None, None),
        Level::Minimal | Level::Low => (of_type("adaptive"), Some("low")),
        Level::Medium => (of_type("adaptive"), Some("medium")),
        Level::ExtraHigh if version != (4, 6) => (of_type("adaptive"), Some("xhigh")),
        Level::High | Level::ExtraHigh => (of_type("adaptive"), Some("high")),
        Level::Max => (of_type("adaptive"), Some("max")),
    };
    Ok(ClaudeThinking { thinking, level })
}

/// The `thinkingConfig` of a request to Gemini.
pub(super) fn for_gemini(prompt: &Prompt<'_>) -> Result<Option<Object>, ModelError> {
    let Some(effort) = ResolvedEffort::of(prompt)? else { return Ok(None) };
    let name = prompt.model.name.as_str();
    let (version, is_pro) = (version(name, "gemini"), name.contains("-pro"));
    // An alias such as `gemini-flash-latest` names the newest model.
    let is_newest = prompt.workarounds.has(Workaround::AlwaysThinks) || version.is_none() && name.ends_with("-latest");
    let level = match version {
        _ if is_newest => effort.level.max(Level::Low),
        _ if name.contains("gemma-4") && effort.level <= Level::Low => Level::Minimal,
        _ if name.contains("gemma-4") => Level::High,
        Some((3, 0)) if is_pro && effort.level == Level::Medium => Level::High,
        Some(version) if version >= (3, 7) || version >= (3, 0) && is_pro => effort.level.max(Level::Low),
        Some(version) if version >= (3, 0) => effort.level,
        Some(version) if version < (2, 5) => return Ok(None),
        _ => {
            let budget = match effort.tokens {
                tokens if is_pro => tokens.clamp(128, 32_768),
                tokens @ 1.. if name.contains("lite") => tokens.clamp(512, 24_576),
                tokens => tokens.min(24_576),
            };
            return Ok(Some(object! {"thinkingBudget" => budget}));
        }
    };
    let level = match level {
        Level::None | Level::Minimal => "MINIMAL",
        Level::Low => "LOW",
        Level::Medium => "MEDIUM",
        Level::High | Level::ExtraHigh | Level::Max => "HIGH",
    };
    Ok(Some(object! {"thinkingLevel" => level}))
}
