// The second hop: an A2A agent that pays through an MCP tool server. It follows the SDK's "authentication" sample.

import { randomUUID } from "node:crypto";
import { AGENT_CARD_PATH, AgentCard, Message, Task } from "@a2a-js/sdk";
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from "@a2a-js/sdk/server";
import { agentCardHandler, jsonRpcHandler } from "@a2a-js/sdk/server/express";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { requireBearerAuth } from "@modelcontextprotocol/express";
import express from "express";
import { PAY_SCOPE, Payment } from "./invoices.js";
import { settings } from "./settings.js";
import { fetchOnBehalfOf, verifyAccessToken } from "./tokens.js";

/** @import { AgentExecutor, User } from "@a2a-js/sdk/server" */
/** @import { AuthInfo } from "@modelcontextprotocol/server" */
/** @typedef {User & { auth: AuthInfo | undefined }} Caller */

const card = AgentCard.fromJSON({
  name: "Payments agent",
  description: "Pays invoices on a user's behalf.",
  version: "1.0.0",
  supportedInterfaces: [{ url: settings.RESOURCE, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
  capabilities: {},
  securitySchemes: { bearer: { httpAuthSecurityScheme: { scheme: "Bearer", bearerFormat: "JWT" } } },
  securityRequirements: [{ schemes: { bearer: { list: [PAY_SCOPE] } } }],
  defaultInputModes: ["application/json"],
  defaultOutputModes: ["text/plain"],
  skills: [{ id: "pay", name: "Pay an invoice", description: "Pays one invoice.", tags: ["payments"] }],
});

/**
 * @param {AuthInfo | undefined} auth
 * @param {Record<string, unknown>} payment
 */
async function callTool(auth, payment) {
  const fetch = await fetchOnBehalfOf(auth, PAY_SCOPE);
  // A client for each call, so that no connection or cache is shared between users.
  const client = new Client({ name: "payments-agent", version: "1.0.0" }, { versionNegotiation: { mode: "auto" } });
  try {
    await client.connect(new StreamableHTTPClientTransport(new URL(settings.DOWNSTREAM_URL), { fetch }));
    const { content, isError } = await client.callTool({ name: "pay_invoice", arguments: payment });
    if (isError || content[0]?.type !== "text") throw new Error("The tool did not pay");
    return content[0].text;
  } finally {
    await client.close();
  }
}

/** @type {AgentExecutor} */
const executor = {
  async execute({ userMessage, context, contextId, taskId }, events) {
    try {
      const payment = Payment.parse(userMessage.parts[0]?.content?.value);
      const text = await callTool(/** @type {Caller} */ (context.user).auth, payment);
      const answer = { messageId: randomUUID(), contextId, role: "ROLE_AGENT", parts: [{ text }] };
      events.publish(AgentEvent.message(Message.fromJSON(answer)));
    } catch (error) {
      console.error(`Task ${taskId}: ${error}`);
      events.publish(AgentEvent.task(Task.fromJSON({ id: taskId, contextId, status: { state: "TASK_STATE_FAILED" } })));
    }
    events.finished();
  },
  // No task is ever left running.
  async cancelTask() {},
};

/**
 * @param {express.Request} request
 * @returns {Promise<Caller>}
 */
async function userBuilder({ auth }) {
  // The SDK keeps tasks apart by this name alone, and two tenants may have the same sub.
  return { isAuthenticated: true, userName: JSON.stringify([auth?.extra?.tenant, auth?.extra?.user]), auth };
}

const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), executor);
const requireToken = requireBearerAuth({ verifier: { verifyAccessToken }, requiredScopes: [PAY_SCOPE] });

const app = express();
// The handler sends a card as it is, which would put the SDK's own `$case` form of the security scheme on the wire.
const agentCardProvider = async () => /** @type {AgentCard} */ (AgentCard.toJSON(card));
app.use(`/${AGENT_CARD_PATH}`, agentCardHandler({ agentCardProvider }));
app.use(new URL(settings.RESOURCE).pathname, requireToken, jsonRpcHandler({ requestHandler, userBuilder }));
app.listen(settings.PORT, "127.0.0.1");
