"""Whether an answer uses what was found, for each thing that was asked."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from bot.agent.grounding import lexicon
from bot.agent.grounding.amounts import is_same
from bot.agent.grounding.case import Case, is_in
from bot.agent.grounding.claims import Claim
from bot.agent.grounding.clauses import Clause, stems_of
from bot.agent.grounding.evidence import Item, Source
from bot.agent.grounding.measures import measures_in, of_family
from bot.agent.grounding.statement import AILING
from bot.agent.grounding.tokens import Token
from tools.phrases import clip

_ALL = re.compile(r"\b(?:both|neither|all|either|each|none|other|only)\b")
_NOTHING = re.compile(r"\b(?:no|nope|not|nothing|none|missing|absent|empty)\b")
_ASKS_A_DETAIL = re.compile(
    r"\b(?:how (?:many|much|long|high|full)|when|which|what's the (?!stat))"
)


def check(
    parts: Sequence[Clause], claims: Sequence[Claim], repeated: Collection[Source], case: Case
) -> list[str]:
    """`repeated` are the steps whose findings the answer gives word for word."""
    left_out = next(_Use(parts, claims, repeated, case).left_out(), None)
    finding = clip(left_out.seen.finding, 250).rstrip(".") if left_out else ""
    return [f"it leaves out what was found: {finding}"] if left_out else []


def is_asked(source: Source, case: Case) -> bool:
    """Whether the question names the step's subject, or that of a step which led to it."""
    return any(_topic(other, case) for other in case.now if other.family == source.family)


@dataclass
class _Use:
    parts: Sequence[Clause]
    claims: Sequence[Claim]
    repeated: Collection[Source]
    case: Case

    def left_out(self) -> Iterator[Source]:
        for group in self._groups():
            if group and not any(map(self._uses, group)):
                yield max(group, key=lambda s: (s.seen.notable, s.seen.status == "ok"))
        for source in self.case.now:
            if source in self.repeated or not is_asked(source, self.case):
                continue
            if self._skips_trouble(source) or self._skips_a_detail(source) or self._skips(source):
                yield source

    def _groups(self) -> Iterator[list[Source]]:
        """The answer must use at least one step of each."""
        case = self.case
        results = [source for source in case.now if not source.seen.failed]
        asked = [source for source in case.now if is_asked(source, case)]
        yield [source for source in asked if source.seen.notable]
        for source in results:
            if source.seen.status == "not_found":
                led = (s for s in results if any(map(s.step.call.covers, source.seen.leads)))
                yield [each for each in led if each.seen.status != "not_found"]
        topics = {s: topic for s in results if s.family == s.step.id and (topic := _topic(s, case))}
        for source, topic in topics.items():
            # A look at a host adds nothing to a look, with the same tool, at something on it.
            families = {
                other.family
                for other, its in topics.items()
                if other.tool == source.tool and topic in (its, other.step.call.args.get("host"))
            }
            yield [each for each in case.now if each.family in families]
        if not any(claim.item and claim.item.source in case.earlier for claim in self.claims):
            yield asked or case.now

    def _uses(self, source: Source) -> bool:
        parts = self._parts_about(source)
        if self._taken(source) or source in self.repeated:
            return True
        led_to = (s for s in self.case.now if s.family == source.step.id and s.seen.notable)
        if source.seen.notable and any(map(self._taken, led_to)):
            return True
        if source.seen.gaps and _says(parts, lexicon.GAP):
            return True
        is_unwell = any((item.state, item.holds) == ("fine", False) for item in source.items)
        if (is_unwell or source.seen.status == "not_found") and _says(parts, _NOTHING):
            return True
        if source.tool in {"disk", "calculate"}:  # their findings are all figures and states
            return False
        if _says([part for part in parts if part.named & source.about], _ALL):
            return True
        return self._paraphrases(source, parts)

    def _taken(self, source: Source) -> list[Item]:
        """What the answer takes from the step, other than a name that it could have guessed."""
        return [
            claim.item
            for claim in self.claims
            if claim.item and claim.item.source is source
            if claim.item.state or _is_a_result(claim) or not self._is_a_given(claim.token)
        ]

    def _is_a_given(self, token: Token) -> bool:
        thing = self.case.things.get(token.text)
        is_a_place = thing and thing.kind not in {"alarm", "resource", "service"}
        return (
            bool(is_a_place)
            or token.kind == "path"
            or self.case.was_asked(token)
            or any(thing in s.about for s in self.case.now)
        )

    def _parts_about(self, source: Source) -> list[Clause]:
        rivals = {thing for other in self.case.now for thing in other.about} - source.about
        return [
            part
            for part in self.parts
            if part.scope & source.about or not part.scope & rivals or _ALL.search(part.text)
        ]

    def _paraphrases(self, source: Source, parts: Sequence[Clause]) -> bool:
        if source.tool == "lookup" and self._is_told_apart(source):
            return True
        telling = stems_of(source.seen.finding) - stems_of(self.case.asked)
        is_a_runbook = source.tool == "docs"
        parts = [p for p in parts if is_a_runbook or not p.is_supposed(len(p.words) - 1)]
        words = telling & {stem for part in parts for stem in part.stems}
        things = {thing for part in parts for thing in part.named if thing.kind != "host"}
        return len(words) + len(things & source.things - self.case.subjects) >= min(
            2, len(telling) or 1
        )

    def _is_told_apart(self, source: Source) -> bool:
        """Whether it is spoken of, though not by name, in a way that fits no other step."""
        if source.seen.failed:
            return _says(self.parts, lexicon.GAP)
        others = {stem for other in self.case.now if other is not source for stem in other.stems}
        own = source.stems - others - stems_of(self.case.asked)
        return any(part.stems & own for part in self.parts)

    def _skips(self, source: Source) -> bool:
        """Of several ids, hosts or services in the question, each must be spoken of."""
        kinds = [thing.kind for thing in self.case.subjects]
        unnamed = self.case.subjects & source.about - {t for part in self.parts for t in part.named}
        is_one_of_several = any(kinds.count(thing.kind) > 1 for thing in unnamed)
        return is_one_of_several and not (_says(self.parts, _ALL) or self._is_told_apart(source))

    def _skips_trouble(self, source: Source) -> bool:
        """A step that found something wrong is not used by giving only what is right."""
        question = self.case.trace.question.text.lower()
        ailing = [i for i in source.items if (i.state, i.holds) in AILING and not i.is_quoted]
        if not ailing or source.family != source.step.id or _ASKS_A_DETAIL.search(question):
            return False
        if self.parts[0].words[0] in {"yes", "yep"}:
            return False
        taken = [i for s in self.case.now if s.family == source.family for i in self._taken(s)]
        if source.tool == "queue":
            verdicts = {item.state for item in ailing} & {"stuck", "paused"}
            is_wanted = verdicts and re.search("stuck|slow", question)
            said = {state for part in self.parts for state, _, _ in part.states}
            has_why = any(("count", "workers") in item.measures for item in taken)
            return bool(is_wanted) and not (said & verdicts or has_why)
        if _says(self._parts_about(source), _NOTHING):
            return False
        return not any(_shows(item, ailing) for item in taken)

    def _skips_a_detail(self, source: Source) -> bool:
        """The question asks about memory, say, or when; the step has it; and the answer has not."""
        question = self.case.trace.question.text.lower()
        given = {measure for part in self.parts for measure in measures_in(part.text)}
        given |= {measure for claim in self.claims if claim.item for measure in claim.item.measures}
        known = {measure for item in source.items if item.amount for measure in item.measures}
        if {name for _, name in measures_in(question) & known - given} & {
            "memory",
            "cpu",
            "inodes",
        }:
            return True
        if (
            source.tool == "disk"
            and known
            and re.match(r"\W*(?:and |so )?(?:how|what about)", question)
        ):
            return not any(_is_a_reading(claim, source) for claim in self.claims)
        times = [item for item in source.items if item.token and item.token.kind == "time"]
        moments = {name for item in times for _, name in of_family(item.measures, "moment")}
        # Where a missing record waits for a retry, its time is what the asker needs.
        is_awaited = "next" in moments and source.step.call.args.get("check") == "find"
        tokens = (token for part in self.parts for token in part.tokens)
        has_one = any(
            t.kind in {"time", "date"} or (t.amount and t.amount.unit == "s") for t in tokens
        )
        return not has_one and (is_awaited or bool(times and re.search(r"\bwhen\b", question)))


