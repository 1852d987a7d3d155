// The audit log: a JSON line for each decision about a known caller. It holds identifiers, and never a token.

import { createHash } from "node:crypto";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { callerOf } from "./caller.js";
import { settings } from "./settings.js";

/** @import { AuthInfo } from "@modelcontextprotocol/server" */
/** @import express from "express" */

const POLICY_VERSION = "payments/1";
const TRACEPARENT = /^[0-9a-f]{2}-([0-9a-f]{32})-/;

// In append mode each line is one write at the end, so the nodes can share the file.
const log = await open(join(settings.STATE_DIR, "audit.jsonl"), "a", 0o600);

/**
 * Returns what ties a line to the request that caused it.
 *
 * @param {express.Request} request
 */
export function identify({ body = null, headers }) {
  const traceparent = body?.params?._meta?.traceparent ?? headers.traceparent;
  return {
    request: createHash("sha256").update(JSON.stringify(body)).digest("hex"),
    trace: typeof traceparent === "string" ? TRACEPARENT.exec(traceparent)?.[1] : undefined,
  };
}

/**
 * @param {AuthInfo | undefined} auth
 * @param {{ decision: "allow" | "ask" | "deny", tool?: string, reason?: string, approval?: string, result?: string }} event
 */
export async function audit(auth, event) {
  const { user, client, tenant, actors, grant, tokenId } = callerOf(auth);
  const who = { user, client, tenant, actors, grant: grant ?? tokenId };
  const line = { time: new Date(), ...who, policy: POLICY_VERSION, ...Object(auth?.extra?.origin), ...event };
  await log.write(`${JSON.stringify(line)}\n`);
}
