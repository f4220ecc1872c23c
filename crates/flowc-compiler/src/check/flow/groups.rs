//! What is read and written in each dictionary, wherever and whenever that happens.

use foldhash::{HashMap, HashSet};

use super::gather::Model;
use super::paths::{HOST, Mark, Point};
use super::usage::{Extent, Store, VariableId};
use crate::ir::{NodeKind, Part, Project, Variable};
use crate::syntax::{Expression, ExpressionKind, Field, FieldKind};

pub(super) struct Groups<'m> {
    /// By point; see `Paths::dictionary_groups`.
    labels: Vec<Point>,
    /// Each group with each variable that is written in it. `None` stands for any key.
    written: HashSet<(Point, Option<VariableId>)>,
    /// The groups that a parallel node starts, and the variables that those write.
    branches: HashSet<Point>,
    written_by_branches: HashSet<VariableId>,
    /// For each group of clones whose elements are not declared, the point from which they are started.
    forks: HashMap<Point, Point>,
    /// These two are filled only if there is such a group.
    read: HashSet<(Point, VariableId)>,
    object_keys: HashSet<&'m str>,
}

impl<'m> Groups<'m> {
    pub fn of(model: &Model<'m>) -> Groups<'m> {
        let Model { paths, usage, .. } = model;
        let labels = paths.dictionary_groups();
        let group = |point: Point| labels[point as usize];
        let writes = || usage.writes.iter().filter(|write| write.extent == Extent::Whole);
        let any = paths.steps.iter().filter(|step| paths.marks(step).contains(&Mark::SetsAnything(Store::Dictionary)));
        let any = any.map(|step| (group(if step.enters() { step.to } else { step.from }), None));
        let starts = paths.steps.iter().filter(|step| step.from != HOST && step.starts_afresh(Store::Dictionary));
        let branches: HashSet<_> = starts.map(|step| group(step.to)).collect();
        let in_branches = writes().filter(|write| branches.contains(&group(write.point)));
        let clones = model.open_clones.iter().map(|&step| paths.step(step));
        let forks: HashMap<_, _> = clones.map(|step| (group(step.to), step.from)).collect();
        let reads = usage.reads.iter().filter(|_| !forks.is_empty());
        Groups {
            written: writes().map(|write| (group(write.point), Some(write.variable))).chain(any).collect(),
            written_by_branches: in_branches.map(|write| write.variable).collect(),
            read: reads.map(|read| (group(read.point), read.variable)).collect(),
            object_keys: if forks.is_empty() { HashSet::default() } else { object_keys(model.project) },
            branches,
            forks,
            labels,
        }
    }

    /// Whether anything, before or after this point, writes the key in the dictionary that the point works on.
    pub fn writes(&self, key: VariableId, point: Point) -> bool {
        [Some(key), None].into_iter().any(|key| self.written.contains(&(self.labels[point as usize], key)))
    }

    /// Whether the point is in a branch, and some branch writes the variable.
    pub fn may_come_from_sibling(&self, variable: VariableId, point: Point) -> bool {
        self.branches.contains(&self.labels[point as usize]) && self.written_by_branches.contains(&variable)
    }

    /// Where the clone that `point` is in starts, if its parent sets the key and has no use for it. The element could
    /// have a key of that name, but nothing in the project suggests so.
    pub fn fork_that_withholds(&self, key: VariableId, name: &str, point: Point) -> Option<Point> {
        let clone = self.labels[point as usize];
        let fork = *self.forks.get(&clone)?;
        let parent = self.labels[fork as usize];
        let is_withheld = self.written.contains(&(parent, Some(key)))
            && !self.written.contains(&(clone, Some(key)))
            && !self.read.contains(&(parent, key))
            && !self.object_keys.contains(name);
        is_withheld.then_some(fork)
    }
}

/// The names that the project gives to keys of objects, or to the properties that it declares.
fn object_keys(project: &Project) -> HashSet<&str> {
    let mut keys = HashSet::default();
    let mut declared: Vec<&Variable> = Vec::new();
    for file in &project.files {
        declared.extend(&file.variables);
        let mut values: Vec<_> = file.constants.iter().map(|(_, value)| value).collect();
        while let Some(value) = values.pop() {
            values.extend(value.as_array().into_iter().flatten());
            for (key, part) in value.as_object().into_iter().flat_map(|object| object.iter()) {
                keys.insert(key);
                values.push(part);
            }
        }
        for node in &file.nodes {
            declared.extend(node.extract.iter().chain(node.statics.iter().map(|each| &each.variable)));
            if let NodeKind::Start { input, params, .. } = &node.kind {
                declared.extend(input.iter().chain(params));
            }
            node.each_part(&mut |part| match part {
                Part::Field(field) => keys_in_field(field, &mut keys),
                Part::Expression(step) => keys.extend(step.as_text()),
                Part::Condition(_) => {}
            });
        }
    }
    while let Some(variable) = declared.pop() {
        keys.extend(variable.properties.iter().map(|property| property.name.text.as_str()));
        declared.extend(variable.properties.iter().chain(variable.item.as_deref()));
    }
    keys
}

fn keys_in_field<'p>(field: &'p Field, keys: &mut HashSet<&'p str>) {
    match &field.kind {
        FieldKind::Array(items) => items.iter().for_each(|item| keys_in_field(item, keys)),
        FieldKind::Object(entries) => {
            for (key, value) in entries {
                keys.insert(&key.text);
                keys_in_field(value, keys);
            }
        }
        FieldKind::Expression(expression) => keys_in_expression(expression, keys),
        _ => {}
    }
}

fn keys_in_expression<'p>(expression: &'p Expression, keys: &mut HashSet<&'p str>) {
    match &expression.kind {
        ExpressionKind::Dict(entries) => keys.extend(entries.iter().filter_map(|(key, _)| key.as_text())),
        ExpressionKind::Call(function, arguments) if function.text == "dict" => {
            keys.extend(arguments.keywords.iter().map(|(name, _)| name.text.as_str()));
        }
        _ => {}
    }
    expression.each_child(&mut |child| keys_in_expression(child, keys));
}
