//! Runs the JSONPath Compliance Test Suite through the whole pipeline: each selector is a flow's `jsonPath`.

use flowc_compiler::{CompileError, Sources, compile};
use flowc_vm::{Failure, Program, Start, Status, Value};

const SUITE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/suites/jsonpath/cts.json");

const FLOW: &str = r#"
nodes:
  main: {type: start, label: Main, input: [{name: document}], next: query}
  query: {type: runFlow, flowName: suite-Document, next: done, extract: [{name: found, jsonPath: SELECTOR}]}
  done: {type: end, return: "{ found }"}
  document: {type: start, label: Document, next: give}
  give: {type: end, return: "${dictionary.document}"}
"#;

#[test]
#[ignore = "needs ../shared; .ci/run runs it"]
#[allow(clippy::disallowed_methods)]
fn the_compliance_suite_passes() {
    let suite = std::fs::read_to_string(SUITE).unwrap_or_else(|error| panic!("{SUITE}: {error}"));
    let suite = Value::from_json(&suite).unwrap();
    let cases = suite.get("tests").and_then(Value::as_array).unwrap();
    assert!(cases.len() >= 703, "the suite has only {} cases", cases.len());
    let failures: Vec<String> = cases
        .iter()
        .filter_map(|case| Some(format!("{:?}: {}", case.get("selector").unwrap(), check(case).err()?)))
        .collect();
    assert!(failures.is_empty(), "{} of {} cases fail:\n{}", failures.len(), cases.len(), failures.join("\n"));
}

#[derive(Debug, thiserror::Error)]
enum CaseFailure {
    #[error("it is invalid, but compiles")]
    Accepted,
    #[error("it is rejected for another reason: {0}")]
    WrongError(CompileError),
    #[error("it is valid, but does not compile: {0}")]
    Rejected(CompileError),
    #[error("the run does not finish")]
    Unfinished,
    #[error("the run fails: {0}")]
    Failed(Box<Failure>),
    #[error("it gives {found:?}, not {expected:?}")]
    WrongResult { found: Value, expected: Vec<Value> },
}

fn check(case: &Value) -> Result<(), CaseFailure> {
    let selector = case.get("selector").unwrap();
    let flow = FLOW.replace("SELECTOR", &selector.to_json().unwrap().replace('\u{7f}', "\\u007f"));
    let mut sources = Sources::new();
    sources.add_flow("suite.flow.yaml", &flow);
    let compiled = match (compile(&sources), case.get("invalid_selector").is_some()) {
        (Ok(compiled), false) => compiled,
        (Ok(_), true) => return Err(CaseFailure::Accepted),
        (Err(error), true) => {
            let inside = FLOW.find("SELECTOR").unwrap() + 1..flow.rfind("\"}]}").unwrap();
            return match error.diagnostics() {
                [only] if only.code() == "syntax" && inside.contains(&only.span().start) => Ok(()),
                _ => Err(CaseFailure::WrongError(error)),
            };
        }
        (Err(error), false) => return Err(CaseFailure::Rejected(error)),
    };

    let program = Program::from_bytes(&compiled.program.to_bytes()).unwrap();
    let input = [("document", case.get("document").unwrap().clone())].into_iter().collect();
    let Status::Finished(outcome) = program.start("suite-Main", Start::new().dictionary(input)).unwrap().advance()
    else {
        return Err(CaseFailure::Unfinished);
    };
    let found = outcome.result().map_err(|failure| CaseFailure::Failed(Box::new(failure.clone())))?;

    // Where the RFC leaves the order open, the suite lists every right answer.
    let lists = case.get("result").map(std::slice::from_ref).or_else(|| case.get("results")?.as_array()).unwrap();
    let is_right = |list: &Value| match list.as_array().unwrap() {
        _ if !is_singular(selector.as_str().unwrap()) => found == list,
        [] => found.is_null(),
        [only] => found == only,
        _ => false,
    };
    if lists.iter().any(is_right) {
        Ok(())
    } else {
        Err(CaseFailure::WrongResult { found: found.clone(), expected: lists.to_vec() })
    }
}

/// Whether a query selects at most one value. This is decided from its text, so that it does not rely on the parser
/// under test.
fn is_singular(selector: &str) -> bool {
    let mut unquoted = String::new();
    let mut characters = selector.chars();
    while let Some(character) = characters.next() {
        unquoted.push(character);
        if matches!(character, '\'' | '"') {
            while let Some(inner) = characters.next().filter(|inner| *inner != character) {
                if inner == '\\' {
                    characters.next();
                }
            }
        }
    }
    !unquoted.contains(['*', '?', ':', ',']) && !unquoted.contains("..")
}
