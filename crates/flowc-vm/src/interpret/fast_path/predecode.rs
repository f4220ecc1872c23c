//! Predecoding: translates instructions into their fast forms when a program is loaded.
//!
//! The result is a list of [`FastOp`]s that is parallel to the code, so both loops use the same addresses. Predecoding
//! moves work from run time to load time in three ways:
//!
//! - The verifier knows the stack's height at each instruction, so a stack operand becomes a fixed offset from the
//!   frame's base, just like a local. Reading either is then the same operation.
//! - An integer or inline string that is a constant is embedded in a specialised operation.
//! - Each constant key gets an inline cache ([`CachedKey`]), which the general loop uses too.
//!
//! None of this is stored in a `.flowb` file, so it can change without a new format version.

use crate::bytecode::{
    Access, Comparison, DataType, Image, Op, Operator, Path, Root, Sink, Source, StackHeights, Truthiness, Variable,
    costs,
};
use crate::value::{CachedKey, Repr, Value};

/// The tables that the interpreter derives from an image at load time.
pub(crate) struct Predecoded {
    /// The fast form of each instruction, at the same address.
    pub(super) code: Vec<FastOp>,
    /// The base cost of each instruction, in steps. Only an instruction that costs one step gets a fast form.
    pub costs: Vec<u32>,
    /// An inline cache for each of the image's keys, at the same index. The keys of paths and of inputs follow.
    pub cached_keys: Vec<CachedKey>,
    /// For each path, the index of its first key in `cached_keys`.
    pub paths: Vec<usize>,
    /// For each key that an `Op::Input` declares, its index in `cached_keys` and its type.
    pub(super) inputs: Vec<(u32, DataType)>,
}

/// The fast form of an instruction.
///
/// `pops` is the number of operands that are on the stack. `accepted` is a mask of the orderings for which to jump; see
/// [`Comparison::ordering_mask`].
#[derive(Clone, Copy)]
#[repr(u8)]
pub(super) enum FastOp {
    /// The instruction has no fast form.
    None,
    Jump {
        target: u32,
    },
    JumpIf {
        truth: Truthiness,
        when: bool,
        pops: u8,
        target: u32,
        subject: FastSource,
    },
    /// Compares a number with a constant integer.
    CompareInteger {
        accepted: u8,
        pops: u8,
        target: u32,
        subject: FastSource,
        integer: i64,
    },
    /// Compares a value with a constant inline string.
    EqualsInlineText {
        when: bool,
        pops: u8,
        target: u32,
        subject: FastSource,
        word: u64,
    },
    /// Compares two numbers.
    Compare {
        accepted: u8,
        pops: u8,
        target: u32,
        left: FastSource,
        right: FastSource,
    },
    Copy {
        from: FastSource,
        into: FastSink,
    },
    CopyConstant {
        index: u32,
        into: FastSink,
    },
    /// Moves the top of the stack to a sink.
    Pop {
        into: FastSink,
    },
    /// Arithmetic whose right operand is a constant integer.
    ArithmeticInteger {
        operator: Operator,
        pops: u8,
        left: FastSource,
        into: FastSink,
        integer: i64,
    },
    Arithmetic {
        operator: Operator,
        pops: u8,
        left: FastSource,
        right: FastSource,
        into: FastSink,
    },
    Next {
        cursor: u32,
        done: u32,
        into: FastSink,
    },
    /// Appends to the array in a slot. Without `from`, the item is popped.
    Push {
        slot: u32,
        from: Option<FastSource>,
    },
    /// Checks a range of [`Predecoded::inputs`].
    Input {
        first: u32,
        count: u32,
    },
    Parameter {
        data_type: DataType,
        slot: u32,
    },
    /// A call whose arguments are already in the slots of their parameters.
    Call {
        entry: u32,
        start: u32,
        arguments: u32,
        locals: u32,
    },
    /// Returns a value. Without `from`, the value is popped.
    Return {
        from: Option<FastSource>,
    },
}

const _: () = assert!(size_of::<FastOp>() <= 32);

/// A predecoded source: a root value, and a range of [`Predecoded::cached_keys`] to follow from it.
#[derive(Clone, Copy)]
pub(super) struct FastSource {
    /// An offset from the current call's first local, or [`DICTIONARY`], or [`CONSTANT`].
    pub root: u16,
    /// Whether a missing key gives null, as in a placeholder. Otherwise the general loop raises the error.
    pub missing_is_null: bool,
    /// The number of keys to follow.
    pub count: u8,
    /// The index of the first key, or the index of the constant.
    pub first: u32,
}

