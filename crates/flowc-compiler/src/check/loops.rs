//! Finds `loop` and `for` nodes that are wired wrongly.
//!
//! A loop's body must end with an edge to `<loop>.continue`. This module reports three ways of getting that wrong:
//!
//! - `loop-restarts`: an edge from the body names the loop itself, which starts it again from the first element.
//! - `loop-never-repeats`: no path through the body reaches `.continue`.
//! - `unwired-output`: a node in the body has an output with no edge, so the flow ends in the middle of an iteration.
//!
//! A node is *inside* a loop when every path to the node takes the loop's `body` edge.

use foldhash::{HashMap, HashSet};

use crate::analysis::TypedIr;
use crate::cfg::{Cfg, Exit, HOST, Loop, Point, Step, StepLabel};
use crate::diagnostic::{Code, Finding, excerpt};
use crate::ir::{Edge, Node, NodeKind, Output, Site};

/// How many steps the check may follow to find where the bodies of loops lead. After that it takes a body to lead only
/// to the nodes inside its loop.
const SEARCH_BUDGET: usize = 2_000_000;

pub(super) fn check(ir: &TypedIr<'_>) -> Vec<(Site, Finding)> {
    let cfg = &ir.cfg;
    if cfg.loops.is_empty() {
        return Vec::new();
    }
    let (reachable, dominators) = (cfg.structure.reachable(), &cfg.nesting().dominators);
    let (mut findings, mut has_open_output) = (Vec::new(), HashSet::default());
    let mut restarts_by_edge = HashMap::default();
    // A `switch` whose cases cover an enum needs no `next`.
    let ends = cfg.incoming.get(Exit::Returns.point()).iter().filter(|&&index| !ir.assigned().is_open(index));
    let ends = ends.map(|&index| cfg.step(index)).filter(|step| step.label == StepLabel::NoCase);
    let exhaustive = HashSet::from_iter(ends.filter_map(|step| cfg.sites[step.from as usize]));
    for (site, node) in cfg.project.nodes().filter(|(_, node)| !node.has_invalid_edges) {
        let Some(number) = cfg.loops_around(cfg.node_point(site)).next() else { continue };
        // A missing `body` is reported as `loop-never-repeats` instead.
        let is_needed = |output| output != Output::Body && !(output == Output::Next && exhaustive.contains(&site));
        for (output, _) in node.outputs().filter(|&(output, edge)| edge.is_none() && is_needed(output)) {
            findings.push((site, unwired(node, output, cfg.node(cfg.loops[number as usize].site))));
            has_open_output.extend((!cfg.project.allows(site, Code::UnwiredOutput)).then_some(number));
        }
    }
    let has_invalid_edges =
        |&point: &Point| cfg.sites[point as usize].is_some_and(|site| cfg.node(site).has_invalid_edges);
    let reaching_invalid_edge = cfg.structure.reaching((0..cfg.len()).filter(has_invalid_edges));
    let continue_points = HashSet::from_iter(cfg.loops.iter().map(|each| each.continue_point));
    let mut budget = SEARCH_BUDGET;
    for (number, each) in (0..).zip(&cfg.loops).filter(|(_, each)| reachable.contains(cfg.node_point(each.site))) {
        let node = cfg.node(each.site);
        let is_inside = |step: &&Step| dominators.dominates(each.pass_point, step.from);
        let (entering, continuing) = (|| cfg.steps_to(cfg.node_point(each.site)), || cfg.steps_to(each.continue_point));
        let may_have_unknown_continue =
            cfg.project.file(each.site.file).has_invalid_nodes || reaching_invalid_edge.contains(each.pass_point);
        let mut restarting = Vec::from_iter(entering().filter(is_inside).filter(|step| {
            cfg.sites[step.from as usize] != Some(each.site) || step.label == StepLabel::Output(Output::Body)
        }));
        if restarting.is_empty() && !may_have_unknown_continue && !continuing().any(|step| is_inside(&step)) {
            // The body may share nodes with the paths around the loop.
            let after_body = after_body(cfg, each, &continue_points, &mut budget);
            if continuing().next().is_none() {
                restarting.extend(entering().filter(|step| after_body.contains(&step.from)));
            }
            let repeats = continuing().any(|step| after_body.contains(&step.from) || budget == 0);
            if restarting.is_empty() && !repeats && !has_open_output.contains(&number) {
                findings.push((each.site, never_repeats(node)));
            }
        }
        for (site, edge) in restarting.into_iter().filter_map(|step| edge_of(cfg, step)) {
            restarts_by_edge.insert((site, edge.span), (site, restarts(node, edge)));
        }
    }
    findings.extend(restarts_by_edge.into_values());
    findings
}

