//! `test --coverage`.

use std::collections::BTreeSet;

use crate::folder::{BROKEN, Folder, GREET, flow};

/// Returns the lines that list what is not reached, without their indent.
fn listed(report: &str) -> Vec<&str> {
    let lines = report.lines().skip_while(|line| *line != "Not reached by any case:").skip(1);
    lines.map_while(|line| line.strip_prefix("  ")).collect()
}

/// Runs each case alone, and compares what it leaves unreached. All of them together must reach everything.
///
/// A case is given as the inside of `{…}`. What it leaves is given without the file's name, with `; ` between the lines.
#[track_caller]
fn check(flow: &str, cases: &[(&str, &str)]) {
    let written = cases.iter().enumerate().map(|(number, (case, _))| format!("  - {{name: case{number}, {case}}}\n"));
    let tests = format!("cases:\n{}", written.collect::<String>());
    let folder = Folder::with(&[("A.flow.yaml", flow), ("a.test.yaml", &tests)]);
    for (number, (case, unreached)) in cases.iter().enumerate() {
        let report = folder.flowc(&format!("test . --coverage --filter case{number}"), 0).stdout;
        assert_eq!(listed(&report).join("; ").replace("A.flow.yaml:", ""), *unreached, "{case}");
    }
    let report = folder.flowc("test . --coverage", 0).stdout;
    assert!(report.starts_with("Coverage: ") && report.matches("(100%)").count() == 2, "{report}");
}

#[test]
fn the_report_has_places_and_totals() {
    let flow = "\
nodes:
  start: {type: start, label: Main, input: [{name: n}], next: big}
  big:
    type: condition
    expression: '{{ dictionary.n > 9 }}'
    onTrue: tell
  tell: {type: say, text: Big}
";
    let folder = Folder::with(&[
        ("shop/a.flow.yaml", flow),
        ("shop/a.test.yaml", "cases: [{name: small, input: {n: 1}, expect: {output: []}}]"),
    ]);
    let report = "\
Not reached by any case:
  shop/a.flow.yaml:6: edge big -> tell (onTrue)
  shop/a.flow.yaml:7: node tell (say)

Coverage: 2 of 3 nodes (66%), 2 of 3 edges (66%)
1 passed, 0 failed
";
    assert_eq!(folder.flowc("test shop --coverage", 0).stdout, report);
}

#[test]
fn loops_and_their_errors() {
    let nodes = "a: {type: for, each: n, in: '{ dictionary.items }', body: b, onError: c}
  b: {type: say, text: '{{ n }}', next: a.continue}
  c: {type: end}";
    let (body, error) = ("3: edge a -> b (body)", "3: edge a -> c (onError)");
    let (b, c) = ("4: node b (say); 4: edge b -> a.continue (next)", "5: node c (end)");
    check(
        &flow(nodes).replace("Main,", "Main, input: [{name: items}],"),
        &[
            ("input: {items: []}, expect: {output: []}", &format!("{body}; {error}; {b}; {c}")),
            ("input: {items: [x]}, expect: {output: [x]}", &format!("{error}; {c}")),
            (
                "input: {items: 5}, expect: {output: []}",
                &format!("{body}; 3: edge a -> the end of the flow (next); {b}"),
            ),
        ],
    );
}

#[test]
fn timeouts_and_the_handler_of_an_entry() {
    let flow = "\
defaults:
  tool: {onError: b}
nodes:
  start: {type: start, label: Main, next: a, onError: c}
  a: {type: tool, name: t, timeoutMs: 50, next: c}
  b: {type: fail, message: late}
  c: {type: end}
";
    check(
        flow,
        &[
            (
                "mocks: {a: {result: 1}}, expect: {status: done}",
                "2: edge a -> b (onError); 4: edge start -> c (onError); 6: node b (fail)",
            ),
            ("mocks: {a: {result: 1, delayMs: 99}}, expect: {status: done}", "5: edge a -> c (next)"),
        ],
    );
}

