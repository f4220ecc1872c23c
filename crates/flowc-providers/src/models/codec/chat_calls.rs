//! Assembles the tool calls of a Chat Completions stream, so that each call is run exactly once.
//!
//! OpenAI numbers its calls from 0 with `index`, and sends a call's id and name in its first fragment only. Compatible
//! servers leave the index out, start it anywhere, give every call the same one, leave ids blank or reuse them, and
//! send whole calls twice. So neither the index nor the id is trusted alone:
//!
//! - A fragment belongs to the latest call with its id, or else to the latest with its index.
//! - It starts a new call if it brings a name under a new id or index, or opens a second object of arguments.
//! - At the end, a call that repeats an earlier one's id (or index, if it has no id), name and arguments is dropped.

use std::collections::{HashMap, HashSet};

use flowc_vm::{Object, Value};

use super::chat_extra_fields;
use crate::models::completion::DecodedCall;
use crate::models::echo::Echo;
use crate::models::json::{Fields, non_empty_object, object, other_fields, with_fields};
use crate::models::prompt::is_portable_id;
use crate::models::tool_names::ToolNames;

pub(super) struct CallAssembler<'a> {
    names: &'a ToolNames,
    calls: Vec<PartialCall>,
    /// The position in `calls` of the latest call with each id and with each index.
    by_id: HashMap<String, usize>,
    by_index: HashMap<i64, usize>,
}

/// One entry of a delta's `tool_calls`. Its texts are empty where it has none.
struct Fragment<'a> {
    index: Option<i64>,
    id: &'a str,
    name: &'a str,
    arguments: String,
}

#[derive(Default)]
struct PartialCall {
    index: Option<i64>,
    id: String,
    name: String,
    arguments: String,
    /// Where the latest piece of `arguments` starts.
    latest_piece: usize,
    /// Whether some piece did not start with the piece before it. Some servers send all of the arguments so far each
    /// time.
    is_incremental: bool,
    braces: BraceTracker,
    extra_fields: Vec<Object>,
}

/// Follows JSON text piece by piece, to tell when its outermost object has closed.
#[derive(Default)]
struct BraceTracker {
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
    has_closed: bool,
}

impl<'a> CallAssembler<'a> {
    pub(super) fn new(names: &'a ToolNames) -> Self {
        CallAssembler { names, calls: Vec::new(), by_id: HashMap::new(), by_index: HashMap::new() }
    }

    pub(super) fn add_fragment(&mut self, entry: &Value) {
        self.add(entry, entry.at("index").as_i64());
    }

    /// Takes the calls of a whole message, which replace any fragments of them.
    pub(super) fn set_whole_calls(&mut self, entries: &[Value]) {
        if !entries.is_empty() {
            *self = CallAssembler::new(self.names);
            entries.iter().zip(0..).for_each(|(entry, index)| self.add(entry, Some(index)));
        }
    }

    fn add(&mut self, entry: &Value, index: Option<i64>) {
        let function = entry.at("function");
        let arguments = match function.at("arguments") {
            arguments if arguments.is_null() => String::new(),
            arguments => arguments.as_str().map_or_else(|| arguments.to_json().unwrap_or_default(), str::to_owned),
        };
        let fragment = Fragment { index, id: entry.text_at("id").trim(), name: function.text_at("name"), arguments };
        let position = match self.owner_of(&fragment) {
            Some(position) if !self.calls[position].is_followed_by(&fragment, self.names) => position,
            owner => {
                // A second object of arguments may come without an id and a name of its own.
                let is_same_tool = |call: &&PartialCall| fragment.name.is_empty() || fragment.name == call.name;
                let header = owner.map(|position| &self.calls[position]).filter(is_same_tool);
                let (id, name) = header.map(|call| (call.id.clone(), call.name.clone())).unwrap_or_default();
                self.calls.push(PartialCall { index, id, name, ..PartialCall::default() });
                self.calls.len() - 1
            }
        };
        let call = &mut self.calls[position];
        call.extend(&fragment);
        let inner = non_empty_object(other_fields(function, &["name", "arguments"]));
        let outer = other_fields(entry, &["index", "id", "type", "function"]);
        call.extra_fields.extend(non_empty_object(with_fields(outer, &object! {"function" => inner})));
        if !call.id.is_empty() {
            self.by_id.insert(call.id.clone(), position);
        }
        self.by_index.extend(index.map(|index| (index, position)));
    }

