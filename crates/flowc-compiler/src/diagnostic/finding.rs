//! What a pass reports. A finding knows only byte spans; it becomes a `Diagnostic` once its file is known.

use super::Code;
use crate::ir::FileId;
use crate::span::Span;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Finding {
    pub code: Code,
    pub span: Span,
    pub message: String,
    pub help: Option<String>,
    pub labels: Vec<Label>,
    pub fix: Option<Box<Fix>>,
}

/// Another place that explains a finding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Label {
    /// `None` is the finding's own file.
    pub file: Option<FileId>,
    pub span: Span,
    pub text: String,
}

/// An edit of the finding's file that removes its cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Fix {
    pub title: String,
    pub span: Span,
    pub replacement: String,
}

impl Finding {
    pub fn new(code: Code, span: Span, message: impl Into<String>) -> Finding {
        Finding { code, span, message: message.into(), help: None, labels: Vec::new(), fix: None }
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

    /// Offers `word` in place of all that the finding points at.
    pub fn did_you_mean(self, word: &str) -> Finding {
        let span = self.span;
        self.help(format!("did you mean `{word}`?")).fix(format!("change to `{word}`"), span, word)
    }

    pub fn fix(mut self, title: impl Into<String>, span: Span, replacement: impl Into<String>) -> Finding {
        self.fix = Some(Box::new(Fix { title: title.into(), span, replacement: replacement.into() }));
        self
    }
}
