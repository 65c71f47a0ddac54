const assert = require("node:assert/strict");
const { test } = require("node:test");
const { canPause, refuseIfPausing } = require("../lib/pause");

const wait = (parameters) => ({
  type: "n8n-nodes-base.wait",
  parameters: { resume: "timeInterval", amount: 5, unit: "seconds", ...parameters },
});

for (const [name, node, pauses] of [
  ["a Wait of 64 s", wait({ amount: 64 }), false],
  ["a Wait of 65 s", wait({ amount: 65 }), true],
  ["a Wait of a minute", wait({ amount: 1, unit: "minutes" }), false],
  ["a Wait of an hour", wait({ amount: 1, unit: "hours" }), true],
  ["a Wait of a computed amount", wait({ amount: "={{ $json.seconds }}" }), true],
  ["a Wait in a computed unit", wait({ unit: "={{ $json.unit }}" }), true],
  ["a Wait for a date", wait({ resume: "specificTime" }), true],
  ["a Wait for a webhook", wait({ resume: "webhook" }), true],
  ["a Wait for a form", wait({ resume: "form" }), true],
  ["a disabled Wait", { ...wait({ resume: "form" }), disabled: true }, false],
  ["a form page", { type: "n8n-nodes-base.form" }, true],
  ["a message", { type: "n8n-nodes-base.slack", parameters: { operation: "post" } }, false],
  ["a message that awaits a reply", { type: "n8n-nodes-base.slack", parameters: { operation: "sendAndWait" } }, true],
  ["an awaited GitHub run", { type: "n8n-nodes-base.github", parameters: { operation: "dispatchAndWait" } }, true],
]) {
  test(`${name} ${pauses ? "can" : "cannot"} pause`, () => assert.equal(canPause(node), pauses));
}

test("an agent's human review counts, unless the agent is disabled", () => {
  const context = (disabled) => ({
    getChildNodes: () => [{ name: "Agent", type: "@n8n/n8n-nodes-langchain.agent", disabled }],
    getParentNodes: () => [{ name: "Review", type: "n8n-nodes-base.slackHitlTool" }],
  });
  assert.throws(() => refuseIfPausing(context(false), "Trigger"), /"Review" can pause/);
  assert.doesNotThrow(() => refuseIfPausing(context(true), "Trigger"));
});
