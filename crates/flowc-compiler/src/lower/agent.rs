//! Generates the `Agent` instruction of an `agent` node, and the code that evaluates its prompts.

use flowc_vm::Value;
use flowc_vm::bytecode::{self, AgentFeatures, Approval, Op, Role, Sink};
use flowc_vm::protocol::key;

use super::node::entry_index;
use super::term::Term;
use super::{Lowering, json_schema};
use crate::cfg::Cfg;
use crate::graph::VertexSet;
use crate::ir::{Agent, AgentTool, History, Node, Prompt, Service, ToolTarget};

/// Comes before the entry's own description.
const HANDOFF_DESCRIPTION: &str = "Hands the conversation over to another agent, which then answers the user. ";

impl Lowering<'_> {
    pub(super) fn agent(&mut self, agent: &Agent, node: &Node) {
        let is_system = |prompt: &&Prompt| matches!(prompt, Prompt::Message { role: Role::System, .. });
        let system = agent.prompts.iter().filter(is_system);
        let mut history_at = system.clone().count();
        let (mut roles, mut attachments) = (Vec::new(), Vec::new());
        for id in [&agent.session_id, &agent.request_id].into_iter().flatten() {
            self.evaluate(&Term::Field(id), Sink::Stack);
        }
        for prompt in system.chain(agent.prompts.iter().filter(|prompt| !is_system(prompt))) {
            let Prompt::Message { role, content, attach } = prompt else {
                history_at = roles.len();
                continue;
            };
            attachments.extend(attach.as_deref().map(|attach| (roles.len() as u32, attach)));
            roles.push(*role);
            self.evaluate(&Term::Field(content), Sink::Stack);
        }
        attachments.iter().for_each(|(_, attach)| self.evaluate(&Term::Field(attach), Sink::Stack));

        let features = AgentFeatures {
            host_tools: agent.host_tools().map(|name| name.text.to_string()).collect(),
            handoffs: agent.handoffs().map(entry_index).collect(),
            approvals: agent.tools.iter().filter_map(approval).collect(),
            fallbacks: agent.fallbacks.clone().into(),
            history_limit: agent.history_limit.clone(),
            attachments: attachments.iter().map(|&(position, _)| position).collect(),
        };
        let mut settings = agent.settings.clone();
        let definitions = Vec::from_iter(agent.tools.iter().filter_map(|tool| self.definition(tool)));
        if !definitions.is_empty() {
            settings.insert(key::TOOLS, definitions.into());
        }
        if !features.host_tools.is_empty() {
            settings
                .insert(key::HOST_TOOLS, features.host_tools.iter().map(|name| Value::from(name.as_str())).collect());
        }
        if !node.extract.is_empty() {
            settings.insert(key::SCHEMA, json_schema::answer(&node.extract));
        }
        // A global node answers the user directly, even if the question was asked inside a tool call.
        let is_global = node.global.is_some();
        let remember = (agent.is_history_explicit || is_global) && agent.history == History::ReadAndWrite;
        let say = (agent.is_say_explicit || is_global) && agent.say;
        if (remember || say) && self.in_tool_calls.contains(self.ir.cfg.node_point(self.site())) {
            self.emit(Op::Expose { remember, say }, node.id.span);
        }
        let hands_off = !features.handoffs.is_empty();
        let agent = bytecode::Agent {
            settings,
            roles: roles.into(),
            history_at: history_at as u32,
            reads_history: agent.history != History::Off,
            say: agent.say,
            own_ids: (agent.session_id.is_some(), agent.request_id.is_some()),
            tools: agent.entry_tools().map(entry_index).collect(),
            max_tool_rounds: agent.max_tool_rounds,
            wants_json: !node.extract.is_empty(),
            features,
            // The linker computes this field.
            writes_history: false,
        };
        self.emit(Op::Agent { agent: Box::new(agent) }, node.id.span);
        if hands_off {
            self.emit(Op::HandOff {}, node.id.span);
        }
    }

    /// What the model is told of a tool. Only the host can describe its own tools.
    fn definition(&self, tool: &AgentTool) -> Option<Value> {
        let (name, introduction) = match &tool.target {
            ToolTarget::Entry(name) => (name, ""),
            ToolTarget::Handoff(name) => (name, HANDOFF_DESCRIPTION),
            ToolTarget::Host(_) => return None,
        };
        let entry = &self.project.entries[entry_index(name).0 as usize];
        Some(json_schema::tool(&entry.name, introduction, self.project.start(entry)))
    }
}

fn approval(tool: &AgentTool) -> Option<Approval> {
    let approver = tool.approver.as_ref()?.text.as_str();
    Some(Approval {
        tool: tool.name().text.to_string(),
        approver: (approver != AgentTool::USER).then(|| approver.to_owned()),
    })
}

/// Returns the points that can run inside a model's tool call. There, an `agent` by default neither writes the
/// transcript nor outputs its answer.
pub(super) fn points_in_tool_calls(cfg: &Cfg<'_>) -> VertexSet {
    let services = cfg.project.nodes().filter_map(|(_, node)| node.service());
    let agents = services.filter_map(|service| if let Service::Model(agent) = service { Some(agent) } else { None });
    let tools = agents.flat_map(Agent::entry_tools).filter_map(|tool| tool.entry);
    cfg.structure.reachable_from(tools.map(|entry| cfg.entry_point(entry)))
}
