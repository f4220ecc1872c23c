//! Makes sure that a run which stops early is in a store, and tells the user how to go on with it.
//!
//! A run with `--store` or `--conversation` is stored from its start. Any other run keeps its history in memory, and is
//! stored here if it has to wait, or if it fails or is interrupted after it got an answer that was not free.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use flowc_host::{Store, StoreError, UnsavedRun};
use flowc_vm::Object;

use crate::exit::CommandError;
use crate::print;

/// One run, and where it is or would be stored.
#[derive(Clone)]
pub struct Recovery {
    run: String,
    store: PathBuf,
    unsaved: Option<UnsavedRun>,
    /// Whether the run has stopped by itself, so that Ctrl-C has nothing left to report. Clones share it.
    is_reported: Arc<AtomicBool>,
}

impl Recovery {
    pub fn of_stored(run: &str, store: &Path) -> Recovery {
        Recovery { run: run.to_owned(), store: store.to_owned(), unsaved: None, is_reported: Arc::default() }
    }

    pub fn of_unsaved(run: &str, unsaved: UnsavedRun) -> Recovery {
        Recovery { unsaved: Some(unsaved), ..Recovery::of_stored(run, Store::DEFAULT_PATH.as_ref()) }
    }

    pub fn run(&self) -> &str {
        &self.run
    }

    /// Stores a run that waits for a person. It is an error if that takes a temporary file, since the run is easily lost there.
    pub fn save_waiting(&self) -> Result<(), CommandError> {
        let (saved, Some(error)) = self.save()? else { return Ok(()) };
        Err(CommandError::usage(format_args!(
            "{error}\nthe run waits for an answer, and is saved in a temporary file instead; continue it with `{}`",
            saved.command("resume")
        )))
    }

    /// Stores a run that has failed or was interrupted, unless it has nothing to lose. Returns where the run is now.
    pub fn save_stopped(&self) -> Option<Recovery> {
        if self.unsaved.as_ref().is_some_and(|unsaved| !unsaved.has_real_answer()) {
            return None;
        }
        match self.save() {
            Ok((saved, None)) => Some(saved),
            Ok((saved, Some(error))) => {
                print::note(format_args!("warning: {error}\nthe run is saved in a temporary file instead"));
                Some(saved)
            }
            Err(error) => {
                print::note(format_args!("error: the run could not be saved: {error}"));
                None
            }
        }
    }

    /// If the store cannot be used, this saves the run in a temporary one, and also returns what was wrong.
    fn save(&self) -> Result<(Recovery, Option<StoreError>), StoreError> {
        let save_in = |path: &Path| self.unsaved.iter().try_for_each(|unsaved| unsaved.save(&Store::at(path)));
        let Err(error) = save_in(&self.store) else { return Ok((self.clone(), None)) };
        let temporary = env::temp_dir().join(format!("flowc-{}.db", self.run));
        match save_in(&temporary) {
            Ok(()) => Ok((Recovery::of_stored(&self.run, &temporary), Some(error))),
            Err(_) => Err(error),
        }
    }

    /// Tells the user what can be done about a stored run that has failed, perhaps on a limit.
    pub fn advise_after_failure(&self, is_limit: bool) {
        let (show, retry) = (self.command("show"), self.command("resume") + " --retry");
        let hint = if is_limit { "give it a higher limit" } else { "add `--with PATH` if you have edited the flows" };
        print::note(format_args!(
            "The run is saved, with every answer that it got.\n  To see its steps: {show}\n  To try again:     {retry}   ({hint})"
        ));
    }

    /// Call this once a run that has stopped is saved as need be, before its result is printed.
    pub fn mark_reported(&self) {
        self.is_reported.store(true, Ordering::SeqCst);
    }

    /// Saves the run if it is worth saving, and reports it. This is called on Ctrl-C.
    pub fn report_interrupted(&self) {
        if self.is_reported.load(Ordering::SeqCst) {
            return;
        }
        let Some(saved) = self.save_stopped() else { return };
        let (store, resume) = (saved.store.display(), saved.command("resume"));
        print::note(format_args!("interrupted; the run is in {store}, and `{resume}` continues it"));
        let result = Object::from([("status", "interrupted".into()), ("run", self.run.as_str().into())]);
        print::json(&result.into()).unwrap_or_else(|error| _ = print::error(error));
    }

    /// The command `flowc VERB RUN`, as it must be typed for this run's store.
    pub fn command(&self, verb: &str) -> String {
        let store = self.store.to_string_lossy();
        let flag = ["--store", &store].into_iter().filter(|_| store != Store::DEFAULT_PATH);
        print::shell_command(["flowc", verb, &self.run].into_iter().chain(flag))
    }
}
