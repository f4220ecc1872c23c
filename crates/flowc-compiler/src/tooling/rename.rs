//! Renames a node, an entry or a variable, or says why that would change what the project does.

use std::ops::Range;

use super::index::{Index, Mention, Place, Symbol, Variable};
use super::variables::VariableKind;
use crate::diagnostic::{Code, Severity, excerpt};
use crate::document::{self, quoted};
use crate::ir::{NodeKind, ScriptSource};
use crate::syntax::is_identifier;
use crate::{Diagnostic, Sources, check};

/// Keys that the engine itself reads or writes.
const ENGINE_KEYS: [&str; 6] = ["inheritDictionary", "__callContext", "caller", "result", "error", "value"];

impl Index {
    /// The name at this place, if it is of something that can be renamed.
    pub fn renamable(&self, file: &str, offset: usize) -> Result<Range<usize>, String> {
        self.subject(file, offset).map(|mention| mention.span.range())
    }

    /// Each place to change, with its new text.
    pub fn rename(&self, file: &str, offset: usize, new: &str) -> Result<Vec<(Place<'_>, String)>, String> {
        let subject = self.subject(file, offset)?;
        let is_variable = matches!(subject.symbol, Symbol::Variable(_));
        let is_plain =
            new.starts_with(char::is_alphanumeric) && new.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
        if !is_identifier(new) && (is_variable || !is_plain) {
            let signs = if is_variable { "`_`" } else { "`_` and `-`" };
            return Err(format!(
                "`{}` cannot be used here; a new name is made of letters, digits and {signs}",
                excerpt(new)
            ));
        }
        if matches!(&subject.symbol, Symbol::Variable(variable) if is_engine_key(variable.kind, new)) {
            return Err(format!("the engine itself uses `dictionary.{new}`"));
        }
        let mut mentions: Vec<_> = self.mentions_of(&subject.symbol).collect();
        mentions.dedup_by_key(|mention| (mention.file, mention.span));
        let edit = |mention: &&Mention| {
            let kept_path =
                self.path_to_keep(mention).map(|(span, text)| (Place { file: self.name(mention.file), span }, text));
            [(Place { file: self.name(mention.file), span: mention.span.range() }, new.to_owned())]
                .into_iter()
                .chain(kept_path)
        };
        let edits: Vec<_> = mentions.iter().flat_map(edit).collect();
        self.check_result(&edits, subject, new).map(|()| edits)
    }

    fn subject(&self, file: &str, offset: usize) -> Result<&Mention, String> {
        let subject = self.mention_at(file, offset).ok_or("there is no node, entry or variable here")?;
        let name = self.text(subject.file).get(subject.span.range()).unwrap_or_default();
        if let Symbol::Variable(variable) = &subject.symbol {
            if variable.is_provided() || is_engine_key(variable.kind, &variable.name) {
                return Err(format!("the engine itself uses `{}`", variable.written()));
            }
            if let Some(script) = self.script_that_names(variable) {
                return Err(format!(
                    "the script {script} also has the word `{name}`, and scripts are not renamed; change both by hand"
                ));
            }
        }
        match self.mentions_of(&subject.symbol).find(|mention| !mention.is_spelled) {
            Some(odd) => {
                let line = self.lines()[odd.file.0 as usize].position(odd.span.start).line;
                Err(format!("{}:{line} means `{name}` but does not spell it so", self.name(odd.file)))
            }
            None => Ok(subject),
        }
    }

    /// Scripts reach the two stores by any means, so a word that may be the key is taken to be.
    fn script_that_names(&self, variable: &Variable) -> Option<String> {
        let names = |code: &str| {
            let is_letter = |letter: char| letter.is_alphanumeric() || letter == '_';
            let is_word = |(at, word): (usize, &str)| {
                !code[..at].ends_with(is_letter) && !code[at + word.len()..].starts_with(is_letter)
            };
            matches!(variable.kind, VariableKind::Dictionary | VariableKind::Session)
                && code.match_indices(&*variable.name).any(is_word)
        };
        let inline = self.project.files.iter().flat_map(|file| &file.nodes).find(|node| {
            matches!(&node.kind, NodeKind::Script(script) if matches!(&script.source, ScriptSource::Code(code) if names(&code.text)))
        });
        let in_file =
            || self.sources.scripts().find(|(_, module)| names(&module.text)).map(|(name, _)| name.to_owned());
        inline.map(|node| format!("of `{}`", node.id.text)).or_else(in_file)
    }

