//! What flowc needs from the operating system: the clock and time zones, files, and threads for work that blocks.
//!
//! `flowc-runtime` does none of these things itself. The crates that do real work share them from here.

pub mod attachments;
pub mod clock;
pub mod files;
pub mod open_files;
pub mod shared_file;
pub mod thread_pool;
