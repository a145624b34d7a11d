"""Texts too long for an address, such as a pasted log. The server keeps them, and the address holds their hash."""

import hashlib
import re
import threading
from urllib.parse import quote_plus

from cachetools import LRUCache

LONGEST_IN_AN_ADDRESS = 3000
"""Proxies refuse a request line of more than 8 kB."""
KEPT_CHARACTERS = 50_000_000
STAND_IN = re.compile(r"kept:[0-9a-f]{32}")

_texts: LRUCache[str, str] = LRUCache(KEPT_CHARACTERS, len)
_lock = threading.Lock()


def short(text: str) -> str:
    """
    >>> short("a line"), len(short("a line" * 1000)), whole(short("a line" * 1000)) == "a line" * 1000
    ('a line', 37, True)
    """
    encoded = text.encode(errors="replace")
    if len(quote_plus(encoded[: LONGEST_IN_AN_ADDRESS + 1])) <= LONGEST_IN_AN_ADDRESS:
        return text
    name = f"kept:{hashlib.sha256(encoded).hexdigest()[:32]}"
    with _lock:
        _texts[name] = text[-KEPT_CHARACTERS:]
    return name


def whole(text: str) -> str | None:
    """None for a text that was kept, and is no longer."""
    with _lock:
        return _texts.get(text) if STAND_IN.fullmatch(text) else text
