//! Recognises the errors in which a model's server says that the request does not fit in the model's context.
//!
//! The VM responds to such an error by dropping old turns and calling the model again, so it must be told from other
//! errors. Servers share no status or code for it: it comes as a 400, 413, 422 or 500, or inside a stream. So this module
//! matches phrases in the error's text. Two other errors use similar phrases and must not match, since a shorter
//! conversation would not fix them: a rate limit on tokens, and a `maxTokens` that is larger than the model allows.

use flowc_vm::protocol::ErrorReason;
use flowc_vm::{Answer, Request, Value, View};

/// The fields in which servers and gateways explain an error. Other fields may quote the user's own messages.
const EXPLAINING_FIELDS: &str =
    "error errors message msg detail code type error_type param metadata raw innererror inner_error";

const RATE_LIMITS: &[&str] =
    &["rate limit", "ratelimit", "per min", "per hour", "per day", "(tpm)", "quota", "throttl", "please wait"];
const OUTPUT_SETTINGS: &[&str] =
    &["max tokens", "maxtokens", "max completion tokens", "output tokens", "maxoutputtokens", "max new tokens"];
const INPUTS: &[&str] = &["input", "prompt", "message", "conversation"];
const CONTEXTS: &[&str] = &[
    "context length",
    "context window",
    "contextwindow",
    "context size",
    "context limit",
    "model length",
    "max model len",
    "sequence length",
    "max seq len",
    "n ctx",
];
const EXCESSES: &[&str] =
    &["exceed", "too long", "too large", "too many", "overflow", "greater than", "longer than", "larger than"];
const SHORTAGES: &[&str] = &["not enough", "not fit", "reached", "is full", "is only"];

/// Phrases that need no other evidence.
const PHRASES: &[&str] = &[
    "maximum context length",
    "maximum prompt length",
    "context overflow",
    "context is full",
    "reduce the length of the messages",
    "too many tokens",
    "too many total text bytes",
    "tokens limit reached",
    "exceeded model token limit",
    "prompt exceeds max length",
    "more than max tokens allowed",
    "reduce the input",
    // "Too long", as Chinese providers write it.
    "超长",
    "range of input length",
    "request exceeds the maximum size",
    "payload size exceeds",
    "inputs tokens + max new tokens",
    "inputs must have less than",
];

/// Whether an error says that the context is full. `text` explains the error, and `max_tokens` is the node's setting.
pub fn is_reported(status: Option<u16>, text: &str, max_tokens: Option<u64>) -> bool {
    // Codes such as `context_length_exceeded` then read like sentences. TGI starts each of its errors with "input".
    let text = text.to_lowercase().replace('_', " ").replace('`', "").replace("input validation error", "");
    let has_any = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
    // A request that is larger than a whole minute's allowance of tokens is refused however long one waits.
    let limit_and_request = number_after(&text, ": limit ").zip(number_after(&text, ", requested "));
    if text.contains("request too large") && limit_and_request.is_some_and(|(limit, request)| request > limit) {
        return max_tokens.zip(limit_and_request).is_none_or(|(output, (limit, _))| output < limit);
    }
    if matches!(status, Some(401 | 402 | 429)) || has_any(RATE_LIMITS) {
        return false;
    }
    // vLLM subtracts the prompt from the context, and then complains about the negative rest.
    if status == Some(413) || text.contains("max tokens must be at least 1, got -") {
        return true;
    }
    let blames_only_output = has_any(OUTPUT_SETTINGS) && !has_any(INPUTS) && !has_any(&["tokens in request"]);
    let no_prompt_could_fit = max_tokens.zip(stated_context(&text)).is_some_and(|(output, all)| output >= all);
    if blames_only_output || no_prompt_could_fit {
        return false;
    }
    let is_too_long = |subject: &str| {
        let endings = ["too long", "is too long", "are too long", "too large", "is too large", "length exceed"];
        endings.iter().any(|ending| text.contains(&format!("{subject} {ending}")))
    };
    has_any(PHRASES)
        || has_any(CONTEXTS) && (has_any(EXCESSES) || has_any(SHORTAGES))
        || has_any(INPUTS) && has_any(EXCESSES) && has_any(&["tokens", "token count", "token limit"])
        || INPUTS.iter().chain(&["messages", "request", "entity", "payload", "body"]).copied().any(is_too_long)
        || text.contains("above max length") && has_any(&["content'", "output'", "'messages'", "'input'"])
}

/// The size of the context in tokens, if the error states it.
fn stated_context(text: &str) -> Option<u64> {
    let openings = ["maximum context length is ", "maximum context length of ", "max new tokens must be <= "];
    openings.into_iter().find_map(|opening| number_after(text, opening))
}

fn number_after(text: &str, opening: &str) -> Option<u64> {
    let (_, rest) = text.split_once(opening)?;
    rest.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
}

/// The texts that explain the error in this body, one on each line.
pub fn explanation(body: &Value) -> String {
    let parts: Vec<String> = match body.view() {
        View::Text(text) => return text.to_owned(),
        View::Array(items) => items.iter().map(explanation).collect(),
        View::Object(fields) => {
            let explains = |name: &str| EXPLAINING_FIELDS.split(' ').any(|field| field.eq_ignore_ascii_case(name));
            fields.iter().filter(|(name, _)| explains(name)).map(|(_, value)| explanation(value)).collect()
        }
        _ => Vec::new(),
    };
    parts.join("\n")
}

