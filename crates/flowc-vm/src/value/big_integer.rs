//! Integers beyond 64 bits.
//!
//! In a flow, such an integer is nearly always an identifier. It is passed on, printed and compared, but not used in
//! arithmetic. It is therefore stored as its decimal digits, together with the nearest float for callers that ask for
//! one, and the VM needs no library for arbitrary-precision arithmetic.
//!
//! An integer that fits `i64` is never stored in this way, so every integer has exactly one representation.

use std::cmp::Ordering;

use triomphe::Arc;

use super::{Repr, Value};

/// An integer outside the range of `i64`.
pub(crate) struct BigInteger {
    /// An optional minus sign, and then decimal digits with no leading zero.
    text: Box<str>,
    /// The nearest finite float.
    nearest: f64,
}

impl Value {
    /// The most decimal digits that an integer may have. CPython has the same limit on converting one to or from text.
    pub const MAX_INTEGER_DIGITS: usize = 4300;

    /// Parses an integer: an optional sign, and then digits in `radix`, which must be from 2 to 36.
    ///
    /// Returns `None` for any other text, and for an integer that exceeds [`Value::MAX_INTEGER_DIGITS`].
    ///
    /// ```
    /// use flowc_vm::Value;
    ///
    /// let id = Value::from_digits("123456789012345678901234567890", 10).unwrap();
    /// assert_eq!(id.as_big_integer(), Some("123456789012345678901234567890"));
    /// assert_eq!(Value::from_digits("-ff", 16).unwrap().as_i64(), Some(-255));
    /// ```
    pub fn from_digits(text: &str, radix: u32) -> Option<Value> {
        let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
        if !(2..=36).contains(&radix) || digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) {
            return None;
        }
        if let Ok(number) = i64::from_str_radix(text, radix) {
            return Some(number.into());
        }
        let (is_negative, digits) = (text.starts_with('-'), digits.trim_start_matches('0'));
        // No radix needs more than four digits for each decimal digit, so longer text exceeds the limit.
        if digits.len() > 4 * Value::MAX_INTEGER_DIGITS {
            return None;
        }
        let digits = if radix == 10 { digits.to_owned() } else { change_radix(digits, radix, 10) };
        (digits.len() <= Value::MAX_INTEGER_DIGITS).then(|| BigInteger::value(is_negative, &digits))
    }

    /// Returns an integer that does not fit `i64` as decimal text, with a minus sign if it is negative.
    #[inline]
    pub fn as_big_integer(&self) -> Option<&str> {
        self.big_integer().map(BigInteger::text)
    }

    #[inline]
    pub(crate) fn big_integer(&self) -> Option<&BigInteger> {
        if let Repr::BigInteger(integer) = &self.0 { Some(integer) } else { None }
    }
}

impl BigInteger {
    /// Creates a value from decimal digits without a leading zero. The integer must be outside the range of `i64`.
    fn value(is_negative: bool, digits: &str) -> Value {
        let text: Box<str> = [if is_negative { "-" } else { "" }, digits].concat().into();
        let nearest = text.parse::<f64>().unwrap_or_default().clamp(f64::MIN, f64::MAX);
        Value(Repr::BigInteger(Arc::new(BigInteger { text, nearest })))
    }

    #[inline]
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Returns the decimal digits, without the sign.
    pub fn digits(&self) -> &str {
        self.text.trim_start_matches('-')
    }

    /// Returns the digits in another radix, in lower case and without the sign.
    pub fn digits_in(&self, radix: u32) -> String {
        change_radix(self.digits(), 10, radix)
    }

    pub fn is_negative(&self) -> bool {
        self.nearest < 0.0
    }

    #[inline]
    pub fn nearest_float(&self) -> f64 {
        self.nearest
    }

    /// Returns the negated integer. The negation of 2^63 fits `i64`, and so changes its representation.
    pub fn negated(&self) -> Value {
        match self.text.parse::<u64>().ok().and_then(|size| 0_i64.checked_sub_unsigned(size)) {
            Some(least) => least.into(),
            None => BigInteger::value(!self.is_negative(), self.digits()),
        }
    }

