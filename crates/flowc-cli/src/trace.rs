//! Writes the file of `flowc run --trace`, with one line of JSON for each observation.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use flowc_host::{Activity, Observation};
use flowc_system::files::open_private;
use flowc_vm::Value;

use crate::exit::CommandError;

#[derive(Clone)]
pub struct Trace {
    path: PathBuf,
    /// The first error ends the trace and is kept for `finish`; the run goes on.
    file: Arc<Mutex<io::Result<BufWriter<File>>>>,
}

impl Trace {
    pub fn create(path: &Path) -> Result<Trace, CommandError> {
        let file = open_private(path, File::options().write(true).create(true).truncate(true))
            .map_err(|error| unwritable(path, &error))?;
        Ok(Trace { path: path.to_owned(), file: Arc::new(Mutex::new(Ok(BufWriter::new(file)))) })
    }

    pub fn write(&self, observation: &Observation<'_>) {
        let event = observation.to_value();
        // A payload may be too large to write.
        let line = event.to_json().map_err(io::Error::other).or_else(|error| {
            let mut fields = event.into_object().unwrap_or_default();
            fields.remove("payload").and_then(|_| Value::from(fields).to_json().ok()).ok_or(error)
        });
        // The run may now wait for a long time, and whoever follows the file should see what it waits for.
        let may_wait = matches!(observation.activity(), Activity::Request(_));
        self.with_file(|file| {
            writeln!(file, "{}", line?)?;
            if may_wait { file.flush() } else { Ok(()) }
        });
    }

    pub fn finish(&self) -> Result<(), CommandError> {
        self.with_file(BufWriter::flush);
        let file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.as_ref().map(drop).map_err(|error| unwritable(&self.path, error))
    }

    fn with_file(&self, work: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        if let Ok(Err(error)) = file.as_mut().map(work) {
            *file = Err(error);
        }
    }
}

fn unwritable(path: &Path, error: &io::Error) -> CommandError {
    CommandError::usage(format_args!("{}: cannot be written: {error}", path.display()))
}
