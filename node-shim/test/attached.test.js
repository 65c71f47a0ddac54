const assert = require("node:assert/strict");
const { test } = require("node:test");
const { runAttached } = require("../lib/attached");
const { Refusal } = require("../lib/refusal");

const tool = (invoke) => ({ name: "stock", invoke, metadata: { sourceNodeName: "Stock" } });

function run(tools, settings) {
  const node = { name: "Stock", type: "n8n-nodes-base.postgresTool", ...settings };
  return runAttached({ getInputConnectionData: async () => tools, getConnectedNodes: () => [node] }, "stock", {});
}

for (const [output, body, type] of [
  ['[{"error":"a column"}]', '[{"error":"a column"}]', /json/],
  [undefined, "[]", /json/],
  ["", '""', /json/],
  ["Plain words", "Plain words", /text/],
]) {
  test(`answers ${body}`, async () => {
    const answer = await run([tool(async () => output)]);
    assert.equal(answer.body, body);
    assert.match(answer.type, type);
  });
}

for (const output of [
  'There was an error: "boom"',
  'HTTP 404 There was an error: "gone"',
  "Error during node execution: Execution was cancelled",
  '"Error: The Tool attempted to return binary data, which is not supported in Agents"',
]) {
  test(`fails, and does not refuse, on ${output}`, async () => {
    await assert.rejects(
      run([tool(async () => output)]),
      (error) => error.message === output && !(error instanceof Refusal),
    );
  });
}

const neverRun = tool(() => assert.fail("the tool ran"));

for (const [name, reason, tools, settings] of [
  ["a toolkit's tool", "no_such_tool", [{ tools: [neverRun] }]],
  ["a name used twice", "ambiguous_tool", [neverRun, neverRun]],
  ["a tool that waits", "can_pause", [neverRun], { parameters: { operation: "sendAndWait" } }],
  ["On Error: Continue", "hides_errors", [neverRun], { onError: "continueErrorOutput" }],
  ["the older Continue On Fail", "hides_errors", [neverRun], { continueOnFail: true }],
]) {
  test(`refuses ${name}`, () => assert.rejects(run(tools, settings), { headers: { "x-hookgate-refused": reason } }));
}
