//! What the user is told about a behaviour that did not carry over.

use std::fmt;

/// How much a [`Remark`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rank {
    /// The builder's project is incomplete or invalid here.
    Broken,
    /// A feature of the builder is missing.
    Lost,
    /// The two engines differ, but only for some data.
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

/// One behaviour that did not carry over.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Remark {
    /// How much it matters.
    pub rank: Rank,
    /// The file that was written or, if there is none, the one that was read.
    pub file: String,
    /// The node's id in that file, and its id in the builder.
    pub node: Option<(String, String)>,
    /// What differs.
    pub message: String,
}

impl Remark {
    pub(crate) fn of_file(rank: Rank, file: &str, message: impl Into<String>) -> Remark {
        Remark { rank, file: file.to_owned(), node: None, message: message.into() }
    }
}

/// "`a`, `b`".
pub(crate) fn listed(names: impl IntoIterator<Item = impl fmt::Display>) -> String {
    names.into_iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}
