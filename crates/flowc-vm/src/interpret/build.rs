//! The instructions that build a new value: text from a template, an array, an object, or the result of a builtin.
//!
//! Each one charges the meter for what it allocates, and checks a new container against the nesting limit. The larger
//! ones are never inlined, which keeps the interpreter's loop small.

use std::cell::Cell;

use smallvec::SmallVec;

use super::Interpreter;
use crate::bytecode::{Builtin, Sink, Slot, Source, Template};
use crate::error::Fallible;
use crate::python::text_key;
use crate::text::{from_rendered_bytes, print};
use crate::value::{Entry, Key, Object, Value};

thread_local! {
    /// The buffer in which templates are rendered. Reusing it means that a template allocates only its result, and
    /// keeping it in the thread means that a waiting run holds no buffer.
    static SCRATCH: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// A buffer that has grown beyond this size becomes the result itself, instead of being copied and reused.
const MAX_SCRATCH_BYTES: usize = 64 << 10;

/// The bytes that a new array or object is charged in addition to its contents.
const HEADER_BYTES: usize = 48;

impl Interpreter<'_> {
    /// Executes `Op::Render`. If the template starts with the text that it is assigned to, only the rest is rendered,
    /// and then appended in place.
    #[inline(never)]
    pub(super) fn render(&mut self, template: &Template, into: Sink) -> Fallible<()> {
        let extends = template.appends && self.data.peek(into).is_some_and(Value::is_text);
        let mut text = SCRATCH.take();
        for (literal, source) in template.pieces.iter().skip(usize::from(extends)) {
            text.extend_from_slice(literal.as_bytes());
            print(self.data.read(*source)?, &mut text, self.meter)?;
        }
        text.extend_from_slice(template.tail.as_bytes());
        template.pieces.iter().for_each(|(_, source)| self.data.release(*source));

        let kept = extends.then(|| self.data.peek(into)?.text_bytes()).flatten().map_or(0, <[u8]>::len);
        if (kept + text.len()) as u64 > self.meter.limits.output {
            return Err(self.meter.text_too_large(kept + text.len()));
        }
        self.meter.fuel -= template.pieces.len() as i64 / 4;
        self.meter.record_allocation(if text.len() > 8 { text.len() + 16 } else { 0 });
        let value = if text.capacity() > MAX_SCRATCH_BYTES {
            from_rendered_bytes(text)
        } else {
            let value = Value::from_utf8(&text).unwrap_or_default();
            text.clear();
            SCRATCH.set(text);
            value
        };
        if extends { self.extend(into, value) } else { self.data.write(into, value, self.meter) }
    }

    /// Executes `Op::Builtin`. Calls with one or two arguments have a fast path.
    #[inline(never)]
    pub(super) fn call_builtin(&mut self, builtin: Builtin, skipped: u32, sources: &[Source]) -> Fallible<Value> {
        let read = |source: Source| self.data.read(source).map(Some);
        let offset = self.io.context.now.offset_minutes;
        let result = match (skipped, sources) {
            (0, &[only]) => builtin.call(&[read(only)?], offset, self.meter)?,
            (0, &[first, second]) => builtin.call(&[read(first)?, read(second)?], offset, self.meter)?,
            _ => {
                let mut values = SmallVec::<[Option<&Value>; 6]>::new();
                for &source in sources {
                    while skipped.unbounded_shr(values.len() as u32) & 1 == 1 {
                        values.push(None);
                    }
                    values.push(read(source)?);
                }
                self.meter.charge(values.len() / 4)?;
                builtin.call(&values, offset, self.meter)?
            }
        };
        sources.iter().for_each(|&source| self.data.release(source));
        Ok(result)
    }

    #[inline(never)]
    pub(super) fn make_array(&mut self, sources: &[Source]) -> Fallible<Value> {
        let mut items = Vec::with_capacity(sources.len());
        for &source in sources {
            items.push(self.data.claim(source)?);
        }
        sources.iter().for_each(|&source| self.data.release(source));
        self.meter.record_allocation(HEADER_BYTES + size_of_val(&items[..]));
        let array = Value::from(items);
        self.meter.check_nesting(&array, 0).map(|()| array)
    }

    #[inline(never)]
    pub(super) fn make_object(&mut self, fields: &[(Key, Source)]) -> Fallible<Value> {
        let mut entries = Vec::with_capacity(fields.len());
        for (key, source) in fields {
            entries.push(Entry { key: key.clone(), value: self.data.claim(*source)? });
        }
        fields.iter().for_each(|(_, source)| self.data.release(*source));
        self.meter.record_allocation(HEADER_BYTES + size_of_val(&entries[..]));
        let object = Value::from(Object::from_entries(entries));
        self.meter.check_nesting(&object, 0).map(|()| object)
    }

    /// Executes `Op::Push`.
    #[inline]
    pub(super) fn push_item(&mut self, slot: Slot, item: Source) -> Fallible<()> {
        let item = self.data.take(item)?;
        self.meter.check_nesting(&item, 1)?;
        let mut allocated = 0;
        self.data.local_mut(slot).push(item, &mut allocated);
        self.meter.record_allocation(allocated);
        Ok(())
    }

    /// Executes `Op::Insert`.
    pub(super) fn insert_entry(&mut self, slot: Slot, key: Source, value: Source) -> Fallible<()> {
        let (name, item) = (self.data.claim(key)?, self.data.claim(value)?);
        self.data.release(key);
        self.data.release(value);
        let name = text_key(&name)?;
        self.meter.check_nesting(&item, 1)?;
        let mut allocated = name.as_bytes().len();
        self.data.local_mut(slot).object_mut().put(&name, item, &mut allocated);
        self.meter.record_allocation(allocated);
        Ok(())
    }
}
