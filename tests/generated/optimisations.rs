//! No optimisation can be seen: not the compiler's, not the VM's quick loop, and not threads.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use flowc_compiler::{Sources, compile, compile_unoptimised};
use flowc_vm::{Limits, Object, Program, Run, Start, Status};

use crate::computation::Computation;
use crate::dice::{self, Dice};

const RUNS_PER_FLOW: usize = 3;

#[test]
fn every_way_of_running_a_flow_gives_the_same_outcome() {
    let mut dice = Dice::new();
    let flows = dice::flows(250);
    let (mut done, mut failed, mut cut_short) = (0, 0, 0);
    let waves = Arc::new(AtomicUsize::new(0));
    for _ in 0..flows {
        let text = Computation::flow(&mut dice);
        let mut sources = Sources::new();
        sources.add_flow("t.flow.yaml", &text);
        let optimised = match compile(&sources) {
            Ok(compiled) => compiled.program,
            Err(error) => {
                let is_malformed = |code| matches!(code, "syntax" | "unknown-field" | "unknown-node" | "invalid-value");
                assert!(!error.diagnostics().iter().any(|each| is_malformed(each.code())), "{error}\n{text}");
                continue;
            }
        };
        let plain = compile_unoptimised(&sources).expect("it has the same findings").program;
        for _ in 0..RUNS_PER_FLOW {
            let input = Computation::input(&mut dice);
            let steps = if dice.below(4) == 0 { dice.pick(&[30, 90, 70_000]) + dice.below(60) } else { 250_000 };
            let run = |program| start(program, &input, steps as u64);
            let context = |way| format!("{way}, with {steps} steps, on {input:?}\n{text}");
            let expected = printed(run(&optimised), u64::MAX);

            assert_eq!(printed(threaded(run(&optimised), &waves), u64::MAX), expected, "{}", context("on threads"));
            assert_eq!(printed(traced(run(&optimised)), u64::MAX), expected, "{}", context("traced"));
            assert_eq!(printed(run(&optimised), 7), expected, "{}", context("in slices"));

            // Unoptimised code takes more steps, so it meets that limit elsewhere.
            if expected.contains("LimitError") {
                cut_short += 1;
                continue;
            }
            let unlimited = || start(&plain, &input, 100_000_000);
            assert_eq!(printed(unlimited(), u64::MAX), expected, "{}", context("unoptimised"));
            assert_eq!(printed(threaded(unlimited(), &waves), u64::MAX), expected, "{}", context("both"));
            *if expected.starts_with(r#"{"status":"done""#) { &mut done } else { &mut failed } += 1;
        }
    }
    let waves = waves.load(Relaxed);
    let reached = format!("{done} done, {failed} failed, {cut_short} cut short, {waves} waves on threads");
    assert!(done > flows && failed > flows / 5 && cut_short > flows / 10 && waves > flows / 25, "{reached}");
    println!("{reached}");
}

fn start(program: &Program, input: &Object, steps: u64) -> Run {
    let start = Start::new().dictionary(input.clone()).limits(Limits::default().steps(steps));
    program.start("t-E0", start).expect("the entry exists")
}

fn threaded(mut run: Run, waves: &Arc<AtomicUsize>) -> Run {
    let waves = waves.clone();
    run.use_threads(move |job| {
        waves.fetch_add(1, Relaxed);
        std::thread::scope(|scope| {
            scope.spawn(job);
            scope.spawn(job);
            job();
        });
    });
    run
}

/// A traced run never enters the quick loop.
fn traced(mut run: Run) -> Run {
    run.set_trace(true);
    run
}

/// The outcome as text, in which the order of keys and the kind of a number show.
fn printed(mut run: Run, slice: u64) -> String {
    loop {
        match run.advance_by(slice) {
            Status::Finished(outcome) => return outcome.to_value().to_json().expect("it is small"),
            Status::Paused => drop(run.events()),
            status => panic!("a flow that only computes is {status:?}"),
        }
    }
}
