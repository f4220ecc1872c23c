//! Translates assignment and script nodes, and the values in their key-value pairs.
//!
//! The builder stores pairs as a list, which may repeat a key, while flowc uses a map. An assignment is therefore split
//! into several nodes wherever a key repeats. Every string is translated as a template, with a remark where the two
//! engines would print its value differently.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use super::{NativeNode, NodeError, NodeTranslator};
use crate::builder::NEXT;
use crate::reachability::Context;
use crate::remark::{Rank, listed};
use crate::text::{self, Piece};
use crate::yaml::Yaml;

/// Words whose presence in a script's code calls for a remark, each with that remark.
const SCRIPT_REMARKS: [(&str, Rank, &str); 3] = [
    ("toolOptions", Rank::Lost, "there is no `toolOptions`"),
    ("parentFlowId", Rank::Lost, "`flowContext` has no `parentFlowId`"),
    ("system/session", Rank::Differs, "if the script fails, its session writes are undone; the builder kept them"),
];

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
        for loss in scripts.unsupported_features(path) {
            self.remark(Rank::Lost, loss);
        }
        for (word, rank, message) in SCRIPT_REMARKS {
            if scripts.mentions(path, word) {
                self.remark(rank, message);
            }
        }
        if self.project.reachability.is(self.index, Context::Clone) && scripts.mentions(path, "sessionId") {
            self.remark(Rank::Lost, "clones share one `flowContext.sessionId`; in the builder each had its own");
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
            Json::String(written) => {
                let pieces = self.pieces(written);
                match pieces[..] {
                    [Piece::Slot(_)] => {
                        self.warn_of_collections(&pieces, "an object", "the builder gave null; flowc gives the object");
                        text::template(&pieces).into()
                    }
                    _ => self.printed(&pieces),
                }
            }
            Json::Array(items) => Yaml::List(items.iter().map(|item| self.value(item)).collect()),
            Json::Object(map) => Yaml::Map(map.iter().map(|(key, item)| (key.clone(), self.value(item))).collect()),
            _ => Yaml::Data(value.clone()),
        }
    }

    pub(super) fn pieces<'t>(&mut self, written: &'t str) -> Vec<Piece<'t>> {
        let lookalikes: BTreeSet<&str> = text::lookalikes(written).collect();
        if !lookalikes.is_empty() {
            self.remark(Rank::Differs, format!("{} reads neither store, and is kept as text", listed(lookalikes)));
        }
        text::pieces(written)
    }

    /// Returns the template for a text into which values are printed.
    pub(super) fn printed(&mut self, pieces: &[Piece<'_>]) -> Yaml {
        self.warn_of_collections(pieces, "a list or object", "the builder printed nothing; flowc prints JSON");
        text::template(pieces).into()
    }

    pub(super) fn warn_of_collections(&mut self, pieces: &[Piece<'_>], what: &str, difference: &str) {
        let paths: BTreeSet<_> = text::slots(pieces).filter(|path| self.project.keys.may_be_collection(path)).collect();
        if !paths.is_empty() {
            self.remark(Rank::Differs, format!("for {what} in {}, {difference}", listed(paths)));
        }
    }
}
