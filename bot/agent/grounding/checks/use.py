"""What an answer makes of one step."""

import re
from dataclasses import dataclass
from functools import cached_property

from bot.agent.grounding.checks.claims import Claim
from bot.agent.grounding.checks.reading import Reading
from bot.agent.grounding.evidence.items import Item
from bot.agent.grounding.evidence.sources import Source
from bot.agent.grounding.language import lexicon
from bot.agent.grounding.language.clauses import (
    Clause,
    any_says,
    named_in,
    of_kind,
    stems_in,
    stems_of,
)

ALL = re.compile(r"\b(?:both|neither|all|either|each|none|other|only)\b")
NOTHING = re.compile(r"\b(?:no|nope|not|nothing|none|missing|absent|empty)\b")


@dataclass
class Use:
    reading: Reading
    source: Source

    @cached_property
    def clauses(self) -> list[Clause]:
        """Those that may be about the step, since they are not plainly about another."""
        about = self.source.about
        rivals = {thing for other in self.reading.case.now for thing in other.about} - about
        return [
            clause
            for clause in self.reading.clauses
            if clause.scope & about or not clause.scope & rivals or clause.says(ALL)
        ]

    @cached_property
    def taken(self) -> list[Item]:
        """What the answer takes from the step, other than a name that it could have guessed."""
        return [
            claim.item
            for claim in self.reading.claims
            if claim.item and claim.source is self.source
            if claim.item.state or not self._is_a_given(claim)
        ]

    @property
    def taken_with_leads(self) -> list[Item]:
        family = self.reading.case.family(self.source)
        return [item for source in family for item in Use(self.reading, source).taken]

    @property
    def is_used(self) -> bool:
        source, seen = self.source, self.source.seen
        if self.taken or source in self.reading.repeated:
            return True
        is_followed_up = seen.notable and not source.is_a_lead
        if is_followed_up and any(item.source.seen.notable for item in self.taken_with_leads):
            return True
        if seen.gaps and any_says(self.clauses, lexicon.GAP):
            return True
        is_unwell = any(item.stated == ("fine", False) for item in source.items)
        if (is_unwell or seen.status == "not_found") and any_says(self.clauses, NOTHING):
            return True
        if source.tool in {"disk", "calculate"}:  # their findings are all figures and states
            return False
        if any(clause.named & source.about and clause.says(ALL) for clause in self.clauses):
            return True
        return (source.tool == "lookup" and self.is_told_apart) or self._is_paraphrased()

    @property
    def is_told_apart(self) -> bool:
        """Whether it is spoken of, though not by name, in a way that fits no other step."""
        source, case = self.source, self.reading.case
        if source.seen.failed:
            return any_says(self.reading.clauses, lexicon.GAP)
        others = {stem for other in case.now if other is not source for stem in other.stems}
        own = source.stems - others - stems_of(case.asked)
        return bool(own & stems_in(self.reading.clauses))

    def _is_a_given(self, claim: Claim) -> bool:
        """Whether it could be said without the result. A sum may come to an asked figure."""
        token, case = claim.token, self.reading.case
        if self.source.seen.finding.endswith(f"= {token.raw}."):
            return False
        if token.kind == "path" or case.is_hearsay(token):
            return True
        if not (thing := case.things.get(token.text)):
            return False
        is_a_discovery = thing.kind in {"alarm", "resource", "service"}
        return not is_a_discovery or any(thing in source.about for source in case.now)

    def _is_paraphrased(self) -> bool:
        """Whether two of the finding's words or things are given, that the question has not."""
        source, case = self.source, self.reading.case
        telling = stems_of(source.seen.finding) - stems_of(case.asked)
        said = [c for c in self.clauses if source.tool == "docs" or not c.ends_supposed]
        things = named_in(said) & source.things - case.subjects
        shared = len(telling & stems_in(said)) + len(things - of_kind(things, "host"))
        return shared >= min(2, len(telling) or 1)
