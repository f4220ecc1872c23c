//! Turns a read that [`classify`](super::classify) has rejected into a finding.
//!
//! A finding says what is wrong, shows a path on which it happens, and suggests a fix. The best suggestion depends on
//! the cause, so each function here tries the likely causes in order: a misspelling, a wrong prefix, a write that comes
//! too late, or a write to another dictionary. The paths come from [`counterexample`](super::counterexample). The
//! wording of a finding never decides whether it is reported.

use super::analysis::Analysis;
use super::builder::Model;
use super::classify::{BadRead, Problem};
use super::counterexample::{Counterexample, PathSearch};
use super::project_graph::{Point, Step, StepLabel};
use super::usage::{INHERITED, Namespace, Read, ReadKind, Store, UnknownConstant, Variable, VariableId, Write};
use crate::diagnostic::{Code, Finding, Suggester, excerpt, listing};
use crate::ir::{FileId, Node, NodeKind, Output};
use crate::span::Span;
use crate::syntax::{SYSTEM_VARIABLES, is_identifier};

const ROOTS: [&str; 9] = ["result", "exc", "dictionary", "session", "agent", "conv", "const", "sys", "command"];

pub(super) struct Explainer<'m> {
    model: &'m Model<'m>,
    path_search: PathSearch<'m>,
    suggester: Suggester,
}

