//! How many runs are under way. If runs that should overlap do not, the model never answers and its node times out.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use flowc_host::Host;
use flowc_host::batch::{EachOptions, EachSummary, Interrupt, Rows};
use flowc_vm::{Answer, RequestKind};
use tokio::sync::{Barrier, Semaphore};

use crate::{ASK_MODEL, asked, at_once, counting, numbers, program, run};

/// A model that answers only when `group` calls are open, and the most that were ever open.
fn model_for_groups(group: usize) -> (Host, Arc<AtomicUsize>) {
    let (barrier, open, most) =
        (Arc::new(Barrier::new(group)), Arc::new(AtomicUsize::new(0)), Arc::<AtomicUsize>::default());
    let seen = Arc::clone(&most);
    let host = Host::new().serve(RequestKind::Model, move |call| {
        let (barrier, open) = (Arc::clone(&barrier), Arc::clone(&open));
        seen.fetch_max(open.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
        async move {
            barrier.wait().await;
            open.fetch_sub(1, Ordering::SeqCst);
            Answer::result(asked(&call).to_string().into())
        }
    });
    (host, most)
}

#[test]
fn exactly_as_many_runs_as_asked_for_are_under_way() {
    let jobs = |count| NonZeroUsize::new(count).unwrap();
    let cases = [
        (64, EachOptions::new()),
        (3, EachOptions::new().jobs(jobs(3))),
        (1000, at_once(1000).jobs(jobs(1))),
        (7, at_once(7).jobs(jobs(3))),
        (2, at_once(2).jobs(jobs(8))),
    ];
    for (expected, options) in cases {
        let (host, most) = model_for_groups(expected);
        let ended = run(&host, &program("", ASK_MODEL), numbers(3 * expected as i64), &options);
        assert_eq!((ended.summary.done, most.load(Ordering::SeqCst)), (3 * expected as u64, expected));
    }
}

#[test]
fn slow_rows_overlap_after_many_quick_ones() {
    let nodes = ASK_MODEL.replace("a: ", "ask: ").replace("{ result }", "{ dictionary.n }")
        + "\n  a: {type: condition, expression: '{{ dictionary.n < 5000 }}', onTrue: done, onFalse: ask}";
    let lines = String::from_iter((0..5128).map(|n| format!("{{\"n\":{n}}}\n")));
    let rows = Rows::from_json_lines(std::io::Cursor::new(lines));
    assert_eq!(
        run(&model_for_groups(64).0, &program("", &nodes), rows, &EachOptions::new()).described(),
        counting(5128)
    );
}

#[test]
fn every_other_row_finishes_while_the_first_is_slow() {
    const OTHERS: u32 = 3000;
    let answered = Arc::new(Semaphore::new(0));
    let host = Host::new().serve(RequestKind::Model, move |call| {
        let answered = Arc::clone(&answered);
        async move {
            match asked(&call) {
                0 => drop(answered.acquire_many(OTHERS).await),
                _ => answered.add_permits(1),
            }
            // The results that must wait are more than is held in memory.
            Answer::result(format!("{:<16000}.", asked(&call)).into())
        }
    });
    let ended = run(&host, &program("", ASK_MODEL), numbers(i64::from(OTHERS) + 1), &at_once(2));
    let results = ended.outcomes.iter().map(|outcome| outcome.get("result").unwrap().as_str().unwrap());
    assert!(results.map(|text| text.trim_end_matches([' ', '.'])).eq(counting(i64::from(OTHERS) + 1)));
}

#[test]
fn a_row_that_computes_for_long_does_not_keep_others_from_starting() {
    let nodes = ASK_MODEL.replace("a: ", "ask: ")
        + "\n  a: {type: condition, expression: '{{ dictionary.n == 0 }}', onTrue: a, onFalse: ask}";
    let interrupt = Interrupt::new();
    let progress = |summary: &EachSummary| {
        if summary.done == 3 {
            interrupt.raise();
        }
    };
    let options = at_once(8).jobs(NonZeroUsize::MIN).interrupt(&interrupt).progress(&progress);
    let ended = run(&model_for_groups(1).0, &program("", &nodes), numbers(4), &options);
    assert_eq!(ended.described(), ["interrupted", "\"1\"", "\"2\"", "\"3\""]);
}
