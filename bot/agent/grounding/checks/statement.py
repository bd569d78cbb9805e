"""One state, said of some things, held against what was read of them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from bot.agent.grounding.checks.claims import Claim
from bot.agent.grounding.checks.implications import (
    IMPLIED_BY,
    MODEST,
    RULED_OUT_BY,
    SHOWN_BY,
    UNLESS_RULED_OUT,
    Stated,
)
from bot.agent.grounding.evidence.case import Case
from bot.agent.grounding.evidence.items import Item, figures
from bot.agent.grounding.language import lexicon
from bot.agent.grounding.language.clauses import Clause, Thing, any_says, of_kind
from bot.agent.grounding.language.measures import (
    DISK,
    INODES,
    MEMORY,
    USED,
    Measures,
    measures_in,
    of_family,
)
from bot.agent.grounding.language.tokens import Token

_NEARLY_FULL, _FULL, _OUT_OF_SPACE = 80, 90, 99  # percent
_NEARLY = re.compile("nearly|almost|running|close")
_OF_A_THING = re.compile(r"(?:§|\bit) (?:is|'s|has|looks|seems)(?: \S+)?$")
_A_TRY = re.compile(r"\b(?:attempt|try|once|first)\b")


@dataclass
class Statement:
    clause: Clause
    place: int
    state: str
    named: frozenset[Thing]
    case: Case

    def judge(self, holds: bool) -> Claim:
        if self.state == "full":
            return self._full(holds)
        if not holds:
            return self._denied()
        return self._fine() if self.state == "fine" else self._affirmed()

    # What it is held against.

    @property
    def token(self) -> Token:
        return self.clause.tokens[self.place]

    @cached_property
    def aspects(self) -> Measures:
        """The resources that it is said of, as in "memory is fine"."""
        return of_family(measures_in(self.clause.text), "resource")

    @cached_property
    def read(self) -> list[Item]:
        """The freshest and closest items about its things."""
        case, usable = self.case, self.case.usable(self.clause)
        read = [i for i in case.about(case.items, self.named, self.clause) if i.source in usable]
        read = [item for item in read if item.source in case.now] or read
        if self.state in {"fine", "full"} and self.aspects:
            read = [item for item in read if _has_aspect(item, self.aspects)]
        own = [item for item in read if item.things & self.named]
        return own if any(item.state for item in own) else read

    @cached_property
    def checked(self) -> list[Item]:
        return [i for i in self.read if i.state != "unchecked" and not i.source.seen.failed]

    # Any state.

    def _affirmed(self) -> Claim:
        state, ruled_out = self.state, self._ruled_out()
        shown_by = set() if ruled_out else SHOWN_BY.get(state, set())
        if found := self._find({(state, True)}) or self._find(shown_by):
            return Claim(self.token, found)
        if self._is_of_a_failed_check() or self._is_of_an_earlier_try():
            return Claim(self.token)
        if not self.checked:
            return self._unchecked()
        if state == "gone":
            why = f"no result says {self.token.raw}, and not found is not deleted"
            return Claim(self.token, objection=why)
        return Claim(self.token) if state in UNLESS_RULED_OUT and not ruled_out else self._wrong()

    def _is_of_a_failed_check(self) -> bool:
        """As in "the lookup failed", "its log file was not found" and "that is a setup problem"."""
        clause = self.clause
        if not self.case.has_gaps:
            return False
        is_of_one = clause.says(lexicon.CHECKING) or clause.after(self.place).startswith("to ")
        if self.state == "trouble":
            return is_of_one or not _OF_A_THING.search(clause.before(self.place))
        is_of_a_file = "such" in clause.words or any(t.kind == "path" for t in clause.tokens)
        return self.state in {"failed", "missing"} and (is_of_one or is_of_a_file)

    def _is_of_an_earlier_try(self) -> bool:
        is_of_a_try = self.state == "failed" and self.clause.says(_A_TRY)
        return is_of_a_try and bool(self._find({("retry", True)}))

    def _denied(self) -> Claim:
        state, affirmed = self.state, self._find({(self.state, True)}, surely=True)
        if found := self._find({(state, False)}) or (None if affirmed else self._ruled_out()):
            return Claim(self.token, found)
        if affirmed or self._find(IMPLIED_BY.get(state, set()), surely=True):
            return self._wrong()
        is_modest = state in MODEST or self.clause.says(lexicon.GAP)
        return Claim(self.token) if self.checked or is_modest else self._unchecked()

    # "Fine" needs a check that succeeded, and found nothing wrong.

    def _fine(self) -> Claim:
        topics = {"log", "logs", "alarm", "alarms"} & set(self.clause.words)
        checked = [i for i in self.checked if all(topic in i.source.check for topic in topics)]
        if not checked or self._covers_a_gap(checked):
            return self._unchecked()
        is_a_quote = self.token.quoted and self._find({("fine", True)})
        told = (clause for clause in self.clause.sentence if not clause.is_question)
        if is_a_quote or any_says(told, lexicon.OTHERS):
            return Claim(self.token)
        if any(self._troubles(checked)) or (topics and any(i.source.seen.notable for i in checked)):
            return self._wrong()
        return Claim(self.token, checked[0])

    def _covers_a_gap(self, checked: list[Item]) -> bool:
        """Whether a check of these things failed, and none succeeded."""
        gaps = (item for item in self.read if item.state == "unchecked")
        meant = self.named or self.clause.carried
        has_failed = any(item.source.seen.failed or item.things & self.named for item in gaps)
        return has_failed and not any(i.things & meant and (i.amount or i.state) for i in checked)

    def _troubles(self, checked: list[Item]) -> Iterator[Item]:
        """What is wrong with these things, unless a tool's own verdict outweighs it."""
        verdicts = {i.stated for i in checked if i.things >= self.named and not i.is_quoted}
        for item in self.read:
            is_trouble = item.stated in RULED_OUT_BY["fine"] and not item.is_quoted
            is_ours = item.things >= self.named and (self.named or item.state != "missing")
            is_outweighed = (("trouble", False) in verdicts and item.things != self.named) or (
                ("up", True) in verdicts and item.state == "errors"
            )
            # A timer's job is stopped between its runs.
            is_by_design = item.source.tool == "service" and not item.source.seen.notable
            if is_trouble and is_ours and not (is_outweighed or is_by_design):
                yield item

    # "Full" goes by the figures.

    def _full(self, holds: bool) -> Claim:
        used = figures(
            i for i in self.read if i.unit == "%" and USED in i.measures and not i.is_bound
        )
        if holds:
            full = [item for item, share in used.items() if share >= self._least_full()]
            if MEMORY in self.aspects:  # which tools judge, and give no share of
                full = [item for item in self.checked if item.source.seen.notable]
            if found := next(iter(full), self._find({("full", True)})):
                return Claim(self.token, found)
        if not self.checked:
            return self._unchecked()
        is_out = any(v >= _OUT_OF_SPACE and self.aspects & i.measures for i, v in used.items())
        return self._wrong() if holds or is_out else Claim(self.token, self.checked[0])

    def _least_full(self) -> int:
        if self.clause.says(_NEARLY):
            return _NEARLY_FULL
        return _FULL if "full" in self.clause.text else _OUT_OF_SPACE

    # Searching the items, and objecting.

    def _ruled_out(self) -> Item | None:
        return self._find({(self.state, False)} | RULED_OUT_BY.get(self.state, set()))

    def _find(self, wanted: Stated, *, surely: bool = False) -> Item | None:
        for item in self.read:
            # A log line or a runbook cannot vouch for anything's health.
            is_planted = item.is_quoted and item.state in {"fine", "up"} and not self.token.quoted
            if item.stated in wanted and not is_planted and (not surely or self._is_sure(item)):
                return item
        return None

    def _is_sure(self, item: Item) -> bool:
        """It is not quoted, nor said of several things at once, such as two regions."""
        if item.is_quoted or (self.named and not item.things & self.named):
            return False
        return all(len(of_kind(item.things, thing.kind)) < 2 for thing in self.named)

    def _wrong(self) -> Claim:
        return Claim(self.token, objection=f'"{self.clause.raw}" does not agree with the results')

    def _unchecked(self) -> Claim:
        return Claim(self.token, objection=f'"{self.clause.raw}" was not checked')


def _has_aspect(item: Item, aspects: Measures) -> bool:
    if item.source.tool == "disk" and not of_family(item.measures, "resource"):
        return bool(aspects & {DISK, INODES})
    return bool(item.measures & aspects)
