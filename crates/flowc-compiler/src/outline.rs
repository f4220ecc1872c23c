//! A project's nodes, edges and calls as simple data, for drawing it and for measuring the coverage of its tests.
//!
//! The IR is private and holds fields as syntax trees. A picture needs less and different information: a flat list of
//! nodes that refer to one another by index, each with a short summary that quotes the source. This module serves
//! `flowc graph` and `flowc test --coverage`, and may change in any release. Lines count from 1.

use crate::diagnostic::Lines;
use crate::document::{self, Item};
use crate::ir::{self, NodeKind, ScriptSource};
use crate::span::Span;
use crate::{Sources, analyse};

/// The graph of a project. Every index in it is valid.
#[derive(Clone, Debug, Default)]
pub struct Outline {
    /// The names of the flow files, sorted.
    pub files: Vec<String>,
    /// The entries of all files.
    pub entries: Vec<Entry>,
    /// The nodes of all files, by file and then in source order.
    pub nodes: Vec<Node>,
}

/// An entry, at which a run or a call starts.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The name, in the form `<Controller>-<label>`.
    pub name: String,
    /// The `start` node, as an index into [`Outline::nodes`].
    pub start: usize,
}

/// One node.
#[derive(Clone, Debug)]
pub struct Node {
    /// The node's file, as an index into [`Outline::files`].
    pub file: usize,
    /// The node's id.
    pub id: String,
    /// The line of its id.
    pub line: u32,
    /// The node's `type`.
    pub kind: &'static str,
    /// A few phrases that say what the node does, by quoting the start of its fields. They may contain any character.
    pub summary: Vec<String>,
    /// Each output that the node has, whether or not it is connected, and then `onError` if that is connected.
    pub edges: Vec<Edge>,
    /// The entries that the node may run.
    pub calls: Vec<Call>,
    /// The host's tools that the node's model may call.
    pub host_tools: Vec<HostTool>,
    /// The host's tools that the node calls only with approval. For an entry, see [`Call::approver`].
    pub approvals: Vec<Approval>,
    /// The node's `global` rule, if it has one.
    pub global: Option<Global>,
    /// Whether the node asks the user. The global nodes of its file are tested after the reply.
    pub asks_user: bool,
    /// Whether the node ends the whole run.
    pub terminates: bool,
}

/// An entry that a node may run.
#[derive(Clone, Debug, Default)]
pub struct Call {
    /// The entry, as an index into [`Outline::entries`].
    pub entry: usize,
    /// Whether an agent hands the conversation to it.
    pub is_handoff: bool,
    /// Who must approve a model's call of it.
    pub approver: Option<String>,
    /// The line that names the entry.
    pub line: u32,
}

/// A tool of the host that a model may call.
#[derive(Clone, Debug)]
pub struct HostTool {
    /// The tool's name or pattern. A very long one is cut short.
    pub name: String,
    /// The line that names it.
    pub line: u32,
}

/// A tool of the host that a model may call only with approval.
#[derive(Clone, Debug)]
pub struct Approval {
    /// Who must approve each call.
    pub approver: String,
    /// The tool's name or pattern.
    pub tool: String,
}

/// One output of a node, and where it leads.
#[derive(Clone, Debug)]
pub struct Edge {
    /// Which output this is.
    pub output: Output,
    /// The next node, as an index into [`Outline::nodes`]. If there is none, the flow ends.
    pub target: Option<usize>,
    /// Whether the edge is written `<loop id>.continue`.
    pub continues: bool,
    /// The line that names the next node. If there is none, it is the line of the node's own id.
    pub line: u32,
}

/// The field by which an edge leaves its node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Output {
    /// `next`.
    Next,
    /// `onTrue` of a `condition`.
    True,
    /// `onFalse` of a `condition`.
    False,
    /// `body` of a loop.
    Body,
    /// A case of a `switch`, with its number, counted from 1, and the text of its condition.
    Case(usize, String),
    /// `onError`.
    Error,
}

