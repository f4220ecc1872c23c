//! Purity analysis: finds the parallel nodes whose branches may run on several threads.
//!
//! A branch is *pure* if it only computes. It makes no request, starts no branch, and writes nothing but its own
//! dictionary and locals. Pure branches cannot observe each other, so running them on threads gives the same result as
//! running them in order.
//!
//! The analysis builds the control-flow graph of the whole program, including calls and error handlers, and searches it
//! backwards from every instruction that has an effect. An entry that the search does not reach is pure. It runs at
//! link time, so a `.flowb` file cannot claim purity falsely.

use super::{Image, Op, Part, Root, Sink};

/// Sets `is_pure` on every fork. The image must have been verified.
pub(crate) fn mark_pure_forks(image: &mut Image) {
    if !image.code.iter().any(|op| matches!(op, Op::Fork { .. })) {
        return;
    }
    let impure = impure_entries(image);
    for op in &mut image.code {
        let mut is_pure = true;
        op.parts(&mut |_, part| is_pure &= !matches!(part, Part::Entry(entry) if impure[entry.0 as usize]));
        if let Op::Fork { fork } = op {
            fork.is_pure = is_pure;
        }
    }
}

/// Returns, for each entry, whether it can reach an instruction that has an effect.
fn impure_entries(image: &Image) -> Vec<bool> {
    let count = image.code.len();
    // The vertices are the instructions, followed by the entries. An entry leads to its start and to its handler. Each
    // edge is stored as `(to, from)`, so that sorting groups the predecessors of a vertex.
    let mut edges: Vec<(u32, u32)> = Vec::new();
    for (vertex, entry) in (count as u32..).zip(&image.entries) {
        edges.extend([entry.start].into_iter().chain(entry.on_error).map(|address| (address.0, vertex)));
    }
    let mut worklist = Vec::new();
    let mut nodes = image.nodes.iter().peekable();
    let mut handler = None;
    for (address, op) in (0..).zip(&image.code) {
        if let Some(node) = nodes.next_if(|node| node.start.0 == address) {
            handler = node.on_error;
        }
        let mut is_impure = has_effect(op);
        op.parts(&mut |_, part| match part {
            Part::Address(target) => edges.push((target.0, address)),
            Part::Entry(entry) => edges.push((count as u32 + entry.0, address)),
            Part::Sink(Sink::Path(path)) => is_impure |= image.paths[path as usize].root != Root::Dictionary,
            _ => {}
        });
        edges.extend(op.falls_through().then_some((address + 1, address)));
        edges.extend(handler.map(|handler| (handler.0, address)));
        worklist.extend(is_impure.then_some(address));
    }

    edges.sort_unstable();
    let mut impure = vec![false; count + image.entries.len()];
    while let Some(vertex) = worklist.pop() {
        if !std::mem::replace(&mut impure[vertex as usize], true) {
            let into = &edges[edges.partition_point(|&(to, _)| to < vertex)..];
            worklist.extend(into.iter().take_while(|&&(to, _)| to == vertex).map(|&(_, from)| from));
        }
    }
    impure.split_off(count)
}

/// Returns whether an instruction affects anything outside its branch. `Visit` and `Fork` do, because they take numbers
/// from counters that the whole run shares.
fn has_effect(op: &Op) -> bool {
    use Op::*;
    match op {
        Visit {}
        | Fork { .. }
        | Request { .. }
        | Agent { .. }
        | Deliver { .. }
        | Expose { .. }
        | HandOff { .. }
        | Say { .. }
        | Terminate { .. } => true,
        Move { .. }
        | Take { .. }
        | Render { .. }
        | MakeArray { .. }
        | MakeObject { .. }
        | Push { .. }
        | Insert { .. }
        | SetElement { .. }
        | Read { .. }
        | PercentEncode { .. }
        | Jump { .. }
        | JumpIf { .. }
        | JumpBack { .. }
        | Begin { .. }
        | Next { .. }
        | Call { .. }
        | TailCall { .. }
        | Return { .. }
        | Fail { .. }
        | JsCompare { .. }
        | JsLooselyEqual { .. }
        | JsArithmetic { .. }
        | Compare { .. }
        | Contains { .. }
        | Arithmetic { .. }
        | Sign { .. }
        | Subscript { .. }
        | Attribute { .. }
        | Unpack { .. }
        | Accumulate { .. }
        | Tail { .. }
        | Extend { .. }
        | HasKey { .. }
        | IsSet { .. }
        | HasLocal { .. }
        | Builtin { .. }
        | Conform { .. }
        | Parameter { .. }
        | Input { .. }
        | Extract { .. } => false,
    }
}
