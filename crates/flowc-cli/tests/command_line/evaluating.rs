//! `flowc eval`: scores, means, baselines and reports, on flows that only compute.

use serde_json::{Value, json};

use crate::folder::{Folder, finish};

/// Returns the row's `answer`. It fails if that is `fail`, and waits if that is `ask`.
const ECHO: &str = "\
nodes:
  main: {type: start, label: Main, input: [{name: answer, isRequired: true}], next: choose}
  choose:
    type: switch
    cases:
      - {when: \"{{ dictionary.answer == 'fail' }}\", next: fail}
      - {when: \"{{ dictionary.answer == 'ask' }}\", next: ask}
    next: done
  fail: {type: end, return: '{ int(dictionary.answer) }'}
  ask: {type: ask, prompt: Well, next: done}
  done: {type: end, return: '{ dictionary.answer }'}
";

/// A flow file whose entry returns an expression. `fields` are those of its `start` node.
fn returning(fields: &str, expression: &str) -> String {
    format!(
        "nodes:\n  main: {{type: start, label: Main, {fields}, next: done}}\n  done: {{type: end, return: \"{{ {expression} }}\"}}\n"
    )
}

/// A project of `ECHO` and a scorer that returns an expression.
fn project(data: &str, score: &str) -> Folder {
    let scorer = returning("params: [{name: row}, {name: outcome}]", score);
    Folder::with(&[("Echo.flow.yaml", ECHO), ("Judge.flow.yaml", &scorer), ("in.csv", data)])
}

/// Runs `flowc eval` on `in.csv`, and returns its first variant and what it wrote to stderr.
#[track_caller]
fn evaluate(folder: &Folder, flags: &str, status: i32) -> (Value, String) {
    let ended = folder.flowc(&format!("eval . --each in.csv --format json {flags}"), status);
    (serde_json::from_str::<Value>(&ended.stdout).unwrap()["variants"][0].take(), ended.stderr)
}

/// A score's mean and interval, to four decimals.
fn summary(variant: &Value, score: &str) -> [f64; 3] {
    ["mean", "low", "high"].map(|field| (variant["scores"][score][field].as_f64().unwrap() * 1e4).round() / 1e4)
}

const BOTH: &str = "--expect want --score Judge-Main";
const MATCH: &str = "--expect want --entry Echo-Main";

#[test]
fn a_row_that_fails_scores_zero_in_every_score_and_is_counted() {
    let folder = project("answer,want\na,a\nbb,bb\n7,007\nfail,fail\n", "len(outcome.result) + len(row.want)");
    let (variant, stderr) = evaluate(&folder, BOTH, 0);
    assert_eq!((&variant["model"], &variant["rows"], &variant["failed"]), (&Value::Null, &json!(4), &json!(1)));
    // Wilson's interval for 2 of 4, and Student's for 2, 4, 4 and 0.
    assert_eq!(summary(&variant, "match"), [0.5, 0.15, 0.85]);
    assert_eq!(summary(&variant, "score"), [2.5, -0.547, 5.547]);
    assert_eq!(variant["results"][3]["scores"], json!({"match": 0.0, "score": 0.0}));
    assert!(stderr.contains("1 of 4 runs failed and scored 0. The first is on line 5: ValueError"), "{stderr}");

    let table = folder.flowc(&format!("eval . --each in.csv {BOTH}"), 0).stdout;
    let lines = Vec::from_iter(table.lines());
    assert_eq!(lines[0], "VARIANT    SCORE  MEAN   95% INTERVAL     ROWS  FAILED  TOKENS  LATENCY P50/P95");
    assert!(lines[1].starts_with("Echo-Main  match  0.500  0.150 to 0.850   4     1       0       "), "{table}");
    assert_eq!(lines[2..], ["           score  2.500  -0.547 to 5.547"]);
}

#[test]
fn the_flow_sees_the_expected_column_only_if_it_declares_it() {
    let peek = |input: &str, data: &str| {
        let flow = returning(&format!("input: [{{name: {input}}}]"), "dictionary.get('want', dictionary.get('Want'))");
        let folder = Folder::with(&[
            ("a.flow.yaml", &flow),
            ("in.csv", "n,Want\n1,x\n"),
            ("in.jsonl", r#"{"n": 1, "Want": "x"}"#),
        ]);
        let ended = folder.flowc(&format!("eval . --each {data} --expect Want --format json"), 0);
        let report: Value = serde_json::from_str(&ended.stdout).unwrap();
        (summary(&report["variants"][0], "match")[0], ended.stderr.contains("it can see the expected results"))
    };
    assert_eq!([peek("n", "in.csv"), peek("n", "in.jsonl")], [(0.0, false); 2]);
    assert_eq!([peek("want", "in.csv"), peek("Want", "in.jsonl")], [(1.0, true); 2]);
}

#[test]
fn mistakes_are_refused_before_anything_runs() {
    let folder = project("answer,want\na,a\n", "1");
    folder.write("empty.csv", "answer,want\n");
    folder.write("other.json", r#"{"variants": []}"#);
    folder.write("before.json", folder.flowc(&format!("eval . --each in.csv {MATCH} --format json"), 0).stdout);
    for (flags, cause) in [
        ("--entry Echo-Main", "--expect <COLUMN>|--score <ENTRY>"),
        (
            "--entry Echo-Main --expect wants",
            "no row has a value in the column `wants`; the columns with values are: answer, want",
        ),
        ("--expect want", "several entries to evaluate: Echo-Main, Judge-Main"),
        ("--score Judge-Mian", "no entry named `Judge-Mian`"),
        ("--score Echo-Main", "declares neither `row` nor `outcome`"),
        ("--score Judge-Main --baseline other.json", "other.json: this is not a report of `flowc eval --format json`"),
        ("--score Judge-Main --report in.csv", "--report would overwrite this input"),
        ("--score Judge-Main --baseline before.json --report before.json", "--report would overwrite this input"),
        ("--score Judge-Main --output in.csv", "--output would overwrite this input"),
        ("--score Judge-Main --output out.csv --report out.csv", "--report would overwrite"),
        ("--score Judge-Main --report missing/page.html", "missing/page.html"),
        ("--score Judge-Main --repeat 0", "from 1 to 100"),
        ("--score Judge-Main --min nan", "expected a number such as 0.9"),
        ("--score Judge-Main --model openai/a --model openai/a", "given twice"),
        ("--score Judge-Main --var nothing=1", "no flow declares a variable"),
        ("--entry Echo-Main --expect want --min score=1", "the only score is `match`"),
    ] {
        folder.refuses(&format!("eval . --each in.csv {flags}"), cause);
    }
    folder.refuses("eval . --each empty.csv --score Judge-Main", "empty.csv: the data has no rows");
    folder
        .refuses("eval Judge.flow.yaml --each in.csv --score Judge-Main", "no entry to evaluate apart from the scorer");
}

#[test]
fn a_scorer_that_goes_wrong_scores_zero_and_fails_the_evaluation() {
    let data = "answer\n\"{\"\"a\"\": true, \"\"b\"\": 4}\"\n\"{\"\"a\"\": true}\"\n\"\"\"good\"\"\"\nnot json\n";
    let (variant, stderr) = evaluate(&project(data, "json.loads(outcome.result)"), "--score Judge-Main --min 0", 1);
    assert_eq!((summary(&variant, "a")[0], summary(&variant, "b")[0]), (0.5, 1.0));
    assert_eq!(
        (&variant["failed"], &variant["scorerErrors"], &variant["scores"]["b"]["missing"]),
        (&json!(0), &json!(2), &json!(1))
    );
    assert!(
        stderr.contains("2 of 4 runs could not be scored, and got 0. On line 4, the scorer returned text"),
        "{stderr}"
    );
    assert!(stderr.contains("the scorer returned no `b` for 1 of 4 runs"), "{stderr}");
    assert!(variant["results"][3]["runs"][0]["scorerError"].as_str().unwrap().starts_with("failed with "));
}

#[test]
fn a_scorer_may_declare_one_param_and_convert_cells() {
    let folder = project("answer,stars\na,4\nb,5\n", "1");
    let params = "params: [{name: row, dataType: object, properties: [{name: stars, dataType: number}]}]";
    folder.write("Judge.flow.yaml", returning(params, "row.stars"));
    assert_eq!(summary(&evaluate(&folder, "--score Judge-Main", 0).0, "score")[0], 4.5);
}

#[test]
fn a_minimum_applies_to_every_score_that_has_none_of_its_own() {
    let folder = project(&format!("answer,want\n{}a,b\n", "a,a\n".repeat(9)), "0.7");
    for (minimums, status) in [
        ("--min 0.7", 0),
        ("--min 0.9", 1),
        ("--min match=0.9", 0),
        ("--min match=0.91", 1),
        ("--min score=0.7 --min 0.9", 0),
        ("--min scroe=0", 1),
        ("--min -1", 0),
    ] {
        evaluate(&folder, &format!("{BOTH} {minimums}"), status);
    }
    let (_, stderr) = evaluate(&folder, &format!("{BOTH} --min 0.8"), 1);
    assert_eq!(stderr, "Echo-Main: the mean of `score` is 0.700, below the minimum of 0.8.\n");
}

#[test]
fn a_row_that_waits_scores_zero_and_passes_no_minimum() {
    let folder = project("answer,want\na,a\nask,ask\n", "1");
    let (variant, _) = evaluate(&folder, BOTH, 3);
    assert_eq!((&variant["waiting"], summary(&variant, "score")[0]), (&json!(1), 0.5));
    evaluate(&folder, &format!("{BOTH} --min 0"), 1);
}

#[test]
fn an_evaluation_in_which_every_run_fails_has_failed() {
    let (variant, _) = evaluate(&project("answer,want\nfail,a\n", "1"), BOTH, 1);
    assert_eq!((summary(&variant, "match")[0], summary(&variant, "score")[0]), (0.0, 0.0));
}

#[test]
fn repeats_do_not_narrow_the_interval() {
    let folder = project("answer,want\na,a\nbb,bb\nccc,c\n", "len(outcome.result)");
    let (once, often) = (evaluate(&folder, BOTH, 0).0, evaluate(&folder, &format!("{BOTH} --repeat 5"), 0).0);
    assert_eq!(
        ["match", "score"].map(|name| summary(&once, name)),
        ["match", "score"].map(|name| summary(&often, name))
    );
    assert_eq!((&often["rows"], &often["runs"]), (&json!(3), &json!(15)));
}

#[test]
fn a_baseline_is_paired_by_content_however_the_rows_have_moved() {
    let folder = project("answer,want\nup,UP\nsame,?\ndown,down\ngone,gone\n", "1");
    folder.write("before.json", folder.flowc(&format!("eval . --each in.csv {MATCH} --format json"), 0).stdout);
    folder.write(
        "Echo.flow.yaml",
        ECHO.replace("return: '{ dictionary.answer }'", "return: '{ dictionary.answer.upper() }'"),
    );
    folder.write("in.csv", "want;answer\ndown;down\nnew;new\nother;new\nUP;up\n?;same\n");

    let (variant, _) = evaluate(&folder, &format!("{MATCH} --baseline before.json"), 0);
    let comparison = &variant["baseline"];
    assert_eq!(["matched", "added", "removed"].map(|count| comparison[count].as_u64().unwrap()), [3, 2, 1]);
    assert_eq!(comparison["worse"], json!([{"row": 0, "line": 2, "score": "match", "before": 1.0, "after": 0.0}]));
    let text = folder.flowc(&format!("eval . --each in.csv {MATCH} --baseline before.json"), 0).stdout;
    let expected = "
Echo-Main against the baseline Echo-Main, on 3 rows (2 added and 1 removed since):
SCORE  BEFORE  AFTER  CHANGE  95% INTERVAL      BETTER  WORSE
match  0.333   0.333  0.000   -0.784 to +0.784  1       1

Rows that got worse:
LINE  SCORE  BEFORE  AFTER  INPUT  RESULT
2     match  1.000   0.000  down   DOWN
";
    assert!(text.ends_with(expected), "{text}");

    folder.write("in.csv", "want;answer\ncorrected;down\nUP;up\n");
    let (variant, stderr) = evaluate(&folder, &format!("{MATCH} --baseline before.json"), 0);
    assert_eq!((&variant["baseline"]["relabelled"], &variant["baseline"]["worse"]), (&json!(1), &json!([])));
    assert!(stderr.contains("leaves out 1 row whose expected result has changed"), "{stderr}");

    folder.write("in.csv", "answer,want\nother,other\n");
    assert!(evaluate(&folder, &format!("{MATCH} --baseline before.json"), 0).1.contains("no row is in the baseline"));
}

#[test]
fn the_output_has_every_run_with_its_scores() {
    let folder = project("answer,want\n=1,=1\nfail,b\n", "{'n': 2, 'reason': '@why'}");
    evaluate(&folder, &format!("{BOTH} --repeat 2 --output out.csv"), 0);
    let table = String::from_utf8(folder.read("out.csv")).unwrap();
    let lines = Vec::from_iter(table.lines());
    assert_eq!(lines[0], "answer,want,status,error,result,model,repeat,line,scores.match,scores.n,reason");
    assert_eq!([lines[1], lines[3]], ["'=1,'=1,done,,'=1,,1,2,1,2,'@why", "'=1,'=1,done,,'=1,,2,2,1,2,'@why"]);
    assert!(lines.len() == 5 && lines[4].starts_with("fail,b,failed,") && lines[4].ends_with(",2,3,0,0,"), "{table}");

    evaluate(&folder, &format!("{BOTH} --output out.jsonl"), 0);
    let first: Value =
        serde_json::from_slice(folder.read("out.jsonl").split(|&byte| byte == b'\n').next().unwrap()).unwrap();
    assert_eq!((&first["result"], &first["scores"]), (&json!("=1"), &json!({"match": 1, "n": 2})));
}

#[test]
fn rows_from_stdin_can_be_repeated_and_a_damaged_one_fails() {
    let folder = project("", "1");
    folder.write("in", "{\"answer\": \"7\", \"want\": 7}\n{\"answer\n");
    let mut command = folder.command(&format!("eval . --each - {BOTH} --repeat 2 --format json"));
    let ended = finish(command.stdin(std::fs::File::open(folder.path("in")).unwrap()), 0);
    let variant = &serde_json::from_str::<Value>(&ended.stdout).unwrap()["variants"][0];
    assert_eq!((&variant["failed"], &variant["scores"]["match"]["repeats"]), (&json!(2), &json!([0.5, 0.5])));
}

#[test]
fn the_page_is_self_contained_and_keeps_text_as_text() {
    const MARKUP: &str = "</script></tr><!--<img src=x>&amp;";
    let data = format!("answer,<want>,{MARKUP}\n{}", format!("{MARKUP},{MARKUP},{MARKUP}\n").repeat(120));
    let folder = project(&data, &format!("{{'{MARKUP}': 1, 'reason': outcome.result}}"));
    let flags = "--expect <want> --score Judge-Main --model openai/<img>";
    folder.write("before.json", folder.flowc(&format!("eval . --each in.csv {flags} --format json"), 0).stdout);
    folder.write("page.html", "An earlier page. ".repeat(100_000));
    evaluate(&folder, &format!("{flags} --baseline before.json --min {}=2 --report page.html", "<img>"), 1);

    let page = String::from_utf8(folder.read("page.html")).unwrap();
    assert!(
        page.contains("<p>&lt;/script&gt;&lt;/tr&gt;&lt;!--&lt;img src=x&gt;&amp;amp;</p>")
            && page.ends_with("</html>\n")
    );
    for absent in ["<img", "<want", "<!--", "http:", "https:", "url(", "href"] {
        assert!(!page.contains(absent), "{absent}");
    }
    assert_eq!(page.matches("</script>").count(), 2);
    // The table has the first page of rows, and the others wait in a block of text.
    let lines = page.split("id=\"more\"").map(|part| part.matches("<tr class=").count());
    assert_eq!(Vec::from_iter(lines), [50, 70]);
}
