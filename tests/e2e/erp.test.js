// Each official MCP client lists the ERP example's tools, and gets the rows that real n8n produced.
import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { startExample } from "./support/hookgate.js";
import { callMeta, legacyClient, modernClient, pythonClient } from "./support/mcp.js";
import { sharedN8n } from "./support/shared-n8n.js";

const CLIENTS = {
  "@modelcontextprotocol/sdk 1.x": legacyClient,
  "@modelcontextprotocol/client 2.x": modernClient,
  "Python's mcp": pythonClient,
};

const CALLS = {
  search_articles: [
    { query: "bolt" },
    { items: [{ sku: "A-100", name: "Hex bolt M8 x 40", price: 12.5 }, { sku: "A-101", name: "Hex bolt M10 x 60", price: 18.9 }] },
  ],
  get_article: [{ sku: "A-200" }, { sku: "A-200", name: "Ball bearing 6204", category: "Bearings", unit: "piece", price: 4.75 }],
  get_stock: [
    { sku: "A-100" },
    { available: 142, warehouses: [{ warehouse: "Hamburg", available: 100 }, { warehouse: "Munich", available: 42 }] },
  ],
  get_order_status: [
    { order_id: "ORD-1001" },
    { order_id: "ORD-1001", status: "shipped", tracking: "PKG-770011", lines: [{ sku: "A-100", quantity: 20 }] },
  ],
};

const READ_ONLY = { readOnlyHint: true, destructiveHint: false, idempotentHint: true, openWorldHint: false };

const gate = await startExample("erp", sharedN8n());
after(() => gate.stop());

for (const [clientName, connect] of Object.entries(CLIENTS)) {
  describe(clientName, () => {
    let client;
    before(async () => (client = await connect(`${gate.url}/mcp/erp`, gate.env.CLIENT_KEY)));
    after(() => client?.close());

    it("lists the tools as read-only", async () => {
      const { tools } = await client.listTools();

      assert.deepEqual(tools.map((tool) => tool.name), Object.keys(CALLS));
      for (const { annotations } of tools) assert.partialDeepStrictEqual(annotations, READ_ONLY);
      assert.deepEqual(tools.find((tool) => tool.name === "get_stock").outputSchema.required, ["available", "warehouses"]);
    });

    for (const [name, [args, expected]] of Object.entries(CALLS)) {
      it(`calls ${name}`, async () => {
        const result = await client.callTool({ name, arguments: args });

        assert.deepEqual(result.structuredContent, expected, JSON.stringify(result));
        assert.ok(!result.isError);
      });
    }

    it("hears why a workflow refused, also from a tool with an output schema", async () => {
      const result = await client.callTool({ name: "get_stock", arguments: { sku: "A-999" } });

      assert.equal(result.isError, true);
      assert.equal(callMeta(result).code, "workflow_failed");
      assert.match(result.content[0].text, /There is no article A-999/);
    });
  });
}
