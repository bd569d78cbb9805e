"""Following leads, and putting findings together. Every sentence here is a tool's own."""

import re
from collections.abc import Sequence

from bot.reasoners.rules.text import mentions_any
from bot.trace import Step, Trace
from tools.observation import Lead


def bears_on(trace: Trace, cues: Sequence[str]) -> bool:
    return not cues or mentions_any(trace.question.text, cues)


def open_leads(trace: Trace) -> list[Lead]:
    """Leads that bear on the question and have not been followed."""
    leads: list[Lead] = []
    for step in trace.steps:
        for lead in step.observation.leads:
            known = any((lead.tool, lead.args) == (other.tool, other.args) for other in leads)
            if not known and bears_on(trace, lead.cues) and not trace.has_tried(lead):
                leads.append(lead)
    return leads


def compose(trace: Trace) -> str:
    steps = [step for step in trace.steps if not _is_superseded(step, trace)]
    # A refused call says nothing about the systems asked about, unless it is all there is.
    steps = [step for step in steps if step.observation.status != "refused"] or steps
    sentences = [step.observation.finding for step in steps]
    if any(step.observation.failed for step in steps) and mentions_any(
        trace.question.text, ["why"]
    ):
        sentences.append("A check that failed says nothing about the cause.")
    for step in steps:
        caveat = step.observation.caveat
        others = " ".join(other.observation.finding for other in steps if other is not step)
        if caveat and not (caveat.unless and re.search(caveat.unless, others, re.IGNORECASE)):
            sentences.append(caveat.text)
    return " ".join(dict.fromkeys(sentences))


def _is_superseded(step: Step, trace: Trace) -> bool:
    return any(
        lead.replaces and later.call.covers(lead) and not later.observation.failed
        for lead in step.observation.leads
        for later in trace.steps
        if later is not step
    )
