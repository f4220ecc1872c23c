//! The findings that the passes create, and the report that collects them.
//!
//! A [`Finding`] has only byte spans, so it is cheap to create and a parser can do so without knowing its file. The
//! [`Report`] pairs each with its file. At the end it sorts them, removes duplicates and computes lines and columns, so
//! the output does not depend on the order in which the passes ran.

use ecow::EcoString;

use super::lines::Lines;
use super::{Code, Details, Diagnostic, Location, Severity};
use crate::ir::NodeId;
use crate::span::{FileId, Span};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Finding {
    pub code: Code,
    pub span: Span,
    pub message: String,
    pub help: Option<String>,
    /// The words under the span. They start as those of the code.
    pub caption: &'static str,
    pub labels: Vec<Label>,
    pub fix: Option<Box<Fix>>,
    /// The node for which the finding holds, if it may not hold for another node that shares the same text.
    pub node: Option<NodeId>,
}

/// A related location that helps to explain a finding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Label {
    /// The file of the span. `None` means the finding's own file.
    pub file: Option<FileId>,
    pub span: Span,
    pub text: String,
}

/// A quick fix: an edit to the finding's file that removes its cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Fix {
    pub title: String,
    pub span: Span,
    pub replacement: String,
}

impl Finding {
    pub fn new(code: Code, span: Span, message: impl Into<String>) -> Finding {
        let (message, caption) = (message.into(), code.caption());
        Finding { code, span, message, help: None, caption, labels: Vec::new(), fix: None, node: None }
    }

    pub fn caption(self, caption: &'static str) -> Finding {
        Finding { caption, ..self }
    }

    pub fn help(mut self, text: impl Into<String>) -> Finding {
        self.help = Some(text.into());
        self
    }

    pub fn label(mut self, span: Span, text: impl Into<String>) -> Finding {
        self.labels.push(Label { file: None, span, text: text.into() });
        self
    }

    pub fn label_in(mut self, file: FileId, span: Span, text: impl Into<String>) -> Finding {
        self.labels.push(Label { file: Some(file), span, text: text.into() });
        self
    }

    /// Suggests `word` as a replacement for the finding's whole span, both as help and as a quick fix.
    pub fn did_you_mean(self, word: &str) -> Finding {
        let span = self.span;
        self.help(format!("did you mean `{word}`?")).fix(format!("change to `{word}`"), span, word)
    }

    pub fn fix(mut self, title: impl Into<String>, span: Span, replacement: impl Into<String>) -> Finding {
        self.fix = Some(Box::new(Fix { title: title.into(), span, replacement: replacement.into() }));
        self
    }
}

/// The limit on the number of errors, and separately of warnings. Nobody reads more, and each takes memory.
const MAX_FINDINGS: usize = 100_000;

/// How many other places a finding points to.
pub(crate) const MAX_LABELS: usize = 4;

#[derive(Default)]
pub(crate) struct Report {
    pub(super) findings: Vec<(FileId, Finding)>,
    errors: usize,
    warnings: usize,
}

impl Report {
    /// Adds findings without filtering them. The caller uses `File::allows` to leave out those that the author has
    /// silenced.
    pub fn add(&mut self, file: FileId, findings: impl IntoIterator<Item = Finding>) {
        for finding in findings {
            let count = if finding.code.severity() == Severity::Error { &mut self.errors } else { &mut self.warnings };
            *count += 1;
            if *count <= MAX_FINDINGS {
                self.findings.push((file, finding));
            }
        }
    }

    /// Adds findings that depend on the node, such as those about the variables that are set when it runs.
    pub fn add_at(&mut self, file: FileId, node: NodeId, findings: impl IntoIterator<Item = Finding>) {
        self.add(file, findings.into_iter().map(|finding| Finding { node: Some(node), ..finding }));
    }