pub(super) const DICTIONARY: u16 = u16::MAX;
pub(super) const CONSTANT: u16 = u16::MAX - 1;

/// The sinks that the fast path can write to.
#[derive(Clone, Copy)]
pub(super) enum FastSink {
    Stack,
    Local(u32),
    Key(u32),
}

impl Predecoded {
    pub fn new(image: &Image, heights: &StackHeights) -> Predecoded {
        let cached_keys = image.keys.iter().map(CachedKey::new).collect();
        let mut predecoded = Predecoded {
            code: Vec::with_capacity(image.code.len()),
            costs: costs(image),
            cached_keys,
            paths: Vec::new(),
            inputs: Vec::new(),
        };
        for path in &image.paths {
            predecoded.paths.push(predecoded.cached_keys.len());
            predecoded.cached_keys.extend(path.steps.iter().map(|step| CachedKey::new(&step.key)));
        }
        for (index, unit) in image.units.iter().enumerate() {
            for address in image.addresses(index) {
                let fast_op =
                    heights.at(address).filter(|_| predecoded.costs[address as usize] == 1).and_then(|height| {
                        match &image.code[address as usize] {
                            Op::Input { variables } => predecoded.input(variables),
                            op => Predecoder { image, paths: &predecoded.paths, top: unit.locals.len() + height }
                                .fast_op(op),
                        }
                    });
                predecoded.code.push(fast_op.unwrap_or(FastOp::None));
            }
        }
        predecoded
    }

    /// Returns the fast form of an `Op::Input`, if each of its variables declares only a type.
    fn input(&mut self, variables: &[Variable]) -> Option<FastOp> {
        let (first, count) = (self.inputs.len().try_into().ok()?, variables.len().try_into().ok()?);
        for variable in variables {
            self.inputs.push((self.cached_keys.len().try_into().ok()?, variable.simple_type()?));
            self.cached_keys.push(CachedKey::new(&variable.name));
        }
        Some(FastOp::Input { first, count })
    }

    #[inline(always)]
    pub fn has_fast_op(&self, address: u32) -> bool {
        !matches!(self.code.get(address as usize), None | Some(FastOp::None))
    }
}

/// Converts an offset from the frame's base to a [`FastSource::root`], if it fits.
fn register(index: usize) -> Option<u16> {
    u16::try_from(index).ok().filter(|&index| index < CONSTANT)
}

fn path_source(path: &Path, first: usize) -> Option<FastSource> {
    let root = match path.root {
        Root::Dictionary => DICTIONARY,
        Root::Local(slot) => register(slot.0 as usize)?,
        _ => return None,
    };
    let missing_is_null = root == DICTIONARY && path.steps.iter().all(|step| step.access == Access::Placeholder);
    Some(FastSource { root, missing_is_null, count: path.steps.len().try_into().ok()?, first: first.try_into().ok()? })
}

/// What is known when one instruction is translated.
struct Predecoder<'a> {
    image: &'a Image,
    paths: &'a [usize],
    /// The number of locals and temporary values in the frame before the instruction.
    top: usize,
}