/// Marks an error from an embedder's own model as a full context, if it has no reason yet and its text reports one.
pub fn classify(request: &Request, answer: Answer) -> Answer {
    let Some((model, error)) = request.as_model().zip(answer.as_error().filter(|error| !error.has_reason())) else {
        return answer;
    };
    let status = error.status().and_then(|status| status.try_into().ok());
    let body = error.details().get("body").map(explanation).unwrap_or_default();
    let text = format!("{}\n{}\n{body}", error.message(), explanation(&error.details().clone().into()));
    if !is_reported(status, &text, model.max_tokens()) {
        return answer;
    }
    answer.reason(ErrorReason::ContextFull).permanent()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_servers_wording_is_recognised() {
        for text in [
            // OpenAI and Azure
            "context_length_exceeded",
            "This model's maximum context length is 8192 tokens. However, your messages resulted in 8545 tokens.",
            "Your input exceeds the context window of this model.",
            "Input tokens exceed the configured limit of 272000 tokens.",
            "Invalid 'messages[1].content': string too long.\nstring_above_max_length",
            // Anthropic and Bedrock
            "prompt is too long: 213462 tokens > 200000 maximum",
            "input length and `max_tokens` exceed context limit: 198000 + 4096 > 200000",
            "request_too_large",
            "ValidationException: Input is too long for requested model.",
            // Gemini
            "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).",
            // llama.cpp, Ollama and LM Studio
            "request (3012 tokens) exceeds the available context size (2048 tokens), try increasing it",
            "Context size has been exceeded.",
            "the input length exceeds the context length",
            "prompt too long; exceeded max context length by 120 tokens",
            "Trying to keep the first 10136 tokens when context the overflows. However, the model is loaded with context \
             length of only 7866 tokens, which is not enough.",
            "The number of tokens to keep from the initial prompt is greater than the context length.",
            // vLLM and TGI
            "'max_tokens' is too large: 2000. This model's maximum context length is 4096 tokens and your request has \
             2104 input tokens",
            "The decoder prompt (length 5000) is longer than the maximum model length of 4096.",
            "max_tokens must be at least 1, got -186.",
            "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096. Given: 4000 `inputs` tokens",
            "Input validation error: `inputs` must have less than 1024 tokens. Given: 1500",
            // Mistral, Groq, xAI, OpenRouter and DeepSeek
            "Prompt contains 40000 tokens and 0 draft tokens, too large for model with 32768 maximum context length",
            "Please reduce the length of the messages or completion.",
            "This model's maximum prompt length is 131072 but the request contains 537812 tokens.",
            "This endpoint's maximum context length is 8192 tokens. However, you requested about 9000 tokens (7000 of \
             text input, 2000 in the output).",
            "Request too large for model `x` on tokens per minute (TPM): Limit 6000, Requested 9000",
            // Z.ai
            "Prompt exceeds max length",
            "Prompt 超长",
            "tokens in request more than max tokens allowed",
            // Vertex AI
            "the input token count is 40000 but model only supports up to 32768. Reduce the input token count",
            // LiteLLM and a web server in front of a model
            "litellm.ContextWindowExceededError: litellm.BadRequestError",
            "<title>413 Request Entity Too Large</title>",
        ] {
            for status in [None, Some(400), Some(500)] {
                assert!(is_reported(status, text, Some(2000)), "{text}");
            }
        }
        assert!(is_reported(Some(413), "", None));
    }

    #[test]
    fn errors_that_a_shorter_conversation_does_not_cure_are_not() {
        for text in [
            "Rate limit reached on tokens per min (TPM): Limit 6000, Used 5000, Requested 2000",
            "This request would exceed the rate limit for your organization of 30,000 input tokens per minute.",
            "ThrottlingException: Too many tokens, please wait before trying again.",
            "max_tokens is too large: 50000. This model supports at most 16384 completion tokens.",
            "max_tokens: 100000 > 64000, which is the maximum allowed number of output tokens",
            "`max_tokens` must be less than or equal to `8192`, the maximum value for `max_tokens` is less than the \
             `context_window` for this model",
            "The maximum tokens you requested exceeds the model limit of 4096",
            "Input validation error: `max_new_tokens` must be <= 1024. Given: 50000",
            "This model's maximum context length is 4096 tokens. However, you requested 50010 tokens (10 in the \
             messages, 50000 in the completion).",
            "Invalid 'messages[2].tool_calls[0].id': string too long.\nstring_above_max_length",
            "context deadline exceeded",
            "The request took too long.",
        ] {
            assert!(!is_reported(Some(400), text, Some(50_000)), "{text}");
        }
        assert!(!is_reported(Some(413), "Request too large\nrate_limit_exceeded", None));
        assert!(!is_reported(Some(429), "Too many tokens", None));
    }

    #[test]
    fn a_quoted_message_is_not_part_of_the_explanation() {
        let body = r#"{"detail": [{"msg": "Field required", "input": {"content": "my prompt is too long"}}]}"#;
        assert_eq!(explanation(&Value::from_json(body).unwrap()), "Field required");
    }
}
