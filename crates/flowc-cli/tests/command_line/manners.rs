//! How the command treats pipes, terminals and the files that it replaces.

use std::fs;

use crate::folder::{BROKEN, Folder, GREET, finish, flow};

const CLEAR: &str = r"\e[2J\x9b2J";

#[test]
fn no_command_minds_that_its_pipes_are_closed() {
    let case = "cases: [{name: wrong, flows: [t.flow.yaml], expect: {result: 1}}]";
    let folder = Folder::with(&[("t.flow.yaml", GREET), ("b.flow.yaml", BROKEN), ("t.test.yaml", case), ("l", "{}\n")]);
    for (arguments, status) in [
        ("--help", 0),
        ("run t.flow.yaml", 0),
        ("run t.flow.yaml --each l", 0),
        ("run absent", 2),
        ("disasm t.flow.yaml", 0),
        ("check b.flow.yaml", 1),
        ("check b.flow.yaml --format json", 1),
        ("test .", 1),
        ("runs --format json", 0),
    ] {
        let (_, closed) = std::io::pipe().unwrap();
        finish(
            folder.command(arguments).stdout(closed.try_clone().unwrap()).stderr(closed.try_clone().unwrap()),
            status,
        );
        assert!(!finish(folder.command(arguments).stdout(closed), status).stderr.contains("pipe"));
    }
}

#[test]
fn escapes_in_data_are_shown_by_every_command() {
    let nodes = format!(
        "a: {{type: script, code: \"export function exec() {{ console.log('{CLEAR}') }}\", next: \"{CLEAR}\"}}
  \"{CLEAR}\": {{type: fail, message: \"{CLEAR}\"}}"
    );
    let folder = Folder::with(&[
        ("t.flow.yaml", &flow(&nodes)),
        ("b\x1b[2J.flow.yaml", &flow(&format!("a: {{type: \"{CLEAR}\"}} # \u{85}"))),
        (
            "t.test.yaml",
            &format!("cases: [{{name: \"{CLEAR}\", flows: [t.flow.yaml], expect: {{result: \"{CLEAR}\"}}}}]"),
        ),
        ("mocks.yaml", &format!("\"x{CLEAR}\": {{result: 1}}")),
        ("lines", "{}\n"),
    ]);
    for (arguments, status, has_json) in [
        ("run t.flow.yaml --conversation \x1b[2J", 1, true),
        ("run t.flow.yaml --each lines", 1, true),
        ("run t.flow.yaml --mock mocks.yaml", 2, false),
        ("run \x1b[2J", 2, false),
        ("resume \x1b[2J", 2, false),
        ("runs", 0, false),
        ("check .", 1, false),
        ("disasm t.flow.yaml", 0, false),
        ("test .", 1, false),
    ] {
        let ended = folder.flowc(arguments, status);
        // JSON for a pipe is data, and `terminal.py` checks what a terminal gets.
        let shown = if has_json { ended.stderr } else { ended.stdout + &ended.stderr };
        assert!(shown.contains("[2J") && !shown.contains(['\x1b', '\u{9b}']), "{arguments}: {shown:?}");
    }
}

#[test]
fn a_read_only_file_is_not_replaced() {
    let case = "cases: [{name: wrong, expect: {result: 1}}]";
    let old = [("t.flowb", "old"), ("r.json", "old"), ("t.test.yaml", case)];
    let folder = Folder::with(&old);
    folder.write("t.flow.yaml", GREET);
    for ((name, text), arguments) in
        old.into_iter().zip(["compile . -o t.flowb", "run . --record r.json", "test . --update"])
    {
        let mut permissions = fs::metadata(folder.path(name)).unwrap().permissions();
        permissions.set_readonly(true);
        fs::set_permissions(folder.path(name), permissions).unwrap();
        let ended = folder.flowc(arguments, 2);
        assert!(ended.stderr.contains(&format!("{name}: cannot be written: it is read-only")), "{ended:#?}");
        assert_eq!(folder.read(name), text.as_bytes());
    }
}

#[cfg(unix)]
#[test]
fn a_write_that_fails_half_way_leaves_the_old_file_and_no_other() {
    let folder = Folder::with(&[("t.flow.yaml", &format!("{GREET}# {}", "x".repeat(9000))), ("t.flowb", "old")]);
    let script = "trap '' XFSZ; ulimit -f 1; exec \"$0\" compile . -o t.flowb";
    let mut shell = std::process::Command::new("sh");
    let ended = finish(shell.args(["-c", script, env!("CARGO_BIN_EXE_flowc")]).current_dir(folder.path("")), 2);
    assert!(ended.stderr.contains("t.flowb: cannot be written"), "{ended:#?}");
    assert_eq!((folder.read("t.flowb"), fs::read_dir(folder.path("")).unwrap().count()), (b"old".into(), 2));
}

#[cfg(unix)]
#[test]
fn a_pipe_given_as_an_output_stays_a_pipe() {
    use std::os::unix::fs::FileTypeExt;
    let folder = Folder::with(&[("t.flow.yaml", GREET)]);
    let pipe = folder.path("t.flowb");
    finish(std::process::Command::new("mkfifo").arg(&pipe), 0);
    let reader = std::thread::spawn(move || fs::read(pipe).unwrap());
    folder.flowc("compile t.flow.yaml -o t.flowb", 0);
    assert!(fs::metadata(folder.path("t.flowb")).unwrap().file_type().is_fifo());
    assert!(reader.join().unwrap().starts_with(b"\x89FLOWB"));
}
