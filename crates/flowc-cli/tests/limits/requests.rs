//! Flows that ask too much of the host.

use crate::capped::flow;
use crate::cases;

cases! {
    endless_requests: flow("a: {type: tool, name: t, next: a}").mocks("a: {result: 1}").exceeds("step limit");
    endless_retries: flow("a: {type: tool, name: t, retry: {attempts: 4000000000, backoffMs: 1000}}")
        .mocks("a: {error: busy}")
        .exceeds("step limit");
    endless_refusals: flow("a: {type: tool, name: t, onError: a}").exceeds("step limit");
    endless_large_requests: flow(
        "a: {type: var, set: {x: \"{ 'x' * 10 ** 8 }\"}, next: b}
        b: {type: tool, name: t, args: '{ [x] }', next: b}"
    ).mocks("b: {match: x, result: 1}").exceeds("step limit");
    endless_turns: flow(
        "a: {type: var, set: {x: \"{ 'x' * 10 ** 5 }\"}, next: b}
        b: {type: agent, prompts: [{role: user, content: '{{ x }}'}], next: b}"
    ).mocks("b: {result: Hello}").exceeds("limit");
    endless_tool_rounds: flow("a: {type: agent, tools: [t-Main], maxToolRounds: 1000000, prompts: [{role: user, content: Hi}]}")
        .mocks("a: {toolCalls: [{name: t-Main, args: {}}]}")
        .exceeds("depth limit");
    endless_scripts: flow("a: {type: script, code: 'export function exec() {}', next: a}")
        .flags("--max-time 2s")
        .exceeds("time limit");
    an_endless_test_that_lists_its_nodes: flow(&format!("a: {{type: say, text: x, next: {0}}}\n{0}: {{type: var, set: {{x: 1}}, next: {0}}}", "n".repeat(250)))
        .with("t.test.yaml", "cases: [{name: all, limits: {steps: 30000000}, expect: {status: failed, nodes: [main]}}]")
        .says("test .", 1, "too many to list");
    many_scripts_that_log_much: flow(
        "a: {type: var, set: {dictionary.all: '{ range(100) }'}, next: b}
        b: {type: parallelContext, flowName: t-One, contextCollection: dictionary.all, maxConcurrency: 100}
        one: {type: start, label: One, next: c}
        c: {type: script, code: \"export function exec() { console.log('x'.repeat(3e7)) }\"}"
    ).says("run .", 0, "log is left out");
    a_wait_of_years: flow("a: {type: script, code: 'export function exec() { throw 1 }', retry: {backoffMs: 1000000000000}}")
        .flags("--max-time 500ms")
        .exceeds("time limit");
    a_deadline_in_thirty_years: flow("a: {type: ask, prompt: Well?, timeoutMs: 1000000000000}").says("run .", 3, "waiting");
}
