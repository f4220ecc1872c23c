//! Checks that a `script` node agrees with its JavaScript: about the props that it passes, and the keys in its `writes`.
//! It also reports the mistakes that the JavaScript shows by itself: undefined names, and a key with two spellings.
//!
//! A script's uses of the dictionary and the session need no check of their own, because they are reads and writes in
//! the control-flow graph like any others.

use foldhash::{HashMap, HashSet};

use super::spelling::Spelling;
use crate::diagnostic::{Code, Finding, Report, Suggester, excerpt, listing};
use crate::ir::{Project, Script, ScriptEffects, ScriptRead, Service, Site};
use crate::scripts::summary::Store;
use crate::span::Name;
use crate::syntax::Scope;

pub(super) fn check(project: &Project, spelling: &Spelling<'_>, report: &mut Report) {
    let scripts = project.nodes().filter_map(|(site, node)| match node.service()? {
        Service::Script(script) => Some((site, node, script, script.effects.as_deref()?)),
        _ => None,
    });
    let scripts = Vec::from_iter(scripts);
    // Several nodes may run one file, and each may pass only the props that its own use of the file needs.
    let mut passed_by_some_node = HashSet::default();
    for &(site, _, script, effects) in &scripts {
        let passed = pair_names(script);
        let reads = props(effects).filter(|read| passed.contains(read.key.text.as_str()));
        passed_by_some_node.extend(reads.map(|read| project.source_of(site.file, read.key.span)));
    }
    let mut check = Check { project, spelling, passed_by_some_node, suggester: Suggester::default() };
    for &(site, node, script, effects) in &scripts {
        if !node.has_invalid_fields && !project.allows(site, Code::NeverSet) {
            report.add_at(site.file, site.node, check.props(site, script, effects));
            report.add_at(site.file, site.node, check.writes(script, effects));
            report.add_at(site.file, site.node, check.undefined_names(effects));
        }
        if !project.allows(site, Code::NeverRead) {
            let keys = |scope| effects.writes.iter().filter(move |it| it.scope == scope).map(|it| it.key.clone());
            let written = [Scope::Dictionary, Scope::Session].map(|scope| Vec::from_iter(keys(scope)));
            for group in written.iter().chain(&effects.alternative_keys) {
                report.add_at(site.file, site.node, check.second_spellings(group));
            }
        }
    }
}

fn props(effects: &ScriptEffects) -> impl Iterator<Item = &ScriptRead> {
    effects.reads.iter().filter(|read| read.store == Store::Props && read.path.is_empty())
}

fn pair_names(script: &Script) -> HashSet<&str> {
    script.pairs.iter().map(|(name, _)| name.text.as_str()).collect()
}

struct Check<'a> {
    project: &'a Project,
    spelling: &'a Spelling<'a>,
    passed_by_some_node: HashSet<(crate::ir::FileId, crate::span::Span)>,
    suggester: Suggester,
}

