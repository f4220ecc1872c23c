//! Writes the flow file that turns the builder's tools into entries, which agents call as native tools.
//!
//! A builder tool reads its input from the global `toolOptions`, and replies by filing a prompt for its caller. Each
//! entry therefore wraps the tool's script or flow between two support scripts. The first turns the model's arguments
//! into `toolOptions`. The second, which all entries share, returns the prompt that the tool filed.

use flowc_compiler::{Severity, Sources};
use heck::ToSnakeCase;
use serde_json::json;

use super::{NativeNode, Parts, Project, file_text};
use crate::ImportError;
use crate::call_syntax::INPUT_FIELD;
use crate::names::{self, Names};
use crate::remark::{Rank, Remark};
use crate::scripts::{Support, SystemModules};
use crate::text::escape;
use crate::tools::{Offer, Target};
use crate::yaml::Yaml;

const REPLY: &str = "reply";
const FAILED: &str = "failed";
const DONE: &str = "done";

/// Returns the name and text of the file.
pub(crate) fn file(
    project: &Project<'_>,
    modules: &mut SystemModules,
    remarks: &mut Vec<Remark>,
) -> Result<(String, String), ImportError> {
    let controller = project.entries.tools_controller();
    let (name, mut ids, mut blocks) = (format!("{controller}.flow.yaml"), Names::default(), Vec::new());
    for id in [REPLY, FAILED, DONE] {
        ids.take(id);
    }
    for offer in &project.tools.offers {
        let parts = entry(project, offer, modules, &mut ids);
        let node = (parts.nodes[0].0.clone(), project.tools.list[offer.tool].saved.name.clone());
        remarks.extend(parts.located_remarks(&name, &node));
        blocks.push(parts.write()?);
    }
    let mut end_tool = |error: Option<&str>| {
        let mut pairs = Yaml::fields([("call", "{{ call }}".into())]);
        pairs.extend(error.map(|error| ("error".to_owned(), error.into())));
        NativeNode::support(modules, Support::EndTool, pairs).with("next", DONE)
    };
    let nodes = vec![
        (REPLY.to_owned(), end_tool(None)),
        (FAILED.to_owned(), end_tool(Some("{{ exc.message }}"))),
        (DONE.to_owned(), NativeNode::new("end").with("return", "{{ result }}")),
    ];
    let comments = vec!["Every tool ends here. Its result is the prompt that it filed for its caller.".to_owned()];
    blocks.push(Parts { comments, nodes, ..Parts::default() }.write()?);
    Ok((name, file_text(controller, true, &blocks)?))
}

fn entry(project: &Project<'_>, offer: &Offer, modules: &mut SystemModules, ids: &mut Names) -> Parts {
    let tool = &project.tools.list[offer.tool];
    let id = ids.take(&names::id_from([offer.label.clone(), "tool".to_owned()]));
    let [begin_id, run_id] = ["begin", "run"].map(|suffix| ids.take(&format!("{id}_{suffix}")));

    let (mut params, mut input, mut param_names) = (Vec::new(), Vec::new(), Names::default());
    for field in [INPUT_FIELD].into_iter().chain(offer.extra_fields.iter().map(String::as_str)) {
        let name = param_names.take(&parameter_name(field));
        input.push((field.to_owned(), format!("{{{{ {name} }}}}").into()));
        let description = format!("The field `{field}` of the instructions, as text. Write JSON as a string.");
        let fields = [("name", name.into()), ("dataType", "string".into()), ("description", description.into())];
        params.push(Yaml::Map(Yaml::fields(fields)));
    }
    let start = NativeNode::new("start")
        .with("label", offer.label.clone())
        .with("description", format!("The tool \"{}\", which the instructions describe.", tool.saved.name))
        .with("params", Yaml::List(params));

    let saved = [("name", &tool.saved.name), ("type", &tool.saved.type_name), ("entry", &tool.saved.entry)];
    let saved = Yaml::Map(Yaml::fields(saved.map(|(key, value)| (key, escape(value).into()))));
    let mut pairs =
        Yaml::fields([("agent", escape(&offer.agent).into()), ("tool", saved), ("input", Yaml::Map(input))]);
    if !offer.placeholders.is_empty() {
        let paths = offer.placeholders.iter().map(|path| escape(path).into());
        pairs.push(("watch".to_owned(), Yaml::List(paths.collect())));
    }
    let begin = NativeNode::support(modules, Support::BeginTool, pairs).extracting("call");

    let mut parts = Parts::default();
    let run = match &tool.target {
        Target::Flow(start) => NativeNode::new("runFlow").with("flowName", project.entries.name(project.graph, *start)),
        Target::Script(path) => {
            parts.remarks.extend(project.scripts.unsupported(path).into_iter().map(|loss| (Rank::Lost, loss.message)));
            NativeNode::new("script").with("file", path.as_str())
        }
    };
    parts.nodes = vec![
        (id, start.with("next", begin_id.clone())),
        (begin_id, begin.with("next", run_id.clone())),
        (run_id, run.with("next", REPLY).with("onError", FAILED)),
    ];
    parts
}

/// Returns the name of the parameter for a field of a call. The compiler decides which names are reserved.
fn parameter_name(field: &str) -> String {
    let flow = json!({"nodes": {"start": {"type": "start", "label": "Start", "params": [{"name": field}]}}});
    let findings = flowc_compiler::check(Sources::new().add_flow("test.flow.json", flow.to_string()));
    let is_taken = field == "call" || findings.iter().any(|finding| finding.severity() == Severity::Error);
    if is_taken { format!("{}_field", field.to_snake_case()) } else { field.to_owned() }
}
