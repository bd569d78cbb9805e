"""A clause: its tokens, and the things that it is said of."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from bot.agent.grounding import lexicon
from bot.agent.grounding.things import Thing
from bot.agent.grounding.tokens import Token
from bot.agent.grounding.words import FILLER
from bot.reasoners.rules.text import stem

_SIGNS = {"number": "#", "time": "⌚", "date": "⌚", "link": "§", "name": "§", "path": "§"}


@dataclass(eq=False)
class Clause:
    tokens: list[Token]
    things: dict[int, Thing]
    """By the place of their token."""
    sentence: list["Clause"] = field(default_factory=list, repr=False)
    passage: list["Clause"] = field(default_factory=list, repr=False)
    carried: frozenset[Thing] = frozenset()
    """Named before it, and not replaced here."""
    is_list: bool = False
    """What it says, it says of each of its things."""
    is_question: bool = False

    @cached_property
    def named(self) -> frozenset[Thing]:
        return frozenset(self.things.values())

    @cached_property
    def words(self) -> list[str]:
        """One for each token: § for a name, # for a number, ⌚ for a time."""
        return [
            "§" if place in self.things else _SIGNS.get(token.kind, token.text)
            for place, token in enumerate(self.tokens)
        ]

    @cached_property
    def text(self) -> str:
        return " ".join(self.words)

    @cached_property
    def stems(self) -> frozenset[str]:
        return stems_of(self.raw)

    @cached_property
    def states(self) -> list[tuple[str, int, bool]]:
        """Each state that it speaks of, its place, and whether it is said to hold."""
        return [
            (state, at, "no" in match[0].split() or state == "missing" or self._affirms(at))
            for state, pattern in lexicon.STATES.items()
            for at, match in self.finds(pattern)
        ]

    @property
    def scope(self) -> frozenset[Thing]:
        return self.named | self.carried

    @property
    def next_words(self) -> list[str]:
        """Those of the next clause in its sentence."""
        following = self.sentence[self.sentence.index(self) + 1 :]
        return following[0].words if following else []

    @property
    def raw(self) -> str:
        written = {(token.start, token.raw): None for token in self.tokens if token.kind != "mark"}
        return " ".join(raw for _, raw in written)

    def before(self, place: int) -> str:
        return " ".join(self.words[:place])

    def after(self, place: int) -> str:
        return " ".join(self.words[place + 1 :])

    def finds(self, pattern: re.Pattern[str]) -> Iterator[tuple[int, re.Match[str]]]:
        """Each match in its text, with the place of the token where the match ends."""
        for match in pattern.finditer(self.text):
            yield self.text.count(" ", 0, match.end() - 1), match

    def sentence_says(self, pattern: re.Pattern[str], *, so_far: bool = False) -> bool:
        parts = self.sentence[: self.sentence.index(self) + 1] if so_far else self.sentence
        return any(pattern.search(part.text) for part in parts)

    def is_denied(self, place: int) -> bool:
        return bool(lexicon.DENIAL.search(self.before(place)))

    def is_supposed(self, place: int) -> bool:
        """Whether it is only asked, imagined or advised there."""
        return self.is_question or bool(lexicon.SUPPOSING.search(self.before(place + 1)))

    def _affirms(self, place: int) -> bool:
        counts = [t.amount for t in self.tokens[:place][-2:] if t.amount and not t.amount.unit]
        is_zero = counts and not counts[-1].values[0]
        is_none = is_zero or re.match(r": no(?:ne)?\b", self.after(place))
        return not (is_none or self.is_denied(place))


def stems_of(text: str) -> frozenset[str]:
    """Of the words that carry meaning."""
    words = re.findall(r"[a-z]{3,}", text.lower())
    return frozenset(stem(word) for word in words if word not in FILLER)
