"""The check of a finished trace, for the audit log: whether it holds, and what each value cites."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from bot.agent.grounding.checks.reading import Reading
from bot.agent.grounding.draft import objections
from bot.agent.grounding.evidence.case import Case
from bot.trace import Answer, Trace

# What the supervisor adds to an answer after the check.
_OUR_WORDS = re.compile(r"(?:I stopped (?:at|early)|I can check:|\(Read earlier, at).*")


@dataclass(frozen=True)
class Citation:
    """A value in a posted answer, and the step that it came from."""

    start: int
    end: int
    trace_id: str
    step_id: str


def review(trace: Trace, history: Sequence[Trace]) -> list[str]:
    """The objections to a stored answer, from its stored observations alone."""
    text = _OUR_WORDS.sub("", trace.answer).strip()
    if _is_a_models_wording(trace):
        return objections(Answer(text=text), trace, history)
    if not trace.steps:
        return []  # help, a refusal or an apology
    # The rules repeat the tools, so only what they add is left to check.
    for seen in (step.observation for each in (trace, *history) for step in each.steps):
        text = text.replace(seen.finding, "")
        if seen.caveat:
            text = text.replace(seen.caveat.text, "")
    claims = Reading(text, Case(trace, history)).claims
    return [claim.objection for claim in claims if claim.objection]


def _is_a_models_wording(trace: Trace) -> bool:
    if trace.wording or trace.checker:
        return bool(trace.wording)
    # Before the check had a version, a trace did not say whose words its answer was.
    return trace.reasoner == "model" and trace.outcome in {"answered", "partial"}


def citations(trace: Trace, history: Sequence[Trace]) -> list[Citation]:
    """Where each figure, time and name in the posted answer came from."""
    reading = Reading(trace.answer, Case(trace, history))
    cited = {}
    for claim in reading.claims:
        token = claim.token
        source = reading.repeats(token) or claim.source
        if source and token.kind != "word":
            cited[token.start] = Citation(token.start, token.end, source.trace_id, source.step.id)
    return [cited[start] for start in sorted(cited)]
