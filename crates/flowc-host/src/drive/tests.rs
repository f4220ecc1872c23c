use std::sync::Arc;
use std::thread;
use std::time::Duration;

use flowc_compiler::{Sources, compile};
use flowc_vm::{Answer, Request, Start, Value};

use super::provider::Work;
use super::{Progress, Provider, Reply};
use crate::{Activity, Host};

struct Prompt;

impl Provider for Prompt {
    fn serves(&self, _: &Request) -> bool {
        true
    }

    fn begin(&self, _: &Request, reply: Reply) -> Work {
        reply.send(Answer::result(Value::NULL));
        Work::default()
    }
}

#[test]
fn an_answer_that_came_in_time_beats_its_timeout_however_busy_the_host_was() {
    let mut sources = Sources::new();
    sources.add_flow(
        "App.flow.yaml",
        "nodes:
          main: {type: start, label: Main, next: both}
          both: {type: parallel, branches: [{flowName: App-Call}, {flowName: App-Talk}]}
          calling: {type: start, label: Call, next: call}
          call: {type: tool, name: quick, timeoutMs: 1}
          talking: {type: start, label: Talk, next: talk}
          talk: {type: say, text: hello}",
    );
    let mut host = Host::new().observer(|observation| {
        if let Activity::Output { .. } = observation.activity {
            thread::sleep(Duration::from_millis(5));
        }
    });
    host.providers.push(Arc::new(Prompt));
    let progress = host.run(&compile(&sources).unwrap().program, "App-Main", Start::new()).unwrap();
    let Progress::Finished(outcome) = progress else { panic!("the run waits") };
    outcome.result().unwrap();
}
