//! `run --each`.

use std::io::{self, BufRead, BufReader, Write};
use std::process::Stdio;

use crate::folder::{Folder, GREET, at, finish, flow};

#[test]
fn bad_lines_fail_alone_and_name_their_line() {
    let folder = Folder::with(&[("a.flow.yaml", GREET)]);
    folder.write("in.jsonl", b"\xef\xbb\xbf{\"name\":\"A\"}\r\n\r\n{\"name\":\n7\n\xff\n{\"name\":\"B\"}");
    let ended = folder.flowc("run . --each in.jsonl --jobs 3", 1);
    let lines: Vec<&str> = ended.stdout.lines().collect();
    assert_eq!(lines.len(), 5);
    assert_eq!([at(lines[0], "result"), at(lines[4], "result")], [r#""Hello A""#, r#""Hello B""#]);
    assert_eq!(at(lines[1], "error.message"), r#""line 3: not valid JSON: EOF while parsing a value at column 8""#);
    assert_eq!(at(lines[2], "error.message"), r#""line 4: expected a JSON object, found a number""#);
    assert_eq!(at(lines[3], "error.message"), r#""line 5: not UTF-8""#);
    assert!(ended.stderr.starts_with("3 of 5 runs failed. The first is on line 3:"), "{ended:#?}");
}

#[test]
fn a_result_does_not_wait_for_the_next_line() {
    let folder = Folder::with(&[("a.flow.yaml", GREET)]);
    let mut child = folder.command("run . --each -").stdin(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let mut results = BufReader::new(child.stdout.take().unwrap()).lines();
    stdin.write_all(b"{\"name\": ").unwrap();
    for number in 0..20 {
        stdin.write_all(format!("{number}}}\n{{\"name\": ").as_bytes()).unwrap();
        assert_eq!(at(&results.next().unwrap().unwrap(), "result"), format!("\"Hello {number}\""));
    }
    stdin.write_all(b"0}").unwrap();
    drop(stdin);
    assert!(child.wait().unwrap().success());
}

#[test]
fn every_line_starts_the_mocks_afresh() {
    let nodes = "a: {type: tool, name: t, next: b}\n  b: {type: end, return: '{ result }'}";
    let files = [("a.flow.yaml", &*flow(nodes)), ("m.yaml", "a: [{result: 1}, {result: 2}]"), ("in.jsonl", "{}\n{}\n")];
    let ended = Folder::with(&files).flowc("run . --each in.jsonl --mock m.yaml --jobs 1", 0);
    assert_eq!(ended.stdout.lines().map(|line| at(line, "result")).collect::<Vec<_>>(), ["1", "1"]);
}

#[test]
fn the_status_tells_of_waiting_runs_and_unusable_input() {
    let files = [("a.flow.yaml", &*flow("a: {type: ask, prompt: Name}")), ("in.jsonl", "{}"), ("empty.jsonl", "")];
    let folder = Folder::with(&files);
    assert_eq!(at(&folder.flowc("run . --each in.jsonl", 3).stdout, "status"), r#""waiting""#);
    assert_eq!(folder.flowc("run . --each empty.jsonl", 0).stdout, "");
    folder.refuses("run . --each absent.jsonl", "absent.jsonl: ");
    folder.refuses("run . --each .", ".: ");
    folder.refuses("run . --each in.jsonl --var x=1", "x");
    folder.refuses("run . --each in.jsonl --jobs 0", "from 1 to 1024");
    folder.refuses("run . --each in.jsonl --input in.jsonl", "cannot be used with");
}

#[test]
fn a_closed_pipe_does_not_hide_a_failure() {
    let folder = Folder::with(&[("a.flow.yaml", GREET), ("in.jsonl", "7\n{}\n")]);
    let (_, closed) = io::pipe().unwrap();
    let ended = finish(folder.command("run . --each in.jsonl").stdout(closed), 1);
    assert!(ended.stderr.contains("The first is on line 1"), "{ended:#?}");
}

#[test]
fn lines_given_as_one_input_are_pointed_to_each() {
    let folder = Folder::with(&[("A.FLOW.YAML", GREET), ("in.jsonl", "{}\r\n\r\n{}\r\n"), ("empty.json", "\n")]);
    folder.refuses("run . --input in.jsonl", "`--each` runs those");
    folder.refuses("run . --input empty.json", "this is empty");
}
