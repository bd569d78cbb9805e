"""The supervisor of one question. Reasoners propose; only it acts, and only it ends the work."""

import asyncio
from collections.abc import Sequence

from bot.agent import grounding, replies
from bot.agent.allowance import Allowance
from bot.agent.gaps import not_checked
from bot.agent.gate import Admitted, Gate, Refused
from bot.reasoners.base import Brief, ModelFailed, Proposal, Reasoner
from bot.reasoners.rules import Rules
from bot.trace import Answer, Call, Outcome, Question, Rejection, Step, Trace, Watcher, now
from tools.phrases import clip

REJECTIONS = 2
NO_REASON = "No reason was given."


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
        self._watchers = watchers
        self._brief = brief
        self._gate = gate
        self._allowance = allowance
        self._rules = rules
        # A request for a change never reaches a model, which might claim to have made it.
        self._model = None if self._rules.plan.changes else model
        self._unmade: Sequence[Call] = ()
        self.trace = Trace(question=question, reasoner="model" if self._model else "rules")

    @property
    def may_continue(self) -> bool:
        return self._allowance.seconds_left > 0 and not self._unmade

    async def consult(self) -> Proposal:
        """Ask the model; ask the rules if there is none, or it fails."""
        if self._model:
            try:
                return await self._ask(self._model)
            except ModelFailed as error:
                self._use_rules(f"The rules answered, since the model could not: {error}")
        return await self._rules.propose(self.trace)

    async def act(self, calls: Sequence[Call]) -> None:
        """Charge every attempt, valid or not, then run the calls side by side."""
        made = [step.call for step in self.trace.steps if step.observation.status != "refused"]
        charged: list[tuple[str, int, Admitted | Refused]] = []
        for index, call in enumerate(calls):
            step_id = await self._allowance.charge()
            if step_id is None:
                self._unmade = [self._gate.redactor.model(call) for call in calls[index:]]
                break
            verdict = self._gate.admit(call, made)
            made.append(verdict.call)
            charged.append((step_id, self._allowance.calls_left, verdict))
        self.trace.steps += await asyncio.gather(*(self._step(*each) for each in charged))

    def accepts(self, answer: Answer) -> bool:
        """Check the model's wording. The rules only repeat what the tools said."""
        if not self._model:
            return True
        trace, history, plan = self.trace, self._brief.history, self._rules.plan
        if not trace.steps and (
            answer.declined or not grounding.quotes_history(answer, trace, history)
        ):
            if answer.declined == "refused" or not plan.calls or plan.is_guess:
                return True  # and `finish` says so in our own words
            reason = "no tool was run, though one suits the question"
        elif trace.steps and all(step.observation.status == "refused" for step in trace.steps):
            self._use_rules("The rules answered, since none of the model's calls was accepted.")
            return False
        elif not (reason := grounding.objection(answer, trace, history) or ""):
            return True
        text = self._gate.redactor.text(clip(answer.text, 2 * grounding.ANSWER_LIMIT))
        trace.rejected.append(Rejection(text=text, reason=self._gate.redactor.text(reason)))
        if len(trace.rejected) >= REJECTIONS:
            self._use_rules("The model's wording was withheld: the evidence did not support it.")
        return False

    def finish(self, answer: Answer | None) -> Trace:
        """With no answer, a limit ended the work, and the findings so far are the answer."""
        trace, limit = self.trace, self._allowance.exhausted
        stopped = answer is None
        if answer is None:
            answer = self._rules.answer(trace)
            self._unmade = self._unmade or self._rules.pending(trace)
        trace.not_checked = [*not_checked(trace, self._unmade, limit, self._gate), *answer.gaps]
        trace.outcome, text = self._conclude(answer, stopped=stopped)
        if limit and (stopped or any(limit in gap for gap in trace.not_checked)):
            text = f"{text} I stopped at {limit}."
        trace.answer = self._gate.redactor.text(text.strip())
        trace.notes = [self._gate.redactor.text(note) for note in trace.notes]
        trace.usage.calls = len(trace.steps)
        trace.usage.seconds = round(self._allowance.seconds_used, 2)
        return trace

    def _conclude(self, answer: Answer, *, stopped: bool) -> tuple[Outcome, str]:
        trace, tools = self.trace, self._brief.tools
        if self._rules.plan.changes or answer.declined == "refused":
            found = self._rules.answer(trace).text or replies.abilities(tools)
            return "refused", f"{replies.READ_ONLY} {found}"
        if not trace.steps:
            if stopped:
                return "partial", "Nothing was checked."
            if answer.declined or not grounding.quotes_history(answer, trace, self._brief.history):
                return "no_tool", replies.no_tool(tools)
            trace.notes.append("Nothing was read again: this is from earlier in the thread.")
        elif answer.declined == "no_tool" and not stopped and not trace.not_checked:
            found = "" if self._rules.plan.is_guess else self._rules.answer(trace).text
            return "no_tool", f"{found} {replies.no_tool(tools)}"
        elif all(self._gate.forbids(step.call) for step in trace.steps):
            return "refused", f"{answer.text} {replies.abilities(tools)}"
        return "partial" if stopped or trace.not_checked else "answered", answer.text

    async def _ask(self, model: Reasoner) -> Proposal:
        if not await self._allowance.has_tokens():
            raise ModelFailed("today's tokens are spent. Raise budget.tokens_per_day.")
        self.trace.usage.model_requests += 1
        try:
            async with asyncio.timeout(self._allowance.seconds_for_model):
                proposal = await model.propose(self.trace)
        except TimeoutError:
            raise ModelFailed("it was too slow. Raise budget.seconds_per_question.") from None
        self.trace.usage.tokens += proposal.tokens
        await self._allowance.spend_tokens(proposal.tokens)
        return proposal

    def _use_rules(self, why: str) -> None:
        self._model = None
        self.trace.reasoner = "rules"
        self.trace.notes.append(why)

    async def _step(self, step_id: str, calls_left: int, verdict: Admitted | Refused) -> Step:
        call = self._gate.redactor.model(verdict.call)
        decision = clip(" ".join(call.decision.split()), 300) or NO_REASON
        call = call.model_copy(update={"tool": clip(call.tool, 60), "decision": decision})
        for watcher in self._watchers:
            await watcher.calling(step_id, call)
        observation = await self._gate.run(verdict, self._allowance.seconds_for_call)
        step = Step(
            id=step_id, call=call, observation=observation, observed_at=now(), calls_left=calls_left
        )
        for watcher in self._watchers:
            await watcher.observed(step)
        return step
