// The invoices, and the API that pays them.

import { exchange } from "./issuer.js";
import { settings } from "./settings.js";

export const READ_SCOPE = "invoices:read";
export const PAY_SCOPE = "invoices:pay";
const TIMEOUT_MS = 3000;

const INVOICES = [
  { tenant: "a", id: "a-1", text: "Widgets for A" },
  { tenant: "a", id: "a-2", text: "Gadgets for A" },
  { tenant: "b", id: "b-1", text: "Widgets for B" },
];

/**
 * @param {string} tenant
 * @param {string} id
 */
export function findInvoice(tenant, id) {
  return INVOICES.find((invoice) => invoice.tenant === tenant && invoice.id === id);
}

/**
 * Throws, with nothing sent, unless the issuer gives a token for the API.
 *
 * @param {string} callersToken
 * @param {{ invoice: string, amount: number, recipient: string }} payment
 * @param {string} idempotencyKey
 */
export async function pay(callersToken, payment, idempotencyKey) {
  const token = await exchange(callersToken, settings.DOWNSTREAM_URL, PAY_SCOPE);
  const response = await fetch(settings.DOWNSTREAM_URL, {
    method: "POST",
    headers: {
      Authorization: `Bearer ${token}`,
      "Content-Type": "application/json",
      "Idempotency-Key": idempotencyKey,
    },
    body: JSON.stringify(payment),
    redirect: "error",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  await response.body?.cancel();
  if (!response.ok) throw new Error(`The payments API answered ${response.status}`);
}
