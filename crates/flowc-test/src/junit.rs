//! Writes results as JUnit XML, with a `testsuite` for each test file and a `testcase` for each case.
//!
//! The format has no standard, so the details follow what its readers do:
//!
//! - Jenkins and GitLab count only `testcase` elements. So a file that cannot be read becomes a case with an `error`.
//! - Jenkins groups cases by `classname`, which it splits at the last dot. So that is the file's path, with dots for
//!   slashes and without its suffix.
//! - GitLab shows the text of a `failure`, and not its `message`. So the text is the whole report.
//! - GitLab links to a case's `file`, and the reporters for GitHub annotate its `file` and `line`.

use std::fmt::Write;
use std::io;
use std::path::{Component, Path};
use std::time::Duration;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use crate::{CaseReport, CaseStatus, FileReport};

type Xml = Writer<Vec<u8>>;

/// The name of the case that stands for a file that could not be read or updated.
const WHOLE_FILE: &str = "(the test file)";

pub(super) fn document(files: &[FileReport]) -> String {
    let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
    write_document(&mut xml, files).expect("writing to memory does not fail");
    String::from_utf8_lossy(&xml.into_inner()).into_owned() + "\n"
}

fn write_document(xml: &mut Xml, files: &[FileReport]) -> io::Result<()> {
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    let totals = totals(files);
    let suites = xml.create_element("testsuites").with_attribute(("name", "flowc test"));
    suites.with_attributes(totals.iter().map(|(name, value)| (*name, value.as_str()))).write_inner_content(|xml| {
        let mut were_run = files.iter().filter(|file| !file.cases.is_empty() || file.error.is_some());
        were_run.try_for_each(|file| write_suite(xml, file))
    })?;
    Ok(())
}

fn write_suite(xml: &mut Xml, file: &FileReport) -> io::Result<()> {
    let path = printable(&file.path.strip_prefix(".").unwrap_or(&file.path).to_string_lossy());
    let class = printable(&class_name(&file.path));
    let whole_file = file.error.as_ref().map(|error| CaseReport {
        name: WHOLE_FILE.to_owned(),
        line: 1,
        status: CaseStatus::Error,
        message: error.to_string(),
        time: Duration::ZERO,
    });
    let totals = totals(std::slice::from_ref(file));
    xml.create_element("testsuite")
        .with_attributes([("name", path.as_str()), ("file", path.as_str())])
        .with_attributes(totals.iter().map(|(name, value)| (*name, value.as_str())))
        .with_attribute(("skipped", "0"))
        .write_inner_content(|xml| {
            file.cases.iter().chain(&whole_file).try_for_each(|case| write_case(xml, case, &path, &class))
        })?;
    Ok(())
}

fn write_case(xml: &mut Xml, case: &CaseReport, path: &str, class: &str) -> io::Result<()> {
    let (name, line, time) = (printable(&case.name), case.line.to_string(), seconds(case.time));
    let attributes = [("name", &*name), ("classname", class), ("file", path), ("line", &line), ("time", &time)];
    let element = xml.create_element("testcase").with_attributes(attributes);
    let message = printable(case.message.trim_end());
    let first_line = Some(("message", message.lines().next().unwrap_or_default()));
    let (child, attribute) = match case.status {
        CaseStatus::Passed => return element.write_empty().map(drop),
        CaseStatus::Updated => ("system-out", None),
        CaseStatus::Failed => ("failure", first_line),
        CaseStatus::Error => ("error", first_line),
    };
    element.write_inner_content(|xml| {
        xml.create_element(child).with_attributes(attribute).write_text_content(BytesText::new(&message)).map(drop)
    })?;
    Ok(())
}

/// The attributes that count the cases of some files.
fn totals(files: &[FileReport]) -> [(&'static str, String); 4] {
    let cases = || files.iter().flat_map(|file| &file.cases);
    let count = |status| cases().filter(|case| case.status == status).count();
    let bad_files = files.iter().filter(|file| file.error.is_some()).count();
    [
        ("tests", (cases().count() + bad_files).to_string()),
        ("failures", count(CaseStatus::Failed).to_string()),
        ("errors", (count(CaseStatus::Error) + bad_files).to_string()),
        ("time", seconds(cases().map(|case| case.time).sum())),
    ]
}

fn seconds(time: Duration) -> String {
    format!("{:.3}", time.as_secs_f64())
}

/// Turns `./shop/price.test.yaml` into `shop.price`.
fn class_name(path: &Path) -> String {
    let path = path.with_extension("").with_extension("");
    let names = path.components().filter(|component| matches!(component, Component::Normal(_)));
    Vec::from_iter(names.map(|name| name.as_os_str().to_string_lossy())).join(".")
}

/// Spells out control characters as JSON does. XML forbids most of them, and U+FFFE and U+FFFF, even as references.
fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' | '\t' => shown.push(character),
            _ if character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}') => {
                _ = write!(shown, "\\u{:04x}", u32::from(character));
            }
            _ => shown.push(character),
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn another_parser_reads_any_text_back(
            text in r#"x([\x00-\x20\x7f-\x{a0}<>&"'\x{fffd}-\x{10000}\x{2028}]|]]>|&amp;|<!--|</failure>|\PC){0,20}x"#,
        ) {
            let (name, message) = (text.clone(), text.clone());
            let case = CaseReport { name, line: 1, status: CaseStatus::Failed, message, time: Duration::ZERO };
            let xml = document(&[FileReport { path: text.clone().into(), cases: vec![case], error: None }]);
            let parsed = roxmltree::Document::parse(&xml).unwrap();
            let elements = Vec::from_iter(parsed.descendants().filter(roxmltree::Node::is_element));
            let [_, suite, case, failure] = elements[..] else { panic!("{xml}") };
            let expected = printable(&text);
            for read in [suite.attribute("name"), case.attribute("name"), case.attribute("file"), failure.text()] {
                prop_assert_eq!(read, Some(expected.as_str()));
            }
        }
    }
}
