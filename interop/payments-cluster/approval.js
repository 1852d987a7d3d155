// Asks the user to approve one call, over multi-round-trip requests. The answer may come to any node, and counts once.

import { hkdfSync, randomUUID } from "node:crypto";
import { acceptedContent, createRequestStateCodec, inputRequired } from "@modelcontextprotocol/server";
import * as z from "zod/v4";
import { callerOf } from "./caller.js";
import { settings } from "./settings.js";
import { isFirstUse } from "./store.js";

/** @import { RequestStateCodec, ServerContext } from "@modelcontextprotocol/server" */
/** @typedef {{ id: string, call: string }} Question */
/** @typedef {{ tool: string, args: object }} Call */

const CLOCK_SKEW_SECONDS = 60;
const Answer = z.object({ confirm: z.boolean() });

/** @type {RequestStateCodec<Question>} */
const codec = createRequestStateCodec({
  // All nodes need one key, and this is the secret that they share already.
  key: new Uint8Array(hkdfSync("sha256", settings.CLIENT_SECRET, settings.RESOURCE, "approval state", 32)),
  // The codec counts in whole seconds and accepts the last one too.
  ttlSeconds: settings.APPROVAL_SECONDS - 1,
  bind(context) {
    const { user, client, tenant, grant, actors } = callerOf(context.http?.authInfo);
    return JSON.stringify({ user, client, tenant, grant, actors });
  },
});

export const verifyState = codec.verify;

/**
 * @param {ServerContext} context
 * @param {Call} call
 * @param {string} message
 */
export async function ask(context, call, message) {
  return inputRequired({
    inputRequests: { approval: inputRequired.elicit({ message, requestedSchema: Answer }) },
    // The codec's `bind` cannot see the tool or its arguments, so they go in the signed payload.
    requestState: await codec.mint({ id: randomUUID(), call: JSON.stringify(call) }, context),
  });
}

/**
 * Uses up the approval that a request carries. Returns nothing if there is no question and answer to judge.
 *
 * @param {ServerContext} context
 * @param {Call} call
 * @returns {Promise<{ id: string, refusal?: string } | undefined>}
 */
export async function spend(context, call) {
  const question = /** @type {Question | undefined} */ (context.mcpReq.requestState());
  if (!question || !context.mcpReq.inputResponses?.approval) return undefined;
  const { id } = question;
  if (question.call !== JSON.stringify(call)) return { id, refusal: "The approval is for another call" };
  // By id, because the codec accepts several spellings of one state. A no uses it up too, so it cannot become a yes.
  if (!(await isFirstUse("approval", id, settings.APPROVAL_SECONDS + CLOCK_SKEW_SECONDS))) {
    return { id, refusal: "The approval has been used" };
  }
  const answer = acceptedContent(context.mcpReq.inputResponses, "approval", Answer);
  return answer?.confirm ? { id } : { id, refusal: "The user did not approve" };
}
