//! Checks the members that a script uses of an array, a text or a number, against those that JavaScript defines,
//! and those that it uses of its own objects.

use super::kinds::Kinds;
use super::lattice::Type;
use super::visit::{Operand, Visit};
use crate::diagnostic::{Code, Finding, excerpt};
use crate::scripts::summary::{MemberUse, Owner};
use crate::span::Span;

const OF_EVERY_VALUE: &str = "constructor hasOwnProperty isPrototypeOf propertyIsEnumerable toLocaleString toString \
    valueOf toJSON";

const OF_ARRAYS: &str = "length at concat copyWithin entries every fill filter find findIndex findLast findLastIndex \
    flat flatMap forEach includes indexOf join keys lastIndexOf map pop push reduce reduceRight reverse shift slice \
    some sort splice toReversed toSorted toSpliced unshift values with";

const OF_TEXTS: &str = "length at charAt charCodeAt codePointAt concat endsWith includes indexOf isWellFormed \
    lastIndexOf localeCompare match matchAll normalize padEnd padStart repeat replace replaceAll search slice split \
    startsWith substr substring toLocaleLowerCase toLocaleUpperCase toLowerCase toUpperCase toWellFormed trim trimEnd \
    trimLeft trimRight trimStart anchor big blink bold fixed fontcolor fontsize italics link small strike sub sup";

const OF_NUMBERS: &str = "toExponential toFixed toPrecision";

impl Visit<'_, '_, '_> {
    pub fn check_own_member(&mut self, MemberUse { name, is_call, owner }: &MemberUse) {
        let (name, span) = (name.name.as_str(), Span::of(name.span.clone()));
        match owner {
            Owner::Array => self.check_member(Kinds::ARRAY.into(), name, span, *is_call),
            Owner::Text => self.check_member(Kinds::TEXT.into(), name, span, *is_call),
            Owner::Object(members) => {
                if let Some(meant) = self.inference.suggester.find_typo(name, members.iter().map(String::as_str)) {
                    let finding =
                        Finding::new(Code::NeverSet, span, format!("this object has no key `{}`", excerpt(name)));
                    self.add(finding.help(format!("did you mean `{}`?", excerpt(meant))));
                }
            }
        }
    }

    /// Reports a call of a method that the value lacks, or a read of a property that looks like a typo of a member.
    pub fn check_member(&mut self, value: Type, name: &str, span: Span, is_call: bool) {
        let kinds = [(Kinds::ARRAY, OF_ARRAYS), (Kinds::TEXT, OF_TEXTS), (Kinds::NUMBER, OF_NUMBERS)];
        let Some((kind, own)) = kinds.into_iter().find(|&(kind, _)| value.is(kind)) else { return };
        let members = || own.split(' ').chain(OF_EVERY_VALUE.split(' '));
        if members().any(|member| member == name) {
            return;
        }
        let meant = match is_call {
            true => self.inference.suggester.suggest(name, members()),
            // A script may try a property that only another kind of value has, as in `item.name ?? item`.
            false => self.inference.suggester.find_typo(name, members()),
        };
        let message = format!("{kind} has no {} `{}`", if is_call { "method" } else { "property" }, excerpt(name));
        let finding = match meant {
            Some(meant) => Finding::new(Code::NeverSet, span, message).help(format!("did you mean `{meant}`?")),
            None if is_call => Finding::new(Code::LikelyTypeMismatch, span, message).help("convert the value first"),
            None => return,
        };
        self.report(finding, &[&Operand { span, value }]);
    }
}
