"""Ids and seeds. They hash what a step is, never when or where it ran."""

import hashlib
import json
from typing import Any


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def seed_from(*parts: Any) -> int:
    return int(digest(*parts), 16) % 2**31
