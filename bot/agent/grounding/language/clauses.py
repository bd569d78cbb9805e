"""A clause: its tokens, and the things that it is said of."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from bot.agent.grounding.language import lexicon
from bot.agent.grounding.language.tokens import Token
from bot.agent.grounding.language.words import FILLER
from bot.reasoners.rules.text import stem

_SIGNS = {"number": "#", "time": "⌚", "date": "⌚", "link": "§", "name": "§", "path": "§"}


class Thing(NamedTuple):
    kind: str
    """Two things of one kind are rivals: what is true of one is not said of the other."""
    name: str


Things = Mapping[str, Thing]
"""By each name that they go by, in lower case."""


class StateWord(NamedTuple):
    state: str
    """A key of `lexicon.STATES`."""
    place: int
    holds: bool


@dataclass(eq=False)
class Clause:
    """A `place` is the index of one of its tokens, and so of one of its `words`."""

    tokens: list[Token]
    things: dict[int, Thing]
    """By the place of their token."""
    sentence: list["Clause"] = field(default_factory=list, repr=False)
    passage: list["Clause"] = field(default_factory=list, repr=False)
    """All the clauses of its text."""
    carried: frozenset[Thing] = frozenset()
    """Named before it, and not replaced here."""
    is_list: bool = False
    """What it says, it says of each of its things."""
    is_question: bool = False

    # Its text.

    @cached_property
    def words(self) -> list[str]:
        """One for each token: § for a name, # for a number, ⌚ for a time."""
        return [
            "§" if place in self.things else _SIGNS.get(token.kind, token.text)
            for place, token in enumerate(self.tokens)
        ]

    @cached_property
    def text(self) -> str:
        """What patterns are matched against."""
        return " ".join(self.words)

    @property
    def raw(self) -> str:
        """As it was written, without its marks."""
        written = {(token.start, token.raw): None for token in self.tokens if token.kind != "mark"}
        return " ".join(raw for _, raw in written)

    @cached_property
    def stems(self) -> frozenset[str]:
        return stems_of(self.raw)

    def before(self, place: int) -> str:
        return " ".join(self.words[:place])

    def after(self, place: int) -> str:
        return " ".join(self.words[place + 1 :])

    def says(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.search(self.text))

    def finds(self, pattern: re.Pattern[str]) -> Iterator[tuple[int, re.Match[str]]]:
        """Each match in its text, with the place of the token where the match ends."""
        for match in pattern.finditer(self.text):
            yield self.text.count(" ", 0, match.end() - 1), match

    # Its sentence.

    @property
    def so_far(self) -> list["Clause"]:
        """The clauses of its sentence, up to and with this one."""
        return self.sentence[: self.sentence.index(self) + 1]

    @property
    def previous(self) -> "Clause | None":
        return None if self is self.sentence[0] else self.so_far[-2]

    @property
    def following(self) -> "Clause | None":
        return None if self is self.sentence[-1] else self.sentence[len(self.so_far)]

    @property
    def next_words(self) -> list[str]:
        return self.following.words if self.following else []

    def sentence_says(self, pattern: re.Pattern[str], *, so_far: bool = False) -> bool:
        return any_says(self.so_far if so_far else self.sentence, pattern)

    # Its subjects.

    @cached_property
    def named(self) -> frozenset[Thing]:
        return frozenset(self.things.values())

    @property
    def scope(self) -> frozenset[Thing]:
        """All that it may be said of."""
        return self.named | self.carried

    @property
    def scope_in_sentence(self) -> frozenset[Thing]:
        """Without what is carried from earlier sentences."""
        return self.scope & named_in(self.sentence)

    # What it asserts.

    @cached_property
    def states(self) -> list[StateWord]:
        return [
            # "No record" and "with no space" have their denial in them.
            StateWord(state, at, "no" in match[0].split() or state == "missing" or self._holds(at))
            for state, pattern in lexicon.STATES.items()
            for at, match in self.finds(pattern)
        ]

    @property
    def ends_supposed(self) -> bool:
        return self.is_supposed(len(self.words) - 1)

    def is_denied(self, place: int) -> bool:
        return bool(lexicon.DENIAL.search(self.before(place)))

    def is_supposed(self, place: int) -> bool:
        """Whether it is only asked, imagined or advised there."""
        return self.is_question or bool(lexicon.SUPPOSING.search(self.before(place + 1)))

    def _holds(self, place: int) -> bool:
        """Not so in "not running", "0 running" or "running: none"."""
        counts = [t.amount.value for t in self.tokens[:place][-2:] if t.amount and not t.unit]
        is_none = counts[-1:] == [0] or re.match(r": no(?:ne)?\b", self.after(place))
        return not (is_none or self.is_denied(place))


def any_says(clauses: Iterable[Clause], pattern: re.Pattern[str]) -> bool:
    return any(clause.says(pattern) for clause in clauses)


def named_in(clauses: Iterable[Clause]) -> frozenset[Thing]:
    return frozenset(thing for clause in clauses for thing in clause.named)


def stems_in(clauses: Iterable[Clause]) -> frozenset[str]:
    return frozenset(each for clause in clauses for each in clause.stems)


def stems_of(text: str) -> frozenset[str]:
    """Of the words that carry meaning."""
    words = re.findall(r"[a-z]{3,}", text.lower())
    return frozenset(stem(word) for word in words if word not in FILLER)


def kinds_of(things: Iterable[Thing]) -> set[str]:
    return {thing.kind for thing in things}


def of_kind(things: Iterable[Thing], *kinds: str) -> frozenset[Thing]:
    return frozenset(thing for thing in things if thing.kind in kinds)


def with_rivals(things: frozenset[Thing]) -> frozenset[Thing]:
    """Those of which there are several of a kind."""
    return frozenset(thing for thing in things if len(of_kind(things, thing.kind)) > 1)


def without_places(things: frozenset[Thing]) -> frozenset[Thing]:
    """Hosts and regions hold so much that to share one ties nothing together."""
    return things - of_kind(things, "host", "region")
