//! The `tracing` spans of a run. They have a program to themselves, since `tracing` caches interest for the process.

use std::fmt::{Debug, Write};
use std::sync::{Arc, Mutex};

use flowc_compiler::{Sources, compile};
use flowc_host::{Host, Mocks};
use flowc_vm::{Start, Value};
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level, Metadata, Subscriber};

const FLOW: &str = "nodes:
  main: {type: start, label: Main, next: talk}
  talk: {type: agent, prompts: [{role: user, content: private}], retry: {attempts: 2}, next: slow}
  slow: {type: tool, name: wait, timeoutMs: 10}";

const MOCKS: &str = r#"{
    "talk": [{"error": "private"}, {"result": "private", "usage": {"inputTokens": 3, "outputTokens": 5, "cachedTokens": 2, "model": "a/b"}}],
    "slow": {"result": "private", "delayMs": 20}
}"#;

struct Span {
    /// Its name and fields, indented below its parent.
    line: String,
    depth: usize,
    is_closed: bool,
}

struct Outline(Level, Arc<Mutex<Vec<Span>>>);

impl Subscriber for Outline {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target() == "flowc" && *metadata.level() <= self.0
    }

    fn new_span(&self, attributes: &Attributes<'_>) -> Id {
        let mut spans = self.1.lock().unwrap();
        let depth = attributes.parent().map_or(0, |parent| spans[index(parent)].depth + 1);
        spans.push(Span { line: "  ".repeat(depth) + attributes.metadata().name(), depth, is_closed: false });
        let id = Id::from_u64(spans.len() as u64);
        drop(spans);
        self.record(&id, &Record::new(attributes.values()));
        id
    }

    fn record(&self, id: &Id, values: &Record<'_>) {
        let line = &mut self.1.lock().unwrap()[index(id)].line;
        values.record(&mut |field: &Field, value: &dyn Debug| match field.name() {
            // These differ from run to run.
            name @ ("run" | "key") => write!(line, " {name}").unwrap(),
            name => write!(line, " {name}={value:?}").unwrap(),
        });
    }

    fn try_close(&self, id: Id) -> bool {
        self.1.lock().unwrap()[index(&id)].is_closed = true;
        true
    }

    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn event(&self, _: &Event<'_>) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

fn index(id: &Id) -> usize {
    id.into_u64() as usize - 1
}

fn outline(level: Level) -> String {
    let mut sources = Sources::new();
    sources.add_flow("App.flow.yaml", FLOW);
    let program = compile(&sources).unwrap().program;
    let host = Host::new().mocks(Mocks::from_value(&Value::from_json(MOCKS).unwrap()).unwrap());
    let spans = Arc::default();
    tracing::subscriber::with_default(Outline(level, Arc::clone(&spans)), || {
        host.run(&program, "App-Main", Start::new()).unwrap();
    });
    let spans = spans.lock().unwrap();
    assert!(spans.iter().all(|span| span.is_closed));
    spans.iter().map(|span| format!("\n{}", span.line.replace('"', ""))).collect()
}

#[test]
fn effects_nest_in_nodes_and_nodes_in_the_run_and_none_holds_data() {
    let expected = "
run run status=failed
  node flow=App-Main node=main kind=start branch=0
  node flow=App-Main node=talk kind=agent branch=0
    effect kind=model flow=App-Main node=talk branch=0 attempt=1 key status=failed
    effect kind=model flow=App-Main node=talk branch=0 attempt=2 key status=done input_tokens=3 output_tokens=5 cached_tokens=2 model=a/b
  node flow=App-Main node=slow kind=tool branch=0
    effect kind=tool flow=App-Main node=slow branch=0 attempt=1 key status=cancelled";
    assert_eq!(outline(Level::DEBUG), expected);

    let without_nodes: Vec<_> = expected.lines().filter(|line| !line.starts_with("  node")).collect();
    assert_eq!(outline(Level::INFO), without_nodes.join("\n").replace("    ", "  "));
}
