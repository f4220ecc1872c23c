//! Evaluates calls of the module's own functions, of built-in functions and of the system modules.
//!
//! A call of one of the module's functions adds the arguments to its parameters, and gives all that the function ever
//! returns. A built-in function that is not listed here may do anything to its arguments.

use flowc_compiler::scripts::summary::Store;
use oxc_ast::ast::{Argument, CallExpression, NewExpression};
use oxc_span::Span;

use super::Interpreter;
use super::members::{Assignment, Member};
use super::scopes::{FunctionId, Name};
use super::values::{Atom, Kind, SESSION, Slot, Value};

/// The arguments of a call.
#[derive(Default)]
pub(super) struct Arguments<'a> {
    /// The arguments before the first spread, each with its text if it is a constant string.
    listed: Vec<(Value<'a>, Option<Name<'a>>)>,
    /// What any later argument may be.
    rest: Value<'a>,
    /// Whether the module tests the call's result, as in `Number(text) || 0`.
    is_result_tested: bool,
}

impl<'a> Arguments<'a> {
    pub fn of(values: impl IntoIterator<Item = Value<'a>>) -> Arguments<'a> {
        Arguments { listed: values.into_iter().map(|value| (value, None)).collect(), ..Arguments::default() }
    }

    pub fn has(&self, index: usize) -> bool {
        index < self.listed.len()
    }

    pub fn get(&self, index: usize) -> &[Atom<'a>] {
        self.listed.get(index).map_or(&self.rest, |(value, _)| value)
    }

    /// The atoms of all the arguments from `index` onwards.
    pub fn starting_at(&self, index: usize) -> Value<'a> {
        self.listed.iter().skip(index).flat_map(|(value, _)| value).chain(&self.rest).copied().collect()
    }

