//! Text for a person, a model or a server in which `{name}` stands where `{{ name }}` was meant.

use super::analysis::Analysis;
use super::analysis::Quantifier::EveryPath;
use super::gather::Model;
use super::paths::Point;
use super::usage::{Namespace, Site, VariableId};
use crate::diagnostic::{Code, Finding, Report, excerpt};
use crate::ir::NodeKind;
use crate::span::Name;

/// A path in single braces that begins with a name that the flow knows.
pub(super) struct Unfilled<'a> {
    site: Site,
    point: Point,
    path: &'a Name,
    /// The local and the dictionary key that it may mean. With neither, it has a value everywhere.
    variables: [Option<VariableId>; 2],
}

impl<'a> Unfilled<'a> {
    pub fn of(model: &mut Model<'a>, site: Site, point: Point, path: &'a Name) -> Option<Unfilled<'a>> {
        use NodeKind::{Agent, Ask, Fail, Http, Say};
        // Text that is only stored may be a pattern for `.replace(…)`.
        let is_sent = matches!(model.node(site).kind, Say { .. } | Ask { .. } | Fail { .. } | Agent(_) | Http(_));
        if !is_sent || model.allows(site, Code::StoredAsText) {
            return None;
        }
        let (root, rest) = path.text.split_once('.').unwrap_or((&path.text, ""));
        let is_store =
            matches!(root, "dictionary" | "session" | "agent" | "conv" | "const" | "sys") && !rest.is_empty();
        if is_store || model.declared[site.file.0 as usize].has(root) {
            return Some(Unfilled { site, point, path, variables: [None; 2] });
        }
        let variables = [Namespace::Local(site.file), Namespace::Dictionary].map(|home| model.usage.follow(home, root));
        variables.iter().any(Option::is_some).then_some(Unfilled { site, point, path, variables })
    }
}

pub(super) fn check(model: &Model, report: &mut Report) {
    let mut analyses = [None, None];
    for &Unfilled { site, point, path, variables } in &model.unfilled {
        // A prompt may show the form of an answer with the very names that the answer is to fill.
        let set = variables.into_iter().zip(&mut analyses).find_map(|(variable, analysis)| {
            let namespace = model.usage.variable(variable?).namespace;
            let analysis = analysis.get_or_insert_with(|| Analysis::of(model, namespace.store()));
            analysis.is_set(variable?, point, EveryPath).then_some(namespace)
        });
        let written = excerpt(&path.text);
        let meant = match set {
            Some(Namespace::Dictionary) => format!("${{dictionary.{written}}}"),
            None if variables != [None; 2] => continue,
            _ => format!("{{{{ {written} }}}}"),
        };
        let message = format!("`{{{written}}}` is sent as it is written: single braces in text fill nothing in");
        let finding =
            Finding::new(Code::StoredAsText, path.span, message).help(format!("for its value, write `{meant}`"));
        let is_whole = written == path.text.as_str();
        report.add(
            site.file,
            [if is_whole { finding.fix(format!("write `{meant}`"), path.span, meant) } else { finding }],
        );
    }
}