    /// An extracted variable is looked for under its own name, so the old one must become its `jsonPath`.
    fn path_to_keep(&self, mention: &Mention) -> Option<(Range<usize>, String)> {
        let node = self.project.file(mention.file).node(mention.node?);
        let variable = node.extract.iter().find(|variable| variable.name.span == mention.span)?;
        if variable.json_path.is_some() || matches!(node.kind, NodeKind::Ask { .. }) {
            return None;
        }
        let text = self.text(mention.file);
        let document = document::parse(self.name(mention.file), text, &mut Vec::new())?;
        let spot = super::cursor::spot_at(document.root(), mention.span.range().start)?;
        let declarations = spot.node?.1.get("extract")?.as_list()?;
        let map = declarations
            .into_iter()
            .find(|map| map.get("name").is_some_and(|name| name.span() == spot.scalar.span()))?;
        let (key, _) = map.as_map()?.find(|(key, _)| key.text() == "name")?;
        let (start, path) = (key.scalar().span().range().start, format!("$.{}", variable.name.text));
        let field = match &text[map.span().range()] {
            _ if text[start..].starts_with('"') => format!("\"jsonPath\": {}", quoted(&path)),
            _ => format!("jsonPath: {path}"),
        };
        let end = spot.scalar.span().range().end;
        if text[map.span().range()].starts_with('{') {
            return Some((end..end, format!(", {field}")));
        }
        let line = super::mend::line_at(text, start);
        let line_break = if text.contains("\r\n") { "\r\n" } else { "\n" };
        Some((line.end..line.end, format!("{line_break}{}{field}", " ".repeat(start - line.start))))
    }

    /// Tries the edits on a copy. They must cause no error, and every name must still mean what it did.
    fn check_result(&self, edits: &[(Place<'_>, String)], subject: &Mention, new: &str) -> Result<(), String> {
        let errors = |sources: &Sources| -> Vec<Diagnostic> {
            check(sources).into_iter().filter(|finding| finding.severity() == Severity::Error).collect()
        };
        let mut sources = self.sources.clone();
        for (name, text) in self.sources.files().filter(|(name, _)| edits.iter().any(|(place, _)| place.file == *name))
        {
            let (mut text, mut own) =
                (text.to_owned(), edits.iter().filter(|(place, _)| place.file == name).collect::<Vec<_>>());
            own.sort_by_key(|(place, _)| std::cmp::Reverse(place.span.start));
            own.into_iter().for_each(|(place, new)| text.replace_range(place.span.clone(), new));
            sources.add_flow(name, text);
        }
        let after = Index::of(sources);
        let count = |errors: &[Diagnostic], code: &str| errors.iter().filter(|error| error.code() == code).count();
        let now = errors(&after.sources);
        let before = if now.is_empty() { Vec::new() } else { errors(&self.sources) };
        let hides_names =
            |error: &&Diagnostic| [Code::Syntax, Code::Limit].iter().any(|code| code.name() == error.code());
        if let Some(error) = before.iter().find(hides_names) {
            return Err(format!(
                "a mention may be hidden by the error at {}:{}; mend that first",
                error.file(),
                error.line()
            ));
        }
        if let Some(error) = now.iter().find(|error| count(&now, error.code()) > count(&before, error.code())) {
            return Err(format!("that would be an error: {}", error.message()));
        }
        let renamed = match &subject.symbol {
            Symbol::Variable(variable) => Symbol::Variable(Variable { name: new.into(), ..variable.clone() }),
            other => other.clone(),
        };
        let is_same = after.mentions.len() == self.mentions.len()
            && after.mentions_of(&renamed).count() == self.mentions_of(&subject.symbol).count();
        if is_same { Ok(()) } else { Err(format!("`{new}` already means something else where this name is used")) }
    }
}

fn is_engine_key(kind: VariableKind, name: &str) -> bool {
    kind == VariableKind::Dictionary && ENGINE_KEYS.contains(&name)
}
