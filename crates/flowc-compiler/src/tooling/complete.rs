//! Code completion.
//!
//! Completion inserts a marker name at the cursor ([`cursor`](super::cursor)), and looks up the schema of the field
//! that contains it. The schema decides what to offer: field names, enum values, node ids, entries or variables. For
//! variables, the field is replaced by an expression that reads only the marker, and the typed IR
//! then says which variables are set at that read, and with which types.

use std::ops::Range;

use flowc_vm::bytecode::{Builtin, Form};

use super::cursor::{CURSOR, CursorTarget, with_cursor};
use super::index::Index;
use super::json_schema::words;
use super::recovery;
use super::variables::VariableKind;
use crate::Sources;
use crate::analysis::Type;
use crate::document::{Scalar, Style, quoted};
use crate::ir::{FileId, Node, NodeId, NodeKind, Project, ToolTarget};
use crate::schema::{Field, Keys, Kind, NODES, TOOL_CHOICES};
use crate::syntax::{context_names, is_identifier};

/// What a completion inserts. An editor chooses an icon from this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CompletionKind {
    /// A key of a map, such as a node's field.
    Field,
    /// A fixed word, such as a node type or the value of an enum.
    Word,
    /// The id of a node.
    Node,
    /// The name of an entry.
    Entry,
    /// A variable, or a key of one.
    Variable,
    /// A builtin function, or a tool of the host.
    Function,
}

/// One suggestion.
pub struct Completion {
    /// The text to show in the list.
    pub label: String,
    /// What the suggestion is.
    pub kind: CompletionKind,
    /// The text that replaces what has been typed.
    pub insert: String,
    /// A type or a signature to show beside the label. It may be empty.
    pub detail: String,
    /// Documentation in Markdown. It may be empty.
    pub doc: &'static str,
}

/// The suggestions for one cursor position.
#[derive(Default)]
pub struct Completions {
    /// The span that a suggestion replaces, which is the word around the cursor.
    pub span: Range<usize>,
    /// The suggestions, with the most likely first.
    pub items: Vec<Completion>,
}

/// Returns the suggestions for a cursor at byte `offset` of `file`.
pub fn complete(sources: &Sources, file: &str, offset: usize) -> Completions {
    if sources.prompt(file).is_some() {
        return complete_in_prompt_file(sources, file, offset).unwrap_or_default();
    }
    let found = |text: &str, target: CursorTarget<'_>| Context { sources, file, text, offset, target }.completions();
    sources.text(file).and_then(|text| with_cursor(file, text, offset, found)).flatten().unwrap_or_default()
}

/// Completes a variable in a prompt file, which is one template.
fn complete_in_prompt_file(sources: &Sources, file: &str, offset: usize) -> Option<Completions> {
    let (before, after) = sources.text(file)?.split_at_checked(offset)?;
    let text = &[before, CURSOR, after].concat();
    let scalar = Scalar::of_file(text, text, 0);
    let target = CursorTarget { kind: Kind::Template, scalar, map: None, field: None, node: None, owner: None };
    Context { sources, file, text, offset, target }.variables(syntax_after(before, Kind::Template)?)
}

fn completion(kind: CompletionKind, label: impl Into<String>, detail: impl Into<String>) -> Completion {
    let label = label.into();
    Completion { insert: label.clone(), label, kind, detail: detail.into(), doc: "" }
}

/// The syntax in which a variable is written at the cursor.
#[derive(Clone, Copy, PartialEq)]
enum Syntax {
    Expression,
    /// A placeholder or a reference, which can only read the dictionary and the session.
    Slot,
    Target,
    /// The quoted key in `dictionary['…']` or `session.get('…')`.
    KeyOf(VariableKind),
}

struct Context<'a> {
    sources: &'a Sources,
    file: &'a str,
    /// The file's text, with [`CURSOR`] inserted at `offset`.
    text: &'a str,
    offset: usize,
    target: CursorTarget<'a>,
}