    /// The call to which the fragment's id and index point, if there is one.
    fn owner_of(&self, fragment: &Fragment<'_>) -> Option<usize> {
        let latest = self.calls.len().checked_sub(1);
        let at_index = fragment.index.map_or(latest, |index| self.by_index.get(&index).copied());
        let has_name = !fragment.name.is_empty();
        if fragment.id.is_empty() {
            // Some servers count fragments in `index`. An unfinished call then continues under a new number.
            let unfinished = latest.filter(|&latest| !has_name && !self.calls[latest].braces.has_closed);
            return at_index.or(unfinished);
        }
        if let Some(position) = at_index.filter(|&position| self.calls[position].id == fragment.id) {
            return Some(position);
        }
        if let Some(&position) = self.by_id.get(fragment.id) {
            return (!has_name || fragment.index.is_none() || self.calls[position].index == fragment.index)
                .then_some(position);
        }
        // The id is new. It may have come late, or the server may make one up for each fragment.
        at_index.filter(|&position| {
            let call = &self.calls[position];
            let is_midway = call.braces.depth > 0 && !fragment.opens_object();
            !call.braces.has_closed && (!has_name || call.name.is_empty() || is_midway && call.name == fragment.name)
        })
    }

    pub(super) fn finish(self) -> Vec<DecodedCall> {
        let is_placeholder = |call: &PartialCall| matches!(call.arguments.trim(), "" | "{}");
        let header = |call: &PartialCall| (call.id.clone(), call.index, call.name.clone());
        let filled: HashSet<_> = self.calls.iter().filter(|call| !is_placeholder(call)).map(header).collect();

        let (mut calls, mut seen) = (Vec::<DecodedCall>::new(), HashMap::new());
        for partial in self.calls {
            // Some servers send `{}` under a call's id before or after its real arguments.
            let is_superseded =
                !partial.id.is_empty() && is_placeholder(&partial) && filled.contains(&header(&partial));
            if is_superseded || partial.name.is_empty() && is_placeholder(&partial) {
                continue;
            }
            let index = partial.index.filter(|_| partial.id.is_empty());
            let call = partial.into_call();
            let position = *seen.entry((call.id.clone(), index, call.dedup_key())).or_insert(calls.len());
            match calls.get_mut(position) {
                Some(earlier) => earlier.echo.call = with_fields(call.echo.call, &earlier.echo.call),
                None => calls.push(call),
            }
        }
        calls
    }
}

impl Fragment<'_> {
    fn opens_object(&self) -> bool {
        self.arguments.trim_start().starts_with('{')
    }
}

impl PartialCall {
    /// Whether a fragment that points to this call is in fact the start of another.
    fn is_followed_by(&self, fragment: &Fragment<'_>, names: &ToolNames) -> bool {
        let has_other_name = !fragment.name.is_empty() && !self.name.is_empty() && fragment.name != self.name;
        // A name may itself come in pieces, before any arguments.
        let is_name_complete = names.is_declared(&self.name) || !self.arguments.is_empty();
        let opens_second_object = self.braces.has_closed && fragment.opens_object();
        let is_cumulative = !self.is_incremental && self.is_lengthened_by(fragment);
        has_other_name && is_name_complete || opens_second_object && !is_cumulative
    }

    /// Whether the fragment repeats the latest piece of the arguments and adds to it.
    fn is_lengthened_by(&self, fragment: &Fragment<'_>) -> bool {
        fragment.arguments.strip_prefix(&self.arguments[self.latest_piece..]).is_some_and(|added| !added.is_empty())
    }

    fn extend(&mut self, fragment: &Fragment<'_>) {
        if self.id.is_empty() {
            fragment.id.clone_into(&mut self.id);
        }
        if fragment.name != self.name {
            self.name.push_str(fragment.name);
        }
        if !fragment.arguments.is_empty() {
            self.is_incremental |= !self.is_lengthened_by(fragment);
            self.latest_piece = self.arguments.len();
            self.arguments.push_str(&fragment.arguments);
            self.braces.follow(&fragment.arguments);
        }
    }

    fn into_call(self) -> DecodedCall {
        let latest = &self.arguments[self.latest_piece..];
        let is_cumulative = !self.is_incremental && Value::from_json(latest).is_ok();
        let arguments = if is_cumulative { latest } else { &self.arguments };

        let mut fields = chat_extra_fields::merge(&self.extra_fields);
        // An id of an unusual form may mean something to its server. With an echo, it goes back unchanged.
        if !self.id.is_empty() && !is_portable_id(&self.id) {
            fields.insert("id", self.id.as_str().into());
        }
        let echo = Echo { call: fields, ..Echo::default() };
        DecodedCall { arguments: arguments.into(), id: self.id, name: self.name, echo }
    }
}

