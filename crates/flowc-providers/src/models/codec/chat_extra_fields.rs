//! Reassembles the non-standard fields of a streamed Chat Completions message, such as `reasoning_content`.
//!
//! flowc does not know what these fields mean, but must send them back whole with the tool calls. Each delta brings a
//! piece. Text is joined, lists are appended and objects are merged field by field. For any other value, the last one
//! wins.

use std::collections::HashMap;

use flowc_vm::{Object, Value};

use crate::models::json::Fields;

/// The fields that are known to stream as pieces of text. Any other text that each delta repeats is a constant.
const STREAMED_TEXTS: [&str; 6] = ["reasoning_content", "reasoning", "reasoning_text", "text", "summary", "thinking"];

pub(super) fn merge(pieces: &[Object]) -> Object {
    let (mut names, mut values) = (Vec::new(), HashMap::<&str, Vec<&Value>>::new());
    for (name, value) in pieces.iter().flat_map(Object::iter).filter(|(_, value)| !value.is_null()) {
        let earlier = values.entry(name).or_default();
        if earlier.is_empty() {
            names.push(name);
        }
        earlier.push(value);
    }
    names.into_iter().map(|name| (name, merge_field(name, &values[name]))).collect()
}

/// `pieces` is not empty.
fn merge_field(name: &str, pieces: &[&Value]) -> Value {
    let last = pieces[pieces.len() - 1];
    if last.as_str().is_some() {
        let mut texts: Vec<&str> = pieces.iter().filter_map(|piece| piece.as_str()).collect();
        texts.retain(|text| !text.is_empty());
        if !STREAMED_TEXTS.contains(&name) && texts.iter().all(|text| *text == texts[0]) {
            texts.truncate(1);
        }
        texts.concat().into()
    } else if last.as_object().is_some() {
        merge_objects(pieces)
    } else if last.as_array().is_some() {
        let mut lists: Vec<&[Value]> = pieces.iter().filter_map(|piece| piece.as_array()).collect();
        lists.dedup_by(|later, earlier| later == earlier && !later.iter().any(is_reasoning_text));
        let items: Vec<&Value> = lists.into_iter().flatten().collect();
        let blocks = items.chunk_by(|earlier, later| continues(earlier, later));
        blocks.map(|block| if let [whole] = block { (*whole).clone() } else { merge_objects(block) }).collect()
    } else {
        last.clone()
    }
}

fn merge_objects(pieces: &[&Value]) -> Value {
    merge(&pieces.iter().filter_map(|piece| piece.as_object().cloned()).collect::<Vec<_>>()).into()
}

/// OpenRouter and LiteLLM stream one block of reasoning as many items of a list. Its signature comes last, and is valid
/// only for the joined text.
fn continues(earlier: &Value, later: &Value) -> bool {
    is_reasoning_text(earlier)
        && earlier.text_at("signature").is_empty()
        && ["type", "index"].iter().all(|field| earlier.at(field) == later.at(field))
}

fn is_reasoning_text(item: &Value) -> bool {
    matches!(item.text_at("type"), "reasoning.text" | "reasoning.summary" | "thinking")
}
