//! The nodes that have pairs, assignment and script, and the values of fields.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use super::{Broken, Draft, Native};
use crate::builder::NEXT;
use crate::reach::Way;
use crate::remark::{Rank, listed};
use crate::text::{self, Piece};
use crate::yaml::Yaml;

/// Words in a script's code, and what they run into.
const SCRIPT_REMARKS: [(&str, Rank, &str); 3] = [
    ("toolOptions", Rank::Lost, "there is no `toolOptions`"),
    ("parentFlowId", Rank::Lost, "`flowContext` has no `parentFlowId`"),
    ("system/session", Rank::Differs, "if the script fails, its session writes are undone; the builder kept them"),
];

impl Draft<'_> {
    pub(super) fn assignment(&mut self) -> Result<(), Broken> {
        let node = |pairs| Native::new("assignment").with("pairs", Yaml::Map(pairs));
        let (mut pairs, mut keys) = (Vec::new(), BTreeSet::new());
        for (key, value) in self.pairs() {
            // A map holds a key once, and the pairs between may read the first value.
            if !keys.insert(key.clone()) {
                self.add_before("again", |following| node(std::mem::take(&mut pairs)).with("next", following));
                keys = BTreeSet::from([key.clone()]);
            }
            pairs.push((key, value));
        }
        self.add(node(pairs).maybe("next", self.edge(NEXT)))
    }

    pub(super) fn script(&mut self) -> Result<(), Broken> {
        let (written, scripts) = (self.required("value")?, &self.project.scripts);
        let path = scripts.find(written).ok_or_else(|| format!("there is no script `{written}` below src/scripts"))?;
        for loss in scripts.losses(path) {
            self.remark(Rank::Lost, loss);
        }
        for (word, rank, message) in SCRIPT_REMARKS {
            if scripts.mentions(path, word) {
                self.remark(rank, message);
            }
        }
        if self.project.reach.is(self.place, Way::Clone) && scripts.mentions(path, "sessionId") {
            self.remark(Rank::Lost, "clones share one `flowContext.sessionId`; in the builder each had its own");
        }
        // Of two pairs with one key, the later counts.
        let (mut pairs, mut keys) = (self.pairs(), BTreeSet::new());
        pairs.reverse();
        pairs.retain(|(key, _)| keys.insert(key.clone()));
        pairs.reverse();
        let node =
            Native::new("script").with("file", path).maybe("pairs", (!keys.is_empty()).then_some(Yaml::Map(pairs)));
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

    /// The template for text into which values are printed.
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