/// The rule by which a global node takes over from a question.
#[derive(Clone, Debug)]
pub struct Global {
    /// The text of the condition.
    pub when: String,
    /// Whether the question is asked again afterwards.
    pub resumes: bool,
    /// The line of the condition.
    pub line: u32,
}

/// Limits the size of the outline, since YAML aliases let a small file use one long text in every node.
const MAX_QUOTED_BYTES: usize = 1024;
const MAX_LISTED: usize = 16;

/// Returns the outline of a project, or `None` if the project has errors.
pub fn outline(sources: &Sources) -> Option<Outline> {
    analyse(sources, |ir| outline_of(ir.cfg.project, sources)).1?
}

fn outline_of(project: &ir::Project, sources: &Sources) -> Option<Outline> {
    let mut outline = Outline::default();
    let mut first_indexes = Vec::new();
    for (file, (name, text)) in project.files.iter().zip(sources.files()) {
        // The IR has only the syntax trees of fields, so the file is parsed again to get their text.
        let document = document::parse(name, text, &mut Vec::new())?;
        let written = document.root().get("nodes").and_then(Item::as_map).into_iter().flatten();
        let first = outline.nodes.len();
        let mut lines = Lines::new(text);
        let mut line_of = |span: Span| lines.position(span.start).line;
        for (node, (_, item)) in file.nodes.iter().zip(written) {
            let defaults = document.root().get("defaults").and_then(|defaults| defaults.get(node.kind.name()));
            let item = Written { own: item, defaults, inherited: &node.inherited };
            outline.nodes.push(outline_node(node, item, outline.files.len(), first, &mut line_of));
        }
        first_indexes.push(first);
        outline.files.push(name.to_owned());
    }
    for entry in &project.entries {
        let start = first_indexes[entry.file.0 as usize] + entry.start.0 as usize;
        outline.entries.push(Entry { name: entry.name.to_string(), start });
    }
    Some(outline)
}

/// The text of a node's fields, including those that it inherits from the file's `defaults`.
#[derive(Clone, Copy)]
struct Written<'a> {
    own: Item<'a>,
    defaults: Option<Item<'a>>,
    inherited: &'a [&'static str],
}

impl<'a> Written<'a> {
    fn get(self, field: &str) -> Option<Item<'a>> {
        let item = if self.inherited.contains(&field) { self.defaults?.get(field) } else { self.own.get(field) };
        // A null that removes a default leaves the node without the field.
        item.filter(|item| !item.is_null() || self.defaults.is_none_or(|defaults| defaults.get(field).is_none()))
    }
}

/// Describes one node. `first` is the index of the first node of its file.
fn outline_node(
    node: &ir::Node,
    item: Written<'_>,
    file: usize,
    first: usize,
    line_of: &mut impl FnMut(Span) -> u32,
) -> Node {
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
        line: line_of(edge.map_or(node.id.span, |edge| edge.span)),
    });
    let edges = edges.collect();
    let when = || quote(item.get("global").and_then(|global| global.get("when")));
    Node {
        file,
        id: node.id.text.to_string(),
        line: line_of(node.id.span),
        kind: node.kind.name(),
        summary: summary(node, item).into_iter().filter(|phrase| !phrase.is_empty()).collect(),
        edges,
        calls: calls(node, line_of),
        host_tools: host_tools(node, line_of),
        approvals: approvals(node),
        global: node.global.as_ref().map(|global| Global {
            when: when(),
            resumes: global.resume,
            line: line_of(global.when.span),
        }),
        asks_user: node.asks_user(),
        terminates: matches!(node.kind, NodeKind::End { terminate: true, .. }),
    }
}

