//! Reads the rows of a batch from CSV, TSV and JSON, and writes its results as CSV.
//!
//! Whatever the format, [`Rows`] gives each row as the text of one JSON object. The row of a table is an object of its
//! cells, which are all text. A [`RowParser`] then turns that text into a run's input. The two steps are apart so that
//! one thread can read while many parse, and so that a row can be copied, hashed or put in a temporary file as bytes.
//!
//! | Module | Job |
//! |---|---|
//! | `rows`, `block` | Chooses a reader by the file's name, and hands out its rows in blocks |
//! | `json` | Reads JSON Lines and JSON arrays |
//! | `table` | Reads CSV and TSV as spreadsheets save them |
//! | `parser` | Turns a row into a run's input |
//! | `writer` | Writes results as CSV or TSV |
//!
//! Most programs use this crate through `flowc_host::batch`.

mod block;
mod json;
mod parser;
mod rows;
mod table;
mod writer;

pub use self::block::{Block, Row, RowError};
pub use self::parser::{RowParser, hash_fields};
pub use self::rows::Rows;
pub use self::table::numbers::{AmbiguousNumber, DecimalMark};
pub use self::writer::TableWriter;
