//! Prompt files on disk: in compiled programs, pictures and stored runs.

use std::fs;

use crate::folder::{Folder, at};

const FLOW: &str = "\
defaults:
  agent: {model: small-model, prompts: [{role: user, file: p.md}]}
nodes:
  main: {type: start, label: Main, next: wait}
  wait: {type: ask, prompt: Ready?, next: a}
  a: {type: agent}
";

const MOCKS: &str = "a: [{match: Old text, result: old}, {match: New text, result: new}]";

fn project() -> Folder {
    let ask = "wait: {result: go}";
    let all = format!("{MOCKS}\n{ask}");
    Folder::with(&[("f/t.flow.yaml", FLOW), ("f/p.md", "Old text\n"), ("model.yaml", MOCKS), ("all.yaml", &all)])
}

#[test]
fn a_compiled_program_needs_no_prompt_file() {
    let folder = project();
    folder.flowc("compile f -o t.flowb", 0);
    fs::remove_dir_all(folder.path("f")).unwrap();
    assert_eq!(at(&folder.flowc("run t.flowb --mock all.yaml", 0).stdout, "output"), r#"["old"]"#);
}

#[test]
fn a_picture_shows_what_a_node_inherits() {
    let picture = project().flowc("graph f --format dot", 0).stdout;
    assert!(picture.contains("small-model") && picture.contains("p.md"), "{picture}");
}

#[test]
fn a_stored_run_gets_an_edited_prompt_only_by_migration() {
    let folder = project();
    let [kept, moved] = ["kept.db", "moved.db"].map(|store| {
        let waiting = folder.flowc(&format!("run f --store {store}"), 3).stdout;
        format!("resume {} --store {store} --mock model.yaml --answer go", at(&waiting, "run").trim_matches('"'))
    });
    folder.write("f/p.md", "New text\n");
    folder.flowc("migrate f --store moved.db", 0);
    assert_eq!(at(&folder.flowc(&kept, 0).stdout, "output"), r#"["old"]"#);
    assert_eq!(at(&folder.flowc(&moved, 0).stdout, "output"), r#"["new"]"#);
}

#[test]
fn a_file_that_cannot_be_used_is_reported_at_its_prompt() {
    let folder = project();
    let fails = |cause: &str| {
        let errors = folder.flowc("check f", 1).stderr;
        assert!(errors.contains("t.flow.yaml:2:") && errors.contains(cause), "{errors}");
    };
    folder.write("f/p.md", b"caf\xe9");
    fails("not UTF-8");
    for utf16 in [&b"\xff\xfeH\0i\0"[..], b"H\0i\0", b"\0H\0i", b"\x14\x040\x04 \0"] {
        folder.write("f/p.md", utf16);
        fails("line 1 is not UTF-8 text; save the file as UTF-8");
    }
    for blank in ["", "\u{feff} \r\n"] {
        folder.write("f/p.md", blank);
        fails("`p.md` is empty");
    }
    #[cfg(unix)]
    {
        fs::remove_file(folder.path("f/p.md")).unwrap();
        std::os::unix::fs::symlink("../model.yaml", folder.path("f/p.md")).unwrap();
        fails("leads outside the project");
    }
}

#[test]
fn no_output_replaces_a_prompt_file() {
    let folder = project();
    folder.flowc("compile f -o t.flowb", 0);
    let run = at(&folder.flowc("run f", 3).stdout, "run").replace('"', "");
    fs::hard_link(folder.path("f/p.md"), folder.path("linked")).unwrap();
    for flag in ["--trace", "--record"] {
        for command in ["run f", "run t.flowb", &format!("resume {run}"), &format!("fork {run} --at 1")] {
            folder.refuses(&format!("{command} {flag} f/p.md"), "would overwrite this input");
        }
        folder.refuses(&format!("run f {flag} linked"), "would overwrite this input");
        folder.refuses(&format!("run f {flag} t.flowb"), "would overwrite this input");
    }
    folder.refuses("chat f --trace ./f/../f/p.md", "would overwrite this input");
    folder.flowc("run f --store f/p.md", 2);
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("f/p.md", folder.path("link.flowb")).unwrap();
        folder.refuses("compile f -o link.flowb", "would overwrite this input");
    }
    assert_eq!(folder.read("f/p.md"), b"Old text\n");

    // An earlier output may be replaced.
    folder.flowc("compile f -o t.flowb", 0);
    folder.write("trace", "old");
    folder.flowc(&format!("resume {run} --trace trace"), 3);
}
