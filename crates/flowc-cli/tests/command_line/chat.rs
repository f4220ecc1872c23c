//! `flowc chat`, with lines piped to it. `tests/terminal.py` uses it at a terminal.

use std::fs::File;

use crate::folder::{Ended, Folder, at, finish, flow};

#[track_caller]
fn chat(folder: &Folder, flags: &str, lines: &str, status: i32) -> Ended {
    folder.write("lines.txt", lines);
    finish(folder.command(&format!("chat {flags}")).stdin(File::open(folder.path("lines.txt")).unwrap()), status)
}

#[test]
fn mocks_go_on_from_turn_to_turn_and_a_failed_turn_does_not_end_the_chat() {
    let mocks = r#"a: [{result: One}, {error: Down, permanent: true}, {result: "Three\e[2J"}]"#;
    let folder = Folder::with(&[("t.flow.yaml", &flow("a: {type: agent}")), ("mocks.yaml", mocks)]);
    let ended =
        chat(&folder, "t.flow.yaml --mock mocks.yaml --trace t.jsonl", "\u{feff}Hi\r\n\n/nothing\nAgain\n//x", 0);
    assert_eq!(ended.stdout, "One\nThree\\u001b[2J\n");
    assert!(ended.stderr.contains("Down") && ended.stderr.contains("there is no command /nothing"), "{ended:#?}");

    let suggested = ended.stderr.split_once("To continue this conversation: flowc chat ").unwrap().1.trim();
    chat(&folder, suggested, "Back\n", 0);
    let trace = String::from_utf8(folder.read("t.jsonl")).unwrap();
    let request = trace.lines().find(|line| line.contains(r#""kind":"model""#)).unwrap();
    let texts = [0, 1, 2, 3, 5].map(|index| at(request, &format!("payload.messages.{index}.content")).replace('"', ""));
    assert_eq!(texts, ["Hi", "One", "Again", "/x", "Back"]);
}

#[test]
fn questions_are_asked_in_place_and_again_when_the_chat_is_continued() {
    let nodes = "a: {type: ask, prompt: How many?, extract: [{name: n, dataType: number, isRequired: true}], next: b}
  b: {type: ask, prompt: Approve?, to: supervisor, data: {count: '{ n }'}, next: c}
  c: {type: end, return: '{{ result }} to {{ n }}'}";
    let folder = Folder::with(&[("t.flow.yaml", &flow(nodes))]);
    let approval = "[for supervisor] Approve?\n{\n  \"count\": 4\n}\n";
    let ended = chat(&folder, "t.flow.yaml --conversation c --message Hi", "few\n4\n", 3);
    assert_eq!(ended.stdout, format!("How many?\n{approval}"));
    assert!(ended.stderr.contains("the answer does not fit"), "{ended:#?}");
    assert_eq!(
        chat(&folder, "t.flow.yaml --conversation c", "yes\n/exit\nHi\n", 0).stdout,
        format!("{approval}yes to 4\n")
    );
}

#[test]
fn attached_files_go_with_the_next_message_only() {
    let nodes = "a: {type: say, text: '{{ sys.query }} {{ [f.name for f in sys.files] }}'}";
    let folder = Folder::with(&[("t.flow.yaml", &flow(nodes)), ("a.txt", "a"), ("my b.txt", "b")]);
    let lines = "/attach my b.txt\nOne\nTwo\n/attach 'my b.txt'\n/attach nothing\n\n/attach a.txt\n/detach\nFour\n/attach a.txt\n";
    let ended = chat(&folder, "t.flow.yaml --attach a.txt", lines, 0);
    assert_eq!(ended.stdout, "One [\"a.txt\",\"my b.txt\"]\nTwo []\n [\"my b.txt\"]\nFour []\n");
    assert!(ended.stderr.contains("error: nothing: ") && ended.stderr.contains("before it sent 1 attached file"));
}

#[test]
fn a_named_entry_serves_the_whole_chat() {
    let nodes =
        "a: {type: say, text: Main}\n  other: {type: start, label: Other, next: b}\n  b: {type: say, text: Other}";
    let folder = Folder::with(&[("t.flow.yaml", &flow(nodes))]);
    folder.refuses("chat t.flow.yaml", "name one with --entry");
    folder.refuses("chat t.flow.yaml --entry t-Main --input -", "--input needs a file");
    assert_eq!(chat(&folder, "t.flow.yaml --entry t-Other", "Hi\nHi\n", 0).stdout, "Other\nOther\n");
}

#[cfg(unix)]
#[test]
fn ctrl_c_stops_a_call_or_a_question_and_the_conversation_goes_on() {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;
    use std::process::{Command, Stdio};

    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let nodes = format!(
        "a: {{type: condition, expression: \"{{{{ sys.query == 'call' }}}}\", onTrue: b, onFalse: c}}
  b: {{type: http, url: 'http://{}'}}
  c: {{type: ask, prompt: '{{{{ sys.query }}}}?'}}",
        silent.local_addr().unwrap()
    );
    let folder = Folder::with(&[("t.flow.yaml", &flow(&nodes))]);
    let mut child = folder.command("chat t.flow.yaml").stdin(Stdio::piped()).spawn().unwrap();
    let (mut stdin, id) = (child.stdin.take().unwrap(), child.id().to_string());
    let mut stdout = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut stderr = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    let mut interrupt = || {
        assert!(Command::new("kill").args(["-INT", &id]).status().unwrap().success());
        assert!(stderr.any(|line| line == "The turn was stopped."));
    };
    writeln!(stdin, "call").unwrap();
    let _connection = silent.accept().unwrap();
    interrupt();
    for message in ["One", "Two"] {
        writeln!(stdin, "{message}").unwrap();
        assert_eq!(stdout.next().unwrap(), format!("{message}?"));
        interrupt();
    }
    drop(stdin);
    assert_eq!(child.wait().unwrap().code(), Some(0));
    let run = at(&folder.flowc("runs --format json", 0).stdout, "0.run").replace('"', "");
    assert!(folder.flowc(&format!("show {run}"), 0).stdout.contains("the run was stopped"));
}

#[test]
fn a_handoff_outlasts_the_named_entry() {
    let nodes = "a: {type: agent, tools: [{handoff: t-Billing}]}
  billing: {type: start, label: Billing, description: Answers about bills., next: b}
  b: {type: say, text: 'Billing: {{ sys.query }}'}";
    let mocks = "a: {toolCalls: [{name: t-Billing, args: {}}]}";
    let folder = Folder::with(&[("t.flow.yaml", &flow(nodes)), ("mocks.yaml", mocks)]);
    let ended = chat(&folder, "t.flow.yaml --entry t-Main --mock mocks.yaml --trace t.jsonl", "One\nTwo\n", 0);
    assert_eq!(ended.stdout, "Billing: One\nBilling: Two\n");
    assert_eq!(String::from_utf8(folder.read("t.jsonl")).unwrap().matches(r#""kind":"model""#).count(), 1);
    assert!(
        ended.stderr.contains("flowc chat t.flow.yaml --mock mocks.yaml --trace t.jsonl --conversation"),
        "{ended:#?}"
    );
}
