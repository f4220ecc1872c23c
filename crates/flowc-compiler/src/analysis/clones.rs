//! Adds to the control-flow graph the keys with which each clone starts.
//!
//! A clone's dictionary is an element of a collection, so its keys are known only when the type of that collection is.
//! If the flow has built the elements or declared their properties, a clone has those keys and no others. Otherwise it
//! may have any.

use super::types::{Cause, Keys, Type, Types};
use crate::cfg::{Cfg, Effect, Entrance, Namespace, Store, Write, WriteKind, Written};

/// Returns the steps into the clones that may have any keys.
pub(super) fn add_element_keys(cfg: &mut Cfg<'_>, types: &mut Types) -> Vec<u32> {
    let mut open = Vec::new();
    for index in 0..cfg.steps.len() as u32 {
        let step = cfg.step(index);
        let (Some(Effect::Passes(Entrance::Clone(..))), Some(site)) =
            (cfg.effects(step).first(), cfg.sites[step.from as usize])
        else {
            continue;
        };
        let (mut effects, point) = (cfg.effects(step).to_vec(), step.to);
        let element = types.clone_elements.remove(&index).unwrap_or(Type::ANY);
        for (name, _) in element.properties() {
            let value = element.property(name);
            // The write stands where the key is declared, or else at the node that starts the clones.
            let declaration = value.origin.filter(|it| it.cause == Cause::Declared && it.file == site.file);
            let span = declaration.map_or(cfg.node(site).id.span, |origin| origin.span);
            let variable = cfg.usage.intern(Namespace::Dictionary, name.to_string());
            let write =
                Write { variable, site, point, span, kind: WriteKind::Whole, value: Written::Initial, keys: &[] };
            effects.push(Effect::Sets(cfg.usage.add_write(write)));
            types.writes.push(value);
        }
        let is_declared = element.origin.is_some_and(|origin| origin.cause == Cause::Declared);
        if cfg.has_unknown_paths || !(element.keys() == Keys::All || element.keys() == Keys::Expected && is_declared) {
            effects.push(Effect::SetsAnything(Store::Dictionary));
            open.push(index);
        }
        let first = cfg.effects.len() as u32;
        cfg.effects.extend(effects);
        cfg.steps[index as usize].effects = first..cfg.effects.len() as u32;
    }
    open
}
