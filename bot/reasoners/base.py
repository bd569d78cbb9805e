"""What a reasoner is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from bot.trace import Answer, Call, Step, Trace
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


@dataclass(frozen=True)
class Outlook:
    """What the supervisor tells a model at each turn."""

    results: Sequence[Step | None]
    """One for each call that it last proposed; None where a limit forbade the call."""
    objection: str
    """Why its last answer was not accepted."""
    missing: Sequence[Call]
    """Leads that bear on the question and have not been followed."""
    calls_left: int
    seconds_left: float
    go_on: bool
    """An answer now would be turned down, since something that it needs is unread."""
    conclude: bool
    """It is time to answer."""


class Reasoner(Protocol):
    """A model, for the length of one question. The rules, which stand behind it, are `Rules`."""

    @property
    def name(self) -> str:
        """For the record."""

    @property
    def identity(self) -> str:
        """The same wherever the address, the key and the model are."""

    async def propose(self, trace: Trace, outlook: Outlook) -> Proposal:
        """Raises ModelFailed."""


class ModelFailed(Exception):
    """One line, with the cause and the remedy."""

    def __init__(self, why: str, *, down: bool = False, tokens: int = 0) -> None:
        super().__init__(why)
        self.down = down
        """Another question would fare no better."""
        self.tokens = tokens
