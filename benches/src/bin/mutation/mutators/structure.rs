//! Mistakes of omission: a missing edge, write, input or reset.

use std::iter::successors;

use super::Planter;
use super::spelling::names_a_flow;
use crate::mutant::{Edit, Kind, Mutant};
use crate::names::{Scope, Write, Writer, is_constant};
use crate::source::Item;

pub fn plant(planter: &mut Planter<'_>) {
    for edge in planter.project.items().filter(|item| item.is_edge()) {
        // No mistake: a missing edge ends the flow, just as an `end` node without fields does.
        let only_ends = edge.target().is_some_and(|node| node.node_type() == "end" && node.children().count() == 1);
        if !only_ends || edge.key() == "onError" {
            planter.delete(Kind::DeletedEdge, edge.removal());
        }
        if let Some(id) = edge.text().strip_suffix(".continue") {
            planter.replace(Kind::DroppedContinue, edge.content(), id);
        }
    }
    for write in &planter.names.writes {
        if planter.matters(write) {
            delete_write(planter, write);
            remove_reset(planter, write);
        }
    }
}

fn delete_write<'a>(planter: &mut Planter<'a>, write: &Write<'a>) {
    // No mistake: without a later write the name keeps its earlier value, which is another program but a valid one.
    let first = planter.names.writes_of(write.scope, write.name.text()).next();
    if write.scope == Scope::Property || !first.is_some_and(|first| first.name.contains(write.name)) {
        return;
    }
    match write.writer {
        Writer::Pair(pair) => planter.mutants.extend(without_pair(Kind::DeletedWrite, pair)),
        Writer::Declaration(item) if write.scope == Scope::Key => planter.delete(Kind::DeletedInput, item.removal()),
        Writer::Declaration(item) => planter.delete(Kind::DeletedWrite, item.removal()),
        Writer::Field(item) if item.key() == "assignTo" => planter.delete(Kind::DeletedWrite, item.removal()),
        // A loop cannot do without the field. That mistake is a missing field, and not a missing write.
        Writer::Field(_) => {}
        Writer::Script => {
            let line = write.name.lines();
            planter.delete(Kind::DeletedWrite, line.text().ends_with(';').then_some(line));
        }
    }
}

/// Deletes an entry of `set` or `pairs`. If it is the only one, its node goes too, and the edges skip that node.
fn without_pair(kind: Kind, pair: Item<'_>) -> Option<Mutant<'_>> {
    if !pair.is_only_child() {
        return Some(Mutant { kind, edit: (pair.removal()?, String::new()), further_edits: Vec::new() });
    }
    let node = pair.node()?;
    let further_edits = redirect(node, node.get("next")?.text());
    Some(Mutant { kind, edit: (node.removal()?, String::new()), further_edits })
}

/// Makes the edges that lead to a node from other nodes lead to `target` instead.
fn redirect<'a>(node: Item<'a>, target: &str) -> Vec<Edit<'a>> {
    let edges = node.file.items().filter(|item| item.text() == node.key() && item.is_edge());
    edges.filter(|edge| !node.value().contains(edge.value())).map(|edge| (edge.content(), target.to_owned())).collect()
}

/// If a write is a *reset*, returns its loop. A reset sets a constant at the start of each pass, and another write
/// may then replace that constant.
fn loop_of_reset<'a>(planter: &Planter<'a>, write: &Write<'a>) -> Option<Item<'a>> {
    let Writer::Pair(pair) = write.writer else { return None };
    if !is_constant(pair) || planter.names.writes_of(write.scope, write.name.text()).count() < 2 {
        return None;
    }
    let nodes = pair.node()?.parent()?;
    nodes.children().find(|node| {
        let first = node.get("body").and_then(Item::target);
        successors(first, |node| node.get("next")?.target())
            .take_while(|node| matches!(node.node_type(), "var" | "assignment"))
            .take(nodes.children().count())
            .any(|node| node.value().contains(write.name))
    })
}

/// Deletes a reset, or moves it before its loop. Either way, a pass can see the value of an earlier one.
fn remove_reset<'a>(planter: &mut Planter<'a>, write: &Write<'a>) {
    let (Some(loop_node), Writer::Pair(pair)) = (loop_of_reset(planter, write), write.writer) else { return };
    planter.mutants.extend(without_pair(Kind::RemovedReset, pair));
    let Some(Mutant { kind, edit, mut further_edits }) = without_pair(Kind::RemovedReset, pair) else { return };
    let (id, field) = (loop_node.key_span(), pair.field_path()[0]);
    let indentation = &id.file.text[id.lines().start..id.start];
    let (node_type, key, value) = (pair.node_type(), pair.key(), pair.value().text());
    let node = format!("beforeLoop: {{type: {node_type}, {field}: {{{key}: {value}}}, next: {}}}", id.text());
    further_edits.push(edit);
    further_edits.extend(redirect(loop_node, "beforeLoop"));
    planter.mutants.push(Mutant { kind, edit: (id, format!("{node}\n{indentation}{}", id.text())), further_edits });
}

pub fn is_overwritten_by_reset<'a>(planter: &Planter<'a>, write: &Write<'a>) -> bool {
    let mut writes = planter.names.writes_of(write.scope, write.name.text());
    writes.any(|later| later.name.start > write.name.start && loop_of_reset(planter, later).is_some())
}

pub fn is_input_of_called_entry(planter: &Planter<'_>, write: &Write<'_>) -> bool {
    let (Scope::Key, Writer::Declaration(input)) = (write.scope, write.writer) else { return false };
    callers(planter, input).next().is_some()
}

/// The fields that name the entry whose `start` node holds `item`.
pub fn callers<'a>(planter: &Planter<'a>, item: Item<'_>) -> impl Iterator<Item = Item<'a>> {
    let document = item.node().and_then(Item::parent).and_then(Item::parent);
    let flow = document.and_then(|document| document.get("flow")).map_or("", Item::text);
    let label = item.node().and_then(|start| start.get("label")).map_or("", Item::text);
    let name = format!("{flow}-{label}");
    planter.project.items().filter(move |caller| caller.text().ends_with(&name) && names_a_flow(*caller))
}
