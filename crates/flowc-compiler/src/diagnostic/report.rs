//! Gathers the findings of every pass, and gives them out in order.

use ecow::EcoString;

use super::lines::Lines;
use super::{Details, Diagnostic, Finding, Place, Severity};
use crate::ir::FileId;
use crate::span::Span;

/// Of errors, and of warnings. Nobody reads more, and each takes memory.
const MOST_FINDINGS: usize = 100_000;

#[derive(Default)]
pub(crate) struct Report {
    findings: Vec<(FileId, Finding)>,
    errors: usize,
    warnings: usize,
}

impl Report {
    /// Adds findings as they are; `File::allows` says whether the author has silenced one.
    pub fn add(&mut self, file: FileId, findings: impl IntoIterator<Item = Finding>) {
        for finding in findings {
            let count = if finding.code.severity() == Severity::Error { &mut self.errors } else { &mut self.warnings };
            *count += 1;
            if *count <= MOST_FINDINGS {
                self.findings.push((file, finding));
            }
        }
    }

    /// The diagnostics by file and place. `files` has the name and text of each file, in `FileId` order.
    pub fn finish<'a>(mut self, files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Vec<Diagnostic> {
        fn order((file, finding): &(FileId, Finding)) -> impl Ord + '_ {
            (file, finding.span, finding.code, &finding.message)
        }
        self.findings.sort_by(|a, b| order(a).cmp(&order(b)));
        // A mistake under an anchor is met again at every alias.
        self.findings.dedup_by(|a, b| order(a) == order(b));

        let mut files: Vec<_> =
            files.into_iter().map(|(name, text)| (EcoString::from(name), Lines::new(text))).collect();
        let diagnose = |(file, finding): (FileId, Finding)| {
            let end = files[file.0 as usize].1.position(finding.span.end);
            let mut place = |file: FileId, span: Span| {
                let (name, lines) = &mut files[file.0 as usize];
                Place { file: name.clone(), span, start: lines.position(span.start) }
            };
            let Finding { code, span, message, help, labels, fix } = finding;
            let labels = labels.into_iter().map(|label| (place(label.file.unwrap_or(file), label.span), label.text));
            let labels = labels.collect();
            Diagnostic(Box::new(Details { code, message, help, place: place(file, span), end, labels, fix }))
        };
        self.findings.into_iter().map(diagnose).collect()
    }
}
