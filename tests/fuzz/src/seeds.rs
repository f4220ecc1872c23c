//! Seed inputs for the text targets.
//!
//! The seeds are the flow files of the conformance suite, the fixtures and the manual's examples, and the fields inside
//! them. New language features therefore reach the fuzzer as soon as they have a conformance case.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use flowc_compiler::data::read_data;
use flowc_vm::{Value, View};
use walkdir::WalkDir;

/// The text of every flow file, those inside test cases included.
pub(crate) static FLOWS: LazyLock<BTreeSet<String>> = LazyLock::new(|| {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let folders = ["tests/conformance", "tests/fixtures", "tests/fuzz/regressions/document", "spec/examples"];
    let files = folders.map(|folder| WalkDir::new(root.join(folder)));
    let mut flows = BTreeSet::new();
    for file in files.into_iter().flatten().flatten() {
        let (name, Ok(text)) = (file.file_name().to_string_lossy(), fs::read_to_string(file.path())) else { continue };
        if name.ends_with(".test.yaml") {
            flows.extend(fields(&text).into_iter().filter(|(key, _)| key.contains(".flow.")).map(|(_, text)| text));
        } else if name.contains(".flow.") {
            flows.insert(text);
        }
    }
    flows
});

/// Returns each string in a YAML document, with the nearest key above it.
fn fields(document: &str) -> Vec<(String, String)> {
    let mut found = Vec::new();
    let mut open = vec![(String::new(), read_data("seed.yaml", document).unwrap_or(Value::NULL))];
    while let Some((key, value)) = open.pop() {
        match value.view() {
            View::Text(text) => found.push((key, text.to_owned())),
            View::Array(items) => open.extend(items.iter().map(|item| (key.clone(), item.clone()))),
            View::Object(object) => open.extend(object.iter().map(|(key, value)| (key.to_owned(), value.clone()))),
            _ => {}
        }
    }
    found
}

fn texts(choose: impl for<'a> Fn(&str, &'a str) -> Option<&'a str>) -> Vec<Vec<u8>> {
    let fields = FLOWS.iter().flat_map(|flow| fields(flow));
    let chosen: BTreeSet<Vec<u8>> = fields.filter_map(|(key, text)| Some(choose(&key, &text)?.into())).collect();
    chosen.into_iter().collect()
}

pub(crate) fn documents() -> Vec<Vec<u8>> {
    let as_json = FLOWS.iter().step_by(8).filter_map(|flow| read_data("seed.yaml", flow).ok()?.to_json_pretty().ok());
    FLOWS.iter().cloned().chain(as_json).map(String::into_bytes).collect()
}

pub(crate) fn templates() -> Vec<Vec<u8>> {
    texts(|_, text| (text.contains(['$', '{']) || text.starts_with("dictionary.")).then_some(text))
}

pub(crate) fn conditions() -> Vec<Vec<u8>> {
    texts(|key, text| matches!(key, "expression" | "when").then_some(text))
}

pub(crate) fn expressions() -> Vec<Vec<u8>> {
    texts(|_, text| {
        Some(text.strip_prefix('{')?.strip_suffix('}')?.trim_start_matches('{').trim_end_matches('}').trim())
    })
}

pub(crate) fn json_paths() -> Vec<Vec<u8>> {
    texts(|key, text| (key == "jsonPath").then_some(text))
}
