"""An invoice server on the Python SDK, behind an external OAuth issuer.

It follows the SDK's "Authorization" guide, and PyJWT's recipe for keys from a JWKS endpoint.
"""

import asyncio
import os

import jwt
from mcp.server import MCPServer
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken, TokenVerifier
from mcp.server.auth.settings import AuthSettings
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import AnyHttpUrl

ISSUER = os.environ["ISSUER"]
RESOURCE = os.environ["RESOURCE"]


class JwtVerifier(TokenVerifier):
    """Accepts the JWTs that the issuer signed for this server."""

    def __init__(self, jwks_url: str) -> None:
        self._keys = jwt.PyJWKClient(jwks_url)

    async def verify_token(self, token: str) -> AccessToken | None:
        try:
            # PyJWT blocks while it fetches keys.
            key = await asyncio.to_thread(self._keys.get_signing_key_from_jwt, token)
            claims = jwt.decode(token, key, algorithms=["RS256"], issuer=ISSUER, audience=RESOURCE)
        except jwt.PyJWTError:
            return None
        return AccessToken(
            token=token,
            client_id=claims.get("client_id", ""),
            subject=claims.get("sub"),
            scopes=claims.get("scope", "").split(),
            expires_at=claims.get("exp"),
            claims=claims,
        )


server = MCPServer(
    "invoices",
    token_verifier=JwtVerifier(os.environ["JWKS_URL"]),
    auth=AuthSettings(
        issuer_url=AnyHttpUrl(ISSUER),
        resource_server_url=AnyHttpUrl(RESOURCE),
        required_scopes=["invoices:read"],
        validate_token_resource=False,  # The verifier checks the audience.
    ),
)


@server.tool()
def read_invoice(invoice: str) -> str:
    """Show an invoice."""
    return f"Invoice {invoice}: 100 due to acme"


@server.tool()
def pay_invoice(invoice: str, amount: int, recipient: str) -> str:
    """Pay an invoice."""
    token = get_access_token()
    if token is None or "invoices:pay" not in token.scopes:
        raise ToolError("Paying needs the scope invoices:pay")
    return f"Paid {amount} to {recipient} for invoice {invoice}"


if __name__ == "__main__":
    server.run(transport="streamable-http", host="127.0.0.1", port=int(os.environ["PORT"]))
