/** @import { INodeParameters, IWebhookFunctions } from 'n8n-workflow' */
const { Refusal } = require("./refusal");

const SECONDS = { seconds: 1, minutes: 60, hours: 3600, days: 86_400 };
/** From here on, n8n's Wait node parks the execution instead of sleeping in it. */
const PARKS_AFTER_SECONDS = 65;

/** @param {{ type: string, disabled?: boolean, parameters?: INodeParameters }} node */
function canPause({ type, disabled, parameters = {} }) {
  if (disabled) return false;
  if (type === "n8n-nodes-base.wait") {
    // An expression makes this NaN, which counts as long.
    const seconds = Number(parameters.amount) * SECONDS[/** @type {keyof SECONDS} */ (parameters.unit)];
    return parameters.resume !== "timeInterval" || !(seconds < PARKS_AFTER_SECONDS);
  }
  const waitsForReply = parameters.operation === "sendAndWait" || parameters.operation === "dispatchAndWait";
  return waitsForReply || type === "n8n-nodes-base.form" || type.endsWith("HitlTool");
}

/**
 * n8n answers for a parked execution at once, with the pausing node's input, which would pass for the result.
 * @param {Pick<IWebhookFunctions, 'getChildNodes' | 'getParentNodes'>} context @param {string} trigger
 */
function refuseIfPausing(context, trigger) {
  const steps = context.getChildNodes(trigger, { includeNodeParameters: true }).filter((node) => !node.disabled);
  const agentTools = steps.flatMap(({ name }) =>
    context.getParentNodes(name, { connectionType: "ai_tool", includeNodeParameters: true }),
  );
  const pausing = [...steps, ...agentTools].find(canPause);
  if (!pausing) return;
  const fix = 'Give the tool "result: callback" in the catalog, and end the workflow with a Hookgate Result node.';
  throw new Refusal(
    422,
    "can_pause",
    `The node "${pausing.name}" can pause the workflow, so n8n would answer too early. ${fix}`,
  );
}

module.exports = { canPause, refuseIfPausing };
