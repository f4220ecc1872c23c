//! Unit tests of the parsers.
//!
//! Most tests are tables. `accepts` compares a text's syntax tree with an s-expression, and `rejects` checks the code,
//! the span and the wording of its one error.

mod conditions;
mod expressions;
mod json_paths;
mod limits;
mod print;
mod templates;

use super::{FieldKind, Parser};
use crate::diagnostic::{Code, Finding};
use crate::document::Scalar;
use crate::span::Span;
use print::Printer;

#[derive(Clone, Copy, Debug)]
enum Kind {
    Template,
    Dynamic,
    Condition,
    Reference,
    Target,
    /// The text is put between `{{ ` and ` }}`.
    Expression,
}

struct Outcome {
    text: String,
    tree: String,
    spans: Vec<Span>,
    findings: Vec<Finding>,
}

thread_local! {
    static PARSER: Parser = Parser::new();
}

fn parse(kind: Kind, text: &str) -> Outcome {
    let text = if matches!(kind, Kind::Expression) { format!("{{{{ {text} }}}}") } else { text.to_owned() };
    let scalar = Scalar::plain(&text);
    let (mut printer, mut findings) = (Printer::default(), Vec::new());
    let tree = PARSER.with(|parser| match kind {
        Kind::Template => Some(printer.field(&parser.template(&scalar, &mut findings))),
        Kind::Dynamic => Some(printer.field(&parser.dynamic(&scalar, &mut findings))),
        Kind::Condition => Some(printer.condition(&parser.condition(&scalar, &mut findings))),
        Kind::Reference => parser.reference(&scalar, &mut findings).map(|reference| printer.slot(&reference.slot)),
        Kind::Target => parser.target(&scalar, &mut findings).map(|target| printer.target(&target)),
        Kind::Expression => match parser.template(&scalar, &mut findings).kind {
            FieldKind::Expression(expression) => Some(printer.expression(&expression)),
            _ => None,
        },
    });
    Outcome { tree: tree.unwrap_or("invalid".into()), spans: printer.spans, findings, text: text.clone() }
}

impl Outcome {
    fn at(&self, span: Span) -> &str {
        &self.text[span.start as usize..span.end as usize]
    }

    /// Formats each finding as ``Code `source`: message; help``.
    fn report(&self) -> Vec<String> {
        let line = |finding: &Finding| {
            let help = finding.help.as_deref().unwrap_or_default();
            format!("{:?} `{}`: {}; {help}", finding.code, self.at(finding.span), finding.message)
        };
        self.findings.iter().map(line).collect()
    }
}

/// Asserts that each text parses to its tree, with no finding.
#[track_caller]
fn accepts(kind: Kind, cases: &[(&str, &str)]) {
    let wrong = cases.iter().filter_map(|&(text, tree)| {
        let outcome = parse(kind, text);
        (outcome.tree != tree || !outcome.findings.is_empty())
            .then(|| format!("{text}\n  wanted {tree}\n  got    {} {:?}\n", outcome.tree, outcome.report()))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}

/// Asserts that each text has exactly one finding, that it points at the given source text, and that its message or
/// help contains the given words.
#[track_caller]
fn rejects(kind: Kind, code: Code, cases: &[(&str, &str, &str)]) {
    let wrong = cases.iter().filter_map(|&(text, source, words)| {
        let outcome = parse(kind, text);
        let report = outcome.report();
        let fits =
            matches!(&report[..], [line] if line.starts_with(&format!("{code:?} `{source}`: ")) && line.contains(words));
        (!fits).then(|| format!("{text}\n  wanted `{source}`: {words}\n  got    {} {report:?}\n", outcome.tree))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}
