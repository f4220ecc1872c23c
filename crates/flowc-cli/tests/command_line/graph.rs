//! `flowc graph`. Most cases read the Mermaid, since the formats are written from one picture.

use std::collections::BTreeMap;
use std::path::Path;

use crate::folder::{BROKEN, Folder, GREET, finish, flow};

/// A line for each node, `id type|excerpt|badge`, and for each edge, `from -label-> to`, with `=>` if it was taken.
fn described(mermaid: &str) -> Vec<String> {
    let lines = || mermaid.lines().map(str::trim);
    let thick = lines().filter(|line| line.starts_with("linkStyle") && line.contains("stroke-width:3"));
    let thick: Vec<_> = thick.flat_map(|line| line.split(' ').nth(1).unwrap().split(',')).collect();
    let (mut ids, mut nodes, mut edges) = (BTreeMap::new(), Vec::new(), Vec::new());
    for line in lines().filter(|line| line.starts_with('n')) {
        let label = line.split('"').nth(1).unwrap_or_default();
        let name = line.split(|letter: char| !letter.is_ascii_alphanumeric()).next().unwrap();
        if let Some((id, _)) = label.strip_prefix("<b>").and_then(|rest| rest.split_once("</b>")) {
            ids.insert(name, id);
            nodes.push(["<b>", "</b>", "<i>", "</i>"].iter().fold(label.to_owned(), |text, tag| text.replace(tag, "")));
        } else {
            let head = if thick.contains(&edges.len().to_string().as_str()) { "=>" } else { "->" };
            edges.push(format!("{} -{label}{head} {}", ids[name], ids[line.rsplit(' ').next().unwrap()]));
        }
    }
    nodes.iter().chain(&edges).map(|line| unescaped(&line.replace("<br>", "|"))).collect()
}

fn unescaped(text: &str) -> String {
    let mut parts = text.split('#');
    let first = parts.next().unwrap().to_owned();
    parts.fold(first, |text, part| {
        let (code, rest) = part.split_once(';').unwrap();
        format!("{text}{}{rest}", char::from_u32(code.parse().unwrap()).unwrap())
    })
}

#[track_caller]
fn shows(folder: &Folder, flags: &str, expected: &[&str]) -> Vec<String> {
    let lines = described(&folder.flowc(format!("graph . {flags}").trim(), 0).stdout);
    let missing: Vec<_> = expected.iter().filter(|line| !lines.iter().any(|each| each == *line)).collect();
    assert!(missing.is_empty(), "{missing:#?} not in {lines:#?}");
    lines
}

/// Runs the nodes, and checks the picture of the trace.
#[track_caller]
fn marks(nodes: &str, mocks: &str, status: i32, expected: &[&str]) -> Folder {
    let folder = Folder::with(&[("f.flow.yaml", &flow(nodes)), ("mocks.yaml", mocks)]);
    folder.flowc("run . --entry f-Main --mock mocks.yaml --trace t", status);
    shows(&folder, "--trace t", expected);
    folder
}

#[test]
fn the_picture_in_the_manual_is_what_the_command_draws() {
    let (folder, spec) = (Folder::with(&[]), Path::new(env!("CARGO_MANIFEST_DIR")).join("../../spec"));
    let example = spec.join("examples/triage");
    let mut run = folder.command("run --var plan=pro --message Help --trace t --mock");
    finish(run.arg(example.join("mocks.yaml")).arg(&example), 0);
    let drawn = finish(folder.command("graph --format svg --trace t").arg(&example), 0).stdout;
    let kept = std::fs::read_to_string(spec.join("guide/triage.svg")).unwrap().replace("\r\n", "\n");
    assert!(drawn == kept, "draw spec/guide/triage.svg again, with the commands in spec/guide/pictures.md");
}

