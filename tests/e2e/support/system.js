// Child processes, ports and folders that do not outlive the check that made them.
import { execFile, spawn } from "node:child_process";
import { randomBytes, randomInt } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { constants, tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

export const root = fileURLToPath(new URL("../../..", import.meta.url));

/** Long enough for anything on a loaded machine; only a failing check waits it out. */
export const PATIENCE_MS = 240_000;

/** Runs a command to its end: `{stdout, stderr}`, or an error that has them and `code`. */
export const run = promisify(execFile);

export const randomHex = (bytes = 24) => randomBytes(bytes).toString("hex");

const children = new Set();
const folders = [];

process.on("exit", () => {
  for (const child of children) child.kill("SIGKILL");
  for (const folder of folders) rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
});
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
  process.on(signal, async () => {
    await Promise.all([...children].map((child) => end(child, "SIGINT")));
    process.exit(128 + constants.signals[signal]);
  });
}

export function scratchFolder(name) {
  folders.push(mkdtempSync(join(tmpdir(), `hookgate-${name}-`)));
  return folders.at(-1);
}

/** A variable that scripts/e2e sets. */
export function setting(name) {
  if (!process.env[name]) throw new Error(`${name} is not set. Run the checks with scripts/e2e.`);
  return process.env[name];
}

/** Below the kernel's ephemeral range, so no outgoing connection takes the port while its server restarts. */
export async function freePort() {
  for (;;) {
    const port = randomInt(20_000, 32_000);
    const server = createServer().listen(port, "127.0.0.1");
    try {
      await once(server, "listening");
      await once(server.close(), "close");
      return port;
    } catch (error) {
      if (error.code !== "EADDRINUSE") throw error;
    }
  }
}

/** Polls until `probe` gives something truthy, and returns that. A probe that throws ends the wait. */
export async function waitFor(what, probe, timeoutMs = PATIENCE_MS) {
  const deadline = Date.now() + timeoutMs;
  for (let pause = 25; ; pause = Math.min(pause * 2, 1000)) {
    const value = await probe();
    if (value) return value;
    if (Date.now() > deadline) throw new Error(`Timed out waiting for ${what}`);
    await sleep(pause);
  }
}

async function end(child, signal) {
  if (!children.has(child)) return;
  const insist = setTimeout(() => child.kill("SIGKILL"), 60_000);
  child.kill(signal);
  await once(child, "exit");
  clearTimeout(insist);
}

/** Starts a server and collects its output in `lines`. E2E_VERBOSE=1 prints it too. */
export function launch(name, command, args, options = {}) {
  const child = spawn(command, args, { ...options, stdio: ["ignore", "pipe", "pipe"] });
  const lines = [];
  children.add(child);
  child.on("exit", () => children.delete(child));
  child.on("error", (error) => {
    lines.push(error.message);
    children.delete(child);
  });
  for (const input of [child.stdout, child.stderr]) {
    createInterface({ input }).on("line", (line) => {
      lines.push(line);
      if (process.env.E2E_VERBOSE) console.error(`[${name}] ${line}`);
    });
  }
  return {
    pid: child.pid,
    lines,
    signal: (signal) => child.kill(signal),
    stop: (signal = "SIGTERM") => end(child, signal),

    /** `waitFor` that gives up when the server dies, and shows its last words. */
    async waitFor(what, probe) {
      try {
        return await waitFor(what, () => {
          if (!children.has(child)) throw new Error(`${name} ended while we waited for ${what}`);
          return probe();
        });
      } catch (cause) {
        await end(child, "SIGKILL");
        throw new Error([cause.message, ...lines.slice(-40)].join("\n"), { cause });
      }
    },
  };
}
