//! Files as people save them give the result of a clean one, or a message that names the cause.

use crate::folder::{Folder, at, finish};

const FLOW: &str = "\
nodes:
  main: {type: start, label: Main, next: 1}
  1: &quote
    type: tool
    name: price
    args: {country: NO, day: 2026-03-09}
    next: 2
  2:
    <<: *quote
    next: 3
  3:
    type: end
    return:
      - |
        Café 🥐
        $<dictionary.city>
      - '{{ result }}'
      - [NO, on, 2026-03-09, 12:30]
";
const MOCKS: &str = "\
1: &answer
  - result: {country: NO, day: 2026-03-09, name: Zoë 🎈}
2: *answer
";
const INPUT: &str = "{\n  \"city\": \"Malmö 🚲\"\n}\n";
const LINES: &str = "{\"city\": \"Malmö 🚲\"}\n{\"city\": \"Malmö 🚲\"}\n";
const RESULT: &str =
    r#"["Café 🥐\nMalmö 🚲\n",{"country":"NO","day":"2026-03-09","name":"Zoë 🎈"},["NO","on","2026-03-09","12:30"]]"#;

type Form = (&'static str, fn(&str) -> String);

const OF_ANY_FILE: [Form; 8] = [
    ("clean", str::to_owned),
    ("a byte-order mark", |text| format!("\u{feff}{text}")),
    ("CRLF", |text| text.replace('\n', "\r\n")),
    ("both", |text| format!("\u{feff}{}", text.replace('\n', "\r\n"))),
    ("no last line break", |text| text.trim_end().to_owned()),
    ("blank lines", |text| format!("\n \n{}\n\n", text.replace("}\n", "}\n\n  \n"))),
    ("tabs between values", |text| text.replace(": ", ":\t").replace(", ", ",\t")),
    ("spaces and tabs at the ends of lines", |text| text.replace("}\n", "} \t\n")),
];

const OF_YAML: [Form; 3] = [
    ("comments", |text| format!("# Priser 💶\n{}# end", text.replace("}\n", "}  # é: {\n"))),
    ("markers", |text| format!("%YAML 1.2\n---\n{text}...\n")),
    ("a marker after a byte-order mark", |text| format!("\u{feff}---\r\n{text}---\n")),
];

fn project(flow: &str, mocks: &str, input: &str, lines: &str) -> Folder {
    Folder::with(&[
        ("my flows/Café menu.flow.yaml", flow),
        ("my data/the mocks.yaml", mocks),
        ("my data/an input.json", input),
        ("my data/some lines.jsonl", lines),
    ])
}

#[track_caller]
fn run(folder: &Folder, arguments: [&str; 2], status: i32) -> (String, String) {
    let ended =
        finish(folder.command("run --mock").args(["my data/the mocks.yaml", "my flows"]).args(arguments), status);
    (ended.stdout, ended.stderr)
}

const ONCE: [&str; 2] = ["--input", "my data/an input.json"];
const EACH: [&str; 2] = ["--each", "my data/some lines.jsonl"];

#[test]
fn every_form_gives_the_same_result() {
    let of_all = OF_ANY_FILE.map(|(name, save)| (name, project(&save(FLOW), &save(MOCKS), &save(INPUT), &save(LINES))));
    let of_yaml = OF_YAML.map(|(name, save)| (name, project(&save(FLOW), &save(MOCKS), INPUT, LINES)));
    for (name, folder) in of_all.into_iter().chain(of_yaml) {
        let printed = run(&folder, ONCE, 0).0 + &run(&folder, EACH, 0).0;
        assert_eq!(printed.lines().map(|line| at(line, "result")).collect::<Vec<_>>(), [RESULT; 3], "with {name}");
    }
}

#[test]
fn every_form_keeps_a_finding_at_its_place() {
    let yaml =
        "nodes: {é🥐: {type: start, label: Main, next: 1}, 1: {type: say, text: \"e\u{301}\\t🎈 {{ wrong }}\"}}\n";
    let json = r#"{"nodes": {"é🥐": {"type": "start", "label": "Main", "next": 1},
        "1": {"type": "say", "text": "\ud83c\udf88\n {{ wrong }}"}}}"#;
    let forms = OF_ANY_FILE.iter().chain(&OF_YAML).map(|form| (form, "t.flow.yaml", yaml));
    for ((name, save), file, text) in forms.chain(OF_ANY_FILE.iter().map(|form| (form, "t.flow.json", json))) {
        let saved = save(text);
        let found = Folder::with(&[(file, &saved)]).flowc("check . --format json", 1).stdout;
        let [line, column, end] =
            ["0.line", "0.column", "0.endColumn"].map(|part| at(&found, part).parse::<usize>().unwrap());
        let line = saved.trim_start_matches('\u{feff}').lines().nth(line - 1).unwrap();
        assert_eq!(line.chars().take(end - 1).skip(column - 1).collect::<String>(), "wrong", "{file} with {name}");
    }
}

