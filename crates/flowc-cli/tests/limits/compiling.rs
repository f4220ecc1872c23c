//! Sources that are large, deep, wrong all over, or made to multiply the compiler's work.

use crate::capped::{Case, expression, file, flow, numbered};
use crate::cases;

const MANY: usize = 100_000;

impl Case {
    #[track_caller]
    fn compiles(&self) {
        self.flowc("compile . -o t.flowb", 0);
    }

    #[track_caller]
    fn is_past_a_limit(&self) {
        self.says("compile . -o t.flowb", 1, "error[limit]");
    }

    /// It has at least 100,000 errors of this code, which is as many as are listed.
    #[track_caller]
    fn has_mistakes(&self, code: &str) {
        self.says("check .", 1, "only the first 200");
        self.flowc("check . --format json", 1);
        let listed = String::from_utf8(self.read("stdout")).unwrap();
        assert_eq!(listed.matches(&format!(r#""severity":"error","code":"{code}""#)).count(), MANY);
    }
}

fn of_size(bytes: usize) -> Case {
    let text = "nodes: {main: {type: start, label: Main}}\ndescription: ";
    file(&format!("{text}{}", "x".repeat(bytes - text.len())))
}

/// A chain of nodes from `a`, with `#` for each one's number.
fn chain(count: usize, node: &str, others: &str) -> Case {
    let chain = numbered(count, &format!("n#: {{{node}, next: n@}}\n"));
    flow(&format!("a: {{type: var, set: {{x: 1, x0: 1}}, next: n0}}\n{chain}n{count}: {{type: end}}\n{others}"))
}

fn condition(text: &str) -> Case {
    flow(&format!("a: {{type: condition, expression: '{text}', onTrue: b}}\nb: {{type: end}}"))
}

fn extracting(query: &str) -> Case {
    flow(&format!(
        "a: {{type: agent, prompts: [{{role: user, content: Hi}}], extract: [{{name: x, jsonPath: '{query}'}}]}}"
    ))
}

cases! {
    size_under: of_size(64 << 20).compiles();
    size_over: of_size((64 << 20) + 1).is_past_a_limit();
    the_most_values: flow(&format!("a: {{type: end, return: [{}0]}}", "0,".repeat(30 << 20))).is_past_a_limit();
    the_most_templates: flow(&format!("a: {{type: end, return: '{}'}}", "{{1}}".repeat(12 << 20))).is_past_a_limit();
    the_most_terms: expression(&format!("[{}]", "-1,".repeat(20 << 20))).is_past_a_limit();
    the_most_mistakes: flow(&format!("a: {{type: end, return: [{}0]}}", "'{{',".repeat(12 << 20))).is_past_a_limit();
    parts_under_as_values: flow(&format!("a: {{type: end, return: [{}0]}}", "[],".repeat(9_999_900))).compiles();
    parts_over_as_values: flow(&format!("a: {{type: end, return: [{}0]}}", "[],".repeat(10_000_000))).is_past_a_limit();
    parts_under_as_terms: expression(&format!("[{}]", "a.b,".repeat(1_600_000))).says("check .", 1, "`a`");
    parts_under_as_operations: expression(&format!("[{}]", "1<2,".repeat(1_600_000))).compiles();
    parts_under_as_nodes: chain(350_000, "type: say, text: 'Hello {{ x }}'", "").compiles();
    parts_under_as_mistakes: flow(&format!("a: {{type: end, return: [{}0]}}", "'{{',".repeat(1_400_000))).has_mistakes("syntax");
    parts_over_in_many_files: (0..9).fold(flow("a: {type: end}"), |case, number| {
        case.with(&format!("f{number}.flow.yaml"), format!("description: '{}'", "a ".repeat(1_200_000)))
    }).is_past_a_limit();
    an_alias_bomb: file(&format!("n: &n0 [x]\n{}", numbered(99, "n@: &n@ [*n#, *n#]\n"))).is_past_a_limit();
    an_alias_bomb_of_nothing: file(&format!("n: &n0 []\n{}", numbered(99, "n@: &n@ [*n#, *n#]\n"))).is_past_a_limit();
    a_merge_bomb: file(&format!("n: &n0 {{a: 1}}\n{}", numbered(99, "n@: &n@ {<<: [*n#, *n#], k@: *n#}\n"))).is_past_a_limit();
    a_chain_of_merges: file(&format!("n: &n0 {{a: 1}}\n{}", numbered(MANY, "n@: &n@ {<<: *n#, k@: 1}\n"))).is_past_a_limit();
    deep_through_aliases: file(&format!("n: &n0 [x]\n{}", numbered(200, "n@: &n@ [*n#]\n"))).is_past_a_limit();

    deep_brackets: file(&"[".repeat(10 * MANY)).is_past_a_limit();
    deep_blocks: file(&"- ".repeat(10 * MANY)).is_past_a_limit();
    deep_parentheses: expression(&format!("{}1{}", "(".repeat(MANY), ")".repeat(MANY))).is_past_a_limit();
    deep_negation: expression(&format!("{}1", "not -".repeat(MANY))).says("check .", 1, "error[");
    deep_conditions: condition(&format!("{}1", "!".repeat(MANY))).is_past_a_limit();
    deep_filters: extracting(&format!("${}{}", "[?@".repeat(MANY), "]".repeat(MANY))).is_past_a_limit();
    a_long_sum: expression(&format!("{}1", "1 + ".repeat(MANY))).is_past_a_limit();
    a_long_choice: expression(&format!("{}1", "1 if 1 else ".repeat(MANY))).is_past_a_limit();
    a_long_comparison: expression(&format!("{}1", "1 <= ".repeat(MANY))).compiles();
    a_long_comprehension: expression(&format!("[1 {}]", numbered(MANY, "for x# in [1] "))).is_past_a_limit();
    a_long_pattern: expression(&format!("[[{0}] for {0} in []]", numbered(MANY, "x#,"))).is_past_a_limit();
    a_long_path: expression(&format!("dictionary{}", ".a".repeat(MANY))).is_past_a_limit();
    a_long_condition: condition(&format!("{}1", "$<dictionary.a> || ".repeat(MANY))).is_past_a_limit();
    a_long_query: extracting(&format!("${}", ".a".repeat(MANY))).compiles();
    many_unclosed_placeholders: flow(&format!("a: {{type: say, text: '{}'}}", "${ $< ${Array([".repeat(MANY))).compiles();

    mistakes_in_edges: flow(&numbered(MANY, "n#: {type: say, text: x, next: m#}\n")).has_mistakes("unknown-node");
    mistakes_on_one_line: file(&format!("{{{}nodes: {{}}}}", numbered(MANY, "k#: 1, "))).has_mistakes("unknown-field");
    mistakes_in_one_template: flow(&format!("a: {{type: say, text: \"{}\"}}", numbered(MANY, "\\t{{ x# }}"))).has_mistakes("unset-variable");
    mistakes_in_keys: file(&"a: 1\n".repeat(MANY + 1)).has_mistakes("duplicate-key");
    mistakes_far_from_their_cause: chain(MANY, "type: say, text: '{{ y# }}'", &format!("z: {{type: var, set: {{{}}}}}", numbered(MANY, "y#: 1, ")))
        .has_mistakes("unset-variable");

    a_local_for_each_node: chain(MANY, "type: var, set: {x@: '{ x# }'}", "").compiles();
    a_key_for_each_node: chain(MANY, "type: assignment, pairs: {k@: $<dictionary.k#>}, onError: a", "").compiles();
    a_type_that_doubles: chain(MANY, "type: var, set: {x: \"{ {'a': x, 'b': [x]} }\"}", "").compiles();
    a_type_that_travels_backwards: chain(MANY / 5, "type: var, set: {x#: '{ [x@] if sys.exists(\"local\", \"x@\") else 1 }'}, onError: a", "z: {type: var, set: {x20000: 1}}")
        .says("check .", 0, "warning");
    an_entry_for_each_node: chain(MANY / 2, "type: var, set: {x@: 1}", &numbered(MANY / 2, "s#: {type: start, label: L#, next: n#}\n")).compiles();
    a_chain_of_calls: flow(&format!(
        "a: {{type: runFlow, flowName: t-L0}}\n{}s50000: {{type: start, label: L50000}}",
        numbered(MANY / 2, "s#: {type: start, label: L#, next: c#}\nc#: {type: runFlow, flowName: t-L@, next: w#}\nw#: {type: assignment, pairs: {k#: $<dictionary.k@>}}\n")
    )).compiles();
    asks_times_global_nodes: chain(20_000, "type: ask, prompt: Well?", &numbered(20_000, "g#: {type: say, text: x, global: {when: '{{ result == \"#\" }}', resume: true}}\n"))
        .is_past_a_limit();
    cases_times_statics: flow(&format!(
        "a: {{type: switch, cases: [{}], static: [{}]}}\n{}",
        numbered(20_000, "{when: $<dictionary.a> == #, next: n#}, "),
        numbered(20_000, "{name: s#, value: x}, "),
        numbered(20_000, "n#: {type: end}\n")
    )).is_past_a_limit();
    a_chain_of_statics: flow(&format!("a: {{type: say, text: x, static: [{}{{name: s{MANY}, value: x}}]}}", numbered(MANY, "{name: s#, value: '{{ s@ }}'}, ")))
        .compiles();
    calls_times_parameters: chain(20_000, "type: runFlow, flowName: t-P", &format!("p: {{type: start, label: P, params: [{}]}}", numbered(20_000, "{name: p#}, ")))
        .is_past_a_limit();
    calls_times_inputs: chain(20_000, "type: runFlow, flowName: t-P", &format!("p: {{type: start, label: P, input: [{}]}}", numbered(20_000, "{name: p#}, ")))
        .is_past_a_limit();
    scripts_times_a_module: chain(2000, r#"type: script, code: 'import {f0} from "./big.js"; export const exec = f0'"#, "")
        .with("big.js", numbered(2000, &format!("export function f#() {{ return [{}] }}\n", "1,".repeat(100))))
        .compiles();
    agents_times_parameters: chain(20_000, "type: agent, tools: [t-P], prompts: [{role: user, content: x}]", &format!("p: {{type: start, label: P, params: [{}]}}", numbered(20_000, "{name: p#}, ")))
        .is_past_a_limit();
    uses_times_a_constant: file(&format!(
        "const: {{c: [{}]}}\nnodes:\n  main: {{type: start, label: Main, next: a}}\n  a: {{type: end, return: [{}]}}",
        numbered(MANY, "#, "), "'{ const.c }', '{ [const.c] }', ".repeat(MANY)
    )).compiles();
    parts_of_a_constant: {
        let uses: String = (0..120).map(|depth| format!("'{{ const.c{} }}', ", ".a".repeat(depth))).collect();
        let constant = format!("{}{}{}", "{a: ".repeat(120), "x".repeat(2_000_000), "}".repeat(120));
        let case = file(&format!("const: {{c: {constant}}}\nnodes: {{main: {{type: start, label: Main, next: a}}, a: {{type: end, return: [{uses}]}}}}"));
        case.compiles();
        assert!(case.read("t.flowb").len() < 5_000_000)
    };
    a_listing_of_long_names: {
        let case = chain(20_000, "type: var, set: {x: 1}", "").with("u.flow.yaml", format!(
            "nodes: {{m: {{type: start, label: M, next: a}}, a: {{type: end, return: '{{ [max({0}1, key=abs) for {1} in dictionary.{1}] }}'}}}}",
            "1, ".repeat(1000), "x".repeat(1_000_000)
        ));
        case.flowc("disasm .", 0);
        assert!(case.read("stdout").len() < 2_000_000)
    };
    uses_times_a_long_text: file(&format!(
        "const: {{c: {long}}}\nnodes:\n  main: {{type: start, label: Main, next: a}}\n  a: {{type: parallel, branches: [{{flowName: t-B}}, {{flowName: t-B}}]}}
  b: {{type: start, label: B, params: [{{name: p, defaultValue: {long}}}], next: c}}
  c: {{type: var, set: {{{}}}, next: n0}}\n{}  n20000: {{type: end}}",
        numbered(20_000, "session.k#: '{ const.c }', v#: '{{ const.c }}{{ command.id }}', w#: '{ const.c == \"a\" }', "),
        numbered(20_000, "  n#: {type: runFlow, flowName: t-B, next: n@}\n"),
        long = "x".repeat(1_000_000),
    )).compiles();
    name_under: flow(&format!("a: {{type: say, text: x, next: {0}}}\n{0}: {{type: end}}", "é".repeat(128))).compiles();
    name_over: flow(&format!("a: {{type: say, text: x, next: {0}}}\n{0}: {{type: end}}", "é".repeat(129))).is_past_a_limit();
    uses_times_a_long_name: file(&format!(
        "flow: {}\nnodes:\n{}", "x".repeat(1_000_000), numbered(20_000, "  s#: {type: start, label: L#}\n")
    )).is_past_a_limit();
    uses_times_an_enum: flow(&format!(
        "a: {{type: runFlow, flowName: t-P}}\np: {{type: start, label: P, params: [{{name: e, enumValues: [{}]}}], next: n0}}\n{}n20000: {{type: end}}",
        numbered(MANY, "v#, "), numbered(20_000, "n#: {type: runFlow, flowName: t-P, args: {e: v#}, static: [{name: s, value: '{{ e == \"w\" }}'}], next: n@}\n")
    )).says("check .", 0, "no findings");
    items_times_an_enum: flow(&format!(
        "a: {{type: say, text: x, static: [{{name: s, value: [{0}], item: {{enumValues: [{0}]}}}}]}}", numbered(MANY, "v#, ")
    )).compiles();
    branches_times_writes: flow(&format!(
        "a: {{type: parallel, branches: [{}]}}\nb: {{type: start, label: B, next: c}}\nc: {{type: var, set: {{{}}}}}",
        "{flowName: t-B}, ".repeat(20_000), numbered(20_000, "session.k#: 1, ")
    )).compiles();
    a_constant_that_is_costly: expression("['x' * 10 ** 9, [0] * 10 ** 9, 9 ** 9 ** 9]").compiles();
    a_deep_script: flow(&format!("a: {{type: script, code: 'export const exec = {}'}}", "(".repeat(10 * MANY))).says("check .", 1, "error[");
}
