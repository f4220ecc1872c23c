//! Works out, when a program is loaded, the quick form of each instruction that has one.

use crate::bytecode::{
    Access, Comparison, DataType, Heights, Image, Op, Operator, Path, Root, Sink, Source, Truthiness, Variable, costs,
};
use crate::value::{Finder, Repr, Value};

pub(crate) struct Plan {
    /// One for each instruction, at the same address.
    pub(super) code: Vec<Quick>,
    /// The steps that each costs. Only one that costs a single step has a quick form.
    pub costs: Vec<u32>,
    /// One for each of the image's keys, at the same index; then those of its paths and its inputs.
    pub finders: Vec<Finder>,
    /// Where the steps of each path begin among the finders.
    pub paths: Vec<usize>,
    /// A finder and a type for each key of an `input`.
    pub(super) inputs: Vec<(u32, DataType)>,
}

/// `pops` is how many operands are on the stack. `accepted` is the [`Comparison::orders`] for which to jump.
#[derive(Clone, Copy)]
#[repr(u8)]
pub(super) enum Quick {
    None,
    Jump {
        target: u32,
    },
    JumpIf {
        truth: Truthiness,
        when: bool,
        pops: u8,
        target: u32,
        subject: Operand,
    },
    CompareInteger {
        accepted: u8,
        pops: u8,
        target: u32,
        subject: Operand,
        integer: i64,
    },
    EqualsShortText {
        when: bool,
        pops: u8,
        target: u32,
        subject: Operand,
        word: u64,
    },
    Compare {
        accepted: u8,
        pops: u8,
        target: u32,
        left: Operand,
        right: Operand,
    },
    Copy {
        from: Operand,
        into: Target,
    },
    CopyConstant {
        index: u32,
        into: Target,
    },
    Pop {
        into: Target,
    },
    ArithmeticInteger {
        operator: Operator,
        pops: u8,
        left: Operand,
        into: Target,
        integer: i64,
    },
    Arithmetic {
        operator: Operator,
        pops: u8,
        left: Operand,
        right: Operand,
        into: Target,
    },
    Next {
        cursor: u32,
        done: u32,
        into: Target,
    },
    Push {
        slot: u32,
        from: Option<Operand>,
    },
    /// A run of [`Plan::inputs`].
    Input {
        first: u32,
        count: u32,
    },
    Parameter {
        data_type: DataType,
        slot: u32,
    },
    /// The arguments already stand in the slots of their parameters.
    Call {
        entry: u32,
        start: u32,
        arguments: u32,
        locals: u32,
    },
    Return {
        from: Option<Operand>,
    },
}

const _: () = assert!(size_of::<Quick>() <= 32);

/// A root, and a run of [`Plan::finders`] to follow from it.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    /// Counted from the call's first local, or [`DICTIONARY`], or [`CONSTANT`].
    pub root: u16,
    /// Whether a missing key gives null.
    pub is_forgiving: bool,
    pub count: u8,
    /// For a constant, its index.
    pub first: u32,
}

pub(super) const DICTIONARY: u16 = u16::MAX;
pub(super) const CONSTANT: u16 = u16::MAX - 1;

#[derive(Clone, Copy)]
pub(super) enum Target {
    Stack,
    Local(u32),
    Key(u32),
}

impl Plan {
    pub fn new(image: &Image, heights: &Heights) -> Plan {
        let finders = image.keys.iter().map(Finder::new).collect();
        let mut plan = Plan {
            code: Vec::with_capacity(image.code.len()),
            costs: costs(image),
            finders,
            paths: Vec::new(),
            inputs: Vec::new(),
        };
        for path in &image.paths {
            plan.paths.push(plan.finders.len());
            plan.finders.extend(path.steps.iter().map(|step| Finder::new(&step.key)));
        }
        for (index, unit) in image.units.iter().enumerate() {
            for address in image.addresses(index) {
                let quick = heights.at(address).filter(|_| plan.costs[address as usize] == 1).and_then(|height| {
                    match &image.code[address as usize] {
                        Op::Input { variables } => plan.input(variables),
                        op => Planner { image, paths: &plan.paths, top: unit.locals.len() + height }.quick(op),
                    }
                });
                plan.code.push(quick.unwrap_or(Quick::None));
            }
        }
        plan
    }

    fn input(&mut self, variables: &[Variable]) -> Option<Quick> {
        let (first, count) = (self.inputs.len().try_into().ok()?, variables.len().try_into().ok()?);
        for variable in variables {
            self.inputs.push((self.finders.len().try_into().ok()?, variable.only_type()?));
            self.finders.push(Finder::new(&variable.name));
        }
        Some(Quick::Input { first, count })
    }

    #[inline(always)]
    pub fn covers(&self, address: u32) -> bool {
        !matches!(self.code.get(address as usize), None | Some(Quick::None))
    }
}

fn register(index: usize) -> Option<u16> {
    u16::try_from(index).ok().filter(|&index| index < CONSTANT)
}

fn path_operand(path: &Path, first: usize) -> Option<Operand> {
    let root = match path.root {
        Root::Dictionary => DICTIONARY,
        Root::Local(slot) => register(slot.0 as usize)?,
        _ => return None,
    };
    let is_forgiving = root == DICTIONARY && path.steps.iter().all(|step| step.access == Access::Placeholder);
    Some(Operand { root, is_forgiving, count: path.steps.len().try_into().ok()?, first: first.try_into().ok()? })
}

