//! Which question an answer reaches.

use serde_json::json;

use crate::site::{Site, until};

#[test]
fn a_question_for_someone_else_takes_only_a_fitting_answer_that_names_it() {
    let site = Site::new();
    let (_worker, id) = (site.worker(), site.id(1));
    site.start("Approve", &json!({}), &format!("--id {id} --now 2020-01-06T09:00:00Z")).json(3);
    site.own(&format!("answer {id} yes")).says(2, "no open question is for the user");
    site.temporal(&format!(r#"workflow update execute -w {id} --name answer --input "yes""#))
        .says(1, "no open question");
    site.own(&format!("answer {id} yse --to allowed")).says(2, "stays open");
    let result = site.own(&format!("answer {id} Yes. --to allowed")).json(0)["result"].take();
    assert!(result[0] == true && result[1].as_str().unwrap() > "2020", "{result}");
    site.replay(&site.histories(&id)[0], "approval");
}

#[test]
fn a_second_click_does_not_answer_the_next_question() {
    let site = Site::new();
    let (_worker, id) = (site.worker(), site.id(1));
    site.start("Poll", &json!({}), &format!("--id {id}")).json(3);
    // Both clicks were made at this place in the history.
    let run = site.temporal(&format!("workflow describe -w {id}")).json(0)["workflowExecutionInfo"].take();
    let given = json!([run["execution"]["runId"], run["historyLength"].as_str().unwrap().parse::<u32>().unwrap()]);
    let click =
        format!("workflow update execute -w {id} --name answer --input {}", json!({"answer": "a", "given": given}));
    site.temporal(&click).json(0);
    site.temporal(&click).says(1, "was asked after this answer was given");
    site.own(&format!("answer {id} b")).json(3);
}

#[test]
fn a_message_after_a_deadline_goes_to_the_next_question() {
    let site = Site::new();
    let (worker, id) = (site.worker(), site.id("chat"));
    let say = |message: &str| site.start("Book", &json!({}), &format!("--conversation {id} --message {message}"));
    let run = say("table").json(3)["run"].as_str().unwrap().to_owned();
    drop(worker);
    until(|| site.histories(&run)[0].to_string().contains("TIMER_FIRED"));
    let _worker = site.worker();
    assert_eq!(say("late").json(0)["result"], "late");
}
