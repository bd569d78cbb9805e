"""Decide, act, observe, until there is an answer."""

import asyncio
from collections.abc import Callable, Mapping, Sequence

from bot.agent import replies
from bot.agent.allowance import Allowance, Ledger
from bot.agent.catalogue import Catalogue
from bot.agent.gate import Gate, Memory
from bot.agent.redaction import Redactor
from bot.agent.supervisor import Supervisor
from bot.reasoners.base import Brief, Reasoner
from bot.reasoners.rules import Rules
from bot.trace import QUESTION_LIMIT, Outcome, Question, Trace, Watcher
from config.settings import Settings
from tools.base import Tool


async def investigate(supervisor: Supervisor) -> Trace:
    while supervisor.may_continue:
        proposal = await supervisor.consult()
        if proposal.answer is None:
            await supervisor.act(proposal.calls)
        elif supervisor.accepts(proposal.answer):
            return supervisor.finish(proposal.answer)
    return supervisor.finish(None)


class Agent:
    """One for each process. It turns a question into a trace, and stores nothing."""

    def __init__(
        self,
        settings: Settings,
        tools: Mapping[str, Tool],
        redactor: Redactor,
        model: Callable[[Brief], Reasoner] | None = None,
    ) -> None:
        self.settings = settings
        self._tools = tools
        self._redactor = redactor
        self._model = model
        self._catalogue = Catalogue()

    def clean(self, text: str) -> str:
        """A question as it may be stored. One that is too long keeps just enough to show it."""
        if len(text) > QUESTION_LIMIT:
            return self._redactor.text(text[:QUESTION_LIMIT]).ljust(QUESTION_LIMIT + 1, "…")
        return self._redactor.text(text).strip()[:QUESTION_LIMIT]

    async def answer(
        self,
        question: Question,
        history: Sequence[Trace],
        ledger: Ledger,
        memory: Memory,
        watchers: Sequence[Watcher] = (),
    ) -> Trace:
        """`question.text` has been through `clean`."""
        allowance = Allowance(self.settings.budget, question, ledger)
        permitted = self._permitted(question)
        if permitted is None:
            return unasked(question, "refused", replies.CHANNEL_NOT_LISTED)
        if len(question.text) > QUESTION_LIMIT:
            short = question.model_copy(update={"text": question.text[:200] + "…"})
            return unasked(short, "refused", replies.TOO_LONG)
        specs = [tool.spec for tool in permitted.values()]
        if replies.wants_help(question.text):
            return unasked(question, "answered", replies.help_text(specs))
        if replies.is_thanks(question.text):
            return unasked(question, "answered", "You are welcome.")
        brief = Brief(
            tools=specs,
            forbidden=[tool.spec for name, tool in self._tools.items() if name not in permitted],
            discovered=await self._catalogue.names(permitted.values(), allowance.seconds_left / 4),
            history=history,
            head_start=self.settings.model.head_start,
        )
        shared = question.slack is not None
        gate = Gate(self._tools, permitted, self._redactor, self.settings.zone, memory, shared)
        # On a thread: planning a long question would hold up every other.
        rules = await asyncio.to_thread(Rules, question.text, brief)
        model = self._model(brief) if self._model else None
        return await investigate(
            Supervisor(question, brief, gate, allowance, rules, model, watchers)
        )

    def _permitted(self, question: Question) -> Mapping[str, Tool] | None:
        """The tools that this question may use; None where OpsLens may not answer at all."""
        channels = self.settings.slack.channels
        if question.slack is None or not channels:
            return self._tools
        if question.slack.channel not in channels:
            return None
        listed = channels[question.slack.channel].tools
        return {name: t for name, t in self._tools.items() if listed is None or name in listed}


def unasked(question: Question, outcome: Outcome, answer: str) -> Trace:
    """The trace of a question that reached no reasoner."""
    return Trace(question=question, reasoner="rules", outcome=outcome, answer=answer)
