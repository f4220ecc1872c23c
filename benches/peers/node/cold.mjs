// A whole program, which the driver has no part in.
import { readFileSync } from "node:fs";
import { route } from "./route.mjs";

console.log(JSON.stringify(route(JSON.parse(readFileSync(0, "utf8")))));
