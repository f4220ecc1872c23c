//! Tracks the copies of a value through fields, expressions and assignments.
//!
//! A copy is identified by its [`Location`], which is an access path such as `result[0].inheritDictionary`. With that
//! location, `result[0]` contains the copy and `result[0].price` does not. Reading a key removes the first step of a
//! path, and building a list or an object adds one. An operation that this module does not know is assumed to drop the
//! copy, so uncertainty never causes a warning.

use std::cell::Cell;

use crate::span::Name;
use crate::syntax::{
    Arguments, ArithmeticOperator, Comprehension, Expression, ExpressionKind, Field, FieldKind, Pattern, Placeholder,
    Produces, Reference, Scope, Slot, Target,
};

/// Longer paths are truncated, so that a copy which is nested deeper on each iteration has finitely many locations.
const MAX_STEPS: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Step<'a> {
    Key(&'a str),
    Index(usize),
    /// A key or index that is not known.
    Any,
    /// The copy was converted to text, so no key or index can select it again.
    InText,
}

/// The access path from a value to the copy inside it.
pub(super) type Path<'a> = Vec<Step<'a>>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Root<'a> {
    Dictionary,
    Local(&'a str),
}

pub(super) const RESULT: Root<'static> = Root::Local("result");

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Location<'a> {
    pub root: Root<'a>,
    pub path: Path<'a>,
}

impl<'a> Location<'a> {
    pub fn new(root: Root<'a>, steps: impl IntoIterator<Item = Step<'a>>) -> Self {
        Location { root, path: steps.into_iter().take(MAX_STEPS).collect() }
    }

    pub fn of_slot(slot: &'a Slot) -> Option<Self> {
        let Slot::Dictionary(keys) = slot else { return None };
        Some(Location { root: Root::Dictionary, path: keys.iter().map(|key| Step::Key(&key.text)).collect() })
    }

    pub fn of_reference(reference: Option<&'a Reference>) -> Option<Self> {
        Location::of_slot(&reference?.slot)
    }

    pub fn of_target(target: &'a Target) -> Option<Self> {
        let (root, name) = match target.scope {
            Scope::Local => (Root::Local(&target.name.text), None),
            Scope::Dictionary => (Root::Dictionary, Some(Step::Key(&target.name.text))),
            Scope::Agent | Scope::Conversation | Scope::Session => return None,
        };
        Some(Location { root, path: name.into_iter().chain(target.path.iter().map(step)).collect() })
    }

    pub fn of_key(key: &'a Name) -> Self {
        Location::new(Root::Dictionary, [Step::Key(&key.text)])
    }

    pub fn of_local(name: &'a Name) -> Self {
        Location::new(Root::Local(&name.text), [])
    }

    /// Returns the path from `outer` to this location, if `outer` may contain it.
    pub fn within(&self, outer: &Location<'a>) -> Option<Path<'a>> {
        let path = (self.root == outer.root).then(|| self.path.clone());
        outer.path.iter().try_fold(path?, |path, &step| after(step, &path))
    }

    /// Returns the location that `path` leads to from this one.
    pub fn join(&self, path: &[Step<'a>]) -> Self {
        Location::new(self.root, self.path.iter().chain(path).copied())
    }
}

/// Updates `copies` for a write to `target` of a value that contains copies at `paths`.
pub(super) fn write<'a>(copies: &mut Vec<Location<'a>>, target: &Location<'a>, paths: &[Path<'a>]) {
    if !target.path.contains(&Step::Any) {
        copies.retain(|copy| copy.within(target).is_none());
    }
    for copy in paths.iter().map(|path| target.join(path)) {
        if !copies.contains(&copy) && copies.len() < MAX_COPIES {
            copies.push(copy);
        }
    }
}

/// How many copies are tracked through one value or node. One is enough for a warning.
const MAX_COPIES: usize = 16;

fn step(index: &Expression) -> Step<'_> {
    let position = || usize::try_from(index.as_constant()?.as_i64()?).ok();
    index.as_text().map(Step::Key).or_else(|| position().map(Step::Index)).unwrap_or(Step::Any)
}

