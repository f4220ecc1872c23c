//! Renames a node, an entry or a variable, and refuses if that could change what the project does.
//!
//! A rename replaces every mention in the index, and has two safeguards. First, it looks for uses of the name that the
//! index cannot see: in a script, in another file's declaration, or through a dictionary that is used as a whole. That
//! search is textual, so any matching word blocks the rename. Second, it applies the edits to a copy of the project and
//! checks that no error appears and that no two names have merged.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::ops::Range;

use super::cursor::target_at;
use super::index::{Index, Location, Mention, Symbol, Variable};
use super::recovery::line_at;
use super::variables::VariableKind;
use crate::diagnostic::{Code, Severity, excerpt};
use crate::document::{self, Document, quoted};
use crate::ir::{FileId, Node, NodeKind, ScriptSource};
use crate::span::Name;
use crate::syntax::{Expression, ExpressionKind, is_identifier};
use crate::{Diagnostic, check};

/// Why a rename is refused.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RenameError {
    /// The cursor is not on a name.
    #[error("there is no node, entry or variable here")]
    NoSymbol,
    /// The new name contains a character that is not allowed.
    #[error("`{name}` cannot be used here; a new name is made of letters, digits and {punctuation}")]
    InvalidName {
        /// The new name.
        name: String,
        /// The other characters that this kind of name may contain.
        punctuation: &'static str,
    },
    /// The name is used in a place where it is not written out, so there is no text to replace.
    #[error("{file}:{line} refers to `{name}` without spelling it out")]
    ImplicitUse {
        /// The current name.
        name: String,
        /// The file of that use.
        file: String,
        /// The line of that use.
        line: u32,
    },
    /// The VM itself reads or writes the variable with this name.
    #[error("the engine itself uses `{0}`")]
    Reserved(String),
    /// Another file declares a custom variable with the same name.
    #[error("{file} also declares `{name}`, and so gets the same value from the host")]
    DeclaredElsewhere {
        /// The old or the new name.
        name: String,
        /// The other file.
        file: String,
    },
    /// A script contains the name.
    #[error("the script {script} contains the word `{name}`, and scripts are not renamed")]
    UsedInScript {
        /// The old or the new name.
        name: String,
        /// The script's path, or a phrase that names its node.
        script: String,
    },
    /// The dictionary is used as a whole, and the name occurs where it may be a key of it.
    #[error("`{name}` at {file}:{line} may be this key, read from a branch or a copy of the dictionary")]
    PossibleKey {
        /// The old or the new name.
        name: String,
        /// The file in which it occurs.
        file: String,
        /// The line on which it occurs.
        line: u32,
    },
    /// The project has an error that may hide a use of the name.
    #[error("the error at {}:{} may hide a use of this name; fix that first", .0.file(), .0.line())]
    ExistingError(Diagnostic),
    /// The rename would cause this error.
    #[error("that would be an error: {}", .0.message())]
    NewError(Diagnostic),
    /// This new name already refers to another symbol.
    #[error("`{0}` already means something else where this name is used")]
    Conflict(String),
}

impl Index {
    /// Returns the span of the name at this position, if it can be renamed.
    pub fn renamable(&self, file: &str, offset: usize) -> Result<Range<usize>, RenameError> {
        self.subject(file, offset).map(|mention| mention.span.range())
    }

    /// Returns the edits that rename the symbol at this position to `new`, each as a location and its new text.
    pub fn rename(&self, file: &str, offset: usize, new: &str) -> Result<Vec<(Location<'_>, String)>, RenameError> {
        let subject = self.subject(file, offset)?;
        let is_variable = matches!(subject.symbol, Symbol::Variable(_));
        let is_valid_id =
            new.starts_with(char::is_alphanumeric) && new.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
        if !is_identifier(new) && (is_variable || !is_valid_id) {
            let punctuation = if is_variable { "`_`" } else { "`_` and `-`" };
            return Err(RenameError::InvalidName { name: excerpt(new).into_owned(), punctuation });
        }
        let symbols = self.linked_symbols(&subject.symbol);
        for symbol in &symbols {
            self.check_tracked(&renamed(symbol, new), &symbols)?;
        }
        let mut mentions: Vec<_> = self.mentions.iter().filter(|mention| symbols.contains(&mention.symbol)).collect();
        mentions.dedup_by_key(|mention| (mention.source, mention.span));
        let mut edits = Vec::new();
        for mentions in mentions.chunk_by(|one, other| one.source == other.source) {
            let (file, text) = (self.name(mentions[0].source), self.text(mentions[0].source));
            let document = LazyCell::new(|| document::parse(file, text, &mut Vec::new()));
            for mention in mentions {
                edits.push((Location { file, span: mention.span.range() }, new.to_owned()));
                let kept = self.extracted_by_name(mention).and_then(|old| path_to_keep(document.as_ref()?, text, old));
                edits.extend(kept.map(|(at, field)| (Location { file, span: at..at }, field)));
            }
        }
        self.check_result(&edits, &symbols, new).map(|()| edits)
    }

