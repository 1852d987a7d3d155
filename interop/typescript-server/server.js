// An invoice server on the TypeScript SDK, behind an external OAuth issuer.
// It follows the SDK's guides "Require authorization" and "Serve with Express".

import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer, requireScopes } from "@modelcontextprotocol/server";
import * as z from "zod/v4";
import { app, listen, requireToken } from "./auth.js";

function invoiceServer() {
  const server = new McpServer({ name: "invoices", version: "1.0.0" });
  server.registerTool(
    "read_invoice",
    { description: "Show an invoice.", inputSchema: z.object({ invoice: z.string() }) },
    ({ invoice }) => ({ content: [{ type: "text", text: `Invoice ${invoice}: 100 due to acme` }] }),
  );
  server.registerTool(
    "pay_invoice",
    {
      description: "Pay an invoice.",
      inputSchema: z.object({ invoice: z.string(), amount: z.int(), recipient: z.string() }),
      scopeChallenge: requireScopes("invoices:pay"),
    },
    ({ invoice, amount, recipient }) => ({
      content: [{ type: "text", text: `Paid ${amount} to ${recipient} for invoice ${invoice}` }],
    }),
  );
  return server;
}

const serveMcp = toNodeHandler(createMcpHandler(invoiceServer));

app.all("/mcp", requireToken, (request, response) => serveMcp(request, response, request.body));
listen();