impl Context<'_> {
    fn completions(&self) -> Option<Completions> {
        let CursorTarget { kind, ref scalar, map, field, .. } = self.target;
        let typed = scalar.text().split_once(CURSOR)?.0;
        let mut items = match (kind, map) {
            // A map that has no key yet parses as text.
            (Kind::Record(schema), _) => self.fields(schema.fields()),
            (Kind::DefaultsOf(schema), _) => {
                let fields = schema.fields().filter(|field| field.can_have_default() && !self.has_key(field.name));
                fields.map(|field| self.key(field.name, String::new(), field.doc)).collect()
            }
            (Kind::Defaults, _) => {
                let types = NODES.iter().filter(|schema| !self.has_key(schema.name));
                types.map(|schema| self.key(schema.name, String::new(), schema.doc)).collect()
            }
            (Kind::Node, _) => self.fields(NODES[0].field("type").into_iter()),
            (Kind::Map(Keys::Parameters, _), _) => self.parameters()?,
            (Kind::Map(Keys::Targets, _), _) => return self.variables(Syntax::Target),
            (_, Some(_)) => return None,
            _ if field.is_some_and(|field| field.name == "type") => NODES
                .iter()
                .map(|schema| Completion { doc: schema.doc, ..completion(CompletionKind::Word, schema.name, "") })
                .collect(),
            _ if field.is_some_and(|field| field.name == "toolChoice") => self.tool_choices(),
            (Kind::Edge, _) => self.edges()?,
            (Kind::Entry, _) => self.entries(),
            (Kind::Reference, _) => return self.variables(Syntax::Slot),
            (Kind::Template | Kind::Dynamic | Kind::Condition, _) => return self.variables(syntax_after(typed, kind)?),
            _ => words(kind).into_iter().map(|word| completion(CompletionKind::Word, word, "")).collect(),
        };
        let needs_quotes =
            |item: &&mut Completion| item.kind != CompletionKind::Field && item.label.parse::<bool>().is_err();
        for item in items.iter_mut().filter(|_| self.lacks_quotes()).filter(needs_quotes) {
            item.insert = quoted(&item.label);
        }
        let start = scalar.text_span().range().start;
        (!typed.contains([':', '\n'])).then(|| Completions { span: start.min(self.offset)..self.end_of_word(), items })
    }

    fn rest(&self) -> &str {
        &self.sources.text(self.file).unwrap_or_default()[self.offset..]
    }

    fn end_of_word(&self) -> usize {
        self.offset
            + self
                .rest()
                .find(|character: char| !character.is_alphanumeric() && character != '_')
                .unwrap_or(self.rest().len())
    }

    fn lacks_quotes(&self) -> bool {
        self.target.scalar.style() == Style::Plain && self.file.to_lowercase().ends_with(".json")
    }

    fn has_key(&self, name: &str) -> bool {
        self.target.map.is_some_and(|map| map.get(name).is_some())
    }

    /// Creates the completion of a key. It adds a colon, unless the file has one already or the key is in quotes.
    fn key(&self, name: &str, detail: String, doc: &'static str) -> Completion {
        let has_colon = self.rest()[self.end_of_word() - self.offset..].starts_with(':');
        let insert = match self.target.scalar.style() {
            _ if self.lacks_quotes() => format!("{}: ", quoted(name)),
            Style::Plain if !has_colon => format!("{name}: "),
            _ => name.to_owned(),
        };
        Completion { insert, doc, ..completion(CompletionKind::Field, name, detail) }
    }

    fn fields(&self, fields: impl Iterator<Item = &'static Field>) -> Vec<Completion> {
        let mut fields: Vec<_> = fields.filter(|field| !self.has_key(field.name)).collect();
        fields.sort_by_key(|field| !field.is_required);
        fields
            .iter()
            .map(|field| self.key(field.name, if field.is_required { "required" } else { "" }.into(), field.doc))
            .collect()
    }

    fn sources_with(&self, text: &str) -> Sources {
        let mut sources = self.sources.clone();
        sources.replace_text(self.file, text.to_owned());
        sources
    }

    fn project(&self) -> Project {
        recovery::read(&self.sources_with(self.text)).0
    }

    fn edges(&self) -> Option<Vec<Completion>> {
        let project = self.project();
        let file = project.files.get(self.sources.files().position(|(name, _)| name == self.file)?)?;
        let nodes = file.nodes.iter().map(|node| completion(CompletionKind::Node, &*node.id.text, node.kind.name()));
        let loops = file.nodes.iter().filter(|node| node.is_loop());
        let continues = loops
            .map(|node| completion(CompletionKind::Node, format!("{}.continue", node.id.text), "the next iteration"));
        Some(nodes.chain(continues).collect())
    }

    fn entries(&self) -> Vec<Completion> {
        let index = Index::of(self.sources_with(self.text));
        index
            .project
            .entries
            .iter()
            .map(|entry| completion(CompletionKind::Entry, &*entry.name, index.signature(entry)))
            .collect()
    }

    /// Returns the words of `toolChoice` and the node's tools. If no node inherits a default, they are the default tools.
    fn tool_choices(&self) -> Vec<Completion> {
        let project = self.project();
        let file = self.sources.files().position(|(name, _)| name == self.file).and_then(|at| project.files.get(at));
        let node = self.node(&project).map(|(file, node)| project.file(file).node(node));
        let mut nodes = node.into_iter().chain(file.into_iter().flat_map(|file| &file.defaults));
        let agent = nodes.find_map(|node| if let NodeKind::Agent(agent) = &node.kind { Some(agent) } else { None });
        let tools = agent.into_iter().flat_map(|agent| &agent.tools).filter(|tool| !tool.name().text.ends_with('*'));
        let tools = tools.map(|tool| match &tool.target {
            ToolTarget::Host(name) => completion(CompletionKind::Function, &*name.text, ""),
            _ => completion(CompletionKind::Entry, &*tool.name().text, ""),
        });
        TOOL_CHOICES.into_iter().map(|word| completion(CompletionKind::Word, word, "")).chain(tools).collect()
    }

    /// Returns the node at the cursor. For a prompt file, it is the first node that uses the file.
    fn node(&self, project: &Project) -> Option<(FileId, NodeId)> {
        let mut files = (0..).map(FileId).zip(self.sources.files().zip(&project.files));
        let prompt = project.texts(self.sources).position(|(name, _)| name == self.file).map(|at| FileId(at as u32));
        files.find_map(|(id, ((name, _), file))| {
            let is_it = |node: &Node| match self.target.node {
                Some((key, _)) => name == self.file && node.id.text == key.text(),
                None => {
                    let mut sources = Vec::new();
                    node.each_part(&mut |part| {
                        part.each_expression(&mut |expression| sources.push(project.source_of(id, expression.span).0))
                    });
                    name != self.file && sources.into_iter().any(|source| Some(source) == prompt)
                }
            };
            Some((id, NodeId(file.nodes.iter().position(is_it)? as u32)))
        })
    }

    fn parameters(&self) -> Option<Vec<Completion>> {
        let project = self.project();
        let (file, node) = self.node(&project)?;
        let entry = &project.entries[project.file(file).node(node).call()?.flow.entry?.0 as usize];
        let NodeKind::Start { params, .. } = &project.start(entry).kind else { return None };
        let missing = params.iter().filter(|param| !self.has_key(&param.name.text));
        Some(
            missing
                .map(|param| self.key(&param.name.text, Type::of_declared(param, entry.file).to_string(), ""))
                .collect(),
        )
    }

    fn variables(&self, syntax: Syntax) -> Option<Completions> {
        let before = &self.text[..self.offset];
        let punctuation = if syntax == Syntax::Expression { "_." } else { "_.-" };
        let start = before
            .trim_end_matches(|character: char| character.is_alphanumeric() || punctuation.contains(character))
            .len();
        let typed = &before[start..];

        // The field may not parse yet, so the analysis gets a replacement that reads only the cursor.
        let (scalar, mut text) = (&self.target.scalar, self.text.to_owned());
        match (self.target.kind, scalar.style()) {
            (Kind::Reference | Kind::Map(..), _) => {}
            (_, Style::Block) => text.replace_range(
                scalar.locate(0..scalar.text().trim_end().len()).range(),
                &format!("{{{{ {CURSOR} }}}}"),
            ),
            _ => text.replace_range(scalar.span().range(), &format!("\"{{{{ {CURSOR} }}}}\"")),
        }
        let index = Index::of(self.sources_with(&text));
        let (file, node) = self.node(&index.project)?;

        let mut items = Vec::new();
        for (variable, value, is_certain) in index.readable_at(file, node) {
            let is_store = matches!(variable.kind, VariableKind::Dictionary | VariableKind::Session);
            let is_usable = match syntax {
                Syntax::Expression => true,
                Syntax::Slot => is_store,
                Syntax::KeyOf(store) => variable.kind == store,
                Syntax::Target => variable.kind < VariableKind::Custom && !variable.is_provided(),
            };
            if !is_usable || variable.name.contains(CURSOR) {
                continue;
            }
            let name = match syntax {
                Syntax::KeyOf(_) => variable.name.to_string(),
                Syntax::Expression if !is_identifier(&variable.name) => {
                    let quote = if scalar.style() == Style::SingleQuoted { '"' } else { '\'' };
                    format!("{}[{quote}{}{quote}]", variable.kind.name(), variable.name)
                }
                _ => variable.written(),
            };
            let caveat = if is_certain { "" } else { " (not set on every path)" };
            items.push(completion(CompletionKind::Variable, &name, format!("{value}{caveat}")));
            items.extend(members(&name, &value, typed));
        }
        if syntax == Syntax::Expression {
            items.extend(
                context_names()
                    .map(|(name, context)| {
                        completion(CompletionKind::Function, name, Type::of_context(context).to_string())
                    })
                    .map(|item| Completion { kind: CompletionKind::Word, ..item }),
            );
            items.push(completion(CompletionKind::Function, "sys.exists", "(scope, name)"));
            let functions = Builtin::ALL.iter().filter(|builtin| builtin.form() == Form::Function);
            items.extend(functions.map(|&it| Completion {
                doc: super::functions::description(it),
                ..completion(CompletionKind::Function, it.name(), format!("({})", it.parameters()))
            }));
        }
        Some(Completions { span: start..self.end_of_word(), items })
    }
}

