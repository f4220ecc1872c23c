//! Writes the figures as Markdown tables.

use crate::compare::{Figures, Row};
use crate::side::Side;

/// A table of times and one of memory. The first side is flowc.
pub fn tables(sides: &[Side], rows: &[Row]) -> String {
    let times = table("CPU time (flowc ÷ peer)", sides, rows.iter().map(times));
    let memory = table("Peak memory of the process", sides, rows.iter().map(memory));
    format!("{times}\n{memory}")
}

fn times(row: &Row) -> Vec<String> {
    let cell = |(index, figures): (usize, &Option<Figures>)| match (row.figures[0], figures.map(|f| f.seconds_per_unit))
    {
        (Some(flowc), Some(time)) if index > 0 => format!("{} ({:.2}×)", duration(time), flowc.seconds_per_unit / time),
        (_, time) => time.map(duration).unwrap_or_default(),
    };
    let title = format!("{}, per {}", row.workload.name, row.workload.unit);
    [title].into_iter().chain(row.figures.iter().enumerate().map(cell)).collect()
}

fn memory(row: &Row) -> Vec<String> {
    let cell = |figures: &Option<Figures>| {
        let peak = figures.and_then(|figures| figures.peak_kibibytes);
        peak.map(|kibibytes| format!("{:.1} MB", kibibytes as f64 * 1024.0 / 1e6)).unwrap_or_default()
    };
    [row.workload.name.to_owned()].into_iter().chain(row.figures.iter().map(cell)).collect()
}

fn table(title: &str, sides: &[Side], rows: impl Iterator<Item = Vec<String>>) -> String {
    let names: Vec<_> = sides.iter().map(Side::name).collect();
    let head = format!("| {title} | {} |\n|---|{}\n", names.join(" | "), "--:|".repeat(sides.len()));
    rows.fold(head, |table, cells| format!("{table}| {} |\n", cells.join(" | ")))
}

/// About three significant digits, in the unit that suits.
pub fn duration(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let (size, unit) = units.into_iter().find(|&(size, _)| seconds >= size).unwrap_or((1e-9, "ns"));
    let amount = seconds / size;
    let decimals = usize::from(amount < 100.0) + usize::from(amount < 10.0);
    format!("{amount:.decimals$} {unit}")
}

#[cfg(test)]
mod tests {
    use super::times;
    use crate::compare::{Figures, Row};
    use crate::workloads;

    #[test]
    fn a_ratio_is_flowcs_time_over_the_peers() {
        let taking = |seconds_per_unit| Some(Figures { seconds_per_unit, peak_kibibytes: None });
        let figures = vec![taking(600e-9), taking(1.2e-6), None, taking(20e-9)];
        let row = Row { workload: workloads::find("route").unwrap(), figures };
        assert_eq!(times(&row), ["route, per run", "600 ns", "1.20 µs (0.50×)", "", "20.0 ns (30.00×)"]);
    }
}
