"""Following leads, and putting findings together. Every sentence here is a tool's own."""

import re
from collections.abc import Sequence

from bot.reasoners.rules.text import mentions_any
from bot.trace import Step, Trace
from tools.observation import Lead, Observation

ONE_PARAGRAPH = 400


def bears_on(trace: Trace, cues: Sequence[str]) -> bool:
    return not cues or mentions_any(f"{trace.question.text} {trace.topic}", cues)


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
    steps = [step for step in steps if not any(_repeats(step, other) for other in steps)]
    # A refused call says nothing about the systems asked about, unless it is all there is.
    steps = [step for step in steps if step.observation.status != "refused"] or steps
    steps.sort(key=lambda step: _origin(step, trace))  # each with the steps that it led to
    if any(step.observation.notable for step in steps):
        steps.sort(key=lambda step: _is_all_clear(step.observation))  # trouble first
    said = {step.id: [step.observation.finding] for step in steps}
    for step in steps:
        caveat = step.observation.caveat
        others = " ".join(other.observation.finding for other in steps if other is not step)
        if caveat and not (caveat.unless and re.search(caveat.unless, others, re.IGNORECASE)):
            # After the last finding that it is about.
            led = [s for s in steps if any(map(s.call.covers, step.observation.leads))]
            if not any(caveat.text in sentences for sentences in said.values()):
                said[[step, *led][-1].id].append(caveat.text)
    paragraphs = list(dict.fromkeys(" ".join(sentences) for sentences in said.values()))
    if any(step.observation.failed for step in steps) and bears_on(trace, ["why"]):
        paragraphs.append("A check that failed says nothing about the cause.")
    return (" " if sum(map(len, paragraphs)) <= ONE_PARAGRAPH else "\n").join(paragraphs)


def _origin(step: Step, trace: Trace) -> int:
    before = trace.steps[: trace.steps.index(step)]
    parent = next((s for s in before if any(map(step.call.covers, s.observation.leads))), None)
    return _origin(parent, trace) if parent else len(before)


def _is_all_clear(observation: Observation) -> bool:
    return observation.status == "ok" and not observation.notable


def _repeats(step: Step, other: Step) -> bool:
    """Whether a wider call of the same tool has said all of it, sentence for sentence."""
    ours, theirs = step.observation.finding, other.observation.finding
    is_wider = step.call.tool == other.call.tool and ours != theirs
    return is_wider and f". {ours} " in f". {theirs} " and not step.observation.caveat


def _is_superseded(step: Step, trace: Trace) -> bool:
    return any(
        lead.replaces and later.call.covers(lead) and later.observation.status in {"ok", "partial"}
        for lead in step.observation.leads
        for later in trace.steps
        if later is not step
    )
