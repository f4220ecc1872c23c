//! What a script can import: the modules of its project, and the system's.

use flowc_compiler::scripts::{ImportTarget, resolve_import};
use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::module::Declared;
use rquickjs::{Ctx, Exception, Module, Object, Runtime};

/// Starts the name of a module that is not the project's. No path below a project's root starts so.
pub(super) const SYSTEM_PREFIX: &str = "/";

/// Each finds what the sandbox lends it in `import.meta.host`.
const SYSTEM_MODULES: &[(&str, &str)] = &[
    ("/system/agent", include_str!("system/agent.js")),
    ("/system/log", include_str!("system/log.js")),
    ("/system/session", include_str!("system/session.js")),
    ("/system/tools", include_str!("system/tools.js")),
];

/// Lets the modules of `runtime` import the system's, and those whose text `find` gives.
pub(super) fn serve(runtime: &Runtime, find: impl Fn(&str) -> Option<String> + 'static) {
    runtime.set_loader(Names, Texts(find));
}

struct Names;

impl Resolver for Names {
    fn resolve<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        importer: &str,
        specifier: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> rquickjs::Result<String> {
        // The system's own modules import by whole names.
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

struct Texts<F>(F);

impl<F: Fn(&str) -> Option<String>> Loader for Texts<F> {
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
