"""A model's reason for a call. It may name the call's arguments, but must invent nothing."""

import re
from collections.abc import Iterator, Sequence

from bot.agent.grounding.checks import changes, names, states, values
from bot.agent.grounding.evidence.case import Case
from bot.agent.grounding.language.amounts import is_same
from bot.agent.grounding.language.clauses import Clause
from bot.agent.grounding.language.tokens import Token, tokens
from bot.agent.grounding.language.words import ORDERS
from bot.trace import Call, Trace

_STATEMENT = re.compile(
    r"(?:the (?!question|user)|it |§ |\w+ (?=is ))(?:\S+ ){0,3}?(?:is|are|was|has|'s) "
)
_SETTINGS = ("since", "until", "above", "expression")


def objection_to_decision(call: Call, trace: Trace, history: Sequence[Trace]) -> str | None:
    if not call.decision:
        return None
    return next(filter(None, _run_checks(call, Case(trace, history))), None)


def _run_checks(call: Call, case: Case) -> Iterator[str]:
    chosen = _chosen_values(call)
    for clause in case.read(call.decision):
        for claim in (*values.check(clause, case), *names.check(clause, case, str(call))):
            if claim.token.kind != "word" and not any(is_same(claim.token, t) for t in chosen):
                yield claim.objection
        if _states_a_finding(clause):
            yield from (claim.objection for claim in states.check(clause, case))
        yield from changes.claimed(clause, case)


def _chosen_values(call: Call) -> list[Token]:
    """A window, a threshold or a sum is the model's to choose."""
    chosen = list(tokens(" ".join(str(call.args.get(key, "")) for key in _SETTINGS)))
    if "above" in call.args:
        chosen += tokens(f"{call.args['above']}%")
    return chosen


def _states_a_finding(clause: Clause) -> bool:
    """As "the job is pending" does, and "check that it is up" and "list failed jobs" do not."""
    return bool(_STATEMENT.match(clause.text)) and clause.sentence[0].words[0] not in ORDERS
