"""An invoice server on FastMCP, behind an external OAuth issuer.

It follows FastMCP's "Remote OAuth" and "Authorization" guides.
"""

import os

from fastmcp import FastMCP
from fastmcp.server.auth import RemoteAuthProvider, require_scopes
from fastmcp.server.auth.providers.jwt import JWTVerifier
from pydantic import AnyHttpUrl

ISSUER = os.environ["ISSUER"]
RESOURCE = os.environ["RESOURCE"]

server = FastMCP(
    "invoices",
    auth=RemoteAuthProvider(
        token_verifier=JWTVerifier(
            jwks_uri=os.environ["JWKS_URL"],
            issuer=ISSUER,
            audience=RESOURCE,
            required_scopes=["invoices:read"],
        ),
        authorization_servers=[AnyHttpUrl(ISSUER)],
        base_url=RESOURCE.removesuffix("/mcp"),  # FastMCP appends the endpoint's path.
    ),
)


@server.tool
def read_invoice(invoice: str) -> str:
    """Show an invoice."""
    return f"Invoice {invoice}: 100 due to acme"


@server.tool(auth=require_scopes("invoices:pay"))
def pay_invoice(invoice: str, amount: int, recipient: str) -> str:
    """Pay an invoice."""
    return f"Paid {amount} to {recipient} for invoice {invoice}"


if __name__ == "__main__":
    server.run(transport="http", host="127.0.0.1", port=int(os.environ["PORT"]))
