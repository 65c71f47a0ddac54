/** @import { IDataObject, IWebhookFunctions } from 'n8n-workflow' */
/** @import { Call } from './token' */
const { continuesOnError } = require("./attached");
const { refuseIfPausing } = require("./pause");
const { Refusal } = require("./refusal");
const { isReplay, verify } = require("./token");
const { pathOf } = require("./webhook");

const SECRET_KEPT_MS = 5000;
/** @type {Map<string, { secret: string, until: number }>} */
const secrets = new Map();

/** Briefly kept, because n8n builds an expression sandbox for every reading of a credential. @param {IWebhookFunctions} context */
async function signingSecret(context) {
  const key = `${context.getWorkflow().id} ${context.getNode().credentials?.hookgateApi?.id}`;
  const kept = secrets.get(key);
  if (kept && kept.until > Date.now()) return kept.secret;
  const credential = await context.getCredentials("hookgateApi").catch(() => undefined);
  // Anyone can sign with an empty secret.
  if (!credential?.signingSecret)
    throw new Refusal(401, "no_credential", "The trigger has no Hookgate credential with a signing secret.");
  const secret = String(credential.signingSecret);
  secrets.set(key, { secret, until: Date.now() + SECRET_KEPT_MS });
  return secret;
}

/** An attached tool runs inside the trigger, after whose answer n8n still heeds these. @param {IWebhookFunctions} context */
function checkSettings(context) {
  const node = context.getNode();
  const refuse = (/** @type {string} */ why) => new Refusal(422, "wrong_wiring", `"${node.name}" ${why}`);
  if (node.retryOnFail) throw refuse("could run a tool twice. Turn its Retry On Fail off.");
  if ((continuesOnError(node) || node.alwaysOutputData) && context.getChildNodes(node.name).length > 0) {
    throw refuse(
      "runs attached tools, but would also run the nodes linked after it. Remove those links, or set its On Error to " +
        '"Stop Workflow" and turn Always Output Data off.',
    );
  }
}

/** @param {IWebhookFunctions} context @param {Call} call */
function checkWiring(context, call) {
  const { name, parameters } = context.getNode();
  if (parameters.runs === "tools") {
    if (call.attached_tool) return checkSettings(context);
    throw new Refusal(
      422,
      "wrong_wiring",
      `"${name}" runs attached tools. Name one in the catalog, with attached_tool.`,
    );
  }
  if (call.attached_tool) {
    throw new Refusal(
      422,
      "wrong_wiring",
      `The catalog names an attached_tool, so set Runs to "Attached Tools" in "${name}".`,
    );
  }
  if (call.result === "response") refuseIfPausing(context, name);
}

/**
 * Turns a request into the trigger's item, or throws a Refusal.
 * @param {IWebhookFunctions} context
 * @returns {Promise<IDataObject & { _call: Call }>}
 */
async function admit(context) {
  const request = context.getRequestObject();
  const claims = verify(request, pathOf(context.getNode().parameters), await signingSecret(context));
  const { tool, caller, result, traceparent, call_id, callback, attached_tool } = claims;
  // n8n's expressions refuse to read any property named "caller".
  const call = { tool, called_by: caller, result, traceparent, call_id, callback, attached_tool };
  checkWiring(context, call);
  if (call_id && isReplay(String(request.headers.authorization), claims.exp)) {
    // The first copy may have run, so the daemon must read this as it reads a proxy's 502: outcome unknown.
    throw Object.assign(new Refusal(502, "replayed", "This request came before, and was not run again."), {
      headers: {},
    });
  }
  // Not n8n's parsed body: that depends on the Content-Type header, which is not signed.
  const args = request.rawBody?.length ? JSON.parse(request.rawBody.toString()) : request.query;
  return { ...args, _call: Object.fromEntries(Object.entries(call).filter(([, value]) => value !== undefined)) };
}

module.exports = { admit };
