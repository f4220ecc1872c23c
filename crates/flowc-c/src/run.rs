//! A run, with the texts and bytes that C has borrowed from it.
//!
//! Each kind of result has its own buffer here, so C never frees one. It stays valid until the same call is made again.

use std::ffi::{CStr, CString};

use flowc_vm::protocol::attachments::check_attachments;
use flowc_vm::{Answer, Event, Outcome, Run, Status, Value};

use crate::error::Error;
use crate::error::FlowcCode::{FlowcErrorInternal, FlowcErrorLimit, FlowcErrorState};
use crate::options;

/// Where flowc_advance stopped.
#[repr(i32)]
#[derive(Clone, Copy)]
pub enum FlowcStatus {
    /// The run is over, done or failed.
    FlowcFinished = 1,
    /// Nothing can happen until a request is answered.
    FlowcWaiting = 2,
    /// It has used its steps, or has many events to hand over. Advance it again.
    FlowcPaused = 3,
}

pub struct BufferedRun {
    run: Run,
    /// The requests that were open when it was restored, until they have been reported.
    reopened: Vec<Event>,
    finished: Option<Outcome>,
    events: CString,
    outcome: CString,
    conversation: CString,
    script: CString,
    snapshot: Vec<u8>,
}

impl BufferedRun {
    pub fn new(run: Run) -> BufferedRun {
        let reopened = run.pending().cloned().map(Event::Request).collect();
        let [events, outcome, conversation, script] = Default::default();
        BufferedRun { run, reopened, finished: None, events, outcome, conversation, script, snapshot: Vec::new() }
    }

    pub fn advance(&mut self, steps: u64) -> FlowcStatus {
        match self.run.advance_by(if steps == 0 { u64::MAX } else { steps }) {
            Status::Finished(outcome) => {
                self.finished = Some(outcome);
                FlowcStatus::FlowcFinished
            }
            Status::Waiting => FlowcStatus::FlowcWaiting,
            _ => FlowcStatus::FlowcPaused,
        }
    }

    pub fn events(&mut self) -> Result<&CStr, Error> {
        let events: Value = self.reopened.drain(..).chain(self.run.events()).map(|event| event.to_value()).collect();
        let json = events.to_json().map_err(|error| {
            // Its requests can never be answered now, so it must not wait for them.
            let message = format!("the events cannot be written: {error}");
            self.finished = Some(self.run.stop(&message));
            Error::new(FlowcErrorLimit, message)
        })?;
        store_text(&mut self.events, json)
    }

    pub fn answer(&mut self, id: &str, answer: &str) -> Result<(), Error> {
        let id = id.parse().map_err(|_| Error::argument(format_args!("{id:?} is not the id of a request")))?;
        let answer = Answer::from_value(&options::json(answer, "answer")?).map_err(Error::argument)?;
        check_attachments(answer.attachments()).map_err(Error::argument)?;
        self.run.answer(id, answer).map_err(|error| Error::new(FlowcErrorState, error))?;
        self.reopened.retain(|event| !matches!(event, Event::Request(request) if request.id() == id));
        Ok(())
    }

    pub fn outcome(&mut self) -> Result<&CStr, Error> {
        let mut json = Vec::new();
        // One that is too large is written as that failure.
        let _ = self.finished()?.write_json(&mut json);
        store_text(&mut self.outcome, json)
    }

    pub fn conversation(&mut self) -> Result<&CStr, Error> {
        // serde_json keeps `1.0` a float, which the output format does not.
        let json = serde_json::to_vec(&self.finished()?.conversation());
        store_text(&mut self.conversation, json.map_err(|error| Error::new(FlowcErrorLimit, error))?)
    }

    pub fn script(&mut self, module: &str) -> Result<&CStr, Error> {
        let source = self.run.program().script(module);
        let source = source.ok_or_else(|| Error::argument(format_args!("the program has no module {module:?}")))?;
        store_text(&mut self.script, Value::from(source).to_json().map_err(|error| Error::new(FlowcErrorLimit, error))?)
    }

    pub fn snapshot(&mut self) -> &[u8] {
        self.snapshot = self.run.snapshot();
        &self.snapshot
    }

    fn finished(&self) -> Result<&Outcome, Error> {
        self.finished.as_ref().ok_or_else(|| Error::new(FlowcErrorState, "flowc_advance has not finished the run"))
    }
}

fn store_text(place: &mut CString, json: impl Into<Vec<u8>>) -> Result<&CStr, Error> {
    *place = CString::new(json).map_err(|_| Error::new(FlowcErrorInternal, "JSON holds a NUL"))?;
    Ok(place)
}
