"""Verifies cards with the Python SDK, and raises at the first that fails: python verify.py JWKS CARD..."""

import json
import sys
from pathlib import Path

from a2a.types import AgentCard
from a2a.utils.signing import create_signature_verifier
from google.protobuf.json_format import ParseDict
from jwt import PyJWKSet

jwks, *cards = map(Path, sys.argv[1:])
keys = PyJWKSet.from_json(jwks.read_text())
verify = create_signature_verifier(lambda kid, _jku: keys[kid or ""], [key.algorithm_name for key in keys.keys])
for card in cards:
    verify(ParseDict(json.loads(card.read_bytes()), AgentCard()))
