//! A report as one HTML page, which needs no other file and no network.
//!
//! The page has a chart of the means, a table of the variants, the comparison with the baseline, and the answers side by
//! side. All of its markup is written here. Its script only filters the answers and shows them a page at a time, so
//! without scripts the page is complete up to the first page of answers.

mod answers;
mod chart;
mod markup;

use std::io::{self, Write};

use self::markup::Text;
use crate::baseline::Baseline;
use crate::problems::{Problem, Severity};
use crate::report::{Report, Variant};
use crate::text::{NO_NUMBER, counted, decimal, duration, failures, range, signed};

/// The policy forbids every request, so nothing on the page can reach the network.
const HEAD: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">"#;

/// The style sheet has this many colours for variants.
const COLOURS: usize = 6;

/// A variant of the report or of the baseline. Each has a line in the chart and a column of answers.
struct Column<'a> {
    variant: &'a Variant,
    /// The baseline that the variant belongs to, if it is not one of the report's.
    baseline: Option<&'a Baseline>,
    /// The class that gives it its colour.
    colour: String,
}

impl Column<'_> {
    fn label(&self) -> String {
        let mark = if self.baseline.is_some() { " <small>baseline</small>" } else { "" };
        format!(r#"<span class="name {}">{}{mark}</span>"#, self.colour, Text(&self.variant.name))
    }
}

/// The report's variants, each after the baseline's variant that it is compared with. None appears twice.
fn columns<'a>(report: &'a Report, baseline: Option<&'a Baseline>) -> Vec<Column<'a>> {
    let mut columns = Vec::<Column<'a>>::new();
    for (index, variant) in report.variants.iter().enumerate() {
        if let Some(earlier) = baseline.map(|baseline| baseline.variant_for(variant))
            && columns.iter().all(|column| !std::ptr::eq(column.variant, earlier))
        {
            columns.push(Column { variant: earlier, baseline, colour: "earlier".to_owned() });
        }
        columns.push(Column { variant, baseline: None, colour: format!("colour{}", index % COLOURS) });
    }
    columns
}

impl Report {
    /// Writes the page. `baseline` is the one that the report was compared with.
    pub fn write_html(
        &self,
        baseline: Option<&Baseline>,
        problems: &[Problem],
        mut page: impl Write,
    ) -> io::Result<()> {
        let (page, columns, entry) = (&mut page, columns(self, baseline), Text(&self.entry));
        writeln!(page, "{HEAD}\n<title>Evaluation of {entry}</title>\n<style>\n{}</style>", include_str!("page.css"))?;
        writeln!(page, "<h1>Evaluation of {entry}</h1>\n<p class=\"lead\">{}</p>", self.introduction())?;
        for Problem { severity, message } in problems {
            let class = if *severity == Severity::Note { "problem" } else { "problem serious" };
            writeln!(page, r#"<p class="{class}">{}</p>"#, Text(message))?;
        }
        chart::write(page, self, &columns)?;
        write_variants(page, self, &columns)?;
        self.variants.iter().try_for_each(|variant| write_comparison(page, variant))?;
        answers::write(page, self, &columns)?;
        writeln!(page, "<script type=\"module\">\n{}</script>\n</html>", include_str!("page.js"))
    }

    fn introduction(&self) -> String {
        let repeats = if self.repeat > 1 { format!(", each run {} times", self.repeat) } else { String::new() };
        let expect =
            self.expect.iter().map(|column| format!(" Results are matched with the column <b>{}</b>.", Text(column)));
        let scorer = self.scorer.iter().map(|entry| format!(" The scorer is <b>{}</b>.", Text(entry)));
        format!("{}{repeats}.{}", counted(self.rows.len(), "row"), String::from_iter(expect.chain(scorer)))
    }
}

fn write_variants(page: &mut impl Write, report: &Report, columns: &[Column<'_>]) -> io::Result<()> {
    let mut headings =
        vec!["Variant", "Rows", "Failed", "Median latency", "95th percentile", "Input tokens", "Output tokens"];
    headings.extend((report.scorer_tokens() > 0).then_some("Scorer's tokens"));
    let lines = columns.iter().map(|column| {
        let Variant { rows, latency_ms, usage, scorer_usage, .. } = column.variant;
        let times =
            latency_ms.map_or([NO_NUMBER; 2].map(str::to_owned), |latency| [latency.p50, latency.p95].map(duration));
        let tokens = [usage.total.input_tokens, usage.total.output_tokens, scorer_usage.total.sum()]
            .map(|count| count.to_string());
        [column.label(), rows.to_string(), failures(column.variant)].into_iter().chain(times).chain(tokens).collect()
    });
    writeln!(page, "<h2>Failures, latency and tokens</h2>")?;
    write_table(page, &headings, lines)
}

fn write_comparison(page: &mut impl Write, variant: &Variant) -> io::Result<()> {
    let Some(comparison) = variant.baseline.as_ref().filter(|comparison| !comparison.scores.is_empty()) else {
        return Ok(());
    };
    let lines = comparison.scores.iter().map(|(name, change)| {
        // A change is coloured only if its interval leaves out 0.
        let class = match change.low.zip(change.high) {
            Some((low, _)) if low > 0.0 => "good",
            Some((_, high)) if high < 0.0 => "bad",
            _ => "",
        };
        vec![
            Text(name).to_string(),
            decimal(change.before),
            decimal(change.after),
            format!(r#"<b class="{class}">{}</b>"#, signed(change.change)),
            range(change.low.zip(change.high), signed),
            change.better.to_string(),
            change.worse.to_string(),
        ]
    });
    writeln!(page, "<h2>{}</h2>", Text(&comparison.describe(&variant.name)))?;
    write_table(page, &["Score", "Before", "After", "Change", "95% interval", "Rows better", "Rows worse"], lines)
}

/// The cells are HTML. Those that have no heading are left out.
fn write_table(page: &mut impl Write, headings: &[&str], lines: impl Iterator<Item = Vec<String>>) -> io::Result<()> {
    write!(page, r#"<div class="scrolls"><table class="numbers"><thead><tr>"#)?;
    headings.iter().try_for_each(|heading| write!(page, "<th>{heading}</th>"))?;
    writeln!(page, "</tr></thead><tbody>")?;
    for line in lines {
        let cells = line.iter().take(headings.len()).map(|cell| format!("<td>{cell}</td>"));
        writeln!(page, "<tr>{}</tr>", String::from_iter(cells))?;
    }
    writeln!(page, "</tbody></table></div>")
}
