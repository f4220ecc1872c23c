//! Checks the examples of `spec/guide/embedding.md`.
//!
//! The Rust examples are compiled into this test and run. The page must also show each example exactly as its file has
//! it. The Python and C examples are run by the tests in `bindings/`.

use std::path::Path;
use std::{env, fs};

mod quote {
    include!("../spec/examples/shop/quote.rs");
    pub const MAIN: fn() -> Result<(), Box<dyn std::error::Error>> = main;
}

mod bare {
    include!("../spec/examples/shop/bare.rs");
    pub const MAIN: fn() -> Result<(), Box<dyn std::error::Error>> = main;
}

const SHOP: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../spec/examples/shop");

#[test]
fn the_rust_examples_run() {
    let folder = tempfile::tempdir().unwrap();
    env::set_current_dir(&folder).unwrap();
    fs::copy(Path::new(SHOP).join("shop.flow.yaml"), "shop.flow.yaml").unwrap();
    let compiled = flowc_compiler::compile(flowc_host::Project::load(&["."]).unwrap().sources()).unwrap();
    assert_eq!(compiled.diagnostics, []);
    fs::write("shop.flowb", compiled.program.to_bytes()).unwrap();
    quote::MAIN().unwrap();
    bare::MAIN().unwrap();
}

#[test]
fn the_page_shows_the_files() {
    for (file, language) in [("quote.py", "python"), ("quote.rs", "rust"), ("bare.rs", "rust"), ("quote.c", "c")] {
        let block = format!("```{language}\n{}```", fs::read_to_string(Path::new(SHOP).join(file)).unwrap());
        assert!(include_str!("../spec/guide/embedding.md").contains(&block), "{file}");
    }
}
