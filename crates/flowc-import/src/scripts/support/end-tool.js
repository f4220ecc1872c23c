// Runs after a tool, and returns the prompt that it filed for its caller. `flowc import` wrote this file.

/* global dictionary */

import { printed } from "./begin-tool.js";
import { isTrigger, rows, save } from "./store.js";

/**
 * @param {{call: import("./begin-tool.js").Call, error?: string}} props
 * @returns {string} What the model is told.
 */
export function exec({ call, error }) {
  if (error) console.error(`a tool failed: ${error}`);
  if (call.callerContext === undefined) delete dictionary.__callContext;
  else dictionary.__callContext = call.callerContext;

  // Another clone of the same agent may be calling a tool too, so a reply must come from this call or name its caller.
  const filed = [...rows("prompt", call.firstRow)].filter((row) => isTrigger(row, call.agent));
  const addressed = filed.filter((row) => row.entry.sessionID === call.callerSessionId);
  const replies = [...addressed, ...filed.filter((row) => row.author === call.sessionId)];
  replies.forEach((row) => save({ ...row, isToolResult: true }));

  // The builder fills in the agent's prompts again after each call. flowc does not, so the result reports what changed.
  const changed = Object.keys(call.shown).filter((path) => printed(path) !== call.shown[path]);
  const updates = changed.map((path) => `In your instructions, the value of ${path} is now:\n${printed(path)}`);
  return [replies[0]?.entry.prompt ?? "No tool response", ...updates].join("\n\n");
}
