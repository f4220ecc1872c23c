//! Session keys that branches write while they run side by side.

use super::equations::Equations;
use super::gather::Model;
use super::paths::{Exit, Mark, Point, Step};
use super::sets::{Set, Sets};
use super::usage::{Site, Store};
use super::witness::Witnesses;
use crate::diagnostic::{Code, Finding, Report, excerpt};
use crate::ir::{FileId, NodeId, NodeKind};

pub(super) fn check(model: &Model, report: &mut Report) {
    let (keys, forks) = (model.usage.members(Store::Session), forks(model));
    if keys.is_empty() || forks.is_empty() {
        return;
    }
    let equations = Equations::of(&model.paths, Store::Session);
    let mut sets = Sets::new(keys.len());
    let solution = equations.on_some_path(&mut sets, |sets, set, step| take_writes(model, sets, set, step));
    let mut witnesses = Witnesses::new(model);
    // A key is reported once, however many nodes race for it.
    let mut reported = Set::EMPTY;
    for (fork, entries) in forks {
        let (mut earlier, mut writers) = (Set::EMPTY, Vec::new());
        for entry in entries {
            let [returning, failing] =
                [Exit::Returns, Exit::Fails].map(|exit| equations.between(&solution, entry, exit));
            let written = sets.union(returning, failing);
            let contested = sets.intersection(earlier, written);
            let all = sets.union(reported, contested);
            for member in sets.added(all, std::mem::replace(&mut reported, all)) {
                let key = keys[member as usize];
                // `writers` holds the growing union, so the first branch that writes the key is found by halving.
                let (_, rival) = writers[writers.partition_point(|&(set, _)| !sets.contains(set, member))];
                let writes = [entry, rival].map(|entry| witnesses.write_after(key, entry, Store::Session));
                let [Some(write), Some(other)] = writes.map(|write| write.or(model.usage.first_write(key))) else {
                    continue;
                };
                if [write, other].iter().any(|write| model.allows(write.site, Code::SessionRace)) {
                    continue;
                }
                let (node, name) = (model.node(fork), excerpt(model.usage.variable(key).name));
                let who = if matches!(node.kind, NodeKind::Parallel { .. }) { "two branches" } else { "the clones" };
                let message =
                    format!("{who} of `{}` write `session.{name}`, in no fixed order", excerpt(&node.id.text));
                let mut finding = Finding::new(Code::SessionRace, write.span, message)
                    .label_in(fork.file, node.id.span, "they run side by side from here")
                    .help(
                        "write to the dictionary instead: each has its own, and all come back in this node's `result`",
                    );
                if !std::ptr::eq(write, other) {
                    finding = finding.label_in(other.site.file, other.span, "the other branch writes it here");
                }
                report.add(write.site.file, [finding]);
            }
            earlier = sets.union(earlier, written);
            writers.push((earlier, entry));
        }
    }
}

/// The nodes that run entries side by side on their own session, with those entries. Clones count as two.
fn forks(model: &Model) -> Vec<(Site, Vec<Point>)> {
    let mut forks = Vec::new();
    for (file, nodes) in (0..).map(FileId).zip(model.project.files.iter().map(|file| &file.nodes)) {
        for (site, node) in (0..).map(|node| Site { file, node: NodeId(node) }).zip(nodes) {
            let entries = match &node.kind {
                NodeKind::Parallel { branches, concurrency, .. } if concurrency.max > 1 => {
                    branches.iter().filter(|branch| !branch.fresh_session).map(|branch| branch.flow.entry).collect()
                }
                NodeKind::ParallelContext { call, concurrency, .. } if concurrency.max > 1 => vec![call.flow.entry; 2],
                _ => continue,
            };
            if !node.lost_fields && !model.allows(site, Code::SessionRace) {
                forks.push((site, entries.into_iter().flatten().map(|entry| model.entry_point(entry)).collect()));
            }
        }
    }
    forks
}

/// What a script may write is no evidence of a race, so only named keys count.
fn take_writes(model: &Model, sets: &mut Sets, set: Set, step: &Step) -> Set {
    let variables = model.paths.marks(step).iter().filter_map(|mark| match *mark {
        Mark::Sets(write) => Some(model.usage.variable(model.usage.writes[write as usize].variable)),
        _ => None,
    });
    variables.filter(|each| each.namespace.store() == Store::Session).fold(set, |set, each| sets.with(set, each.member))
}
