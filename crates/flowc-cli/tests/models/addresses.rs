//! Which key goes to which address, with a node's `baseUrl` and `apiKey`.

use flowc_host::{Host, Http, Models};
use serde_json::json;

use crate::flow::{KEY, ONCE, Ran, agent, keyless, models, run, run_on};
use crate::protocol::ALL;
use crate::protocol::Protocol::{Anthropic, OpenAi};
use crate::server::{Response, Server};

const NODE_KEY: &str = "node-key-4242";

/// Runs the node `a` on a host that allows `baseUrl` and has the secret `OWN`.
fn run_agent(models: Models, fields: &str) -> Ran {
    let host = Host::new().secrets(|name| (name == "OWN").then(|| format!("{NODE_KEY}\n"))).base_urls(true);
    let ran = run_on(host.models(models), &agent(fields));
    assert!(!format!("{} {:?}", ran.outcome, ran.trace).contains(NODE_KEY), "{:?}", ran.trace);
    ran
}

/// The keys that a server has been sent.
fn keys(server: &Server) -> Vec<&'static str> {
    let received = format!("{:?}", server.received());
    [KEY, NODE_KEY].into_iter().filter(|key| received.contains(key)).collect()
}

#[test]
fn the_hosts_key_goes_only_to_the_hosts_address() {
    for protocol in ALL {
        for (has_address, has_key) in [(false, false), (false, true), (true, false), (true, true)] {
            let [configured, own] = [(); 2].map(|()| Server::giving([protocol.says(&["ok"])]));
            let address = if has_address { format!("baseUrl: '{}',", own.url) } else { String::new() };
            let key = if has_key { "apiKey: {secret: OWN}" } else { "" };
            let fields = format!("provider: {}, model: x, {address} {key}", protocol.name());
            assert_eq!(run_agent(models(protocol, &configured), &fields).result(), "ok");
            let (used, unused) = if has_address { (own, configured) } else { (configured, own) };
            let expected = if has_key { Some(NODE_KEY) } else { (!has_address).then_some(KEY) };
            assert_eq!((keys(&used), unused.received().len()), (Vec::from_iter(expected), 0), "{fields}");
        }
    }
}

#[test]
fn a_model_of_another_provider_gets_none_of_the_nodes_own_settings() {
    let [configured, own] = [(); 2].map(|()| Server::giving([Anthropic.says(&["ok"])]));
    let fields = format!("model: x, baseUrl: '{}', apiKey: {{secret: OWN}}, options: {{min_p: 1}}", own.url);
    assert_eq!(run_agent(models(Anthropic, &configured), &fields).result(), "ok");
    assert_eq!((keys(&configured), own.received().len()), (vec![KEY], 0));
    assert!(configured.body(0)["min_p"].is_null());
}

#[test]
fn a_nodes_key_is_masked_and_follows_no_redirect() {
    let elsewhere = Server::giving([OpenAi.says(&["ok"])]);
    let answer_to = |response: Response| {
        let own = Server::giving([response]);
        run_agent(keyless(&elsewhere), &format!("model: m, baseUrl: '{}', apiKey: {{secret: OWN}}, {ONCE}", own.url))
    };
    let ran = answer_to(OpenAi.says(&["It is ", &NODE_KEY[..5], &NODE_KEY[5..]]));
    assert_eq!((ran.result(), &*ran.streamed().concat()), (&json!("It is [secret OWN]"), "It is [secret OWN]"));
    answer_to(Response::status(401, json!({"error": {"message": format!("{NODE_KEY} is wrong")}})))
        .caught("key", "the key in the secret OWN was not accepted (HTTP 401): [secret OWN] is wrong");
    answer_to(Response::status(307, "").header("location", &elsewhere.url))
        .caught("request", "the node's baseUrl must name the final address");
    assert!(elsewhere.received().is_empty());
}

#[test]
fn a_missing_secret_is_missing_setup_and_the_hosts_key_does_not_stand_in() {
    let server = Server::giving([OpenAi.says(&["ok"])]);
    let ran = run_agent(models(OpenAi, &server), "apiKey: {secret: OTHER}");
    ran.caught("key", "the secret OTHER of the node's apiKey is not set");
    assert!(ran.events("answer").any(|line| line.to_string().contains("missingSetup")) && server.received().is_empty());
}

#[test]
fn a_flow_chooses_an_address_only_if_its_host_lets_it() {
    let [configured, own] = [(); 2].map(|()| Server::giving([OpenAi.says(&["ok"])]));
    let (node, models) = (agent(&format!("model: m, baseUrl: '{}'", own.url)), || keyless(&configured));
    assert!(run(models(), &node).result()["message"].to_string().contains("Host::base_urls"));
    for host in [Host::new().base_urls(false).http(Http::new()), Host::new().base_urls(true).network(false)] {
        assert_eq!(run_on(host.models(models()), &node).result()["type"], "ModelError");
    }
    assert!(own.received().is_empty());
    assert_eq!(run_on(Host::new().models(models()).http(Http::new()), &node).result(), "ok");
}
