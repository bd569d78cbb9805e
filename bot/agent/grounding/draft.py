"""An answer that a model would like to post, and the checks that it goes through."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from bot.agent.grounding.checks import advice, assent, causes, changes, omissions, severity, unseen
from bot.agent.grounding.checks.reading import Reading
from bot.agent.grounding.evidence.case import Case
from bot.agent.grounding.language import lexicon
from bot.agent.grounding.language.clauses import any_says
from bot.agent.grounding.language.parsing import clauses
from bot.agent.grounding.language.tokens import tokens
from bot.trace import Answer, Trace

ANSWER_LIMIT = 2_500
VALUE_LIMIT = 120

_CLAUSE_CHECKS = (changes.check, causes.check, advice.check, unseen.check, severity.check)


def objections(answer: Answer, trace: Trace, history: Sequence[Trace]) -> list[str]:
    return Draft(answer, trace, history).objections


class Draft:
    def __init__(self, answer: Answer, trace: Trace, history: Sequence[Trace]) -> None:
        self._answer = answer
        self._trace = trace
        self._history = history
        self._text = answer.text[:ANSWER_LIMIT]

    @property
    def objections(self) -> list[str]:
        """Why it may not be posted, in words for the model; empty if it may."""
        if malformed := self._malformed():
            return [malformed]
        # Most answers stand on their own steps, and a long thread is slow to read.
        if self._objections_alone and self._history:
            return _objections(self._in_thread)
        return self._objections_alone

    @property
    def dated(self) -> str:
        """Its text, saying when its values from earlier in the thread were read."""
        text, asked_at = self._answer.text, self._trace.question.asked_at
        if not self._history or (self._trace.steps and not self._objections_alone):
            return text
        moments = sorted(map(self._in_thread.case.read_at, self._in_thread.earlier_sources))
        times = dict.fromkeys(
            f"{moment:%H:%M %Z}"
            if moment.date() == asked_at.astimezone(moment.tzinfo).date()
            else f"{moment:%H:%M %Z on %Y-%m-%d}"
            for moment in moments
        )
        return f"{text} (Read earlier, at {' and '.join(times)}.)" if times else text

    @property
    def draws_on_the_thread(self) -> bool:
        """Whether it gives a value or a state that was read for an earlier question."""
        return bool(self._history and self._in_thread.earlier_sources)

    @property
    def admits_a_gap(self) -> bool:
        return any_says(clauses(self._text, {}), lexicon.GAP)

    @property
    def has_a_result_to_give(self) -> bool:
        """Whether something was found of a thing that the question names."""
        case = self._alone.case
        return any(case.is_asked(s) for s in case.now if s.seen.status in {"ok", "partial"})

    def _malformed(self) -> str:
        text = self._answer.text
        if not re.search(r"\w", text):
            return "the answer is empty"
        if len(text) > ANSWER_LIMIT:
            return f"the answer is longer than {ANSWER_LIMIT} characters"
        steps = {step.id for each in (self._trace, *self._history) for step in each.steps}
        if missing := set(self._answer.evidence) - steps:
            return f"there is no step {min(missing)[:20]}"
        if sum(token.kind in {"number", "time"} for token in tokens(text)) > VALUE_LIMIT:
            return f"the answer has more than {VALUE_LIMIT} figures"
        return ""

    @cached_property
    def _alone(self) -> Reading:
        return Reading(self._text, Case(self._trace, ()))

    @cached_property
    def _in_thread(self) -> Reading:
        return Reading(self._text, Case(self._trace, self._history))

    @cached_property
    def _objections_alone(self) -> list[str]:
        return _objections(self._alone)


def _objections(reading: Reading) -> list[str]:
    return list(dict.fromkeys(filter(None, _run_checks(reading))))


def _run_checks(reading: Reading) -> Iterator[str]:
    yield from assent.check(reading.text, reading.case)
    for clause, claims in reading.claims_by_clause.items():
        if reading.repeats(clause.tokens[-1]):
            # A tool's own words need no check, but a link may have been planted in them.
            yield from (claim.objection for claim in claims if claim.token.kind == "link")
            continue
        yield from (claim.objection for claim in claims)
        for check in _CLAUSE_CHECKS:
            yield from check(clause, reading.case)
    yield from omissions.check(reading)
