import { lines } from "./lib/text.js";

export function exec({ outline }) {
  dictionary.steps = lines(outline).length;
}
