// ESLint's recommended rules, with the globals of the place where each file runs.
import js from "@eslint/js";
import globals from "globals";

/** @type {import("eslint").Linter.Config[]} */
export default [
  js.configs.recommended,
  // Tools, tests and benchmarks run in Node.
  { files: ["**/*.mjs"], languageOptions: { globals: globals.nodeBuiltin } },
  // The editor extension is a CommonJS module.
  { files: ["crates/flowc-lsp/vscode/*.js"], languageOptions: { sourceType: "commonjs" } },
  // The other files run in flowc's script sandbox.
  { files: ["**/*.js"], languageOptions: { globals: { console: "readonly", flowContext: "readonly" } } },
  // The scripts of flows also have the dictionary.
  { files: ["benches/checker/**/*.js"], languageOptions: { globals: { dictionary: "readonly" } } },
];
