//! Words the syntax errors of expressions.
//!
//! The grammar reports only the index of the token at which it stopped. This module looks at the surrounding tokens to
//! say what the author probably meant. It also recognises syntax from JavaScript and from the parts of Python that
//! flowc does not support, and suggests the equivalent where there is one.

use std::ops::Range;

use super::builder::Lexeme;
use super::group::{Bracket, Group};
use super::token::Token;
use crate::diagnostic::Finding;
use crate::span::{Name, Span};
use crate::syntax::names::{first_non_identifier, is_keyword};
use crate::syntax::placeholder::path_length;
use crate::syntax::source::{Parsed, Source, stray_character, syntax_error};

pub(super) fn stray(source: Source, at: usize) -> Finding {
    let character = source.text[at..].chars().next().unwrap_or_default();
    let finding = stray_character(source.span(at..at + character.len_utf8()), character);
    match source.text.as_bytes()[at..] {
        [b'\\', b'"' | b'\'', ..] => finding.help("the quotes of a string inside `{{ … }}` need no backslash"),
        _ => finding,
    }
}

pub(super) fn check_name(source: Source, range: Range<usize>, span: Span) -> Parsed<Name> {
    let written = &source.text[range.clone()];
    if !written.is_ascii()
        && let Some((offset, _)) = first_non_identifier(written)
    {
        return Err(stray(source, range.start + offset).into());
    }
    if is_keyword(written) {
        return Err(syntax_error(span, format!("`{written}` is a Python keyword that an expression cannot use")).into());
    }
    Ok(Name { text: written.into(), span })
}

/// Checks that the token after a dot is not a keyword.
pub(super) fn check_member(source: Source, dot: usize, range: Range<usize>) -> Parsed<()> {
    let written = &source.text[range.clone()];
    if !is_keyword(written) {
        return Ok(());
    }
    let finding = source.error(dot..range.end, format!("`{written}` is a Python keyword, so it cannot follow a dot"));
    Err(source.offer(finding, dot..range.end, &format!("['{written}']")).into())
}

pub(crate) fn misplaced_lambda(span: Span) -> Finding {
    syntax_error(span, "a lambda can only be the `key=` of `sorted`, `min` or `max`")
        .help("to map or filter, use a comprehension, such as `[x.price for x in items if x.price > 0]`")
}

/// Explains a token from another language. The expression ends at `end`.
pub(super) fn foreign(source: Source, range: Range<usize>, end: usize) -> Finding {
    let written = &source.text[range.clone()];
    let span = source.span(range.clone());
    let missing =
        |help: &str| syntax_error(span, format!("an expression is Python, and has no `{written}`")).help(help);
    let unsupported =
        |help: &str| syntax_error(span, format!("`{written}` is not supported in an expression")).help(help);
    let respell = |meant: &str| {
        // A word such as `and` needs spaces around it, which a symbol such as `&&` did not.
        let is_word = meant.starts_with(char::is_alphabetic);
        let pad = |touches: bool| if is_word && touches { " " } else { "" };
        let before = pad(meant != "not" && !source.text[..range.start].ends_with(char::is_whitespace));
        let after = pad(!source.text[range.end..].starts_with(char::is_whitespace));
        source.fix(missing(&format!("write `{meant}`")), range.clone(), &format!("{before}{meant}{after}"))
    };
    match written {
        "&&" => respell("and"),
        "||" => respell("or"),
        "!" => respell("not"),
        "===" => respell("=="),
        "!==" | "<>" => respell("!="),
        "?" => missing("write `a if test else b`"),
        "??" | "?." => missing("for a key that may be missing, write `user.get('name', 'a default')`"),
        "`" => missing("write an f-string, such as `f'Hello {name}'`"),
        "=>" => missing("use a comprehension, such as `[x.price for x in items]`, or `key=lambda x: x.price`"),
        "${" | "$<" => {
            let closer = if written == "${" { '}' } else { '>' };
            let message = "an expression reads the stores directly, without a placeholder";
            match path_length(&source.text[range.end..end], closer) {
                Some(length) => {
                    let whole = range.start..range.end + length + 1;
                    source.offer(source.error(whole.clone(), message), whole, source.text[range.end..][..length].trim())
                }
                None => syntax_error(span, message).help("write `dictionary.name`"),
            }
        }
        ":=" | "+=" | "-=" | "*=" | "/=" => unsupported("an expression changes nothing; set variables in a `var` node"),
        "|" => match filter_equivalent(&source.text[range.end..end]) {
            Some(equivalent) => unsupported(&format!("there are no filters; write it as in `{equivalent}`")),
            None => {
                unsupported("there are no bit operators or filters; write `a or b`, or a call such as `name.upper()`")
            }
        },
        "&" => unsupported("there are no bit operators; to join two tests, write `and`"),
        "^" => unsupported("there are no bit operators; for a power, write `**`"),
        "~" | "<<" | ">>" => unsupported("there are no bit operators"),
        ";" => unsupported("write one expression, with no semicolon"),
        _ => syntax_error(span, format!("unexpected `{written}`")),
    }
}

/// Returns an example of the expression that replaces the Jinja filter with which `text` starts.
fn filter_equivalent(text: &str) -> Option<&'static str> {
    Some(match text.trim_start().split(|character: char| !character.is_alphanumeric()).next()? {
        "upper" => "name.upper()",
        "lower" => "name.lower()",
        "title" => "name.title()",
        "capitalize" => "name.capitalize()",
        "trim" => "name.strip()",
        "replace" => "name.replace('a', 'b')",
        "truncate" => "name[:80]",
        "default" => "dictionary.get('name', 'a default')",
        "length" | "count" => "len(items)",
        "join" => "', '.join(items)",
        "first" => "items[0]",
        "last" => "items[-1]",
        "sort" => "sorted(items)",
        "round" => "round(total, 2)",
        "tojson" | "json" => "json.dumps(order)",
        _ => return None,
    })
}

