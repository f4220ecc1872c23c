//! Collects the instructions of a program, and the tables of constants, keys and paths that they refer to.
//!
//! A jump is often emitted before its target exists. So while code is being generated, every jump address is a *label*,
//! and [`Assembler::finish`] replaces the labels with real addresses. The assembler also stores equal constants and
//! keys only once, and records the source span of every instruction.

use ecow::EcoString;
use flowc_vm::bytecode::{self, Address, Image, Key, Op, Path, Source, SourceMap};
use flowc_vm::{EdgeKind, Program, Value, View};
use foldhash::HashMap;
use smallvec::SmallVec;

use crate::ir::is_small;
use crate::span::{Name, Span};

/// A program under construction. Until [`Assembler::finish`], every jump address in it is an index into `labels`.
#[derive(Default)]
pub(super) struct Assembler {
    pub image: Image,
    pub source_map: SourceMap,
    pub optimises: bool,
    labels: Vec<Address>,
    constants: HashMap<Identity, u32>,
    keys: HashMap<SmallVec<[EcoString; 2]>, u32>,
}

/// The key by which equal constants are recognised.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Null,
    Bool(bool),
    Integer(i64),
    Text(EcoString),
    /// A larger value, such as a `const`, is identified by its address in memory.
    Shared(usize),
}

impl Assembler {
    pub fn emit(&mut self, op: Op, span: Span) {
        self.image.code.push(op);
        self.source_map.code.push((span.start, span.end - span.start));
    }

    /// Notes, for traces, that the code of a conditional output of the current node ends here.
    pub fn end_choice(&mut self, kind: EdgeKind) {
        let end = self.here();
        self.source_map.choices.get_or_insert_default().push(bytecode::Choice { end, kind });
    }

    pub fn here(&self) -> Address {
        Address(self.image.code.len() as u32)
    }

    pub fn label(&mut self) -> Address {
        self.labels(1)
    }

    /// Creates `count` consecutive labels, and returns the first.
    pub fn labels(&mut self, count: usize) -> Address {
        let first = self.labels.len();
        self.labels.resize(first + count, Address(u32::MAX));
        Address(first as u32)
    }

    pub fn bind(&mut self, label: Address) {
        self.labels[label.0 as usize] = self.here();
    }

    pub fn label_here(&mut self) -> Address {
        self.labels.push(self.here());
        Address(self.labels.len() as u32 - 1)
    }

    pub fn constant(&mut self, value: Value) -> Source {
        let next = self.image.constants.len() as u32;
        let identity = match value.view() {
            View::Null => Some(Identity::Null),
            View::Bool(boolean) => Some(Identity::Bool(boolean)),
            View::Integer(number) => Some(Identity::Integer(number)),
            View::Text(text) if is_small(&value) => Some(Identity::Text(text.into())),
            _ => bytecode::shared_address(&value).map(Identity::Shared),
        };
        let index = identity.map_or(next, |identity| *self.constants.entry(identity).or_insert(next));
        if index == next {
            self.image.constants.push(value);
        }
        Source::Constant(index)
    }

    /// Stores the keys consecutively, and returns the index of the first.
    pub fn keys(&mut self, names: &[Name]) -> u32 {
        *self.keys.entry(names.iter().map(|name| name.text.clone()).collect()).or_insert_with(|| {
            self.image.keys.extend(names.iter().map(|name| Key::new(&name.text)));
            (self.image.keys.len() - names.len()) as u32
        })
    }

    pub fn path(&mut self, path: Path, span: Span) -> u32 {
        self.image.paths.push(path);
        self.source_map.paths.push((span.start, span.end - span.start));
        self.image.paths.len() as u32 - 1
    }

    pub fn finish(mut self) -> Program {
        let labels = &self.labels;
        let mut resolve = |label: &mut Address| *label = labels[label.0 as usize];
        let image = &mut self.image;
        image.code.iter_mut().for_each(|op| op.relocate(&mut resolve));
        for node in &mut image.nodes {
            node.on_error.iter_mut().for_each(&mut resolve);
            node.retry.iter_mut().for_each(|retry| resolve(&mut retry.restart));
        }
        for entry in &mut image.entries {
            entry.on_error.iter_mut().chain([&mut entry.start]).for_each(&mut resolve);
        }
        self.source_map.choices.get_or_insert_default();
        bytecode::link(self.image, self.source_map).expect("the compiler's own bytecode passes the verifier")
    }
}
