import { getRootAgentPrompt } from "system/agent";

export function exec() {
  dictionary.brief = getRootAgentPrompt("slogan-desk").prompt;
  dictionary.round = 0;
}
