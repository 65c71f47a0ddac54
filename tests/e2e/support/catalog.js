// Catalogs for the commands that look at an upstream.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { hookgate } from "./hookgate.js";
import { scratchFolder } from "./system.js";

/** Runs a command on a catalog, which is YAML or an object to write as such. */
export function onCatalog(catalog, args, env) {
  const cwd = scratchFolder("catalog");
  writeFileSync(join(cwd, "hookgate.yaml"), typeof catalog === "string" ? catalog : JSON.stringify(catalog, null, 2));
  return hookgate(args, { cwd, env });
}

/** The catalog that `hookgate import >> hookgate.yaml` leaves. */
export async function withImport(sections, args = []) {
  const base = Object.entries(sections).map(([name, section]) => `${name}: ${JSON.stringify(section)}\n`).join("");
  const { code, stdout, stderr } = await onCatalog(base, ["import", ...args]);
  assert.equal(code, 0, stderr);
  return base + stdout;
}

/** The result of `doctor --json`, with its exit code, and each finding as "level code" by its subject. */
export async function doctor(catalog, env) {
  const { code, stdout, stderr } = await onCatalog(catalog, ["doctor", "--json"], env);
  assert.ok(stdout, stderr);
  const result = JSON.parse(stdout);
  const about = (subject) => result.findings.filter((it) => it.subject === subject).map((it) => `${it.level} ${it.code}`);
  return { ...result, code, about };
}
