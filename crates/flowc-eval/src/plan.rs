//! What an evaluation will run, and the checks that can be made before any of it is paid for.

use std::collections::BTreeSet;
use std::io;

use flowc_compiler::model::{Action, model_of_program};
use flowc_host::batch::Rows;
use flowc_vm::{EntryError, Program};

use crate::baseline::RowKeys;
use crate::excerpt::Excerpt;
use crate::report::Row;
use crate::text::counted;

/// The params that a scorer may declare.
pub(crate) const ROW: &str = "row";
pub(crate) const OUTCOME: &str = "outcome";

/// An error names at most this many columns.
const MAX_LISTED_COLUMNS: usize = 20;

/// A flow, its data and the ways to score it.
pub struct Plan<'a> {
    pub(crate) program: &'a Program,
    pub(crate) entry: &'a str,
    pub(crate) expect: Option<&'a str>,
    pub(crate) scorer: Option<&'a str>,
    /// Whether the scorer can call a model, and so needs a part of the budget.
    pub(crate) has_judge: bool,
    pub(crate) data: Rows,
    pub(crate) rows: Vec<Row>,
    notes: Vec<String>,
}

/// Why an evaluation cannot begin.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PlanError {
    /// An entry that was named does not exist, or the program has none.
    #[error(transparent)]
    Entry(#[from] EntryError),
    /// Any of these entries could be meant.
    #[error("there are several entries to evaluate: {}; name one with --entry", .0.join(", "))]
    SeveralEntries(Vec<String>),
    /// The scorer is the only entry that no flow calls.
    #[error("there is no entry to evaluate apart from the scorer {0}; add its flow file, or name one with --entry")]
    OnlyScorer(String),
    /// The scorer could not see what it is to score.
    #[error("the scorer {0} declares neither `{ROW}` nor `{OUTCOME}` under the `params` of its `start` node")]
    ScorerWithoutParams(String),
    /// The data cannot be read.
    #[error("cannot read the data: {0}")]
    Read(#[from] io::Error),
    /// The data is empty.
    #[error("the data has no rows")]
    NoRows,
    /// No row has an expected result.
    #[error("no row has a value in the column `{column}`; the columns with values are: {}", .columns.join(", "))]
    MissingColumn {
        /// The column of expected results.
        column: String,
        /// Some of the columns that have values.
        columns: Vec<String>,
    },
}

/// Chooses the entry to evaluate: the one that is named, or else the only one that no flow calls, apart from the scorer.
pub fn choose_entry<'a>(program: &'a Program, name: Option<&str>, scorer: Option<&str>) -> Result<&'a str, PlanError> {
    if let Some(scorer) = scorer {
        program.choose_entry(Some(scorer))?;
        if !program.params(scorer).any(|param| param == ROW || param == OUTCOME) {
            return Err(PlanError::ScorerWithoutParams(scorer.to_owned()));
        }
    }
    let mut candidates = match program.choose_entry(name) {
        Ok(entry) if name.is_some() => return Ok(entry),
        Ok(entry) => vec![entry.to_owned()],
        Err(EntryError::Several(entries)) => entries,
        Err(error) => return Err(error.into()),
    };
    candidates.retain(|entry| Some(entry.as_str()) != scorer);
    match &candidates[..] {
        [] => Err(PlanError::OnlyScorer(scorer.unwrap_or_default().to_owned())),
        [only] => Ok(program.choose_entry(Some(only))?),
        _ => Err(PlanError::SeveralEntries(candidates)),
    }
}

impl<'a> Plan<'a> {
    /// Reads the data to its end. `entry` comes from [`choose_entry`], and `expect` is the column of expected results.
    pub fn new(
        program: &'a Program,
        entry: &'a str,
        mut data: Rows,
        expect: Option<&'a str>,
        scorer: Option<&'a str>,
    ) -> Result<Plan<'a>, PlanError> {
        let (mut rows, mut keys, mut columns) = (Vec::new(), RowKeys::default(), BTreeSet::new());
        data.try_clone()?.for_each(|line, mut fields| {
            let expected = expect.and_then(|column| fields.remove(column)).filter(|value| !value.is_null());
            let room = MAX_LISTED_COLUMNS.saturating_sub(columns.len());
            columns.extend(fields.iter().take(room).map(|(name, _)| name.to_owned()));
            let (key, input) = (keys.next(&fields), Excerpt::of(&fields.into()));
            rows.push(Row { key, line, input, expected: expected.as_ref().map(Excerpt::of) });
        })?;
        if rows.is_empty() {
            return Err(PlanError::NoRows);
        }
        let mut notes = data.notes().to_vec();
        if let Some(column) = expect {
            match rows.iter().filter(|row| row.expected.is_none()).count() {
                0 => {}
                all if all == rows.len() => {
                    return Err(PlanError::MissingColumn { column: column.into(), columns: Vec::from_iter(columns) });
                }
                some => notes.push(format!(
                    "`{column}` is empty in {}, where only an empty result matches",
                    counted(some, "row")
                )),
            }
            if !data.withhold(column, program, entry) {
                notes.push(format!("{entry} declares `{column}` as an input, so it can see the expected results"));
            }
        }
        let has_judge = scorer.is_some_and(|scorer| may_call_model(program, scorer));
        Ok(Plan { program, entry, expect, scorer, has_judge, data, rows, notes })
    }

    /// What the user should be told about the data before the evaluation begins.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The names of the data's columns, if it is a table.
    pub fn columns(&self) -> Vec<String> {
        self.data.columns()
    }
}

/// Whether a run of `entry` can reach an `agent` node.
fn may_call_model(program: &Program, entry: &str) -> bool {
    let Some(model) = model_of_program(program) else { return true };
    let mut pending = Vec::from_iter(model.entries.iter().filter(|found| found.name == entry).map(|found| found.start));
    let mut reached = BTreeSet::new();
    while let Some(index) = pending.pop() {
        if reached.insert(index) {
            let node = &model.nodes[index];
            pending.extend(
                node.successors.iter().copied().chain(node.calls.iter().map(|&call| model.entries[call].start)),
            );
        }
    }
    reached.into_iter().any(|index| matches!(model.nodes[index].action, Action::Agent))
}
