//! A conversation's state, from run to run and from worker to worker.

use serde_json::{Value, json};

use crate::site::Site;
use crate::web::noise;

#[test]
fn the_state_follows_a_conversation() {
    let site = Site::new();
    let id = site.id("chat");
    let say =
        |message: &str, input: Value| site.start("Chat", &input, &format!("--conversation {id} --message {message}"));
    let first = site.worker();
    assert_eq!(say("one", json!({})).json(0)["result"], json!([id, "one"]));
    drop(first);
    let _second = site.worker();
    let run = say("what", json!({})).json(3)["run"].as_str().unwrap().to_owned();

    // Only our command turns a message into an answer.
    let input = json!({"entry": "T-Chat", "conversation": id});
    site.temporal(&format!("workflow start --type flowc.run -t {} -w {id}-rival --input {input}", site.queue)).json(0);
    site.own(&format!("result {id}-rival")).says(2, &format!("has the unfinished run {run}"));
    assert_eq!(say("two", json!({})).json(0)["result"], json!([id, "one", "what", "two"]));
    site.replay(&site.histories(&run)[0], "turn");
    site.replay(&site.histories(&format!("flowc-conversation/{id}"))[0], "conversation");

    // A run that is terminated changes nothing, and is not in the way.
    let run = say("what", json!({})).json(3)["run"].as_str().unwrap().to_owned();
    site.temporal(&format!("workflow terminate -w {run}")).says(0, "");
    assert_eq!(site.own(&format!("result {run}")).json(1)["error"]["type"], "Terminated");

    // These fill the conversation's history, which is continued as new.
    for _ in 0..3 {
        say("large", json!({"kept": noise(1_500_000)})).json(0);
    }
    assert!(site.histories(&format!("flowc-conversation/{id}")).len() > 1);
    assert_eq!(
        say("end", json!({})).json(0)["result"],
        json!([id, "one", "what", "two", "large", "large", "large", "end"])
    );
}

#[test]
fn a_conversation_that_grows_too_large_stays_as_it_was() {
    let site = Site::new();
    let (_worker, id) = (site.worker(), site.id("chat"));
    let flags = format!("--conversation {id} --max-payload 16KiB --message");
    let (long, other) = (noise(12_000), noise(24_000).split_off(12_000));
    site.start("Chat", &json!({}), &format!("{flags} {long}")).json(0);
    site.start("Chat", &json!({}), &format!("{flags} {other}")).says(1, "it stays as it was");
    assert_eq!(site.start("Chat", &json!({}), &format!("{flags} end")).json(0)["result"], json!([id, long, "end"]));
}

#[test]
fn a_long_transcript_loses_its_oldest_turns_and_goes_on() {
    let site = Site::new();
    let (_worker, id) = (site.worker(), site.id("chat"));
    for message in noise(8 * 5_000).as_bytes().chunks(5_000).map(String::from_utf8_lossy) {
        let flags = format!("--conversation {id} --max-payload 16KiB --message {message}");
        assert_eq!(site.start("Talk", &json!({}), &flags).json(0)["output"], json!(["Hello"]));
    }
}
