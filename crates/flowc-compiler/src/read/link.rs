//! Collects the project's entries, and resolves every reference to one.
//!
//! An entry is named `<Controller>-<label>`, and any file can call it, so this runs after all files are read. An
//! unknown name is not reported if an earlier error may explain it, for example because the file that should define it
//! did not parse.

use ecow::{EcoString, eco_format};
use foldhash::HashMap;

use crate::diagnostic::{Code, Finding, Report, Suggester, excerpt, listing};
use crate::ir::{Entry, EntryId, File, FileId, NodeId, NodeKind};
use crate::span::Name;

pub(super) fn link(files: &mut [File], suggester: &mut Suggester, report: &mut Report) -> Vec<Entry> {
    let table = EntryTable::of(files, report);
    for (id, file) in (0..).map(FileId).zip(files) {
        for node in file.nodes.iter_mut().chain(&mut file.defaults) {
            let is_agent = matches!(node.kind, NodeKind::Agent(_));
            for used in node.kind.entry_names_mut() {
                used.entry = table.by_name.get(&used.name.text).copied();
                if used.entry.is_none() && !table.may_be_hidden_by_error(&used.name.text) {
                    report.add(id, [table.unknown(&used.name, &file.controller, is_agent, suggester)]);
                }
            }
            if let NodeKind::Agent(agent) = &node.kind
                && !file.allow.iter().chain(&node.allow).any(|&code| code == Code::EntryAsTool)
            {
                report.add(id, agent.host_tools().filter(|it| table.by_name.contains_key(&it.text)).map(entry_as_tool));
            }
        }
    }
    table.entries
}

fn entry_as_tool(tool: &Name) -> Finding {
    let name = excerpt(&tool.text);
    let message = format!("`{name}` is an entry, but `tool` asks the host for a tool of that name");
    Finding::new(Code::EntryAsTool, tool.span, message).help(format!("to run the entry, write `entry: {name}`"))
}

#[derive(Default)]
struct EntryTable {
    entries: Vec<Entry>,
    by_name: HashMap<EcoString, EntryId>,
    /// For each controller, whether all of its entries could be read.
    complete: HashMap<EcoString, bool>,
    /// Whether some file could not be read, so that its controller may have any name.
    has_unknown_controller: bool,
}

impl EntryTable {
    fn of(files: &[File], report: &mut Report) -> EntryTable {
        let mut table = EntryTable::default();
        let mut label_spans = Vec::new();
        for (file_id, file) in (0..).map(FileId).zip(files) {
            let mut complete = !file.has_invalid_entries;
            table.has_unknown_controller |= file.has_invalid_entries;
            for (start, node) in (0..).map(NodeId).zip(&file.nodes) {
                let label = match &node.kind {
                    NodeKind::Start { label, .. } if !label.text.is_empty() => label,
                    NodeKind::Start { .. } | NodeKind::Invalid => {
                        complete = false;
                        continue;
                    }
                    _ => continue,
                };
                let name = eco_format!("{}-{}", file.controller, label.text);
                if let Some(&EntryId(earlier)) = table.by_name.get(&name) {
                    let message = format!("the entry `{}` is defined twice", excerpt(&name));
                    let (other, span) = (table.entries[earlier as usize].file, label_spans[earlier as usize]);
                    let help =
                        if other == file_id { "change one label" } else { "change one label, or one file's `flow`" };
                    let finding = Finding::new(Code::DuplicateEntry, label.span, message).help(help);
                    report.add(file_id, [finding.label_in(other, span, "first defined here")]);
                } else {
                    table.by_name.insert(name.clone(), EntryId(table.entries.len() as u32));
                    table.entries.push(Entry { name, file: file_id, start });
                    label_spans.push(label.span);
                }
            }
            *table.complete.entry(file.controller.clone()).or_insert(true) &= complete;
        }
        table
    }

    /// Whether an error that is already reported may be the reason why no entry has this name.
    fn may_be_hidden_by_error(&self, name: &str) -> bool {
        let Some((controller, _)) = name.split_once('-') else { return name.is_empty() };
        self.complete.get(controller).map_or(self.has_unknown_controller, |complete| !complete)
    }

    fn unknown(&self, name: &Name, controller: &str, is_tool: bool, suggester: &mut Suggester) -> Finding {
        let text = name.text.as_str();
        let finding = Finding::new(Code::UnknownFlow, name.span, format!("there is no entry `{}`", excerpt(text)));
        let names = || self.entries.iter().map(|entry| entry.name.as_str());
        let own = format!("{controller}-{text}");
        if self.by_name.contains_key(own.as_str()) {
            finding.did_you_mean(&own)
        } else if text.contains("${") || text.contains("$<") || text.contains("{{") {
            finding.help("an entry's name is literal; to choose one while running, use a `switch` node")
        } else if let Some(meant) = suggester.suggest(text, names()) {
            finding.did_you_mean(meant)
        } else if is_tool && !text.contains('-') {
            finding.help(format!("to give the model a tool of the host, write `{{tool: {}}}`", excerpt(text)))
        } else if (1..=8).contains(&self.entries.len()) {
            finding.help(format!("entries are named `<flow>-<label>`; this project has {}", listing(names(), "and")))
        } else {
            finding.help("entries are named `<flow>-<label>`, after a file and one of its `start` nodes")
        }
    }
}