#[test]
fn branches_clones_calls_and_jumps() {
    let flow = "\
nodes:
  start: {type: start, label: Main, input: [{name: items}], next: a}
  a: {type: parallel, maxConcurrency: 1, branches: [{flowName: A-Part}, {flowName: A-Part}], next: b}
  b: {type: parallelContext, flowName: A-Part, contextCollection: dictionary.items, next: c}
  c: {type: runFlow, flowName: A-Part, next: d}
  d: {type: jumpFlow, flowName: A-Part}
  part: {type: start, label: Part, next: work}
  work: {type: tool, name: t}
";
    let after_failure = "3: edge a -> b (next); 3: edge a -> A-Part (branch 2); \
        4: node b (parallelContext); 4: edge b -> c (next); 4: edge b -> A-Part (parallelContext); \
        5: node c (runFlow); 5: edge c -> d (next); 5: edge c -> A-Part (runFlow); \
        6: node d (jumpFlow); 6: edge d -> A-Part (jumpFlow)";
    check(
        flow,
        &[
            ("input: {items: []}, mocks: {work: {error: broken}}, expect: {status: failed}", after_failure),
            (
                "input: {items: []}, mocks: {work: {result: 1}}, expect: {status: done}",
                "4: edge b -> A-Part (parallelContext)",
            ),
            ("input: {items: [{}, {}]}, mocks: {work: {result: 1}}, expect: {status: done}", ""),
        ],
    );
}