impl Predecoder<'_> {
    fn fast_op(&self, op: &Op) -> Option<FastOp> {
        Some(match *op {
            Op::Jump { target } => FastOp::Jump { target: target.0 },
            Op::JumpIf { truth, when, subject, target } => FastOp::JumpIf {
                truth,
                when,
                pops: count_pops(&[subject]),
                target: target.0,
                subject: self.fast_source(&subject)?,
            },
            Op::JsCompare { comparison, when, left, right, target }
            | Op::Compare { comparison, when, left, right, target } => {
                self.compare(comparison, when, [left, right], target.0)?
            }
            Op::JsLooselyEqual { when, left, right, target } => {
                self.compare(Comparison::Equal, when, [left, right], target.0)?
            }
            Op::Move { from: Source::Stack(_), into } => FastOp::Pop { into: fast_sink(into)? },
            Op::Move { from: Source::Constant(index), into } => FastOp::CopyConstant { index, into: fast_sink(into)? },
            Op::Move { from, into } => FastOp::Copy { from: self.fast_source(&from)?, into: fast_sink(into)? },
            Op::Arithmetic { operator, left, right, into } => self.arithmetic(operator, [left, right], into)?,
            Op::Accumulate { left, right, into } => self.arithmetic(Operator::Add, [left, right], into)?,
            Op::Next { cursor, into, done } => FastOp::Next { cursor: cursor.0, done: done.0, into: fast_sink(into)? },
            Op::Push { slot, item } => FastOp::Push { slot: slot.0, from: self.source_or_pop(item)? },
            Op::Parameter { ref variable, slot } => {
                FastOp::Parameter { data_type: variable.simple_type()?, slot: slot.0 }
            }
            Op::Call { entry, arguments } => {
                let callee = &self.image.entries[entry.0 as usize];
                let locals = self.image.unit_of(entry.0).locals.len() as u32;
                let is_in_place = arguments <= 64 && (0..).zip(&callee.parameters).all(|(at, slot)| slot.0 == at);
                is_in_place.then_some(FastOp::Call { entry: entry.0, start: callee.start.0, arguments, locals })?
            }
            Op::Return { value } => FastOp::Return { from: self.source_or_pop(value)? },
            _ => return None,
        })
    }

    fn compare(&self, comparison: Comparison, when: bool, sides: [Source; 2], target: u32) -> Option<FastOp> {
        let accepted = if when { comparison.ordering_mask() } else { !comparison.ordering_mask() };
        let (pops, subject) = (count_pops(&sides), self.fast_source(&sides[0])?);
        Some(match self.constant(sides[1]).map(|value| &value.0) {
            Some(&Repr::Integer(integer)) => FastOp::CompareInteger { accepted, pops, target, subject, integer },
            Some(&Repr::InlineText(word)) if comparison == Comparison::Equal => {
                FastOp::EqualsInlineText { when, pops, target, subject, word }
            }
            // For text and null, only equality means the same in conditions and in expressions.
            Some(Repr::Null) if comparison == Comparison::Equal => {
                FastOp::JumpIf { truth: Truthiness::NotNull, when: !when, pops, target, subject }
            }
            _ => FastOp::Compare { accepted, pops, target, left: subject, right: self.fast_source(&sides[1])? },
        })
    }

    fn arithmetic(&self, operator: Operator, sides: [Source; 2], into: Sink) -> Option<FastOp> {
        let (pops, left, into) = (count_pops(&sides), self.fast_source(&sides[0])?, fast_sink(into)?);
        Some(match self.constant(sides[1]).and_then(Value::as_i64) {
            Some(integer) => FastOp::ArithmeticInteger { operator, pops, left, into, integer },
            None => FastOp::Arithmetic { operator, pops, left, right: self.fast_source(&sides[1])?, into },
        })
    }

    fn constant(&self, source: Source) -> Option<&Value> {
        if let Source::Constant(index) = source { self.image.constants.get(index as usize) } else { None }
    }

    /// Returns `Some(None)` for a source on the stack, which the operation pops, and `None` for a source with no fast
    /// form.
    fn source_or_pop(&self, source: Source) -> Option<Option<FastSource>> {
        if let Source::Stack(_) = source { Some(None) } else { self.fast_source(&source).map(Some) }
    }

    /// Takes the source by reference, because optimised code would otherwise compare a whole `Source` including its
    /// padding, which Valgrind reports.
    #[inline(never)]
    fn fast_source(&self, source: &Source) -> Option<FastSource> {
        let plain = |root, first| FastSource { root, missing_is_null: false, count: 0, first };
        Some(match *source {
            Source::Stack(depth) => plain(register(self.top.checked_sub(depth as usize + 1)?)?, 0),
            Source::Top => plain(register(self.top.checked_sub(1)?)?, 0),
            Source::Local(slot) => plain(register(slot.0 as usize)?, 0),
            Source::Constant(index) => plain(CONSTANT, index),
            Source::Lookup { first, count } => FastSource { root: DICTIONARY, missing_is_null: true, count, first },
            Source::Path(index) => path_source(&self.image.paths[index as usize], self.paths[index as usize])?,
        })
    }
}

fn count_pops(sources: &[Source]) -> u8 {
    sources.iter().filter(|source| matches!(source, Source::Stack(_))).count() as u8
}

fn fast_sink(sink: Sink) -> Option<FastSink> {
    match sink {
        Sink::Stack => Some(FastSink::Stack),
        Sink::Local(slot) => Some(FastSink::Local(slot.0)),
        Sink::Key(index) => Some(FastSink::Key(index)),
        Sink::Nowhere | Sink::Path(_) => None,
    }
}
