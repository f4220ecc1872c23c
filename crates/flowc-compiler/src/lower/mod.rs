//! The code generator: turns the typed IR of a project with no errors into bytecode.
//!
//! Each file is split into *units* ([`layout`]). A unit is like a function: its nodes share one table of local slots
//! ([`scope`]). Each node becomes one contiguous range of instructions, so the VM can find the node of any address for
//! error handlers, traces and messages. [`Assembler`] collects the instructions and resolves their labels.
//!
//! | Modules | What they generate |
//! |---|---|
//! | [`node`], [`global`] | Nodes and edges, and the jumps to and from global nodes |
//! | [`request`], [`http`], [`json_schema`], [`variable`] | Requests to the host, and the validation of declared variables |
//! | [`term`] | The operands of instructions, and the jumps that all kinds of value share |
//! | [`expression`], [`call`], [`condition`], [`assign`] | Expressions, calls of builtins, conditions and assignments |
//!
//! There is no separate optimisation pass. The generator chooses a better instruction wherever `Assembler::optimises`
//! is set, and tests compare its output with the unoptimised form. It may assume that the checks have passed, and the
//! VM's verifier checks the finished program. spec/internals/bytecode.md describes the instructions.

mod agent;
mod assembler;
mod assign;
mod call;
mod condition;
mod expression;
mod global;
mod http;
mod json_schema;
mod layout;
mod node;
mod request;
mod scope;
mod term;
mod variable;

use ecow::EcoString;
use flowc_vm::Program;
use flowc_vm::bytecode::{self, Address, HostVariable, Key};
use foldhash::HashMap;

use self::assembler::Assembler;
use self::global::Globals;
use self::layout::units;
use self::scope::Locals;
pub(crate) use self::variable::lowered;
use crate::Sources;
use crate::analysis::TypedIr;
use crate::graph::VertexSet;
use crate::ir::{EntryId, File, FileId, NodeId, NodeKind, Project, Site};

pub(crate) fn lower(ir: &TypedIr<'_>, sources: &Sources, optimises: bool) -> Program {
    let project = ir.cfg.project;
    let mut assembler = Assembler::default();
    assembler.optimises = optimises;
    assembler.source_map.files = sources.files().map(|(name, text)| (name.to_owned(), text.to_owned())).collect();
    assembler.source_map.prompt_files = project.prompt_files.clone();
    assembler.image.controllers = project.files.iter().map(|file| Key::new(&file.controller)).collect();
    assembler.image.scripts = crate::scripts::bundle(project, sources);
    let host_variables = project.host_variables.iter().map(|name| variable::system_variable(name));
    assembler.image.variables.extend(host_variables.map(|variable| HostVariable { controller: None, variable }));

    let mut starts = HashMap::default();
    let in_tool_calls = agent::points_in_tool_calls(&ir.cfg);
    for (controller, file) in (0..).zip(&project.files) {
        let mut lowering = Lowering::new(ir, file, controller, &in_tool_calls, &mut assembler);
        for nodes in units(&ir.cfg, FileId(controller)) {
            lowering.unit(&nodes, &mut starts);
        }
    }
    for (id, entry) in (0..).map(EntryId).zip(&project.entries) {
        let is_root = ir.cfg.roots.is_default(id);
        let lowered = starts.remove(&(entry.file.0, entry.start)).expect("every start node has been lowered");
        assembler.image.entries.push(bytecode::Entry { name: entry.name.to_string(), is_root, ..lowered });
    }
    assembler.finish()
}

/// The state of lowering one file.
struct Lowering<'a> {
    ir: &'a TypedIr<'a>,
    project: &'a Project,
    file: &'a File,
    controller: u32,
    assembler: &'a mut Assembler,
    /// The first of the nodes' labels. Each node has two: one for its start, and one for the next iteration if it is a
    /// loop.
    first_label: Address,
    /// The index in the program of each custom variable, and of each system variable that the embedder declared.
    variables: HashMap<EcoString, u32>,
    constants: HashMap<&'a str, &'a flowc_vm::Value>,
    globals: Globals,
    /// The points of the project that can run inside a model's tool call.
    in_tool_calls: &'a VertexSet,
    locals: Locals,
    /// The node that is being lowered. `following` is the node whose code comes next.
    node: NodeId,
    following: Option<NodeId>,
}

impl<'a> Lowering<'a> {
    fn new(
        ir: &'a TypedIr<'a>,
        file: &'a File,
        controller: u32,
        in_tool_calls: &'a VertexSet,
        assembler: &'a mut Assembler,
    ) -> Self {
        let project = ir.cfg.project;
        let mut variables: HashMap<EcoString, u32> = project.host_variables.iter().cloned().zip(0..).collect();
        for declared in &file.variables {
            variables.insert(declared.name.text.clone(), assembler.image.variables.len() as u32);
            let variable = variable::lowered(declared);
            assembler.image.variables.push(HostVariable { controller: Some(controller), variable });
        }
        Lowering {
            ir,
            project,
            file,
            controller,
            first_label: assembler.labels(2 * file.nodes.len()),
            globals: Globals::of(file, assembler),
            in_tool_calls,
            assembler,
            variables,
            constants: file.constants.iter().map(|(name, value)| (name.text.as_str(), value)).collect(),
            locals: Locals::default(),
            node: NodeId(0),
            following: None,
        }
    }

    /// Returns the node that is being lowered.
    fn site(&self) -> Site {
        Site { file: FileId(self.controller), node: self.node }
    }

    fn unit(&mut self, nodes: &[NodeId], starts: &mut HashMap<(u32, NodeId), bytecode::Entry>) {
        let start = self.assembler.here();
        let unit = self.assembler.image.units.len() as u32;
        // The parameters get the first slots, so the arguments that the caller pushes are already in place.
        if let Some(NodeKind::Start { params, .. }) = nodes.first().map(|&id| &self.file.node(id).kind) {
            params.iter().for_each(|param| _ = self.locals.named(&param.name.text));
        }
        for (position, &id) in nodes.iter().enumerate() {
            (self.node, self.following) = (id, nodes.get(position + 1).copied());
            self.node();
            let node = self.file.node(id);
            if let NodeKind::Start { params, .. } = &node.kind {
                let entry = bytecode::Entry {
                    name: String::new(),
                    unit,
                    start: self.start_label(id),
                    on_error: self.edge_label(node.on_error.as_ref()),
                    parameters: params.iter().map(|param| self.locals.named(&param.name.text)).collect(),
                    is_root: false,
                };
                starts.insert((self.controller, id), entry);
            }
        }
        let locals = std::mem::take(&mut self.locals);
        let exc = locals.existing("exc");
        self.assembler.image.units.push(bytecode::Unit {
            start,
            controller: self.controller,
            locals: locals.names,
            exc,
        });
    }
}