    fn subject(&self, file: &str, offset: usize) -> Result<&Mention, RenameError> {
        let subject = self.mention_at(file, offset).ok_or(RenameError::NoSymbol)?;
        let name = self.text(subject.source).get(subject.span.range()).unwrap_or_default();
        let symbols = self.linked_symbols(&subject.symbol);
        symbols.iter().try_for_each(|symbol| self.check_tracked(symbol, &symbols))?;
        match self.mentions.iter().find(|mention| !mention.is_spelled && symbols.contains(&mention.symbol)) {
            Some(implicit) => {
                let line = self.lines()[implicit.source.0 as usize].position(implicit.span.start).line;
                Err(RenameError::ImplicitUse {
                    name: name.to_owned(),
                    file: self.name(implicit.source).to_owned(),
                    line,
                })
            }
            None => Ok(subject),
        }
    }

    /// If the mention declares an extracted variable with no `jsonPath`, returns its name, which is also the key that
    /// it is extracted from.
    fn extracted_by_name(&self, mention: &Mention) -> Option<&Name> {
        let node = self.project.file(mention.file).node(mention.node?);
        let variable = node.extract.iter().find(|variable| variable.name.span == mention.span)?;
        (variable.json_path.is_none() && !matches!(node.kind, NodeKind::Ask { .. })).then_some(&variable.name)
    }

