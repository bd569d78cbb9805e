"""Noticing a model that is getting nowhere."""

from collections.abc import Sequence

from bot.trace import Call

REPEATS = 3
ERRORS = 3


class Stalls:
    def __init__(self) -> None:
        self._turns: list[frozenset[str]] = []
        self._repeats = 0
        self._errors = 0
        self.is_repeating = False

    def note(self, calls: Sequence[Call], *, failed: bool) -> None:
        """One turn's calls, and whether every one of them failed. They count as one try."""
        turn = frozenset(f"{call.tool} {sorted(map(str, call.args.items()))}" for call in calls)
        self.is_repeating = turn <= frozenset().union(*self._turns)
        self._repeats += self.is_repeating
        self._errors = self._errors + 1 if failed else 0
        self._turns.append(turn)

    @property
    def reason(self) -> str | None:
        last = self._turns[-4:]
        if len(last) == 4 and last[:2] == last[2:] and last[0] != last[1]:
            return "the model went back and forth between the same calls"
        if self._repeats >= REPEATS:
            return "the model kept repeating a call"
        if self._errors >= ERRORS:
            return "three of the model's calls failed, one after another"
        return None
