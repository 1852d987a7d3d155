// Remembers which proofs and approvals have been used: in Redis for all nodes, or in memory for this one.

import { createHash } from "node:crypto";
import { createClient } from "@redis/client";
import { settings } from "./settings.js";

/** @typedef {(key: string, seconds: number) => Promise<boolean>} AddIfAbsent */

/**
 * @param {string} url
 * @returns {Promise<AddIfAbsent>}
 */
async function inRedis(url) {
  // With no queue, a request is refused while Redis is away, and is not left hanging.
  const redis = createClient({ url, disableOfflineQueue: true });
  redis.on("error", (error) => console.error(`Redis: ${error.message}`));
  await redis.connect();
  return async (key, seconds) =>
    (await redis.set(key, "", { condition: "NX", expiration: { type: "EX", value: seconds } })) === "OK";
}

/** @returns {AddIfAbsent} */
function inMemory() {
  const keys = new Set();
  return async (key, seconds) => {
    if (keys.has(key)) return false;
    keys.add(key);
    setTimeout(() => keys.delete(key), seconds * 1000).unref();
    return true;
  };
}

const addIfAbsent = settings.REDIS_URL ? await inRedis(settings.REDIS_URL) : inMemory();

/**
 * Resolves to true for the first use of `id` within `seconds`, even among uses at the same moment.
 *
 * @param {"proof" | "approval"} kind
 * @param {string} id
 * @param {number} seconds
 */
export function isFirstUse(kind, id, seconds) {
  // A client chooses a proof's id, and so its length.
  return addIfAbsent(`payments:${kind}:${createHash("sha256").update(id).digest("base64url")}`, seconds);
}