#[test]
fn each_kind_of_edge_says_what_it_is() {
    let nodes = "a: {type: switch, cases: [{when: '{{ 1 < 2 }}', next: l}, {when: '{{ 2 < 3 }}', next: l}], next: p}
  l: {type: for, each: n, in: [1], body: c, next: r}
  c: {type: condition, expression: '{{ n }}', onTrue: l.continue}
  r: {type: runFlow, flowName: g-Main, next: j, onError: j}
  j: {type: jumpFlow, flowName: g-Main}
  p: {type: parallel, branches: [{flowName: g-Main}], next: q}
  q: {type: ask, prompt: Well?}
  help: {type: say, text: Hm, global: {when: '{{ result }}', resume: true}}";
    let folder = Folder::with(&[("f.flow.yaml", &flow(nodes)), ("g.flow.yaml", &flow("a: {type: end, return: 1}"))]);
    let expected = [
        "a -1: 1 < 2|2: 2 < 3-> l",
        "a -otherwise-> p",
        "l for|n in [1]",
        "l -body-> c",
        "l -done-> r",
        "c condition|n|(ends on false)",
        "c -true, continue-> l",
        "r -error-> j",
        "r -call-> start",
        "j -jump-> start",
        "p -branch-> start",
        "help global say|Hm",
        "any reply -when result-> help",
        "help -ask again-> any reply",
    ];
    assert_eq!(shows(&folder, "--entry f-Main", &expected), shows(&folder, "", &[]));
    assert_eq!(shows(&folder, "--entry g-Main", &[]), ["start start", "a end|return 1", "start --> a"]);
    folder.refuses("graph . --entry g-Mian", "g-Main");
}

#[test]
fn a_project_with_errors_is_reported_as_by_compile() {
    let folder = Folder::with(&[("f.flow.yaml", BROKEN)]);
    let ended = folder.flowc("graph .", 1);
    assert_eq!((ended.stdout.as_str(), ended.stderr), ("", folder.flowc("compile . -o f.flowb", 1).stderr));
}

#[test]
fn labels_stay_text() {
    let texts = [
        ("\"a\" 'b' [c] (d) {e} |f|", "&quot;a&quot; 'b' [c] (d) {e} |f|"),
        ("<script>&amp;</script>", "&lt;script&gt;&amp;amp;&lt;/script&gt;"),
        ("\\N \\", "\\N \\"),
        ("%%{init: 1}%% #35; `a` *b*", "%%{init: 1}%% #35; `a` *b*"),
        ("end", "end"),
        ("$$x$$ \\n fa:fa-car", "$$x$$ \\n fa:fa-car"),
        ("direction LR", "direction LR"),
        ("\u{1b}\u{0}\u{202e}\u{ffff}\n-", "\\u001b\\u0000\\u202e\\uffff -"),
        ("👩‍👩‍👧 日本語", "👩‍👩‍👧 日本語"),
    ];
    for (text, xml) in texts {
        let json = serde_json::json!({"nodes": {
            "s": {"type": "start", "label": "Main", "next": text},
            text: {"type": "say", "text": text},
        }});
        let folder = Folder::with(&[("f.flow.json", &json.to_string())]);
        let [mermaid, dot, svg] =
            ["mermaid", "dot", "svg"].map(|format| folder.flowc(&format!("graph . --format {format}"), 0).stdout);
        assert_eq!(svg.matches(&format!(">{xml}</text>")).count(), 2, "{svg}");
        assert_eq!(dot.matches(&format!(">{}", xml.replace('\\', "\\\\").replace(']', "&#93;"))).count(), 2, "{dot}");
        let plain = xml.replace("&quot;", "\"").replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
        assert_eq!(described(&mermaid)[1].replace('\u{2060}', ""), format!("{plain} say|{plain}"));
        assert!(
            ["<script", "%%", "`", "*", "\\", "direction LR", "#36;#36;", "#92;n", "#58;fa"]
                .iter()
                .all(|mark| !mermaid.contains(mark)),
            "{mermaid}"
        );
    }
}

#[test]
fn too_large_an_svg_is_refused_with_a_way_out() {
    let says: String = (0..400).map(|n| format!("\n  n{n}: {{type: say, text: x, next: n{}}}", n + 1)).collect();
    let nodes = format!("a: {{type: say, text: x, next: n0}}{says}\n  n400: {{type: end}}");
    let folder = Folder::with(&[("f.flow.yaml", &flow(&nodes))]);
    folder.refuses("graph . --format svg", "use --format dot, or draw a part with --entry");
    folder.flowc("graph . --format dot", 0);
}

