//! The keys under which a request finds its mocks.
//!
//! Most nodes make one kind of request, and their id is its key. An agent makes others besides the calls of its model. Each
//! of those has keys of its own, so that it never takes an answer that was meant for the model:
//!
//! | Request of the node `help` | Keys, the most specific first |
//! |---|---|
//! | A call of its model, or of a fallback | `help` |
//! | A summary of old turns | `help.summary` |
//! | A direct call of the tool `kb/search` | `help.kb/search`, `kb/search`, `help.kb/*`, `kb/*` |
//! | The approval of a call of `refund` | `help.refund.approve`, `refund.approve`, `help.approve` |
//!
//! A key that starts with a node's id may have the controller before it, as in `Support.help.summary`, and is then more
//! specific. A key that names a node is always that node's, even if a tool has the same name.

use std::collections::HashSet;

use flowc_vm::protocol::ToolPattern;
use flowc_vm::{Program, Request, RequestBody, Value};

const SUMMARY: &str = "summary";
const APPROVE: &str = "approve";

/// Why a node makes a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose<'a> {
    /// The request is the node's own work, such as an agent's call of its model.
    Own,
    /// An agent has old turns summarized.
    Summary,
    /// An agent calls this tool of the host directly.
    ToolCall(&'a str),
    /// An agent asks whether it may call this tool.
    Approval(&'a str),
}

impl<'a> Purpose<'a> {
    pub(crate) fn of(request: &'a Request) -> Purpose<'a> {
        match request.body() {
            RequestBody::Model(model) if model.is_summary() => Purpose::Summary,
            RequestBody::Tool(tool) if request.is_from_agent() => Purpose::ToolCall(tool.name()),
            RequestBody::Ask(ask) if request.is_from_agent() => {
                Purpose::Approval(ask.data().get("tool").and_then(Value::as_str).unwrap_or_default())
            }
            _ => Purpose::Own,
        }
    }

    /// The key without the controller, such as `help.summary`.
    fn node_key(self, node: &str) -> String {
        match self {
            Purpose::Own => node.to_owned(),
            Purpose::Summary => format!("{node}.{SUMMARY}"),
            Purpose::ToolCall(tool @ (SUMMARY | APPROVE)) => format!("{node}.tool.{tool}"),
            Purpose::ToolCall(tool) => format!("{node}.{tool}"),
            Purpose::Approval(tool) => format!("{node}.{tool}.{APPROVE}"),
        }
    }

    /// Lists the keys of such a request from this node, the most specific first.
    fn keys(self, controller: &str, node: &str) -> Vec<String> {
        let of_node = |key: String| [format!("{controller}.{key}"), key];
        let mut keys = Vec::from(of_node(self.node_key(node)));
        match self {
            Purpose::Own | Purpose::Summary => {}
            Purpose::ToolCall(tool) => {
                keys.push(tool.to_owned());
                for (slash, _) in tool.rmatch_indices('/') {
                    let wildcard = format!("{}/*", &tool[..slash]);
                    keys.extend(of_node(format!("{node}.{wildcard}")).into_iter().chain([wildcard]));
                }
            }
            Purpose::Approval(tool) => {
                keys.push(format!("{tool}.{APPROVE}"));
                keys.extend(of_node(format!("{node}.{APPROVE}")));
            }
        }
        keys
    }
}

/// The most specific key of a request, under which a recording lists its answer.
pub(crate) fn full_key(request: &Request) -> String {
    format!("{}.{}", request.controller(), node_mock_key(request))
}

/// The key of a request's mocks that starts with the id of its node. Requests that share it share a list of answers.
pub fn node_mock_key(request: &Request) -> String {
    Purpose::of(request).node_key(request.node())
}

/// The key that a message suggests for a request that has no mock.
pub(crate) fn simplest_key(request: &Request) -> String {
    match Purpose::of(request) {
        Purpose::ToolCall(tool) if !names_node(request.program(), tool) => tool.to_owned(),
        _ => node_mock_key(request),
    }
}

/// Looks up the most specific key of a request for which `get` has a value.
pub(crate) fn find<T>(request: &Request, get: impl Fn(&str) -> Option<T>) -> Option<T> {
    let purpose = Purpose::of(request);
    let keys = purpose.keys(request.controller(), request.node());
    keys.iter().find_map(|key| get(key).filter(|_| purpose == Purpose::Own || !names_node(request.program(), key)))
}

fn names_node(program: &Program, key: &str) -> bool {
    program.requesting_nodes().any(|(controller, node)| key == node || after(key, controller) == Some(node))
}

/// What follows `first` and a dot in a key.
fn after<'a>(key: &'a str, first: &str) -> Option<&'a str> {
    key.strip_prefix(first)?.strip_prefix('.')
}

