//! `test`.

use crate::folder::{BROKEN, Folder, GREET, flow};

/// Runs one case of `flow`, given as the inside of `{…}`, and gives the report.
#[track_caller]
fn one_case(flow: &str, case: &str, status: i32) -> String {
    let cases = format!("cases:\n  - {{name: one, input: {{name: Ann}}, {case}}}\n");
    Folder::with(&[("a.flow.yaml", flow), ("a.test.yaml", &cases)]).flowc("test .", status).stdout
}

#[test]
fn a_difference_is_shown_at_its_case() {
    let report = "FAIL ./a.test.yaml:2: one\n  `result` differs (- expected, + actual)\n  \
        -result: Hello Bob\n  +result: Hello Ann\n\n0 passed, 1 failed\n";
    assert_eq!(one_case(GREET, "expect: {result: Hello Bob}", 1), report);
}

#[test]
fn each_expectation_can_pass_and_can_fail() {
    let call = flow("a: {type: tool, name: t, args: {n: 2}, next: b}\n  b: {type: ask, prompt: Sure}");
    let fail = flow("a: {type: fail, message: out of stock}");
    for (flow, with, right, wrong) in [
        (GREET, "", "status: done", "status: failed"),
        (GREET, "", "dictionary: {greeting: Hello Ann, name: Ann}", "dictionary: {name: Ann}"),
        (
            GREET,
            "keyOrder: true,",
            "dictionary: {name: Ann, greeting: Hello Ann}",
            "dictionary: {greeting: Hello Ann, name: Ann}",
        ),
        (GREET, "", "dictionary: {$contains: {name: Ann}}", "dictionary: {$contains: {age: null}}"),
        (GREET, "", "result: {$contains: [Hello, Ann]}", "result: {$contains: [Hello, Bob]}"),
        (GREET, "", "session: {}, output: []", "output: [Hello]"),
        (GREET, "", "nodes: {$contains: [start, done]}", "nodes: {$contains: [done, start]}"),
        (GREET, "", "findings: []", "findings: [syntax]"),
        (GREET, "entry: x,", "startError: {$contains: no entry}", "result: null"),
        (BROKEN, "", "findings: [{code: unknown-node, line: 2}]", "findings: [{code: unknown-node, line: 3}]"),
        (BROKEN, "", "rendered: {$contains: nowhere}", "result: null"),
        (&fail, "", "error: {type: Failure, node: a}", "error: {type: KeyError}"),
        (&fail, "", "renderedError: {$contains: out of stock}", "result: null"),
        (&call, "mocks: {a: {result: 1}},", "pending: [{prompt: Sure}]", "output: {$contains: []}"),
        (
            &call,
            "",
            "status: failed, requests: [{payload: {args: {n: 2.0}}}]",
            "status: failed, requests: [{payload: {args: {}}}]",
        ),
    ] {
        one_case(flow, &format!("{with} expect: {{{right}}}"), 0);
        one_case(flow, &format!("{with} expect: {{{wrong}}}"), 1);
    }
}

#[test]
fn a_case_that_would_check_nothing_fails() {
    for (case, cause) in [
        ("description: none", "expects nothing"),
        ("expect: {}", "`expect` is blank"),
        ("expects: {result: 1}", "unknown key `expects` in a case"),
        ("expect: {reslt: 1}", "unknown key `reslt` in `expect`"),
        ("expect: {error: {kind: null}}", "unknown key `kind` in `error`"),
        ("limits: {step: 1}, expect: {status: done}", "`limits` has no `step`"),
        ("mocks: {gret: {result: 1}}, expect: {status: done}", "`gret` names no node"),
        ("turns: [{}, {answer: 1, expect: {status: done}}]", "turn 2: there is an `answer`, but no `ask` is waiting"),
    ] {
        let report = one_case(GREET, case, 1);
        assert!(report.contains(cause), "{report}");
    }
}

#[test]
fn turns_answer_time_out_and_start_new_runs() {
    let text = flow(
        "a: {type: ask, prompt: Name, timeoutMs: 1000, next: b, onError: c}
  b: {type: end, return: '{ result }'}
  c: {type: end, return: '{ exc.type }'}",
    );
    let turns = "turns: [{message: Hi}, {waitMs: 999, message: Ann, expect: {result: Ann}}, \
        {message: Again, expect: {status: waiting, requests: [{atMs: 999}]}}, {waitMs: 1000, expect: {result: TimeoutError}}]";
    one_case(&text, turns, 0);
}