#[test]
fn a_trace_counts_passes_calls_and_returns() {
    let nodes = "a: {type: for, each: n, in: [1, 2, 3], body: call, next: z}
  call: {type: runFlow, flowName: f-Sub, args: {n: '{ n }'}, next: a.continue, onError: a.continue}
  z: {type: end}
  sub: {type: start, label: Sub, params: [{name: n}], next: c}
  c: {type: condition, expression: '{{ n == 2 }}', onTrue: no}
  no: {type: fail, message: x}";
    let expected = [
        "a -body ×3=> call",
        "call -call ×3=> sub",
        "call -continue ×2=> a",
        "call -error, continue=> a",
        "a -done=> z",
        "no fail|x|✗ failed",
        "call runFlow|f-Sub|n = n|✓ ×2 ✗ failed ×1",
    ];
    marks(nodes, "{}", 0, &expected);
}

#[test]
fn a_trace_follows_branches_whose_events_are_mixed() {
    let nodes = "a: {type: var, set: {dictionary.xs: [1, 2, 3]}, next: map}
  map: {type: parallelContext, flowName: f-One, contextCollection: dictionary.xs, maxConcurrency: 2, next: z}
  z: {type: end}
  one: {type: start, label: One, next: both}
  both: {type: parallel, branches: [{flowName: f-Two}, {flowName: f-Two}], onBranchError: collect}
  two: {type: start, label: Two, next: t}
  t: {type: tool, name: t, next: y}
  y: {type: end}";
    let expected =
        ["map -clones ×3=> one", "both -branch ×6=> two", "t -×5=> y", "t tool|t|✓ ×5 ✗ failed ×1", "map -=> z"];
    marks(nodes, "t: [{result: 1, delayMs: 50}, {error: no, delayMs: 5}, {result: 1, delayMs: 9}]", 0, &expected);
}

#[test]
fn a_trace_tells_a_timeout_from_a_retry_that_succeeds() {
    let nodes = "a: {type: tool, name: t, timeoutMs: 10, retry: {attempts: 2, backoffMs: 5}, next: z, onError: z}
  z: {type: end}";
    marks(nodes, "a: {result: 1, delayMs: 50}", 0, &["a -error=> z", "a --> z", "a tool|t|✗ failed"]);
    marks(nodes, "a: [{error: no}, {result: 1}]", 0, &["a -error-> z", "a -=> z", "a tool|t|✓"]);
}

#[test]
fn a_trace_follows_tools_and_the_handler_of_an_entry() {
    let nodes = "a: {type: agent, model: m, prompts: [{role: user, content: x}], tools: [f-Tool], next: j}
  j: {type: jumpFlow, flowName: f-Last}
  tool: {type: start, label: Tool, description: d, next: t}
  t: {type: tool, name: t}
  last: {type: start, label: Last, next: v, onError: z}
  v: {type: end, return: '{ dictionary.get(\"k\") + 1 }'}
  z: {type: end}";
    let mocks = "a: [{toolCalls: [{name: f-Tool}, {name: f-Tool}, {name: f-Tool}]}, {result: ok}]
t: [{error: no}, {result: 1}, {error: no}]";
    let expected =
        ["a -tool ×3=> tool", "t tool|t|✓ ×1 ✗ failed ×2", "a -=> j", "j -jump=> last", "last -any error=> z"];
    marks(nodes, mocks, 0, &expected);
}

#[test]
fn a_trace_shows_a_loop_that_failed_before_its_first_pass() {
    let nodes = "a: {type: tool, name: t, next: l}
  l: {type: for, each: n, in: '{ result }', body: l.continue, onError: z}
  z: {type: end}";
    marks(nodes, "a: {result: 1}", 0, &["a tool|t|✓", "a -=> l", "l -error=> z"]);
}

#[test]
fn a_trace_shows_an_error_whose_handler_is_also_the_next_node() {
    let nodes = "a: {type: var, set: {x: '{ dictionary.get(\"k\") + 1 }'}, next: z, onError: z}
  z: {type: end}";
    marks(nodes, "{}", 0, &["a -error=> z", "a --> z", "z end|✓"]);
}

#[test]
fn a_trace_shows_which_branch_failed_and_which_was_cancelled() {
    let nodes = "a: {type: parallel, branches: [{flowName: f-Slow}, {flowName: f-Bad}]}
  slow: {type: start, label: Slow, next: t}
  t: {type: tool, name: t}
  bad: {type: start, label: Bad, next: no}
  no: {type: fail, message: x}";
    let expected = ["t tool|t|⊘ cancelled", "no fail|x|✗ failed", "a parallel|f-Slow, f-Bad|✗ failed"];
    marks(nodes, "t: {result: 1, delayMs: 50}", 1, &expected);
}

