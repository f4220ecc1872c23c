//! Runs that meet Temporal's limits on histories, tasks, activities and payloads.

use std::collections::BTreeSet;

use serde_json::json;

use crate::site::{Site, events};
use crate::web::noise;

#[test]
fn three_thousand_tool_calls_continue_as_new_and_replay() {
    let site = Site::new();
    let (_worker, id) = (site.worker(), site.id(1));
    assert_eq!(site.run_with_calls(3000, "Count", &json!({"times": 3000}), &id).json(0)["result"], 3000 * 2999);
    assert_eq!(BTreeSet::from_iter(site.read("calls").lines()).len(), 3000);
    let histories = site.histories(&id);
    assert!(histories.len() >= 4, "{}", histories.len());
    histories.iter().for_each(|history| site.replay(history, ""));

    // The check can fail: this history has another activity than the run asks for.
    site.write("history.json", &histories[1].to_string().replacen("flowc.tool", "flowc.http", 1));
    site.own("replay history.json t.flowb").says(1, "does not replay");
}

#[test]
fn a_question_and_its_deadline_outlive_executions() {
    let site = Site::new();
    let (_worker, id) = (site.worker(), site.id(1));
    let waiting = site.start("Beside", &json!({}), &format!("--id {id} --max-history-events 200")).json(3);
    assert_eq!(site.own(&format!("answer {id} yes --to wait")).json(0)["result"][0]["reply"], "yes");
    let histories = site.histories(&id);
    assert!(histories.len() > 2);
    let asked = histories[0]["events"][2]["eventTime"].as_str().unwrap().parse::<flowc_host::StartTime>().unwrap();
    let deadline = waiting["pending"][0]["deadline"].as_str().unwrap().parse::<flowc_host::StartTime>().unwrap();
    assert_eq!(deadline.unix_ms() - asked.unix_ms(), 3_600_000);
    site.replay(&histories[1], "continued");
}

#[test]
fn long_computation_is_spread_over_tasks_and_executions() {
    let site = Site::new();
    let (_worker, id, input) = (site.worker(), site.id(1), json!({"times": 2000}));
    assert_eq!(site.start("Spin", &input, &format!("--id {id}")).json(0), site.run_locally("Spin", &input).json(0));
    let histories = site.histories(&id);
    assert!(histories.len() > 1);
    assert_eq!(events(&histories[0], "workflowTaskCompleted").len(), 6);
    site.replay(&histories[0], "computation");
}

#[test]
fn more_calls_at_once_than_a_workflow_may_have() {
    let site = Site::new();
    let (_worker, id) = (site.worker(), site.id(1));
    let input = json!({"items": Vec::from_iter((0..2100).map(|n| json!({"n": n})))});
    assert_eq!(site.run_with_calls(2100, "Wide", &input, &id).json(0)["result"], 2100 * 2099);
    site.histories(&id).iter().for_each(|history| site.replay(history, ""));
}

#[test]
fn a_payload_that_is_too_large_is_a_clear_error() {
    let site = Site::new();
    let _worker = site.worker();
    let noisy = |size: usize| json!({"url": format!("{}/noise?size={size}", site.web.url)});
    site.start("Fetch", &json!({"url": "", "body": noise(3 << 20)}), "").says(2, "the input is 3145");
    site.start("Fetch", &noisy(3 << 20), "").says(1, "HttpError: the answer is 3145");
    assert_eq!(site.web.seen().len(), 1);

    site.compile(&crate::site::FLOWS.replace("{ dictionary.body }", "{ [dictionary.body] * 2 }"), "t.flowb");
    let _other = (drop(_worker), site.worker());
    let input = json!({"url": format!("{}/echo", site.web.url), "body": noise(1_500_000)});
    site.start("Fetch", &input, "").says(1, "HttpError: the request is 3000");
    assert_eq!(site.web.seen().len(), 1);
}

#[test]
fn an_outcome_that_is_too_large_is_fetched_in_pages() {
    let site = Site::new();
    let (_worker, id) = (site.worker(), site.id(1));
    let input =
        json!({"url": format!("{}/noise?size=2000000", site.web.url), "body": noise(2_100_000).split_off(100_000)});
    assert_eq!(site.start("Fetch", &input, &format!("--id {id}")).json(0), site.run_locally("Fetch", &input).json(0));
    assert!(
        site.temporal(&format!("workflow result -w {id}")).stdout.contains("the flow is done, but its outcome is 4000")
    );
}

#[test]
fn a_state_that_is_too_large_goes_on_and_is_held_when_the_history_is_full() {
    let site = Site::new();
    // The state has the ballast twice, too far apart to be compressed.
    site.compile(
        &crate::site::FLOWS.replace("{sum: 0}", "{sum: 0, copy: \"{ dictionary.ballast.lower() }\"}"),
        "t.flowb",
    );
    let (_worker, id) = (site.worker(), site.id(1));
    let start = |times: u32, id: &str| {
        let flags = format!("--id {id} --max-payload 16KiB --max-history-events 200");
        site.start("Count", &json!({"times": times, "ballast": noise(12_000)}), &flags)
    };
    assert_eq!(start(10, &id).json(0)["result"], 90);
    assert_eq!(site.histories(&id).len(), 1);

    let id = site.id(2);
    start(100, &id).says(4, "cannot continue as new");
    assert_eq!(site.own(&format!("result {id} --snapshot state")).json(4)["status"], "held");
    assert!(site.histories(&id)[0]["events"].as_array().unwrap().len() < 200);

    let program = flowc_project::read_program(&site.path("t.flowb")).unwrap();
    let host = flowc_host::Host::new()
        .tool("double", |args: serde_json::Value| Ok(json!({"n": args["n"].as_i64().unwrap() * 2})));
    let run = host.restore(&program, &std::fs::read(site.path("state")).unwrap()).unwrap();
    assert_eq!(host.resume(run).unwrap().finished().unwrap().into_result().unwrap(), 9900.into());
}
