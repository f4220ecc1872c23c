import agent, { deleteChannel, getRootAgentPrompt } from "system/agent";
import { delete as remove } from "system/http";

export function exec() {
  const { prompt, sessionID, requestID } = getRootAgentPrompt("concierge");
  agent.setRootAgentPrompt("porter", { prompt, sessionID, requestID, channel: "desk" });
  deleteChannel("desk");
  remove("/desk");
}
