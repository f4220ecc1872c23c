//! A project's nodes, edges and calls as plain data, for tools that draw it. Not part of the API.

use crate::document::{self, Item};
use crate::ir::{self, NodeKind, ScriptSource};
use crate::{Severity, Sources, analyse};

/// Every index in it is valid.
#[derive(Clone, Debug, Default)]
pub struct Outline {
    /// Their names, in order.
    pub files: Vec<String>,
    pub entries: Vec<Entry>,
    /// By file, and then as written.
    pub nodes: Vec<Node>,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub name: String,
    pub start: usize,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub file: usize,
    pub id: String,
    /// Its `type`.
    pub kind: &'static str,
    /// What it does, as a few phrases that quote the start of its fields. They may hold any character.
    pub summary: Vec<String>,
    /// Each output that it has, wired or not, and last `onError` if that is wired.
    pub edges: Vec<Edge>,
    /// The entries that it may run.
    pub calls: Vec<usize>,
    pub global: Option<Global>,
    /// After its reply, the global nodes of its file are tried.
    pub asks_user: bool,
    /// It ends the whole run.
    pub terminates: bool,
}

#[derive(Clone, Debug)]
pub struct Edge {
    pub output: Output,
    /// With none, the flow ends.
    pub target: Option<usize>,
    /// Written `<loop id>.continue`.
    pub continues: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Output {
    Next,
    True,
    False,
    Body,
    /// A case of a switch: its number, from 1, and its condition.
    Case(usize, String),
    Error,
}

#[derive(Clone, Debug)]
pub struct Global {
    pub when: String,
    pub resumes: bool,
}

/// Aliases let a small file use one long text in every node.
const MOST_QUOTED_BYTES: usize = 1024;
const MOST_LISTED: usize = 16;

/// The outline of a project, unless it has errors.
pub fn outline(sources: &Sources) -> Option<Outline> {
    let (project, diagnostics) = analyse(sources);
    if diagnostics.iter().any(|diagnostic| diagnostic.severity() == Severity::Error) {
        return None;
    }
    let mut outline = Outline::default();
    let mut firsts = Vec::new();
    for (file, (name, text)) in project.files.iter().zip(sources.files()) {
        // The IR has fields as trees, and a reader knows them by their text.
        let document = document::parse(name, text, &mut Vec::new())?;
        let written = document.root().get("nodes").and_then(Item::as_map).into_iter().flatten();
        let first = outline.nodes.len();
        for (node, (_, item)) in file.nodes.iter().zip(written) {
            outline.nodes.push(outline_node(node, item, outline.files.len(), first));
        }
        firsts.push(first);
        outline.files.push(name.to_owned());
    }
    for entry in &project.entries {
        let start = firsts[entry.file.0 as usize] + entry.start.0 as usize;
        outline.entries.push(Entry { name: entry.name.to_string(), start });
    }
    Some(outline)
}

/// `first` is the index of the first node of its file.
fn outline_node(node: &ir::Node, item: Item<'_>, file: usize, first: usize) -> Node {
    let mut cases = item.get("cases").and_then(Item::as_list).into_iter().flatten();
    let outputs = node.outputs().map(|(output, edge)| match output {
        ir::Output::Next => (Output::Next, edge),
        ir::Output::OnTrue => (Output::True, edge),
        ir::Output::OnFalse => (Output::False, edge),
        ir::Output::Body => (Output::Body, edge),
        ir::Output::Case(index) => {
            (Output::Case(index + 1, quote(cases.next().and_then(|case| case.get("when")))), edge)
        }
    });
    let edges = outputs.chain(node.on_error.iter().map(|edge| (Output::Error, Some(edge))));
    let edges = edges.map(|(output, edge)| Edge {
        output,
        target: edge.and_then(|edge| edge.target).map(|target| first + target.0 as usize),
        continues: edge.is_some_and(|edge| edge.continues),
    });
    let when = || quote(item.get("global").and_then(|global| global.get("when")));
    Node {
        file,
        id: node.id.text.to_string(),
        kind: node.kind.name(),
        summary: summary(node, item).into_iter().filter(|phrase| !phrase.is_empty()).collect(),
        edges: edges.collect(),
        calls: node.kind.entry_names().iter().filter_map(|name| Some(name.entry?.0 as usize)).collect(),
        global: node.global.as_ref().map(|global| Global { when: when(), resumes: global.resume }),
        asks_user: node.kind.asks_user(),
        terminates: matches!(node.kind, NodeKind::End { terminate: true, .. }),
    }
}

fn summary(node: &ir::Node, item: Item<'_>) -> Vec<String> {
    let field = |name| quote(item.get(name));
    let after = |word: &str, text: String| if text.is_empty() { text } else { format!("{word} {text}") };
    let settings = |name| {
        let pairs = item.get(name).and_then(Item::as_map).into_iter().flatten().take(MOST_LISTED);
        pairs.map(|(key, value)| format!("{} = {}", start_of(key.text()), quote(Some(value)))).collect::<Vec<_>>()
    };
    if let Some(description) = node.description.as_ref().filter(|text| !text.trim().is_empty()) {
        return vec![start_of(description).to_owned()];
    }
    match &node.kind {
        NodeKind::Start { input, params, .. } => {
            vec![after("takes", list(params.iter().chain(input).map(|variable| variable.name.text.as_str())))]
        }
        NodeKind::End { terminate, .. } => {
            vec![after("return", field("return")), if *terminate { "ends the whole run" } else { "" }.to_owned()]
        }
        NodeKind::Assignment { .. } => settings("pairs"),
        NodeKind::Var { .. } => settings("set"),
        NodeKind::Condition { .. } => vec![field("expression")],
        NodeKind::Loop { .. } => vec![format!("{} in {}", field("setTo"), field("readFrom"))],
        NodeKind::For { .. } => vec![format!("{} in {}", field("each"), field("in"))],
        NodeKind::RunFlow(_) | NodeKind::JumpFlow(_) => [vec![field("flowName")], settings("args")].concat(),
        NodeKind::Parallel { branches, .. } => vec![list(branches.iter().map(|branch| branch.flow.name.text.as_str()))],
        NodeKind::ParallelContext { .. } => vec![field("flowName"), after("for", field("contextCollection"))],
        NodeKind::Agent(_) => {
            let mut prompts = item.get("prompts").and_then(Item::as_list).into_iter().flatten();
            vec![field("model"), quote(prompts.find_map(|prompt| prompt.get("content")))]
        }
        NodeKind::Script(script) => {
            vec![field(if let ScriptSource::File(_) = script.source { "file" } else { "code" })]
        }
        NodeKind::Tool { .. } => vec![field("name")],
        NodeKind::Http(http) => {
            let usual = if http.json.is_some() { "POST" } else { "GET" };
            vec![after(&http.method.as_ref().map_or(usual.to_owned(), |_| field("method")), field("url"))]
        }
        NodeKind::Ask { .. } => vec![after("to", field("to")), field("prompt")],
        NodeKind::Say { .. } => vec![field("text")],
        NodeKind::Fail { .. } => vec![field("message")],
        NodeKind::Switch { .. } | NodeKind::Invalid => Vec::new(),
    }
}

/// A map is shown by its keys, and a field that is one expression without its braces.
fn quote(item: Option<Item<'_>>) -> String {
    let Some(item) = item else { return String::new() };
    if let Some(pairs) = item.as_map() {
        return format!("{{{}}}", list(pairs.map(|(key, _)| key.text())));
    }
    if let Some(items) = item.as_list() {
        return format!("[{}]", list(items.map(|item| item.as_scalar().map_or("…", |scalar| scalar.text()))));
    }
    let text = start_of(item.text()).trim();
    let within = |open, close| text.strip_prefix(open)?.strip_suffix(close).filter(|inner| !inner.contains("}}"));
    let shown = within("{{", "}}").or_else(|| within("{ ", " }")).unwrap_or(text).trim();
    if shown.is_empty() { "\"\"" } else { shown }.to_owned()
}

fn list<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let mut names: Vec<_> = names.map(start_of).take(MOST_LISTED + 1).collect();
    if let Some(surplus) = names.get_mut(MOST_LISTED) {
        *surplus = "…";
    }
    start_of(&names.join(", ")).to_owned()
}

fn start_of(text: &str) -> &str {
    &text[..text.floor_char_boundary(MOST_QUOTED_BYTES)]
}
