// The one n8n that all checks share: the shim installed, its MCP server on, the examples published.
import { globSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { N8nApi } from "./n8n-api.js";
import { packShim, startN8n } from "./n8n.js";
import { randomHex, root, scratchFolder, setting } from "./system.js";

export const readJson = (path) => JSON.parse(readFileSync(path, "utf8"));

/** Returns the n8n with its `signingSecret`, and `connectionFile`, the value for E2E_N8N. */
export async function startSharedN8n({ env, signingSecret = randomHex() } = {}) {
  const n8n = await startN8n({ env, packages: [await packShim()] });
  // The examples name their credential without an id, and n8n links it by that name.
  const signingCredential = await n8n.createSigningCredential("Hookgate signing secret", signingSecret);
  for (const file of globSync("examples/*/workflows/*.json", { cwd: root }).sort()) {
    await n8n.publish(readJson(join(root, file)));
  }

  const { url, email, password, apiKey, mcpToken } = n8n;
  const connectionFile = join(scratchFolder("connection"), "n8n.json");
  writeFileSync(connectionFile, JSON.stringify({ url, email, password, apiKey, mcpToken, signingSecret, signingCredential }));
  return Object.assign(n8n, { signingSecret, connectionFile });
}

/**
 * Other checks use it at the same time, and earlier runs may have: give new workflows random paths.
 * @returns {N8nApi & {signingSecret: string, signingCredential: object}}
 */
export function sharedN8n() {
  return new N8nApi(readJson(setting("E2E_N8N")));
}
