//! The compiler's input: the text of a project's files.
//!
//! The compiler does no I/O, so the caller reads the files and adds them to [`Sources`]. They are kept sorted by name.
//! That order gives each file its `FileId`, and makes the output independent of the order in which they were added.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::scripts::summary::Summary;
use crate::tools::{Catalog, Tool, ToolSignature};

/// The files of a project. The order in which they are added does not matter.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    flows: BTreeMap<String, String>,
    prompts: BTreeMap<String, PromptSource>,
    scripts: BTreeMap<String, ScriptModule>,
    system_variables: BTreeSet<String>,
    tools: Catalog,
}

impl Sources {
    /// Creates a project with no files.
    pub fn new() -> Sources {
        Sources::default()
    }

    /// Adds a flow file in YAML or JSON, and replaces any flow file of the same name.
    ///
    /// `name` is its path below the project's root, with `/` between folders. The name is stored in the program, so for
    /// a build to be reproducible it must not depend on the current folder.
    pub fn add_flow(&mut self, name: impl Into<String>, text: impl Into<String>) -> &mut Sources {
        self.flows.insert(name.into(), text.into());
        self
    }

    /// Adds a template file that a prompt names in `file`, and replaces any prompt file of the same name.
    ///
    /// `name` is its path below the project's root. The program holds the prompt files that its flows use, which
    /// [`prompt_uses`](Self::prompt_uses) lists.
    ///
    /// ```
    /// let mut sources = flowc_compiler::Sources::new();
    /// sources.add_flow("Help.flow.yaml", "nodes:
    ///   main: {type: start, label: Main, next: help}
    ///   help: {type: agent, prompts: [{role: system, file: prompts/help.md}]}");
    /// sources.add_prompt("prompts/help.md", "Be brief.\nToday is {{ todya }}.");
    /// let findings = flowc_compiler::check(&sources);
    /// assert_eq!((findings[0].file(), findings[0].line(), findings[0].column()), ("prompts/help.md", 2, 13));
    /// ```
    pub fn add_prompt(&mut self, name: impl Into<String>, text: impl Into<String>) -> &mut Sources {
        self.prompts.insert(name.into(), PromptSource::Text(text.into()));
        self
    }

    /// Declares a prompt file that exists but cannot be read. `cause` is reported wherever a prompt names the file.
    pub fn add_unreadable_prompt(&mut self, name: impl Into<String>, cause: impl Into<String>) -> &mut Sources {
        self.prompts.insert(name.into(), PromptSource::Unreadable(cause.into()));
        self
    }

    /// Adds a JavaScript module, and replaces any module of the same name. The program holds every module that was
    /// added.
    ///
    /// `name` is its path below the project's root. The compiler has no JavaScript parser, so an error in the text
    /// appears only when it runs. `flowc_host::Project` finds modules and checks them.
    pub fn add_script(&mut self, name: impl Into<String>, text: impl Into<String>) -> &mut Sources {
        self.add_module(name, ScriptModule::new(text))
    }

    /// Works like [`add_script`](Self::add_script), but also supplies what a parser found. For inline code, `name` is
    /// that of its [`ScriptUse`](crate::scripts::ScriptUse). The [`scripts`](crate::scripts) module explains the steps.
    pub fn add_module(&mut self, name: impl Into<String>, module: ScriptModule) -> &mut Sources {
        self.scripts.insert(name.into(), module);
        self
    }

    /// Declares a system variable that every flow can read. The host gives its value at the start of a run.
    pub fn declare_system_variable(&mut self, name: impl Into<String>) -> &mut Sources {
        self.system_variables.insert(name.into());
        self
    }

