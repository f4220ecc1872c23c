//! Turns a read that [`classify`](super::classify) has rejected into a finding.
//!
//! A finding says what is wrong, shows a path on which it happens, and suggests a fix. The best suggestion depends on
//! the cause, so each function here tries the likely causes in order: a misspelling, a wrong prefix, a write that comes
//! too late, or a write to another dictionary. The paths come from [`counterexample`](super::counterexample). The
//! wording of a finding never decides whether it is reported.

use super::classify::{BadRead, Classifier, Problem};
use super::counterexample::{Counterexample, PathSearch};
use super::feasibility::can_skip_writes;
use crate::analysis::assignment::Quantifier::{EveryPath, SomePath};
use crate::cfg::{
    Cfg, INHERITED, Namespace, Read, ReadKind, Step, StepLabel, Store, UnknownConstant, Variable, VariableId, Write,
};
use crate::diagnostic::{Code, Finding, Suggester, excerpt, listing, suggest};
use crate::ir::{FileId, Node, NodeKind, Output};
use crate::span::Span;
use crate::syntax::{SYSTEM_VARIABLES, is_identifier};

const ROOTS: [&str; 9] = ["result", "exc", "dictionary", "session", "agent", "conv", "const", "sys", "command"];

pub(super) struct Explainer<'m> {
    cfg: &'m Cfg<'m>,
    classifier: &'m Classifier<'m>,
    path_search: PathSearch<'m>,
    suggester: Suggester,
}

