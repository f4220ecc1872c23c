//! A mutant is a project with one mistake. It is kept as a few edits of one file.

use std::ops::Range;

use crate::source::{File, Span, lines_around};

macro_rules! kinds {
    ($($kind:ident: $title:literal,)*) => {
        /// The kinds of mistake, in the order of the report.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Kind { $($kind),* }

        impl Kind {
            pub const ALL: &[Kind] = &[$(Kind::$kind),*];

            pub fn title(self) -> &'static str {
                match self { $(Kind::$kind => $title),* }
            }
        }
    };
}

kinds! {
    KeyRead: "Misspelt read of a key",
    LocalRead: "Misspelt read of a local",
    SessionRead: "Misspelt read of a session key",
    ConversationRead: "Misspelt read of a `conv.` or `agent.` variable",
    ReadOnlyRead: "Misspelt read of a `const.` or `sys.` name",
    KnownProperty: "Misspelt property of a declared or built object",
    UntypedProperty: "Misspelt property of untyped data",
    WrongScope: "Wrong scope",
    Write: "Misspelt write or declaration",
    ExtractName: "Misspelt name in `extract`",
    ArgumentName: "Misspelt name in `args`",
    PairName: "Misspelt name in a script's `pairs`",
    DeletedWrite: "Deleted write",
    DeletedInput: "Deleted input declaration",
    ScriptRead: "In a script: misspelt read of a key",
    ScriptProp: "In a script: misspelt prop",
    ScriptProperty: "In a script: misspelt property",
    ScriptWrite: "In a script: misspelt write",
    ScriptObjectKey: "In a script: misspelt key of a built object",
    RemovedGuard: "Removed guard",
    RemovedDefault: "Removed `defaultValue`",
    RemovedRequired: "Removed `isRequired`",
    RemovedGet: "Removed `.get` or its default",
    EnumLiteral: "Misspelt enum value",
    QuotedNumber: "Quoted number in a comparison",
    DroppedBraces: "Dropped braces",
    SingleBraces: "Single braces",
    BareDollar: "`$` without braces",
    Jinja: "Jinja",
    TemplateInLiteral: "Template in a literal field",
    ContentParts: "List of content parts",
    Comment: "` #` in unquoted text",
    DeletedEdge: "Deleted edge",
    MisspeltEdge: "Misspelt edge",
    DroppedContinue: "Dropped `.continue`",
    RemovedReset: "Reset removed from a loop, or moved before it",
    FlowName: "Misspelt flow name",
    FieldName: "Misspelt field name",
    FunctionName: "Misspelt function or method",
}

/// Replaces a span with a text.
pub type Edit<'a> = (Span<'a>, String);

pub struct Mutant<'a> {
    pub kind: Kind,
    /// The mistake itself.
    pub edit: Edit<'a>,
    /// Edits elsewhere in the file that come with it, such as the edges that must skip a deleted node.
    pub further_edits: Vec<Edit<'a>>,
}

/// The text of a mutant's file.
pub struct Mutated {
    pub text: String,
    /// The whole lines that hold the mistake.
    lines: Range<usize>,
}

impl<'a> Mutant<'a> {
    pub fn file(&self) -> &'a File {
        self.edit.0.file
    }

    pub fn apply(&self) -> Mutated {
        let (span, replacement) = &self.edit;
        let mut edits: Vec<_> = self.further_edits.iter().chain([&self.edit]).collect();
        edits.sort_by_key(|(span, _)| (span.start, span.end));
        let mut text = self.file().text.clone();
        let mut start = span.start;
        for (edited, new) in edits.into_iter().rev() {
            text.replace_range(edited.start..edited.end, new);
            if edited.start < span.start {
                start = start + new.len() - edited.text().len();
            }
        }
        let lines = lines_around(&text, start..start + replacement.len());
        Mutated { text, lines }
    }
}

impl Mutated {
    pub fn changed_text(&self) -> &str {
        &self.text[self.lines.clone()]
    }

    /// The numbers of the changed lines, counted from 1.
    pub fn line_numbers(&self) -> Range<usize> {
        let first = self.text[..self.lines.start].matches('\n').count() + 1;
        first..first + self.changed_text().matches('\n').count() + 1
    }
}
