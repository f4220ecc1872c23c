//! Resolves and loads the modules that a script imports.
//!
//! A script can import the modules of its project, whose sources the program holds, and four system modules such as
//! `system/log`, whose sources are compiled into this crate. Nothing is read from the file system.

use flowc_compiler::scripts::{ImportTarget, resolve_import};
use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::module::Declared;
use rquickjs::{Ctx, Exception, Module, Object, Runtime};

/// The prefix of a system module's name. No path in a project starts with it.
pub(super) const SYSTEM_PREFIX: &str = "/";

/// The name and source of each system module. They reach the sandbox through the object `import.meta.host`.
const SYSTEM_MODULES: &[(&str, &str)] = &[
    ("/system/agent", include_str!("system/agent.js")),
    ("/system/log", include_str!("system/log.js")),
    ("/system/session", include_str!("system/session.js")),
    ("/system/tools", include_str!("system/tools.js")),
];

/// Lets code in `runtime` import the system modules, and any module whose source `find` returns.
pub(super) fn install_loader(runtime: &Runtime, find: impl Fn(&str) -> Option<String> + 'static) {
    runtime.set_loader(NameResolver, SourceLoader(find));
}

struct NameResolver;

impl Resolver for NameResolver {
    fn resolve<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        importer: &str,
        specifier: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> rquickjs::Result<String> {
        // System modules import each other by their full names.
        if importer.starts_with(SYSTEM_PREFIX) {
            return Ok(specifier.to_owned());
        }
        match resolve_import(importer, specifier) {
            Ok(ImportTarget::File(name)) => Ok(name),
            Ok(_) => Ok(format!("{SYSTEM_PREFIX}{specifier}")),
            Err(error) => Err(Exception::throw_reference(ctx, &error.to_string())),
        }
    }
}

struct SourceLoader<F>(F);

impl<F: Fn(&str) -> Option<String>> Loader for SourceLoader<F> {
    fn load<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> rquickjs::Result<Module<'js, Declared>> {
        if let Some((_, text)) = SYSTEM_MODULES.iter().find(|(system, _)| *system == name) {
            let module = Module::declare(ctx.clone(), name, *text)?;
            module.meta()?.set("host", ctx.userdata::<Object<'js>>().map(|host| host.clone()))?;
            return Ok(module);
        }
        match self.0(name) {
            Some(text) => Module::declare(ctx.clone(), name, text),
            None => Err(Exception::throw_reference(ctx, &format!("the program holds no script `{name}`"))),
        }
    }
}
