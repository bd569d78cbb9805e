"""What a reasoner is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from bot.trace import Answer, Call, Trace
from tools.base import Spec
from tools.cues import Name


@dataclass(frozen=True)
class Brief:
    """What stays the same for the whole of one question."""

    tools: Sequence[Spec]
    forbidden: Sequence[Spec] = ()
    """Configured, but not permitted here: asking for one is refused, not misunderstood."""
    discovered: Sequence[Name] = ()
    history: Sequence[Trace] = ()
    head_start: bool = False
    """The rules' confident first calls are made before a model is asked."""


@dataclass(frozen=True)
class Proposal:
    """Calls to make, or else an answer."""

    calls: Sequence[Call] = ()
    answer: Answer | None = None
    tokens: int = 0


class Reasoner(Protocol):
    async def propose(self, trace: Trace) -> Proposal: ...


class ModelFailed(Exception):
    """One line, with the cause and the remedy."""
