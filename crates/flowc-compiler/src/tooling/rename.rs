//! Renames a node, an entry or a variable, or says why that would change what the project does.

use std::cell::LazyCell;
use std::ops::Range;

use super::cursor::spot_at;
use super::index::{Index, Mention, Place, Symbol, Variable};
use super::mend::line_at;
use crate::diagnostic::{Code, Severity, excerpt};
use crate::document::{self, Document, quoted};
use crate::ir::NodeKind;
use crate::span::Name;
use crate::syntax::is_identifier;
use crate::{Diagnostic, Sources, check};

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
        if let Symbol::Variable(variable) = &subject.symbol {
            self.unseen_use(&Variable { name: new.into(), ..variable.clone() }).map_or(Ok(()), Err)?;
        }
        let mut mentions: Vec<_> = self.mentions_of(&subject.symbol).collect();
        mentions.dedup_by_key(|mention| (mention.file, mention.span));
        let mut edits = Vec::new();
        for mentions in mentions.chunk_by(|one, other| one.file == other.file) {
            let (file, text) = (self.name(mentions[0].file), self.text(mentions[0].file));
            let document = LazyCell::new(|| document::parse(file, text, &mut Vec::new()));
            for mention in mentions {
                edits.push((Place { file, span: mention.span.range() }, new.to_owned()));
                let kept = self.extracted_by_name(mention).and_then(|old| path_to_keep(document.as_ref()?, text, old));
                edits.extend(kept.map(|(at, field)| (Place { file, span: at..at }, field)));
            }
        }
        self.check_result(&edits, subject, new).map(|()| edits)
    }

    fn subject(&self, file: &str, offset: usize) -> Result<&Mention, String> {
        let subject = self.mention_at(file, offset).ok_or("there is no node, entry or variable here")?;
        let name = self.text(subject.file).get(subject.span.range()).unwrap_or_default();
        if let Symbol::Variable(variable) = &subject.symbol {
            self.unseen_use(variable).map_or(Ok(()), Err)?;
        }
        match self.mentions_of(&subject.symbol).find(|mention| !mention.is_spelled) {
            Some(odd) => {
                let line = self.lines()[odd.file.0 as usize].position(odd.span.start).line;
                Err(format!("{}:{line} means `{name}` but does not spell it so", self.name(odd.file)))
            }
            None => Ok(subject),
        }
    }

    /// The name, if this declares an extracted variable that is looked for under it.
    fn extracted_by_name(&self, mention: &Mention) -> Option<&Name> {
        let node = self.project.file(mention.file).node(mention.node?);
        let variable = node.extract.iter().find(|variable| variable.name.span == mention.span)?;
        (variable.json_path.is_none() && !matches!(node.kind, NodeKind::Ask { .. })).then_some(&variable.name)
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

/// Where to insert the `jsonPath` that keeps a declaration looking under its old name, and its text.
fn path_to_keep(document: &Document<'_>, text: &str, old: &Name) -> Option<(usize, String)> {
    let spot = spot_at(document.root(), old.span.range().start)?;
    let mut declarations = spot.node?.1.get("extract")?.as_list()?;
    let map = declarations.find(|map| map.get("name").is_some_and(|name| name.span() == spot.scalar.span()))?;
    let (key, _) = map.as_map()?.find(|(key, _)| key.text() == "name")?;
    let (start, path) = (key.scalar().span().range().start, format!("$.{}", old.text));
    let field = match text[start..].starts_with('"') {
        true => format!("\"jsonPath\": {}", quoted(&path)),
        false => format!("jsonPath: {path}"),
    };
    if text[map.span().range()].starts_with('{') {
        return Some((spot.scalar.span().range().end, format!(", {field}")));
    }
    let line = line_at(text, start);
    let line_break = if text[line.end..].starts_with("\r\n") { "\r\n" } else { "\n" };
    Some((line.end, format!("{line_break}{}{field}", " ".repeat(start - line.start))))
}
