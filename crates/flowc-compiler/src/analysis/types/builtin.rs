//! The typing rules of the builtin functions and methods.
//!
//! Each builtin has a match arm in `apply_function` or `apply_method`, which gives the kinds that its positional
//! arguments accept and the type of its result. The list of kinds does not include the receiver of a method, and an
//! argument beyond the end of the list is not checked, so `&[]` accepts anything. A builtin with no arm accepts
//! anything and has an unknown result, which is always safe. Unknown names and wrong numbers of arguments are reported
//! by [`calls`](crate::check::calls).

use flowc_vm::bytecode::Form;

use super::evidence::{Cause, Certainty};
use super::kinds::Kinds;
use super::lattice::Type;
use super::visit::{Operand, Visit};
use crate::span::Name;
use crate::syntax::signature::{self, Bound, Signature};
use crate::syntax::{Arguments, Expression, ExpressionKind};

impl<'p> Visit<'_, '_, 'p> {
    pub fn function(&mut self, call: &'p Expression, name: &Name, arguments: &'p Arguments) -> Type {
        if name.text.starts_with("re.") || name.text.starts_with("date.") {
            let value = self.module_function(&name.text, arguments);
            let may_find_nothing = value.kinds == Kinds::ARRAY | Kinds::NULL && !self.is_tested(call);
            return value.with_gap(self.weak_gap(call.span, Cause::Search).filter(|_| may_find_nothing));
        }
        let given = self.arguments(arguments);
        let key = arguments.key_function(&name.text);
        if let Some(ExpressionKind::Lambda(parameter, body)) = key.map(|key| &key.kind) {
            let item = match &given[..] {
                [items] => items.value.iteration_item(),
                several => several.iter().fold(Type::NEVER, |all, each| all.join(&each.value)),
            };
            self.lambda(parameter, body, item);
        }
        let default = arguments.keywords.iter().find(|(keyword, _)| keyword.text == "default");
        if let ("min" | "max", [items], Some((_, default))) = (name.text.as_str(), &given[..], default) {
            let constant = default.as_constant().map(|value| self.constant(value, default.span));
            // A test of the items, such as `if rows`, may have ruled out that there are none.
            let default = constant.or_else(|| self.recorded(default.span)).unwrap_or(Type::ANY);
            let default = if self.is_tested(call) { default.without_gaps() } else { default };
            return items.value.iteration_item().join(&default).assumed();
        }
        self.apply_function(&name.text, &given, arguments.keywords.len() > usize::from(key.is_some()))
    }

    /// Returns the type of a call of a function of `re` or `date`, and checks each argument by its parameter's name.
    fn module_function(&mut self, name: &str, arguments: &'p Arguments) -> Type {
        let Some(signature) = signature::find(name, Form::Function).map(Signature::of) else { return Type::ANY };
        let mut has_groups = true;
        for Bound { position, value, .. } in signature.bind(arguments).unwrap_or_default() {
            let parameter = signature.parameters[position].name;
            let accepted = match parameter {
                "format" if name == "date.parse" => Kinds::TEXT | Kinds::NULL,
                "pattern" | "repl" | "string" | "text" | "format" | "a" | "b" => Kinds::TEXT,
                _ => Kinds::NUMERIC,
            };
            has_groups &= parameter != "pattern" || value.as_text().is_none_or(|pattern| pattern.contains('('));
            let given = self.operand(value);
            self.check_arguments(name, &[given], &[accepted]);
        }
        // A group that takes no part in a match is null.
        let groups = Type::list((Kinds::TEXT | Kinds::NULL.when(has_groups)).into(), true);
        match name {
            "re.search" | "re.fullmatch" => groups.with(Kinds::NULL),
            "re.split" => groups,
            "re.findall" => Type::array(Kinds::TEXT | Kinds::ARRAY.when(has_groups)),
            "date.diff" => Kinds::NUMBER.into(),
            _ => Kinds::TEXT.into(),
        }
    }

