//! Values of 2^100 elements that take a few kilobytes, met by everything that might walk them.

use crate::capped::{Case, flow};
use crate::cases;

/// `x` and `y` are equal and share nothing with each other. The last node is `node`.
fn huge(node: &str) -> Case {
    flow(&format!(
        "a: {{type: var, set: {{x: [1], y: [1]}}, next: b}}
        b: {{type: for, each: n, in: '{{ range(50) }}', body: c, next: d}}
        c: {{type: var, set: {{x: \"{{ [{{'a': x, 'b': x}}] * 2 }}\", y: \"{{ [{{'a': y, 'b': y}}] * 2 }}\"}}, next: b.continue}}
        d: {{{node}}}"
    ))
}

fn returning(expression: &str) -> Case {
    huge(&format!("type: end, return: \"{{{{ {expression} }}}}\""))
}

fn in_dictionary(node: &str) -> Case {
    huge(&format!("type: var, set: {{dictionary.x: '{{ x }}'}}, next: e}}\ne: {{{node}"))
}

fn in_script(body: &str) -> Case {
    in_dictionary(&format!("type: script, code: 'export function exec() {{ {body} }}'"))
}

/// The query runs over the result of a flow, which is as `value` says.
fn queried(value: &str, query: &str) -> Case {
    huge(&format!(
        "type: runFlow, flowName: t-Echo, args: {{it: \"{{{{ {value} }}}}\"}}, extract: [{{name: found, jsonPath: \"{query}\"}}]}}
        echo: {{type: start, label: Echo, params: [{{name: it}}], next: e}}
        e: {{type: end, return: '{{ it }}'"
    ))
}

const ASK: &str = "type: ask, prompt: Well?, next: f}\nf: {type: var, set: {dictionary.x: 1}";

cases! {
    dropped: returning("len(x)").gives("2");
    compared: returning("x == y").exceeds("step limit");
    looked_for: returning("[y].count(x) + (x in [y])").exceeds("step limit");
    ordered: returning("max(sorted([x, y]))").exceeds("step limit");
    printed_by_str: returning("str(x)").exceeds("output limit");
    printed_as_json: returning("json.dumps(x, sort_keys=True, indent=1)").exceeds("limit");
    printed_in_a_template: huge("type: say, text: 'It is {{ x }}'").exceeds("output limit");
    printed_in_a_failure: huge("type: fail, message: '{{ x }}'").exceeds("output limit");
    printed_in_a_condition: in_dictionary("type: condition, expression: '\"$<dictionary.x>\" == 1', onTrue: a").exceeds("limit");
    named_in_an_error: returning("[1].index(x)").says("run .", 1, "ValueError");
    named_in_a_validation: huge("type: var, set: {n: 1}, static: [{name: z, value: '{{ x }}', item: {enumValues: [1]}}]")
        .says("run .", 1, "ValidationError");
    returned: returning("x").exceeds("output limit");
    left_in_the_dictionary: in_dictionary("type: end").exceeds("output limit");
    left_by_a_failure: in_dictionary("type: fail, message: no").says("run .", 1, "\"status\":\"failed\"");
    left_in_a_stored_run: in_dictionary("type: end").flags("--store store.db").exceeds("output limit");
    left_in_a_conversation: {
        let case = huge("type: var, set: {conv.x: '{ x }'}").flags("--conversation c");
        // The first run does not leave the conversation stuck.
        (0..2).for_each(|_| case.exceeds("the conversation exceeded its limit"))
    };
    sent_to_a_tool: huge("type: tool, name: t, args: '{ x }'").exceeds("output limit");
    sent_to_a_person: huge("type: ask, prompt: Well?, data: '{ x }'").exceeds("output limit");
    sent_to_a_model: huge("type: agent, prompts: [{role: user, content: '{{ x }}'}]").exceeds("output limit");

    beside_a_script: in_script("dictionary.x = dictionary.x.length").gives("null");
    beside_a_script_that_is_traced: in_script("dictionary.x = 1").flags("--trace t.jsonl --record r.json").gives("null");
    beside_a_script_that_is_mocked: in_script("").mocks("e: {match: absent, result: 1}").says("run .", 1, "failed");
    copied_by_a_script: in_script("dictionary.y = dictionary.x").exceeds("limit");
    printed_by_a_script: in_script("JSON.stringify(dictionary.x)").exceeds("script");
    logged_by_a_script: in_script("console.log(dictionary.x); dictionary.x = 1").flags("--max-script-memory 64MiB").gives("null");

    saved_and_restored: {
        let case = in_dictionary(ASK).flags("--conversation c --message yes");
        case.says("run .", 3, "waiting");
        case.gives("null")
    };

    searched: queried("x", "$..c").exceeds("limit");
    selected_again_and_again: queried("x", &format!("${}", "[0,0,0,0]['a','a','b']".repeat(40))).exceeds("limit");
    filtered_within_filters: queried("[[[0] * 99] * 99] * 99", "$..[?$..[?$..[?$..[?@ == 1]]]]").exceeds("step limit");
    compared_in_a_filter: queried("[x, y]", "$[?$[0] == $[1]]").exceeds("step limit");
    matched_against_a_costly_pattern: queried("['ab' * 10 ** 6] * 999", "$[?search(@, '(a|b)*a(a|b){99}c')]").exceeds("step limit");
    matched_against_many_patterns: queried(r"['\\\\p{L}{9}' + str(n) for n in range(10 ** 6)]", "$[?match('a', @)]").exceeds("step limit");
}
