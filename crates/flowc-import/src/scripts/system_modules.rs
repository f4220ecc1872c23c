//! Supplies the builder's system modules that flowc lacks, as JavaScript files in the imported project.
//!
//! A script's import of such a module is redirected to a file in `scripts/keen`. There are two kinds of file:
//!
//! - A *support module*, from the folder `support`, implements a feature of the builder over flowc's own stores.
//!   The script nodes that the translation adds around agents and tools are in that folder too.
//! - A *stub* only lets the script compile, and its functions log or throw. It is a fixed prelude from the folder
//!   `stubs`, followed by an export for each function that the project uses.
//!
//! The project gets only the files that it needs.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use super::scan::{Import, Script};
use crate::remark::listed;

/// A file of the folder `support`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Support {
    Agent,
    BeginTool,
    Context,
    EndTool,
    FindTrigger,
    Session,
    Settings,
    Store,
    StoreResponse,
}

impl Support {
    /// Returns the file's name, its text, and the files that it imports.
    fn source(self) -> (&'static str, &'static str, &'static [Support]) {
        use Support::{BeginTool, Context, Store};
        match self {
            Support::Agent => ("agent.js", include_str!("support/agent.js"), &[Store]),
            Support::BeginTool => ("begin-tool.js", include_str!("support/begin-tool.js"), &[Store]),
            Support::Context => ("context.js", include_str!("support/context.js"), &[]),
            Support::EndTool => ("end-tool.js", include_str!("support/end-tool.js"), &[BeginTool, Store]),
            Support::FindTrigger => ("find-trigger.js", include_str!("support/find-trigger.js"), &[Store]),
            Support::Session => ("session.js", include_str!("support/session.js"), &[Store]),
            Support::Settings => ("settings.js", include_str!("support/settings.js"), &[]),
            Support::Store => ("store.js", include_str!("support/store.js"), &[Context]),
            Support::StoreResponse => ("store-response.js", include_str!("support/store-response.js"), &[Store]),
        }
    }
}

/// A module of the builder that gets a stub.
struct MissingModule {
    module: &'static str,
    /// The names of the module's known functions, separated by spaces.
    functions: &'static str,
    /// Whether a call throws. Otherwise it writes its arguments to the log.
    throws: bool,
    /// What the user can do instead.
    advice: &'static str,
}

const MISSING: [MissingModule; 5] = [
    MissingModule {
        module: "system/chat",
        functions: "writeOut writeThinking writeError writeAgentProgress writeAgentStream writeAgentStart \
            writeAgentEnd writeFiles",
        throws: false,
        advice: "speak to the user with a `say` node",
    },
    MissingModule {
        module: "system/cookies",
        functions: "get all has",
        throws: true,
        advice: "pass the value in the run's input",
    },
    MissingModule {
        module: "system/dictionary",
        functions: "get closeDictionary",
        throws: true,
        advice: "pass the value in the session",
    },
    MissingModule {
        module: "system/http",
        functions: "get getJson post postJson request",
        throws: true,
        advice: "make the request in an `http` node",
    },
    MissingModule {
        module: "system/secrets",
        functions: "get getMany has",
        throws: true,
        advice: "write `{secret: NAME}` in an `http` node",
    },
];

/// A script's use of a module that has only a stub.
pub(crate) struct Unsupported {
    pub message: String,
    /// Whether the script names a function that throws.
    pub throws: bool,
}

/// If an import needs a stub, returns its module and the functions of it that the script names.
fn stubbed<'a>(script: &Script, import: &'a Import) -> Option<(&'static MissingModule, BTreeSet<&'a str>)> {
    let missing = MISSING.iter().find(|missing| missing.module == import.module)?;
    let members = missing.functions.split(' ').filter(|name| script.reads_member(import, name));
    Some((missing, members.chain(import.names.iter().map(String::as_str)).collect()))
}

pub(super) fn unsupported(path: &str, script: &Script) -> Vec<Unsupported> {
    let uses = script.imports.iter().filter_map(|import| stubbed(script, import));
    let describe = |(MissingModule { module, throws, advice, .. }, used): (&MissingModule, BTreeSet<&str>)| {
        let functions = if used.is_empty() { String::new() } else { format!("{} of ", listed(&used)) };
        let effect = if *throws { "a call throws" } else { "a call only writes to the log" };
        let message = format!("{path} uses {functions}`{module}`, which flowc lacks, so {effect}; {advice}");
        Unsupported { message, throws: *throws && !used.is_empty() }
    };
    uses.map(describe).collect()
}