    fn apply_function(&mut self, name: &str, given: &[Operand], has_keywords: bool) -> Type {
        let (iterable, numeric) = (Kinds::ITERABLE, Kinds::NUMERIC);
        let first = given.first().map_or(Type::ANY, |first| first.value.clone());
        let (parameter_kinds, result): (&[Kinds], Type) = match name {
            "len" => (&[iterable], Kinds::NUMBER.into()),
            "str" | "json.dumps" => (&[], Kinds::TEXT.into()),
            "int" | "float" => (&[numeric | Kinds::TEXT], Kinds::NUMBER.into()),
            "bool" => (&[], Kinds::BOOLEAN.into()),
            "abs" => (&[numeric], Kinds::NUMBER.into()),
            "round" => (&[numeric, numeric | Kinds::NULL], Kinds::NUMBER.into()),
            "list" | "sorted" | "reversed" => (&[iterable], Type::array(first.iteration_item())),
            "dict" => (&[iterable], Kinds::OBJECT.into()),
            "any" | "all" => (&[iterable], Kinds::BOOLEAN.into()),
            "range" => (&[numeric; 3], Type::array(Kinds::NUMBER)),
            "enumerate" => (&[iterable, numeric], Type::array(Kinds::ARRAY)),
            "zip" => (&[iterable; 4], Type::array(Kinds::ARRAY)),
            "json.loads" => (&[Kinds::TEXT], Type::ANY),
            "sum" if given.len() == 1 && !has_keywords => (&[iterable], Kinds::NUMBER.into()),
            "sum" => (&[iterable], Type::ANY),
            "min" | "max" if has_keywords => (&[], Type::ANY),
            "min" | "max" if given.len() == 1 => (&[iterable], first.iteration_item()),
            "min" | "max" => (&[], given.iter().fold(Type::NEVER, |all, each| all.join(&each.value)).with_gap(None)),
            _ => (&[], Type::ANY),
        };
        self.check_arguments(name, given, parameter_kinds);
        if let ("min" | "max", [first, others @ ..], false) = (name, given, has_keywords) {
            // A mismatch is only a warning here, as it is for the elements of an array.
            let first = Operand { span: first.span, value: first.value.clone().assumed() };
            others.iter().for_each(|other| self.check_order(&first, other));
        }
        if name == "sum" && given.len() == 1 && !has_keywords {
            self.check_items(name, &given[0], numeric, "convert each one, as in `float(x) for x in …`");
        }
        result
    }

    pub fn method(
        &mut self,
        call: &'p Expression,
        holder: &'p Expression,
        name: &Name,
        arguments: &'p Arguments,
    ) -> Type {
        let subject = self.operand(holder);
        let given = self.arguments(arguments);
        let value = self.apply_method(&subject, name, &given);
        let is_get = name.text == "get" && value.kinds != Kinds::NONE;
        if is_get { self.get(call, holder, &subject.value, arguments, &given) } else { value }
    }

