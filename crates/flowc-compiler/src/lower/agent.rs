//! Generates the `Agent` instruction of an `agent` node, and the code that evaluates its prompts.

use flowc_vm::Object;
use flowc_vm::bytecode::{self, Op, Role, Sink};
use flowc_vm::protocol::key;
use foldhash::HashSet;

use super::node::entry_index;
use super::term::Term;
use super::{Lowering, json_schema};
use crate::call_graph::CallGraph;
use crate::ir::{Agent, FileId, History, Node, NodeId, NodeKind, Project, Prompt};

impl Lowering<'_> {
    pub(super) fn agent(&mut self, agent: &Agent, node: &Node) {
        let system = agent.prompts.iter().filter(|prompt| matches!(prompt, Prompt::System(_)));
        let others = agent.prompts.iter().filter(|prompt| !matches!(prompt, Prompt::System(_)));
        let mut history_at = system.clone().count();
        let mut roles = Vec::new();
        for id in [&agent.session_id, &agent.request_id].into_iter().flatten() {
            self.evaluate(&Term::Field(id), Sink::Stack);
        }
        for prompt in system.chain(others) {
            let (role, content) = match prompt {
                Prompt::System(content) => (Role::System, content),
                Prompt::User(content) => (Role::User, content),
                Prompt::Assistant(content) => (Role::Assistant, content),
                Prompt::History => {
                    history_at = roles.len();
                    continue;
                }
            };
            roles.push(role);
            self.evaluate(&Term::Field(content), Sink::Stack);
        }

        let mut settings: Object = agent.settings.iter().cloned().collect();
        if !agent.tools.is_empty() {
            let entries = agent.tools.iter().map(|tool| &self.project.entries[entry_index(tool).0 as usize]);
            settings.insert(
                key::TOOLS,
                entries.map(|entry| json_schema::tool(&entry.name, self.project.start(entry))).collect(),
            );
        }
        if !node.extract.is_empty() {
            settings.insert(key::SCHEMA, json_schema::answer(&node.extract));
        }
        // A global node answers the user directly, even if the question was asked inside a tool call.
        let is_global = node.global.is_some();
        let remember = (agent.is_history_explicit || is_global) && agent.history == History::ReadAndWrite;
        let say = (agent.is_say_explicit || is_global) && agent.say;
        if (remember || say) && self.in_tool_calls.contains(&(self.controller, self.node)) {
            self.emit(Op::Expose { remember, say }, node.id.span);
        }
        let agent = bytecode::Agent {
            settings,
            roles: roles.into(),
            history_at: history_at as u32,
            reads_history: agent.history != History::Off,
            say: agent.say,
            own_ids: (agent.session_id.is_some(), agent.request_id.is_some()),
            tools: agent.tools.iter().map(entry_index).collect(),
            max_tool_rounds: agent.max_tool_rounds,
            wants_json: !node.extract.is_empty(),
            // The linker computes this field.
            writes_history: false,
        };
        self.emit(Op::Agent { agent: Box::new(agent) }, node.id.span);
    }
}

/// Returns the nodes that can run inside a model's tool call, as pairs of a file's index and a node's id. There, an
/// `agent` by default neither writes the transcript nor outputs its answer.
pub(super) fn nodes_in_tool_calls(project: &Project) -> HashSet<(u32, NodeId)> {
    let nodes = project.files.iter().flat_map(|file| &file.nodes);
    let tools = nodes.flat_map(|node| if let NodeKind::Agent(agent) = &node.kind { &agent.tools[..] } else { &[] });
    let mut tools = tools.map(|tool| &project.entries[entry_index(tool).0 as usize]).peekable();
    if tools.peek().is_none() {
        return HashSet::default();
    }
    let call_graph = CallGraph::of(project);
    let reached = call_graph.graph.reachable_from(tools.map(|entry| call_graph.start(entry)));
    let files = (0..).zip(&project.files);
    let ids = files.flat_map(|(index, file)| (0..file.nodes.len() as u32).map(move |id| (index, NodeId(id))));
    ids.filter(|&(file, node)| reached.contains(call_graph.vertex(FileId(file), node))).collect()
}
