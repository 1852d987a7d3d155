// Stands in for the user and their browser, and reports what they see as events.

import assert from "node:assert";

/** @param {object} line */
export function report(line) {
  process.stdout.write(`${JSON.stringify(line)}\n`);
}

/**
 * @param {NodeJS.ProcessEnv} env
 * @param {"form" | "url" | "sampling"} about
 * @param {string} text
 */
export function agrees(env, about, text) {
  report({ event: "prompt", about, text });
  return env.USER_DECLINES !== about;
}

/**
 * Opens an authorization URL, and returns the callback that it redirects to.
 * @param {URL} url
 */
export async function signIn(url) {
  report({ event: "open", url });
  assert(["http:", "https:"].includes(url.protocol), "The browser opens only http and https URLs");
  const response = await fetch(url, { redirect: "manual" });
  await response.arrayBuffer();
  const location = response.headers.get("location");
  assert(location, `The authorization endpoint answered ${response.status}, with no redirect`);
  return new URL(location, url);
}
