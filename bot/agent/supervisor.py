"""The supervisor of one question. Reasoners propose; only it acts, and only it ends the work."""

import asyncio
from collections.abc import Sequence

from bot.agent import grounding
from bot.agent.adviser import Adviser
from bot.agent.allowance import Allowance
from bot.agent.coverage import unread
from bot.agent.ending import conclude
from bot.agent.gaps import not_checked
from bot.agent.gate import Admitted, Gate, Refused
from bot.agent.stalls import Stalls
from bot.agent.verdict import Verdict, judge, left_undone
from bot.reasoners.base import Brief, ModelFailed, Outlook, Proposal, Reasoner
from bot.reasoners.rules import Rules
from bot.reasoners.rules.compose import open_leads
from bot.trace import Answer, Call, Question, Rejection, Step, Trace, Watcher, now
from tools.phrases import clip

NO_REASON = "No reason was given."
REASON_WITHHELD = "The model's reason was withheld."
WITHHELD = "The model's wording was withheld: the evidence did not support it."


class Supervisor:
    def __init__(
        self,
        question: Question,
        brief: Brief,
        gate: Gate,
        allowance: Allowance,
        rules: Rules,
        model: Reasoner | None,
        watchers: Sequence[Watcher] = (),
    ) -> None:
        self._brief = brief
        self._gate = gate
        self._allowance = allowance
        self._rules = rules
        self._watchers = watchers
        plan = rules.plan
        self._planned = [] if plan.is_guess else plan.calls
        # A request for a change never reaches a model, which might claim to have made it.
        barred = plan.changes or (self._planned and all(map(gate.forbids, self._planned)))
        self._model = Adviser(model, allowance, gate) if model and not barred else None
        self._model_is_acting = False
        self._begun: list[Call] = []
        self._head_start: list[Step] = []
        self._results: list[Step | None] = []
        self._objection = ""
        self._accepted: Answer | None = None
        self._stalls = Stalls()
        self._asked_to_conclude = False
        self._unmade: Sequence[Call] = ()
        self.trace = Trace(
            question=question,
            reasoner="model" if self._model else "rules",
            checker=grounding.VERSION,
            remembered=[earlier.id for earlier in brief.history],
            zone=str(gate.zone),
        )

    @property
    def may_continue(self) -> bool:
        if self._allowance.seconds_left <= 0 or (self._model and self._stalls.reason):
            return False
        may_conclude = self._model and self.trace.steps and not self._asked_to_conclude
        return not self._unmade or bool(may_conclude)

    async def consult(self) -> Proposal:
        """Ask the model; ask the rules for its head start, or if there is none, or it fails."""
        if self._model and (calls := self._first_calls()):
            return Proposal(calls=calls)
        if self._model:
            try:
                self._model_is_acting = True
                return await self._model.ask(self.trace, self._outlook())
            except ModelFailed as error:
                self._use_rules(f"The rules answered, since the model could not: {error}")
        return await self._rules.propose(self.trace)

    async def act(self, calls: Sequence[Call]) -> None:
        """Charge every attempt, valid or not, then run the calls side by side."""
        made = [step.call for step in self.trace.steps if step.observation.status != "refused"]
        verdicts: list[Admitted | Refused] = []
        running: dict[int, tuple[str, int, Admitted | Refused]] = {}
        self._results = [None] * len(calls)
        for index, call in enumerate(calls):
            verdicts.append(verdict := self._gate.admit(call, made))
            # The model did not make the head start's calls, so it may ask for each of them once.
            if known := next((s for s in self._head_start if s.call.is_same(verdict.call)), None):
                self._head_start.remove(known)
                self._results[index] = known
            elif step_id := await self._allowance.charge():
                made.append(verdict.call)
                running[index] = step_id, self._allowance.calls_left, verdict
            else:
                self._unmade = self._unmade or list(map(self._gate.redactor.model, calls[index:]))
                break
        steps = await asyncio.gather(*(self._step(*each) for each in running.values()))
        self.trace.steps += steps
        for index, step in zip(running, steps, strict=True):
            self._results[index] = step
        if self._model_is_acting:
            failed = bool(steps) and all(step.observation.failed for step in steps)
            self._stalls.note([verdict.call for verdict in verdicts], failed=failed)
            if self._stalls.reason and self._knows_nothing:
                self._use_rules("The rules answered, since none of the model's calls was accepted.")
        elif self._model:
            self._head_start += steps

    def accepts(self, answer: Answer) -> bool:
        """Check the model's wording. The rules only repeat what the tools said."""
        if not self._model:
            return True
        if self.trace.steps and self._knows_nothing:
            self._use_rules("The rules answered, since none of the model's calls was accepted.")
            return False
        second = any(rejection.part == "answer" for rejection in self.trace.rejected)
        pending = self._missing() if self._allowance.calls_left > 0 else []
        verdict = judge(answer, self.trace, self._brief.history, pending, self._gate, again=second)
        if verdict.answer is None:
            self._reject(verdict)
            if second or self._asked_to_conclude:
                self._use_rules(WITHHELD)
        self._accepted = verdict.answer
        return verdict.answer is not None

    def finish(self, answer: Answer | None) -> Trace:
        """With no answer, a limit or a stall ended the work, and the findings are the answer."""
        trace, limit = self.trace, self._allowance.exhausted
        stopped, stall = answer is None, self._model and self._stalls.reason
        if answer is None:
            answer = self._rules.answer(trace)
            self._unmade = self._unmade or self._rules.pending(trace)
            trace.reasoner = "rules"
        elif self._accepted:
            answer = self._accepted
            self._unmade = [*self._unmade, *unread(trace, self._planned)]
        gaps = not_checked(trace, self._unmade, limit, self._gate)
        trace.not_checked = [*gaps, *answer.gaps, *([f"anything more: {stall}"] if stall else [])]
        trace.outcome, text = conclude(
            trace, answer, self._brief, self._rules, self._gate, stopped=stopped
        )
        if self._model and not stopped and not answer.declined:
            trace.wording = answer.text
        if stall:
            text = f"{text} I stopped early: {stall}."
        elif limit and (stopped or any(limit in gap for gap in trace.not_checked)):
            text = f"{text} I stopped at {limit}."
        trace.answer = self._gate.redactor.text(text.strip())
        trace.notes = [self._gate.redactor.text(note) for note in trace.notes]
        trace.usage.calls = len(trace.steps)
        trace.usage.seconds = round(self._allowance.seconds_used, 2)
        return trace

    @property
    def _knows_nothing(self) -> bool:
        return all(step.observation.status == "refused" for step in self.trace.steps)

    def _first_calls(self) -> list[Call]:
        """The rules' confident calls and their leads, as far as they leave the model some."""
        if self._model_is_acting or not self._brief.head_start or not self._planned:
            return []
        calls = [call for call in self._rules.pending(self.trace) if not self._gate.forbids(call)]
        calls = [call for call in calls if call not in self._begun][
            : self._allowance.calls_to_spare
        ]
        self._begun += calls
        return calls

    def _missing(self) -> list[Call]:
        leads = [Call(tool=n.tool, args=n.args, decision=n.reason) for n in open_leads(self.trace)]
        calls = [*leads, *unread(self.trace, self._planned)]
        return [call for call in calls if not self._gate.forbids(call)]

    def _outlook(self) -> Outlook:
        allowance, missing = self._allowance, self._missing()
        self._asked_to_conclude = allowance.calls_left <= 0
        objection, self._objection = self._objection, ""
        undone = left_undone(self.trace, missing, owned_up=not objection)
        return Outlook(
            results=self._results,
            objection=objection,
            # Without a head start the first choice is the model's own.
            missing=missing if self.trace.steps else [],
            calls_left=allowance.calls_left,
            seconds_left=allowance.seconds_for_model,
            go_on=bool(self.trace.steps and undone) and not self._asked_to_conclude,
            conclude=self._asked_to_conclude or (self._stalls.is_repeating and not missing),
        )

    def _reject(self, verdict: Verdict) -> None:
        self._objection = self._gate.redactor.text(verdict.reason)
        self.trace.rejected.append(Rejection(text=verdict.text, reason=self._objection))

    def _use_rules(self, why: str) -> None:
        self._model, self._model_is_acting, self._head_start = None, False, []
        self.trace.reasoner = "rules"
        self.trace.notes.append(why)

    async def _step(self, step_id: str, calls_left: int, verdict: Admitted | Refused) -> Step:
        call = self._gate.redactor.model(verdict.call)
        call = call.model_copy(update={"tool": clip(call.tool, 60), "decision": self._reason(call)})
        for watcher in self._watchers:
            await watcher.calling(step_id, call)
        observation = await self._gate.run(verdict, self._allowance.seconds_for_call)
        step = Step(
            id=step_id, call=call, observation=observation, observed_at=now(), calls_left=calls_left
        )
        for watcher in self._watchers:
            await watcher.observed(step)
        return step

    def _reason(self, call: Call) -> str:
        """A decision is posted too, so a model's is checked against what it had seen."""
        decision = clip(" ".join(call.decision.split()), 300)
        if self._model_is_acting and (
            reason := grounding.objection_to_decision(
                decision, call, self.trace, self._brief.history
            )
        ):
            self.trace.rejected.append(Rejection(text=decision, reason=reason, part="decision"))
            return REASON_WITHHELD
        return decision or NO_REASON
