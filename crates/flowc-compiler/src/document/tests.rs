//! Tests of YAML and JSON parsing: the types of scalars, merges, limits, error recovery and source maps.

use proptest::prelude::*;

use super::parse;
use crate::data::read_data;

#[track_caller]
fn json(text: &str) -> String {
    read_data("t.yaml", text).unwrap().to_json().unwrap()
}

/// Returns the code of the first finding, and the source text that it points at.
#[track_caller]
fn first_error(text: &str) -> (String, &str) {
    let diagnostic = read_data("t.yaml", text).unwrap_err();
    (diagnostic.code().to_owned(), &text[diagnostic.span()])
}

#[test]
fn json_has_the_same_findings_and_places_as_when_it_is_read_as_yaml() {
    let deep = "[".repeat(129) + &"]".repeat(129);
    for text in ["\u{feff}{\"é\": [1, {}],\r\n \"é\": 2}", "[1e999]", r#"{"a": "\ud83d"}"#, &deep] {
        let [json, yaml] = ["t.json", "t.yaml"].map(|name| read_data(name, text).unwrap_err());
        assert_eq!(json.code(), yaml.code(), "{text}");
        assert!(json.span().contains(&yaml.span().start), "{text}: {json:?} and {yaml:?}");
    }
}

#[test]
fn types_follow_the_core_schema() {
    assert_eq!(
        json(
            "[NO, on, 2026-03-09, 12:30, 1_000, inf, -nan, 1.2.3, 0x, '1', !!str 2, True, ~, 0x1F, 0o17, +1, .5, 1e3]"
        ),
        r#"["NO","on","2026-03-09","12:30","1_000","inf","-nan","1.2.3","0x","1","2",true,null,31,15,1,0.5,1000]"#
    );
    assert_eq!(
        json("[9223372036854775807, -9223372036854775808, 9223372036854775808]"),
        "[9223372036854775807,-9223372036854775808,9223372036854775808]"
    );
    assert_eq!(
        json("1: a\n1.10: b\nnull: c\nd:\ne: {f: }"),
        r#"{"1":"a","1.10":"b","null":"c","d":null,"e":{"f":null}}"#
    );
    for number in [".inf", "-.INF", ".nan", "1e999"] {
        assert_eq!(first_error(&format!("a: {number}")), ("invalid-value".into(), number));
    }
}

