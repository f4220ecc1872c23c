//! Merges the findings in text that several nodes share, which is a file's `defaults` or a prompt file.
//!
//! Each node is checked with its own copy of such text, so one mistake is found once for each node. This pass keeps one
//! finding for each place and code. If the finding depends on the node, for example because a variable is set before one
//! node but not before another, its message names the nodes for which it holds.

use std::collections::{BTreeMap, BTreeSet};

use super::{Finding, Report, listing};
use crate::ir::{FileId, NodeId, Project};

const MAX_NAMED_NODES: usize = 5;

impl Report {
    /// Merges the findings in shared text, and moves each span of a prompt file to that file.
    pub fn resolve_shared(&mut self, project: &Project) {
        let is_in_flow = |file: FileId| (file.0 as usize) < project.files.len();
        let is_shared =
            |(file, finding): &mut (FileId, Finding)| is_in_flow(*file) && project.is_shared(*file, finding.span);
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (file, finding) in self.findings.extract_if(.., is_shared) {
            groups.entry((project.source_of(file, finding.span), finding.code)).or_default().push((file, finding));
        }
        for mut group in groups.into_values() {
            let nodes: Option<BTreeSet<_>> = group.iter().map(|(file, finding)| Some((*file, finding.node?))).collect();
            match nodes {
                Some(nodes) => {
                    let (file, finding) = group.swap_remove(0);
                    self.findings.push((file, name_nodes(finding, &nodes, project)));
                }
                // The finding holds for the text itself. `finish` removes its exact copies.
                None => self.findings.extend(group.into_iter().filter(|(_, finding)| finding.node.is_none())),
            }
        }
        for (file, finding) in self.findings.iter_mut().filter(|(file, _)| is_in_flow(*file)) {
            let flow = *file;
            (*file, finding.span) = project.source_of(flow, finding.span);
            for label in &mut finding.labels {
                let (source, span) = project.source_of(label.file.unwrap_or(flow), label.span);
                (label.file, label.span) = (Some(source), span);
            }
            finding.fix.take_if(|fix| {
                let (source, span) = project.source_of(flow, fix.span);
                fix.span = span;
                source != *file
            });
        }
    }
}

fn name_nodes(mut finding: Finding, nodes: &BTreeSet<(FileId, NodeId)>, project: &Project) -> Finding {
    let named = nodes.iter().take(MAX_NAMED_NODES).map(|&(file, node)| (file, &project.file(file).node(node).id));
    let names = listing(named.clone().map(|(_, id)| id.text.as_str()), "and");
    finding.message += &match nodes.len() {
        1 => format!(" (in the node {names})"),
        ..=MAX_NAMED_NODES => format!(" (in the nodes {names})"),
        count => format!(" (in {count} nodes, including {names})"),
    };
    named.fold(finding, |finding, (file, id)| finding.label_in(file, id.span, "used by this node"))
}
