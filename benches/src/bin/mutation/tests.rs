//! Tests that the mutators make the changes that they claim, and that the corpus is fit to be mutated.

use crate::corpus::{Project, default_folders};
use crate::mutant::Kind;
use crate::mutators::sample;
use crate::report::Report;
use crate::source::File;

const FLOW: &str = r#"nodes:
  main:
    type: start
    label: Main
    input:
      - {name: prices, dataType: array, isRequired: true}
      - {name: title, dataType: string, isRequired: true}
      - {name: tip, dataType: number}
    next: each
  each: {type: for, each: price, in: "{ dictionary.prices }", body: clear, next: add}
  clear: {type: var, set: {note: none}, next: free}
  free: {type: condition, expression: "{{ price == 0 }}", onTrue: mark, onFalse: tell}
  mark: {type: var, set: {note: free}, next: tell}
  tell:
    type: say
    text: ${dictionary.title} is {{ note }}
    next: each.continue
  add:
    type: script
    pairs: {extra: "{{ dictionary.tip if 'tip' in dictionary else 0 }}"}
    code: |
      export function exec({ extra }) {
        dictionary.total = extra; // not dictionary.prices
        dictionary.unread = "dictionary.title";
      }
    next: done
  done: {type: end, return: "{ dictionary.total + dictionary.get('tip', 0) }"}
"#;

fn fixture() -> Project {
    Project::new("fixture".to_owned(), [("main.flow.yaml", FLOW)]).unwrap()
}

/// Every mutant of one kind in the fixture, as the replaced text and its replacement, in the order of the file.
fn changes(kind: Kind) -> Vec<(String, String)> {
    let project = fixture();
    let mut mutants = sample(&project, 0, usize::MAX);
    mutants.retain(|mutant| mutant.kind == kind);
    mutants.sort_by_key(|mutant| (mutant.edit.0.start, mutant.edit.1.clone()));
    mutants.into_iter().map(|mutant| (mutant.edit.0.text().to_owned(), mutant.edit.1)).collect()
}

fn assert_changes(kind: Kind, expected: &[(&str, &str)]) {
    let changes = changes(kind);
    let changes: Vec<_> = changes.iter().map(|(old, new)| (old.as_str(), new.as_str())).collect();
    assert_eq!(changes, expected, "{kind:?}");
}

#[test]
fn typos_are_planted_in_code_and_in_writes_that_are_read() {
    for (kind, expected) in [
        (Kind::KeyRead, &["prices", "title", "tip", "tip", "total", "tip"][..]),
        (Kind::LocalRead, &["price", "note"]),
        (Kind::Write, &["prices", "title", "tip", "price", "note", "note"]),
        (Kind::PairName, &["extra"]),
        (Kind::ScriptWrite, &["total"]),
        (Kind::ScriptRead, &[]),
        (Kind::FunctionName, &["get"]),
    ] {
        let changes = changes(kind);
        assert_eq!(changes.iter().map(|(old, _)| old).collect::<Vec<_>>(), expected, "{kind:?}");
        assert!(changes.iter().all(|(old, new)| old != new && old.len().abs_diff(new.len()) <= 1), "{changes:?}");
    }
}

#[test]
fn a_guard_is_removed_only_where_a_value_is_needed() {
    assert_changes(Kind::RemovedGuard, &[(" if 'tip' in dictionary else 0", "")]);
    assert_changes(Kind::RemovedGet, &[(".get('tip', 0)", ".tip"), (", 0", "")]);
    // A placeholder only prints `title`, so only `prices` loses its `isRequired`.
    assert_changes(Kind::RemovedRequired, &[(", isRequired: true", "")]);
}

#[test]
fn notation_is_changed_as_people_get_it_wrong() {
    let text = "${dictionary.title} is {{ note }}";
    assert_changes(Kind::QuotedNumber, &[("0", "'0'")]);
    assert_changes(Kind::Comment, &[("", "#")]);
    assert_changes(Kind::DroppedContinue, &[("each.continue", "each")]);
    assert!(changes(Kind::SingleBraces).contains(&(text.to_owned(), r#""{title} is {{ note }}""#.to_owned())));
    assert!(changes(Kind::BareDollar).contains(&(text.to_owned(), r#""${dictionary.title} is $note""#.to_owned())));
}

#[test]
fn a_reset_is_removed_with_its_node_or_moved_before_the_loop() {
    let project = fixture();
    let mutants = sample(&project, 0, usize::MAX);
    let resets = mutants.iter().filter(|mutant| mutant.kind == Kind::RemovedReset);
    let mut texts: Vec<_> = resets.map(|mutant| mutant.apply().text).collect();
    texts.sort_by_key(String::len);
    let removed = FLOW.replace("  clear: {type: var, set: {note: none}, next: free}\n", "").replace("clear", "free");
    let moved = "next: beforeLoop\n  beforeLoop: {type: var, set: {note: none}, next: each}\n";
    assert_eq!(texts, [removed.clone(), removed.replace("next: each\n", moved)]);
}

#[test]
fn the_seed_decides_the_sample() {
    let project = fixture();
    let texts = |seed| sample(&project, seed, 1).iter().map(|mutant| mutant.apply().text).collect::<Vec<_>>();
    assert_eq!(texts(1), texts(1));
    assert_ne!(texts(1), texts(2));
}

#[test]
fn the_report_counts_new_findings() {
    let project = fixture();
    let mut mutants = sample(&project, 0, 2);
    mutants.retain(|mutant| mutant.kind == Kind::FunctionName);
    let mut report = Report::default();
    report.add(&project, &mutants);
    assert!(report.to_string().contains("| **Projects with scripts** | 1 | 1 | 100% | 100% | 100% |"), "{report}");
    assert_eq!(report.list("Missed", |findings| findings == 0), "Missed: 0\n");
}

fn corpus() -> Vec<Project> {
    default_folders().unwrap().iter().map(|folder| Project::load(folder).unwrap()).collect()
}

#[test]
fn the_corpus_has_every_kind_of_mutant_and_each_is_valid_yaml() {
    let mut unused = Kind::ALL.to_vec();
    for project in corpus() {
        for mutant in sample(&project, 0, 3) {
            let (file, mutated) = (mutant.file(), mutant.apply());
            assert_ne!(mutated.text, file.text);
            assert!(File::new(&file.name, &mutated.text).is_ok(), "{:?}: {}", mutant.kind, mutated.changed_text());
            unused.retain(|&kind| kind != mutant.kind);
        }
    }
    assert_eq!(unused, []);
}

#[test]
fn the_corpus_has_no_finding() {
    let mut report = Report::default();
    corpus().iter().for_each(|project| report.add(project, &[]));
    assert!(report.false_alarms.is_empty(), "{:#?}", report.false_alarms);
}
