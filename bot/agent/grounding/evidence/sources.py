"""One step as evidence: its finding, facts, excerpt and gaps, read into items."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from bot.agent.grounding.evidence.items import Item
from bot.agent.grounding.language.amounts import is_near
from bot.agent.grounding.language.clauses import (
    Clause,
    Thing,
    Things,
    kinds_of,
    of_kind,
    stems_in,
    stems_of,
)
from bot.agent.grounding.language.measures import (
    FREE,
    TOTAL,
    USED,
    Measures,
    agree,
    families,
    measures_at,
    measures_in,
)
from bot.agent.grounding.language.parsing import clauses
from bot.agent.grounding.language.tokens import Amount, Token, amounts_in, tokens, without_quotes
from bot.trace import Step
from tools.observation import Fact

# Measures that no word in an answer has. Each keeps a value from passing as another of its family.
_OTHER_COUNT, _WINDOW = ("count", "other"), ("moment", "window")
_IMPLIED_BY_FACT = {"memory_bytes": {TOTAL}, "inodes_percent": {USED}, "cpu_percent": {USED}}
_GAP = re.compile(r"(?:i )?(?:could|can|did) not |not read|check ")


class Source:
    def __init__(self, step: Step, trace_id: str, family: str, things: Things) -> None:
        self.step = step
        self.seen = step.observation
        self.tool = step.call.tool
        self.args = step.call.args
        self.check = str(self.args.get("check", ""))
        self.trace_id = trace_id
        self.family = family
        """The id of the step whose leads, one after another, brought this one about."""
        self._things = things
        args = (str(value).lower() for value in self.args.values())
        self.about = frozenset(things[value] for value in args if value in things)
        """The things that its call names."""

    @property
    def is_a_lead(self) -> bool:
        return self.family != self.step.id

    def leads_to(self, step: Step) -> bool:
        return any(map(step.call.covers, self.seen.leads))

    @cached_property
    def text(self) -> str:
        """All of it, in lower case."""
        seen = self.seen
        facts = (f"{f.subject} {f.name.replace('_', ' ')} {f.value}" for f in seen.facts)
        leads = (f"{lead.reason} {' '.join(map(str, lead.args.values()))}" for lead in seen.leads)
        parts = [seen.finding, seen.excerpt, seen.source, *seen.gaps, *facts, *leads]
        return "\n".join([*parts, seen.caveat.text if seen.caveat else ""]).lower()

    @cached_property
    def stems(self) -> frozenset[str]:
        """Of what it found, and not of what it says that it could not see."""
        text = self.text
        for gap in () if self.seen.failed else self.seen.gaps:
            text = text.replace(gap.lower(), "")
        return stems_of(text)

    @cached_property
    def things(self) -> frozenset[Thing]:
        return self.about.union(*(item.things for item in self.items))

    @cached_property
    def items(self) -> list[Item]:
        seen = self.seen
        said = list(self._of_prose(self._finding()))
        facts = [item for fact in seen.facts for item in self._of_fact(fact)]
        hosts = of_kind((thing for item in (*said, *facts) for thing in item.things), "host")
        if len(hosts) < 2:
            said += (replace(item, is_quoted=True) for item in self._of_prose(seen.excerpt, hosts))
        else:  # a table's lines do not say whose they are, and nor do a unit's facts
            facts = [item for item in facts if item.things & hosts or item.amount]
        gaps = self._of_prose("\n".join(seen.gaps))
        items = [*(_sharpened(item, facts) for item in said), *facts]
        items += (replace(item, state="unchecked") for item in gaps if item.token)
        if seen.status == "not_found":
            items.append(Item(self, self.about, state="missing"))
        if seen.notable and self.check == "logs":
            items.append(Item(self, self.about, state="errors"))
        return items

    def _finding(self) -> str:
        """Without what was looked for, which is not what was found."""
        finding = self.seen.finding
        for key in ("query", "contains"):
            finding = finding.replace(f'"{self.args.get(key)}"', '""')
        return without_quotes(finding) if self.seen.status == "not_found" else finding

    def _of_prose(self, text: str, about: frozenset[Thing] = frozenset()) -> Iterator[Item]:
        for clause in clauses(text, self._things, self.about | about):
            if _GAP.match(clause.sentence[0].text):
                yield from (replace(item, state="unchecked") for item in self._values(clause))
                yield Item(self, clause.scope, state="unchecked", measures=measures_in(clause.text))
            else:
                yield from self._values(clause)
                yield from self._states(clause)

    def _values(self, clause: Clause) -> Iterator[Item]:
        context = stems_in(clause.sentence)
        for place, token in enumerate(clause.tokens):
            is_plain = token.kind == "word" and not token.in_code and token.text != "no"
            if token.kind == "mark" or (is_plain and place not in clause.things):
                continue
            item = Item(self, clause.scope, token, context=context, is_quoted=token.quoted)
            before = clause.before(place)
            if token.text == "no":  # "no live worker" is a count
                zero = replace(token, kind="number", amount=Amount((0,), "", 1))
                measures = measures_at(clause, place) or frozenset({_OTHER_COUNT})
                yield replace(item, token=zero, measures=measures)
            elif token.amount and before.endswith(("above", "below")):
                yield replace(item, measures=measures_in(before), is_bound=True)
            elif re.search(r"lines? (?:with .*)?since$", before):  # not when the errors began
                yield replace(item, measures=frozenset({_WINDOW}))
            else:
                yield replace(item, measures=measures_at(clause, place))

    def _states(self, clause: Clause) -> Iterator[Item]:
        for state, place, holds in clause.states:
            if not clause.is_supposed(place):
                item = Item(self, clause.scope, state=state, holds=holds)
                quoted = clause.tokens[place].quoted
                yield replace(item, measures=measures_in(clause.text), is_quoted=quoted)

    def _of_fact(self, fact: Fact) -> Iterator[Item]:
        called = re.split(r" |:(?=/)", fact.subject.lower())
        named = frozenset(self._things[name] for name in called if name in self._things)
        scope = named | (self.about - of_kind(self.about, *kinds_of(named)))
        words = fact.name.replace("_bytes", "").replace("_", " ")
        is_space = self.tool == "disk" and "inodes" not in words
        item = Item(self, scope, measures=measures_in(f"{words} disk" if is_space else words))
        if " " in fact.subject:  # "job 5", "nginx (pid 12)"
            yield from (Item(self, scope, token) for token in tokens(fact.subject) if token.amount)
        if isinstance(fact.value, str):
            yield from self._of_text_fact(fact.name, fact.value, item)
        elif fact.value is not None and not isinstance(fact.value, bool):
            yield from self._of_figure_fact(fact, fact.value, item)

    def _of_text_fact(self, name: str, value: str, item: Item) -> Iterator[Item]:
        if self.tool == "lookup":
            yield replace(item, token=Token("word", value.lower(), name, 0, 0), state="field")
        if name == "failing":
            yield replace(item, state="trouble", measures=measures_in(value.lower()))
        if name == "since" and of_kind(item.things, "alarm"):
            yield replace(item, state="firing")
        for clause in clauses(f"is {value}", self._things, item.things):
            states = self._states(clause) if name in {"state", "status", "verdict"} else ()
            for found in (*self._values(clause), *states):
                measures = found.measures or item.measures
                yield replace(found, things=found.things | item.things, measures=measures)

    def _of_figure_fact(self, fact: Fact, value: float, item: Item) -> Iterator[Item]:
        unit = "ms" if fact.name.endswith("_ms") else fact.unit or fact.name.partition("_")[0]
        one = amounts_in(f"1 {unit}")[0]

        def measured(value: float, measures: Measures) -> Item:
            token = Token("number", "", "", 0, 0, Amount((value * one.value,), one.unit))
            is_bound = fact.name == "limit_percent"
            return replace(item, token=token, measures=measures, is_bound=is_bound)

        measures = item.measures.union(_IMPLIED_BY_FACT.get(fact.name, ()))
        if "count" not in families(measures):
            measures |= {_OTHER_COUNT}
        yield measured(value, measures)
        if one.unit == "%" and USED in measures:
            yield replace(measured(100 - value, measures - {USED} | {FREE}), is_derived=True)
            limits = (f.value for f in self.seen.facts if f.name == "limit_percent")
            if isinstance(limit := next(limits, None), int | float) and value > limit:
                yield replace(item, state="trouble", measures=measures)


def _sharpened(item: Item, facts: Sequence[Item]) -> Item:
    """A fact with the same figure may say what a sentence leaves unsaid: CPU is a share used."""
    if not (item.amount and item.unit):
        return item
    known, measures = families(item.measures) | {"count"}, item.measures
    for fact in facts:
        if (
            fact.amount
            and fact.unit == item.unit
            and is_near(item.amount, fact.amount.value)
            and agree(item.measures, fact.measures)
            and (fact.things <= item.things or item.things <= fact.things)
        ):
            measures |= {(family, name) for family, name in fact.measures if family not in known}
    return replace(item, measures=measures)


def sources(steps: Sequence[Step], trace_id: str, things: Things) -> list[Source]:
    found: list[Source] = []
    for step in steps:
        if step.observation.status != "refused":
            family = next((source.family for source in found if source.leads_to(step)), step.id)
            found.append(Source(step, trace_id, family, things))
    return found
