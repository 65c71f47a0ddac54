/** @import { IExecuteFunctions, INodeType, INodeTypeDescription } from 'n8n-workflow' */
const { NodeConnectionTypes, NodeOperationError } = require("n8n-workflow");
const { json, post, settle } = require("../../lib/callback");

/** @implements {INodeType} */
class HookgateResult {
  /** @type {INodeTypeDescription} */
  description = {
    displayName: "Hookgate Result",
    name: "hookgateResult",
    icon: { light: "file:../../icons/hookgate.svg", dark: "file:../../icons/hookgate.dark.svg" },
    group: ["output"],
    version: 1,
    subtitle: "={{ $parameter.operation }}",
    description: "Sends the result, an error or progress for a long Hookgate call",
    defaults: { name: "Hookgate Result" },
    inputs: [NodeConnectionTypes.Main],
    outputs: [NodeConnectionTypes.Main],
    properties: [
      {
        displayName: "Operation",
        name: "operation",
        type: "options",
        noDataExpression: true,
        default: "result",
        options: [
          { name: "Send Result", value: "result", action: "Send the result" },
          { name: "Send Error", value: "error", action: "Send an error" },
          { name: "Report Progress", value: "progress", action: "Report progress" },
        ],
      },
      {
        displayName: "Respond With",
        name: "respondWith",
        type: "options",
        noDataExpression: true,
        default: "allEntries",
        displayOptions: { show: { operation: ["result"] } },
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
        required: true,
        default: "data",
        displayOptions: { show: { operation: ["result"], respondWith: ["firstEntryBinary"] } },
      },
      {
        displayName: "Message",
        name: "message",
        type: "string",
        default: "",
        displayOptions: { hide: { operation: ["result"] } },
      },
      {
        displayName: "Options",
        name: "options",
        type: "collection",
        placeholder: "Add option",
        default: {},
        options: [
          {
            displayName: "Callback URL",
            name: "callback",
            type: "string",
            default: "",
            description:
              "Needed only where no Hookgate Trigger comes first, as in a sub-workflow. Pass on the trigger's _call.callback.",
          },
          {
            displayName: "Progress",
            name: "progress",
            type: "number",
            default: 0,
            displayOptions: { show: { "/operation": ["progress"] } },
          },
          {
            displayName: "Total",
            name: "total",
            type: "number",
            default: 100,
            displayOptions: { show: { "/operation": ["progress"] } },
          },
        ],
      },
    ],
  };

  /** @this {IExecuteFunctions} */
  async execute() {
    const operation = this.getNodeParameter("operation", 0);
    const { callback, ...counts } = this.getNodeParameter("options", 0);
    const url = String(callback || triggerCallback(this) || "");
    const message = String(this.getNodeParameter("message", 0, "") ?? "") || undefined;
    if (operation === "progress") {
      // Progress is a courtesy: losing it must not stop the work.
      if (url) await post(this, `${url}/progress`, json({ message, ...counts }));
    } else if (!/^https?:\/\//.test(url)) {
      const description =
        'Give the tool "result: callback" in the catalog. In a sub-workflow, set the Callback URL option.';
      throw new NodeOperationError(this.getNode(), "This call has no callback URL", { description });
    } else {
      const sent =
        operation === "error"
          ? settle(this, `${url}/error`, json({ message: message ?? "The workflow failed" }))
          : settle(this, url, await resultOf(this));
      await sent.catch((error) => Promise.reject(new NodeOperationError(this.getNode(), error.message)));
    }
    return [this.getInputData()];
  }
}

/**
 * Read from the trigger's own output, which outlives a Wait. An input item may have lost `_call`, or got one from outside.
 * @param {IExecuteFunctions} context @returns {string | undefined}
 */
function triggerCallback(context) {
  const { $ } = context.getWorkflowDataProxy(0);
  const triggers = context
    .getParentNodes(context.getNode().name)
    .filter(({ type }) => type.endsWith(".hookgateTrigger"));
  return triggers
    .map(({ name }) => $(name))
    .find((trigger) => trigger.isExecuted)
    ?.first().json._call?.callback;
}

/** @param {IExecuteFunctions} context */
async function resultOf(context) {
  const respondWith = context.getNodeParameter("respondWith", 0);
  if (respondWith === "firstEntryBinary") {
    const field = String(context.getNodeParameter("fileField", 0));
    return {
      type: context.helpers.assertBinaryData(0, field).mimeType,
      body: await context.helpers.getBinaryDataBuffer(0, field),
    };
  }
  const rows = context.getInputData().map((item) => item.json);
  // "Always Output Data" stands in one empty item for none.
  if (rows.length === 1 && Object.keys(rows[0]).length === 0) return json([]);
  return json(respondWith === "firstEntryJson" ? rows[0] : rows);
}

module.exports = { HookgateResult };
