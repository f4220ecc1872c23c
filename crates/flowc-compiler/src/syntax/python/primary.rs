//! Builds primary expressions: a name or atom, followed by attributes, calls and subscripts.
//!
//! The reserved prefixes are resolved here. `agent.x`, `conv.x`, `const.x`, `sys.query` and `command.id` look like
//! attributes, but each becomes a node kind of its own, and a prefix alone is an error. A `key=` argument is also
//! rewritten here, because the language has no function values.

use std::iter::Peekable;

use flowc_vm::bytecode::Form;

use super::builder::{Builder, Children, Node};
use crate::diagnostic::{Code, Finding, suggest};
use crate::span::{Name, Span};
use crate::syntax::expression_tree::{Arguments, ContextName, Expression, ExpressionKind, takes_key};
use crate::syntax::signature;
use crate::syntax::source::{Parsed, syntax_error};
use crate::syntax::tree::Scope;

pub(super) enum Head {
    Name(Name),
    Atom(Node),
}

pub(super) struct Suffix {
    pub span: Span,
    /// The height of the deepest expression in the suffix.
    pub height: usize,
    pub kind: SuffixKind,
}

impl Suffix {
    pub fn member(name: Name) -> Suffix {
        Suffix { span: name.span, height: 0, kind: SuffixKind::Member(name) }
    }
}

pub(super) enum SuffixKind {
    Member(Name),
    Call(Arguments),
    Index(Box<Expression>),
    Slice(Box<[Option<Expression>; 3]>),
}

type Suffixes = Peekable<std::vec::IntoIter<Suffix>>;

const SYS: [(&str, ContextName); 5] = [
    ("query", ContextName::Query),
    ("files", ContextName::Files),
    ("sessionId", ContextName::SessionId),
    ("parentSessionId", ContextName::ParentSessionId),
    ("requestId", ContextName::RequestId),
];

const COMMAND: [(&str, ContextName); 4] = [
    ("id", ContextName::CommandId),
    ("type", ContextName::CommandType),
    ("attempt", ContextName::CommandAttempt),
    ("key", ContextName::CommandKey),
];

const SCOPES: [(&str, Scope); 5] = [
    ("local", Scope::Local),
    ("agent", Scope::Agent),
    ("conv", Scope::Conversation),
    ("dictionary", Scope::Dictionary),
    ("session", Scope::Session),
];

impl Builder {
    pub fn primary(&mut self, head: Head, suffixes: Vec<Suffix>) -> Node {
        let mut suffixes = suffixes.into_iter().peekable();
        let mut subject = match head {
            Head::Atom(node) => node,
            Head::Name(name) => {
                let span = name.span;
                self.resolve(name, &mut suffixes).unwrap_or_else(|finding| self.reject(span, *finding))
            }
        };
        while let Some(Suffix { span, height, kind }) = suffixes.next() {
            let whole = subject.span().to(span);
            let below = |children: &mut Children, subject: Node, height: usize| {
                children.height = height;
                children.boxed(subject)
            };
            subject = match kind {
                SuffixKind::Member(name) => match call(&mut suffixes) {
                    Some((arguments, span, height)) => self.node(whole.to(span), |children| {
                        ExpressionKind::Method(below(children, subject, height), name, arguments)
                    }),
                    None => self.node(whole, |children| ExpressionKind::Attribute(children.boxed(subject), name)),
                },
                SuffixKind::Index(index) => {
                    self.node(whole, |children| ExpressionKind::Index(below(children, subject, height), index))
                }
                SuffixKind::Slice(bounds) => {
                    self.node(whole, |children| ExpressionKind::Slice(below(children, subject, height), bounds))
                }
                SuffixKind::Call(_) if matches!(subject.expression.kind, ExpressionKind::Lambda(..)) => {
                    self.reject(whole, super::misplaced_lambda(subject.span()))
                }
                SuffixKind::Call(_) => {
                    self.reject(whole, syntax_error(whole, "only a function or a method can be called, by its name"))
                }
            };
        }
        subject
    }

