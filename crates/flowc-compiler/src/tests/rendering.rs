//! Tests of how diagnostics are rendered: the layout, control characters and very long lines.

use super::project;
use crate::{RenderOptions, check};

fn drawn(text: &str, options: &RenderOptions) -> String {
    let sources = project(text);
    check(&sources).iter().map(|diagnostic| diagnostic.render(&sources, options)).collect()
}

const RESTARTS: &str = "nodes:
  main: {type: start, label: Main, next: each}
  each: {type: for, each: x, in: [1], body: work}
  work:
    type: say
    text: é
    next: each
";

#[test]
fn shows_the_place_the_related_place_and_the_fix() {
    let expected = "\
error[loop-restarts]: this edge restarts the loop `each` from inside its body
     ╭─ flows/t.flow.yaml:102:11
     │
  98 │   each: {type: for, each: x, in: [1], body: work}
     │   ──┬─
     │     ╰─── the loop
     │
 102 │     next: each
     │           ──┬─
     │             ╰─── goes back to the first element
     = help: to take the next element, write `each.continue`
     = fix: next: each.continue
";
    let text = "\n".repeat(95) + RESTARTS;
    let options = RenderOptions::new().path_prefix("flows/");
    assert_eq!(drawn(&text, &options), expected);
    assert_eq!(drawn(&format!("\u{feff}{}", text.replace('\n', "\r\n")), &options), expected);

    let colored = drawn(&text, &options.color(true));
    let plain: String = colored.split('\x1b').map(|part| part.split_once('m').map_or("", |(_, rest)| rest)).collect();
    assert_eq!(plain.lines().map(str::trim_end).collect::<Vec<_>>(), expected.lines().collect::<Vec<_>>());
}

#[test]
fn control_characters_are_shown_and_not_obeyed() {
    let text =
        drawn("nodes: {m: {type: start, label: M, next: \"\\e[2J\\n\"}} # \u{202e}\u{85}", &RenderOptions::new());
    assert!(text.contains("there is no node `␛[2J␊`"), "{text}");
    assert!(!text.contains(['\x1b', '\u{202e}', '\u{85}']), "{text}");
}

#[test]
fn a_long_line_is_shown_through_a_window() {
    let padding = "é".repeat(50_000);
    let text =
        format!("{{description: {padding}, nodes: {{m: {{type: start, label: M, next: gone}}}}, $schema: {padding}}}");
    let text = drawn(&text, &RenderOptions::new());
    assert!(text.contains("t.flow.yaml:1:50058\n") && text.contains("next: gone") && text.len() < 2000, "{text}");
}
