//! `test --format junit`. The XML is read with a parser that shares no code with the writer.

use roxmltree::{Document, Node};

use crate::folder::{BROKEN, Folder, GREET};

const CASES: &str = "\
input: {name: Ann}
cases:
  - {name: right, expect: {result: Hello Ann}}
  - {name: wrong, expect: {result: Hello Bob}}
";

/// Describes each element by its name and its attributes. Times vary, so they are only checked to be numbers.
fn elements(xml: &str) -> Vec<String> {
    let describe = |element: Node<'_, '_>| {
        let mut words = vec![element.tag_name().name()];
        for attribute in element.attributes() {
            match attribute.name() {
                "time" => assert!(attribute.value().parse::<f64>().unwrap() >= 0.0),
                _ => words.push(attribute.value()),
            }
        }
        assert_eq!(element.has_attribute("time"), words[0].starts_with("test"));
        words.join(" | ")
    };
    Document::parse(xml).unwrap().descendants().filter(Node::is_element).map(describe).collect()
}

fn text_of(xml: &str, tag: &str) -> String {
    Document::parse(xml).unwrap().descendants().find(|node| node.has_tag_name(tag)).unwrap().text().unwrap().to_owned()
}

#[test]
fn failures_are_told_from_errors_and_the_exit_status_stays() {
    let folder = Folder::with(&[
        ("a/a.flow.yaml", GREET),
        ("a/a.test.yaml", CASES),
        ("b/b.flow.yaml", BROKEN),
        ("b/b.test.yaml", "cases: [{name: one, expect: {status: done}}]"),
        ("c.test.yml", "cases: []"),
    ]);
    let xml = folder.flowc("test . --format junit", 2).stdout;
    let expected = [
        "testsuites | flowc test | 4 | 1 | 2",
        "testsuite | a/a.test.yaml | a/a.test.yaml | 2 | 1 | 0 | 0",
        "testcase | right | a.a | a/a.test.yaml | 3",
        "testcase | wrong | a.a | a/a.test.yaml | 4",
        "failure | `result` differs (- expected, + actual)",
        "testsuite | b/b.test.yaml | b/b.test.yaml | 1 | 0 | 1 | 0",
        "testcase | one | b.b | b/b.test.yaml | 1",
        "error | the flows do not compile",
        "testsuite | c.test.yml | c.test.yml | 1 | 0 | 1 | 0",
        "testcase | (the test file) | c | c.test.yml | 1",
        "error | ./c.test.yml: a test file needs `cases`, a list of at least one case",
    ];
    assert_eq!(elements(&xml), expected);
    assert!(text_of(&xml, "failure").ends_with("\n-result: Hello Bob\n+result: Hello Ann"), "{xml}");
    assert!(text_of(&xml, "error").contains("nowhere"), "{xml}");

    folder.flowc("test a --format junit", 1);
    folder.flowc("test b --format junit", 1);
    assert_eq!(elements(&folder.flowc("test a b --format junit --filter right", 0).stdout).len(), 3);
}

#[test]
fn the_text_and_the_coverage_go_to_stderr() {
    let folder = Folder::with(&[("a.flow.yaml", GREET), ("a.test.yaml", CASES)]);
    let ended = folder.flowc("test . --format junit --coverage", 1);
    assert_eq!(elements(&ended.stdout)[0], "testsuites | flowc test | 2 | 1 | 0");
    assert_eq!(ended.stderr, folder.flowc("test . --coverage", 1).stdout);
}

#[test]
fn markup_and_control_characters_stay_text() {
    let cases = r#"cases: [{name: "<a b='\"'>&\e[0m\0\uFFFF\n]]>", input: {name: "</failure>"}, expect: {result: x}}]"#;
    let xml = Folder::with(&[("a.flow.yaml", GREET), ("a.test.yaml", cases)]).flowc("test . --format junit", 1).stdout;
    assert_eq!(elements(&xml)[2], "testcase | <a b='\"'>&\\u001b[0m\\u0000\\uffff\n]]> | a | a.test.yaml | 1");
    assert!(text_of(&xml, "failure").contains("Hello </failure>"), "{xml}");
}

#[test]
fn an_updated_case_passes_only_if_its_file_was_written() {
    let folder = Folder::with(&[("a.flow.yaml", GREET), ("a.test.yaml", CASES)]);
    let xml = folder.flowc("test . --format junit --update", 0).stdout;
    assert_eq!(elements(&xml)[0], "testsuites | flowc test | 2 | 0 | 0");
    assert!(text_of(&xml, "system-out").contains("+result: Hello Ann"), "{xml}");

    let shared = "cases:\n  - {name: a, input: {name: Ann}, expect: &same {result: Hello Bob}}\n  \
        - {name: b, input: {name: Bob}, expect: *same}\n";
    folder.write("a.test.yaml", shared);
    let xml = folder.flowc("test . --format junit --update", 2).stdout;
    assert_eq!(elements(&xml)[0], "testsuites | flowc test | 3 | 1 | 1");
}
