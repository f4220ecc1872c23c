//! Tests of summaries. Each table pairs a script with one aspect of its summary, printed as a short string.

use std::thread;

use flowc_compiler::scripts::summary::{Action, Key, Read, Shape, Step, Store, Summary};

use super::STACK_SIZE;
use crate::inspect::{parse, summarise};

/// The file that the scripts of these tests can import.
const LIBRARY: &str = "export const cost = (line) => line.price * 2; export function unused() { dictionary.never = 1 }
    export default function fresh() { return { a: 1 } } export function exec(props) { props.b }";

fn try_summary(text: &str) -> Option<Summary> {
    let files = [("main.js", text.to_owned()), ("lib.js", LIBRARY.to_owned())];
    let run = || {
        summarise("main.js", &files.map(|(name, text)| (name.into(), parse(text).unwrap())).into(), &mut { usize::MAX })
    };
    thread::Builder::new().stack_size(STACK_SIZE).spawn(run).unwrap().join().unwrap()
}

/// Compares `print` of each script's summary with what is expected. A script without `export` is the body of `exec`.
/// `unknown` stands for a built-in function that may do anything.
fn check(print: impl Fn(&Summary) -> String, cases: &[(&str, &str)]) {
    let imports = "import session, { getSessionValue as get, setSessionValue, hasSessionKey } from 'system/session';
        import * as all from 'system/session'; import { info } from 'system/log'; import fresh, { cost } from './lib.js';";
    let mut failures = String::new();
    for (script, expected) in cases {
        let text = match script.contains("export ") {
            true => (*script).to_owned(),
            false => format!("{imports} export async function exec(props) {{ {script} }}"),
        };
        let found = try_summary(&text).map_or("no summary".to_owned(), |summary| print(&summary));
        if found != *expected {
            failures += &format!("\n{script}\n  expected: {expected}\n     found: {found}");
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

fn key(store: Store, name: &str) -> String {
    match store {
        Store::Dictionary => name.to_owned(),
        Store::Session => format!("session:{name}"),
        Store::Props => format!("props:{name}"),
    }
}

fn path(read: &Read) -> String {
    read.path.iter().fold(key(read.store, &read.key.name), |text, step| match step {
        Step::Property(property) => format!("{text}.{}", property.name),
        Step::Element => text + "[]",
    })
}

fn shape(value: &Shape) -> String {
    match value {
        Shape::Unknown => "?".to_owned(),
        Shape::Boolean => "boolean".to_owned(),
        Shape::Number => "number".to_owned(),
        Shape::Text => "text".to_owned(),
        Shape::OneOf(words) => format!("'{}'", words.join("|")),
        Shape::Copy(source) => source.path.iter().fold(key(source.store, &source.key), |text, step| match step {
            Some(name) => format!("{text}.{name}"),
            None => text + "[]",
        }),
        Shape::Array(element) => format!("[{}]", shape(element)),
        Shape::Object { properties, is_complete, .. } => {
            let properties = properties.iter().map(|(key, value)| format!("{}: {}", key.name, shape(value)));
            format!("{{{}}}", properties.chain((!is_complete).then(|| "…".to_owned())).collect::<Vec<_>>().join(", "))
        }
    }
}

fn words(words: impl Iterator<Item = String>) -> String {
    words.collect::<Vec<_>>().join(" ")
}

/// The keys that are read, and then those that are written, each after `=`. `*` stands for any key.
fn keys(summary: &Summary) -> String {
    let reads = summary.reads.iter().filter(|read| read.path.is_empty()).map(path);
    let writes = summary.writes.iter().map(|write| key(write.store, &write.key.name));
    let any = |stores: &[Store]| stores.iter().map(|&store| key(store, "*")).collect::<Vec<_>>();
    let writes = writes.chain(any(&summary.writes_any_key)).map(|key| format!("={key}"));
    words(reads.chain(any(&summary.reads_any_key)).chain(writes))
}

#[test]
fn keys_of_the_dictionary() {
    check(
        keys,
        &[
            ("dictionary.a; dictionary['b']; dictionary[`c`]; dictionary?.d; globalThis.dictionary.e", "a b c d e"),
            ("const d = dictionary; d.a = d.b", "b =a"),
            ("const { a, b: renamed, c = 1, d: { nested } } = dictionary", "a b c d"),
            ("const { a, ...rest } = dictionary; rest.b = 1", "a *"),
            ("'a' in dictionary; Object.hasOwn(dictionary, 'b'); dictionary.hasOwnProperty('c')", "a b c"),
            ("Object.prototype.hasOwnProperty.call(dictionary, 'a')", "a"),
            ("delete dictionary.a; dictionary.b += 1; dictionary.c++; dictionary.d ??= 1", "b c d =a =b =c =d"),
            ("[dictionary.a, dictionary.b = 1] = [1]; ({ x: dictionary.c, ...dictionary.d } = {})", "=a =b =c =d"),
            ("let a, b; ({ a, c: b } = dictionary)", "a c"),
            ("for (dictionary.a of [1]);", "=a"),
            ("Object.assign(dictionary, { a: 1, b: 2 })", "=a =b"),
            ("const out = { a: 1 }; out.b = 2; Object.assign(dictionary, out)", "=a =b"),
            ("const out = { a: 1 }; unknown(out); Object.assign(dictionary, out)", "* =a =*"),
            ("Object.assign(dictionary, JSON.parse('{}'))", "* =*"),
            ("const KEY = 'a'; dictionary[KEY] = dictionary[KEY]", "a =a"),
            ("let name = 'a'; name = 'b'; dictionary[name]", "*"),
            ("dictionary[`a${1}`] = 1", "* =*"),
            ("JSON.stringify(dictionary); console.log(dictionary); info(dictionary); Object.entries(dictionary)", "*"),
            ("const copy = { ...dictionary }; copy.a = 1; for (const name in dictionary); return dictionary", "*"),
            ("unknown(dictionary)", "* =*"),
            ("const holder = { dictionary }; holder.dictionary.a = 1", "* =*"),
            ("Reflect.set(dictionary, 'a', 1)", "* =*"),
            ("unknown(globalThis)", "* =*"),
            ("fill(dictionary); function fill(target) { target.a = target.b }", "b =a"),
            ("function fill() { arguments[0].a = 1 } fill(dictionary)", "* =*"),
            ("((...all) => all[0].a = 1)(dictionary)", "* =*"),
            ("class A { run() { dictionary.a = dictionary.b } }", "b =a"),
            ("dictionary.a; eval('1')", "* session:* props:* =* =session:*"),
            ("new Function('')", "* session:* props:* =* =session:*"),
            ("await import('./other.js')", "* session:* props:* =* =session:*"),
        ],
    );
}

#[test]
fn a_local_can_shadow_the_dictionary() {
    check(
        keys,
        &[
            ("const dictionary = {}; dictionary.a = 1", ""),
            ("{ const dictionary = {}; dictionary.a } dictionary.b", "b"),
            ("dictionary.a; { var dictionary }", ""),
            ("[{}].map((dictionary) => dictionary.a); dictionary.b", "b"),
            ("try {} catch (dictionary) { dictionary.a } dictionary.b", "b"),
            ("(function dictionary() { dictionary.a }); dictionary.b", "b"),
            ("import dictionary from './lib.js'; export const exec = () => dictionary.a", ""),
        ],
    );
}

#[test]
fn keys_of_the_session() {
    check(
        keys,
        &[
            ("setSessionValue('a', get('b')); hasSessionKey('c')", "session:b session:c =session:a"),
            ("session.a = session.b; delete session.c", "session:b =session:a =session:c"),
            (
                "session.setSessionValue('a', 1); all.deleteSessionValue('b'); all.default.c",
                "session:c =session:a =session:b",
            ),
            ("const { getSessionValue, a } = session; getSessionValue('b')", "session:a session:b"),
            ("all.clearSessionStorage()", "=session:*"),
            ("['a'].map(get); session.getSessionSize()", "session:*"),
            ("setSessionValue(String(1), 1)", "session:* =session:*"),
            ("unknown(setSessionValue)", "session:* =session:*"),
        ],
    );
}

#[test]
fn props() {
    check(
        keys,
        &[
            ("props.a; const { b, c = 1 } = props; props.d = 1", "props:a props:b props:c"),
            ("export const exec = ({ a, b: { c } } = {}) => a", "props:a props:b"),
            ("export const exec = async function (given = {}) { given.a }", "props:a"),
            ("function run(given) { given.a } function other(props) { props.b } export { run as exec }", "props:a"),
            ("const total = ({ a }) => a; total(props)", "props:a"),
            ("const name = (item) => item.a; name(props); name(dictionary.b)", "b props:*"),
            ("unknown(props)", "props:*"),
            ("new unknown().find(props)", "props:*"),
            ("return arguments[0].a", "props:*"),
            ("export { exec } from './lib.js'", "props:b"),
            ("export * from './lib.js'", "props:b"),
            ("export const exec = unknown((props) => props.a)", "props:*"),
            ("export function helper(props) { return props.a }", ""),
        ],
    );
}

#[test]
fn paths() {
    check(
        |summary| words(summary.reads.iter().filter(|read| !read.path.is_empty()).map(path)),
        &[
            ("dictionary.a.b.c; props.d['e']", "a.b.c props:d.e"),
            ("const { a: { b }, c: [{ d }] } = dictionary; b.e", "c[].d a.b.e"),
            ("let total = 0; for (const line of dictionary.lines) total += line.prcie", "lines[].prcie"),
            ("const { a } = dictionary; for (let i = 0; i < a.length; i++) a[i].b", "a.length a[].b"),
            ("dictionary.a.filter((x) => x.b).slice(1).map(({ c }) => c.d)", "a[].b a[].c.d"),
            ("dictionary.a.reduce((sum, x) => sum + x.b, 0)", "a[].b"),
            ("[...dictionary.a].sort((x, y) => x.b - y.c).at(0).d", "a[].b a[].c a[].d"),
            ("dictionary.a.find((x) => x.b)?.c", "a[].b a[].c"),
            ("(dictionary.a ?? []).forEach((x) => x.b); (dictionary.c || {}).d", "a[].b c.d"),
            ("const cost = (line) => line.b; dictionary.a.map(cost)", "a[].b"),
            ("const kept = []; for (const x of dictionary.a) kept.push(x); kept[0].b", "a[].b"),
            ("dictionary.a.push(1); dictionary.b.c.toFixed(); dictionary.d.e = 1; dictionary.f.g.h += 1", "b.c f.g.h"),
            ("dictionary.a.map((x) => ({ b: 1 })).map((x) => x.b)", ""),
            ("dictionary.a.map((x) => ({ ...x, b: 1 })).map((x) => x.b + x.c)", "a[].c"),
            ("Object.values(dictionary.a).map((x) => x.b); dictionary.c.map(cost)", "a[].b c[].price"),
            ("import * as lib from './lib.js'; export const exec = () => lib.cost(dictionary.a)", "a.price"),
            ("(props.a ? dictionary.b : dictionary.c).d", ""),
            ("let x = dictionary.a; x = JSON.parse(x); x.b", ""),
            ("(dictionary.a ?? { b: 1 }).b", ""),
            ("let rows = dictionary.a; rows = rows.map(() => ({ b: null })); rows[0].b", ""),
            ("let node = dictionary.a; while (node) node = node.next", ""),
            ("dictionary.a.b.b.b.b.b.b.b.b.b.b", "a.b.b.b.b.b.b.b.b"),
        ],
    );
}

#[test]
fn unguarded_reads() {
    check(
        |summary| words(summary.reads.iter().filter(|read| read.path.is_empty() && !read.is_guarded).map(path)),
        &[
            ("dictionary.a ?? dictionary.b; dictionary.c || 1; dictionary.d?.x; dictionary.e ??= 1", "b"),
            ("const { a = 1, b } = dictionary", "b"),
            ("if (dictionary.a) dictionary.a.x; !dictionary.b; typeof dictionary.c; dictionary.d ? 1 : 2", ""),
            ("dictionary.a === undefined; null != dictionary.b; dictionary.c === true; dictionary.d === 'x'", "d"),
            ("'a' in dictionary && dictionary.a; Array.isArray(dictionary.b); hasSessionKey('c'); get('c')", ""),
            ("const { a, b } = dictionary; if (!a) return", "b"),
            ("if (dictionary.a.x) {} if (dictionary.b > 1) {}", "a b"),
            ("Number(dictionary.a) || 0; Number(dictionary.b)", "b"),
            ("dictionary.a = 1; dictionary.a; dictionary.b; dictionary.b = 1", "b"),
            ("setUp(); dictionary.a; function setUp() { dictionary.a = 1 }", ""),
            ("dictionary.a += 1; dictionary.b = dictionary.b + 1; setSessionValue('c', get('c') + 1)", "a b session:c"),
            ("dictionary.a ?? 1; props.a", "props:a"),
        ],
    );
}

#[test]
fn unconditional_reads() {
    check(
        |summary| words(summary.reads.iter().filter(|read| !read.is_conditional).map(path)),
        &[
            ("dictionary.a; export function exec({ b, c = dictionary.d }) { dictionary.e }", "a props:b props:c e"),
            ("if (dictionary.a) dictionary.b; else dictionary.c; dictionary.d", "a d"),
            ("for (const x of dictionary.a) x.b + dictionary.c; while (dictionary.d) dictionary.e", "a d"),
            ("dictionary.a.map((x) => { return dictionary.b }); dictionary.c", "a c"),
            ("try { dictionary.a } catch { dictionary.b } switch (dictionary.c) { case 1: dictionary.d }", "c"),
            ("dictionary.a && dictionary.b; dictionary.c?.includes(dictionary.d); dictionary.e", "a c e"),
            ("if (props.a) return; dictionary.b", "props:a"),
            ("if (props.a) throw 1; dictionary.b", "props:a"),
            ("function helper() { dictionary.a } helper(); return dictionary.b", "b"),
        ],
    );
}

/// The operations that `name` has a name for, each with its path.
fn operations(summary: &Summary, name: impl Fn(&Action) -> Option<String>) -> String {
    words(summary.operations.iter().filter_map(|it| {
        let read = Read {
            store: it.store,
            key: it.key.clone(),
            path: it.path.clone(),
            is_guarded: false,
            is_conditional: false,
        };
        Some(format!("{}{}", path(&read), name(&it.action)?))
    }))
}

#[test]
fn changes_to_values() {
    let name = |action: &Action| match action {
        Action::Assign { name, .. } => Some(format!(".{}=", name.name)),
        Action::Insert(_) => Some("+".to_owned()),
        Action::Rearrange => Some("~".to_owned()),
        Action::Escape => Some("?".to_owned()),
        _ => None,
    };
    check(
        |summary| operations(summary, name),
        &[
            ("dictionary.a = dictionary.b.map((x) => x.c).sort(); [...dictionary.d].reverse()", ""),
            ("dictionary.a.slice().sort(); const out = { list: [] }; out.list.push(dictionary.b); out.c = 1", ""),
            ("const groups = {}; for (const x of dictionary.a) (groups[x.b] ??= []).push(x)", ""),
            ("cost(dictionary.a); info(dictionary.a); new Set(dictionary.a).add(1)", ""),
            ("class A { constructor(n) { this.n = n } } new A(dictionary.a)", ""),
            ("class A { mark(item) { item.seen = true } } new A().mark(dictionary.a); dictionary.b", "a?"),
            ("dictionary.a.b = 1; dictionary.a.c++; delete dictionary.a.d", "a.b= a.c= a.d="),
            ("dictionary.a.push(1); dictionary.b.sort()", "a+ b~"),
            ("dictionary.a.filter(Boolean).forEach((x) => { x.b = 1 })", "a[].b="),
            ("const holder = { a: dictionary.a }; holder.a.b = 1", "a.b="),
            ("const copy = { ...dictionary.a }; copy.b.c = 1; copy.d = 1", "a.b.c="),
            ("Object.assign(dictionary.a, { b: 1 })", "a.b="),
            ("unknown({ a: [dictionary.a] }); Array.prototype.push.call(dictionary.b, 1)", "a? b?"),
        ],
    );
}

#[test]
fn unguarded_dereferences() {
    check(
        |summary| operations(summary, |action| matches!(action, Action::Dereference(_)).then(String::new)),
        &[
            ("dictionary.a.b.trim(); const { c } = props.d; for (const x of props.e);", "a a.b props:d props:e"),
            ("dictionary.a?.b?.trim(); (props.c ?? '').trim(); if (props.d) props.d.e", ""),
            ("const { a } = dictionary; if ('b' in a) a.b.c", "a"),
            ("const trim = () => dictionary.a.trim(); try { trim() } catch {}", ""),
            ("for (const name of ['a']) if (!dictionary[name]) throw 1; dictionary.a.b", ""),
            ("if (props.a === 'x') props.a.trim(); dictionary.b = 'x'; dictionary.b.trim()", ""),
        ],
    );
}

#[test]
fn undefined_names() {
    check(
        |summary| words(summary.undefined_names.iter().map(|it| it.name.name.clone())),
        &[
            ("total = nett + nett; fetch(Math.PI, undefined, console, flowContext)", "total nett fetch"),
            ("if (typeof process === 'object') process.exit(); globalThis.cache = 1; cache", ""),
        ],
    );
}

#[test]
fn returned_shapes() {
    check(
        |summary| shape(&summary.returns),
        &[
            ("", "?"),
            ("return null", "?"),
            ("if (props.a) return null; return props.b ? 1 : undefined", "number"),
            ("if (props.a) return 'a'; return 1", "?"),
            ("return [props.a * 2, -props.a, Math.PI, Math.max(props.a), Number(props.a), props.a.length]", "[number]"),
            ("return [`${props.a}`, props.a + '', String(props.a), props.a.toFixed(), props.a.join()]", "[text]"),
            ("return [props.a > 1, !props.a, props.a.includes(1)]", "[boolean]"),
            (
                "return { a: props.a + 1, b: props.a ?? 1, c: props.a && true, d: props.a.slice(1) }",
                "{a: ?, b: ?, c: ?, d: ?}",
            ),
            ("let total = 0; for (const x of props.a) total += x.b * 2; return total", "number"),
            ("let total = 0; for (const x of props.a) total += x.b; return total", "?"),
            ("let x = 1, y = 1; for (const _ of props.a) { y = x; x = 'a' } return y", "?"),
            ("return await make(); async function make() { return { a: 1 } }", "{a: number}"),
            ("if (props.a) return { a: 1, b: null }; return { b: 'x', c: [] }", "{a: number, b: 'x', c: [?]}"),
            ("return props.a.map((x, i) => ({ i, b: x.b })).filter((x) => x.b)", "[{i: number, b: props:a[].b}]"),
            ("const rows = []; rows.push({ a: 1 }); return rows", "[{a: number}]"),
            ("const rows = [1]; unknown(rows); return rows", "[?]"),
            ("return { a: 1, ...props.b, c: 1 }", "{a: ?, c: number, …}"),
            ("return { a: 1, [props.b]: 'x' }", "{a: ?, …}"),
            (
                "const out = { a: 1, b: 1 }; const alias = out; alias.a = 'x'; out.c = true; return out",
                "{a: ?, b: number, c: boolean, …}",
            ),
            ("const out = { a: 1 }; out[props.b] = 'x'; return out", "{a: ?, …}"),
            ("const out = { a: { b: 1 } }; unknown(out); return out.a", "?"),
            ("const out = { a: 1 }; console.log(out); return out", "{a: number}"),
            (
                "const rows = [{ a: 1 }]; rows.forEach((row) => { row.b = 1 }); return rows",
                "[{a: number, b: number, …}]",
            ),
            ("const out = { a: 1 }; dictionary.k = out; dictionary.k.b = 1; return out", "{a: ?, …}"),
            ("const out = { a: 1 }; new Map([[1, out]]).get(1).b = 1; return out", "{a: ?, …}"),
            ("return props.a.reduce((all, x) => { all[x.b] = 1; return all }, {})", "{…}"),
            ("return { toJSON: () => 1 }", "?"),
            ("return new Date()", "?"),
            ("return make().then((a) => ({ a })).finally(() => 1); async function make() { return 1 }", "{a: number}"),
            ("return fresh()", "{a: number}"),
            ("if (props.a) return 'a'; return props.b ? 'b' : 'a'", "'a|b'"),
            ("let text = 'a'; text += 'b'; return text", "text"),
            ("const join = () => 1, tools = { join }; return tools.join()", "?"),
            ("class A { join() { return 1 } } return new A().join()", "?"),
            ("const Math = { max: () => 'a' }; return Math.max()", "?"),
            ("const a = []; a.push(a); return a", "[[[[[[?]]]]]]"),
        ],
    );
}

#[test]
fn written_shapes() {
    check(
        |summary| words(summary.writes.iter().map(|write| shape(&write.value))),
        &[
            ("dictionary.a = dictionary.b = 1; setSessionValue('c', 'x'); delete dictionary.d", "number number 'x' ?"),
            ("dictionary.a++; dictionary.b += 1; dictionary.c += 'x'; dictionary.d ??= 1", "number ? text ?"),
            ("const out = {}; dictionary.a = out; out.b = 1", "{b: number, …}"),
            ("Object.assign(dictionary, { a: 1, b: { c: true } })", "number {c: boolean}"),
        ],
    );
}

#[test]
fn spans_leave_out_quotes() {
    let text = "const K = 'é'; export const exec = ({ a }) => { dictionary[K] = dictionary[\"b\"][`c`].d }";
    let summary = try_summary(text).unwrap();
    let mut keys: Vec<&Key> = summary.writes.iter().map(|write| &write.key).collect();
    for read in &summary.reads {
        keys.push(&read.key);
        keys.extend(read.path.iter().filter_map(|step| if let Step::Property(key) = step { Some(key) } else { None }));
    }
    assert_eq!(words(keys.iter().map(|key| text[key.span.clone()].to_owned())), "é a b b c d");
}

#[test]
fn a_module_with_an_error_has_no_summary() {
    assert_eq!(try_summary("export function exec( {"), None);
    assert_eq!(super::summarise(&[("main.js", "export function exec( {")]), None);
}

/// Each kind of nesting is tried at growing depths, so that some depth is close to each limit.
#[test]
fn deep_nesting_and_long_chains_have_no_summary() {
    for (start, before, middle, after, end) in [
        ("", "[", "1", "]", ""),
        ("", "(", "1", ")", ""),
        ("", "{", "", "}", ""),
        ("", "!", "a", "", ""),
        ("", "new ", "a", "", ""),
        ("", "a=", "1", "", ""),
        ("", "(a=", "1", ")", ""),
        ("", "a=>", "1", "", ""),
        ("", "a**", "1", "", ""),
        ("", "a?1:", "1", "", ""),
        ("", "`${", "1", "}`", ""),
        ("", "if(a);else ", ";", "", ""),
        ("let ", "[", "a", "]", "=b"),
        ("", "", "a", "+a", ""),
        ("", "", "a", "||a", ""),
        ("", "", "dictionary", ".a", ""),
        ("", "", "a", "?.a", ""),
        ("", "", "a", "()", ""),
        ("/* #__PURE__ */", "", "a()", ".a", ""),
    ] {
        let nested = |depth: usize| format!("{start}{}{middle}{}{end}", before.repeat(depth), after.repeat(depth));
        let refused: Vec<_> = (4..14).map(|power| try_summary(&nested(1 << power)).is_none()).collect();
        assert!(refused.is_sorted() && !refused[0] && refused[9], "{}: {refused:?}", nested(2));
        // QuickJS accepts a chain of any length.
        if before.is_empty() {
            assert_eq!(try_summary(&nested((super::MAX_BYTES - 100) / after.len())), None, "{}", nested(2));
        }
    }
}

#[test]
fn a_module_that_would_take_too_long_has_no_summary() {
    let lines = |count: usize, line: fn(usize) -> String| (0..count).map(line).collect::<String>();
    let backwards = lines(100, |number| format!("var v{number} = v{};", number + 1)) + "var v100 = 1";
    let copies = format!("const a = {{{}}}; {}", lines(2000, |number| format!("p{number}: 1,")), "a[b];".repeat(2000));
    for text in [backwards, copies, " ".repeat(super::MAX_BYTES + 1)] {
        assert_eq!(try_summary(&text), None);
    }
    let long = try_summary(&lines(2000, |number| format!("dictionary.k{number} = dictionary.a.b;"))).unwrap();
    assert_eq!((long.reads.len(), long.writes.len()), (4000, 2000));
}
