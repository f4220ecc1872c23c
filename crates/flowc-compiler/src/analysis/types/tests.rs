//! Tests of the type checker that do not suit the conformance suite.
//!
//! A property test checks soundness against the VM: whatever the checker reports must really fail at run time. The
//! other tests use generated projects that are too large to keep as files, or need control of the solver's budget.

use std::fmt::Write;

use flowc_vm::{ErrorKind, Object, Start, Status, Value};
use proptest::prelude::*;

use crate::analysis::TypedIr;
use crate::analysis::engine::Budget;
use crate::diagnostic::Report;
use crate::tests::seeded;
use crate::{Sources, check, compile};

fn project(nodes: &str) -> Sources {
    let mut sources = Sources::new();
    sources.add_flow("t.flow.yaml", format!("nodes:\n{nodes}"));
    sources
}

fn mismatches(nodes: &str) -> usize {
    check(&project(nodes)).iter().filter(|found| found.code() == "type-mismatch").count()
}

const VALUES: [&str; 8] = ["null", "true", "2", "1.5", "\"7\"", "[1, 2]", "[\"x\"]", "{\"k\": 1}"];

/// Generates expressions without short-circuiting operators, so that an operation which is certain to fail also fails
/// the run.
fn expression() -> impl Strategy<Value = String> {
    let leaf = prop::sample::select(&["dictionary.a", "dictionary.b", "1", "'k'"][..]).prop_map(String::from);
    let forms = "A + B|A - B|A * B|A / B|A % B|A < B|A == B|A in B|-A|not A|A.k|A[B]|A[B:]|[A, B]|{'k': A}|len(A)|int(A)\
        |str(A)|abs(A)|sorted(A)|max(A, B)|A.upper()|A.split(B)|A.get('k', B)|A.count(B)|[e for e in A]|range(A)|round(A, B)";
    let forms: Vec<_> = forms.split('|').collect();
    leaf.prop_recursive(2, 6, 2, move |inner| {
        (prop::sample::select(forms.clone()), inner.clone(), inner)
            .prop_map(|(form, a, b)| form.replace('A', &format!("({a})")).replace('B', &format!("({b})")))
    })
}

fn last_node() -> impl Strategy<Value = String> {
    let forms = [
        "type: end, return: \"{{ A }}\"",
        "type: var, set: {session.s: \"{{ A }}\"}",
        "type: for, each: x, in: \"{{ A }}\", body: last.continue",
        "type: condition, expression: \"{{ A }} > ${dictionary.b}\"",
        "type: condition, expression: \"{{ A }} == ${dictionary.b}\"",
        "type: say, text: x, static: [{name: n, dataType: number, value: \"{{ A }}\"}]",
        "type: var, set: {dictionary.a.k: \"{{ A }}\"}",
    ];
    (prop::sample::select(forms.to_vec()), expression()).prop_map(|(form, value)| form.replace('A', &value))
}

#[test]
fn what_is_reported_fails_when_its_values_come_from_untyped_input() {
    let value = || prop::sample::select(&VALUES[..]);
    let reported = std::cell::Cell::new(0);
    let mut runner = proptest::test_runner::TestRunner::new(ProptestConfig { cases: 600, ..seeded() });
    let outcome = runner.run(&(value(), value(), last_node()), |(a, b, last)| {
        let flow = |pairs: &str| {
            format!(
                "  main: {{type: start, label: Main, input: [{{name: p}}, {{name: q}}], next: set}}
  set: {{type: assignment, pairs: {{{pairs}}}, next: call}}
  call: {{type: runFlow, flowName: t-Sub}}
  sub: {{type: start, label: Sub, next: last}}
  last: {{{last}}}\n"
            )
        };
        // A flow that is rejected for every input cannot be run, so it is skipped.
        let Ok(untyped) = compile(&project(&flow("a: $<dictionary.p>, b: $<dictionary.q>"))) else { return Ok(()) };
        if mismatches(&flow(&format!("a: {a}, b: {b}"))) > 0 {
            reported.set(reported.get() + 1);
            let input: Object =
                [("p", a), ("q", b)].into_iter().map(|(key, json)| (key, Value::from_json(json).unwrap())).collect();
            let mut run = untyped.program.start("t-Main", Start::new().dictionary(input)).unwrap();
            let Status::Finished(outcome) = run.advance() else { panic!("nothing waits") };
            prop_assert!(outcome.result().is_err_and(|failure| failure.kind() != ErrorKind::Limit));
        }
        Ok(())
    });
    outcome.unwrap();
    assert!(reported.get() > 80, "only {} cases were reported", reported.get());
}

