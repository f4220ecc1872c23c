//! Finds the parts of the manual that are built into the command: the page of findings, which `flowc explain` prints,
//! and the examples, which `flowc new` copies.

use std::path::Path;

fn main() {
    // A package holds them in place of the links `findings.md` and `templates`. A checkout may have no links, as on Windows.
    let is_package = Path::new("Cargo.toml.orig").exists();
    let (findings, examples) = match is_package {
        true => ("../findings.md", "../../templates"),
        false => ("../../../spec/reference/findings.md", "../../../../spec/examples"),
    };
    println!("cargo::rustc-env=FINDINGS={findings}");
    println!("cargo::rustc-env=EXAMPLES={examples}");
    println!("cargo::rerun-if-changed=build.rs");
}
