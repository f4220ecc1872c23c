//! Writes the file of `flowc run --trace`, with one line of JSON for each observation.
//!
//! A file value recurs in every request to a model. So its content is written once, in an event `file`, and the other
//! events have its digest instead.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use flowc_host::{Activity, Observation};
use flowc_runtime::with_file_digests;
use flowc_system::files::open_private;
use flowc_vm::{Object, Value};

use crate::exit::CommandError;

#[derive(Clone)]
pub struct Trace {
    path: PathBuf,
    /// The first error ends the trace and is kept for `finish`; the run goes on.
    file: Arc<Mutex<io::Result<BufWriter<File>>>>,
    /// The digests of the file values whose contents have been written.
    digests: Arc<Mutex<HashSet<String>>>,
}

impl Trace {
    pub fn create(path: &Path) -> Result<Trace, CommandError> {
        let file = open_private(path, File::options().write(true).create(true).truncate(true))
            .map_err(|error| unwritable(path, &error))?;
        Ok(Trace {
            path: path.to_owned(),
            file: Arc::new(Mutex::new(Ok(BufWriter::new(file)))),
            digests: Arc::default(),
        })
    }

    pub fn write(&self, observation: &Observation<'_>) {
        let event =
            with_file_digests(&observation.to_value(), |digest, data| self.write_once(observation, digest, data));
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

    fn write_once(&self, observation: &Observation<'_>, digest: &str, data: &str) {
        // The lock is held until the line is written, so that no other run's event can refer to the content before that.
        let mut digests = self.digests.lock().unwrap_or_else(PoisonError::into_inner);
        if digests.insert(digest.to_owned()) {
            let event = Value::from(Object::from([
                ("event", "file".into()),
                ("run", observation.run().into()),
                ("atMs", observation.at_ms().into()),
                ("digest", digest.into()),
                ("data", data.into()),
            ]));
            self.with_file(|file| writeln!(file, "{}", event.to_json().map_err(io::Error::other)?));
        }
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
