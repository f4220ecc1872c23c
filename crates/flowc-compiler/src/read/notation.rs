//! Looks for forgotten and foreign notation in templates, dynamic fields and the quoted text of conditions.
//!
//! [`lookalike`] finds the candidates in a text. This module adds what the document knows about them: whether they are
//! in literal text, and under which key. A key such as `template` or `sql` says that the text is written for another
//! program, which has its own notation. The remaining candidates go to `File::lookalikes`, because only the checker
//! knows which names have a value. Jinja's tags and a provider's content parts are wrong whatever they name, so they are
//! reported here.

use ecow::EcoString;
use foldhash::HashSet;

use super::Reader;
use crate::diagnostic::{Code, Finding, excerpt};
use crate::document::{Item, Scalar, Style};
use crate::ir::Part;
use crate::span::Span;
use crate::syntax::lookalike::{self, Lookalike, Match, Notation, is_listed, is_word_character};
use crate::syntax::{
    Condition, Expression, ExpressionKind, Field, FieldKind, SYSTEM_VARIABLES, is_identifier, is_root,
};

/// The last words of keys whose text has placeholders or variables of its own.
const PATTERN_KEYS: &str = "template templates tpl pattern patterns format fmt regex expression expr formula code \
    script command cmd sql jq graphql cypher filter where select";
/// The last words of keys whose value is often a dotted name, such as `order.created` or `user.email`.
const NAME_KEYS: &str = "event events type kind topic scope scopes permission permissions action method metric field \
    fields column columns sort by path key channel queue table index file filename host domain";

/// Where in a node's field the value that is being read is.
#[derive(Clone, Copy, Default)]
pub(super) struct Place<'d> {
    /// The nearest key above the value that the author chose. It is empty for the field itself.
    key: &'d str,
    /// How many such keys are above the value.
    depth: usize,
}

impl Place<'_> {
    fn key_ends_in(self, words: &str) -> bool {
        let key = self.key.char_indices().rev().nth(32).map_or(self.key, |(at, _)| &self.key[at..]);
        let key = key.trim_end_matches(|character: char| !character.is_ascii_alphabetic());
        let last = key.rsplit(['_', '-', '.']).next().unwrap_or(key);
        is_listed(words, last) || last.rfind(char::is_uppercase).is_some_and(|at| is_listed(words, &last[at..]))
    }

    /// Whether the text is for a program that has variables of its own, such as a database.
    fn is_for_another_program(self, text: &str) -> bool {
        const OPENINGS: [&str; 10] =
            ["SELECT ", "INSERT ", "UPDATE ", "DELETE ", "MATCH ", "query ", "query(", "mutation ", "mutation(", "#!"];
        self.key_ends_in(PATTERN_KEYS)
            || self.key.starts_with('$')
            || self.key == "_id"
            || OPENINGS.iter().any(|opening| text.starts_with(opening))
            || self.key == "query" && OPENINGS.iter().any(|opening| text.starts_with(&opening.to_lowercase()))
    }
}

