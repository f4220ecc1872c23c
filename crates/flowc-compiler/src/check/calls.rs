//! Checks the calls of builtin functions and methods in expressions.
//!
//! A call must name a builtin, and its arguments must bind to that builtin's [`Signature`]. Authors often write a
//! function from JavaScript or from Python's standard library, so most of this module is tables that suggest the
//! equivalent. The types of the arguments are checked in [`types`](super::types).

use flowc_vm::Value;
use flowc_vm::bytecode::{Builtin, Form};

use crate::diagnostic::{Code, Finding, excerpt, listing, suggest};
use crate::ir::{File, Part};
use crate::span::{Name, Span};
use crate::syntax::signature::{self, BindError, Bound, Signature};
use crate::syntax::{Arguments, Expression, ExpressionKind, misplaced_lambda};

pub(super) fn check(file: &File) -> Vec<Finding> {
    let mut findings = Vec::new();
    for node in file.nodes_and_defaults() {
        node.each_part(&mut |part| check_part(part, &mut findings));
    }
    findings
}

fn check_part(part: Part<'_>, findings: &mut Vec<Finding>) {
    match part {
        Part::Field(field) => field.each_expression(&mut |expression| check_expression(expression, findings)),
        Part::Condition(condition) => condition.each_operand(&mut |operand| check_part(operand, findings)),
        Part::Expression(expression) => check_expression(expression, findings),
    }
}

fn check_expression(expression: &Expression, findings: &mut Vec<Finding>) {
    findings.extend(match &expression.kind {
        ExpressionKind::Call(name, arguments) => check_call(name, Form::Function, arguments, expression.span),
        ExpressionKind::Method(subject, name, arguments) => check_module_call(subject, name)
            .or_else(|| check_call(name, Form::Method, arguments, name.span.to(expression.span))),
        ExpressionKind::Lambda(..) => Some(misplaced_lambda(expression.span)),
        _ => None,
    });
    let key = match &expression.kind {
        // The unknown function has been reported, and may have been meant as one that takes a key.
        ExpressionKind::Call(name, arguments) if signature::find(&name.text, Form::Function).is_none() => {
            arguments.key_function("sorted")
        }
        ExpressionKind::Call(name, arguments) => arguments.key_function(&name.text),
        _ => None,
    };
    expression.each_child(&mut |child| match &child.kind {
        ExpressionKind::Lambda(_, body) if key.is_some_and(|key| std::ptr::eq(key, child)) => {
            check_expression(body, findings);
        }
        _ => check_expression(child, findings),
    });
}

fn check_call(name: &Name, form: Form, arguments: &Arguments, span: Span) -> Option<Finding> {
    let Some(builtin) = signature::find(&name.text, form) else { return Some(unknown_builtin(name, form)) };
    let signature = Signature::of(builtin);
    match signature.bind(arguments) {
        Ok(bound) => check_ordering(builtin, arguments)
            .or_else(|| check_literals(builtin, &signature, &bound))
            .or_else(|| check_date_format(builtin, &signature, &bound)),
        Err(error) => Some(explain_bind_error(builtin, &signature, error, span)),
    }
}

