// n8n's rules look only at .ts files and at classes that say `implements`, and would pass any JavaScript.
// So this lints a copy of the package that is spelled that way. Line numbers stay the same.
import { cpSync, globSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import js from "@eslint/js";
import { n8nCommunityNodesPlugin } from "@n8n/eslint-plugin-community-nodes";
import parser from "@typescript-eslint/parser";
import { ESLint } from "eslint";
import nodesBase from "eslint-plugin-n8n-nodes-base";

const rulesOf = (preset, files) => ({
  files,
  plugins: { "n8n-nodes-base": nodesBase },
  rules: nodesBase.configs[preset].rules,
});

const config = [
  {
    files: ["**/*.ts", "package.json"],
    languageOptions: { parser, parserOptions: { extraFileExtensions: [".json"] } },
  },
  { ...js.configs.recommended, files: ["**/*.ts"] },
  n8nCommunityNodesPlugin.configs.recommended,
  rulesOf("community", ["package.json"]),
  rulesOf("credentials", ["credentials/*.ts"]),
  rulesOf("nodes", ["nodes/**/*.ts"]),
  {
    rules: {
      // The typecheck script finds undefined names.
      "no-undef": "off",
      // n8n's own setup drops these three, which contradict its newer rules.
      "n8n-nodes-base/cred-class-field-documentation-url-miscased": "off",
      "n8n-nodes-base/node-class-description-inputs-wrong-regular-node": "off",
      "n8n-nodes-base/node-class-description-outputs-wrong": "off",
    },
  },
  {
    files: ["package.json"],
    // The package has no public home or mailbox to name.
    rules: { "@n8n/community-nodes/require-homepage": "off", "@n8n/community-nodes/valid-author": "off" },
  },
  {
    files: ["**/HookgateResult.node.ts"],
    // A call's outcome is the workflow's to state, not a model's.
    rules: { "@n8n/community-nodes/node-usable-as-tool": "off" },
  },
  {
    files: ["**/HookgateTrigger.node.ts"],
    rules: {
      // It forbids any input, and tools attach to one, as on n8n's MCP Server Trigger.
      "@n8n/community-nodes/trigger-node-conventions": "off",
      // There is nothing to register: the catalog names the webhook.
      "@n8n/community-nodes/webhook-lifecycle-complete": "off",
      // These ask for a hint about expressions, which the picker does not take.
      "n8n-nodes-base/node-param-display-name-wrong-for-dynamic-options": "off",
      "n8n-nodes-base/node-param-description-missing-from-dynamic-options": "off",
    },
  },
];

const copy = mkdtempSync(join(tmpdir(), "hookgate-lint-"));
try {
  process.chdir(import.meta.dirname);
  for (const part of ["package.json", "credentials", "icons", "lib", "nodes"])
    cpSync(part, join(copy, part), { recursive: true });
  process.chdir(copy);
  for (const file of globSync("**/*.js")) {
    const source = readFileSync(file, "utf8").replace(
      /(@implements \{(\w+)\} \*\/\n)(class \w+)/,
      "$1export $3 implements $2",
    );
    writeFileSync(file.replace(/js$/, "ts"), source);
  }
  // They also expect compiled paths.
  writeFileSync("package.json", readFileSync("package.json", "utf8").replace(/"(?=(credentials|nodes)\/)/g, '"dist/'));
  const eslint = new ESLint({ cwd: copy, overrideConfigFile: true, overrideConfig: config });
  const results = await eslint.lintFiles(["**/*.ts", "package.json"]);
  const report = await (await eslint.loadFormatter()).format(results);
  process.stdout.write(report.replaceAll(`${copy}/`, "").replace(/\.ts$/gm, ".js"));
  process.exitCode = results.some((result) => result.messages.length > 0) ? 1 : 0;
} finally {
  rmSync(copy, { recursive: true });
}
