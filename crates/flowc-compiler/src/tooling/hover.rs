//! What there is to say of the name at a place.

use std::ops::Range;

use super::cursor::{shape_of_node, spot_at};
use super::index::{Index, Mention, Symbol, Variable};
use super::mend::mend;
use super::variables::{Site, VariableKind};
use crate::check::Type;
use crate::document;
use crate::ir::{Entry, NodeKind};

/// All three are plain text.
pub struct Hover {
    pub span: Range<usize>,
    /// One line in the manner of code, such as `total: number`.
    pub heading: String,
    pub paragraphs: Vec<String>,
}

impl Index {
    pub fn hover(&self, file: &str, offset: usize) -> Option<Hover> {
        let Some(mention) = self.mention_at(file, offset) else { return self.field_at(file, offset) };
        let (heading, paragraphs) = match &mention.symbol {
            Symbol::Node(file, node) => {
                let node = self.project.file(*file).node(*node);
                (format!("{}: {}", node.id.text, node.kind.name()), node.description.iter().map(String::from).collect())
            }
            Symbol::Entry(entry) => {
                let entry = &self.project.entries[entry.0 as usize];
                (self.signature(entry), self.project.start(entry).description.iter().map(String::from).collect())
            }
            Symbol::Variable(variable) => self.variable_at(variable, mention),
        };
        Some(Hover { span: mention.span.range(), heading, paragraphs })
    }

    /// `Orders-Price(rate: number)`.
    pub(super) fn signature(&self, entry: &Entry) -> String {
        let NodeKind::Start { params, .. } = &self.project.start(entry).kind else { return entry.name.to_string() };
        let params =
            params.iter().map(|param| format!("{}: {}", param.name.text, Type::of_declared(param, entry.file)));
        format!("{}({})", entry.name, params.collect::<Vec<_>>().join(", "))
    }

    fn variable_at(&self, variable: &Variable, here: &Mention) -> (String, Vec<String>) {
        const MOST_WRITERS: usize = 10;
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
        let mut sites: Vec<_> = info.writers.iter().take(MOST_WRITERS).map(site).collect();
        sites.extend(
            info.writers.len().checked_sub(MOST_WRITERS).filter(|&more| more > 0).map(|more| format!("{more} more")),
        );
        let origin = match (variable.kind, sites.join(", ")) {
            (VariableKind::System, _) => "Set when the run starts.".to_owned(),
            (_, sites) if sites.is_empty() => "No node sets it.".to_owned(),
            (VariableKind::Custom | VariableKind::Const, sites) => format!("Declared at {sites}."),
            (_, sites) => format!("Set by {sites}."),
        };
        (format!("({}) {}: {}", variable.kind.name(), info.name, info.data_type), vec![origin])
    }

    /// The manual's words on a field's name, or on a node's type.
    fn field_at(&self, file: &str, offset: usize) -> Option<Hover> {
        let text = mend(file, self.text(self.file_id(file)?))?;
        let document = document::parse(file, &text, &mut Vec::new())?;
        let spot = spot_at(document.root(), offset)?;
        let doc = match (spot.field?, spot.map) {
            (field, Some(_)) if field.name == spot.scalar.text() => field.doc,
            (field, None) if field.name == "type" => shape_of_node(spot.node?.1)?.doc,
            _ => return None,
        };
        let paragraphs = vec![doc.replace('`', "")];
        Some(Hover { span: spot.scalar.text_span().range(), heading: spot.scalar.text().into(), paragraphs })
    }
}
