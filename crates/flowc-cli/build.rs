//! Finds the manual's page of findings, which `flowc explain` prints.

use std::path::Path;

fn main() {
    // A package holds it in place of the link `findings.md`. A checkout may have no links, as on Windows.
    let is_package = Path::new("Cargo.toml.orig").exists();
    println!(
        "cargo::rustc-env=FINDINGS={}",
        if is_package { "../findings.md" } else { "../../../spec/reference/findings.md" }
    );
    println!("cargo::rerun-if-changed=build.rs");
}
