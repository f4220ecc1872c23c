// Runs before a tool, and gives it `toolOptions` and a session id of its own. `flowc import` wrote this file.

/* global dictionary */

import { getSessionValue } from "system/session";
import { generateUUID } from "system/tools";
import { count } from "./store.js";

/**
 * What end-tool.js needs to know about a call.
 * @typedef {object} Call
 * @property {string} agent The id of the agent that called the tool.
 * @property {string} callerSessionId
 * @property {string} sessionId
 * @property {number} firstRow The number of the first row that the tool can add to the store.
 * @property {Record<string, string>} shown The values in the agent's prompts before the call, by their paths.
 * @property {unknown} [callerContext]
 */

/**
 * Returns the text that a placeholder prints.
 * @param {string} path For example, `dictionary.notes`.
 * @returns {string}
 */
export function printed(path) {
  const [store, ...keys] = path.split(".");
  const value = store === "session" ? getSessionValue(keys.join(".")) : keys.reduce((at, key) => at?.[key], dictionary);
  return typeof value === "string" ? value : value === null || value === undefined ? "" : JSON.stringify(value);
}

/**
 * @param {object} props
 * @param {string} props.agent
 * @param {{name: string, type: string, entry: string}} props.tool The tool's item in keen-tools.json.
 * @param {Record<string, string | null>} props.input The model's arguments.
 * @param {string[]} [props.watch] The paths of the placeholders in the agent's prompts.
 * @returns {Call}
 */
export function exec({ agent, tool, input, watch = [] }) {
  const given = Object.entries(input).flatMap(([field, text]) => (text === null ? [] : [[field, text.trim()]]));
  const options = { action: "use tool", tool: tool.name, context: "", ...Object.fromEntries(given) };
  const fields = Object.entries(options).map(([field, text]) => `!*${field}\n${text}\n`);
  const prompt = `<SYSTEM CALL>\n${fields.join("")}</SYSTEM CALL>`;

  const [callerContext, callerSessionId, sessionId] = [dictionary.__callContext, flowContext.sessionId, generateUUID()];
  const toolContext = { agentId: agent, options, prompt, path: tool.entry, projectTool: tool };
  dictionary.__callContext = { sessionId, toolOptions: { toolContext, agentNode: { flowContext: { ...flowContext } } } };

  const shown = Object.fromEntries(watch.map((path) => [path, printed(path)]));
  return { agent, callerSessionId, sessionId, firstRow: count() + 1, shown, callerContext };
}
