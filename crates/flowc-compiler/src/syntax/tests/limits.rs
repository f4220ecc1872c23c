//! Tests that every parser enforces the nesting limit on a small stack, accepts long flat input, and survives arbitrary
//! text.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::{Code, Kind, parse};

/// Patterns that nest. Each has the text to repeat before a core, the core, and the text to repeat after it.
const NESTING_PATTERNS: &[(Kind, &str, &str, &str)] = &[
    (Kind::Expression, "(", "a", ")"),
    (Kind::Expression, "[", "a", "]"),
    (Kind::Expression, "{1: ", "a", " }"),
    (Kind::Expression, "f(", "a", ")"),
    (Kind::Expression, "a[", "a", "]"),
    (Kind::Expression, "[a for a in ", "a", "]"),
    (Kind::Expression, "- ", "a", ""),
    (Kind::Expression, "not ", "a", ""),
    (Kind::Expression, "a ** ", "a", ""),
    (Kind::Expression, "a if a else ", "a", ""),
    (Kind::Expression, "", "1", "+1"),
    (Kind::Expression, "", "a", " or a"),
    (Kind::Expression, "", "a", ".b"),
    (Kind::Expression, "", "a", ".b()"),
    (Kind::Expression, "", "a", "[:]"),
    (Kind::Condition, "(", "1", ")"),
    (Kind::Condition, "!", "1", ""),
    (Kind::Condition, "", "1", "+1"),
    (Kind::Condition, "1 ? 1 : ", "1", ""),
    (Kind::Condition, "1 ? ", "1", " : 1"),
    (Kind::Condition, "1 || (", "1", ")"),
    (Kind::Template, "${Array([", "a", "])}"),
    (Kind::Target, "", "a", ".b"),
    (Kind::Target, "", "a", "[0]"),
];

fn codes(kind: Kind, text: &str) -> Vec<Code> {
    parse(kind, text).findings.iter().map(|finding| finding.code).collect()
}

#[test]
fn nesting_stops_at_the_limit_on_a_small_stack() {
    let check = || {
        for &(kind, before, core, after) in NESTING_PATTERNS {
            for (depth, expected) in [(128, &[][..]), (129, &[Code::Limit]), (5_000, &[Code::Limit])] {
                let text = before.repeat(depth) + core + &after.repeat(depth);
                assert_eq!(codes(kind, &text), expected, "{before}{core}{after} at {depth}");
            }
        }
    };
    // This is half of the smallest common stack size, because a real caller has stack frames of its own.
    std::thread::Builder::new().stack_size(1 << 20).spawn(check).unwrap().join().unwrap();
}

#[test]
fn the_limit_counts_across_languages() {
    let nested = |nots: usize| format!("{}${{Array([{{{{ a{} }}}}])}}", "!".repeat(nots), ".b".repeat(100));
    assert_eq!(codes(Kind::Condition, &nested(27)), []);
    assert_eq!(codes(Kind::Condition, &nested(28)), [Code::Limit]);
}

#[test]
fn length_is_no_limit() {
    for (kind, piece, last) in [
        (Kind::Expression, "a, ", ""),
        (Kind::Expression, "a < ", "a"),
        (Kind::Expression, "'a' ", ""),
        (Kind::Expression, "é", ""),
        (Kind::Expression, "# a\n", "a"),
        (Kind::Condition, " ", "1"),
    ] {
        assert_eq!(codes(kind, &(piece.repeat(20_000) + last)), [], "{piece}");
    }
}

#[test]
fn unclosed_openers_are_scanned_once() {
    for opener in ["${", "$<a", "${ ", "${Array([", "$<Array("] {
        let text = opener.repeat(100_000);
        assert_eq!(parse(Kind::Template, &text).tree, format!("'{text}'"));
    }
    assert_eq!(codes(Kind::Template, &"{{".repeat(100_000)), [Code::Syntax]);
}

#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "${", "$<", "{{", "}}", "{", "}", ">", "(", ")", "[", "]", "${Array([", "])}", "'", "\"", "'''", "f'", "f'{", "r\"",
    "\\", "\\u", "\\x", "é", "😀", "\u{a0}", " ", "\n", ",", ":", ".", "=", "!", "?", "#", "-", "+", "**", "<", "&&", "??",
    "a", "1", "0x", "1e", "_", "9223372036854775808", "dictionary", "session.", "sys.", "conv.", "json.", "exists",
    " for ", " in ", " if ", " else ", " not ", " is ", "None",
];

proptest! {
    #![proptest_config(Config { cases: 3_000, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_text_gives_a_tree_or_a_finding_in_range(pieces in prop::collection::vec(prop::sample::select(FRAGMENTS), 0..10)) {
        let text = pieces.concat();
        for (kind, before, after) in [
            (Kind::Template, "", ""),
            (Kind::Template, "${Array([", "])}"),
            (Kind::Dynamic, "{ ", "}"),
            (Kind::Dynamic, "{ f'''{a", "}''' }"),
            (Kind::Dynamic, "{ a[", "] }"),
            (Kind::Condition, "", ""),
            (Kind::Condition, "'", "'"),
            (Kind::Reference, "", ""),
            (Kind::Target, "", ""),
        ] {
            let outcome = parse(kind, &format!("{before}{text}{after}"));
            prop_assert!(!outcome.tree.contains("invalid") || !outcome.findings.is_empty());
            for span in outcome.spans.iter().chain(outcome.findings.iter().map(|finding| &finding.span)) {
                prop_assert!(outcome.text.get(span.start as usize..span.end as usize).is_some(), "{kind:?} {span:?}");
            }
        }
    }
}