    /// Text that should have been an expression is of the wrong type wherever it is used. Those uses become labels of
    /// the finding about the text, which becomes an error if one of them is. The findings must be sorted.
    fn merge_mismatches_into_causes(&mut self) {
        let is_cause = |finding: &Finding| matches!(finding.code, Code::StoredAsText | Code::ForeignNotation);
        let causes = self.findings.iter().enumerate().filter(|(_, (_, finding))| is_cause(finding));
        let causes = Vec::from_iter(causes.map(|(at, (file, finding))| (*file, finding.span, at)));
        let mut is_merged = vec![false; self.findings.len()];
        for (at, is_merged) in is_merged.iter_mut().enumerate() {
            let (file, finding) = &self.findings[at];
            let is_mismatch =
                matches!(finding.code, Code::TypeMismatch | Code::LikelyTypeMismatch | Code::TextComparedWithNumber);
            let cause = finding.labels.iter().filter(|_| is_mismatch).find_map(|label| {
                let place = (label.file.unwrap_or(*file), label.span.start);
                let next = causes.get(causes.partition_point(|&(file, span, _)| (file, span.start) < place));
                next.filter(|&&(file, span, _)| file == place.0 && label.span.contains(span))
            });
            let Some(&(.., cause)) = cause else { continue };
            let (label, code) =
                (Label { file: Some(*file), span: finding.span, text: finding.message.clone() }, finding.code);
            let cause = &mut self.findings[cause].1;
            cause.labels.extend((cause.labels.len() < MAX_LABELS).then_some(label));
            if code == Code::TypeMismatch {
                cause.code = code;
            }
            *is_merged = true;
        }
        let mut is_merged = is_merged.into_iter();
        self.findings.retain(|_| is_merged.next() == Some(false));
    }

    /// Returns the diagnostics, sorted by file and position. `files` gives the name and text of each file, in `FileId`
    /// order.
    pub fn finish<'a>(mut self, files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Vec<Diagnostic> {
        fn order((file, finding): &(FileId, Finding)) -> impl Ord + '_ {
            (file, finding.span, finding.code, &finding.message)
        }
        self.findings.sort_by(|a, b| order(a).cmp(&order(b)));
        // An error under a YAML anchor is found again at every alias.
        self.findings.dedup_by(|a, b| order(a) == order(b));
        // Text that is not evaluated may also be invalid for its field. That is one mistake, and the error is enough.
        self.findings.dedup_by(|(file, finding), (earlier_file, earlier)| {
            // A key that is a template is never set, but the template is the cause.
            if (&*file, finding.span, finding.code, earlier.code)
                == (earlier_file, earlier.span, Code::StoredAsText, Code::NeverSet)
            {
                std::mem::swap(finding, earlier);
                return true;
            }
            matches!(finding.code, Code::StoredAsText | Code::ForeignNotation)
                && matches!(earlier.code, Code::TypeMismatch | Code::InvalidValue | Code::InvalidName)
                && file == earlier_file
                && earlier.span.contains(finding.span)
        });

        self.merge_mismatches_into_causes();

        let mut files: Vec<_> =
            files.into_iter().map(|(name, text)| (EcoString::from(name), Lines::new(text))).collect();
        let diagnose = |(file, finding): (FileId, Finding)| {
            let end = files[file.0 as usize].1.position(finding.span.end);
            let mut location = |file: FileId, span: Span| {
                let (name, lines) = &mut files[file.0 as usize];
                Location { file: name.clone(), span, start: lines.position(span.start) }
            };
            let Finding { code, span, message, help, caption, labels, fix, .. } = finding;
            let labels = labels.into_iter().map(|label| (location(label.file.unwrap_or(file), label.span), label.text));
            let labels = labels.collect();
            Diagnostic(Box::new(Details {
                code,
                message,
                help,
                location: location(file, span),
                end,
                caption,
                labels,
                fix,
            }))
        };
        self.findings.into_iter().map(diagnose).collect()
    }
}
