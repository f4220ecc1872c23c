//! Agents: the host's tools, approvals, handoffs, summaries, fallback models and tokens.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::{Value, json};

use crate::site::{FLOWS, PROVIDER_KEY, SECRET, Site, TIMEOUTS_MS, events, payloads, until};
use crate::web::Web;

const AGENTS: &str = include_str!("agents.flow.yaml");

/// The text of each message with this role in a request to a model.
fn texts<'a>(request: &'a Value, role: &str) -> Vec<&'a str> {
    let messages = request["messages"].as_array().unwrap().iter().filter(|message| message["role"] == role);
    messages.map(|message| message["content"].as_str().unwrap()).collect()
}

/// Runs one round with every kind of call, and returns the run's histories. `while_paused` gets the run's id.
fn run_round(site: &Site, flags: &str, while_paused: impl FnOnce(&str)) -> Vec<Value> {
    let id = site.id(1);
    let round = json!([
        ["t_meet", {"n": 1}],
        ["t_meet", {"n": 2}],
        ["refund", {"n": 500}],
        ["refund", {"n": 600}],
        ["t/invented", {}],
        ["T-Billing", {"topic": "invoices"}],
    ]);
    site.web.script("front", [round]);
    let waiting = site.start("Main", &json!({}), &format!("--id {id} --message refund {flags}")).json(3);
    let question = &waiting["pending"][0];
    assert_eq!((&question["to"], &question["data"]), (&json!("boss"), &json!({"tool": "refund", "args": {"n": 500}})));
    // The two calls of `meet` can finish only if they overlap.
    assert_eq!(site.read("calls").lines().count(), 2);

    while_paused(&id);
    site.own(&format!("answer {id} yes")).says(2, "no open question is for the user");
    site.own(&format!("answer {id} perhaps --to help")).says(2, "an approval takes yes, no");
    let next = site.own(&format!(r#"answer {id} {{"approved":true,"args":{{"n":50}}}} --to help"#)).json(3);
    assert_eq!(next["pending"][0]["data"]["args"], json!({"n": 600}));
    let refusal = json!({"answer": {"approved": false, "reason": "twice"}, "to": "help"});
    site.temporal(&format!("workflow update execute -w {id} --name answer --input {refusal}")).json(0);
    assert_eq!(site.own(&format!("result {id}")).json(0)["output"], json!(["Hello"]));

    let keys = site.read("calls");
    assert_eq!((keys.lines().count(), BTreeSet::from_iter(keys.lines()).len()), (3, 3), "{keys}");
    let ([front], [clerk]) = (&site.web.requests_to("front")[..], &site.web.requests_to("clerk")[..]) else {
        panic!("each model is called once: {:?}", site.web.requests());
    };
    let tools = Vec::from_iter(front["tools"].as_array().unwrap().iter().map(|tool| &tool["function"]));
    let names = BTreeSet::from_iter(tools.iter().map(|tool| tool["name"].as_str().unwrap()));
    assert_eq!(names, BTreeSet::from(["T-Billing", "refund", "t_double", "t_meet"]));
    let refund = tools.iter().find(|tool| tool["name"] == "refund").unwrap();
    assert_eq!(refund["description"], "Pays an amount back.");
    assert_eq!(refund["parameters"]["properties"], json!({"n": {"type": "integer"}}));
    assert_eq!(texts(clerk, "system"), ["You handle invoices."]);
    let results = texts(clerk, "tool");
    let expected =
        [r#"{"n":1}"#, r#"{"n":2}"#, r#"{"n":50}"#, "Not approved", "ToolError", "The conversation has been"];
    assert!(results.len() == 6 && results.iter().zip(expected).all(|(it, start)| it.starts_with(start)), "{results:?}");
    assert!(results[3].ends_with("twice"), "{results:?}");
    site.histories(&id)
}

#[test]
fn a_round_of_tools_approvals_and_a_handoff_outlives_its_worker() {
    let site = Site::with_flows(AGENTS);
    let mut worker = Some(site.worker());
    let histories = run_round(&site, "", |_| {
        worker.take();
        worker = Some(site.worker());
    });
    let activities = events(&histories[0], "activityTaskScheduled");
    let timeouts = Vec::from_iter(activities.iter().map(|activity| &activity["startToCloseTimeout"]));
    assert_eq!(timeouts, ["600s"; 6]);
    assert!(payloads(&histories[0]).contains(r#""help.t/meet""#), "an activity's summary names its tool");
    site.replay(&histories[0], "agent");
}

#[test]
fn an_approved_call_is_not_sent_again_when_its_worker_stops() {
    let site = Site::with_flows(&AGENTS.replace("{tool: refund, approve: boss}", "{tool: meet, approve: boss}"));
    let (mut first, id) = (site.worker_with("t.flowb --mcp mcp.json --grace 1s"), site.id(1));
    // A single call of `meet` never finishes.
    site.web.script("front", [json!([["meet", {"n": 1}]])]);
    site.start("Main", &json!({}), &format!("--id {id} --message refund")).json(3);
    site.own(&format!("answer {id} yes --to help --detach")).json(0);
    until(|| site.read("calls").lines().count() == 1);
    assert!(Command::new("kill").arg(first.0.id().to_string()).status().unwrap().success());
    first.0.wait().unwrap();
    let _second = site.worker();
    site.own(&format!("result {id}")).json(0);
    assert_eq!(site.read("calls").lines().count(), 1);
    assert!(texts(&site.web.requests_to("front")[1], "tool")[0].contains("may or may not have taken effect"));
}

#[test]
fn a_round_continues_as_new_halfway() {
    let site = Site::with_flows(AGENTS);
    let _worker = site.worker();
    let histories = run_round(&site, "--max-history-events 200", |id| assert!(site.histories(id).len() > 1));
    histories.iter().for_each(|history| site.replay(history, ""));
}

#[test]
fn a_conversation_stays_where_it_was_handed_off_and_keeps_its_summary() {
    let site = Site::new();
    site.compile(FLOWS, "first.flowb");
    site.compile(AGENTS, "t.flowb");
    let (_worker, id) = (site.worker_with("first.flowb t.flowb --mcp mcp.json"), site.id("chat"));
    let say = |words: &str| site.own(&format!("start --conversation {id} {words}"));
    site.web.script("front", [json!([["T-Billing", {"topic": "invoices"}]])]);
    site.web.script("brief", [json!("They said one and two.")]);
    say("t.flowb --message one").says(2, "several entries");
    say("--entry T-Main --message one").json(0);
    // Neither the worker's first program nor a default entry can take these.
    say(&format!("--message two --id {id}-2")).json(0);
    say("t.flowb --message three").json(0);
    say("--message four").json(0);
    site.replay(&site.histories(&format!("{id}-2"))[0], "handoff");

    let (clerk, brief) = (site.web.requests_to("clerk"), site.web.requests_to("brief"));
    assert_eq!((site.web.requests_to("front").len(), clerk.len(), brief.len()), (1, 4, 1));
    assert_eq!(texts(&clerk[1], "user"), ["one", "two"]);
    assert_eq!(texts(&clerk[3], "user"), ["three", "four"]);
    let system = texts(&clerk[3], "system").concat();
    assert!(system.starts_with("You handle invoices.") && system.contains("They said one and two."), "{system}");

    // A message that names an entry goes there, and the user's next message answers the approval.
    site.web.script("doubler", [json!([["double", {"n": 4}]])]);
    say("--entry T-Named --message five").json(3);
    say("t.flowb --message {}").says(2, "an approval takes yes, no");
    say("t.flowb --message yes").json(0);
    assert_eq!(texts(&site.web.requests_to("doubler")[1], "tool").last(), Some(&r#"{"n":8}"#));
}

#[test]
fn a_model_is_not_called_until_a_worker_has_its_tools() {
    let site = Site::with_flows(AGENTS);
    let (bare, id) = (site.worker_with("t.flowb"), site.id(1));
    site.start("Named", &json!({}), &format!("--id {id} --message hi --detach")).json(0);
    site.until_delayed_by(&id, "the model cannot be given the tool `double`");
    assert_eq!(site.web.requests(), []);
    drop(bare);
    let _worker = site.worker();
    assert_eq!(site.own(&format!("result {id}")).json(0)["output"], json!(["Hello"]));
}

#[test]
fn a_fallback_has_its_own_address_and_key_and_tokens_are_counted_and_limited() {
    let spare = Web::start();
    let flows = "
        flow: T
        nodes:
          main: {type: start, label: Main, next: help}
          help:
            type: agent
            provider: openai
            model: spent
            seed: 7
            tools: [{tool: double}]
            fallback: [{provider: openai, model: spare, baseUrl: 'SPARE/v1', apiKey: {secret: SHOP_KEY}, options: {top_k: 3}}]
            next: check
          check: {type: agent, provider: openai, model: checker, prompts: [{role: user, content: Sure}]}";
    let site = Site::with_flows(&flows.replace("SPARE", &spare.url));
    let (_worker, id) = (site.worker(), site.id(1));
    let start = |flags: &str| {
        spare.script("spare", [json!([["double", {"n": 1}]]), json!(format!("My key is {SECRET}"))]);
        site.start("Main", &json!({}), &format!("--message hi --max-history-events 200 {flags}"))
    };
    let outcome = start(&format!("--id {id}")).json(0);
    assert_eq!(outcome["output"], json!(["My key is [secret SHOP_KEY]", "Hello"]));
    let tokens =
        |calls: u64| json!({"inputTokens": 100 * calls, "outputTokens": 10 * calls, "cachedTokens": 40 * calls});
    let mut usage = tokens(3);
    usage["models"] = json!({"openai/spare": tokens(2), "openai/checker": tokens(1)});
    assert_eq!(outcome["usage"], usage);

    assert_eq!(site.web.requests_to("spent").len(), 1);
    let request = &spare.requests_to("spare")[0];
    assert_eq!((&request["seed"], &request["top_k"]), (&json!(7), &json!(3)));
    for (web, own, other) in [(&site.web, PROVIDER_KEY, SECRET), (&spare, SECRET, PROVIDER_KEY)] {
        assert!(web.requests().iter().all(|(head, _)| head.contains(own) && !head.contains(other)));
    }

    // The count is kept when the run continues as new.
    start(&format!("--id {id}-limited --max-tokens 200")).says(1, "LimitError");
    assert_eq!(site.web.requests_to("checker").len(), 1);
    assert!(site.histories(&format!("{id}-limited")).len() > 1);
    start(&format!("--id {id}-whole --max-tokens 1000")).json(0);
    let stored = payloads(&site.histories(&format!("{id}-whole"))[0]);
    assert!(stored.contains("SHOP_KEY") && !stored.contains(SECRET) && !stored.contains(PROVIDER_KEY), "{stored}");
}

#[test]
fn an_agents_requests_have_mocks_and_timeouts_of_their_own() {
    let flows = "
        flow: T
        nodes:
          main: {type: start, label: Main, next: help}
          help:
            type: agent
            model: first
            fallback: [second]
            timeoutMs: TIMEOUT
            history: {maxTurns: 1, summarize: true}
            tools: [{tool: 'kb/*'}, {tool: slow}, {tool: refund, approve: boss}]";
    let call = |name: &str| json!({"name": name, "args": {}});
    let round = json!({"toolCalls": [call("kb/find"), call("slow"), call("kb/find"), call("refund")]});
    let mocks = json!({
        "help": [{"result": "Late", "delayMs": 600_000}, round, {"result": "Done"}],
        "help.summary": {"result": "A summary"},
        "help.approve": {"result": "no"},
        "kb/find": [{"result": "found first"}, {"result": "found second"}],
        "help.slow": {"result": "Late", "delayMs": 600_000},
        "refund": {"result": "paid back"},
    });
    let succeeds_with = |timeout_ms: u64| {
        let site = Site::with_flows(&flows.replace("TIMEOUT", &timeout_ms.to_string()));
        site.write("mocks.json", &mocks.to_string());
        let (_worker, id) = (site.worker_with("t.flowb --mock mocks.json"), site.id("chat"));
        // A worker's mocks answer no question, so each turn stops for the approval.
        let turn = |run: String| {
            site.start("Main", &json!({}), &format!("--conversation {id} --message hi --id {run}")).code == 3
                && site.own(&format!("answer {run} yes --to help")).code == 0
        };
        if !(turn(site.id(1)) && turn(site.id(2))) {
            return false;
        }
        let history = site.histories(&site.id(2)).remove(0);
        let last_request = events(&history, "activityTaskScheduled")
            .into_iter()
            .rfind(|activity| activity["activityType"]["name"] == "flowc.model");
        let sent = payloads(last_request.unwrap());
        let expected = ["A summary", "found first", "TimeoutError", "found second", "paid back"];
        let places = expected.map(|text| sent.find(text));
        places[0].is_some() && places.is_sorted() && sent.contains(r#""model":"second""#)
    };
    assert!(TIMEOUTS_MS.into_iter().any(succeeds_with));
}
