//! Tests of the parsers of templates, dynamic fields, references and targets.

use super::{Code, Kind, accepts, parse, rejects};

#[test]
fn placeholders() {
    accepts(
        Kind::Template,
        &[
            ("", "''"),
            ("1", "'1'"),
            ("${dictionary.a.b}", "(dictionary a b)"),
            ("${ session.a.b }", "(session a.b)"),
            ("$< dictionary.first-name >", "(dictionary first-name)"),
            ("${dictionary.prénom du client}", "(dictionary prénom du client)"),
            ("${dictionary.a} ", "(text (dictionary a) ' ')"),
            ("a$${dictionary.a}$<session.b>{{ c }}", "(text 'a$' (dictionary a) (session b) {c})"),
            ("${dictionary.list[0]}", "(Indexing dictionary.list[0])"),
            ("$<dictionary.list[0]>", "(Indexing dictionary.list[0])"),
            ("${dictionary}", "(BareRoot dictionary)"),
            ("${env.x}", "(UnknownRoot env.x)"),
            ("${}", "(UnknownRoot )"),
        ],
    );
}

#[test]
fn what_opens_nothing_is_text() {
    for text in ["${dictionary.a", "$<5 or >6", "$<a b>", "$<", "$", r#"{"a":{"b":1}}"#, "{ a }", "}}", "${Array([a"] {
        accepts(Kind::Template, &[(text, &format!("'{text}'"))]);
    }
    accepts(
        Kind::Template,
        &[("${{ price }}", "(text '$' {price})"), ("${ and ${dictionary.a}", "(text '${ and ' (dictionary a))")],
    );
}

#[test]
fn arrays() {
    accepts(
        Kind::Template,
        &[
            (r#"${Array([red, "a, b", 2, ${dictionary.n}])}"#, "(array 'red' 'a, b' 2 (dictionary n))"),
            ("$<Array([ dark red , true, null, -1.5, 01, it's, ])>", "(array 'dark red' true null -1.5 '01' 'it's')"),
            (
                r#"${Array(["2", "\"]\u00e9", "${session.a}", "a" b])}"#,
                r#"(array '2' '"]é' (text (session a)) '"a" b')"#,
            ),
            ("${Array([${Array([a])}, [1, 2], {{ x[1], 2 }}])}", "(array (array 'a') '[1, 2]' {(list (index x 1) 2)})"),
            ("${Array([n${session.a} , a,,b])}", "(array (text 'n' (session a)) 'a' '' 'b')"),
            ("${ Array( [ ] ) }${Array()}", "(text (array) (array))"),
        ],
    );
    rejects(
        Kind::Template,
        Code::Syntax,
        &[("${Array(a, b)}", "${Array(", "expected `[`"), ("${Array([a, b]}", "${Array([a, b]", "expected `)`")],
    );
}

#[test]
fn expressions_end_at_their_own_braces() {
    accepts(
        Kind::Template,
        &[
            ("{{ '}}' }}{{ '${' }}", "(text {'}}'} {'${'})"),
            ("{{{'a': {'b': 1}}}}", "{(dict 'a' (dict 'b' 1))}"),
            (r#"{"a":{{ x }}}"#, r#"(text '{"a":' {x} '}')"#),
            ("{{ a # it's one\n}}", "{a}"),
        ],
    );
    rejects(
        Kind::Template,
        Code::Syntax,
        &[
            ("a {{ b", "{{", "{{ '{{' }}"),
            ("{{ 'a }} b", "'a", "never closed"),
            ("{{ {'a': 1 }}", "{", "never closed"),
            ("{{ }}", "{{ }}", "expected an expression"),
        ],
    );
}

#[test]
fn one_bad_expression_hides_no_other() {
    let outcome = parse(Kind::Template, "{{ a + }} ${dictionary.b} {{ c d }}");
    assert_eq!(outcome.tree, "(text invalid ' ' (dictionary b) ' ' invalid)");
    assert_eq!(outcome.findings.len(), 2);
}

#[test]
fn dynamic_fields() {
    accepts(
        Kind::Dynamic,
        &[
            ("{ a + 1 }", "{(Add a 1)}"),
            ("{a}\n", "{a}"),
            ("{ {'a': 1} }", "{(dict 'a' 1)}"),
            ("{{ a }} {{ b }}", "(text {a} ' ' {b})"),
            ("{ a } b", "'{ a } b'"),
            ("{", "'{'"),
        ],
    );
    rejects(
        Kind::Dynamic,
        Code::Syntax,
        &[(r#"{"a": 1}"#, ":", "a dict needs its own"), ("{a} and {b}", "}", "closes nothing")],
    );
}

#[test]
fn references() {
    accepts(
        Kind::Reference,
        &[
            ("dictionary.a.b", "(dictionary a b)"),
            (" ${ session.a.b } ", "(session a.b)"),
            ("$<dictionary.a>", "(dictionary a)"),
        ],
    );
    rejects(
        Kind::Reference,
        Code::InvalidReference,
        &[
            ("", "", "expected dictionary.<path> or session.<key>"),
            ("items", "items", "write `dictionary.items`"),
            ("dictonary.a", "dictonary.a", "write `dictionary.a`"),
            ("dictionary", "dictionary", "name a key"),
            ("dictionary.a[0]", "dictionary.a[0]", "no indexing"),
            ("dictionary.a..b", "dictionary.a..b", "one fixed path"),
            ("${dictionary.a}${session.b}", "${dictionary.a}${session.b}", "one fixed path"),
        ],
    );
}

#[test]
fn targets() {
    accepts(
        Kind::Target,
        &[
            ("total", "(Local total)"),
            ("user.name", "(Local user 'name')"),
            ("totals['q3']", "(Local totals 'q3')"),
            ("agent.result", "(Agent result)"),
            ("conv.rows[i + 1].done", "(Conversation rows (Add i 1) 'done')"),
            ("dictionary.a.b", "(Dictionary a 'b')"),
            ("dictionary['a-b'][-1]", "(Dictionary a-b -1)"),
            ("session.a.b", "(Session a.b)"),
            ("session['a b']", "(Session a b)"),
        ],
    );
    for text in ["const.x", "sys.query", "command.id"] {
        rejects(Kind::Target, Code::ReadOnly, &[(text, text, "read-only")]);
    }
    for text in ["result", "exc", "dictionary", "sys", "onError", "current_date", "class", "None"] {
        rejects(Kind::Target, Code::ReservedName, &[(text, text, "reserved")]);
    }
    for text in ["", "a-b", "1a", "a b", "agent.", "a[1:]", "a[0] + 1", "dictionary[k]", "session.a[0]", "${session.a}"]
    {
        rejects(Kind::Target, Code::InvalidName, &[(text, text, "")]);
    }
}
