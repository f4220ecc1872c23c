//! Tests that the compiler copes with damaged files and with very deep nesting, without false findings, panics or stack
//! overflows.

use std::fmt::Write;

use proptest::prelude::*;

use super::{codes, project, seeded};
use crate::{RenderOptions, check};

const FLOW: &str = r#"flow: T
variables: [{name: limit, dataType: number, defaultValue: 2}]
nodes:
  main: {type: start, label: Main, input: [{name: rows}], next: each}
  each: &loop {type: loop, readFrom: dictionary.rows, setTo: dictionary.row, body: 1}
  1:
    type: agent
    prompts:
      - role: user
        content: |
          é ${dictionary.row}
      - {role: user, content: "a\t{{ limit }}"}
    static: [{name: a, value: '{{ b }}'}, {name: b, value: x}]
    next: each.continue
"#;

#[test]
fn static_variables_are_sorted_after_those_that_they_read() {
    let project = crate::read::read(&project(FLOW), &mut Default::default());
    let names: Vec<_> =
        project.files[0].nodes[2].static_variables.iter().map(|each| &each.variable.name.text).collect();
    assert_eq!(names, ["b", "a"]);
}

#[test]
fn a_file_that_does_not_parse_causes_no_findings_elsewhere() {
    let calls = "nodes:\n  m: {type: start, label: M, next: a}\n  a: {type: runFlow, flowName: Other-Main, next: b}\n";
    let mut sources = project(&format!("{calls}  b: {{type: runFlow, flowName: t-Gone}}"));
    sources.add_flow("z.flow.yaml", "flow: Other\nnodes: [");
    assert_eq!(codes(&check(&sources)), ["unknown-flow", "syntax"]);
}

#[test]
fn deeply_nested_loops_need_no_stack() {
    const DEPTH: usize = 10_000;
    let mut text = "nodes:\n  m: {type: start, label: M, next: n1}\n  n0: {type: end}\n".to_owned();
    for level in 1..=DEPTH {
        let next = if level == 1 { "n0".to_owned() } else { format!("n{}.continue", level - 1) };
        let body = if level == DEPTH { level } else { level + 1 };
        writeln!(text, "  n{level}: {{type: for, each: x, in: [1], body: n{body}, next: {next}}}").unwrap();
    }
    let found = check(&project(&text));
    assert_eq!(codes(&found), ["incomplete-check", "loop-restarts"]);
    assert_eq!(found[1].line(), DEPTH + 3);
}

#[test]
fn the_deepest_fields_fit_the_stack() {
    let value = format!("{}x{}", "[".repeat(125), "]".repeat(125));
    let item = format!("{}{{}}{}", "{name: a, item: ".repeat(123), "}".repeat(123));
    let text = format!(
        "nodes:\n  m: {{type: start, label: M, input: [{item}], next: a}}\n  a: {{type: end, return: {value}}}"
    );
    assert_eq!(check(&project(&text)), []);
}

proptest! {
    #![proptest_config(proptest::test_runner::Config { cases: 1500, ..seeded() })]

    #[test]
    fn a_damaged_flow_has_valid_spans(
        edits in prop::collection::vec((0..FLOW.len(), 0..6usize, "([-\\[\\]{}:,\"'!&*#|>$\\\\ \n\r\té\u{feff}a1.]|<<: |\\*loop|\\{\\{|: ){0,3}"), 1..4),
    ) {
        let mut text = FLOW.to_owned();
        for (at, length, inserted) in edits {
            text.replace_range(text.floor_char_boundary(at)..text.floor_char_boundary(at + length), &inserted);
        }
        let sources = project(&text);
        for diagnostic in check(&sources) {
            prop_assert!(text.get(diagnostic.span()).is_some());
            let drawing = diagnostic.render(&sources, &RenderOptions::new());
            prop_assert!(drawing.contains(&format!(" {} │", diagnostic.line())), "{}", drawing);
        }
    }
}