    /// Returns the remainder of division by `divisor`, which must not be zero. It has this integer's sign.
    pub fn remainder(&self, divisor: i64) -> i64 {
        let append = |rest: i128, digit: u8| (rest * 10 + i128::from(digit - b'0')) % i128::from(divisor);
        let size = self.digits().bytes().fold(0, append) as i64;
        if self.is_negative() { -size } else { size }
    }

    /// Compares this integer with a number exactly. Returns `None` for NaN and for a value that is not a number.
    #[cold]
    pub fn compare(&self, other: &Value) -> Option<Ordering> {
        let compare_digits = |digits: &str| {
            let by_size = (self.digits().len(), self.digits()).cmp(&(digits.len(), digits));
            if self.is_negative() { by_size.reverse() } else { by_size }
        };
        // Rounding keeps the order of numbers, so the digits matter only if both round to the same float.
        match &other.0 {
            Repr::Integer(_) => Some(if self.is_negative() { Ordering::Less } else { Ordering::Greater }),
            Repr::BigInteger(other) => {
                Some(self.nearest.total_cmp(&other.nearest).then_with(|| compare_digits(other.digits())))
            }
            Repr::Float(bits) | Repr::NonFinite(bits) => {
                let float = f64::from_bits(*bits);
                Some(self.nearest.partial_cmp(&float)?.then_with(|| compare_digits(&format!("{:.0}", float.abs()))))
            }
            _ => None,
        }
    }

    /// Returns the steps to charge for [`compare`](Self::compare).
    pub fn comparison_cost(&self, other: &Value) -> usize {
        let needs_digits_of_float = matches!(other.0, Repr::Float(bits) if bits == self.nearest.to_bits());
        if needs_digits_of_float { 2 * self.text.len() } else { self.text.len() / 32 }
    }

    /// Returns the steps to charge for converting this many digits to another radix.
    pub fn conversion_cost(digits: usize) -> usize {
        let digits = digits.min(4 * Value::MAX_INTEGER_DIGITS);
        digits + digits * digits / 64
    }
}

/// Rewrites the digits of a positive integer in another radix, by long multiplication on groups of digits.
fn change_radix(digits: &str, from: u32, to: u32) -> String {
    // A group is below 2^32, so the product of two groups and a carry fit 64 bits.
    let group_length = |radix: u32| u32::MAX.ilog(radix);
    let group_base = u64::from(to).pow(group_length(to));
    // The groups of the result, least significant first.
    let mut groups: Vec<u64> = Vec::new();
    for chunk in digits.as_bytes().chunks(group_length(from) as usize) {
        let scale = u64::from(from).pow(chunk.len() as u32);
        let values = chunk.iter().filter_map(|&digit| char::from(digit).to_digit(from));
        let mut carry = values.fold(0, |sum, digit| sum * u64::from(from) + u64::from(digit));
        for group in &mut groups {
            carry += *group * scale;
            (*group, carry) = (carry % group_base, carry / group_base);
        }
        while carry > 0 {
            groups.push(carry % group_base);
            carry /= group_base;
        }
    }
    let digits_of = |&group: &u64| {
        let digit = move |place| char::from_digit((group / u64::from(to).pow(place) % u64::from(to)) as u32, to);
        (0..group_length(to)).rev().filter_map(digit)
    };
    groups.iter().rev().flat_map(digits_of).skip_while(|&digit| digit == '0').collect()
}

impl From<u64> for Value {
    #[inline]
    fn from(number: u64) -> Self {
        Value::from(i128::from(number))
    }
}

impl From<i128> for Value {
    #[inline]
    fn from(number: i128) -> Self {
        let big = |_| BigInteger::value(number < 0, itoa::Buffer::new().format(number.unsigned_abs()));
        i64::try_from(number).map_or_else(big, Value::from)
    }
}

