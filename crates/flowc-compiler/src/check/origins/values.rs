//! Works out what a field can hold, as far as the origin of a URL is concerned.
//!
//! Data may pick among trusted values, as in `const.urls[dictionary.region]` or a conditional expression, because each
//! value that it can pick was written by the author. A local can hold whatever any node of its file gives it. What this
//! module cannot follow counts as data, so a doubtful flow is refused, never accepted.

use flowc_vm::Value;
use foldhash::HashMap;

use super::position::Transition;
use crate::ir::{File, NodeKind};
use crate::syntax::{ArithmeticOperator, Conversion, Expression, ExpressionKind, Field, FieldKind, Placeholder, Scope};

/// The constants and characters that the check of one file may look at.
const BUDGET: usize = 4_000_000;

/// How many locals may lie between a URL and the text that it comes from.
const MAX_DEPTH: usize = 8;

/// The values that a field can have.
#[derive(Clone, Default)]
pub(super) struct Possible<'a> {
    /// Those that are written in the file.
    constants: Vec<&'a Value>,
    /// All the others, as text. The default transition means that there are none.
    others: Transition,
    /// Whether some value holds data.
    pub has_data: bool,
}

impl<'a> Possible<'a> {
    fn constant(value: &'a Value) -> Self {
        Possible { constants: vec![value], ..Possible::default() }
    }

    fn computed(others: Transition, has_data: bool) -> Self {
        Possible { constants: Vec::new(), others, has_data }
    }

    /// A value of which nothing is known but whether it holds data.
    fn unknown(has_data: bool) -> Self {
        Possible::computed(if has_data { Transition::data() } else { Transition::setting() }, has_data)
    }

    fn or(mut self, other: Self) -> Self {
        self.constants.extend(other.constants);
        Possible { others: self.others.or(other.others), has_data: self.has_data || other.has_data, ..self }
    }

    fn has_others(&self) -> bool {
        self.others != Transition::default()
    }

    pub fn only_constant(&self) -> Option<&'a Value> {
        self.constants.first().copied().filter(|_| self.constants.len() == 1 && !self.has_others())
    }
}

