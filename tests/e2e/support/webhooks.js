// A stand-in for n8n's webhooks, for checks whose subject is the client's side.
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

/** @param {Record<string, (args: object, request: object) => Response | Promise<Response>>} workflows by path */
export async function startWebhooks(workflows) {
  const server = createServer(async (request, response) => {
    const args = JSON.parse(await text(request));
    const answer = await workflows[request.url.replace("/webhook/", "")](args, request);
    response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(await answer.bytes());
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

/** A workflow that echoes its arguments, but only once `count` calls are open at the same time. */
export function gathering(count) {
  const waiting = [];
  return (args) =>
    new Promise((resolve) => {
      waiting.push(() => resolve(Response.json({ got: args })));
      if (waiting.length === count) for (const answer of waiting.splice(0)) answer();
    });
}
