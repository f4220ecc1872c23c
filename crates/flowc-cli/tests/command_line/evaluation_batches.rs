//! `flowc eval` against a stand-in model: variants, judges, budgets, stores and Ctrl-C.

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, RwLock};

use serde_json::{Value, json};

use crate::folder::{Folder, finish};
use crate::server::{JSON, Server, response};

const FLOW: &str = "\
nodes:
  main: {type: start, label: Main, input: [{name: n}], next: ask}
  ask: {type: agent, provider: openai, model: own, prompts: [{role: user, content: '{{ dictionary.n }}'}], next: done}
  done: {type: end, return: '{ result }'}
";

const JUDGE: &str = "\
nodes:
  main: {type: start, label: Main, params: [{name: outcome}], next: judge}
  judge: {type: agent, provider: openai, model: judge, prompts: [{role: user, content: '{{ outcome.result }}'}], next: done}
  done: {type: end, return: \"{ result != 'wrong' }\"}
";

struct Setup {
    server: Server,
    folder: Folder,
}

impl Setup {
    /// `answer` gets the model's name and the prompt, and returns the answer or a status. Each answer uses 10 tokens.
    fn new(rows: usize, answer: impl Fn(&str, &str) -> Result<String, u16> + Send + Sync + 'static) -> Setup {
        let server = Server::start(move |seen| {
            let request: Value = serde_json::from_str(&seen.body).unwrap();
            match answer(request["model"].as_str().unwrap(), request["messages"][0]["content"].as_str().unwrap()) {
                Ok(text) => {
                    let choice = json!({"message": {"role": "assistant", "content": text}, "finish_reason": "stop"});
                    let body = json!({"choices": [choice], "usage": {"prompt_tokens": 8, "completion_tokens": 2}});
                    response(200, &[JSON], body.to_string())
                }
                Err(status) => response(status, &[JSON], r#"{"error": {"message": "No."}}"#),
            }
        });
        let data = format!("n,want\n{}", String::from_iter((0..rows).map(|n| format!("{n},{n}\n"))));
        Setup {
            server,
            folder: Folder::with(&[("app.flow.yaml", FLOW), ("Judge.flow.yaml", JUDGE), ("in.csv", &data)]),
        }
    }

    /// A model that repeats its prompt, unless it is named `bad` and the prompt is `0`.
    fn echoing(rows: usize) -> Setup {
        Setup::new(rows, |model, prompt| Ok(if (model, prompt) == ("bad", "0") { "wrong" } else { prompt }.to_owned()))
    }

    fn command(&self, flags: &str) -> Command {
        let mut command = self
            .folder
            .command(&format!("eval . --each in.csv --expect want --score Judge-Main --format json {flags}"));
        command.env("OPENAI_BASE_URL", &self.server.url).env_remove("OPENAI_API_KEY").env_remove("OPENAI_API");
        command
    }

    /// Returns the variants, and what was written to stderr.
    #[track_caller]
    fn evaluate(&self, flags: &str, status: i32) -> (Value, String) {
        let ended = finish(&mut self.command(flags), status);
        (
            serde_json::from_str::<Value>(&ended.stdout).map_or(Value::Null, |mut report| report["variants"].take()),
            ended.stderr,
        )
    }

    fn calls(&self, model: &str) -> usize {
        self.server.seen().iter().filter(|seen| seen.body.contains(&format!(r#""model":"{model}""#))).count()
    }
}

fn counts<const N: usize>(variant: &Value, names: [&str; N]) -> [u64; N] {
    names.map(|name| variant[name].as_u64().unwrap())
}

#[test]
fn each_model_is_a_variant_and_the_judge_keeps_its_own() {
    let setup = Setup::echoing(4);
    let (variants, stderr) = setup.evaluate("--model openai/good --model openai/bad --min 0.9", 1);
    let means = |index: usize| {
        (
            &variants[index]["model"],
            ["match", "score"].map(|name| variants[index]["scores"][name]["mean"].as_f64().unwrap()),
        )
    };
    assert_eq!([means(0), means(1)], [(&json!("openai/good"), [1.0, 1.0]), (&json!("openai/bad"), [0.75, 0.75])]);
    assert!(stderr.contains("openai/bad: the mean of `match`") && !stderr.contains("openai/good"), "{stderr}");
    assert_eq!(["good", "bad", "own", "judge"].map(|model| setup.calls(model)), [4, 4, 0, 8]);
    let tokens = json!({"inputTokens": 32, "outputTokens": 8, "cachedTokens": 0});
    assert_eq!(
        (&variants[1]["usage"]["inputTokens"], &variants[1]["usage"]["models"]),
        (&json!(32), &json!({"openai/bad": tokens}))
    );
    assert_eq!(variants[1]["scorerUsage"]["models"], json!({"openai/judge": tokens}));

    setup.evaluate("--judge-model openai/other", 0);
    assert_eq!(["own", "judge", "other"].map(|model| setup.calls(model)), [4, 8, 4]);
}

#[test]
fn repeats_show_a_models_noise() {
    let calls = AtomicUsize::new(0);
    let setup = Setup::new(2, move |model, prompt| {
        let is_first = model == "own" && calls.fetch_add(1, Ordering::Relaxed) == 0;
        Ok(if is_first { "wrong" } else { prompt }.to_owned())
    });
    let score = &setup.evaluate("--repeat 2 --store s.db", 0).0[0]["scores"]["match"];
    assert_eq!((&score["mean"], &score["repeats"]), (&json!(0.75), &json!([0.5, 1.0])));
}

#[test]
fn the_budget_covers_every_variant_and_the_judge_and_a_store_goes_on_from_there() {
    let setup = Setup::echoing(4);
    let flags = "--model openai/a --model openai/b --concurrency 1 --store s.db --min 0.5 --output out.jsonl";
    let (variants, stderr) = setup.evaluate(&format!("{flags} --budget-tokens 100"), 1);
    assert_eq!(["a", "judge", "b"].map(|model| setup.calls(model)), [4, 4, 2]);
    assert_eq!(counts(&variants[1], ["rows", "failed", "notRun", "notScored"]), [4, 0, 2, 2]);
    assert_eq!(
        (&variants[1]["scores"]["match"]["mean"], &variants[1]["scores"]["score"]["mean"]),
        (&json!(1.0), &Value::Null)
    );
    assert!(stderr.contains("leave out 2 of 4 runs") && stderr.contains("has reached its budget"), "{stderr}");

    for _ in 0..2 {
        let (variants, _) = setup.evaluate(flags, 0);
        assert_eq!(["a", "judge", "b"].map(|model| setup.calls(model)), [4, 8, 4]);
        assert_eq!(
            (&variants[1]["usage"]["inputTokens"], &variants[1]["scorerUsage"]["inputTokens"]),
            (&json!(32), &json!(32))
        );
        assert_eq!(setup.folder.read("out.jsonl").iter().filter(|&&byte| byte == b'\n').count(), 8);
    }
}

#[test]
fn a_scorer_without_a_model_scores_what_the_budget_allowed() {
    let setup = Setup::echoing(4);
    setup.folder.write("Judge.flow.yaml", JUDGE.replace("next: judge}", "next: one}\n  one: {type: end, return: 1}"));
    let (variants, _) = setup.evaluate("--concurrency 1 --budget-tokens 20", 1);
    assert_eq!(counts(&variants[0], ["notRun", "notScored"]), [2, 0]);
}

#[test]
fn an_edited_scorer_scores_the_stored_results_again() {
    let setup = Setup::echoing(3);
    setup.evaluate("--store s.db --output out.csv", 0);
    let output = setup.folder.read("out.csv");
    setup.folder.write("Judge.flow.yaml", JUDGE.replace("!= 'wrong'", "== 'wrong'"));
    assert!(setup.evaluate("--store s.db --output out.csv", 2).1.contains("--allow-changes"));
    assert_eq!(setup.folder.read("out.csv"), output);

    let (variants, _) = setup.evaluate("--store s.db --allow-changes", 0);
    assert_eq!((&variants[0]["scores"]["score"]["mean"], setup.calls("own")), (&json!(0.0), 3));
}

#[test]
fn failed_runs_of_the_flow_and_of_the_judge_can_be_retried() {
    let is_down = Arc::new(RwLock::new(true));
    let seen_by_server = Arc::clone(&is_down);
    let setup = Setup::new(3, move |model, prompt| match (model, prompt) {
        ("own", "0") | ("judge", "1") if *seen_by_server.read().unwrap() => Err(400),
        _ => Ok(prompt.to_owned()),
    });
    assert_eq!(counts(&setup.evaluate("--store s.db", 1).0[0], ["failed", "scorerErrors"]), [1, 1]);
    *is_down.write().unwrap() = false;
    let before = setup.server.seen().len();
    assert_eq!(
        counts(&setup.evaluate("--store s.db --retry-failed --min 1", 0).0[0], ["failed", "scorerErrors"]),
        [0, 0]
    );
    assert_eq!(setup.server.seen().len(), before + 3);
}

#[test]
fn a_judge_whose_key_is_refused_stops_the_evaluation() {
    let setup = Setup::new(40, |model, prompt| if model == "judge" { Err(401) } else { Ok(prompt.to_owned()) });
    let (variants, stderr) = setup.evaluate("--model openai/a --model openai/b --concurrency 1", 1);
    assert_eq!(
        (counts(&variants[0], ["scorerErrors", "notScored"]), counts(&variants[1], ["notRun"])),
        ([10, 30], [40])
    );
    assert!(stderr.contains("--judge-model") && stderr.contains("would fail in the same way"), "{stderr}");
}

#[cfg(unix)]
#[test]
fn ctrl_c_reports_the_rows_that_have_finished() {
    use std::os::unix::process::ExitStatusExt;

    let gate = Arc::new(RwLock::new(()));
    let (_closed, waits_at) = (gate.write().unwrap(), Arc::clone(&gate));
    let setup = Setup::new(5, move |_, prompt| {
        if prompt == "2" {
            drop(waits_at.read());
        }
        Ok(prompt.to_owned())
    });
    let mut process = setup.command("--concurrency 1 --output out.csv --report page.html").spawn().unwrap();
    crate::batches::wait_until(&mut process, || setup.calls("own") == 3);
    assert!(Command::new("kill").args(["-INT", &process.id().to_string()]).status().unwrap().success());
    let ended = process.wait_with_output().unwrap();
    assert_eq!(ended.status.signal(), Some(2));
    let report: Value = serde_json::from_slice(&ended.stdout).unwrap();
    assert_eq!(counts(&report["variants"][0], ["notRun", "notScored"]), [3, 2]);
    assert_eq!(setup.folder.read("out.csv").iter().filter(|&&byte| byte == b'\n').count(), 3);
    assert!(setup.folder.read("page.html").ends_with(b"</html>\n"));
}

#[test]
fn a_judge_gets_part_of_the_budget_and_failures_beyond_it_do_not_count() {
    let setup =
        Setup::new(20, |model, prompt| if (model, prompt) == ("own", "5") { Err(400) } else { Ok(prompt.into()) });
    let (variants, _) = setup.evaluate("--concurrency 1 --budget-tokens 90", 1);
    assert_eq!(["own", "judge"].map(|model| setup.calls(model)), [7, 3]);
    let means = ["match", "score"].map(|name| variants[0]["scores"][name]["mean"].as_f64().unwrap());
    assert_eq!(means, [6.0 / 7.0, 1.0]);
}

#[test]
fn another_judge_scores_the_stored_results_anew() {
    let setup = Setup::new(2, |model, prompt| Ok(if model == "strict" { "wrong" } else { prompt }.to_owned()));
    let mean = |flags| setup.evaluate(flags, 0).0[0]["scores"]["score"]["mean"].as_f64().unwrap();
    assert_eq!([mean("--store s.db"), mean("--store s.db --judge-model openai/strict")], [1.0, 0.0]);
    assert_eq!(["own", "judge", "strict"].map(|model| setup.calls(model)), [2, 2, 2]);
}

#[test]
fn expected_numbers_follow_the_decimal_mark_of_their_column() {
    let setup = Setup::echoing(0);
    let flow = "nodes:\n  main: {type: start, label: Main, input: [{name: n, dataType: number}], next: done}
  done: {type: end, return: '{ dictionary.n }'}";
    setup.folder.write("app.flow.yaml", flow);
    setup.folder.write("in.csv", "n;want\n1200;1.200\n2,5;2,5\n1,125;1,125\n");
    assert_eq!(setup.evaluate("--jobs 1", 0).0[0]["scores"]["match"]["mean"], 1.0);
}

#[test]
fn corrected_labels_cost_no_run_and_results_of_old_flows_never_pass_unnoticed() {
    let setup = Setup::echoing(2);
    setup.evaluate("--store s.db", 0);
    setup.folder.write("in.csv", "n,want\n0,0\n1,one\n");
    assert_eq!(setup.evaluate("--store s.db", 0).0[0]["scores"]["match"]["mean"], 0.5);
    setup.folder.write("app.flow.yaml", FLOW.replace("content: '", "content: 'Say "));
    assert!(setup.evaluate("--store s.db --allow-changes", 0).1.contains("2 of those ran before the flows"));
    assert!(setup.evaluate("--store s.db", 2).1.contains("the flows or their options have changed"));
    assert_eq!(setup.calls("own"), 2);
}

#[test]
fn a_server_that_rejects_every_request_stops_the_evaluation() {
    let setup = Setup::new(1000, |_, _| Err(400));
    assert!(setup.evaluate("--concurrency 1", 1).1.contains("the other rows would fail in the same way"));
    assert_eq!(setup.calls("own"), 100);
}

#[test]
fn a_column_that_is_named_after_no_field_is_pointed_out() {
    let setup = Setup::echoing(1);
    setup.folder.write("app.flow.yaml", FLOW.replace("'{ result }'", "{queue: '{ result }'}"));
    setup.folder.write("Judge.flow.yaml", JUDGE.replace("next: judge}", "next: one}\n  one: {type: end, return: 1}"));
    assert!(setup.evaluate("--jobs 1", 0).1.contains("no field `want`, only: queue"));
}
