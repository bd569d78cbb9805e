"""What the conversation needs of a wire protocol."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

Json = dict[str, Any]


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: object
    """JSON text by the book; some servers send the object itself."""


@dataclass(frozen=True)
class Reply:
    text: str
    calls: Sequence[ToolCall]
    tokens: int
    cut_short: bool


class Wire(Protocol):
    """Keeps the messages in its own format, since servers want their replies back verbatim."""

    def say(self, role: str, text: str) -> None: ...

    def give_result(self, call: ToolCall, text: str) -> None: ...

    async def send(self, functions: Sequence[Json]) -> Reply:
        """The package does not validate replies: a malformed one raises whatever it raises."""