#[test]
fn a_trace_passes_through_global_nodes() {
    let nodes = "a: {type: ask, prompt: x, next: z}
  z: {type: end}
  help: {type: say, text: x, global: {when: '{{ len(result) > 3 }}', resume: true}}";
    let expected = ["any reply -when len(result) > 3 ×2=> help", "help -ask again ×2=> any reply", "a -=> z"];
    marks(nodes, "a: [{result: help}, {result: help}, {result: ok}]", 0, &expected);
}

#[test]
fn a_trace_shows_where_a_run_waits_and_how_it_is_resumed() {
    let nodes = "a: {type: runFlow, flowName: f-Sub, next: z}
  z: {type: end}
  sub: {type: start, label: Sub, next: q}
  q: {type: ask, prompt: x, next: y}
  y: {type: end}";
    let folder = marks(nodes, "{}", 3, &["q ask|x|■ stopped", "q --> y"]);
    let run = crate::folder::at(String::from_utf8(folder.read("t")).unwrap().lines().next().unwrap(), "run");
    folder.flowc(&format!("resume {} --answer yes --trace u", run.trim_matches('"')), 0);
    shows(&folder, "--trace u", &["y end|✓", "z end|✓", "start start"]);
    folder.write("both", [folder.read("t"), folder.read("u")].concat());
    shows(&folder, "--trace both", &["q ask|x|✓", "q -=> y", "a -=> z"]);
}

#[test]
fn the_runs_of_each_are_kept_apart() {
    let nodes = "a: {type: condition, expression: '${dictionary.n} > 1', onTrue: y, onFalse: z}
  y: {type: end}
  z: {type: end}";
    let folder = Folder::with(&[("f.flow.yaml", &flow(nodes)), ("in", "{\"n\":1}\n{\"n\":2}\n{\"n\":3}\n")]);
    folder.flowc("run . --each in --jobs 1 --trace t", 0);
    let trace = String::from_utf8(folder.read("t")).unwrap();
    // Each run has as many lines as the others, so this takes one line from each in turn.
    let mut lines: Vec<_> = trace.lines().enumerate().collect();
    let per_run = lines.len() / 3;
    lines.sort_by_key(|(index, _)| index % per_run);
    folder.write("t", Vec::from_iter(lines.into_iter().map(|(_, line)| line)).join("\r\n"));
    shows(&folder, "--trace t", &["start -×3=> a", "a -true ×2=> y", "a -false=> z"]);
}