/// If `typed` is a path into the variable `name`, returns the keys of the object at the end of that path.
fn members(name: &str, value: &Type, typed: &str) -> Vec<Completion> {
    let Some((path, _)) = typed.rsplit_once('.') else { return Vec::new() };
    let steps = path.strip_prefix(name).filter(|rest| rest.is_empty() || rest.starts_with('.'));
    let inside = |value: &'_ Type, step: &str| {
        value.properties().iter().find(|(key, _)| key == step).map(|(_, part)| part.clone())
    };
    let reached =
        steps.and_then(|steps| steps.split('.').skip(1).try_fold(value.clone(), |value, step| inside(&value, step)));
    let keys = reached.iter().flat_map(Type::properties).filter(|(key, _)| is_identifier(key));
    keys.map(|(key, part)| completion(CompletionKind::Variable, format!("{path}.{key}"), part.to_string())).collect()
}

/// Returns the syntax that is open at the end of a field's text, or `None` if no variable can be written there.
fn syntax_after(typed: &str, kind: Kind) -> Option<Syntax> {
    let open = |opener, closer| typed.rsplit_once(opener).map(|(_, rest)| rest).filter(|rest| !rest.contains(closer));
    let dynamic = typed.strip_prefix('{').filter(|rest| matches!(kind, Kind::Dynamic) && !rest.starts_with('{'));
    match dynamic.or(open("{{", "}}")) {
        Some(expression) => syntax_in(expression),
        None => open("${", "}").or(open("$<", ">")).map(|_| Syntax::Slot),
    }
}

/// Returns the syntax at the end of an unfinished expression. Inside a string literal, a variable can only be a store's
/// key or a field of an f-string.
fn syntax_in(expression: &str) -> Option<Syntax> {
    let (mut opened, mut characters) = (None, expression.char_indices());
    while let Some((at, character)) = characters.next() {
        match (opened, character) {
            (Some(_), '\\') => _ = characters.next(),
            (Some((_, quote)), _) if character == quote => opened = None,
            (None, '"' | '\'') => opened = Some((at, character)),
            _ => {}
        }
    }
    let Some((before, inside)) = opened.map(|(at, _)| expression.split_at(at)) else { return Some(Syntax::Expression) };
    if before.ends_with('f') && inside.rfind('{') > inside.rfind('}') {
        return Some(Syntax::Expression);
    }
    let subject = before.strip_suffix('[').or(before.strip_suffix(".get("))?;
    [VariableKind::Dictionary, VariableKind::Session]
        .into_iter()
        .find(|store| subject.ends_with(store.name()))
        .map(Syntax::KeyOf)
}
