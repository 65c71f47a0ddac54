// n8n's built-in MCP Server Trigger, with Code Tool nodes.
import { randomUUID } from "node:crypto";
import { randomHex } from "./system.js";
import { chain } from "./workflow.js";

const LANGCHAIN = "@n8n/n8n-nodes-langchain";

/** `example` gives the tool its arguments, which the code sees as `query`. */
export function codeTool(name, example, jsCode) {
  const schema = { specifyInputSchema: true, schemaType: "fromJson", jsonSchemaExample: JSON.stringify(example) };
  return { name, type: `${LANGCHAIN}.toolCode`, typeVersion: 1.3, parameters: { description: `About ${name}`, jsCode, ...schema } };
}

export function workflowTool(name, workflowId) {
  return { name, type: `${LANGCHAIN}.toolWorkflow`, typeVersion: 2.2, parameters: { workflowId } };
}

/** Returns the workflow's id, and the catalog's upstream for it. */
export async function publishMcpTrigger(n8n, tools, typeVersion = 2) {
  const [path, token] = [`trigger-${randomHex(4)}`, randomHex()];
  const trigger = {
    name: "MCP Server Trigger",
    type: `${LANGCHAIN}.mcpTrigger`,
    typeVersion,
    webhookId: randomUUID(),
    parameters: { path, authentication: "bearerAuth" },
    credentials: await n8n.createCredential("httpBearerAuth", path, { token }),
  };
  const links = tools.map(({ name }) => [name, { ai_tool: [[{ node: trigger.name, type: "ai_tool", index: 0 }]] }]);
  const id = await n8n.create({ ...chain(path, [trigger, ...tools]), connections: Object.fromEntries(links) });
  await n8n.api("POST", `/workflows/${id}/activate`);
  const served = `mcp/${path}${typeVersion < 2 ? "/messages" : ""}`;
  await n8n.waitForWebhook("POST", served);
  return { id, upstream: { type: "mcp", url: `${n8n.url}/${served}`, headers: { Authorization: `Bearer ${token}` } } };
}
