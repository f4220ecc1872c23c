//! Provider data that must be sent back with a tool call: signed or encrypted reasoning, and fields unknown to flowc.
//!
//! Many providers reject a conversation if the reasoning that led to a tool call is missing from it. The VM knows
//! nothing of this, so the data travels in the call's `echo` field, which is saved with the run and stays in the
//! transcript. An echo names the protocol and the model that produced it, and is sent to no other, since any other
//! would reject it.

use flowc_vm::{Object, Value};

use super::choice::Protocol;
use super::json::{Fields, non_empty_list, non_empty_object, object};

/// The parts of a model's turn that go back with one of its tool calls. Each codec decides what to put in them.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Echo {
    /// The blocks of the turn that came between the previous call and this one.
    pub(super) before: Vec<Value>,
    /// The blocks that came after this call, if it is the last.
    pub(super) after: Vec<Value>,
    /// Fields of the call itself.
    pub(super) call: Object,
    /// Fields of the message that holds the calls.
    pub(super) message: Object,
    /// A hash of the conversation that led to the call. Anthropic ties thinking blocks to that conversation.
    pub(super) prefix: Option<String>,
}

impl Echo {
    /// The stored form, or `None` if there is nothing to send back.
    pub(super) fn store(self, protocol: Protocol, model: &str) -> Option<Object> {
        (self != Echo::default()).then(|| {
            object! {
                "protocol" => protocol.name(),
                "model" => model,
                "prefix" => self.prefix,
                "before" => non_empty_list(self.before),
                "after" => non_empty_list(self.after),
                "call" => non_empty_object(self.call),
                "message" => non_empty_object(self.message),
            }
        })
    }

    /// Reads the stored form. It is empty unless this protocol and model made it.
    pub(super) fn load(stored: &Value, protocol: Protocol, model: &str) -> Echo {
        if stored.get("protocol").is_none() {
            return Echo::load_first_format(stored, protocol);
        }
        if stored.text_at("protocol") != protocol.name() || stored.text_at("model") != model {
            return Echo::default();
        }
        Echo {
            before: stored.items_at("before").to_vec(),
            after: stored.items_at("after").to_vec(),
            call: stored.object_at("call"),
            message: stored.object_at("message"),
            prefix: stored.at("prefix").as_str().map(str::to_owned),
        }
    }

    /// Runs that flowc 0.1 stored have `{PROVIDER: [{signature} | {reasoning} | {block}]}`.
    fn load_first_format(stored: &Value, protocol: Protocol) -> Echo {
        let all = |provider, kind| stored.items_at(provider).iter().filter_map(move |part| part.get(kind)).cloned();
        let mut echo = Echo::default();
        match protocol {
            Protocol::Chat => {
                echo.message = object! {
                    "reasoning_content" => all("openai", "reasoning").next(),
                    "reasoning_details" => non_empty_list(all("openai", "block").collect::<Vec<_>>()),
                };
            }
            Protocol::Anthropic => {
                // The nth signature belongs to the nth text of reasoning.
                let mut thoughts = all("anthropic", "reasoning");
                for part in stored.items_at("anthropic") {
                    echo.before.extend(part.get("block").cloned());
                    if let Some(signature) = part.get("signature").cloned() {
                        let thinking = thoughts.next().unwrap_or_else(|| "".into());
                        let block = object! {"type" => "thinking", "thinking" => thinking, "signature" => signature};
                        echo.before.push(block.into());
                    }
                }
            }
            Protocol::Gemini => echo.call = object! {"thoughtSignature" => all("gemini", "signature").next()},
            Protocol::Responses => {}
        }
        echo
    }
}