/// Lists the names of the tools that `key` could be about, at this node.
fn tool_names<'a>(key: &'a str, controller: &str, node: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    [Some(key), after(key, node), after(key, controller).and_then(|rest| after(rest, node))].into_iter().flatten()
}

/// Lists the tools of a pattern that have a mock under one of these keys, for the agent that has made `request`.
pub(crate) fn mocked_tools(keys: &[&str], request: &Request, pattern: ToolPattern<'_>) -> Vec<String> {
    let (controller, node) = (request.controller(), request.node());
    if pattern.prefix().is_none() {
        let is_mocked = |key: &String| keys.contains(&key.as_str()) && !names_node(request.program(), key);
        let has_mock = Purpose::ToolCall(pattern.0).keys(controller, node).iter().any(is_mocked);
        return Vec::from_iter(has_mock.then(|| pattern.0.to_owned()));
    }
    let is_tool = |name: &&str| pattern.matches(name) && !name.ends_with("/*") && !name.ends_with(".approve");
    keys.iter().flat_map(|key| tool_names(key, controller, node)).filter(is_tool).map(str::to_owned).collect()
}

/// The keys that the requests of one program can have.
pub(crate) struct KnownKeys<'a> {
    /// The keys that are spelled out in the program, in the order of its nodes.
    listed: Vec<String>,
    index: HashSet<String>,
    /// The controller, the node and the wildcard of each group of tools. Only the host knows the tools in it.
    groups: Vec<(&'a str, &'a str, ToolPattern<'a>)>,
}

impl<'a> KnownKeys<'a> {
    pub(crate) fn of(program: &'a Program) -> KnownKeys<'a> {
        let own = program.requesting_nodes().flat_map(|(controller, node)| Purpose::Own.keys(controller, node));
        let (mut listed, mut groups) = (Vec::from_iter(own), Vec::new());
        for agent in program.agents() {
            let purposes = agent.host_tools().map(Purpose::ToolCall);
            let purposes = purposes.chain(agent.tools_to_approve().map(Purpose::Approval));
            let purposes = purposes.chain(agent.summarizes().then_some(Purpose::Summary));
            listed.extend(purposes.flat_map(|purpose| purpose.keys(agent.controller(), agent.node())));
            let wildcards = agent.host_tools().map(ToolPattern).filter(|pattern| pattern.prefix().is_some());
            groups.extend(wildcards.map(|pattern| (agent.controller(), agent.node(), pattern)));
        }
        KnownKeys { index: listed.iter().cloned().collect(), listed, groups }
    }

    pub(crate) fn contains(&self, key: &str) -> bool {
        let is_in_group = |&(controller, node, pattern): &(&str, &str, ToolPattern<'_>)| {
            tool_names(key, controller, node).any(|name| pattern.matches(name))
        };
        self.index.contains(key) || self.groups.iter().any(is_in_group)
    }

    /// Finds the key that is most like `key`. A wrong controller or node before the last dot counts for little.
    pub(crate) fn suggest(&self, key: &str) -> Option<&str> {
        fn closest<'a>(word: &str, candidates: impl Iterator<Item = &'a str>, cutoff: f32) -> Option<&'a str> {
            similar::get_close_matches(word, &Vec::from_iter(candidates), 1, cutoff).first().copied()
        }
        fn ending(key: &str) -> &str {
            key.rsplit('.').next().unwrap_or(key)
        }
        let keys = || self.listed.iter().map(String::as_str);
        let wanted = closest(ending(key), keys().map(ending), 0.7)?;
        let candidates = || keys().filter(|known| ending(known) == wanted);
        let is_qualified = |key: &str| key.contains('.');
        closest(key, candidates().filter(|known| is_qualified(known) == is_qualified(key)), 0.0)
            .or_else(|| closest(key, candidates(), 0.0))
    }
}