impl Check<'_> {
    /// Reports each prop that the script reads and the node does not pass.
    fn props(&mut self, site: Site, script: &Script, effects: &ScriptEffects) -> Vec<Finding> {
        let (passed, read_names) =
            (pair_names(script), HashSet::from_iter(props(effects).map(|it| it.key.text.as_str())));
        let names = || script.pairs.iter().map(|(name, _)| name.text.as_str());
        let (mut findings, mut seen) = (Vec::new(), HashSet::default());
        for read in props(effects).filter(|read| !passed.contains(read.key.text.as_str())) {
            let name = read.key.text.as_str();
            let is_optional = read.is_guarded
                || read.is_conditional
                    && self.passed_by_some_node.contains(&self.project.source_of(site.file, read.key.span));
            let similar = match is_optional {
                true => self.suggester.find_typo(name, names()),
                false => self.suggester.suggest(name, names()),
            };
            if is_optional && similar.is_none() || !seen.insert(name) {
                continue;
            }
            let finding =
                Finding::new(Code::NeverSet, read.key.span, format!("nothing sets the prop `{}`", excerpt(name)));
            let pair = script.pairs.iter().map(|(pair, _)| pair).find(|pair| Some(pair.text.as_str()) == similar);
            findings.push(match pair {
                Some(pair) if !read_names.contains(pair.text.as_str()) && self.is_misspelt(&pair.text, name) => {
                    let message =
                        format!("the script reads the prop `{}`, and not `{}`", excerpt(name), excerpt(&pair.text));
                    Finding::new(Code::NeverSet, pair.span, message)
                        .did_you_mean(name)
                        .label(read.key.span, "read here")
                }
                Some(pair) => {
                    finding.help(format!("did you mean `{}`?", excerpt(&pair.text))).label(pair.span, "passed here")
                }
                None if script.pairs.is_empty() => finding.help("pass it in the node's `pairs`"),
                None => finding.help(format!("the node's `pairs` have {}", listing(names(), "and"))),
            });
        }
        findings
    }

    /// Reports each key in `writes` that the script never sets.
    fn writes(&mut self, script: &Script, effects: &ScriptEffects) -> Vec<Finding> {
        let Some(declared) = script.writes.as_ref().filter(|_| script.shows_all_writes(Store::Dictionary)) else {
            return Vec::new();
        };
        let keys = || effects.writes.iter().filter(|write| write.scope == Scope::Dictionary).map(|write| &write.key);
        let written: HashMap<_, _> = keys().rev().map(|key| (key.text.as_str(), key.span)).collect();
        // A script that changes a value in place has changed its key too.
        let changed = effects.operations.iter().filter(|it| it.is_change() && it.store == Store::Dictionary);
        let changed: HashSet<_> = changed.map(|change| change.key.text.as_str()).collect();
        let listed: HashSet<_> = declared.iter().map(|key| key.text.as_str()).collect();
        let unwritten =
            declared.iter().filter(|it| !written.contains_key(it.text.as_str()) && !changed.contains(it.text.as_str()));
        let finding = |key: &Name| {
            let message = format!("`writes` lists `{}`, but the script never sets it", excerpt(&key.text));
            let unlisted = keys().map(|key| key.text.as_str()).filter(|name| !listed.contains(name));
            match self.suggester.suggest(&key.text, unlisted) {
                Some(similar) if self.is_misspelt(similar, &key.text) => {
                    Finding::new(Code::NeverSet, written[similar], message)
                        .help(format!("did you mean `{}`?", excerpt(&key.text)))
                        .label(key.span, "listed here")
                }
                Some(similar) => Finding::new(Code::NeverSet, key.span, message).did_you_mean(similar),
                None => Finding::new(Code::NeverSet, key.span, message).help("set it in the script, or remove it here"),
            }
        };
        unwritten.map(finding).collect()
    }

    /// Reports each name that neither the script nor the sandbox defines.
    fn undefined_names(&mut self, effects: &ScriptEffects) -> Vec<Finding> {
        let finding = |(name, visible): &(Name, Vec<String>)| {
            let message = format!("nothing defines `{}` in this script", excerpt(&name.text));
            let finding = Finding::new(Code::NeverSet, name.span, message);
            match (name.text.as_str(), self.suggester.suggest(&name.text, visible.iter().map(String::as_str))) {
                ("props", _) => finding.help("the props are the parameter of `exec`, as in `function exec(props)`"),
                ("session", _) => finding.help("import it with `import session from \"system/session\"`"),
                (_, Some(similar)) => finding.help(format!("did you mean `{}`?", excerpt(similar))),
                (_, None) => finding.help("declare or import it; a script has only the globals of standard JavaScript"),
            }
        };
        effects.undefined_names.iter().map(finding).collect()
    }

    /// Reports each of these keys that occurs nowhere else, and looks like a typo of another of them.
    fn second_spellings(&mut self, keys: &[Name]) -> Vec<Finding> {
        // A script may offer one value as both `userId` and `user_id`.
        let letters = |name: &str| name.replace('_', "").to_lowercase();
        let mut findings = Vec::new();
        for (at, key) in
            keys.iter().enumerate().filter(|(_, key)| keys.len() > 1 && self.spelling.count(&key.text) == 1)
        {
            let Some(meant) = self.suggester.find_typo(&key.text, keys.iter().map(|other| other.text.as_str())) else {
                continue;
            };
            let Some(other) = keys.iter().position(|other| other.text == meant) else { continue };
            // If both occur only once, the later one is blamed.
            if (other < at || self.spelling.count(meant) > 1) && letters(meant) != letters(&key.text) {
                let (name, meant) = (excerpt(&key.text), excerpt(meant));
                let message = format!("nothing reads `{name}`, and the script also sets `{meant}`");
                let finding = Finding::new(Code::NeverRead, key.span, message).label(keys[other].span, "set here");
                findings.push(finding.help(format!("did you mean `{meant}`?")));
            }
        }
        findings
    }

    fn is_misspelt(&self, name: &str, other: &str) -> bool {
        self.spelling.is_misspelt([name, other], [1, 1])
    }
}
