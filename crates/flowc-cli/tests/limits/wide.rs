//! Nodes that are very wide, visited for ever. Their width must be charged in steps.

use crate::capped::{Case, file, flow, numbered};
use crate::cases;

fn many(piece: &str) -> String {
    numbered(100_000, piece)
}

/// A tenth of the usual steps is enough to tell seconds from hours.
#[track_caller]
fn runs_out(case: Case) {
    case.flags("--max-steps 30000000").exceeds("step limit");
}

fn visiting(node: &str) -> Case {
    flow(&format!("a: {{{node}, next: a, onError: a}}"))
}

fn calling(fields: &str, nodes: &str) -> Case {
    flow(&format!(
        "a: {{type: runFlow, flowName: t-B, next: a, onError: a}}\nb: {{type: start, label: B, {fields}}}\n{nodes}"
    ))
}

/// The entry `B` has many locals, which it never gets to set, and does this first.
fn beside_many_locals(first: &str) -> Case {
    let rest = format!("d: {{type: var, set: {{{}}}}}", many("v#: 1, "));
    calling("next: c", &format!("c: {{{first}}}\n{rest}"))
}

fn answered(fields: &str) -> Case {
    visiting(&format!("type: tool, name: t, {fields}")).mocks("a: {result: {}}")
}

cases! {
    an_empty_template: runs_out(visiting(&format!("type: var, set: {{x: '{}'}}", many("$<dictionary.none>"))));
    a_long_placeholder: runs_out(visiting(&format!("type: var, set: {{x: '$<dictionary{}>'}}", many(".a"))));
    a_long_key: runs_out(visiting(&format!("type: assignment, pairs: {{{0}: '$<dictionary.{0}>'}}", many("key"))));
    a_long_missing_key: runs_out(visiting(&format!("type: var, set: {{x: '{{ dictionary.{} }}'}}", many("key"))));
    a_long_text_in_a_condition: runs_out(flow(&format!("a: {{type: condition, expression: '\"{0}\" == 1 || \"{0}a\" < \"{0}b\"', onTrue: a}}", many(" "))));
    an_object_of_one_key: runs_out(visiting(&format!("type: var, set: {{x: \"{{ {{{}}} }}\"}}", many("'k': command.key, "))));
    a_list_that_fails_at_its_end: runs_out(visiting(&format!("type: var, set: {{x: '{{ [{}dictionary.none] }}'}}", many("1, "))));
    a_template_that_fails_at_its_end: runs_out(visiting(&format!("type: say, text: '{}{{{{ dictionary.none }}}}'", many("$<dictionary.none>"))));
    a_long_key_from_data: runs_out(flow(&format!(
        "a: {{type: var, set: {{d: \"{{ {{'k' * 300000: 1}} }}\"}}, next: b}}\nb: {{type: condition, expression: '{{{{ d.{} == 1 }}}}', onTrue: b}}",
        many("kkk")
    )));
    many_arguments: runs_out(visiting(&format!("type: var, set: {{x: '{{ max({}1) }}'}}", many("1, "))));
    many_inputs: runs_out(calling(&format!("input: [{}]", many("{name: k#, dataType: number}, ")), ""));
    many_properties: runs_out(calling(&format!("params: [{{name: p, defaultValue: {{}}, properties: [{}]}}]", many("{name: k#}, ")), ""));
    many_choices: runs_out(calling(&format!("params: [{{name: p, defaultValue: v99999, enumValues: [{}]}}]", many("v#, ")), ""));
    many_choices_that_do_not_fit: runs_out(answered(&format!("extract: [{{name: x, jsonPath: $, enumValues: [{}]}}]", many("v#, "))));
    many_locals_in_a_call: runs_out(beside_many_locals("type: condition, expression: $<dictionary.none>, onTrue: d"));
    many_locals_in_a_search: runs_out(beside_many_locals("type: condition, expression: \"{{ sys.exists('local', sys.requestId) }}\", onTrue: d, onFalse: c"));
    many_custom_variables_beside_branches: runs_out(file(&format!(
        "variables: [{}]\nnodes: {{main: {{type: start, label: Main, next: a}}, b: {{type: start, label: B}},
          a: {{type: parallel, branches: [{{flowName: t-B}}], next: a}}}}",
        many("{name: v#}, ")
    )));
    many_extractions: runs_out(answered(&format!("extract: [{}]", many("{name: k#}, "))));
    many_selectors: runs_out(answered(&format!("extract: [{{name: x, jsonPath: '$[{}0]'}}]", many("#, "))));
    many_segments: runs_out(answered(&format!("extract: [{{name: x, jsonPath: '${}'}}]", many("[*]"))));
    many_kinds_to_retry: runs_out(visiting(&format!("type: tool, name: t, retry: {{on: [{}]}}", many("KeyError, "))));
    many_branches_of_which_the_first_fails: runs_out(flow(&format!(
        "a: {{type: parallel, branches: [{}], onError: a}}\nb: {{type: start, label: B, next: c}}\nc: {{type: fail, message: no}}",
        many("{flowName: t-B}, ")
    )));
}
