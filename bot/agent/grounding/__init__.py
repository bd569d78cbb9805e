"""The answer check: whether what a model wants to say rests on what the tools returned.

Findings and answers are read alike, into clauses that each have a subject. Every value, name and
state in an answer must then be matched by one in a result, of the same subject.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bot.agent.grounding import assent, lexicon, manner, names, states, unseen, use, values
from bot.agent.grounding.amounts import is_same
from bot.agent.grounding.case import Case
from bot.agent.grounding.claims import Claim
from bot.agent.grounding.clauses import Clause
from bot.agent.grounding.evidence import Source
from bot.agent.grounding.parsing import clauses
from bot.agent.grounding.tokens import tokens
from bot.agent.grounding.words import ORDERS
from bot.trace import CHECKER, Answer, Call, Trace

VERSION = CHECKER
VALUE_LIMIT = 120
ANSWER_LIMIT = 2_500

_OUR_WORDS = re.compile(r"(?:I stopped (?:at|early)|I can check:|\(Read earlier, at).*")
_STATEMENT = re.compile(
    r"(?:the (?!question|user)|it |§ |\w+ (?=is ))(?:\S+ ){0,3}?(?:is|are|was|has|'s) "
)
_SETTINGS = ("since", "until", "above", "expression")


@dataclass(frozen=True)
class Citation:
    """A value in a posted answer, and the step that it came from."""

    start: int
    end: int
    trace_id: str
    step_id: str


def objections(answer: Answer, trace: Trace, history: Sequence[Trace]) -> list[str]:
    """Why the answer may not be posted, in words for the model; empty if it may."""
    if not re.search(r"\w", answer.text):
        return ["the answer is empty"]
    if len(answer.text) > ANSWER_LIMIT:
        return [f"the answer is longer than {ANSWER_LIMIT} characters"]
    steps = {step.id for each in (trace, *history) for step in each.steps}
    if missing := set(answer.evidence) - steps:
        return [f"there is no step {min(missing)[:20]}"]
    if sum(token.kind in {"number", "time"} for token in tokens(answer.text)) > VALUE_LIMIT:
        return [f"the answer has more than {VALUE_LIMIT} figures"]
    # Most answers stand on their own steps, and a long thread is slow to read.
    found = _objections(answer.text, Case(trace, ()))
    return _objections(answer.text, Case(trace, history)) if found and history else found


def _objections(text: str, case: Case) -> list[str]:
    parts, repeated = case.read(text), _repeated(text, case)
    claims, found = [], list(assent.check(text, case))
    for clause in parts:
        claims += (made := list(_claims(clause, case)))
        if any(clause.tokens[-1].start in span for span in repeated.values()):
            found += (claim.objection for claim in made if claim.token.kind == "link")
        else:
            found += (claim.objection for claim in made)
            found += [*manner.check(clause, case), *unseen.check(clause, case)]
    found += use.check(parts, claims, repeated.keys(), case)
    return list(dict.fromkeys(filter(None, found)))


def objection_to_decision(call: Call, trace: Trace, history: Sequence[Trace]) -> str | None:
    """A reason for a call may name its arguments, but must invent no value, state or change."""
    if not call.decision:
        return None
    case = Case(trace, history)
    chosen = list(tokens(" ".join(str(call.args.get(key, "")) for key in _SETTINGS)))
    chosen += tokens(f"{call.args['above']}%") if "above" in call.args else ()
    for clause in case.read(call.decision):
        for claim in (*values.check(clause, case), *names.check(clause, case, str(call))):
            is_a_value = claim.token.kind != "word"
            if claim.objection and is_a_value and not any(is_same(claim.token, t) for t in chosen):
                return claim.objection
        # "The job is pending" is a finding; "check that it is up" and "list failed jobs" are not.
        is_stated = _STATEMENT.match(clause.text) and clause.sentence[0].words[0] not in ORDERS
        stated = [claim.objection for claim in states.check(clause, case)] if is_stated else []
        if objection := next(filter(None, [*stated, *manner.changes(clause, case)]), None):
            return objection
    return None


def draws_on(text: str, trace: Trace, history: Sequence[Trace]) -> bool:
    """Whether an answer gives a value or a state that was read earlier in the thread."""
    return bool(history and _earlier(text[:ANSWER_LIMIT], Case(trace, history)))


def dated(text: str, trace: Trace, history: Sequence[Trace]) -> str:
    """The answer, saying when its values from earlier in the thread were read."""
    if not history or (trace.steps and not _objections(text, Case(trace, ()))):
        return text
    case = Case(trace, history)
    moments = sorted(map(case.read_at, _earlier(text, case)))
    times = dict.fromkeys(
        f"{moment:%H:%M %Z}"
        if moment.date() == trace.question.asked_at.astimezone(moment.tzinfo).date()
        else f"{moment:%H:%M %Z on %Y-%m-%d}"
        for moment in moments
    )
    return f"{text} (Read earlier, at {' and '.join(times)}.)" if times else text


def admits_a_gap(text: str) -> bool:
    return any(lexicon.GAP.search(clause.text) for clause in clauses(text[:ANSWER_LIMIT], {}))


def is_about_the_question(trace: Trace) -> bool:
    """Whether something was found of a thing that the question names."""
    case = Case(trace, ())
    return any(use.is_asked(s, case) for s in case.now if s.seen.status in {"ok", "partial"})


def review(trace: Trace, history: Sequence[Trace]) -> list[str]:
    """The objections to a stored answer, from its stored observations alone."""
    text = _OUR_WORDS.sub("", trace.answer).strip()
    # Before the check had a version, a trace did not say whose words its answer was.
    was_worded = not trace.checker and trace.outcome in {"answered", "partial"}
    if trace.wording or (was_worded and trace.reasoner == "model"):
        return objections(Answer(text=text), trace, history)
    if not trace.steps:
        return []  # help, a refusal or an apology
    for seen in (step.observation for each in (trace, *history) for step in each.steps):
        text = text.replace(seen.finding, "").replace(seen.caveat.text if seen.caveat else "", "")
    case = Case(trace, history)
    return [c.objection for clause in case.read(text) for c in _claims(clause, case) if c.objection]


def citations(trace: Trace, history: Sequence[Trace]) -> list[Citation]:
    """Where each figure, time and name in the posted answer came from."""
    case = Case(trace, history)
    repeated = _repeated(trace.answer, case)
    cited = {}
    for claim in (claim for clause in case.read(trace.answer) for claim in _claims(clause, case)):
        token = claim.token
        sources = [source for source, span in repeated.items() if token.start in span]
        sources += [claim.item.source] if claim.item else []
        if sources and token.kind != "word":
            source = sources[0]
            cited[token.start] = Citation(token.start, token.end, source.trace_id, source.step.id)
    return [cited[start] for start in sorted(cited)]


def _claims(clause: Clause, case: Case) -> Iterator[Claim]:
    yield from values.check(clause, case)
    yield from names.check(clause, case)
    yield from states.check(clause, case)


def _repeated(text: str, case: Case) -> dict[Source, range]:
    """Where the text gives a finding whole, word for word."""
    spans = {}
    for source in filter(case.counts, case.now):
        start = text.find(source.seen.finding)
        if start >= 0 and re.search(r"(?:^|[.:!\n•])\s*$", text[:start]):
            spans[source] = range(start, start + len(source.seen.finding))
    return spans


def _earlier(text: str, case: Case) -> set[Source]:
    claims = (claim for clause in case.read(text) for claim in _claims(clause, case))
    found = (
        claim.item.source for claim in claims if claim.item and claim.token.text not in case.things
    )
    return set(found) & set(case.earlier)
