//! Equivalent ways to write a request, for servers that reject the usual one.
//!
//! Compatible servers differ in which fields and which orders of turns they take, and a model's name does not tell: it
//! may be deployed under any name. So flowc sends the usual request first. If the server rejects it in words that point
//! to an adjustment, and that adjustment changes the request, flowc sends the changed request. Each adjustment is tried
//! at most once in a call. Those that led to an answer are remembered for the model, so only the first call pays.

/// One change to the way in which a request is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Adjustment {
    /// Use `max_completion_tokens` in place of `max_tokens`, or the other way round.
    OtherTokenField,
    /// Ask for `json_object` in place of `json_schema`, and show the schema in the system prompt.
    JsonMode,
    /// Show the schema in the system prompt, and ask for no format.
    SchemaOnlyInPrompt,
    /// Leave out the fields that ask for usage, caching or encrypted reasoning.
    NoOptionalFields,
    /// Treat the model as the newest of its maker: it always thinks, and takes a level from `low` upwards.
    AlwaysThinks,
    /// Give each tool call an id of nine letters and digits, as Mistral demands.
    ShortCallIds,
    /// Give each assistant turn a `reasoning_content`, which DeepSeek demands even if it is empty.
    BlankReasoning,
    /// Give unsigned tool calls Google's placeholder for a thought signature.
    PlaceholderSignatures,
    /// Follow a last assistant turn with a user turn, because the server would reject or continue the assistant's.
    UserLast,
    /// Send one system turn at the start, and then let user and assistant alternate, with the user first and last.
    AlternatingRoles,
    /// Describe earlier tool calls in text, if the request declares no tools.
    CallsAsText,
    /// Leave out the model's earlier reasoning, whose signatures the server no longer accepts.
    NoEchoes,
}

/// The words with which servers reject a field that they do not know.
const UNKNOWN_FIELD: &[&str] =
    &["unsupported", "not supported", "unknown", "unrecognized", "not permitted", "not allowed", "instead"];

impl Adjustment {
    /// In the order in which they are tried: the more specific first.
    const ALL: [Adjustment; 12] = [
        Self::OtherTokenField,
        Self::JsonMode,
        Self::SchemaOnlyInPrompt,
        Self::NoOptionalFields,
        Self::AlwaysThinks,
        Self::ShortCallIds,
        Self::BlankReasoning,
        Self::PlaceholderSignatures,
        Self::UserLast,
        Self::AlternatingRoles,
        Self::CallsAsText,
        Self::NoEchoes,
    ];

    /// Whether a rejection in these lower-case words points to this adjustment.
    fn is_suggested_by(self, words: &str) -> bool {
        let has_any = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
        match self {
            Self::OtherTokenField => has_any(&["max_tokens", "max_completion_tokens"]) && has_any(UNKNOWN_FIELD),
            // A fault in one schema says nothing about the next one, so it is reported.
            Self::JsonMode | Self::SchemaOnlyInPrompt => {
                let fields = ["response_format", "response format", "json_schema", "json_object", "text.format"];
                let features = ["output format", "output_config.format", "structured output", "mime type", "json mode"];
                (has_any(&fields) || has_any(&features)) && !words.contains("invalid schema")
            }
            Self::NoOptionalFields => {
                has_any(&["stream_options", "include_usage", "cache_control", "'include'", "content is not supported"])
            }
            Self::AlwaysThinks => {
                let settings = ["thinking.type", "adaptive", "between_tools", "budget", "level", "disabled", "enabled"];
                words.contains("thinking") && has_any(&settings) && !has_any(&["block", "max_tokens"])
            }
            Self::ShortCallIds => has_any(&["tool call id", "tool_call_id"]) && has_any(&["length of 9", "length 9"]),
            Self::BlankReasoning => words.contains("reasoning_content") && has_any(&["passed back", "missing"]),
            Self::PlaceholderSignatures => words.contains("thought_signature") && words.contains("missing"),
            Self::UserLast => {
                has_any(&["prefill", "last role", "last message", "last turn", "at the end", "end with", "ending with"])
            }
            Self::AlternatingRoles => {
                has_any(&["alternat", "role", "user message", "user turn", "user query", "system message"])
            }
            Self::CallsAsText => has_any(&["tool", "function"]),
            Self::NoEchoes => {
                has_any(&["signature", "thinking", "reasoning", "encrypted", "extra_content"]) || has_any(UNKNOWN_FIELD)
            }
        }
    }
}

/// A set of adjustments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Adjustments(u16);

impl Adjustments {
    pub(super) fn has(self, adjustment: Adjustment) -> bool {
        self.0 & (1 << adjustment as u16) != 0
    }

    pub(super) fn with(self, adjustment: Adjustment) -> Adjustments {
        Adjustments(self.0 | (1 << adjustment as u16))
    }

    /// The adjustments outside this set to which a rejection in these words points.
    pub(super) fn suggested_by(self, words: &str) -> impl Iterator<Item = Adjustment> + use<> {
        let words = words.to_lowercase();
        Adjustment::ALL.into_iter().filter(move |&next| !self.has(next) && next.is_suggested_by(&words))
    }

    /// Those that are facts about the model. A rejected signature is a fact about one conversation only.
    pub(super) fn lasting(self) -> Adjustments {
        Adjustments(self.0 & !(1 << Adjustment::NoEchoes as u16))
    }
}
