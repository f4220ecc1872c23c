//! The schema of each node type.
//!
//! Each row of the `nodes!` table gives a type's name, its documentation, the groups of fields that it shares with
//! similar types, and its own fields. Every type also has the `COMMON` fields. The crate's documentation lists the
//! steps for adding a node type.

use super::Kind::*;
use super::agent::*;
use super::records::*;
use super::{COUNT, Field, Keys, MAX_MILLISECONDS, RecordSchema, optional, required};

static COMMON: [Field; 7] = [
    required("type", Text, "Which node this is."),
    optional(
        "description",
        Text,
        "For people and editors. On a `start` node, it also describes the entry to a model that may call it.",
    ),
    optional("position", Data, "Where an editor draws it."),
    optional("allow", List(&Warning), "Codes of warnings to silence at this node."),
    optional("onError", Edge, "The node to go to if this one fails. It reads the error as `exc`."),
    optional("static", List(&Record(&STATIC)), "Locals that are computed after the node."),
    optional("global", Record(&GLOBAL), "Lets it take over from any `ask` of the file."),
];

static VARIABLES: super::Kind = Record(&VARIABLE);

const NEXT: Field = optional("next", Edge, "The following node. Without it, the flow ends.");
const EXTRACT: Field = optional("extract", List(&VARIABLES), "Locals that are taken from the result.");

const NO_NEXT: &[Field] = &[];
const HAS_NEXT: &[Field] = &[NEXT];
const GIVES_RESULT: &[Field] = &[NEXT, EXTRACT];
const WAITS: &[Field] = &[
    NEXT,
    EXTRACT,
    optional("timeoutMs", Whole(1, MAX_MILLISECONDS), "The time allowed for each attempt."),
    optional("retry", Record(&RETRY), "Makes the request again after an error."),
];

const BODY: Field = optional("body", Edge, "The node for each element. An edge to `<id>.continue` takes the next.");
const FLOW_NAME: Field = required("flowName", Entry, "The entry to run, as `<Controller>-<label>`.");
const ARGS: Field = optional("args", Map(Keys::Parameters, &Dynamic), "Values for the entry's `params`.");
const MAX_CONCURRENCY: Field =
    optional("maxConcurrency", COUNT, "The maximum number of branches that run at once. The default is 64.");
const ON_BRANCH_ERROR: Field = optional(
    "onBranchError",
    Choice(&["fail", "collect"]),
    "`collect` lets all branches finish, with `error` set in those that failed.",
);

macro_rules! nodes {
    ($($article:literal $name:literal $doc:literal $($shared:ident)+ [$($own:tt)*];)*) => {
        pub(crate) static NODES: &[RecordSchema] = &[$(RecordSchema {
            name: $name,
            what: concat!($article, " `", $name, "` node"),
            doc: $doc,
            groups: &[&[$($own)*], $($shared,)+ &COMMON],
        },)*];
    };
}