impl<'m> Explainer<'m> {
    pub fn new(classifier: &'m Classifier<'m>) -> Explainer<'m> {
        let (cfg, path_search) = (&classifier.ir.cfg, PathSearch::new(classifier.ir.assigned()));
        Explainer { cfg, classifier, path_search, suggester: Suggester::default() }
    }

    pub fn explain(&mut self, BadRead { read, problem, variable }: BadRead<'_>) -> Finding {
        let display_name = display_name(self.cfg.usage.variable(variable));
        let finding = |message: String| Finding::new(problem.code(), read.span, message);
        match problem {
            Problem::UnknownName => {
                self.unknown_name(finding(format!("there is no variable named `{display_name}`")), read)
            }
            Problem::Unset => self.unset(finding(format!("`{display_name}` is read before anything sets it")), read),
            Problem::LocalInGlobalNode => {
                let help = format!(
                    "a global node can take over from any question, before or after this is set; keep the value in \
                     `dictionary.{display_name}` or `conv.{display_name}`"
                );
                let finding = finding(format!("a global node cannot read the local `{display_name}`")).help(help);
                label_write(finding, self.cfg.usage.first_write(variable), "set here")
            }
            Problem::ExcOutsideHandler => {
                let path = self.path_search.without(variable, read.point).filter(Counterexample::has_nodes);
                let path = path
                    .map(|path| format!(": no error has happened on the path {}", path.format(self.cfg, read.site)));
                let help = match self.cfg.usage.first_write(variable) {
                    Some(_) => {
                        "only `onError` edges may lead to a node that reads `exc`; give other paths a node of their own"
                    }
                    None => "`exc` is set by taking an `onError` edge, and only in the call that takes it",
                };
                finding(format!("`exc` is read outside an error handler{}", path.unwrap_or_default())).help(help)
            }
            Problem::NeverSet => self.never_set(read, variable),
            Problem::OnlyInParent => {
                let help = "a clone has just its element; pass the value in `args` or, if each element has this key, \
                            declare it under the `input` of the clone's `start` node";
                let finding = finding(format!("nothing sets `{display_name}` in this clone's dictionary")).help(help);
                label_write(finding, self.cfg.usage.first_write(variable), "set here, in the parent's")
            }
            Problem::MaybeUnset => self.maybe_unset(read, variable),
        }
    }

    pub fn unknown_constant(&mut self, &UnknownConstant { site, name }: &UnknownConstant) -> Option<Finding> {
        let file = Some(self.cfg.project.file(site.file)).filter(|file| !file.has_invalid_entries)?;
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
        let (cfg, file) = (self.cfg, read.site.file);
        let name = &*cfg.usage.variable(read.variable).name;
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
        let customs = cfg.project.file(file).variables.iter().map(|variable| variable.name.text.as_str());
        let hosts = cfg.project.host_variables.iter().map(AsRef::as_ref);
        let candidates =
            readable(self.classifier, Namespace::Local(file), read).chain(customs).chain(hosts).chain(SYSTEM_VARIABLES);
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
        let agent = Namespace::Agent(self.cfg.controllers[file.0 as usize]);
        let namespaces = [Namespace::Dictionary, Namespace::Session, agent, Namespace::Conversation];
        let mut others = namespaces.into_iter().filter(|&namespace| Some(namespace) != other_than);
        let constant = self.cfg.declared[file.0 as usize].constants.contains(name).then_some("const.");
        others.find(|&namespace| self.cfg.usage.is_written(namespace, name)).map(Namespace::prefix).or(constant)
    }

    fn unset(&mut self, finding: Finding, read: &Read) -> Finding {
        let name = excerpt(&self.cfg.usage.variable(read.variable).name);
        let path = self.path_search.without(read.variable, read.point);
        let sets = |node: &Node| {
            let static_variables = node.static_variables.iter().map(|each| &each.variable);
            name == "result" && node.has_result()
                || node.extract.iter().chain(static_variables).any(|each| each.name.text == *name)
        };
        if let Some(site) = path.and_then(|path| path.failures(self.cfg).find(|&site| sets(self.cfg.node(site)))) {
            let id = &self.cfg.node(site).id;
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
        if let Some(write) = self.path_search.write_after(read.variable, read.point) {
            return label_write(finding, Some(write), "set only here, after the read").help("give it a value first");
        }
        let help = format!(
            "a local lives for one call of one entry; set it on the way here, or declare `{name}` under `params` and \
             pass it in `args`"
        );
        label_write(finding, self.cfg.usage.first_write(read.variable), "set here, but not on the way to the read")
            .help(help)
    }

    fn never_set(&mut self, read: &Read, variable: VariableId) -> Finding {
        let (usage, known) = (&self.cfg.usage, self.cfg.usage.variable(variable));
        let (namespace, name) = (known.namespace, excerpt(&known.name));
        let source_namespace = if namespace == Namespace::Inherited { Namespace::Dictionary } else { namespace };
        let key = usage.find(source_namespace, &known.name).unwrap_or(variable);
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
        if let Some(write) = self.path_search.write_after(variable, read.point) {
            return label_write(finding, Some(write), "set only here, after the read").help("give it a value first");
        }
        let help = match namespace {
            Namespace::Dictionary if !self.classifier.groups().writes(variable, read.point) => {
                self.other_dictionary(&name, read, variable)
            }
            Namespace::Dictionary => "set it on the way here, or declare it under the `start` node's `input`".to_owned(),
            _ => "the session starts empty in every run, and in a branch with `session: fresh`; set the key on the way here"
                .to_owned(),
        };
        label_write(finding, write, "set here, but not on the way to the read").help(help)
    }

    /// Returns the help for a key that is written, but not in the dictionary from which it is read.
    fn other_dictionary(&mut self, name: &str, read: &Read, key: VariableId) -> String {
        let origin = self.path_search.without(key, read.point).and_then(|path| path.origin(self.cfg));
        let write = self.cfg.usage.first_write(key);
        let is_set_in_branch = write.is_some_and(|write| self.path_search.is_in_branch(write.point));
        match (origin.map(|site| &self.cfg.node(site).kind), is_set_in_branch) {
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
        known: &'m Variable<'m>,
        source_namespace: Namespace,
    ) -> Finding {
        let (cfg, name, file) = (self.cfg, &*known.name, read.site.file);
        if let Some(meant) = self.suggester.suggest(name, readable(self.classifier, source_namespace, read)) {
            let finding = finding.help(format!("did you mean `{}{meant}`?", known.namespace.prefix()));
            // There is no quick fix for a name that is in quotes or contains escapes. In a script, the name may also
            // be that of a variable, as in `const { total } = dictionary`.
            let is_editable =
                read.name.range().len() == name.len() && is_identifier(meant) && read.kind != ReadKind::Script;
            return if is_editable { finding.fix(format!("change to `{meant}`"), read.name, meant) } else { finding };
        }
        let is_variable = cfg.usage.is_written(Namespace::Local(file), name) || cfg.declared[file.0 as usize].has(name);
        let name_shown = excerpt(name);
        finding.help(match self.prefix_that_has(name, file, Some(source_namespace)) {
            Some(prefix) if read.kind == ReadKind::Script => {
                format!("the flow has `{prefix}{name_shown}`; pass it in `pairs`")
            }
            None if is_variable && read.kind == ReadKind::Script => {
                format!("`{name_shown}` is a variable; pass it in `pairs`")
            }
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

    fn maybe_unset(&mut self, read: &Read, variable: VariableId) -> Finding {
        let (cfg, known) = (self.cfg, self.cfg.usage.variable(variable));
        let counterexample = match cfg.usage.find(Namespace::Dictionary, &known.name) {
            Some(key) if known.namespace == Namespace::Inherited => self.path_search.without_inherited(key, read.point),
            _ => self.path_search.without(variable, read.point),
        };
        let path = counterexample
            .as_ref()
            .filter(|counterexample| counterexample.has_nodes())
            .map(|counterexample| counterexample.format(cfg, read.site));
        let (display_name, is_persistent) = (display_name(known), known.store() == Store::Conversation);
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
        let help = if !is_persistent
            && start.and_then(|start| cfg.entry_at(start)).is_some_and(|it| cfg.roots.is_handoff_target(it))
        {
            let name = excerpt(&known.name);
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
        let write = counterexample.and_then(|counterexample| counterexample.write).or(cfg.usage.first_write(variable));
        label_write(finding, write, "set here")
    }

    fn divergence_label(&self, step: &Step) -> Option<(FileId, Span, &'static str)> {
        let site = self.cfg.sites[step.from as usize]?;
        let node = self.cfg.node(site);
        let text = match (step.label, &node.kind) {
            (StepLabel::Output(Output::OnTrue), _) => "it is not set when this is true",
            (StepLabel::Output(Output::OnFalse), _) => "it is not set when this is false",
            (StepLabel::Output(Output::Case(index)), NodeKind::Switch { cases }) => {
                return Some((site.file, cases[index].when.span, "it is not set when this case holds"));
            }
            (StepLabel::NoCase, _) => "it is not set when no case holds",
            (StepLabel::NoIterations, _) => "it is not set when this loop has no elements",
            (StepLabel::Error | StepLabel::Retry, _) => "it is not set when this node fails",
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

fn display_name(variable: &Variable) -> String {
    format!("{}{}", variable.namespace.prefix(), excerpt(&variable.name))
}

/// Returns the names in a namespace that would make this read right. Each other variable of the store gives an empty
/// name, so that skipping it still counts against the suggester's budget.
fn readable<'m>(classifier: &'m Classifier<'m>, namespace: Namespace, read: &Read) -> impl Iterator<Item = &'m str> {
    let (usage, known, assumed) = (&classifier.ir.cfg.usage, classifier.ir.known_assigned(), classifier.ir.assigned());
    let (point, is_guarded, kind) = (read.point, read.is_guarded(), read.kind);
    let is_inherited = usage.variable(read.variable).namespace == Namespace::Inherited;
    let has_value = move |id| match namespace.store() {
        _ if is_inherited => assumed.is_inherited(id, point, SomePath),
        Store::Conversation => true,
        _ if !known.reaches(point) || known.cfg.has_unknown_paths => true,
        Store::Session => known.is_set(id, point, SomePath),
        store => {
            let is_carried =
                || store == Store::Dictionary && kind == ReadKind::Printed && assumed.is_loop_carried(id, point);
            let is_certain = || assumed.is_set(id, point, EveryPath) || !can_skip_writes(assumed, id, read, None);
            known.is_set(id, point, SomePath) && (is_guarded || is_carried() || is_certain())
        }
    };
    let wanted = &*usage.variable(read.variable).name;
    usage.members(namespace.store()).iter().map(move |&id| {
        let each = usage.variable(id);
        let is_candidate =
            each.namespace == namespace && each.first_write.is_some() && suggest(wanted, [&*each.name]).is_some();
        if is_candidate && has_value(id) { &*each.name } else { "" }
    })
}

fn label_write(finding: Finding, write: Option<&Write<'_>>, text: &str) -> Finding {
    match write {
        Some(write) => finding.label_in(write.site.file, write.span, text),
        None => finding,
    }
}

/// Returns advice on how to read the variable so that it may be missing.
fn guard_advice(variable: &Variable, kind: ReadKind) -> String {
    let (name, display_name) = (excerpt(&variable.name), display_name(variable));
    let scope = match variable.namespace {
        Namespace::Local(_) => "local",
        Namespace::Agent(_) => "agent",
        Namespace::Conversation => "conv",
        store => {
            let get = format!("{}get('{name}', …)", store.prefix());
            return match kind {
                ReadKind::Strict | ReadKind::PresenceTest => format!("give it a default: `{get}`"),
                ReadKind::Script => format!("give it a default: `{display_name} ?? …`"),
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
