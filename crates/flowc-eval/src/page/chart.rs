//! The chart: for each score, one line for each variant, with a dot at its mean and a bar for its interval.
//!
//! Each score has an axis of its own. The lines are small SVG pictures whose positions are percentages, so they stretch
//! with the window while the text around them keeps its size.

use std::io::{self, Write};

use super::Column;
use super::markup::Text;
use crate::report::{Report, Score};
use crate::text::{NO_NUMBER, decimal, range, spread};

pub fn write(page: &mut impl Write, report: &Report, columns: &[Column<'_>]) -> io::Result<()> {
    let repeats = if report.repeat > 1 { " The marks below it are the means of the single repeats." } else { "" };
    writeln!(
        page,
        "<h2>Scores</h2>\n<p class=\"hint\">A dot is a mean, and its bar is the 95% confidence interval.{repeats}</p>"
    )?;
    // Every variant of a report has the same scores.
    for name in report.variants.iter().take(1).flat_map(|variant| variant.scores.keys()) {
        let lines =
            Vec::from_iter(columns.iter().filter_map(|column| Some((column, column.variant.scores.get(name)?))));
        let axis = Axis::around(lines.iter().flat_map(|(_, score)| marks(score)));
        writeln!(page, r#"<figure class="chart"><figcaption>{}</figcaption>"#, Text(name))?;
        for (column, score) in lines {
            writeln!(page, "{}", column.label())?;
            write_line(page, &axis, &column.colour, score)?;
        }
        write!(page, r#"<svg class="axis" aria-hidden="true">"#)?;
        for tick in axis.ticks() {
            write!(page, r#"<text x="{}" y="13">{}</text>"#, axis.position(tick), axis.label(tick))?;
        }
        writeln!(page, "</svg></figure>")?;
    }
    Ok(())
}

fn marks(score: &Score) -> impl Iterator<Item = f64> {
    [score.mean, score.low, score.high].into_iter().chain(score.repeats.iter().copied()).flatten()
}

fn write_line(page: &mut impl Write, axis: &Axis, colour: &str, score: &Score) -> io::Result<()> {
    write!(page, r#"<svg class="{colour}" aria-hidden="true">"#)?;
    for x in axis.ticks().map(|tick| axis.position(tick)) {
        write!(page, r#"<line class="grid" x1="{x}" x2="{x}" y2="100%"/>"#)?;
    }
    let interval = score.low.zip(score.high);
    if let Some((low, high)) = interval {
        write!(
            page,
            r#"<line class="bar" x1="{}" x2="{}" y1="16" y2="16"/>"#,
            axis.position(low),
            axis.position(high)
        )?;
    }
    if score.repeats.len() > 1 {
        write!(page, "<g><title>Repeats: {}</title>", spread(score))?;
        for x in score.repeats.iter().flatten().map(|&mean| axis.position(mean)) {
            write!(page, r#"<line class="repeat" x1="{x}" x2="{x}" y1="25" y2="32"/>"#)?;
        }
        write!(page, "</g>")?;
    }
    if let Some(mean) = score.mean {
        write!(page, r#"<circle cx="{}" cy="16" r="6"/>"#, axis.position(mean))?;
    }
    let mean = score.mean.map_or(NO_NUMBER.into(), decimal);
    writeln!(page, r#"</svg><span class="value"><b>{mean}</b> {}</span>"#, range(interval, decimal))
}

/// A range of numbers that begins and ends at a multiple of a round step.
#[derive(Debug)]
struct Axis {
    low: f64,
    step: f64,
    steps: u32,
}

impl Axis {
    /// The axis includes 0, so that a small difference looks small. Scores that look like shares get the range up to 1.
    fn around(numbers: impl Iterator<Item = f64>) -> Axis {
        let (low, high) = numbers.fold((0.0_f64, 0.0_f64), |(low, high), number| (low.min(number), high.max(number)));
        let high = if high - low < 1e-12 || (0.1..1.0).contains(&high) { 1.0 } else { high };
        let least_step = (high - low) / 6.0;
        let power = 10_f64.powf(least_step.log10().floor());
        let step = [1.0, 2.0, 5.0]
            .map(|digit| digit * power)
            .into_iter()
            .find(|&step| step >= least_step)
            .unwrap_or(10.0 * power);
        let (first, last) = ((low / step + 1e-9).floor(), (high / step - 1e-9).ceil());
        Axis { low: first * step, step, steps: (last - first) as u32 }
    }

    fn ticks(&self) -> impl Iterator<Item = f64> {
        (0..=self.steps).map(|index| self.low + f64::from(index) * self.step)
    }

    fn position(&self, number: f64) -> String {
        format!("{:.2}%", 100.0 * (number - self.low) / (self.step * f64::from(self.steps)))
    }

    fn label(&self, tick: f64) -> String {
        match tick.abs() {
            size if size < self.step / 2.0 => "0".to_owned(),
            size if size >= 1e7 => format!("{tick:.1e}"),
            _ => format!("{tick:.*}", (-self.step.log10().floor()).max(0.0) as usize),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(numbers: &[f64]) -> String {
        let axis = Axis::around(numbers.iter().copied());
        Vec::from_iter(axis.ticks().map(|tick| axis.label(tick))).join(" ")
    }

    #[test]
    fn an_axis_has_round_ticks_and_includes_zero() {
        assert_eq!(labels(&[0.4, 0.7]), "0 0.2 0.4 0.6 0.8 1.0");
        assert_eq!(labels(&[]), labels(&[0.0, 1.0]));
        assert_eq!(labels(&[3.2, 4.6]), "0 1 2 3 4 5");
        assert_eq!(labels(&[-130.0, 20.0]), "-150 -100 -50 0 50");
        assert_eq!(labels(&[0.0011]), "0 0.0002 0.0004 0.0006 0.0008 0.0010 0.0012");
    }

    #[test]
    fn every_number_is_on_its_axis() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..2000 {
            let numbers = [(); 3].map(|()| (random.f64() - 0.3) * 10_f64.powi(random.i32(-9..30)));
            let axis = Axis::around(numbers.into_iter());
            let is_on_axis = |&number: &f64| {
                (0.0..=100.0).contains(&axis.position(number).trim_end_matches('%').parse::<f64>().unwrap())
            };
            assert!((1..=8).contains(&axis.steps) && numbers.iter().all(is_on_axis), "{numbers:?} on {axis:?}");
        }
    }
}