/// What a node gives to a local.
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
    locals: HashMap<&'a str, Possible<'a>>,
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
            match &node.kind {
                NodeKind::Start { params, .. } => params.iter().for_each(|param| add(&param.name.text, Write::Data)),
                NodeKind::For { each, source, .. } => add(&each.text, Write::ElementOf(source)),
                NodeKind::Var { set } => {
                    for (target, value) in set.iter().filter(|(target, _)| target.scope == Scope::Local) {
                        add(&target.name.text, if target.path.is_empty() { Write::Field(value) } else { Write::Data });
                    }
                }
                _ => {}
            }
            node.extract.iter().for_each(|variable| add(&variable.name.text, Write::Data));
            for each in &node.statics {
                let name = &each.variable.name.text;
                add(name, Write::Field(&each.value));
                each.variable.default.iter().for_each(|(value, _)| add(name, Write::Default(value)));
            }
        }
        let constants = file.constants.iter().map(|(name, value)| (name.text.as_str(), value)).collect();
        Evaluator { constants, writes, locals: HashMap::default(), depth: 0, budget: BUDGET }
    }

    /// The `url` of an `http` node, in which each value but an opening one is percent-encoded.
    pub fn url(&mut self, field: &'a Field) -> Transition {
        let parts = if let FieldKind::Text(parts) = &field.kind { parts } else { std::slice::from_ref(field) };
        let mut url = Transition::literal("");
        for (index, part) in parts.iter().enumerate() {
            let value = self.field(part);
            url = url.then(match index == 0 || matches!(part.kind, FieldKind::Constant(_)) {
                true => self.text(&value),
                false if value.has_data => Transition::encoded_data(),
                false => Transition::setting(),
            });
        }
        url
    }

    pub fn field(&mut self, field: &'a Field) -> Possible<'a> {
        match &field.kind {
            FieldKind::Constant(value) => Possible::constant(value),
            FieldKind::Placeholder(Placeholder::Slot(_)) => Possible::unknown(true),
            FieldKind::Placeholder(Placeholder::Empty { .. }) | FieldKind::Invalid => Possible::unknown(false),
            FieldKind::Expression(expression) => self.expression(expression),
            FieldKind::Text(parts) => {
                let parts = parts.iter().map(|part| self.field(part)).collect();
                self.joined(parts)
            }
            FieldKind::Array(_) | FieldKind::Object(_) => {
                let mut has_data = false;
                field.each_leaf(&mut |leaf| has_data |= self.field(leaf).has_data);
                Possible::unknown(has_data)
            }
        }
    }

    fn expression(&mut self, expression: &'a Expression) -> Possible<'a> {
        use ExpressionKind::*;
        match &expression.kind {
            Constant(value) => Possible::constant(value),
            Const(name) => match self.constants.get(name.text.as_str()) {
                Some(value) => Possible::constant(value),
                None => Possible::unknown(false),
            },
            Variable(name) => self.variable(&name.text),
            Agent(_) | Conversation(_) | Dictionary | Session | Context(_) | Exists(..) => Possible::unknown(true),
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
            Arithmetic(ArithmeticOperator::Add, left, right) => self.join([&**left, right]),
            Joined(parts) => self.join(parts),
            Format { value, conversion: None | Some(Conversion::Str), spec: None } => self.join([&**value]),
            Call(name, arguments) if name.text == "str" && arguments.positional.len() == 1 => {
                self.join(&arguments.positional)
            }
            Method(separator, name, arguments)
                if name.text == "join"
                    && separator.as_constant().is_some()
                    && let [Expression { kind: List(items), .. }] = &arguments.positional[..] =>
            {
                self.join(items.iter().flat_map(|item| [separator, item]).skip(1))
            }
            _ => {
                let mut has_data = false;
                expression.each_child(&mut |child| has_data |= self.expression(child).has_data);
                Possible::unknown(has_data)
            }
        }
    }

    /// A name that no node of the file sets is a custom or system variable, which the host sets.
    fn variable(&mut self, name: &'a str) -> Possible<'a> {
        let Some(writes) = self.writes.get_mut(name) else { return Possible::unknown(false) };
        if !self.locals.contains_key(name) && self.depth < MAX_DEPTH {
            let writes = std::mem::take(writes);
            // A local that is computed from itself finds this in its place.
            self.locals.insert(name, Possible::unknown(true));
            self.depth += 1;
            let value = writes.into_iter().map(|write| self.written(write)).fold(Possible::default(), Possible::or);
            self.depth -= 1;
            self.locals.insert(name, value);
        }
        match self.locals.get(name) {
            Some(value) if spend(&mut self.budget, value.constants.len()) => value.clone(),
            _ => Possible::unknown(true),
        }
    }

    fn written(&mut self, write: Write<'a>) -> Possible<'a> {
        match write {
            Write::Field(field) => self.field(field),
            Write::ElementOf(field) => {
                let array = self.field(field);
                self.parts_of(array, None)
            }
            Write::Default(value) => Possible::constant(value),
            Write::Data => Possible::unknown(true),
        }
    }

    /// The element or member of `subject` at `key`, or any of them if the key is not known.
    fn parts_of(&mut self, subject: Possible<'a>, key: Option<&Value>) -> Possible<'a> {
        let mut parts = if subject.has_others() { Possible::unknown(subject.has_data) } else { Possible::default() };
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
                // By picking single characters, data could spell any host.
                parts = parts.or(Possible::unknown(key.is_none()));
            }
            if !spend(&mut self.budget, 1 + parts.constants.len() - before) {
                return Possible::unknown(true);
            }
        }
        parts
    }

    fn join(&mut self, parts: impl IntoIterator<Item = &'a Expression>) -> Possible<'a> {
        let parts = parts.into_iter().map(|part| self.expression(part)).collect();
        self.joined(parts)
    }

    fn joined(&mut self, parts: Vec<Possible<'a>>) -> Possible<'a> {
        let text = parts.iter().fold(Transition::literal(""), |text, part| text.then(self.text(part)));
        Possible::computed(text, parts.iter().any(|part| part.has_data))
    }

    /// The value, printed.
    fn text(&mut self, value: &Possible<'a>) -> Transition {
        let texts = value.constants.iter().map(|constant| match constant.as_str() {
            Some(text) if spend(&mut self.budget, text.len()) => Transition::literal(text),
            Some(_) => Transition::data(),
            None => Transition::setting(),
        });
        let text = texts.fold(value.others, Transition::or);
        // No value at all means a missing key, for which `get` gives null.
        if text == Transition::default() { Transition::setting() } else { text }
    }
}

/// Whether the budget covers `amount`, which is taken from it.
fn spend(budget: &mut usize, amount: usize) -> bool {
    *budget = budget.saturating_sub(amount);
    *budget > 0
}
