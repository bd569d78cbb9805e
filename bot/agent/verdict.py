"""Whether a model's answer may be posted, or the model has more to do."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.agent import grounding
from bot.agent.gate import Gate
from bot.agent.markdown import plain
from bot.trace import Answer, Call, Trace
from tools.phrases import clip


@dataclass(frozen=True)
class Verdict:
    text: str
    """As the model gave it, with secrets masked."""
    answer: Answer | None = None
    reason: str = ""


def judge(
    answer: Answer,
    trace: Trace,
    history: Sequence[Trace],
    pending: Sequence[Call],
    gate: Gate,
    *,
    again: bool,
) -> Verdict:
    """`pending` are calls that the question needs and the budget allows."""
    verdict = Verdict(gate.redactor.text(clip(answer.text, 2 * grounding.ANSWER_LIMIT)))
    answer = answer.model_copy(update={"text": plain(verdict.text)})
    if answer.declined == "refused":
        return replace(verdict, answer=answer)
    if not trace.steps and (answer.declined or not grounding.draws_on(answer.text, trace, history)):
        if not pending and (answer.declined or again):
            return replace(verdict, answer=Answer(text="", declined="no_tool"))
        return replace(verdict, reason="no tool was run. Call one, or decline if none suits")
    if answer.declined:
        found = any(step.observation.status in {"ok", "partial"} for step in trace.steps)
        if found and grounding.is_about_the_question(trace):
            return replace(verdict, reason="a result bears on the question, so say what it shows")
        return replace(verdict, answer=answer)
    owned_up = grounding.admits_a_gap(answer.text)
    if trace.steps and (call := left_undone(trace, pending, owned_up=owned_up)):
        return replace(verdict, reason=f"calls are left, and this has not been read: {call}")
    if objections := grounding.objections(answer, trace, history):
        return replace(verdict, reason="; ".join(objections[:3]))
    dated = grounding.dated(answer.text, trace, history)
    return replace(verdict, answer=answer.model_copy(update={"text": dated}))


def left_undone(trace: Trace, pending: Sequence[Call], *, owned_up: bool) -> Call | None:
    """A lead from "not found" must be followed, and a thing asked about be read or owned up to."""
    leads = [(s.observation.status, lead) for s in trace.steps for lead in s.observation.leads]
    for call in pending:
        origins = {status for status, lead in leads if call.covers(lead)}
        if "not_found" in origins or not (origins or owned_up):
            return call
    return None
