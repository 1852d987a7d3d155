// A login command on Playwright. For each line from hopcheck it opens one page, does what the person there means to
// do, and answers with where the page then tried to go. To use it for your own pages, change `act`.

import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

/**
 * @typedef {object} Order
 * @property {string} url
 * @property {Parameters<import("playwright-core").BrowserContext["addCookies"]>[0]} cookies
 * @property {"approve" | "deny" | "nothing"} intent
 * @property {string} username
 * @property {string} password
 */

/** How long a page gets to move on by itself, and after something was pressed. */
const IDLE_MS = 300;
const PRESSED_MS = 10_000;

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium",
  // Chromium itself looks up no name, so it reaches nothing but the server under test.
  args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost", "--no-proxy-server"],
});

/**
 * Signs in or answers, and says whether there was anything to press.
 * @param {import("playwright-core").Page} page
 * @param {Order} order
 */
async function act(page, { intent, username, password }) {
  await page.getByRole("heading").waitFor();
  if (intent === "nothing") return false;
  if (await page.getByLabel("Password").isVisible()) {
    await page.getByLabel("Name").fill(username);
    await page.getByLabel("Password").fill(password);
    await page.getByRole("button", { name: "Sign in" }).dispatchEvent("click");
  } else {
    await page.getByRole("button", { name: intent === "deny" ? "Deny" : "Allow" }).dispatchEvent("click");
  }
  return true;
}

/** @param {Order} order */
async function visit(order) {
  const context = await browser.newContext();
  try {
    await context.addCookies(order.cookies);
    const page = await context.newPage();
    /** @type {Promise<{url?: string, body?: string}>} */
    const departure = new Promise((resolve) => {
      page.route("**", (route, request) => {
        // hopcheck takes the next step itself, so that it is in the transcript.
        if (request.isNavigationRequest() && page.url() !== "about:blank") {
          resolve({ url: request.url(), body: request.postData() ?? undefined });
          return route.fulfill({ status: 204 });
        }
        return new URL(request.url()).origin === new URL(order.url).origin ? route.continue() : route.abort();
      });
    });
    await page.goto(order.url);
    const patience = (await act(page, order)) ? PRESSED_MS : IDLE_MS;
    const next = await Promise.race([departure, new Promise((resolve) => setTimeout(resolve, patience, {}).unref())]);
    return { ...next, cookies: await context.cookies() };
  } finally {
    await context.close();
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  const reply = await visit(JSON.parse(line)).catch((error) => ({ error: String(error) }));
  console.log(JSON.stringify(reply));
}
await browser.close();
