//! What the importer decides from a project's text: reasoning effort, each agent's tools, the nodes that it adds around
//! an agent, and which missing functions make a project broken. The projects in `tests/builder` test how the output runs.

use flowc_compiler::data::read_data;
use flowc_import::{Files, Imported, Rank, import};
use serde_json::{Value as Json, json};

const SAMPLE: &str = "<SYSTEM CALL>\n!*action\nuse tool\n!*tool\nNAME\n!*context\nINPUT\n</SYSTEM CALL>";

/// A node's type and settings.
type Node = (&'static str, Json);

fn agent(id: &str, system: &str) -> Node {
    ("agent", json!({"agentId": id, "llm": {"model": "m"}, "prompts": [{"role": "system", "content": system}]}))
}

fn script() -> Node {
    ("script", json!({"value": "a.js", "keyValuePairs": [{"key": "who", "value": "helper"}]}))
}

/// Returns a flow in which each node leads to the next.
fn flow(chain: &[Node]) -> Vec<u8> {
    let start = [("start", json!({"label": "Start"}))];
    let (mut nodes, mut edges) = (Vec::new(), Vec::new());
    for (id, (kind, settings)) in start.iter().chain(chain).enumerate() {
        nodes.push(json!({"id": id.to_string(), "type": format!("{kind}Node"), "data": {"settings": settings}}));
        let output = match *kind {
            "start" => "next",
            "condition" => "true",
            _ => "next_1",
        };
        edges.push(json!({"source": id.to_string(), "sourceHandle": output, "target": (id + 1).to_string()}));
    }
    edges.pop();
    json!({"nodes": nodes, "edges": edges}).to_string().into_bytes()
}

/// Returns a project with the script `a.js`, which each of `tools` runs.
fn project(chain: &[Node], code: &str, tools: &[&str]) -> Files {
    let tools: Vec<_> = tools.iter().map(|name| json!({"name": name, "type": "script", "entry": "a.js"})).collect();
    Files::from([
        ("flows/Project.flow".to_owned(), flow(chain)),
        ("scripts/a.js".to_owned(), code.into()),
        ("keen-tools.json".to_owned(), json!({"tools": tools}).to_string().into_bytes()),
    ])
}

fn translated(chain: &[Node], code: &str, tools: &[&str]) -> Imported {
    import(&project(chain, code, tools), None, Some("host")).unwrap()
}

fn nodes(imported: &Imported, file: &str) -> Json {
    let data = read_data(file, str::from_utf8(&imported.files[file]).unwrap()).unwrap();
    data.to_json().unwrap().parse::<Json>().unwrap()["nodes"].take()
}

fn host(imported: &Imported) -> Json {
    nodes(imported, "Project.flow.yaml")["host"].take()
}

#[test]
fn every_reasoning_parameter_becomes_effort() {
    for (model, parameters, effort, remarks) in [
        ("claude-opus-4-7", json!({"effort": "max"}), json!("max"), 0),
        ("claude-opus-4-7", json!({"effort": 0}), json!("low"), 0),
        ("gpt-5.4", json!({"reasoningEffort": 0}), json!("none"), 0),
        ("o4-mini", json!({"reasoningEffort": "2"}), json!("high"), 0),
        ("gemini-3-flash-preview", json!({"thinkingLevel": "LOW", "thinkingBudget": 99}), json!("low"), 0),
        ("gemini-3-flash-preview", json!({"thinkingLevel": 2}), json!("high"), 0),
        ("gemini-2.5-pro", json!({"thinkingBudget": 2048}), json!("2048"), 0),
        ("gemini-2.5-flash", json!({"thinkingBudget": 0}), json!("none"), 0),
        ("gemini-2.5-flash", json!({"thinkingBudget": -1, "thinkingLevel": ""}), Json::Null, 0),
        ("o4-mini", json!({"reasoningEffort": 7}), Json::Null, 1),
        ("o4-mini", json!({"reasoningEffort": "plenty"}), Json::Null, 1),
    ] {
        let mut node = agent("host", "Help.");
        node.1["llm"] = json!({"model": model, "parameters": parameters});
        let imported = translated(&[node], "", &[]);
        assert_eq!((&host(&imported)["effort"], imported.remarks.len()), (&effort, remarks), "{parameters}");
    }
}

#[test]
fn sampling_parameters_become_fields_or_options() {
    for (company, parameters, field, expected, remarks) in [
        ("openai", json!({"seed": "4"}), "seed", json!(4), 0),
        ("openai", json!({"seed": -1}), "seed", Json::Null, 1),
        ("openai", json!({"stop": "42"}), "stop", json!(["42"]), 0),
        ("anthropic", json!({"stop_sequences": ["END", "", "\n"]}), "stop", json!(["END", "\n"]), 0),
        ("openai", json!({"stop": []}), "stop", Json::Null, 0),
        ("anthropic", json!({"top_k": 5}), "options", json!({"top_k": 5}), 0),
        ("google", json!({"top_k": 5}), "options", json!({"generationConfig": {"topK": 5}}), 0),
        ("openai", json!({"top_k": 5}), "options", Json::Null, 1),
    ] {
        let mut node = agent("host", "Help.");
        node.1["llm"] = json!({"company": company, "model": "m", "parameters": parameters});
        let imported = translated(&[node], "", &[]);
        assert_eq!((&host(&imported)[field], imported.remarks.len()), (&expected, remarks), "{parameters}");
    }
}

#[test]
fn an_agent_gets_only_the_tools_that_it_could_call() {
    let tools_of =
        |chain: &[Node], code| host(&translated(chain, code, &["Find", "Find Order", "Pay"]))["tools"].take();
    let told = |text: &str| [agent("host", &format!("{SAMPLE}\n{text}"))];
    assert_eq!(tools_of(&told("Find Order, then Pay."), ""), json!(["Tools-Find Order", "Tools-Pay"]));
    assert_eq!(tools_of(&told("Find it. Payment is due."), ""), json!(["Tools-Find"]));
    assert_eq!(tools_of(&[agent("host", "Pay attention.")], ""), Json::Null);

    let mut without_tools = told("Pay.");
    without_tools[0].1["specialRules"] = json!([{"type": "skip-internal-tooling"}]);
    assert_eq!(tools_of(&without_tools, ""), Json::Null);

    let [listed] = told("${dictionary.list}");
    let assignment = ("assignment", json!({"keyValuePairs": [{"key": "list", "value": "Pay"}]}));
    assert_eq!(tools_of(&[assignment, listed.clone()], ""), json!(["Tools-Pay"]));
    assert_eq!(tools_of(&[script(), listed.clone()], r"dictionary.list = 'Tools:\nFind';"), json!(["Tools-Find"]));
    assert!(translated(&[listed], "", &["Pay"]).remarks[0].message.contains("name none of keen-tools.json"));
}

#[test]
fn a_prompt_keeps_its_advice_and_loses_the_form_of_a_call() {
    let example = "<SYSTEM CALL>\n!*tool\nPay\n!*context\n12 EUR\n!*result\nshort\n</SYSTEM CALL>";
    let system = format!("Write <SYSTEM CALL> so:\n```\n{SAMPLE}\n```\nPay needs `!*context`. Example:\n{example}");
    let imported = translated(&[agent("host", &system)], "", &["Pay"]);
    let expected = "Write function call so:\n(Your tools are now functions. To use one, call its function with the input \
        as `context`. Ignore any instruction to write a call as a block of text.)\nPay needs `context`. Example:\n\
        (Call the function of the tool \"Pay\", with `context` set to: 12 EUR, with `result` set to: short)";
    assert_eq!(host(&imported)["prompts"], json!([{"role": "system", "content": expected}]));
    let input = &nodes(&imported, "Tools.flow.yaml")["pay_begin"]["pairs"]["input"];
    assert_eq!(*input, json!({"context": "{{ context }}", "result": "{{ result_field }}"}));
}

#[test]
fn an_invalid_list_of_tools_is_reported() {
    for (text, cause) in [
        ("{", "it cannot be read"),
        (r#"{"tools": [{"name": "A"}]}"#, "missing field `type`"),
        (r#"{"tools": [{"name": "A", "type": "mcp", "entry": "a.js"}]}"#, "must be `script` or `flow`"),
        (r#"{"tools": [{"name": "A", "type": "script", "entry": "b.js"}]}"#, "there is no script `b.js`"),
        ("\u{feff}{\"tools\": [{\"name\": \"A\", \"type\": \"flow\", \"entry\": \"B\"}]}", "there is no entry `B`"),
    ] {
        let mut files = project(&[], "", &[]);
        files.insert("keen-tools.json".to_owned(), text.into());
        let remarks = import(&files, None, None).unwrap().remarks;
        assert!(remarks[0].rank == Rank::Broken && remarks[0].message.contains(cause), "{remarks:?}");
    }
}

#[test]
fn only_the_agents_that_a_script_may_address_get_extra_nodes() {
    for (code, expected) in [
        ("Agent.getRootAgentPrompt('host')", ""),
        ("Agent.setRootAgentPrompt('helper', {})", "helper_trigger"),
        ("import { setAgentPrompt } from 'system/agent'; setAgentPrompt(String(props.who), {})", "helper_trigger"),
        ("Agent.setRootAgentPrompt(toolOptions.toolContext.agentId, {})", ""),
        ("Agent.setRootAgentPrompt(job.agentId, {})", "helper_trigger host_trigger"),
        ("Agent.setRootAgentPrompt('help' + 'er', {})", "helper_trigger host_trigger"),
        ("import { setAgentPrompt as tell } from 'system/agent';", "helper_trigger host_trigger"),
        ("Agent.getAgentLastResponse('host')", "host_store"),
        ("Agent.setAgentPrompt('helper', {}); Agent.getChannelResponses(name)", "helper_trigger helper_store"),
        ("Agent.getChannelResponses('root')", "helper_store host_store"),
    ] {
        let imported = translated(&[script(), agent("helper", "Help."), agent("host", "Answer.")], code, &[]);
        let nodes = nodes(&imported, "Project.flow.yaml");
        let ids = nodes.as_object().unwrap().keys().map(String::as_str);
        let added: Vec<_> = ids.filter(|id| id.ends_with("_trigger") || id.ends_with("_store")).collect();
        assert_eq!(added.join(" "), expected, "{code}");
    }
}

#[test]
fn a_root_agent_that_answers_twice_gets_the_message_twice() {
    assert_eq!(host(&translated(&[agent("host", "Answer.")], "", &[]))["sessionId"], Json::Null);
    let twice = host(&translated(&[agent("host", "Draft."), agent("host", "Answer.")], "", &[]));
    assert_eq!(twice["sessionId"], "host");
    assert_eq!(twice["prompts"][1], json!({"role": "user", "content": "{{ sys.query }}", "attach": "{{ sys.files }}"}));
}

#[test]
fn a_missing_function_breaks_the_project_only_if_every_run_calls_it() {
    let calls = "import Http from 'system/http'; export const exec = () => Http.getJson('/');";
    let only_imports = "import Http from 'system/http'; export const exec = () => new Map().get(1);";
    let logs = "import { writeOut } from 'system/chat'; export const exec = () => writeOut('Hi');";
    let [condition, run, jump] = [("condition", "true"), ("runFlow", "Other-Start"), ("jumpFlow", "Other-Start")]
        .map(|(kind, value)| (kind, json!({"value": value})));
    for (chain, code, rank) in [
        (vec![run.clone()], calls, Rank::Broken),
        (vec![jump], calls, Rank::Broken),
        (vec![condition, run.clone()], calls, Rank::Lost),
        (vec![], calls, Rank::Lost),
        (vec![run.clone()], only_imports, Rank::Lost),
        (vec![run], logs, Rank::Lost),
    ] {
        let mut files = project(&chain, code, &[]);
        files.insert("flows/Other.flow".to_owned(), flow(&[script()]));
        let remarks = import(&files, None, None).unwrap().remarks;
        assert_eq!(remarks.iter().map(|remark| remark.rank).collect::<Vec<_>>(), [rank], "{chain:?} {code}");
    }
}

#[test]
fn the_array_form_gives_a_list() {
    for (written, list) in [
        (r#"${Array(["a, b", 2, "${dictionary.n}"])}"#, json!(["a, b", 2, "${dictionary.n}"])),
        ("${Array([red, green, 3])}", json!(["red", "green", 3])),
        ("${Array([])}", json!([])),
    ] {
        let chain = [("assignment", json!({"keyValuePairs": [{"key": "list", "value": written}]}))];
        let imported = import(&project(&chain, "", &[]), None, None).unwrap();
        assert_eq!(nodes(&imported, "Project.flow.yaml")["set_list"]["pairs"]["list"], list);
    }
}
