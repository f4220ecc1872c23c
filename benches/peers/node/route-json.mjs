import { route } from "./route.mjs";

export function prepare(lines) {
  const results = [];
  function pass() {
    for (let index = 0; index < lines.length; index++) {
      results[index] = JSON.stringify(route(JSON.parse(lines[index])));
    }
  }
  return { pass, output: () => results.map((text) => JSON.parse(text)) };
}
