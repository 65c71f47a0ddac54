// Runs the real binary, $HOOKGATE_BIN.
import { copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { freePort, launch, randomHex, root, run, scratchFolder, setting } from "./system.js";

/** The checks' own HOOKGATE_* and N8N_* variables must not override a catalog, so little is inherited. */
const environment = (home, env) => ({ PATH: process.env.PATH, HOME: home, ...env });

/** Runs one command to its end: `{code, stdout, stderr}`. */
export async function hookgate(args, { env, cwd = scratchFolder("cli") } = {}) {
  const { code = 0, stdout, stderr } = await run(setting("HOOKGATE_BIN"), args, { cwd, env: environment(cwd, env) }).catch(
    (error) => {
      if (typeof error.code !== "number") throw error;
      return error;
    },
  );
  return { code, stdout, stderr };
}

/**
 * Starts `hookgate serve` on a port that stays the same across restarts.
 * @param {object} options
 * @param {string | object} [options.catalog] YAML, or an object to write as such
 * @param {string} [options.path] or a catalog file, which is copied away from any .env beside it
 * @param {Record<string, string>} [options.env]
 * @param {string} [options.store] default: a new SQLite file
 * @param {number} [options.port] for a catalog that must know its own URL
 */
export async function startHookgate({ catalog, path, env = {}, store, port }) {
  const folder = scratchFolder("daemon");
  const config = join(folder, "hookgate.yaml");
  if (path) copyFileSync(path, config);
  else writeFileSync(config, typeof catalog === "string" ? catalog : JSON.stringify(catalog, null, 2));

  const listen = `127.0.0.1:${port ?? (await freePort())}`;
  const variables = { HOOKGATE_STORE: store ?? join(folder, "calls.db"), ...env };
  const serve = ["serve", "-c", config, "--listen", listen, "--log-format", "json"];
  const lives = [];

  const gate = {
    url: `http://${listen}`,
    config,
    env: variables,
    /** Every line logged so far, across restarts. */
    log: () => lives.flatMap((life) => life.lines),
    /** Runs another command on the same catalog and store. */
    cli: (args, more) => hookgate([...args, "-c", config], { cwd: folder, env: { ...variables, ...more } }),
    signal: (signal) => lives.at(-1).signal(signal),
    stop: (signal) => lives.at(-1).stop(signal),
    [Symbol.asyncDispose]: () => gate.stop(),

    async start() {
      const life = launch("hookgate", setting("HOOKGATE_BIN"), serve, { cwd: folder, env: environment(folder, variables) });
      lives.push(life);
      await life.waitFor("Hookgate to listen", () => life.lines.some((line) => line.includes('"message":"listening"')));
    },

    async restart(signal) {
      await gate.stop(signal);
      await gate.start();
    },
  };
  await gate.start();
  return gate;
}

/**
 * Serves examples/NAME/hookgate.yaml, unedited, against the shared n8n.
 * `gate.env` has the keys: CLIENT_KEY and OPERATOR_KEY. Replicas pass the first one's `env`.
 */
export function startExample(name, n8n, { env, ...options } = {}) {
  return startHookgate({
    path: join(root, "examples", name, "hookgate.yaml"),
    env: { N8N_URL: n8n.url, N8N_SIGNING_SECRET: n8n.signingSecret, CLIENT_KEY: randomHex(), OPERATOR_KEY: randomHex(), ...env },
    ...options,
  });
}
