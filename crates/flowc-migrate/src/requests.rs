//! Checks that the new version of a waiting node can use the answer to the request that the old version made.
//!
//! An open request stays as it was made, because a person, a model or a server may already be working on it. Its text
//! may therefore differ from what the new node would send. What must not differ is who answers it, and what they were
//! asked to give back. A node that waits before another attempt has no open request, and is not checked.
//!
//! If the result has arrived and is not yet applied, `extract` may give its variables other types. The node then
//! validates that result, so a wrong type can be corrected without asking again.

use std::collections::BTreeSet;

use flowc_compiler::model::Action;
use flowc_vm::bytecode::DataType;
use flowc_vm::bytecode::Variable;
use flowc_vm::migrate::Stage;

use crate::flows::Flows;
use crate::misfit::{Misfit, Reason};
use crate::placement::Placement;

/// Lists the agents at which the run is, and whose prompts differ in the new flows, by entry name and node id.
pub(crate) fn edited_prompts(old: &Placement<'_>, new: &Flows) -> BTreeSet<(String, String)> {
    let is_edited = |&(branch, depth): &(usize, usize)| {
        let (node, call) = (old.flows.node(old.positions[branch][depth].node), &old.branches[branch].calls[depth]);
        let edited = || new.find_node(new.find_entry(&call.entry)?, &call.node);
        matches!(node.action, Action::Agent) && edited().is_some_and(|edited| new.node(edited).content != node.content)
    };
    let calls = old.calls().filter(is_edited).map(|(branch, depth)| &old.branches[branch].calls[depth]);
    calls.map(|call| (call.entry.clone(), call.node.clone())).collect()
}

pub(crate) fn check(old: &Placement<'_>, new: &Placement<'_>) -> Result<(), Misfit> {
    for (branch, depth) in new.calls() {
        let (old_position, position) = (&old.positions[branch][depth], &new.positions[branch][depth]);
        if position.stage == Stage::Waiting {
            let has_result = new.branches[branch].has_result && depth + 1 == new.positions[branch].len();
            check_node(old, old_position.node, new, position.node, has_result)?;
        }
    }
    Ok(())
}

fn check_node(
    old: &Placement<'_>,
    old_index: usize,
    new: &Placement<'_>,
    index: usize,
    has_result: bool,
) -> Result<(), Misfit> {
    let (old_node, new_node, node) = (old.flows.node(old_index), new.flows.node(index), new.flows.name(index));
    match (&old_node.action, &new_node.action) {
        (Action::Tool(old), Action::Tool(new)) if old != new => {
            return Err(Reason::ToolChanged { node, old: old.clone(), new: new.clone() }.into());
        }
        (Action::Ask(old), Action::Ask(new)) if old != new => return Err(Reason::RecipientChanged(node).into()),
        (Action::Ask(_), _) => {}
        (Action::Agent, _) if has_result => {}
        (Action::Agent, _) => {
            for offered in old_node.calls.iter().map(|&entry| &old.flows.model.entries[entry]) {
                let Some(tool) = new.flows.find_entry(&offered.name) else { continue };
                if let Some(name) = changed_parameter(&offered.parameters, &new.flows.model.entries[tool].parameters) {
                    return Err(Reason::ToolParameterChanged { node, tool: offered.name.clone(), name }.into());
                }
            }
        }
        // The other requests do not include `extract`.
        _ => return Ok(()),
    }
    let changed =
        changed_variable(&old_node.extract, &new_node.extract, |old, new| has_result || has_same_type(old, new));
    changed.map_or(Ok(()), |name| Err(Reason::ExtractChanged { node, name }.into()))
}

/// Returns the name of a declaration that only one of the lists has, or whose two versions do not match.
fn changed_variable(
    old: &[Variable],
    new: &[Variable],
    matches: impl Fn(&Variable, &Variable) -> bool,
) -> Option<String> {
    let changed = new.iter().find(|new| with_same_name(old, new).is_none_or(|old| !matches(old, new)));
    let changed = changed.or_else(|| old.iter().find(|old| with_same_name(new, old).is_none()));
    changed.map(|variable| variable.name.as_str().into())
}

/// Returns the name of a parameter that a model, which knows only the old ones, would get wrong. A new parameter is
/// harmless if it is optional, unless it may be an old one under another name.
fn changed_parameter(old: &[Variable], new: &[Variable]) -> Option<String> {
    let is_any_removed = old.iter().any(|old| with_same_name(new, old).is_none());
    let changed = new.iter().find(|new| match with_same_name(old, new) {
        Some(old) => !has_same_type(old, new),
        None => is_any_removed || new.required && new.default.is_none(),
    });
    changed.map(|variable| variable.name.as_str().into())
}

fn with_same_name<'a>(variables: &'a [Variable], wanted: &Variable) -> Option<&'a Variable> {
    variables.iter().find(|variable| variable.name == wanted.name)
}

/// Whether two declarations have the same type. The new one may allow more values of an enum, have looser constraints,
/// and allow any number in place of an integer.
fn has_same_type(old: &Variable, new: &Variable) -> bool {
    let keeps_choices = new.choices.is_empty()
        || !old.choices.is_empty() && old.choices.iter().all(|(old, _)| new.choices.iter().any(|(new, _)| old == new));
    let has_same_items = match (&old.item, &new.item) {
        (Some(old), Some(new)) => has_same_type(old, new),
        (old, new) => old.is_none() && new.is_none(),
    };
    let keeps_constraints =
        new.constraints.as_ref().is_none_or(|new| new.is_implied_by(&old.constraints.clone().unwrap_or_default()));
    let is_widened = (old.data_type, new.data_type) == (Some(DataType::Integer), Some(DataType::Number));
    (old.data_type == new.data_type || is_widened)
        && keeps_constraints
        && keeps_choices
        && has_same_items
        && changed_variable(&old.properties, &new.properties, has_same_type).is_none()
}
