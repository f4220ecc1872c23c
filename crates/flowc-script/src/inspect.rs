//! Checks a project's scripts without running them: their syntax, their imports and their exports.
//!
//! The compiler has no JavaScript parser, so it reports what this module finds. Errors come from QuickJS, because that is
//! the engine that will run the scripts, and because it can parse a module of any size and depth safely. Compiling a
//! module with a recording resolver gives its imports. Linking a probe module that imports it shows whether it exports
//! `exec`, and whether its imports match the exports of other modules.
//!
//! A module that a node runs also gets a [`summary`] of what it and its imports read and write, unless they are very
//! large or very deep.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::ops::Range;
use std::rc::Rc;
use std::thread;

use flowc_compiler::scripts::summary::Summary;
use flowc_compiler::scripts::{ImportTarget, ScriptModule, ScriptUse, resolve_import};
use rquickjs::context::intrinsic::{Eval, Promise, RegExpCompiler};
use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::module::Declared;
use rquickjs::{CaughtError, Context, Ctx, Module, Runtime};

use super::limits::{STACK_LIMIT, engine_thread};
use super::{modules, summary};

/// Linking parses a module again for each script that imports it. After this many bytes, linking stops, and any
/// remaining errors appear only when the scripts run.
const MAX_LINKED_BYTES: usize = 8 << 20;

/// Summarising also parses a module again for each script that imports it. After this many bytes, the remaining scripts
/// get no summary.
const MAX_SUMMARISED_BYTES: usize = 16 << 20;

/// Parses the modules that `uses` name, and all that those import.
///
/// `read` returns the text of a file, or why it cannot be read, or `None` if there is no such file.
pub fn inspect<E: Display>(
    uses: &[ScriptUse],
    read: impl Fn(&str) -> Option<Result<String, E>> + Sync,
) -> Vec<(String, ScriptModule)> {
    // The parsers recurse, and the caller's stack may be small.
    let builder = engine_thread().stack_size(summary::STACK_SIZE);
    let inspected = thread::scope(|scope| builder.spawn_scoped(scope, || walk(uses, &read)).ok()?.join().ok());
    let failed = |used: &ScriptUse| {
        let message = "the JavaScript parser could not be started";
        (used.name().to_owned(), ScriptModule::new(used.code().unwrap_or_default()).syntax_error(0..0, message))
    };
    inspected.and_then(Result::ok).unwrap_or_else(|| uses.iter().map(failed).collect())
}

pub(super) struct Parsed {
    text: String,
    imports: Vec<(Range<usize>, String)>,
    errors: Vec<(Range<usize>, String)>,
    /// Whether QuickJS has parsed the module within [`summary::SHALLOW_STACK_LIMIT`].
    is_shallow: bool,
}

fn walk<E: Display>(
    uses: &[ScriptUse],
    read: &impl Fn(&str) -> Option<Result<String, E>>,
) -> rquickjs::Result<Vec<(String, ScriptModule)>> {
    let (mut parsed, mut found, mut seen) = (BTreeMap::new(), Vec::new(), BTreeSet::new());
    let mut wanted: Vec<_> = uses.iter().map(|used| (used.name().to_owned(), used.code())).collect();
    while let Some((name, code)) = wanted.pop() {
        if !seen.insert(name.clone()) {
            continue;
        }
        match code.map(|code| Ok(code.to_owned())).or_else(|| read(&name)) {
            Some(Ok(text)) => {
                let module = parse(text)?;
                wanted.extend(module.imports.iter().filter_map(|(_, to)| match resolve_import(&name, to) {
                    Ok(ImportTarget::File(target)) => Some((target, None)),
                    _ => None,
                }));
                parsed.insert(name, module);
            }
            Some(Err(cause)) => found.push((name, ScriptModule::unreadable(cause.to_string()))),
            None => {}
        }
    }

    let (mut summaries, mut budget) = (BTreeMap::new(), MAX_SUMMARISED_BYTES);
    for root in uses.iter().map(ScriptUse::name) {
        summaries.entry(root).or_insert_with(|| summarise(root, &parsed, &mut budget));
    }

    let texts = Rc::new(parsed.iter().map(|(name, module)| (name.clone(), module.text.clone())).collect());
    let mut without_exec = BTreeSet::new();
    let linked = Rc::new(Cell::new(0));
    for root in uses
        .iter()
        .map(ScriptUse::name)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .take_while(|_| linked.get() < MAX_LINKED_BYTES)
    {
        let (has_exec, failure) = link(root, &texts, Rc::clone(&linked))?;
        without_exec.extend((!has_exec).then_some(root));
        failure.inspect(|message| locate_link_error(message, &mut parsed));
    }
    for (name, Parsed { text, imports, errors, .. }) in parsed {
        let module = imports.into_iter().fold(ScriptModule::new(text), |module, (at, to)| module.import(at, to));
        let module = errors.into_iter().fold(module, |module, (at, message)| module.syntax_error(at, message));
        let module = summaries.remove(name.as_str()).flatten().into_iter().fold(module, ScriptModule::summarised);
        let lacks_exec = without_exec.contains(name.as_str());
        found.push((name, if lacks_exec { module.without_exec() } else { module }));
    }
    Ok(found)
}

