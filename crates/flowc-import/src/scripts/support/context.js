// Gives a script the builder's `flowContext.sessionId` and `toolOptions`. `flowc import` wrote this file.
//
// In the builder, each clone and each tool call has a session id of its own. The imported flows keep that id, and the
// options of the current tool call, in `dictionary.__callContext`. Importing this module copies them to the globals.

/* global dictionary */

/**
 * @typedef {object} CallContext
 * @property {string} [sessionId]
 * @property {object} [toolOptions]
 */

/** @type {CallContext} */
const { sessionId, toolOptions } = dictionary.__callContext ?? {};

/**
 * The session id of the flow that received the user's message.
 * @type {string}
 */
export const rootSessionId = flowContext.parentSessionId ?? flowContext.sessionId;

if (sessionId) flowContext.sessionId = sessionId;
if (toolOptions) Object.assign(globalThis, { toolOptions });