/// Returns the points to which a loop's body leads before it comes back to the loop.
fn after_body(cfg: &Cfg<'_>, each: &Loop, continue_points: &HashSet<Point>, budget: &mut usize) -> HashSet<Point> {
    let (mut reached, mut pending) = (HashSet::default(), vec![each.pass_point]);
    while let Some(point) = pending.pop().filter(|_| *budget > 0) {
        if point != cfg.node_point(each.site) && point != each.continue_point && reached.insert(point) {
            *budget = budget.saturating_sub(1 + cfg.outgoing.get(point).len());
            // The next pass of an outer loop is meant to start this one again.
            let begins_pass = |step: &Step| step.label == StepLabel::Within && continue_points.contains(&point);
            pending.extend(
                cfg.steps_from(point)
                    .filter(|step| step.to > HOST && !step.enters() && !begins_pass(step))
                    .map(|step| step.to),
            );
        }
    }
    reached
}

/// Returns the edge in the flow file that a step follows, with its node.
fn edge_of<'p>(cfg: &Cfg<'p>, step: &Step) -> Option<(Site, &'p Edge)> {
    let site = cfg.sites[step.from as usize]?;
    let output = match step.label {
        StepLabel::Error => return Some((site, cfg.node(site).on_error.as_ref()?)),
        StepLabel::Output(output) => output,
        StepLabel::NoCase | StepLabel::NoIterations => Output::Next,
        StepLabel::Within | StepLabel::Retry | StepLabel::Interrupted => return None,
    };
    let edge = match (output, &cfg.node(site).kind) {
        (Output::Case(index), NodeKind::Switch { cases }) => cases[index].next.as_ref(),
        _ => cfg.node(site).outputs().rfind(|&(other, _)| other == output)?.1,
    };
    Some((site, edge?))
}

fn restarts(target: &Node, edge: &Edge) -> Finding {
    let id = excerpt(&target.id.text);
    Finding::new(Code::LoopRestarts, edge.span, format!("this edge restarts the loop `{id}` from inside its body"))
        .label(target.id.span, "the loop")
        .help(format!("to take the next element, write `{id}.continue`"))
        .fix("continue the loop", edge.span, format!("{}.continue", target.id.text))
}

fn never_repeats(node: &Node) -> Finding {
    let id = excerpt(&node.id.text);
    let message = match node.outputs().any(|(output, edge)| output == Output::Body && edge.is_some()) {
        true => format!("the body of the loop `{id}` never comes back to it"),
        false => format!("the loop `{id}` has no `body`, so the flow ends at its first element"),
    };
    Finding::new(Code::LoopNeverRepeats, node.id.span, message)
        .help(format!("end the body with an edge to `{id}.continue`"))
}

fn unwired(node: &Node, output: Output, enclosing: &Node) -> Finding {
    let (field, span) = match (output, &node.kind) {
        (Output::Case(index), NodeKind::Switch { cases }) => ("next", cases[index].when.span),
        (Output::OnTrue, _) => ("onTrue", node.id.span),
        (Output::OnFalse, _) => ("onFalse", node.id.span),
        _ => ("next", node.id.span),
    };
    let (id, enclosing) = (excerpt(&node.id.text), excerpt(&enclosing.id.text));
    let subject = if let Output::Case(_) = output { format!("this case of `{id}`") } else { format!("`{id}`") };
    let message = format!("{subject} has no `{field}`, so the flow ends there in the middle of the loop `{enclosing}`");
    Finding::new(Code::UnwiredOutput, span, message)
        .help(format!("add `{field}: {enclosing}.continue` to take the next element, or lead to an `end` node"))
}