def _is_a_reading(claim: Claim, source: Source) -> bool:
    """A figure as the step measured it, and not a threshold that it is under."""
    item = claim.item
    is_measured = item and item.source is source and item.amount and item.amount.unit
    return bool(
        is_measured
        and item
        and item.token
        and not item.is_bound
        and is_same(claim.token, item.token)
    )


def _is_a_result(claim: Claim) -> bool:
    """Of a sum, which may be a figure that the question also has."""
    finding = claim.item.source.seen.finding if claim.item else ""
    return finding.endswith(f"= {claim.token.raw}.")


def _says(parts: Sequence[Clause], pattern: re.Pattern[str]) -> bool:
    return any(pattern.search(part.text) for part in parts)


def _shows(item: Item, ailing: Sequence[Item]) -> bool:
    """Whether it is one of these troubles, a figure of one, or what a lead found behind them."""
    if (item.state, item.holds) in AILING or item.source is not ailing[0].source:
        return True
    if item.source.tool != "disk":
        is_an_alarm = any(thing.kind == "alarm" for thing in item.things)
        return is_an_alarm or bool(item.token and item.token.kind in {"number", "time"})
    return bool(item.amount) and any(
        of_family(trouble.measures, "resource") <= item.measures and item.things >= trouble.things
        for trouble in ailing
    )


def _topic(source: Source, case: Case) -> str:
    question, args = case.trace.question.text.lower(), source.step.call.args
    for key in ("id", "name", "host", "path", "region", "check"):
        if key in args and is_in(value := str(args[key]).lower(), question):
            return value
    if stems_of(str(args.get("query", ""))) & stems_of(question):
        return "query"
    return "sum" if "expression" in args else ""
