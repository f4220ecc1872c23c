//! Batches that stop before their last row.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering};

use flowc_host::Host;
use flowc_host::batch::{EachSummary, Interrupt, Stop};
use flowc_vm::{Answer, Object, RequestKind, Value};

use crate::{ASK_MODEL, asked, at_once, numbers, program, run};

/// A model that uses 10 tokens for each answer, and refuses its key for some rows.
pub fn model(refuses: impl Fn(i64) -> bool + Send + Sync + 'static) -> Host {
    Host::new().serve(RequestKind::Model, move |call| {
        std::future::ready(match refuses(asked(&call)) {
            true => Answer::error("bad key").details(Object::from([("status", 401.into())])),
            false => Answer::result("ok".into()).usage(7, 3),
        })
    })
}

#[test]
fn no_row_starts_once_the_budget_is_used() {
    let with_budget =
        |tokens| run(&model(|_| false), &program("", ASK_MODEL), numbers(5), &at_once(1).budget_tokens(tokens));
    let totals = |tokens| {
        let ended = with_budget(tokens);
        (ended.outcomes.len(), ended.summary.tokens, ended.summary.stop)
    };
    assert_eq!(totals(0), (0, 0, Some(Stop::Budget)));
    assert_eq!(totals(30), (3, 30, Some(Stop::Budget)));
    assert_eq!(totals(31), (4, 40, Some(Stop::Budget)));
    assert_eq!(totals(50), (5, 50, None));
}

#[test]
fn a_bad_key_stops_the_batch_unless_it_is_told_to_keep_going() {
    let (host, program) = (model(|n| n >= 5), program("", ASK_MODEL));
    let stopped = run(&host, &program, numbers(1000), &at_once(1)).summary;
    assert_eq!((stopped.done, stopped.failed, stopped.stop), (5, 10, Some(Stop::Setup("bad key".into()))));
    let whole = run(&host, &program, numbers(1000), &at_once(1).keep_going(true)).summary;
    assert_eq!((whole.failed, whole.stop), (995, None));
    assert!(matches!(run(&Host::new(), &program, numbers(1000), &at_once(4)).summary.stop, Some(Stop::Setup(_))));
}

#[test]
fn failures_of_some_rows_or_of_the_flow_do_not_stop_it() {
    let mostly = run(&model(|n| n % 10 != 0), &program("", ASK_MODEL), numbers(500), &at_once(64)).summary;
    assert_eq!((mostly.done, mostly.failed, mostly.stop), (50, 450, None));
    let all = run(&Host::new(), &program("", "a: {type: fail, message: No}"), numbers(500), &at_once(4)).summary;
    assert_eq!((all.failed, all.stop), (500, None));
}

#[test]
fn an_interrupt_keeps_every_finished_result_at_its_position() {
    let host = Host::new().serve(RequestKind::Model, |call| async move {
        if ![1, 3].contains(&asked(&call)) {
            std::future::pending::<()>().await;
        }
        Answer::result("ok".into())
    });
    let interrupt = Interrupt::new();
    let progress = |summary: &EachSummary| {
        if summary.done == 2 {
            interrupt.raise();
        }
    };
    let ended =
        run(&host, &program("", ASK_MODEL), numbers(1000), &at_once(8).interrupt(&interrupt).progress(&progress));
    assert_eq!(ended.described(), ["interrupted", "\"ok\"", "interrupted", "\"ok\""]);
    assert_eq!(ended.summary.stop, Some(Stop::Interrupted));
}

#[test]
fn a_high_concurrency_does_not_multiply_the_budget() {
    let nodes = "a: {type: tool, name: pause, next: b}\n  ".to_owned() + &ASK_MODEL.replace("a: ", "b: ");
    // The first row fails sooner than the others, and shows nothing about their cost.
    let is_first = AtomicBool::new(true);
    let host = model(|_| false).tool("pause", move |_: Value| {
        let fails = is_first.swap(false, Ordering::SeqCst);
        std::thread::sleep(std::time::Duration::from_millis(if fails { 10 } else { 50 }));
        if fails { Err("no".into()) } else { Ok(()) }
    });
    let options = at_once(500).jobs(NonZeroUsize::MIN).budget_tokens(200);
    let summary = run(&host, &program("", &nodes), numbers(1000), &options).summary;
    assert_eq!((summary.tokens, summary.stop), (200, Some(Stop::Budget)));
}