pub(super) fn unclosed(group: &Group) -> Finding {
    syntax_error(group.span, format!("this `{}` is never closed", group.bracket.marks().0))
}

pub(super) fn mismatched(group: Option<&Group>, closer: &str, span: Span) -> Finding {
    let Some(group) = group else {
        let finding = syntax_error(span, format!("this `{closer}` closes nothing"));
        return match closer {
            "}" => finding.help("one pair of braces holds one expression; in text, write each as `{{ … }}`"),
            _ => finding,
        };
    };
    let (opener, expected) = group.bracket.marks();
    syntax_error(span, format!("expected `{expected}`, found `{closer}`"))
        .label(group.span, format!("this `{opener}` is still open"))
}

/// Explains why the grammar stopped at the lexeme with index `at`, which may be one past the last.
///
/// `around` is the span of the enclosing brackets. `bracket` is their kind, or `None` if they are the braces of the
/// whole expression.
pub(super) fn unexpected(
    source: Source,
    lexemes: &[Lexeme],
    at: usize,
    bracket: Option<Bracket>,
    around: Span,
) -> Finding {
    let text = |lexeme: &Lexeme| &source.text[lexeme.range.clone()];
    let (before, found) = (&lexemes[..at], lexemes.get(at));
    let Some(here) = found.or(before.last()) else {
        return syntax_error(around, "expected an index or a key between the brackets");
    };
    let error = |message: &str| syntax_error(here.span, message);
    let (last, found) = (before.last().map(|last| last.token), found.map(|found| found.token));
    let latest = |tokens: &[Token]| before.iter().rev().find(|lexeme| tokens.contains(&lexeme.token));
    let latest_is = |token: Token, others: &[Token]| latest(others).is_some_and(|lexeme| lexeme.token == token);

    if last == Some(Token::Dot) {
        return error("expected a name after `.`");
    }
    if found == Some(Token::Lambda) {
        return misplaced_lambda(here.span);
    }
    if latest_is(Token::Lambda, &[Token::Lambda, Token::Colon]) {
        return error("a lambda needs exactly one parameter, and then `:`")
            .help("write it as in `key=lambda row: row.price`; for a pair, read `pair[0]` and `pair[1]`");
    }
    if last == Some(Token::Not) && before.iter().rev().nth(1).is_some_and(|lexeme| lexeme.token.ends_value()) {
        return error("expected `in` after `not`").help("to compare, write `!=`");
    }
    if !last.is_some_and(Token::ends_value) {
        return match found {
            Some(Token::Star | Token::Power) if matches!(last, None | Some(Token::Comma | Token::For)) => {
                error(&format!("unpacking with `{}` is not supported", text(here)))
                    .help("join lists with `+`, and build a dict with a comprehension")
            }
            Some(Token::Not) => error("`not` needs parentheses here").help("write `(not x)`"),
            Some(_) => error(&format!("expected a value, found `{}`", text(here))),
            None => error(&format!("expected a value after `{}`", text(here))),
        };
    }
    match found {
        Some(Token::Assign) => {
            source.offer(error("an expression cannot assign; `==` compares"), here.range.clone(), "==")
        }
        Some(Token::Atom) if let Some(index) = text(here).strip_prefix('.') => {
            source.offer(error("an element is read with brackets"), here.range.clone(), &format!("[{index}]"))
        }
        _ if latest_is(Token::For, &[Token::For, Token::In]) => error("expected names and then `in` after `for`"),
        Some(Token::Name | Token::Atom) => error("expected an operator or a comma before this")
            .help("text goes in quotes, and a name cannot contain spaces"),
        _ if latest(&[Token::For]).is_none()
            && let Some(keyword) = latest(&[Token::If, Token::Else]).filter(|keyword| keyword.token == Token::If) =>
        {
            syntax_error(keyword.span, "this `if` has no `else`")
                .help("write `a if test else b`; a comprehension's filter comes last: `[x for x in items if test]`")
        }
        None | Some(Token::Comma | Token::For)
            if bracket == Some(Bracket::Dict) && latest(&[Token::Colon]).is_none() =>
        {
            syntax_error(around, "sets are not supported")
                .help("write a list, `[a, b]`, or a dict, `{'key': a}`; a name inside an expression needs no braces")
        }
        None | Some(Token::Comma) if bracket == Some(Bracket::Dict) && latest(&[Token::For]).is_none() => {
            error("expected `:` and a value after this key")
        }
        Some(Token::Colon) if bracket.is_none() => error("unexpected `:`")
            .help("the outer braces only mark the expression, so a dict needs its own: `{{ {'key': 1} }}`"),
        Some(Token::Comma) if latest(&[Token::For]).is_some() => {
            error("unexpected `,` in a comprehension").help("put parentheses around the comprehension or the tuple")
        }
        Some(Token::For) if latest(&[Token::Comma]).is_some() => error("unexpected `for` after several items")
            .help("put parentheses around a tuple: `[(a, b) for a in items]`"),
        Some(_) => error(&format!("unexpected `{}`", text(here))),
        None => error("the expression is not complete after this"),
    }
}
