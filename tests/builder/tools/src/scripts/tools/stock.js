import { reply } from "../reply.js";

export function exec() {
  const { agentId, options } = toolOptions.toolContext;
  dictionary.lookedUp = options.context;
  reply(`${agentId} may have a ${options.packet ?? "plain"} packet of ${options.context}`);
}
