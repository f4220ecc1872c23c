//! Compiles a flow, runs it on the bare VM, and answers its tool call. Only `flowc-compiler` and `flowc-vm` are used.
//!
//! `cargo run -p flowc-host --example answer_a_tool`

use std::error::Error;

use flowc_compiler::{Sources, compile};
use flowc_vm::{Answer, Event, Object, Request, RequestKind, Start, Status, Value};

const FLOW: &str = r#"
nodes:
  start:
    type: start
    label: Quote
    input: [{name: sku, dataType: string}]
    next: price
  price:
    type: tool
    name: look_up_price
    args:
      sku: ${dictionary.sku}
    next: quote
    onError: sorry
  quote: {type: end, return: "${dictionary.sku} costs {{ result }} EUR"}
  sorry: {type: end, return: "Sorry: {{ exc.message }}"}
"#;

fn main() -> Result<(), Box<dyn Error>> {
    println!("{}", quote("tea")?.to_json()?);
    Ok(())
}

fn quote(sku: &str) -> Result<Value, Box<dyn Error>> {
    let mut sources = Sources::new();
    sources.add_flow("Shop.flow.yaml", FLOW);
    let program = compile(&sources)?.program;

    let input: Object = [("sku", Value::from(sku))].into_iter().collect();
    let mut run = program.start("Shop-Quote", Start::new().dictionary(input))?;
    loop {
        if let Status::Finished(outcome) = run.advance() {
            return Ok(outcome.result().map_err(ToString::to_string)?.clone());
        }
        for event in run.events().collect::<Vec<_>>() {
            if let Event::Request(request) = event {
                run.answer(request.id(), answer(&request))?;
            }
        }
    }
}

fn answer(request: &Request) -> Answer {
    let payload = request.payload();
    if request.kind() != RequestKind::Tool || payload.get("name").and_then(Value::as_str) != Some("look_up_price") {
        return Answer::error("this program serves only look_up_price");
    }
    match payload.get("args").and_then(|args| args.get("sku")).and_then(Value::as_str) {
        Some("tea") => Answer::result(4.into()),
        _ => Answer::error("we do not sell that"),
    }
}

#[test]
fn the_flow_goes_on_with_the_answer_or_the_error() {
    assert_eq!(quote("tea").unwrap().as_str(), Some("tea costs 4 EUR"));
    assert_eq!(quote("gold").unwrap().as_str(), Some("Sorry: we do not sell that"));
}
