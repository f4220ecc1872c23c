//! Gives each `script` node of the IR what its module, and the modules that it imports, read and write.
//!
//! A span in a summary is a range in its module's text. For inline code, this module converts it to a span in the flow
//! file. Each script file gets a range of offsets of its own instead, as a prompt file does, and `Project::source_of`
//! converts those back.

use std::ops::Range;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::summary::{Key, Step, Store, Summary};
use super::{ImportTarget, ScriptModule, module_name, resolve_import};
use crate::Sources;
use crate::document::MAX_BYTES;
use crate::ir::{NodeKind, Project, ScriptEffects, ScriptRead, ScriptSource, ScriptWrite};
use crate::span::{Name, Span};
use crate::syntax::Scope;

/// How many reads, writes and imports the scripts of all nodes may have together. A module counts once for each node
/// that runs it. The remaining scripts are assumed to set every key.
const BUDGET: usize = 500_000;

pub(crate) fn link(project: &mut Project, sources: &Sources) {
    let mut end = project.prompt_files.last().map_or(MAX_BYTES, |last| last.start as usize + last.text.len());
    let mut linker = Linker { sources, offsets: HashMap::default(), budget: BUDGET };
    for (name, module) in sources.scripts() {
        let start = end + 1;
        end = start + module.text.len();
        if u32::try_from(end).is_err() {
            break;
        }
        project.script_offsets.push(start as u32);
        linker.offsets.insert(name, start);
    }
    for (file, (file_name, text)) in project.files.iter_mut().zip(sources.files()) {
        for node in &mut file.nodes {
            let NodeKind::Script(script) = &mut node.kind else { continue };
            let name = module_name(file_name, &node.id.text, &script.source);
            script.effects = name.and_then(|name| linker.effects(&name, &script.source, text)).map(Arc::new);
        }
    }
}

struct Linker<'s> {
    sources: &'s Sources,
    offsets: HashMap<&'s str, usize>,
    budget: usize,
}

impl<'s> Linker<'s> {
    fn effects(&mut self, name: &str, source: &ScriptSource, flow_text: &str) -> Option<ScriptEffects> {
        let (module, summary, offset) = self.summarised(name)?;
        let mut effects = ScriptEffects { returns: summary.returns.clone(), ..ScriptEffects::default() };
        match source {
            ScriptSource::Code(code) if *code.text != module.text => return None,
            ScriptSource::Code(code) => {
                let scalar = code.scalar(flow_text);
                effects.add(summary, false, |range| scalar.locate(range));
            }
            ScriptSource::File(_) | ScriptSource::Invalid => effects.add(summary, false, |range| shift(range, offset)),
        }
        let (mut seen, mut importers) = (HashSet::default(), vec![(name.to_owned(), module)]);
        seen.insert(name.to_owned());
        while let Some((importer, module)) = importers.pop() {
            for (_, specifier) in &module.imports {
                let ImportTarget::File(name) = resolve_import(&importer, specifier).ok()? else { continue };
                if seen.insert(name.clone()) {
                    let (imported, summary, offset) = self.summarised(&name)?;
                    effects.add(summary, true, |range| shift(range, offset));
                    importers.push((name, imported));
                }
            }
        }
        Some(effects)
    }

    /// Returns a module with its summary and its offset, if the budget allows for it.
    fn summarised(&mut self, name: &str) -> Option<(&'s ScriptModule, &'s Summary, usize)> {
        let module = self.sources.script(name)?;
        let summary = module.summary.as_ref()?;
        let size = module.imports.len() + summary.reads.len() + summary.writes.len() + summary.added_properties.len();
        self.budget = self.budget.checked_sub(1 + size)?;
        Some((module, summary, *self.offsets.get(name)?))
    }
}

fn shift(range: Range<usize>, offset: usize) -> Span {
    Span::of(range.start + offset..range.end + offset)
}

impl ScriptEffects {
    fn add(&mut self, summary: &Summary, is_imported: bool, locate: impl Fn(Range<usize>) -> Span) {
        let name = |key: &Key| Name { text: key.name.as_str().into(), span: locate(key.span.clone()) };
        // The props of an imported module are those of its own `exec`.
        for read in summary.reads.iter().filter(|read| !is_imported || read.store != Store::Props) {
            let path = read.path.iter().map(|step| if let Step::Property(key) = step { Some(name(key)) } else { None });
            self.reads.push(ScriptRead {
                store: read.store,
                key: name(&read.key),
                path: path.collect(),
                is_guarded: read.is_guarded || is_imported,
                is_conditional: read.is_conditional,
            });
        }
        for write in &summary.writes {
            let scope = if write.store == Store::Session { Scope::Session } else { Scope::Dictionary };
            self.writes.push(ScriptWrite { scope, key: name(&write.key), value: write.value.clone() });
        }
        self.reads_any_key.extend(summary.reads_any_key.iter().filter(|&&store| !is_imported || store != Store::Props));
        self.writes_any_key.extend(&summary.writes_any_key);
        self.changes_values |= summary.changes_values;
        self.added_properties.extend(summary.added_properties.iter().map(|name| name.as_str().into()));
    }
}
