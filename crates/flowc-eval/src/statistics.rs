//! Means, 95% confidence intervals and percentiles.
//!
//! A share of successes gets Wilson's interval, which stays within 0 and 1 and is still sensible for few rows or for a
//! share near either end. Any other mean gets Student's t interval.
//!
//! Each sample must be one row of the data. Repeats of a row are not independent, so the caller averages them first.
//! Wilson's interval stays valid for such averages, if a little wide, because no variable between 0 and 1 varies more
//! than a boolean with the same mean.

use std::f64::consts::FRAC_PI_2;

const CONFIDENCE: f64 = 0.95;
/// 95% of a normal distribution lies within this many standard deviations of its mean.
const Z: f64 = 1.959_963_984_540_054;

/// The mean, or `None` if there are no samples.
pub fn mean(samples: &[f64]) -> Option<f64> {
    (!samples.is_empty()).then(|| samples.iter().sum::<f64>() / samples.len() as f64)
}

/// Whether `number` is below `other` by more than rounding explains. Ten scores of 0.1 do not add up to exactly 1.
pub fn is_below(number: f64, other: f64) -> bool {
    other - number > 1e-9 * number.abs().max(other.abs())
}

/// Wilson's interval for the mean of samples that are between 0 and 1.
pub fn wilson_interval(samples: &[f64]) -> Option<(f64, f64)> {
    let (share, count) = (mean(samples)?, samples.len() as f64);
    let weight = Z * Z / count;
    let centre = (share + weight / 2.0) / (1.0 + weight);
    let margin = Z * ((share * (1.0 - share) + weight / 4.0) / count).sqrt() / (1.0 + weight);
    // At a share of 0 or 1, rounding would leave that end slightly off.
    Some((if share > 0.0 { centre - margin } else { 0.0 }, if share < 1.0 { centre + margin } else { 1.0 }))
}

/// Bonett and Price's interval for the change in a share, from the difference that each row shows, between -1 and 1.
///
/// It adds one row that got better and one that got worse. Without those, a few rows that all moved the same way, or
/// none at all, would look like proof.
pub fn bonett_price_interval(differences: &[f64]) -> Option<(f64, f64)> {
    let count = differences.len() as f64 + 2.0;
    let centre = mean(differences)? * differences.len() as f64 / count;
    let mean_square = (differences.iter().map(|difference| difference * difference).sum::<f64>() + 2.0) / count;
    let margin = Z * ((mean_square - centre * centre) / count).sqrt();
    Some(((centre - margin).max(-1.0), (centre + margin).min(1.0)))
}

/// Student's t interval for the mean. One sample has none.
pub fn t_interval(samples: &[f64]) -> Option<(f64, f64)> {
    let mean = mean(samples).filter(|_| samples.len() > 1)?;
    let degrees = samples.len() - 1;
    let variance = samples.iter().map(|sample| (sample - mean).powi(2)).sum::<f64>() / degrees as f64;
    let margin = critical_t(degrees) * (variance / samples.len() as f64).sqrt();
    Some((mean - margin, mean + margin))
}

/// The `t` for which 95% of Student's distribution lies between `-t` and `t`. It is found by bisection.
fn critical_t(degrees: usize) -> f64 {
    let (mut low, mut high) = (0.0, FRAC_PI_2);
    for _ in 0..60 {
        let middle = f64::midpoint(low, high);
        if central_probability(middle, degrees) < CONFIDENCE { low = middle } else { high = middle }
    }
    (degrees as f64).sqrt() * low.tan()
}

/// The share of Student's distribution between `-t` and `t`, where `t = √degrees · tan(angle)`. For whole degrees of
/// freedom, this is a finite sum of powers of the angle's cosine.
fn central_probability(angle: f64, degrees: usize) -> f64 {
    let (sine, cosine) = angle.sin_cos();
    let is_odd = degrees % 2 == 1;
    let (mut sum, mut term) = (0.0, if is_odd { cosine } else { 1.0 });
    for power in (usize::from(is_odd)..degrees - 1).step_by(2) {
        sum += term;
        term *= cosine * cosine * (power + 1) as f64 / (power + 2) as f64;
        // The rest cannot change the sum, and arithmetic on numbers so small is slow.
        if term < 1e-30 {
            break;
        }
    }
    if is_odd { (angle + sine * sum) / FRAC_PI_2 } else { sine * sum }
}

