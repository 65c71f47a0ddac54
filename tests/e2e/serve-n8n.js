// The body of scripts/n8n. The child process keeps it alive until Ctrl-C.
import { startSharedN8n } from "./support/shared-n8n.js";

const { N8N_PORT, N8N_SIGNING_SECRET } = process.env;

console.error("Starting n8n and publishing the examples…");
const n8n = await startSharedN8n({ env: N8N_PORT ? { N8N_PORT } : {}, signingSecret: N8N_SIGNING_SECRET || undefined });

console.log(`
n8n is at ${n8n.url}. Sign in as ${n8n.email} with the password ${n8n.password}

For the example catalogs and the demo:
  export N8N_URL=${n8n.url}
  export N8N_SIGNING_SECRET=${n8n.signingSecret}
  export N8N_API_KEY=${n8n.apiKey}
  export N8N_MCP_TOKEN=${n8n.mcpToken}

For scripts/e2e to use this n8n and not start its own:
  export E2E_N8N=${n8n.connectionFile}

Ctrl-C stops it and deletes its data.`);
