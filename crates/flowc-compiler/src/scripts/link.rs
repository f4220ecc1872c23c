//! Gives each `script` node of the IR what its module, and the modules that it imports, read and write.
//!
//! A span in a summary is a range in the text of the module or of an imported file. For inline code, this module converts it to a span in the flow
//! file. Each script file gets a range of offsets of its own instead, as a prompt file does, and `Project::source_of`
//! converts those back.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::module_name;
use super::summary::{Action, Key, MemberUse, Shape, Step, Store, Summary};
use crate::Sources;
use crate::document::MAX_BYTES;
use crate::ir::{NodeKind, Project, ScriptEffects, ScriptOperation, ScriptRead, ScriptSource, ScriptWrite};
use crate::span::{Name, Span};
use crate::syntax::Scope;

/// How many reads, writes and operations the scripts of all nodes may have together. A module counts once for each node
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

impl Linker<'_> {
    fn effects(&mut self, name: &str, source: &ScriptSource, flow_text: &str) -> Option<ScriptEffects> {
        let module = self.sources.script(name)?;
        let summary = module.summary.as_ref()?;
        let keys = summary.alternative_keys.iter().map(Vec::len).sum::<usize>() + summary.added_properties.len();
        let names = summary.undefined_names.iter().map(|it| it.visible.len()).sum::<usize>() + summary.imports.len();
        let uses = summary.reads.len() + summary.writes.len() + summary.operations.len() + summary.members.len();
        self.budget = self.budget.checked_sub(1 + keys + names + uses)?;
        let scalar = match source {
            ScriptSource::Code(code) if *code.text != module.text => return None,
            ScriptSource::Code(code) => Some(code.scalar(flow_text)),
            ScriptSource::File(_) | ScriptSource::Invalid => None,
        };
        // For each file, its offset in the summary and its offset in the IR.
        let files = [(name, 0)].into_iter().chain(summary.imports.iter().map(|(name, start)| (name.as_str(), *start)));
        let files = files.map(|(name, start)| Some((start, *self.offsets.get(name)?))).collect::<Option<Vec<_>>>()?;
        let locate = |range: &Range<usize>| match (files.partition_point(|it| it.0 <= range.start) - 1, &scalar) {
            (0, Some(scalar)) => scalar.locate(range.clone()),
            (file, _) => {
                let (start, offset) = files[file];
                Span::of(range.start - start + offset..range.end - start + offset)
            }
        };
        Some(Converter { locate: &locate, own_length: module.text.len() }.effects(summary))
    }
}

/// Copies a summary, and converts its spans.
struct Converter<'c> {
    locate: &'c dyn Fn(&Range<usize>) -> Span,
    /// The spans beyond this offset are in imported files.
    own_length: usize,
}

impl Converter<'_> {
    fn effects(&self, summary: &Summary) -> ScriptEffects {
        let reads = summary.reads.iter().map(|read| ScriptRead {
            store: read.store,
            key: self.name(&read.key),
            path: self.path(&read.path),
            is_guarded: read.is_guarded || read.store != Store::Props && self.is_imported(&read.key.span),
            is_conditional: read.is_conditional,
        });
        let writes = summary.writes.iter().map(|write| ScriptWrite {
            scope: if write.store == Store::Session { Scope::Session } else { Scope::Dictionary },
            key: self.name(&write.key),
            value: self.shape(&write.value),
        });
        // An imported function may be prepared for values that only other flows have.
        let operations = summary.operations.iter().filter(|operation| match &operation.action {
            Action::Compare { span, .. } => !self.is_imported(span) || !self.is_imported(&operation.key.span),
            _ => true,
        });
        let operations = operations.map(|operation| ScriptOperation {
            store: operation.store,
            key: self.name(&operation.key),
            path: self.path(&operation.path),
            action: self.action(&operation.action),
        });
        let names = |keys: &Vec<Key>| Vec::from_iter(keys.iter().map(|key| self.name(key)));
        let alternative_keys = Vec::from_iter(summary.alternative_keys.iter().map(names));
        let undefined_names = summary.undefined_names.iter().map(|it| (self.name(&it.name), it.visible.clone()));
        ScriptEffects {
            reads: reads.collect(),
            writes: writes.collect(),
            operations: operations.collect(),
            reads_any_key: summary.reads_any_key.clone(),
            writes_any_key: summary.writes_any_key.clone(),
            changes_values: summary.changes_values,
            added_properties: summary.added_properties.iter().map(|name| name.as_str().into()).collect(),
            can_throw: summary.can_throw,
            tests_any_key: summary.tests_any_key,
            alternative_spans: alternative_keys.iter().flatten().map(|key| key.span).collect(),
            alternative_keys,
            undefined_names: undefined_names.collect(),
            members: summary.members.iter().map(|it| MemberUse { name: self.key(&it.name), ..it.clone() }).collect(),
            returns: self.shape(&summary.returns),
        }
    }

    fn is_imported(&self, range: &Range<usize>) -> bool {
        range.start > self.own_length
    }

    fn name(&self, key: &Key) -> Name {
        Name { text: key.name.as_str().into(), span: (self.locate)(&key.span) }
    }

    fn key(&self, key: &Key) -> Key {
        Key { name: key.name.clone(), span: (self.locate)(&key.span).range() }
    }

    fn path(&self, path: &[Step]) -> Vec<Option<Name>> {
        path.iter().map(|step| if let Step::Property(key) = step { Some(self.name(key)) } else { None }).collect()
    }

    fn shape(&self, shape: &Shape) -> Shape {
        match shape {
            Shape::Array(item) => Shape::Array(Box::new(self.shape(item))),
            Shape::Object { properties, is_complete, spread } => Shape::Object {
                properties: properties.iter().map(|(key, part)| (self.key(key), self.shape(part))).collect(),
                is_complete: *is_complete,
                spread: spread.clone(),
            },
            Shape::Unknown | Shape::Boolean | Shape::Number | Shape::Text | Shape::OneOf(_) | Shape::Copy(_) => {
                shape.clone()
            }
        }
    }

    fn action(&self, action: &Action) -> Action {
        match action {
            Action::Dereference(span) => Action::Dereference((self.locate)(span).range()),
            Action::Calculate(span) => Action::Calculate((self.locate)(span).range()),
            Action::Call(name) => Action::Call(self.key(name)),
            Action::Compare { literal, span, is_strict } => {
                Action::Compare { literal: literal.clone(), span: (self.locate)(span).range(), is_strict: *is_strict }
            }
            Action::Assign { name, value, is_update } => {
                Action::Assign { name: self.key(name), value: self.shape(value), is_update: *is_update }
            }
            Action::Insert(value) => Action::Insert(self.shape(value)),
            Action::Test | Action::Rearrange | Action::Escape => action.clone(),
        }
    }
}
