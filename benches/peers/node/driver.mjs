// Times one workload. It mirrors src/measure.rs, which describes the exchange.
import { existsSync, readFileSync } from "node:fs";
import { json } from "node:stream/consumers";
import { pathToFileURL } from "node:url";

function cpuSeconds() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

function timePerPass(pass, budget) {
  const start = cpuSeconds();
  let passes = 0;
  do {
    pass();
    passes++;
  } while (cpuSeconds() - start < budget);
  return (cpuSeconds() - start) / passes;
}

// Not process.resourceUsage(), whose peak starts from that of the parent process.
function peak() {
  const status = "/proc/self/status";
  return existsSync(status) ? Number(readFileSync(status, "utf8").match(/VmHWM:\s*(\d+)/)?.[1]) : null;
}

function heapKibibytes() {
  if (!globalThis.gc) throw new Error("start Node with --expose-gc");
  globalThis.gc();
  return process.memoryUsage().heapUsed / 1024;
}

const seconds = Number(process.argv[3]);
const { prepare } = await import(pathToFileURL(process.argv[2]).href);
const { pass, output } = prepare(await json(process.stdin));

const before = heapKibibytes();
pass();
const heldKibibytes = heapKibibytes() - before;

timePerPass(pass, seconds / 2);
const secondsPerPass = timePerPass(pass, seconds);
const peakKibibytes = peak();
console.log(JSON.stringify({ secondsPerPass, peakKibibytes, heldKibibytes, output: output() }));
