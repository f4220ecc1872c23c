//! Tells the modules `re` and `date` from variables that have those names.
//!
//! Neither name is reserved, so the parser reads `re.search(…)` as a method call on a variable. This pass turns such a
//! call into a call of the module's function. That cannot change the meaning of a variable, because no value has a
//! method with the name of one of those functions, apart from `split`.
//!
//! `re.split(a, b)` and flags such as `re.I` are ambiguous. As in Python, they refer to a variable named `re` if there
//! is one, unless the arguments show that the module is meant.

use flowc_vm::bytecode::{Builtin, Form, RegexFlags};

use crate::span::Name;
use crate::syntax::expression_tree::{Arguments, ArithmeticOperator, Expression, ExpressionKind, Pattern, Produces};
use crate::syntax::signature::{self, Signature};
use crate::syntax::source::{Parsed, syntax_error};

/// Resolves the uses of modules in an expression. `is_shadowed` says whether a variable named `re` is in scope.
pub(super) fn resolve(expression: &mut Expression, mut is_shadowed: bool) -> Parsed<()> {
    if !is_shadowed {
        resolve_flags(expression);
    }
    if let ExpressionKind::Method(subject, name, arguments) = &mut expression.kind
        && let Some(function) = module_function(subject, name, arguments, is_shadowed)
    {
        check_flags_position(&function, arguments)?;
        for (_, flags) in arguments.keywords.iter_mut().filter(|(name, _)| name.text == "flags") {
            resolve_flags(flags);
            if let Some(unknown) = member_of_re(flags).filter(|_| !is_shadowed) {
                let finding = syntax_error(unknown.span, format!("there is no flag `re.{}`", unknown.text));
                return Err(finding.help("the flags are `re.I`, `re.M`, `re.S`, `re.X` and `re.A`").into());
            }
        }
        expression.kind = ExpressionKind::Call(function, std::mem::take(arguments));
    }
    match &mut expression.kind {
        ExpressionKind::Lambda(parameter, body) => resolve(body, is_shadowed || parameter.text == "re"),
        ExpressionKind::Comprehension(comprehension) => {
            for clause in &mut comprehension.clauses {
                resolve(&mut clause.source, is_shadowed)?;
                is_shadowed |= binds_re(&clause.pattern);
                clause.filters.iter_mut().try_for_each(|filter| resolve(filter, is_shadowed))?;
            }
            match &mut comprehension.produces {
                Produces::List(element) | Produces::Generator(element) => resolve(element, is_shadowed),
                Produces::Dict(key, value) => resolve(key, is_shadowed).and_then(|()| resolve(value, is_shadowed)),
            }
        }
        kind => operands(kind).into_iter().try_for_each(|operand| resolve(operand, is_shadowed)),
    }
}

/// Returns the full name of the function that `subject.name(…)` calls, if it calls a module's function.
fn module_function(subject: &Expression, name: &Name, arguments: &Arguments, is_shadowed: bool) -> Option<Name> {
    let ExpressionKind::Variable(module) = &subject.kind else { return None };
    if !matches!(module.text.as_str(), "re" | "date") {
        return None;
    }
    let text = ecow::eco_format!("{}.{}", module.text, name.text);
    let builtin = signature::find(&text, Form::Function)?;
    // The second argument of the method is a count, and that of the function is text.
    let is_text = |value: &Expression| value.as_text().is_some() || matches!(value.kind, ExpressionKind::Joined(_));
    let is_method = builtin == Builtin::ReSplit
        && is_shadowed
        && Signature::of(Builtin::Split).bind(arguments).is_ok()
        && !arguments.positional.get(1).is_some_and(is_text);
    (!is_method).then(|| Name { text, span: module.span.to(name.span) })
}

fn resolve_flags(expression: &mut Expression) {
    if let Some(bits) = flag_bits(expression) {
        expression.kind = ExpressionKind::Constant(i64::from(bits).into());
    }
}

/// Returns the value of a flag such as `re.I`, or of several that are joined with `|` or `+`.
fn flag_bits(expression: &Expression) -> Option<u16> {
    match &expression.kind {
        ExpressionKind::Arithmetic(ArithmeticOperator::Add, left, right) => Some(flag_bits(right)? | flag_bits(left)?),
        _ => RegexFlags::bit_named(&member_of_re(expression)?.text),
    }
}

/// Returns `name`, if the expression is `re.name`.
fn member_of_re(expression: &Expression) -> Option<&Name> {
    let ExpressionKind::Attribute(subject, name) = &expression.kind else { return None };
    matches!(&subject.kind, ExpressionKind::Variable(module) if module.text == "re").then_some(name)
}

/// Rejects `re.sub(a, b, text, re.I)`, in which Python silently takes the flag as the number of replacements.
fn check_flags_position(function: &Name, arguments: &Arguments) -> Parsed<()> {
    let (position, parameter) = match function.text.as_str() {
        "re.sub" => (3, "count"),
        "re.split" => (2, "maxsplit"),
        _ => return Ok(()),
    };
    let Some(flags) = arguments.positional.get(position).filter(|value| flag_bits(value).is_some()) else {
        return Ok(());
    };
    let message = format!("this argument of `{}` is `{parameter}`, and not `flags`", function.text);
    Err(syntax_error(flags.span, message).help("write `flags=` before it").into())
}

fn binds_re(pattern: &Pattern) -> bool {
    match pattern {
        Pattern::Name(name) => name.text == "re",
        Pattern::Unpack(_, patterns) => patterns.iter().any(binds_re),
    }
}

/// Returns the expressions directly inside one that binds no variable.
fn operands(kind: &mut ExpressionKind) -> Vec<&mut Expression> {
    use ExpressionKind::*;
    fn values(arguments: &mut Arguments) -> impl Iterator<Item = &mut Expression> {
        arguments.positional.iter_mut().chain(arguments.keywords.iter_mut().map(|(_, value)| value))
    }
    match kind {
        Constant(_) | Variable(_) | Agent(_) | Conversation(_) | Const(_) | Dictionary | Session | Context(_)
        | KeyItem | Invalid | Lambda(..) | Comprehension(_) => Vec::new(),
        Exists(_, inner) | Attribute(inner, _) | Not(inner) | Negate(inner) | Positive(inner) => vec![inner],
        Index(left, right) | Arithmetic(_, left, right) | And(left, right) | Or(left, right) => vec![left, right],
        Slice(subject, bounds) => bounds.iter_mut().flatten().chain([&mut **subject]).collect(),
        Compare(first, rest) => rest.iter_mut().map(|(_, next)| next).chain([&mut **first]).collect(),
        Conditional(parts) => parts.iter_mut().collect(),
        List(items) | Joined(items) => items.iter_mut().collect(),
        Dict(entries) => entries.iter_mut().flat_map(|(key, value)| [key, value]).collect(),
        Call(_, arguments) => values(arguments).collect(),
        Method(subject, _, arguments) => values(arguments).chain([&mut **subject]).collect(),
        Format { value, spec, .. } => spec.as_deref_mut().into_iter().chain([&mut **value]).collect(),
    }
}
