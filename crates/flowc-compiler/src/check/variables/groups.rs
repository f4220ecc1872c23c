//! Works out which keys are read and written in each dictionary, regardless of order.
//!
//! A run has several dictionaries: one for the root flow, and one for each branch and clone. A *group* is a set of
//! points that may work on the same dictionary, so this is a simple flow-insensitive alias analysis. The checker uses
//! it to tell a key that is set too late from a key that is set in another dictionary, and to accept a read of a
//! variable that a sibling branch may have set.

use foldhash::{HashMap, HashSet};

use crate::analysis::TypedIr;
use crate::cfg::{HOST, Point, Store, VariableId, WriteKind};
use crate::ir::{NodeKind, Part, Project, Variable};
use crate::syntax::{Expression, ExpressionKind, Field, FieldKind};

pub(super) struct DictionaryGroups<'m> {
    /// The group of each point; see `Cfg::dictionary_groups`.
    labels: Vec<Point>,
    /// The pairs of a group and a variable that is written in it. `None` means that any key may be written.
    written: HashSet<(Point, Option<VariableId>)>,
    /// The groups that a parallel node starts.
    branches: HashSet<Point>,
    written_by_branches: HashSet<VariableId>,
    /// For each group of clones whose elements are not declared, the point at which the parent starts them.
    forks: HashMap<Point, Point>,
    /// The pairs of a group and a variable that is read in it. This field and `object_keys` are left empty if `forks`
    /// is empty.
    read: HashSet<(Point, VariableId)>,
    object_keys: HashSet<&'m str>,
}

impl<'m> DictionaryGroups<'m> {
    pub fn of(ir: &TypedIr<'m>) -> DictionaryGroups<'m> {
        let (cfg, usage) = (&ir.cfg, &ir.cfg.usage);
        let labels = cfg.dictionary_groups();
        let group = |point: Point| labels[point as usize];
        let writes = || usage.writes.iter().filter(|write| write.kind == WriteKind::Whole);
        let any = cfg.steps.iter().filter(|step| cfg.sets_anything(step, Store::Dictionary));
        let any = any.map(|step| (group(if step.enters() { step.to } else { step.from }), None));
        let starts = cfg.steps.iter().filter(|step| step.from != HOST && step.resets(Store::Dictionary));
        let branches: HashSet<_> = starts.map(|step| group(step.to)).collect();
        let in_branches = writes().filter(|write| branches.contains(&group(write.point)));
        let clones = ir.open_clones.iter().map(|&step| cfg.step(step));
        let forks: HashMap<_, _> = clones.map(|step| (group(step.to), step.from)).collect();
        let reads = usage.reads.iter().filter(|_| !forks.is_empty());
        DictionaryGroups {
            written: writes().map(|write| (group(write.point), Some(write.variable))).chain(any).collect(),
            written_by_branches: in_branches.map(|write| write.variable).collect(),
            read: reads.map(|read| (group(read.point), read.variable)).collect(),
            object_keys: if forks.is_empty() { HashSet::default() } else { object_keys(cfg.project) },
            branches,
            forks,
            labels,
        }
    }

    /// Whether anything writes the key in the dictionary that this point works on, either before or after the point.
    pub fn writes(&self, key: VariableId, point: Point) -> bool {
        [Some(key), None].into_iter().any(|key| self.written.contains(&(self.labels[point as usize], key)))
    }

    /// Whether the point is in a branch, and some branch writes the variable.
    pub fn may_come_from_sibling(&self, variable: VariableId, point: Point) -> bool {
        self.branches.contains(&self.labels[point as usize]) && self.written_by_branches.contains(&variable)
    }

    /// If `point` is in a clone and reads a key that was probably meant to be passed to it, returns the point at which
    /// the parent starts the clone.
    ///
    /// That is the case if the parent sets the key but never reads it, and nothing in the project suggests that the
    /// clone's element has a key of that name.
    pub fn fork_that_omits(&self, key: VariableId, name: &str, point: Point) -> Option<Point> {
        let clone = self.labels[point as usize];
        let fork = *self.forks.get(&clone)?;
        let parent = self.labels[fork as usize];
        let is_only_in_parent = self.written.contains(&(parent, Some(key)))
            && !self.written.contains(&(clone, Some(key)))
            && !self.read.contains(&(parent, key))
            && !self.object_keys.contains(name);
        is_only_in_parent.then_some(fork)
    }
}

/// Returns every name that the project uses as a key of an object or declares as a property.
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
            declared.extend(node.extract.iter().chain(node.static_variables.iter().map(|each| &each.variable)));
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
