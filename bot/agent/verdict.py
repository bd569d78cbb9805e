"""Whether a model's answer may be posted, or the model has more to do."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from bot.agent import grounding
from bot.agent.markdown import plain
from bot.trace import Answer, Call, Trace


@dataclass(frozen=True)
class Verdict:
    """The answer as it may be posted, or else the reason why not."""

    answer: Answer | None = None
    reason: str = ""


def judge(
    answer: Answer, trace: Trace, history: Sequence[Trace], pending: Sequence[Call], *, again: bool
) -> Verdict:
    """`pending` are calls that the question needs and the budget allows."""
    # Words that come with a decline are not checked, so they go no further.
    answer = answer.model_copy(update={"text": "" if answer.declined else plain(answer.text)})
    if answer.declined == "refused":
        return Verdict(answer)
    draft = grounding.Draft(answer, trace, history)
    if not trace.steps and (answer.declined or not draft.draws_on_the_thread):
        if not pending and (answer.declined or again):
            return Verdict(Answer(text="", declined="no_tool"))
        return Verdict(reason="no tool was run. Call one, or decline if none suits")
    if not pending and _is_all_made_up(trace, history):
        return Verdict(Answer(text="", declined="no_tool"))
    if answer.declined and draft.has_a_result_to_give:
        return Verdict(reason="a result bears on the question, so say what it shows")
    has_results = any(not step.observation.failed for step in trace.steps)
    owned_up = has_results and bool(answer.declined or draft.admits_a_gap)
    if trace.steps and (call := left_undone(trace, pending, owned_up=owned_up)):
        return Verdict(reason=f"calls are left, and this has not been read: {call}")
    if answer.declined:
        return Verdict(answer)
    if objections := draft.objections:
        return Verdict(reason="; ".join(objections[:3]))
    return Verdict(answer.model_copy(update={"text": draft.dated}))


def _is_all_made_up(trace: Trace, history: Sequence[Trace]) -> bool:
    """It looked only for ids that nobody gave, and found none: that answers nothing."""
    ids = [_bare(str(step.call.args.get("id", ""))) for step in trace.steps]
    statuses = {step.observation.status for step in trace.steps}
    if not ids or not all(ids) or statuses & {"ok", "partial", "refused"}:
        return False
    said = [f"{each.question.text}\n{each.question.context}" for each in (trace, *history)]
    said += [each.model_dump_json(include={"steps"}) for each in history]
    return not any(wanted in text for text in map(_bare, said) for wanted in ids)


def _bare(text: str) -> str:
    return re.sub(r"\W", "", text).lower()


def left_undone(trace: Trace, pending: Sequence[Call], *, owned_up: bool) -> Call | None:
    """A lead from "not found" must be followed, and a thing asked about be read or owned up to."""
    leads = [(s.observation.status, lead) for s in trace.steps for lead in s.observation.leads]
    for call in pending:
        origins = {status for status, lead in leads if call.covers(lead)}
        if "not_found" in origins or not (origins or owned_up):
            return call
    return None
