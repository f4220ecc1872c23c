//! `check`, `compile` and `disasm`.

use crate::folder::{BROKEN, Folder, GREET, at, finish, flow};

#[test]
fn check_reports_findings_at_a_path_from_the_current_folder() {
    let folder = Folder::with(&[("flows/deep/a.flow.yaml", BROKEN), ("good.flow.yaml", GREET)]);
    let drawn = folder.flowc("check flows", 1);
    assert!(drawn.stdout.is_empty() && drawn.stderr.contains("flows/deep/a.flow.yaml:2:43"), "{drawn:#?}");
    let json = folder.flowc("check flows --format json", 1).stdout;
    let fields = ["0.code", "0.file", "0.line", "0.column"].map(|path| at(&json, path));
    assert_eq!(fields, [r#""unknown-node""#, r#""flows/deep/a.flow.yaml""#, "2", "43"]);
    assert_eq!(folder.flowc("check good.flow.yaml --format json", 0).stdout, "[]\n");
}

#[test]
fn a_warning_fails_only_when_denied() {
    let folder = Folder::with(&[("a.flow.yaml", &flow("a: {type: end, return: 01234}"))]);
    assert!(folder.flowc("check .", 0).stderr.ends_with("1 warning\n"));
    folder.flowc("check . --deny-warnings", 1);
}

#[test]
fn colour_follows_the_conventions() {
    let folder = Folder::with(&[("a.flow.yaml", BROKEN)]);
    let coloured = |variables: &[(&str, &str)]| {
        finish(folder.command("check .").envs(variables.iter().copied()), 1).stderr.contains('\x1b')
    };
    assert!(!coloured(&[]));
    assert!(coloured(&[("CLICOLOR_FORCE", "1")]));
    assert!(!coloured(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}

#[test]
fn the_search_skips_hidden_and_generated_folders() {
    let skipped = [".git/a.flow.yaml", "target/b.flow.yaml", "x/node_modules/c.flow.yaml", ".d.flow.yaml"];
    let folder = Folder::with(&skipped.map(|name| (name, BROKEN)));
    folder.write("good.flow.yaml", GREET);
    folder.flowc("check .", 0);
    folder.flowc("check target", 1);
}

#[test]
fn bytecode_is_the_same_from_any_folder_and_any_spelling() {
    let folder = Folder::with(&[("p/a.flow.yaml", GREET), ("p/sub/b.flow.yaml", GREET)]);
    folder.flowc("compile p -o 1.flowb", 0);
    finish(folder.command("compile .. -o ../../2.flowb").current_dir(folder.path("p/sub")), 0);
    folder.flowc("compile p/sub/b.flow.yaml ./p/a.flow.yaml p/sub/../sub -o 3.flowb", 0);
    assert!(folder.read("1.flowb") == folder.read("2.flowb") && folder.read("1.flowb") == folder.read("3.flowb"));
    let listing = folder.flowc("disasm 1.flowb", 0).stdout;
    assert!(listing.contains("b-Main") && listing == folder.flowc("disasm p", 0).stdout, "{listing}");
}

#[test]
fn a_failed_compile_leaves_the_old_file() {
    let folder = Folder::with(&[("a.flow.yaml", BROKEN), ("good.flow.yaml", GREET), ("out.flowb", "old")]);
    folder.flowc("compile a.flow.yaml -o out.flowb", 1);
    folder.refuses("compile good.flow.yaml -o a.flow.yaml", "would overwrite this input");
    folder.refuses("compile good.flow.yaml -o out.bin", "must end in .flowb");
    folder.refuses("compile good.flow.yaml -o absent/out.flowb", "absent/out.flowb: cannot be written");
    assert_eq!((folder.read("out.flowb"), folder.read("a.flow.yaml")), (b"old".to_vec(), BROKEN.into()));
}

#[test]
fn a_wrong_path_is_refused_with_its_cause() {
    let folder = Folder::with(&[("notes/a.yaml", GREET), ("a.flowb", "")]);
    folder.write("latin.flow.yaml", b"nodes:\n  caf\xe9: {}\n");
    folder.refuses("check absent.flow.yaml", "absent.flow.yaml: ");
    folder.refuses("check notes/a.yaml", "not a flow file; those are named *.flow.yaml");
    folder.refuses("check notes", "notes: no flow files");
    folder.refuses("check a.flowb", "this is a compiled program");
    folder.refuses("check latin.flow.yaml", "latin.flow.yaml: line 2 is not UTF-8");
}

#[test]
fn damaged_bytecode_is_refused() {
    let folder = Folder::with(&[("a.flow.yaml", GREET)]);
    folder.flowc("compile . -o a.flowb", 0);
    let whole = folder.read("a.flowb");
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    for bytes in [&[], &whole[..whole.len() - 1], &flipped, GREET.as_bytes()] {
        folder.write("bad.flowb", bytes);
        folder.refuses("run bad.flowb", "bad.flowb: ");
        folder.refuses("disasm bad.flowb", "bad.flowb: ");
    }
}
