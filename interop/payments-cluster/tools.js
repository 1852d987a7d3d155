// The two tools, and what each demands before it acts.

import assert from "node:assert";
import { McpServer, requireScopes } from "@modelcontextprotocol/server";
import * as z from "zod/v4";
import { ask, spend, verifyState } from "./approval.js";
import { audit } from "./audit.js";
import { callerOf } from "./caller.js";
import { findInvoice, PAY_SCOPE, pay } from "./invoices.js";

/** @import { AuthInfo, CallToolResult, ScopeChallengeHandler, ServerContext } from "@modelcontextprotocol/server" */

// Another tenant's invoice gets the same answer as one that does not exist.
const NOT_FOUND = "There is no such invoice";
const Lookup = z.strictObject({ invoice: z.string() });
const Payment = Lookup.extend({ amount: z.int().positive(), recipient: z.string().min(1).max(200) });

/** @type {(text: string, isError?: boolean) => CallToolResult} */
const reply = (text, isError = false) => ({ content: [{ type: "text", text }], isError });

/**
 * @param {AuthInfo | undefined} auth
 * @param {{ tool: string, reason: string, approval?: string }} event
 */
async function deny(auth, event) {
  await audit(auth, { decision: "deny", ...event });
  return reply(event.reason, true);
}

/**
 * @param {z.infer<typeof Lookup>} args
 * @param {ServerContext} context
 */
async function readInvoice(args, context) {
  const tool = "read_invoice";
  const auth = context.http?.authInfo;
  const invoice = findInvoice(callerOf(auth).tenant, args.invoice);
  if (!invoice) return deny(auth, { tool, reason: NOT_FOUND });
  await audit(auth, { tool, decision: "allow" });
  return reply(`Invoice ${invoice.id}: ${invoice.text}`);
}

/**
 * @param {z.infer<typeof Payment>} args
 * @param {ServerContext} context
 */
async function payInvoice(args, context) {
  const tool = "pay_invoice";
  const auth = context.http?.authInfo;
  assert(auth);
  if (!findInvoice(callerOf(auth).tenant, args.invoice)) return deny(auth, { tool, reason: NOT_FOUND });

  const summary = `${args.amount} to ${JSON.stringify(args.recipient)} for invoice ${args.invoice}`;
  const approval = await spend(context, { tool, args });
  if (!approval) {
    await audit(auth, { tool, decision: "ask" });
    return ask(context, { tool, args }, `Pay ${summary}?`);
  }
  if (approval.refusal) return deny(auth, { tool, approval: approval.id, reason: approval.refusal });

  let result = "paid";
  try {
    await pay(auth.token, args, approval.id);
  } catch (error) {
    console.error(`Payment ${approval.id}: ${error}`);
    result = "unconfirmed";
  }
  await audit(auth, { tool, decision: "allow", approval: approval.id, result });
  return result === "paid" ? reply(`Paid ${summary}`) : reply("The payment was not confirmed", true);
}

/** @type {ScopeChallengeHandler} */
async function requirePayScope(context) {
  const challenge = await requireScopes(PAY_SCOPE)(context);
  if (challenge) await audit(context.authInfo, { tool: "pay_invoice", decision: "deny", reason: `lacks ${PAY_SCOPE}` });
  return challenge;
}

export function paymentsServer() {
  const server = new McpServer({ name: "payments", version: "1.0.0" }, { requestState: { verify: verifyState } });
  server.registerTool("read_invoice", { description: "Show an invoice.", inputSchema: Lookup }, readInvoice);
  server.registerTool(
    "pay_invoice",
    { description: "Pay an invoice, once the user approves.", inputSchema: Payment, scopeChallenge: requirePayScope },
    payInvoice,
  );
  return server;
}
