//! Compiles the tree of a regular expression to the instructions of an NFA, by Thompson's construction.
//!
//! A counted repetition is written out as copies of its body. The order of a [`Instruction::Split`] makes a repetition
//! greedy or lazy, and makes an earlier alternative win.

use super::parse::{Assertion, Node, Quantifier};

#[derive(Clone, Copy)]
pub(super) enum Instruction {
    /// Consumes the character that has this code point.
    Character(u32),
    /// Consumes a character of the class that has this index.
    Class(usize),
    Assert(Assertion),
    /// Stores the position in a slot. Group `n` starts at slot `2 * n`, and ends at the next one.
    Save(usize),
    /// Continues at both addresses, and prefers the first.
    Split(usize, usize),
    Jump(usize),
    /// Starts an iteration of a repetition whose body can match the empty text.
    BeginIteration,
    /// Ends such an iteration. If it consumed nothing, the repetition ends too, as in Python, and control goes to this
    /// address.
    EndIteration(usize),
    Match,
}

pub(super) fn compile(root: &Node) -> Vec<Instruction> {
    let mut code = Vec::new();
    emit(root, &mut code);
    code.push(Instruction::Match);
    code
}

fn emit(node: &Node, code: &mut Vec<Instruction>) {
    match node {
        Node::Character(character) => code.push(Instruction::Character(*character)),
        Node::Class(class) => code.push(Instruction::Class(*class)),
        Node::Assertion(assertion) => code.push(Instruction::Assert(*assertion)),
        Node::Group(number, inner) => {
            code.push(Instruction::Save(2 * number));
            emit(inner, code);
            code.push(Instruction::Save(2 * number + 1));
        }
        Node::Sequence(nodes) => nodes.iter().for_each(|node| emit(node, code)),
        Node::Alternatives(nodes) => {
            let Some((last, others)) = nodes.split_last() else { return };
            let mut exits = Vec::new();
            for node in others {
                let split = placeholder(code);
                emit(node, code);
                exits.push(placeholder(code));
                code[split] = Instruction::Split(split + 1, code.len());
            }
            emit(last, code);
            let end = code.len();
            exits.into_iter().for_each(|exit| code[exit] = Instruction::Jump(end));
        }
        Node::Repetition(body, quantifier) => emit_repetition(body, *quantifier, code),
    }
}

fn emit_repetition(body: &Node, Quantifier { min, max, is_lazy }: Quantifier, code: &mut Vec<Instruction>) {
    (0..min).for_each(|_| emit(body, code));
    let is_guarded = can_be_empty(body);
    let mut iterations = Vec::new();
    for _ in 0..max.map_or(1, |max| max - min) {
        let split = placeholder(code);
        code.extend(is_guarded.then_some(Instruction::BeginIteration));
        emit(body, code);
        iterations.push((split, is_guarded.then(|| placeholder(code))));
        code.extend(max.is_none().then_some(Instruction::Jump(split)));
    }
    let end = code.len();
    for (split, guard) in iterations {
        code[split] = if is_lazy { Instruction::Split(end, split + 1) } else { Instruction::Split(split + 1, end) };
        if let Some(guard) = guard {
            code[guard] = Instruction::EndIteration(end);
        }
    }
}

/// Makes room for an instruction whose target is not known yet, and returns its address.
fn placeholder(code: &mut Vec<Instruction>) -> usize {
    code.push(Instruction::Match);
    code.len() - 1
}

fn can_be_empty(node: &Node) -> bool {
    match node {
        Node::Character(_) | Node::Class(_) => false,
        Node::Assertion(_) => true,
        Node::Group(_, inner) => can_be_empty(inner),
        Node::Sequence(nodes) => nodes.iter().all(can_be_empty),
        Node::Alternatives(nodes) => nodes.iter().any(can_be_empty),
        Node::Repetition(body, quantifier) => quantifier.min == 0 || can_be_empty(body),
    }
}
