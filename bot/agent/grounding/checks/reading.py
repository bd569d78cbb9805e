"""A text as read against a case: its clauses, and what each of them claims."""

import re
from functools import cached_property

from bot.agent.grounding.checks import names, states, values
from bot.agent.grounding.checks.claims import Claim
from bot.agent.grounding.evidence.case import Case
from bot.agent.grounding.evidence.sources import Source
from bot.agent.grounding.language.tokens import Token

_CLAIM_CHECKS = (values.check, names.check, states.check)


class Reading:
    def __init__(self, text: str, case: Case) -> None:
        self.text = text
        self.case = case
        self.clauses = case.read(text)
        self.claims_by_clause = {
            clause: [claim for check in _CLAIM_CHECKS for claim in check(clause, case)]
            for clause in self.clauses
        }
        self.claims: list[Claim] = [c for made in self.claims_by_clause.values() for c in made]

    @cached_property
    def repeated(self) -> dict[Source, range]:
        """The steps whose findings it gives whole and word for word, and where."""
        spans = {}
        for source in self.case.now:
            start = self.text.find(source.seen.finding)
            stands_alone = start >= 0 and re.search(r"(?:^|[.:!\n•])\s*$", self.text[:start])
            if stands_alone and source not in self.case.unsound:
                spans[source] = range(start, start + len(source.seen.finding))
        return spans

    def repeats(self, token: Token) -> Source | None:
        """The step whose repeated finding has this token in it."""
        return next((source for source, span in self.repeated.items() if token.start in span), None)

    @cached_property
    def earlier_sources(self) -> set[Source]:
        """The steps of earlier questions from which it takes more than a thing's name."""
        taken = {claim.source for claim in self.claims if claim.token.text not in self.case.things}
        return {source for source in self.case.earlier if source in taken}