    /// Resolves the name at the start of a primary expression, and consumes the suffixes that are part of it.
    fn resolve(&mut self, name: Name, suffixes: &mut Suffixes) -> Parsed<Node> {
        let root = name.text.as_str();
        match root {
            "dictionary" => return Ok(Node::leaf(name.span, ExpressionKind::Dictionary)),
            "session" => return Ok(Node::leaf(name.span, ExpressionKind::Session)),
            "agent" | "conv" | "const" | "sys" | "command" => {}
            _ => return Ok(self.variable_or_call(name, suffixes)),
        }
        let Some(Suffix { kind: SuffixKind::Member(member), .. }) = suffixes.next() else {
            let example = match root {
                "sys" => "query",
                "command" => "id",
                _ => "name",
            };
            let finding = syntax_error(name.span, format!("`{root}` is a reserved prefix, not a value"));
            return Err(finding.help(format!("read one of its names, as in `{root}.{example}`")).into());
        };
        let span = name.span.to(member.span);
        if root == "sys" && member.text == "exists" {
            return self.exists(span, call(suffixes));
        }
        let written = member.text.clone();
        let kind = match root {
            "agent" => ExpressionKind::Agent(member),
            "conv" => ExpressionKind::Conversation(member),
            "const" => ExpressionKind::Const(member),
            "sys" => ExpressionKind::Context(context(root, &member, &SYS, &["exists"])?),
            _ => ExpressionKind::Context(context(root, &member, &COMMAND, &[])?),
        };
        if let Some((_, arguments, _)) = call(suffixes) {
            let finding = syntax_error(span.to(arguments), format!("`{root}.{written}` is a value, not a function"));
            return Err(Box::new(match root {
                "agent" | "conv" => {
                    finding.help(format!("for a default, write `{root}.x if sys.exists('{root}', 'x') else 0`"))
                }
                _ => finding.help("leave out the parentheses"),
            }));
        }
        Ok(Node::leaf(span, kind))
    }

    fn variable_or_call(&mut self, mut name: Name, suffixes: &mut Suffixes) -> Node {
        // `json` is not reserved, so `json.get(…)` is a method of a variable. Near misses such as `json.parse` become
        // calls, so that the check of function names can suggest the right one.
        if name.text == "json"
            && let Some(Suffix { kind: SuffixKind::Member(member), .. }) = suffixes.peek()
            && matches!(member.text.as_str(), "dumps" | "loads" | "dump" | "load" | "parse" | "stringify")
        {
            let (json, member) = (name.span, member.clone());
            suffixes.next();
            if !matches!(suffixes.peek(), Some(Suffix { kind: SuffixKind::Call(_), .. })) {
                let subject = Node::leaf(json, ExpressionKind::Variable(name));
                return self
                    .node(json.to(member.span), |children| ExpressionKind::Attribute(children.boxed(subject), member));
            }
            name = Name { text: ecow::eco_format!("json.{}", member.text), span: json.to(member.span) };
        }
        match call(suffixes) {
            Some((mut arguments, span, height)) => self.node(name.span.to(span), |children| {
                children.height = height;
                if takes_key(&name.text) {
                    arguments
                        .keywords
                        .iter_mut()
                        .filter(|(name, _)| name.text == "key")
                        .for_each(|(_, key)| apply_to_item(key));
                }
                ExpressionKind::Call(name, arguments)
            }),
            None => Node::leaf(name.span, ExpressionKind::Variable(name)),
        }
    }

