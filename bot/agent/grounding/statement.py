"""One state, said of some things, held against what was read of them."""

import re
from collections.abc import Iterator

from bot.agent.grounding import lexicon
from bot.agent.grounding.case import Case
from bot.agent.grounding.claims import Claim
from bot.agent.grounding.clauses import Clause
from bot.agent.grounding.evidence import USED, Item
from bot.agent.grounding.measures import Measures, measures_in, of_family
from bot.agent.grounding.things import Thing

Stated = set[tuple[str, bool]]


def _states(words: str) -> Stated:
    """`-fine` stands for "not fine"."""
    return {(word.lstrip("-"), word[0] != "-") for word in words.split()}


AILING = _states(
    "trouble down failed stuck stopped restarting firing full paused suspended -fine -up -reachable"
)
# What else shows that a state holds, and what shows that it does not.
_SHOWN_BY = {
    "trouble": AILING,
    "up": _states("fine running available reachable"),
    "down": _states("-fine -up -reachable -running failed stopped"),
    "reachable": _states("up fine"),
    "unreachable": _states("-reachable -fine down stopped unchecked"),
    "running": _states("up available fine"),
    "available": _states("up running"),
    "stopped": _states("-running failed"),
    "failed": _states("-fine -reachable trouble"),
    "pending": _states("retry"),
    "stuck": _states("pending"),
}
_RULED_OUT_BY = {
    "fine": AILING | _states("missing errors"),
    "trouble": _states("fine up"),
    "up": _states("down failed stopped restarting -fine -reachable -running"),
    "reachable": _states("stopped"),
    "running": _states("stopped failed restarting -fine"),
    "stuck": _states("moving"),
    "moving": _states("stuck paused"),
    "empty": _states("pending"),
    "exists": _states("missing"),
    "missing": _states("exists"),
}
# These may go unsaid by a result, so long as nothing in it says otherwise.
_UNLESS_RULED_OUT = {"trouble", "reachable", "retry", "exists", "missing", "moving", "empty"}
_IMPLIED_BY = {"fine": _states("up"), "up": _states("fine running"), "down": _SHOWN_BY["down"]}
# To deny one of these claims nothing that a failed check could not show.
_MODEST = {"gone", "reachable", "available", "exists"}


