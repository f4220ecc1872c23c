//! Finds comparisons that run without an error, but cannot mean what the author intended.
//!
//! Examples are text compared with a number, a literal that is not among the values of an enum, `a < b < c` in a
//! JavaScript condition, and `x == 1 or 2`. The typing rules of conditions and expressions call these checks. They
//! report `text-compared-with-number` and `impossible-comparison`, and do not affect the inferred types.

use flowc_vm::Value;

use super::choices::are_equal;
use super::evidence::Cause;
use super::kinds::Kinds;
use super::lattice::Type;
use super::visit::{Operand, Visit};
use crate::cfg::guards::{Claim, Guards};
use crate::diagnostic::{Code, Finding, excerpt, listing};
use crate::ir::{Case, NodeKind, Service};
use crate::span::Span;
use crate::syntax::{CompareOperator, Condition, ConditionKind, ConditionOperator, Expression, ExpressionKind};

/// Whether an equality converts between text, numbers and booleans, as JavaScript's `==` does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Equality {
    Strict,
    Loose,
}

impl Visit<'_, '_, '_> {
    pub fn check_text_with_number(&mut self, span: Span, [left, right]: [&Operand; 2], effect: &str) {
        let (text, number) = if left.value.is_likely_text() { (left, right) } else { (right, left) };
        if text.value.is_likely_text() && number.value.is(Kinds::NUMBER) {
            let help = match text.value.is(Kinds::TEXT) {
                _ if matches!(self.node.service(), Some(Service::Script(_))) => {
                    format!("{effect}; make both numbers, or both text")
                }
                true => format!("{effect}; make both numbers, with `float(…)` or `dataType: number`, or both text"),
                false => "a typed reply is text; `extract` it with `dataType: number`, and compare that".to_owned(),
            };
            let finding = Finding::new(Code::TextComparedWithNumber, span, "this compares text with a number");
            self.report(finding.help(help), &[left, right]);
        }
    }

    /// Reports an equality in an expression whose sides never have the same kind.
    pub fn check_kinds_equal(&mut self, span: Span, [left, right]: [&Operand; 2]) {
        self.check_text_with_number(span, [left, right], "text never equals a number");
        let [first, second] = [left, right].map(Operand::displayed_kinds);
        let is_container = |kinds| kinds == Kinds::ARRAY || kinds == Kinds::OBJECT;
        let is_value = |kinds: Kinds| kinds.without(Kinds::NULL) != Kinds::NONE;
        if (is_container(first) || is_container(second))
            && is_value(first)
            && is_value(second)
            && !left.value.may_be(second)
            && !right.value.may_be(first)
        {
            let help = "compare one of its parts, or its length with `len(…)`";
            self.report(
                Finding::new(Code::ImpossibleComparison, span, format!("{first} never equals {second}")).help(help),
                &[left, right],
            );
        }
    }

    /// Reports a comparison with a `literal` that the subject can never equal. `span` is the literal's.
    pub fn check_equal(&mut self, subject: &Operand, literal: &Value, span: Span, equality: Equality) {
        let converts = equality == Equality::Loose;
        let is_numeric = |text: &str| text.trim().is_empty() || text.trim().parse::<f64>().is_ok();
        let (message, help) = match (literal.as_str(), literal.as_bool()) {
            (Some(text), _) if subject.value.is(Kinds::BOOLEAN) && !(converts && is_numeric(text)) => (
                format!("a boolean never equals the text `{}`", excerpt(text)),
                "test the value by itself, or compare it with a boolean",
            ),
            (_, Some(truth)) if subject.value.is_likely_text() && (truth || !converts) => (
                format!("this compares text with a boolean, which not even the text `{truth}` equals"),
                "compare it with text, or declare it with `dataType: boolean`",
            ),
            (Some(_), _) if subject.value.may_be(Kinds::TEXT) => {
                return self.check_choice(subject, literal, span, converts);
            }
            _ if literal.as_f64().is_some() && subject.value.may_be(Kinds::NUMBER) => {
                return self.check_choice(subject, literal, span, converts);
            }
            _ => return,
        };
        self.report(Finding::new(Code::ImpossibleComparison, span, message).help(help), &[subject]);
    }

    fn check_choice(&mut self, subject: &Operand, literal: &Value, span: Span, converts: bool) {
        let Some(choices) = subject.value.choices().filter(|_| !self.is_in_doubt(&subject.value)) else { return };
        let length = |value: &Value| value.as_str().map_or(0, str::len);
        if !self
            .inference
            .comparison_budget
            .spend(|| choices.values.iter().map(|choice| 1 + (length(choice) + length(literal)) / 32).sum())
        {
            return;
        }
        let is_equal = |choice: &Value| are_equal(choice, literal) || converts && printed(choice) == printed(literal);
        // A boolean can equal a number, because it converts to 0 or 1.
        if choices.possible().any(is_equal) || subject.value.may_be(Kinds::BOOLEAN) && literal.as_str().is_none() {
            return;
        }
        let (text, words): (_, Vec<_>) = (printed(literal), choices.values.iter().map(printed).collect());
        if choices.values.iter().any(is_equal) {
            return self.check_repeated_case(&text, span);
        }
        let words = || words.iter().map(String::as_str).filter(|word| !word.is_empty());
        let message = format!("the value is never `{}`: it can only be {}", excerpt(&text), listing(words(), "or"));
        let mut finding = Finding::new(Code::ImpossibleComparison, span, message);
        let mut help = "compare with one of those";
        if let Some(origin) = subject.value.origin.filter(|origin| origin.cause == Cause::Declared) {
            finding = finding.label_in(origin.file, origin.span, "its enum is declared here");
            help = "compare with one of those, or add this to its `enumValues`";
        }
        // The literal may be an abbreviation, such as `Timeout` for `TimeoutError` or `Sat` for `Saturday`.
        let shortened = || words().find(|word| text.len() > 2 && word.len() > text.len() && word.starts_with(&text));
        let suggester = &mut self.inference.suggester;
        let meant = literal.as_str().and_then(|text| match choices.is_declared {
            true => suggester.suggest(text, words()).or_else(shortened),
            false => suggester.find_typo(text, words()),
        });
        // Without a declaration, the flow may be prepared for a word that it does not use yet.
        if meant.is_none() && !choices.is_declared {
            return;
        }
        let Some(meant) = meant else { return self.add(finding.help(help)) };
        finding = finding.help(format!("did you mean `{meant}`?"));
        // The quick fix keeps the quotes, however the file escapes them. So it is safe only for words that need no
        // escapes.
        let needs_no_escape =
            |word: &str| word.chars().all(|character| character.is_ascii_alphanumeric() || "_- ".contains(character));
        if let Some(quotes @ (2 | 4)) = span.range().len().checked_sub(text.len())
            && needs_no_escape(&text)
            && needs_no_escape(meant)
        {
            let inside = Span::of(span.range().start + quotes / 2..span.range().end - quotes / 2);
            finding = finding.fix(format!("change to `{meant}`"), inside, meant);
        }
        self.add(finding);
    }

    /// Reports a case of a `switch` that is only a comparison with a choice which an earlier case has taken.
    fn check_repeated_case(&mut self, choice: &str, span: Span) {
        let NodeKind::Switch { cases } = &self.node.kind else { return };
        let position = cases.partition_point(|case| case.when.span.end < span.end);
        let only_choice = |case: &Case| {
            let mut facts = Guards::default().of_condition(&case.when).if_false.into_iter();
            facts
                .find_map(|fact| if let Claim::Not(value) = fact.claim { Some(printed(&value)) } else { None })
                .filter(|_| facts.all(|fact| !matches!(fact.claim, Claim::Not(_))))
        };
        let is_same = |case| only_choice(case).is_some_and(|other| other == choice);
        self.inference.work += position;
        if let Some(earlier) = cases[..position].iter().find(|case| is_same(case))
            && cases.get(position).is_some_and(is_same)
        {
            let message = format!("the value is never `{}` here, because an earlier case takes it", excerpt(choice));
            let finding =
                Finding::new(Code::ImpossibleComparison, span, message).label(earlier.when.span, "the earlier case");
            self.add(finding.help("compare with another value, or remove this case"));
        }
    }

    /// Reports `a < b < c`, in which JavaScript compares the boolean result of `a < b` with `c`.
    pub fn check_chain(&mut self, left: &Condition, span: Span) {
        // A longer chain is reported once, at its first pair of comparisons.
        if bare_ordering(left).is_some_and(|first| bare_ordering(first).is_none()) {
            let message = "a condition does not chain comparisons: the second compares the first's `true` or `false`";
            let help = "write `a < b && b < c`, or an expression such as `{{ a < b < c }}`";
            self.add(Finding::new(Code::ImpossibleComparison, span, message).help(help));
        }
    }

    /// Reports a condition such as `x === 1 || 2`.
    pub fn check_condition_alternative(&mut self, left: &Condition, right: &Condition) {
        use ConditionOperator::{LooseEqual, StrictEqual};
        if let ConditionKind::Binary(StrictEqual | LooseEqual, _, compared) = &left.kind {
            let help = "repeat the comparison, as in `a === 1 || a === 2`";
            self.check_alternative(compared.as_constant(), right.as_constant(), right.span, help);
        }
    }

    /// Reports an expression such as `x == 1 or 2`.
    pub fn check_expression_alternative(&mut self, left: &Expression, right: &Expression) {
        if let ExpressionKind::Compare(_, rest) = &left.kind
            && let [(CompareOperator::Equal, compared)] = &rest[..]
        {
            let help = "list the values, as in `a in [1, 2]`";
            self.check_alternative(compared.as_constant(), right.as_constant(), right.span, help);
        }
    }

    fn check_alternative(&mut self, compared: Option<&Value>, alone: Option<&Value>, span: Span, help: &str) {
        let Some((compared, alone)) = compared.zip(alone) else { return };
        if Type::of(alone).may_be(Kinds::ENUMERATED) && Type::of(alone).kinds == Type::of(compared).kinds {
            let message = format!("`{}` is compared with nothing: it is a test by itself", excerpt(&printed(alone)));
            self.add(Finding::new(Code::ImpossibleComparison, span, message).help(help));
        }
    }

    /// Checks an operand whose truthiness decides the outcome of a condition.
    pub fn check_truth(&mut self, operand: &Operand) {
        if operand.value.kinds == Kinds::ARRAY {
            let message = "in a condition an array is always true, even an empty one";
            let help = "to ask whether it has elements, write `{{ len(…) > 0 }}`";
            self.report(Finding::new(Code::ImpossibleComparison, operand.span, message).help(help), &[operand]);
        }
    }
}

