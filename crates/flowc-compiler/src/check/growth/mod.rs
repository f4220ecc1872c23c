//! Finds parallel work in a loop whose result is fed back into what its branches inherit (`dictionary-growth`).
//!
//! A branch's final dictionary still holds what the branch inherited. If that result is stored in the dictionary and
//! inherited again, each iteration wraps the previous one, and with two branches the dictionary doubles. Values are
//! shared in memory, so the run stays fast until the dictionary has to be serialised, and then it exceeds a limit.
//!
//! The check is a taint analysis. For each node that passes a value to branches or clones, [`search`] follows the
//! copies of that value along the control-flow graph, and [`copies`] follows them through expressions. The
//! node is reported if a copy comes back to it inside the value that it passes next.

mod copies;
mod search;

use foldhash::HashSet;

use self::copies::{Location, Root, Step};
use self::search::Search;
use crate::cfg::{Cfg, Effect, Entrance, Exit, HOST, StepKind};
use crate::diagnostic::{Code, Finding, Report, excerpt};
use crate::graph::VertexSet;
use crate::ir::{Inherit, Node, NodeKind, Operation};
use crate::syntax::Scope;

/// How much work all searches of one project may do together. Once it is spent, they report nothing.
const BUDGET: usize = 2_000_000;

pub(super) fn check(cfg: &Cfg<'_>, report: &mut Report) {
    let (mut has_branches, mut collections) = (false, HashSet::default());
    for effect in &cfg.effects {
        has_branches |= matches!(effect, Effect::Passes(Entrance::Branch(..) | Entrance::Clone(..)));
        if let Effect::Passes(Entrance::Clone(_, collection)) = *effect {
            collections.extend(Location::of_reference(collection).and_then(|each| each.path.first().copied()));
        }
    }
    if !has_branches {
        return;
    }
    let (may_repeat, mut budget) = (may_repeat(cfg), BUDGET);
    for (site, node) in cfg.project.nodes().filter(|&(site, _)| may_repeat.contains(cfg.node_point(site))) {
        let mut passed_to_children = passed_to_children(node, &collections).into_iter();
        let key = passed_to_children.find_map(|value| Search::run(cfg, site, value, &mut budget));
        if let Some(key) = key.filter(|_| !cfg.project.allows(site, Code::DictionaryGrowth)) {
            report.add(site.file, [finding(node, key)]);
        }
    }
}

/// Returns the points that are in a cycle or reachable from one. No other point can be passed twice.
fn may_repeat(cfg: &Cfg<'_>) -> VertexSet {
    let in_cycles = cfg.steps.iter().filter(|step| step.from > HOST && step.to > HOST).filter(|step| match step.kind {
        // Each branch runs once, but a model may call its tools repeatedly.
        StepKind::Summary { shared, exit: Exit::Returns | Exit::Fails, .. } if step.from == step.to => {
            shared == Some(crate::cfg::Store::Dictionary)
        }
        _ => cfg.structure.cycle(step.from) == cfg.structure.cycle(step.to),
    });
    cfg.structure.reachable_from(in_cycles.map(|step| step.from))
}

/// Returns the parts of the dictionary that a node may pass to branches or clones.
fn passed_to_children<'a>(node: &'a Node, collections: &HashSet<Step<'a>>) -> Vec<Location<'a>> {
    let (whole, mut values) = (|| Location::new(Root::Dictionary, []), Vec::new());
    node.each_operation(&mut |operation| match operation {
        Operation::Fork(branches, _) => values.extend(branches.iter().filter_map(|branch| inherited(&branch.inherit))),
        Operation::Clone(call, collection, _) if !call.args.is_empty() => {
            values.extend(Location::of_reference(collection).into_iter().chain([whole()]));
        }
        // A clone sees only its element, so a flow passes the dictionary to clones by putting it into the elements.
        Operation::Assign(place, _) => {
            let (scope, name) = place.variable();
            values.extend((scope == Scope::Dictionary && collections.contains(&Step::Key(&name.text))).then(whole));
        }
        _ => {}
    });
    values.dedup();
    values
}

/// Returns the location that a branch of `parallel` inherits.
fn inherited(inherit: &Inherit) -> Option<Location<'_>> {
    match inherit {
        Inherit::Nothing => None,
        Inherit::Whole => Some(Location::new(Root::Dictionary, [])),
        Inherit::Key(key) => Some(Location::of_key(key)),
    }
}

/// Creates the finding. `key` is the dictionary key under which the copy comes back.
fn finding(node: &Node, key: Step<'_>) -> Finding {
    let key_name = if let Step::Key(key) = key { format!("`dictionary.{}`", excerpt(key)) } else { "a key".to_owned() };
    let message = format!(
        "the dictionary grows each time that `{}` runs, because {key_name} holds the previous copies and is copied again",
        excerpt(&node.id.text)
    );
    let help = match node.kind {
        NodeKind::Parallel { .. } => format!(
            "a branch's result holds all that it inherited, so two branches double the dictionary on each iteration; pass \
             down another key with `dictionaryKey`, store only the parts of the result that you need, or set {key_name} \
             to null before this node"
        ),
        _ => format!(
            "each clone's result holds the copy that it was given, so the dictionary multiplies on each iteration; give the \
             clones only the keys that they need, or set {key_name} to null first"
        ),
    };
    Finding::new(Code::DictionaryGrowth, node.id.span, message).help(help)
}
