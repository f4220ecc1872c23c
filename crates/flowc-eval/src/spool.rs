//! Keeps the whole results of one batch in a temporary file, for the scorer and for the output.
//!
//! Each result takes two lines of JSON: the row's fields, and then its outcome. The file has no name, so the system
//! removes it however the process ends.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Write};

use flowc_system::shared_file::SharedFile;
use flowc_vm::{Object, Value};

/// The file while it is written.
pub struct SpoolWriter(BufWriter<File>);

/// The file once it is complete.
pub struct Spool(SharedFile);

impl SpoolWriter {
    pub fn new() -> io::Result<SpoolWriter> {
        Ok(SpoolWriter(BufWriter::new(tempfile::tempfile()?)))
    }

    /// `outcome` is JSON on one line.
    pub fn push(&mut self, fields: &Object, outcome: &[u8]) -> io::Result<()> {
        serde_json::to_writer(&mut self.0, fields)?;
        [b"\n", outcome, b"\n"].into_iter().try_for_each(|part| self.0.write_all(part))
    }

    pub fn finish(self) -> io::Result<Spool> {
        Ok(Spool(SharedFile::new(self.0.into_inner()?)))
    }
}

impl Spool {
    /// The fields and the outcome of each row, from the first. One that is too large to be read back is empty.
    pub fn read(&self) -> impl Iterator<Item = io::Result<(Object, Object)>> + Send + use<> {
        let parse =
            |line: String| Value::from_wrapped_json(&line).ok().and_then(Value::into_object).unwrap_or_default();
        let lines = BufReader::new(self.0.read_from(0)).lines();
        let mut objects = lines.map(move |line| line.map(parse));
        std::iter::from_fn(move || {
            let (fields, outcome) = (objects.next()?, objects.next()?);
            Some(fields.and_then(|fields| Ok((fields, outcome?))))
        })
    }
}
