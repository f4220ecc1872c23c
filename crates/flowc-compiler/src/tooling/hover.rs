//! Hover text.
//!
//! For a node, an entry or a variable, the text comes from the symbol index: the node's type and description, the
//! entry's signature, or the variable's inferred type and the nodes that set it. For the name of a field or a node
//! type, it is the documentation in the schema tables. For a builtin function, it is its signature and description.

use std::ops::Range;

use flowc_vm::bytecode::Form;

use super::cursor::{schema_of_node, schema_of_type, target_at};
use super::index::{Index, Mention, Symbol, Variable};
use super::recovery::repair;
use super::variables::{Site, VariableKind};
use crate::analysis::Type;
use crate::analysis::assignment::Quantifier::EveryPath;
use crate::document;
use crate::ir::{Entry, NodeKind};
use crate::schema::Kind;
use crate::span::Name;
use crate::syntax::{ContextName, Expression, ExpressionKind, context_names, signature};

/// What an editor shows for the name under the pointer. The text is plain, not Markdown.
pub struct Hover {
    /// The span of the name.
    pub span: Range<usize>,
    /// One line to show as code, such as `total: number`.
    pub heading: String,
    /// The description below the heading.
    pub paragraphs: Vec<String>,
}

impl Index {
    /// Returns the hover text for byte `offset` of `file`, if there is a name there.
    pub fn hover(&self, file: &str, offset: usize) -> Option<Hover> {
        let Some(mention) = self.mention_at(file, offset) else {
            let found = self.function_at(file, offset).or_else(|| self.field_at(file, offset));
            return found.or_else(|| self.context_name_at(file, offset));
        };
        let (heading, paragraphs) = match &mention.symbol {
            Symbol::Node(file, node) => {
                let node = self.project.file(*file).node(*node);
                let inherited = Some(node.inherited.join(", ")).filter(|fields| !fields.is_empty());
                let inherited = inherited.map(|fields| format!("From the file's defaults: {fields}."));
                let paragraphs = node.description.iter().map(String::from).chain(inherited);
                (format!("{}: {}", node.id.text, node.kind.name()), paragraphs.collect())
            }
            Symbol::Entry(entry) => {
                let entry = &self.project.entries[entry.0 as usize];
                (self.signature(entry), self.project.start(entry).description.iter().map(String::from).collect())
            }
            Symbol::Variable(variable) => self.variable_at(variable, mention),
        };
        Some(Hover { span: mention.span.range(), heading, paragraphs })
    }

    /// Formats an entry with its parameters, as in `Orders-Price(rate: number)`.
    pub(super) fn signature(&self, entry: &Entry) -> String {
        let NodeKind::Start { params, .. } = &self.project.start(entry).kind else { return entry.name.to_string() };
        let params =
            params.iter().map(|param| format!("{}: {}", param.name.text, Type::of_declared(param, entry.file)));
        format!("{}({})", entry.name, params.collect::<Vec<_>>().join(", "))
    }

    fn variable_at(&self, variable: &Variable, here: &Mention) -> (String, Vec<String>) {
        const MAX_WRITERS: usize = 10;
        let writes: Vec<_> = self.mentions_of(&here.symbol).filter(|mention| mention.defines).collect();
        let value = Some(self.type_of(variable, &[here])).filter(Type::is_known);
        let info = self.describe(
            variable,
            &value.unwrap_or_else(|| self.type_of(variable, &writes)),
            &writes,
            &mut self.lines(),
        );
        let site = |site: &Site| match &site.node {
            Some(node) => format!("{node} ({}:{})", site.file, site.line),
            None => format!("{}:{}", site.file, site.line),
        };
        let mut sites: Vec<_> = info.writers.iter().take(MAX_WRITERS).map(site).collect();
        sites.extend(
            info.writers.len().checked_sub(MAX_WRITERS).filter(|&more| more > 0).map(|more| format!("{more} more")),
        );
        let origin = match (variable.kind, sites.join(", ")) {
            (VariableKind::System, _) => "Set when the run starts.".to_owned(),
            (_, sites) if sites.is_empty() => "No node sets it.".to_owned(),
            (VariableKind::Custom | VariableKind::Const, sites) => format!("Declared at {sites}."),
            (_, sites) => format!("Set by {sites}."),
        };
        (
            format!("({}) {}: {}", variable.kind.name(), info.name, info.data_type),
            [origin].into_iter().chain(self.caveat(here)).collect(),
        )
    }