#[test]
fn a_trace_that_does_not_fit_is_refused() {
    let folder = Folder::with(&[("f.flow.yaml", GREET), ("in", "{\"name\": \"Ada\"}")]);
    folder.flowc("run . --input in --trace t", 0);
    let trace = String::from_utf8(folder.read("t")).unwrap();
    let without_greet: Vec<_> = trace.lines().filter(|line| !line.contains("greet")).collect();
    let only_nodes: Vec<_> = trace.lines().filter(|line| line.contains(r#""event":"node""#)).collect();
    for (text, cause) in [
        (trace.replace("f-Main", "g-Main"), "bad: line 2: there is no entry `g-Main`; the trace is of another project"),
        (trace.replace("greet", "wave"), "line 5: `f-Main` has no node `wave`"),
        (trace.replace("assignment", "say"), "`greet` is of type `assignment`, not `say`"),
        (without_greet.join("\n"), "nothing leads from `start` to `done`"),
        (trace[..trace.len() - 9].to_owned(), "line 12: not an event of `flowc run --trace`: it is cut short"),
        (only_nodes.join("\n"), "written by an older version of flowc"),
        (only_nodes[0].to_owned(), "written by an older version of flowc"),
        (format!("{}\n{trace}", only_nodes[0]), "written by an older version of flowc"),
        (trace.replace("\"status\"", "\"state\""), "line 4: not an event of `flowc run --trace`: it has no `status`"),
        (GREET.to_owned(), "it is not JSON"),
        ("{}".to_owned(), "a field is missing"),
        (String::new(), "no run in it comes to a node"),
    ] {
        folder.write("bad", text);
        folder.refuses("graph . --trace bad", cause);
    }
    folder.refuses("graph . --trace absent", "absent: cannot be read");
}

#[test]
fn a_trace_is_refused_once_the_outputs_of_its_condition_are_swapped() {
    let flow = |outputs: &str| {
        format!(
            "nodes:
              start: {{type: start, label: Main, next: test}}
              test: {{type: condition, expression: '${{dictionary.n}} > 1', {outputs}}}
              many: {{type: end}}
              one: {{type: end}}"
        )
    };
    let folder = Folder::with(&[("f.flow.yaml", &flow("onTrue: many, onFalse: one")), ("in", r#"{"n": 2}"#)]);
    folder.flowc("run . --input in --trace t", 0);
    folder.flowc("graph . --trace t", 0);
    folder.write("f.flow.yaml", flow("onTrue: one, onFalse: many"));
    folder.refuses("graph . --trace t", "or the flows have changed since");
}

/// Flows that call, fork, fail and recover at random. Edges lead forwards, and the limits end what recurses.
fn random_nodes(dice: &mut fastrand::Rng) -> String {
    let mut text = "nodes:\n".to_owned();
    for entry in 0..3 {
        for id in 0..5 {
            let mut edge = |field| match dice.usize(id + 1..7) {
                target @ ..5 => format!(", {field}: n{entry}{target}"),
                _ => String::new(),
            };
            let [next, on_true, on_false, on_error] = ["next", "onTrue", "onFalse", "onError"].map(&mut edge);
            let callee = format!("f-E{}", dice.usize(0..3));
            let fields = match dice.u8(0..9) {
                _ if id == 0 => format!("start, label: E{entry}, next: n{entry}1"),
                0 => format!("runFlow, flowName: {callee}{next}"),
                1 => format!("parallel, branches: [{{flowName: {callee}}}, {{flowName: f-E2}}]{next}"),
                2 => format!("condition, expression: '${{session.k}}'{on_true}{on_false}"),
                3 => format!("var, set: {{session.k: '{{ not session.get(\"k\") }}'}}{next}"),
                4 => format!("var, set: {{x: '{{ 1 / int(bool(session.get(\"k\"))) }}'}}{next}"),
                5 => format!("for, each: x, in: '{{ session.get(\"k\") or [1] }}', body: n{entry}{id}.continue{next}"),
                6 => "fail, message: x".to_owned(),
                7 => format!("jumpFlow, flowName: f-E{}", 2.min(entry + 1)),
                _ => format!("tool, name: t{next}"),
            };
            text += &format!("  n{entry}{id}: {{type: {fields}{on_error}}}\n");
        }
    }
    text
}

#[test]
fn the_trace_of_any_run_fits_its_flows() {
    let mut traced = 0;
    for seed in 0..100 {
        let nodes = random_nodes(&mut fastrand::Rng::with_seed(seed));
        let folder = Folder::with(&[("f.flow.yaml", &nodes)]);
        folder.command("run . --entry f-E0 --max-steps 3000 --trace t").output().unwrap();
        if folder.path("t").exists() {
            let drawn = folder.command("graph . --trace t").output().unwrap();
            assert!(drawn.status.success(), "seed {seed}:\n{nodes}{}", String::from_utf8_lossy(&drawn.stderr));
            traced += 1;
        }
    }
    assert!(traced > 30, "only {traced} projects compiled");
}

#[test]
fn an_agent_shows_its_tools_approvals_and_handoffs() {
    let nodes = "a: {type: agent, model: m, fallback: [openai/n], tools: [{tool: pay, approve: boss}, {entry: f-Undo, approve: user}, {handoff: f-Other}]}
  undo: {type: start, label: Undo}
  other: {type: start, label: Other}";
    let expected = ["a -tool, user approves-> undo", "a -handoff=> other"];
    let folder = marks(nodes, "a: {toolCalls: [{name: f-Other}]}", 0, &expected);
    shows(&folder, "", &["a agent|m|fallback n|tools pay|boss approves pay"]);
}

#[test]
fn neither_a_description_nor_a_long_list_of_tools_hides_an_approval() {
    let tools = Vec::from_iter((0..20).map(|number| format!("{{tool: tool{number}, approve: boss}}"))).join(", ");
    let nodes = format!("a: {{type: agent, description: Pays., tools: [{tools}]}}");
    let picture = Folder::with(&[("f.flow.yaml", &crate::folder::flow(&nodes))]).flowc("graph .", 0).stdout;
    assert!((0..20).all(|number| picture.contains(&format!("boss approves tool{number}"))), "{picture}");
}
