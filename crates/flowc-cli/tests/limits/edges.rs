//! Each limit of a run, at its default: the most that fits, and a little more.

use crate::capped::{Case, expression, flow};
use crate::cases;

const MIB: u64 = 1 << 20;

fn simple_nodes(count: u64) -> Case {
    flow(&format!(
        "a: {{type: var, set: {{n: 0}}, next: b}}
        b: {{type: condition, expression: '{{{{ n < {} }}}}', onTrue: c}}
        c: {{type: var, set: {{n: '{{ n + 1 }}'}}, next: b}}",
        count / 2
    ))
}

fn calls(depth: u32) -> Case {
    flow(&format!(
        "a: {{type: runFlow, flowName: t-Down, args: {{left: {depth}}}}}
        down: {{type: start, label: Down, params: [{{name: left}}], next: b}}
        b: {{type: condition, expression: '{{{{ left > 1 }}}}', onTrue: c}}
        c: {{type: runFlow, flowName: t-Down, args: {{left: '{{ left - 1 }}'}}}}"
    ))
}

fn waiting_branches(count: u32) -> Case {
    flow(&format!(
        "a: {{type: var, set: {{dictionary.all: '{{ range({count}) }}'}}, next: b}}
        b: {{type: parallelContext, flowName: t-One, contextCollection: dictionary.all, maxConcurrency: 1000000}}
        one: {{type: start, label: One, next: c}}
        c: {{type: tool, name: wait}}"
    ))
    .mocks("c: {result: 1, delayMs: 5}")
}

fn held_mebibytes(count: u64) -> Case {
    flow(&format!(
        "a: {{type: var, set: {{held: \"{{ ['x' * ({MIB} - n) for n in range({count})] }}\"}}, next: b}}
        b: {{type: end, return: '{{ len(held) }}'}}"
    ))
}

fn model_calls(count: u32) -> Case {
    flow(&format!(
        "a: {{type: for, each: n, in: '{{ range({count}) }}', body: b}}
        b: {{type: agent, history: false, prompts: [{{role: user, content: Hi}}], next: a.continue}}"
    ))
    .mocks("b: {result: Hello}")
}

fn nested(depth: u32) -> Case {
    flow(&format!(
        "a: {{type: var, set: {{x: 0}}, next: b}}
        b: {{type: for, each: n, in: '{{ range({depth}) }}', body: c}}
        c: {{type: var, set: {{x: '{{ [x] }}'}}, next: b.continue}}"
    ))
}

fn conversation(bytes: u64) -> Case {
    flow(&format!("a: {{type: var, set: {{conv.x: \"{{ 'x' * {bytes} }}\"}}}}")).flags("--conversation c")
}

fn script(body: &str) -> Case {
    flow(&format!("a: {{type: script, code: 'export function exec() {{ {body} }}'}}"))
}

cases! {
    room_for_fifty_million_nodes: simple_nodes(50_000_000).gives("null");
    // Each round of two nodes is three instructions.
    steps_under: simple_nodes(199_999_990).gives("null");
    steps_over: simple_nodes(200_000_010).exceeds("step limit");
    depth_under: calls(1000).gives("null");
    depth_over: calls(1001).exceeds("depth limit");
    branches_under: waiting_branches(100_000).gives("null");
    branches_over: waiting_branches(100_001).exceeds("branches");
    memory_under: held_mebibytes(1000).gives("1000");
    memory_over: held_mebibytes(1200).exceeds("memory limit");
    memory_over_across_resumes: {
        let case = flow("a: {type: var, set: {held: []}, next: b}
            b: {type: var, set: {held: \"{ held + ['x' * 1000000] }\"}, next: c}
            c: {type: ask, prompt: More?, next: b}").flags("--max-memory 10MiB --conversation c --message yes");
        (0..10).for_each(|_| case.says("run .", 3, "waiting"));
        assert!((0..10).any(|_| case.output("run .").1.contains("memory limit")))
    };
    model_calls_under: model_calls(10_000).gives("null");
    model_calls_over: model_calls(10_001).exceeds("model");
    nesting_under: nested(128).gives("null");
    nesting_over: nested(129).exceeds("128");
    rendering_under: expression(&format!("len(str(['x' * {}]))", 256 * MIB - 4)).gives("268435456");
    rendering_over: expression(&format!("len(str(['x' * {}]))", 256 * MIB - 3)).exceeds("output limit");
    outcome_under: expression(&format!("'x' * {}", 256 * MIB - 100)).gives(&format!("\"{}\"", "x".repeat(256 * MIB as usize - 100)));
    outcome_over: expression(&format!("'x' * {}", 256 * MIB)).exceeds("output limit");
    conversation_under: conversation(32 * MIB - 100).gives("null");
    conversation_over: conversation(32 * MIB).exceeds("the conversation exceeded its limit");
    conversation_over_after_a_failure: flow("a: {type: var, set: {conv.x: \"{ 'x' * 40000000 }\"}, next: b}\nb: {type: fail, message: sold out}")
        .flags("--conversation c")
        .says("run .", 1, "sold out");
    script_memory_under: script("return new Uint8Array(500 << 20).length").gives("null");
    script_memory_over: script("return new Uint8Array(512 << 20).length").exceeds("memory limit");
    script_waits_longer_than_its_time: script("for (const end = Date.now() + 31000; Date.now() < end; );").gives("null");
    script_time_over: script("for (;;);").exceeds("time limit of 30");
}
