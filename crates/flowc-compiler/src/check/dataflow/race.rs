//! Finds session keys that concurrent branches write, so that the final value depends on timing (`session-race`).
//!
//! The dataflow solution for the variables that are set on some path gives the keys that a call of each entry may
//! write. Two branches of one node race if those sets intersect, and the clones of a `parallelContext` race with one
//! another. A second solution over the written *values* removes the harmless case in which every branch writes the same
//! constant.

use flowc_vm::Value;
use foldhash::HashMap;

use super::builder::Model;
use super::counterexample::PathSearch;
use super::equations::{Equations, Solution};
use super::project_graph::{Effect, Exit, Point, Step};
use super::sets::{Set, Sets};
use super::usage::{Site, Store, VariableId};
use crate::diagnostic::{Code, Finding, Report, excerpt};
use crate::ir::{File, FileId, NodeId, NodeKind, is_small};
use crate::syntax::{ExpressionKind, Field, FieldKind, Scope};

/// How many written values the check may compare in total. After that it assumes that any two writes differ, which
/// keeps its time linear.
const BUDGET: usize = 2_000_000;

pub(super) fn check(model: &Model, report: &mut Report) {
    let (keys, forks) = (model.usage.members(Store::Session), forks(model));
    if keys.is_empty() || forks.is_empty() {
        return;
    }
    let equations = Equations::of(&model.project_graph, Store::Session);
    let mut sets = Sets::new(keys.len());
    let solution = equations.on_some_path(&mut sets, |sets, set, step| add_session_writes(model, sets, set, step));
    let mut path_search = PathSearch::new(model);
    // Each key is reported once, however many nodes race for it.
    let mut reported = Set::EMPTY;
    let mut values = WrittenValues::of(model, &equations);
    for (fork, entries) in forks {
        let (mut earlier, mut writers) = (Set::EMPTY, Vec::new());
        let mut stored = Set::EMPTY;
        for entry in entries {
            let [returning, failing] =
                [Exit::Returns, Exit::Fails].map(|exit| equations.between(&solution, entry, exit));
            let written = sets.union(returning, failing);
            let contested = sets.intersection(earlier, written);
            stored = values.add_writes_of(stored, entry, &equations);
            for member in sets.added(contested, reported) {
                let key = keys[member as usize];
                if values.is_single_constant(stored, key) {
                    continue;
                }
                reported = sets.with(reported, member);
                // The sets in `writers` are cumulative, so a binary search finds the first branch that writes the key.
                let (_, other_entry) = writers[writers.partition_point(|&(set, _)| !sets.contains(set, member))];
                let writes = [entry, other_entry].map(|entry| path_search.write_after(key, entry, Store::Session));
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
                    .label_in(fork.file, node.id.span, "they run concurrently from here")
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

/// The values that branches write, by value numbering. All writes of the same constant to a key share a number, and all
/// non-constant writes to that key share another.
struct WrittenValues {
    sets: Sets,
    solution: Solution,
    /// For each key, its value numbers and whether each represents a constant.
    numbers: HashMap<VariableId, Vec<(u32, bool)>>,
    budget: usize,
}

impl WrittenValues {
    fn of(model: &Model, equations: &Equations) -> WrittenValues {
        let mut constants = HashMap::default();
        for (id, file) in (0..).map(FileId).zip(&model.project.files) {
            let named = named_constants(file);
            for node in &file.nodes {
                let NodeKind::Var { set } = &node.kind else { continue };
                for (target, value) in set.iter().filter(|(target, _)| target.scope == Scope::Session) {
                    constants.insert((id, target.span), constant(id, value, &named));
                }
            }
        }
        let (mut known, mut of_write) = (HashMap::default(), HashMap::default());
        let mut numbers: HashMap<_, Vec<_>> = HashMap::default();
        for (index, write) in (0_u32..).zip(&model.usage.writes) {
            if model.usage.variable(write.variable).namespace.store() == Store::Session {
                let (json, next) =
                    (constants.get(&(write.site.file, write.span)).and_then(Option::as_ref), known.len());
                let number = known.entry((write.variable, json)).or_insert_with(|| {
                    numbers.entry(write.variable).or_default().push((next as u32, json.is_some()));
                    next as u32
                });
                of_write.insert(index, *number);
            }
        }
        let mut sets = Sets::new(known.len());
        let solution = equations.on_some_path(&mut sets, |sets, set, step| {
            let written = model.project_graph.effects(step).iter().filter_map(|effect| match effect {
                Effect::Sets(write) => of_write.get(write),
                _ => None,
            });
            written.fold(set, |set, &number| sets.with(set, number))
        });
        WrittenValues { sets, solution, numbers, budget: BUDGET }
    }

    /// Adds the values that a call of the entry may write to `set`.
    fn add_writes_of(&mut self, set: Set, entry: Point, equations: &Equations) -> Set {
        let ends = [Exit::Returns, Exit::Fails].map(|exit| equations.between(&self.solution, entry, exit));
        ends.into_iter().fold(set, |set, written| self.sets.union(set, written))
    }

    /// Whether the set has exactly one value for the key and that value is a constant, so that the order of the writes
    /// does not matter.
    fn is_single_constant(&mut self, set: Set, key: VariableId) -> bool {
        let numbers = self.numbers.get(&key).map_or(&[][..], Vec::as_slice);
        self.budget = self.budget.saturating_sub(numbers.len());
        let mut found = numbers.iter().filter(|&&(number, _)| self.sets.contains(set, number));
        self.budget > 0 && matches!((found.next(), found.next()), (Some((_, true)), None))
    }
}

fn named_constants(file: &File) -> HashMap<&str, &Value> {
    file.constants.iter().map(|(name, value)| (name.text.as_str(), value)).collect()
}

/// If the field is a constant, returns a string that is equal for equal constants.
fn constant(file: FileId, field: &Field, named: &HashMap<&str, &Value>) -> Option<String> {
    match &field.kind {
        FieldKind::Constant(value) => value.to_json().ok(),
        FieldKind::Expression(expression) => match &expression.kind {
            ExpressionKind::Constant(value) => value.to_json().ok(),
            ExpressionKind::Const(name) => match named.get(name.text.as_str())? {
                value if is_small(value) => value.to_json().ok(),
                _ => Some(format!("const.{} of {}", name.text, file.0)),
            },
            _ => None,
        },
        _ => None,
    }
}

/// Returns each node that runs entries concurrently on a shared session, with those entries. A cloned entry is listed
/// twice.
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
            if !node.has_invalid_fields && !model.allows(site, Code::SessionRace) {
                forks.push((site, entries.into_iter().flatten().map(|entry| model.entry_point(entry)).collect()));
            }
        }
    }
    forks
}

/// The transfer function of this check. It counts only writes of named keys, because a script that might write any key
/// is not evidence of a race.
fn add_session_writes(model: &Model, sets: &mut Sets, set: Set, step: &Step) -> Set {
    let variables = model.project_graph.effects(step).iter().filter_map(|effect| match *effect {
        Effect::Sets(write) => Some(model.usage.variable(model.usage.writes[write as usize].variable)),
        _ => None,
    });
    variables.filter(|each| each.namespace.store() == Store::Session).fold(set, |set, each| sets.with(set, each.member))
}
