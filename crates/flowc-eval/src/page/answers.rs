//! The table of answers: one line for each row of the data, with the variants side by side.
//!
//! A browser cannot lay out 50,000 lines quickly. So only the first page of them is in the table. The rest is the same
//! markup inside a `script` element of type `text/plain`, which the browser keeps as one string. No data can end that
//! element, because each `<` in the data is escaped. The page's script moves lines from there into the table, and uses
//! their classes to filter them.

use std::collections::BTreeSet;
use std::io::{self, Write};

use flowc_vm::Value;

use super::Column;
use super::markup::Text;
use crate::excerpt::{Excerpt, as_text};
use crate::report::{Report, Row, RowScores, Run, Status};
use crate::statistics::is_below;
use crate::text::{decimal, duration};

const PAGE_SIZE: usize = 50;

/// The class of the lines that each filter shows, and its label.
const FILTERS: [(&str, &str); 5] = [
    ("worse", "Worse than the baseline"),
    ("differs", "Scores differ between variants"),
    ("unsteady", "Scores differ between repeats"),
    ("missed", "A score is false or 0"),
    ("failed", "Failed or not scored"),
];

pub fn write(page: &mut impl Write, report: &Report, columns: &[Column<'_>]) -> io::Result<()> {
    let comparisons = report.variants.iter().filter_map(|variant| variant.baseline.as_ref());
    let worse = BTreeSet::from_iter(comparisons.flat_map(|comparison| &comparison.worse).map(|worse| worse.row));
    let results = |index: usize| {
        Vec::from_iter(columns.iter().map(|column| match column.baseline {
            Some(baseline) => baseline.result(column.variant, &report.rows[index].key),
            None => column.variant.results.get(index),
        }))
    };
    let filters =
        Vec::from_iter((0..report.rows.len()).map(|index| filters_of(&results(index), worse.contains(&index))));

    write_controls(page, &filters)?;
    write!(page, r#"<table id="answers" data-page-size="{PAGE_SIZE}"><thead><tr><th>Line</th><th>Input</th>"#)?;
    columns.iter().try_for_each(|column| write!(page, "<th>{}</th>", column.label()))?;
    writeln!(page, "</tr></thead><tbody>")?;
    let mut lines = report.rows.iter().enumerate();
    for (index, row) in lines.by_ref().take(PAGE_SIZE) {
        write_line(page, row, &results(index), filters[index])?;
    }
    write!(page, "</tbody></table>\n<script type=\"text/plain\" id=\"more\">")?;
    lines.try_for_each(|(index, row)| write_line(page, row, &results(index), filters[index]))?;
    writeln!(page, "</script>")?;
    if report.rows.len() > PAGE_SIZE {
        writeln!(page, "<noscript><p>Allow scripts to see the rows after the first {PAGE_SIZE}.</p></noscript>")?;
    }
    // In a narrow window the columns are stacked, and each cell needs its own heading.
    write!(page, "<template id=\"labels\">{}</template>", String::from_iter(columns.iter().map(Column::label)))
}

/// Whether each of [`FILTERS`] shows a row.
fn filters_of(results: &[Option<&RowScores>], is_worse: bool) -> [bool; FILTERS.len()] {
    let results = || results.iter().flatten();
    let runs = || results().flat_map(|result| &result.runs);
    let has_higher =
        |name: &str, score: f64| results().filter_map(|other| other.score(name)).any(|other| is_below(score, other));
    let scores =
        || results().flat_map(|result| result.scores.iter()).filter_map(|(name, score)| Some((name, score.as_f64()?)));
    let is_unsteady = |result: &&RowScores| {
        let mut ran = result.runs.iter().filter(|run| run.status != Status::NotRun);
        ran.next().is_some_and(|first| ran.any(|run| run.scores != first.scores))
    };
    let has_zero = |run: &Run| run.scores.iter().any(|(_, score)| crate::scores::number(score) == Some(0.0));
    [
        is_worse,
        scores().any(|(name, score)| has_higher(name, score)),
        results().any(is_unsteady),
        scores().any(|(_, score)| score == 0.0) || runs().any(has_zero),
        runs().any(|run| run.status != Status::Done || run.scorer_error.is_some()),
    ]
}

fn write_controls(page: &mut impl Write, filters: &[[bool; FILTERS.len()]]) -> io::Result<()> {
    writeln!(page, "<h2 id=\"answers-heading\">Answers</h2>\n<div id=\"controls\" hidden>")?;
    write!(
        page,
        r#"<select id="filter" aria-label="Rows to show"><option value="">All rows ({})</option>"#,
        filters.len()
    )?;
    for (index, (class, label)) in FILTERS.iter().enumerate() {
        match filters.iter().filter(|row| row[index]).count() {
            0 => {}
            count => write!(page, r#"<option value="{class}">{label} ({count})</option>"#)?,
        }
    }
    writeln!(
        page,
        r#"</select>
<input id="search" type="search" placeholder="Search inputs and answers" aria-label="Search inputs and answers">
<span class="pager"><output id="position"></output>
<button id="previous">Previous</button><button id="next">Next</button></span></div>"#
    )
}

fn write_line(
    page: &mut impl Write,
    row: &Row,
    results: &[Option<&RowScores>],
    filters: [bool; FILTERS.len()],
) -> io::Result<()> {
    let classes = FILTERS.iter().zip(filters).filter(|(_, applies)| *applies).map(|((class, _), _)| *class);
    write!(page, r#"<tr class="{}"><th>{}</th><td>"#, Vec::from_iter(classes).join(" "), row.line)?;
    write_value(page, &row.input.value())?;
    if let Some(expected) = &row.expected {
        write!(page, r#"<p class="expected"><i>expected</i> {}</p>"#, Text(&as_text(&expected.value())))?;
    }
    for result in results {
        write!(page, "</td><td>")?;
        match result {
            Some(result) => write_runs(page, &result.runs)?,
            None => write!(page, r#"<p class="hint">Not in the baseline</p>"#)?,
        }
    }
    write!(page, "</td></tr>")
}

/// Repeats that gave the same answer and got the same scores are shown once.
fn write_runs(page: &mut impl Write, runs: &[Run]) -> io::Result<()> {
    let mut groups = Vec::<(Vec<u8>, usize)>::new();
    for run in runs {
        let mut markup = Vec::new();
        write_run(&mut markup, run)?;
        match groups.iter_mut().find(|(other, _)| *other == markup) {
            Some((_, count)) => *count += 1,
            None => groups.push((markup, 1)),
        }
    }
    for (markup, count) in groups {
        write!(page, "<div>")?;
        match (runs, count) {
            ([Run { ms: Some(ms), .. }], _) => write!(page, "<small>{}</small>", duration(*ms))?,
            ([_], _) => {}
            _ => write!(page, "<small>{count} of {} runs</small>", runs.len())?,
        }
        page.write_all(&markup)?;
        write!(page, "</div>")?;
    }
    Ok(())
}

fn write_run(page: &mut impl Write, run: &Run) -> io::Result<()> {
    for (name, score) in run.scores.iter() {
        match (score.as_bool(), score.as_i64()) {
            (Some(true), _) => write!(page, r#"<b class="good">✓ {}</b>"#, Text(name))?,
            (Some(false), _) => write!(page, r#"<b class="bad">✗ {}</b>"#, Text(name))?,
            (_, Some(integer)) => write!(page, "<b>{} {integer}</b>", Text(name))?,
            _ => write!(page, "<b>{} {}</b>", Text(name), decimal(score.as_f64().unwrap_or_default()))?,
        }
    }
    match run.status {
        Status::Done => write_value(page, &run.result.as_ref().map(Excerpt::value).unwrap_or_default())?,
        Status::Failed => write!(
            page,
            r#"<b class="bad">failed</b><p class="bad">{}</p>"#,
            Text(run.error.as_deref().unwrap_or_default())
        )?,
        Status::Waiting => write!(page, "<b>waiting for a person</b>")?,
        Status::NotRun => write!(page, "<b>not run</b>")?,
    }
    run.reason.iter().try_for_each(|reason| write!(page, r#"<p class="reason">{}</p>"#, Text(reason)))?;
    run.scorer_error.iter().try_for_each(|error| write!(page, r#"<p class="bad">The scorer {}</p>"#, Text(error)))
}

fn write_value(page: &mut impl Write, value: &Value) -> io::Result<()> {
    match value.as_object().filter(|fields| !fields.is_empty()) {
        Some(fields) => fields
            .iter()
            .try_for_each(|(name, field)| write!(page, "<p><i>{}</i> {}</p>", Text(name), Text(&as_text(field)))),
        None => write!(page, "<p>{}</p>", Text(&as_text(value))),
    }
}
