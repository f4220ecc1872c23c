//! Tests of the dialect and limits of patterns, and of queries that only hand-made bytecode can contain. The RFC's
//! compliance suite needs the parser, and so is in `flowc-compiler`.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::bytecode::json_path::{Comparable, Test};
use crate::wire::{Decoder, Encoder, Wire};
use crate::{ErrorKind, Limits};

fn meter() -> Meter {
    Meter::new(Limits::default().steps(5_000_000), 0)
}

fn matches(pattern: &str, text: &str) -> Result<bool, ErrorKind> {
    PatternCache::default().matches(pattern, true, text, &mut meter()).map_err(|fault| fault.0.kind)
}

#[test]
fn patterns_mean_what_i_regexp_says() {
    for (pattern, yes, no) in [
        ("a|ab", "ab", "abb"),
        ("", "", "a"),
        ("(a|)b{2,3}", "bbb", "abbbb"),
        ("a{02,}", "aaa", "a"),
        ("[a&&b]", "&", "c"),
        ("[~~ #]+", "~ #", "a"),
        ("[-a-c-]+", "-b", "d"),
        (r"[^\p{Nd}\n]", "x", "٣"),
        (r"\p{Sc}\P{L}", "€1", "€a"),
        ("é.", "é😀", "é\n"),
    ] {
        assert_eq!((matches(pattern, yes), matches(pattern, no)), (Ok(true), Ok(false)), "{pattern}");
    }
}

#[test]
fn other_dialects_are_not_i_regexp() {
    let patterns = r"\d \w \b (?i)a (?:a) a*? a** *a a{,2} a{2,1} a{+1} (a a) [] [^] [z-a] [a-c-e] [[:alpha:]] \p{Greek} \pL \1 \ ] }";
    for pattern in patterns.split(' ') {
        assert!(!is_i_regexp(pattern), "{pattern}");
    }
}

#[test]
fn patterns_have_limits() {
    let nested = |depth: usize| format!("{}a{}", "(b|c".repeat(depth), ")*".repeat(depth));
    assert_eq!(matches(&nested(15), "b"), Ok(true));
    assert_eq!(matches(&nested(16), "b"), Err(ErrorKind::Limit));
    assert_eq!(matches(&"a".repeat(4096), "a"), Ok(false));
    assert_eq!(matches(&"a".repeat(4097), "a"), Err(ErrorKind::Limit));
    assert_eq!(matches("((a{1000}){1000}){99999999999}", "a"), Err(ErrorKind::Limit));
    assert_eq!(matches("(a*)*b", &"a".repeat(100_000)), Ok(false));
}

#[test]
fn a_pattern_that_defeats_the_cache_is_charged_for_it() {
    let text: String = (0..100_000_u32).map(|number| format!("{number:b}")).collect();
    assert_eq!(matches("[01]*", &text), Ok(true));
    assert_eq!(matches("[01]*1[01]{500}", &text), Err(ErrorKind::Limit));
}

fn one_selector(selector: Selector) -> Query {
    Query { relative: true, segments: [Segment { descendant: false, selectors: [selector].into() }].into() }
}

fn encoded(query: &Query) -> Vec<u8> {
    let mut encoder = Encoder::default();
    query.encode(&mut encoder);
    encoder.bytes
}

#[test]
fn the_deepest_query_that_loads_can_be_evaluated() {
    let wraps: [fn(Test) -> Test; 3] = [
        |test| Test::Not(test.into()),
        |test| Test::All([test].into()),
        |test| {
            let query = Query { relative: false, ..one_selector(Selector::Filter(test.into())) };
            Test::Equal(Comparable::Count(query), Comparable::Literal(1.into()))
        },
    ];
    let deep = (0..127).fold(Value::NULL, |inner, _| vec![inner].into());
    for wrap in wraps {
        let mut test = Test::Equal(Comparable::Only(Query::default()), Comparable::Only(Query::default()));
        let mut depth = 0;
        while let Ok(query) = Decoder::new(&encoded(&one_selector(Selector::Filter(test.clone().into())))).read() {
            evaluate(&query, &deep, &mut meter()).unwrap();
            (test, depth) = (wrap(test), depth + 1);
        }
        assert!(depth > 128);
    }
}

fn index() -> impl Strategy<Value = i64> {
    prop_oneof![8 => -8..8_i64, 1 => Just(i64::MIN), 1 => Just(i64::MAX)]
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(9535), failure_persistence: None, ..Config::with_cases(1000) })]

    #[test]
    fn every_i_regexp_compiles(pattern in proptest::collection::vec(0..22_usize, 0..8)) {
        let pieces = r"a ( ) [ ] [^ - ^ $ . * ? | {2} {0,} \p{Cn} \P{Z} \- & ~ # :".split(' ').collect::<Vec<_>>();
        let pattern: String = pattern.into_iter().map(|piece| pieces[piece]).collect();
        prop_assert!(matches(&pattern, "a-&").is_ok(), "{pattern}");
    }

    #[test]
    fn slices_and_indexes_stay_inside_the_array(
        start in proptest::option::of(index()), end in proptest::option::of(index()), step in index(), length in 0..6_i64,
    ) {
        let array: Value = (0..length).map(Value::from).collect();
        let sliced = evaluate(&one_selector(Selector::Slice { start, end, step }), &array, &mut meter()).unwrap();
        let positions: Vec<i64> = sliced.as_array().unwrap().iter().filter_map(Value::as_i64).collect();
        prop_assert!(positions.windows(2).all(|pair| pair[1] - pair[0] == step));
        let element = evaluate(&one_selector(Selector::Index(step)), &array, &mut meter()).unwrap();
        prop_assert_eq!(element.as_i64(), (-length..length).contains(&step).then(|| step.rem_euclid(length)));
    }
}