    fn apply_method(&mut self, subject: &Operand, name: &Name, given: &[Operand]) -> Type {
        let (text, object) = (Kinds::TEXT, Kinds::OBJECT);
        let (receiver_kinds, parameter_kinds, result): (Kinds, &[Kinds], Type) = match name.text.as_str() {
            "lower" | "upper" | "title" => (text, &[], text.into()),
            "strip" | "lstrip" | "rstrip" => (text, &[text | Kinds::NULL], text.into()),
            "split" => {
                let has_separator = given.first().is_some_and(|separator| separator.value.kinds == text);
                (text, &[text | Kinds::NULL, Kinds::NUMERIC], Type::list(text.into(), has_separator))
            }
            "splitlines" => (text, &[], Type::array(text)),
            "join" => (text, &[Kinds::ITERABLE], text.into()),
            "replace" => (text, &[text, text, Kinds::NUMERIC], text.into()),
            "startswith" | "endswith" => (text, &[Kinds::SEQUENCE], Kinds::BOOLEAN.into()),
            "isdigit" => (text, &[], Kinds::BOOLEAN.into()),
            "find" => (text, &[text], Kinds::NUMBER.into()),
            "count" | "index" => (Kinds::SEQUENCE, &[], Kinds::NUMBER.into()),
            "get" => (object, &[Kinds::SCALAR], Type::ANY),
            "keys" => (object, &[], Type::array(text)),
            "values" => (object, &[], Type::array(subject.value.any_property())),
            "items" => (object, &[], Type::array(Kinds::ARRAY)),
            _ => return Type::ANY,
        };
        if !subject.value.may_be(receiver_kinds) {
            let help = match (name.text.as_str(), subject.displayed_kinds()) {
                ("join", Kinds::ARRAY) => "the separator comes first: `', '.join(items)`".to_owned(),
                (_, Kinds::TEXT) => "if the text is JSON, parse it with `json.loads(…)`".to_owned(),
                (_, Kinds::NUMBER) if receiver_kinds == text => "`str(…)` converts it to text".to_owned(),
                _ => format!("only {receiver_kinds} has it"),
            };
            self.mismatch(
                name.span,
                &[subject],
                &format!("{} has no method `{}`", subject.displayed_kinds(), name.text),
                &help,
            );
            return Type::NEVER;
        }
        self.reject_null(subject, || format!("null has no method `{}`", name.text));
        self.check_arguments(&name.text, given, parameter_kinds);
        if let ("join", [items]) = (name.text.as_str(), given) {
            self.check_items("join", items, text, "convert each one, as in `str(x) for x in …`");
        }
        result
    }

    /// Checks all arguments, and returns the types of the positional ones.
    fn arguments(&mut self, arguments: &'p Arguments) -> Vec<Operand> {
        let given = arguments.positional.iter().map(|argument| self.operand(argument)).collect();
        // A `key` argument is a function, not a value.
        for (_, value) in arguments.keywords.iter().filter(|(name, _)| name.text != "key") {
            self.expression(value);
        }
        given
    }

    fn check_arguments(&mut self, name: &str, given: &[Operand], parameter_kinds: &[Kinds]) {
        for (argument, &accepted) in given.iter().zip(parameter_kinds) {
            let wanted = accepted.without(Kinds::BOOLEAN | Kinds::NULL);
            let help = match argument.displayed_kinds() {
                Kinds::TEXT => "convert the text with `int(…)` or `float(…)`",
                Kinds::NUMBER if wanted.intersects(Kinds::TEXT) => {
                    "if you mean its digits, `str(…)` converts it to text"
                }
                Kinds::ARRAY if wanted.intersects(Kinds::NUMBER) => "pick an element, or take its length with `len(…)`",
                Kinds::ARRAY | Kinds::OBJECT if name == "json.loads" => "it is parsed already; use it as it is",
                _ => "pass a value of that type",
            };
            self.require(argument, accepted, |found| format!("`{name}` needs {wanted}, but this is {found}"), help);
        }
    }

    /// Checks the elements of an array argument. An array that may be empty is not certain to fail, so a mismatch is
    /// then only a warning.
    fn check_items(&mut self, name: &str, list: &Operand, accepted: Kinds, help: &str) {
        if list.value.is(Kinds::ARRAY) {
            let has_elements = list.value.is_non_empty() && list.value.certainty == Certainty::Certain;
            let item = Operand { span: list.span, value: list.value.array_item().assumed_if(!has_elements) };
            let wanted = accepted.without(Kinds::BOOLEAN);
            let message = |found| match found {
                Kinds::NULL => format!("`{name}` needs each element to be {wanted}"),
                _ => format!("`{name}` needs each element to be {wanted}, but each of these is {found}"),
            };
            self.conditionally(|visit| {
                visit.state.is_unconditional = false;
                visit.require(&item, accepted, message, help);
            });
        }
    }
}
