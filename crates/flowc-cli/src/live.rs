//! What is shown on stderr while a run goes on: streamed answers, logs, long waits, and on a terminal all output.

use std::io::{self, IsTerminal};
use std::sync::{Mutex, PoisonError};

use flowc_host::{Activity, Host, Observation};
use flowc_vm::{Request, RequestId, RequestKind, Value};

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
    /// Whether the last thing was a request. A timer that follows one is its timeout, and any other delays a retry.
    follows_request: bool,
    /// What was wrong with the latest answer.
    error: Option<String>,
}

impl Live {
    fn show(&mut self, observation: &Observation<'_>) {
        let follows_request = std::mem::take(&mut self.follows_request);
        match observation.activity() {
            Activity::Request(timer) if timer.kind() == RequestKind::Timer && !follows_request => self.announce(timer),
            Activity::Request(request) => self.follows_request = request.kind() != RequestKind::Timer,
            Activity::Text { request, text, .. } => {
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
            Activity::Answer { id, answer, .. } => {
                self.error = answer.to_value().get("error").and_then(Value::as_str).map(str::to_owned);
                if self.streaming == Some(id) {
                    self.end_line();
                }
            }
            Activity::Cancel(id) if self.streaming == Some(id) => self.end_line(),
            Activity::Output { text, .. } if self.shows_output => {
                let text = text.as_str().unwrap_or_default();
                if std::mem::take(&mut self.streamed) != text {
                    self.line(text);
                }
            }
            Activity::Log { request, level, line, .. } => self.line(&format!("[{}] {level}: {line}", request.node())),
            _ => {}
        }
    }

    fn announce(&mut self, timer: &Request) {
        let seconds = timer.payload().get("delayMs").and_then(Value::as_i64).unwrap_or(0) / 1000;
        if seconds > 0 {
            let cause = self.error.take().map(|error| error + "; ").unwrap_or_default();
            self.line(&format!("[{}] {cause}trying again in {seconds} s", timer.node()));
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