    /// Declares a function of the host as a tool, so that the arguments of its calls are checked. It replaces any function
    /// of the same name. Declared tools only add warnings, and do not change the compiled program.
    ///
    /// ```
    /// use flowc_compiler::{Sources, ToolSignature};
    /// use flowc_vm::Value;
    ///
    /// let mut sources = Sources::new();
    /// sources.add_flow("Shop.flow.yaml", "nodes:
    ///   main: {type: start, label: Main, next: price}
    ///   price: {type: tool, name: look_up_price, args: {skus: tea}}");
    /// let schema = Value::from_json(r#"{"properties": {"sku": {"type": "string"}}, "required": ["sku"]}"#)?;
    /// sources.declare_tool(ToolSignature::new("look_up_price").input_schema(schema)).declare_no_other_tools();
    /// assert_eq!(flowc_compiler::check(&sources)[0].help(), Some("did you mean `sku`?"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn declare_tool(&mut self, tool: ToolSignature) -> &mut Sources {
        self.tools.add_function(tool);
        self
    }

    /// Declares an MCP server with all its tools, and replaces any server of the same name. A flow can name each tool as
    /// `NAME` or `SERVER/NAME`. `flowc_host::McpServers::declare_tools` asks real servers and calls this for each.
    pub fn declare_mcp_server(
        &mut self,
        name: impl Into<String>,
        tools: impl IntoIterator<Item = ToolSignature>,
    ) -> &mut Sources {
        self.tools.add_server(name.into(), tools);
        self
    }

    /// Declares that the host has only the declared tools, so that any other name is reported as `unknown-tool`.
    pub fn declare_no_other_tools(&mut self) -> &mut Sources {
        self.tools.is_complete = true;
        self
    }

    /// Returns the name of every flow file, prompt file and module that was added.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.flows.keys().chain(self.prompts.keys()).chain(self.scripts.keys()).map(String::as_str)
    }

    /// Returns the text of the file that was added as `name`.
    pub fn text(&self, name: &str) -> Option<&str> {
        let prompt = || if let PromptSource::Text(text) = self.prompts.get(name)? { Some(text) } else { None };
        self.flows.get(name).or_else(prompt).or_else(|| Some(&self.scripts.get(name)?.text)).map(String::as_str)
    }

    /// Replaces the text of the flow file or prompt file that was added as `name`.
    pub(crate) fn replace_text(&mut self, name: &str, text: String) {
        if self.flows.contains_key(name) {
            self.add_flow(name, text)
        } else {
            self.add_prompt(name, text)
        };
    }

    pub(crate) fn is_flow(&self, name: &str) -> bool {
        self.flows.contains_key(name)
    }

    pub(crate) fn prompt(&self, name: &str) -> Option<&PromptSource> {
        self.prompts.get(name)
    }

    /// Returns the name and text of each flow file, in `FileId` order.
    pub(crate) fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.flows.iter().map(|(name, text)| (name.as_str(), text.as_str()))
    }

    pub(crate) fn script(&self, name: &str) -> Option<&ScriptModule> {
        self.scripts.get(name)
    }

    pub(crate) fn scripts(&self) -> impl Iterator<Item = (&str, &ScriptModule)> {
        self.scripts.iter().map(|(name, module)| (name.as_str(), module))
    }

    /// Returns the declared tool that a call of this name would reach.
    pub(crate) fn tool(&self, name: &str) -> Option<&Tool> {
        self.tools.get(name)
    }

    pub(crate) fn tools(&self) -> &Catalog {
        &self.tools
    }

    pub(crate) fn system_variables(&self) -> impl Iterator<Item = &str> {
        self.system_variables.iter().map(String::as_str)
    }
}

#[derive(Clone, Debug)]
pub(crate) enum PromptSource {
    Text(String),
    /// The file exists, and this is why it cannot be read.
    Unreadable(String),
}

/// A JavaScript module, with what a parser found in it. Spans are ranges of bytes in its text.
///
/// The text alone is enough to compile. An error that is not declared here appears when the script runs.
#[derive(Clone, Debug)]
#[must_use]
pub struct ScriptModule {
    pub(crate) text: String,
    pub(crate) unreadable: Option<String>,
    pub(crate) imports: Vec<(Range<usize>, String)>,
    pub(crate) errors: Vec<(Range<usize>, String)>,
    pub(crate) lacks_exec: bool,
    pub(crate) summary: Option<Summary>,
}

impl ScriptModule {
    /// Creates a module with no known imports or errors.
    pub fn new(text: impl Into<String>) -> ScriptModule {
        let (imports, errors) = Default::default();
        ScriptModule { text: text.into(), unreadable: None, imports, errors, lacks_exec: false, summary: None }
    }

    /// Describes a file that exists but cannot be read. `cause` is reported wherever the file is referred to.
    pub fn unreadable(cause: impl Into<String>) -> ScriptModule {
        ScriptModule { unreadable: Some(cause.into()), ..ScriptModule::new("") }
    }

    /// Declares an import, which the compiler checks.
    pub fn import(mut self, span: Range<usize>, specifier: impl Into<String>) -> ScriptModule {
        self.imports.push((self.within(span), specifier.into()));
        self
    }

    /// Declares a syntax error.
    pub fn syntax_error(mut self, span: Range<usize>, message: impl Into<String>) -> ScriptModule {
        self.errors.push((self.within(span), message.into()));
        self
    }

    /// Declares that the module does not export `exec`, which is an error if a node runs it.
    pub fn without_exec(mut self) -> ScriptModule {
        self.lacks_exec = true;
        self
    }

    /// Declares what the module reads and writes, so that the checker can follow keys through it.
    pub fn summarised(mut self, summary: Summary) -> ScriptModule {
        self.summary = Some(summary);
        self
    }

    fn within(&self, span: Range<usize>) -> Range<usize> {
        self.text.floor_char_boundary(span.start)..self.text.ceil_char_boundary(span.end.max(span.start))
    }
}
