//! Many runs on two workers, of which one is killed.

use std::collections::{BTreeMap, BTreeSet};
use std::thread;

use base64::prelude::*;
use serde_json::{Value, json};

use crate::site::{Site, events, until};

const RUNS: usize = 200;

/// For each run, on several threads.
fn each<T: Send>(work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let (numbers, work) = (Vec::from_iter(0..RUNS), &work);
    thread::scope(|scope| {
        let threads =
            numbers.chunks(25).map(|chunk| scope.spawn(move || Vec::from_iter(chunk.iter().copied().map(work))));
        Vec::from_iter(threads).into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    })
}

#[test]
fn two_hundred_runs_survive_a_killed_worker() {
    let site = Site::new();
    let input = |run: usize| {
        let lines = (0..4).map(|line| json!({"sku": run * 10 + line, "delay": (run * 7 + line * 130) % 500}));
        json!({"web": site.web.url, "number": run, "lines": Vec::from_iter(lines)})
    };
    let (doomed, _survivor) = (site.worker(), site.worker());
    let doomed_name = format!("{}@", doomed.0.id());
    let outcomes = thread::scope(|scope| {
        let web = &site.web;
        // The server holds requests from halfway on, so that the worker has some in flight when it is killed.
        web.hold_after(2 * RUNS);
        scope.spawn(move || {
            until(|| web.seen().len() >= 2 * RUNS + 60);
            drop(doomed);
            web.release();
        });
        each(|run| site.start("Order", &input(run), &format!("--id {} --detach", site.id(run))).json(0));
        each(|run| {
            site.own(&format!("result {}", site.id(run))).json(3);
            let ended = site.own(&format!("answer {} ok-{run}", site.id(run)));
            ended.says(0, "");
            ended.stdout
        })
    });
    let mut served = BTreeMap::<String, usize>::new();
    for key in site.web.seen().into_iter().chain(site.read("calls").lines().map(str::to_owned)) {
        *served.entry(key).or_default() += 1;
    }
    assert_eq!(served.len(), RUNS * 9, "the least key is {:?}", served.keys().next());

    // A key is served again only for each time that its activity was lost, and is never sent once it has completed.
    let tallies = each(|run| {
        let history = site.histories(&site.id(run)).remove(0);
        let key_at = |event: &Value| {
            let scheduled = &history["events"][event.as_str().unwrap().parse::<usize>().unwrap() - 1];
            let data = &scheduled["activityTaskScheduledEventAttributes"]["input"]["payloads"][0]["data"];
            let input: Value =
                serde_json::from_slice(&BASE64_STANDARD.decode(data.as_str().unwrap()).unwrap()).unwrap();
            input["key"].as_str().unwrap().to_owned()
        };
        let (mut completed, mut lost) = (BTreeSet::new(), Vec::new());
        for event in history["events"].as_array().unwrap() {
            if event.get("activityTaskScheduledEventAttributes").is_some() {
                assert!(!completed.contains(&key_at(&event["eventId"])));
            } else if let Some(it) = event.get("activityTaskCompletedEventAttributes") {
                assert!(completed.insert(key_at(&it["scheduledEventId"])));
            } else if let Some(it) = event.get("activityTaskTimedOutEventAttributes") {
                lost.push(key_at(&it["scheduledEventId"]));
            }
        }
        assert_eq!(completed.len(), 9);
        completed.iter().for_each(|key| assert!(served[key] <= 1 + lost.iter().filter(|lost| *lost == key).count()));
        let by_doomed = |it: &&Value| it["identity"].as_str().unwrap().starts_with(&doomed_name);
        (lost.len(), events(&history, "activityTaskCompleted").into_iter().filter(by_doomed).count())
    });
    let (lost, by_doomed) = tallies.iter().fold((0, 0), |(lost, done), tally| (lost + tally.0, done + tally.1));
    println!("the killed worker completed {by_doomed} requests; {lost} were lost and sent again");
    assert!(lost > 0 && by_doomed > 0);

    let locally = each(|run| {
        let flags = format!("--mcp mcp.json --store {run}.db");
        let waiting = site.flowc(&format!("run t.flowb --entry T-Order --input - {flags}"), &input(run)).json(3);
        site.flowc(&format!("resume {} --answer ok-{run} {flags}", waiting["run"].as_str().unwrap()), &Value::Null)
            .stdout
    });
    assert_eq!(outcomes, locally);
    let result = &serde_json::from_str::<Value>(&outcomes[3]).unwrap()["result"];
    assert_eq!([&result["reply"], &result["lines"][1]["price"]], [&json!("ok-3"), &json!(62)], "{result}");
}
