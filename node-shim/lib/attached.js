/** @import { IDataObject, IExecuteFunctions, INode } from 'n8n-workflow' */
const { canPause } = require("./pause");
const { Refusal } = require("./refusal");

/**
 * @typedef {object} Tool The part of a LangChain tool that is used here.
 * @property {string} name
 * @property {(args: IDataObject) => Promise<unknown>} invoke
 * @property {{ sourceNodeName?: string }} [metadata]
 * @property {{ safeParse?: (args: IDataObject) => { error?: { issues: { path: unknown[], message: string }[] } } }} [schema]
 */
/** @typedef {Pick<IExecuteFunctions, 'getInputConnectionData'> & { getConnectedNodes(type: string): INode[] }} Context */

/** How n8n's Code, Workflow and HTTP Request tools word a failure, which they return instead of throwing. */
const FAILURE_AS_TEXT =
  /^(?:(?:HTTP \d+ )?There was an error: |Error during node execution: |"Error: The Tool attempted to return binary)/;

/** n8n heeds either setting. @param {INode} node */
const continuesOnError = (node) => node.continueOnFail || (node.onError ?? "stopWorkflow") !== "stopWorkflow";

/** @param {Context} context @param {string} name @param {IDataObject} args */
async function findTool(context, name, args) {
  const supplied = await context.getInputConnectionData("ai_tool", 0).catch((error) => {
    throw new Refusal(422, "broken_tool", `${error.message}. ${error.description ?? ""}`.trim());
  });
  // Toolkits are left out: MCP Client's tools hide their failures, and those behind a human review only run in an agent.
  const tools = /** @type {Tool[]} */ (supplied).filter((tool) => typeof tool.invoke === "function");
  const [tool, twin] = tools.filter((candidate) => candidate.name === name);
  if (!tool) {
    throw new Refusal(
      404,
      "no_such_tool",
      `No enabled tool named "${name}" is attached. Attached: ${tools.map((each) => each.name).join(", ") || "none"}.`,
    );
  }
  if (twin) throw new Refusal(422, "ambiguous_tool", `Two attached tools are named "${name}". Rename one.`);
  const node = context.getConnectedNodes("ai_tool").find((each) => each.name === tool.metadata?.sourceNodeName);
  if (node && canPause(node))
    throw new Refusal(
      422,
      "can_pause",
      `"${name}" waits for a reply, which an attached tool cannot do. Put it in a workflow.`,
    );
  if (node && continuesOnError(node)) {
    throw new Refusal(
      422,
      "hides_errors",
      `"${name}" would return a failure as if it were a result. Set its On Error to "Stop Workflow".`,
    );
  }
  const issues = tool.schema
    ?.safeParse?.(args)
    .error?.issues.map(({ path, message }) => `${path.join(".")}: ${message}`);
  if (issues)
    throw new Refusal(422, "wrong_arguments", `The catalog's input does not fit "${name}". ${issues.join("; ")}`);
  return tool;
}

/**
 * Runs an attached tool and returns its answer. Throws a Refusal if it did not run, and any other error if it failed.
 * @param {Context} context @param {string} name @param {IDataObject} args
 * @param {() => unknown} [onStart] Called once no refusal can come.
 */
async function runAttached(context, name, args, onStart) {
  const tool = await findTool(context, name, args);
  await onStart?.();
  const output = (await tool.invoke(args)) ?? [];
  // An empty body would mean that there was no answer.
  const body = typeof output === "string" && output ? output : JSON.stringify(output);
  if (FAILURE_AS_TEXT.test(body)) throw new Error(body);
  try {
    JSON.parse(body);
    return { body, type: "application/json" };
  } catch {
    return { body, type: "text/plain; charset=utf-8" };
  }
}

module.exports = { continuesOnError, runAttached };
