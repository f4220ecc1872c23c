import agent from "system/agent";

const ROOT = "recipe-writer";

export async function exec() {
  dictionary.notes = agent.getRootAgentPrompt(ROOT)?.prompt ?? "";
}
