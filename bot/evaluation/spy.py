"""What the model itself proposed. A trace does not tell its calls from those of the rules."""

import asyncio
from collections.abc import Callable
from typing import Any

from bot.evaluation.score import Turn
from bot.reasoners.base import Brief, ModelFailed, Proposal, Reasoner
from bot.trace import Trace


class Spy:
    """Stands where a model's `begin` would, and holds the turns of one question at a time."""

    def __init__(self, begin: Callable[[Brief], Reasoner]) -> None:
        self._begin = begin
        self.clear()

    def clear(self) -> None:
        self.turns: list[Turn] = []
        self.failure: str | None = None

    def __call__(self, brief: Brief) -> Reasoner:
        return _Watched(self._begin(brief), self)


class _Watched:
    def __init__(self, reasoner: Reasoner, spy: Spy) -> None:
        self._reasoner = reasoner
        self._spy = spy

    def __getattr__(self, name: str) -> Any:
        return getattr(self._reasoner, name)

    async def propose(self, trace: Trace, *args: Any, **options: Any) -> Proposal:
        try:
            proposal = await self._reasoner.propose(trace, *args, **options)
        except ModelFailed as error:
            self._spy.failure = str(error)
            raise
        except asyncio.CancelledError:
            self._spy.failure = "it was too slow. Raise --seconds."
            raise
        self._spy.turns.append(Turn(len(trace.steps), proposal.calls))
        return proposal