#[test]
fn tools_and_handoffs() {
    let flow = "\
nodes:
  start: {type: start, label: Main, next: a}
  a:
    type: agent
    tools:
      - A-Find
      - {handoff: A-Billing}
      - {tool: refund, approve: boss}
      - {tool: kb/*}
  find: {type: start, label: Find, description: Finds.}
  billing: {type: start, label: Billing, description: Bills.}
";
    let edges = [
        "6: edge a -> A-Find (tool)",
        "7: edge a -> A-Billing (handoff)",
        "8: edge a -> refund (tool)",
        "9: edge a -> kb/* (tool)",
        "10: node find (start)",
        "11: node billing (start)",
    ];
    let all_but = |reached: &[usize]| {
        Vec::from_iter((0..edges.len()).filter(|at| !reached.contains(at)).map(|at| edges[at])).join("; ")
    };
    let calling = |tool: &str, approval: &str| {
        format!(
            "message: Hi, expect: {{status: done}}, mocks: {{a: [{{toolCalls: [{{name: {tool}}}]}}, {{result: Done}}], \
            a.approve: {{result: '{approval}'}}, refund: {{result: 1}}, kb/search: {{result: 2}}}}"
        )
    };
    check(
        flow,
        &[
            (&calling("A-Find", "yes"), &all_but(&[0, 4])),
            (&calling("A-Billing", "yes"), &all_but(&[1, 5])),
            (&calling("refund", "yes"), &all_but(&[2])),
            (&calling("refund", "no"), &all_but(&[])),
            (&calling("kb/search", "yes"), &all_but(&[3])),
        ],
    );
}

#[test]
fn turns_and_global_nodes() {
    let nodes = "a: {type: ask, prompt: What, timeoutMs: 1000, next: b, onError: b}
  b: {type: end}
  help: {type: say, text: Help, global: {when: \"{{ result == 'help' }}\", resume: true}}";
    let help = "5: node help (say); 5: edge any question -> help (global); 5: edge help -> the question (resume)";
    check(
        &flow(nodes),
        &[
            ("turns: [{}, {answer: help}, {answer: tea, expect: {status: done}}]", "3: edge a -> b (onError)"),
            ("turns: [{}, {waitMs: 1000, expect: {status: done}}]", &format!("3: edge a -> b (next); {help}")),
            ("turns: [{}, {answer: tea}, {}, {waitMs: 1000, expect: {status: done}}]", help),
        ],
    );
}

#[test]
fn test_files_share_a_flow_file_however_they_name_it() {
    let choice = flow("a: {type: condition, expression: '{{ dictionary.n > 1 }}'}")
        .replace("Main,", "Main, input: [{name: n}],");
    let case = |flows: &str, n: u8| {
        format!("flows: {flows}\ncases: [{{name: one, entry: A-Main, input: {{n: {n}}}, expect: {{status: done}}}}]")
    };
    let folder = Folder::with(&[
        ("flows/A.flow.yaml", &choice),
        ("other/Unused.flow.yaml", "nodes:\n  start: {type: start, label: Main}\n"),
        ("flows/a.test.yaml", &case("[.]", 1)),
        ("tests/b.test.yaml", &case("[../other, ../flows/A.flow.yaml]", 2)),
    ]);
    let report = folder.flowc("test . --coverage", 0).stdout;
    assert_eq!(listed(&report), ["other/Unused.flow.yaml:2: node start (start)"]);
    assert!(report.contains("2 of 3 nodes (66%), 3 of 3 edges (100%)"), "{report}");
}

#[test]
fn a_flow_in_a_test_file_is_not_the_file_that_it_replaces() {
    let tests = "\
flows: [.]
cases:
  - name: only compiled
    expect: {findings: []}
  - name: replaced
    files:
      a.flow.yaml: |
        nodes:
          start: {type: start, label: Main}
          spare: {type: start, label: Spare}
    entry: a-Main
    expect: {status: done}
";
    let folder =
        Folder::with(&[("a.flow.yaml", "nodes:\n  start: {type: start, label: Main}\n"), ("a.test.yaml", tests)]);
    let report = folder.flowc("test . --coverage", 0).stdout;
    assert_eq!(listed(&report), ["a.flow.yaml:2: node start (start)", "a.test.yaml:10: node spare (start)"]);
}

#[test]
fn a_failed_case_counts_and_flows_with_errors_are_named() {
    let tests = "cases: [{name: one, input: {name: Ann}, expect: {result: wrong}}]";
    let folder = Folder::with(&[
        ("a/a.flow.yaml", GREET),
        ("a/a.test.yaml", tests),
        ("b/b.flow.yaml", BROKEN),
        ("b/b.test.yaml", tests),
    ]);
    let coverage = "Not measured, because the flows do not compile:\n  b/b.flow.yaml\n\n\
        Coverage: 3 of 3 nodes (100%), 2 of 2 edges (100%)\n";
    let plain = folder.flowc("test .", 1).stdout;
    assert_eq!(folder.flowc("test . --coverage", 1).stdout, plain.replace("0 passed", &format!("{coverage}0 passed")));
}

/// The compiler lays out and inverts choices in many ways. Here the input dictates each choice, so the path is known.
#[test]
fn random_choices_reach_what_their_inputs_select() {
    const NODES: usize = 6;
    let (mut random, folder, mut expected) = (fastrand::Rng::with_seed(17), Folder::with(&[]), BTreeSet::new());
    for project in 0..100 {
        // Each output leads to a later node, or to `NODES`, which stands for no connection.
        let targets: Vec<Vec<usize>> = (0..NODES)
            .map(|node| (0..random.usize(2..5)).map(|_| random.usize(node + 1..=NODES.min(node + 3))).collect())
            .collect();
        let choices = Vec::from_iter(targets.iter().map(|outputs| random.usize(..outputs.len())));
        let next = |&node: &usize| Some(targets[node][choices[node]]).filter(|&target| target < NODES);
        let path = Vec::from_iter(std::iter::successors(Some(0), next));

        let mut text = "nodes:\n  start: {type: start, label: Main, input: [{name: c}], next: n0}\n".to_owned();
        for (node, outputs) in targets.iter().enumerate() {
            let last = outputs.len() - 1;
            let test = |output: usize| format!("'{{{{ dictionary.c[{node}] == {output} }}}}'");
            let edge = |field: &str, output: usize| match outputs[output] {
                NODES => String::new(),
                target => format!(", {field}: n{target}"),
            };
            let (kind, fields, mut labels) = if last == 1 {
                let fields = format!("expression: {}{}{}", test(0), edge("onTrue", 0), edge("onFalse", 1));
                ("condition", fields, vec!["onTrue".to_owned(), "onFalse".to_owned()])
            } else {
                let cases =
                    Vec::from_iter((0..last).map(|case| format!("{{when: {}{}}}", test(case), edge("next", case))));
                let labels = (1..=last).map(|number| format!("case {number}")).chain(["next".to_owned()]);
                ("switch", format!("cases: [{}]{}", cases.join(", "), edge("next", last)), labels.collect())
            };
            text += &format!("  n{node}: {{type: {kind}, {fields}}}\n");

            if outputs[last] < NODES && outputs[last] == outputs[last - 1] {
                let merged = labels.split_off(last - 1).join(" or ");
                labels.push(merged);
            }
            let place = format!("{project}/a.flow.yaml:{}", node + 3);
            let taken = path.contains(&node).then(|| choices[node].min(labels.len() - 1));
            expected.extend(taken.is_none().then(|| format!("{place}: node n{node} ({kind})")));
            for (output, label) in labels.iter().enumerate().filter(|&(output, _)| Some(output) != taken) {
                let to = if outputs[output] == NODES {
                    "the end of the flow".to_owned()
                } else {
                    format!("n{}", outputs[output])
                };
                expected.insert(format!("{place}: edge n{node} -> {to} ({label})"));
            }
        }
        folder.write(&format!("{project}/a.flow.yaml"), text);
        let tests = format!("cases: [{{name: one, input: {{c: {choices:?}}}, expect: {{status: done}}}}]");
        folder.write(&format!("{project}/a.test.yaml"), tests);
    }
    let report = folder.flowc("test . --coverage", 0).stdout;
    let actual = BTreeSet::from_iter(listed(&report).into_iter().map(str::to_owned));
    assert_eq!(Vec::from_iter(actual.symmetric_difference(&expected)), Vec::<&String>::new());
}
