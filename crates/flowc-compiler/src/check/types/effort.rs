//! A bound on comparing values with declarations, whose cost is the product of their sizes.

use crate::ir::Variable;

/// Once it is spent, what would have been findings is left to the checks of the run.
pub(super) struct Effort(usize);

impl Default for Effort {
    fn default() -> Self {
        Effort(30_000_000)
    }
}

impl Effort {
    /// False if there is none left.
    pub fn spend(&mut self, cost: impl FnOnce() -> usize) -> bool {
        self.0 = if self.0 > 0 { self.0.saturating_sub(cost()) } else { 0 };
        self.0 > 0
    }

    /// For one look at a variable, without what is inside its properties and items.
    pub fn spend_on(&mut self, variable: &Variable) -> bool {
        let of_text = |text: Option<&str>| 1 + text.map_or(0, |text| text.len() / 32);
        let choices = variable.choices.iter().map(|each| of_text(each.value.as_str()) + of_text(each.label.as_deref()));
        let properties = variable.properties.iter().map(|each| of_text(Some(&each.name.text)));
        self.spend(|| of_text(Some(&variable.name.text)) + choices.chain(properties).sum::<usize>())
    }
}
