//! Workarounds for servers that reject the usual form of a request.
//!
//! Compatible servers differ in which fields and which orders of turns they accept. A model's name does not show this,
//! since a model may be deployed under any name. So flowc sends the usual request first. If the server's error text
//! suggests a workaround, and that workaround changes the request, flowc sends the changed request. Each workaround is
//! tried at most once in a call. Those that led to an answer are remembered for the model, so only the first call pays
//! for the extra requests.

/// One way to write a request that is equivalent, or as nearly so as the server allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Workaround {
    /// Declare only the tool that `toolChoice` names and require a call, because the server takes no name.
    OnlyChosenTool,
    /// Ask for a tool call in the system prompt, because the model cannot be forced to make one.
    ToolChoiceInPrompt,
    /// Leave out the `stop` texts, which flowc applies itself too.
    NoStop,
    /// For a fallback model only, leave out `temperature` and `topP`, which were chosen for another model.
    NoFallbackSampling,
    /// For a fallback model only, leave out `effort`.
    NoFallbackEffort,
    /// Use `max_completion_tokens` in place of `max_tokens`, or the other way round.
    OtherTokenField,
    /// Ask for `json_object` in place of `json_schema`, and show the schema in the system prompt.
    JsonMode,
    /// Show the schema in the system prompt, and ask for no format.
    SchemaOnlyInPrompt,
    /// Leave out the fields that ask for usage, caching or encrypted reasoning.
    NoOptionalFields,
    /// Treat the model as the newest from its provider: it always thinks, and takes a level from `low` upwards.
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
    /// Replace the files of earlier turns and of tool results with notes, in case the model cannot read one of them.
    OnlyEssentialFiles,
}

/// The phrases with which servers reject a field that they do not know.
const UNKNOWN_FIELD: &[&str] =
    &["unsupported", "not supported", "unknown", "unrecognized", "not permitted", "not allowed", "instead"];

impl Workaround {
    /// In the order in which they are tried: the more specific first.
    const ALL: [Workaround; 18] = [
        Self::OnlyChosenTool,
        Self::ToolChoiceInPrompt,
        Self::NoStop,
        Self::NoFallbackSampling,
        Self::OtherTokenField,
        Self::JsonMode,
        Self::SchemaOnlyInPrompt,
        Self::NoOptionalFields,
        Self::AlwaysThinks,
        Self::NoFallbackEffort,
        Self::ShortCallIds,
        Self::BlankReasoning,
        Self::PlaceholderSignatures,
        Self::UserLast,
        Self::AlternatingRoles,
        Self::CallsAsText,
        Self::NoEchoes,
        Self::OnlyEssentialFiles,
    ];

    /// Whether the text of a rejection, in lower case, suggests this workaround.
    fn is_suggested_by(self, text: &str) -> bool {
        let has_any = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
        match self {
            Self::OnlyChosenTool | Self::ToolChoiceInPrompt => has_any(&["tool_choice", "tool choice"]),
            Self::NoStop => has_any(&["'stop'", "\"stop", "`stop`", ": stop", "stop_sequences", "stopsequences"]),
            Self::NoFallbackSampling => has_any(&["temperature", "top_p", "topp"]),
            Self::NoFallbackEffort => has_any(&["effort", "does not support thinking"]),
            // Servers have no common words for a file that they cannot read, so this is the last resort.
            Self::OnlyEssentialFiles => true,
            Self::OtherTokenField => has_any(&["max_tokens", "max_completion_tokens"]) && has_any(UNKNOWN_FIELD),
            // An invalid schema does not show that the server lacks the feature, so that error is reported.
            Self::JsonMode | Self::SchemaOnlyInPrompt => {
                let fields = ["response_format", "response format", "json_schema", "json_object", "text.format"];
                let features = ["output format", "output_config.format", "structured output", "mime type", "json mode"];
                (has_any(&fields) || has_any(&features)) && !text.contains("invalid schema")
            }
            Self::NoOptionalFields => {
                has_any(&["stream_options", "include_usage", "cache_control", "'include'", "content is not supported"])
            }
            Self::AlwaysThinks => {
                let settings = ["thinking.type", "adaptive", "between_tools", "budget", "level", "disabled", "enabled"];
                text.contains("thinking") && has_any(&settings) && !has_any(&["block", "max_tokens"])
            }
            Self::ShortCallIds => has_any(&["tool call id", "tool_call_id"]) && has_any(&["length of 9", "length 9"]),
            Self::BlankReasoning => text.contains("reasoning_content") && has_any(&["passed back", "missing"]),
            Self::PlaceholderSignatures => text.contains("thought_signature") && text.contains("missing"),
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

/// A set of workarounds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Workarounds(u32);

impl Workarounds {
    pub(super) fn has(self, workaround: Workaround) -> bool {
        self.0 & (1 << workaround as u32) != 0
    }

    pub(super) fn with(self, workaround: Workaround) -> Workarounds {
        Workarounds(self.0 | (1 << workaround as u32))
    }

    /// The workarounds that the text of a rejection suggests, and that are not in this set yet.
    pub(super) fn suggested_by(self, text: &str) -> impl Iterator<Item = Workaround> + use<> {
        let text = text.to_lowercase();
        Workaround::ALL.into_iter().filter(move |&next| !self.has(next) && next.is_suggested_by(&text))
    }

    /// The workarounds to reuse in later calls of the model. A rejected signature or file concerns only one conversation.
    pub(super) fn reusable(self) -> Workarounds {
        Workarounds(self.0 & !Workarounds::default().with(Workaround::NoEchoes).with(Workaround::OnlyEssentialFiles).0)
    }
}