impl BraceTracker {
    fn follow(&mut self, piece: &str) {
        for byte in piece.bytes() {
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'\\' if self.is_in_string => self.is_escaped = true,
                b'"' => self.is_in_string = !self.is_in_string,
                _ if self.is_in_string => {}
                b'{' => self.depth += 1,
                b'}' if self.depth > 0 => {
                    self.depth -= 1;
                    self.has_closed |= self.depth == 0;
                }
                _ => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::{Value as Json, json};

    use super::*;

    /// The name and arguments of each call that comes of these fragments.
    fn assemble(fragments: &[Json]) -> Vec<(String, String)> {
        let names = ToolNames::new(["find", "pay"].into_iter());
        let mut assembler = CallAssembler::new(&names);
        fragments.iter().for_each(|entry| assembler.add_fragment(&Value::from_json(&entry.to_string()).unwrap()));
        assembler.finish().iter().map(DecodedCall::dedup_key).collect()
    }

    fn fragment(index: impl Into<Json>, id: &str, name: &str, arguments: impl Into<Json>) -> Json {
        json!({"index": index.into(), "id": id, "function": {"name": name, "arguments": arguments.into()}})
    }

    #[test]
    fn odd_streams_give_the_calls_that_the_model_made() {
        let (one, two) = (r#"{"n":1}"#, r#"{"n":2}"#);
        let f = |index: i64, id, name, arguments: &str| fragment(index, id, name, arguments);
        let single = [
            ("arguments as an object", vec![fragment(0, "a", "pay", json!({"n": 1}))]),
            ("a placeholder first", vec![f(0, "a", "pay", "{}"), f(0, "", "", one)]),
            ("a placeholder last", vec![f(0, "a", "pay", one), f(0, "a", "pay", "{}")]),
            ("a closing header", vec![f(0, "a", "pay", one), f(0, "a", "pay", "")]),
            ("a name in pieces", vec![f(0, "a", "p", ""), f(0, "", "ay", ""), f(0, "", "", one)]),
            ("a late header", vec![f(0, "", "", "{\"n\""), f(0, "a", "pay", ":1}")]),
            ("an id for each fragment", vec![f(0, "a", "pay", "{\"n\""), f(0, "b", "pay", ":"), f(0, "c", "", "1}")]),
            ("an index for each fragment", vec![f(0, "a", "pay", ""), f(1, "", "", "{\"n\""), f(2, "", "", ":1}")]),
            ("cumulative arguments", vec![f(0, "a", "pay", "{\"n"), f(0, "", "", "{\"n\":"), f(0, "", "", one)]),
            ("a repetition at a new index", vec![f(0, "a", "pay", one), f(1, "a", "pay", "{\"n\": 1}")]),
            ("a repetition without its id", vec![f(0, "a", "pay", one), f(0, "", "pay", one)]),
            ("an empty entry", vec![f(0, "a", "pay", one), f(1, "", "", "")]),
        ];
        for (case, fragments) in single {
            assert_eq!(assemble(&fragments), [("pay".into(), one.into())], "{case}");
        }
        let interleaved =
            [f(0, "a", "pay", "{\"n\""), f(1, "b", "pay", "{\"n\""), f(0, "", "", ":1}"), f(1, "", "", ":2}")];
        assert_eq!(assemble(&interleaved), [("pay".into(), one.into()), ("pay".into(), two.into())]);
        assert_eq!(assemble(&[f(0, "a", "pay", one), f(1, "b", "pay", one)]).len(), 2, "the model asked twice");
        assert_eq!(assemble(&[f(0, "", "pay", one), f(1, "", "pay", one)]).len(), 2, "the model asked twice");
        assert_eq!(assemble(&[f(0, "", "find", ""), f(0, "", "pay", "")]).len(), 2, "two tools without arguments");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn each_call_comes_out_once_however_it_is_numbered_and_split(
            calls in prop::collection::vec((any::<bool>(), "[a{}\"\\\\ ]{0,6}", 1..30_usize, any::<bool>()), 1..5),
            (first_index, index_step) in (prop::option::of(-1..3_i64), 0..2_i64),
            id_style in 0..3_usize,
            repeats_header in any::<bool>(),
        ) {
            let (mut fragments, mut expected) = (Vec::new(), Vec::new());
            for ((pays, text, piece_length, is_sent_again), number) in calls.into_iter().zip(0..) {
                let index = first_index.map(|first| first + index_step * number);
                let id = [format!("id{number}"), "same".to_owned(), String::new()][id_style].clone();
                let name = if pays { "pay" } else { "find" };
                let arguments = json!({"n": number, "o": {"t": text}}).to_string();
                fragments.push(fragment(index, &id, name, ""));
                for piece in arguments.as_bytes().chunks(piece_length) {
                    let (id, name) = if repeats_header { (id.as_str(), name) } else { ("", "") };
                    fragments.push(fragment(index, id, name, str::from_utf8(piece).unwrap()));
                }
                fragments.extend(is_sent_again.then(|| fragment(index, &id, name, arguments.as_str())));
                expected.push((name.to_owned(), arguments));
            }
            prop_assert_eq!(assemble(&fragments), expected);
        }
    }
}
