//! The JSON form of a timeline, which spec/guide/inspect-runs.md describes. Fields that would be empty are left out.

use std::fmt;

use flowc_vm::protocol::{Usage, UsageTotals};
use flowc_vm::{Captured, Completion, Object, Value};

use super::Timeline;
use super::step::{Detail, DetailKind, Exchange, Note, RequestStatus, TimelineStep};

impl Timeline {
    /// The object that `flowc show --format json` prints: `{run, status, entry, …, steps}`.
    pub fn to_value(&self) -> Value {
        let mut fields = self.run_fields();
        fields.insert("steps", self.steps().map(TimelineStep::to_value).collect());
        fields.into()
    }

    /// Writes [`to_value`](Self::to_value) as compact JSON, one step at a time, so the output may be of any size.
    pub fn write_json(&self, output: &mut impl fmt::Write) -> fmt::Result {
        let json = |value: &Value| value.to_json().map_err(|_| fmt::Error);
        output.write_char('{')?;
        for (name, field) in self.run_fields().iter() {
            write!(output, "\"{name}\":{},", json(field)?)?;
        }
        output.write_str("\"steps\":[")?;
        for (index, step) in self.steps().enumerate() {
            write!(output, "{}{}", if index == 0 { "" } else { "," }, json(&step.to_value())?)?;
        }
        output.write_str("]}")
    }

    fn run_fields(&self) -> Object {
        let mut fields = self.summary.as_object().cloned().unwrap_or_default();
        fields.insert("durationMs", self.duration_ms.into());
        for name in ["result", "error", "output", "usage"] {
            insert_some(&mut fields, name, self.outcome.get(name).cloned());
        }
        insert_some(&mut fields, "usage", self.usage_totals().map(UsageTotals::to_value));
        insert_some(&mut fields, "replayError", self.replay_error.as_deref().map(Value::from));
        fields.insert("stepCount", self.step_count().into());
        fields.insert("omittedSteps", self.omitted_steps().into());
        fields.insert("repeatedSends", self.repeated_sends.into());
        let details = self.steps.opening_notes.iter().chain(self.steps().flat_map(|step| &step.details));
        fields.insert("events", details.filter_map(note_value).collect());
        fields
    }
}

impl TimelineStep {
    /// The step as JSON: `{step, flow, node, branch, type, depth, status, atMs, …}`.
    pub fn to_value(&self) -> Value {
        let mut fields = Object::from([
            ("step", self.number.into()),
            ("flow", self.place.flow().into()),
            ("node", self.place.node().into()),
            ("branch", self.branch.into()),
            ("type", self.place.node_type().into()),
            ("depth", (self.depth as u64).into()),
            ("status", self.status().into()),
            ("atMs", self.began_ms.into()),
        ]);
        insert_some(&mut fields, "durationMs", self.duration_ms().map(Value::from));
        insert_some(&mut fields, "parent", self.parent.map(Value::from));
        let [mut requests, mut retries, mut tool_errors, mut output] = [const { Vec::new() }; 4];
        for detail in &self.details {
            match &detail.kind {
                DetailKind::Call { kind, arguments } => {
                    fields.insert("call", kind.name().into());
                    insert_captured(&mut fields, "args", arguments);
                }
                DetailKind::Exchange(exchange) => requests.push(exchange.to_value(Some(detail.at_ms))),
                DetailKind::Retry { attempt, delay_ms, error } => {
                    let retry =
                        [("attempt", (*attempt).into()), ("delayMs", (*delay_ms).into()), ("error", error.to_value())];
                    retries.push(Object::from(retry).into());
                }
                DetailKind::ToolError { tool, error } => {
                    tool_errors.push(Object::from([("tool", tool.as_str().into()), ("error", error.clone())]).into());
                }
                DetailKind::Output(text) => output.push(text.clone()),
                DetailKind::EndOfExchange(_) | DetailKind::Note(_) => {}
            }
        }
        let lists = [("requests", requests), ("retries", retries), ("toolErrors", tool_errors), ("output", output)];
        for (name, list) in lists.into_iter().filter(|(_, list)| !list.is_empty()) {
            fields.insert(name, list.into());
        }
        insert_some(&mut fields, "usage", self.usage_totals().as_ref().map(UsageTotals::to_value));
        match self.completion() {
            Some(Completion::Done(Some(result))) => insert_captured(&mut fields, "result", result),
            Some(Completion::Failed(error)) => fields.insert("error", error.to_value()),
            _ => {}
        }
        Value::from(fields).without_file_data()
    }

