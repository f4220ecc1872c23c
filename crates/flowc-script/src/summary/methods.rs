//! Evaluates calls of methods, most of which are the built-in methods of arrays and strings.
//!
//! The type of the flow's data is not known here. But data has no methods of its own, so the name of a method is enough
//! to tell what it does: only an array has `map`, and `toFixed` always gives a string.

use flowc_compiler::scripts::summary::Store;
use oxc_span::Span;

use super::Interpreter;
use super::calls::Arguments;
use super::members::{Assignment, Member};
use super::operations::Change;
use super::values::{Atom, Kind, Value};

/// The result of a method that neither changes its object nor hands out any part of it.
fn primitive_result(method: &str) -> Option<Atom<'static>> {
    match method {
        "includes" | "startsWith" | "endsWith" | "test" | "has" => Some(Atom::Boolean),
        "indexOf" | "lastIndexOf" | "search" | "charCodeAt" | "codePointAt" | "localeCompare" | "getTime"
        | "getFullYear" | "getMonth" | "getDate" | "getDay" | "getHours" | "getMinutes" | "getSeconds" => {
            Some(Atom::Number)
        }
        "join" | "toString" | "toFixed" | "toPrecision" | "toUpperCase" | "toLowerCase" | "trim" | "trimStart"
        | "trimEnd" | "padStart" | "padEnd" | "repeat" | "replace" | "replaceAll" | "substring" | "substr"
        | "charAt" | "normalize" | "toISOString" | "toDateString" | "toLocaleString" | "toLocaleDateString" => {
            Some(Atom::Text)
        }
        _ => None,
    }
}

