//! Converts floats to decimal text in each of Python's notations.
//!
//! [`shortest`] is the notation of `repr`. [`fixed`], [`scientific`] and [`general`] are the format types `f`, `e` and
//! `g`. The digits come from `ryu_js` and from Rust's formatter, and this module rearranges them where Python's layout
//! differs. `format.rs` adds signs, grouping and padding.

/// Every digit of a float beyond this many is zero. Rust's formatter limits the precision, so those zeros are appended
/// separately.
const MAX_DIGITS: usize = 1100;

/// Returns the shortest text that parses back to the same float, as `repr` does.
pub(super) fn shortest(number: f64) -> String {
    let mut buffer = ryu_js::Buffer::new();
    let (sign, size) = (if number.is_sign_negative() { "-" } else { "" }, number.abs());
    let written = buffer.format_finite(size);
    if size == 0.0 || (1e-4..1e16).contains(&size) {
        return [sign, written, if written.contains('.') { "" } else { ".0" }].concat();
    }
    // Python uses an exponent for a wider range of numbers than JavaScript does, so the notation is rebuilt here.
    let (mantissa, exponent) = split_exponent(written);
    let digits = mantissa.replace('.', "");
    let point = mantissa.find('.').unwrap_or(mantissa.len());
    let zeros = digits.len() - digits.trim_start_matches('0').len();
    let (first, rest) = digits.trim_matches('0').split_at(1);
    let exponent = exponent + point as i64 - zeros as i64 - 1;
    format!("{sign}{first}{}{rest}e{exponent:+03}", if rest.is_empty() { "" } else { "." })
}

fn split_exponent(written: &str) -> (&str, i64) {
    written.split_once('e').map_or((written, 0), |(mantissa, exponent)| (mantissa, exponent.parse().unwrap_or(0)))
}

/// Formats with `places` digits after the decimal point.
pub(super) fn fixed(number: f64, places: usize) -> String {
    format!("{number:.*}", places.min(MAX_DIGITS)) + &"0".repeat(places.saturating_sub(MAX_DIGITS))
}

/// The fast path of [`fixed`], which uses integer arithmetic and rounds ties to even. Returns `None` unless there are 1
/// to 6 places and the number is of moderate size.
pub(super) fn fixed_fast(number: f64, places: usize, buffer: &mut [u8; 24]) -> Option<&[u8]> {
    if !(1..=6).contains(&places) || !(1e-3..1e12).contains(&number.abs()) {
        return None;
    }
    let bits = number.abs().to_bits();
    let (mantissa, shift) = (bits & ((1 << 52) - 1) | 1 << 52, 1075 - (bits >> 52));
    let scaled = u128::from(mantissa) * u128::from(10_u64.pow(places as u32));
    let mut units = ((scaled + (1 << (shift - 1)) - 1 + (scaled >> shift & 1)) >> shift) as u64;
    let mut start = buffer.len();
    while units > 0 || buffer.len() - start < places + 2 {
        start -= 1;
        buffer[start] = b'.';
        if buffer.len() - start != places + 1 {
            buffer[start] = b'0' + (units % 10) as u8;
            units /= 10;
        }
    }
    if number < 0.0 {
        start -= 1;
        buffer[start] = b'-';
    }
    Some(&buffer[start..])
}

/// Formats with one digit before the decimal point, `places` digits after it, and an exponent.
pub(super) fn scientific(number: f64, places: usize) -> String {
    let written = format!("{number:.*e}", places.min(MAX_DIGITS));
    let (mantissa, exponent) = split_exponent(&written);
    format!("{mantissa}{}e{exponent:+03}", "0".repeat(places.saturating_sub(MAX_DIGITS)))
}

/// How [`general`] treats zeros at the end of the fraction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct TrailingZeros {
    /// Whether trailing zeros are kept.
    pub kept: bool,
    /// Whether a whole number ends in `.0`, which then counts as one of its digits.
    pub at_least_one: bool,
}

/// Formats with `digits` significant digits, in fixed or scientific notation depending on the exponent.
pub(super) fn general(number: f64, digits: usize, zeros: TrailingZeros) -> String {
    let digits = digits.clamp(1, if zeros.kept { usize::MAX } else { MAX_DIGITS });
    let mut written = scientific(number, digits - 1);
    let exponent = split_exponent(&written).1;
    let is_fixed = (-4..digits as i64 - i64::from(zeros.at_least_one)).contains(&exponent);
    if is_fixed {
        written = fixed(number, (digits as i64 - 1 - exponent) as usize);
    }
    let (mut mantissa, exponent) = written.split_at(written.find('e').unwrap_or(written.len()));
    if !zeros.kept && mantissa.contains('.') {
        mantissa = mantissa.trim_end_matches('0').trim_end_matches('.');
    }
    [mantissa, if is_fixed && zeros.at_least_one && !mantissa.contains('.') { ".0" } else { "" }, exponent].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fast_path_gives_the_exact_digits() {
        let sizes = [1e-3, 0.005, 0.125, 0.999_999_95, 2.675, 1e12 - 0.001];
        let fractions = (1..3000).flat_map(|n| [8.0, 100.0, 1000.0, 7e-9].map(|by| f64::from(n) / by));
        for number in sizes.into_iter().chain(fractions).flat_map(|size| [size, -size]) {
            for places in 1..=6 {
                let fast = fixed_fast(number, places, &mut [0; 24]).map(<[u8]>::to_vec);
                assert_eq!(fast, Some(fixed(number, places).into_bytes()), "{number} to {places} places");
            }
        }
    }
}
