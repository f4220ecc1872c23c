//! Works out which values a field can have, and whether run-time data taints them.
//!
//! Data may choose among trusted values, as in `const.urls[dictionary.region]` or a conditional expression, because the
//! author wrote every value that it can choose. The analysis is flow-insensitive: a local can hold whatever any node of
//! its file assigns to it. Anything that this module cannot follow counts as data, so an uncertain flow is rejected,
//! never accepted.

use flowc_vm::Value;
use foldhash::HashMap;

use super::position::Transition;
use crate::ir::{Collection, File, Operation, Place};
use crate::syntax::{ArithmeticOperator, Conversion, Expression, ExpressionKind, Field, FieldKind, Placeholder, Scope};

/// How many constants and characters the check of one file may examine. After that, values count as data.
const BUDGET: usize = 4_000_000;

/// The longest chain of locals that is followed from a URL to the text that it comes from.
const MAX_DEPTH: usize = 8;

/// The values that a field can have.
#[derive(Clone, Default)]
pub(super) struct PossibleValues<'a> {
    /// The possible values that are written in the file.
    constants: Vec<&'a Value>,
    /// All other possible values, as text. They are summarised by their effect on the state machine that reads a URL.
    /// `Transition::default()` means that there are none.
    others: Transition,
    /// Whether some possible value contains run-time data.
    pub has_data: bool,
}

impl<'a> PossibleValues<'a> {
    fn constant(value: &'a Value) -> Self {
        PossibleValues { constants: vec![value], ..PossibleValues::default() }
    }

    fn computed(others: Transition, has_data: bool) -> Self {
        PossibleValues { constants: Vec::new(), others, has_data }
    }

    /// Returns a value about which nothing is known except whether it contains data.
    fn unknown(has_data: bool) -> Self {
        PossibleValues::computed(if has_data { Transition::data() } else { Transition::trusted() }, has_data)
    }

    fn or(mut self, other: Self) -> Self {
        self.constants.extend(other.constants);
        PossibleValues { others: self.others.or(other.others), has_data: self.has_data || other.has_data, ..self }
    }

    fn has_others(&self) -> bool {
        self.others != Transition::default()
    }

    pub fn only_constant(&self) -> Option<&'a Value> {
        self.constants.first().copied().filter(|_| self.constants.len() == 1 && !self.has_others())
    }
}

