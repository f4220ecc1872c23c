// Connects VS Code to `flowc lsp`.

const { window, workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = async () => {
  const settings = workspace.getConfiguration("flowc");
  client = new LanguageClient("flowc", "flowc", { command: settings.get("path", "flowc"), args: ["lsp"] }, {
    documentSelector: [{ scheme: "file", pattern: "**/*.flow.{yaml,yml,json}" }],
    initializationOptions: { projects: settings.get("projects") },
  });
  await client.start().catch(() => window.showErrorMessage("flowc did not start. Set flowc.path to the command."));
};

exports.deactivate = () => client?.stop();
