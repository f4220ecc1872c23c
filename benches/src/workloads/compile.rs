//! The `compile` and `compile-yaml` workloads: checking and compiling a large project.
//!
//! The project is generated from one template file. Its files call one another as a binary tree.

use anyhow::{Context, Result};
use flowc_compiler::Sources;
use flowc_vm::{Program, Value};
use serde_json::{Value as Json, json};

use super::{Input, Method, Prepared, Size, Workload};
use crate::{flow, rust_baseline};

pub const JSON: Workload = Workload {
    name: "compile",
    unit: "node",
    sizes: &[Size { has_target: true, ..Size::of("nodes", |scale| project(scale.of(FILES))) }],
    method: Method::Passes { prepare: |input| prepare(&input, "json"), rust_baseline: Some(rust_baseline::parse) },
};

pub const YAML: Workload = Workload {
    name: "compile-yaml",
    sizes: &[Size::of("nodes", |scale| project(scale.of(FILES)))],
    method: Method::Passes { prepare: |input| prepare(&input, "yaml"), rust_baseline: Some(rust_baseline::parse) },
    ..JSON
};

const NODES_PER_FILE: usize = 25;
const FILES: usize = 10_000 / NODES_PER_FILE;

/// The text of each file in both formats.
fn project(files: usize) -> Input {
    let yaml = include_str!("../../flows/compile.flow.yaml").split_once('\n').expect("it opens with a comment").1;
    let file = |number: usize| {
        let callee = |child| if child <= files { format!("Desk{child}-Main") } else { format!("Desk{number}-Close") };
        let yaml = yaml.replace("NNN", &number.to_string());
        let yaml = yaml.replace("LEFT", &callee(2 * number)).replace("RIGHT", &callee(2 * number + 1));
        let data = flowc_compiler::data::read_data("desk.yaml", &yaml).expect("the file is YAML");
        json!({"json": serde_json::to_string_pretty(&data).expect("its keys are text"), "yaml": yaml})
    };
    Input { data: (1..=files).map(file).collect(), units: files * NODES_PER_FILE }
}

struct Compile {
    sources: Sources,
    program: Option<Program>,
}

fn prepare(input: &Value, format: &str) -> Result<Box<dyn Prepared>> {
    let mut sources = Sources::new();
    for (index, file) in input.as_array().context("the input is not an array")?.iter().enumerate() {
        let text = file.get(format).and_then(Value::as_str).context("a file has no text")?;
        sources.add_flow(format!("desk{index}.flow.{format}"), text);
    }
    Ok(Box::new(Compile { sources, program: None }))
}

impl Prepared for Compile {
    fn pass(&mut self) -> Result<()> {
        self.program = None;
        self.program = Some(flow::compile(&self.sources)?);
        Ok(())
    }

    /// The names of the entries, sorted.
    fn output(&self) -> Result<Json> {
        let mut entries: Vec<_> = self.program.iter().flat_map(Program::entries).collect();
        entries.sort_unstable();
        Ok(entries.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_project_has_its_nodes_and_no_findings() {
        let files = project(2).data;
        let first: Json = serde_json::from_str(files[0]["json"].as_str().unwrap()).unwrap();
        assert_eq!(first["nodes"].as_object().unwrap().len(), NODES_PER_FILE);
        for workload in [JSON, YAML] {
            assert_eq!(workload.output_for(&files), json!(["Desk1-Close", "Desk1-Main", "Desk2-Close", "Desk2-Main"]));
        }
    }
}
