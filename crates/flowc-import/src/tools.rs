//! Reads `keen-tools.json`, and works out which of its tools each agent can call.
//!
//! The builder has one list of tools for the whole project, which the model never sees. An agent knows only the tools
//! that its prompts name, and can call them only if the prompts also show the [form of a call](crate::call_syntax).
//! The imported agent is offered exactly those, so it gains no tool that its author did not give it.
//!
//! A tool needs to know which agent called it, so there is one [`Offer`], and later one entry, for each pair of an
//! agent id and a tool.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value as Json;

use crate::builder::{Graph, Kind, NO_TOOLS, Node};
use crate::entries::Entries;
use crate::names::{self, Names};
use crate::remark::{Rank, Remark};
use crate::scripts::Scripts;
use crate::{Files, call_syntax, text};

pub(crate) const TOOLS_FILE: &str = "keen-tools.json";

/// An item of `keen-tools.json`.
#[derive(Deserialize)]
#[serde(expecting = "an object with `name`, `type` and `entry`")]
pub(crate) struct SavedTool {
    pub name: String,
    #[serde(rename = "type")]
    pub type_name: String,
    pub entry: String,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with a list `tools`")]
struct SavedTools {
    tools: Vec<Json>,
}

pub(crate) struct Tool {
    pub saved: SavedTool,
    pub target: Target,
}

/// What a tool runs.
pub(crate) enum Target {
    /// The path of a script.
    Script(String),
    /// A start node.
    Flow(usize),
}

/// One tool, as one agent calls it.
pub(crate) struct Offer {
    pub agent: String,
    /// An index into [`Tools::list`].
    pub tool: usize,
    /// The label of the flowc entry.
    pub label: String,
    /// The fields of a call that the agent's prompts mention, apart from the standard ones.
    pub extra_fields: BTreeSet<String>,
    /// The paths of the placeholders in the agent's prompts.
    pub placeholders: BTreeSet<String>,
}

#[derive(Default)]
pub(crate) struct Tools {
    pub list: Vec<Tool>,
    pub offers: Vec<Offer>,
    /// The indexes of the offers of each agent node whose prompts show the form of a call.
    by_node: BTreeMap<usize, Vec<usize>>,
}

/// Why an item of `keen-tools.json` is left out.
#[derive(Debug, thiserror::Error)]
enum ToolError {
    #[error("an item is left out: {0}")]
    Malformed(#[from] serde_json::Error),
    #[error("a tool without a name is left out")]
    NoName,
    #[error("a second tool `{0}` is left out")]
    Duplicate(String),
    #[error("the tool `{0}` is left out: its type must be `script` or `flow`")]
    UnknownType(String),
    #[error("the tool `{0}` is left out: there is no script `{1}` below src/scripts")]
    UnknownScript(String, String),
    #[error("the tool `{0}` is left out: there is no entry `{1}`")]
    UnknownEntry(String, String),
}

impl Tools {
    pub fn read(
        files: &Files,
        graph: &Graph,
        entries: &Entries,
        scripts: &Scripts,
        remarks: &mut Vec<Remark>,
    ) -> Tools {
        let mut tools = Tools::default();
        let mut report = |message| remarks.push(Remark::of_file(Rank::Broken, &format!("src/{TOOLS_FILE}"), message));
        let saved = files.get(TOOLS_FILE).map(|bytes| {
            serde_json::from_slice::<SavedTools>(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes))
        });
        match saved {
            None => {}
            Some(Err(error)) => report(format!("it cannot be read, so no agent has tools: {error}")),
            Some(Ok(saved)) => {
                for error in saved.tools.into_iter().filter_map(|item| tools.add(item, entries, scripts).err()) {
                    report(error.to_string());
                }
            }
        }
        for (index, node) in graph.of_kind(Kind::Agent).filter(|(_, node)| !node.has_rule(NO_TOOLS)) {
            if let Some(agent) = node.agent_id() {
                tools.offer(index, node, agent, &tools.instructions(node, graph, scripts));
            }
        }
        tools.choose_labels();
        tools
    }

    fn add(&mut self, item: Json, entries: &Entries, scripts: &Scripts) -> Result<(), ToolError> {
        let saved: SavedTool = serde_json::from_value(item)?;
        let (name, entry) = (saved.name.clone(), saved.entry.clone());
        let target = match saved.type_name.as_str() {
            _ if name.trim().is_empty() => return Err(ToolError::NoName),
            _ if self.is_name(&name) => return Err(ToolError::Duplicate(name)),
            "script" => Target::Script(scripts.find(&entry).ok_or(ToolError::UnknownScript(name, entry))?.to_owned()),
            "flow" => Target::Flow(entries.find(&entry).ok_or(ToolError::UnknownEntry(name, entry))?),
            _ => return Err(ToolError::UnknownType(name)),
        };
        self.list.push(Tool { saved, target });
        Ok(())
    }