impl<'a> Interpreter<'_, 'a> {
    pub(super) fn call_method(&mut self, method: Member<'a>, arguments: &Arguments<'a>, site: Span) -> Value<'a> {
        let name = method.name.map(|name| name.text);
        if name == Some("hasOwnProperty") {
            self.test_key(&arguments.member(&method.object, 0, site));
            return vec![Atom::Boolean];
        }
        if let Some(name @ ("then" | "catch" | "finally")) = name.filter(|name| !self.scopes.methods.contains(name)) {
            return self.call_promise_method(method.object, name, arguments, site);
        }
        method.name.into_iter().for_each(|name| self.note_call(&method.object, name));
        self.own_members.note(&method, true);
        let is_builtin = |name: &str| !self.scopes.methods.contains(name) && !matches!(name, "call" | "apply" | "bind");
        let (mut data, mut holders) = (Value::new(), Value::new());
        for &atom in &method.object {
            let has_builtin_methods = match atom {
                Atom::Data(_) | Atom::Text | Atom::Literal(_) | Atom::Number | Atom::Boolean => name.is_some(),
                Atom::Object(object) => match self.heap.objects[object].kind {
                    Kind::Array => name.is_some(),
                    Kind::Plain => false,
                    Kind::Other => name.is_some_and(is_builtin),
                },
                Atom::Unknown => name.is_some_and(is_builtin),
                // Every object has these methods, so they are not keys.
                Atom::Store(Store::Dictionary | Store::Props) => matches!(name, Some("toString" | "valueOf")),
                _ => false,
            };
            if has_builtin_methods { data.push(atom) } else { holders.push(atom) }
        }
        let mut value = Value::new();
        if let Some(name) = name.filter(|_| !data.is_empty()) {
            value = self.call_builtin_method(&data, name, arguments, site);
        }
        // A function that an object holds can change the object through `this`.
        holders.iter().filter(|atom| matches!(atom, Atom::Object(_))).for_each(|&atom| self.heap.escape(&[atom]));
        let callee = self.get_unrecorded(&Member { object: holders, ..method });
        // The function may be a built-in one, as in `Array.prototype.push.apply(list, more)`.
        if matches!(name, Some("call" | "apply" | "bind")) && callee.contains(&Atom::Unknown) {
            self.call_unknown(arguments);
        }
        let result = self.invoke(&callee, arguments, site);
        self.heap.union(value, &result)
    }

    /// A promise stands for the value that it will have, so any value may have the methods of one.
    fn call_promise_method(
        &mut self,
        value: Value<'a>,
        name: &str,
        arguments: &Arguments<'a>,
        site: Span,
    ) -> Value<'a> {
        let (result, handler) = match name {
            "then" => (self.invoke(arguments.get(0), &Arguments::of([value]), site), arguments.get(1)),
            _ => (value, arguments.get(0)),
        };
        let handled = self.invoke(handler, &Arguments::of([vec![Atom::Unknown]]), site);
        self.heap.union(result, if name == "finally" { &[] } else { &handled })
    }

    fn call_builtin_method(
        &mut self,
        object: &[Atom<'a>],
        name: &str,
        arguments: &Arguments<'a>,
        site: Span,
    ) -> Value<'a> {
        if let Some(result) = primitive_result(name) {
            self.heap.inspect(&arguments.starting_at(0));
            return vec![result];
        }
        if matches!(name, "pop" | "shift" | "splice" | "sort" | "reverse" | "copyWithin") {
            self.change(object, &Change::Rearrange);
        }
        let elements = self.elements(object);
        let callback = arguments.get(0);
        // The `forEach` of a `Map` passes a key in place of the index.
        let is_array = |atom: &Atom<'a>| match *atom {
            Atom::Object(object) => self.heap.objects[object].kind == Kind::Array,
            _ => matches!(atom, Atom::Data(_)),
        };
        let index = vec![if object.iter().all(is_array) { Atom::Number } else { Atom::Unknown }];
        let for_each = |this: &mut Self| {
            this.invoke(callback, &Arguments::of([elements.clone(), index.clone(), object.to_vec()]), site)
        };
        match name {
            "map" | "flatMap" => {
                let results = for_each(self);
                let results = if name == "map" { results } else { self.flatten(&results) };
                self.heap.collection(site, Kind::Array, &results)
            }
            "forEach" | "filter" | "find" | "findLast" | "findIndex" | "findLastIndex" | "some" | "every" => {
                for_each(self);
                match name {
                    "forEach" => Value::new(),
                    "filter" => self.heap.collection(site, Kind::Array, &elements),
                    "find" | "findLast" => elements,
                    "some" | "every" => vec![Atom::Boolean],
                    _ => vec![Atom::Number],
                }
            }
            "reduce" | "reduceRight" => {
                let mut total = if arguments.has(1) { arguments.get(1).to_vec() } else { elements.clone() };
                // The second round passes the callback its own result.
                for _ in 0..2 {
                    let passed = Arguments::of([total.clone(), elements.clone(), index.clone(), object.to_vec()]);
                    let result = self.invoke(callback, &passed, site);
                    total = self.heap.union(total, &result);
                }
                total
            }
            "sort" | "toSorted" => {
                self.invoke(callback, &Arguments::of([elements.clone(), elements.clone()]), site);
                if name == "sort" { object.to_vec() } else { self.heap.collection(site, Kind::Array, &elements) }
            }
            "reverse" | "copyWithin" => object.to_vec(),
            "toReversed" => self.heap.collection(site, Kind::Array, &elements),
            "at" | "pop" | "shift" => elements,
            "slice" => self.same_type(object, &elements, site),
            "concat" => {
                let added = self.flatten(&arguments.starting_at(0));
                let elements = self.heap.union(elements, &added);
                self.same_type(object, &elements, site)
            }
            "split" => self.heap.collection(site, Kind::Array, &[Atom::Text]),
            "push" | "unshift" => {
                self.insert(object, &arguments.starting_at(0), site);
                vec![Atom::Number]
            }
            "splice" => {
                self.insert(object, &arguments.starting_at(2), site);
                self.heap.collection(site, Kind::Array, &elements)
            }
            "fill" => {
                self.insert(object, arguments.get(0), site);
                object.to_vec()
            }
            _ => {
                self.heap.escape(object);
                self.heap.escape(&arguments.starting_at(0));
                vec![Atom::Unknown]
            }
        }
    }

    fn insert(&mut self, array: &[Atom<'a>], elements: &[Atom<'a>], site: Span) {
        self.set(&Member { object: array.to_vec(), name: None, offset: site.start }, elements, Assignment::Update);
    }

    /// The result of a method that both strings and arrays have, and that gives a new value of the same type.
    fn same_type(&mut self, object: &[Atom<'a>], elements: &[Atom<'a>], site: Span) -> Value<'a> {
        let mut value = Value::new();
        for &atom in object {
            let result = match atom {
                Atom::Text | Atom::Literal(_) => vec![Atom::Text],
                Atom::Object(object) => self.heap.collection(site, self.heap.objects[object].kind, elements),
                _ => self.heap.collection(site, Kind::Other, elements),
            };
            value = self.heap.union(value, &result);
        }
        value
    }

    /// Replaces each array by its elements, as `flatMap` and `concat` do.
    fn flatten(&mut self, values: &[Atom<'a>]) -> Value<'a> {
        let mut flat = Value::new();
        for &atom in values {
            let part = match atom {
                Atom::Object(object) if self.heap.objects[object].kind == Kind::Array => self.elements(&[atom]),
                Atom::Object(object) if self.heap.objects[object].kind == Kind::Plain => vec![atom],
                Atom::Boolean | Atom::Number | Atom::Text | Atom::Literal(_) => vec![atom],
                // It is not known whether this is an array.
                _ => {
                    self.heap.escape(&[atom]);
                    vec![Atom::Unknown]
                }
            };
            flat = self.heap.union(flat, &part);
        }
        flat
    }
}
