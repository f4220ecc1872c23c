//! Runs a flow through a host, and keeps all that an embedder could see of it.

use std::sync::{Arc, Mutex};

use flowc_compiler::{Sources, compile};
use flowc_host::{Host, Models, Progress};
use flowc_vm::{Program, Request, Start, Value};
use serde_json::{Value as Json, json};

use crate::protocol::{ALL, Protocol};
use crate::server::Server;

pub const KEY: &str = "sk-0123456789";

/// Every provider's address is the server's, and there are no keys.
pub fn keyless(server: &Server) -> Models {
    ALL.into_iter().fold(Models::new(), |models, protocol| models.base_url(protocol.provider(), &server.url))
}

/// The model `m` of this protocol, with a key.
pub fn models(protocol: Protocol, server: &Server) -> Models {
    keyless(server).key(protocol.provider(), KEY).model(format!("{}/m", protocol.name()).parse().unwrap())
}

/// The node `a`, which says `hi` to a model and has these further fields.
pub fn agent(fields: &str) -> String {
    format!("a: {{type: agent, prompts: [{{role: user, content: hi}}], next: done, onError: caught, {fields}}}")
}

/// A `retry` under which a call is tried once, without the default retries.
pub const ONCE: &str = "retry: {attempts: 1, backoffMs: 1}";

/// A file whose entry `Main-Go` leads to the node `a`, and that returns the result or the caught error.
pub fn source(nodes: &str) -> String {
    format!(
        "nodes:
  go: {{type: start, label: Go, next: a}}
  done: {{type: end, return: '{{ result }}'}}
  {}
  {nodes}\n",
        if nodes.contains("caught") { "caught: {type: end, return: '{ exc }'}" } else { "" }
    )
}

pub struct Ran {
    pub outcome: Json,
    pub trace: Vec<Json>,
}

pub fn run(models: Models, nodes: &str) -> Ran {
    run_on(Host::new().models(models), nodes)
}

pub fn program(nodes: &str) -> Program {
    let mut sources = Sources::new();
    sources.add_flow("Main.flow.yaml", source(nodes));
    compile(&sources).unwrap().program
}

/// Gives the host's answer to a request with this payload, for conversations that would take a long flow to build.
pub fn ask(models: &Models, payload: &Json) -> Json {
    let request = json!({"id": "1", "kind": "model", "flow": "Main-Go", "node": "a", "branch": 0, "attempt": 1,
        "key": "k", "payload": payload});
    let request = Request::from_value(&program(&agent("")), &Value::from_json(&request.to_string()).unwrap()).unwrap();
    let (host, runtime) = (Host::new().models(models.clone()), tokio::runtime::Builder::new_current_thread().build());
    let answer =
        runtime.unwrap().block_on(flowc_host::low_level::serve_request(&host, &request, 0, |_, _| {})).unwrap();
    serde_json::to_value(answer.to_value()).unwrap()
}

pub fn run_on(host: Host, nodes: &str) -> Ran {
    let program = program(nodes);
    let json = |value: Value| value.to_json().unwrap().parse::<Json>().unwrap();
    let trace = Arc::new(Mutex::new(Vec::new()));
    let kept = trace.clone();
    let host = host.observer(move |observation| kept.lock().unwrap().push(json(observation.to_value())));
    let Progress::Finished(outcome) = host.run(&program, "Main-Go", Start::new()).unwrap() else { panic!("waiting") };
    let ran = Ran { outcome: json(outcome.to_value()), trace: trace.lock().unwrap().clone() };
    assert!(!format!("{} {:?}", ran.outcome, ran.trace).contains(KEY), "the key got out: {:?}", ran.trace);
    ran
}

impl Ran {
    pub fn result(&self) -> &Json {
        assert_eq!(self.outcome["status"], "done", "{}", self.outcome);
        &self.outcome["result"]
    }

    pub fn events<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Json> {
        self.trace.iter().filter(move |line| line["event"] == kind)
    }

    /// The input and output tokens of the run.
    pub fn tokens(&self) -> [u64; 2] {
        ["inputTokens", "outputTokens"].map(|name| self.outcome["usage"][name].as_u64().unwrap())
    }

    pub fn warnings(&self) -> Vec<&str> {
        let warnings = self.events("log").filter(|line| line["level"] == "warning");
        warnings.map(|line| line["text"].as_str().unwrap()).collect()
    }

    pub fn streamed(&self) -> Vec<&str> {
        self.events("text").map(|line| line["text"].as_str().unwrap()).collect()
    }

    /// The handler caught a `ModelError` with this reason and these words.
    #[track_caller]
    pub fn caught(&self, reason: &str, words: &str) -> &Json {
        let error = self.result();
        assert!(error["type"] == "ModelError" && error["details"]["reason"] == reason, "{error}");
        assert!(error["message"].as_str().unwrap().contains(words), "{error}");
        &error["details"]
    }
}