impl<'d> Reader<'_, 'd> {
    /// Calls `read` for the value of a key that the author chose.
    pub(super) fn under_key<T>(&mut self, key: &'d str, read: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.place;
        self.place = Place { key, depth: outer.depth + 1 };
        let value = read(self);
        self.place = outer;
        value
    }

    /// Looks for lookalikes in a template or a dynamic field. The field becomes invalid if that prevents further errors.
    pub(super) fn check_notation(&mut self, field: &mut Field, scalar: &Scalar<'_>) {
        if matches!(field.kind, FieldKind::Constant(_)) && self.add_whole_text(scalar) {
            return;
        }
        if may_have_lookalike(field)
            && let Some(tags) = self.add_lookalikes(&[field], scalar)
        {
            self.report_jinja(field, scalar, &tags);
        }
    }

    /// Looks for lookalikes in the quoted text among the operands of a condition.
    pub(super) fn check_condition_notation(&mut self, condition: &Condition, scalar: &Scalar<'_>) {
        let mut operands = Vec::new();
        condition.each_operand(&mut |operand| {
            if let Part::Field(field) = operand
                && may_have_lookalike(field)
            {
                operands.push(field);
            }
        });
        if !operands.is_empty()
            && let Some(tags) = self.add_lookalikes(&operands, scalar)
        {
            self.report(jinja(Code::ForeignNotation, scalar, &tags[0]));
        }
    }

    /// Records the lookalikes in the literal text of `fields`. If there are Jinja tags, it returns those instead.
    fn add_lookalikes(&mut self, fields: &[&Field], scalar: &Scalar<'_>) -> Option<Vec<Match>> {
        let mut literals = smallvec::SmallVec::<[Span; 8]>::new();
        fields.iter().for_each(|field| each_literal(field, &mut |span, _| literals.push(span)));
        let (text, first, mut tags) = (scalar.text(), self.lookalikes.len(), Vec::new());
        let is_foreign = self.place.is_for_another_program(text);
        lookalike::scan(text, &mut |found| {
            let start = scalar.locate(found.range.start..found.range.start + 1).start;
            let literal = literals.get(literals.partition_point(|literal| literal.end <= start));
            if literal.is_none_or(|literal| literal.start > start) {
                return;
            }
            if found.notation == Notation::Jinja {
                tags.extend((!is_foreign).then_some(found));
            } else if let Some(reads) = self.reads_of(&text[found.inner.clone()])
                && (reads.iter().any(|read| read.contains('.')) || !is_foreign && !self.is_explained(text, &found))
            {
                // A quick fix keeps a copy of unquoted text, so only the first few get one.
                let is_repairable =
                    found.is_repairable && (scalar.style() != Style::Plain || self.lookalikes.len() < first + 4);
                self.add_lookalike(scalar, Match { is_repairable, ..found }, reads);
            }
        });
        if tags.is_empty() {
            return None;
        }
        self.lookalikes.truncate(first);
        Some(tags)
    }

    /// Whether a candidate that names no store has a likelier meaning than a variable.
    fn is_explained(&self, text: &str, found: &Match) -> bool {
        const VERBS: &str = "create update delete read write get list new paid sent done start stop cancel";
        if found.notation == Notation::Bare {
            let last = text[found.inner.clone()].rsplit('.').next().unwrap_or_default();
            let is_event = last.ends_with("ed") || is_listed(VERBS, last);
            return self.place.key != last && (is_event || self.place.key_ends_in(NAME_KEYS));
        }
        // Text such as "in the format {name}: {score}" shows a pattern.
        let before = &text[..found.range.start];
        let near = before.char_indices().rev().nth(60).map_or(before, |(at, _)| &before[at..]);
        let sentence = near.rsplit(". ").next().unwrap_or(near);
        ["Format:", "the form ", "this form"].iter().any(|words| sentence.contains(words))
            || (sentence.split(|character| !is_word_character(character)))
                .any(|word| matches!(word, "format" | "template" | "pattern" | "placeholder" | "placeholders"))
    }

    /// Records a text that is a variable's name or an expression with no braces at all, and returns whether it is one.
    fn add_whole_text(&mut self, scalar: &Scalar<'_>) -> bool {
        let (text, Place { key, depth }) = (scalar.text(), self.place);
        // A single word is usually meant as text, even if a variable has that name. `{city: city}` is an exception.
        let repeats_key = depth == 1 && key.strip_suffix(text).is_some_and(|it| it.is_empty() || it.ends_with('.'));
        let is_variable = repeats_key
            || text == "result" && depth <= 1 && !self.place.key_ends_in(NAME_KEYS)
            || SYSTEM_VARIABLES.contains(&text);
        if !(is_variable && is_identifier(text) || lookalike::may_be_expression(text)) {
            return false;
        }
        let is_foreign = self.place.is_for_another_program(text) || self.place.key_ends_in("query condition rule");
        let reads = self
            .reads_of(text)
            .filter(|reads| repeats_key || !is_foreign || reads.iter().any(|read| read.contains('.')));
        let found = Match { notation: Notation::Bare, range: 0..text.len(), inner: 0..text.len(), is_repairable: true };
        reads.map(|reads| self.add_lookalike(scalar, found, reads)).is_some()
    }

    fn add_lookalike(&mut self, scalar: &Scalar<'_>, found: Match, reads: Vec<EcoString>) {
        let text = scalar.text();
        let inner = &text[found.inner];
        self.lookalikes.push(Lookalike {
            notation: found.notation,
            span: scalar.locate(found.range.clone()),
            written: text[found.range.clone()].into(),
            inner: inner.into(),
            reads,
            is_whole: found.range.start == 0 && text[found.range.end..].trim().is_empty(),
            gap: found.is_repairable.then(|| scalar.gap(found.range)).flatten(),
        });
    }

    /// Returns what a path or an expression reads, unless it reads nothing or is neither of the two.
    fn reads_of(&self, text: &str) -> Option<Vec<EcoString>> {
        if text.split('.').all(is_identifier) {
            let mut names = text.split('.');
            let root = names.next()?;
            if root == "session" && text != root {
                // A key of the session may contain dots.
                return Some(vec![text.into()]);
            }
            let length = root.len() + if is_root(root) { 1 + names.next()?.len() } else { 0 };
            return Some(vec![text[..length].into()]);
        }
        let mut errors = Vec::new();
        let field = self.parser.dynamic(&Scalar::plain(&format!("{{ {text} }}")), &mut errors);
        let FieldKind::Expression(expression) = field.kind else { return None };
        // Words such as `name, city` or `items in order` parse too.
        let is_prose = matches!(expression.kind, ExpressionKind::List(_) | ExpressionKind::Variable(_))
            || text.chars().all(|character| is_word_character(character) || character == ' ') && !text.contains(" if ");
        let mut reads = Vec::new();
        expression.each_free_variable(&mut |name| reads.push(name.text.clone()));
        add_store_reads(&expression, &mut reads);
        (errors.is_empty() && !is_prose && !reads.is_empty()).then_some(reads)
    }

    /// Removes the lookalikes that the node's receiver fills in, such as `$id` beside `variables: {id: …}`.
    pub(super) fn remove_bound_lookalikes(&mut self, node: Item<'d>) {
        fn add_keys<'d>(item: Item<'d>, is_binding: bool, keys: &mut HashSet<&'d str>) {
            for (key, value) in item.as_map().into_iter().flatten() {
                const BINDINGS: &str = "variables vars params parameters bindings values substitutions context data";
                keys.extend(is_binding.then(|| key.text()));
                add_keys(value, Place { key: key.text(), depth: 0 }.key_ends_in(BINDINGS), keys);
            }
        }
        if self.lookalikes.iter().all(|it| it.notation == Notation::Bare) {
            return;
        }
        let mut keys = HashSet::default();
        node.as_map().into_iter().flatten().for_each(|(_, field)| add_keys(field, false, &mut keys));
        self.lookalikes.retain(|it| it.notation == Notation::Bare || it.is_whole || !keys.contains(it.inner.as_str()));
    }

    /// Reports the first of a text's Jinja tags. If the text reads a variable that only a tag sets, it cannot compile.
    /// The tag is then the one error, and takes the place of an error for each such read.
    fn report_jinja(&mut self, field: &mut Field, scalar: &Scalar<'_>, tags: &[Match]) {
        let mut bound = HashSet::default();
        for tag in tags {
            let words = scalar.text()[tag.inner.clone()].split('=').next().unwrap_or_default();
            let mut words = words.split(|character| !is_word_character(character)).filter(|word| !word.is_empty());
            if matches!(words.next(), Some("for" | "set" | "with" | "assign")) {
                bound.extend(words.take_while(|&word| word != "in").chain(["loop", "forloop"]));
            }
        }
        let mut reads_bound = false;
        field.each_expression(&mut |expression| {
            expression.each_free_variable(&mut |name| {
                reads_bound |= bound.contains(name.text.as_str()) && !self.is_variable(&name.text);
            });
        });
        if reads_bound {
            field.kind = FieldKind::Invalid;
        }
        self.report(jinja(if reads_bound { Code::Syntax } else { Code::ForeignNotation }, scalar, &tags[0]));
    }

    /// Reports a prompt's `content` that is written as the content parts of a provider's API.
    pub(super) fn check_content_parts(&mut self, content: Item<'d>) {
        const TYPES: &str = "text image image_url input_text input_image input_file input_audio file document";
        let is_part = |part: Item<'_>| match (part.get("type"), part.as_map()) {
            (Some(kind), Some(entries)) => entries.len() > 1 && is_listed(TYPES, kind.text()),
            (None, Some(mut entries)) if entries.len() == 1 => {
                entries.all(|(key, _)| is_listed("inline_data inlineData file_data fileData", key.text()))
            }
            _ => false,
        };
        if content.as_list().map_or_else(|| is_part(content), |mut parts| parts.any(is_part)) {
            let message = "`content` is a template, so these content parts are sent to the model as JSON text";
            let help = "write the text itself in `content`, and give images and other files in `attach`";
            self.report(Finding::new(Code::ForeignNotation, content.span(), message).help(help));
        }
    }
}

