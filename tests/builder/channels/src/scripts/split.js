import { getRootAgentPrompt } from "system/agent";

export function exec() {
  dictionary.lines = getRootAgentPrompt("clerk").prompt.split("|").map((line) => ({ line }));
}
