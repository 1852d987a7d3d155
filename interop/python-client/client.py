"""A hopcheck driver on the Python SDK: it connects, lists the tools and calls each one.

Given a URL it runs one trial, and given none it is resident. See docs/client-drivers.md.
"""

import asyncio
import json
import os
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import httpx2
from mcp import Client, MCPError, types
from mcp.client import ClientRequestContext
from mcp.client.auth.extensions.client_credentials import SignedJWTParameters
from mcp.client.caching import CacheConfig, InMemoryResponseCacheStore
from mcp.client.oauth import (
    Challenge,
    ClientCredentialsAuth,
    FileOAuthStore,
    OAuthApp,
    RegisteredClient,
    ServerSettings,
    UserAuth,
)
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

SSE_ONLY_STATUSES = (400, 404, 405)
USER_REJECTED = -1

# The SDK asks for a new HTTP client for each OAuth request, so they share one TLS context. It trusts SSL_CERT_FILE.
http_client = partial(httpx2.AsyncClient, verify=httpx2.create_ssl_context(), timeout=30)


def report(**line: object) -> None:
    print(json.dumps(line), flush=True)


def defaults(schema: Mapping[str, Any]) -> dict[str, Any]:
    properties = schema.get("properties", {}).items()
    return {name: field["default"] for name, field in properties if isinstance(field, dict) and "default" in field}


async def sign_in(auth: UserAuth, challenge: Challenge | None) -> None:
    """Stand in for the browser: open the authorization URL, and give the SDK the callback that it redirects to."""
    request = await auth.start_authorization(challenge)
    report(event="open", url=request.url)
    async with http_client() as browser:  # It opens only http and https URLs.
        response = await browser.get(request.url)
    if not response.has_redirect_location:
        raise RuntimeError(f"The authorization endpoint answered {response.status_code}, with no redirect")
    await auth.finish_authorization(str(response.url.join(response.headers["location"])))


async def list_tools(client: Client) -> list[types.Tool]:
    tools = (await client.list_tools()).tools
    report(event="tools", tools=[tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in tools])
    return tools


@dataclass
class Trial:
    url: str
    env: Mapping[str, str]

    def auth(self, user: str) -> httpx2.Auth:
        context = json.loads(self.env.get("MCP_CONFORMANCE_CONTEXT", "{}"))
        client = {name: context[name] for name in ("issuer", "client_id", "client_secret") if name in context}
        machine = partial(ClientCredentialsAuth, self.url, **client, scopes=[], http_client_factory=http_client)
        match self.env.get("MCP_CONFORMANCE_SCENARIO"):
            case "auth/client-credentials-basic":
                return machine()
            case "auth/client-credentials-jwt":
                assertion = SignedJWTParameters(
                    issuer=context["client_id"],
                    subject=context["client_id"],
                    signing_key=context["private_key_pem"],
                    signing_algorithm=context["signing_algorithm"],
                )
                return machine(assertion_provider=assertion.create_assertion_provider())
        app = OAuthApp(
            "python-client",
            store=FileOAuthStore(self.env["STATE_DIR"], encryption_key=None),
            # The SDK demands a callback of its own for each issuer, against mix-up.
            redirect_uri=self.env["REDIRECT_URI"] + "/{issuer_hash}",
            authorization_handler=sign_in,
            client_metadata_url=self.env.get("CIMD_URL"),
            server_settings={self.url: ServerSettings(client=RegisteredClient(**client) if client else None)},
            http_client_factory=http_client,
        )
        return app.auth(self.url, user_id=user)

    def agrees(self, context: ClientRequestContext, about: str, question: str) -> bool:
        server = context.session.server_info
        report(event="prompt", about=about, text=f"{server.name if server else 'The server'} ({self.url}) {question}")
        return self.env.get("USER_DECLINES") != about

    async def elicit(self, context: ClientRequestContext, params: types.ElicitRequestParams) -> types.ElicitResult:
        if params.mode == "url":
            is_web = httpx2.URL(params.url).scheme in ("http", "https")  # The SDK leaves this check to its host.
            if is_web and self.agrees(context, "url", f"asks you to open {params.url}: {params.message}"):
                report(event="open", url=params.url)
                return types.ElicitResult(action="accept")
        elif self.agrees(context, "form", f"asks: {params.message}\n{json.dumps(params.requested_schema)}"):
            return types.ElicitResult(action="accept", content=defaults(params.requested_schema))
        return types.ElicitResult(action="decline")

    async def sample(
        self, context: ClientRequestContext, params: types.CreateMessageRequestParams
    ) -> types.CreateMessageResult | types.ErrorData:
        if not self.agrees(context, "sampling", f"asks to use your model: {params.model_dump_json(exclude_none=True)}"):
            return types.ErrorData(code=USER_REJECTED, message="The user declined")
        return types.CreateMessageResult(model="stand-in", role="assistant", content=types.TextContent(text="Done."))

    @asynccontextmanager
    async def connect(self, user: str, cache: InMemoryResponseCacheStore) -> AsyncIterator[Client]:
        auth = self.auth(user)
        client = partial(
            Client,
            elicitation_callback=self.elicit,
            sampling_callback=self.sample,
            cache=CacheConfig(store=cache, partition=user, target_id=self.url),
        )
        # The SDK's errors leave out the status, which is the only sign of a server that has just HTTP+SSE.
        statuses = []

        async def note_status(response: httpx2.Response) -> None:
            statuses.append(response.status_code)

        async with AsyncExitStack() as stack:
            http = await stack.enter_async_context(http_client(auth=auth, event_hooks={"response": [note_status]}))
            try:
                connected = await stack.enter_async_context(client(streamable_http_client(self.url, http_client=http)))
            except* MCPError:
                if not statuses or statuses[-1] not in SSE_ONLY_STATUSES:
                    raise
                connected = await stack.enter_async_context(client(sse_client(self.url, auth=auth), mode="legacy"))
            yield connected

    async def use_tools(self) -> None:
        cache = InMemoryResponseCacheStore()
        async with self.connect("first", cache) as client:
            for tool in await list_tools(client):
                await client.call_tool(tool.name, defaults(tool.input_schema))
        if "SECOND_USER" in self.env:
            async with self.connect("second", cache) as client:
                await list_tools(client)

    def run(self) -> dict[str, object]:
        report(event="reports", events=["open", "prompt", "error", "tools"])
        try:
            asyncio.run(self.use_tools())
        except Exception as error:
            text = describe(error)
            report(event="error", text=text)
            return {"ok": False, "error": text}
        return {"ok": True}


def describe(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return "; ".join(map(describe, error.exceptions))
    return f"{type(error).__name__}: {error}"


def main() -> int:
    if len(sys.argv) > 1:
        return 0 if Trial(sys.argv[-1], os.environ).run()["ok"] else 1
    for request in map(json.loads, sys.stdin):
        report(id=request["id"], **Trial(request["url"], request["env"]).run())
    return 0


if __name__ == "__main__":
    sys.exit(main())
