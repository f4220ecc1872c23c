//! Presents types to the editor, to `flowc vars` and to migrations.

use std::fmt;

use flowc_vm::{Object, Value};

use super::kinds::Kinds;
use super::lattice::Type;
use crate::diagnostic::excerpt;
use crate::model::Shape;

impl Type {
    /// Returns the type as plain data, without anything that is only assumed.
    pub fn shape(&self) -> Shape {
        if self.kinds == Kinds::NONE || self.is_assumed() {
            return Shape::default();
        }
        let samples: [Value; 6] =
            [Value::NULL, true.into(), 0.into(), "".into(), Vec::new().into(), Object::new().into()];
        let excluded = samples.iter().filter(|sample| !self.may_be(Kinds::of(sample)));
        Shape {
            excluded: excluded.map(Value::description).collect(),
            description: self.kinds.to_string(),
            choices: self
                .choices()
                .filter(|it| it.is_declared)
                .map(|choices| choices.values.to_vec())
                .unwrap_or_default(),
            is_integer: self.may_be(Kinds::NUMBER) && self.is_integer(),
            constraints: self.constraints().map(|constraints| Box::new(constraints.1.clone())),
            item: Some(self.array_item())
                .filter(|item| item.is_known() && !item.is_assumed())
                .map(|item| Box::new(item.shape())),
            members: self.properties().iter().map(|(name, part)| (name.to_string(), part.shape())).collect(),
        }
    }

    fn write(&self, out: &mut fmt::Formatter<'_>, levels: usize) -> fmt::Result {
        /// How many values of an enum, or keys of an object, are shown.
        const MAX_SHOWN: usize = 8;
        let inner = |part: Type| fmt::from_fn(move |out| part.write(out, levels - 1));
        let listed = |items: &mut dyn Iterator<Item = String>, separator| {
            let mut items: Vec<_> = items.take(MAX_SHOWN + 1).collect();
            items.iter_mut().skip(MAX_SHOWN).for_each(|extra| *extra = "…".into());
            items.join(separator)
        };
        if !self.is_known() || self.kinds == Kinds::ANY.without(Kinds::NULL) {
            return out.write_str("any");
        }
        let mut names = Vec::new();
        match self.choices().filter(|choices| choices.is_declared && choices.possible().next().is_some()) {
            Some(choices) => names.push(listed(
                &mut choices.possible().map(|choice| excerpt(&choice.to_json().unwrap_or_default()).into()),
                " | ",
            )),
            None => names.extend(
                [(Kinds::TEXT, "string"), (Kinds::NUMBER, if self.is_integer() { "integer" } else { "number" })]
                    .into_iter()
                    .filter(|(kind, _)| self.may_be(*kind))
                    .map(|(_, name)| name.to_owned()),
            ),
        }
        names.extend(self.may_be(Kinds::BOOLEAN).then(|| "boolean".into()));
        names.extend(self.may_be(Kinds::ARRAY).then(|| match self.array_item() {
            item if levels > 0 && item.is_known() => format!("array<{}>", inner(item)),
            _ => "array".into(),
        }));
        names.extend(self.may_be(Kinds::OBJECT).then(|| match self.properties() {
            keys if levels > 0 && !keys.is_empty() => {
                format!(
                    "{{{}}}",
                    listed(
                        &mut keys.iter().map(|(key, part)| format!("{}: {}", excerpt(key), inner(part.clone()))),
                        ", "
                    )
                )
            }
            _ => "object".into(),
        }));
        names.extend(self.may_be(Kinds::NULL).then(|| "null".into()));
        out.write_str(&names.join(" | "))
    }
}

/// Formats the type with the names that `dataType` uses, as in `array<{name: string, age: number | null}>`.
impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(out, 2)
    }
}