impl From<u128> for Value {
    fn from(number: u128) -> Self {
        let big = |_| BigInteger::value(false, itoa::Buffer::new().format(number));
        i64::try_from(number).map_or_else(big, Value::from)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Generates integers of every size. Many are next to a power of two, where floats and `i64` have their edge cases.
    fn integers() -> impl Strategy<Value = i128> {
        let near_a_power = (60..127_u32, -2..3_i128, any::<bool>())
            .prop_map(|(bits, step, is_negative)| ((1 << bits) + step) * if is_negative { -1 } else { 1 });
        prop_oneof![near_a_power, (any::<i128>(), 1..100_u32).prop_map(|(number, shift)| number >> shift)]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(13), failure_persistence: None, ..Default::default() })]

        #[test]
        fn every_operation_agrees_with_i128(number in integers(), other in integers(), divisor in any::<i64>()) {
            let value = Value::from(number);
            let hexadecimal = format!("{}{:x}", if number < 0 { "-" } else { "" }, number.unsigned_abs());
            prop_assert_eq!(&Value::from_digits(&hexadecimal, 16).unwrap(), &value);
            prop_assert_eq!(value.to_json().unwrap(), number.to_string());
            prop_assert_eq!(&Value::from_json(&number.to_string()).unwrap(), &value);
            prop_assert_eq!(value.to_serde::<i128>().unwrap(), number);
            prop_assert_eq!(value == Value::from(other), number == other);
            if let Some(big) = value.big_integer() {
                prop_assert_eq!(big.compare(&other.into()), Some(number.cmp(&other)));
                let rounded = number as f64;
                prop_assert_eq!(big.compare(&Value::from_any_f64(rounded)), Some(number.cmp(&(rounded as i128))));
                prop_assert_eq!(big.negated(), Value::from(-number));
                prop_assert_eq!(i128::from(big.remainder(divisor | 1)), number % i128::from(divisor | 1));
                prop_assert_eq!(big.digits_in(8), format!("{:o}", number.unsigned_abs()));
            }
        }
    }

    #[test]
    fn json_keeps_the_digits_of_integers_and_leaves_text_and_floats_alone() {
        let longest = "9".repeat(Value::MAX_INTEGER_DIGITS);
        let json = format!(r#"{{"a\"18446744073709551617":[-{longest},1e+30,"\\",18446744073709551617,0.5]}}"#);
        let value = Value::from_json(&json).unwrap();
        assert_eq!(value.to_json().unwrap(), json);
        assert_eq!(serde_json::to_string(&value).unwrap(), json);
        assert_eq!(Value::from_serde(&value).unwrap(), value);
        assert_eq!(Value::from_json("18446744073709551617.0").unwrap().as_big_integer(), None);

        let error = |json: &str| Value::from_json(json).unwrap_err().to_string();
        assert!(error(&format!("{longest}9")).starts_with("number out of range"));
        assert_eq!(error("[123456789012345678901234567890,]"), "trailing comma at line 1 column 33");
        assert!(error("0123456789012345678901234567890").starts_with("invalid number"));
    }

    #[test]
    fn serde_carries_the_widest_integers_and_refuses_a_type_that_is_too_narrow() {
        let widest = (u64::MAX, i128::MIN, u128::MAX);
        let value = Value::from_serde(&widest).unwrap();
        assert_eq!(value.to_serde::<(u64, i128, u128)>().unwrap(), widest);
        assert_eq!(value.to_serde::<Value>().unwrap(), value);
        assert_eq!(value.to_serde::<[f64; 3]>().unwrap(), [u64::MAX as f64, i128::MIN as f64, u128::MAX as f64]);
        assert!(value.to_serde::<[u64; 3]>().is_err());
        let wider = Value::from_digits(&"7".repeat(50), 10).unwrap();
        assert!(wider.to_serde::<u128>().unwrap_err().to_string().contains("128 bits"));
        assert!(wider.to_serde::<serde::de::IgnoredAny>().is_ok());
    }
}
