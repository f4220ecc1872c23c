//! Translates assignment and script nodes, and the values in their key-value pairs.
//!
//! The builder stores pairs as a list, which may repeat a key, while flowc uses a map. An assignment is therefore split
//! into several nodes wherever a key repeats. Every string is translated as a template.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use super::{NativeNode, NodeError, NodeTranslator};
use crate::builder::NEXT;
use crate::remark::{Rank, listed};
use crate::text::{self, Piece};
use crate::yaml::Yaml;

impl NodeTranslator<'_> {
    pub(super) fn assignment(&mut self) -> Result<(), NodeError> {
        let node = |pairs| NativeNode::new("assignment").with("pairs", Yaml::Map(pairs));
        let (mut pairs, mut keys) = (Vec::new(), BTreeSet::new());
        for (key, value) in self.pairs() {
            // A map can hold a key only once, and the pairs in between may read its first value, so a new node starts
            // here.
            if !keys.insert(key.clone()) {
                self.add_before("again", |following| node(std::mem::take(&mut pairs)).with("next", following));
                keys = BTreeSet::from([key.clone()]);
            }
            pairs.push((key, value));
        }
        self.add(node(pairs).maybe("next", self.edge(NEXT)))
    }

    pub(super) fn script(&mut self) -> Result<(), NodeError> {
        let (written, scripts) = (self.required("value")?, &self.project.scripts);
        let path = scripts.find(written).ok_or_else(|| NodeError::UnknownScript(written.to_owned()))?;
        for loss in scripts.unsupported(path) {
            match loss.throws && self.project.reachability.is_unavoidable(self.index) {
                true => self.remark(Rank::Broken, format!("every run gets here, and {}", loss.message)),
                false => self.remark(Rank::Lost, loss.message),
            }
        }
        if scripts.mentions(path, "parentFlowId") {
            self.remark(Rank::Lost, "`flowContext` has no `parentFlowId`; test `parentSessionId` to detect a branch");
        }
        if scripts.mentions(path, "affectDB") {
            self.remark(Rank::Lost, "`affectDB` erases no history; start a new conversation instead");
        }
        let has_attachments = ["filePaths", "images"].iter().any(|word| scripts.mentions(path, word));
        if has_attachments && scripts.mentions(path, "AgentPrompt") {
            self.remark(Rank::Lost, "the files of a stored prompt reach no model; give the agent's prompt an `attach`");
        }
        // If two pairs have the same key, the later one wins.
        let (mut pairs, mut keys) = (self.pairs(), BTreeSet::new());
        pairs.reverse();
        pairs.retain(|(key, _)| keys.insert(key.clone()));
        pairs.reverse();
        let node =
            NativeNode::new("script").with("file", path).maybe("pairs", (!keys.is_empty()).then_some(Yaml::Map(pairs)));
        let node = node.maybe("next", self.edge(NEXT)).with("onError", self.edge_or_stop("error"));
        self.add(node)
    }

    fn pairs(&mut self) -> Vec<(String, Yaml)> {
        let mut pairs = Vec::new();
        if !matches!(self.node.settings()["keyValuePairs"], Json::Null | Json::Array(_)) {
            self.remark(Rank::Broken, "the setting `keyValuePairs` is not a list, and is left out");
        }
        for (key, value) in self.node.pairs() {
            if !key.is_empty() {
                pairs.push((key.to_owned(), self.value(value)));
            } else if !value.is_null() && value != "" {
                self.remark(Rank::Broken, format!("the value {value} has no key, and is left out"));
            }
        }
        pairs
    }

    fn value(&mut self, value: &Json) -> Yaml {
        match value {
            Json::String(written) => match text::array_items(written) {
                Some(items) => self.value(&items.into()),
                None => text::template(&self.pieces(written)).into(),
            },
            Json::Array(items) => Yaml::List(items.iter().map(|item| self.value(item)).collect()),
            Json::Object(map) => Yaml::Map(map.iter().map(|(key, item)| (key.clone(), self.value(item))).collect()),
            _ => Yaml::Data(value.clone()),
        }
    }

    pub(super) fn pieces<'t>(&mut self, written: &'t str) -> Vec<Piece<'t>> {
        let lookalikes: BTreeSet<&str> = text::lookalikes(written).collect();
        if !lookalikes.is_empty() {
            self.remark(
                Rank::Differs,
                format!(
                    "{} reads neither store, and is kept as text; correct it if it should be a placeholder",
                    listed(lookalikes)
                ),
            );
        }
        text::pieces(written)
    }
}
