/** @import { INodeParameters, IWebhookDescription } from 'n8n-workflow' */
const { webhookDescriptionFields } = require("n8n-workflow");

// The source of these functions becomes an n8n expression, so they use nothing from outside and never two braces in a row.
/** @type {Record<string, (parameters: INodeParameters) => string>} */
const fields = {
  httpMethod: (parameters) => (/^\s*(GET|PUT|PATCH|DELETE)\s/.exec(String(parameters.webhook)) || ["", "POST"])[1],
  path: (parameters) =>
    String(parameters.webhook)
      .trim()
      .replace(/^[A-Z]+\s+/, "")
      .replace(/^\/|\/$/g, ""),
  responseMode: (parameters) => (parameters.runs === "tools" ? "responseNode" : "lastNode"),
  responseData: (parameters) => String(parameters.respondWith || ""),
  responseBinaryPropertyName: (parameters) => String(parameters.fileField || ""),
};

const entries = Object.entries(fields).map(
  ([name, resolve]) => /** @type {const} */ ([name, { template: `={{(${resolve})($parameter)}}`, resolve }]),
);

// An n8n that has webhookDescriptionFields calls the functions directly, which spares its sandbox on every request.
const described =
  webhookDescriptionFields?.(Object.fromEntries(entries)) ??
  Object.fromEntries(entries.map(([name, { template }]) => [name, template]));

const webhook = /** @type {IWebhookDescription} */ ({ name: "default", isFullPath: true, ...described });

module.exports = { webhook, pathOf: fields.path };