    /// Returns a sentence if the variable of a read may not be set there.
    fn caveat(&self, here: &Mention) -> Option<String> {
        let (ir, access) = (self.ir(), here.access.filter(|_| !here.defines)?);
        let read = &ir.cfg.usage.reads[access];
        ir.cfg.usage.first_write(read.variable)?;
        match ir.type_at(read.site, read.name).is_some_and(|value| value.is_optional && value.gap().is_some()) {
            true => Some("It is optional, and may be missing here.".into()),
            false => (!ir.assigned().is_set(read.variable, read.point, EveryPath))
                .then(|| "It is not set on every path to this node.".into()),
        }
    }

    /// Returns the type and the meaning of a name such as `sys.files` at this position.
    fn context_name_at(&self, file: &str, offset: usize) -> Option<Hover> {
        let (before, after) = self.text(self.file_id(file)?).split_at_checked(offset)?;
        let is_in_path = |character: char| character.is_alphanumeric() || "_.".contains(character);
        let start = before.trim_end_matches(is_in_path).len();
        let path = [&before[start..], after.split(|character| !is_in_path(character)).next()?].concat();
        let (name, context) = context_names().find(|(name, _)| path.split('.').take(2).eq(name.split('.')))?;
        let meaning = match context {
            ContextName::Query => "The message that started the run.",
            ContextName::Files => "The files of the user's latest message or reply that had any.",
            ContextName::SessionId => "The id of the session.",
            ContextName::ParentSessionId => "The id of the parent's session, in a branch of parallel.",
            ContextName::RequestId => "The id of the request.",
            ContextName::CommandId => "The id of this node.",
            ContextName::CommandType => "The type of this node.",
            ContextName::CommandAttempt => "The number of this node's current attempt, starting at 1.",
            ContextName::CommandKey => "The idempotency key of this visit to the node.",
        };
        let (span, heading) = (start..start + name.len(), format!("{name}: {}", Type::of_context(context)));
        (offset <= span.end).then(|| Hover { span, heading, paragraphs: vec![meaning.to_owned()] })
    }

    /// Returns the description of the function whose name is at this position in a call.
    fn function_at(&self, file: &str, offset: usize) -> Option<Hover> {
        fn search<'a>(expression: &'a Expression, offset: usize, found: &mut Option<&'a Name>) {
            match &expression.kind {
                ExpressionKind::Call(name, _) if name.span.range().contains(&offset) => *found = Some(name),
                _ => expression.each_child(&mut |child| search(child, offset, found)),
            }
        }
        let mut found = None;
        for node in &self.project.file(self.file_id(file)?).nodes {
            node.each_part(&mut |part| part.each_expression(&mut |expression| search(expression, offset, &mut found)));
        }
        let Name { text, span } = found?;
        let builtin = signature::find(text, Form::Function)?;
        let paragraphs = vec![super::functions::description(builtin).replace('`', "")];
        Some(Hover { span: span.range(), heading: format!("{text}({})", builtin.parameters()), paragraphs })
    }

    /// Returns the documentation of the field name or node type at this position.
    fn field_at(&self, file: &str, offset: usize) -> Option<Hover> {
        let text = repair(file, self.text(self.file_id(file)?))?;
        let document = document::parse(file, &text, &mut Vec::new())?;
        let target = target_at(document.root(), offset)?;
        let doc = match (target.field?, target.map) {
            (_, Some(_)) if matches!(target.kind, Kind::Defaults) => schema_of_type(target.scalar.text())?.doc,
            (field, Some(_)) if field.name == target.scalar.text() => field.doc,
            (field, None) if field.name == "type" => schema_of_node(target.node?.1)?.doc,
            _ => return None,
        };
        let paragraphs = vec![doc.replace('`', "")];
        Some(Hover { span: target.scalar.text_span().range(), heading: target.scalar.text().into(), paragraphs })
    }
}
