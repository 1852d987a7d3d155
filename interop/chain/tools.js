// The last hop: an MCP server that checks whose invoice it is, and calls the payments API.

import { McpServer } from "@modelcontextprotocol/server";
import { invoiceOf, PAY_SCOPE, Payment } from "./invoices.js";
import { serveMcp } from "./serve-mcp.js";
import { settings } from "./settings.js";
import { fetchOnBehalfOf } from "./tokens.js";

function tools() {
  const server = new McpServer({ name: "payment-tools", version: "1.0.0" });
  server.registerTool(
    "pay_invoice",
    { description: "Pay an invoice.", inputSchema: Payment },
    async (args, context) => {
      const auth = context.http?.authInfo;
      const { id } = invoiceOf(auth, args.invoice);
      const fetch = await fetchOnBehalfOf(auth, PAY_SCOPE);
      const response = await fetch(settings.DOWNSTREAM_URL, {
        method: "POST",
        headers: { "Content-Type": "application/json" },
        body: JSON.stringify(args),
      });
      await response.body?.cancel();
      if (!response.ok) throw new Error(`The payments API answered ${response.status}`);
      return { content: [{ type: "text", text: `Paid ${args.amount} to ${args.recipient} for invoice ${id}` }] };
    },
  );
  return server;
}

serveMcp(tools, PAY_SCOPE);