    /// The tokens of the step's own requests, if a model reported any.
    pub fn usage(&self) -> Option<Usage> {
        self.usage_totals().as_ref().map(UsageTotals::total)
    }

    /// As [`usage`](Self::usage), with the tokens of each model.
    pub fn usage_totals(&self) -> Option<UsageTotals> {
        let usages = self.details.iter().filter_map(|detail| match &detail.kind {
            DetailKind::Exchange(exchange) => exchange.usage.as_ref(),
            _ => None,
        });
        let mut totals = None::<UsageTotals>;
        usages.for_each(|(model, usage)| totals.get_or_insert_default().add(model.as_deref(), *usage));
        totals
    }
}

impl Exchange {
    fn to_value(&self, asked_ms: Option<i64>) -> Value {
        let status = match self.status {
            RequestStatus::Open => "open",
            RequestStatus::Answered => "answered",
            RequestStatus::TimedOut => "timedOut",
            RequestStatus::Cancelled => "cancelled",
            RequestStatus::Interrupted => "interrupted",
        };
        let mut fields = Object::from([
            ("id", self.id.to_string().into()),
            ("kind", self.kind.name().into()),
            ("attempt", self.attempt.into()),
            ("key", self.key.as_str().into()),
            ("status", status.into()),
        ]);
        insert_some(&mut fields, "purpose", self.role.map(|role| role.name().into()));
        insert_some(&mut fields, "send", (self.send > 1).then(|| self.send.into()));
        insert_some(&mut fields, "atMs", asked_ms.map(Value::from));
        insert_some(&mut fields, "durationMs", self.duration_ms.map(Value::from));
        fields.insert("payload", self.payload.clone());
        insert_some(&mut fields, "answer", self.answer.clone());
        insert_some(&mut fields, "shortened", self.is_shortened.then(|| true.into()));
        fields.into()
    }
}

/// An element of `events`, if the detail is a note.
fn note_value(detail: &Detail) -> Option<Value> {
    let DetailKind::Note(note) = &detail.kind else { return None };
    let text = |text: &String| Value::from(text.as_str());
    let (event, own) = match note {
        Note::NoJournal => ("noJournal", vec![]),
        Note::EarlierStepsLost => ("earlierStepsLost", vec![]),
        Note::EarlierRequest { flow, node, exchange } => {
            ("earlierRequest", vec![("flow", text(flow)), ("node", text(node)), ("request", exchange.to_value(None))])
        }
        Note::Error(error) => ("error", vec![("error", error.clone())]),
        Note::Interruption => ("interruption", vec![]),
        Note::UndoneFailure(error) => ("failure", vec![("error", error.clone())]),
        Note::Retry { has_new_program } => ("retry", vec![("edited", (*has_new_program).into())]),
        Note::Migration => ("migration", vec![]),
        Note::Fork { run } => ("fork", vec![("from", text(run))]),
        Note::Limits => ("limits", vec![]),
    };
    let common = [("event", event.into()), ("afterStep", detail.after_step.into()), ("atMs", detail.at_ms.into())];
    Some(Object::from_iter(common.into_iter().chain(own)).into())
}

fn insert_some(fields: &mut Object, name: &str, value: Option<Value>) {
    value.into_iter().for_each(|value| fields.insert(name, value));
}

fn insert_captured(fields: &mut Object, name: &str, captured: &Captured) {
    match captured {
        Captured::Value(value) => fields.insert(name, value.clone()),
        Captured::Preview(text) => fields.insert(&format!("{name}Preview"), text.as_str().into()),
    }
}