fn may_have_lookalike(field: &Field) -> bool {
    let mut found = false;
    each_literal(field, &mut |_, text| found |= lookalike::may_have_lookalike(text));
    found
}

/// Calls `visit` for each piece of literal text in a field that was parsed from one string.
fn each_literal(field: &Field, visit: &mut impl FnMut(Span, &str)) {
    match &field.kind {
        FieldKind::Constant(value) => visit(field.span, value.as_str().unwrap_or_default()),
        FieldKind::Text(parts) | FieldKind::Array(parts) => parts.iter().for_each(|part| each_literal(part, visit)),
        _ => {}
    }
}

fn add_store_reads(expression: &Expression, reads: &mut Vec<EcoString>) {
    use ExpressionKind::*;
    let key_of = |subject: &Expression, key: Option<&str>| match subject.kind {
        Dictionary => Some(format!("dictionary.{}", key?)),
        Session => Some(format!("session.{}", key?)),
        _ => None,
    };
    let read = match &expression.kind {
        Agent(name) => Some(format!("agent.{}", name.text)),
        Conversation(name) => Some(format!("conv.{}", name.text)),
        Const(name) => Some(format!("const.{}", name.text)),
        Context(context) => crate::syntax::context_names().find(|(_, it)| it == context).map(|(name, _)| name),
        Attribute(subject, key) => key_of(subject, Some(&key.text)),
        Index(subject, key) => key_of(subject, key.as_text()),
        Method(subject, _, arguments) => key_of(subject, arguments.positional.first().and_then(Expression::as_text)),
        _ => None,
    };
    reads.extend(read.map(Into::into));
    expression.each_child(&mut |child| add_store_reads(child, reads));
}

fn jinja(code: Code, scalar: &Scalar<'_>, tag: &Match) -> Finding {
    let written = &scalar.text()[tag.range.clone()];
    let (what, help) = match written.split(|character| !is_word_character(character)).find(|word| !word.is_empty()) {
        _ if written.starts_with("{#") => ("comments", "remove it, or write a YAML comment outside the text"),
        Some("for" | "endfor") => {
            ("statements", "repeat with an expression, as in `{{ ', '.join(row.name for row in dictionary.rows) }}`")
        }
        Some("if" | "elif" | "else" | "endif" | "unless" | "case") => {
            ("statements", "choose with an expression, as in `{{ 'Welcome back' if dictionary.vip else '' }}`")
        }
        _ => ("statements", "compute the value in an earlier `var` node, and insert it with `{{ … }}`"),
    };
    let message = format!("a template has no Jinja {what}, so `{}` is only text", excerpt(written));
    Finding::new(code, scalar.locate(tag.range.clone()), message).help(help)
}
