// The first hop: an MCP server that hands payments to an A2A agent.

import { randomUUID } from "node:crypto";
import { SendMessageRequest } from "@a2a-js/sdk";
import { ClientFactory, JsonRpcTransportFactory } from "@a2a-js/sdk/client";
import { McpServer, requireScopes } from "@modelcontextprotocol/server";
import { invoiceOf, Lookup, PAY_SCOPE, Payment, READ_SCOPE } from "./invoices.js";
import { serveMcp } from "./serve-mcp.js";
import { settings } from "./settings.js";
import { fetchOnBehalfOf } from "./tokens.js";

/** @import { AuthInfo } from "@modelcontextprotocol/server" */

/**
 * @param {AuthInfo | undefined} auth
 * @param {object} payment
 */
async function askAgent(auth, payment) {
  const fetchImpl = await fetchOnBehalfOf(auth, PAY_SCOPE);
  const factory = new ClientFactory({ transports: [new JsonRpcTransportFactory({ fetchImpl })] });
  const agent = await factory.createFromUrl(new URL(settings.DOWNSTREAM_URL).origin);
  const message = { messageId: randomUUID(), role: "ROLE_USER", parts: [{ data: payment }] };
  const result = await agent.sendMessage(SendMessageRequest.fromJSON({ message }));
  // The agent answers with a message when it has paid, and with a failed task when it has not.
  const answer = "messageId" in result ? result.parts[0]?.content : undefined;
  if (answer?.$case !== "text") throw new Error("The agent did not pay");
  return answer.value;
}

function orchestrator() {
  const server = new McpServer({ name: "orchestrator", version: "1.0.0" });
  server.registerTool("read_invoice", { description: "Show an invoice.", inputSchema: Lookup }, (args, context) => {
    const { id, text } = invoiceOf(context.http?.authInfo, args.invoice);
    return { content: [{ type: "text", text: `Invoice ${id}: ${text}` }] };
  });
  server.registerTool(
    "pay_invoice",
    { description: "Have the agent pay an invoice.", inputSchema: Payment, scopeChallenge: requireScopes(PAY_SCOPE) },
    // Whose invoice it is is left to the last hop, so that a tenant lost on the way would show.
    async (payment, context) => ({
      content: [{ type: "text", text: await askAgent(context.http?.authInfo, payment) }],
    }),
  );
  return server;
}

serveMcp(orchestrator, READ_SCOPE);
