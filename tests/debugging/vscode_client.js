// Drives `bdi debug` with the client that VS Code's authors test their own adapters with.
const assert = require("node:assert/strict");
const { DebugClient } = require("@vscode/debugadapter-testsupport");

const [command, program] = process.argv.slice(2);

async function session(client) {
  const stop = async (reason, line, request) =>
    (await Promise.all([client.assertStoppedLocation(reason, { path: program, line }), request()]))[0].body.stackFrames;

  await client.hitBreakpoint({ program, args: ["--clock", "virtual"] }, { path: program, line: 4 });
  const [{ id: threadId, name }] = (await client.threadsRequest()).body.threads;
  assert.equal(name, "shop: buy(tea)");

  const frames = await stop("step", 7, () => client.stepInRequest({ threadId }));
  assert.deepEqual(frames.map((frame) => frame.name), ["+!pay(tea)", "+!buy(tea)"]);
  const { scopes } = (await client.scopesRequest({ frameId: frames[0].id })).body;
  assert.deepEqual(scopes.map((scope) => scope.name), ["Variables", "Beliefs", "Goals"]);
  const { variables } = (await client.variablesRequest({ variablesReference: scopes[0].variablesReference })).body;
  assert.deepEqual(variables.map((each) => `${each.name} = ${each.value}`), ["Item = tea", "Price = 3"]);
  const answer = await client.evaluateRequest({ expression: "price(Item, P)", frameId: frames[0].id });
  assert.equal(answer.body.result, "P = 3");

  await Promise.all([
    client.assertOutput("stdout", "[shop] paid 3\n"),
    stop("step", 5, () => client.stepOutRequest({ threadId })),
  ]);
  await client.setExceptionBreakpointsRequest({ filters: ["unhandled"] });
  await stop("exception", 5, () => client.nextRequest({ threadId }));
  assert.match((await client.exceptionInfoRequest({ threadId })).body.description, /receipt\(tea\) is not believed/);
  const [exited] = await Promise.all([
    client.waitForEvent("exited"),
    client.waitForEvent("terminated"),
    client.continueRequest({ threadId }),
  ]);
  assert.equal(exited.body.exitCode, 1);
  console.log("all is as expected");
}

const client = new DebugClient(command, "debug", "bdi");
client.defaultTimeout = 60000;
client
  .start()
  .then(() => session(client))
  .catch((error) => console.log(error))
  .then(() => client.stop())
  .then(() => process.exit());
