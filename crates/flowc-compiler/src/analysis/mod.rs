//! The typed IR: a project together with everything that the compiler knows about its values.
//!
//! ```text
//! IR ─ cfg ─▶ control-flow graph ─ types ─ clones ─ assignment ─▶ TypedIr
//! ```
//!
//! [`TypedIr::of`] builds the [control-flow graph](crate::cfg), and runs two analyses on it with one [`engine`].
//! [`types`] infers the type of each expression and write, with whether the value may be null and which keys it has.
//! [`assignment`] works out which variables are set at each point. It comes second, because the types rule out some
//! paths and tell with which keys [`clones`] start.
//!
//! The checks, the editor, migrations and the code generator all read the result, and none of them works these facts
//! out again. A project with errors has a typed IR too.
//!
//! The facts hold for runs that start at a root and raise no error that has a finding. The host can start any entry,
//! so the code generator must not rely on a type or on a variable being set without a check at run time.

pub(crate) mod assignment;
mod clones;
pub(crate) mod engine;
mod types;

use self::assignment::{Assigned, Solutions};
use self::engine::Budget;
use self::types::Types;
pub(crate) use self::types::{Cause, Gap, GapKind, Keys, Kinds, Origin, Problem, Type, check_defaults};
use crate::Sources;
use crate::cfg::{Cfg, Point, VariableId};
use crate::ir::{Project, Site};
use crate::span::Span;
use crate::syntax::{Field, FieldKind};

pub(crate) struct TypedIr<'p> {
    pub cfg: Cfg<'p>,
    types: Types,
    /// The steps that start clones whose elements may have any keys.
    pub open_clones: Vec<u32>,
    optimistic: Solutions,
    known: Solutions,
}

impl<'p> TypedIr<'p> {
    pub fn of(project: &'p Project, sources: &Sources) -> TypedIr<'p> {
        TypedIr::new(project, sources, false, Budget::DEFAULT)
    }

    /// Works like [`Self::of`], but keeps what [`Self::variable_at`] needs.
    pub fn for_editor(project: &'p Project, sources: &Sources) -> TypedIr<'p> {
        TypedIr::new(project, sources, true, Budget::DEFAULT)
    }

    fn new(project: &'p Project, sources: &Sources, keeps_states: bool, budget: Budget) -> TypedIr<'p> {
        let mut cfg = Cfg::of(project);
        let mut types = Types::of(&cfg, sources, keeps_states, budget);
        let open_clones = clones::add_element_keys(&mut cfg, &mut types);
        let (optimistic, known) = (Solutions::optimistic(), Solutions::default());
        TypedIr { cfg, types, open_clones, optimistic, known }
    }

    /// Says which variables are set, on the assumption that unknown code sets whatever is needed.
    pub fn assigned(&self) -> Assigned<'_> {
        self.assigned_by(&self.optimistic)
    }

    /// Says which variables are set by the writes that the project shows.
    pub fn known_assigned(&self) -> Assigned<'_> {
        self.assigned_by(&self.known)
    }

    pub fn assigned_by<'t>(&'t self, solutions: &'t Solutions) -> Assigned<'t> {
        Assigned { cfg: &self.cfg, dead_steps: &self.types.dead_steps, solutions }
    }

    /// Returns the type of the expression, the field or the name of a variable that has this span in a node.
    ///
    /// Literals are not recorded, and neither is code that no run evaluates.
    pub fn type_at(&self, site: Site, span: Span) -> Option<&Type> {
        self.types.at(&self.cfg, site, span)
    }

    pub fn type_of_field(&self, site: Site, field: &Field) -> Type {
        match &field.kind {
            FieldKind::Constant(value) => Type::of(value),
            _ => self.type_at(site, field.span).cloned().unwrap_or(Type::ANY),
        }
    }

    /// Returns the type that the variable of a write has afterwards.
    pub fn type_written(&self, write: usize) -> &Type {
        &self.types.writes[write]
    }

    /// Returns the type that a variable has at a point, if the paths to that point tell it.
    pub fn variable_at(&self, variable: VariableId, point: Point) -> Option<Type> {
        self.types.state_at(point)?.variables(self.cfg.usage.variable(variable).store()).get(variable)
    }

    /// Whether an analysis ran out of its budget, so that mistakes may go unreported.
    pub fn is_incomplete(&self) -> bool {
        self.types.is_incomplete || !self.assigned().is_solved()
    }

    /// Returns the operations that do not fit their types, each with its node.
    pub fn problems(&self) -> impl Iterator<Item = (Site, &Problem)> {
        self.types.problems.iter().flat_map(|(&step, problems)| {
            let site = self.cfg.sites[self.cfg.step(step).from as usize];
            problems.iter().filter_map(move |problem| Some((site?, problem)))
        })
    }
}
