//! Tells a host which requests a program's agents can make besides the calls of their models, so that it can check mocks.

use crate::Program;
use crate::bytecode::{Agent, Op};

/// What one `agent` node may ask of its host.
#[derive(Clone, Copy, Debug)]
pub struct AgentOutline<'a> {
    controller: &'a str,
    node: &'a str,
    agent: &'a Agent,
}

impl<'a> AgentOutline<'a> {
    /// The controller that holds the node.
    pub fn controller(self) -> &'a str {
        self.controller
    }

    /// The id of the node.
    pub fn node(self) -> &'a str {
        self.node
    }

    /// The host's tools that its model may call, each as `NAME`, `SERVER/NAME` or `SERVER/*`.
    pub fn host_tools(self) -> impl Iterator<Item = &'a str> {
        self.agent.features.host_tools.iter().map(String::as_str)
    }

    /// The entries and the host's tools whose calls need an approval.
    pub fn tools_to_approve(self) -> impl Iterator<Item = &'a str> {
        self.agent.features.approvals.iter().map(|approval| approval.tool.as_str())
    }

    /// Whether it has old turns summarized.
    pub fn summarizes(self) -> bool {
        self.agent.features.history_limit.summarizer.is_some()
    }
}

impl Program {
    /// Lists the program's `agent` nodes.
    pub fn agents(&self) -> impl Iterator<Item = AgentOutline<'_>> {
        let image = &self.0.image;
        image.units.iter().enumerate().flat_map(move |(index, unit)| {
            let controller = image.controllers[unit.controller as usize].as_str();
            image.addresses(index).filter_map(move |address| match &image.code[address as usize] {
                Op::Agent { agent } => {
                    Some(AgentOutline { controller, node: image.node_at(address).id.as_str(), agent })
                }
                _ => None,
            })
        })
    }
}