    fn exists(&mut self, span: Span, call: Option<(Arguments, Span, usize)>) -> Parsed<Node> {
        let usage = |span: Span| {
            let finding = syntax_error(span, "`sys.exists` takes a scope and a name");
            finding.help("write it as in `sys.exists('conv', 'visits')`")
        };
        let (arguments, end, height) = call.ok_or_else(|| usage(span))?;
        let span = span.to(end);
        let (Ok([scope, name]), true) = (<[_; 2]>::try_from(arguments.positional), arguments.keywords.is_empty())
        else {
            return Err(usage(span).into());
        };
        let written = scope.as_text();
        let Some(&(_, scope)) = SCOPES.iter().find(|(known, _)| Some(*known) == written) else {
            let message = "the scope is one of 'local', 'agent', 'conv', 'dictionary' and 'session', written in quotes";
            let finding = Finding::new(Code::InvalidValue, scope.span, message);
            return Err(Box::new(match written.and_then(|written| suggest(written, SCOPES.map(|(known, _)| known))) {
                Some(meant) => finding.help(format!("did you mean `'{meant}'`?")),
                None => finding,
            }));
        };
        Ok(self.node(span, |children| ExpressionKind::Exists(scope, children.boxed(Node { expression: name, height }))))
    }
}

/// Rewrites the function that `key=` names as a call on the item: `len` becomes `len(item)`, `str.lower` becomes
/// `item.lower()`, and `scores.get` becomes `scores.get(item)`.
fn apply_to_item(key: &mut Expression) {
    let item = Expression { span: key.span, kind: ExpressionKind::KeyItem };
    let on = |item| Arguments { positional: vec![item], keywords: Vec::new() };
    key.kind = match std::mem::replace(&mut key.kind, ExpressionKind::Invalid) {
        ExpressionKind::Variable(name) if signature::find(&name.text, Form::Function).is_some() => {
            ExpressionKind::Call(name, on(item))
        }
        ExpressionKind::Attribute(subject, name) if signature::find(&name.text, Form::Method).is_some() => {
            match &subject.kind {
                ExpressionKind::Variable(class) if class.text == "str" => {
                    ExpressionKind::Method(Box::new(item), name, Arguments::default())
                }
                _ => ExpressionKind::Method(subject, name, on(item)),
            }
        }
        ExpressionKind::Attribute(subject, name)
            if let ExpressionKind::Variable(module) = &subject.kind
                && let text = ecow::eco_format!("{}.{}", module.text, name.text)
                && signature::find(&text, Form::Function).is_some() =>
        {
            ExpressionKind::Call(Name { text, span: key.span }, on(item))
        }
        other => other,
    };
}

/// Consumes the next suffix if it is a call, and returns its arguments, span and height.
fn call(suffixes: &mut Suffixes) -> Option<(Arguments, Span, usize)> {
    match suffixes.next_if(|suffix| matches!(suffix.kind, SuffixKind::Call(_)))? {
        Suffix { kind: SuffixKind::Call(arguments), span, height } => Some((arguments, span, height)),
        _ => None,
    }
}

fn context(root: &str, member: &Name, values: &[(&str, ContextName)], functions: &[&str]) -> Parsed<ContextName> {
    if let Some(&(_, name)) = values.iter().find(|(known, _)| member.text == *known) {
        return Ok(name);
    }
    let known: Vec<&str> = values.iter().map(|(known, _)| *known).chain(functions.iter().copied()).collect();
    let finding = Finding::new(Code::UnsetVariable, member.span, format!("`{root}` has no `{}`", member.text));
    Err(Box::new(match suggest(&member.text, known.iter().copied()) {
        Some(meant) => {
            finding.help(format!("did you mean `{root}.{meant}`?")).fix(format!("Write `{meant}`"), member.span, meant)
        }
        None => finding.help(format!("it has `{}`", known.join("`, `"))),
    }))
}

/// Returns the names below `sys` and `command`, such as `sys.query`, for completion and hover.
pub(crate) fn context_names() -> impl Iterator<Item = (String, ContextName)> {
    let below = |(root, names): (&'static str, &'static [(&'static str, ContextName)])| {
        names.iter().map(move |&(name, context)| (format!("{root}.{name}"), context))
    };
    [("sys", &SYS[..]), ("command", &COMMAND[..])].into_iter().flat_map(below)
}
