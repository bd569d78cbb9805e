"""Following leads, and putting findings together. Every sentence here is a tool's own."""

import re
from collections.abc import Sequence

from bot.reasoners.rules.advice import WHAT_TO_DO
from bot.reasoners.rules.faults import faults_and_rest
from bot.reasoners.rules.text import mentions_any
from bot.trace import Call, Step, Trace
from tools.observation import Lead, Observation

ONE_PARAGRAPH = 400


def bears_on(trace: Trace, cues: Sequence[str]) -> bool:
    cause = "why" if WHAT_TO_DO.search(trace.question.text) else ""  # that depends on the cause
    return not cues or mentions_any(f"{trace.question.text} {trace.topic} {cause}", cues)


def open_leads(trace: Trace) -> list[Lead]:
    """Leads that bear on the question and have not been followed."""
    leads: list[Lead] = []
    for step in trace.steps:
        for lead in step.observation.leads:
            known = any((lead.tool, lead.args) == (other.tool, other.args) for other in leads)
            if not known and bears_on(trace, lead.cues) and not trace.has_tried(lead):
                leads.append(lead)
    return leads


def unexplained(trace: Trace, states: Sequence[Call]) -> list[str]:
    """A gap if "why?" was asked of something in trouble, and only its state could be read."""
    read = [step for step in trace.steps if any(map(step.call.covers, states))]
    troubled = [step for step in read if step.observation.notable]
    went_further = {step.call.tool for step in trace.steps if step not in read}
    is_only_state = went_further.isdisjoint(step.call.tool for step in troubled)
    is_said = any("why" in b.cues for step in troubled for b in step.observation.beyond)
    if troubled and is_only_state and not is_said and mentions_any(trace.question.text, ["why"]):
        return ["why: what I read shows the state, and not its cause"]
    return []


def compose(trace: Trace) -> str:
    steps = [step for step in trace.steps if not _is_superseded(step, trace)]
    steps = [step for step in steps if not any(_repeats(step, other) for other in steps)]
    # A refused call says nothing about the systems asked about, unless it is all there is.
    steps = [step for step in steps if step.observation.status != "refused"] or steps
    steps.sort(key=lambda step: _place(step, trace))
    if any(step.observation.notable for step in steps):
        steps.sort(key=lambda step: _is_all_clear(step.observation))  # trouble first
    faults, said = _list_of_faults(steps)
    for step in steps:
        caveat = step.observation.caveat
        others = " ".join(other.observation.finding for other in steps if other is not step)
        if caveat and not (caveat.unless and re.search(caveat.unless, others, re.IGNORECASE)):
            # After the last finding that it is about.
            led = [s for s in steps if any(map(s.call.covers, step.observation.leads))]
            if not any(caveat.text in sentences for sentences in said.values()):
                said[[step, *led][-1].id].append(caveat.text)
    paragraphs = list(dict.fromkeys(" ".join(each) for each in said.values() if each))
    if any(step.observation.failed for step in steps) and bears_on(trace, ["why"]):
        paragraphs.append("A check that failed says nothing about the cause.")
    if faults:
        return "\n".join([*(f"• {fault}" for fault in faults), *paragraphs])
    return (" " if sum(map(len, paragraphs)) <= ONE_PARAGRAPH else "\n").join(paragraphs)


def _list_of_faults(steps: Sequence[Step]) -> tuple[list[str], dict[str, list[str]]]:
    """The faults, if a look at everything found several, and what else each step has to say."""
    whole = {step.id: [step.observation.finding] for step in steps}
    wide = {
        step.id: faults_and_rest(step)
        for step in steps
        if step.observation.notable and len(step.call.args) == 1
    }
    faults = list(dict.fromkeys(fault for found, _ in wide.values() for fault in found))
    if len(faults) < 2 or not any(rest for _, rest in wide.values()):
        return [], whole
    return faults, whole | {key: rest for key, (_, rest) in wide.items()}


def _place(step: Step, trace: Trace) -> tuple[int, bool, bool]:
    """Each first call, then the thing in trouble that its leads ended at, then the way there."""
    origin = _origin(step, trace)
    last = [s for s in trace.steps if s.observation.notable and _origin(s, trace) is origin][-1:]
    is_the_cause = any(
        s.call.tool == step.call.tool and s.call.args.get("name") == step.call.args.get("name")
        for s in last
        if s.call.args.get("name") and s.call.tool == origin.call.tool
    )
    return trace.steps.index(origin), step is not origin, not is_the_cause


def _origin(step: Step, trace: Trace) -> Step:
    before = trace.steps[: trace.steps.index(step)]
    parent = next((s for s in before if any(map(step.call.covers, s.observation.leads))), None)
    return _origin(parent, trace) if parent else step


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
