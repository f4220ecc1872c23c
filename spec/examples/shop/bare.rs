use flowc_vm::{Answer, Event, Object, Program, Start, Status};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let program = Program::from_bytes(&std::fs::read("shop.flowb")?)?;
    let mut run = program.start("Shop-Quote", Start::new().dictionary(Object::from([("sku", "tea".into())])))?;
    let outcome = loop {
        let status = run.advance();
        for event in run.events() {
            // The only request of this flow is for its tool.
            if let Event::Request(request) = event {
                run.answer(request.id(), Answer::result(4.into()))?;
            }
        }
        if let Status::Finished(outcome) = status {
            break outcome;
        }
    };
    assert_eq!(outcome.into_result()?.as_str(), Some("tea costs 4 EUR"));
    Ok(())
}