/// Summarises the module `root` together with the files that it imports.
pub(super) fn summarise(root: &str, parsed: &BTreeMap<String, Parsed>, budget: &mut usize) -> Option<Summary> {
    let (mut names, mut files) = (vec![root.to_owned()], Vec::new());
    while let Some(name) = names.get(files.len()) {
        let (name, module) = parsed.get_key_value(name).filter(|(_, module)| module.is_shallow)?;
        *budget = budget.checked_sub(module.text.len())?;
        files.push((name.as_str(), module.text.as_str()));
        for (_, specifier) in &module.imports {
            match resolve_import(name, specifier).ok()? {
                ImportTarget::File(target) if !names.contains(&target) => names.push(target),
                _ => {}
            }
            if names.len() > summary::MAX_FILES {
                return None;
            }
        }
    }
    summary::summarise(&files)
}

fn new_context(stack_limit: usize) -> rquickjs::Result<Context> {
    let runtime = Runtime::new()?;
    runtime.set_max_stack_size(stack_limit);
    Context::custom::<(Eval, Promise, RegExpCompiler)>(&runtime)
}

/// Records the specifiers that a module imports, and resolves each to an empty module.
#[derive(Clone, Default)]
struct Recorder(Rc<RefCell<BTreeSet<String>>>);

impl Resolver for Recorder {
    fn resolve(&mut self, _: &Ctx<'_>, _: &str, to: &str, _: Option<ImportAttributes<'_>>) -> rquickjs::Result<String> {
        self.0.borrow_mut().insert(to.to_owned());
        Ok("empty".to_owned())
    }
}

impl Loader for Recorder {
    fn load<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> rquickjs::Result<Module<'js, Declared>> {
        Module::declare(ctx.clone(), name, "")
    }
}

/// An error that QuickJS raised while it compiled or linked a module.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
struct ModuleError {
    message: String,
    stack: String,
}

fn caught(ctx: &Ctx<'_>, error: rquickjs::Error) -> ModuleError {
    match CaughtError::from_error(ctx, error) {
        CaughtError::Exception(error) => {
            ModuleError { message: error.message().unwrap_or_default(), stack: error.stack().unwrap_or_default() }
        }
        other => ModuleError { message: other.to_string(), stack: String::new() },
    }
}

/// The specifiers that a module imports, or its syntax error.
fn specifiers(text: &str, stack_limit: usize) -> rquickjs::Result<Result<BTreeSet<String>, ModuleError>> {
    let (context, recorder) = (new_context(stack_limit)?, Recorder::default());
    context.runtime().set_loader(recorder.clone(), recorder.clone());
    let outcome =
        context.with(|ctx| Module::declare(ctx.clone(), "m", text).map(drop).map_err(|error| caught(&ctx, error)));
    Ok(outcome.map(|()| recorder.0.take()))
}

pub(super) fn parse(text: String) -> rquickjs::Result<Parsed> {
    let (outcome, is_shallow) = match specifiers(&text, summary::SHALLOW_STACK_LIMIT)? {
        Ok(found) => (Ok(found), true),
        Err(_) => (specifiers(&text, STACK_LIMIT)?, false),
    };
    let (imports, errors) = match outcome {
        Ok(found) => (locate_imports(&text, found)?, Vec::new()),
        Err(ModuleError { message, stack }) => {
            let message = match message.as_str() {
                "Maximum call stack size exceeded" => "it nests too deeply",
                "unexpected token in expression: ''" => "it ends too early",
                message => message,
            };
            let span = error_span(&text, &stack).unwrap_or(0..0);
            (Vec::new(), vec![(span, format!("the script does not parse: {message}"))])
        }
    };
    Ok(Parsed { text, imports, errors, is_shallow })
}

fn is_word(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$')
}

/// The span of the word or symbol that `at m:line:column` points to. QuickJS counts columns in bytes.
fn error_span(text: &str, stack: &str) -> Option<Range<usize>> {
    let (line, column) = stack.lines().next()?.trim().strip_prefix("at m:")?.split_once(':')?;
    let (line, column) = (line.parse::<usize>().ok()?.saturating_sub(1), column.parse::<usize>().ok()?);
    let line_start: usize = text.split_inclusive('\n').take(line).map(str::len).sum();
    let last = text.trim_end().len().saturating_sub(1);
    let start = text.floor_char_boundary((line_start + column.saturating_sub(1)).min(last));
    let word = text[start..].find(|character| !is_word(character)).unwrap_or(text.len() - start);
    Some(start..start + word.max(1))
}