/// Reports a literal pattern, replacement, date or format that the function would reject in every run.
///
/// The VM's own implementation decides. It is called with one more literal each time, and with harmless values in place
/// of the others, so that the finding is at the argument that causes it.
fn check_literals(builtin: Builtin, signature: &Signature, bound: &[Bound<'_>]) -> Option<Finding> {
    let argument =
        |name| bound.iter().find(|bound| signature.parameters.get(bound.position).is_some_and(|it| it.name == name));
    let literal = |name| argument(name).filter(|bound| bound.value.as_constant().is_some());
    let (checked, harmless): (&[&str], Value) = match builtin {
        // The meaning of a pattern depends on its flags, and that of a replacement on the pattern.
        _ if argument("flags").is_some() && literal("flags").is_none() => return None,
        _ if literal("pattern").is_some() => (&["flags", "pattern", "repl"], "".into()),
        Builtin::DateAdd | Builtin::DateDiff | Builtin::DateFormat => {
            (&["text", "a", "b", "format"], "2000-01-01".into())
        }
        _ => return None,
    };
    let mut values = Vec::from_iter(signature.parameters.iter().map(|it| it.is_required.then_some(&harmless)));
    checked.iter().filter_map(|&name| literal(name)).find_map(|&Bound { position, value, .. }| {
        values[position] = value.as_constant();
        Some(Finding::new(Code::InvalidValue, value.span, builtin.value_error(&values)?))
    })
}

/// Warns of a literal date format without any strftime code, such as `YYYY-MM-DD`.
fn check_date_format(builtin: Builtin, signature: &Signature, bound: &[Bound<'_>]) -> Option<Finding> {
    if !matches!(builtin, Builtin::DateFormat | Builtin::DateParse) {
        return None;
    }
    let position = signature.parameters.iter().position(|parameter| parameter.name == "format")?;
    let format = bound.iter().find(|bound| bound.position == position)?.value;
    let text = format.as_text().filter(|text| !text.contains('%'))?;
    let message = format!("the format `{}` has no `%` code, so it stands for that text and for no date", excerpt(text));
    Some(
        Finding::new(Code::ForeignNotation, format.span, message).help("use strftime codes, as in `%Y-%m-%d %H:%M:%S`"),
    )
}

/// Checks the rules for `key` and `default` that the signatures of `sorted`, `min` and `max` cannot express.
fn check_ordering(builtin: Builtin, arguments: &Arguments) -> Option<Finding> {
    if !matches!(builtin, Builtin::Sorted | Builtin::Min | Builtin::Max) {
        return None;
    }
    let named = |wanted: &str| arguments.keywords.iter().find(|(name, _)| name.text == wanted);
    if let Some((name, _)) = named("default").filter(|_| arguments.positional.len() > 1) {
        let message = format!("`{}` takes a `default` only with one list", builtin.name());
        return Some(Finding::new(Code::ArgumentMismatch, name.span, message).help("leave it out"));
    }
    let (_, key) = named("key").filter(|_| arguments.key_function(builtin.name()).is_none())?;
    let is_valid = match &key.kind {
        ExpressionKind::Constant(value) => value.is_null(),
        kind => matches!(kind, ExpressionKind::Invalid),
    };
    (!is_valid).then(|| {
        Finding::new(
            Code::ArgumentMismatch,
            key.span,
            "`key` names a function, such as `len`, `str.lower` or `scores.get`",
        )
        .help("to order by a field, write a lambda: `key=lambda row: row.price`")
    })
}

fn explain_bind_error(builtin: Builtin, signature: &Signature, error: BindError<'_>, call: Span) -> Finding {
    let function = builtin.name();
    let usage = format!("its signature is `{function}({})`", builtin.parameters());
    let finding = |span, message: String| Finding::new(Code::ArgumentMismatch, span, message).help(&usage);
    match error {
        BindError::Missing(parameter) => finding(call, format!("`{function}` needs its argument `{parameter}`")),
        BindError::GivenTwice(name) => finding(name.span, format!("`{function}` is given `{}` twice", name.text)),
        BindError::TooMany(span) => {
            let most = match signature.parameters.iter().filter(|parameter| parameter.by_position).count() {
                0 => "no arguments".to_owned(),
                1 => "only one argument".to_owned(),
                most => format!("at most {most} arguments"),
            };
            let others = signature.parameters.iter().any(|parameter| !parameter.by_position);
            finding(span, format!("`{function}` takes {most}{}", if others { " without a name" } else { "" }))
        }
        BindError::UnknownName(name) if signature.parameters.iter().any(|parameter| name.text == parameter.name) => {
            finding(name.span, format!("`{function}` takes `{}` only by position", name.text))
                .help(format!("leave out `{}=`", name.text))
        }
        BindError::UnknownName(name) => {
            let finding = finding(name.span, format!("`{function}` has no parameter `{}`", excerpt(&name.text)));
            let names = signature.parameters.iter().filter(|parameter| parameter.by_name);
            match suggest(&name.text, names.map(|parameter| parameter.name)) {
                Some(meant) => finding.did_you_mean(meant),
                None => finding,
            }
        }
    }
}

fn unknown_builtin(name: &Name, form: Form) -> Finding {
    let written = name.text.as_str();
    let (code, kind, other_form) = match form {
        Form::Method => (Code::Syntax, "method", Form::Function),
        _ => (Code::UnsetVariable, "function", Form::Method),
    };
    let finding = Finding::new(code, name.span, format!("there is no {kind} `{}`", excerpt(written)));
    let names = || signature::all(form).map(Builtin::name);
    if let Some(hint) = workaround(written) {
        finding.help(hint)
    } else if let Some(meant) = synonym(written).filter(|meant| names().any(|name| name == *meant)) {
        finding.did_you_mean(meant)
    } else if signature::find(written, other_form).is_some() {
        finding.help(match form {
            Form::Method => format!("it is a function: write `{written}(x)`"),
            _ => format!("it is a method: write `x.{written}(…)`"),
        })
    } else if let Some(meant) = suggest(written, names()) {
        finding.did_you_mean(meant)
    } else {
        finding.help(format!("the {kind}s are {}", names().collect::<Vec<_>>().join(", ")))
    }
}

/// Whether this looks like a call into an unsupported module, such as `os.getenv(…)`: the subject is a bare name, and
/// no value has such a method.
pub(crate) fn is_module_call(subject: &Expression, name: &Name) -> bool {
    matches!(subject.kind, ExpressionKind::Variable(_))
        && (signature::find(&name.text, Form::Method).is_none() || check_module_call(subject, name).is_some())
}

/// Reports a call such as `JSON.parse(…)` or `math.floor(…)`, which parses as a method call on a variable.
fn check_module_call(subject: &Expression, name: &Name) -> Option<Finding> {
    let ExpressionKind::Variable(module) = &subject.kind else { return None };
    if signature::find(&name.text, Form::Method).is_some() && module.text != "Object" {
        return None;
    }
    let help = match module.text.as_str() {
        "json" | "JSON" => format!("there are {}", functions_of("json.")),
        "Object" => "an object has the methods `x.keys()`, `x.values()` and `x.items()`".to_owned(),
        "re" if name.text == "match" => "write `re.search` with `^` before the pattern, or `re.fullmatch`".to_owned(),
        "re" | "date" if let Some(hint) = workaround(&name.text) => hint.to_owned(),
        "re" => format!("there are {}", functions_of("re.")),
        "date" | "datetime" | "Date" => {
            format!("the time is in `current_date` and `current_datetime`, and there are {}", functions_of("date."))
        }
        "math" | "Math" if signature::find(&name.text, Form::Function).is_some() => format!("write `{}(…)`", name.text),
        "math" | "Math" | "random" => workaround(&name.text).unwrap_or("a `script` node can do that").to_owned(),
        _ => return None,
    };
    let message = format!("there is no function `{}.{}`", module.text, excerpt(&name.text));
    Some(Finding::new(Code::UnsetVariable, module.span.to(name.span), message).help(help))
}

/// Lists the functions whose names start with `prefix`.
fn functions_of(prefix: &str) -> String {
    listing(signature::all(Form::Function).map(Builtin::name).filter(|name| name.starts_with(prefix)), "and")
}

/// Returns flowc's name for a function that another language or library calls `written`.
fn synonym(written: &str) -> Option<&'static str> {
    Some(match written {
        "json.parse" | "json.load" => "json.loads",
        "json.stringify" | "json.dump" => "json.dumps",
        "toLowerCase" | "casefold" => "lower",
        "toUpperCase" => "upper",
        "trim" => "strip",
        "trimStart" => "lstrip",
        "trimEnd" => "rstrip",
        "replaceAll" => "replace",
        "entries" => "items",
        "isnumeric" | "isdecimal" => "isdigit",
        "parseInt" => "int",
        "parseFloat" | "Number" => "float",
        "String" => "str",
        "Boolean" => "bool",
        "tuple" => "list",
        _ => return None,
    })
}

/// Returns a workaround for a well-known function that flowc does not have.
fn workaround(written: &str) -> Option<&'static str> {
    Some(match written {
        "append" | "push" => "nothing changes in place; in a `var` node, write `items: \"{ items + [item] }\"`",
        "extend" | "concat" => "nothing changes in place; `items + more` gives the longer list",
        "insert" | "pop" | "remove" | "clear" => {
            "nothing changes in place; make a new value with a slice or a comprehension"
        }
        "update" | "setdefault" => {
            "nothing changes in place; `dict(old, key=value)` gives a new dict, and a `var` node can set `old['key']`"
        }
        "sort" => "write `sorted(items)`",
        "reverse" => "write `reversed(items)`, or `text[::-1]`",
        "copy" => "values already behave as copies; leave it out",
        "length" | "size" => "write `len(x)`",
        "includes" | "contains" | "has" | "has_key" => "write `item in x`",
        "indexOf" => "write `text.find(part)` or `items.index(item)`",
        "slice" | "substring" => "write `x[start:stop]`",
        "map" | "filter" => "write a comprehension: `[item.name for item in items if item.ok]`",
        "set" => "there are no sets; `list({name: 0 for name in names})` drops repeated texts",
        "format" | "toFixed" | "zfill" | "ljust" | "rjust" | "center" => {
            "write an f-string: `f'{price:.2f}'`, `f'{name:>8}'`"
        }
        "group" | "groups" | "groupdict" => {
            "a match is a list: `match[0]` is all of it, and `match[1]` its first group"
        }
        "strftime" => "write `date.format(text, '%Y-%m-%d')`",
        "strptime" => "write `date.parse(text, '%d/%m/%Y')`",
        "timedelta" => "write `date.add(text, days=1)`",
        "repr" => "write `f'{x!r}'`",
        "toString" => "write `str(x)`",
        "capitalize" => "write `text[:1].upper() + text[1:].lower()`",
        "floor" => "write `int(x // 1)`",
        "ceil" => "write `-int(-x // 1)`",
        "pow" => "write `x ** y`",
        "sqrt" => "write `x ** 0.5`",
        _ => return None,
    })
}