/// Returns the rest of `path`, if it may begin with `step`.
fn after<'a>(step: Step<'a>, path: &[Step<'a>]) -> Option<Path<'a>> {
    let (&first, rest) = path.split_first()?;
    (first != Step::InText && (first == step || first == Step::Any || step == Step::Any)).then(|| rest.to_vec())
}

/// Returns the paths of the copies within the element at `step`.
pub(super) fn select<'a>(paths: Vec<Path<'a>>, step: Step<'a>) -> Vec<Path<'a>> {
    paths.iter().filter_map(|path| after(step, path)).collect()
}

/// Returns the paths of the copies after the value is put into a container at `step`.
fn wrap<'a>(paths: Vec<Path<'a>>, step: Step<'a>) -> Vec<Path<'a>> {
    paths.iter().map(|path| [&[step], &path[..]].concat()).collect()
}

/// Returns the paths of the copies after the elements of a list have moved to unknown positions.
fn reorder(mut paths: Vec<Path<'_>>) -> Vec<Path<'_>> {
    let first_indexes = paths.iter_mut().filter_map(|path| path.first_mut());
    first_indexes.filter(|first| matches!(first, Step::Index(_))).for_each(|first| *first = Step::Any);
    paths
}

/// Returns the paths of the copies after the value is converted to text.
fn convert_to_text(paths: Vec<Path<'_>>) -> Vec<Path<'_>> {
    paths.first().map(|_| vec![Step::InText]).into_iter().collect()
}

/// Computes the paths at which the value of a field contains a copy.
pub(super) struct CopyTracker<'f, 'a> {
    copies: Vec<Location<'a>>,
    /// Counts the fields and expressions that were visited, towards the search's budget.
    work: &'f Cell<usize>,
}

impl<'f, 'a> CopyTracker<'f, 'a> {
    pub fn new(copies: &[Location<'a>], work: &'f Cell<usize>) -> Self {
        CopyTracker { copies: copies.to_vec(), work }
    }

    pub fn at(&self, location: Option<Location<'a>>) -> Vec<Path<'a>> {
        self.copies.iter().filter_map(|copy| copy.within(location.as_ref()?)).collect()
    }

    pub fn field(&mut self, field: &'a Field) -> Vec<Path<'a>> {
        self.work.set(self.work.get() + 1);
        let mut paths = match &field.kind {
            FieldKind::Placeholder(Placeholder::Slot(slot)) => self.at(Location::of_slot(slot)),
            FieldKind::Expression(expression) => self.expression(expression),
            FieldKind::Text(parts) => convert_to_text(parts.iter().flat_map(|part| self.field(part)).collect()),
            FieldKind::Array(items) => items.iter().flat_map(|item| wrap(self.field(item), Step::Any)).collect(),
            FieldKind::Object(entries) => {
                entries.iter().flat_map(|(key, value)| wrap(self.field(value), Step::Key(&key.text))).collect()
            }
            FieldKind::Constant(_) | FieldKind::Placeholder(Placeholder::Empty { .. }) | FieldKind::Invalid => {
                Vec::new()
            }
        };
        paths.truncate(MAX_COPIES);
        paths
    }

    fn expression(&mut self, expression: &'a Expression) -> Vec<Path<'a>> {
        use ExpressionKind::*;
        self.work.set(self.work.get() + 1);
        let mut paths = match &expression.kind {
            Dictionary => self.at(Some(Location::new(Root::Dictionary, []))),
            Variable(name) => self.at(Some(Location::of_local(name))),
            Attribute(subject, name) => select(self.expression(subject), Step::Key(&name.text)),
            Index(subject, index) => select(self.expression(subject), step(index)),
            Slice(subject, _) => reorder(self.expression(subject)),
            Arithmetic(ArithmeticOperator::Add, left, right) => reorder(self.all([&**left, right])),
            Or(left, right) => self.all([&**left, right]),
            And(_, right) => self.expression(right),
            Conditional(parts) => self.all(&parts[1..]),
            List(items) => wrap(self.all(items), Step::Any),
            Dict(entries) => entries.iter().flat_map(|(key, value)| wrap(self.expression(value), step(key))).collect(),
            Comprehension(comprehension) => self.comprehension(comprehension),
            Joined(parts) => convert_to_text(self.all(parts)),
            Format { value, .. } => self.expression(value),
            Call(name, arguments) => self.call(&name.text, arguments),
            Method(subject, name, arguments) => match (name.text.as_str(), arguments.positional.split_first()) {
                ("get", Some((key, default))) => {
                    [select(self.expression(subject), step(key)), self.all(default)].concat()
                }
                ("values", _) => wrap(select(self.expression(subject), Step::Any), Step::Any),
                _ => Vec::new(),
            },
            _ => Vec::new(),
        };
        paths.truncate(MAX_COPIES);
        paths
    }

    fn all(&mut self, expressions: impl IntoIterator<Item = &'a Expression>) -> Vec<Path<'a>> {
        expressions.into_iter().flat_map(|expression| self.expression(expression)).collect()
    }

    fn call(&mut self, function: &str, arguments: &'a Arguments) -> Vec<Path<'a>> {
        let mut paths = self.all(arguments.positional.first());
        match function {
            "list" | "sorted" | "reversed" => reorder(paths),
            "str" | "json.dumps" => convert_to_text(paths),
            "dict" => {
                for (name, value) in &arguments.keywords {
                    let key = Step::Key(&name.text);
                    paths.retain(|path| path.first() != Some(&key));
                    paths.extend(wrap(self.expression(value), key));
                }
                paths
            }
            _ => Vec::new(),
        }
    }

    fn comprehension(&mut self, comprehension: &'a Comprehension) -> Vec<Path<'a>> {
        let mut inner = CopyTracker::new(&self.copies, self.work);
        for clause in &comprehension.clauses {
            let elements = select(inner.expression(&clause.source), Step::Any);
            if let Pattern::Name(name) = &clause.pattern {
                write(&mut inner.copies, &Location::of_local(name), &elements);
            }
        }
        let (Produces::List(element) | Produces::Generator(element) | Produces::Dict(_, element)) =
            &comprehension.produces;
        wrap(inner.expression(element), Step::Any)
    }
}
