// The page of sessions.js on which a user approves a call. A URL can be passed on, so it signs its visitor in first.

import assert from "node:assert";
import { createHash, randomBytes, randomUUID } from "node:crypto";
import express from "express";
import { jwtVerify } from "jose";
import { keys, oauthMetadata, resource } from "./auth.js";

const { CLIENT_ID = "", CLIENT_SECRET } = process.env;
assert(CLIENT_ID && CLIENT_SECRET, "Set CLIENT_ID and CLIENT_SECRET");

const LIFETIME_MS = 600_000;
const REDIRECT_URI = `${resource.origin}/callback`;

/** @typedef {{ user: string, question: string, formToken: string, approved: boolean }} Approval */
/** @type {Map<string, Approval>} */
const approvals = new Map();
/** @type {Map<string, { id: string, verifier: string }>} */
const logins = new Map();

/** @type {(user: string, question: string) => { elicitationId: string, url: string }} */
export const requestApproval = (user, question) => {
  const id = randomUUID();
  approvals.set(id, { user, question, formToken: randomUUID(), approved: false });
  setTimeout(() => approvals.delete(id), LIFETIME_MS);
  return { elicitationId: id, url: `${resource.origin}/approve/${id}` };
};

/** @type {(user: string, question: string) => boolean} */
export const takeApproval = (user, question) => {
  for (const [id, approval] of approvals) {
    if (approval.approved && approval.user === user && approval.question === question) return approvals.delete(id);
  }
  return false;
};

/**
 * @param {string} code
 * @param {string} verifier
 */
async function signedInUser(code, verifier) {
  const answer = await fetch(oauthMetadata.token_endpoint, {
    method: "POST",
    headers: { authorization: `Basic ${btoa(`${CLIENT_ID}:${CLIENT_SECRET}`)}` },
    body: new URLSearchParams({
      grant_type: "authorization_code",
      code,
      redirect_uri: REDIRECT_URI,
      code_verifier: verifier,
    }),
  });
  const tokens = /** @type {{ id_token: string }} */ (await answer.json());
  const { payload } = await jwtVerify(tokens.id_token, keys, { issuer: oauthMetadata.issuer, audience: CLIENT_ID });
  return payload.sub;
}

export const approvalPage = express.Router();

approvalPage.get("/approve/:id", ({ params: { id } }, response) => {
  if (!approvals.has(id)) return response.sendStatus(404);
  const state = randomUUID();
  const verifier = randomBytes(32).toString("base64url");
  logins.set(state, { id, verifier });
  setTimeout(() => logins.delete(state), LIFETIME_MS);
  const query = new URLSearchParams({
    response_type: "code",
    client_id: CLIENT_ID,
    redirect_uri: REDIRECT_URI,
    scope: "openid",
    state,
    code_challenge: createHash("sha256").update(verifier).digest("base64url"),
    code_challenge_method: "S256",
  });
  response.cookie("state", state, { httpOnly: true, sameSite: "lax" });
  return response.redirect(`${oauthMetadata.authorization_endpoint}?${query}`);
});

approvalPage.get("/callback", async (request, response) => {
  const state = String(request.query.state);
  const login = logins.get(state);
  if (!login || !request.get("cookie")?.split("; ").includes(`state=${state}`)) return response.sendStatus(400);
  logins.delete(state);
  const visitor = await signedInUser(String(request.query.code), login.verifier).catch(() => undefined);
  const approval = approvals.get(login.id);
  if (!approval || approval.user !== visitor) return response.sendStatus(403);
  // An issuer may sign a known user in without a click, so signing in is not yet consent.
  const question = approval.question.replace(/[&<]/g, (character) => `&#${character.charCodeAt(0)};`);
  return response.set("content-security-policy", "frame-ancestors 'none'").send(`<!doctype html>
    <form method="post" action="/approve/${login.id}">
      <p>${question}</p>
      <input type="hidden" name="token" value="${approval.formToken}">
      <button>Approve</button>
    </form>`);
});

approvalPage.post("/approve/:id", express.urlencoded(), (request, response) => {
  const approval = approvals.get(request.params.id);
  if (!approval || request.body?.token !== approval.formToken) return response.sendStatus(403);
  approval.approved = true;
  return response.send("Approved. Return to your client.");
});
