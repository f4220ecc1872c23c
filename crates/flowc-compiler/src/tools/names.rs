//! Reports a name that leads to none of the host's tools, in a `tool` node or in an agent's `tools` or `toolChoice`.
//!
//! Nothing is reported unless the caller has said that it declared every tool. A suggestion is always a name that leads
//! to exactly one tool.

use std::collections::{BTreeSet, HashSet};

use flowc_vm::protocol::ToolPattern;

use super::catalog::{Catalog, Lookup};
use crate::diagnostic::{Code, Finding, Suggester, excerpt, listing};
use crate::ir::{Agent, Project};
use crate::span::Name;

pub(super) struct NameCheck<'a> {
    catalog: &'a Catalog,
    entries: HashSet<&'a str>,
    /// The shortest name that leads to each tool.
    short_names: BTreeSet<String>,
    /// The name of each tool, with its server if it has one.
    full_names: BTreeSet<String>,
    wildcards: BTreeSet<String>,
    suggester: Suggester,
}

impl<'a> NameCheck<'a> {
    pub fn new(project: &'a Project, catalog: &'a Catalog) -> NameCheck<'a> {
        let (mut short_names, mut full_names, mut wildcards) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        for (server, name) in catalog.names() {
            let full_name = server.map_or_else(|| name.to_owned(), |server| format!("{server}/{name}"));
            short_names.insert(if catalog.get(name).is_some() { name.to_owned() } else { full_name.clone() });
            wildcards.extend(full_name.rsplit_once('/').map(|(group, _)| format!("{group}/*")));
            full_names.insert(full_name);
        }
        let entries = project.entries.iter().map(|entry| entry.name.as_str()).collect();
        NameCheck { catalog, entries, short_names, full_names, wildcards, suggester: Suggester::default() }
    }

    pub fn agent(&mut self, agent: &Agent) -> Vec<Finding> {
        let mut findings = Vec::new();
        for name in agent.host_tools() {
            if ToolPattern(&name.text).prefix().is_some() {
                findings.extend(self.wildcard(name));
            } else if !name.text.contains('*') && !self.entries.contains(name.text.as_str()) {
                // The reader has reported a misplaced `*`, and the name of an entry.
                findings.extend(self.tool(name));
            }
        }
        // The reader has compared `toolChoice` with `tools`, but had to accept any name that fits a wildcard.
        if let Some(choice) = &agent.tool_choice
            && agent.tools.iter().all(|tool| tool.name().text != choice.text)
            && !choice.text.contains('*')
        {
            let mut patterns = agent.host_tools().map(|name| ToolPattern(&name.text));
            if patterns.any(|pattern| pattern.matches(&choice.text) && self.catalog.has_group(pattern)) {
                findings.extend(self.tool(choice));
            }
        }
        findings
    }

    pub fn tool(&mut self, name: &Name) -> Option<Finding> {
        // A name that is missing, or that is written as a template, has a finding of its own.
        if !self.catalog.is_complete || name.text.is_empty() || name.text.contains(['{', '<']) {
            return None;
        }
        let shown = excerpt(&name.text);
        match self.catalog.look_up(&name.text) {
            Lookup::Found(_) => None,
            Lookup::Ambiguous(one, other) => {
                let message = format!("the MCP servers `{one}` and `{other}` both have the tool `{shown}`");
                let help = format!("name the server too, as in `{one}/{shown}`");
                Some(Finding::new(Code::UnknownTool, name.span, message).help(help))
            }
            Lookup::NotFound => {
                let finding = Finding::new(Code::UnknownTool, name.span, format!("there is no tool `{shown}`"));
                Some(match self.meant(&name.text) {
                    _ if self.entries.contains(name.text.as_str()) => {
                        finding.help("that is an entry, which a `runFlow` node calls")
                    }
                    Some(meant) => finding.did_you_mean(&meant),
                    None if self.short_names.is_empty() => finding.help("the host has no tools"),
                    None => finding.help(format!("the tools are {}", listing(texts(&self.short_names), "and"))),
                })
            }
        }
    }

    /// Finds the tool that was probably meant.
    fn meant(&mut self, name: &str) -> Option<String> {
        // The server's name is left out of the comparison, or a long one would make all its tools seem alike.
        if let Some((tools, rest)) = self.catalog.named_server(name) {
            let server = &name[..name.len() - rest.len()];
            if let Some(meant) = self.suggester.suggest(rest, tools.keys().map(String::as_str)) {
                return Some(format!("{server}{meant}"));
            }
            return self.short_names.get(rest).cloned();
        }
        let known = if name.contains('/') { &self.full_names } else { &self.short_names };
        let without_server = || self.short_names.get(name.rsplit(['/', '.', ':']).next()?).cloned();
        self.suggester.suggest(name, texts(known)).map(str::to_owned).or_else(without_server)
    }

    fn wildcard(&mut self, name: &Name) -> Option<Finding> {
        let is_malformed = name.text == "/*" || name.text.trim_end_matches("/*").contains(['*', '{']);
        if !self.catalog.is_complete || is_malformed || self.catalog.has_group(ToolPattern(&name.text)) {
            return None;
        }
        let finding = Finding::new(Code::UnknownTool, name.span, format!("`{}` matches no tool", excerpt(&name.text)));
        Some(match self.suggester.suggest(&name.text, texts(&self.wildcards)) {
            Some(meant) => finding.did_you_mean(meant),
            None if self.wildcards.is_empty() => finding.help("no MCP server has any tool"),
            None => finding.help(format!("the groups of tools are {}", listing(texts(&self.wildcards), "and"))),
        })
    }
}

fn texts(names: &BTreeSet<String>) -> impl Iterator<Item = &str> {
    names.iter().map(String::as_str)
}
