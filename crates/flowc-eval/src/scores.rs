//! Reads what a scorer returns.
//!
//! A scorer returns a number, a boolean, or an object of those. An object may also have a `reason`, since a model that
//! judges does better when it explains itself. Anything else is an error of the scorer, and no part of it is used.

use flowc_vm::{Object, Value};

/// The name of the score that `--expect` gives.
pub const MATCH: &str = "match";
/// The name of a score that a scorer returns by itself.
const SCORE: &str = "score";
const REASON: &str = "reason";

/// A scorer that takes its names from the data would otherwise make a report of rows × rows scores.
const MAX_NAMES: usize = 64;
/// The sums of squares of larger scores could overflow.
const MAX_SCORE: f64 = 1e100;

/// A valid result of a scorer.
#[derive(Debug)]
pub struct Judgement {
    /// Numbers and booleans, by name.
    pub scores: Object,
    pub reason: Option<String>,
}

/// Reads the results of one scorer, and remembers the names of its scores.
pub struct ScoreReader {
    /// Whether the name `match` is taken.
    has_match: bool,
    names: Vec<String>,
}

impl ScoreReader {
    pub fn new(has_match: bool) -> ScoreReader {
        ScoreReader { has_match, names: Vec::new() }
    }

    /// The names of the scores so far. Until the scorer has returned one, it is taken to be `score`.
    pub fn names(&self) -> Vec<String> {
        if self.names.is_empty() { vec![SCORE.to_owned()] } else { self.names.clone() }
    }

    /// The error says what the scorer did, and follows the words "the scorer".
    pub fn read(&mut self, result: &Value) -> Result<Judgement, String> {
        let mut scores = match result.as_object() {
            Some(scores) => scores.clone(),
            None if number(result).is_some() => Object::from([(SCORE, result.clone())]),
            None => {
                return Err(format!(
                    "returned {}, not a number, a boolean or an object of those",
                    result.description()
                ));
            }
        };
        let reason = scores.get(REASON).filter(|reason| number(reason).is_none()).cloned();
        let reason = reason.and_then(|_| scores.remove(REASON)).and_then(|reason| reason.as_str().map(str::to_owned));
        for (name, score) in scores.iter() {
            match number(score) {
                None => return Err(format!("returned {} as `{name}`, not a number or a boolean", score.description())),
                Some(score) if score.abs() > MAX_SCORE => {
                    return Err(format!("returned too large a number as `{name}`"));
                }
                Some(_) if self.has_match && name == MATCH => {
                    return Err(format!(
                        "returned a score named `{MATCH}`, which is the name of the score of --expect"
                    ));
                }
                Some(_) => {}
            }
        }
        let new_names = scores.iter().map(|(name, _)| name).filter(|name| self.names.iter().all(|known| known != name));
        let new_names = Vec::from_iter(new_names.map(str::to_owned));
        if scores.is_empty() {
            return Err("returned an object with no score in it".to_owned());
        } else if self.names.len() + new_names.len() > MAX_NAMES {
            return Err(format!("has used more than {MAX_NAMES} names for its scores"));
        }
        self.names.extend(new_names);
        Ok(Judgement { scores, reason })
    }
}

/// The number that a score stands for. A boolean is 1 or 0.
pub fn number(score: &Value) -> Option<f64> {
    score.as_bool().map(|is_true| f64::from(u8::from(is_true))).or(score.as_f64())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(reader: &mut ScoreReader, result: &str) -> String {
        match reader.read(&Value::from_json(result).unwrap()) {
            Ok(Judgement { scores, reason }) => Value::from(scores).to_json().unwrap() + &reason.unwrap_or_default(),
            Err(error) => error,
        }
    }

    #[test]
    fn a_scorer_returns_a_number_a_boolean_or_an_object_of_those() {
        let reader = &mut ScoreReader::new(true);
        assert_eq!(read(reader, "0.5"), r#"{"score":0.5}"#);
        assert_eq!(read(reader, "true"), r#"{"score":true}"#);
        assert_eq!(read(reader, r#"{"reason": "Why", "a": 1, "b": false}"#), r#"{"a":1,"b":false}Why"#);
        assert_eq!(read(reader, r#"{"reason": null, "a": 1}"#), r#"{"a":1}"#);
        assert_eq!(read(reader, r#""1""#), "returned text, not a number, a boolean or an object of those");
        assert_eq!(read(reader, r#"{"c": 1, "d": null}"#), "returned null as `d`, not a number or a boolean");
        assert_eq!(read(reader, r#"{"reason": "Why"}"#), "returned an object with no score in it");
        assert_eq!(read(reader, "1e200"), "returned too large a number as `score`");
        assert!(read(reader, r#"{"match": 1}"#).contains("the score of --expect"));
        assert_eq!(reader.names, ["score", "a", "b"]);
    }

    #[test]
    fn the_number_of_names_is_limited() {
        let reader = &mut ScoreReader::new(false);
        let last = (0..=MAX_NAMES)
            .map(|index| read(reader, &format!(r#"{{"s{index}": 1}}"#)))
            .fold(None, |_, last| Some(last));
        assert_eq!(last.unwrap(), "has used more than 64 names for its scores");
        assert_eq!(read(reader, r#"{"s0": 1}"#), r#"{"s0":1}"#);
    }
}