impl<'m> Explainer<'m> {
    pub fn new(model: &'m Model<'m>) -> Explainer<'m> {
        Explainer { model, path_search: PathSearch::new(model), suggester: Suggester::default() }
    }

    pub fn explain(&mut self, read: &Read, BadRead { problem, variable }: BadRead, analysis: &mut Analysis) -> Finding {
        let display_name = display_name(self.model.usage.variable(variable));
        let finding = |message: String| Finding::new(problem.code(), read.span, message);
        match problem {
            Problem::UnknownName => {
                self.unknown_name(finding(format!("there is no variable named `{display_name}`")), read)
            }
            Problem::Unset => {
                self.unset(finding(format!("`{display_name}` is read before anything sets it")), read, analysis)
            }
            Problem::LocalInGlobalNode => {
                let help = format!(
                    "a global node can take over from any question, before or after this is set; keep the value in \
                     `dictionary.{display_name}` or `conv.{display_name}`"
                );
                let finding = finding(format!("a global node cannot read the local `{display_name}`")).help(help);
                label_write(finding, self.model.usage.first_write(variable), "set here")
            }
            Problem::ExcOutsideHandler => {
                let path = self.path_search.without(variable, read.point, analysis).filter(Counterexample::has_nodes);
                let path = path
                    .map(|path| format!(": no error has happened on the path {}", path.format(self.model, read.site)));
                let help = match self.model.usage.first_write(variable) {
                    Some(_) => {
                        "only `onError` edges may lead to a node that reads `exc`; give other paths a node of their own"
                    }
                    None => "`exc` is set by taking an `onError` edge, and only in the call that takes it",
                };
                finding(format!("`exc` is read outside an error handler{}", path.unwrap_or_default())).help(help)
            }
            Problem::NeverSet => self.never_set(read, variable, analysis),
            Problem::OnlyInParent => {
                let help = "a clone has just its element; pass the value in `args` or, if each element has this key, \
                            declare it under the `input` of the clone's `start` node";
                let finding = finding(format!("nothing sets `{display_name}` in this clone's dictionary")).help(help);
                label_write(finding, self.model.usage.first_write(variable), "set here, in the parent's")
            }
            Problem::MaybeUnset => self.maybe_unset(read, variable, analysis),
        }
    }

    pub fn unknown_constant(&mut self, &UnknownConstant { site, name }: &UnknownConstant) -> Option<Finding> {
        let file = Some(self.model.project.file(site.file)).filter(|file| !file.has_invalid_entries)?;
        let message = format!("this file has no constant named `{}`", excerpt(&name.text));
        let finding = Finding::new(Code::UnsetVariable, name.span, message);
        let names = || file.constants.iter().map(|(name, _)| name.text.as_str());
        Some(match self.suggester.suggest(&name.text, names()) {
            Some(meant) => finding.did_you_mean(meant),
            None if file.constants.is_empty() => finding.help("declare it under `const` at the top of this file"),
            None => finding.help(format!("its `const` declares {}", listing(names(), "and"))),
        })
    }

    fn unknown_name(&mut self, finding: Finding, read: &Read) -> Finding {
        let (model, file) = (self.model, read.site.file);
        let name = model.usage.variable(read.variable).name;
        if let Some(help) = replacement_for_removed_name(name) {
            return finding.help(help);
        }
        if let Some(meant) = python_literal(name) {
            let help = format!("expressions are Python, which spells it `{meant}`");
            return finding.did_you_mean(meant).help(help);
        }
        if let Some(prefix) = self.prefix_that_has(name, file, None) {
            return finding.did_you_mean(&format!("{prefix}{name}"));
        }
        let customs = model.project.file(file).variables.iter().map(|variable| variable.name.text.as_str());
        let hosts = model.project.host_variables.iter().map(AsRef::as_ref);
        let candidates = written(model, Namespace::Local(file)).chain(customs).chain(hosts).chain(SYSTEM_VARIABLES);
        match self.suggester.suggest(name, candidates.chain(ROOTS)) {
            Some(meant) => finding.did_you_mean(meant),
            None => finding.help(format!(
                "set it with a `var` node or declare it under `params` or `variables`; if it is text, write `'{}'`",
                excerpt(name)
            )),
        }
    }

    /// Returns the prefix of another namespace in which this name is set, such as `session.`.
    fn prefix_that_has(&self, name: &'m str, file: FileId, other_than: Option<Namespace>) -> Option<&'static str> {
        let agent = Namespace::Agent(self.model.controllers[file.0 as usize]);
        let namespaces = [Namespace::Dictionary, Namespace::Session, agent, Namespace::Conversation];
        let mut others = namespaces.into_iter().filter(|&namespace| Some(namespace) != other_than);
        let constant = self.model.declared[file.0 as usize].constants.contains(name).then_some("const.");
        others.find(|&namespace| self.model.usage.is_written(namespace, name)).map(Namespace::prefix).or(constant)
    }

    fn unset(&mut self, finding: Finding, read: &Read, analysis: &mut Analysis) -> Finding {
        let name = excerpt(self.model.usage.variable(read.variable).name);
        let path = self.path_search.without(read.variable, read.point, analysis);
        let sets = |node: &Node| {
            let static_variables = node.static_variables.iter().map(|each| &each.variable);
            let has_result = node.kind.waits() || node.kind.call().is_some();
            name == "result" && has_result
                || node.extract.iter().chain(static_variables).any(|each| each.name.text == *name)
        };
        if let Some(site) =
            path.and_then(|path| path.failures(&self.model.project_graph).find(|&site| sets(self.model.node(site))))
        {
            let id = &self.model.node(site).id;
            let help = format!(
                "this read is reached when `{}` fails, and so before it has set `{name}`; `exc.message` says what went wrong",
                excerpt(&id.text)
            );
            return finding.label_in(site.file, id.span, "sets it only if it succeeds").help(help);
        }
        if name == "result" {
            return finding.help(
                "`result` is what the latest `agent`, `ask`, `tool`, `http`, `script`, `runFlow` or parallel node of \
                 this call gave, and none has finished on the way here",
            );
        }
        if let Some(write) = self.path_search.write_after(read.variable, read.point, analysis.store) {
            return label_write(finding, Some(write), "set only here, after the read").help("give it a value first");
        }
        let help = format!(
            "a local lives for one call of one entry; set it on the way here, or declare `{name}` under `params` and \
             pass it in `args`"
        );
        label_write(finding, self.model.usage.first_write(read.variable), "set here, but not on the way to the read")
            .help(help)
    }

    fn never_set(&mut self, read: &Read, variable: VariableId, analysis: &mut Analysis) -> Finding {
        let (usage, known) = (&self.model.usage, self.model.usage.variable(variable));
        let (namespace, name) = (known.namespace, excerpt(known.name));
        let source_namespace = if namespace == Namespace::Inherited { Namespace::Dictionary } else { namespace };
        let key = usage.find(source_namespace, known.name).unwrap_or(variable);
        let write = usage.first_write(key);
        let when = if write.is_some() { " before it is read here" } else { "" };
        let finding = Finding::new(Code::NeverSet, read.span, format!("nothing sets `{}`{when}", display_name(known)));
        if namespace == Namespace::Dictionary && name == INHERITED {
            return finding.help("only a branch of `parallel` with `useParentDictionary: true` starts with it");
        }
        if write.is_none() {
            return self.never_written(finding, read, known, source_namespace);
        }
        if namespace == Namespace::Inherited {
            let help =
                "a branch inherits the dictionary as it is when the `parallel` node starts; set the key before that";
            return label_write(finding, write, "set here").help(help);
        }
        if let Some(write) = self.path_search.write_after(variable, read.point, analysis.store) {
            return label_write(finding, Some(write), "set only here, after the read").help("give it a value first");
        }
        let help = match namespace {
            Namespace::Dictionary if !analysis.groups().writes(variable, read.point) => {
                self.other_dictionary(&name, read, variable, analysis)
            }
            Namespace::Dictionary => "set it on the way here, or declare it under the `start` node's `input`".to_owned(),
            _ => "the session starts empty in every run, and in a branch with `session: fresh`; set the key on the way here"
                .to_owned(),
        };
        label_write(finding, write, "set here, but not on the way to the read").help(help)
    }

    /// Returns the help for a key that is written, but not in the dictionary from which it is read.
    fn other_dictionary(&mut self, name: &str, read: &Read, key: VariableId, analysis: &mut Analysis) -> String {
        let origin =
            self.path_search.without(key, read.point, analysis).and_then(|path| path.origin(&self.model.project_graph));
        let write = self.model.usage.first_write(key);
        let is_set_in_branch = write.is_some_and(|write| self.path_search.is_in_branch(write.point));
        match (origin.map(|site| &self.model.node(site).kind), is_set_in_branch) {
            (Some(NodeKind::Parallel { .. } | NodeKind::ParallelContext { .. }), true) => format!(
                "it is set only in another branch's dictionary; branches share the session, so use `session.{name}`"
            ),
            (Some(NodeKind::Parallel { .. }), false) => format!(
                "it is set only in another dictionary, and a branch has its own; with `useParentDictionary: true`, the \
                 parent's key is `dictionary.inheritDictionary.{name}`"
            ),
            (Some(NodeKind::ParallelContext { .. }), false) => {
                "it is set only in another dictionary, and a clone has just its element; pass the value in `args`"
                    .to_owned()
            }
            (_, true) => format!(
                "it is set only in another branch's dictionary; those come back as the parallel node's `result`, as in \
                 `{{{{ result[0].{name} }}}}`"
            ),
            (_, false) => {
                "it is set only by a flow that does not lead here; if the host passes it, declare it under the \
                          `start` node's `input`"
                    .to_owned()
            }
        }
    }

    fn never_written(
        &mut self,
        finding: Finding,
        read: &Read,
        known: &Variable<'m>,
        source_namespace: Namespace,
    ) -> Finding {
        let (model, name, file) = (self.model, known.name, read.site.file);
        if let Some(meant) = self.suggester.suggest(name, written(model, source_namespace)) {
            let finding = finding.help(format!("did you mean `{}{meant}`?", known.namespace.prefix()));
            // There is no quick fix for a name that is in quotes or contains escapes.
            let is_editable = read.name.range().len() == name.len() && is_identifier(meant);
            return if is_editable { finding.fix(format!("change to `{meant}`"), read.name, meant) } else { finding };
        }
        let is_variable =
            model.usage.is_written(Namespace::Local(file), name) || model.declared[file.0 as usize].has(name);
        let name_shown = excerpt(name);
        finding.help(match self.prefix_that_has(name, file, Some(source_namespace)) {
            _ if is_variable => format!("`{name_shown}` is a variable, which has no prefix: `{{{{ {name_shown} }}}}`"),
            Some(prefix @ ("dictionary." | "session.")) => format!("did you mean `{prefix}{name_shown}`?"),
            Some(prefix) => format!("did you mean `{{{{ {prefix}{name_shown} }}}}`?"),
            None => match known.namespace {
                Namespace::Dictionary => {
                    "set it first or, if the host passes it, declare it under the `start` node's `input`"
                }
                Namespace::Inherited => {
                    "a branch inherits only what the parent has set when the `parallel` node starts"
                }
                Namespace::Session => "the session starts empty in every run; set the key with a `var` node first",
                Namespace::Agent(_) => "set it with a `var` node of this controller; `conv.` is shared by all of them",
                Namespace::Conversation | Namespace::Local(_) => "set it with a `var` node",
            }
            .to_owned(),
        })
    }

    fn maybe_unset(&mut self, read: &Read, variable: VariableId, analysis: &mut Analysis) -> Finding {
        let (model, known) = (self.model, self.model.usage.variable(variable));
        let counterexample = match model.usage.find(Namespace::Dictionary, known.name) {
            Some(key) if known.namespace == Namespace::Inherited => {
                self.path_search.without_inherited(key, read.point, analysis)
            }
            _ => self.path_search.without(variable, read.point, analysis),
        };
        let path = counterexample
            .as_ref()
            .filter(|counterexample| counterexample.has_nodes())
            .map(|counterexample| counterexample.format(model, read.site));
        let (display_name, is_persistent) = (display_name(known), analysis.store == Store::Conversation);
        let message = match (path, is_persistent) {
            (Some(path), true) => {
                format!("`{display_name}` is not set on a conversation's first turn, on the path {path}")
            }
            (None, true) => format!("`{display_name}` may not be set on a conversation's first turn"),
            (Some(path), false) => format!("`{display_name}` is not set on the path {path}"),
            (None, false) => format!("`{display_name}` is not set on every path to this node"),
        };
        let first = if is_persistent { "set it first" } else { "set it on that path too" };
        let start = counterexample.as_ref().and_then(|counterexample| counterexample.start());
        let help = if !is_persistent && start.is_some_and(|start| is_handoff_target(model, start)) {
            let name = excerpt(known.name);
            format!(
                "after a handoff, the next message starts a new run here; keep it in `conv.{name}`, or declare it in `params`"
            )
        } else {
            format!("{first}, or {}", guard_advice(known, read.kind))
        };
        let mut finding = Finding::new(Code::MaybeUnset, read.span, message).help(help);
        let divergence = counterexample.as_ref().and_then(|counterexample| counterexample.divergence);
        if let Some((file, span, text)) = divergence.and_then(|step| self.divergence_label(step)) {
            finding = finding.label_in(file, span, text);
        }
        let write =
            counterexample.and_then(|counterexample| counterexample.write).or(model.usage.first_write(variable));
        label_write(finding, write, "set here")
    }

    fn divergence_label(&self, step: &Step) -> Option<(FileId, Span, &'static str)> {
        let site = self.model.project_graph.sites[step.from as usize]?;
        let node = self.model.node(site);
        let text = match (step.label, &node.kind) {
            (StepLabel::Output(Output::OnTrue), _) => "it is not set when this is true",
            (StepLabel::Output(Output::OnFalse), _) => "it is not set when this is false",
            (StepLabel::Output(Output::Case(index)), NodeKind::Switch { cases }) => {
                return Some((site.file, cases[index].when.span, "it is not set when this case holds"));
            }
            (StepLabel::NoCase, _) => "it is not set when no case holds",
            (StepLabel::NoIterations, _) => "it is not set when this loop has no elements",
            (StepLabel::Error, _) => "it is not set when this node fails",
            (StepLabel::Interrupted, _) => "it is not set when a global node takes over from this question",
            (_, NodeKind::Agent(agent)) if agent.entry_tools().next().is_some() => {
                "the model need not call the tool that sets it"
            }
            (StepLabel::Within, NodeKind::RunFlow(_)) => "this flow can return without setting it",
            _ => return None,
        };
        let span = match (&node.kind, step.label) {
            (NodeKind::Condition { condition, .. }, StepLabel::Output(_)) => condition.span,
            _ => node.id.span,
        };
        Some((site.file, span, text))
    }
}