#[test]
fn a_type_is_carried_through_thousands_of_loops_and_calls() {
    let mut nodes = "  main: {type: start, label: Main, next: first}
  first: {type: var, set: {word: a}, next: l0}
  helper: {type: start, label: Helper, params: [{name: p}], next: back}
  back: {type: end, return: '{{ p }}'}
  l2000: {type: end, return: '{{ word + 1 }}'}\n"
        .to_owned();
    for at in 0..2000 {
        writeln!(nodes, "  l{at}: {{type: for, each: x, in: [1], body: c{at}, next: l{}}}", at + 1).unwrap();
        writeln!(nodes, "  c{at}: {{type: runFlow, flowName: t-Helper, args: {{p: '{{{{ x }}}}'}}, next: v{at}}}")
            .unwrap();
        writeln!(
            nodes,
            "  v{at}: {{type: var, set: {{dictionary.k{at}: '{{{{ [result] }}}}'}}, next: l{at}.continue}}"
        )
        .unwrap();
    }
    assert_eq!(mismatches(&nodes), 1);
}

#[test]
fn no_intermediate_finding_is_reported_when_the_budget_runs_out() {
    // `n + 1` looks wrong only until the second iteration is analysed. `word + 1` is wrong given the previous node, and
    // `'a' - 1` is wrong by itself.
    let sources = project(
        "  main: {type: start, label: Main, next: first}
  first: {type: var, set: {n: none, word: a, conv.seen: none}, next: each}
  each: {type: for, each: x, in: [1, 2], body: add, next: far}
  add: {type: say, text: '{{ n + 1 if x > 1 else 0 }} {{ conv.seen + 1 if x > 1 else 0 }}', next: keep}
  keep: {type: var, set: {n: 1, conv.seen: 1}, next: each.continue}
  far: {type: say, text: '{{ word + 1 }}', next: near}
  near: {type: say, text: \"{{ 'a' - 1 }}\"}\n",
    );
    let project = crate::read::read(&sources, &mut Report::default());
    let messages = |base| {
        let mut report = Report::default();
        crate::check::check(
            &TypedIr::new(&project, &sources, false, Budget { base, factor: 0 }),
            &sources,
            &mut report,
        );
        let found = report.finish(sources.files());
        found
            .iter()
            .map(|it| if it.code() == "incomplete-check" { it.code() } else { it.message() }.to_owned())
            .collect::<Vec<_>>()
    };
    let (far, near) = ("cannot add text and a number", "cannot subtract a number from text");
    let mut outcomes: Vec<_> = (0..300).map(messages).collect();
    outcomes.dedup();
    assert_eq!(outcomes, [vec!["incomplete-check", near], vec![far, near]]);
}

#[test]
fn a_value_that_is_wrapped_endlessly_reaches_a_fixpoint() {
    // The misuse of `word` is reported only if the solver reaches a fixpoint.
    let nodes = "  main: {type: start, label: Main, next: first}
  first: {type: var, set: {x: [], word: a}, next: wrap}
  wrap: {type: var, set: {x: '{{ [x] }}'}, next: tell}
  tell: {type: say, text: '{{ word + 1 }}', next: wrap}\n";
    assert_eq!(mismatches(nodes), 1);
}

#[test]
fn the_fix_for_a_misspelt_choice_keeps_its_quotes() {
    for written in
        [r#"$<dictionary.t> === "glod""#, r#""$<dictionary.t> === \"glod\"""#, r#"'{{ dictionary.t in [''glod''] }}'"#]
    {
        let sources = project(&format!(
            "  main: {{type: start, label: Main, input: [{{name: t, isRequired: true, enumValues: [gold]}}], next: test}}
  test: {{type: condition, expression: {written}}}\n"
        ));
        let found = check(&sources);
        let (_, span, replacement) = found[0].fix().expect("a fix");
        assert_eq!((&sources.text("t.flow.yaml").unwrap()[span], replacement), ("glod", "gold"));
    }
}
