//! Results as a table.

use std::fs;

use flowc_host::Host;
use flowc_host::batch::{EachOptions, OutputFile, Rows};
use flowc_vm::Start;

use crate::{ENTRY, program};

/// Runs a flow that returns its row's `r`, and returns the output file.
fn write(name: &str, content: &str, input: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let (data, results) = (folder.path().join(name), folder.path().join("out.csv"));
    fs::write(&data, content).unwrap();
    fs::write(&results, "earlier results\n".repeat(100)).unwrap();
    let program = program(input, "a: {type: end, return: '{ dictionary.r }'}");
    let rows = Rows::open(&data, &program, ENTRY).unwrap();
    let mut output = OutputFile::create(&results, rows.columns()).unwrap();
    Host::new().run_batch(&program, ENTRY, Start::new(), rows, &mut output, &EachOptions::new()).unwrap();
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    fs::read_to_string(results).unwrap()
}

#[test]
fn the_columns_of_the_input_come_first_as_they_were() {
    let written = write("a.csv", "id;R;unused\n007;1,50;\n8;x;\n", "{name: r, dataType: number}");
    let expected = "id,R,unused,status,error,result
007,\"1,50\",,done,,1.5
8,x,,failed,\"ValidationError: r must be a number, but is \"\"x\"\"\",
";
    assert_eq!(written, expected);
    assert_eq!(write("a.csv", "id,r\n", ""), "id,r,status,error\n");
}

#[test]
fn a_field_that_only_a_late_row_has_gets_its_column() {
    let written =
        write("a.jsonl", "{\"r\": null}\n{\"r\": {\"a\": 1}}\n{\"late\": 1, \"r\": {\"b\": [true], \"a\": null}}", "");
    let expected = r#"r,late,status,error,a,b
,,done,,,
"{""a"":1}",,done,,1,
"{""b"":[true],""a"":null}",1,done,,,[true]
"#;
    assert_eq!(written, expected);
}

#[test]
fn no_two_columns_have_one_name() {
    let written = write("a.jsonl", r#"{"status": "open", "r": {"status": "closed", "error": 0}}"#, "");
    assert_eq!(written.lines().next(), Some("status,r,run.status,error,result.status,result.error"));
}

#[test]
fn a_formula_stays_text() {
    let written = write("a.tsv", "=h\tr\n=1+1\t@SUM(A1)\n-2+3\t+cmd\n-5.5\t =x\na;=1;b\ta; -b\n", "");
    let expected = "'=h,r,status,error,result
'=1+1,'@SUM(A1),done,,'@SUM(A1)
'-2+3,'+cmd,done,,'+cmd
-5.5,' =x,done,,' =x
a;'=1;b,a; -b,done,,a; -b
";
    assert_eq!(written, expected);
}

#[test]
fn keys_that_are_data_add_a_bounded_number_of_columns() {
    let written =
        write("a.jsonl", &String::from_iter((0..700).map(|n| format!("{{\"in{n}\":1,\"r\":{{\"out{n}\":2}}}}\n"))), "");
    assert!(written.lines().next().unwrap().split(',').count() < 1010);
    let last = written.lines().last().unwrap();
    assert!(last.contains(r#""{""in699"":1,"#) && last.ends_with(r#""{""out699"":2}""#), "{last}");
}
