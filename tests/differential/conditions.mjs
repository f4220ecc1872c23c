// Compares flowc's conditions with this JavaScript engine's, on generated conditions and operands.
// Usage: node tests/differential/conditions.mjs FLOWC [SEED]
//
// Integers stay within 2^53 and operands are never arrays or objects. The language departs from JavaScript there
// on purpose, and the conformance suite covers it.

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const [flowc, seed = "1"] = process.argv.slice(2);

const NUMBERS = [
  "0", "-0.0", "1", "-1", "2", "3", "-7", "10", "16", "25", "1000", "1.0", "0.1", "0.2", "0.5", "-2.5", "1e-7", "0.000001",
  "123456789.125", "2147483648", "4294967297", "94906267", "9007199254740991", "-9007199254740991", "9007199254740992",
  "1e20", "1e21", "1.7976931348623157e308", "-1e308", "5e-324",
];
const TEXTS = [
  "", " ", "0", "-0", "1", " 1", "1 ", "\t1\n", "\u00a01", "\ufeff1", "\u20281", "\u00851", "\u200b1", "01", "010", "+1",
  "-1", "- 1", "--1", "1.", ".5", ".", "1.0", "1e3", "1E+3", "1e", "e3", "1e400", "1e-400", "0x10", "0X1f", "-0x10", "0x",
  "0x+1", "0xffffffffffffffffff", "0b11", "0b2", "0o17", "1_000", "1,5", "1n", "1px", "10", "100", "25", "9007199254740993",
  "Infinity", "-Infinity", "+Infinity", "infinity", "inf", "NaN", "null", "true", "false", "a", "A", "ab", "é", "e\u0301",
  "١", "\uff5e", "😀", "😀a", "\u{10000}", "it's", 'say "hi"', "a\\b", "1 || true",
];
/** Each is both JSON and a literal of the condition language. */
const OPERANDS = ["null", "true", "false", ...NUMBERS, ...TEXTS.map((text) => JSON.stringify(text))];
const BINARY = ["===", "!==", "==", "!=", "<", "<=", ">", ">=", "+", "-", "*", "/", "%", "&&", "||", "??"];
const UNARY = ["!", "-", "+"];

/** The Park-Miller generator, since Math.random takes no seed. */
let state = Number(seed);
const below = (count) => (state = (state * 48271) % 2147483647) % count;
const pick = (items) => items[below(items.length)];
const anyOperand = () => pick(pick([OPERANDS.slice(0, 3), NUMBERS, NUMBERS, OPERANDS, OPERANDS]));

function leaf() {
  const name = pick(["a", "b", "c"]);
  const placeholder = "${dictionary." + name + "}";
  return pick([placeholder, placeholder, `$<dictionary.${name}>`, `"${placeholder}"`, anyOperand(), anyOperand()]);
}

/** Brackets are often left out, so that precedence and associativity are compared too. */
function generate(depth) {
  if (depth === 0) return leaf();
  const part = () => (below(2) ? `(${generate(below(depth))})` : generate(below(depth)));
  const form = below(10);
  if (form === 0) return `${part()} ? ${part()} : ${part()}`;
  if (form <= 2) return `${pick(UNARY)} ${part()}`;
  return `${part()} ${pick(BINARY)} ${part()}`;
}

/** The source as a function of the dictionary, or null where JavaScript refuses it, as it does `a ?? b || c`. */
function inJavaScript(source) {
  const body = source.replace(/"\$\{(dictionary\.\w)\}"/g, 'String($1 ?? "")').replace(/\$[{<](dictionary\.\w)[}>]/g, "$1");
  try {
    return new Function("dictionary", `return ${body};`);
  } catch (error) {
    if (error instanceof SyntaxError) return null;
    throw error;
  }
}

/** A flow whose result has one digit for each condition: 1 if it held. */
function flowFor(conditions) {
  const nodes = {
    main: { type: "start", label: "Main", input: [{ name: "a" }, { name: "b" }, { name: "c" }, { name: "text" }], next: "reset" },
    reset: { type: "assignment", pairs: { digits: "" }, next: "test0" },
    [`test${conditions.length}`]: { type: "end", return: "${dictionary.digits}" },
  };
  conditions.forEach((expression, index) => {
    nodes[`test${index}`] = { type: "condition", expression, onTrue: `gave1_${index}`, onFalse: `gave0_${index}` };
    for (const digit of "01") {
      const pairs = { digits: "${dictionary.digits}" + digit };
      nodes[`gave${digit}_${index}`] = { type: "assignment", pairs, next: `test${index + 1}` };
    }
  });
  return { allow: ["text-compared-with-number", "impossible-comparison"], nodes };
}

const folder = mkdtempSync(join(tmpdir(), "flowc-conditions-"));
process.on("exit", () => rmSync(folder, { recursive: true }));
let compared = 0;
const differences = [];

/**
 * Compares each source on each row of operands. A condition shows only truth, so every source is also tested for
 * how its value prints, for being text, and for the sign of a zero.
 */
function compare(sources, rows) {
  const probes = sources.flatMap((source, index) => [
    source,
    `(${source}) + "" === \${dictionary.text.${index}}`,
    `(${source}) + "" === (${source})`,
    `1 / (${source}) < 0`,
  ].map((condition, probe) => ({ condition, evaluate: probe === 1 ? () => true : inJavaScript(condition) })));
  const functions = sources.map(inJavaScript);
  const lines = rows.map(([a, b, c]) => {
    const operands = `"a":${a},"b":${b},"c":${c}`;
    const dictionary = JSON.parse(`{${operands}}`);
    const text = Object.fromEntries(functions.map((evaluate, index) => [index, String(evaluate(dictionary))]));
    return { operands, dictionary, text, json: `{${operands},"text":${JSON.stringify(text)}}` };
  });

  const [flow, input] = [join(folder, "conditions.flow.json"), join(folder, "operands.jsonl")];
  writeFileSync(flow, JSON.stringify(flowFor(probes.map(({ condition }) => condition)), null, 1));
  writeFileSync(input, lines.map(({ json }) => json).join("\n"));
  const output = execFileSync(flowc, ["run", flow, "--each", input], { encoding: "utf8", maxBuffer: 2 ** 28 });
  const outcomes = output.trimEnd().split("\n");

  lines.forEach(({ operands, dictionary, text }, row) => {
    const digits = JSON.parse(outcomes[row]).result;
    probes.forEach(({ condition, evaluate }, index) => {
      compared += 1;
      if (digits[index] !== (evaluate(dictionary) ? "1" : "0")) {
        differences.push(`${condition}  with ${operands}: JavaScript's value is ${JSON.stringify(text[Math.floor(index / 4)])}`);
      }
    });
  });
}

// Every operator on every pair of operands.
compare(
  [...BINARY.map((operator) => `$<dictionary.a> ${operator} $<dictionary.b>`), ...UNARY.map((operator) => `${operator}$<dictionary.a>`)],
  OPERANDS.flatMap((a) => OPERANDS.map((b) => [a, b, "null"])),
);

// Nested conditions, where NaN and the infinities arise on the way.
const nested = Array.from({ length: 2000 }, () => generate(1 + below(4))).filter(inJavaScript);
compare(nested, Array.from({ length: 40 }, () => [anyOperand(), anyOperand(), anyOperand()]));

for (const difference of differences.slice(0, 20)) console.error(difference);
console.log(`conditions: ${differences.length} of ${compared} evaluations differ from Node (seed ${seed})`);
process.exitCode = differences.length === 0 ? 0 : 1;
