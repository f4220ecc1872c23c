//! The variables that count as set although a run may lack them. Reading one is no finding, but it can raise an error,
//! and a handler is then reached with fewer locals.

use foldhash::HashSet;

use super::usage::Namespace;
use crate::ir::{NodeKind, Project};

#[derive(Default)]
pub(super) struct Doubts<'a> {
    /// Those with no default, which stay absent.
    optional_inputs: HashSet<&'a str>,
    /// What a script writes, an element holds or a sibling has done by now is taken on trust.
    any_key: bool,
}

impl<'a> Doubts<'a> {
    pub fn of(project: &'a Project) -> Doubts<'a> {
        let mut doubts = Doubts::default();
        for node in project.files.iter().flat_map(|file| &file.nodes) {
            match &node.kind {
                NodeKind::Start { input, .. } => {
                    let optional = input.iter().filter(|key| !key.required && !key.has_default());
                    doubts.optional_inputs.extend(optional.map(|key| key.name.text.as_str()));
                }
                NodeKind::Script(_) | NodeKind::Parallel { .. } | NodeKind::ParallelContext { .. } => {
                    doubts.any_key = true;
                }
                _ => {}
            }
        }
        doubts
    }

    pub fn cover(&self, namespace: Namespace, name: &str) -> bool {
        match namespace {
            Namespace::Local(_) => false,
            Namespace::Dictionary => self.any_key || self.optional_inputs.contains(name),
            Namespace::Session | Namespace::Inherited => self.any_key,
            // An earlier turn may have failed half way through seeding them.
            Namespace::Agent(_) | Namespace::Conversation => true,
        }
    }
}
