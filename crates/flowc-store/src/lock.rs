//! The lock that a process holds while it drives a run or a batch.
//!
//! It is a file in a folder beside the store, named by the run's number. The system releases it if the process dies. The
//! file's modification time also records when the run's latest commit ended.

use std::fmt::Display;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, SystemTime};

use crate::database::Store;
use crate::error::{Cause, StoreError};

pub(super) struct Lock {
    file: File,
    path: PathBuf,
}

impl Lock {
    /// Records that a commit has just ended. The row's own time is taken before the wait for the disk.
    pub fn record_commit(&self) {
        // A length of 1 marks the time as that of a commit, and not of the file's creation. On failure, the row's time is used.
        let _ = self.file.set_len(1).and_then(|()| self.file.set_modified(SystemTime::now()));
    }

    /// Removes the lock of a run that is done or deleted. Its number is never used again, so whoever takes the lock next
    /// finds the run done or deleted too.
    pub fn remove(self) {
        // A file that is left behind does no harm.
        let _ = fs::remove_file(&self.path);
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing the file is not enough, because a process that was forked meanwhile has it open too.
        let _ = self.file.unlock();
    }
}

impl Store {
    pub(super) fn lock(&self, number: i64, run: &str) -> Result<Lock, StoreError> {
        self.try_lock(number, run).map_err(|cause| self.error(cause))
    }

    pub(super) fn try_lock(&self, number: i64, run: &str) -> Result<Lock, Cause> {
        self.lock_file(number)?.ok_or_else(|| Cause::RunTaken(run.to_owned()))
    }

    pub(super) fn lock_batch(&self, id: &str) -> Result<Lock, Cause> {
        self.lock_file(format_args!("batch-{:x}", xxhash_rust::xxh3::xxh3_64(id.as_bytes())))?.ok_or(Cause::BatchTaken)
    }

    /// Returns `None` if another process has the lock.
    fn lock_file(&self, name: impl Display) -> io::Result<Option<Lock>> {
        let path = self.lock_path(name)?;
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let file = File::options().create(true).append(true).open(&path)?;
        // A listing holds the lock for an instant, to see whether anyone else does.
        for _ in 0..10 {
            match file.try_lock() {
                Ok(()) => return Ok(Some(Lock { file, path })),
                Err(TryLockError::WouldBlock) => thread::sleep(Duration::from_millis(5)),
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
        Ok(None)
    }

    /// When a run's latest commit ended, if that was [recorded](Lock::record_commit).
    pub(super) fn latest_commit(&self, number: i64) -> Option<SystemTime> {
        fs::metadata(self.lock_path(number).ok()?).ok().filter(|file| file.len() > 0)?.modified().ok()
    }

    /// Removes the lock file of a run that has been deleted, if it has one.
    pub(super) fn remove_lock(&self, number: i64) {
        // A file that is left behind does no harm.
        let _ = self.lock_path(number).and_then(fs::remove_file);
    }

    pub(super) fn is_locked(&self, number: i64) -> bool {
        let file = self.lock_path(number).and_then(File::open);
        file.is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    fn lock_path(&self, name: impl Display) -> io::Result<PathBuf> {
        let mut folder = fs::canonicalize(self.path())?.into_os_string();
        folder.push("-locks");
        Ok(PathBuf::from(folder).join(name.to_string()))
    }
}
