const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = (context) => {
  const command = vscode.workspace.getConfiguration("bdi").get("path");
  context.subscriptions.push(
    vscode.debug.registerDebugAdapterDescriptorFactory("bdi", {
      createDebugAdapterDescriptor: (session) =>
        new vscode.DebugAdapterExecutable(command, ["debug"], { cwd: session.workspaceFolder?.uri.fsPath }),
    }),
    // With no launch.json, the configuration is empty, and F5 runs the file that is open.
    vscode.debug.registerDebugConfigurationProvider("bdi", {
      resolveDebugConfiguration: (_, given) =>
        given.type ? given : { ...given, type: "bdi", request: "launch", name: "Plan file", program: "${file}" },
    }),
  );
  client = new LanguageClient("bdi", "bdi", { command, args: ["lsp"] }, { documentSelector: [{ language: "bdi" }] });
  // The debugger works without the language server, so this doesn't wait for it. The client shows its own errors.
  client.start().catch(() => {});
};

exports.deactivate = () => client?.stop();
