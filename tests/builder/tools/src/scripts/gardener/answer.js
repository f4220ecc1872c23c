import Agent from "system/agent";
import { reply } from "../reply.js";

export function exec() {
  reply(`The gardener says: ${Agent.getAgentLastResponseBySessionId("gardener", flowContext.sessionId).response}`);
}