/// If the condition is an ordering such as `a < b`, returns its left side. Parentheses, which widen the span, show that
/// the author wants the boolean, so they give `None`.
fn bare_ordering(condition: &Condition) -> Option<&Condition> {
    use ConditionOperator::{Greater, GreaterOrEqual, Less, LessOrEqual};
    let ConditionKind::Binary(Less | LessOrEqual | Greater | GreaterOrEqual, first, second) = &condition.kind else {
        return None;
    };
    (condition.span == first.span.to(second.span)).then_some(first)
}

/// Returns the type of a value after it is converted to text, as for a placeholder in quotes.
pub(super) fn quoted(value: &Type) -> Type {
    let is_listed = !value.may_be(Kinds::CONTAINER) && (value.choices().is_some() || value.is(Kinds::BOOLEAN));
    if !is_listed {
        return Kinds::TEXT.into();
    }
    let others = [(Kinds::BOOLEAN, "true"), (Kinds::BOOLEAN, "false"), (Kinds::NULL, "")];
    let others = others.into_iter().filter(|&(kind, _)| value.may_be(kind)).map(|(_, text)| text.to_owned());
    let choices = value.choices().into_iter().flat_map(|choices| choices.values.iter());
    let choices = choices.filter(|choice| choice.as_bool().is_none()).map(printed);
    let words = Type::one_of(choices.chain(others), value.choices().is_none_or(|choices| choices.is_declared));
    words.or_origin(value.origin.filter(|_| value.choices().is_some()))
}

fn printed(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_json().unwrap_or_default(), str::to_owned)
}
