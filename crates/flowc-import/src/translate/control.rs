//! Translates the control-flow nodes: start, condition, loop, run-flow and jump-flow.
//!
//! Each has a direct flowc equivalent. The additions reproduce the builder's corner cases: a loop over a value that is
//! not a list is skipped, and a clone has its own session id, and its agents do not write `dictionary.result`.

use super::{NativeNode, NodeError, NodeTranslator};
use crate::builder::{Kind, NEXT, Node};
use crate::entries::builder_name;
use crate::remark::Rank;
use crate::scripts::Support;
use crate::yaml::Yaml;
use crate::{condition, text};

/// Returns the references to a loop's list and to its element.
pub(super) fn loop_paths(node: &Node) -> Result<(String, String), NodeError> {
    let path = |name| node.setting(name).and_then(text::reference).ok_or(NodeError::NotAPath(name));
    Ok((path("value")?, path("setto")?))
}

impl NodeTranslator<'_> {
    pub(super) fn start(&mut self) -> Result<(), NodeError> {
        let (graph, entries) = (self.project.graph, &self.project.entries);
        let (old, new) = (builder_name(graph, self.node), entries.name(graph, self.index));
        let Some(label) = entries.label(self.index) else {
            self.parts.comments.push(format!("A start node is left out, since a later one is also `{old}` and wins."));
            return Ok(());
        };
        if self.node.setting("label").is_none() {
            self.remark(Rank::Broken, format!("the setting `label` is missing, so the entry is called `{new}`"));
        } else if old != new {
            self.parts.comments.push(format!("The builder calls this entry `{old}`."));
        }
        let (start, next) = (NativeNode::new("start").with("label", label), self.edge("next"));
        if !self.project.reachability.starts_clones(self.index) {
            return self.add(start.maybe("next", next));
        }
        self.add_before("as_clone", |following| start.with("next", following));
        let (description, context) = match self.project.conversation.is_used || self.modules.contains(Support::Context)
        {
            true => (
                "Gives the clone its own session id.",
                Yaml::Map(Yaml::fields([("sessionId", "{{ command.key }}".into())])),
            ),
            false => ("Keeps the answers of a clone's agents out of dictionary.result.", Yaml::Data(().into())),
        };
        // flowc sets this key to "tool" in a clone, and removes it when the clone ends.
        let pairs = Yaml::Map(Yaml::fields([("__callContext", context)]));
        let unmark = NativeNode::new("assignment").with("description", description).with("pairs", pairs);
        self.add(unmark.maybe("next", next))
    }

    pub(super) fn condition(&mut self) -> Result<(), NodeError> {
        let pieces = text::pieces(self.required("value")?);
        let node = NativeNode::new("condition").with("expression", condition::translate(&pieces)?);
        self.add(node.maybe("onTrue", self.edge("true")).maybe("onFalse", self.edge("false")))
    }

    pub(super) fn each(&mut self) -> Result<(), NodeError> {
        let (list, element) = loop_paths(self.node)?;
        let node = NativeNode::new("loop").with("readFrom", list).with("setTo", element);
        let node = node.with("body", self.edge_or_stop("out")).maybe("next", self.edge(NEXT));
        // A value that is not a list is a `TypeError` in flowc, but the builder just skips the loop.
        let node = node.with("onError", self.edge_or_stop(NEXT));
        self.add(node)
    }

    pub(super) fn call(&mut self) -> Result<(), NodeError> {
        let node = NativeNode::new(if self.node.kind == Kind::RunFlow { "runFlow" } else { "jumpFlow" });
        self.add(node.with("flowName", self.callee(self.node)?).maybe("next", self.edge(NEXT)))
    }
}
