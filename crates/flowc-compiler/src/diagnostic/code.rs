//! The codes that identify each kind of finding.
//!
//! Each row of the table gives a code's name, its severity and the caption that is printed under the source. The names
//! are part of the language: flow files list them in `allow`, and tools match on them. A new code also needs an entry
//! in spec/reference/findings.md.

use super::Severity;

macro_rules! codes {
    ($($variant:ident $name:literal $severity:ident $caption:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) enum Code {
            $($variant,)*
        }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$variant,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Code::$variant => $name,)*
                }
            }

            pub fn severity(self) -> Severity {
                match self {
                    $(Code::$variant => Severity::$severity,)*
                }
            }

            /// Returns the short text that is printed under the finding's span.
            pub fn caption(self) -> &'static str {
                match self {
                    $(Code::$variant => $caption,)*
                }
            }
        }
    };
}

codes! {
    Syntax "syntax" Error "here",
    DuplicateKey "duplicate-key" Error "written again here",
    UnknownField "unknown-field" Error "unknown field",
    MissingField "missing-field" Error "incomplete",
    InvalidValue "invalid-value" Error "not allowed here",
    UnknownNode "unknown-node" Error "not found",
    UnknownFlow "unknown-flow" Error "not found",
    DuplicateEntry "duplicate-entry" Error "defined again here",
    ArgumentMismatch "argument-mismatch" Error "does not match the parameters",
    BareReference "bare-reference" Error "not a placeholder",
    InvalidReference "invalid-reference" Error "this reference",
    InvalidName "invalid-name" Error "this name",
    ReservedName "reserved-name" Error "reserved",
    DuplicateName "duplicate-name" Error "already in use",
    ReadOnly "read-only" Error "cannot be set",
    UnsetVariable "unset-variable" Error "has no value here",
    GlobalScope "global-scope" Error "not available in a global node",
    CircularReference "circular-reference" Error "part of the cycle",
    LoopRestarts "loop-restarts" Error "goes back to the first element",
    ExcOutsideHandler "exc-outside-handler" Error "there may be no error here",
    TypeMismatch "type-mismatch" Error "wrong type",
    SecretOrigin "secret-origin" Error "decides where the secret goes",
    Limit "limit" Error "the limit is exceeded here",
    EmptyPlaceholder "empty-placeholder" Warning "always empty",
    NeverSet "never-set" Warning "never set",
    MaybeUnset "maybe-unset" Warning "may have no value here",
    MaybeNull "maybe-null" Warning "may be null here",
    NeverRead "never-read" Warning "nothing reads this",
    StaleValue "stale-value" Warning "may be left over from an earlier pass",
    LikelyTypeMismatch "likely-type-mismatch" Warning "wrong type",
    TextComparedWithNumber "text-compared-with-number" Warning "this comparison",
    ImpossibleComparison "impossible-comparison" Warning "does not test what it seems to",
    StoredAsText "stored-as-text" Warning "not computed",
    ForeignNotation "foreign-notation" Warning "has no special meaning here",
    CutByComment "cut-by-comment" Warning "dropped as a comment",
    FlatKey "flat-key" Warning "taken as typed",
    SessionRace "session-race" Warning "the last write wins",
    DictionaryGrowth "dictionary-growth" Warning "copies its own earlier result",
    NumberSpelling "number-spelling" Warning "read as a number",
    AmbiguousModel "ambiguous-model" Warning "may not name the model that is meant",
    AmbiguousSecret "ambiguous-secret" Warning "sent as it is written",
    EntryAsTool "entry-as-tool" Warning "names a tool of the host",
    UnknownTool "unknown-tool" Warning "leads to no tool",
    ToolArguments "tool-arguments" Warning "does not fit the tool's schema",
    FileAsText "file-as-text" Warning "sent as base64 text",
    Unreachable "unreachable" Warning "never runs",
    UnwiredOutput "unwired-output" Warning "the flow ends here",
    LoopNeverRepeats "loop-never-repeats" Warning "at most one iteration",
    IncompleteCheck "incomplete-check" Warning "the project begins here",
}

impl Code {
    pub fn from_name(name: &str) -> Option<Code> {
        Code::ALL.iter().copied().find(|code| code.name() == name)
    }
}
