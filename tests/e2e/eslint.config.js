// For all JavaScript in the repository except node-shim/, which has n8n's rules. Run it with scripts/lint.
import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target/", "node-shim/"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { ignores: ["src/**"], languageOptions: { globals: globals.node } },
  // The console's scripts, and the functions that checks run inside a page.
  { files: ["src/**/*.js", "tests/e2e/*.test.js"], languageOptions: { globals: globals.browser } },
];
