//! The targets for text: a whole flow file, or one field inside a small flow.
//!
//! If the text has diagnostics, each must point into the text and render without control characters. If it compiles, it
//! is run in three ways that must agree: optimised, unoptimised, and loaded from bytes with a restore at each stop.

use flowc_compiler::data::read_data;
use flowc_compiler::testing::compile_unoptimised;
use flowc_compiler::{Diagnostic, RenderOptions, Sources, compile};
use flowc_vm::{Program, Value};

use crate::run;

/// A flow file, in YAML or JSON.
pub fn document(bytes: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(bytes) else { return false };
    if let (Ok(value), Ok(expected)) = (read_data("data.json", text), Value::from_json(text)) {
        assert_eq!(value, expected, "JSON means the same in a flow file as in an input");
    }
    check_flow(text)
}

/// The text of a template, which is also tried as a dynamic field, a reference and a target.
pub fn template(bytes: &[u8]) -> bool {
    in_flow(bytes, |text| format!("{{type: loop, readFrom: {text}, setTo: dictionary.row, body: a.continue}}"));
    in_flow(bytes, |text| format!("{{type: var, set: {{{text}: 1}}}}"));
    in_flow(bytes, |text| format!("{{type: end, return: {text}}}"));
    in_flow(bytes, |text| format!("{{type: assignment, pairs: {{s: {text}}}}}"))
}

/// The text of a condition.
pub fn condition(bytes: &[u8]) -> bool {
    in_flow(bytes, |text| format!("{{type: condition, expression: {text}, onTrue: b}}\n  b: {{type: end, return: 1}}"))
}

/// The text between `{{` and `}}`.
pub fn expression(bytes: &[u8]) -> bool {
    in_flow(&[b"{{ ", bytes, b" }}"].concat(), |text| {
        format!("{{type: var, set: {{x: {text}, dictionary.s: {text}}}}}")
    })
}

/// A JSONPath query.
pub fn json_path(bytes: &[u8]) -> bool {
    let rest = "next: b}\n  b: {type: end, return: '{{ found }}'}";
    in_flow(bytes, |text| format!("{{type: tool, name: t, extract: [{{name: found, jsonPath: {text}}}], {rest}"))
}

/// Checks a flow whose main node is built by `node` from the quoted text. The flow's locals come from the input, so
/// the checker cannot know their types.
fn in_flow(bytes: &[u8], node: impl Fn(&str) -> String) -> bool {
    let Some(quoted) = str::from_utf8(bytes).ok().and_then(|text| Value::from(text).to_json().ok()) else {
        return false;
    };
    check_flow(&format!(
        "nodes:
  main: {{type: start, label: Main, next: set}}
  set: {{type: var, set: {{x: $<dictionary.list>, n: $<dictionary.n>, s: $<dictionary.s>, d: $<dictionary.user>}}, next: a}}
  a: {}",
        node(&quoted)
    ))
}

pub(crate) fn sources(text: &str) -> Sources {
    let mut sources = Sources::new();
    sources.add_flow("App.flow.yaml", text);
    sources
}

fn check_flow(text: &str) -> bool {
    let sources = sources(text);
    let compiled = compile(&sources);
    let diagnostics = compiled.as_ref().map_or_else(|error| error.diagnostics(), |compiled| &compiled.diagnostics);
    diagnostics.iter().take(8).for_each(|diagnostic| check_diagnostic(diagnostic, text, &sources));
    let Ok(compiled) = compiled else { return false };

    let loaded = Program::from_bytes(&compiled.program.to_bytes()).expect("what the compiler wrote can be loaded");
    let plain = compile_unoptimised(&sources).expect("it has the same findings").program;
    for entry in loaded.entries().take(2) {
        let run_whole = |program| run::finish(program, run::start(program, entry)?, u64::MAX, |run| run);
        let expected = run_whole(&compiled.program);
        let restored = run::start(&loaded, entry)
            .and_then(|run| run::finish(&loaded, run, 2_000, |run| run::restored(&loaded, &run)));
        for (way, outcome) in [("restored at each wait", restored), ("unoptimised", run_whole(&plain))] {
            // These ways of running use different numbers of steps, so they can exceed a limit at different points.
            let is_cut_short =
                [&outcome, &expected].iter().any(|each| each.as_ref().is_none_or(|it| it.contains("LimitError")));
            assert!(is_cut_short || outcome == expected, "{way}: {outcome:?}, and otherwise {expected:?}");
        }
    }
    true
}

fn check_diagnostic(diagnostic: &Diagnostic, text: &str, sources: &Sources) {
    assert!(text.get(diagnostic.span()).is_some(), "{diagnostic} is at no place in the text");
    let rendered = diagnostic.render(sources, &RenderOptions::new());
    assert!(
        rendered.contains(&format!(" {} │", diagnostic.line())),
        "the line of {diagnostic} is not drawn:\n{rendered}"
    );
    assert!(
        !rendered.contains(|character: char| character.is_control() && !matches!(character, '\n' | '\t')),
        "{rendered:?}"
    );
}
