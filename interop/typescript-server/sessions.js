// An invoice server that speaks only 2025-11-25, with sessions, and asks for approval in that revision's three ways.

import { randomUUID } from "node:crypto";
import { NodeStreamableHTTPServerTransport } from "@modelcontextprotocol/node";
import {
  isInitializeRequest,
  McpServer,
  requireScopes,
  UrlElicitationRequiredError,
} from "@modelcontextprotocol/server";
import * as z from "zod/v4";
import { approvalPage, requestApproval, takeApproval } from "./approval-page.js";
import { app, listen, requireToken } from "./auth.js";

/** @import { CallToolResult, RequestOptions } from "@modelcontextprotocol/server" */

/** @type {Map<string, { user: string, transport: NodeStreamableHTTPServerTransport }>} */
const sessions = new Map();

/** @type {(text: string, isError?: boolean) => CallToolResult} */
const result = (text, isError = false) => ({ content: [{ type: "text", text }], isError });

/** @param {string} user */
function invoiceServer(user) {
  const server = new McpServer({ name: "invoices", version: "1.0.0" }, { supportedProtocolVersions: ["2025-11-25"] });
  const inputSchema = z.object({ invoice: z.string() });
  const write = { inputSchema, scopeChallenge: requireScopes("invoices:pay") };

  /**
   * @param {string} message
   * @param {RequestOptions} [options]
   */
  async function confirmed(message, options) {
    const { action, content } = await server.server.elicitInput(
      {
        mode: "form",
        message,
        requestedSchema: { type: "object", properties: { confirm: { type: "boolean" } }, required: ["confirm"] },
      },
      options,
    );
    return action === "accept" && content?.confirm === true;
  }

  server.registerTool("read_invoice", { description: "Show an invoice.", inputSchema }, ({ invoice }) =>
    result(`Invoice ${invoice}: 100 due to acme`),
  );
  server.registerTool("pay_invoice", { description: "Pay an invoice.", ...write }, async ({ invoice }, context) => {
    // relatedRequestId puts the question on this request's stream.
    const approved = await confirmed(`Pay invoice ${invoice}?`, { relatedRequestId: context.mcpReq.id });
    return approved ? result(`Paid invoice ${invoice}`) : result("Not approved", true);
  });
  server.registerTool("void_invoice", { description: "Void an invoice.", ...write }, async ({ invoice }) => {
    // Without it the question goes on the session's stream, so only a client that holds a GET open sees it.
    const approved = await confirmed(`Void invoice ${invoice}?`);
    return approved ? result(`Voided invoice ${invoice}`) : result("Not approved", true);
  });
  server.registerTool("refund_invoice", { description: "Refund an invoice.", ...write }, ({ invoice }) => {
    // The SDK checks the client's modes in elicitInput, but not for this error.
    if (!server.server.getClientCapabilities()?.elicitation?.url) return result("The client cannot open a URL", true);
    const message = `Refund invoice ${invoice}?`;
    if (takeApproval(user, message)) return result(`Refunded invoice ${invoice}`);
    throw new UrlElicitationRequiredError([{ mode: "url", message, ...requestApproval(user, message) }]);
  });
  return server;
}

/** @param {string} user */
async function openSession(user) {
  const transport = new NodeStreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    onsessioninitialized: (id) => void sessions.set(id, { user, transport }),
    onsessionclosed: (id) => void sessions.delete(id),
  });
  await invoiceServer(user).connect(transport);
  return transport;
}

app.use(approvalPage);
app.all("/mcp", requireToken, async (request, response) => {
  const user = request.auth?.extra?.sub;
  if (typeof user !== "string") return response.sendStatus(403);
  const id = request.get("mcp-session-id");
  if (id === undefined) {
    if (!isInitializeRequest(request.body)) return response.sendStatus(400);
    return (await openSession(user)).handleRequest(request, response, request.body);
  }
  // The SDK does not tie a session to its user, so anyone who had the id could answer its questions.
  const session = sessions.get(id);
  if (session?.user !== user) return response.sendStatus(404);
  return session.transport.handleRequest(request, response, request.body);
});
listen();
