//! Tests of quick fixes. Each flow has one error, which must give exactly one finding, and applying its fix must give
//! the intended flow.

use super::{codes, project};
use crate::check;

/// Asserts that the flow has one finding with this code, and that its fix turns `nodes` into `fixed`. The nodes follow
/// a `start` node that leads to `a`.
#[track_caller]
fn assert_fixed(nodes: &str, code: &str, fixed: &str) {
    let flow = |nodes| format!("nodes:\n  main: {{type: start, label: Main, next: a}}\n  {nodes}\n");
    let mut text = flow(nodes);
    let found = check(&project(&text));
    assert_eq!(codes(&found), [code], "{found:#?}");
    let (_, span, replacement) = found[0].fix().expect("a fix");
    text.replace_range(span, replacement);
    assert_eq!(text, flow(fixed));
    let left = check(&project(&text));
    assert!(
        left.iter().all(|diagnostic| diagnostic.code() == "unset-variable" || diagnostic.code() == "never-set"),
        "{left:#?}"
    );
}

#[test]
fn misspellings() {
    let done = "a: {type: say, text: x, next: done}\n  done: {type: end}";
    assert_fixed(&done.replace("next", "nxet"), "unknown-field", done);
    assert_fixed(&done.replace("text", "\"txet\""), "unknown-field", &done.replace("text", "\"text\""));
    assert_fixed(&done.replace("type: say", "typ: say"), "unknown-field", done);
    assert_fixed(&done.replace("say", "Say"), "invalid-value", done);
    assert_fixed(&done.replace("next: done", "next: dnoe"), "unknown-node", done);
    assert_fixed("a: {type: jumpFlow, flowName: Main}", "unknown-flow", "a: {type: jumpFlow, flowName: t-Main}");
    assert_fixed("a: {type: end, terminate: yes}", "invalid-value", "a: {type: end, terminate: true}");
    let call = "a: {type: runFlow, flowName: t-B, args: {count: 1}}\n  b: {type: start, label: B, params: [{name: count, isRequired: true}]}";
    assert_fixed(&call.replace("{count", "{cuont"), "argument-mismatch", call);
}

#[test]
fn a_loop_that_restarts() {
    let flow = "a: {type: for, each: x, in: [1], body: b}\n  b: {type: say, text: x, next: a.continue}";
    assert_fixed(&flow.replace(".continue", ""), "loop-restarts", flow);
    assert_fixed(&flow.replace("continue", "contine"), "unknown-node", flow);
}

#[test]
fn values_that_need_quotes() {
    for value in
        ["{{ 1 }}", "{{ 1 }} items", "{ 1 + 1 }", "{ max(1, 2) }", "{ 'a'[0] }", "Note: this", "@you", "**bold** text"]
    {
        let node = |value| format!("a:\n    type: end\n    return: {value} # why");
        assert_fixed(&node(value.to_owned()), "syntax", &node(format!("\"{value}\"")));
    }
    for value in ["!${dictionary.a}", "! ${dictionary.a}", "!(1 > 2)", "true ? 1 : 0", "'a' === ${dictionary.a}"] {
        let node = |value| format!("a:\n    type: condition\n    expression: {value}");
        assert_fixed(&node(value.to_owned()), "syntax", &node(format!("\"{value}\"")));
    }
    for value in ["${dictionary.a}", "Hi ${dictionary.a} there", "{{ 1 }}", "Hi {{ 1 }}", "{{ 1 }} more"] {
        for node in
            ["a: {type: end, return: [1, @]}", "a: {return: @, type: end}", "a:\n    type: end\n    return: [@]"]
        {
            assert_fixed(&node.replace('@', value), "syntax", &node.replace('@', &format!("\"{value}\"")));
        }
    }
}

#[test]
fn a_placeholder_that_was_meant_as_text() {
    let node = |text| format!("a:\n    type: say\n    text: {text}");
    for (text, fixed) in [
        ("cd ${HOME}", "cd {{ '${' }}HOME}"),
        ("${HOME}/bin", "\"{{ '${' }}HOME}/bin\""),
        ("'it''s ${HOME}'", "'it''s {{ \"${\" }}HOME}'"),
        ("|\n      é\n      ${HOME}", "|\n      é\n      {{ '${' }}HOME}"),
        ("${dictionry.a}", "${dictionary.a}"),
    ] {
        assert_fixed(&node(text), "empty-placeholder", &node(fixed));
    }
    assert_fixed(&node("01234"), "number-spelling", &node("\"01234\""));
}

#[test]
fn words_from_other_languages() {
    let test = "a: {type: condition, expression: true, onTrue: b, onFalse: b}\n  b: {type: end}";
    for (ours, other) in [("expression:", "condition:"), ("onTrue", "then"), ("onFalse", "false")] {
        assert_fixed(&test.replace(ours, other), "unknown-field", test);
    }
    assert_fixed(&test.replace("condition", "if"), "invalid-value", test);
    let switch = "a: {type: switch, cases: [{when: true, next: b}], next: c}\n  b: {type: end}\n  c: {type: end}";
    assert_fixed(&switch.replace("next: c", "default: c"), "unknown-field", switch);
}

#[test]
fn text_that_a_comment_would_cut_short() {
    for value in ["Order #${dictionary.id} shipped", "No. #{{ 1 }}", "7 #$<dictionary.id>"] {
        let node = |value| format!("a:\n    type: say\n    text: {value} # why");
        assert_fixed(&node(value.to_owned()), "syntax", &node(format!("\"{value}\"")));
    }
}

#[test]
fn text_that_a_comment_cuts_off() {
    for value in ["Order #123 has shipped", "#fff", "Ask in #café"] {
        let node = |value| format!("a:\n    type: end\n    return: {value} # why");
        assert_fixed(&node(value.to_owned()), "cut-by-comment", &node(format!("\"{value}\"")));
    }
}

#[test]
fn forgotten_and_foreign_braces() {
    let flow = |value| {
        format!("a: {{type: var, set: {{n: 1, dictionary.k: 2}}, next: b}}\n  b: {{type: end, return: {value}}}")
    };
    for (value, code, fixed) in [
        ("Hi dictionary.k", "stored-as-text", "\"Hi ${dictionary.k}\""),
        ("n + 1", "stored-as-text", "\"{{ n + 1 }}\""),
        ("'Hi {k}'", "stored-as-text", "'Hi ${dictionary.k}'"),
        ("'Hi {n + len(''a'')}'", "stored-as-text", "'Hi {{ n + len(''a'') }}'"),
        ("\"é ${dictionary.k, hi\"", "stored-as-text", "\"é ${dictionary.k}, hi\""),
        ("$dictionary.k", "foreign-notation", "\"${dictionary.k}\""),
        ("'Hi %(n)s'", "foreign-notation", "'Hi {{ n }}'"),
        ("'Hi {{{n}}}'", "syntax", "'Hi {{ n }}'"),
    ] {
        assert_fixed(&flow(value), code, &flow(fixed));
    }
}
