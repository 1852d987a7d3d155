// Who is calling, as a verified token's claims say.

import assert from "node:assert";
import * as z from "zod/v4";
import { settings } from "./settings.js";

/** @import { AuthInfo } from "@modelcontextprotocol/server" */
/** @typedef {NonNullable<ReturnType<typeof callerFrom>>} Caller */

const MOST_ACTORS = 2;

const Actor = z.object({
  sub: z.string(),
  get act() {
    return Actor.optional();
  },
});
const Claims = z.object({
  sub: z.string().min(1),
  client_id: z.string(),
  jti: z.string(),
  tenant: z.string().min(1),
  grant_id: z.string().optional(),
  scope: z.string().default(""),
  act: Actor.optional(),
});

/**
 * Returns nothing if a claim is missing, or if the delegation is too long or has been through this server before.
 *
 * @param {unknown} payload
 */
export function callerFrom(payload) {
  const { data: claims } = Claims.safeParse(payload);
  if (!claims) return undefined;
  const actors = [];
  for (let actor = claims.act; actor; actor = actor.act) actors.push(actor.sub);
  if (actors.length > MOST_ACTORS || actors.includes(settings.CLIENT_ID)) return undefined;
  return {
    user: claims.sub,
    client: claims.client_id,
    tenant: claims.tenant,
    grant: claims.grant_id,
    tokenId: claims.jti,
    scopes: claims.scope.split(" "),
    actors,
  };
}

/** @param {AuthInfo | undefined} auth */
export function callerOf(auth) {
  assert(auth?.extra?.caller, "The request did not pass requireDpop");
  return /** @type {Caller} */ (auth.extra.caller);
}
