//! Finds session keys that concurrent branches write, so that the final value depends on timing (`session-race`).
//!
//! The dataflow solution for the variables that are set on some path gives the keys that a call of each entry may
//! write. Two branches of one node race if those sets intersect, and the clones of a `parallelContext` race with one
//! another. A second solution over the written *values* removes the harmless case in which every branch writes the same
//! constant.

use flowc_vm::Value;
use foldhash::HashMap;

use super::counterexample::PathSearch;
use crate::analysis::TypedIr;
use crate::analysis::assignment::Quantifier;
use crate::analysis::assignment::sets::{Set, Sets};
use crate::analysis::assignment::solve::{ByStore, Problem, Solution};
use crate::cfg::{Cfg, Effect, Exit, Point, Step, Store, VariableId, Write, Written};
use crate::diagnostic::{Code, Finding, Report, excerpt};
use crate::ir::{File, FileId, NodeKind, Operation, Site, is_small};
use crate::syntax::{ExpressionKind, Field, FieldKind};

/// How many written values the check may compare in total. After that it assumes that any two writes differ, which
/// keeps its time linear.
const BUDGET: usize = 2_000_000;

pub(super) fn check(ir: &TypedIr<'_>, report: &mut Report) {
    let cfg = &ir.cfg;
    let keys = cfg.usage.members(Store::Session);
    let forks = if keys.is_empty() { Vec::new() } else { forks(cfg) };
    if forks.is_empty() {
        return;
    }
    let mut sets = Sets::new(keys.len());
    let solution = session_writes(cfg, &mut sets, |_, write| cfg.usage.variable(write.variable).member);
    let (Some(solution), Some(mut values)) = (solution, WrittenValues::of(cfg)) else { return };
    let mut path_search = PathSearch::new(ir.assigned());
    // Each key is reported once, however many nodes race for it.
    let mut reported = Set::EMPTY;
    for (fork, entries) in forks {
        let (mut earlier, mut writers) = (Set::EMPTY, Vec::new());
        let mut stored = Set::EMPTY;
        for entry in entries {
            let written = written_by_call(&solution, &mut sets, entry);
            let contested = sets.intersection(earlier, written);
            stored = values.add_writes_of(stored, entry);
            for member in sets.added(contested, reported) {
                let key = keys[member as usize];
                if values.is_single_constant(stored, key) {
                    continue;
                }
                reported = sets.with(reported, member);
                // The sets in `writers` are cumulative, so a binary search finds the first branch that writes the key.
                let (_, other_entry) = writers[writers.partition_point(|&(set, _)| !sets.contains(set, member))];
                let writes = [entry, other_entry].map(|entry| path_search.write_after(key, entry));
                let [Some(write), Some(other)] = writes.map(|write| write.or(cfg.usage.first_write(key))) else {
                    continue;
                };
                if [write, other].iter().any(|write| cfg.project.allows(write.site, Code::SessionRace)) {
                    continue;
                }
                let (node, name) = (cfg.node(fork), excerpt(&cfg.usage.variable(key).name));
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
    fn of(cfg: &Cfg<'_>) -> Option<WrittenValues> {
        let named = Vec::from_iter(cfg.project.files.iter().map(named_constants));
        let (mut known, mut of_write) = (HashMap::default(), HashMap::default());
        let mut numbers: HashMap<_, Vec<_>> = HashMap::default();
        for (index, write) in (0_u32..).zip(&cfg.usage.writes) {
            if cfg.usage.variable(write.variable).store() == Store::Session {
                let (file, next) = (write.site.file, known.len() as u32);
                let json = if let Written::Field(field) = write.value {
                    constant(file, field, &named[file.0 as usize])
                } else {
                    None
                };
                let number = known.entry((write.variable, json)).or_insert_with_key(|(_, json)| {
                    numbers.entry(write.variable).or_default().push((next, json.is_some()));
                    next
                });
                of_write.insert(index, *number);
            }
        }
        let mut sets = Sets::new(known.len());
        let solution = session_writes(cfg, &mut sets, |index, _| of_write[&index])?;
        Some(WrittenValues { sets, solution, numbers, budget: BUDGET })
    }

    /// Adds the values that a call of the entry may write to `set`.
    fn add_writes_of(&mut self, set: Set, entry: Point) -> Set {
        let written = written_by_call(&self.solution, &mut self.sets, entry);
        self.sets.union(set, written)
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
fn forks(cfg: &Cfg<'_>) -> Vec<(Site, Vec<Point>)> {
    let mut forks = Vec::new();
    for (site, node) in cfg
        .project
        .nodes()
        .filter(|(site, node)| !node.has_invalid_fields && !cfg.project.allows(*site, Code::SessionRace))
    {
        node.each_operation(&mut |operation| {
            let entries = match operation {
                Operation::Fork(branches, concurrency) if concurrency.max > 1 => {
                    branches.iter().filter(|branch| !branch.fresh_session).map(|branch| branch.flow.entry).collect()
                }
                Operation::Clone(call, _, concurrency) if concurrency.max > 1 => vec![call.flow.entry; 2],
                _ => return,
            };
            forks.push((site, entries.into_iter().flatten().map(|entry| cfg.entry_point(entry)).collect()));
        });
    }
    forks
}

/// Solves for the writes to the session on some path, each of which adds the member that `number` gives it.
///
/// The writes of scripts do not count, because the VM runs a script again if another branch has changed what it read.
fn session_writes(cfg: &Cfg<'_>, sets: &mut Sets, number: impl Fn(u32, &Write<'_>) -> u32) -> Option<Solution> {
    let add = |sets: &mut Sets, written: &mut ByStore, step: &Step| {
        for &effect in cfg.effects(step) {
            let Effect::Sets(index) = effect else { continue };
            let (write, set) = (&cfg.usage.writes[index as usize], &mut written[Store::Session as usize]);
            if cfg.usage.variable(write.variable).store() == Store::Session
                && !matches!(write.value, Written::Script(_))
            {
                *set = sets.with(*set, number(index, write));
            }
        }
    };
    let is_open = |index| cfg.step(index).is_possible();
    Problem { cfg, sets, quantifier: Quantifier::SomePath, is_open: &is_open, add }.solve().ok()
}

/// Returns what a call of an entry may write to the session, however it ends.
fn written_by_call(solution: &Solution, sets: &mut Sets, entry: Point) -> Set {
    let ends = [Exit::Returns, Exit::Fails].map(|exit| solution.between(sets, entry, exit)[Store::Session as usize]);
    sets.union(ends[0], ends[1])
}