    /// Returns the text from which an agent may learn of tools.
    ///
    /// That is its prompts, and the values that assignments give to their placeholders. If those do not suffice for a
    /// call, the text also has the code of the scripts that may set the placeholders.
    fn instructions(&self, node: &Node, graph: &Graph, scripts: &Scripts) -> String {
        let keys: BTreeSet<&str> = placeholders(node).filter_map(|path| path.split('.').nth(1)).collect();
        let assigned = graph.of_kind(Kind::Assignment).flat_map(|(_, node)| node.pairs());
        let assigned = assigned.filter(|(key, _)| keys.contains(key)).filter_map(|(_, value)| value.as_str());
        let mut text = node.prompt_texts().chain(assigned).collect::<Vec<_>>().join("\n");
        if !call_syntax::is_shown(&text) || self.named_in(&text).is_empty() {
            let nodes = graph.of_kind(Kind::Script).filter_map(|(_, node)| scripts.find(node.setting("value")?));
            let writers: BTreeSet<&str> =
                nodes.filter(|path| keys.iter().any(|key| scripts.assigns(path, key))).collect();
            // In code, a line break before a tool's name is an escape.
            text.extend(writers.into_iter().map(|path| scripts.code_with_imports(path).replace(r"\n", "\n")));
        }
        text
    }

    /// Returns the tools whose names occur in `text` as whole words, and not only inside a longer tool's name.
    fn named_in(&self, text: &str) -> BTreeSet<usize> {
        let mut longest_first: Vec<_> = self.list.iter().map(|tool| tool.saved.name.as_str()).enumerate().collect();
        longest_first.sort_by_key(|(_, name)| std::cmp::Reverse(name.len()));
        let is_word = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
        let (mut text, mut named) = (text.to_owned(), BTreeSet::new());
        for (index, name) in longest_first {
            let spans = text.match_indices(name).map(|(start, _)| start..start + name.len());
            let whole =
                spans.filter(|span| !text[..span.start].ends_with(is_word) && !text[span.end..].starts_with(is_word));
            for span in whole.collect::<Vec<_>>() {
                text.replace_range(span, &"\n".repeat(name.len()));
                named.insert(index);
            }
        }
        named
    }

    fn offer(&mut self, index: usize, node: &Node, agent: &str, instructions: &str) {
        if !call_syntax::is_shown(instructions) {
            return;
        }
        let mut offered = Vec::new();
        for tool in self.named_in(instructions) {
            let known = self.offers.iter().position(|offer| offer.agent == agent && offer.tool == tool);
            let position = known.unwrap_or_else(|| {
                let (label, extra_fields, placeholders) = Default::default();
                self.offers.push(Offer { agent: agent.to_owned(), tool, label, extra_fields, placeholders });
                self.offers.len() - 1
            });
            self.offers[position].extra_fields.extend(call_syntax::extra_fields(instructions).map(str::to_owned));
            self.offers[position].placeholders.extend(placeholders(node).map(str::to_owned));
            offered.push(position);
        }
        self.by_node.insert(index, offered);
    }

    /// Names each entry after its tool and, if several agents have that tool, after its agent too.
    fn choose_labels(&mut self) {
        let (mut labels, mut callers) = (Names::default(), vec![0; self.list.len()]);
        self.offers.iter().for_each(|offer| callers[offer.tool] += 1);
        for Offer { agent, tool, label, .. } in &mut self.offers {
            let name = &self.list[*tool].saved.name;
            let wanted = if callers[*tool] == 1 { name.clone() } else { format!("{name} for {agent}") };
            *label = labels.take(&names::label(&wanted));
        }
    }

    /// Returns the tools of an agent node, or `None` if its prompts do not show how to call one.
    pub fn of_node(&self, index: usize) -> Option<Vec<&Offer>> {
        Some(self.by_node.get(&index)?.iter().map(|&offer| &self.offers[offer]).collect())
    }

    pub fn is_name(&self, name: &str) -> bool {
        self.list.iter().any(|tool| tool.saved.name == name)
    }

    /// Returns the start nodes of the flow tools.
    pub fn starts(&self) -> impl Iterator<Item = usize> {
        self.list.iter().filter_map(|tool| if let Target::Flow(start) = tool.target { Some(start) } else { None })
    }
}

fn placeholders(node: &Node) -> impl Iterator<Item = &str> {
    node.prompt_texts().flat_map(|content| text::slots(&text::pieces(content)).collect::<Vec<_>>())
}
