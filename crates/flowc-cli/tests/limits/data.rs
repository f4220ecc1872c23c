//! Inputs, lines and mocks.

use crate::capped::{Case, flow, numbered};
use crate::cases;

fn reader() -> Case {
    flow("a: {type: var, set: {n: '{ len(dictionary.x) }', dictionary.x: 0}, next: b}\nb: {type: end, return: '{ n }'}")
}

fn nested(depth: usize) -> String {
    format!(r#"{{"x": {}{}}}"#, "[".repeat(depth - 1), "]".repeat(depth - 1))
}

fn of_size(bytes: usize) -> String {
    format!(r#"{{"x":"{}"}}"#, "x".repeat(bytes - 8))
}

cases! {
    nesting_under: reader().input(&nested(128)).gives("1");
    nesting_over: reader().input(&nested(129)).says("run .", 2, "128");
    nesting_far_over: reader().input(&nested(10_000_000)).says("run .", 2, "128");
    size_under: reader().input(&of_size(256 << 20)).gives("268435448");
    size_over: reader().input(&of_size((256 << 20) + 1)).says("run .", 2, "256 MiB");
    an_endless_input: reader().says("run . --input /dev/zero", 2, "256 MiB");
    an_input_of_small_objects: reader().input(&format!(r#"{{"x":[{}0]}}"#, r#"{"":[0]},"#.repeat(29_000_000)))
        .says("run .", 2, "memory");
    an_input_with_json_in_its_text: reader().input(&format!(r#"{{"x":"\"{}"}}"#, "[".repeat(40_000_000))).gives("40000001");
    an_input_of_many_keys: reader().input(&format!(r#"{{"x":{{{}"":0}}}}"#, numbered(3_000_000, r##""#":0,"##))).gives("3000001");
    a_line_past_the_limit: reader()
        .with("lines", of_size((256 << 20) + 1) + "\n" + &nested(2))
        .says("run . --each lines", 1, "1 of 2 runs failed");
    lines_with_large_results: flow("a: {type: end, return: \"{ 'x' * 10 ** 7 }\"}")
        .with("lines", "{}\n".repeat(400))
        .says("run . --each lines", 0, "done");
    an_alias_bomb_in_mocks: flow("a: {type: tool, name: t}")
        .mocks(&format!("a:\n  result:\n  - &n0 [x]\n{}", numbered(60, "  - &n@ [*n#, *n#]\n")))
        .says("run .", 2, "64 MiB");
}
