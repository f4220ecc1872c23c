//! Workers that come and go, with other programs or without their set-up.

use std::process::Command;
use std::thread;
use std::time::Duration;

use serde_json::json;

use crate::site::{FLOWS, Site, TIMEOUTS_MS, events, until};

#[test]
fn a_run_keeps_its_program_and_waits_for_a_worker_that_has_it() {
    let site = Site::new();
    site.compile(&FLOWS.replace("dictionary.reply", "dictionary.edited"), "new.flowb");
    let (first, second) = (site.id(1), site.id(2));
    site.own(&format!("start --entry T-Patient --id {first} --wait 0")).says(4, "no worker of the task queue");
    let old = site.worker();
    site.own(&format!("result {first}")).json(3);
    drop(old);

    let new = site.worker_with("new.flowb");
    site.own(&format!("start --entry T-Patient --id {second}")).json(3);
    site.start("Patient", &json!({}), &format!("--id {first}-pinned --detach")).json(0);
    site.until_delayed_by(&format!("{first}-pinned"), "lacks the run's program");
    site.until_delayed_by(&first, "lacks the run's program");
    site.own(&format!("answer {first} yes --to wait --key once --wait 5"))
        .says(4, "safe to send again with the key once");
    assert!(site.read("worker.log").contains("lacks the run's program"));
    drop(new);

    let _both = site.worker_with("new.flowb t.flowb");
    for (run, key) in [(format!("{first}-pinned"), "reply"), (first, "reply"), (second, "edited")] {
        // The answer that was given up on may still have arrived.
        if site.own(&format!("result {run}")).code == 3 {
            site.own(&format!("answer {run} yes --to wait"));
        }
        assert_eq!(site.own(&format!("result {run}")).json(0)["dictionary"], json!({key: "yes"}));
    }
    site.write("history.json", &site.histories(&site.id(1))[0].to_string());
    site.own("replay history.json new.flowb").says(1, "lacks the run's program");
}

#[test]
fn a_request_waits_for_a_worker_that_is_set_up() {
    let site = Site::new();
    let (bare, id) = (site.worker_with("t.flowb"), site.id(1));
    site.start("Count", &json!({"times": 3}), &format!("--id {id} --detach")).json(0);
    site.until_delayed_by(&id, "nothing serves the tool `double`");
    drop(bare);
    let _worker = site.worker();
    assert_eq!(site.own(&format!("result {id}")).json(0)["result"], 6);
    site.replay(&site.histories(&id)[0], "unserved");
}

#[test]
#[cfg(unix)]
fn a_call_moves_with_its_key_when_its_worker_stops_or_dies() {
    for signal in ["-TERM", "-KILL"] {
        let site = Site::new();
        let (mut first, id) = (site.worker_with("t.flowb --grace 1s"), site.id(1));
        site.start("Fetch", &json!({"url": format!("{}/hang", site.web.url)}), &format!("--id {id} --detach")).json(0);
        until(|| site.web.seen().len() == 1);
        assert!(Command::new("kill").args([signal, &first.0.id().to_string()]).status().unwrap().success());
        assert_eq!(first.0.wait().unwrap().success(), signal == "-TERM");
        let _second = site.worker();
        assert_eq!(site.own(&format!("result {id}")).json(0)["result"], "at last");
        let seen = site.web.seen();
        assert_eq!(seen, [&seen[0], "hung up", &seen[0]]);
    }
}

#[test]
fn a_new_worker_takes_an_answer_at_once_and_once_only() {
    let site = Site::new();
    let (first, id) = (site.worker(), site.id(1));
    // The clones end in tasks of their own, which ask for nothing new.
    let lines = [0, 1000, 2000].map(|delay| json!({"sku": 1, "delay": delay}));
    site.start("Order", &json!({"web": site.web.url, "number": 1, "lines": lines}), &format!("--id {id}")).json(3);
    // Each has a command all the same, or else a replay could merge it with the task of the answer.
    let history = site.histories(&id).remove(0);
    let text = history.to_string();
    for event in history["events"].as_array().unwrap() {
        if event.get("workflowTaskCompletedEventAttributes").is_some() {
            let mention = format!(r#""workflowTaskCompletedEventId":{}"#, event["eventId"]);
            assert!(text.contains(&mention), "the task that ends at event {} has no command", event["eventId"]);
        }
    }
    drop(first);
    let _second = site.worker();
    assert_eq!(site.own(&format!("answer {id} yes")).json(0)["result"]["reply"], "yes");

    let id = site.id(2);
    site.start("Poll", &json!({}), &format!("--id {id} --max-history-events 200")).json(3);
    for key in [0, 1, 2, 3, 4, 0] {
        let input = json!({"answer": key, "key": key.to_string()});
        site.temporal(&format!("workflow update execute -w {id} --name answer --input {input}")).json(0);
    }
    site.own(&format!("answer {id} again --key 4")).json(3);
    assert_eq!(site.own(&format!("answer {id} 5")).json(0)["result"], json!([0, 1, 2, 3, 4, "5"]));
    assert!(site.histories(&id).len() > 1);
}

#[test]
fn a_timeout_leaves_out_the_wait_for_a_worker() {
    let succeeds_with = |timeout_ms: u64| {
        let site = Site::with_timeout(timeout_ms);
        let (_worker, id) = (site.worker_with("t.flowb --max-activities 1"), site.id(1));
        // A held request occupies the worker, while the timed one stays in the queue for longer than its timeout.
        site.web.hold_after(0);
        site.start("Fetch", &json!({"url": format!("{}/echo", site.web.url)}), "--detach").json(0);
        until(|| site.web.seen().len() == 1);
        site.start("Hurry", &json!({"url": format!("{}/other", site.web.url)}), &format!("--id {id} --detach")).json(0);
        until(|| !events(&site.histories(&id)[0], "activityTaskScheduled").is_empty());
        thread::sleep(Duration::from_millis(timeout_ms + 1000));
        site.web.release();
        site.own(&format!("result {id}")).json(0)["result"] == "at last"
    };
    assert!(TIMEOUTS_MS.into_iter().any(succeeds_with));
}
