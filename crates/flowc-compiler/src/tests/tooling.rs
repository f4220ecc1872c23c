//! Tests of properties that the editor's queries must have at every position of a file.

use super::{codes, project};
use crate::check;
use crate::tooling::{CompletionKind, Index, complete};

const FLOW: &str = "\u{feff}const: {é: [1]}\r
nodes:\r
  m: {type: start, label: M, params: [{name: p}], next: t}\r
  t:\r
    type: tool\r
    name: \"🛒\\t\"\r
    extract:\r
      - name: got\r
    onError: &s s\r
    next: c\r
  c: {type: condition, expression: '{{ len(p) > 1 }}', onTrue: v, onFalse: *s}\r
  v: {type: var, set: {x: \"{ got }\", dictionary.k: 1, conv.z: 2}, next: s}\r
  s:\r
    type: say\r
    text: >\r
      {{ p }}\r
      {{ const.é }} ${dictionary.k}\r
";

const NAME: &str = "t.flow.yaml";

fn offsets() -> impl Iterator<Item = usize> {
    (0..=FLOW.len()).filter(|&at| FLOW.is_char_boundary(at))
}

#[test]
fn queries_on_a_truncated_file_give_valid_spans() {
    let mut offers = 0;
    for at in offsets() {
        let line_end = FLOW[at..].find('\r').map_or(FLOW.len(), |end| at + end);
        for text in [FLOW[..at].to_owned(), [&FLOW[..at], &FLOW[line_end..]].concat()] {
            let found = complete(&project(&text), NAME, at);
            assert!(
                found.items.is_empty()
                    || (found.span.start..=found.span.end).contains(&at) && text.get(found.span).is_some()
            );
            offers += usize::from(!found.items.is_empty());
            let index = Index::of(project(&text));
            assert!(index.hover(NAME, at).is_none_or(|hover| text.get(hover.span).is_some()));
            assert!(index.references(NAME, at, true).into_iter().all(|location| text.get(location.span).is_some()));
        }
    }
    assert!(offers > 300, "{offers}");
}

#[test]
fn hover_and_completion_know_functions_integers_and_matches() {
    let text = "nodes:
      m: {type: start, label: M, params: [{name: n, dataType: integer, isRequired: true}], next: v}
      v: {type: var, set: {found: \"{ re.search('a', str(n)) }\"}, next: e}
      e: {type: end, return: '{ [found, date.add(current_date, days=n)] }'}";
    let heading = |word| Index::of(project(text)).hover(NAME, text.find(word).unwrap()).unwrap().heading;
    assert_eq!(heading("search"), "re.search(pattern, string, flags=0)");
    assert_eq!(heading("n)]"), "(local) n: integer");
    assert_eq!(heading("found, "), "(local) found: array<string> | null");
    let offered = complete(&project(text), NAME, text.find("add(").unwrap()).items;
    assert!(offered.iter().any(|item| item.label == "date.diff" && item.detail == "(a, b)"));
    let mut functions = offered.iter().filter(|item| item.kind == CompletionKind::Function);
    assert!(functions.all(|item| !item.doc.is_empty() || item.label == "sys.exists"));
}

#[test]
fn a_rename_anywhere_leaves_the_same_findings() {
    let (index, mut renamed) = (Index::of(project(FLOW)), 0);
    for at in offsets().filter(|&at| index.renamable(NAME, at).is_ok_and(|span| span.start == at)) {
        let (mut edits, mut text) = (index.rename(NAME, at, "fresh").unwrap(), FLOW.to_owned());
        edits.sort_by_key(|(location, _)| std::cmp::Reverse(location.span.start));
        edits.into_iter().for_each(|(location, new)| text.replace_range(location.span, &new));
        assert_eq!(codes(&check(&project(&text))), codes(&check(&project(FLOW))), "{text}");
        renamed += 1;
    }
    assert_eq!(renamed, 22);
}

#[test]
fn tool_choice_is_renamed_with_its_entry_and_completes_the_tools() {
    let tools = "tools: [t-Find, {tool: pay}, {tool: kb/*}]";
    for (defaults, own) in [
        (String::new(), format!("{tools}, toolChoice: t-Find")),
        ("toolChoice: t-Find".to_owned(), tools.to_owned()),
        (format!("{tools}, toolChoice: t-Find"), "tools: []".to_owned()),
    ] {
        let text = format!(
            "defaults: {{agent: {{{defaults}}}}}\nnodes:
              m: {{type: start, label: Main, next: a}}
              a: {{type: agent, {own}}}
              f: {{type: start, label: Find}}"
        );
        let at = text.find("toolChoice: ").unwrap() + "toolChoice: ".len();
        let index = Index::of(project(&text));
        assert_eq!(index.rename(NAME, at, "Look").unwrap().len(), 3, "{text}");
        let offered = complete(&project(&text.replace("Choice: t-Find", "Choice: ")), NAME, at).items;
        let labels = Vec::from_iter(offered.into_iter().map(|item| item.label));
        assert_eq!(labels[..3], ["auto", "none", "required"]);
        if own != "tools: []" {
            assert_eq!(labels[3..], ["t-Find", "pay"], "{text}");
        }
    }
}

#[test]
fn completion_offers_what_the_checker_accepts() {
    let names = ["p", "got", "x", "result", "exc", "dictionary.k", "conv.z"];
    let mut outcomes = Vec::new();
    for marked in [
        FLOW.replace("{{ p }}", "{{ ‸ }}"),
        FLOW.replace("{ got }", "{ ‸ }"),
        FLOW.replace("conv.z: 2", "conv.z: '{ ‸ }'"),
    ] {
        let at = marked.find('‸').unwrap();
        let offered = complete(&project(&marked.replace('‸', "")), NAME, at).items;
        for name in names {
            let found = check(&project(&marked.replace('‸', name)));
            let code = found.iter().find(|finding| finding.span().start == at).map(|finding| finding.code());
            let item = offered.iter().find(|item| item.kind == CompletionKind::Variable && item.label == name);
            let offer = item.map(|item| item.detail.contains("not set on every path"));
            let expected = match code {
                None => Some(false),
                Some("maybe-unset") => Some(true),
                Some(_) => None,
            };
            assert_eq!(offer, expected, "{name} in {marked}");
            outcomes.push(offer);
        }
    }
    assert!([None, Some(true), Some(false)].iter().all(|outcome| outcomes.contains(outcome)));
}

#[test]
fn hover_and_completion_give_the_type_of_the_attached_files() {
    let text = "nodes:\n  m: {type: start, label: M, next: s}\n  s: {type: say, text: '{{ sys.files[0].name }}'}\n";
    let at = text.find("files").unwrap();
    let hover = Index::of(project(text)).hover(NAME, at).unwrap();
    assert_eq!(&text[hover.span], "sys.files");
    assert!(hover.heading.contains("mediaType"), "{}", hover.heading);
    let items = complete(&project(text), NAME, at).items;
    assert!(items.iter().any(|item| format!("{}: {}", item.label, item.detail) == hover.heading));
}