#[test]
fn update_fills_in_and_corrects_and_keeps_the_rest() {
    let before = "\
# Greetings
input: {name:   Ann}   # shared
cases:
  - name: stale
    expect:
      status: 'done'
      result: Hello Bob # the greeting

      dictionary:
  - name: blank
    expect:
";
    let after =
        before.replace("Hello Bob", "Hello Ann").replace("dictionary:", "dictionary: {name: Ann, greeting: Hello Ann}");
    let after = after.trim_end().to_owned()
        + " {status: done, result: Hello Ann, dictionary: {name: Ann, greeting: Hello Ann}}\n";
    let folder = Folder::with(&[("a.flow.yaml", GREET), ("a.test.yaml", before)]);
    folder.flowc("test .", 1);
    assert_eq!(folder.read("a.test.yaml"), before.as_bytes());
    assert!(folder.flowc("test . --update", 0).stdout.ends_with("0 passed, 0 failed, 2 updated\n"));
    assert_eq!(String::from_utf8(folder.read("a.test.yaml")).unwrap(), after);
    assert_eq!(folder.flowc("test .", 0).stdout, "2 passed, 0 failed\n");
}

#[test]
fn update_does_not_accept_an_unexpected_failure() {
    let cases = "cases: [{name: one, expect: {result: 1}}]";
    let folder = Folder::with(&[("a.flow.yaml", &flow("a: {type: fail, message: broken}")), ("a.test.yaml", cases)]);
    assert!(folder.flowc("test . --update", 1).stdout.contains("the run failed"));
    assert_eq!(folder.read("a.test.yaml"), cases.as_bytes());
}

#[test]
fn update_does_not_accept_what_a_missing_mock_caused() {
    let (plain, handled) =
        ("a: {type: tool, name: t}", "a: {type: tool, name: t, onError: b}\n  b: {type: say, text: Sorry}");
    for (nodes, expect) in [(plain, "{}"), (plain, "{status: done}"), (plain, "{error: }"), (handled, "{output: []}")] {
        let cases = format!("cases: [{{name: one, expect: {expect}}}]");
        let folder = Folder::with(&[("a.flow.yaml", &flow(nodes)), ("a.test.yaml", &cases)]);
        assert!(folder.flowc("test . --update", 1).stdout.contains("add an answer for that node to `mocks`"));
        assert_eq!(folder.read("a.test.yaml"), cases.as_bytes());
    }
    one_case(&flow(handled), "expect: {output: [Sorry]}", 0);
    one_case(&flow(plain), "expect: {error: {type: ToolError}}", 0);

    let cases = "cases: [{name: one, expect: {error: {type: ToolError}, output: [stale]}}]";
    Folder::with(&[("a.flow.yaml", &flow(plain)), ("a.test.yaml", cases)]).flowc("test . --update", 0);
}

#[test]
fn a_bad_file_does_not_stop_the_others() {
    let good = "cases: [{name: one, expect: {status: done}}]";
    let folder = Folder::with(&[("a.flow.yaml", GREET), ("a.test.yaml", "cases: ["), ("b.test.yaml", good)]);
    let ended = folder.flowc("test .", 2);
    assert!(
        ended.stderr.contains("a.test.yaml: line") && ended.stdout == "1 passed, 0 failed, 1 file in error\n",
        "{ended:#?}"
    );
    folder.refuses("test a.flow.yaml", "not a test file");
    folder.refuses("test b.test.yaml --filter two", "no case has `two`");
}

#[test]
fn a_turn_names_a_question_by_its_node_or_addressee() {
    let flow = flow("a: {type: ask, prompt: Sure, to: boss}");
    let case = |to| format!("turns: [{{}}, {{answer: ok, to: {to}, expect: {{status: done}}}}]");
    one_case(&flow, &case("a"), 0);
    one_case(&flow, &case("boss"), 0);
    let report = one_case(&flow, &case("clerk"), 1);
    assert!(report.contains("the open questions are: 1 (at a)"), "{report}");
}
