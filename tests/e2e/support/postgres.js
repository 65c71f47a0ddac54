import { chownSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { freePort, launch, randomHex, run, scratchFolder } from "./system.js";

/** A PostgreSQL server of the caller's own, on loopback. `url` is its superuser's. */
export async function startPostgres() {
  const folder = scratchFolder("postgres");
  const data = join(folder, "data");
  const login = { host: "127.0.0.1", port: await freePort(), user: "hookgate", password: randomHex(), database: "postgres" };
  const url = `postgres://${login.user}:${login.password}@${login.host}:${login.port}/${login.database}`;

  const options = { cwd: folder, ...(await unprivileged(folder)) };
  writeFileSync(join(folder, "password"), login.password, { mode: 0o644 });
  const initdb = ["--username", login.user, "--pwfile", "password", "--auth", "scram-sha-256", "--encoding", "UTF8"];
  await run("initdb", [...initdb, "--no-locale", "--no-sync", data], options);

  const settings = [`listen_addresses=${login.host}`, `port=${login.port}`, "unix_socket_directories=", "max_connections=300"];
  // DROP DATABASE waits for every connection that another check has silenced in the middle of its sign-in.
  settings.push("authentication_timeout=10s");
  const server = launch("postgres", "postgres", ["-D", data, ...settings.flatMap((each) => ["-c", each])], options);
  await server.waitFor("PostgreSQL to start", () => server.lines.some((line) => line.includes("ready to accept")));

  // SIGTERM would wait for every client to leave.
  const stop = () => server.stop("SIGINT");
  return {
    ...login,
    url,
    /** Runs SQL, and returns the rows as lines of text. */
    sql: async (text) => (await run("psql", ["--no-psqlrc", "-Atq", "-v", "ON_ERROR_STOP=1", "-c", text, url])).stdout.trim(),
    stop,
    [Symbol.asyncDispose]: stop,
  };
}

/** PostgreSQL refuses to run as root. */
async function unprivileged(folder) {
  if (process.getuid() !== 0) return {};
  const id = async (flag) => Number((await run("id", [flag, "nobody"])).stdout);
  const [uid, gid] = [await id("-u"), await id("-g")];
  chownSync(folder, uid, gid);
  return { uid, gid };
}
