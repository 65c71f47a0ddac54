// The body of scripts/e2e, once everything is installed.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { startPostgres } from "./support/postgres.js";
import { startSharedN8n } from "./support/shared-n8n.js";
import { root } from "./support/system.js";

async function passes(command, args, options) {
  const [code] = await once(spawn(command, args, { stdio: "inherit", ...options }), "exit");
  return code === 0;
}

async function checksPass(files) {
  const n8n = process.env.E2E_N8N ? undefined : await startSharedN8n();
  const env = { ...process.env, E2E_N8N: n8n?.connectionFile ?? process.env.E2E_N8N };
  // More files at once than there are cores: several of them mostly wait on a paused workflow.
  const flags = ["--test", "--test-concurrency=5", "--test-timeout=900000", "--test-force-exit", "--test-reporter=spec"];
  const passed = await passes(process.execPath, [...flags, ...files], { env });
  if (n8n && !passed) console.error(["The end of n8n's log:", ...n8n.lines.slice(-40)].join("\n"));
  await n8n?.stop();
  return passed;
}

async function rustSuitePassesOnPostgres() {
  await using postgres = await startPostgres();
  const env = { ...process.env, HOOKGATE_TEST_POSTGRES: postgres.url };
  return await passes("cargo", ["test", "--locked", "--test", "suite", "--", "--ignored"], { cwd: root, env });
}

const files = process.argv.slice(2);
const results =
  files.length > 0
    ? [await checksPass(files)]
    : [await checksPass([`${import.meta.dirname}/*.test.js`]), await rustSuitePassesOnPostgres()];
process.exit(results.every(Boolean) ? 0 : 1);