/// QuickJS does not say where an import is. So each quoted occurrence of a specifier gets a unique suffix, and a
/// second parse shows which of them are imports rather than comments or strings.
fn locate_imports(text: &str, mut unlocated: BTreeSet<String>) -> rquickjs::Result<Vec<(Range<usize>, String)>> {
    if unlocated.is_empty() {
        return Ok(Vec::new());
    }
    let quotes: Vec<usize> = text.match_indices(['"', '\'']).map(|(at, _)| at).collect();
    let mut spans: Vec<Range<usize>> = quotes.windows(2).map(|pair| pair[0] + 1..pair[1]).collect();
    spans.retain(|span| unlocated.contains(&text[span.clone()]));
    let (mut marked, mut copied) = (String::new(), 0);
    for (number, span) in spans.iter().enumerate() {
        marked += &format!("{}_{number}", &text[copied..span.end]);
        copied = span.end;
    }
    marked += &text[copied..];
    let real = specifiers(&marked, STACK_LIMIT)?.unwrap_or_default();
    let mut imports = Vec::new();
    for (number, span) in spans.into_iter().enumerate() {
        let specifier = &text[span.clone()];
        if real.contains(&format!("{specifier}_{number}")) {
            unlocated.remove(specifier);
            imports.push((span, specifier.to_owned()));
        }
    }
    // One that is spelled with escapes is reported at the start of its module.
    imports.extend(unlocated.into_iter().map(|specifier| (0..0, specifier)));
    Ok(imports)
}

/// Whether `root` may export `exec`, and the error if one of its imports names a missing export.
///
/// QuickJS links modules only on the way to evaluating them. It links them all first and then evaluates them in order,
/// so a first import that throws keeps every script from running.
fn link(
    root: &str,
    texts: &Rc<BTreeMap<String, String>>,
    linked: Rc<Cell<usize>>,
) -> rquickjs::Result<(bool, Option<String>)> {
    let (context, texts) = (new_context(STACK_LIMIT)?, Rc::clone(texts));
    modules::install_loader(context.runtime(), move |name| {
        texts.get(name).inspect(|text| linked.set(linked.get() + text.len())).cloned()
    });
    context.with(|ctx| {
        Module::declare(ctx.clone(), "/stop", "throw 0")?;
        let root = serde_json::Value::from(root);
        let failure = |name: &str, names: &str| {
            // A module that is missing or does not parse has been reported already.
            let probe = Module::declare(ctx.clone(), name, format!("import '/stop'; import {{{names}}} from {root}"));
            let error = probe.map_err(|error| caught(&ctx, error)).ok()?.eval().err()?;
            Some(caught(&ctx, error).message)
        };
        Ok(match failure("/imports", "") {
            Some(message) => (true, Some(message)),
            None => (failure("/exports", "exec").is_none(), None),
        })
    })
}

/// Reports `Could not find export 'name' in module 'target'` at each import of that name from there.
fn locate_link_error(message: &str, parsed: &mut BTreeMap<String, Parsed>) {
    let Some(rest) = message.strip_prefix("Could not find export '") else { return };
    let Some((export, target)) = rest.trim_end_matches('\'').split_once("' in module '") else { return };
    for (name, Parsed { text, imports, errors, .. }) in parsed {
        for (span, specifier) in imports {
            // QuickJS cuts long names short.
            let is_target = match resolve_import(name, specifier) {
                Ok(ImportTarget::File(file)) => file == target || target.len() >= 60 && file.starts_with(target),
                _ => target.strip_prefix(modules::SYSTEM_PREFIX) == Some(specifier),
            };
            if let Some(at) = imported_name(&text[..span.start], export).filter(|_| is_target) {
                errors.push((at, format!("`{specifier}` does not export `{export}`")));
            }
        }
    }
}

/// The span of `name` in the import statement with which `before` ends.
fn imported_name(before: &str, name: &str) -> Option<Range<usize>> {
    let last = |word: &str, from: usize| {
        let spans = before[from..].rmatch_indices(word).map(|(at, _)| from + at..from + at + word.len());
        spans.into_iter().find(|at| !before[..at.start].ends_with(is_word) && !before[at.end..].starts_with(is_word))
    };
    let statement = [last("import", 0), last("export", 0)].into_iter().flatten().map(|at| at.end).max()?;
    let clause = before[statement..].trim_start();
    let default = clause.find(|character| !is_word(character)).filter(|&length| name == "default" && length > 0);
    let start = before.len() - clause.len();
    default.map(|length| start..start + length).or_else(|| last(name, statement))
}
