"""What one step established: each value and state, with the things that it is true of."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from bot.agent.grounding.amounts import is_near
from bot.agent.grounding.clauses import Clause, stems_of
from bot.agent.grounding.measures import Measures, agree, measures_at, measures_in
from bot.agent.grounding.parsing import clauses
from bot.agent.grounding.things import Thing, Things
from bot.agent.grounding.tokens import Amount, Token, tokens
from bot.trace import Step
from tools.observation import Fact

USED, FREE = ("share", "used"), ("share", "free")
_OWN_COUNT = ("count", "other")
_GAP = re.compile(r"(?:i )?(?:could|can|did) not |not read|check ")


@dataclass(frozen=True, eq=False)
class Item:
    """A value, a name or a state. `token` is set for the first two, and `state` for the last."""

    source: "Source" = field(repr=False)
    things: frozenset[Thing]
    token: Token | None = None
    state: str = ""
    holds: bool = True
    measures: Measures = frozenset()
    context: frozenset[str] = frozenset()
    """The stems of its sentence."""
    is_bound: bool = False
    """A threshold, which was not itself measured."""
    is_derived: bool = False
    """The share that is free, where a tool gave the share used."""
    is_quoted: bool = False

    @property
    def amount(self) -> Amount | None:
        return self.token.amount if self.token else None


class Source:
    def __init__(self, step: Step, trace_id: str, family: str, things: Things) -> None:
        self.step = step
        self.seen = step.observation
        self.tool = step.call.tool
        self.trace_id = trace_id
        self.family = family
        """The id of the step whose leads, one after another, brought this one about."""
        self._things = things
        args = (str(value).lower() for value in step.call.args.values())
        self.about = frozenset(things[value] for value in args if value in things)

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
        seen, finding = self.seen, self.seen.finding
        for key in ("query", "contains"):  # what was looked for is not what was found
            finding = finding.replace(f'"{self.step.call.args.get(key)}"', '""')
        if seen.status == "not_found":
            finding = re.sub(r'"[^"]*"', '""', finding)
        said = list(self._read(finding))
        facts = [item for fact in seen.facts for item in self._of_fact(fact)]
        hosts = frozenset(t for item in (*said, *facts) for t in item.things if t.kind == "host")
        if len(hosts) < 2:
            said += (replace(item, is_quoted=True) for item in self._read(seen.excerpt, hosts))
        else:  # a table's lines do not say whose they are, and nor do a unit's facts
            facts = [item for item in facts if item.things & hosts or item.amount]
        items = [*(_sharpened(item, facts) for item in said), *facts]
        items += (
            replace(item, state="unchecked")
            for item in self._read("\n".join(seen.gaps))
            if item.token
        )
        if seen.status == "not_found":
            items.append(Item(self, self.about, state="missing"))
        if seen.notable and self.step.call.args.get("check") == "logs":
            items.append(Item(self, self.about, state="errors"))
        return items

    def _read(self, text: str, about: frozenset[Thing] = frozenset()) -> Iterator[Item]:
        for clause in clauses(text, self._things, self.about | about):
            is_gap = bool(_GAP.match(clause.sentence[0].text))
            yield from (
                replace(item, state="unchecked") if is_gap else item
                for item in self._values(clause)
            )
            if is_gap:
                yield Item(self, clause.scope, state="unchecked", measures=measures_in(clause.text))
            else:
                yield from self._states(clause)

    def _values(self, clause: Clause) -> Iterator[Item]:
        context = frozenset().union(*(part.stems for part in clause.sentence))
        for place, token in enumerate(clause.tokens):
            is_plain = token.kind == "word" and not token.in_code and token.text != "no"
            if token.kind == "mark" or (is_plain and place not in clause.things):
                continue
            item = Item(self, clause.scope, token, context=context, is_quoted=token.quoted)
            if token.text == "no":
                zero = replace(token, kind="number", amount=Amount((0,), "", 1))
                measures = measures_at(clause, place) or frozenset({_OWN_COUNT})
                yield replace(item, token=zero, measures=measures)
            elif token.amount and re.search(r"(?:above|below)$", clause.before(place)):
                yield replace(item, measures=measures_in(clause.before(place)), is_bound=True)
            elif re.search(
                r"lines? (?:with .*)?since$", clause.before(place)
            ):  # not when the errors began
                yield replace(item, measures=frozenset({("moment", "window")}))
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
        kinds = {thing.kind for thing in named}
        scope = named | {thing for thing in self.about if thing.kind not in kinds}
        words = fact.name.replace("_bytes", "").replace("_", " ")
        is_space = self.tool == "disk" and "inodes" not in words
        item = Item(self, scope, measures=measures_in(f"{words} disk" if is_space else words))
        if " " in fact.subject:  # "job 5", "nginx (pid 12)"
            yield from (Item(self, scope, token) for token in tokens(fact.subject) if token.amount)
        if isinstance(fact.value, str):
            yield from self._of_text(fact.name, fact.value, item)
        elif fact.value is not None and not isinstance(fact.value, bool):
            yield from self._of_figure(fact, fact.value, item)

    def _of_text(self, name: str, value: str, item: Item) -> Iterator[Item]:
        if self.tool == "lookup":
            yield replace(item, token=Token("word", value.lower(), name, 0, 0), state="field")
        if name == "failing":
            yield replace(item, state="trouble", measures=measures_in(value.lower()))
        if name == "since" and any(thing.kind == "alarm" for thing in item.things):
            yield replace(item, state="firing")
        for clause in clauses(f"is {value}", self._things, item.things):
            states = self._states(clause) if name in {"state", "status", "verdict"} else ()
            for found in (*self._values(clause), *states):
                measures = found.measures or item.measures
                yield replace(found, things=found.things | item.things, measures=measures)

    def _of_figure(self, fact: Fact, value: float, item: Item) -> Iterator[Item]:
        unit = "ms" if fact.name.endswith("_ms") else fact.unit or fact.name.partition("_")[0]
        one = next(tokens(f"1 {unit}")).amount
        assert one

        def measured(value: float, measures: Measures) -> Item:
            token = Token("number", "", "", 0, 0, Amount((value * one.values[0],), one.unit))
            is_bound = fact.name == "limit_percent"
            return replace(item, token=token, measures=measures, is_bound=is_bound)

        implied = {"memory_bytes": ("share", "total"), "inodes_percent": USED, "cpu_percent": USED}
        measures = item.measures | {
            measure for name, measure in implied.items() if name == fact.name
        }
        if all(family != "count" for family, _ in measures):
            measures |= {_OWN_COUNT}
        yield measured(value, measures)
        if one.unit == "%" and USED in measures:
            yield replace(measured(100 - value, measures - {USED} | {FREE}), is_derived=True)
            limits = (f.value for f in self.seen.facts if f.name == "limit_percent")
            if isinstance(limit := next(limits, None), int | float) and value > limit:
                yield replace(item, state="trouble", measures=measures)


def _sharpened(item: Item, facts: Sequence[Item]) -> Item:
    """A fact with the same figure may say what a sentence leaves unsaid: CPU is a share used."""
    if not (item.amount and item.amount.unit):
        return item
    amount, families = item.amount, {family for family, _ in item.measures} | {"count"}
    twins = (
        f
        for f in facts
        if f.amount and f.amount.unit == amount.unit and is_near(amount, f.amount.values[0])
    )
    twins = (
        f
        for f in twins
        if agree(item.measures, f.measures) and (f.things <= item.things or item.things <= f.things)
    )
    more = {measure for twin in twins for measure in twin.measures if measure[0] not in families}
    return replace(item, measures=item.measures | more)


def sources(steps: Sequence[Step], trace_id: str, things: Things) -> list[Source]:
    found: list[Source] = []
    for step in steps:
        if step.observation.status != "refused":
            led = (s.family for s in found if any(map(step.call.covers, s.seen.leads)))
            found.append(Source(step, trace_id, next(led, step.id), things))
    return found
