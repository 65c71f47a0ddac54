// Starts a real n8n. Needs no npm package, so scripts/n8n and the benchmark can import it.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { EditorSession, N8nApi, requestJson } from "./n8n-api.js";
import { freePort, launch, randomHex, root, run, scratchFolder, setting } from "./system.js";

const OFFLINE = {
  N8N_DISABLED_MODULES: "mcp-registry,instance-ai,insights",
  N8N_DIAGNOSTICS_ENABLED: "false",
  N8N_VERSION_NOTIFICATIONS_ENABLED: "false",
  N8N_VERSION_NOTIFICATIONS_WHATS_NEW_ENABLED: "false",
  N8N_TEMPLATES_ENABLED: "false",
  N8N_DYNAMIC_BANNERS_ENABLED: "false",
  N8N_LICENSE_AUTO_RENEW_ENABLED: "false",
  N8N_VERIFIED_PACKAGES_ENABLED: "false",
};

// By default, a few seconds without a core make n8n take its database for down, or restart its Code runner.
const PATIENT = {
  DB_PING_TIMEOUT_MS: "240000",
  N8N_EXPRESSION_ENGINE_TIMEOUT: "240000",
  N8N_RUNNERS_TASK_ACCEPT_TIMEOUT: "60",
  N8N_RUNNERS_TASK_REQUEST_TIMEOUT: "240",
};

/**
 * @param {object} [options]
 * @param {Record<string, string>} [options.env] more of n8n's settings
 * @param {string[]} [options.packages] community packages, as tarballs
 * @returns {Promise<N8nApi & {pid: number, lines: string[], stop: () => Promise<void>}>}
 */
export async function startN8n({ env = {}, packages = [] } = {}) {
  const folder = scratchFolder("n8n");
  const port = env.N8N_PORT ?? (await freePort());
  const url = `http://127.0.0.1:${port}`;
  if (packages.length > 0) await installPackages(folder, packages);

  // The developer's own N8N_* and DB_* settings could point this n8n at real data, so none is inherited.
  const server = launch("n8n", process.execPath, [setting("N8N_BIN"), "start"], {
    cwd: folder,
    env: {
      PATH: process.env.PATH,
      HOME: folder,
      N8N_USER_FOLDER: folder,
      N8N_LISTEN_ADDRESS: "127.0.0.1",
      N8N_HOST: "127.0.0.1",
      N8N_PORT: port,
      N8N_RUNNERS_BROKER_PORT: await freePort(),
      N8N_SECURE_COOKIE: "false",
      N8N_MCP_ACCESS_ENABLED: "true",
      N8N_MCP_MANAGED_BY_ENV: "true",
      ...OFFLINE,
      ...PATIENT,
      ...env,
    },
  });
  await server.waitFor("n8n to start", () => server.lines.some((line) => line.includes("Editor is now accessible")));

  const n8n = new N8nApi({ url, ...(await setUpOwner(url)) });
  return Object.assign(n8n, { pid: server.pid, lines: server.lines, stop: server.stop });
}

/** Packs node-shim/ as it would be published, and returns the tarball's path. */
export async function packShim() {
  const folder = scratchFolder("shim");
  const { stdout } = await run("npm", ["pack", "--silent", "--pack-destination", folder], {
    cwd: join(root, "node-shim"),
  });
  return join(folder, stdout.trim());
}

async function installPackages(folder, tarballs) {
  const nodes = join(folder, ".n8n/nodes");
  mkdirSync(nodes, { recursive: true });
  // As n8n's own installer does, leave peers out: n8n supplies them.
  await run("npm", ["install", "--prefix", nodes, "--legacy-peer-deps", "--ignore-scripts", "--no-audit", ...tarballs]);
}

async function setUpOwner(url) {
  const login = { email: "owner@example.com", password: `A1-${randomHex(8)}` };
  const body = { ...login, firstName: "Local", lastName: "Owner" };
  const editor = new EditorSession(url, await requestJson("POST", `${url}/rest/owner/setup`, { body }));

  const apiKey = await editor.createApiKey("hookgate", await editor.rest("GET", "/api-keys/scopes"));
  const mcp = await editor.rest("POST", "/mcp/api-key/rotate");
  return { ...login, apiKey, mcpToken: mcp.apiKey };
}