fn calls(node: &ir::Node, line_of: &mut impl FnMut(Span) -> u32) -> Vec<Call> {
    let mut call_of = |name: &ir::EntryName| {
        Some(Call { entry: name.entry?.0 as usize, line: line_of(name.name.span), ..Call::default() })
    };
    let NodeKind::Agent(agent) = &node.kind else {
        return node.entry_names().into_iter().filter_map(call_of).collect();
    };
    let call = |tool: &ir::AgentTool| {
        let (call, is_handoff) = match &tool.target {
            ir::ToolTarget::Entry(name) => (call_of(name)?, false),
            ir::ToolTarget::Handoff(name) => (call_of(name)?, true),
            ir::ToolTarget::Host(_) => return None,
        };
        Some(Call { is_handoff, approver: tool.approver.as_ref().map(|who| start_of(&who.text).to_owned()), ..call })
    };
    agent.tools.iter().filter_map(call).collect()
}

fn host_tools(node: &ir::Node, line_of: &mut impl FnMut(Span) -> u32) -> Vec<HostTool> {
    let NodeKind::Agent(agent) = &node.kind else { return Vec::new() };
    agent
        .host_tools()
        .map(|name| HostTool { name: start_of(&name.text).to_owned(), line: line_of(name.span) })
        .collect()
}

/// Names the host's tools that an agent has. Its entries are drawn as edges instead.
fn host_tool_names(agent: &ir::Agent) -> String {
    list(agent.host_tools().map(|name| name.text.as_str()))
}

fn approvals(node: &ir::Node) -> Vec<Approval> {
    let NodeKind::Agent(agent) = &node.kind else { return Vec::new() };
    let tools = agent.tools.iter().filter(|tool| matches!(tool.target, ir::ToolTarget::Host(_)));
    let approval = |tool: &ir::AgentTool| {
        let approver = start_of(&tool.approver.as_ref()?.text).to_owned();
        Some(Approval { approver, tool: start_of(&tool.name().text).to_owned() })
    };
    tools.filter_map(approval).collect()
}

fn summary(node: &ir::Node, item: Written<'_>) -> Vec<String> {
    let field = |name| quote(item.get(name));
    let after = |word: &str, text: String| if text.is_empty() { text } else { format!("{word} {text}") };
    let settings = |name| {
        let pairs = item.get(name).and_then(Item::as_map).into_iter().flatten().take(MAX_LISTED);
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
        NodeKind::Agent(agent) => {
            let mut prompts = item.get("prompts").and_then(Item::as_list).into_iter().flatten();
            let model = list(agent.settings.get("model").and_then(|model| model.as_str()).into_iter());
            let fallbacks = list(agent.fallbacks.iter().filter_map(|settings| settings.get("model")?.as_str()));
            let prompt = quote(prompts.find_map(|prompt| prompt.get("file").or(prompt.get("content"))));
            vec![model, after("fallback", fallbacks), after("tools", host_tool_names(agent)), prompt]
        }
        NodeKind::Script(script) => {
            vec![field(if let ScriptSource::File(_) = script.source { "file" } else { "code" })]
        }
        NodeKind::Tool { .. } => vec![field("name")],
        NodeKind::Http(http) => {
            vec![after(&http.method.as_ref().map_or(http.usual_method().to_owned(), |_| field("method")), field("url"))]
        }
        NodeKind::Ask { .. } => vec![after("to", field("to")), field("prompt")],
        NodeKind::Say { .. } => vec![field("text")],
        NodeKind::Fail { .. } => vec![field("message")],
        NodeKind::Switch { .. } | NodeKind::Invalid => Vec::new(),
    }
}

/// Returns a short form of a field's text. A map is shown by its keys, and a single expression without its braces.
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
    let mut names: Vec<_> = names.map(start_of).take(MAX_LISTED + 1).collect();
    if let Some(surplus) = names.get_mut(MAX_LISTED) {
        *surplus = "…";
    }
    start_of(&names.join(", ")).to_owned()
}

fn start_of(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_QUOTED_BYTES)]
}
