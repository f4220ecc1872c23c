//! The disassembler, which `flowc disasm` uses to print a program.
//!
//! It prints each unit with its entries, and then each node with its instructions. Operands are printed from their
//! [`Part`]s, so a new instruction needs no code here. The output is meant for people, and its layout may change.

use std::borrow::Cow;
use std::fmt::{self, Write};

use super::*;
use crate::json::preview;

pub(crate) fn disassemble(image: &Image) -> String {
    let mut entries = vec![Vec::new(); image.units.len()];
    image.entries.iter().for_each(|entry| entries[entry.unit as usize].push(entry));
    fmt::from_fn(|out| entries.iter().enumerate().try_for_each(|(unit, entries)| write_unit(out, image, unit, entries)))
        .to_string()
}

fn write_unit(out: &mut fmt::Formatter<'_>, image: &Image, index: usize, entries: &[&Entry]) -> fmt::Result {
    let unit = &image.units[index];
    let controller = image.controllers[unit.controller as usize].as_str().escape_debug();
    writeln!(out, "{}unit {controller}, {} locals", if index == 0 { "" } else { "\n" }, unit.locals.len())?;
    for entry in entries {
        writeln!(out, "entry {} at {:04}", entry.name.escape_debug(), entry.start.0)?;
    }
    for address in image.addresses(index) {
        let node = image.node_at(address);
        if node.start.0 == address {
            write!(out, "  {} ({})", node.id.as_str().escape_debug(), node.kind.as_str().escape_debug())?;
            node.on_error.map_or(Ok(()), |handler| write!(out, ", on error {:04}", handler.0))?;
            node.retry.as_ref().map_or(Ok(()), |retry| write!(out, ", {} attempts", retry.attempts))?;
            node.timeout_ms.map_or(Ok(()), |timeout| write!(out, ", timeout {timeout} ms"))?;
            writeln!(out)?;
        }
        let op = &image.code[address as usize];
        let mut line = format!("    {address:04}  {:<13}", op.name());
        let mut previous = "";
        op.parts(&mut |name, part| {
            let label = if std::mem::replace(&mut previous, name) == name { String::new() } else { format!("{name}=") };
            // Writing to a string cannot fail.
            let _ = write!(line, " {label}{}", fmt::from_fn(|out| write_part(out, image, unit, part)));
        });
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}

fn write_part(out: &mut fmt::Formatter<'_>, image: &Image, unit: &Unit, part: Part<'_>) -> fmt::Result {
    match part {
        Part::Source(Source::Stack(_)) => out.write_str("pop"),
        Part::Source(Source::Top) => out.write_str("top"),
        Part::Sink(Sink::Stack) => out.write_str("push"),
        Part::Sink(Sink::Nowhere) => out.write_str("nowhere"),
        Part::Slot(slot) | Part::Source(Source::Local(slot)) | Part::Sink(Sink::Local(slot)) => {
            write!(out, "{}", truncate(unit.locals[slot.0 as usize].as_str()).escape_debug())
        }
        Part::Source(Source::Constant(index)) => out.write_str(&preview(&image.constants[index as usize])),
        Part::Source(Source::Lookup { first, count }) => {
            out.write_str("${dictionary")?;
            for key in &image.keys[first as usize..][..usize::from(count).min(STEPS_SHOWN)] {
                write!(out, ".{}", truncate(key.as_str()).escape_debug())?;
            }
            out.write_str(if usize::from(count) > STEPS_SHOWN { "…}" } else { "}" })
        }
        Part::Sink(Sink::Key(index)) => {
            write!(out, "dictionary.{}", truncate(image.keys[index as usize].as_str()).escape_debug())
        }
        Part::Source(Source::Path(index)) | Part::Sink(Sink::Path(index)) => {
            let path = &image.paths[index as usize];
            let more = if path.steps.len() > STEPS_SHOWN { "…" } else { "" };
            write!(out, "{}{more}", image.path_name(unit, path, STEPS_SHOWN).escape_debug())
        }
        Part::Address(address) => write!(out, "{:04}", address.0),
        Part::Entry(entry) => write!(out, "{}", image.entries[entry.0 as usize].name.escape_debug()),
        Part::Detail(detail) => write!(out, "{detail:?}"),
    }
}

/// The number of keys that are printed of a path. Paths and names are truncated because a program may use a long one in
/// every instruction.
const STEPS_SHOWN: usize = 8;

fn truncate(name: &str) -> Cow<'_, str> {
    name.char_indices().nth(80).map_or(name.into(), |(end, _)| format!("{}…", &name[..end]).into())
}

impl Image {
    /// Returns the root and the first `steps` keys of a path, as a flow would write them. Error messages use this too.
    pub(crate) fn path_name(&self, unit: &Unit, path: &Path, steps: usize) -> String {
        let root = match path.root {
            Root::Dictionary => "dictionary",
            Root::Session => "session",
            Root::Agents => "agent",
            Root::Conversation => "conv",
            Root::Local(slot) => unit.locals[slot.0 as usize].as_str().trim_start_matches('#'),
            Root::Variable(index) => self.variables[index as usize].variable.name.as_str(),
        };
        let written = path.steps.iter().take(steps).skip(usize::from(path.root == Root::Agents));
        written.fold(truncate(root).into_owned(), |name, step| name + "." + &truncate(step.key.as_str()))
    }
}
