//! The events of each provider's stream. Every whole answer reports 11 tokens in, of which 5 were cached, and 7 out.

use flowc_host::ModelProvider;
use serde_json::{Value as Json, json};

use self::Protocol::{Anthropic, Gemini, OpenAi};
use crate::server::Response;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protocol {
    OpenAi,
    Anthropic,
    Gemini,
}

pub const ALL: [Protocol; 3] = [OpenAi, Anthropic, Gemini];

impl Protocol {
    pub fn pick<T>(self, openai: T, anthropic: T, gemini: T) -> T {
        match self {
            OpenAi => openai,
            Anthropic => anthropic,
            Gemini => gemini,
        }
    }

    pub fn name(self) -> &'static str {
        self.pick("openai", "anthropic", "gemini")
    }

    pub fn provider(self) -> ModelProvider {
        self.name().parse().unwrap()
    }

    pub fn event(self, data: Json) -> String {
        match self {
            OpenAi => format!("data: {data}\n\n"),
            Anthropic => format!("event: {}\ndata: {data}\n\n", data["type"].as_str().unwrap()),
            Gemini => format!("data: {data}\r\n\r\n"),
        }
    }

    /// A stream up to the end of its text.
    pub fn opening(self, pieces: &[&str]) -> Vec<String> {
        let deltas = pieces.iter().map(|text| json!({"type": "text_delta", "text": text}));
        match self {
            OpenAi => pieces.iter().map(|text| delta(json!({"content": text, "refusal": null}))).collect(),
            Anthropic => [vec![message_start()], block(0, json!({"type": "text", "text": ""}), deltas)].concat(),
            Gemini => pieces.iter().map(|text| part(json!({"text": text}))).collect(),
        }
    }

    /// The rest of it, whose last event is the terminator.
    pub fn closing(self, reason: &str) -> Vec<String> {
        match self {
            OpenAi => vec![
                self.event(json!({"choices": [{"delta": {}, "finish_reason": reason}], "usage": null})),
                self.event(json!({"choices": [], "usage": {"prompt_tokens": 11, "completion_tokens": 7,
                    "prompt_tokens_details": {"cached_tokens": 5}}})),
                "data: [DONE]\n\n".to_owned(),
            ],
            Anthropic => vec![
                self.event(
                    json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 7}}),
                ),
                self.event(json!({"type": "message_stop"})),
            ],
            Gemini => vec![self.event(json!({
                "candidates": [{"finishReason": reason}],
                "usageMetadata": {"promptTokenCount": 11, "candidatesTokenCount": 4, "thoughtsTokenCount": 3,
                    "cachedContentTokenCount": 5},
            }))],
        }
    }

    pub fn whole(self, pieces: &[&str]) -> Vec<String> {
        [self.opening(pieces), self.closing(self.pick("stop", "end_turn", "STOP"))].concat()
    }

    pub fn says(self, pieces: &[&str]) -> Response {
        Response::stream(&self.whole(pieces))
    }

    /// Thinks, and then calls tools, each given by its name and the JSON of its arguments.
    pub fn calls(self, calls: &[(&str, &str)]) -> Response {
        let thinking = [
            json!({"type": "thinking_delta", "thinking": "hm"}),
            json!({"type": "signature_delta", "signature": "sig"}),
        ];
        let mut events = match self {
            OpenAi => vec![delta(json!({"reasoning_content": "hm"}))],
            Anthropic => [
                vec![message_start()],
                block(0, json!({"type": "thinking", "thinking": ""}), thinking),
                block(1, json!({"type": "redacted_thinking", "data": "sealed"}), []),
            ]
            .concat(),
            Gemini => vec![part(json!({"text": "hm", "thought": true}))],
        };
        for (index, (name, arguments)) in calls.iter().enumerate() {
            let (id, (first, second)) = (format!("c{index}"), arguments.split_at(arguments.len() / 2));
            events.extend(match self {
                OpenAi => [
                    json!({"index": index, "id": id, "type": "function", "function": {"name": name, "arguments": first}}),
                    json!({"index": index, "function": {"arguments": second}}),
                ]
                .map(|call| delta(json!({"tool_calls": [call]})))
                .to_vec(),
                Anthropic => block(
                    index + 2,
                    json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
                    [first, second].map(|half| json!({"type": "input_json_delta", "partial_json": half})),
                ),
                Gemini => {
                    let mut call = json!({"functionCall": {"name": name, "args": arguments.parse::<Json>().ok()}});
                    if index == 0 {
                        call["thoughtSignature"] = "sig".into();
                    }
                    vec![part(call)]
                }
            });
        }
        Response::stream(&[events, self.closing(self.pick("tool_calls", "tool_use", "STOP"))].concat())
    }

    /// An error as a response's body, which is also its form as an event.
    pub fn error(self, status: u16, kind: &str, message: &str) -> Json {
        self.pick(
            json!({"error": {"message": message, "type": kind, "code": null}}),
            json!({"type": "error", "error": {"type": kind, "message": message}}),
            json!({"error": {"code": status, "message": message}}),
        )
    }
}

/// A Chat Completions stream of these deltas.
pub fn deltas(deltas: impl IntoIterator<Item = Json>, reason: &str) -> Response {
    Response::stream(&deltas.into_iter().map(delta).chain(OpenAi.closing(reason)).collect::<Vec<_>>())
}

pub fn delta(delta: Json) -> String {
    OpenAi.event(json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}], "usage": null}))
}

pub fn part(part: Json) -> String {
    Gemini.event(json!({
        "candidates": [{"content": {"role": "model", "parts": [part]}}],
        "usageMetadata": {"promptTokenCount": 11},
    }))
}

fn message_start() -> String {
    let usage = json!({"input_tokens": 6, "cache_read_input_tokens": 5, "output_tokens": 1});
    Anthropic.event(json!({"type": "message_start", "message": {"role": "assistant", "usage": usage}}))
}

pub fn block(index: usize, start: Json, deltas: impl IntoIterator<Item = Json>) -> Vec<String> {
    let mut events = vec![json!({"type": "content_block_start", "index": index, "content_block": start})];
    events.push(json!({"type": "ping"}));
    events
        .extend(deltas.into_iter().map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})));
    events.push(json!({"type": "content_block_stop", "index": index}));
    events.into_iter().map(|event| Anthropic.event(event)).collect()
}
