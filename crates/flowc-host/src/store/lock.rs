//! The lock that the process driving a run holds: a file beside the store, named by the run's number.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use super::{Cause, Store, StoreError};

pub(super) struct Lock {
    _file: File,
    path: PathBuf,
}

impl Lock {
    /// For a run that is over or deleted. Numbers are never used again, so whoever locks it next finds the same.
    pub fn remove(self) {
        // An empty file that is left behind does no harm.
        let _ = fs::remove_file(&self.path);
    }
}

impl Store {
    pub(super) fn lock(&self, number: i64, run: &str) -> Result<Lock, StoreError> {
        self.try_lock(number, run).map_err(|cause| self.error(cause))
    }

    pub(super) fn try_lock(&self, number: i64, run: &str) -> Result<Lock, Cause> {
        let path = self.lock_path(number)?;
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let file = File::options().create(true).append(true).open(&path)?;
        // A listing holds the lock for an instant, to see whether anyone else does.
        for _ in 0..10 {
            match file.try_lock() {
                Ok(()) => return Ok(Lock { _file: file, path }),
                Err(TryLockError::WouldBlock) => thread::sleep(Duration::from_millis(5)),
                Err(TryLockError::Error(error)) => return Err(error.into()),
            }
        }
        Err(Cause::RunTaken(run.to_owned()))
    }

    pub(super) fn is_locked(&self, number: i64) -> bool {
        let file = self.lock_path(number).and_then(File::open);
        file.is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    fn lock_path(&self, number: i64) -> io::Result<PathBuf> {
        let mut folder = fs::canonicalize(&self.0.path)?.into_os_string();
        folder.push("-locks");
        Ok(PathBuf::from(folder).join(number.to_string()))
    }
}
