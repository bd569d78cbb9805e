"""A step's result as a model is shown it, in as much detail as there is room for."""

from collections import defaultdict
from collections.abc import Callable
from enum import IntEnum
from typing import Any

from bot.reasoners.model.wire import Json, Transcript, compact
from bot.trace import Step
from tools.phrases import clip

IN_FULL = 5
RESULT_CHARACTERS = 4_500  # about 1,500 tokens
QUOTED_CHARACTERS = 600


class Detail(IntEnum):
    FINDING = 0
    LEADS = 1
    EXCERPT = 2
    FACTS = 3


def fitted(transcript: Transcript, form: Callable[[Step, Detail], str]) -> dict[str, str]:
    """By step id. The newest get their detail first, and the oldest get none."""
    steps = transcript.steps
    told = {step.id: form(step, Detail.FINDING) for step in steps}
    for detail in (Detail.LEADS, Detail.EXCERPT, Detail.FACTS):
        for step in reversed(steps[-IN_FULL:]):
            fuller = told | {step.id: form(step, detail)}
            # As they will be sent: inside JSON strings.
            if len(compact(list(fuller.values())).encode()) <= transcript.room:
                told = fuller
    return told


def as_json(step: Step, detail: Detail) -> str:
    """At most RESULT_CHARACTERS: facts go first, from the last subject, and then the excerpt."""
    seen = step.observation
    parts: Json = {"step": step.id, "status": seen.status, "finding": seen.finding}
    known: dict[str, dict[str, Any]] = defaultdict(dict)
    if detail >= Detail.LEADS:
        parts["source"] = clip(seen.source, 200)
        parts["caveat"] = seen.caveat and seen.caveat.text
        parts["not_checked"] = [clip(gap, 150) for gap in seen.gaps[:5]]
        parts["leads"] = [{"tool": n.tool, "args": n.args, "why": n.reason} for n in seen.leads[:3]]
        if seen.total and seen.shown != seen.total:
            parts["shown"] = f"{seen.shown} of {seen.total}"
    if detail >= Detail.EXCERPT:
        parts["excerpt"] = seen.excerpt
    if detail >= Detail.FACTS:
        parts["facts"] = known
        for fact in seen.facts:
            known[fact.subject][fact.name] = fact.value
    while True:
        sent = {key: value for key, value in parts.items() if value}
        text = compact(sent | {"calls_left": step.calls_left})
        if len(text) <= RESULT_CHARACTERS or not (known or parts.get("excerpt")):
            return text
        parts["shortened"] = True
        if known:
            known.popitem()
        else:
            parts["excerpt"] = ""


def as_text(step: Step, detail: Detail) -> str:
    """For small models, which read sentences better than JSON, and slowly. So there are no facts,
    and no leads, which they would repeat as findings.
    """
    seen = step.observation
    lines = [f"Observation: {seen.finding}"]
    if detail >= Detail.EXCERPT:
        # Behind a bar, so that no line of a log can pass for a line of the protocol.
        lines += [f"| {line}" for line in clip(seen.excerpt, QUOTED_CHARACTERS).splitlines()]
    return "\n".join(lines)
