//! Tests of the parser of Python expressions: precedence, literals, reserved names, spans and the wording of errors.

use super::{Code, Kind, accepts, parse, rejects};

#[test]
fn precedence_is_that_of_python() {
    accepts(
        Kind::Expression,
        &[
            ("a or b and not c < d + e * -f", "(or a (and b (not (c Less (Add d (Multiply e (- f)))))))"),
            ("a - b - c // d % e", "(Subtract (Subtract a b) (Modulo (FloorDivide c d) e))"),
            ("-2 ** 2", "(- (Power 2 2))"),
            ("(-2) ** -a ** +b / c", "(Divide (Power -2 (- (Power a (+ b)))) c)"),
            ("a < b <= c not in d is not None", "(a Less b LessOrEqual c NotIn d IsNot null)"),
            ("not not a in b", "(not (not (a In b)))"),
            ("a if b else c if d else e or f", "(if b a (if d c (or e f)))"),
            ("a +\n  b", "(Add a b)"),
        ],
    );
}

#[test]
fn brackets() {
    accepts(
        Kind::Expression,
        &[
            ("1, (2), (3,), (), [], [4], {},", "(list 1 2 (list 3) (list) (list) (list 4) (dict))"),
            ("{'a': 1, b: [2, 3,],}", "(dict 'a' 1 b (list 2 3))"),
            ("a.b[0].c(d)[e, f]", "(index (method (index (. a b) 0) c d) (list e f))"),
            ("a[:][1:][:2][::-1]", "(slice (slice (slice (slice a _ _ _) 1 _ _) _ 2 _) _ _ -1)"),
            ("sorted(a, b == c, reverse=True,)", "(call sorted a (b Equal c) reverse=true)"),
            ("[a for a in b if c if d for e, in a]", "(list-of a (for a b c d) (for (unpack e) a))"),
            ("{k: v for i, (k, [v]) in a}", "(dict-of k v (for (unpack i (unpack k (unpack v))) a))"),
            ("any(a if b else c for a in d or e)", "(call any (generator-of (if b a c) (for a (or d e))))"),
            ("sum((a for (a) in b), 1)", "(call sum (generator-of a (for a b)) 1)"),
        ],
    );
}

#[test]
fn numbers() {
    accepts(
        Kind::Expression,
        &[
            ("1_000, 0xfF, 0x_1, 0o17, 0b11, 00", "(list 1000 255 1 15 3 0)"),
            ("1., .5, 1e3, 1_0.2_5E-1, 01.5, -0.0", "(list 1.0 0.5 1000.0 1.025 1.5 -0.0)"),
            ("1if a else 2", "(if a 1 2)"),
            ("1 + -9223372036854775808", "(Add 1 -9223372036854775808)"),
            ("--9223372036854775808", "(- -9223372036854775808)"),
            ("-9223372036854775809, 0x1_0000_0000_0000_0001", "(list -9223372036854775809 18446744073709551617)"),
        ],
    );
    rejects(
        Kind::Expression,
        Code::Syntax,
        &[
            (&"9".repeat(4301), &"9".repeat(4301), "4300 digits"),
            ("1e999", "1e999", "too large"),
            ("012", "012", "zero"),
            ("1__0", "1__0", "not a number"),
            ("0b2", "0b2", "not a number"),
        ],
    );
}

