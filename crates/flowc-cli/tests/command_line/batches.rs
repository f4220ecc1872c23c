//! `run --each` with a server: files for output, signals and kills.

use std::collections::BTreeMap;
use std::process::{Child, Command};
use std::sync::{Arc, RwLock};
use std::thread;
use std::time::Duration;

use crate::folder::{Folder, GREET, at, flow};
use crate::server::{JSON, Server, response};

/// A folder whose flow gets `/N` and then `/N/again` from a server, for each of `rows` numbers.
fn project(server: &Server, rows: usize) -> Folder {
    let nodes = "a: {type: http, url: 'BASE/{{ dictionary.n }}', next: b}
  b: {type: http, url: 'BASE/{{ dictionary.n }}/again', next: c}
  c: {type: end, return: '{ result }'}";
    let data = String::from_iter((0..rows).map(|n| format!("{n}\n")));
    Folder::with(&[("a.flow.yaml", &flow(&nodes.replace("BASE", &server.url))), ("in.csv", &format!("n\n{data}"))])
}

fn number(target: &str) -> &str {
    target.split('/').nth(1).unwrap()
}

pub fn wait_until(process: &mut Child, is_ready: impl Fn() -> bool) {
    while !is_ready() && process.try_wait().unwrap().is_none() {
        thread::sleep(Duration::from_millis(1));
    }
}

#[test]
fn the_output_is_a_file_that_the_command_does_not_need() {
    let folder = Folder::with(&[("a.flow.yaml", GREET), ("in.csv", "Guests\n\nName\nAnn\n")]);
    let ended = folder.flowc("run . --each in.csv --output out.csv", 0);
    assert_eq!(
        ended.stdout + &ended.stderr,
        "note: in.csv: the header is on line 3, and the text above it is left out\n"
    );
    assert_eq!(folder.read("out.csv"), b"Name,status,error,result\nAnn,done,,Hello Ann\n");
    folder.flowc("run . --each in.csv --output out.jsonl", 0);
    assert_eq!(folder.read("out.jsonl"), folder.flowc("run . --each in.csv", 0).stdout.as_bytes());
    folder.refuses("run . --each in.csv --output ./in.csv", "would overwrite this input");
    folder.refuses("run . --each in.csv --output t.jsonl --trace t.jsonl", "would overwrite");
    folder.refuses("run . --each in.csv --output out.xlsx", "must end in .jsonl, .csv or .tsv");
    folder.refuses("run . --output out.csv", "--each");
    folder.refuses("run . --each in.csv --retry-failed", "--store");
}

#[test]
fn a_row_that_waits_can_be_resumed() {
    let nodes = "a: {type: ask, prompt: Name, next: b}\n  b: {type: end, return: '{ dictionary.n + result }'}";
    let folder = Folder::with(&[("a.flow.yaml", &flow(nodes)), ("in.csv", "n\nx\n")]);
    let run = at(&folder.flowc("run . --each in.csv", 3).stdout, "run");
    assert_eq!(
        at(&folder.flowc(&format!("resume {} --answer y", run.trim_matches('"')), 0).stdout, "result"),
        "\"xy\""
    );
}

#[cfg(unix)]
#[test]
fn ctrl_c_writes_every_finished_result() {
    use std::os::unix::process::ExitStatusExt;

    let gate = Arc::new(RwLock::new(()));
    let (_closed, waits_at) = (gate.write().unwrap(), Arc::clone(&gate));
    let server = Server::start(move |seen| {
        if ["0", "4"].contains(&number(&seen.target)) {
            drop(waits_at.read());
        }
        response(200, &[JSON], number(&seen.target))
    });
    let folder = project(&server, 100);
    let mut process = folder.command("run . --each in.csv --concurrency 2 --output out.csv").spawn().unwrap();
    wait_until(&mut process, || server.seen().iter().any(|seen| seen.target == "GET /4"));
    // A second signal that follows at once, as from `timeout`, must not cut the writing short.
    let id = process.id().to_string();
    Command::new("kill").args(["-INT", &id, &id]).status().unwrap();
    let ended = process.wait_with_output().unwrap();
    assert_eq!(ended.status.signal(), Some(2));
    assert!(String::from_utf8_lossy(&ended.stderr).contains("stopped after 3 of 100 rows"), "{ended:?}");
    assert_eq!(folder.read("out.csv"), b"n,status,error,result\n0,interrupted,,\n1,done,,1\n2,done,,2\n3,done,,3\n");
}

/// The sleeps only choose the moments of the kills. The assertions hold wherever those fall.
#[test]
fn a_batch_that_is_killed_again_and_again_gives_the_complete_output() {
    const CONCURRENCY: usize = 4;
    let server = Server::start(|seen| response(200, &[JSON], number(&seen.target)));
    let (folder, mut random, mut kills) = (project(&server, 120), fastrand::Rng::with_seed(17), 0);
    let command = format!("run . --each in.csv --store s.db --output out.csv --concurrency {CONCURRENCY}");
    while server.seen().len() < 200 {
        let mut process = folder.command(&command).spawn().unwrap();
        let requests = server.seen().len() + random.usize(10..30);
        wait_until(&mut process, || server.seen().len() >= requests);
        process.kill().unwrap();
        assert_ne!(process.wait().unwrap().code(), Some(2));
        kills += 1;
    }
    folder.flowc(&command, 0);
    let expected = String::from_iter((0..120).map(|n| format!("{n},done,,{n}\n")));
    assert_eq!(String::from_utf8(folder.read("out.csv")).unwrap(), format!("n,status,error,result\n{expected}"));

    // Only a request that was under way at a kill may be sent again.
    let mut counts = BTreeMap::<_, usize>::new();
    server.seen().into_iter().for_each(|seen| *counts.entry(seen.target).or_default() += 1);
    let sent = counts.values().sum::<usize>();
    assert!(counts.len() == 240 && sent <= 240 + kills * CONCURRENCY, "{sent} requests after {kills} kills");
    folder.flowc(&command, 0);
    assert_eq!(server.seen().len(), sent);
}
