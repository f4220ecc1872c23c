//! Playing the turns of a case, and gathering the facts that its expectations are compared with.

use std::mem;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use flowc_compiler::{Diagnostic, RenderOptions, Sources, compile, render_failure};
use flowc_vm::{Answer, Object, Outcome, Program, Request, RequestId, Run, Start, Value};

use super::case::{Case, Turn};
use super::compare::Comparison;
use super::journal::Journal;
use super::verdict::Verdict;
use crate::drive::{Driver, Keeper, Standing};
use crate::project::{read_flows, sources_of};
use crate::{Host, RunError};

/// Judges each turn into `verdict`. An error is a fault that ends the case.
pub(super) fn play(case: &Case, verdict: &mut Verdict) -> Result<(), String> {
    let comparison = Comparison { key_order: case.key_order };
    let (root, mut texts) = read_flows(&case.flows).map_err(|error| error.to_string())?;
    texts.extend(case.files.clone());
    let sources = sources_of(&root, texts);
    let compiled = compile(&sources);
    let checked =
        finding_facts(compiled.as_ref().map_or_else(|error| error.diagnostics(), |ok| &ok.diagnostics), &sources)?;
    let checked_only = match &case.turns[..] {
        [turn] if turn.expects_only(&["findings", "rendered"]) => Some(turn),
        _ => None,
    };
    let program = match (compiled, checked_only) {
        (Ok(compiled), _) if checked_only.is_none_or(Turn::is_blank) => compiled.program,
        (_, Some(turn)) => {
            verdict.judge(turn, &checked, comparison);
            return Ok(());
        }
        (_, None) => {
            let drawn = checked.get("rendered").and_then(Value::as_str).unwrap_or_default();
            return Err(format!("the flows do not compile\n{drawn}"));
        }
    };
    case.mocks.check(&program).map_err(|error| error.to_string())?;

    let has_waited = take_turns(Conversation::new(case, &program), &checked, verdict)?;
    if has_waited && verdict.passed() {
        let mut restoring = Conversation::new(case, &program);
        restoring.driver.keep_with(Box::new(Restorer));
        let mut again = Verdict::new(verdict.case);
        if let Some(cause) =
            take_turns(restoring, &checked, &mut again).err().or((!again.passed()).then(|| again.to_string()))
        {
            return Err(format!("the case fails only when the run is saved and restored at each wait\n{cause}"));
        }
    }
    Ok(())
}

/// Tells whether any run made a request.
fn take_turns(mut conversation: Conversation<'_>, checked: &Object, verdict: &mut Verdict) -> Result<bool, String> {
    let case = conversation.case;
    let mut has_waited = false;
    for (index, turn) in case.turns.iter().enumerate() {
        let mut facts = checked.clone();
        let is_last = index + 1 == case.turns.len();
        (conversation.take_turn(turn, &mut facts))
            .and_then(|()| refuse_bad_news(turn, &facts, is_last))
            .map_err(|cause| format!("{}{cause}", turn.label()))?;
        has_waited |= facts.get("requests").and_then(Value::as_array).is_some_and(|requests| !requests.is_empty());
        verdict.judge(turn, &facts, Comparison { key_order: case.key_order });
    }
    Ok(has_waited)
}

/// Replaces a run with its restored snapshot wherever a store would save it.
struct Restorer;

impl Keeper for Restorer {
    fn commit(&mut self, run: &mut Run, _: &Standing) -> Result<(), RunError> {
        *run = Run::restore(run.program(), &run.snapshot())?;
        Ok(())
    }

    fn finish(&mut self, _: &mut Run, outcome: Outcome) -> Result<Outcome, RunError> {
        Ok(outcome)
    }
}

fn plain() -> RenderOptions {
    RenderOptions::new().color(false)
}

fn finding_facts(findings: &[Diagnostic], sources: &Sources) -> Result<Object, String> {
    let json = serde_json::to_string(findings).map_err(|error| error.to_string())?;
    let drawn: Vec<String> = findings.iter().map(|finding| finding.render(sources, &plain())).collect();
    let listed = Value::from_json(&json).map_err(|error| error.to_string())?;
    Ok([("findings", listed), ("rendered", drawn.join("\n").into())].into_iter().collect())
}

fn refuse_bad_news(turn: &Turn, facts: &Object, is_last: bool) -> Result<(), String> {
    let text = |name| facts.get(name).and_then(Value::as_str).unwrap_or_default();
    match text("status") {
        _ if !text("answerError").is_empty() && !turn.expects_any(&["answerError", "status", "pending"]) => {
            Err(text("answerError").to_owned())
        }
        "failed" if !turn.expects_any(&["status", "error", "renderedError"]) => {
            Err(format!("the run failed\n{}", text("renderedError")))
        }
        "waiting" if is_last && !turn.expects_any(&["status", "pending"]) => {
            Err("the run is left waiting on an `ask`; mock it, answer it in a turn, or expect `pending`".to_owned())
        }
        "" if !turn.expects_any(&["startError"]) => Err(format!("the run cannot start: {}", text("startError"))),
        _ => Ok(()),
    }
}

impl Turn {
    fn is_blank(&self) -> bool {
        self.expect.as_ref().is_some_and(Object::is_empty)
    }

    fn expects_any(&self, names: &[&str]) -> bool {
        self.is_blank() || self.expect.iter().flat_map(Object::iter).any(|(name, _)| names.contains(&name))
    }