#[test]
fn strings() {
    accepts(
        Kind::Expression,
        &[
            (r#"'a' "b" u'c' '''d'e''' """#, "'abcd'e'"),
            (r"'\n\x41\101\u00e9\U0001F600\d\'\\'", "'\nAAé😀\\d'\\'"),
            (r"r'\n\''", r"'\n\''"),
            ("f'{{a}}'", "'{a}'"),
            ("'x' f'a{b}c' 'd'", "(joined 'xa' (format b) 'cd')"),
            ("f'{a!r:>{w}.2f}'", "(joined (format Repr a (joined '>' (format w) '.2f')))"),
            ("f'{a:{w}}}}'", "(joined (format a (joined (format w))) '}')"),
            (r#"f'{a["}:"][1:] != b}'"#, "(joined (format ((slice (index a '}:') 1 _ _) NotEqual b)))"),
            ("f'{a = }{b=:,}'", "(joined 'a = ' (format Repr a) 'b=' (format b ','))"),
            (r#"rf'\d{f"{a}"}'"#, r"(joined '\d' (format (joined (format a))))"),
        ],
    );
    rejects(
        Kind::Expression,
        Code::Syntax,
        &[
            ("b'a'", "b'", "no bytes"),
            (r"'\ud800'", r"\u", "does not name a character"),
            ("f'{a'", "{", "never closed"),
            ("f'a}'", "}", "write `}}`"),
            ("f'{}'", "{}", "expected an expression"),
            ("f'{a!x}'", "!", "`!s` and `!r`"),
            ("f'{a:{b:{c}}}'", "{", "one level"),
        ],
    );
}

#[test]
fn names() {
    accepts(
        Kind::Expression,
        &[
            ("agent.a.b, conv.c, const.d", "(list (. agent:a b) conv:c const:d)"),
            ("dictionary.a, session.get('b')", "(list (. Dictionary a) (method Session get 'b'))"),
            ("sys.query.lower(), command.key", "(list (method Query lower) CommandKey)"),
            ("sys.exists('conv', a)", "(exists Conversation a)"),
            ("json.dumps(a), json.get(a), json.loads", "(list (call json.dumps a) (method json get a) (. json loads))"),
            ("true, null, größe, notes, f, iffy", "(list true null größe notes f iffy)"),
        ],
    );
    rejects(
        Kind::Expression,
        Code::UnsetVariable,
        &[
            ("sys.sessionID", "sessionID", "did you mean `sys.sessionId`?"),
            ("command.zzz", "zzz", "it has `id`, `type`, `attempt`, `key`"),
        ],
    );
    rejects(
        Kind::Expression,
        Code::InvalidValue,
        &[
            ("sys.exists('locals', 'a')", "'locals'", "did you mean `'local'`?"),
            ("sys.exists(a, 'b')", "a", "written in quotes"),
        ],
    );
    rejects(Kind::Expression, Code::ReservedName, &[("[1 for session in a]", "session", "reserved")]);
}

#[test]
fn syntax_errors() {
    rejects(
        Kind::Expression,
        Code::Syntax,
        &[
            ("a && b", "&&", "write `and`"),
            ("a === b", "===", "write `==`"),
            ("!a", "!", "write `not`"),
            ("a ? b : c", "?", "a if test else b"),
            ("${dictionary.a} + 1", "${dictionary.a}", "write `dictionary.a`"),
            ("a | upper", "|", "filters"),
            ("a + lambda b: b", "lambda", "comprehension"),
            ("(a := 1)", ":=", "changes nothing"),
            ("{1, 2}", "{1, 2}", "sets"),
            ("{a for a in b}", "{a for a in b}", "sets"),
            ("{1: 2, 3}", "3", "expected `:`"),
            ("a is True", "True", "`==`"),
            ("f(*a)", "*", "unpacking"),
            ("{**a}", "**", "unpacking"),
            ("a = 1", "=", "write `==`"),
            ("a if b", "if", "has no `else`"),
            ("[a if b for a in c]", "if", "has no `else`"),
            ("a == not b", "not", "parentheses"),
            ("a not b", "b", "expected `in`"),
            ("a +", "+", "expected a value after `+`"),
            ("a b", "b", "expected an operator"),
            ("a.", ".", "expected a name"),
            ("a.0", ".0", "write `[0]`"),
            ("mail.from", ".from", "write `['from']`"),
            ("a[]", "[]", "expected an index"),
            ("a[1:2:3:4]", ":", "unexpected `:`"),
            ("(a]", "]", "expected `)`"),
            ("f(a", "(", "never closed"),
            ("[,]", ",", "expected a value"),
            ("f(,)", ",", "expected a value"),
            ("a for a in b", "{{ a for a in b }}", "needs brackets"),
            ("[a for 1 in b]", "1", "expected a name"),
            ("[a for a.b in c]", ".", "then `in`"),
            ("f(a for a in b, 1)", "a for a in b", "needs parentheses"),
            ("f(a for a in b,)", "a for a in b", "needs parentheses"),
            ("f(a=1, 2)", "2", "cannot follow"),
            ("f(a=1, a=2)", "a", "twice"),
            ("a[0](1)", "a[0](1)", "can be called"),
            ("conv['a']", "conv", "`conv.name`"),
            ("conv.get('a')", "conv.get('a')", "sys.exists"),
            ("sys.exists('conv')", "sys.exists('conv')", "a scope and a name"),
            ("a\u{a0}+ 1", "\u{a0}", "U+00A0"),
        ],
    );
}

#[test]
fn spans_cover_what_was_written() {
    let outcome = parse(Kind::Expression, "(é + 1) * conv.a[f'{b}']");
    let sources: Vec<_> = outcome.spans.iter().map(|span| outcome.at(*span)).collect();
    let operands = ["(é + 1)", "é", "é", "1", "conv.a[f'{b}']", "conv.a", "a", "f'{b}'", "{b}", "b", "b"];
    assert_eq!((sources[0], &sources[1..]), ("(é + 1) * conv.a[f'{b}']", &operands[..]));
}
