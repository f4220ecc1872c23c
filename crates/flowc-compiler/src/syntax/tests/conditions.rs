//! Tests of the parser of conditions: precedence, operands and the wording of errors.

use super::{Code, Kind, accepts, parse, rejects};

#[test]
fn precedence_is_that_of_javascript() {
    accepts(
        Kind::Condition,
        &[
            ("1 || 2 && 3 == 4 < 5 + 6 * -7", "(Or 1 (And 2 (LooseEqual 3 (Less 4 (Add 5 (Multiply 6 (- 7)))))))"),
            ("1 % 2 - 3 >= 4 !== 5 && 6", "(And (StrictNotEqual (GreaterOrEqual (Subtract (Remainder 1 2) 3) 4) 5) 6)"),
            ("1 - 2 - 3", "(Subtract (Subtract 1 2) 3)"),
            ("!-+1 === (2 / 3)", "(StrictEqual (! (- (+ 1))) (Divide 2 3))"),
            ("1 ? 2 ? 3 : 4 : 5 ? 6 : 7", "(? 1 (? 2 3 4) (? 5 6 7))"),
            ("1 ?? 2 ?? 3 > 4", "(Coalesce (Coalesce 1 2) (Greater 3 4))"),
            ("(1 ?? 2) || (3 && 4)", "(Or (Coalesce 1 2) (And 3 4))"),
            ("1?.5:2", "(? 1 0.5 2)"),
        ],
    );
    for text in ["1 ?? 2 || 3", "1 || 2 ?? 3", "1 ?? 2 && 3", "1 && 2 ?? 3"] {
        rejects(Kind::Condition, Code::Syntax, &[(text, text, "without parentheses")]);
    }
}

#[test]
fn operands() {
    accepts(
        Kind::Condition,
        &[
            ("$<dictionary.a>>${session.b}", "(Greater (dictionary a) (session b))"),
            (" {{ a }}\n", "(python a)"),
            ("({{ a }})", "{a}"),
            ("null != true", "(LooseNotEqual null true)"),
            ("0x1F + 1_000 + 1e3 + 5.", "(Add (Add (Add 31 1000) 1000.0) 5.0)"),
            ("9223372036854775807", "9223372036854775807"),
            ("9223372036854775808", "9223372036854775808"),
            (r#""${dictionary.name}""#, "(text (dictionary name))"),
            (r#""a {{ b["c"] }}""#, "(text 'a ' {(index b 'c')})"),
            (r"'\'\x41\u{1F600}\ud83d\ude00\q\n\${a}'", "''A😀😀q\n${a}'"),
            ("'${' + '}'", "(Add '${' '}')"),
        ],
    );
}

#[test]
fn every_bare_name_is_reported() {
    rejects(
        Kind::Condition,
        Code::BareReference,
        &[
            ("dictionary.score > 25", "dictionary.score", "Member access is not allowed"),
            ("dictionary.score > 25", "dictionary.score", "write `${dictionary.score}`"),
            ("conv.rows[0].n > 25", "conv.rows[0].n", "write `{{ conv.rows[0].n }}`"),
            ("${session.a} == open", "open", "`\"open\"` for text"),
            ("${session.a} == True", "True", "write `true`"),
            ("${session.a} === undefined", "undefined", "write `null`"),
            ("len(${session.a}) > 1", "len", "cannot call"),
        ],
    );
    let outcome = parse(Kind::Condition, "a > 1 and session.b < c d");
    let sources: Vec<_> = outcome.findings.iter().map(|finding| outcome.at(finding.span)).collect();
    assert_eq!(sources, ["a", "and", "session.b", "c", "d"]);
}

#[test]
fn syntax_errors() {
    rejects(
        Kind::Condition,
        Code::Syntax,
        &[
            ("", "", "empty"),
            ("1 = 2", "=", "write `===`"),
            ("1 or 2", "or", "write `||`"),
            ("not 1", "not", "write `!`"),
            ("1 >", ">", "expected a value after `>`"),
            ("1 > * 2", "*", "expected a value"),
            ("1 2", "2", "expected an operator"),
            ("(1 && (2)", "(", "never closed"),
            ("1)", ")", "closes nothing"),
            ("(1 ? 2) + 3", "?", "has no `:`"),
            ("1 : 2", ":", "has no `?`"),
            ("${dictionary.a}.length > 1", ".", "Member access is not allowed"),
            ("${dictionary.a > 1", "${", "opens no placeholder"),
            ("'a", "'a", "never closed"),
            ("1 == “a”", "“", "typographic"),
            ("012", "012", "zero"),
            ("1e999", "1e999", "too large"),
            ("1--1", "--", "space"),
            (r"'\u12'", r"\u", "does not name a character"),
        ],
    );
}

#[test]
fn a_fix_keeps_the_file_valid() {
    let outcome = parse(Kind::Condition, "conv.n > 25");
    let fix = outcome.findings[0].fix.as_ref().unwrap();
    assert_eq!((outcome.at(fix.span), fix.replacement.as_str()), ("conv.n > 25", r#""{{ conv.n }} > 25""#));
}
