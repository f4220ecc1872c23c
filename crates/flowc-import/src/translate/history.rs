//! Translates an agent's history, and the summarizer that shortens it.
//!
//! In the builder, a summarizer is a node of its own, to which an agent's `summary` edge leads once the history is
//! long. In flowc, summarising is part of the agent's `history` field. So the summarizer's model and prompt move into
//! each agent that leads to it, and the node itself is left out.
//!
//! A summarizer's error edge leads to a spare summarizer, just as an agent's may lead to a spare agent. In flowc, a
//! summarizer is a part of its agent, so the spare agent gets the spare summarizer.

use std::collections::HashMap;

use super::{NodeError, NodeTranslator, passes_through};
use crate::builder::{Flow, Graph, Kind, NEXT, Node};
use crate::remark::{Rank, listed};
use crate::text;
use crate::yaml::Yaml;

/// The number of earlier turns that the builder sends to a model.
const MAX_TURNS: u32 = 50;
/// The builder summarises a history when it reaches either of these sizes.
const SUMMARY_TURNS: u32 = 20;
const SUMMARY_TOKENS: u32 = 50_000;

/// Returns the summarizer of each agent of a flow that has one.
pub(super) fn summarizers(graph: &Graph, flow: &Flow) -> HashMap<usize, usize> {
    let follow = |index: usize, output: &str, kind: Kind| {
        graph.nodes[index].edge(output).map(|edge| edge.target).filter(|&target| graph.nodes[target].kind == kind)
    };
    let wired = |agent: usize| follow(agent, "summary", Kind::Summarizer);
    let mut chosen: HashMap<_, _> = flow.nodes.clone().filter_map(|agent| Some((agent, wired(agent)?))).collect();
    for agent in flow.nodes.clone() {
        let spare_agent = follow(agent, "error", Kind::Agent).filter(|&spare| wired(spare) == wired(agent));
        chosen
            .extend(spare_agent.zip(wired(agent).and_then(|summarizer| follow(summarizer, "error", Kind::Summarizer))));
    }
    chosen
}

impl NodeTranslator<'_> {
    /// Returns the `history` field of an agent that has one.
    pub(super) fn history(&mut self) -> Yaml {
        let mut fields = self.history_limits();
        // By default, an agent inside a tool call does not add to its history.
        if !self.project.tools.offers.is_empty() && self.project.reachability.is_called(self.index) {
            fields.push(("readOnly".to_owned(), false.into()));
        }
        Yaml::Map(fields)
    }

    fn history_limits(&mut self) -> Vec<(String, Yaml)> {
        let count = |number: u32| Yaml::Data(number.into());
        let Some(summarizer) = self.file.summarizers.get(&self.index).map(|&at| &self.project.graph.nodes[at]) else {
            if self.node.edge("summary").is_some() {
                self.remark(Rank::Broken, "the `summary` edge does not lead to a summarizer, and is left out");
            }
            return Yaml::fields([("maxTurns", count(MAX_TURNS))]);
        };
        if self.successor(summarizer) != self.successor(self.node) {
            let message = "after a summary, the flow continues at this node's `next`, and not where the summarizer led";
            self.remark(Rank::Differs, message);
        }
        let mut settings = self.model(summarizer);
        let prompt = summarizer.prompt_texts().collect::<Vec<_>>().join("\n\n");
        let paths: Vec<_> = text::slots(&text::pieces(&prompt)).collect();
        if !paths.is_empty() {
            self.remark(Rank::Lost, format!("the summary's prompt is literal, so replace {} in it", listed(paths)));
        }
        settings.extend((!prompt.trim().is_empty()).then(|| ("prompt".to_owned(), prompt.into())));
        let summarize = if settings.is_empty() { true.into() } else { Yaml::Map(settings) };
        let (turns, tokens) = (count(SUMMARY_TURNS), count(SUMMARY_TOKENS));
        Yaml::fields([("maxTurns", turns), ("maxTokens", tokens), ("summarize", summarize)])
    }

    /// Returns the node that does the next work after `node`, or `None` if the flow ends there.
    fn successor(&self, node: &Node) -> Option<usize> {
        let nodes = &self.project.graph.nodes;
        let path = std::iter::successors(node.edge(NEXT), |edge| nodes[edge.target].edge(NEXT));
        let target = path.take(self.file.size).map(|edge| edge.target).find(|&at| !passes_through(&nodes[at]));
        target.filter(|&at| nodes[at].kind != Kind::End)
    }

    /// Handles a summarizer node, which leaves a comment if no agent gets its settings.
    pub(super) fn summarizer(&mut self) -> Result<(), NodeError> {
        if !self.file.summarizers.values().any(|&summarizer| summarizer == self.index) {
            let model = self.node.settings()["llm"]["model"].as_str().unwrap_or("no model");
            self.parts.comments.push(format!("No agent uses the builder's spare summarizer, which had {model}."));
        }
        Ok(())
    }
}
