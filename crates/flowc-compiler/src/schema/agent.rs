//! The schemas of the maps inside an `agent` node, and of the model settings that the node shares with some of them.

use super::Kind::*;
use super::{COUNT, Field, Keys, RecordSchema, optional, required};

/// The fields that choose a model and are passed on to it.
pub(crate) const MODEL_SETTINGS: &[Field] = &[
    optional("provider", Text, "`openai`, `anthropic` or `gemini`."),
    optional("model", Text, "The model's name at that provider."),
    optional("temperature", Number(f64::INFINITY), "Passed on to the model."),
    optional("topP", Number(1.0), "Passed on to the model."),
    optional("maxTokens", COUNT, "The maximum length of the answer, in tokens."),
    optional("effort", Text, "How much the model should reason."),
    optional("seed", Whole(0, u32::MAX as u64), "Makes sampling repeatable, as far as the provider can."),
    optional("stop", List(&Text), "Texts at which the model stops writing."),
    optional(
        "baseUrl",
        Text,
        "The address of the model's server. The provider's key from the environment is not sent there.",
    ),
    optional("apiKey", Record(&API_KEY), "The key for the model's server, as `{secret: NAME}`."),
    optional("options", Map(Keys::Free, &Data), "Further fields for the body of the provider's request."),
];

/// The values of `toolChoice` that are not the name of a tool.
pub(crate) const TOOL_CHOICES: [&str; 3] = ["auto", "none", "required"];

pub(crate) static API_KEY: RecordSchema = RecordSchema {
    name: "apiKey",
    what: "an API key",
    doc: "A key that the host fills in, so that it never enters the run.",
    groups: &[&[required("secret", Text, "The secret's name. `flowc run` reads that environment variable.")]],
};

pub(crate) static FALLBACK: RecordSchema = RecordSchema {
    name: "fallback",
    what: "a fallback model",
    doc: "A model to try when the one before is down or over its quota.",
    groups: &[MODEL_SETTINGS],
};

pub(crate) static HISTORY: RecordSchema = RecordSchema {
    name: "history",
    what: "a history limit",
    doc: "How much of the transcript is sent to the model.",
    groups: &[&[
        optional("maxTurns", COUNT, "The maximum number of turns to send, including the current one."),
        optional("maxTokens", COUNT, "The maximum size of those turns, in estimated tokens."),
        optional("summarize", RecordOr(&SUMMARIZER, &Boolean), "Whether a model folds older turns into a summary."),
        optional("readOnly", Boolean, "Whether the node only reads the transcript, as with `history: read`."),
    ]],
};

pub(crate) static SUMMARIZER: RecordSchema = RecordSchema {
    name: "summarizer",
    what: "a summarizer",
    doc: "The model call that writes the summary. By default it goes to the node's own model.",
    groups: &[
        &[optional("prompt", Text, "The instructions for writing the summary, as literal text.")],
        MODEL_SETTINGS,
    ],
};

pub(crate) static AGENT_TOOL: RecordSchema = RecordSchema {
    name: "agentTool",
    what: "a tool",
    doc: "Something that the model may call. Give one of `entry`, `tool` and `handoff`.",
    groups: &[&[
        optional("entry", Entry, "An entry that runs and returns its result to the model."),
        optional(
            "tool",
            Text,
            "A function of the host or a tool of an MCP server. `server/*` gives all of a server's.",
        ),
        optional("handoff", Entry, "An entry to which the model may pass the conversation."),
        optional("approve", Text, "Who must approve each call. `user` asks the user of the conversation."),
    ]],
};

pub(crate) static PROMPT: RecordSchema = RecordSchema {
    name: "prompt",
    what: "a prompt",
    doc: "One message for the model.",
    groups: &[&[
        required(
            "role",
            Choice(&["system", "user", "assistant", "history"]),
            "`history` marks where the transcript goes.",
        ),
        optional("content", Template, "The text. Every role but `history` needs this or `file`."),
        optional("file", Text, "The path, from this file, of a template file that has the text."),
        optional("attach", Dynamic, "A file or a list of files to send with the text."),
    ]],
};
