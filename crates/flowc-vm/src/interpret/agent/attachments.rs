//! Finds the [files](File) that a model should get: those in a prompt's `attach`, and those in a tool's result.
//!
//! A model cannot read base64 in a text, and would be paid for every character of it. So a file always travels in the
//! `files` of a message, from which each provider builds its own form.

use super::Interpreter;
use crate::error::{Fallible, fault};
use crate::limits::Meter;
use crate::protocol::{File, Message, MessageBuf, key};
use crate::value::Key;
use crate::{Object, Value, View, transcript};

impl Interpreter<'_> {
    /// Adds the value of a prompt's `attach` to its message. `history` is the key of the transcript that the node reads.
    ///
    /// A file that the user has just sent is in the request already, and is not attached a second time.
    pub(super) fn attach(&mut self, prompt: &mut Value, attach: &Value, history: Option<&Key>) -> Fallible<()> {
        let history = history.map_or(&[][..], |key| self.io.transcript(key));
        let current_turn =
            history.get(transcript::last_turn_start(history)).filter(|_| !self.io.context.message.is_null());
        let sent = current_turn.map_or(&[][..], |message| Message::new(message).file_values());
        let mut files = Vec::new();
        for value in attach.as_array().unwrap_or(std::slice::from_ref(attach)).iter().filter(|value| !value.is_null()) {
            self.meter.charge(1 + sent.len())?;
            let Some(file) = File::read(value) else {
                let found = value.description();
                return Err(fault!(
                    Type,
                    "attach takes a file, which is {{name, mediaType, data}}, or a list of files, but got {found}"
                ));
            };
            if !sent.iter().any(|sent| File::read(sent) == Some(file)) {
                files.push(File::share(value));
            }
        }
        self.meter.record_allocation(256 * files.len());
        *prompt = MessageBuf::from(Message::new(prompt)).with_files(files).into();
        Ok(())
    }
}

/// Moves the files in a tool's result to `files`. Returns the result without their data, or `None` if it has no file.
pub(super) fn take_files(result: &Value, files: &mut Vec<Value>, meter: &mut Meter) -> Fallible<Option<Value>> {
    meter.charge(1)?;
    if File::read(result).is_some() {
        files.push(File::share(result));
        let mut described = result.clone();
        described.object_mut().remove(key::DATA);
        return Ok(Some(described));
    }
    let count = files.len();
    let mut without_files = |part: &Value| Ok(take_files(part, files, meter)?.unwrap_or_else(|| part.clone()));
    let rebuilt: Value = match result.view() {
        View::Array(items) => items.iter().map(without_files).collect::<Fallible<_>>()?,
        View::Object(fields) => {
            fields.iter().map(|(name, part)| Ok((name, without_files(part)?))).collect::<Fallible<Object>>()?.into()
        }
        _ => return Ok(None),
    };
    Ok((files.len() > count).then_some(rebuilt))
}
