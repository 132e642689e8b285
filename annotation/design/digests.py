"""The hash behind every stored fingerprint. Changing it would orphan cached replies and make new versions."""

import hashlib
import json


def digest(content: object, sort_keys: bool = False) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=sort_keys).encode()).hexdigest()
