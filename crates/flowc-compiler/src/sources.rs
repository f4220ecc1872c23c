//! The text of a project, as the caller supplies it.

use std::collections::{BTreeMap, BTreeSet};

use crate::scripts::{self, ScriptModule, ScriptUse};

/// The files of a project. The order in which they are added changes nothing.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    flows: BTreeMap<String, String>,
    scripts: BTreeMap<String, ScriptModule>,
    system_variables: BTreeSet<String>,
}

impl Sources {
    /// A project with no files.
    pub fn new() -> Sources {
        Sources::default()
    }

    /// Adds a flow file in YAML or JSON, in place of any of the same name.
    ///
    /// `name` is its path below the project's root, with `/` between folders. It is kept in the program, so for a
    /// build to be reproducible it must not depend on the current folder.
    pub fn add_flow(&mut self, name: impl Into<String>, text: impl Into<String>) -> &mut Sources {
        self.flows.insert(name.into(), text.into());
        self
    }

    /// Adds a JavaScript module, in place of any of the same name. The program holds every module that was added.
    ///
    /// `name` is its path below the project's root. The compiler has no JavaScript parser, so a mistake in the text shows
    /// when it runs; `flowc_host::Project` finds modules and checks them.
    pub fn add_script(&mut self, name: impl Into<String>, text: impl Into<String>) -> &mut Sources {
        self.add_module(name, ScriptModule::new(text))
    }

    /// As [`add_script`](Self::add_script), with what a parser found. Inline code has the name of its [`ScriptUse`].
    pub fn add_module(&mut self, name: impl Into<String>, module: ScriptModule) -> &mut Sources {
        self.scripts.insert(name.into(), module);
        self
    }

    /// The module of each `script` node in the flow files, which are parsed to find them.
    pub fn script_uses(&self) -> impl Iterator<Item = ScriptUse> {
        self.files().flat_map(|(name, text)| scripts::uses(name, text))
    }

    /// Lets every flow read `name`, whose value the host gives at the start of a run.
    pub fn declare_system_variable(&mut self, name: impl Into<String>) -> &mut Sources {
        self.system_variables.insert(name.into());
        self
    }

    /// The text of the file that was added as `name`.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.flows.get(name).or_else(|| Some(&self.scripts.get(name)?.text)).map(String::as_str)
    }

    /// The name and text of each flow file, in `FileId` order.
    pub(crate) fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.flows.iter().map(|(name, text)| (name.as_str(), text.as_str()))
    }

    pub(crate) fn script(&self, name: &str) -> Option<&ScriptModule> {
        self.scripts.get(name)
    }

    pub(crate) fn scripts(&self) -> impl Iterator<Item = (&str, &ScriptModule)> {
        self.scripts.iter().map(|(name, module)| (name.as_str(), module))
    }

    pub(crate) fn system_variables(&self) -> impl Iterator<Item = &str> {
        self.system_variables.iter().map(String::as_str)
    }
}
