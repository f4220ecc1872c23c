//! What is shown on stderr while a run goes on: streamed answers, the logs of scripts, and on a terminal all output.

use std::io::{self, IsTerminal};
use std::sync::{Mutex, PoisonError};

use flowc_host::{Activity, Host, Observation};
use flowc_vm::{RequestId, Value};

use crate::print;

pub fn shown_on(host: Host) -> Host {
    let live = Mutex::new(Live { shows_output: io::stderr().is_terminal(), ..Live::default() });
    host.observer(move |observation| live.lock().unwrap_or_else(PoisonError::into_inner).show(observation))
}

#[derive(Default)]
struct Live {
    shows_output: bool,
    /// The request whose text is on the unfinished last line.
    streaming: Option<RequestId>,
    /// That text, so that it is not shown again when it becomes output.
    streamed: String,
}

impl Live {
    fn show(&mut self, observation: &Observation<'_>) {
        match observation.activity() {
            Activity::Text(request, text) => {
                if self.streaming != Some(request.id()) {
                    self.end_line();
                    self.streaming = Some(request.id());
                    self.streamed.clear();
                    // A first attempt at an answer for the user needs no tag.
                    if request.attempt() > 1 || request.payload().get("say").and_then(Value::as_bool) != Some(true) {
                        let branch =
                            if request.branch() > 0 { format!(", branch {}", request.branch()) } else { String::new() };
                        let attempt = if request.attempt() > 1 {
                            format!(", attempt {}", request.attempt())
                        } else {
                            String::new()
                        };
                        print::fragment(&format!("[{}{branch}{attempt}] ", request.node()));
                    }
                }
                self.streamed.push_str(text);
                print::fragment(text);
            }
            Activity::Answer(id, _) | Activity::Cancel(id) if self.streaming == Some(id) => self.end_line(),
            Activity::Output(text) if self.shows_output => {
                let text = text.as_str().unwrap_or_default();
                if std::mem::take(&mut self.streamed) != text {
                    self.line(text);
                }
            }
            Activity::Log(request, level, line) => self.line(&format!("[{}] {level}: {line}", request.node())),
            _ => {}
        }
    }

    fn line(&mut self, text: &str) {
        self.end_line();
        print::fragment(&format!("{text}\n"));
    }

    fn end_line(&mut self) {
        if self.streaming.take().is_some() {
            print::fragment("\n");
        }
    }
}
