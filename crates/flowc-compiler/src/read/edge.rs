//! Resolves edges to the nodes that they name.
//!
//! An edge is the id of a node in the same file, or `<loop id>.continue`. It may refer to a node further down, so the
//! ids of all nodes are indexed before any node is read.

use foldhash::HashMap;

use super::Reader;
use super::record::{FieldValue, Record};
use crate::diagnostic::{Code, Finding, excerpt, suggest};
use crate::document::{Item, Key};
use crate::ir::{Edge, NodeId};

#[derive(Default)]
pub(super) struct NodeIndex<'d> {
    by_id: HashMap<&'d str, NodeId>,
    in_order: Vec<(Key<'d>, Item<'d>)>,
}

impl NodeIndex<'_> {
    pub fn is_edge(&self, text: &str) -> bool {
        self.by_id.contains_key(text.strip_suffix(".continue").unwrap_or(text))
    }
}

impl<'d> Reader<'_, 'd> {
    pub(super) fn index_nodes(&mut self, nodes: Item<'d>) {
        let in_order: Vec<_> = nodes.as_map().map(Iterator::collect).unwrap_or_default();
        let by_id = in_order.iter().enumerate().map(|(id, (key, _))| (key.text(), NodeId(id as u32))).collect();
        self.nodes = NodeIndex { by_id, in_order };
    }

    pub(super) fn edge(&mut self, record: &Record<'d>, field: &str) -> Option<Edge> {
        let field_value = record.get(field)?;
        let edge = self.resolve(field_value);
        self.has_invalid_edges |= edge.target.is_none();
        Some(edge)
    }

    /// Resolves one edge. An edge to a misspelled id is reported, and then leads to the node that was probably meant.
    fn resolve(&mut self, field_value: FieldValue<'d>) -> Edge {
        let Some(scalar) = field_value.item.as_scalar() else {
            self.expected(field_value, "the id of one node");
            return Edge { span: field_value.item.span(), target: None, continues: false };
        };
        let (text, span) = (scalar.text(), scalar.text_span());
        if let Some(&target) = self.nodes.by_id.get(text) {
            return Edge { span, target: Some(target), continues: false };
        }
        let (id, continues) = match text.rsplit_once('.') {
            Some((id, "continue")) => (id, true),
            Some((id, suffix)) if self.nodes.by_id.contains_key(id) => {
                let finding = Finding::new(Code::UnknownNode, span, format!("there is no node `{}`", excerpt(text)));
                self.report(match suggest(suffix, ["continue"]) {
                    Some(_) => finding.did_you_mean(&format!("{id}.continue")),
                    None => finding.help("an edge is the id of a node, or `<loop id>.continue`"),
                });
                return Edge { span, target: None, continues: false };
            }
            _ => (text, false),
        };
        let Some(&target) = self.nodes.by_id.get(id) else {
            let message = format!("there is no node `{}` in this file", excerpt(id));
            let finding = Finding::new(Code::UnknownNode, scalar.locate(0..id.len()), message);
            let meant = self.suggester.suggest(id, self.nodes.in_order.iter().map(|(key, _)| key.text()));
            match meant {
                Some(meant) => self.report(finding.did_you_mean(meant)),
                None if id == "continue" => self.report(finding.help("name the loop: `<loop id>.continue`")),
                None if id == "end" => {
                    self.report(finding.help("to end the flow, leave the edge out or add an `end` node"))
                }
                None => self.report(finding),
            }
            // If another id is just as close, the edge may lead to either.
            let others = self.nodes.in_order.iter().map(|(key, _)| key.text()).filter(|&other| Some(other) != meant);
            let rival = meant.and_then(|_| self.suggester.suggest(id, others));
            let distance = |other| strsim::osa_distance(id, other);
            let meant = meant.filter(|&meant| rival.is_none_or(|rival| distance(rival) > distance(meant)));
            return Edge { span, target: meant.and_then(|meant| self.nodes.by_id.get(meant).copied()), continues };
        };
        let (key, node) = self.nodes.in_order[target.0 as usize];
        if let Some(kind) = node.get("type").map(Item::text).filter(|&kind| super::node::is_other_than_loop(kind)) {
            let message = format!("`{}` is not a loop, so it cannot be continued", excerpt(id));
            let finding =
                Finding::new(Code::UnknownNode, span, message).label(key.span(), format!("its type is `{kind}`"));
            self.report(finding.help("only `loop` and `for` nodes have `.continue`"));
            return Edge { span, target: None, continues };
        }
        Edge { span, target: Some(target), continues }
    }
}