/// A value that a node assigns to a local.
#[derive(Clone, Copy)]
enum Write<'a> {
    Field(&'a Field),
    ElementOf(&'a Field),
    Default(&'a Value),
    Data,
}

pub(super) struct Evaluator<'a> {
    constants: HashMap<&'a str, &'a Value>,
    writes: HashMap<&'a str, Vec<Write<'a>>>,
    locals: HashMap<&'a str, PossibleValues<'a>>,
    depth: usize,
    budget: usize,
}

impl<'a> Evaluator<'a> {
    pub fn new(file: &'a File) -> Self {
        let mut writes: HashMap<&str, Vec<Write<'_>>> = HashMap::default();
        let mut add = |name: &'a str, write| writes.entry(name).or_default().push(write);
        add("result", Write::Data);
        add("exc", Write::Data);
        for node in &file.nodes {
            node.each_operation(&mut |operation| {
                let mut store = |place: Place<'a>, write| {
                    if let (Scope::Local, name) = place.variable() {
                        add(&name.text, write);
                    }
                };
                match operation {
                    Operation::Assign(place @ Place::Target(target), _) if !target.path.is_empty() => {
                        store(place, Write::Data)
                    }
                    Operation::Assign(place, value) => store(place, Write::Field(value)),
                    Operation::Iterate { collection, element, .. } => {
                        element.into_iter().for_each(|place| match collection {
                            Some(Collection::Field(source)) => store(place, Write::ElementOf(source)),
                            Some(Collection::Reference(_)) | None => store(place, Write::Data),
                        })
                    }
                    Operation::Validate { params: variables, .. } | Operation::Extract(variables) => {
                        variables.iter().for_each(|variable| add(&variable.name.text, Write::Data));
                    }
                    // These set no local other than `result`.
                    Operation::Evaluate(..) | Operation::Request(_) | Operation::Call(_) | Operation::Fork(..) => {}
                    Operation::Clone(..)
                    | Operation::StoreResult(_)
                    | Operation::StoreToolAnswer
                    | Operation::LeaveIf(..) => {}
                    Operation::Leave(..)
                    | Operation::Jump(_)
                    | Operation::Return(_)
                    | Operation::Terminate
                    | Operation::Fail => {}
                }
            });
            for each in &node.static_variables {
                let name = &each.variable.name.text;
                add(name, Write::Field(&each.value));
                each.variable.default.iter().for_each(|(value, _)| add(name, Write::Default(value)));
            }
        }
        let constants = file.constants.iter().map(|(name, value)| (name.text.as_str(), value)).collect();
        Evaluator { constants, writes, locals: HashMap::default(), depth: 0, budget: BUDGET }
    }

    /// Returns the transition of an `http` node's `url`. Every interpolated value in it is percent-encoded, except one
    /// at the very start.
    pub fn url(&mut self, field: &'a Field) -> Transition {
        let parts = if let FieldKind::Text(parts) = &field.kind { parts } else { std::slice::from_ref(field) };
        let mut url = Transition::literal("");
        for (index, part) in parts.iter().enumerate() {
            let value = self.field(part);
            url = url.then(match index == 0 || matches!(part.kind, FieldKind::Constant(_)) {
                true => self.text(&value),
                false if value.has_data => Transition::encoded_data(),
                false => Transition::trusted(),
            });
        }
        url
    }

    pub fn field(&mut self, field: &'a Field) -> PossibleValues<'a> {
        match &field.kind {
            FieldKind::Constant(value) => PossibleValues::constant(value),
            FieldKind::Placeholder(Placeholder::Slot(_)) => PossibleValues::unknown(true),
            FieldKind::Placeholder(Placeholder::Empty { .. }) | FieldKind::Invalid => PossibleValues::unknown(false),
            FieldKind::Expression(expression) => self.expression(expression),
            FieldKind::Text(parts) => {
                let parts = parts.iter().map(|part| self.field(part)).collect();
                self.concatenate_values(parts)
            }
            FieldKind::Array(_) | FieldKind::Object(_) => {
                let mut has_data = false;
                field.each_leaf(&mut |leaf| has_data |= self.field(leaf).has_data);
                PossibleValues::unknown(has_data)
            }
        }
    }

    pub fn expression(&mut self, expression: &'a Expression) -> PossibleValues<'a> {
        use ExpressionKind::*;
        match &expression.kind {
            Constant(value) => PossibleValues::constant(value),
            Const(name) => match self.constants.get(name.text.as_str()) {
                Some(value) => PossibleValues::constant(value),
                None => PossibleValues::unknown(false),
            },
            Variable(name) => self.variable(&name.text),
            Agent(_) | Conversation(_) | Dictionary | Session | Context(_) | Exists(..) => {
                PossibleValues::unknown(true)
            }
            Attribute(subject, name) => {
                let subject = self.expression(subject);
                self.parts_of(subject, Some(&name.text.as_str().into()))
            }
            Index(subject, index) => {
                let subject = self.expression(subject);
                self.parts_of(subject, index.as_constant())
            }
            Method(subject, name, arguments) if name.text == "get" && !arguments.positional.is_empty() => {
                let subject = self.expression(subject);
                let found = self.parts_of(subject, arguments.positional[0].as_constant());
                let default = arguments.positional.get(1).map(|default| self.expression(default));
                found.or(default.unwrap_or_default())
            }
            Conditional(parts) => self.expression(&parts[1]).or(self.expression(&parts[2])),
            And(left, right) | Or(left, right) => self.expression(left).or(self.expression(right)),
            Arithmetic(ArithmeticOperator::Add, left, right) => self.concatenate([&**left, right]),
            Joined(parts) => self.concatenate(parts),
            Format { value, conversion: None | Some(Conversion::Str), spec: None } => self.concatenate([&**value]),
            Call(name, arguments) if name.text == "str" && arguments.positional.len() == 1 => {
                self.concatenate(&arguments.positional)
            }
            Method(separator, name, arguments)
                if name.text == "join"
                    && separator.as_constant().is_some()
                    && let [Expression { kind: List(items), .. }] = &arguments.positional[..] =>
            {
                self.concatenate(items.iter().flat_map(|item| [separator, item]).skip(1))
            }
            _ => {
                let mut has_data = false;
                expression.each_child(&mut |child| has_data |= self.expression(child).has_data);
                PossibleValues::unknown(has_data)
            }
        }
    }

    /// Returns the values of a variable. A name that no node of the file sets is a custom or system variable, which is
    /// trusted.
    fn variable(&mut self, name: &'a str) -> PossibleValues<'a> {
        let Some(writes) = self.writes.get_mut(name) else { return PossibleValues::unknown(false) };
        if !self.locals.contains_key(name) && self.depth < MAX_DEPTH {
            let writes = std::mem::take(writes);
            // A local that is computed from itself finds this entry, and so counts as data.
            self.locals.insert(name, PossibleValues::unknown(true));
            self.depth += 1;
            let value =
                writes.into_iter().map(|write| self.written(write)).fold(PossibleValues::default(), PossibleValues::or);
            self.depth -= 1;
            self.locals.insert(name, value);
        }
        match self.locals.get(name) {
            Some(value) if spend(&mut self.budget, value.constants.len()) => value.clone(),
            _ => PossibleValues::unknown(true),
        }
    }

    fn written(&mut self, write: Write<'a>) -> PossibleValues<'a> {
        match write {
            Write::Field(field) => self.field(field),
            Write::ElementOf(field) => {
                let array = self.field(field);
                self.parts_of(array, None)
            }
            Write::Default(value) => PossibleValues::constant(value),
            Write::Data => PossibleValues::unknown(true),
        }
    }

    /// Returns the element or member of `subject` at `key`, or all of them if the key is unknown.
    fn parts_of(&mut self, subject: PossibleValues<'a>, key: Option<&Value>) -> PossibleValues<'a> {
        let mut parts =
            if subject.has_others() { PossibleValues::unknown(subject.has_data) } else { PossibleValues::default() };
        for constant in subject.constants {
            let before = parts.constants.len();
            if let Some(object) = constant.as_object() {
                match key.and_then(Value::as_str) {
                    Some(key) => parts.constants.extend(object.get(key)),
                    None => parts.constants.extend(object.iter().map(|(_, member)| member)),
                }
            } else if let Some(items) = constant.as_array() {
                match key.and_then(Value::as_i64).and_then(|index| usize::try_from(index).ok()) {
                    Some(index) => parts.constants.extend(items.get(index)),
                    None => parts.constants.extend(items),
                }
            } else if constant.as_str().is_some() {
                // By choosing single characters of a text, data could spell any host.
                parts = parts.or(PossibleValues::unknown(key.is_none()));
            }
            if !spend(&mut self.budget, 1 + parts.constants.len() - before) {
                return PossibleValues::unknown(true);
            }
        }
        parts
    }

    fn concatenate(&mut self, parts: impl IntoIterator<Item = &'a Expression>) -> PossibleValues<'a> {
        let parts = parts.into_iter().map(|part| self.expression(part)).collect();
        self.concatenate_values(parts)
    }

    fn concatenate_values(&mut self, parts: Vec<PossibleValues<'a>>) -> PossibleValues<'a> {
        let text = parts.iter().fold(Transition::literal(""), |text, part| text.then(self.text(part)));
        PossibleValues::computed(text, parts.iter().any(|part| part.has_data))
    }

    /// Returns the transition of the value when it is converted to text.
    fn text(&mut self, value: &PossibleValues<'a>) -> Transition {
        let texts = value.constants.iter().map(|constant| match constant.as_str() {
            Some(text) if spend(&mut self.budget, text.len()) => Transition::literal(text),
            Some(_) => Transition::data(),
            None => Transition::trusted(),
        });
        let text = texts.fold(value.others, Transition::or);
        // Having no possible value means that a key is missing, for which `get` gives null.
        if text == Transition::default() { Transition::trusted() } else { text }
    }
}

/// Deducts `amount` from the budget, and returns whether any budget is left.
fn spend(budget: &mut usize, amount: usize) -> bool {
    *budget = budget.saturating_sub(amount);
    *budget > 0
}
