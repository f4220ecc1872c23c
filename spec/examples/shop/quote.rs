use flowc_host::{Host, Project};
use flowc_vm::{Object, Start};

#[derive(serde::Serialize, serde::Deserialize)]
struct Item {
    sku: String,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let program = flowc_compiler::compile(Project::load(&["shop.flow.yaml"])?.sources())?.program;
    let host = Host::new().tool("look_up_price", |item: Item| match item.sku.as_str() {
        "tea" => Ok(4),
        _ => Err("we do not sell that".into()),
    });

    let start = Start::new().dictionary(Object::from_serde(&Item { sku: "tea".into() })?);
    let outcome = host.run(&program, "Shop-Quote", start)?.finished().ok_or("it waits for a person")?;
    assert_eq!(outcome.into_result()?.to_serde::<String>()?, "tea costs 4 EUR");
    Ok(())
}
