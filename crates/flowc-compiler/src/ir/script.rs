//! The IR of a `script` node, with what its JavaScript reads and writes.

use std::sync::Arc;

use ecow::EcoString;
use foldhash::HashSet;

use crate::document::OwnedScalar;
use crate::scripts::summary::{Action, MemberUse, Shape, Store};
use crate::span::{Name, Span};
use crate::syntax::{Field, Scope};

pub(crate) struct Script {
    pub source: ScriptSource,
    pub pairs: Vec<(Name, Field)>,
    pub writes: Option<Vec<Name>>,
    /// What the module and its imports do. It is `None` if no parser has summarised all of them.
    pub effects: Option<Arc<ScriptEffects>>,
}

pub(crate) enum ScriptSource {
    File(Name),
    Code(OwnedScalar),
    /// Neither `file` nor `code` could be read. The error has been reported.
    Invalid,
}

/// The [summary](crate::scripts::summary) of a module and its imports. All its spans and ranges are those of the IR.
#[derive(Default)]
pub(crate) struct ScriptEffects {
    pub reads: Vec<ScriptRead>,
    pub writes: Vec<ScriptWrite>,
    pub reads_any_key: Vec<Store>,
    pub writes_any_key: Vec<Store>,
    pub operations: Vec<ScriptOperation>,
    pub changes_values: bool,
    pub added_properties: Vec<EcoString>,
    pub can_throw: bool,
    pub tests_any_key: bool,
    pub alternative_keys: Vec<Vec<Name>>,
    /// The spans of all the `alternative_keys`.
    pub alternative_spans: HashSet<Span>,
    /// Each undefined name, with the names that are defined in its place.
    pub undefined_names: Vec<(Name, Vec<String>)>,
    pub members: Vec<MemberUse>,
    pub returns: Shape,
}

pub(crate) struct ScriptOperation {
    pub store: Store,
    pub key: Name,
    pub path: Vec<Option<Name>>,
    pub action: Action,
}

impl ScriptOperation {
    /// Whether the operation may change its value in place.
    pub fn is_change(&self) -> bool {
        matches!(self.action, Action::Assign { .. } | Action::Insert(_) | Action::Rearrange | Action::Escape)
    }
}

pub(crate) struct ScriptRead {
    pub store: Store,
    pub key: Name,
    /// The properties that the script follows inside the value. `None` stands for any element of an array.
    pub path: Vec<Option<Name>>,
    /// Whether a missing key does no harm, or the read is in an imported file, which may serve other flows too.
    pub is_guarded: bool,
    pub is_conditional: bool,
}

pub(crate) struct ScriptWrite {
    pub scope: Scope,
    pub key: Name,
    pub value: Shape,
}

impl ScriptRead {
    /// Returns the scope of the key, or `None` if it is a prop.
    pub fn scope(&self) -> Option<Scope> {
        match self.store {
            Store::Dictionary => Some(Scope::Dictionary),
            Store::Session => Some(Scope::Session),
            Store::Props => None,
        }
    }
}

impl Script {
    /// Whether the script's text shows every key that it may set in this store.
    pub fn shows_all_writes(&self, store: Store) -> bool {
        self.effects.as_ref().is_some_and(|effects| !effects.writes_any_key.contains(&store))
    }

    /// Whether the script may set keys of the dictionary that neither its text nor its `writes` names.
    pub fn may_write_any_key(&self) -> bool {
        self.writes.is_none() && !self.shows_all_writes(Store::Dictionary)
    }

    /// Whether the script may set keys of the session that its text does not name.
    pub fn may_write_any_session_key(&self) -> bool {
        // A script reaches the session only through a module that it imports.
        let imports_nothing = matches!(&self.source, ScriptSource::Code(code) if !code.text.contains("import"));
        !imports_nothing && !self.shows_all_writes(Store::Session)
    }
}
