//! Tests of migration: examples of each rule, and a property test over generated flows and edits.
//!
//! An example starts a run of a small flow, stops it at a node, and then tries edits of that flow's text. This file has
//! the helpers for that.

mod agents;
mod generate;
mod insertions;
mod order;
mod positions;
mod properties;
mod requests;
mod values;
mod variables;

use flowc_compiler::{CompileError, Sources};
use flowc_migrate::{Misfit, migrate};
use flowc_vm::migrate::{Stage, positions};
use flowc_vm::{Answer, Outcome, Program, Request, Run, Start, Status};

/// Compiles the flow `T`. The text is a list of nodes, which other top-level keys may follow.
fn try_compile(nodes: &str) -> Result<Program, CompileError> {
    let mut sources = Sources::new();
    sources.add_flow("T.flow.yaml", format!("nodes:\n{nodes}"));
    flowc_compiler::compile(&sources).map(|compiled| compiled.program)
}

#[track_caller]
fn compile(nodes: &str) -> Program {
    try_compile(nodes).unwrap_or_else(|error| panic!("{error}\n{nodes}"))
}

/// Answers a request with the id of its node.
fn echo(request: &Request) -> Answer {
    Answer::result(request.node().into())
}

/// Answers the oldest request until the run ends. Also returns the nodes that were answered.
fn finish(run: &mut Run) -> (Outcome, Vec<String>) {
    let mut answered = Vec::new();
    loop {
        if let Status::Finished(outcome) = run.advance() {
            return (outcome, answered);
        }
        let request = run.pending().next().expect("a waiting run has a request").clone();
        answered.push(request.node().to_owned());
        run.answer(request.id(), echo(&request)).unwrap();
    }
}

/// Pairs of a text in the flow and its replacement.
type Edits<'a> = &'a [(&'a str, &'a str)];

/// A run, and the text of its flow.
struct Example {
    nodes: &'static str,
    run: Run,
}

impl Example {
    fn new(nodes: &'static str) -> Example {
        Example::with(nodes, Start::new())
    }

    fn with(nodes: &'static str, start: Start) -> Example {
        Example { nodes, run: compile(nodes).start("T-Main", start).unwrap() }
    }

    /// Answers requests until the oldest open one is from this node.
    fn at(mut self, node: &str) -> Example {
        loop {
            assert!(matches!(self.run.advance(), Status::Waiting), "the run never waits at `{node}`");
            let request = self.run.pending().next().unwrap().clone();
            if request.node() == node {
                return self;
            }
            self = self.answer(echo(&request));
        }
    }

    /// Answers the oldest open request, without advancing the run.
    fn answer(mut self, answer: Answer) -> Example {
        let id = self.run.pending().next().unwrap().id();
        self.run.answer(id, answer).unwrap();
        self
    }

    /// Executes single instructions until the root flow is at this stage of a node.
    fn step_to(mut self, node: &str, stage: Stage) -> Example {
        let is_there = |run: &Run| {
            positions(run)
                .is_ok_and(|branches| branches[0].calls.iter().any(|call| call.node == node && call.stage == stage))
        };
        while !is_there(&self.run) {
            assert!(matches!(self.run.advance_by(1), Status::Paused), "the run does not get to `{node}`");
        }
        self
    }

    #[track_caller]
    fn migrate(&self, edits: Edits<'_>) -> Result<Run, Misfit> {
        let mut nodes = self.nodes.to_owned();
        for (old, new) in edits {
            assert!(nodes.contains(old), "the flow does not contain `{old}`");
            nodes = nodes.replace(old, new);
        }
        // A program from a file has all that a migration needs.
        let program = Program::from_bytes(&compile(&nodes).to_bytes()).unwrap();
        assert_ne!(program.hash(), self.run.program().hash(), "the edit changes nothing");
        let moved = migrate(&self.run, &program)?;
        Ok(Run::restore(&program, &moved.snapshot()).unwrap())
    }

    /// Asserts that the run moves, and then makes these requests and says these texts.
    #[track_caller]
    fn moves(&self, edits: Edits<'_>, requests: &[&str], output: &[&str]) {
        let (outcome, answered) = finish(&mut self.migrate(edits).unwrap_or_else(|misfit| panic!("{misfit}")));
        outcome.result().unwrap();
        assert_eq!(answered, requests);
        assert_eq!(Vec::from_iter(outcome.output().iter().map(|text| text.as_str().unwrap())), output);
    }

    /// Asserts that the run stays, for a reason that contains this text.
    #[track_caller]
    fn stays(&self, edits: Edits<'_>, reason: &str) {
        let given = self.migrate(edits).expect_err("the run moved").to_string();
        assert!(given.contains(reason), "{given}");
    }
}
