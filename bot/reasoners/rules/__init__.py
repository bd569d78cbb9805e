"""The reasoner that needs no model: first calls from cue words, then the tools' own leads."""

from collections.abc import Iterator

from bot.reasoners.base import Proposal
from bot.reasoners.rules.compose import compose, open_leads, unexplained
from bot.reasoners.rules.plan import Plan
from bot.trace import Answer, Call, Trace


class Rules:
    """Works from the trace alone, so it can take over one that a model began.

    It is no `Reasoner`: it waits for nothing, cannot fail, and needs no word from the supervisor.
    """

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        # A call may enter the trace tidied or redacted, and must not be proposed again.
        self._proposed: list[Call] = []

    def propose(self, trace: Trace) -> Proposal:
        calls = self.pending(trace)
        self._proposed += calls
        return Proposal(calls=calls) if calls else Proposal(answer=self.answer(trace))

    def pending(self, trace: Trace) -> list[Call]:
        """The plan's first calls, and once those are made, what their results lead to."""
        for calls in (self.plan.calls, self._next_calls(trace)):
            if fresh := [c for c in calls if not trace.has_tried(c) and c not in self._proposed]:
                return fresh
        return []

    def answer(self, trace: Trace) -> Answer:
        in_vain = all(step.observation.status == "not_found" for step in trace.steps)
        if not trace.steps or (self.plan.is_guess and in_vain):
            return Answer(text="", declined="no_tool")
        gaps = (
            *(f"{part}: I know of no tool for that" for part in self.plan.unanswered),
            *self.plan.cut,
            *unexplained(trace, self.plan.states),
            *(s.gap for s in self.plan.sequels if s.gap and not s.filled(trace)),
        )
        return Answer(text=compose(trace), evidence=tuple(s.id for s in trace.steps), gaps=gaps)

    def _next_calls(self, trace: Trace) -> Iterator[Call]:
        for lead in open_leads(trace):
            yield Call(tool=lead.tool, args=lead.args, decision=lead.reason)
        # Two orders may have one customer.
        filled = filter(None, (sequel.filled(trace) for sequel in self.plan.sequels))
        yield from {str(call): call for call in filled}.values()
        for call in self.plan.wider:
            found = {s.observation.status for s in trace.steps if s.call.tool == call.tool}
            if found == {"not_found"}:
                yield call