    /// The member of `object` that the argument at `index` names.
    pub fn member(&self, object: &[Atom<'a>], index: usize, site: Span) -> Member<'a> {
        Member { object: object.to_vec(), name: self.listed.get(index).and_then(|(_, name)| *name), offset: site.start }
    }
}

impl<'a> Interpreter<'_, 'a> {
    pub(super) fn call(&mut self, call: &CallExpression<'a>, is_result_tested: bool) -> Value<'a> {
        let method = call.callee.as_member_expression().map(|member| self.member(member));
        let callee = if method.is_none() { self.evaluate(&call.callee) } else { Value::new() };
        self.position.is_in_branch |= call.optional;
        // `value.trim?.()` allows for a value that has no such method.
        method.iter().filter(|_| call.optional).for_each(|method| self.note_type_test(&method.object));
        let arguments = Arguments { is_result_tested, ..self.arguments(&call.arguments) };
        match method {
            Some(method) => self.call_method(method, &arguments, call.span),
            None => self.invoke(&callee, &arguments, call.span),
        }
    }

    pub(super) fn construct(&mut self, new: &NewExpression<'a>) -> Value<'a> {
        let (callee, arguments) = (self.evaluate(&new.callee), self.arguments(&new.arguments));
        if let [Atom::Global("Array" | "Date" | "Error" | "Map" | "RegExp" | "Set")] = callee[..] {
            self.heap.escape(&arguments.starting_at(0));
            return self.heap.fresh(new.span);
        }
        self.call_escaped(&callee, &arguments);
        self.instance(new.span)
    }

    /// An instance of a class, whose properties are not followed.
    pub(super) fn instance(&mut self, site: Span) -> Value<'a> {
        let instance = self.heap.fresh(site);
        self.own_members.instances.insert(self.heap.object(site, Kind::Other));
        self.heap.escape(&instance);
        instance
    }

    fn arguments(&mut self, list: &[Argument<'a>]) -> Arguments<'a> {
        let (mut arguments, mut has_spread) = (Arguments::default(), false);
        for argument in list {
            let value = if let Argument::SpreadElement(spread) = argument {
                has_spread = true;
                let collection = self.evaluate(&spread.argument);
                self.elements(&collection)
            } else {
                argument.as_expression().map(|argument| self.evaluate(argument)).unwrap_or_default()
            };
            if has_spread {
                arguments.rest = self.heap.union(arguments.rest, &value);
            } else {
                arguments.listed.push((value, argument.as_expression().and_then(|text| self.scopes.string(text))));
            }
        }
        arguments
    }

    /// Calls each function that `callee` may be. A new object that the call returns is identified by `site`.
    pub(super) fn invoke(&mut self, callee: &[Atom<'a>], arguments: &Arguments<'a>, site: Span) -> Value<'a> {
        let mut value = Value::new();
        for &atom in callee {
            let result = match atom {
                Atom::Function(function) => self.call_function(function, arguments),
                Atom::Global(name) => self.call_builtin("", name, arguments, site),
                Atom::GlobalMember(SESSION, name) => self.call_session(name, arguments, site),
                Atom::GlobalMember(global, name) => self.call_builtin(global, name, arguments, site),
                // What looks like a callback may be an ordinary argument of a method that is not built in.
                _ => self.call_escaped(&[atom], arguments),
            };
            value = self.heap.union(value, &result);
        }
        value
    }

    pub(super) fn call_function(&mut self, function: FunctionId, arguments: &Arguments<'a>) -> Value<'a> {
        let before = self.heap.called_functions.get(&function).copied();
        let is_in_try = self.position.is_in_try || before == Some(true);
        self.heap.has_grown |= self.heap.called_functions.insert(function, is_in_try) != Some(is_in_try);
        let signature = self.scopes.signatures.get(&function).copied().unwrap_or_default();
        if signature.is_opaque || !self.heap.spend(signature.parameters / 4) {
            return self.call_escaped(&[Atom::Function(function)], arguments);
        }
        for index in 0..signature.parameters {
            self.heap.store(Slot::Parameter(function, index), arguments.get(index));
        }
        if signature.has_rest {
            self.hand_over(&arguments.starting_at(signature.parameters));
        }
        self.heap.load(Slot::Result(function))
    }

    /// Calls a function that is not followed, such as a method of a class. Its body is walked with unknown arguments,
    /// which shows whether it changes any.
    fn call_escaped(&mut self, callee: &[Atom<'a>], arguments: &Arguments<'a>) -> Value<'a> {
        self.heap.escape(callee);
        self.hand_over(&arguments.starting_at(0));
        vec![Atom::Unknown]
    }

    /// Passes values to code that may test or keep them.
    fn hand_over(&mut self, values: &[Atom<'a>]) {
        self.note_validation(values);
        self.heap.escape(values);
    }

    /// Calls a built-in function that may change its arguments, and whatever they hold.
    pub(super) fn call_unknown(&mut self, arguments: &Arguments<'a>) -> Value<'a> {
        let is_primitive = |atom: &Atom<'a>| atom.is_text() || matches!(atom, Atom::Number | Atom::Boolean);
        self.heap.effects.changes_values |= !arguments.starting_at(0).iter().all(is_primitive);
        // The keys may hold objects that the module has assigned to them.
        for atom in arguments.starting_at(0) {
            if let Atom::Data(place) = atom {
                let (store, key) = self.accesses.key(place);
                self.heap.escape(&self.heap.load(Slot::Key(store, key)));
            }
        }
        self.call_escaped(&[], arguments)
    }

    fn call_session(&mut self, name: &str, arguments: &Arguments<'a>, site: Span) -> Value<'a> {
        let session = [Atom::Store(Store::Session)];
        let key = arguments.member(&session, 0, site);
        match name {
            "getSessionValue" => return self.get(&key),
            "hasSessionKey" => {
                self.test_key(&key);
                return vec![Atom::Boolean];
            }
            "deleteSessionValue" => {
                self.set(&key, &[], Assignment::Delete);
                return vec![Atom::Boolean];
            }
            "getSessionSize" => {
                self.heap.inspect(&session);
                return vec![Atom::Number];
            }
            "setSessionValue" => self.set(&key, arguments.get(1), Assignment::Plain { end: site.end }),
            _ => drop(self.heap.effects.writes_any_key.insert(Store::Session)),
        }
        Value::new()
    }

    /// Calls `global.name`, or the global function `name` if `global` is empty.
    fn call_builtin(&mut self, global: &str, name: &str, arguments: &Arguments<'a>, site: Span) -> Value<'a> {
        let first = arguments.get(0);
        // The arms that do not return are for functions that only look at their arguments.
        let result = match (global, name) {
            ("Object", "assign") => return self.assign_properties(arguments, site),
            ("Object", "freeze" | "seal") | ("Promise", "all" | "resolve") => return first.to_vec(),
            ("Object", "hasOwn") | ("Reflect", "has") => {
                self.test_key(&arguments.member(first, 1, site));
                return vec![Atom::Boolean];
            }
            ("Array", "from") => {
                let mut elements = self.elements(first);
                if arguments.has(1) {
                    elements = self.invoke(arguments.get(1), &Arguments::of([elements, vec![Atom::Number]]), site);
                }
                return self.heap.collection(site, Kind::Array, &elements);
            }
            ("", "Boolean" | "isNaN" | "isFinite")
            | ("Array", "isArray")
            | ("Number", "isNaN" | "isFinite" | "isInteger" | "isSafeInteger") => {
                self.note_type_test(first);
                return vec![Atom::Boolean];
            }
            ("" | "Number", "Number" | "parseInt" | "parseFloat") => {
                if arguments.is_result_tested {
                    self.accesses.test(first);
                }
                vec![Atom::Number]
            }
            ("Math", _) | ("", "BigInt") | ("Date", "now" | "parse" | "UTC") | ("system/tools", "getTimestamp") => {
                vec![Atom::Number]
            }
            (
                "",
                "String" | "encodeURI" | "encodeURIComponent" | "decodeURI" | "decodeURIComponent" | "btoa" | "atob",
            )
            | ("String", "fromCharCode" | "fromCodePoint")
            | ("JSON", "stringify")
            | ("system/tools", "generateUUID") => vec![Atom::Text],
            ("console" | "system/log", _) => Value::new(),
            ("Object", "keys" | "getOwnPropertyNames") => self.heap.collection(site, Kind::Array, &[Atom::Text]),
            ("Object", "values") => {
                let values = self.elements(first);
                self.heap.collection(site, Kind::Array, &values)
            }
            ("Object", "entries") => {
                let values = self.elements(first);
                let parts = self.heap.union(values, &[Atom::Text]);
                let pair = self.heap.collection(site, Kind::Other, &parts);
                self.heap.collection(site, Kind::Array, &pair)
            }
            ("Object", "fromEntries") => {
                self.copy_properties(first);
                self.heap.fresh(site)
            }
            ("", "structuredClone" | "Array" | "Error") | ("JSON", "parse") | ("system/agent", _) => {
                self.heap.fresh(site)
            }
            _ => return self.call_unknown(arguments),
        };
        self.heap.inspect(&arguments.starting_at(0));
        result
    }

    /// Evaluates `Object.assign`.
    fn assign_properties(&mut self, arguments: &Arguments<'a>, site: Span) -> Value<'a> {
        let (target, how) = (arguments.get(0), Assignment::Plain { end: site.end });
        let member = |name| Member { object: target.to_vec(), name, offset: site.start };
        for source in arguments.starting_at(1) {
            if let Atom::Object(object) = source
                && self.heap.objects[object].kind == Kind::Plain
            {
                for (name, _) in self.heap.properties(object) {
                    let value =
                        self.get_unrecorded(&Member { object: vec![source], name: Some(name), offset: site.start });
                    self.set(&member(Some(name)), &value, how);
                }
                let object = &self.heap.objects[object];
                if object.others.is_empty() && !object.has_escaped {
                    continue;
                }
            } else if source == Atom::Boolean {
                // This is the left side of `condition && { … }`.
                continue;
            }
            self.copy_properties(&[source]);
            self.set(&member(None), &[Atom::Unknown], how);
        }
        target.to_vec()
    }
}