/// The smallest of the sorted samples that is at least as large as `percent` of them.
pub fn percentile(sorted: &[u64], percent: usize) -> Option<u64> {
    sorted.get((sorted.len() * percent).div_ceil(100).saturating_sub(1)).copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn successes(count: usize, total: usize) -> Vec<f64> {
        (0..total).map(|index| f64::from(u8::from(index < count))).collect()
    }

    #[track_caller]
    fn assert_near(interval: Option<(f64, f64)>, (low, high): (f64, f64)) {
        let found = interval.unwrap();
        assert!((found.0 - low).abs() < 5e-5 && (found.1 - high).abs() < 5e-5, "{found:?}");
    }

    #[test]
    fn wilson_intervals_have_their_known_values() {
        assert_near(wilson_interval(&successes(81, 263)), (0.2553, 0.3662));
        assert_near(wilson_interval(&successes(15, 148)), (0.0624, 0.1605));
        assert_near(wilson_interval(&successes(1, 29)), (0.0061, 0.1718));
        assert_near(wilson_interval(&successes(0, 20)), (0.0, 0.1611));
        assert_near(wilson_interval(&successes(10, 10)), (0.7225, 1.0));
        assert_eq!(wilson_interval(&[]), None);
    }

    #[test]
    fn a_few_rows_that_got_better_prove_nothing() {
        // Four of ten give 0.125 in McNemar's exact test, and six of twelve give 0.031.
        assert_near(bonett_price_interval(&successes(4, 10)), (-0.01950, 0.68617));
        assert!(bonett_price_interval(&successes(6, 12)).unwrap().0 > 0.0);
        assert_near(bonett_price_interval(&successes(0, 10)), (-0.23098, 0.23098));
    }

    #[test]
    fn critical_values_of_t_are_those_of_the_tables() {
        let table = [(1, 12.7062), (2, 4.3027), (3, 3.1824), (4, 2.7764), (9, 2.2622), (30, 2.0423), (1000, 1.9623)];
        for (degrees, t) in table.into_iter().chain([(49_999, 1.9600)]) {
            assert!((critical_t(degrees) - t).abs() < 5e-5, "{degrees}: {}", critical_t(degrees));
        }
    }

    #[test]
    fn t_intervals_have_their_known_values() {
        assert_near(t_interval(&[1.0, 2.0, 3.0, 4.0, 5.0]), (1.03676, 4.96324));
        assert_eq!(t_interval(&[2.0, 2.0]), Some((2.0, 2.0)));
        assert_eq!(t_interval(&[2.0]), None);
    }

    #[test]
    fn intervals_contain_the_true_mean_about_95_times_in_100() {
        let mut random = fastrand::Rng::with_seed(7);
        let mut coverage = |interval: fn(&[f64]) -> Option<(f64, f64)>, sample: fn(f64) -> f64, truth: f64| {
            let intervals =
                (0..2000).map(|_| interval(&Vec::from_iter((0..30).map(|_| sample(random.f64())))).unwrap());
            intervals.filter(|&(low, high)| low <= truth && truth <= high).count()
        };
        assert!((1840..1960).contains(&coverage(wilson_interval, |random| f64::from(u8::from(random < 0.8)), 0.8)));
        let change = |random: f64| f64::from(u8::from(random < 0.2)) - f64::from(u8::from(random > 0.9));
        assert!((1880..1990).contains(&coverage(bonett_price_interval, change, 0.1)));
        assert!((1840..1960).contains(&coverage(t_interval, |random| random * 10.0, 5.0)));
    }

    #[test]
    fn rounding_does_not_put_a_mean_below_its_exact_value() {
        let mean = mean(&[0.1; 10]).unwrap();
        assert!(mean < 0.1 && !is_below(mean, 0.1));
        assert!(is_below(0.8999, 0.9) && is_below(-1.0, 0.0) && !is_below(0.0, 0.0));
    }

    #[test]
    fn a_percentile_is_one_of_the_samples() {
        let samples = Vec::from_iter(1..=20);
        assert_eq!((percentile(&samples, 50), percentile(&samples, 95)), (Some(10), Some(19)));
        assert_eq!((percentile(&[7], 50), percentile(&[], 50)), (Some(7), None));
    }
}