#[test]
fn a_duplicate_key_is_named_in_every_kind_of_file() {
    let twice = r#"{"city": 1, "city": 2}"#;
    for (folder, arguments, status, cause) in [
        (project(&FLOW.replace("  3:", "  '1':"), MOCKS, INPUT, LINES), ONCE, 1, "the key `1` is written twice"),
        (
            project(FLOW, &MOCKS.replace("2:", "1:"), INPUT, LINES),
            ONCE,
            2,
            "line 3, column 1: the key `1` is written twice",
        ),
        (project(FLOW, MOCKS, twice, LINES), ONCE, 2, "duplicate key \"city\""),
        (project(FLOW, MOCKS, INPUT, twice), EACH, 1, "duplicate key \"city\""),
    ] {
        let (_, stderr) = run(&folder, arguments, status);
        assert!(stderr.contains(cause), "{stderr}");
    }
}

#[test]
fn another_encoding_is_named_in_every_kind_of_file() {
    let latin_1 = |text: &str| text.chars().map(|letter| u8::try_from(letter).unwrap_or(b'?')).collect::<Vec<_>>();
    let utf_16 = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    for (file, text, arguments, status) in [
        ("my flows/Café menu.flow.yaml", FLOW, ONCE, 2),
        ("my data/the mocks.yaml", MOCKS, ONCE, 2),
        (ONCE[1], INPUT, ONCE, 2),
        (EACH[1], LINES, EACH, 1),
    ] {
        for bytes in [latin_1(text), utf_16(text)] {
            let folder = project(FLOW, MOCKS, INPUT, LINES);
            folder.write(file, bytes);
            let (_, stderr) = run(&folder, arguments, status);
            assert!(stderr.contains("not UTF-8") && (arguments == EACH || stderr.contains(file)), "{stderr}");
        }
    }
}

#[test]
fn what_is_nearly_json_is_explained() {
    for (text, cause) in [
        ("// Malmö\n{}", "no comments"),
        ("{\"é\": 1 /* one */}", "no comments"),
        ("```json\n{}\n```", "code fence"),
        ("{\"n\": NaN}", "no NaN"),
        ("{\"n\": -Infinity}", "no NaN"),
        ("{\"é\": None}", "`null`"),
        ("{'n': 1}", "double quotes"),
        ("{“n”: 1}", "double quotes"),
        ("{\"n\":\u{a0}1}", "no-break space"),
        ("{\"n\": 1,}", "trailing comma"),
        ("{\"é日本\": x}", "column 9"),
    ] {
        let folder = project(FLOW, MOCKS, text, text);
        let stderr = [run(&folder, ONCE, 2).1, run(&folder, EACH, 1).1];
        assert!(stderr.iter().all(|stderr| stderr.contains(cause)), "{stderr:?}");
    }
    for (lines, cause) in [
        ("{}\r{}\r", "not in CR alone"),
        ("{\n\"a\": 1\n}", "`--input` reads an indented one"),
        ("[\n{},\n{}\n]", "no array around them"),
    ] {
        assert!(run(&project(FLOW, MOCKS, INPUT, lines), EACH, 1).1.contains(cause));
    }
}

#[test]
fn what_cannot_be_seen_or_was_left_behind_is_named() {
    for (written, typed, cause) in [
        ("name: price", "name:\u{a0}price", "no-break space"),
        ("type: tool", "type:\u{a0}tool", "no-break space"),
        ("{type: start, label: Main, next: 1}", "\n    type:\u{a0}start", "no-break space"),
        ("next: 3", "next: 3\u{200b}", "no node `3\u{fffd}`"),
        ("name: price", r#"name: "C:\Users\x""#, "backslash"),
        ("    next: 3", "<<<<<<< HEAD\n    next: 3\n=======\n    next: 1\n>>>>>>> other", "merge conflict"),
        ("    name: price", "\tname: price", "a tab"),
    ] {
        let (_, stderr) = run(&project(&FLOW.replace(written, typed), MOCKS, INPUT, LINES), ONCE, 1);
        assert!(stderr.contains(cause), "{stderr}");
    }
}
