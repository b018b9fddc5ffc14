const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const command = vscode.workspace.getConfiguration("bdi").get("path");
  client = new LanguageClient("bdi", "bdi", { command, args: ["lsp"] }, { documentSelector: [{ language: "bdi" }] });
  return client.start();
};

exports.deactivate = () => client?.stop();
