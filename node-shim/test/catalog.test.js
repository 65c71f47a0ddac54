const assert = require("node:assert/strict");
const { test } = require("node:test");
const { fetchTools, webhookChoices } = require("../lib/catalog");

const ask = (request) => fetchTools({ request }, { url: "http://127.0.0.1:8787/", signingSecret: "s" });

test("a failure says which setting is wrong", async () => {
  await assert.rejects(
    ask(() => Promise.reject(new Error("ECONNREFUSED"))),
    /Cannot reach Hookgate at http:\/\/127.0.0.1:8787: ECONNREFUSED/,
  );
  await assert.rejects(
    ask(async () => ({ statusCode: 401 })),
    /signing secret/,
  );
  await assert.rejects(
    ask(async () => ({ statusCode: 200, body: "<html>" })),
    /Is this Hookgate's URL/,
  );
});

test("the picker has one choice for each webhook that the trigger can serve", () => {
  const tools = [
    { name: "find", description: "<b>", method: "GET", path: "find" },
    { name: "order", description: "", method: "GET", path: "orders/{id}" },
    { name: "a", description: "", method: "POST", path: "erp", attached_tool: "A" },
    { name: "b", description: "", method: "POST", path: "erp", attached_tool: "B" },
  ];
  assert.deepEqual(webhookChoices(tools, false), [
    { name: "find", value: "GET find", description: "GET find: &#60;b&#62;" },
  ]);
  assert.deepEqual(webhookChoices(tools, true), [{ name: "a, b", value: "erp", description: "erp" }]);
});