    fn expects_only(&self, names: &[&str]) -> bool {
        self.expect.iter().flat_map(Object::iter).all(|(name, _)| names.contains(&name))
    }
}

fn lock(journal: &Mutex<Journal>) -> MutexGuard<'_, Journal> {
    journal.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Conversation<'a> {
    case: &'a Case,
    program: &'a Program,
    host: Host,
    driver: Driver,
    journal: Arc<Mutex<Journal>>,
    runs_started: u32,
    waiting: Option<Run>,
    /// What the latest finished run left for the next.
    memory: Option<Value>,
}

impl<'a> Conversation<'a> {
    fn new(case: &'a Case, program: &'a Program) -> Self {
        let journal = Arc::new(Mutex::new(Journal::default()));
        let shared = Arc::clone(&journal);
        let host =
            case.host.clone().mocks(case.mocks.clone()).observer(move |observation| lock(&shared).note(observation));
        let driver = Driver::new(&host, case.now);
        Self { case, program, host, driver, journal, runs_started: 0, waiting: None, memory: None }
    }

    fn take_turn(&mut self, turn: &Turn, facts: &mut Object) -> Result<(), String> {
        let was_waiting = self.waiting.is_some();
        let mut outcome = None;
        let until = self.driver.now_ms().saturating_add(turn.wait_ms);
        while self.driver.pass_time(until) {
            outcome = self.go_on()?;
        }
        let reply = turn.answer.clone().or_else(|| turn.message.as_deref().map(Value::from));
        match (reply, self.waiting.is_some()) {
            (Some(reply), true) => {
                let id = self.question_for(turn)?;
                let run = self.waiting.as_ref().expect("a run is waiting");
                match self.driver.answer_question(run, id, Answer::result(reply)) {
                    Ok(()) => outcome = self.go_on()?,
                    Err(refusal) => facts.insert("answerError", refusal.to_string().into()),
                }
            }
            (None, _) if was_waiting => {}
            _ if turn.answer.is_some() => return Err("there is an `answer`, but no `ask` is waiting".to_owned()),
            _ => match self.start(turn) {
                Ok(run) => {
                    self.waiting = Some(run);
                    outcome = self.go_on()?;
                }
                Err(refusal) => {
                    facts.insert("startError", refusal.into());
                    return Ok(());
                }
            },
        }
        self.gather(outcome.as_ref(), facts);
        Ok(())
    }

    fn question_for(&self, turn: &Turn) -> Result<RequestId, String> {
        let found = self.driver.questions().find(|ask| match &turn.to {
            Some(node) => ask.node() == node,
            None => turn.answer.is_some() || ask.is_for_user(),
        });
        found.map(Request::id).ok_or_else(|| match &turn.to {
            Some(node) => format!("no `ask` is waiting at the node `{node}`"),
            None => "the run waits on someone other than the user; give an `answer`".to_owned(),
        })
    }

    fn run_id(&self) -> String {
        format!("run-{}", self.runs_started)
    }

    fn start(&mut self, turn: &Turn) -> Result<Run, String> {
        let entry = self.program.choose_entry(turn.entry.as_deref()).map_err(|error| error.to_string())?;
        self.runs_started += 1;
        let mut start = (self.case.now.after(self.driver.now_ms()).apply(Start::new()))
            .run_id(&self.run_id())
            .session_id("session-1")
            .request_id(&format!("request-{}", self.runs_started))
            .dictionary(turn.input.clone())
            .limits(self.case.limits)
            .trace(self.case.turns.iter().flat_map(|turn| &turn.expect).any(|expect| expect.get("nodes").is_some()));
        for (name, value) in turn.vars.iter() {
            start = start.variable(name, value.clone());
        }
        if let Some(message) = &turn.message {
            start = start.message(message);
        }
        if let Some(memory) = &self.memory {
            start = start.conversation(memory.clone());
        }
        self.program.start(entry, start).map_err(|error| error.to_string())
    }

    /// Drives the current run, and gives its outcome if it finishes.
    fn go_on(&mut self) -> Result<Option<Outcome>, String> {
        let Some(run) = &mut self.waiting else { return Ok(None) };
        let outcome = self.driver.drive(&self.host, run).map_err(|error| error.to_string())?;
        if let Some(outcome) = &outcome {
            self.waiting = None;
            self.memory = Some(outcome.conversation());
            self.driver.clear_requests();
        }
        Ok(outcome)
    }

    fn gather(&self, outcome: Option<&Outcome>, facts: &mut Object) {
        mem::take(&mut *lock(&self.journal)).add_to(facts);
        facts.insert("pending", self.driver.describe_questions());
        facts.insert("status", "waiting".into());
        let Some(outcome) = outcome else { return };
        facts.insert("dictionary", outcome.dictionary().clone().into());
        facts.insert("session", outcome.session().clone().into());
        match outcome.result() {
            Ok(result) => {
                facts.insert("status", "done".into());
                facts.insert("result", result.clone());
            }
            Err(failure) => {
                let mut error = failure.to_value().into_object().unwrap_or_default();
                error.insert("details", failure.details().clone().into());
                facts.insert("status", "failed".into());
                facts.insert("error", error.into());
                facts.insert("renderedError", render_failure(failure, self.program, &plain()).into());
            }
        }
    }
}
