//! Uses of a variable's name that the analysis does not see, and that a rename would therefore break or clash with.

use super::index::{Index, Symbol, Variable};
use super::variables::VariableKind;
use crate::ir::{FileId, Node, NodeKind, ScriptSource};
use crate::syntax::{Expression, ExpressionKind};

/// Keys that the engine itself reads or writes.
const ENGINE_KEYS: [&str; 6] = ["inheritDictionary", "__callContext", "caller", "result", "error", "value"];

impl Index {
    /// Says where else the variable's name may be in use, if anywhere. A word that may be it is taken to be.
    pub(super) fn unseen_use(&self, variable: &Variable) -> Option<String> {
        let name = variable.name.as_str();
        match variable.kind {
            _ if variable.is_provided() || variable.kind == VariableKind::Dictionary && ENGINE_KEYS.contains(&name) => {
                Some(format!("the engine itself uses `{}`", variable.written()))
            }
            VariableKind::Custom => self.in_other_declaration(variable),
            VariableKind::Session => self.in_script(name),
            VariableKind::Dictionary => self.in_script(name).or_else(|| self.in_whole_dictionary(variable)),
            _ => None,
        }
    }

    fn in_other_declaration(&self, variable: &Variable) -> Option<String> {
        let mut others = (0..).map(FileId).zip(&self.project.files).filter(|(id, _)| variable.owner != Some((*id, 0)));
        let (other, _) = others.find(|(_, file)| file.variables.iter().any(|each| each.name.text == variable.name))?;
        Some(format!(
            "{} also declares `{}`, and so gets the same value from the host",
            self.name(other),
            variable.name
        ))
    }

    fn in_script(&self, name: &str) -> Option<String> {
        let has_it = |code: &str| places_of(name, code).next().is_some();
        let inline = self.project.files.iter().flat_map(|file| &file.nodes).find(|node| match &node.kind {
            NodeKind::Script(script) => matches!(&script.source, ScriptSource::Code(code) if has_it(&code.text)),
            _ => false,
        });
        let in_file =
            || self.sources.scripts().find(|(_, module)| has_it(&module.text)).map(|(file, _)| file.to_owned());
        let script = inline.map(|node| format!("of `{}`", node.id.text)).or_else(in_file)?;
        Some(format!("the script {script} has the word `{name}`, and scripts are not renamed"))
    }

    /// Once a dictionary is used as a value, as a branch's is, its keys may be written or read anywhere.
    fn in_whole_dictionary(&self, variable: &Variable) -> Option<String> {
        let mut nodes = self.project.files.iter().flat_map(|file| &file.nodes);
        nodes.find(|node| uses_whole_dictionary(node))?;
        let is_named_so = |symbol: &Symbol| !matches!(symbol, Symbol::Variable(other) if other.name != variable.name);
        let known: foldhash::HashSet<_> =
            self.mentions.iter().filter(|it| is_named_so(&it.symbol)).map(|it| (it.file, it.span.start)).collect();
        let files = (0..).map(FileId).zip(self.sources.files());
        let mut words =
            files.flat_map(|(file, (_, text))| places_of(&variable.name, text).map(move |at| (file, at as u32)));
        let (file, at) = words.find(|word| !known.contains(word))?;
        let (line, file) = (self.lines()[file.0 as usize].position(at).line, self.name(file));
        Some(format!(
            "`{}` at {file}:{line} may be this key, read from a branch or a copy of the dictionary",
            variable.name
        ))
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
    let mut found = matches!(node.kind, NodeKind::Parallel { .. } | NodeKind::ParallelContext { .. });
    node.each_part(&mut |part| part.each_expression(&mut |expression| search(expression, &mut found)));
    found
}

fn places_of<'t>(word: &'t str, text: &'t str) -> impl Iterator<Item = usize> {
    let is_letter = |letter: char| letter.is_alphanumeric() || letter == '_';
    let stands_alone =
        move |&at: &usize| !text[..at].ends_with(is_letter) && !text[at + word.len()..].starts_with(is_letter);
    text.match_indices(word).map(|(at, _)| at).filter(stands_alone)
}
