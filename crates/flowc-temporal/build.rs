//! Passes on where the SDK keeps the description of Temporal's messages, for `src/replay.rs`.

fn main() {
    let path = std::env::var("DEP_TEMPORALIO_PROTOS_DESCRIPTOR_PATH").expect("temporalio-protos sets it");
    println!("cargo::rustc-env=TEMPORAL_DESCRIPTORS={path}");
    println!("cargo::rerun-if-changed=build.rs");
}
