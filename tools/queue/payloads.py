"""Searching a job's arguments for an id, without running or keeping any of them."""

import json
import pickletools
import re
import zlib
from collections.abc import Iterator

MAX_BYTES = 1 << 20
_TEXT_OPCODES = ("UNICODE", "STRING", "BYTES")
_NUMBER_OPCODES = {"INT", "BININT", "BININT1", "BININT2", "LONG", "LONG1", "LONG4"}


def inflate(data: bytes) -> bytes:
    """At most MAX_BYTES of it. Data that is not compressed comes back as it is."""
    try:
        return zlib.decompressobj().decompress(data, MAX_BYTES)
    except zlib.error:
        return data[:MAX_BYTES]


class Wanted:
    """An id as a whole word: A1 is in `order:A1` and `sync-A1`, not in `A10`, `BA1` or `A1-2`."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._word = re.compile(
            rf"(?<![^\W_])(?<!\d[.:-]){re.escape(text)}(?![^\W_]|[-_.][^\W_]|:\d)", re.IGNORECASE
        )
        # Numbers are pickled in binary and JSON escapes non-ASCII, so neither shows in the bytes.
        self._literal = text.lower().encode() if text.isascii() and not text.isdecimal() else b""

    def in_text(self, text: str) -> bool:
        return self._word.search(text) is not None

    def in_payload(self, payload: bytes) -> bool:
        return self._literal in payload.lower() and any(map(self.in_text, _values(payload)))


def _values(payload: bytes) -> Iterator[str]:
    """The strings and integers in a pickle, or the text of anything else.

    A pickle is only tokenised. Searching its raw bytes would go wrong: opcodes and lengths are
    letters and digits too, so the integer 52 is the bytes `K4`.
    """
    if not payload.startswith(b"\x80"):
        try:
            yield json.dumps(json.loads(payload), ensure_ascii=False)
        except (ValueError, RecursionError):
            yield payload.decode(errors="replace")
        return
    try:
        for opcode, value, _ in pickletools.genops(payload):
            if isinstance(value, bytes):
                yield value.decode(errors="replace")
            elif opcode.name in _NUMBER_OPCODES or any(t in opcode.name for t in _TEXT_OPCODES):
                yield str(value)
    except ValueError:
        return  # cut short at MAX_BYTES, or damaged
