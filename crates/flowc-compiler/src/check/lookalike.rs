//! Decides whether a flow means a [`Lookalike`] as text, and words the finding if it does not.
//!
//! The dataflow check has already found that the lookalike's names have a value. The rules here need only the IR. They
//! recognise a stored pattern that the flow fills in itself, and a prompt that talks about the fields of its data.

use foldhash::{HashMap, HashSet};

use crate::diagnostic::{Code, Finding, excerpt};
use crate::ir::{Node, NodeKind, Operation, Part, Project, ScriptSource};
use crate::span::Span;
use crate::syntax::lookalike::{Lookalike, Notation};
use crate::syntax::{Expression, ExpressionKind, FieldKind, Placeholder, Scope, Slot, is_identifier};

/// What a project searches for with `replace`, `re.sub` and the like.
#[derive(Default)]
pub(super) struct Patterns {
    /// The searched texts, without backslashes.
    texts: HashSet<String>,
    /// Whether something may fill in a placeholder of any name.
    has_general: bool,
}

impl Patterns {
    pub fn of(project: &Project) -> Patterns {
        let mut patterns = Patterns::default();
        for node in project.files.iter().flat_map(|file| &file.nodes) {
            node.each_part(&mut |part| part.each_expression(&mut |expression| patterns.add(expression, false)));
            if let NodeKind::Script(script) = &node.kind
                && let ScriptSource::Code(code) = &script.source
            {
                let mut calls = code.text.split(".replace").skip(1);
                patterns.has_general |=
                    calls.any(|call| call.split([',', '\n']).next().is_some_and(|searched| searched.contains('{')));
            }
        }
        patterns
    }

    fn add(&mut self, expression: &Expression, is_searched: bool) {
        let searched = match &expression.kind {
            ExpressionKind::Method(_, name, arguments) | ExpressionKind::Call(name, arguments) => {
                self.has_general |= name.text == "format" && matches!(expression.kind, ExpressionKind::Method(..));
                let searches = matches!(name.text.as_str(), "replace" | "split") || name.text.starts_with("re.");
                arguments.positional.first().filter(|_| searches)
            }
            _ => None,
        };
        if let Some(text) = expression.as_text().filter(|text| is_searched && text.contains(['{', '$', '%'])) {
            let text = text.replace('\\', "");
            let name = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
            self.has_general |= text.starts_with('{') && !name.is_some_and(|name| name.split('.').all(is_identifier));
            self.texts.insert(text);
        }
        expression.each_child(&mut |child| {
            self.add(child, is_searched || searched.is_some_and(|searched| std::ptr::eq(searched, child)));
        });
    }
}

/// What the rules need to know about the node that has a lookalike.
pub(super) struct NodeFacts<'a> {
    node: &'a Node,
    /// The variables that the node sets, each with the offset of the first value that can read it.
    writes: HashMap<(Scope, &'a str), u32>,
    /// The span from the first of the node's static variables to the last.
    statics: Span,
    /// The variables and keys that an agent's prompts contain whole.
    shown: HashSet<&'a str>,
    /// The values of a script's pairs that give it paths to look up itself.
    paths: Vec<Span>,
}