/// Whether an agent can hand a conversation to the entry that has this point.
fn is_handoff_target(model: &Model, point: Point) -> bool {
    let handoffs = model.project.files.iter().flat_map(|file| &file.nodes).flat_map(|node| node.kind.handoffs());
    handoffs.filter_map(|name| name.entry).any(|entry| model.entry_point(entry) == point)
}

fn display_name(variable: &Variable) -> String {
    format!("{}{}", variable.namespace.prefix(), excerpt(variable.name))
}

/// Returns the names in a namespace that something sets. Each other variable of the store gives an empty name, so that
/// skipping it still counts against the suggester's budget.
fn written<'m>(model: &'m Model, namespace: Namespace) -> impl Iterator<Item = &'m str> {
    let variables = model.usage.members(namespace.store()).iter().map(|&id| model.usage.variable(id));
    variables.map(move |each| if each.namespace == namespace && each.first_write.is_some() { each.name } else { "" })
}

fn label_write(finding: Finding, write: Option<&Write>, text: &str) -> Finding {
    match write {
        Some(write) => finding.label_in(write.site.file, write.span, text),
        None => finding,
    }
}

/// Returns advice on how to read the variable so that it may be missing.
fn guard_advice(variable: &Variable, kind: ReadKind) -> String {
    let (name, display_name) = (excerpt(variable.name), display_name(variable));
    let scope = match variable.namespace {
        Namespace::Local(_) => "local",
        Namespace::Agent(_) => "agent",
        Namespace::Conversation => "conv",
        store => {
            let get = format!("{}get('{name}', …)", store.prefix());
            return match kind {
                ReadKind::Strict | ReadKind::PresenceTest => format!("give it a default: `{get}`"),
                ReadKind::Printed => format!("give it a default: `{{{{ {get} }}}}`"),
                ReadKind::Lenient => format!("give it a default: `{{{{ {get} }}}}`, or `??` in a condition"),
            };
        }
    };
    format!("guard the read: `{display_name} if sys.exists('{scope}', '{name}') else …`")
}

fn python_literal(name: &str) -> Option<&'static str> {
    match name {
        "true" | "TRUE" => Some("True"),
        "false" | "FALSE" => Some("False"),
        "null" | "NULL" | "none" | "nil" | "undefined" => Some("None"),
        _ => None,
    }
}

fn replacement_for_removed_name(name: &str) -> Option<&'static str> {
    match name {
        "conversation_history" => Some(
            "this name is retired: an `agent` node is given the transcript by its `history` rule, and a prompt \
             `{role: history}` says where",
        ),
        "tool_response" => {
            Some("this name is retired: read `result` after the tool, or name its parts under `extract`")
        }
        _ => None,
    }
}
