//! Remarks: the importer's diagnostics.
//!
//! A remark tells the user that something will not behave as it did in the builder until they change it. It never
//! stops the import. The command prints each remark, and the translation also writes it as a comment in the output file. The manual and the
//! command's output use the same word.

use std::fmt;

/// The severity of a [`Remark`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rank {
    /// The builder's project is incomplete or invalid here, or no run of the imported one can work.
    Broken,
    /// flowc lacks a feature of the builder.
    Lost,
    /// The translation runs, but may not do what its author meant.
    Differs,
}

impl fmt::Display for Rank {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Rank::Broken => "broken",
            Rank::Lost => "lost",
            Rank::Differs => "differs",
        })
    }
}

/// One behaviour of the builder's project that the translation does not preserve.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Remark {
    /// The severity.
    pub rank: Rank,
    /// The output file or, if there is none, the input file.
    pub file: String,
    /// The node's id in that file, and its id in the builder. A tool has its name there instead.
    pub node: Option<(String, String)>,
    /// A description of the difference.
    pub message: String,
}

impl Remark {
    pub(crate) fn of_file(rank: Rank, file: &str, message: impl Into<String>) -> Remark {
        Remark { rank, file: file.to_owned(), node: None, message: message.into() }
    }
}

/// Formats names as "`a`, `b`".
pub(crate) fn listed(names: impl IntoIterator<Item = impl fmt::Display>) -> String {
    names.into_iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}
