/** @import { ICredentialsDecrypted, ICredentialTestFunctions, IExecuteFunctions, ILoadOptionsFunctions } from 'n8n-workflow' */
/** @import { INodeCredentialTestResult, INodeType, INodeTypeDescription, IWebhookFunctions } from 'n8n-workflow' */
/** @import { Call } from '../../lib/token' */
const { NodeOperationError } = require("n8n-workflow");
const { admit } = require("../../lib/admit");
const { runAttached } = require("../../lib/attached");
const { json, settle } = require("../../lib/callback");
const { fetchTools, webhookChoices } = require("../../lib/catalog");
const { Refusal } = require("../../lib/refusal");
const { webhook } = require("../../lib/webhook");

const RECEIPT = { message: "Workflow was started" };

/** @implements {INodeType} */
class HookgateTrigger {
  /** @type {INodeTypeDescription} */
  description = {
    displayName: "Hookgate Trigger",
    name: "hookgateTrigger",
    icon: { light: "file:../../icons/hookgate.svg", dark: "file:../../icons/hookgate.dark.svg" },
    group: ["trigger"],
    // For any webhook node of version 1, n8n evaluates an expression before it reads the body.
    version: 1.1,
    subtitle: "={{ $parameter.webhook }}",
    description: "Starts the workflow when an MCP client calls a tool through Hookgate",
    eventTriggerDescription: 'Waiting for you to call the tool with "hookgate run TOOL --test"',
    activationMessage: "MCP clients can now call this workflow through Hookgate.",
    defaults: { name: "Hookgate Trigger" },
    inputs: '={{ $parameter.runs === "tools" ? [{ type: "ai_tool", displayName: "Tools" }] : [] }}',
    outputs: '={{ $parameter.runs === "tools" ? [] : ["main"] }}',
    credentials: [{ name: "hookgateApi", required: true, testedBy: "hookgateApiTest" }],
    webhooks: [webhook],
    properties: [
      {
        displayName: "Runs",
        name: "runs",
        type: "options",
        noDataExpression: true,
        default: "workflow",
        options: [
          { name: "This Workflow", value: "workflow", description: "The nodes after this one serve the call" },
          {
            name: "Attached Tools",
            value: "tools",
            description: "The AI Tool node that attached_tool names in the catalog serves the call",
          },
        ],
      },
      {
        displayName: "Choose Webhook",
        name: "source",
        type: "options",
        noDataExpression: true,
        default: "catalog",
        options: [
          { name: "From the Catalog", value: "catalog" },
          { name: "By Path", value: "path" },
        ],
      },
      {
        displayName: "Tool",
        name: "webhook",
        type: "options",
        noDataExpression: true,
        required: true,
        default: "",
        typeOptions: { loadOptionsMethod: "listWebhooks", loadOptionsDependsOn: ["runs"] },
        hint: "To try it, listen for a test event, then run: hookgate run TOOL --test",
        displayOptions: { show: { source: ["catalog"] } },
      },
      {
        displayName: "Path",
        name: "webhook",
        type: "string",
        noDataExpression: true,
        required: true,
        default: "",
        placeholder: "e.g. erp/stock",
        description: 'As after "webhook:" in the catalog. For a method other than POST, write "GET erp/stock".',
        displayOptions: { show: { source: ["path"] } },
      },
      {
        displayName: "Respond With",
        name: "respondWith",
        type: "options",
        noDataExpression: true,
        default: "allEntries",
        description:
          'What the client gets from the last node that runs. A tool with "result: callback" uses Hookgate Result instead.',
        displayOptions: { show: { runs: ["workflow"] } },
        options: [
          { name: "All Items", value: "allEntries" },
          { name: "First Item", value: "firstEntryJson" },
          { name: "File", value: "firstEntryBinary" },
        ],
      },
      {
        displayName: "Binary Field",
        name: "fileField",
        type: "string",
        noDataExpression: true,
        required: true,
        default: "data",
        displayOptions: { show: { runs: ["workflow"], respondWith: ["firstEntryBinary"] } },
      },
    ],
  };

  methods = {
    loadOptions: {
      /** @this {ILoadOptionsFunctions} */
      async listWebhooks() {
        const tools = await fetchTools(this.helpers, await this.getCredentials("hookgateApi"));
        return webhookChoices(tools, this.getCurrentNodeParameter("runs") === "tools");
      },
    },
    credentialTest: {
      /** @this {ICredentialTestFunctions} @param {ICredentialsDecrypted} credential @returns {Promise<INodeCredentialTestResult>} */
      async hookgateApiTest({ data = {} }) {
        return await fetchTools(this.helpers, data).then(
          (tools) => ({ status: "OK", message: `Connected. Webhook tools in the catalog: ${tools.length}` }),
          (error) => ({ status: "Error", message: error.message }),
        );
      },
    },
  };

  /** @this {IWebhookFunctions} */
  async webhook() {
    const response = this.getResponseObject();
    try {
      const item = await admit(this);
      // An attached tool may yet be refused, so its receipt comes from `execute`.
      const answersLater = item._call.result !== "response" && !item._call.attached_tool;
      if (answersLater) response.json(RECEIPT);
      else sendFilesAsBytes(response);
      return { workflowData: [[{ json: item }]], noWebhookResponse: answersLater };
    } catch (error) {
      // A throw would make n8n record an execution, and hide the cause from the daemon.
      const refusal =
        error instanceof Refusal
          ? error
          : new Refusal(400, "unreadable", `The trigger cannot read the request: ${error}`);
      response.status(refusal.statusCode).set(refusal.headers).json({ message: refusal.message });
      return { noWebhookResponse: true };
    }
  }

  /**
   * An attached tool runs here and not in `webhook`, so that it is part of the execution: on the canvas, in the history, on a worker.
   * @this {IExecuteFunctions & import('../../lib/attached').Context}
   */
  async execute() {
    const items = this.getInputData();
    const { _call, ...args } = items[0]?.json ?? {};
    const call = /** @type {Call | undefined} */ (_call);
    if (!call?.attached_tool) return [items];
    const callback = call.result === "callback" && call.callback;
    const sendReceipt = () =>
      call.result === "response" || this.sendResponse({ statusCode: 200, headers: {}, body: RECEIPT });
    const answer = await runAttached(this, call.attached_tool, args, sendReceipt).catch(async (error) => {
      const { statusCode, headers } = error instanceof Refusal ? error : { statusCode: 500, headers: {} };
      const body = { message: error.message };
      await (callback && !(error instanceof Refusal)
        ? settle(this, `${callback}/error`, json(body))
        : this.sendResponse({ statusCode, headers, body }));
      throw new NodeOperationError(this.getNode(), error.message);
    });
    await (callback
      ? settle(this, callback, answer)
      : this.sendResponse({ statusCode: 200, headers: { "content-type": answer.type }, body: answer.body }));
    // Links that are left from "This Workflow" must not run.
    return [this.getChildNodes(this.getNode().name).length > 0 ? [] : items];
  }
}

/**
 * n8n hands a file that it holds in memory to `json`, which would send a list of numbers under the file's type.
 * @param {import('express').Response} response
 */
function sendFilesAsBytes(response) {
  const sendJson = response.json.bind(response);
  response.json = (body) => (Buffer.isBuffer(body) ? response.send(body) : sendJson(body));
}

module.exports = { HookgateTrigger };