impl<'a> NodeFacts<'a> {
    pub fn of(node: &'a Node) -> NodeFacts<'a> {
        let (mut writes, mut shown, mut paths) = (HashMap::default(), HashSet::default(), Vec::new());
        let mut write = |scope, name: &'a str, offset: u32| _ = writes.entry((scope, name)).or_insert(offset);
        node.extract.iter().for_each(|variable| write(Scope::Local, &variable.name.text, u32::MAX));
        node.each_operation(&mut |operation| {
            if let Operation::Assign(place, value) = operation {
                let (scope, name) = place.variable();
                write(scope, &name.text, value.span.end);
            }
        });
        match &node.kind {
            NodeKind::Script(script) => {
                let names_paths = |key: &str| matches!(key, "path" | "paths" | "ref" | "refs" | "watch");
                paths
                    .extend(script.pairs.iter().filter(|(key, _)| names_paths(&key.text)).map(|(_, value)| value.span));
            }
            NodeKind::Agent(_) => node.each_part(&mut |part| {
                if let Part::Field(field) = part {
                    field.each_leaf(&mut |leaf| {
                        if let FieldKind::Placeholder(Placeholder::Slot(Slot::Dictionary(keys))) = &leaf.kind {
                            shown.extend(keys.last().map(|key| key.text.as_str()));
                        }
                    });
                }
                part.each_expression(&mut |expression| add_shown(expression, &mut shown));
            }),
            _ => {}
        }
        let values = node.static_variables.iter().map(|each| each.value.span);
        let statics = values.reduce(|a, b| Span { start: a.start.min(b.start), end: a.end.max(b.end) });
        NodeFacts { node, writes, statics: statics.unwrap_or_default(), shown, paths }
    }

    /// Whether the node itself sets a variable before it evaluates the field that has the lookalike.
    pub fn sets_before(&self, scope: Scope, name: &str, lookalike: &Lookalike) -> bool {
        let offset = self.writes.get(&(scope, name));
        if !self.statics.contains(lookalike.span) {
            return offset.is_some_and(|&offset| offset <= lookalike.span.start);
        }
        offset.is_some() || scope == Scope::Local && name == "result" && self.node.service().is_some()
    }

    /// Whether the lookalike is probably meant as text, or is reported by another check.
    pub fn explains(&self, lookalike: &Lookalike, patterns: &Patterns) -> bool {
        use NodeKind::{Agent, Ask, Assignment, Fail, Http, Say, Script};
        let (kind, is_static) = (&self.node.kind, self.statics.contains(lookalike.span));
        let variable = lookalike.reads.first().map(|read| read.as_str()).filter(|read| !read.contains('.'));
        match lookalike.notation {
            Notation::Bare if lookalike.is_whole && self.paths.iter().any(|pair| pair.contains(lookalike.span)) => true,
            // A prompt may describe the fields of its answer, or of an object that it contains.
            Notation::Bare => {
                matches!(kind, Agent(_))
                    && !lookalike.is_whole
                    && variable.is_some_and(|name| name == "result" || self.shown.contains(name))
            }
            // The check of `pairs` reports a whole value in single braces.
            Notation::SingleBraces
                if lookalike.is_whole && !is_static && matches!(kind, Assignment { .. } | Script(_)) =>
            {
                true
            }
            Notation::SingleBraces | Notation::Foreign => {
                let is_sent = !is_static && matches!(kind, Say { .. } | Ask { .. } | Fail { .. } | Agent(_) | Http(_));
                !is_sent
                    && (patterns.texts.contains(lookalike.written.as_str())
                        || patterns.has_general && variable.is_some())
            }
            Notation::Unclosed | Notation::ExtraDollar | Notation::Jinja => false,
        }
    }
}

/// Adds the variables and keys that an expression uses whole, as opposed to reading one of their properties.
fn add_shown<'a>(expression: &'a Expression, shown: &mut HashSet<&'a str>) {
    match &expression.kind {
        ExpressionKind::Variable(name) | ExpressionKind::Attribute(_, name) => _ = shown.insert(&name.text),
        _ => expression.each_child(&mut |child| add_shown(child, shown)),
    }
}

pub(super) fn code(lookalike: &Lookalike) -> Code {
    match lookalike.notation {
        Notation::Bare | Notation::SingleBraces | Notation::Unclosed => Code::StoredAsText,
        Notation::Foreign | Notation::ExtraDollar | Notation::Jinja => Code::ForeignNotation,
    }
}

/// Creates the finding. `key` is a name in the lookalike that is a key of the dictionary, and not a variable.
pub(super) fn finding(lookalike: &Lookalike, key: Option<&str>) -> Finding {
    let Lookalike { notation, inner, span, .. } = lookalike;
    let (written, is_path) = (excerpt(&lookalike.written), inner.split('.').all(is_identifier));
    let message = match notation {
        Notation::Bare => format!("`{written}` is kept as text, because it has no braces around it"),
        Notation::SingleBraces => format!("`{written}` is kept as text: single braces in text are not evaluated"),
        Notation::Unclosed => format!("`{written}` is kept as text, because it is never closed"),
        Notation::Foreign | Notation::Jinja => format!("`{written}` is kept as text: it is not a placeholder in flowc"),
        Notation::ExtraDollar => format!("this `$` is kept as text before the value of `{}`", excerpt(inner)),
    };
    let finding = Finding::new(code(lookalike), *span, message);
    let meant = match key {
        _ if *notation == Notation::ExtraDollar => {
            return finding.help("an expression is `{{ … }}`, with no `$` before it");
        }
        Some(_) if is_path => format!("${{dictionary.{inner}}}"),
        Some(key) => {
            return finding.help(format!("to compute it, use double braces, and write `dictionary.{key}` for `{key}`"));
        }
        None if is_path
            && (inner.starts_with("session.")
                || *notation != Notation::SingleBraces && inner.starts_with("dictionary.")) =>
        {
            format!("${{{inner}}}")
        }
        None => format!("{{{{ {inner} }}}}"),
    };
    let finding = finding.help(format!("for its value, write `{}`", excerpt(&meant)));
    match lookalike.gap.as_ref().map(|gap| gap.fill(&meant)) {
        Some((span, replacement)) => finding.fix(format!("write `{}`", excerpt(&meant)), span, replacement),
        None => finding,
    }
}