/// Collects the files of `scripts/keen` that the imported project needs.
pub(crate) struct SystemModules {
    /// The folder's name below `scripts`. It is `keen`, unless the project has such a folder of its own.
    folder: String,
    /// Whether prompts and responses are kept in the conversation store.
    has_store: bool,
    /// Whether a clone or a tool call can have a session id of its own.
    has_contexts: bool,
    support: BTreeSet<Support>,
    /// Whether each stub throws, and the functions that it exports, by file name.
    stubs: BTreeMap<String, (bool, BTreeSet<String>)>,
}

impl SystemModules {
    pub(super) fn new(folder: String, has_store: bool, has_contexts: bool) -> SystemModules {
        SystemModules { folder, has_store, has_contexts, support: BTreeSet::new(), stubs: BTreeMap::new() }
    }

    /// Adds a support module to the project, and returns its path.
    pub fn require(&mut self, module: Support) -> String {
        let name = self.add(module);
        format!("scripts/{}/{name}", self.folder)
    }

    pub fn contains(&self, module: Support) -> bool {
        self.support.contains(&module)
    }

    /// Adds a support module and those that it imports, and returns its file name.
    fn add(&mut self, module: Support) -> &'static str {
        let (name, _, imports) = module.source();
        self.support.insert(module);
        for &import in imports {
            self.add(import);
        }
        name
    }

    /// Returns the name of the file that replaces the module of an import, or `None` if flowc's own will do.
    fn replacement(&mut self, script: &Script, import: &Import) -> Option<String> {
        let sees_all_keys = || ["clearSessionStorage", "getSessionSize"].iter().any(|name| script.code.contains(name));
        let module = match import.module.as_str() {
            "system/agent" if self.has_store => Support::Agent,
            "system/session" if self.has_store && sees_all_keys() => Support::Session,
            "system/settings" => Support::Settings,
            _ => {
                let (missing, used) = stubbed(script, import)?;
                let name = format!("{}.js", missing.module.trim_start_matches("system/"));
                let (_, functions) = self.stubs.entry(name.clone()).or_insert((missing.throws, BTreeSet::new()));
                functions.extend(used.into_iter().map(str::to_owned));
                return Some(name);
            }
        };
        Some(self.add(module).to_owned())
    }

    /// Returns the script's text with its imports redirected, or `None` if it needs no change.
    pub(super) fn redirect(&mut self, path: &str, script: &Script) -> Option<String> {
        let folder = match path.matches('/').count() {
            0 | 1 => format!("./{}/", self.folder),
            depth => format!("{}{}/", "../".repeat(depth - 1), self.folder),
        };
        let (mut text, mut copied, mut imports_store) = (String::new(), 0, false);
        for import in &script.imports {
            if let Some(name) = self.replacement(script, import) {
                text.extend([&script.text[copied..import.span.start], &folder, &name]);
                copied = import.span.end;
                imports_store |= import.module == "system/agent";
            }
        }
        text += &script.text[copied..];

        // Whatever is added goes at the end, so that the script's lines keep their numbers.
        let mut added = String::new();
        let reads_context = ["flowContext", "toolOptions"].iter().any(|&name| script.words.contains(name));
        if self.has_contexts && reads_context && !imports_store {
            added += "// This import sets `flowContext.sessionId` and `toolOptions` before the code above runs.\n";
            added += &format!("import \"{folder}{}\";\n", self.add(Support::Context));
        }
        added.extend(unsupported(path, script).iter().map(|loss| format!("// import (lost): {}\n", loss.message)));
        match added.is_empty() {
            true => (copied > 0).then_some(text),
            false => Some(format!("{text}\n{added}")),
        }
    }

    /// Returns the path and text of each file.
    pub fn files(&self, root_agent: Option<&str>) -> impl Iterator<Item = (String, Vec<u8>)> {
        let root_agent = format!("const ROOT_AGENT = {};", Json::from(root_agent.unwrap_or_default()));
        let support = self.support.iter().map(move |module| {
            let (name, text, _) = module.source();
            (name, text.replace(r#"const ROOT_AGENT = "";"#, &root_agent))
        });
        let stubs = self.stubs.iter().map(|(name, (throws, functions))| {
            let prelude = if *throws { include_str!("stubs/throwing.js") } else { include_str!("stubs/chat.js") };
            // The alias makes it possible to export a keyword, such as `delete`.
            let export = |name| format!("\nconst _{name} = standIn(\"{name}\");\nexport {{ _{name} as {name} }};\n");
            (name.as_str(), prelude.to_owned() + &functions.iter().map(export).collect::<String>())
        });
        support.chain(stubs).map(|(name, text)| (format!("scripts/{}/{name}", self.folder), text.into_bytes()))
    }
}
