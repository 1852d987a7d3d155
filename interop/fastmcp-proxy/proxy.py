"""An invoice server behind FastMCP's OAuthProxy, for a provider that lets no client register.

It follows FastMCP's "OAuth Proxy" guide.
"""

import os

from fastmcp import FastMCP
from fastmcp.server.auth import OAuthProxy
from fastmcp.server.auth.providers.jwt import JWTVerifier
from key_value.aio.stores.memory import MemoryStore

ISSUER = os.environ["ISSUER"]

server = FastMCP(
    "invoices",
    auth=OAuthProxy(
        upstream_authorization_endpoint=f"{ISSUER}/authorize",
        upstream_token_endpoint=f"{ISSUER}/token",
        upstream_revocation_endpoint=f"{ISSUER}/revoke",
        upstream_client_id=os.environ["CLIENT_ID"],
        upstream_client_secret=os.environ["CLIENT_SECRET"],
        token_verifier=JWTVerifier(jwks_uri=os.environ["JWKS_URL"], issuer=ISSUER),
        base_url=os.environ["RESOURCE"].removesuffix("/mcp"),
        valid_scopes=["invoices:read", "invoices:pay"],
        client_storage=MemoryStore(),  # By default it writes to the user's home folder.
    ),
)


@server.tool
def read_invoice(invoice: str) -> str:
    """Show an invoice."""
    return f"Invoice {invoice}: 100 due to acme"


if __name__ == "__main__":
    tls = {"ssl_certfile": os.environ.get("TLS_CERT_FILE"), "ssl_keyfile": os.environ.get("TLS_KEY_FILE")}
    server.run(transport="http", host="127.0.0.1", port=int(os.environ["PORT"]), uvicorn_config=tls)
