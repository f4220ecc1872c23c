//! Finds the nodes that no path leads to.
//!
//! One lost edge can cut off a long chain of nodes. So only the first node of each such chain is reported, and the
//! message counts the others.

use foldhash::{HashMap, HashSet};

use crate::cfg::{Cfg, HOST, Point};
use crate::diagnostic::{Code, Finding, excerpt};
use crate::ir::{FileId, NodeId, Site};

/// Adds the findings to those about loops, which may already name the edge that is missing.
pub(super) fn check(cfg: &Cfg<'_>, findings: &mut Vec<(Site, Finding)>) {
    let reachable = cfg.structure.reachable();
    let mut open_outputs = HashMap::<_, Vec<_>>::default();
    for (at, (site, _)) in findings.iter().enumerate().filter(|(_, (_, it))| it.code != Code::LoopRestarts) {
        open_outputs.entry(site.file).or_default().push(at);
    }
    for (id, file) in (0..).map(FileId).zip(&cfg.project.files) {
        let sites = || (0..file.nodes.len() as u32).map(|node| Site { file: id, node: NodeId(node) });
        let is_reachable = |site: &Site| reachable.contains(cfg.node_point(*site));
        // An invalid edge may have been meant to lead to any node.
        if file.has_invalid_nodes || sites().filter(is_reachable).any(|site| cfg.node(site).has_invalid_edges) {
            continue;
        }
        let help = match sites().any(|site| is_reachable(&site)) {
            true => "no path from a `start` or global node leads here; add an edge to it, or remove it",
            false => "this file has no `start` node, so nothing in it can run",
        };
        let mut chains = chains(cfg, sites().filter(|site| !is_reachable(site)).collect());
        chains.retain(|&(site, _)| !cfg.project.allows(site, Code::Unreachable));
        if let ([(site, _)], Some(&[at])) = (&chains[..], open_outputs.get(&id).map(Vec::as_slice)) {
            let finding = findings[at].1.clone();
            findings[at].1 = finding.label(cfg.node(*site).id.span, "no edge leads to this node");
            continue;
        }
        for (site, others) in chains {
            let id = &cfg.node(site).id;
            let message = match others {
                0 => format!("the node `{}` can never run", excerpt(&id.text)),
                1 => format!("the node `{}` can never run, and nor can the node after it", excerpt(&id.text)),
                _ => format!("the node `{}` can never run, and nor can the {others} nodes after it", excerpt(&id.text)),
            };
            findings.push((site, Finding::new(Code::Unreachable, id.span, message).help(help)));
        }
    }
}

/// Returns the first node of each chain of unreachable nodes, with the number of the others in it.
fn chains(cfg: &Cfg<'_>, mut unreachable: Vec<Site>) -> Vec<(Site, usize)> {
    let mut remaining = HashSet::from_iter(unreachable.iter().copied());
    // In this order, a node comes after the others that lead to it, unless it also leads to them.
    unreachable.sort_by_key(|&site| cfg.order(cfg.node_point(site)));
    let (mut chains, mut seen) = (Vec::new(), HashSet::<Point>::default());
    for first in unreachable {
        if !remaining.remove(&first) {
            continue;
        }
        let (mut pending, mut members) = (vec![cfg.node_point(first)], HashSet::from_iter([first]));
        while let Some(point) = pending.pop() {
            for step in cfg.steps_from(point).filter(|step| step.to > HOST && !step.enters()) {
                let Some(site) = cfg.sites[step.to as usize] else { continue };
                if remaining.remove(&site) {
                    members.insert(site);
                    pending.push(cfg.node_point(site));
                }
                if members.contains(&site) && seen.insert(step.to) {
                    pending.push(step.to);
                }
            }
        }
        chains.push((first, members.len() - 1));
    }
    chains
}
