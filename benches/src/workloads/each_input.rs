//! A [`Prepared`] implementation that several workloads share. It runs a flow once for each dictionary of an array, and
//! keeps the results.

use anyhow::{Context, Result};
use flowc_vm::{Object, Value};
use serde_json::Value as Json;

use super::Prepared;
use crate::flow::Flow;

struct EachInput {
    flow: Flow,
    inputs: Vec<Object>,
    results: Vec<Value>,
}

pub fn prepare(flow: Flow, input: &Value) -> Result<Box<dyn Prepared>> {
    let inputs = dictionaries(input)?;
    Ok(Box::new(EachInput { flow, results: vec![Value::NULL; inputs.len()], inputs }))
}

pub fn dictionaries(input: &Value) -> Result<Vec<Object>> {
    let objects = |array: &[Value]| array.iter().map(|element| element.as_object().cloned()).collect();
    input.as_array().and_then(objects).context("the input is not an array of objects")
}

impl Prepared for EachInput {
    fn pass(&mut self) -> Result<()> {
        for (input, result) in self.inputs.iter().zip(&mut self.results) {
            *result = self.flow.call(input.clone())?;
        }
        Ok(())
    }

    fn output(&self) -> Result<Json> {
        Ok(serde_json::to_value(&self.results)?)
    }
}
