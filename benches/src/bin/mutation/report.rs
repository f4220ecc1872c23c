//! Checks the mutants, and reports the results as Markdown.
//!
//! A mutant is *caught* if it has a finding that its original lacks. Findings are compared without their positions,
//! which a mutation may shift.

use std::fmt::{self, Display, Formatter};

use flowc_compiler::Diagnostic;

use crate::corpus::Project;
use crate::mutant::{Kind, Mutant};

#[derive(Default)]
pub struct Report {
    projects: usize,
    outcomes: Vec<Outcome>,
    /// The findings of the unchanged projects.
    pub false_alarms: Vec<String>,
}

struct Outcome {
    kind: Kind,
    has_scripts: bool,
    /// The place of the mistake, and the text before and after it was planted.
    description: String,
    new_findings: Vec<String>,
    is_on_line: bool,
}

impl Report {
    pub fn add(&mut self, project: &Project, mutants: &[Mutant<'_>]) {
        let show = |finding: &Diagnostic| {
            format!("{}/{}:{}: {}: {}", project.name, finding.file(), finding.line(), finding.code(), finding.message())
        };
        let original = project.check(None);
        let has_scripts = project.has_node("script");
        self.projects += 1;
        self.false_alarms.extend(original.iter().map(show));
        for mutant in mutants {
            let (file, mutated) = (&mutant.file().name, mutant.apply());
            let mut findings = project.check(Some((file, &mutated.text)));
            for old in &original {
                if let Some(at) = findings.iter().position(|new| is_same(old, new)) {
                    findings.remove(at);
                }
            }
            let lines = mutated.line_numbers();
            let (before, after) = (one_line(mutant.edit.0.lines().text()), one_line(mutated.changed_text()));
            let (span, replacement) = &mutant.edit;
            let after =
                if replacement.is_empty() { format!("{after}\n  deleted: {}", one_line(span.text())) } else { after };
            self.outcomes.push(Outcome {
                kind: mutant.kind,
                has_scripts,
                description: format!("{}/{file}:{}\n  - {before}\n  + {after}", project.name, lines.start),
                new_findings: findings.iter().map(show).collect(),
                is_on_line: findings.iter().any(|finding| finding.file() == file && lines.contains(&finding.line())),
            });
        }
    }

    /// Lists the mutants whose number of new findings passes a test, by kind.
    pub fn list(&self, title: &str, is_listed: impl Fn(usize) -> bool) -> String {
        let mut listed: Vec<_> = self.outcomes.iter().filter(|outcome| is_listed(outcome.new_findings.len())).collect();
        listed.sort_by_key(|outcome| outcome.kind);
        let mut text = format!("{title}: {}\n", listed.len());
        for outcome in listed {
            text += &format!("\n[{}] {}\n", outcome.kind.title(), outcome.description);
            text.extend(outcome.new_findings.iter().map(|finding| format!("    {finding}\n")));
        }
        text
    }

    fn row(&self, formatter: &mut Formatter<'_>, title: &str, is_counted: impl Fn(&Outcome) -> bool) -> fmt::Result {
        let counted = || self.outcomes.iter().filter(|outcome| is_counted(outcome));
        let planted = counted().count();
        let caught = counted().filter(|outcome| !outcome.new_findings.is_empty()).count();
        let recall = percent(caught, planted);
        let single = percent(counted().filter(|outcome| outcome.new_findings.len() == 1).count(), caught);
        let on_line = percent(counted().filter(|outcome| outcome.is_on_line).count(), caught);
        writeln!(formatter, "| {title} | {planted} | {caught} | {recall} | {single} | {on_line} |")
    }
}

/// A message may name the nodes of a path, which a mutation can change. So only its start is compared, up to the end
/// of the first name in backticks.
fn is_same(old: &Diagnostic, new: &Diagnostic) -> bool {
    let subject = |finding: &Diagnostic| finding.message().split('`').take(2).collect::<String>();
    old.code() == new.code() && old.file() == new.file() && subject(old) == subject(new)
}

fn one_line(text: &str) -> String {
    text.lines().map(str::trim).collect::<Vec<_>>().join(" ⏎ ")
}

/// Rounds down, so that a figure never overstates.
fn percent(part: usize, whole: usize) -> String {
    (100 * part).checked_div(whole).map_or("–".to_owned(), |percent| format!("{percent}%"))
}

impl Display for Report {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "| Mistake | Planted | Caught | Recall | One finding | On its line |")?;
        writeln!(formatter, "|---|--:|--:|--:|--:|--:|")?;
        for &kind in Kind::ALL {
            self.row(formatter, kind.title(), |outcome| outcome.kind == kind)?;
        }
        self.row(formatter, "**All projects**", |_| true)?;
        self.row(formatter, "**Projects with scripts**", |outcome| outcome.has_scripts)?;
        writeln!(formatter, "\nFalse alarms in the {} unchanged projects: {}", self.projects, self.false_alarms.len())?;
        self.false_alarms.iter().try_for_each(|finding| writeln!(formatter, "- {finding}"))
    }
}
