// Runs the licence example from its bytecode on this workspace's `cargo metadata`, and does the same audit here.
// Usage: node tests/differential/licences.mjs FLOWC

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const ALLOWED = /(^| OR |\/) *(MIT|Apache-2\.0|BSD-[23]-Clause|ISC|Unicode-3\.0|Zlib) *($| OR |\/)/;

const flowc = process.argv[2];
const run = (program, args, input) => execFileSync(program, args, { input, encoding: "utf8", maxBuffer: 2 ** 28 });
const metadata = run("cargo", ["metadata", "--format-version", "1", "--locked"]);

const folder = mkdtempSync(join(tmpdir(), "flowc-licences-"));
process.on("exit", () => rmSync(folder, { recursive: true }));
const bytecode = join(folder, "licences.flowb");
run(flowc, ["compile", "spec/examples/licences", "-o", bytecode]);
const { result } = JSON.parse(run(flowc, ["run", bytecode, "--input", "-"], metadata));

const { packages } = JSON.parse(metadata);
const dependencies = packages.filter(({ source }) => source !== null);
const review = dependencies.filter(({ license }) => !ALLOWED.test(license ?? "") || license.includes("("));
assert.ok(dependencies.length > 0, "there was nothing to audit");
assert.deepEqual(result, {
  own: packages.length - dependencies.length,
  accepted: dependencies.length - review.length,
  review: review.map(({ name, version, license }) => ({ package: `${name} ${version}`, licence: license })),
});
console.log(`licences: ${packages.length} packages, ${result.accepted} accepted, ${review.length} to review; Node agrees`);