nodes! {
    "a" "start" "An entry, at which the host or another flow begins." HAS_NEXT [
        required("label", Text, "The entry is called `<Controller>-<label>`."),
        optional("input", List(&Record(&VARIABLE)), "The dictionary keys that the flow expects."),
        optional("params", List(&Record(&VARIABLE)), "Its arguments, which expressions read by name."),
    ];
    "an" "end" "Ends the flow." NO_NEXT [
        optional("return", Dynamic, "The value for the caller, or the run's result."),
        optional("terminate", Boolean, "Whether the whole run ends, from any depth."),
    ];
    "an" "assignment" "Sets keys of the dictionary, in order." HAS_NEXT [
        required("pairs", Map(Keys::Free, &Template), "Each key, with its value."),
    ];
    "a" "var" "Sets variables, or elements of them, in order." HAS_NEXT [
        required("set", Map(Keys::Targets, &Dynamic), "Each target, such as `total` or `conv.rows[0]`, with its value."),
    ];
    "a" "condition" "Branches on a condition." NO_NEXT [
        required("expression", Condition, "The test, such as `${dictionary.score} > 25`."),
        optional("onTrue", Edge, "The node to go to if it holds."),
        optional("onFalse", Edge, "The node to go to if it does not."),
    ];
    "a" "switch" "Takes the first case that holds, and otherwise `next`." HAS_NEXT [
        required("cases", List(&Record(&CASE)), "The tests, each with the node that it leads to."),
    ];
    "a" "loop" "Iterates over an array in the dictionary." HAS_NEXT [
        required("readFrom", Reference, "Where the array is, such as `dictionary.rows`."),
        required("setTo", Reference, "Where each element is put."),
        BODY,
    ];
    "a" "for" "Iterates over an array, with each element in a local." HAS_NEXT [
        required("each", Text, "The local that receives each element."),
        required("in", Dynamic, "The array."),
        BODY,
    ];
    "a" "runFlow" "Calls an entry. What it returns is the result." GIVES_RESULT [FLOW_NAME, ARGS];
    "a" "jumpFlow" "Continues at another entry, and does not return." NO_NEXT [FLOW_NAME, ARGS];
    "a" "parallel" "Runs several flows at once. The result is their final dictionaries." GIVES_RESULT [
        required("branches", List(&Record(&BRANCH)), "The flows to run."),
        optional("assignTo", Reference, "Where in the dictionary the result is put."),
        MAX_CONCURRENCY,
        ON_BRANCH_ERROR,
    ];
    "a" "parallelContext" "Runs a clone of one flow for each element of an array." GIVES_RESULT [
        FLOW_NAME,
        required("contextCollection", Reference, "The array. Each clone's final dictionary replaces its element."),
        ARGS,
        MAX_CONCURRENCY,
        ON_BRANCH_ERROR,
    ];
    "an" "agent" "Calls a language model. Its answer is the result." MODEL_SETTINGS WAITS [
        optional("prompts", List(&Record(&PROMPT)), "The messages for the model."),
        optional("toolChoice", Text, "`auto`, `none`, `required` or the name of a tool. A call is forced only in the first round."),
        optional("fallback", List(&RecordOr(&FALLBACK, &Text)), "Models to try when one is down or over its quota, as `provider/model`. A name alone stays at the node's server."),
        optional(
            "history",
            RecordOr(&HISTORY, &Choice(&["true", "read", "false"])),
            "Whether it reads and extends the transcript, or only reads it; or limits on how much of it is sent.",
        ),
        optional("say", Boolean, "Whether the answer is output. The default is true when `history` is."),
        optional("tools", List(&RecordOr(&AGENT_TOOL, &Entry)), "What the model may call: entries, the host's tools and handoffs."),
        optional("maxToolRounds", COUNT, "The maximum number of rounds of tool calls. The default is 10."),
        optional("sessionId", Template, "Replaces the run's session id, and so the transcript."),
        optional("requestId", Template, "Replaces the run's request id."),
        optional("assignTo", Reference, "Where the answer is put."),
    ];
    "a" "script" "Runs a JavaScript module. What its `exec` returns is the result." WAITS [
        optional("file", Text, "The module's path from this file. Give this or `code`."),
        optional("code", Text, "The module's text."),
        optional("pairs", Map(Keys::Free, &Template), "Its arguments, which `exec` gets as `props`."),
        optional("writes", List(&Text), "The dictionary keys that it sets."),
    ];
    "a" "tool" "Calls a function of the host or of an MCP server." WAITS [
        required("name", Text, "The tool's name."),
        optional("args", Dynamic, "Its arguments."),
    ];
    "an" "http" "Makes an HTTP request. The response's body is the result." WAITS [
        optional("method", Template, "The default is `POST` with a body, and otherwise `GET`."),
        required("url", Template, "Each value put into it is percent-encoded, except one at its start."),
        optional("query", Map(Keys::Free, &Template), "The query's parameters. A value may be `{secret: NAME}`."),
        optional("headers", Map(Keys::Free, &RecordOr(&SECRET, &Template)), "Each is text or `{secret: NAME}`."),
        optional("json", Dynamic, "A JSON body. A value in it may be `{secret: NAME}`."),
        optional("form", Map(Keys::Free, &Template), "The fields of a URL-encoded body. A value may be `{secret: NAME}`."),
        optional("text", Template, "A body that is sent as it stands, with the `Content-Type` in `headers`."),
        optional("multipart", Map(Keys::Free, &Dynamic), "The parts of a multipart body: text, files or secrets."),
        optional("file", Dynamic, "A file value, whose content is the whole body."),
        optional("fullResponse", Boolean, "Whether the result is `{status, headers, body}`, and not just the body."),
    ];
    "an" "ask" "Waits for a person. The reply is the result." WAITS [
        required("prompt", Template, "The question."),
        optional("to", Text, "Who answers. Without it, the user does."),
        optional("data", Dynamic, "Passed to whoever shows the question."),
    ];
    "a" "say" "Outputs text to the user." HAS_NEXT [required("text", Template, "The text.")];
    "a" "fail" "Raises a `Failure`." NO_NEXT [required("message", Template, "What went wrong.")];
}