/// What is known at one instruction.
struct Planner<'a> {
    image: &'a Image,
    paths: &'a [usize],
    /// The number of locals and operands of the call.
    top: usize,
}

impl Planner<'_> {
    fn quick(&self, op: &Op) -> Option<Quick> {
        Some(match *op {
            Op::Jump { target } => Quick::Jump { target: target.0 },
            Op::JumpIf { truth, when, subject, target } => Quick::JumpIf {
                truth,
                when,
                pops: pops(&[subject]),
                target: target.0,
                subject: self.operand(&subject)?,
            },
            Op::JsCompare { comparison, when, left, right, target }
            | Op::Compare { comparison, when, left, right, target } => {
                self.compare(comparison, when, [left, right], target.0)?
            }
            Op::JsLooselyEqual { when, left, right, target } => {
                self.compare(Comparison::Equal, when, [left, right], target.0)?
            }
            Op::Move { from: Source::Stack(_), into } => Quick::Pop { into: target(into)? },
            Op::Move { from: Source::Constant(index), into } => Quick::CopyConstant { index, into: target(into)? },
            Op::Move { from, into } => Quick::Copy { from: self.operand(&from)?, into: target(into)? },
            Op::Arithmetic { operator, left, right, into } => self.arithmetic(operator, [left, right], into)?,
            Op::Accumulate { left, right, into } => self.arithmetic(Operator::Add, [left, right], into)?,
            Op::Next { cursor, into, done } => Quick::Next { cursor: cursor.0, done: done.0, into: target(into)? },
            Op::Push { slot, item } => Quick::Push { slot: slot.0, from: self.unless_popped(item)? },
            Op::Parameter { ref variable, slot } => Quick::Parameter { data_type: variable.only_type()?, slot: slot.0 },
            Op::Call { entry, arguments } => {
                let callee = &self.image.entries[entry.0 as usize];
                let locals = self.image.unit_of(entry.0).locals.len() as u32;
                let is_in_place = arguments <= 64 && (0..).zip(&callee.parameters).all(|(at, slot)| slot.0 == at);
                is_in_place.then_some(Quick::Call { entry: entry.0, start: callee.start.0, arguments, locals })?
            }
            Op::Return { value } => Quick::Return { from: self.unless_popped(value)? },
            _ => return None,
        })
    }

    fn compare(&self, comparison: Comparison, when: bool, sides: [Source; 2], target: u32) -> Option<Quick> {
        let accepted = if when { comparison.orders() } else { !comparison.orders() };
        let (pops, subject) = (pops(&sides), self.operand(&sides[0])?);
        Some(match self.constant(sides[1]).map(|value| &value.0) {
            Some(&Repr::Integer(integer)) => Quick::CompareInteger { accepted, pops, target, subject, integer },
            Some(&Repr::Short(word)) if comparison == Comparison::Equal => {
                Quick::EqualsShortText { when, pops, target, subject, word }
            }
            // Only equality means the same for text and null in both languages.
            Some(Repr::Null) if comparison == Comparison::Equal => {
                Quick::JumpIf { truth: Truthiness::NotNull, when: !when, pops, target, subject }
            }
            _ => Quick::Compare { accepted, pops, target, left: subject, right: self.operand(&sides[1])? },
        })
    }

    fn arithmetic(&self, operator: Operator, sides: [Source; 2], into: Sink) -> Option<Quick> {
        let (pops, left, into) = (pops(&sides), self.operand(&sides[0])?, target(into)?);
        Some(match self.constant(sides[1]).and_then(Value::as_i64) {
            Some(integer) => Quick::ArithmeticInteger { operator, pops, left, into, integer },
            None => Quick::Arithmetic { operator, pops, left, right: self.operand(&sides[1])?, into },
        })
    }

    fn constant(&self, source: Source) -> Option<&Value> {
        if let Source::Constant(index) = source { self.image.constants.get(index as usize) } else { None }
    }

    fn unless_popped(&self, source: Source) -> Option<Option<Operand>> {
        if let Source::Stack(_) = source { Some(None) } else { self.operand(&source).map(Some) }
    }

    /// By reference, since optimised code would compare a whole `Source` with its padding, which valgrind reports.
    #[inline(never)]
    fn operand(&self, source: &Source) -> Option<Operand> {
        let plain = |root, first| Operand { root, is_forgiving: false, count: 0, first };
        Some(match *source {
            Source::Stack(depth) => plain(register(self.top.checked_sub(depth as usize + 1)?)?, 0),
            Source::Top => plain(register(self.top.checked_sub(1)?)?, 0),
            Source::Local(slot) => plain(register(slot.0 as usize)?, 0),
            Source::Constant(index) => plain(CONSTANT, index),
            Source::Lookup { first, count } => Operand { root: DICTIONARY, is_forgiving: true, count, first },
            Source::Path(index) => path_operand(&self.image.paths[index as usize], self.paths[index as usize])?,
        })
    }
}

fn pops(sources: &[Source]) -> u8 {
    sources.iter().filter(|source| matches!(source, Source::Stack(_))).count() as u8
}

fn target(sink: Sink) -> Option<Target> {
    match sink {
        Sink::Stack => Some(Target::Stack),
        Sink::Local(slot) => Some(Target::Local(slot.0)),
        Sink::Key(index) => Some(Target::Key(index)),
        Sink::Nowhere | Sink::Path(_) => None,
    }
}
