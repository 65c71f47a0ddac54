/** @import { ICredentialDataDecryptedObject, ICredentialTestFunctions, INodePropertyOptions } from 'n8n-workflow' */
const { sign } = require("./token");

/** @typedef {{ name: string, description: string, method: string, path: string, attached_tool?: string }} CatalogTool */

/**
 * Asks the daemon for the webhook tools that go with the credential's secret.
 * @param {Pick<ICredentialTestFunctions['helpers'], 'request'>} helpers `request` is the only client that a credential test has.
 * @param {ICredentialDataDecryptedObject} credential
 * @returns {Promise<CatalogTool[]>}
 */
async function fetchTools(helpers, credential) {
  const base = String(credential.url).trim().replace(/\/+$/, "");
  const token = sign(
    { aud: "hookgate:catalog", exp: Math.floor(Date.now() / 1000) + 300 },
    String(credential.signingSecret),
  );
  const request = {
    uri: `${base}/shim/tools`,
    headers: { authorization: `Bearer ${token}` },
    json: true,
    timeout: 10_000,
  };
  const { statusCode, body } = await helpers
    .request({ ...request, simple: false, resolveWithFullResponse: true, followRedirect: false })
    .catch((/** @type {Error} */ error) =>
      Promise.reject(new Error(`Cannot reach Hookgate at ${base}: ${error.message}`)),
    );
  if (Array.isArray(body?.tools)) return body.tools;
  if (statusCode === 401)
    throw new Error(`Hookgate does not accept this signing secret. ${body?.message ?? ""}`.trim());
  throw new Error(
    `${base} answered ${statusCode}, but no list of tools. ${body?.message ?? "Is this Hookgate's URL, without /mcp?"}`,
  );
}

/**
 * One choice for each webhook, which several tools may share. n8n cannot serve a path with {placeholders} as written.
 * @param {CatalogTool[]} tools @param {boolean} attached
 * @returns {INodePropertyOptions[]}
 */
function webhookChoices(tools, attached) {
  const fitting = tools.filter((tool) => Boolean(tool.attached_tool) === attached && !tool.path.includes("{"));
  const webhookOf = (/** @type {CatalogTool} */ tool) =>
    tool.method === "POST" ? tool.path : `${tool.method} ${tool.path}`;
  return [...new Set(fitting.map(webhookOf))].map((value) => {
    const served = fitting.filter((tool) => webhookOf(tool) === value);
    const about = served.length === 1 ? `${value}: ${served[0].description}` : value;
    // The editor shows a description as HTML.
    const description = about.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
    return { name: served.map((tool) => tool.name).join(", "), value, description };
  });
}

module.exports = { fetchTools, webhookChoices };
