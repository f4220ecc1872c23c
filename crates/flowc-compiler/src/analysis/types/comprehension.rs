//! The typing rules of comprehensions and of `key=` functions, which bind names of their own.

use super::kinds::Kinds;
use super::lattice::Type;
use super::visit::{Operand, Visit};
use crate::span::{Name, Span};
use crate::syntax::{Clause, Comprehension, Expression, ExpressionKind, Pattern, Produces};

impl<'p> Visit<'_, '_, 'p> {
    pub fn comprehension(&mut self, comprehension: &'p Comprehension) -> Type {
        let value = self.conditionally(|visit| {
            for clause in &comprehension.clauses {
                visit.clause(clause);
                for filter in &clause.filters {
                    visit.expression(filter);
                    visit.assume_expression(filter, true);
                }
            }
            match &comprehension.produces {
                Produces::List(element) | Produces::Generator(element) => Type::array(visit.expression(element)),
                Produces::Dict(key, value) => {
                    visit.key(key);
                    visit.expression(value);
                    Kinds::OBJECT.into()
                }
            }
        });
        comprehension.clauses.iter().for_each(|clause| self.note_surveyed(&clause.source));
        value
    }

    /// Binds the variables of one `for` of a comprehension.
    fn clause(&mut self, Clause { pattern, source: written, .. }: &'p Clause) {
        let source = self.operand(written);
        let element = self.iterate(&source);
        self.state.is_unconditional = false;
        // A type has no tuples, so the two parts of a pair are taken from the call that makes it.
        let items = |list: &Expression| self.recorded(list.span).map_or(Type::ANY, |list| list.iteration_item());
        let pair = match &written.kind {
            ExpressionKind::Call(name, arguments) => match (name.text.as_str(), &arguments.positional[..]) {
                ("enumerate", [list, ..]) => Some([Kinds::NUMBER.into(), items(list)]),
                ("zip", [first, second]) => Some([items(first), items(second)]),
                _ => None,
            },
            ExpressionKind::Method(object, name, _) if name.text == "items" => {
                self.recorded(object.span).map(|object| [Kinds::TEXT.into(), object.any_property()])
            }
            _ => None,
        };
        match (pattern, pair) {
            (Pattern::Unpack(_, patterns), Some(pair)) if patterns.len() == 2 => {
                patterns.iter().zip(pair).for_each(|(pattern, part)| self.bind(pattern, part.assumed(), source.span));
            }
            _ => self.bind(pattern, element, source.span),
        }
    }

    /// Checks the body of a `key=` function, which is called with values of the type `argument`, and may not be called
    /// at all.
    pub fn lambda(&mut self, parameter: &'p Name, body: &'p Expression, argument: Type) {
        self.conditionally(|visit| {
            visit.bound.push((&parameter.text, argument));
            visit.state.is_unconditional = false;
            let key = visit.operand(body);
            visit.reject_null(&key, || "null cannot be compared by size".into());
        });
    }

    fn iterate(&mut self, source: &Operand) -> Type {
        let help = if source.value.is(Kinds::NUMBER) { "to count, use `range(…)`" } else { "give it an array" };
        self.require(source, Kinds::ITERABLE, |found| format!("cannot loop over {found}"), help);
        source.value.iteration_item()
    }

    fn bind(&mut self, pattern: &'p Pattern, value: Type, source: Span) {
        match pattern {
            Pattern::Name(name) => self.bound.push((&name.text, value.or_origin(self.origin_at(source)))),
            Pattern::Unpack(span, patterns) => {
                let whole = Operand { span: *span, value };
                self.require(&whole, Kinds::ITERABLE, |found| format!("cannot unpack {found}"), "use one name");
                patterns.iter().for_each(|pattern| self.bind(pattern, whole.value.iteration_item(), source));
            }
        }
    }
}
