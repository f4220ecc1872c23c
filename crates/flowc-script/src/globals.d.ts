// What the sandbox gives to the JavaScript that runs in it. spec/reference/script-api.md describes the globals.

declare const dictionary: Record<string, any>;

declare const flowContext: {
  runId: string;
  sessionId: string;
  parentSessionId: string | null;
  requestId: string;
  flowId: string;
  message: string | null;
};

interface ImportMeta {
  /** The functions and data of the host. Only the system modules have it. */
  host: Record<string, any>;
}