    /// Applies the edits to a copy of the project. They must add no error, and every name must still refer to the same
    /// symbol.
    fn check_result(
        &self,
        edits: &[(Location<'_>, String)],
        symbols: &Symbols<'_>,
        new: &str,
    ) -> Result<(), RenameError> {
        let errors =
            |all: Vec<Diagnostic>| Vec::from_iter(all.into_iter().filter(|it| it.severity() == Severity::Error));
        let mut sources = self.sources.clone();
        for (name, text) in self
            .project
            .texts(&self.sources)
            .filter(|(name, _)| edits.iter().any(|(location, _)| location.file == *name))
        {
            let (mut text, mut own) =
                (text.to_owned(), edits.iter().filter(|(location, _)| location.file == name).collect::<Vec<_>>());
            own.sort_by_key(|(location, _)| std::cmp::Reverse(location.span.start));
            own.into_iter().for_each(|(location, new)| text.replace_range(location.span.clone(), new));
            sources.replace_text(name, text);
        }
        let (after, diagnostics) = Index::checked(sources);
        let count = |errors: &[Diagnostic], code: &str| errors.iter().filter(|error| error.code() == code).count();
        let now = errors(diagnostics);
        let before = if now.is_empty() { Vec::new() } else { errors(check(&self.sources)) };
        let hides_names =
            |error: &&Diagnostic| [Code::Syntax, Code::Limit].iter().any(|code| code.name() == error.code());
        if let Some(error) = before.iter().find(hides_names) {
            return Err(RenameError::ExistingError(error.clone()));
        }
        if let Some(error) = now.iter().find(|error| count(&now, error.code()) > count(&before, error.code())) {
            return Err(RenameError::NewError(error.clone()));
        }
        let keeps_mentions =
            |symbol: &&Symbol| after.mentions_of(&renamed(symbol, new)).count() == self.mentions_of(symbol).count();
        let is_same = after.mentions.len() == self.mentions.len() && symbols.iter().all(keeps_mentions);
        if is_same { Ok(()) } else { Err(RenameError::Conflict(new.to_owned())) }
    }
}

/// The symbols that are renamed together.
type Symbols<'a> = BTreeSet<&'a Symbol>;

fn renamed(symbol: &Symbol, new: &str) -> Symbol {
    match symbol {
        Symbol::Variable(variable) => Symbol::Variable(Variable { name: new.into(), ..variable.clone() }),
        other => other.clone(),
    }
}

/// Returns the offset and text of a `jsonPath` field that makes a renamed declaration still extract from its old key.
fn path_to_keep(document: &Document<'_>, text: &str, old: &Name) -> Option<(usize, String)> {
    let target = target_at(document.root(), old.span.range().start)?;
    let mut declarations = target.owner?.get("extract")?.as_list()?;
    let map = declarations.find(|map| map.get("name").is_some_and(|name| name.span() == target.scalar.span()))?;
    let (key, _) = map.as_map()?.find(|(key, _)| key.text() == "name")?;
    let (start, path) = (key.scalar().span().range().start, format!("$.{}", old.text));
    let field = match text[start..].starts_with('"') {
        true => format!("\"jsonPath\": {}", quoted(&path)),
        false => format!("jsonPath: {path}"),
    };
    if text[map.span().range()].starts_with('{') {
        return Some((target.scalar.span().range().end, format!(", {field}")));
    }
    let line = line_at(text, start);
    let line_break = if text[line.end..].starts_with("\r\n") { "\r\n" } else { "\n" };
    Some((line.end, format!("{line_break}{}{field}", " ".repeat(start - line.start))))
}

/// The dictionary keys that the VM itself reads or writes.
const ENGINE_KEYS: [&str; 6] = ["inheritDictionary", "__callContext", "caller", "result", "error", "value"];

impl Index {
    /// Looks for a use of the variable's name that the index cannot see. Any word that might be such a use counts as
    /// one.
    fn check_tracked(&self, symbol: &Symbol, symbols: &Symbols<'_>) -> Result<(), RenameError> {
        let Symbol::Variable(variable) = symbol else { return Ok(()) };
        let name = variable.name.as_str();
        let untracked = match variable.kind {
            _ if variable.is_provided() || variable.kind == VariableKind::Dictionary && ENGINE_KEYS.contains(&name) => {
                Some(RenameError::Reserved(variable.written()))
            }
            VariableKind::Custom => self.in_other_declaration(variable, symbols),
            VariableKind::Session => self.in_script(name),
            VariableKind::Dictionary => self.in_script(name).or_else(|| self.in_whole_dictionary(variable)),
            _ => None,
        };
        untracked.map_or(Ok(()), Err)
    }

    fn in_other_declaration(&self, variable: &Variable, symbols: &Symbols<'_>) -> Option<RenameError> {
        let is_renamed_in = |file| {
            let is_own = |it: &Variable| it.kind == VariableKind::Custom && it.owner == Some((file, 0));
            symbols.iter().any(|symbol| matches!(symbol, Symbol::Variable(variable) if is_own(variable)))
        };
        let mut others = (0..).map(FileId).zip(&self.project.files).filter(|(id, _)| !is_renamed_in(*id));
        let (other, _) = others.find(|(_, file)| file.variables.iter().any(|each| each.name.text == variable.name))?;
        Some(RenameError::DeclaredElsewhere { name: variable.name.to_string(), file: self.name(other).to_owned() })
    }

    fn in_script(&self, name: &str) -> Option<RenameError> {
        let has_it = |code: &str| occurrences_of(name, code).next().is_some();
        let inline = self.project.files.iter().flat_map(|file| &file.nodes).find(|node| match &node.kind {
            NodeKind::Script(script) => matches!(&script.source, ScriptSource::Code(code) if has_it(&code.text)),
            _ => false,
        });
        let in_file =
            || self.sources.scripts().find(|(_, module)| has_it(&module.text)).map(|(file, _)| file.to_owned());
        let script = inline.map(|node| format!("of `{}`", node.id.text)).or_else(in_file)?;
        Some(RenameError::UsedInScript { name: name.to_owned(), script })
    }

    /// Looks for the name as a word anywhere in the flow and prompt files. Once a dictionary is used as a value, as a branch's is,
    /// its keys can be read or written through any path.
    fn in_whole_dictionary(&self, variable: &Variable) -> Option<RenameError> {
        let mut nodes = self.project.files.iter().flat_map(|file| &file.nodes);
        nodes.find(|node| uses_whole_dictionary(node))?;
        let is_accounted_for =
            |symbol: &Symbol| !matches!(symbol, Symbol::Variable(other) if other.name != variable.name);
        let known: foldhash::HashSet<_> = self
            .mentions
            .iter()
            .filter(|it| is_accounted_for(&it.symbol))
            .map(|it| (it.source, it.span.start))
            .collect();
        let files = (0..).map(FileId).zip(self.project.texts(&self.sources));
        let mut words =
            files.flat_map(|(file, (_, text))| occurrences_of(&variable.name, text).map(move |at| (file, at as u32)));
        let (file, at) = words.find(|word| !known.contains(word))?;
        let (line, file) = (self.lines()[file.0 as usize].position(at).line, self.name(file));
        Some(RenameError::PossibleKey { name: variable.name.to_string(), file: file.to_owned(), line })
    }
}

fn uses_whole_dictionary(node: &Node) -> bool {
    fn search(expression: &Expression, found: &mut bool) {
        let is_it = |subject: &Expression| matches!(subject.kind, ExpressionKind::Dictionary);
        let is_key = |key: &Expression| key.as_text().is_some();
        match &expression.kind {
            ExpressionKind::Dictionary => *found = true,
            ExpressionKind::Attribute(subject, _) if is_it(subject) => {}
            ExpressionKind::Index(subject, key) if is_it(subject) && is_key(key) => {}
            ExpressionKind::Method(subject, _, given)
                if is_it(subject) && given.positional.first().is_some_and(is_key) =>
            {
                given.positional.iter().for_each(|argument| search(argument, found));
            }
            _ => expression.each_child(&mut |child| search(child, found)),
        }
    }
    let mut found = node.forks();
    node.each_part(&mut |part| part.each_expression(&mut |expression| search(expression, &mut found)));
    found
}

fn occurrences_of<'t>(word: &'t str, text: &'t str) -> impl Iterator<Item = usize> {
    let is_word_character = |character: char| character.is_alphanumeric() || character == '_';
    let stands_alone = move |&at: &usize| {
        !text[..at].ends_with(is_word_character) && !text[at + word.len()..].starts_with(is_word_character)
    };
    text.match_indices(word).map(|(at, _)| at).filter(stands_alone)
}
