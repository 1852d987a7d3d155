// The invoices, and the words that the hops share about them.

import * as z from "zod/v4";

/** @import { AuthInfo } from "@modelcontextprotocol/server" */

export const READ_SCOPE = "invoices:read";
export const PAY_SCOPE = "invoices:pay";

export const Lookup = z.strictObject({ invoice: z.string() });
export const Payment = Lookup.extend({ amount: z.int().positive(), recipient: z.string().min(1).max(200) });

const INVOICES = [
  { tenant: "a", id: "a-1", text: "Widgets for A" },
  { tenant: "b", id: "b-1", text: "Widgets for B" },
];

/**
 * Throws the same error for another tenant's invoice as for one that does not exist.
 *
 * @param {AuthInfo | undefined} auth
 * @param {string} id
 */
export function invoiceOf(auth, id) {
  const found = INVOICES.find((invoice) => invoice.tenant === auth?.extra?.tenant && invoice.id === id);
  if (!found) throw new Error("There is no such invoice");
  return found;
}