#[test]
fn files_as_people_save_them_read_like_clean_ones() {
    for text in [
        "\u{feff}{\r\n\t\"a\": [\r\n\t\t\"\\u00e9\"\r\n\t]\r\n}\r\n",
        "{\"a\"\n:\t[\"é\"]}",
        "%YAML 1.2\n---\n# note\na:\n\n- é # note\n...\n",
        "---\na: [é]\n---\n",
    ] {
        assert_eq!(json(text), r#"{"a":["é"]}"#, "{text:?}");
    }
    assert_eq!(json("# nothing\n"), "null");
    let key = "k".repeat(5000);
    assert_eq!(json(&format!("{key}: 1")), format!("{{\"{key}\":1}}"));
    assert_eq!(json(&format!("{{\"{key}\": 1}}")), format!("{{\"{key}\":1}}"));
}

#[test]
fn merges_keep_their_place_and_lose_to_the_maps_own_keys() {
    assert_eq!(
        json("- &a {x: 1, y: 1}\n- &b {y: 2, z: 2}\n- {w: 3, <<: [*a, *b], x: 3, '<<': 4}"),
        r#"[{"x":1,"y":1},{"y":2,"z":2},{"w":3,"y":1,"z":2,"x":3,"<<":4}]"#
    );
}

#[test]
fn ambiguous_yaml_is_rejected_at_the_right_span() {
    for (text, code, source) in [
        ("a: 1\n\"a\": 2", "duplicate-key", "a"),
        ("{a: 1, b: 1, c: 1, d: 1, e: 1, f: 1, g: 1, h: 1, i: 1, b: 2}", "duplicate-key", "b"),
        ("a: 1\n---\nb: 2", "syntax", "---"),
        ("a: &a [*a]", "syntax", "*a"),
        ("<<: 1", "invalid-value", "1"),
        ("{text: Hello, world}", "syntax", "world"),
        ("{a:1}", "syntax", "a:1"),
        ("[a]: 1", "syntax", "[a]"),
        ("[\"\x7f\"]", "syntax", "\x7f"),
        ("a:\n\tb: 1", "syntax", "\t"),
        ("a: !!int x", "invalid-value", "x"),
    ] {
        assert_eq!(first_error(text), (code.into(), source), "{text}");
    }
}

#[test]
fn every_value_that_lacks_quotes_is_found_in_one_pass() {
    let text = "a: [${x}]\nb: !c d\nc: {{ x }}\nd: x ? y : z\nd: 1";
    let mut findings = Vec::new();
    assert!(parse("t.yaml", text, &mut findings).is_some());
    findings.sort_by_key(|finding| finding.span);
    let sources: Vec<_> = findings.iter().map(|finding| &text[finding.span.range()]).collect();
    assert_eq!(sources, ["${x}", "!c d", "{{ x }}", "x ? y : z", "d"]);
}

#[test]
fn nesting_is_limited_also_through_aliases() {
    let nested = |depth: usize, inner: &str| format!("{}{inner}{}", "[".repeat(depth), "]".repeat(depth));
    assert_eq!(json(&nested(128, "")), nested(128, ""));
    for text in [nested(129, ""), nested(100_000, ""), "- ".repeat(129) + "x"] {
        assert_eq!(first_error(&text).0, "limit");
    }
    let through_alias = |depth| format!("- &a {}\n- {}", nested(64, ""), nested(depth, "*a"));
    assert!(read_data("t.yaml", &through_alias(63)).is_ok());
    assert_eq!(first_error(&through_alias(64)), ("limit".into(), "*a"));
}

#[test]
fn size_is_limited_after_expansion() {
    let copies = |count| format!("- &a {}\n{}", "x".repeat(1 << 20), "- *a\n".repeat(count));
    assert!(parse("t.yaml", &copies(62), &mut Vec::new()).is_some());
    assert_eq!(first_error(&copies(63)), ("limit".into(), "*a"));
    let doubling: String = (1..60).map(|level| format!("- &a{level} [*a{0}, *a{0}]\n", level - 1)).collect();
    assert_eq!(first_error(&format!("- &a0 []\n{doubling}")).0, "limit");
}

/// For each style of scalar: how it opens, what may appear between its words, and how it closes.
const STYLES: &[(&str, &[&str], &str)] = &[
    ("", &[" ", "  ", "\n   ", " \n\n  ", "é", "'", "\\n"], " # note"),
    ("'", &[" ", "''", "\n   ", " \n\n  ", "é", "\\"], "'"),
    (
        "\"",
        &[
            " ",
            "\\n",
            "\\t ",
            "\\\"",
            "\\\\",
            "\\u00e9",
            "\\ud83d\\ude00",
            "\\x20",
            "\\\n  ",
            "\n  \\ ",
            "\n\n  ",
            "\\_",
            "😀",
        ],
        "\"",
    ),
    ("| # w0;\n  ", &[" ", "\n  ", "\n\n  ", "\n     ", "é", "#", "\\n", "''"], ""),
    ("&a >-\n\n  ", &[" ", "\n  ", "\n\n  ", "\n     ", "é", "\t"], "\n"),
    ("|+1\n   ", &[" ", "\n ", "\n\n  "], "\n\n"),
];

proptest! {
    #![proptest_config(crate::tests::seeded())]

    #[test]
    fn locate_finds_each_word_in_the_source(style in 0..STYLES.len(), gaps in prop::collection::vec(0..100usize, 0..12), crlf: bool) {
        let (opener, between, closer) = STYLES[style];
        let body: String = gaps.iter().zip(1..).map(|(gap, word)| format!("{}w{word};", between[gap % between.len()])).collect();
        let source = format!("\u{feff}é: {opener}w0;{body}{closer}\nnext: 1\n").replace('\n', if crlf { "\r\n" } else { "\n" });
        let document = parse("t.yaml", &source, &mut Vec::new()).unwrap();
        let scalar = document.root().get("é").unwrap().as_text().unwrap();
        for word in (0..=gaps.len()).map(|word| format!("w{word};")) {
            let (in_text, in_source) = (scalar.text().find(&word).unwrap(), source.rfind(&word).unwrap());
            prop_assert_eq!(scalar.locate(in_text..in_text + word.len()).range(), in_source..in_source + word.len());
        }
    }

    #[test]
    fn json_reads_as_the_json_reader_reads_it(
        entries in prop::collection::btree_map(any::<String>(), ("(.|[\\x00-\\x9f]){0,8}", any::<i64>(), prop::num::f64::NORMAL), 0..4),
    ) {
        use flowc_vm::{Object, Value};
        let list = |(text, integer, float): (String, i64, f64)| Value::from(vec![text.into(), integer.into(), Value::from_f64(float).unwrap()]);
        let value = Value::from(entries.into_iter().map(|(key, values)| (key, list(values))).collect::<Object>());
        for text in [value.to_json().unwrap(), value.to_json_pretty().unwrap()] {
            prop_assert_eq!(read_data("t.json", &text).unwrap(), Value::from_json(&text).unwrap());
        }
    }
}
