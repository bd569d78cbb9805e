"""The reasoner that needs no model: first calls from cue words, then the tools' own leads."""

from bot.reasoners.base import Proposal
from bot.reasoners.rules.compose import compose, open_leads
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
        leads = [
            Call(tool=lead.tool, args=lead.args, decision=lead.reason) for lead in open_leads(trace)
        ]
        for call in self.plan.wider:
            found = {s.observation.status for s in trace.steps if s.call.tool == call.tool}
            if found == {"not_found"} and not trace.has_tried(call):
                leads.append(call)
        first = [call for call in self.plan.calls if not trace.has_tried(call)]
        return [c for c in first if c not in self._proposed] or [
            c for c in leads if c not in self._proposed
        ]

    def answer(self, trace: Trace) -> Answer:
        gaps = tuple(f"{part}: I know of no tool for that" for part in self.plan.unanswered)
        in_vain = all(step.observation.status == "not_found" for step in trace.steps)
        if not trace.steps or (self.plan.is_guess and in_vain):
            return Answer(text="", declined="no_tool")
        return Answer(text=compose(trace), evidence=tuple(s.id for s in trace.steps), gaps=gaps)