class Statement:
    def __init__(
        self, clause: Clause, place: int, state: str, named: frozenset[Thing], case: Case
    ) -> None:
        self.clause, self.place, self.state, self.named, self.case = (
            clause,
            place,
            state,
            named,
            case,
        )
        self.token = clause.tokens[place]
        self.aspects = of_family(measures_in(clause.text), "resource")
        read = case.about(case.items, named, clause)
        read = [item for item in read if item.source in case.now] or read
        if state in {"fine", "full"} and self.aspects:
            read = [item for item in read if _has_aspect(item, self.aspects)]
        if any(item.state and item.things & named for item in read):
            read = [item for item in read if item.things & named]
        self.read = read
        self.checked = [i for i in read if i.state != "unchecked" and not i.source.seen.failed]

    def judge(self, holds: bool) -> Claim:
        if self.state == "full":
            return self._full(holds)
        if not holds:
            return self._denied()
        return self._fine() if self.state == "fine" else self._affirmed()

    def _affirmed(self) -> Claim:
        state, ruled_out = self.state, self._ruled_out()
        shown_by = set() if ruled_out else _SHOWN_BY.get(state, set())
        if found := self._find({(state, True)}) or self._find(shown_by):
            return Claim(self.token, found)
        if self._is_of_a_failed_check() or self._is_of_an_earlier_try():
            return Claim(self.token)
        if not self.checked:
            return self._unchecked()
        if state == "gone":
            why = f"no result says {self.token.raw}, and not found is not deleted"
            return Claim(self.token, objection=why)
        return Claim(self.token) if state in _UNLESS_RULED_OUT and not ruled_out else self._wrong()

    def _is_of_a_failed_check(self) -> bool:
        """ "The lookup failed", "its log file was not found"."""
        clause = self.clause
        if not any(source.seen.gaps for source in self.case.now):
            return False
        is_of_one = lexicon.CHECKING.search(clause.text) or clause.after(self.place).startswith(
            "to "
        )
        is_of_a_file = (
            any(token.kind == "path" for token in clause.tokens) or "such" in clause.words
        )
        return self.state == "trouble" or (
            self.state in {"failed", "missing"} and bool(is_of_one or is_of_a_file)
        )

    def _is_of_an_earlier_try(self) -> bool:
        is_a_try = re.search(r"\b(?:attempt|try|once|first)\b", self.clause.text)
        return self.state == "failed" and bool(is_a_try and self._find({("retry", True)}))

    def _denied(self) -> Claim:
        state, affirmed = self.state, self._find({(self.state, True)}, surely=True)
        if found := self._find({(state, False)}) or (None if affirmed else self._ruled_out()):
            return Claim(self.token, found)
        if affirmed or self._find(_IMPLIED_BY.get(state, set()), surely=True):
            return self._wrong()
        is_modest = state in _MODEST or lexicon.GAP.search(self.clause.text)
        return Claim(self.token) if self.checked or is_modest else self._unchecked()

    def _fine(self) -> Claim:
        topics = {"log", "logs", "alarm", "alarms"} & set(self.clause.words)
        checked = [
            item
            for item in self.checked
            if all(topic in str(item.source.step.call.args.get("check")) for topic in topics)
        ]
        if not checked or self._covers_a_gap(checked):
            return self._unchecked()
        is_a_quote = self.token.quoted and self._find({("fine", True)})
        if is_a_quote or self.clause.sentence_says(lexicon.OTHERS):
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
        verdicts = {
            (i.state, i.holds) for i in checked if i.things >= self.named and not i.is_quoted
        }
        for item in self.read:
            is_ours = item.things >= self.named and (self.named or item.state != "missing")
            is_outweighed = (("trouble", False) in verdicts and item.things != self.named) or (
                ("up", True) in verdicts and item.state == "errors"
            )
            is_trouble = (item.state, item.holds) in _RULED_OUT_BY["fine"] and not item.is_quoted
            # A timer's job is stopped between its runs.
            is_by_design = item.source.tool == "service" and not item.source.seen.notable
            if is_trouble and is_ours and not (is_outweighed or is_by_design):
                yield item

    def _full(self, holds: bool) -> Claim:
        """By the figures: nearly full from 80%, full from 90%, and out of space from 99%."""
        text = self.clause.text
        floor = (
            80 if re.search("nearly|almost|running|close", text) else 90 if "full" in text else 99
        )
        used = {
            item: item.amount.values[0]
            for item in self.read
            if item.amount
            and item.amount.unit == "%"
            and USED in item.measures
            and not item.is_bound
        }
        if holds:
            full = [item for item, share in used.items() if share >= floor]
            if ("resource", "memory") in self.aspects:  # which tools judge, and give no share of
                full = [item for item in self.checked if item.source.seen.notable]
            if found := next(iter(full), self._find({("full", True)})):
                return Claim(self.token, found)
        if not self.checked:
            return self._unchecked()
        is_out = any(share >= 99 and self.aspects & item.measures for item, share in used.items())
        return self._wrong() if holds or is_out else Claim(self.token, self.checked[0])

    def _ruled_out(self) -> Item | None:
        return self._find({(self.state, False)} | _RULED_OUT_BY.get(self.state, set()))

    def _find(self, wanted: Stated, *, surely: bool = False) -> Item | None:
        for item in self.read:
            # A log line or a runbook cannot vouch for anything's health.
            is_planted = item.is_quoted and item.state in {"fine", "up"} and not self.token.quoted
            if (
                (item.state, item.holds) in wanted
                and not is_planted
                and (not surely or self._is_sure(item))
            ):
                return item
        return None

    def _is_sure(self, item: Item) -> bool:
        """It is not quoted, nor said of several things at once, such as two regions."""
        kinds = [thing.kind for thing in item.things]
        is_ours = not self.named or item.things & self.named
        return (
            bool(is_ours)
            and not item.is_quoted
            and all(kinds.count(t.kind) < 2 for t in self.named)
        )

    def _wrong(self) -> Claim:
        return Claim(self.token, objection=f'"{self.clause.raw}" does not agree with the results')

    def _unchecked(self) -> Claim:
        return Claim(self.token, objection=f'"{self.clause.raw}" was not checked')


def _has_aspect(item: Item, aspects: Measures) -> bool:
    if item.source.tool == "disk" and not of_family(item.measures, "resource"):
        return any(name in {"disk", "inodes"} for _, name in aspects)
    return bool(item.measures & aspects)
