// Usage: node benches/parts.js n8n|postgres COMMAND...
// Runs one group of the benchmark while the real part that it needs is up.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { packShim, startN8n } from "../tests/e2e/support/n8n.js";
import { startPostgres } from "../tests/e2e/support/postgres.js";
import { hookgateCredential, publish, trigger } from "../tests/e2e/support/shim.js";
import { randomHex } from "../tests/e2e/support/system.js";
import { chain, node, webhook } from "../tests/e2e/support/workflow.js";

const [group, command, ...args] = process.argv.slice(2);

async function measure(env) {
  const [code] = await once(spawn(command, [...args, group], { stdio: "inherit", env: { ...process.env, ...env } }), "exit");
  if (code !== 0) throw new Error(`the group ${group} failed`);
}

/** The one node of every workflow. */
const lookUp = (sku) => node("set", { mode: "raw", jsonOutput: `={{ { sku: ${sku}, available: 142 } }}` });

async function publishWorkflows(n8n, secret) {
  const responds = { responseMode: "lastNode", responseData: "allEntries" };
  const credentials = await n8n.createSigningCredential("Signing secret", secret);
  const signed = webhook("signed", { ...responds, authentication: "jwtAuth" }, { credentials });
  await n8n.publish(chain("plain", [webhook("plain", responds), lookUp("$json.body.sku")]));
  await n8n.publish(chain("signed", [signed, lookUp("$json.body.sku")]));
  await publish(n8n, chain("shim", [trigger("shim", await hookgateCredential(n8n, n8n.url, secret)), lookUp("$json.sku")]));

  const start = node("executeWorkflowTrigger", { workflowInputs: { values: [{ name: "sku" }] } }, { typeVersion: 1.1 });
  const workflowId = { __rl: true, mode: "id", value: await n8n.publish(chain("called", [start, lookUp("$json.sku")])) };
  const workflowInputs = {
    mappingMode: "defineBelow",
    value: { sku: "={{ $fromAI('sku', 'Article', 'string') }}" },
    schema: [{ id: "sku", displayName: "sku", type: "string" }],
  };
  const ai = (type, typeVersion, name, parameters) => ({ name, type: `@n8n/n8n-nodes-langchain.${type}`, typeVersion, parameters });
  const nodes = [
    { ...ai("mcpTrigger", 2, "MCP", { path: "trigger" }), webhookId: randomUUID() },
    ai("toolWorkflow", 2.2, "stock", { description: "Stock", workflowId, workflowInputs }),
  ];
  await n8n.publish({ ...chain("trigger", nodes), connections: { stock: { ai_tool: [[{ node: "MCP", type: "ai_tool", index: 0 }]] } } });
}

if (group === "postgres") {
  await using postgres = await startPostgres();
  await measure({ BENCH_POSTGRES: postgres.url });
} else {
  for (const env of [{}, { N8N_EXPRESSION_ENGINE_LAZY_ACQUIRE: "true", N8N_EXPRESSION_ENGINE_COMPILE_CACHE: "true" }]) {
    const [n8n, secret] = [await startN8n({ env, packages: [await packShim()] }), randomHex()];
    try {
      await publishWorkflows(n8n, secret);
      console.log(`\nn8n with ${Object.keys(env).join(" and ") || "default settings"}:`);
      await measure({ BENCH_N8N: new URL(n8n.url).host, BENCH_N8N_SECRET: secret });
    } finally {
      await n8n.stop();
    }
  }
}
