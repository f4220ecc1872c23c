//! Tests of the limits and robustness of the JSONPath parser. The RFC's compliance suite, in
//! `tests/json_path_suite.rs`, tests its grammar.

use flowc_vm::{Program, Start, Value};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::{CompileError, Sources, compile};

/// Compiles a flow whose `agent` node extracts with this query, so that the query is also turned into a JSON Schema.
fn compiled(query: &str) -> Result<Program, CompileError> {
    let query = Value::from(query).to_json().unwrap();
    let flow = format!(
        "nodes:
          main: {{type: start, label: Main, next: read}}
          read: {{type: agent, prompts: [{{role: user, content: Hi}}], extract: [{{name: a, jsonPath: {query}}}]}}"
    );
    let mut sources = Sources::new();
    sources.add_flow("app.flow.yaml", &flow);
    compile(&sources).map(|compiled| Program::from_bytes(&compiled.program.to_bytes()).unwrap())
}

#[test]
fn the_deepest_query_can_be_stored() {
    let nested = |depth: usize| format!("${}{}", "[?@.a || @.b && !@".repeat(depth), "]".repeat(depth));
    assert!(compiled(&nested(32)).is_ok());
    for depth in [33, 100_000] {
        assert_eq!(compiled(&nested(depth)).unwrap_err().diagnostics()[0].code(), "limit");
    }
}

#[test]
fn a_long_path_gives_a_schema_that_can_be_sent() {
    let program = compiled(&format!("${}", ".a".repeat(10_000))).unwrap();
    let mut run = program.start("app-Main", Start::new()).unwrap();
    run.advance();
    assert!(run.pending().next().unwrap().payload().get("schema").is_some());
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(9535), failure_persistence: None, ..Config::with_cases(1000) })]

    #[test]
    fn any_text_compiles_or_is_rejected_on_its_line(
        start in proptest::sample::select(vec!["", "$", "$.a[", "$.a[?", "$.a[?match(@,"]),
        pieces in proptest::collection::vec(
            proptest::sample::select(
                r#"$ @ . .. [ ] ? * , : ( ) ! == < && - 0 1 e é 😀 ' " \ \u D83D a count( result"#
                    .split(' ').chain([" ", "\n"]).collect::<Vec<_>>(),
            ),
            0..7,
        ),
    ) {
        if let Err(error) = compiled(&format!("{start}{}", pieces.concat())) {
            prop_assert!(error.diagnostics().iter().all(|diagnostic| diagnostic.line() == 3), "{error}");
        }
    }
}
